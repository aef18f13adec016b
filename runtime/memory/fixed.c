#include "runtime/heap.h"

typedef struct gc_fixed_header {
    _Alignas(16) struct gc_fixed_header *next;
    struct gc_fixed_header **link_to_this;
    size_t size;
} header;

void gc_fixed_init(gc_fixed_memory *fixed) { pthread_mutex_init(&fixed->lock, NULL); }

void gc_fixed_destroy(gc_heap *heap) {
    for (header *chunk = heap->fixed.in_use, *next; chunk; chunk = next) {
        next = chunk->next;
        gc_chunk_give(&heap->chunks, chunk, chunk->size, false);
    }
    pthread_mutex_destroy(&heap->fixed.lock);
}

static void *try_chunk(gc_mutator *m, const gc_request *request) {
    return gc_chunk_take(&gc_heap_of(m)->chunks, request->size);
}

void *gc_fixed_alloc(gc_mutator *m, size_t bytes) {
    gc_fixed_memory *fixed = &gc_heap_of(m)->fixed;
    gc_request request = {.size = sizeof(header) + gc_min(bytes, GC_OPTION_MOST)};
    gc_safepoint(m);
    header *chunk = gc_obtain(m, &request, try_chunk);
    if (!chunk) return NULL;
    chunk->size = request.size;
    fixed->bytes += gc_chunk_cost(chunk->size);
    pthread_mutex_lock(&fixed->lock);
    GC_LIST_PUSH(&fixed->in_use, chunk);
    pthread_mutex_unlock(&fixed->lock);
    return chunk + 1;
}

void gc_fixed_free(gc_mutator *m, void *memory) {
    if (!memory) return;
    gc_heap *heap = gc_heap_of(m);
    header *chunk = (header *)memory - 1;
    pthread_mutex_lock(&heap->fixed.lock);
    GC_LIST_REMOVE(chunk);
    pthread_mutex_unlock(&heap->fixed.lock);
    heap->fixed.bytes -= gc_chunk_cost(chunk->size);
    gc_chunk_give(&heap->chunks, chunk, chunk->size, heap->settings.verify);
}
