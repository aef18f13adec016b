/* A mutator thread, and the one way in which it waits for another. */
#ifndef GC_THREAD_H
#define GC_THREAD_H

#include "runtime/allocate.h"
#include "runtime/checked/hooks.h"
#include "runtime/monitors/records.h"

struct gc_thread {
    gc_heap *heap;
    gc_thread *next, **link_to_this; /* among the heap's threads */
    uint32_t id;

    _Atomic uint32_t parking;
    _Atomic bool awaits_resume;
    gc_lock_pools locks;
    gc_buffer buffer;
    uint64_t allocations; /* counted only under `stress` */
    uint64_t request_start;
    gc_checked_thread *checked; /* NULL unless the program is compiled with GC_CHECKED */

    /* For a spawned thread. The last three are under the world's lock. */
    gc_thread_main *function;
    void *data;
    gc_root *handover; /* its argument, then its result */
    gc_thread *joiner;
    bool ended, detached;

    _Alignas(64) gc_mutator mutator; /* last, since the collector's part follows it */
};

static inline gc_thread *gc_thread_of(gc_mutator *m) {
    return (gc_thread *)((char *)m - offsetof(gc_thread, mutator));
}

/* Sleeps, blocked, until gc_unpark; false if the deadline came first. It never returns early, and
   each gc_unpark must be consumed by one gc_park, so a waker never touches a thread that has gone.
 */
bool gc_park(gc_mutator *m, uint64_t deadline);
void gc_unpark(gc_thread *thread);

/* Lets detached threads finish, for gc_heap_destroy. */
void gc_await_last_thread(gc_heap *heap);

#endif
