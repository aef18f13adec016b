/* Programs that count work: memory accesses, which are the same on every machine and in every run.
 */
#include "kit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { MANY = 10000 };

/* ---- A collection's work follows what is alive now, and not what once was ---- */

static uint64_t work_of_collections(gc_mutator *m) {
    collect_everything(m);
    uint64_t start = sim_work();
    gc_collect(m, GC_MINOR);
    gc_collect(m, GC_FULL);
    return sim_work() - start;
}

/* Even one access for each thing that has gone would be too many. That leaves room for tables
   that have an entry for each page. */
static void expect_forgotten(gc_mutator *m, gc_ref *r, cost_program *history, const char *things) {
    extend_list(m, &r[ROOTS - 1], 100, 1, 8);
    uint64_t before = work_of_collections(m);
    history(m, r);
    r[0] = r[1] = NULL;
    uint64_t after = work_of_collections(m);
    EXPECT_THRIFT(after < before + MANY,
                  "a minor and a full collection took %" PRIu64 " memory accesses, but %" PRIu64
                  " once %d %s had come and gone",
                  before, after, MANY, things);
}

static void hold_objects(gc_mutator *m, gc_ref *r) {
    extend_list(m, &r[0], MANY, 1, 0);
    gc_collect(m, GC_FULL);
}

static void hold_roots(gc_mutator *m, gc_ref *r) {
    static gc_root *roots[MANY];
    for (size_t i = 0; i < MANY; i++) roots[i] = gc_root_new(m, r[ROOTS - 1]);
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < MANY; i++) gc_root_release(m, roots[i]);
}

static void hold_weak_entries(gc_mutator *m, gc_ref *r) {
    for (size_t i = 0; i < MANY / 3; i++) {
        extend_list(m, &r[0], 1, 2, 0);
        gc_identity_hash(m, r[0]);
        gc_finalize(m, r[0], do_nothing, NULL, i % 2);
        r[1] = gc_ephemeron_new(m, 0, r[0], NULL);
        gc_store(m, r[0], 1, r[1]);
    }
    gc_collect(m, GC_FULL);
}

static void hold_monitors(gc_mutator *m, gc_ref *r) {
    for (size_t i = 0; i < MANY; i++) {
        extend_list(m, &r[0], 1, 1, 0);
        gc_monitor_enter(m, r[0]);
    }
    gc_collect(m, GC_FULL);
    for (; r[0]; r[0] = gc_load(m, r[0], 0)) gc_monitor_exit(m, r[0]);
}

static gc_ref lock_argument(gc_mutator *m, gc_ref arg, void *data) {
    (void)data;
    gc_monitor_enter(m, arg);
    return NULL;
}

static void run_threads(gc_mutator *m, gc_ref *r) {
    for (size_t i = 0; i < MANY; i++) {
        sim_note_progress();
        gc_join(m, gc_spawn(m, GC_LOCAL, lock_argument, r[ROOTS - 1], NULL));
    }
}

void dead_objects(gc_mutator *m, gc_ref *r) { expect_forgotten(m, r, hold_objects, "objects"); }
void dead_roots(gc_mutator *m, gc_ref *r) {
    expect_forgotten(m, r, hold_roots, "persistent roots");
}
void ended_threads(gc_mutator *m, gc_ref *r) { expect_forgotten(m, r, run_threads, "threads"); }

/* Watches are for inspection, and are never forgotten. */
static void expect_watches_to_follow(gc_mutator *m, gc_ref *r) {
    size_t living = gc_watch(m, r[0] = new_object(m, 0, 0)),
           dead = gc_watch(m, new_object(m, 0, 0));
    collect_everything(m);
    EXPECT_THRIFT(gc_watched(m, living) == r[0] && !gc_watched(m, dead),
                  "a watch lost its living object, or kept its dead one");
}

void dead_weak_entries(gc_mutator *m, gc_ref *r) {
    expect_forgotten(m, r, hold_weak_entries, "ephemerons, finalizers and hashes");
    expect_watches_to_follow(m, r);
}

void released_monitors(gc_mutator *m, gc_ref *r) {
    expect_forgotten(m, r, hold_monitors, "held monitors");
}

/* ---- A cycle ends, however the program reads and writes ---- */

enum { TABLE, WEAK_TABLE, HELD, ENTRIES = 1000 };
typedef void disturbance(gc_mutator *m, gc_ref *r, size_t entry);

static void rest(gc_mutator *m, gc_ref *r, size_t entry) { (void)m, (void)r, (void)entry; }

static void move_references(gc_mutator *m, gc_ref *r, size_t entry) {
    gc_ref taken = gc_load(m, r[TABLE], entry);
    gc_store(m, r[TABLE], entry, r[HELD]);
    r[HELD] = taken;
}

static void store_new_objects(gc_mutator *m, gc_ref *r, size_t entry) {
    r[HELD] = new_object(m, 1, 0);
    gc_store(m, r[TABLE], entry, r[HELD]);
}

static void read_weak_references(gc_mutator *m, gc_ref *r, size_t entry) {
    r[HELD] = gc_ephemeron_key(m, gc_load(m, r[WEAK_TABLE], entry));
}

/* The weak references lead to garbage. Gives up once the work is above `most`. */
static uint64_t work_of_cycle(gc_mutator *m, gc_ref *r, disturbance *disturb, uint64_t most) {
    r[TABLE] = new_object(m, ENTRIES, 0);
    r[WEAK_TABLE] = new_object(m, ENTRIES, 0);
    for (size_t entry = 0; entry < ENTRIES; entry++) {
        store_new_objects(m, r, entry);
        r[HELD] = gc_ephemeron_new(m, 0, r[HELD], NULL);
        gc_store(m, r[WEAK_TABLE], entry, r[HELD]);
    }
    gc_collect(m, GC_FULL);
    for (size_t entry = 0; entry < ENTRIES; entry++) store_new_objects(m, r, entry);
    uint64_t work = 0;
    size_t steps = 0;
    do {
        uint64_t start = sim_work();
        sim_note_progress();
        gc_step(m);
        work += sim_work() - start;
        disturb(m, r, steps++ % ENTRIES);
        start = sim_work();
        gc_safepoint(m); /* if a cycle ended at the next step's, that step would start another */
        work += sim_work() - start;
    } while (strcmp(gc_phase(m), "idle") != 0 && work <= most);
    return work;
}

void cycle_ends(gc_mutator *m, gc_ref *r) {
    enum { TOLERATED = 5 };
    static const struct {
        disturbance *disturb;
        const char *doing;
    } programs[] = {{move_references, "moves references"},
                    {store_new_objects, "stores new objects"},
                    {read_weak_references, "reads weak references"}};
    uint64_t alone = work_of_cycle(m, r, rest, 1000 * (uint64_t)MANY);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        uint64_t disturbed = work_of_cycle(m, r, programs[i].disturb, TOLERATED * alone);
        EXPECT_THRIFT(disturbed <= TOLERATED * alone,
                      "a cycle of %" PRIu64
                      " memory accesses has not ended after %d times as many, "
                      "if the program %s between its steps",
                      alone, TOLERATED, programs[i].doing);
    }
}

/* ---- A thread that collects in a loop shuts no other out ---- */

static atomic_bool other_is_done;

static void collect_until_done(gc_mutator *m, unsigned most, const char *other) {
    for (unsigned collections = 0; !other_is_done; collections++) {
        EXPECT_THRIFT(collections < most, "%s while another made %u collections in a row", other,
                      most);
        sim_note_progress();
        gc_collect(m, GC_FULL);
    }
}

static void *attach_and_detach(void *heap) {
    gc_detach(gc_attach(heap));
    other_is_done = true;
    return NULL;
}

void attach_beside_collections(gc_mutator *m, gc_ref *r) {
    extend_list(m, &r[0], MANY, 1, 0);
    pthread_t visitor;
    pthread_create(&visitor, NULL, attach_and_detach, heap_of(m));
    collect_until_done(m, 20, "a thread could not attach and detach");
    pthread_join(visitor, NULL);
}

static gc_ref be_done(gc_mutator *m, gc_ref arg, void *data) {
    (void)m, (void)data;
    other_is_done = true;
    return arg;
}

static gc_ref spawn_and_collect(gc_mutator *m, gc_ref arg, void *data) {
    gc_thread *other = gc_spawn(m, GC_LOCAL, be_done, arg, data);
    collect_until_done(m, 20, "a local thread never ran");
    return gc_join(m, other);
}

void slices_beside_collections(gc_mutator *m, gc_ref *r) {
    extend_list(m, &r[0], MANY, 1, 0);
    gc_join(m, gc_spawn(m, GC_LOCAL, spawn_and_collect, NULL, NULL));
}

/* ---- Nor does one that keeps entering a monitor ---- */

static gc_ref enter_once(gc_mutator *m, gc_ref arg, void *data) {
    gc_monitor_enter(m, arg);
    return be_done(m, NULL, data);
}

/* The monitor is free only between two steps of this thread, which is never preempted. */
void polled_monitor(gc_mutator *m, gc_ref *r) {
    enum { MOST_POLLS = 100 };
    r[0] = new_object(m, 0, 0);
    gc_monitor_enter(m, r[0]);
    gc_thread *rival = gc_spawn(m, GC_LOCAL, enter_once, r[0], NULL);
    for (unsigned polls = 0; !other_is_done; polls++) {
        EXPECT_THRIFT(polls < MOST_POLLS, "a thread never got a monitor that was let go %d times",
                      MOST_POLLS);
        gc_sleep(m, MILLISECOND);
        gc_monitor_exit(m, r[0]);
        gc_monitor_enter(m, r[0]);
    }
    gc_monitor_exit(m, r[0]);
    gc_join(m, rival);
}
