/* Making and destroying a heap. */
#include "runtime/heap.h"

#include <errno.h>

static void free_heap(gc_heap *heap) {
    gc_settings_free(&heap->settings);
    free(heap->collector);
    free(heap);
}

/* Returns false if the system refuses address space, but leaves every part fit to be destroyed. */
static bool create_parts(gc_heap *heap) {
    gc_budget_init(&heap->budget, heap->settings.initial_heap, heap->settings.heap);
    gc_world_init(&heap->world);
    gc_stacks_init(&heap->stacks);
    gc_spare_buffers_init(&heap->buffers);
    gc_roots_init(&heap->roots);
    gc_weak_init(&heap->weak);
    bool reserved = gc_monitors_init(&heap->monitors);
    reserved &= gc_pages_init(&heap->pages, &heap->budget);
    reserved &= gc_chunks_init(&heap->chunks, &heap->pages);
    heap->pages.prefaults = heap->settings.workers > 1 && heap->processors > 1;
    return reserved;
}

static void destroy_parts(gc_heap *heap) {
    gc_chunks_destroy(&heap->chunks);
    gc_pages_destroy(&heap->pages);
    gc_monitors_destroy(&heap->monitors);
    gc_check_free_finalizers(heap->checked_finalizers);
    gc_weak_destroy(&heap->weak);
    free(heap->map);
    gc_roots_destroy(&heap->roots);
    gc_spare_buffers_destroy(&heap->buffers);
    gc_stacks_destroy(&heap->stacks);
    gc_world_destroy(&heap->world);
    gc_budget_destroy(&heap->budget);
    free_heap(heap);
}

gc_heap *gc_heap_create(const char *options, char *error, size_t error_size) {
    gc_heap *heap = gc_must_calloc(1, sizeof *heap);
    heap->collector = gc_must_calloc_aligned(gc_collector.global_size);
    heap->processors = gc_usable_processors();
    if (!error) error_size = 0;
    if (!gc_settings_read(heap, options, error, error_size)) {
        free_heap(heap);
        return NULL;
    }
    bool has_parts = create_parts(heap);
    errno = 0;
    bool created = has_parts && gc_collector.create(heap);
    if (!created && errno == EBUSY) {
        snprintf(error, error_size, "%s allows one heap at a time", gc_collector.name);
    } else if (!created) {
        snprintf(error, error_size, "heap=%zu: %s cannot get the memory for such a heap",
                 heap->settings.heap, gc_collector.name);
    } else if (!gc_scheduler_create(heap)) {
        snprintf(error, error_size, "threads=%s: cannot start the scheduler: %s",
                 gc_thread_models[heap->settings.threads], strerror(errno));
    } else if (!gc_events_open(heap)) {
        snprintf(error, error_size, "events=%s: %s", heap->settings.events, strerror(errno));
    } else {
        return heap;
    }
    gc_scheduler_destroy(heap);
    if (has_parts) gc_collector.destroy(heap);
    destroy_parts(heap);
    return NULL;
}

void gc_heap_destroy(gc_heap *heap) {
    if (!heap) return;
    gc_finalizers_stop(heap);
    gc_await_last_thread(heap);
    gc_scheduler_destroy(heap);
    gc_events_end(heap);
    gc_collector.destroy(heap);
    gc_events_close(heap);
    destroy_parts(heap);
}

const char *gc_collector_name(void) { return gc_collector.name; }
bool gc_supports(gc_feature feature) { return !(gc_collector.lacks & feature); }
