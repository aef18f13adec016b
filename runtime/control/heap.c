/* Making and destroying a heap. */
#include "runtime/core/heap.h"
#include "runtime/base/limits.h"
#include "runtime/control/threads.h"
#include "runtime/inspect/checked/hooks.h"
#include "runtime/monitors/records.h"
#include "runtime/observe/counters.h"
#include "runtime/roots/roots.h"
#include "runtime/sync/handshake.h"
#include "runtime/sync/safepoint.h"
#include "runtime/threads/scheduler.h"
#include "runtime/threads/stacks.h"
#include "runtime/weak/weak.h"

#include <errno.h>

/* The heap's record and the state of the layers above it, in one allocation. */
typedef struct {
    gc_heap heap;
    gc_event_log events;
    gc_counters counters;
    gc_handshakes handshakes;
    gc_stacks stacks;
    gc_monitors monitors;
    gc_weak weak;
    gc_roots roots;
} whole_heap;

static gc_heap *new_heap(void) {
    whole_heap *whole = gc_must_calloc(1, sizeof *whole);
    whole->heap = (gc_heap){
        .collector = gc_must_calloc_aligned(gc_collector.global_size),
        .processors = gc_usable_processors(),
        .events = &whole->events,
        .counters = &whole->counters,
        .handshakes = &whole->handshakes,
        .stacks = &whole->stacks,
        .monitors = &whole->monitors,
        .weak = &whole->weak,
        .roots = &whole->roots,
    };
    gc_sizer_init(&whole->heap.sizer);
    if (gc_collector.sizing) whole->heap.sizer.usual = gc_collector.sizing;
    return &whole->heap;
}

static void free_heap(gc_heap *heap) {
    gc_sizer_destroy(&heap->sizer);
    gc_settings_free(&heap->settings);
    free(heap->collector);
    free(heap);
}

static bool read_options(gc_heap *heap, const char *text, char *error, size_t error_size) {
    gc_option_tables tables = gc_option_tables_of(heap);
    bool is_read = gc_settings_read(&heap->settings, tables.items, tables.count, heap->processors,
                                    text, error, error_size);
    GC_VECTOR_FREE(&tables);
    if (!is_read) return false;
    if (heap->settings.roots == GC_ROOTS_CONSERVATIVE && !gc_collector.pins_in_place) {
        snprintf(error, error_size,
                 "roots=conservative: %s cannot find an object from an address and keep it there",
                 gc_collector.name);
        return false;
    }
    if (heap->settings.threads == GC_THREADS_NATIVE || !gc_baseline.native_threads_only)
        return true;
    snprintf(error, error_size, "threads=%s: %s runs only with threads=native",
             gc_thread_models[heap->settings.threads], gc_collector.name);
    return false;
}

/* Returns false if the system refuses address space, but leaves every part fit to be destroyed. */
static bool create_parts(gc_heap *heap) {
    gc_sizer_start(&heap->sizer, &heap->budget, &heap->settings.initial_heap, &heap->settings.heap);
    gc_counters_init(heap, gc_collector.counters);
    gc_world_init(&heap->world);
    gc_stacks_init(heap->stacks);
    gc_spare_buffers_init(&heap->buffers);
    gc_roots_init(heap->roots);
    gc_weak_init(heap->weak);
    bool reserved = gc_monitors_init(heap->monitors, heap->budget.addresses);
    reserved &= gc_pages_init(&heap->pages, &heap->budget);
    reserved &= gc_chunks_init(&heap->chunks, &heap->pages);
    heap->pages.prefaults = heap->settings.workers > 1 && heap->processors > 1;
    return reserved;
}

static void destroy_parts(gc_heap *heap) {
    gc_chunks_destroy(&heap->chunks);
    gc_pages_destroy(&heap->pages);
    gc_monitors_destroy(heap->monitors);
    gc_check_free_finalizers(heap->checked_finalizers);
    gc_weak_destroy(heap->weak);
    free(heap->map);
    gc_roots_destroy(heap->roots);
    gc_spare_buffers_destroy(&heap->buffers);
    gc_stacks_destroy(heap->stacks);
    gc_world_destroy(&heap->world);
    gc_budget_destroy(&heap->budget);
    free_heap(heap);
}

static gc_heap *create(const char *options, bool opens_log, char *error, size_t error_size) {
    gc_heap *heap = new_heap();
    if (!error) error_size = 0;
    if (!read_options(heap, options, error, error_size)) {
        free_heap(heap);
        return NULL;
    }
    bool has_parts = create_parts(heap);
    errno = 0;
    bool created = has_parts && gc_collector.create(heap);
    if (!created && errno == EBUSY) {
        snprintf(error, error_size, "%s allows one heap at a time", gc_collector.name);
    } else if (!created) {
        snprintf(error, error_size, "heap=%zu: %s cannot get the memory for such a heap%s",
                 heap->settings.heap, gc_collector.name,
                 heap->budget.addresses == SIZE_MAX ? "" : " under this ulimit -v or -d");
    } else if (!gc_scheduler_create(heap)) {
        snprintf(error, error_size, "threads=%s: cannot start the scheduler: %s",
                 gc_thread_models[heap->settings.threads], strerror(errno));
    } else if (opens_log && !gc_events_open(heap)) {
        snprintf(error, error_size, "events=%s: %s", heap->settings.events, strerror(errno));
    } else {
        return heap;
    }
    gc_scheduler_destroy(heap);
    if (has_parts) gc_collector.destroy(heap);
    gc_counters_destroy(heap);
    destroy_parts(heap);
    return NULL;
}

gc_heap *gc_heap_create(const char *options, char *error, size_t error_size) {
    return create(options, true, error, error_size);
}

gc_heap *gc_heap_prepare(const char *options, char *error, size_t error_size) {
    return create(options, false, error, error_size);
}

static void end_event_log(gc_heap *heap) {
    gc_monitor_stats locks = gc_monitors_stats(heap->monitors);
    gc_log(heap, GC_EVENT_COUNTER, 0, "lock-pools", locks.pools, 0);
    gc_log(heap, GC_EVENT_COUNTER, 0, "lock-records", locks.records, 0);
    gc_log(heap, GC_EVENT_COUNTER, 0, "lock-pools-adopted", locks.adopted_pools, 0);
    gc_log(heap, GC_EVENT_COUNTER, 0, "lock-contended", locks.contended_enters, 0);
    gc_log(heap, GC_EVENT_COUNTER, 0, "lock-wait-ns", locks.wait_ns, 0);
    gc_log_totals(heap);
    gc_events_end(heap);
}

void gc_measurement_end(gc_mutator *m) {
    gc_stop_world(m);
    gc_report_allocation(m);
    end_event_log(gc_heap_of(m));
    gc_resume_world(m, NULL);
}

void gc_heap_destroy(gc_heap *heap) {
    if (!heap) return;
    gc_finalizers_stop(heap);
    gc_await_last_thread(heap);
    gc_scheduler_destroy(heap);
    end_event_log(heap);
    /* Nothing since the end of the measurement counts, but what `destroy` has to say does. */
    gc_reset_counters(heap);
    gc_events_admit_counters(heap);
    gc_collector.destroy(heap);
    gc_log_totals(heap);
    gc_counters_destroy(heap);
    gc_events_close(heap);
    destroy_parts(heap);
}

const char *gc_collector_name(void) { return gc_collector.name; }
bool gc_supports(gc_feature feature) { return !(gc_baseline.lacks & feature); }
