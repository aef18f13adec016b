/* What the thread models must hide from a program (rule 6). With threads=native these are plain
   kernel threads; otherwise they share the few CPUs that each case asks for. */
#include "check.h"
#include "support/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_THREADS = 64 };

static void on_local_threads(gc_mutator *m, size_t count, gc_thread_main *fn, gc_ref arg,
                             void *data) {
    ROOTS(m, r, 1);
    r[0] = arg;
    gc_thread *threads[MOST_THREADS];
    for (size_t i = 0; i < count; i++) threads[i] = spawn(m, GC_LOCAL, fn, r[0], data);
    for (size_t i = 0; i < count; i++) gc_join(m, threads[i]);
}

enum { POLLER, ALLOCATOR, LOCKER, SLEEPER, COLLECTOR, COUNTER, ROLES };

typedef struct {
    atomic_uint roles, rounds;
} relay;

/* Each is busy until its turn comes, which it can only if the others' slices end. */
static gc_ref take_turns_unwillingly(gc_mutator *m, gc_ref arg, void *data) {
    relay *race = data;
    unsigned role = race->roles++;
    ROOTS(m, r, 1);
    r[0] = node(m, role);
    for (unsigned turn = role; turn < 2 * ROLES; turn += ROLES, race->rounds++) {
        while (race->rounds != turn) {
            if (role == POLLER) gc_safepoint(m);
            if (role == SLEEPER) gc_sleep(m, MILLISECOND);
            if (role == LOCKER) gc_monitor_enter(m, r[0]), gc_monitor_exit(m, r[0]);
            if (role == COLLECTOR) gc_collect(m, GC_FULL);
            if (role == COUNTER) gc_get_stats(m);
            if (role != ALLOCATOR) continue;
            gc_discard(m, node(m, 0));
            usleep(20); /* little enough garbage for a collector that frees none */
        }
    }
    require_node(r[0], role, "the root of a thread whose slice ended");
    return arg;
}

void time_slices(trial *t) {
    relay race = {0};
    on_local_threads(open_heap(t, "heap=8M,cpus=1"), ROLES, take_turns_unwillingly, NULL, &race);
}

enum { BLOCKERS = 6 };

typedef struct {
    pthread_barrier_t barrier;
    atomic_int numbers;
} meeting;

/* Each takes errno's address afresh, as a program must after a safepoint. */
__attribute__((noinline)) static void set_errno(int value) { errno = value; }
__attribute__((noinline)) static bool errno_is(int value) {
    __asm__ volatile("" : : : "memory");
    return errno == value;
}

static gc_ref meet_while_blocked(gc_mutator *m, gc_ref arg, void *data) {
    meeting *all = data;
    int own = 1000 + all->numbers++;
    ROOTS(m, r, 1);
    for (int round = 0; round < 40; round++) {
        r[0] = node(m, (uint64_t)own);
        gc_blocking_begin(m);
        pthread_barrier_wait(&all->barrier);
        set_errno(own);
        REQUIRE(gc_blocking_end(m) == own && errno_is(own),
                "errno changed as a thread came back from a blocking call");
        usleep(20); /* keeps the CPU, so that others must queue for it and change kernel thread */
        require_node(r[0], (uint64_t)own, "the root of a thread that gave up its CPU");
    }
    return arg;
}

void hand_over(trial *t) {
    meeting all = {.numbers = 0};
    pthread_barrier_init(&all.barrier, NULL, BLOCKERS);
    gc_mutator *m = open_heap(t, "heap=4M,cpus=1,stress=17");
    on_local_threads(m, BLOCKERS, meet_while_blocked, NULL, &all);
    pthread_barrier_destroy(&all.barrier);
}

enum { RELAYERS = 6 };

typedef struct {
    atomic_uint seats;
    size_t laps;
} ring;

/* Slot 0 of the argument counts the turns. Wake-ups and time-outs arrive as threads are parking. */
static gc_ref pass_the_turn(gc_mutator *m, gc_ref arg, void *data) {
    ring *all = data;
    unsigned seat = all->seats++;
    ROOTS(m, r, 1);
    r[0] = arg;
    for (size_t lap = 0; lap < all->laps; lap++) {
        int64_t turn = (int64_t)(lap * RELAYERS + seat);
        volatile int64_t on_stack = turn;
        gc_monitor_enter(m, r[0]);
        while (gc_load(m, r[0], 0) != immediate(turn))
            gc_monitor_wait(m, r[0], seat % 2 ? GC_FOREVER : 1000 * (lap % 64));
        gc_store(m, r[0], 0, immediate(turn + 1));
        gc_monitor_notify_all(m, r[0]);
        gc_monitor_exit(m, r[0]);
        REQUIRE(on_stack == turn, "a thread's stack changed while it waited");
    }
    return NULL;
}

void hurried_wake_ups(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M,cpus=4");
    ring all = {.laps = 100 + scaled(t, 2000)};
    ROOTS(m, r, 1);
    r[0] = node(m, 0);
    gc_init(m, r[0], 0, immediate(0));
    in_parallel(m, RELAYERS, pass_the_turn, r[0], &all);
    REQUIRE(gc_load(m, r[0], 0) == immediate((int64_t)(RELAYERS * all.laps)), "a turn was lost");
}

static gc_ref sleep_at_random(gc_mutator *m, gc_ref arg, void *data) {
    rng random = rng_new(1, (*(atomic_uint *)data)++);
    for (int i = 0; i < 8; i++) {
        uint64_t length = rng_below(&random, 2 * MILLISECOND), start = clock_ns(CLOCK_MONOTONIC);
        gc_sleep(m, length);
        REQUIRE(clock_ns(CLOCK_MONOTONIC) - start >= length, "a sleep ended early");
    }
    return arg;
}

typedef struct {
    int fd;
    short events;
    uint64_t timeout;
    gc_status expected;
    atomic_bool returned;
} fd_wait;

static gc_ref wait_on_fd(gc_mutator *m, gc_ref arg, void *data) {
    fd_wait *w = data;
    gc_status status = gc_wait_fd(m, w->fd, w->events, w->timeout);
    REQUIRE(status == w->expected, "gc_wait_fd for events %#x %s", w->events,
            status == GC_OK ? "should have timed out" : "timed out");
    w->returned = true;
    return arg;
}

static void wait_once(gc_mutator *m, int fd, short events, uint64_t timeout, gc_status expected) {
    on_local_threads(m, 1, wait_on_fd, NULL, &(fd_wait){fd, events, timeout, expected, false});
}

/* The distant deadline is first in the queue, and is taken out of it early. */
void many_sleepers(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M,cpus=2");
    int ends[2];
    REQUIRE(!pipe(ends), "no pipe: %s", strerror(errno));
    fd_wait patient = {ends[0], POLLIN, 3600000 * MILLISECOND, GC_OK, false};
    gc_thread *thread = spawn(m, GC_LOCAL, wait_on_fd, NULL, &patient);
    gc_sleep(m, MILLISECOND);
    atomic_uint seeds = 0;
    on_local_threads(m, 40, sleep_at_random, NULL, &seeds);
    for (int i = 0; i < 3; i++) { /* alone, after the CPUs have settled down to that deadline */
        gc_sleep(m, 2 * MILLISECOND);
        on_local_threads(m, 1, sleep_at_random, NULL, &seeds);
    }
    close(ends[1]);
    gc_join(m, thread);
    close(ends[0]);
}

static void share_one_socket(gc_mutator *m) {
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "no socket: %s", strerror(errno));
    fd_wait reading = {ends[0], POLLIN, GC_FOREVER, GC_OK, false};
    gc_thread *readers[3];
    for (size_t i = 0; i < COUNT(readers); i++)
        readers[i] = spawn(m, GC_LOCAL, wait_on_fd, NULL, &reading);
    wait_once(m, ends[0], POLLIN, MILLISECOND, GC_TIMED_OUT);
    wait_once(m, ends[0], POLLIN, 0, GC_TIMED_OUT);
    wait_once(m, ends[0], POLLOUT, GC_FOREVER, GC_OK);
    REQUIRE(!reading.returned, "a thread that waits to read woke with nothing to read");

    REQUIRE(write(ends[1], "", 1) == 1, "cannot write to a socket");
    for (size_t i = 0; i < COUNT(readers); i++) gc_join(m, readers[i]);
    wait_once(m, ends[0], POLLIN, 0, GC_OK);
    wait_once(m, ends[0], POLLIN, 1, GC_OK);
    close(ends[0]);
    close(ends[1]);
    wait_once(m, ends[0], POLLIN, GC_FOREVER, GC_OK); /* so that the read can report the error */
}

void shared_descriptors(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M,cpus=1");
    share_one_socket(m);
    share_one_socket(m); /* the same numbers, for another socket */
    FILE *file = tmpfile();
    REQUIRE(file, "no temporary file: %s", strerror(errno));
    wait_once(m, fileno(file), POLLIN, GC_FOREVER, GC_OK);
    fclose(file);
}

static gc_ref build_between_yields(gc_mutator *m, gc_ref arg, void *data) {
    (void)data;
    ROOTS(m, r, 1);
    for (int round = 0; round < 4; round++) {
        make_list(m, r, 20);
        gc_yield(m);
        require_list(m, r[0], 20, "a node of a thread that gave its buffer to another");
    }
    return arg;
}

/* The threads leave part-used buffers behind, which a collection makes worthless. */
void passed_buffers(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    for (int round = 0; round < 4; round++) {
        on_local_threads(m, 24, build_between_yields, NULL, NULL);
        gc_collect(m, round % 2 ? GC_MINOR : GC_FULL);
        make_list(m, r, 100);
        shake(m);
        require_list(m, r[0], 100, "a node made after other threads had left their buffers");
    }
}
