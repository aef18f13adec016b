/* Every figure in a report comes from the event log. These programs know what they did, and compare
   that with what their log says. The simulator's stage `pauses` does the same for times. */
#include "support/log/log.h"
#include "check.h"
#include "support/clock.h"

void reject_log(const char *message) { fail("%s", message); }

static uint64_t now(void) { return clock_ns(CLOCK_MONOTONIC); }

static gc_mutator *open_logged_heap(trial *t, event_log *log, const char *options) {
    log_prepare(log);
    return open_heap(t, "%s,%s", options, log->option);
}

static void close_and_read(trial *t, event_log *log) {
    close_heap(t);
    if (!log_read(log)) skip("the option `events` sends the log elsewhere");
}

typedef struct {
    uint64_t start, end;
} period;

static bool is_in(period p, uint64_t time) { return time >= p.start && time <= p.end; }

/* The last such record, or NULL. */
static const log_record *logged_in(const event_log *log, log_kind kind, period p) {
    const log_record *found = NULL;
    EACH_RECORD(record, log, kind) {
        if (is_in(p, record->time)) found = record;
    }
    return found;
}

/* ---- Threads and collections ---- */

static gc_ref allocate_nodes(gc_mutator *m, gc_ref arg, void *count) {
    ROOTS(m, r, 1);
    make_list(m, &r[0], *(size_t *)count);
    gc_collect(m, GC_MINOR);
    return arg;
}

static void logged_threads(trial *t) {
    enum { THREADS = 4 };
    event_log log;
    gc_mutator *m = open_logged_heap(t, &log, "heap=4M");
    size_t nodes[THREADS] = {100, 3000, 0, 1};
    gc_thread *threads[THREADS];
    for (size_t i = 1; i < THREADS; i++)
        threads[i] = spawn(m, i % 2 ? GC_LOCAL : GC_GLOBAL, allocate_nodes, NULL, &nodes[i]);
    allocate_nodes(m, NULL, &nodes[0]);
    for (size_t i = 1; i < THREADS; i++) gc_join(m, threads[i]);
    close_and_read(t, &log);

    log_require_well_formed(&log);
    for (uint32_t i = 0; i < THREADS; i++) {
        const log_record *end = log_next(&log, NULL, LOG_THREAD_END, i + 1);
        LOG_REQUIRE(end && end->a == nodes[i] * NODE_BYTES,
                    "thread %u allocated %zu bytes, which its end does not say", i + 1,
                    nodes[i] * NODE_BYTES);
    }
    log_free(&log);
}

typedef struct {
    period call;
    gc_stats stats;
} full_collection;

static void require_logged(const event_log *log, const full_collection *known) {
    const log_record *collection = logged_in(log, LOG_COLLECTION, known->call);
    const log_record *pause = logged_in(log, LOG_PAUSE, known->call);
    LOG_REQUIRE(collection && !strcmp(collection->name, "full") && pause,
                "a call of gc_collect with GC_FULL logged no full collection, or no pause");
    LOG_REQUIRE(log_end_of(pause) <= known->call.end, "a pause outlasts its call of gc_collect");
    LOG_REQUIRE(
        collection->a == known->stats.allocated_bytes && collection->b == known->stats.live_bytes,
        "%" PRIu64 " of %" PRIu64 " bytes survived a collection, whose record says %" PRIu64
        " of %" PRIu64,
        known->stats.live_bytes, known->stats.allocated_bytes, collection->b, collection->a);
    const log_record *after = log_next(log, collection, LOG_HEAP, 0);
    LOG_REQUIRE(after && (!GC_PRECISE || after->a >= collection->b),
                "after a collection, the heap holds less than what survived");
}

static void logged_collections(trial *t) {
    event_log log;
    full_collection known[3];
    gc_mutator *m = open_logged_heap(t, &log, "heap=4M");
    for (size_t i = 0; i < COUNT(known); i++) {
        ROOTS(m, r, 1);
        make_list(m, &r[0], 3000 - 1000 * i);
        churn(m, 100 * KIB);
        known[i].call.start = now();
        gc_collect(m, GC_FULL);
        known[i].call.end = now();
        known[i].stats = gc_get_stats(m);
    }
    close_and_read(t, &log);

    log_require_well_formed(&log);
    for (size_t i = 0; i < COUNT(known); i++) require_logged(&log, &known[i]);
    log_free(&log);
}

static void logged_ambiguous_roots(trial *t) {
    enum { HELD = 20 };
    require_conservative_roots();
    event_log log;
    gc_mutator *m = open_logged_heap(t, &log, "roots=conservative,heap=4M");
    gc_ref volatile held[HELD];
    for (size_t i = 0; i < HELD; i++) held[i] = node(m, i);
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < HELD; i++) require_node(held[i], i, "a node that a variable held");
    close_and_read(t, &log);

    log_require_well_formed(&log);
    LOG_REQUIRE(log_first(&log, LOG_PHASE, "stacks"), "searching the stacks is in no phase");
    uint64_t found = log_sum(&log, LOG_PEAK, "ambiguous-roots");
    LOG_REQUIRE(found >= HELD, "variables held %d objects, but ambiguous-roots is %" PRIu64, HELD,
                found);
    log_free(&log);
}

static void listed_by_baseline(trial *t) {
    enum { NODES = 1000 };
    if (GC_PRECISE) skip("the stage `pauses` reads its listing");
    event_log log;
    period minor;
    gc_mutator *m = open_logged_heap(t, &log, "heap=4M");
    {
        ROOTS(m, r, 1);
        make_list(m, &r[0], NODES);
        minor.start = now();
        gc_collect(m, GC_MINOR);
        minor.end = now();
        gc_collect(m, GC_FULL);
    }
    close_and_read(t, &log);

    log_listing listing = log_read_listing(), seen = {0};
    log_describe(&log, &seen);
    for (size_t i = 0; i < listing.count; i++) log_require_seen(&seen, listing.lines[i], "");
    const log_record *collection = logged_in(&log, LOG_COLLECTION, minor);
    LOG_REQUIRE(!listing.count || (collection && collection->b >= NODES * (size_t)NODE_BYTES),
                "less survived a collection than was reachable");
    free(listing.lines);
    free(seen.lines);
    log_free(&log);
}

/* ---- What the program does and asks for ---- */

static void logged_requests(trial *t) {
    const size_t too_many_bytes = 8192 * MIB;
    event_log log;
    gc_mutator *m = open_logged_heap(t, &log, "heap=4M");
    period outer = {.start = now()}, inner;
    gc_request_begin(m);
    inner.start = now();
    REQUIRE(!gc_fixed_alloc(m, too_many_bytes), "a block larger than the heap was given");
    inner.end = now();
    gc_request_end(m);
    outer.end = now();
    close_and_read(t, &log);

    const log_record *request = log_first(&log, LOG_REQUEST, NULL);
    LOG_REQUIRE(log_count(&log, LOG_REQUEST, NULL) == 1 && request->thread == 1 &&
                    is_in((period){outer.start, inner.start}, request->time) &&
                    is_in((period){inner.end, outer.end}, log_end_of(request)),
                "a request is missing, or has the wrong thread or times");
    const log_record *failure = logged_in(&log, LOG_FAILED_ALLOCATION, inner);
    LOG_REQUIRE(failure && failure->thread == 1 && failure->a >= too_many_bytes,
                "a failed allocation is missing, or has the wrong thread or size");
    log_free(&log);
}

static void require_counter(const event_log *log, const char *name, uint64_t value) {
    const log_record *counter = log_first(log, LOG_COUNTER, name);
    LOG_REQUIRE(log_count(log, LOG_COUNTER, name) == 1 && counter->a == value,
                "the counter %s should be logged once, as %" PRIu64, name, value);
}

static gc_ref enter_and_exit(gc_mutator *m, gc_ref lock, void *unused) {
    (void)unused;
    ROOTS(m, r, 1);
    r[0] = lock;
    gc_monitor_enter(m, r[0]);
    gc_monitor_exit(m, r[0]);
    return NULL;
}

static gc_monitor_stats contend_for_monitor(gc_mutator *m) {
    ROOTS(m, r, 1);
    r[0] = node(m, 0);
    gc_monitor_enter(m, r[0]);
    gc_thread *rival = spawn(m, GC_LOCAL, enter_and_exit, r[0], NULL);
    while (!gc_get_monitor_stats(m).contended_enters) gc_sleep(m, MILLISECOND);
    gc_monitor_exit(m, r[0]);
    gc_join(m, rival);
    return gc_get_monitor_stats(m);
}

/* What follows gc_measurement_end must not be in the totals. */
static void logged_totals(trial *t) {
    event_log log;
    gc_mutator *m = open_logged_heap(t, &log, "heap=4M,profile=on");
    gc_counter_id own = gc_declare_counter(t->heap, "own", GC_COUNTER_SUM, GC_UNIT_COUNT);
    gc_update_counter(m, own, 7);
    gc_monitor_stats locks = contend_for_monitor(m);
    for (size_t i = 0; i < 3; i++) node_sized(m, i, 0, 8);
    for (size_t i = 0; i < 2; i++) node_sized(m, i, 0, 10000);
    period ending = {.start = now()};
    gc_measurement_end(m);
    ending.end = now();
    uint64_t allocated = gc_get_stats(m).allocated_bytes;
    gc_update_counter(m, own, 100);
    shake(m);
    close_and_read(t, &log);

    const log_record *end = logged_in(&log, LOG_END, ending);
    LOG_REQUIRE(end && end->b == allocated && log_count(&log, LOG_END, NULL) == 1,
                "gc_measurement_end did not end it, after %" PRIu64 " bytes", allocated);
    LOG_REQUIRE(log_sum(&log, LOG_TOTAL, "own") == 7, "a declared counter has the wrong total");
    LOG_REQUIRE(log_next(&log, end, LOG_TOTAL, 0), "no totals follow the collector's `destroy`");
    require_counter(&log, "size-16", 3);
    require_counter(&log, "size-32", 1);
    require_counter(&log, "size-16384", 2);
    require_counter(&log, "lock-pools", locks.pools);
    require_counter(&log, "lock-records", locks.records);
    require_counter(&log, "lock-pools-adopted", locks.adopted_pools);
    require_counter(&log, "lock-contended", locks.contended_enters);
    require_counter(&log, "lock-wait-ns", locks.wait_ns);
    log_free(&log);
}

/* ---- Resident memory ---- */

/* The heap is too large to need a collection, which might take a sample of its own. A pinned object
   takes the slow path, however large the thread's buffer. */
static void resident_while_allocating(trial *t) {
    enum { SAMPLING_INTERVAL = 5 };
    event_log log;
    period allocating[2];
    gc_mutator *m = open_logged_heap(t, &log, "heap=64M");
    for (size_t i = 0; i < COUNT(allocating); i++) {
        gc_sleep(m, SAMPLING_INTERVAL * MILLISECOND);
        allocating[i].start = now();
        node_pinned(m, i, MIB);
        allocating[i].end = now();
    }
    close_and_read(t, &log);

    for (size_t i = 0; i < COUNT(allocating); i++)
        LOG_REQUIRE(logged_in(&log, LOG_RESIDENT, allocating[i]),
                    "resident memory was not sampled while a megabyte was allocated");
    log_free(&log);
}

static void resident_around_giving_back(trial *t) {
    const size_t peak = 16 * MIB;
    event_log log;
    gc_mutator *m = open_logged_heap(t, &log, "initial-heap=2M,heap=256M");
    {
        ROOTS(m, r, 1);
        for (size_t made = 0; made < peak; made += 4 * KIB) {
            gc_ref obj = gc_alloc(m, 0, 1, 4 * KIB - 16);
            REQUIRE(obj, "only %zuK of %zuK fitted", made / KIB, peak / KIB);
            gc_init(m, obj, 0, r[0]);
            r[0] = obj;
        }
        gc_collect(m, GC_FULL);
    }
    period shrinking = {.start = now()};
    for (int i = 0; i < 4; i++) gc_collect(m, GC_FULL);
    shrinking.end = now();
    close_and_read(t, &log);

    size_t samples = 0;
    EACH_RECORD(sample, &log, LOG_RESIDENT) samples += is_in(shrinking, sample->time);
    LOG_REQUIRE(samples != 1, "resident memory was sampled on only one side of giving pages back");
    log_free(&log);
}

const check_case log_cases[] = {
    {"logged-threads", logged_threads, ADVANCED, "each thread starts, and ends with its bytes"},
    {"logged-collections", logged_collections, ADVANCED,
     "each collection has its pause, its heap records and its survivors"},
    {"logged-ambiguous-roots", logged_ambiguous_roots, ADVANCED | NEEDS_PRECISION,
     "the search of the stacks, and what it finds"},
    {"listed-by-baseline", listed_by_baseline, ADVANCED,
     "one that may keep dead objects logs what is in its file check-log"},
    {"logged-requests", logged_requests, ADVANCED, "a request, and an allocation that fails"},
    {"logged-totals", logged_totals, ADVANCED, "sizes and locks, up to the end of the measurement"},
    {"resident-while-allocating", resident_while_allocating, ADVANCED | HEAVY,
     "resident memory is sampled as it grows"},
    {"resident-around-giving-back", resident_around_giving_back, ADVANCED | HEAVY | NEEDS_PRECISION,
     "and on both sides of a fall"},
    {0},
};
