/* When the old space is collected beside the program, and how threads are made to help. */
#include "generational_kit.h"

/* ---- The option `concurrent` ---- */

/* The objects are never touched, so they take no memory. */
static bool traces_concurrently(const char *options, size_t old_bytes) {
    world *w = open_world(options);
    rest(w->m);
    prepend(w->m, &w->roots[0], old_bytes, 4 * GC_MIB);
    gc_collect(w->m, GC_FULL);
    make_trace_due(w->m);
    gc_collect(w->m, GC_MINOR);
    bool is_concurrent = in_phase(w->m, "mark");
    assert_int_equal(gc_trace_is_due(w->heap), is_concurrent);
    assert_int_equal(plan_of(w->m)->nursery.policy.bounds_pauses, !strstr(options, "off"));
    close_world(&(void *){w});
    return is_concurrent;
}

TEST(the_old_space_is_traced_beside_the_program_once_it_holds_32_mib) {
    assert_false(traces_concurrently("heap=128M,workers=1", 28 * GC_MIB));
    assert_true(traces_concurrently("heap=128M,workers=1", 36 * GC_MIB));
    assert_false(traces_concurrently("heap=128M,workers=1,concurrent=off", 36 * GC_MIB));
    assert_true(traces_concurrently("heap=128M,workers=1,concurrent=always", 0));
}

HEAP_TEST(a_step_is_a_minor_collection_unless_cycles_are_always_concurrent, "heap=8M") {
    make_ring(m, &roots[0], CELL, CELL);
    gc_collect(m, GC_FULL);
    size_t ring = gc_watch(m, roots[0]);
    roots[0] = NULL;
    gc_step(m);
    assert_int_equal(collections(m), 2);
    assert_non_null(gc_watched(m, ring));
    assert_false(plan_of(m)->background.resting);
}

LOGGED_TEST(stress_makes_every_eighth_collection_a_full_one, "heap=8M,stress=1") {
    for (int i = 0; i < 32; i++) new_box(m, 0);
    assert_int_equal(pauses(m, "full"), 4);
    assert_int_equal(pauses(m, "minor"), 28);
}

LOGGED_TEST(a_small_old_space_is_traced_before_it_starves_the_nursery, "heap=4M,nursery=256K") {
    roots[0] = gc_alloc(m, 0, 32, 0);
    steady_run run = run_steadily(m, roots, 8 * GC_MIB, GC_KIB);
    assert_int_equal(run.cycles, 0);
    assert_in_range(pauses(m, "full"), 2, 4);
}

/* ---- Pacing. The collector thread rests, so the program has all the work to do. ---- */

static void expect_concurrent_cycles(gc_mutator *m, gc_ref *roots, size_t size) {
    rest(m);
    roots[0] = gc_alloc(m, 0, 64, 0);
    prepend(m, &roots[2], GC_MIB, CELL);
    steady_run run = run_steadily(m, roots, 24 * GC_MIB, size);
    assert_in_range(run.cycles, 3, 12);
    assert_in_range(pauses(m, "full"), run.cycles - 1, run.cycles);
    assert_false(plan_of(m)->has_stale_marks);
    assert_in_range(run.marking, run.cycles * 256 * GC_KIB, 8 * GC_MIB);
    assert_true(pauses(m, "mark") > 4 * run.cycles);
    assert_true(run.counted_work);
}

LOGGED_TEST(a_steady_program_never_stops_for_a_whole_trace, ALWAYS_CONCURRENT "heap=8M") {
    expect_concurrent_cycles(m, roots, GC_KIB);
}

LOGGED_TEST(objects_that_are_born_old_bring_no_stop_for_a_whole_trace,
            ALWAYS_CONCURRENT "heap=8M,young-large=off") {
    expect_concurrent_cycles(m, roots, 16 * GC_KIB);
}

HEAP_TEST(the_first_cycle_starts_with_a_third_of_the_room_left, ALWAYS_CONCURRENT "heap=6M") {
    rest(m);
    prepend(m, &roots[0], GC_MIB, CELL);
    while (in_phase(m, "idle")) {
        assert_false(plan_of(m)->runway);
        assert_true(old_room(plan_of(m)) > 2 * GC_MIB);
        gc_alloc_pinned(m, 0, 0, GC_KIB);
    }
    assert_true(old_room(plan_of(m)) < 5 * GC_MIB / 2);
}

HEAP_TEST(a_large_object_starts_the_cycle_before_it_takes_the_room, ALWAYS_CONCURRENT "heap=8M") {
    rest(m);
    prepend(m, &roots[0], GC_MIB, CELL);
    gc_collect(m, GC_FULL);
    uint64_t before = collections(m);
    gc_collector.pace(m, 2 * GC_MIB);
    assert_int_equal(collections(m), before);
    gc_collector.pace(m, 5 * GC_MIB);
    assert_false(in_phase(m, "idle"));
    assert_int_equal(plan_of(m)->wanted_room, 0);
}

static size_t runway_after_using(gc_mutator *m, size_t bytes, bool was_behind) {
    gc_budget *budget = &gc_heap_of(m)->budget;
    gc_step(m);
    gc_overdraw(budget, bytes);
    if (was_behind) gc_collector.pace(m, CELL);
    step_to(m, "sweep");
    gc_refund(budget, bytes);
    step_through_cycle(m);
    const gc_nursery_policy *policy = &plan_of(m)->nursery.policy;
    return plan_of(m)->pacer.start_room - gc_nursery_policy_least_free(policy);
}

HEAP_TEST(the_runway_is_more_than_the_last_marking_used, ALWAYS_CONCURRENT "heap=16M") {
    prepend(m, &roots[0], 512 * GC_KIB, CELL);
    gc_collect(m, GC_FULL);
    assert_int_equal(runway_after_using(m, 4 * GC_MIB, true), 8 * GC_MIB);
    assert_in_range(runway_after_using(m, 0, false), 4 * GC_MIB, 4 * GC_MIB + 1);
    assert_int_equal(runway_after_using(m, 2 * GC_MIB, false), 3 * GC_MIB);
}

HEAP_TEST(marking_is_expected_to_find_the_survivors_and_the_growth, ALWAYS_CONCURRENT "heap=16M") {
    prepend(m, &roots[0], GC_MIB, GC_KIB);
    gc_collect(m, GC_FULL);
    assert_int_equal(plan_of(m)->pacer.done, GC_MIB);
    for (size_t live = GC_MIB; live <= 3 * GC_MIB; live += GC_MIB) {
        gc_step(m);
        assert_true(plan_of(m)->background.resting);
        assert_in_range(plan_of(m)->pacer.expected, live, live / 4 * 5 + 768 * GC_KIB);
        step_through_cycle(m);
        prepend(m, &roots[0], GC_MIB, GC_KIB);
    }
}

LOGGED_TEST(a_thread_helps_only_while_the_marker_is_behind, ALWAYS_CONCURRENT "heap=16M") {
    generational *plan = plan_of(m);
    prepend(m, &roots[0], 2 * GC_MIB, CELL);
    gc_collect(m, GC_FULL);
    start_marking(m);
    gc_collector.pace(m, CELL);
    assert_int_equal(pauses(m, "mark"), 0);

    gc_overdraw(&plan->heap->budget, 8 * GC_MIB);
    gc_collector.pace(m, CELL);
    assert_in_range(plan->pacer.done, 1, 256 * GC_KIB);
    gc_collector.pace(m, GC_MIB);
    assert_in_range(plan->pacer.done, 400 * GC_KIB, 3 * GC_MIB / 2);
    gc_refund(&plan->heap->budget, 8 * GC_MIB);

    /* The next allocation after the marker's last step ends the marking. */
    run_out_of_work(m);
    gc_collector.pace(m, CELL);
    assert_false(in_phase(m, "mark"));
}

HEAP_TEST(a_large_object_that_does_not_fit_waits_for_the_sweep, ALWAYS_CONCURRENT "heap=16M") {
    rest(m);
    prepend(m, &roots[0], 512 * GC_KIB, CELL);
    prepend(m, &roots[1], 8 * GC_MIB, 32 * GC_KIB);
    gc_collect(m, GC_FULL);
    roots[1] = NULL;
    start_marking(m);
    gc_collector.pace(m, 10 * GC_MIB);
    assert_true(gc_budget_room(&gc_heap_of(m)->budget) > 10 * GC_MIB);
    assert_true(in_phase(m, "sweep"));
    assert_false(plan_of(m)->has_stale_marks);

    size_t before = charged(m);
    gc_collector.pace(m, GC_MIB);
    assert_int_equal(charged(m), before);
}

/* ---- Pretenuring ---- */

/* It lasts at most twice as long as everything has survived. */
HEAP_TEST(the_nursery_returns_though_every_pause_is_the_pacers,
          "heap=24M,nursery=256K,concurrent=always") {
    prepend(m, &roots[0], 16 * GC_MIB, 32);
    make_garbage(m, 64 * GC_MIB);
    uint64_t before = collections(m);
    make_garbage(m, 16 * GC_MIB);
    assert_true(collections(m) - before >= 16 * GC_MIB / (256 * GC_KIB) - 1);
}

/* ---- Fragmentation ---- */

static bool is_judged_fragmented(gc_mutator *m, gc_ref *roots, size_t bytes, size_t kept_of_8) {
    enum { SIZE = GC_LINE / 8 };
    rest(m);
    roots[0] = NULL;
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < bytes / SIZE; i++) {
        gc_ref obj = gc_alloc_pinned(m, 0, 1, 0);
        if (i % 8 >= kept_of_8) continue;
        gc_init(m, obj, 0, roots[0]);
        roots[0] = obj;
    }
    if (!in_phase(m, "idle")) gc_collect(m, GC_FULL);
    start_marking(m);
    run_out_of_work(m);
    gc_collect(m, GC_MINOR);
    run_out_of_work(m);
    return plan_of(m)->is_fragmented;
}

HEAP_TEST(lines_that_waste_more_than_the_room_call_for_compaction, ALWAYS_CONCURRENT "heap=1M") {
    assert_false(is_judged_fragmented(m, roots, 640 * GC_KIB, 8));
    assert_false(is_judged_fragmented(m, roots, 256 * GC_KIB, 1));
    assert_true(is_judged_fragmented(m, roots, 640 * GC_KIB, 1));
    gc_collect(m, GC_FULL);
    assert_false(plan_of(m)->is_fragmented);
}
