/* Allocation's slow path, and the bump buffer that a collector may give each thread. */
#ifndef GC_ALLOCATE_H
#define GC_ALLOCATE_H

#include "runtime/object.h"

typedef struct {
    char *counted; /* where the cursor stood when allocated_bytes was last brought up to date */
    char *end;     /* unlike the mutator's `limit`, never cleared by a signal */
} gc_buffer;

/* Replaces the thread's buffer and allocates an ordinary object from it. The memory need not be
   zeroed. The runtime hands out the rest before asking for more. The collector's bits are the
   mutator's `birth_bits`. */
gc_ref gc_refill_buffer(gc_mutator *m, char *start, char *end, const gc_request *request);
/* What is left of it. */
size_t gc_buffer_room(gc_mutator *m);
/* Takes from the thread its buffer and all else that it holds of the heap. */
void gc_flush(gc_mutator *m);
/* Forgets the buffer, for a collector that has taken back what lay beyond the cursor. */
void gc_drop_buffer(gc_mutator *m);
/* The thread's own count, exact at any time. */
uint64_t gc_thread_allocated_bytes(gc_mutator *m);

/* gc_alloc for any shape; `flags` are GC_SHAPE_ bits. */
gc_ref gc_allocate(gc_mutator *m, uint8_t tag, size_t refs, size_t bytes, uint32_t flags);

/* Calls `attempt` until it succeeds: as things are, after collecting, after growing the heap,
   after finalizers have run. Logs the failure and returns NULL when all have been tried. A
   safepoint. */
typedef void *gc_attempt(gc_mutator *m, const gc_request *request);
void *gc_obtain(gc_mutator *m, const gc_request *request, gc_attempt *attempt);
/* Its last part: grows the heap until `attempt` succeeds or the limit is reached. */
void *gc_grow_until(gc_mutator *m, const gc_request *request, gc_attempt *attempt);

#endif
