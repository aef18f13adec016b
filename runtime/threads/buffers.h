/* Keeps allocation buffers from multiplying with the number of threads that are not running.

   A few threads may keep what they hold while they wait, so that threads which take turns pay
   nothing. Any other gives back all that it holds. The rest of its bump buffer becomes a spare,
   which the next thread in need takes before it asks the collector; so a new buffer is made only
   when all the others are in use. */
#ifndef GC_BUFFERS_H
#define GC_BUFFERS_H

#include <pthread.h>

#include "runtime/allocate.h"
#include "runtime/vector.h"

typedef struct {
    _Atomic size_t keepers; /* threads that may keep their buffers until they are next flushed */
    atomic_bool any;        /* a hint */
    pthread_mutex_t lock;
    GC_VECTOR(gc_buffer) spares;
} gc_spare_buffers;

void gc_spare_buffers_init(gc_spare_buffers *buffers);
void gc_spare_buffers_destroy(gc_spare_buffers *buffers);

/* For a thread that is about to wait. */
void gc_pass_buffer_on(gc_mutator *m);
/* gc_flush for a thread that others outlive: the rest of its buffer is not wasted. */
void gc_give_buffer_up(gc_mutator *m);
/* Makes a spare with room for `size` bytes the thread's buffer, if there is one. */
bool gc_take_spare_buffer(gc_mutator *m, size_t size);

/* With the world stopped: gc_flush for every thread, and forgets the spares. */
void gc_flush_all(gc_heap *heap);
/* gc_flush's part: the thread holds nothing now. */
void gc_note_flushed(gc_mutator *m);

#endif
