/* The counters that a collector lists have the values that docs/counters.md and docs/explain.md
   give them. Each program makes a heap of its own, since its figures suit only these options. */
#include "kit.h"
#include "support/log/log.h"

#include <string.h>

enum { BLOCK = 32 << 10, WORKERS = 2 };

static void run_logged(cost_program *run, const char *options, event_log *log) {
    char all[OPTIONS_SIZE], error[512];
    log_prepare(log);
    snprintf(all, sizeof all, "workers=%d,cpus=2,%s,%s", WORKERS, options, log->option);
    gc_heap *heap = gc_heap_create(all, error, sizeof error);
    if (!heap) sim_end(SIM_REFUSED, "%s", error);
    gc_mutator *m = gc_attach(heap);
    gc_ref roots[ROOTS] = {NULL};
    gc_frame frame;
    gc_frame_push(m, &frame, roots, ROOTS);
    run(m, roots);
    gc_frame_pop(m, &frame);
    gc_detach(m);
    gc_heap_destroy(heap);
    LOG_REQUIRE(log_read(log), "it is empty");
}

/* ---- Copied bytes ---- */

/* An entry is a list of two objects. */
enum { ENTRIES = 4000, OBJECT_BYTES = 128, COPYING_HEAP = 4 << 20 };

static void fill_table(gc_mutator *m, gc_ref *r, size_t entries) {
    for (size_t i = 0; i < entries; i++) {
        extend_list(m, &r[1], 2, 1, OBJECT_BYTES - 16);
        gc_store(m, r[0], i, r[1]);
        r[1] = NULL;
    }
}

static gc_ref object_in(gc_mutator *m, gc_ref table, size_t number) {
    gc_ref entry = gc_load(m, table, number / 2);
    return entry && number % 2 ? gc_load(m, entry, 0) : entry;
}

static void keep_one_in(gc_mutator *m, gc_ref table, size_t period) {
    for (size_t i = 0; i < ENTRIES; i++)
        if (i % period) gc_store(m, table, i, NULL);
}

static void fill_nursery(gc_mutator *m) {
    for (uint64_t before = gc_get_stats(m).collections; gc_get_stats(m).collections == before;)
        new_object(m, 0, OBJECT_BYTES);
}

static void collect_minor(gc_mutator *m) { gc_collect(m, GC_MINOR); }
static void collect_full(gc_mutator *m) { gc_collect(m, GC_FULL); }
static void compact_in_vain(gc_mutator *m) { gc_alloc(m, 0, 0, COPYING_HEAP - BLOCK); }

typedef struct {
    uint64_t start, end, moved_bytes;
} moving_call;

static moving_call moving_calls[16];
static size_t moving_call_count;

/* An object may move in each collection that the call makes, but is seen to move only once. */
static void expect_copies_counted(gc_mutator *m, const gc_ref *table, void (*call)(gc_mutator *m)) {
    static gc_ref was[2 * ENTRIES];
    uint64_t collections = gc_get_stats(m).collections, moved = 0;
    uint64_t before = work_counted_so_far(m).copied_bytes;
    for (size_t i = 0; i < 2 * (size_t)ENTRIES; i++) was[i] = object_in(m, *table, i);
    sim_note_progress();
    uint64_t start = sim_read_clocks().now;
    call(m);
    for (size_t i = 0; i < 2 * (size_t)ENTRIES; i++)
        moved += object_in(m, *table, i) != was[i] ? OBJECT_BYTES : 0;
    moving_calls[moving_call_count++] = (moving_call){start, sim_read_clocks().now, moved};
    uint64_t counted = work_counted_so_far(m).copied_bytes - before;
    collections = gc_get_stats(m).collections - collections;
    uint64_t unseen = counted_size(ENTRIES, 0) + WORKERS * (size_t)BLOCK; /* and unfilled blocks */
    LOG_REQUIRE(counted >= moved && counted <= collections * (moved + unseen),
                "%" PRIu64 " collections moved %" PRIu64 " bytes, but added %" PRIu64
                " to work-copied-bytes",
                collections, moved, counted);
}

static void promote_evacuate_and_compact(gc_mutator *m, gc_ref *table) {
    *table = new_object(m, ENTRIES, 0);
    gc_collect(m, GC_FULL);
    /* The later rounds are large enough for the workers to share. */
    for (int round = 0; round < 3; round++) {
        fill_table(m, table, round ? ENTRIES / 3 : ENTRIES / 100);
        expect_copies_counted(m, table, collect_minor);
    }
    /* A collection that the program has not asked for may keep its survivors young. */
    for (int round = 0; round < 3 && log_is_listed("collection minor"); round++) {
        fill_table(m, table, ENTRIES / 100);
        expect_copies_counted(m, table, fill_nursery);
    }
    fill_table(m, table, ENTRIES);
    expect_copies_counted(m, table, collect_full);
    keep_one_in(m, *table, 2);
    expect_copies_counted(m, table, compact_in_vain);
    keep_one_in(m, *table, 8);
    for (int i = 0; i < 2; i++) expect_copies_counted(m, table, collect_full);
}

static void check_copied_bytes(void) {
    event_log log;
    run_logged(promote_evacuate_and_compact, "heap=4M", &log);
    for (const moving_call *call = moving_calls; call < moving_calls + moving_call_count; call++) {
        uint64_t survived = 0;
        EACH_RECORD(collection, &log, LOG_COLLECTION) {
            if (collection->time >= call->start && collection->time <= call->end)
                survived += collection->b;
        }
        LOG_REQUIRE(survived >= call->moved_bytes,
                    "%" PRIu64 " bytes moved in collections that only %" PRIu64 " survived",
                    call->moved_bytes, survived);
    }
    log_free(&log);
}

/* ---- Remembered slots, and what survives a minor collection ---- */

enum { SLOTS = 1500, ROUNDS = 3, YOUNG_NODES = 200, NODE_BYTES = 16 };

static void store_young_in_old(gc_mutator *m, gc_ref *r) {
    r[0] = new_object(m, SLOTS, 0);
    gc_collect(m, GC_FULL);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t before = work_counted_so_far(m).remembered_slots;
        extend_list(m, &r[1], YOUNG_NODES, 1, 0);
        for (size_t i = 0; i < SLOTS; i++) gc_store(m, r[0], i, r[1]);
        extend_list(m, &r[2], YOUNG_NODES, 1, 0);
        r[2] = NULL;
        gc_collect(m, GC_MINOR);
        uint64_t counted = work_counted_so_far(m).remembered_slots - before;
        LOG_REQUIRE(counted == SLOTS,
                    "%d old slots were given a young object, but work-remembered-slots "
                    "rose by %" PRIu64,
                    SLOTS, counted);
    }
}

/* The survivors are the young nodes or, if the collector counts old objects too, all that lives. */
static void check_minor_collections(void) {
    event_log log;
    run_logged(store_young_in_old, "heap=4M", &log);
    uint64_t young = (uint64_t)YOUNG_NODES * NODE_BYTES, alive = counted_size(SLOTS, 0);
    EACH_RECORD(collection, &log, LOG_COLLECTION) {
        if (strcmp(collection->name, "minor") != 0) continue;
        alive += young;
        LOG_REQUIRE(collection->b == young || collection->b == alive,
                    "%" PRIu64 " bytes survived a minor collection, where %" PRIu64
                    " were alive and %" PRIu64 " of those young",
                    collection->b, alive, young);
    }
    log_free(&log);
}

/* ---- The nursery's size ---- */

enum { BLOCKS = 100, NURSERY = 64 << 10 }; /* so few that a series logs every value */

/* A thread's own nursery may be given up in a collection that the program asks for. */
static void make_garbage(gc_mutator *m, gc_ref *r) {
    for (size_t i = 0; i < BLOCKS * (size_t)BLOCK / 256; i++) {
        r[0] = new_object(m, 1, 240);
        if (i == 50) gc_collect(m, GC_MINOR);
        if (i == 1000) gc_collect(m, GC_FULL);
    }
}

static void make_large_garbage(gc_mutator *m, gc_ref *r) {
    for (size_t i = 0; i < 2 * (size_t)BLOCKS; i++) r[0] = new_object(m, 1, BLOCK / 2 - 16);
}

static void keep_everything(gc_mutator *m, gc_ref *r) {
    extend_list(m, &r[0], BLOCKS * (size_t)BLOCK / 256, 1, 240);
}

static bool is_about(uint64_t blocks, uint64_t expected) {
    enum { ROUNDED_OFF = 4 };
    return blocks + ROUNDED_OFF >= expected && blocks <= expected + ROUNDED_OFF;
}

static void check_nursery_usage(cost_program *run) {
    event_log log;
    run_logged(run, "heap=16M,nursery=64K", &log);
    uint64_t samples = 0, without_nursery = 0, largest = 0;
    EACH_RECORD(sample, &log, LOG_SAMPLE) {
        if (strcmp(sample->name, "effective-nursery") != 0) continue;
        samples++;
        without_nursery += !sample->a;
        if (sample->a > largest) largest = sample->a;
    }
    uint64_t pretenured = log_sum(&log, LOG_TOTAL, "pretenured");
    LOG_REQUIRE(is_about(samples, BLOCKS),
                "%d times 32 KiB gave %" PRIu64 " samples of effective-nursery", BLOCKS, samples);
    LOG_REQUIRE(is_about(pretenured / BLOCK, without_nursery),
                "%" PRIu64 " bytes were pretenured, but %" PRIu64 " times 32 KiB met no nursery",
                pretenured, without_nursery);
    LOG_REQUIRE(run != make_garbage || (largest == NURSERY && !pretenured),
                "with nursery=64K and only garbage, effective-nursery reached %" PRIu64
                ", and %" PRIu64 " bytes were pretenured",
                largest, pretenured);
    log_free(&log);
}

void listed_counters(gc_mutator *m, gc_ref *r) {
    (void)m, (void)r;
    if (log_is_listed("counter work-copied-bytes")) check_copied_bytes();
    if (log_is_listed("counter work-remembered-slots") && log_is_listed("collection minor"))
        check_minor_collections();
    if (!log_is_listed("counter effective-nursery")) return;
    check_nursery_usage(make_garbage);
    check_nursery_usage(make_large_garbage);
    check_nursery_usage(keep_everything);
}
