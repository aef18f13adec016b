/* What every collector promises whose cycles have phases that run between the program's steps. */
#include "plans/kit.h"
#include "tests/unit/parts/leaks.h"

static void require_phases(void) {
    if (!gc_collector.phases) skip();
}

static world *open_phased(const char *options) {
    require_phases();
    char all[200];
    snprintf(all, sizeof all, "%s%s", options,
             collector_is("generational") ? ",concurrent=always,nursery=128K" : "");
    return open_world(all);
}

#define PHASED_TEST(name, options)                                                                 \
    static void name##_body(gc_mutator *m, gc_ref *roots);                                         \
    static void name(void **state) {                                                               \
        world *w = *state = open_phased(options);                                                  \
        name##_body(w->m, w->roots);                                                               \
    }                                                                                              \
    REGISTER(name, close_world)                                                                    \
    static void name##_body(gc_mutator *m, UNUSED gc_ref *roots)

/* ---- Steps ---- */

PHASED_TEST(steps_go_through_the_listed_phases_in_order, "heap=4M") {
    prepend(m, &roots[0], 10 * CELL, CELL);
    for (int cycle = 0; cycle < 2; cycle++) {
        roots[1] = new_box(m, 0);
        gc_collect(m, GC_FULL);
        make_garbage(m, 4 * GC_KIB);
        assert_true(in_phase(m, "idle"));
        gc_step(m);
        for (const char *const *phase = gc_collector.phases; *phase; phase++) {
            assert_string_equal(gc_phase(m), *phase);
            while (in_phase(m, *phase)) gc_step(m);
        }
        assert_true(in_phase(m, "idle"));
    }
}

enum { LINKS = 8, LARGE_LINK = 3, DEAD = LINKS, WIDE = 3000 };

/* Returns the colours that each link had, as bits. */
static void follow_colours(gc_mutator *m, const size_t *watches, unsigned *seen) {
    for (step_to(m, "mark"); in_phase(m, "mark"); gc_step(m)) {
        gc_colour parent = GC_GREY;
        for (size_t i = 0; i < LINKS; i++) {
            gc_colour colour = gc_colour_of(m, gc_watched(m, watches[i]));
            assert_true(seen[i] < 2u << colour);
            if (parent == GC_BLACK) assert_int_not_equal(colour, GC_WHITE);
            if (parent == GC_WHITE) assert_int_equal(colour, GC_WHITE);
            seen[i] |= 1u << colour;
            parent = colour;
        }
        assert_int_equal(gc_colour_of(m, gc_watched(m, watches[DEAD])), GC_WHITE);
    }
}

PHASED_TEST(marking_takes_each_link_of_a_chain_from_white_through_grey_to_black, "heap=4M") {
    for (size_t i = LINKS; i-- > 0;) {
        size_t size = i == LARGE_LINK ? 8 * (WIDE + 1) : CELL;
        gc_ref link = new_sized(m, size / 8 - 1, size);
        gc_init(m, link, 0, roots[0]);
        roots[0] = link;
    }
    for (int cycle = 0; cycle < 2; cycle++) {
        make_ring(m, &roots[1], CELL, CELL);
        gc_collect(m, GC_FULL);
        size_t watches[LINKS + 1], count = 0;
        for (gc_ref link = roots[0]; link; link = gc_load(m, link, 0))
            watches[count++] = gc_watch(m, link);
        watches[DEAD] = gc_watch(m, roots[1]);
        roots[1] = NULL;

        unsigned seen[LINKS] = {0};
        follow_colours(m, watches, seen);
        /* A root is grey at once, and the last step of marking may also end it. */
        for (size_t i = 1; i < LINKS - 1; i++)
            assert_int_equal(seen[i], 1 << GC_WHITE | 1 << GC_GREY | 1 << GC_BLACK);
        step_through_cycle(m);
        assert_null(gc_watched(m, watches[DEAD]));
        for (size_t i = 0; i < LINKS; i++)
            assert_int_equal(gc_colour_of(m, gc_watched(m, watches[i])), GC_WHITE);
    }
}

PHASED_TEST(a_step_scans_only_a_piece_of_a_large_array, "heap=4M") {
    enum { PIECES = 100 };
    roots[0] = gc_alloc(m, 0, (size_t)PIECES * GC_SLOTS_PER_PIECE, 0);
    gc_collect(m, GC_FULL);
    assert_in_range(step_to(m, "sweep"), PIECES, PIECES + 10);
}

static void destroy_in_phase(void *phase) {
    world *w = open_phased("heap=1M,workers=1");
    w->roots[0] = new_box(w->m, 0);
    w->roots[1] = gc_ephemeron_new(w->m, 0, w->roots[0], NULL);
    step_to(w->m, phase);
    gc_step(w->m);
    close_world(&(void *){w});
}

TEST(a_heap_that_is_destroyed_while_marking_leaks_nothing) {
    require_phases();
    expect_no_leak(destroy_in_phase, "mark", 0);
}

/* ---- What a cycle finds ---- */

static void find_exactly_the_tree(gc_mutator *m, gc_ref *roots) {
    size_t bytes = make_mixed_tree(m, roots);
    for (int cycle = 0; cycle < 3; cycle++) {
        make_ring(m, &roots[1], 4 * CELL, CELL);
        make_ring(m, &roots[2], 40 * GC_KIB, 20 * GC_KIB);
        if (cycle) step_through_cycle(m);
        if (!cycle) gc_collect(m, GC_FULL);
        roots[1] = roots[2] = NULL;
        step_through_cycle(m);
        assert_int_equal(traced_bytes(m), bytes);
    }
}

PHASED_TEST(a_cycle_in_steps_counts_exactly_what_is_reachable, "heap=2M,verify=on") {
    find_exactly_the_tree(m, roots);
}

PHASED_TEST(a_cycle_whose_work_list_overflows_counts_exactly_too, "heap=2M,verify=on,worklist=4") {
    find_exactly_the_tree(m, roots);
}

PHASED_TEST(a_full_collection_takes_over_from_an_overflowed_list, "heap=2M,worklist=4") {
    size_t bytes = make_mixed_tree(m, roots);
    gc_collect(m, GC_FULL);
    for (size_t steps = 1; steps < 400; steps += 1 + steps / 8) {
        for (size_t i = 0; i < steps; i++) gc_step(m);
        gc_collect(m, GC_FULL);
        assert_int_equal(gc_get_stats(m).live_bytes, bytes);
        if (!in_phase(m, "idle")) step_through_cycle(m);
    }
}

static void make_wide_and_deep(gc_mutator *m, gc_ref *roots) {
    make_boxes(m, &roots[0], 2100);
    for (size_t i = 0; i < 2100; i++) {
        gc_ref child = new_box(m, i);
        gc_store(m, gc_load(m, roots[0], i), 0, child);
    }
}

PHASED_TEST(the_marker_gives_up_none_of_a_large_array_to_a_list_of_two, "heap=2M,worklist=2") {
    make_wide_and_deep(m, roots);
    assert_int_equal(live_objects(m), 1 + 2 * 2100);
}

static void note_child(gc_mutator *m, gc_ref obj, void *number) {
    *(uint64_t *)number = unbox(gc_load(m, obj, 0));
}

PHASED_TEST(a_cycle_in_steps_settles_ephemerons_and_finalizers, "heap=4M,verify=on") {
    enum { KEY, LIVING, DYING, DOOMED };
    static uint64_t finalized;
    roots[KEY] = new_box(m, 1);
    make_boxes(m, &roots[DOOMED], 3);
    roots[LIVING] = gc_ephemeron_new(m, 0, roots[KEY], roots[DOOMED]);
    roots[DOOMED] = new_box(m, 0);
    gc_ref child = new_box(m, 42);
    gc_store(m, roots[DOOMED], 0, child);
    gc_finalize(m, roots[DOOMED], note_child, &finalized, false);
    roots[DYING] = gc_ephemeron_new(m, 0, roots[DOOMED], NULL);
    gc_collect(m, GC_FULL);

    roots[DOOMED] = NULL;
    step_through_cycle(m);
    gc_await_finalizers(m);
    assert_int_equal(finalized, 42);
    assert_null(gc_ephemeron_key(m, roots[DYING]));
    assert_int_equal(unbox(gc_load(m, gc_ephemeron_value(m, roots[LIVING]), 2)), 2);
}

PHASED_TEST(what_only_a_new_object_names_survives_a_cycle, "heap=4M,verify=on") {
    for (size_t size = CELL; size <= GC_BLOCK; size *= GC_BLOCK / CELL) {
        roots[0] = NULL;
        prepend(m, &roots[0], CELL, CELL);
        gc_collect(m, GC_FULL);
        prepend(m, &roots[0], size, size);
        step_through_cycle(m);
        assert_int_equal(traced_bytes(m), CELL + size);

        /* A full collection must not take one that was born black for one that it has scanned. */
        step_to(m, "mark");
        prepend(m, &roots[0], size, size);
        new_sized(m, 0, size);
        assert_int_equal(live_objects(m), 3);
    }
}

PHASED_TEST(a_heap_shrinks_as_soon_as_a_cycle_has_freed_its_data, "initial-heap=1M,heap=256M") {
    make_ring(m, &roots[0], 6 * GC_MIB, 4 * GC_KIB);
    gc_collect(m, GC_FULL);
    assert_true(heap_size(m) > 6 * GC_MIB);
    roots[0] = NULL;
    step_through_cycle(m);
    assert_true(heap_size(m) < 2 * GC_MIB);
}

/* Memory that holds no live data, as if fragmented, leaves the policy no reason to grow it. */
PHASED_TEST(a_heap_grows_if_it_fills_up_again_at_once, "initial-heap=2M,heap=64M") {
    if (!gc_collector.stall) skip();
    gc_budget *budget = &gc_heap_of(m)->budget;
    gc_overdraw(budget, 3 * GC_MIB / 2);
    gc_collect(m, GC_FULL);
    assert_int_equal(heap_size(m), 2 * GC_MIB);
    gc_step(m);
    step_through_cycle(m);
    size_t size = heap_size(m);
    scripted_request script = stall_until(m, collector_is("onthefly") ? 3 : 2, is_idle);
    assert_int_equal(collections(m), script.cycles[0] + 1);
    assert_true(heap_size(m) > size);
    gc_refund(budget, 3 * GC_MIB / 2);
}

/* ---- What starts a cycle in a heap that is far from full ---- */

static void allocate_until_cycle(gc_mutator *m) {
    for (size_t bytes = 0; in_phase(m, "idle") && gc_trace_is_due(gc_heap_of(m));
         bytes += GC_PAGE) {
        assert_true(bytes < 4 * GC_MIB);
        make_garbage(m, GC_PAGE);
        if (bytes > GC_MIB) gc_sleep(m, 10000000);
    }
}

/* The program only sleeps meanwhile. */
PHASED_TEST(the_collector_thread_marks_when_the_sizer_asks_for_a_trace, "heap=64M") {
    if (collector_is("incremental")) skip();
    gc_heap *heap = gc_heap_of(m);
    for (int cycle = 0; cycle < 2; cycle++) {
        prepend(m, &roots[0], 1000 * CELL, CELL);
        gc_collect(m, GC_FULL);
        size_t last = gc_watch(m, last_of(m, roots[0]));
        make_trace_due(m);
        allocate_until_cycle(m);
        AWAIT(m, !gc_trace_is_due(heap) || gc_colour_of(m, gc_watched(m, last)) == GC_BLACK);
    }
}

PHASED_TEST(stress_runs_whole_cycles_and_not_only_minor_collections, "heap=64M,stress=1") {
    for (int round = 0; round < 3; round++) {
        make_ring(m, &roots[0], 2 * CELL, CELL);
        gc_collect(m, GC_FULL);
        size_t ring = gc_watch(m, roots[0]);
        roots[0] = NULL;
        for (size_t count = 0; gc_watched(m, ring); count++) {
            assert_true(count < 10000);
            new_box(m, 0);
            if (count > 200) gc_sleep(m, 1000000); /* for a collector thread on a busy machine */
        }
    }
}

/* A collector that never stops the world cannot ask the other threads for their counts. */
PHASED_TEST(a_running_thread_reports_its_allocation_as_it_takes_memory, "heap=16M") {
    if (gc_stops_world()) skip();
    const gc_history *history = &gc_heap_of(m)->history;
    for (size_t i = 1; i <= 4; i++) {
        new_sized(m, 0, GC_BLOCK);
        assert_true(history->reported_bytes >= (i - 1) * GC_BLOCK);
    }
    new_sized(m, 0, CELL);
    gc_collect(m, GC_MINOR);
    assert_int_equal(history->reported_bytes, gc_thread_allocated_bytes(m));
}

/* ---- A barrier that is missing ---- */

typedef struct {
    const char *options;
    bool bypasses_barrier;
} negligence;

/* Moves the end of a chain into its head, which the marker has passed. */
static void hide_from_marker(const void *argument) {
    const negligence *how = argument;
    world *w = open_phased(how->options);
    gc_mutator *m = w->m;
    prepend(m, &w->roots[0], 20 * CELL, CELL);
    w->roots[1] = new_box(m, 0);
    gc_store(m, w->roots[1], 0, w->roots[0]);
    w->roots[0] = NULL;
    gc_collect(m, GC_FULL);
    while (gc_colour_of(m, w->roots[1]) != GC_BLACK) gc_step(m);

    gc_ref last = last_of(m, w->roots[1]), holder = w->roots[1];
    while (gc_load(m, holder, 0) != last) holder = gc_load(m, holder, 0);
    if (how->bypasses_barrier) {
        gc_slots(w->roots[1])[1] = gc_encode(m, last);
        gc_slots(holder)[0] = NULL;
    } else {
        gc_store(m, w->roots[1], 1, last);
        gc_store(m, holder, 0, NULL);
    }
    step_to(m, "sweep");
}

TEST(verify_finds_what_a_cycle_has_missed_before_it_is_swept) {
    require_phases();
    expect_of_child(hide_from_marker, &(negligence){"heap=4M,verify=on", false}, NULL);
    expect_of_child(hide_from_marker, &(negligence){"heap=4M,verify=on", true},
                    collector_is("incremental") ? "does not list it"
                                                : "marking has ended without it");
}

TEST(the_options_that_turn_a_deletion_barrier_off_lose_objects) {
    const char *options = collector_is("incremental") ? "heap=4M,verify=on,barrier=off"
                          : collector_is("lxr")       ? "heap=4M,verify=on,snapshot=off"
                                                      : NULL;
    if (!options) skip();
    expect_of_child(hide_from_marker, &(negligence){options, false}, "is lost");
}
