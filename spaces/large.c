#include "spaces/large.h"

void gc_large_init(gc_large_space *space, gc_heap *heap) {
    space->heap = heap;
    pthread_mutex_init(&space->lock, NULL);
}

void gc_large_destroy(gc_large_space *space) {
    for (gc_large *large = space->objects, *next; large; large = next) {
        next = large->next;
        gc_large_free(space, large);
    }
    pthread_mutex_destroy(&space->lock);
}

static size_t chunk_size(size_t object_size, size_t trailer_words) {
    return sizeof(gc_large) + object_size + 8 * trailer_words;
}

gc_ref gc_large_allocate(gc_large_space *space, const gc_request *request, unsigned bits) {
    return gc_large_allocate_with_trailer(space, request, bits, 0);
}

gc_ref gc_large_allocate_with_trailer(gc_large_space *space, const gc_request *request,
                                      unsigned bits, uint32_t trailer_words) {
    gc_large *large = gc_chunk_take(&space->heap->chunks, chunk_size(request->size, trailer_words));
    if (!large) return NULL;
    large->trailer_words = trailer_words;
    gc_ref obj = gc_place(large + 1, request, bits);
    pthread_mutex_lock(&space->lock);
    GC_LIST_PUSH(&space->objects, large);
    pthread_mutex_unlock(&space->lock);
    return obj;
}

void gc_large_free(gc_large_space *space, gc_large *large) {
    pthread_mutex_lock(&space->lock);
    GC_LIST_REMOVE(large);
    pthread_mutex_unlock(&space->lock);
    GC_SHOW_STEP(freed, gc_large_object(large));
    size_t size = chunk_size(gc_object_size(gc_large_object(large)), large->trailer_words);
    gc_chunk_give(&space->heap->chunks, large, size, space->heap->settings.verify);
}

void gc_large_sweep(gc_large_space *space) {
    for (gc_large *large = space->objects, *next; large; large = next) {
        next = large->next;
        if (atomic_load_explicit(&large->mark, memory_order_relaxed))
            atomic_store_explicit(&large->mark, 0, memory_order_relaxed);
        else
            gc_large_free(space, large);
    }
}

void gc_large_each(gc_large_space *space, gc_object_visitor *visit, void *context) {
    for (gc_large *large = space->objects; large; large = large->next)
        visit(gc_large_object(large), context);
}

void gc_large_each_marked(gc_large_space *space, gc_object_visitor *visit, void *context) {
    for (gc_large *large = space->objects; large; large = large->next)
        if (large->mark) visit(gc_large_object(large), context);
}
