/* When local threads run, by the machine's clock. docs/threads.md has the promises. */
#include "players.h"
#include "runtime/threads/scheduler.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

static player reader_of_new_descriptor(uint64_t timeout) {
    return (player){wait_on_descriptor, timeout, .fd = eventfd(0, EFD_CLOEXEC), .events = POLLIN};
}

/* Returns the time. */
static uint64_t make_readable(int fd) {
    eventfd_write(fd, 1);
    return gc_now();
}

/* ---- One CPU that is always busy ---- */

enum { QUEUERS = 4 };

static void yield_in_turn(gc_mutator *m, player *self) {
    static uint64_t turns;
    for (int lap = 0; lap < 3; lap++, gc_yield(m))
        EXPECT(turns++ % QUEUERS == self->ns, "ready threads did not run first in, first out");
}

static void queue_is_first_in_first_out(gc_mutator *m) {
    player all[1 + QUEUERS] = {{hog_for, .ns = MILLISECOND}};
    for (size_t i = 0; i < QUEUERS; i++) all[1 + i] = (player){yield_in_turn, .ns = i};
    start_players(m, GC_LOCAL, all, COUNT(all));
    join_players(m, all, COUNT(all));
}

static void time_each_absence(gc_mutator *m, player *self) {
    for (int slices = 0; slices < 3;) {
        hog(MOMENT / 4);
        uint64_t left = gc_now();
        gc_safepoint(m);
        if (gc_now() - left < MOMENT / 8) continue;
        expect_at(gc_now(), left + GC_SLICE_NS, 0, "the end of a time slice");
        slices++;
    }
    expect_at(gc_now(), self->began + 5 * GC_SLICE_NS, GC_SLICE_NS, "the end of six time slices");
}

static void slices_are_even(gc_mutator *m) {
    player pair[] = {{.play = time_each_absence}, {compute_for, .ns = 7 * GC_SLICE_NS}};
    start_players(m, GC_LOCAL, pair, 2);
    join_players(m, pair, 2);
}

static void hog_undisturbed(gc_mutator *m, player *self) {
    hog(self->ns);
    EXPECT_THRIFT(!(m->signals & GC_SIGNAL_SLICE), "a thread was asked to yield to nobody");
}

static void lone_thread_keeps_its_cpu(gc_mutator *m) {
    player alone = {hog_undisturbed, .ns = 3 * GC_SLICE_NS};
    start_players(m, GC_LOCAL, &alone, 1);
    join_players(m, &alone, 1);
}

/* One kind of event at a time, or looking for one would turn up the other. */
static void events_are_noticed(gc_mutator *m, part *busy, uint64_t slack) {
    player waiters[] = {{sleep_for, .ns = 3 * MILLISECOND}, reader_of_new_descriptor(GC_FOREVER)};
    for (player *waiter = waiters; waiter < waiters + 2; waiter++) {
        player worker = {busy, .ns = 2 * slack + 4 * MILLISECOND};
        cue(m, GC_LOCAL, waiter, NULL);
        cue(m, GC_LOCAL, &worker, NULL);
        uint64_t due = waiter->events ? make_readable(waiter->fd) : waiter->began + waiter->ns;
        join_players(m, waiter, 1);
        join_players(m, &worker, 1);
        expect_at(waiter->ended, due, slack, "the end of a wait beside a busy thread");
    }
    close(waiters[1].fd);
}

static void block_then_compute(gc_mutator *m, player *self) {
    block_for(m, self);
    compute_for(m, self);
}

/* The call outlasts a slice, so the timer has stopped by the time that it returns. */
static void slices_end_after_a_blocking_call(gc_mutator *m) {
    player worker = {block_then_compute, .ns = 3 * GC_SLICE_NS}, late = {.play = sleep_for};
    cue(m, GC_LOCAL, &worker, NULL);
    EXPECT(!heap_of(m)->scheduler->cpus[0]->running, "a CPU lists a thread that has given it up");
    gc_sleep(m, worker.ns);
    uint64_t ready = gc_now();
    start_players(m, GC_LOCAL, &late, 1);
    join_players(m, &late, 1);
    join_players(m, &worker, 1);
    expect_at(late.began, ready, GC_SLICE_NS, "the turn of a thread that was ready");
}

void busy_cpu(gc_mutator *m, gc_ref *r) {
    (void)r;
    if (!has_cpus(m, 1)) return;
    queue_is_first_in_first_out(m);
    slices_are_even(m);
    lone_thread_keeps_its_cpu(m);
    events_are_noticed(m, compute_for, GC_SLICE_NS);
    events_are_noticed(m, yield_for, 3 * MILLISECOND);
    slices_end_after_a_blocking_call(m);
    expect_scheduler_at_rest(m);
}

/* ---- CPUs to spare ---- */

static void sleeps_end_on_time(gc_mutator *m) {
    player sleepers[12];
    for (size_t i = 0; i < COUNT(sleepers); i++)
        sleepers[i] = (player){sleep_for, .ns = (1 + i * 5 % COUNT(sleepers)) * MILLISECOND};
    start_players(m, GC_LOCAL, sleepers, COUNT(sleepers));
    join_players(m, sleepers, COUNT(sleepers));
    for (size_t i = 0; i < COUNT(sleepers); i++)
        expect_took(&sleepers[i], sleepers[i].ns, 0, "the end of a sleep");
}

static void hog_then_sleep(gc_mutator *m, player *self) {
    hog(self->ns);
    gc_sleep(m, self->ns);
}

/* The second thread gives an idle CPU the time to settle down to the first one's deadline. */
static void earlier_deadline_is_kept(gc_mutator *m) {
    player pair[] = {{sleep_for, .ns = SECOND}, {hog_then_sleep, .ns = 2 * MILLISECOND}};
    for (size_t i = 0; i < 2; i++) cue(m, GC_LOCAL, &pair[i], NULL);
    join_players(m, &pair[1], 1);
    expect_took(&pair[1], 2 * pair[1].ns, 0, "the end of a short sleep beside a long one");

    gc_sleep(m, 2 * GC_SLICE_NS);
    uint64_t work = sim_work();
    gc_sleep(m, SECOND / 2);
    work = sim_work() - work;
    EXPECT_THRIFT(work < 500, "half a second of sleep took %" PRIu64 " memory accesses", work);
    join_players(m, pair, 1);
}

/* The thread that waits for deadlines is taken to run `other`, and another must take its place. */
static void sleep_ends_beside(gc_mutator *m, part *other) {
    player pair[] = {{sleep_for, .ns = 3 * MILLISECOND}, {other, .ns = 6 * MILLISECOND}};
    for (size_t i = 0; i < 2; i++) cue(m, GC_LOCAL, &pair[i], NULL);
    join_players(m, pair, 2);
    expect_took(&pair[0], pair[0].ns, 0, "the end of a sleep, with a CPU idle,");
}

static void all_run_at_once(gc_mutator *m, part *play, size_t count) {
    player all[count];
    for (size_t i = 0; i < count; i++) all[i] = (player){play, .ns = 2 * MILLISECOND};
    uint64_t start = gc_now();
    start_players(m, GC_LOCAL, all, count);
    join_players(m, all, count);
    expect_at(gc_now(), start + all[0].ns, 0, "the end of threads that could all run at once");
}

static void kernel_threads_are_reused(gc_mutator *m) {
    enum { BLOCKERS = 4 };
    gc_scheduler *scheduler = heap_of(m)->scheduler;
    size_t carriers = 0;
    for (int round = 0; round < 4; round++) all_run_at_once(m, block_for, BLOCKERS);
    for (const gc_carrier *each = scheduler->carriers; each; each = each->next) carriers++;
    EXPECT_THRIFT(carriers <= BLOCKERS + scheduler->cpu_count,
                  "%d blocking calls at a time took %zu kernel threads", BLOCKERS, carriers);
}

/* All three queue for the only CPU, so the new ones must steal, and the first wake the second. */
static void new_cpus_share_the_queue(gc_mutator *m) {
    player hogs[3];
    for (size_t i = 0; i < COUNT(hogs); i++) {
        hogs[i] = (player){hog_for, .ns = 5 * MILLISECOND};
        cue(m, GC_LOCAL, &hogs[i], NULL);
    }
    uint64_t raised = gc_now();
    gc_set_concurrency(m, COUNT(hogs));
    join_players(m, hogs, COUNT(hogs));
    for (size_t i = 1; i < COUNT(hogs); i++)
        expect_at(hogs[i].began, raised, 0, "the turn of a thread that a new CPU could run");
}

void idle_cpus(gc_mutator *m, gc_ref *r) {
    (void)r;
    if (!has_cpus(m, 1)) return;
    sleeps_end_on_time(m);
    sleep_ends_beside(m, block_for);
    all_run_at_once(m, block_for, 2);
    if (heap_of(m)->settings.threads != GC_THREADS_COMBINED) return;
    new_cpus_share_the_queue(m);
    all_run_at_once(m, hog_for, 3);
    earlier_deadline_is_kept(m);
    sleep_ends_beside(m, hog_for);
    kernel_threads_are_reused(m);
    expect_scheduler_at_rest(m);
}

/* ---- Descriptors ---- */

static void expect_woken(const player *who, uint64_t time) {
    EXPECT(who->status == GC_OK, "gc_wait_fd timed out, although its descriptor was ready");
    expect_at(who->ended, time, 0, "the end of a wait for a descriptor");
}

/* More than the scheduler takes from the kernel at once, or has room for at first. */
static void many_are_ready_at_once(gc_mutator *m) {
    static player readers[130];
    for (size_t i = 0; i < COUNT(readers); i++) {
        readers[i] = reader_of_new_descriptor(SECOND);
        cue(m, GC_LOCAL, &readers[i], NULL);
    }
    uint64_t ready = 0;
    for (size_t i = 0; i < COUNT(readers); i++) ready = make_readable(readers[i].fd);
    join_players(m, readers, COUNT(readers));
    for (size_t i = 0; i < COUNT(readers); i++) {
        expect_woken(&readers[i], ready);
        close(readers[i].fd);
    }
}

/* Waiters leave from the front, the middle and the end of the descriptor's list. */
static void one_is_shared(gc_mutator *m) {
    const uint64_t timeouts[] = {8, 1000, 4, 1000, 1, 1000};
    player reader = reader_of_new_descriptor(0), all[COUNT(timeouts)];
    player *writer = &all[COUNT(all) - 1];
    for (size_t i = 0; i < COUNT(all); i++) {
        all[i] = (player){wait_on_descriptor, timeouts[i] * MILLISECOND, .fd = reader.fd,
                          .events = &all[i] == writer ? POLLOUT : POLLIN};
        cue(m, GC_LOCAL, &all[i], NULL);
    }
    gc_sleep(m, 5 * MILLISECOND);
    uint64_t ready = make_readable(reader.fd);
    join_players(m, all, COUNT(all));
    for (size_t i = 0; i < COUNT(all); i += 2) {
        EXPECT(all[i].status == GC_TIMED_OUT, "gc_wait_fd found an empty descriptor readable");
        expect_took(&all[i], all[i].ns, 0, "a time-out of gc_wait_fd");
        expect_woken(&all[i + 1], &all[i + 1] == writer ? writer->began : ready);
    }
    close(reader.fd);
}

static void wait_then_sleep(gc_mutator *m, player *self) {
    wait_on_descriptor(m, self);
    uint64_t start = gc_now();
    gc_sleep(m, 2 * self->ns);
    expect_at(gc_now(), start + 2 * self->ns, 0, "the end of the sleep after a wait");
    EXPECT(self->status == GC_OK, "gc_wait_fd timed out, although its descriptor was ready");
}

/* Neither the time-out nor the wake-up may be left over to end the next wait. A stopped world holds
   the thread up between its time-out and its return. */
static void readiness_meets_a_time_out(gc_mutator *m, bool comes_late) {
    player reader = reader_of_new_descriptor(3 * MILLISECOND);
    reader.play = wait_then_sleep;
    cue(m, GC_LOCAL, &reader, NULL);
    gc_stop_world(m);
    if (comes_late) hog(reader.ns);
    make_readable(reader.fd);
    hog(MILLISECOND);
    gc_resume_world(m, NULL);
    join_players(m, &reader, 1);
    close(reader.fd);
}

void awaited_descriptors(gc_mutator *m, gc_ref *r) {
    (void)r;
    if (!has_cpus(m, 2)) return;
    one_is_shared(m);
    many_are_ready_at_once(m);
    readiness_meets_a_time_out(m, false);
    readiness_meets_a_time_out(m, true);
    expect_scheduler_at_rest(m);
}
