/* Stage 6. Ephemerons, finalizers, and the order between them (rule 4). */
#include "check.h"
#include "support/clock.h"
#include "support/traits.h"

static gc_ref ephemeron(gc_mutator *m, gc_ref key, gc_ref value) {
    gc_ref obj = gc_ephemeron_new(m, 200, key, value);
    REQUIRE(obj, "an ephemeron did not fit, although little is reachable");
    return obj;
}

static bool is_cleared(gc_mutator *m, gc_ref e) {
    return !gc_ephemeron_key(m, e) && !gc_ephemeron_value(m, e);
}

static void ephemerons(trial *t) {
    enum { KEY, VALUE, OF_KEY, OF_IMMEDIATE, OF_NULL, ROOT_COUNT };
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, ROOT_COUNT);
    r[KEY] = node(m, 1);
    r[VALUE] = node(m, 2);
    gc_store(m, r[VALUE], 0, r[KEY]);
    r[OF_KEY] = ephemeron(m, r[KEY], r[VALUE]);
    r[OF_NULL] = ephemeron(m, NULL, r[VALUE]);
    r[VALUE] = node(m, 3);
    r[OF_IMMEDIATE] = ephemeron(m, immediate(5), r[VALUE]);
    r[VALUE] = NULL;
    shake(m);
    REQUIRE(gc_tag(r[OF_KEY]) == 200 && !gc_ref_count(r[OF_KEY]) && !gc_byte_count(r[OF_KEY]),
            "an ephemeron must keep its tag, and report no slots or bytes");
    REQUIRE(gc_ephemeron_key(m, r[OF_KEY]) == r[KEY], "a live key was cleared or not forwarded");
    require_node(gc_ephemeron_value(m, r[OF_KEY]), 2, "the value of a live key");
    REQUIRE(is_cleared(m, r[OF_NULL]), "an ephemeron with a NULL key has a value");

    r[KEY] = NULL;
    require_live(m, 4, "once a key is reachable only from its own value");
    REQUIRE(gc_ephemeron_key(m, r[OF_IMMEDIATE]) == immediate(5), "an immediate key died");
    require_node(gc_ephemeron_value(m, r[OF_IMMEDIATE]), 3, "the value of an immediate key");
    if (!GC_PRECISE) return;
    REQUIRE(is_cleared(m, r[OF_KEY]), "the key died, but its ephemeron was not cleared");
    REQUIRE(gc_get_stats(m).live_bytes == 3 * 24 + NODE_BYTES, "an ephemeron counts as 24 bytes");
}

/* Each link's value is the next link's key. `backward` makes and lists the last link first. Returns
   the processor time of one collection. */
static uint64_t collect_chain(gc_mutator *m, size_t length, bool weak, bool backward) {
    enum { TABLE, KEYS, FIRST_KEY, ROOT_COUNT };
    ROOTS(m, r, ROOT_COUNT);
    r[TABLE] = node_sized(m, 0, length, 8);
    r[KEYS] = node_sized(m, 0, length + 1, 8);
    for (size_t i = 0; i <= length; i++) {
        gc_ref key = node(m, i);
        gc_store(m, r[KEYS], i, key);
    }
    for (size_t made = 0; made < length; made++) {
        size_t i = backward ? length - 1 - made : made;
        gc_ref link =
            weak ? ephemeron(m, gc_load(m, r[KEYS], i), gc_load(m, r[KEYS], i + 1)) : node(m, 0);
        if (!weak) gc_init(m, link, 0, gc_load(m, r[KEYS], i + 1));
        gc_store(m, r[TABLE], made, link);
    }
    r[FIRST_KEY] = gc_load(m, r[KEYS], 0);
    r[KEYS] = NULL;
    uint64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    require_live(m, 2 * length + 2, "in a chain of ephemerons");
    uint64_t spent = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
    if (!weak) return spent;
    require_node(gc_ephemeron_value(m, gc_load(m, r[TABLE], backward ? 0 : length - 1)), length,
                 "the last value in a chain of ephemerons");
    r[FIRST_KEY] = NULL;
    require_live(m, length + 1, "once the first key of a chain of ephemerons is dropped");
    return spent;
}

/* Quadratic tracing takes thousands of times as long as the strong graph, so the margin is wide. */
static void ephemeron_chains(trial *t) {
    size_t length = 30000 + scaled(t, 70000);
    gc_mutator *m = open_heap(t, "heap=64M");
    uint64_t allowed = 100 * collect_chain(m, length, false, false) + 250 * MILLISECOND;
    for (int backward = 0; backward < 2; backward++) {
        uint64_t spent = collect_chain(m, length, true, backward);
        REQUIRE(spent < allowed, "a chain of %zu ephemerons took %" PRIu64 " ms: not linear time",
                length, spent / MILLISECOND);
    }
}

static void ephemerons_fill_the_heap(trial *t) {
    gc_mutator *m = open_heap(t, "heap=1M");
    ROOTS(m, r, 1);
    size_t count = 0;
    for (gc_ref next; (next = gc_ephemeron_new(m, 0, immediate(1), r[0])); r[0] = next)
        REQUIRE(++count <= MIB / 24, "more ephemerons were granted than the heap holds");
    require_live(m, count, "in a heap full of ephemerons");
    r[0] = NULL;
    require_node(node_sized(m, 1, 0, 128 * KIB), 1, "an object where ephemerons had been");
}

typedef struct {
    atomic_size_t runs;
    gc_root *refuge;
} ledger;

static void count_run(gc_mutator *m, gc_ref obj, void *data) {
    (void)m, (void)obj;
    ((ledger *)data)->runs++;
}

/* The node's child was stored after the registration. */
static void inspect_and_allocate(gc_mutator *m, gc_ref obj, void *data) {
    ROOTS(m, r, 1);
    r[0] = obj;
    churn(m, KIB);
    if (((ledger *)data)->runs++ % 64 == 0) gc_collect(m, GC_MINOR);
    require_node(r[0], 1, "an object being finalized");
    require_node(gc_load(m, r[0], 0), 2, "the child of an object being finalized");
}

static void resurrect(gc_mutator *m, gc_ref obj, void *data) {
    ledger *l = data;
    gc_root_set(m, l->refuge, obj);
    l->runs++;
}

static void require_runs(gc_mutator *m, gc_collection kind, ledger *l, size_t runs,
                         const char *when) {
    gc_collect(m, kind);
    gc_await_finalizers(m);
    REQUIRE(GC_PRECISE ? l->runs == runs : l->runs <= runs,
            "%s, %zu finalizers should have run, but %zu did", when, runs, (size_t)l->runs);
}

static void finalizers(trial *t) {
    ledger l = {0};
    {
        gc_mutator *m = open_heap(t, "heap=4M");
        ROOTS(m, r, 200);
        for (size_t i = 0; i < COUNT(r); i++) {
            r[i] = i % 50 ? node(m, 1) : node_sized(m, 1, 2, 10000);
            gc_finalize(m, r[i], inspect_and_allocate, &l, false);
            if (i % 2) gc_finalize(m, r[i], count_run, &l, false);
            gc_ref child = node(m, 2);
            gc_store(m, r[i], 0, child);
        }
        shake(m);
        require_runs(m, GC_FULL, &l, 0, "while every object is reachable");
        memset(r, 0, sizeof r / 2);
        require_runs(m, GC_FULL, &l, 150, "once half are dropped");
        require_runs(m, GC_FULL, &l, 150, "after another collection");
        require_live(m, 200, "after the finalizers of half have run");
    }
    close_heap(t);
    REQUIRE(l.runs <= 150, "destroying the heap ran finalizers");
}

static void resurrection(trial *t) {
    enum { OBJECT, KEY, WEAK, PART, ROOT_COUNT };
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, ROOT_COUNT);
    ledger l = {.refuge = gc_root_new(m, NULL)};
    r[OBJECT] = node(m, 1);
    r[KEY] = node(m, 2);
    r[WEAK] = ephemeron(m, r[OBJECT], NULL);
    r[PART] = node(m, 3);
    r[PART] = ephemeron(m, r[KEY], r[PART]);
    gc_store(m, r[OBJECT], 0, r[PART]);
    r[PART] = ephemeron(m, r[OBJECT], r[KEY]);
    gc_store(m, r[OBJECT], 1, r[PART]);
    gc_finalize(m, r[OBJECT], resurrect, &l, false);
    r[OBJECT] = r[PART] = NULL;
    require_runs(m, GC_FULL, &l, 1, "once the object is dropped");
    shake(m);

    gc_ref risen = gc_root_get(m, l.refuge);
    require_node(risen, 1, "a resurrected object");
    REQUIRE(is_cleared(m, r[WEAK]), "a weak reference to a finalized object was not cleared");
    REQUIRE(is_cleared(m, gc_load(m, risen, 1)),
            "an ephemeron reached only through finalization kept its dead key");
    require_node(gc_ephemeron_value(m, gc_load(m, risen, 0)), 3,
                 "the value of a live key, in an ephemeron reached only through finalization,");
    gc_root_release(m, l.refuge);
    require_runs(m, GC_FULL, &l, 1, "once a resurrected object dies again");
    require_live(m, 2, "once a resurrected object dies again");
}

static void finalizable_garbage(trial *t) {
    gc_mutator *m = open_heap(t, "heap=2M");
    ledger l = {0};
    for (size_t i = 0; i < 8000; i++)
        gc_finalize(m, node_sized(m, i, 0, 1000), count_run, &l, false);
    require_runs(m, GC_FULL, &l, 8000, "once all are dropped");

    /* Here the daemon has no chance to keep up: one collection finds the whole heap revived. */
    ROOTS(m, r, 1);
    fill_heap(m, r, 1000, 2 * MIB);
    gc_finalize(m, r[0], count_run, &l, false);
    r[0] = NULL;
    REQUIRE(gc_alloc(m, 0, 0, 256 * KIB), "NULL, with only a finalizer's object in the heap");
}

enum { CHILD_SPACING = 50 };

static void inspect_array(gc_mutator *m, gc_ref array, void *data) {
    for (size_t slot = 0; slot < gc_ref_count(array); slot += CHILD_SPACING)
        require_node(gc_load(m, array, slot), slot, "a child of an array being finalized");
    count_run(m, array, data);
}

/* The runtime hands the marker these arrays all at once, and each is scanned in pieces. */
static void weakly_held_arrays(trial *t) {
    enum { ARRAYS = 40, SLOTS = 2100 };
    gc_mutator *m =
        open_heap(t, "heap=8M%s", collector_has_option("worklist") ? ",worklist=16" : "");
    ROOTS(m, r, ARRAYS);
    ledger l = {0};
    for (size_t i = 0; i < ARRAYS; i++) {
        r[i] = node_sized(m, i, SLOTS, 8);
        for (size_t slot = 0; slot < SLOTS; slot += CHILD_SPACING) {
            gc_ref child = node(m, slot);
            gc_store(m, r[i], slot, child);
        }
        gc_finalize(m, r[i], inspect_array, &l, false);
        r[i] = ephemeron(m, immediate(1), r[i]);
    }
    require_live(m, ARRAYS * (2 + SLOTS / CHILD_SPACING),
                 "with big arrays as the values of ephemerons");
    memset(r, 0, sizeof r);
    require_runs(m, GC_FULL, &l, ARRAYS, "once the arrays are dropped");
}

static void enter_refuge(gc_mutator *m, gc_ref obj, void *data) {
    ledger *l = data;
    (void)obj;
    gc_monitor_enter(m, gc_root_get(m, l->refuge));
    l->runs++;
    gc_monitor_exit(m, gc_root_get(m, l->refuge));
}

static void stuck_finalizer(trial *t) {
    gc_mutator *m = open_heap(t, "heap=2M");
    ROOTS(m, r, 1);
    ledger l = {.refuge = gc_root_new(m, node(m, 0))};
    gc_monitor_enter(m, gc_root_get(m, l.refuge));
    gc_finalize(m, node(m, 1), enter_refuge, &l, false);
    fill_heap(m, r, 1000, 2 * MIB);
    gc_monitor_exit(m, gc_root_get(m, l.refuge));
    require_runs(m, GC_FULL, &l, 1, "once the monitor is free");
}

static void timely(trial *t) {
    enum { FIRST, SECOND, LIST, ROOT_COUNT };
    gc_mutator *m = open_heap(t, "heap=4M");
    ROOTS(m, r, ROOT_COUNT);
    ledger l = {0};
    gc_collect(m, GC_TIMELY);
    REQUIRE(!gc_get_stats(m).collections, "GC_TIMELY collected with no timely object registered");
    make_list(m, &r[LIST], 1000);
    for (size_t i = FIRST; i <= SECOND; i++) {
        r[i] = node(m, i);
        gc_finalize(m, r[i], count_run, &l, true);
    }
    /* A lazy run stops marking early here. It must neither sweep nor leave its marks behind. */
    require_runs(m, GC_TIMELY, &l, 0, "while the timely objects are reachable");
    churn(m, 64 * KIB);
    require_list(m, r[LIST], 1000, "a node that a lazy run had not marked");
    r[FIRST] = NULL;
    require_runs(m, GC_TIMELY, &l, 1, "once a timely object is dropped");
    require_runs(m, GC_TIMELY, &l, 1, "while the other timely object is reachable");
    require_live(m, 1001, "after a lazy run");
    r[SECOND] = NULL;
    require_runs(m, GC_TIMELY, &l, 2, "once an old timely object is dropped");
    require_list(m, r[LIST], 1000, "a node that a lazy run had not marked");

    gc_collect(m, GC_FULL);
    uint64_t collections = gc_get_stats(m).collections;
    gc_collect(m, GC_TIMELY);
    REQUIRE(gc_get_stats(m).collections == collections,
            "GC_TIMELY collected after the last timely object had died");
}

/* The timely object is an array's first child, so a lazy run stops with the array half scanned. */
static void timely_in_an_array(trial *t) {
    enum { SLOTS = 200000, SPACING = 100 };
    gc_mutator *m = open_heap(t, "heap=8M");
    ROOTS(m, r, 1);
    ledger l = {0};
    r[0] = node_sized(m, 0, SLOTS, 8);
    for (size_t slot = 0; slot < SLOTS; slot += SPACING) {
        gc_ref child = node(m, slot);
        gc_store(m, r[0], slot, child);
    }
    gc_finalize(m, gc_load(m, r[0], 0), count_run, &l, true);
    require_runs(m, GC_TIMELY, &l, 0, "while the timely object is reachable");
    require_live(m, SLOTS / SPACING + 1, "after a lazy run stopped inside an array");
}

const check_case weak_cases[] = {
    {"random-weak", random_weak, RANDOM | SCENARIO | NEEDS_EPHEMERONS | NEEDS_FINALIZERS,
     "random ephemerons and finalizers"},
    {"ephemerons", ephemerons, NEEDS_EPHEMERONS, "a value lives exactly as long as its key"},
    {"ephemeron-chains", ephemeron_chains, NEEDS_EPHEMERONS | NEEDS_PRECISION | HEAVY,
     "a chain in either order takes linear time"},
    {"ephemerons-fill-heap", ephemerons_fill_the_heap, NEEDS_EPHEMERONS | NEEDS_PRECISION | HEAVY,
     "NULL when one does not fit, and the heap recovers"},
    {"finalizers", finalizers, NEEDS_FINALIZERS, "once a registration, and free to allocate"},
    {"resurrection", resurrection, NEEDS_EPHEMERONS | NEEDS_FINALIZERS | NEEDS_PRECISION,
     "weak references clear before finalizers run"},
    {"finalizable-garbage", finalizable_garbage, NEEDS_FINALIZERS | NEEDS_PRECISION,
     "a heap full of objects that await their finalizers is not full"},
    {"weakly-held-arrays", weakly_held_arrays,
     NEEDS_EPHEMERONS | NEEDS_FINALIZERS | NEEDS_PRECISION,
     "big arrays that only ephemerons or finalizers keep overflow the work list"},
    {"stuck-finalizer", stuck_finalizer, NEEDS_FINALIZERS | NEEDS_PRECISION | HEAVY,
     "NULL, and no deadlock, if a finalizer waits for the thread that fills the heap"},
    {"timely", timely, NEEDS_FINALIZERS | NEEDS_PRECISION, "GC_TIMELY, and what a lazy run leaves"},
    {"timely-in-array", timely_in_an_array, NEEDS_FINALIZERS | NEEDS_PRECISION,
     "a lazy run stops in the middle of an array"},
    {0},
};
