/* Memory of any size that is charged to the budget and never moves: what fixed memory, large
   objects and pinned objects are made of. Big chunks are runs of pages; small ones, which would
   waste most of a page, come from the C library. */
#ifndef GC_CHUNKS_H
#define GC_CHUNKS_H

#include "runtime/memory/pages.h"

typedef struct {
    gc_idle_memory idle;
    gc_pages *pages;
    size_t freed_bytes; /* given to the C library, which keeps them resident */
} gc_chunks;

void gc_chunks_init(gc_chunks *chunks, gc_budget *budget, gc_pages *pages);
/* What a chunk of this size is charged. */
size_t gc_chunk_cost(size_t bytes);
/* Zeroed and 16-aligned; NULL if the budget has no room. */
void *gc_chunk_take(gc_chunks *chunks, size_t bytes);
void gc_chunk_give(gc_chunks *chunks, void *chunk, size_t bytes, bool poison);

#endif
