#include "runtime/memory/chunks.h"

#include <malloc.h>
#include <stdlib.h>

#include "runtime/poison.h"

#define SMALLEST_RUN (16 * GC_KIB)

static size_t shed_freed_chunks(gc_idle_memory *idle, size_t bytes) {
    gc_chunks *chunks = (gc_chunks *)idle;
    (void)bytes;
    size_t shed = chunks->freed_bytes;
    if (shed < GC_MIB) return 0; /* not worth a walk of the C library's heap */
    malloc_trim(0);
    chunks->freed_bytes = 0;
    return shed;
}

void gc_chunks_init(gc_chunks *chunks, gc_budget *budget, gc_pages *pages) {
    *chunks = (gc_chunks){.idle.shed = shed_freed_chunks, .pages = pages};
    gc_budget_add_holder(budget, &chunks->idle);
}

size_t gc_chunk_cost(size_t bytes) {
    const size_t malloc_header = 8, malloc_granule = 16;
    return bytes >= SMALLEST_RUN ? gc_round_up(bytes, GC_PAGE)
                                 : gc_round_up(bytes + malloc_header, malloc_granule);
}

static void *take_small(gc_chunks *chunks, size_t bytes, size_t cost) {
    void *chunk = calloc(1, bytes);
    if (!chunk) return NULL;
    gc_budget *budget = chunks->pages->budget;
    pthread_mutex_lock(&budget->lock);
    size_t reused = gc_min(cost, chunks->freed_bytes);
    chunks->freed_bytes -= reused;
    if (reused < cost) gc_budget_touch(budget, cost - reused);
    pthread_mutex_unlock(&budget->lock);
    return chunk;
}

void *gc_chunk_take(gc_chunks *chunks, size_t bytes) {
    size_t cost = gc_chunk_cost(bytes);
    if (!gc_charge(chunks->pages->budget, cost)) return NULL;
    void *chunk = bytes >= SMALLEST_RUN ? gc_pages_take_zeroed(chunks->pages, cost)
                                        : take_small(chunks, bytes, cost);
    if (!chunk) gc_refund(chunks->pages->budget, cost);
    return chunk;
}

void gc_chunk_give(gc_chunks *chunks, void *chunk, size_t bytes, bool poison) {
    gc_budget *budget = chunks->pages->budget;
    size_t cost = gc_chunk_cost(bytes);
    if (poison) gc_poison(chunk, bytes);
    if (bytes >= SMALLEST_RUN) {
        gc_pages_give(chunks->pages, chunk, cost);
    } else {
        gc_unpoison(chunk, bytes); /* AddressSanitizer's own free takes over */
        free(chunk);
        pthread_mutex_lock(&budget->lock);
        chunks->freed_bytes += cost;
        pthread_mutex_unlock(&budget->lock);
    }
    gc_refund(budget, cost);
}
