#include "runtime/heap.h"

enum { FEWEST_KEEPERS = 4, MOST_KEEPERS = 64 };
#define HEAP_FOR_EACH_KEEPER (4 * GC_MIB)

void gc_spare_buffers_init(gc_spare_buffers *buffers) { pthread_mutex_init(&buffers->lock, NULL); }

void gc_spare_buffers_destroy(gc_spare_buffers *buffers) {
    free(buffers->spares.items);
    pthread_mutex_destroy(&buffers->lock);
}

static bool become_keeper(gc_thread *thread) {
    gc_heap *heap = thread->heap;
    size_t most = gc_min(FEWEST_KEEPERS + heap->budget.size / HEAP_FOR_EACH_KEEPER, MOST_KEEPERS);
    size_t keepers = heap->buffers.keepers;
    while (keepers < most && !thread->keeps_buffer)
        thread->keeps_buffer =
            atomic_compare_exchange_weak(&heap->buffers.keepers, &keepers, keepers + 1);
    return thread->keeps_buffer;
}

void gc_note_flushed(gc_mutator *m) {
    gc_thread *thread = gc_thread_of(m);
    if (thread->keeps_buffer) thread->heap->buffers.keepers--;
    thread->keeps_buffer = false;
    thread->allocated_when_flushed = m->allocated_bytes;
}

void gc_pass_buffer_on(gc_mutator *m) {
    gc_thread *thread = gc_thread_of(m);
    if (thread->keeps_buffer || gc_thread_allocated_bytes(m) == thread->allocated_when_flushed)
        return;
    if (!become_keeper(thread)) gc_give_buffer_up(m);
}

/* A collector with a `flush` of its own may be keeping track of whose buffer is whose. */
void gc_give_buffer_up(gc_mutator *m) {
    gc_spare_buffers *buffers = &gc_heap_of(m)->buffers;
    gc_buffer rest = gc_thread_of(m)->buffer;
    rest.counted = m->cursor;
    if (rest.counted != rest.end && (!gc_collector.flush || gc_collector.shares_buffers)) {
        pthread_mutex_lock(&buffers->lock);
        GC_VECTOR_PUSH(&buffers->spares, rest);
        atomic_store_explicit(&buffers->any, true, memory_order_relaxed);
        pthread_mutex_unlock(&buffers->lock);
    }
    gc_flush(m);
}

/* A spare that is too small is dropped, as the thread's own remainder is. */
bool gc_take_spare_buffer(gc_mutator *m, size_t size) {
    gc_spare_buffers *buffers = &gc_heap_of(m)->buffers;
    if (!atomic_load_explicit(&buffers->any, memory_order_relaxed)) return false;
    pthread_mutex_lock(&buffers->lock);
    gc_buffer spare = {0};
    if (buffers->spares.count) spare = buffers->spares.items[--buffers->spares.count];
    atomic_store_explicit(&buffers->any, buffers->spares.count > 0, memory_order_relaxed);
    pthread_mutex_unlock(&buffers->lock);
    if ((size_t)(spare.end - spare.counted) < size) return false;
    m->allocated_bytes = gc_thread_allocated_bytes(m);
    m->cursor = spare.counted;
    gc_thread_of(m)->buffer = spare;
    return true;
}

void gc_flush_all(gc_heap *heap) {
    GC_EACH_THREAD(thread, heap) gc_flush(&thread->mutator);
    heap->buffers.spares.count = 0;
    heap->buffers.any = false;
}
