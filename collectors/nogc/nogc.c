/* No collector at all: allocation bumps a pointer through fresh memory until the limit is reached.
   What it costs is the program itself, and the system's work in supplying that memory. */
#include "spaces/large.h"

#define BUFFER_BYTES (256 * GC_KIB)

/* What a thread had left of its buffer when it last went to sleep. */
typedef struct {
    char *start, *end;
} remainder_of_buffer;

static void flush(gc_mutator *m) {
    if (m->cursor)
        *(remainder_of_buffer *)gc_local(m) =
            (remainder_of_buffer){m->cursor, gc_thread_of(m)->buffer.end};
}

/* Buffers grow with the thread's appetite, so that thousands of idle threads take little. */
static gc_ref allocate(gc_mutator *m, const gc_request *request) {
    gc_heap *heap = gc_heap_of(m);
    if (!gc_is_ordinary(request)) return gc_large_allocate(gc_global(heap), request, 0);
    remainder_of_buffer *saved = gc_local(m), buffer = *saved;
    *saved = (remainder_of_buffer){0};
    if ((size_t)(buffer.end - buffer.start) < request->size) {
        size_t bytes = gc_min(gc_thread_allocated_bytes(m) / 4, BUFFER_BYTES);
        bytes = gc_min(bytes, gc_budget_room(&heap->budget) / 2);
        bytes = gc_round_up(gc_max(bytes, request->size), GC_PAGE);
        if (!gc_charge(&heap->budget, bytes)) return NULL;
        buffer.start = gc_pages_take(&heap->pages, bytes, GC_PAGE);
        if (!buffer.start) return NULL;
        buffer.end = buffer.start + bytes;
    }
    return gc_refill_buffer(m, buffer.start, buffer.end, request);
}

static void collect(gc_heap *heap, gc_cycle *cycle) {
    (void)heap;
    cycle->outcome = GC_FOUND_NONE;
}

static bool create(gc_heap *heap) {
    gc_large_init(gc_global(heap), heap);
    gc_budget_grow_to(&heap->budget, heap->budget.limit);
    return true;
}

static void destroy(gc_heap *heap) { gc_large_destroy(gc_global(heap)); }

const gc_collector_type gc_collector = {
    .name = "nogc",
    .summary = "bump allocation that never collects",
    .style = 10,
    .global_size = sizeof(gc_large_space),
    .local_size = sizeof(remainder_of_buffer),
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .flush = flush,
    .collect = collect,
    .baseline = true,
    .imprecise = true,
    .unbounded = true,
};
