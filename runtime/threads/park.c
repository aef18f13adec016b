/* Parking, and the calls that give up the processor. */
#include "runtime/heap.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>

enum { AWAKE, ASLEEP, PERMITTED };
enum { NS_PER_MS = 1000000 };

static bool await_permit(_Atomic uint32_t *parking, uint64_t deadline) {
    uint32_t awake = AWAKE;
    if (atomic_compare_exchange_strong(parking, &awake, ASLEEP))
        while (*parking == ASLEEP && gc_futex_wait(parking, ASLEEP, deadline)) continue;
    return atomic_exchange(parking, AWAKE) == PERMITTED;
}

bool gc_park(gc_mutator *m, uint64_t deadline) {
    gc_block(m);
    bool permitted = await_permit(&gc_thread_of(m)->parking, deadline);
    gc_unblock(m);
    return permitted;
}

void gc_unpark(gc_thread *thread) {
    if (atomic_exchange(&thread->parking, PERMITTED) == ASLEEP) gc_futex_wake(&thread->parking, 1);
}

void gc_sleep(gc_mutator *m, uint64_t ns) { gc_park(m, gc_deadline(ns)); }

void gc_yield(gc_mutator *m) {
    gc_block(m);
    sched_yield();
    gc_unblock(m);
}

static int milliseconds_until(uint64_t deadline) {
    uint64_t now = gc_now();
    return deadline <= now ? 0 : (int)gc_min((deadline - now - 1) / NS_PER_MS + 1, INT_MAX);
}

gc_status gc_wait_fd(gc_mutator *m, int fd, short poll_events, uint64_t timeout_ns) {
    struct pollfd wanted = {.fd = fd, .events = poll_events};
    uint64_t deadline = gc_deadline(timeout_ns);
    int ready;
    gc_block(m);
    do ready = poll(&wanted, 1, milliseconds_until(deadline));
    while (ready < 0 ? errno == EINTR : ready == 0 && gc_now() < deadline);
    gc_unblock(m);
    return ready ? GC_OK : GC_TIMED_OUT;
}
