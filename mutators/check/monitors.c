/* Stage 8. A monitor lives in an object's header, which collectors also write, copy and free. */
#include "check.h"
#include "support/clock.h"

#include <pthread.h>
#include <signal.h>

static void leave(gc_mutator *m, gc_ref obj, const char *which) {
    REQUIRE(gc_monitor_exit(m, obj) == GC_OK, "%s has forgotten its owner", which);
}

static gc_ref require_not_owner(gc_mutator *m, gc_ref arg, void *data) {
    (void)data;
    ROOTS(m, r, 1);
    r[0] = arg;
    REQUIRE(gc_monitor_exit(m, r[0]) == GC_NOT_OWNER &&
                gc_monitor_notify(m, r[0]) == GC_NOT_OWNER &&
                gc_monitor_notify_all(m, r[0]) == GC_NOT_OWNER &&
                gc_monitor_wait(m, r[0], MILLISECOND) == GC_NOT_OWNER,
            "a thread was taken for the owner of a monitor that it does not hold");
    return NULL;
}

static void recursion(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    r[0] = node(m, 0);
    require_not_owner(m, r[0], NULL);
    for (int depth = 0; depth < 1000; depth++) gc_monitor_enter(m, r[0]);
    shake(m);
    in_parallel(m, 1, require_not_owner, r[0], NULL);
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    REQUIRE(gc_monitor_notify(m, r[0]) == GC_OK, "the owner of a monitor could not notify");
    REQUIRE(gc_monitor_wait(m, r[0], 2 * MILLISECOND) == GC_TIMED_OUT &&
                clock_ns(CLOCK_MONOTONIC) - start >= 2 * MILLISECOND,
            "a wait that nobody notified ended early");
    for (int depth = 0; depth < 1000; depth++) leave(m, r[0], "a recursively held monitor");
    require_not_owner(m, r[0], NULL);
}

static void locks_are_roots(trial *t) {
    enum { LOCKS = 100 };
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    size_t watches[LOCKS];
    for (size_t i = 0; i < LOCKS; i++) {
        r[0] = i % 25 ? node(m, i) : node_sized(m, i, 0, 10000);
        gc_monitor_enter(m, r[0]);
        watches[i] = gc_watch(m, r[0]);
    }
    r[0] = NULL;
    shake(m);
    require_live(m, LOCKS, "with objects that only their monitors hold");
    for (size_t i = 0; i < LOCKS; i++) {
        require_node(gc_watched(m, watches[i]), i, "an object that only its monitor holds");
        leave(m, gc_watched(m, watches[i]), "the monitor of an object that was collected");
    }
    require_live(m, 0, "once every monitor is released");
}

/* Headers go on naming a record after it has been released and given to another object. */
static void stale_records(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 40);
    for (size_t i = 0; i < COUNT(r); i++) {
        r[i] = node(m, i);
        gc_monitor_enter(m, r[i]);
        if (i % 10 == 0) shake(m);
        for (size_t earlier = 0; earlier < i; earlier++) require_not_owner(m, r[earlier], NULL);
        leave(m, r[i], "a monitor with a reused record");
    }
}

typedef struct {
    sem_t waiting, woken;
    atomic_size_t notified, awake;
    pthread_t pthread;
} waiters;

static gc_ref wait_twice_locked(gc_mutator *m, gc_ref arg, void *data) {
    waiters *w = data;
    ROOTS(m, r, 1);
    r[0] = arg;
    gc_monitor_enter(m, r[0]);
    gc_monitor_enter(m, r[0]);
    w->pthread = pthread_self();
    sem_post(&w->waiting);
    REQUIRE(gc_monitor_wait(m, r[0], GC_FOREVER) == GC_OK, "a wait for ever timed out");
    REQUIRE(++w->awake <= w->notified, "a waiting thread woke without being notified");
    require_node(r[0], 1, "an object that threads were waiting on");
    leave(m, r[0], "a monitor after a wait");
    leave(m, r[0], "a recursively held monitor after a wait");
    sem_post(&w->woken);
    return NULL;
}

static void notify(gc_mutator *m, gc_ref *obj, waiters *w, size_t count) {
    gc_monitor_enter(m, *obj);
    w->notified += count;
    count == 1 ? gc_monitor_notify(m, *obj) : gc_monitor_notify_all(m, *obj);
    shake(m);
    leave(m, *obj, "a monitor with waiters");
    while (count--) await(m, &w->woken);
    gc_sleep(m, 10 * MILLISECOND); /* for any that were wrongly woken to show themselves */
}

static void wait_and_notify(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    r[0] = node(m, 1);
    waiters w = {.notified = 0};
    sem_init(&w.waiting, 0, 0);
    sem_init(&w.woken, 0, 0);
    gc_thread *threads[5];
    for (size_t i = 0; i < COUNT(threads); i++) {
        threads[i] = spawn(m, i % 2 ? GC_GLOBAL : GC_LOCAL, wait_twice_locked, r[0], &w);
        await(m, &w.waiting);
    }
    shake(m);
    notify(m, r, &w, 1);
    notify(m, r, &w, 1);
    notify(m, r, &w, 3);
    for (size_t i = 0; i < COUNT(threads); i++) gc_join(m, threads[i]);
}

static void ignore_signal(int number) { (void)number; }

static void signals_do_not_wake(trial *t) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    r[0] = node(m, 1);
    waiters w = {.notified = 0};
    sem_init(&w.waiting, 0, 0);
    sem_init(&w.woken, 0, 0);
    gc_thread *thread = spawn(m, GC_GLOBAL, wait_twice_locked, r[0], &w);
    await(m, &w.waiting);
    for (int i = 0; i < 10; i++) {
        pthread_kill(w.pthread, SIGUSR1);
        gc_sleep(m, MILLISECOND);
    }
    notify(m, r, &w, 1);
    gc_join(m, thread);
}

/* Ends while it holds the monitor of every node in the list. */
static gc_ref lock_all_and_end(gc_mutator *m, gc_ref arg, void *data) {
    (void)data;
    ROOTS(m, r, 1);
    for (r[0] = arg; r[0]; r[0] = gc_load(m, r[0], 0)) {
        gc_monitor_enter(m, r[0]);
        gc_monitor_enter(m, r[0]);
    }
    gc_yield(m);
    return NULL;
}

enum { LOCKS = 80 };

/* Leaves in another order than it entered, which threads its free list through all its pools. */
static gc_ref juggle_locks(gc_mutator *m, gc_ref arg, void *data) {
    (void)arg, (void)data;
    ROOTS(m, r, LOCKS);
    for (size_t i = 0; i < LOCKS; i++) {
        r[i] = node(m, i);
        gc_monitor_enter(m, r[i]);
        if (i % 16 == 0) gc_yield(m);
    }
    for (size_t i = 0; i < LOCKS; i++) {
        leave(m, r[i * 37 % LOCKS], "a monitor whose record came from an ended thread");
        require_not_owner(m, r[i * 37 % LOCKS], NULL);
    }
    return NULL;
}

static void pools_are_adopted(trial *t) {
    enum { THREADS = 40 };
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    make_list(m, r, LOCKS);
    for (int i = 0; i < THREADS / 4; i++) {
        in_parallel(m, 2, i % 3 ? juggle_locks : lock_all_and_end, r[0], NULL);
        in_parallel(m, 2, juggle_locks, NULL, NULL);
        if (i % 5 == 0) shake(m);
    }
    gc_monitor_stats stats = gc_get_monitor_stats(m);
    REQUIRE(stats.adopted_pools && stats.records < (uint64_t)LOCKS * THREADS,
            "%d short-lived threads needed %" PRIu64 " lock records: pools are not reused", THREADS,
            stats.records);
    r[0] = NULL;
    require_live(m, 0, "once the threads that held the monitors have ended");
}

typedef struct {
    size_t rounds, counts[3]; /* each guarded by the monitor of that child of the argument */
} tally;

static gc_ref count_under_monitors(gc_mutator *m, gc_ref arg, void *data) {
    tally *total = data;
    ROOTS(m, r, 2);
    r[0] = arg;
    for (size_t i = 0; i < 3 * total->rounds; i++) {
        r[1] = gc_load(m, r[0], i % 3);
        gc_monitor_enter(m, r[1]);
        size_t count = total->counts[i % 3];
        if (count) require_node(gc_load(m, r[1], 0), count, "a node stored under a monitor");
        gc_ref fresh = node(m, count + 1);
        gc_store(m, r[1], 0, fresh);
        if (i % 37 == 0) gc_yield(m);
        total->counts[i % 3] = count + 1;
        leave(m, r[1], "a contended monitor");
    }
    return NULL;
}

static void mutual_exclusion(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M,stress=199");
    ROOTS(m, r, 1);
    tally total = {.rounds = 100 + scaled(t, 1000)};
    r[0] = node_sized(m, 0, 3, 8);
    for (size_t i = 0; i < 3; i++) {
        gc_ref child = node(m, i);
        gc_store(m, r[0], i, child);
    }
    in_parallel(m, 5, count_under_monitors, r[0], &total);
    for (size_t i = 0; i < 3; i++)
        REQUIRE(total.counts[i] == 5 * total.rounds, "two threads were in one monitor at once");
}

typedef struct {
    atomic_size_t players;
    size_t turn, rounds;
} ring;

static gc_ref take_turns(gc_mutator *m, gc_ref arg, void *data) {
    ring *game = data;
    size_t me = game->players++;
    ROOTS(m, r, 1);
    r[0] = arg;
    for (size_t round = 0; round < game->rounds; round++) {
        gc_monitor_enter(m, r[0]);
        /* One player's timeouts race with the notifications that the others rely on. */
        while (game->turn % 3 != me) gc_monitor_wait(m, r[0], me ? GC_FOREVER : MILLISECOND / 20);
        game->turn++;
        churn(m, 64);
        gc_monitor_notify_all(m, r[0]);
        leave(m, r[0], "a monitor that threads hand round");
    }
    return NULL;
}

static void no_lost_wakeups(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M,stress=97");
    ring game = {.rounds = 40 + scaled(t, 200)};
    in_parallel(m, 3, take_turns, node(m, 0), &game);
    REQUIRE(game.turn == 3 * game.rounds, "a turn was lost");
}

static gc_ref raise_flag(gc_mutator *m, gc_ref arg, void *flag) {
    ROOTS(m, r, 1);
    r[0] = arg;
    gc_monitor_enter(m, r[0]);
    *(atomic_bool *)flag = true;
    leave(m, r[0], "a monitor that was hard to get");
    return NULL;
}

/* The monitor is free only for an instant at a time, so the rival is passed over until it is handed
   the monitor. On real threads it may also get in by luck, or be kept from running. So that it is
   served in time is left to the simulated case `polled-monitor`, whose verdict never varies. */
static gc_ref poll_for_flag(gc_mutator *m, gc_ref arg, void *data) {
    enum { MOST_POLLS = 200 };
    (void)data;
    ROOTS(m, r, 1);
    r[0] = arg;
    atomic_bool flag = false;
    gc_monitor_enter(m, r[0]);
    gc_thread *rival = spawn(m, GC_LOCAL, raise_flag, r[0], &flag);
    for (int polls = 0; polls < MOST_POLLS && !atomic_load(&flag); polls++) {
        gc_sleep(m, MILLISECOND);
        REQUIRE(!atomic_load(&flag), "a thread was handed a monitor that another still held");
        leave(m, r[0], "a monitor that is polled");
        gc_monitor_enter(m, r[0]);
    }
    leave(m, r[0], "a monitor that is polled");
    gc_join(m, rival);
    REQUIRE(atomic_load(&flag), "a thread that was passed over ended without the monitor");
    return NULL;
}

static void no_starvation(trial *t) {
    gc_mutator *m = open_heap(t, "heap=4M,cpus=1");
    gc_join(m, spawn(m, GC_LOCAL, poll_for_flag, node(m, 0), NULL));
}

/* Threads go through the same objects, so each object is first hashed in whatever state the others
   have its monitor in: free, held, queued for or awaited. */
enum { HASHED_OBJECTS = 200 };

static void require_same_hash(gc_mutator *m, gc_ref obj, _Atomic uint64_t *known) {
    uint64_t first = 0, hash = UINT64_C(1) << 32 | gc_identity_hash(m, obj);
    REQUIRE(atomic_compare_exchange_strong(known, &first, hash) || first == hash,
            "the hash of an object changed while its monitor was in use");
}

static gc_ref lock_and_hash(gc_mutator *m, gc_ref objects, void *data) {
    static _Atomic uint64_t threads;
    _Atomic uint64_t *known = data;
    rng random = rng_new(0, threads++);
    ROOTS(m, r, 2);
    r[0] = objects;
    for (size_t turn = 0; turn < (size_t)4 * HASHED_OBJECTS; turn++) {
        r[1] = gc_load(m, r[0], turn / 4);
        if (rng_below(&random, 8) == 0) require_same_hash(m, r[1], &known[turn / 4]);
        gc_monitor_enter(m, r[1]);
        if (rng_below(&random, 4) == 0) gc_yield(m);
        if (rng_below(&random, 8) == 0) require_same_hash(m, r[1], &known[turn / 4]);
        if (rng_below(&random, 2) == 0) gc_monitor_notify(m, r[1]);
        if (rng_below(&random, 4) == 0) gc_monitor_wait(m, r[1], MILLISECOND / 20);
        leave(m, r[1], "a hashed object's monitor");
    }
    return NULL;
}

static void hashes_under_monitors(trial *t) {
    static _Atomic uint64_t known[HASHED_OBJECTS];
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, 1);
    r[0] = node_sized(m, 0, HASHED_OBJECTS, 8);
    for (size_t i = 0; i < HASHED_OBJECTS; i++) {
        gc_ref obj = node(m, i);
        gc_store(m, r[0], i, obj);
    }
    in_parallel(m, 4, lock_and_hash, r[0], (void *)known);
    shake(m);
    for (size_t i = 0; i < HASHED_OBJECTS; i++) {
        require_same_hash(m, gc_load(m, r[0], i), &known[i]);
        require_not_owner(m, gc_load(m, r[0], i), NULL);
    }
}

const check_case monitor_cases[] = {
    {"recursion", recursion, 0, "counts, ownership and a timed wait"},
    {"locks-are-roots", locks_are_roots, 0, "a held monitor keeps its object alive as it moves"},
    {"stale-records", stale_records, 0, "a header that names a reused record is not locked"},
    {"wait-and-notify", wait_and_notify, 0, "one or all wake, with their counts restored"},
    {"signals", signals_do_not_wake, 0, "a signal does not end a wait"},
    {"pools", pools_are_adopted, 0, "an ending thread releases its monitors and its pools"},
    {"mutual-exclusion", mutual_exclusion, 0, "contended monitors exclude, and publish"},
    {"hand-offs", no_lost_wakeups, 0, "no wake-up is lost"},
    {"locked-hashes", hashes_under_monitors, 0, "a hash is steady while its monitor is in use"},
    {"no-starvation", no_starvation, 0, "a thread that is passed over gets the monitor, and alone"},
    {0},
};
