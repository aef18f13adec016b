/* Fixed memory: charged to the heap, but outside the collector's regime and freed by hand. */
#ifndef GC_FIXED_H
#define GC_FIXED_H

#include <gclab/gc.h>
#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    struct gc_fixed_header *in_use; /* so that destroying the heap frees it */
    _Atomic size_t bytes;
} gc_fixed_memory;

void gc_fixed_init(gc_fixed_memory *fixed);
void gc_fixed_destroy(gc_heap *heap);

#endif
