/* Who advances the cycle. The collector thread does when the pacer asks. A mutator that cannot go
   on without a cycle does it itself, blocked, and so answers its own handshakes. Once a program has
   called gc_step the collector thread rests for good, which makes the program repeatable. */
#include "onthefly.h"

#include <limits.h>
#include <sched.h>

enum { WORK_BETWEEN_CHECKS = 4096, WORK_UNDER_STRESS = 256 };

/* ---- The collector thread ---- */

static bool may_go_on(const otf_driver *driver) { return !driver->stepped && !driver->quitting; }

static void wake_all(otf_driver *driver) { gc_futex_wake(&driver->wanted, INT_MAX); }

/* Linux likes to wake a thread on its waker's processor, where it would take whole time slices
   from the very thread that is allocating. */
void gc_otf_want_cycle(onthefly *c) {
    if (c->driver.wanted || c->driver.stepped) return;
    gc_otf_start_pacing(c);
    if (atomic_exchange(&c->driver.wanted, true)) return;
    gc_send_elsewhere(c->driver.thread);
    wake_all(&c->driver);
}

bool gc_otf_is_in_background(const onthefly *c) {
    return pthread_equal(pthread_self(), c->driver.thread) && !c->driver.waiting;
}

static void note_cycle_ended(onthefly *c, uint64_t processor_time) {
    gc_otf_plan_next_cycle(c, processor_time);
    c->driver.wanted = false;
    wake_all(&c->driver); /* those who nap */
}

/* A phase's processor time is that of one thread, so each driver logs its own part. */
static void leave_off(onthefly *c) {
    gc_enter_phase(&c->record, NULL);
    pthread_mutex_unlock(&c->driver.lock);
}

static void run_wanted_cycle(onthefly *c) {
    uint64_t start = gc_thread_cpu_time();
    do {
        c->driver.processor = sched_getcpu();
        gc_otf_advance(c, WORK_BETWEEN_CHECKS);
    } while (c->phase != IDLE && may_go_on(&c->driver));
    note_cycle_ended(c, gc_thread_cpu_time() - start);
}

/* Threads that are waiting for the lock get their turn first, and the pacer will ask again. */
static void *run_collector(void *collector) {
    onthefly *c = collector;
    otf_driver *driver = &c->driver;
    for (;;) {
        while (!driver->wanted) gc_futex_wait(&driver->wanted, false, GC_FOREVER);
        pthread_mutex_lock(&driver->lock);
        bool quitting = driver->quitting;
        if (driver->wanted && !driver->waiting && may_go_on(driver))
            run_wanted_cycle(c);
        else
            driver->wanted = false;
        leave_off(c);
        if (quitting) return NULL;
    }
}

bool gc_otf_start_driver(onthefly *c) {
    pthread_mutex_init(&c->driver.lock, NULL);
    pthread_mutex_init(&c->driver.turnstile, NULL);
    c->driver.started = gc_start_helper(&c->driver.thread, NULL, run_collector, c) == 0;
    return c->driver.started;
}

void gc_otf_stop_driver(onthefly *c) {
    otf_driver *driver = &c->driver;
    if (!driver->started) return;
    driver->quitting = true;
    pthread_mutex_lock(&driver->lock);
    driver->wanted = true;
    pthread_mutex_unlock(&driver->lock);
    wake_all(driver);
    pthread_join(driver->thread, NULL);
    pthread_mutex_destroy(&driver->lock);
    pthread_mutex_destroy(&driver->turnstile);
}

/* ---- Mutators as drivers. They are blocked meanwhile. ---- */

static void take_over(onthefly *c) {
    c->driver.waiting++;
    gc_lock_in_turn(&c->driver.lock, &c->driver.turnstile);
    c->driver.waiting--;
}

static void finish_cycle(onthefly *c) {
    while (c->phase != IDLE) gc_otf_advance(c, SIZE_MAX);
}

/* A cycle that was under way may keep what had died by now, so another follows it. */
static void run_full_cycle(onthefly *c) {
    finish_cycle(c);
    c->record.kind = GC_FULL;
    c->record.for_allocation = c->driver.rationed;
    gc_otf_advance(c, SIZE_MAX);
    finish_cycle(c);
    note_cycle_ended(c, 0);
}

void gc_otf_collect(gc_mutator *m, gc_collection kind) {
    onthefly *c = collector_of(m);
    if (kind == GC_MINOR) {
        gc_otf_minor(m);
        return;
    }
    gc_blocking_begin(m);
    uint64_t start = gc_event_clock(c->heap);
    take_over(c);
    run_full_cycle(c);
    gc_report_survivors(m, kind, c->marker.live);
    leave_off(c);
    gc_log_pause(m, start, 0, "full");
    gc_blocking_end(m);
}

/* Runs `work` blocked and as a pause. A local thread keeps its CPU: the others need room too. */
static void stall_for(gc_mutator *m, void (*work)(onthefly *c)) {
    gc_block(m);
    uint64_t start = gc_event_clock(gc_heap_of(m));
    work(collector_of(m));
    gc_log_pause(m, start, 0, "stall");
    gc_unblock(m);
}

static void take_over_and_leave_off(onthefly *c) {
    take_over(c);
    leave_off(c);
}

void gc_otf_await_driver(gc_mutator *m) { stall_for(m, take_over_and_leave_off); }

/* No other thread can take the room that this cycle makes, so a failure after it means that the
   heap is truly full. */
static void *last_resort(gc_mutator *m, const gc_request *request, gc_attempt *attempt) {
    onthefly *c = collector_of(m);
    c->driver.rationed = true;
    stall_for(m, run_full_cycle);
    void *result = attempt(m, request);
    if (!result) result = gc_grow_until(m, request, attempt);
    c->driver.rationed = false;
    return result;
}

void *gc_otf_stall(gc_mutator *m, const gc_request *request, gc_attempt *attempt) {
    gc_flush(m);
    void *result = attempt(m, request);
    if (result) return result;
    gc_otf_note_no_room(collector_of(m), request->size);
    stall_for(m, take_over);
    result = attempt(m, request);
    if (!result) result = last_resort(m, request, attempt);
    leave_off(collector_of(m));
    return result;
}

static void step(onthefly *c) {
    c->driver.stepped = true;
    take_over(c);
    gc_otf_advance(c, 1);
    leave_off(c);
}

void gc_otf_step(gc_mutator *m) { stall_for(m, step); }

static void advance_unless_driven(onthefly *c) {
    if (pthread_mutex_trylock(&c->driver.lock) != 0) return;
    gc_otf_advance(c, WORK_UNDER_STRESS);
    leave_off(c);
}

/* Left to the collector thread, the number of cycles would depend on the machine's load. */
void gc_otf_stress(gc_mutator *m) {
    gc_otf_minor(m);
    stall_for(m, advance_unless_driven);
}
