/* A mutator thread's record. */
#ifndef GC_THREAD_H
#define GC_THREAD_H

#include "runtime/base/cpu_time.h"
#include "runtime/base/platform.h"
#include "runtime/core/buffers.h"
#include "runtime/core/stack_image.h"

/* The lock records that a thread owns. */
typedef struct {
    struct gc_lock_record *free;
    struct gc_lock_record *newest; /* most likely the next to be released */
    struct gc_lock_pool *pools;
    size_t record_count;
} gc_lock_pools;

struct gc_thread {
    gc_heap *heap;
    gc_thread *next, **link_to_this; /* among the heap's threads, or its unjoined ones */
    const char *ahead; /* a thread further along, which may have gone: only for prefetching */
    uint32_t id;
    bool is_daemon;      /* it runs the finalizers */
    bool traces_unasked; /* the GC_FULL that it is waiting for is the runtime's */

    struct gc_fiber *fiber;      /* NULL for a kernel thread */
    gc_stack_image *stack_image; /* NULL with precise roots */
    _Atomic uint32_t parking;
    _Atomic bool awaits_resume;
    pthread_mutex_t answer_lock; /* held by a collector that is dealing with this thread */
    gc_lock_pools locks;
    _Atomic size_t root_bytes; /* of its frames and lock records, when they were last visited */
    size_t unpublished;        /* the collector's count of stores that its `publish` must see to */
    struct gc_watermark *watermarks; /* newest first */
    bool may_have_base;              /* for those */
    gc_buffer buffer;
    bool keeps_buffer; /* while it waits */
    uint64_t allocated_when_flushed;
    uint64_t reported_bytes;
    uint64_t allocations;          /* counted only under `stress` */
    uint64_t next_resident_sample; /* in allocated bytes */
    uint64_t request_start;
    uint64_t stall_start; /* while its pauses are being logged as one */
    gc_slice_clock slice_clock;
    /* NULL unless the program is compiled with GC_CHECKED, which disguises the references in frames
       until `bare_frames` is called. */
    struct gc_checked_thread *checked;
    void (*bare_frames)(struct gc_checked_thread *checked);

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

/* gc_spawn for the runtime's own mutator: a detached kernel thread that takes no Unix signals. */
bool gc_spawn_daemon(gc_mutator *m, gc_thread_main *fn, void *data);

/* A walk over thousands of threads would otherwise wait for one cache miss after another. */
static inline gc_thread *gc_next_thread(const gc_thread *thread) {
    for (size_t offset = 0; thread->ahead && offset < sizeof *thread; offset += 64)
        __builtin_prefetch(thread->ahead + offset);
    return thread->next;
}

#endif
