/* Ephemerons and finalizers. */
#include "runtime/weak/weak.h"
#include "runtime/runtime.h"
#include "suite.h"

static void count_call(gc_mutator *m, gc_ref obj, void *sum) {
    (void)m;
    *(uint64_t *)sum += unbox(obj);
}

static void finalize_all(gc_mutator *m, gc_collection kind) {
    gc_collect(m, kind);
    gc_await_finalizers(m);
}

HEAP_TEST(an_ephemeron_shows_nothing_and_counts_as_24_bytes, SMALL_HEAP) {
    require_precise();
    roots[0] = gc_ephemeron_new(m, 200, NULL, (gc_ref)1);
    assert_int_equal(live_objects(m), 1);
    assert_int_equal(gc_get_stats(m).live_bytes, 24);
    assert_int_equal(gc_tag(roots[0]), 200);
    assert_int_equal(gc_ref_count(roots[0]) + gc_byte_count(roots[0]), 0);
    assert_null(gc_ephemeron_value(m, roots[0]));
}

HEAP_TEST(an_immediate_key_never_dies, SMALL_HEAP) {
    require_precise();
    roots[0] = gc_ephemeron_new(m, 0, (gc_ref)3, new_box(m, 7));
    assert_int_equal(live_objects(m), 2);
    assert_int_equal(unbox(gc_ephemeron_value(m, roots[0])), 7);
}

HEAP_TEST(a_value_does_not_keep_its_own_key_alive, SMALL_HEAP) {
    require_precise();
    roots[0] = new_box(m, 0);
    gc_ref value = new_box(m, 1);
    gc_init(m, value, 0, roots[0]);
    roots[1] = gc_ephemeron_new(m, 0, roots[0], value);
    assert_int_equal(live_objects(m), 3);
    roots[0] = NULL;
    assert_int_equal(live_objects(m), 1);
    assert_null(gc_ephemeron_key(m, roots[1]));
    assert_null(gc_ephemeron_value(m, roots[1]));
}

HEAP_TEST(a_finalizer_runs_once_for_each_registration, SMALL_HEAP) {
    require_precise();
    static uint64_t sum;
    roots[0] = new_box(m, 10);
    gc_finalize(m, roots[0], count_call, &sum, false);
    gc_finalize(m, roots[0], count_call, &sum, false);
    finalize_all(m, GC_FULL);
    assert_int_equal(sum, 0);
    roots[0] = NULL;
    finalize_all(m, GC_FULL);
    finalize_all(m, GC_FULL);
    assert_int_equal(sum, 20);
    assert_int_equal(live_objects(m), 0);
}

static void resurrect(gc_mutator *m, gc_ref obj, void *root) { gc_root_set(m, root, obj); }

HEAP_TEST(a_resurrected_object_has_lost_its_weak_references, SMALL_HEAP) {
    require_precise();
    gc_root *root = gc_root_new(m, NULL);
    roots[0] = new_box(m, 5);
    roots[1] = gc_ephemeron_new(m, 0, roots[0], NULL);
    gc_finalize(m, roots[0], resurrect, root, false);
    roots[0] = NULL;
    finalize_all(m, GC_FULL);
    assert_int_equal(live_objects(m), 2);
    assert_int_equal(unbox(gc_root_get(m, root)), 5);
    assert_null(gc_ephemeron_key(m, roots[1]));
}

HEAP_TEST(a_timely_collection_happens_only_for_timely_objects, SMALL_HEAP) {
    require_precise();
    static uint64_t sum;
    roots[0] = new_box(m, 1);
    gc_finalize(m, roots[0], count_call, &sum, false);
    uint64_t collections = gc_get_stats(m).collections; /* publishing may have taken one */
    finalize_all(m, GC_TIMELY);
    assert_int_equal(gc_get_stats(m).collections, collections);
    gc_finalize(m, new_box(m, 10), count_call, &sum, true);
    finalize_all(m, GC_TIMELY);
    assert_int_equal(sum, 10);
}

/* The first finalizer makes a second one due, which does not end until the program lets it. */
typedef struct {
    atomic_bool second_may_end, second_gave_up;
} relay;

enum { NAP_NS = 1000000, MOST_NAPS = 20000 };

static void hold_the_daemon(gc_mutator *m, UNUSED gc_ref obj, void *data) {
    relay *state = data;
    for (int naps = 0; !state->second_may_end && naps < MOST_NAPS; naps++) gc_sleep(m, NAP_NS);
    state->second_gave_up = !state->second_may_end;
}

static bool is_awaited(gc_weak *weak) {
    pthread_mutex_lock(&weak->lock);
    bool awaited = weak->finalizers.awaited;
    pthread_mutex_unlock(&weak->lock);
    return awaited;
}

static void make_another_due(gc_mutator *m, UNUSED gc_ref obj, void *state) {
    for (int naps = 0; !is_awaited(gc_heap_of(m)->weak) && naps < MOST_NAPS; naps++)
        gc_sleep(m, NAP_NS);
    gc_finalize(m, new_box(m, 2), hold_the_daemon, state, false);
    gc_collect(m, GC_FULL);
}

HEAP_TEST(a_wait_for_finalizers_leaves_out_those_that_fall_due_later, SMALL_HEAP) {
    require_precise();
    static relay state;
    gc_finalize(m, new_box(m, 1), make_another_due, &state, false);
    finalize_all(m, GC_FULL);
    state.second_may_end = true;
    gc_await_finalizers(m);
    assert_false(state.second_gave_up);
}

HEAP_TEST(bytes_revived_for_finalizers_that_have_run_no_longer_shrink_the_heap, SMALL_HEAP) {
    require_precise();
    static uint64_t sum;
    gc_finalize(m, new_box(m, 1), count_call, &sum, false);
    finalize_all(m, GC_FULL);
    assert_int_equal(sum, 1);
    finalize_all(m, GC_FULL);
    assert_int_equal(gc_heap_of(m)->weak->finalizers.revived_bytes, 0);
}

enum { HANDLES = 8, BUFFER = 4096 };

static void replace_buffer(gc_mutator *m, UNUSED gc_ref handle, UNUSED void *data) {
    gc_external_bytes(m, BUFFER);
    gc_external_bytes(m, -BUFFER);
}

/* The total never falls, just as when the program keeps pace with the finalizers. */
HEAP_TEST(external_memory_that_replaces_what_finalizers_free_counts_as_new, SMALL_HEAP) {
    require_precise();
    if (!gc_stops_world()) skip(); /* the finalizers may run before the trace has ended */
    roots[0] = gc_alloc(m, 0, HANDLES, 0);
    for (size_t i = 0; i < HANDLES; i++) {
        roots[1] = new_box(m, i);
        gc_store(m, roots[0], i, roots[1]);
        gc_finalize(m, roots[1], replace_buffer, NULL, false);
    }
    gc_external_bytes(m, HANDLES * BUFFER);
    roots[0] = roots[1] = NULL;
    finalize_all(m, GC_FULL);
    assert_int_equal(gc_gauge_growth(&gc_heap_of(m)->external), HANDLES * BUFFER);
}

TEST(destroying_a_heap_finalizes_nothing) {
    require_precise();
    uint64_t sum = 0;
    world *w = open_world(SMALL_HEAP);
    gc_finalize(w->m, new_box(w->m, 1), count_call, &sum, true);
    close_world(&(void *){w});
    assert_int_equal(sum, 0);
}

static gc_ref no_survivor(UNUSED gc_ref obj, UNUSED void *context) { return NULL; }

/* The table never looks at its objects, so any addresses will do. */
TEST(a_table_of_hashes_whose_objects_have_died_takes_no_bytes) {
    gc_hashes table = {0};
    for (uintptr_t i = 1; i <= 1000; i++) gc_hashes_get(&table, (gc_ref)(i << 12));
    assert_true(table.bytes >= 6000);
    gc_hashes_update(&table, false, no_survivor, NULL);
    assert_int_equal(table.bytes, 0);
    gc_hashes_destroy(&table);
}

static void allocate_in_finalizer(gc_mutator *m, UNUSED gc_ref obj, void *daemon) {
    *(gc_mutator **)daemon = m;
    new_box(m, 0);
}

HEAP_TEST(finalizers_that_have_run_leave_no_charge_and_their_daemon_no_buffer, SMALL_HEAP) {
    require_precise();
    static gc_mutator *daemon;
    gc_heap *heap = gc_heap_of(m);
    gc_finalize(m, (gc_ref)1, allocate_in_finalizer, &daemon, true);
    assert_int_equal(heap->weak->finalizers.made, 0);
    gc_finalize(m, new_box(m, 1), allocate_in_finalizer, &daemon, true);
    assert_true(heap->budget.table_bytes >= 32 && heap->weak->finalizers.reserve_bytes);
    assert_false(heap->weak->finalizers.renewed);
    finalize_all(m, GC_FULL);
    assert_int_equal(heap->budget.table_bytes + heap->weak->finalizers.reserve_bytes, 0);
    assert_int_equal(heap->weak->finalizers.due_bytes, 0);
    assert_false(gc_has_timely_finalizers(heap));
    while (!(__atomic_load_n(&daemon->signals, __ATOMIC_ACQUIRE) & GC_SIGNAL_BLOCKED)) gc_yield(m);
    assert_int_equal(gc_buffer_room(daemon), 0);
}

typedef struct {
    atomic_uint begun, may_end;
} gate;

static void hold_object_at_gate(gc_mutator *m, gc_ref obj, void *data) {
    gate *g = data;
    gc_frame frame;
    gc_frame_push(m, &frame, &obj, 1);
    for (unsigned turn = ++g->begun; g->may_end < turn;) gc_yield(m);
    gc_frame_pop(m, &frame);
}

static bool is_in_cycle(gc_mutator *m) { return strcmp(gc_phase(m), "idle") != 0; }

/* The object goes from the queue, which a marker may not have read yet, to the daemon's frames,
   which it may have read already. */
HEAP_TEST(an_object_survives_a_cycle_whatever_step_its_finalizer_begins_after, SMALL_HEAP) {
    enum { MOST_STEPS = 12 };
    require_precise();
    if (!gc_collector.step) skip();
    static gate g;
    for (unsigned steps = 1; steps <= MOST_STEPS; steps++) {
        g.begun = g.may_end = 0;
        gc_finalize(m, new_box(m, 1), hold_object_at_gate, &g, false);
        gc_collect(m, GC_FULL);
        while (g.begun < 1) gc_yield(m);
        gc_finalize(m, roots[0] = new_box(m, 2), hold_object_at_gate, &g, false);
        size_t watch = gc_watch(m, roots[0]);
        roots[0] = NULL;
        gc_collect(m, GC_FULL);

        for (unsigned i = 0; i < steps; i++) gc_step(m);
        for (g.may_end = 1; g.begun < 2;) gc_yield(m);
        while (is_in_cycle(m)) gc_step(m);
        bool has_survived = gc_watched(m, watch);
        g.may_end = 2;
        gc_await_finalizers(m);
        assert_true(has_survived);
    }
}
