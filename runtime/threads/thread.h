/* A mutator thread, and the one way in which it waits for another. */
#ifndef GC_THREAD_H
#define GC_THREAD_H

#include "runtime/allocate.h"
#include "runtime/checked/hooks.h"
#include "runtime/monitors/records.h"
#include "runtime/threads/buffers.h"
#include "runtime/threads/scheduler.h"

struct gc_thread {
    gc_heap *heap;
    gc_thread *next, **link_to_this; /* among the heap's threads, or its unjoined ones */
    const char *ahead; /* a thread further along, which may have gone: only for prefetching */
    uint32_t id;

    gc_fiber *fiber; /* NULL for a kernel thread */
    _Atomic uint32_t parking;
    _Atomic bool awaits_resume;
    pthread_mutex_t answer_lock; /* held by a collector that is dealing with this thread */
    gc_lock_pools locks;
    size_t unpublished; /* the collector's count of stores that its `publish` must see to */
    gc_buffer buffer;
    bool keeps_buffer; /* while it waits */
    uint64_t allocated_when_flushed;
    uint64_t reported_bytes;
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

/* A walk over thousands of threads would otherwise wait for one cache miss after another. */
static inline gc_thread *gc_next_thread(const gc_thread *thread) {
    for (size_t offset = 0; thread->ahead && offset < sizeof *thread; offset += 64)
        __builtin_prefetch(thread->ahead + offset);
    return thread->next;
}

/* Sleeps, blocked, until gc_unpark; false if the deadline came first. It never returns early, and
   each gc_unpark must be consumed by one gc_park, so a waker never touches a thread that has gone.
 */
bool gc_park(gc_mutator *m, uint64_t deadline);
void gc_unpark(gc_thread *thread);

/* False where the thread that this one waits for cannot be running meanwhile. */
bool gc_spinning_pays(const gc_thread *self);

/* ---- For the scheduler ---- */

/* A parking thread's last step. False if it has been woken already. */
bool gc_fall_asleep(gc_thread *thread);
void gc_expire(gc_thread *thread); /* the deadline of a fiber's park has come */
/* A spawned thread has left its stack: tells its joiner, or frees it. */
void gc_thread_ended(gc_thread *thread);

/* For gc_heap_destroy: lets spawned threads finish, and frees those that nobody joined. */
void gc_await_last_thread(gc_heap *heap);

#endif
