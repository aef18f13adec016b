/* The snapshot of the old space, and what minor collections do for its cycle. */
#include "generational_kit.h"

/* ---- The snapshot ---- */

/* Only the collection of a full nursery leaves survivors young. */
HEAP_TEST(no_survivor_stays_young_as_marking_begins, ALWAYS_CONCURRENT "heap=8M,verify=on") {
    rest(m);
    prepend(m, &roots[0], CELL, CELL);
    gc_collect(m, GC_FULL);
    prepend(m, &roots[0], CELL, CELL);
    make_trace_due(m);
    while (in_phase(m, "idle")) make_garbage(m, GC_PAGE);
    assert_false(gc_is_in_nursery(m, roots[0]));
    step_through_cycle(m);
    assert_int_equal(traced_bytes(m), 2 * CELL);
}

HEAP_TEST(what_is_promoted_during_a_cycle_survives_it, ALWAYS_CONCURRENT "heap=8M,verify=on") {
    static const char *const phases[] = {"idle", "mark", "sweep", "idle", "mark", "sweep", "idle"};
    enum { EACH = 6, MEDIUM = 7000 }; /* these seldom fit what is left of a hole */
    for (size_t i = 0; i < LENGTH(phases); i++) {
        if (!in_phase(m, phases[i])) step_to(m, phases[i]);
        prepend(m, &roots[0], EACH * CELL, CELL);
        prepend(m, &roots[0], (size_t)EACH * MEDIUM, MEDIUM);
        if (i % 2) gc_collect(m, GC_MINOR);
    }
    assert_int_equal(live_objects(m), LENGTH(phases) * 2 * EACH);
}

HEAP_TEST(the_barrier_logs_only_old_objects_and_only_in_marking, ALWAYS_CONCURRENT "heap=8M") {
    const gc_slot_buffer *log = &thread_of(m)->overwritten;
    roots[0] = new_box(m, 0);
    roots[1] = gc_ephemeron_new(m, 0, roots[0], NULL);
    gc_collect(m, GC_FULL);
    gc_ephemeron_key(m, roots[1]);
    assert_int_equal(log->count, 0);
    start_marking(m);
    gc_ref young = new_box(m, 0);
    gc_store(m, roots[0], 0, young);
    gc_store(m, roots[0], 0, roots[0]);
    assert_int_equal(log->count, 0);
    gc_store(m, roots[0], 0, NULL);
    assert_int_equal(log->count, 1);
    gc_collect(m, GC_FULL);
    assert_int_equal(log->count + plan_of(m)->overwritten.bytes, 0);
}

HEAP_TEST(a_full_collection_leaves_nothing_of_a_cycle, ALWAYS_CONCURRENT "heap=8M,verify=on") {
    const gc_region_space *region = &plan_of(m)->region;
    for (int is_sweeping = 0; is_sweeping < 2; is_sweeping++) {
        prepend(m, &roots[0], 64 * GC_KIB, GC_KIB);
        step_to(m, is_sweeping ? "sweep" : "mark");
        gc_collect(m, GC_FULL);
        assert_true(in_phase(m, "idle"));
        assert_false(region->is_marking || region->unswept || has_work(m));
    }
}

HEAP_TEST(a_cycle_in_steps_has_two_pauses, ALWAYS_CONCURRENT "heap=8M") {
    make_mixed_tree(m, roots);
    gc_collect(m, GC_FULL);
    uint64_t before = collections(m);
    step_through_cycle(m);
    assert_int_equal(collections(m) - before, 2);
}

HEAP_TEST(a_marker_that_has_company_marks_the_snapshot_too, ALWAYS_CONCURRENT "heap=8M") {
    size_t bytes = make_mixed_tree(m, roots);
    start_marking(m);
    gc_marker *marker = plan_of(m)->markers.all;
    for (int batches = 0; marker->grey.count; batches++) {
        assert_true(batches < 1000);
        gc_generational_mark_batch(marker, false);
    }
    assert_int_equal(gc_markers_census(&plan_of(m)->markers).bytes, bytes);
}

/* ---- What a minor collection does for the cycle ---- */

HEAP_TEST(with_no_room_left_a_pause_ends_marking_and_sweeps,
          ALWAYS_CONCURRENT "heap=8M,workers=2") {
    gc_budget *budget = &gc_heap_of(m)->budget;
    make_boxes(m, &roots[0], 20000);
    prepend(m, &roots[1], 2 * GC_MIB, 16 * GC_KIB);
    gc_collect(m, GC_FULL);
    roots[1] = NULL;
    start_marking(m);
    gc_collect(m, GC_MINOR);
    assert_true(in_phase(m, "mark"));

    size_t room = old_room(plan_of(m));
    gc_overdraw(budget, room);
    gc_collect(m, GC_MINOR);
    assert_in_range(old_room(plan_of(m)), 256 * GC_KIB, GC_MIB);
    gc_refund(budget, room);
    assert_int_equal(traced_bytes(m), 8 + 20000 * (8 + 32));
    assert_true(in_phase(m, "sweep"));
}

HEAP_TEST(with_no_room_left_a_pause_finishes_a_search_for_dropped_objects,
          ALWAYS_CONCURRENT "heap=2M,worklist=4") {
    gc_budget *budget = &gc_heap_of(m)->budget;
    size_t bytes = make_mixed_tree(m, roots);
    gc_collect(m, GC_FULL);
    for (size_t steps = 1; steps < 400; steps += 1 + steps / 8) {
        gc_step(m);
        for (size_t i = 1; i < steps && in_phase(m, "mark"); i++) gc_step(m);
        size_t room = old_room(plan_of(m));
        gc_overdraw(budget, room);
        if (in_phase(m, "mark")) gc_collect(m, GC_MINOR);
        gc_refund(budget, room);
        assert_int_equal(traced_bytes(m), bytes);
        if (!in_phase(m, "idle")) step_through_cycle(m);
    }
}

HEAP_TEST(a_pause_leaves_the_marker_what_the_log_leads_to, ALWAYS_CONCURRENT "heap=8M") {
    prepend(m, &roots[1], 100000 * (size_t)16, 16);
    roots[0] = gc_ephemeron_new(m, 0, roots[1], NULL);
    gc_collect(m, GC_FULL);
    roots[1] = NULL;
    start_marking(m);
    run_out_of_work(m);
    roots[1] = gc_ephemeron_key(m, roots[0]);
    gc_collect(m, GC_MINOR);
    assert_true(in_phase(m, "mark") && has_work(m));
    assert_true(plan_of(m)->pacer.done > 16 * GC_KIB);
}

HEAP_TEST(a_log_that_the_marker_no_longer_reads_brings_a_pause, ALWAYS_CONCURRENT "heap=8M") {
    roots[0] = new_box(m, 0);
    start_marking(m);
    for (int has_ended = 0; has_ended < 2; has_ended++) {
        for (size_t i = 0; i < 2000; i++) gc_store(m, roots[0], 0, roots[0]);
        gc_safepoint(m);
        assert_int_equal(in_phase(m, "mark"), !has_ended);
        assert_int_equal(collections(m), 1 + has_ended);
        run_out_of_work(m);
        assert_int_equal(plan_of(m)->overwritten.bytes, 0);
    }
}

HEAP_TEST(the_log_is_bounded_while_the_marker_is_busy, ALWAYS_CONCURRENT "heap=2M") {
    roots[0] = new_box(m, 0);
    start_marking(m);
    for (size_t i = 0; i < 20000; i++, gc_safepoint(m)) {
        gc_store(m, roots[0], 0, roots[0]);
        assert_true(thread_of(m)->overwritten.count <= 1024);
        assert_true(plan_of(m)->overwritten.bytes <= 2 * GC_MIB / 16);
    }
}

HEAP_TEST(a_starved_nursery_is_tried_again_soon_during_a_sweep, ALWAYS_CONCURRENT "heap=8M") {
    gc_nursery_policy *policy = &plan_of(m)->nursery.policy;
    for (int is_sweeping = 0; is_sweeping < 2; is_sweeping++) {
        step_to(m, is_sweeping ? "sweep" : "mark");
        policy->pretenure_limit = SIZE_MAX;
        gc_generational_plan_cycle(plan_of(m), &(gc_cycle){.outcome = GC_FOUND_YOUNG});
        assert_int_equal(policy->pretenure_limit, is_sweeping ? policy->smallest : SIZE_MAX);
    }
}

HEAP_TEST(a_full_heap_that_may_grow_does_so_for_the_marker, ALWAYS_CONCURRENT "initial-heap=4M") {
    rest(m);
    step_to(m, "sweep");
    size_t taken = old_room(plan_of(m)) - 4 * GC_BLOCK;
    gc_overdraw(&gc_heap_of(m)->budget, taken);
    step_through_cycle(m);
    size_t size = heap_size(m);
    gc_collect(m, GC_MINOR);
    assert_true(heap_size(m) > size && in_phase(m, "mark"));
    gc_refund(&gc_heap_of(m)->budget, taken);
}

HEAP_TEST(the_list_of_survivors_kept_in_place_grows_with_the_heap, "initial-heap=1M,heap=64M") {
    size_t capacity = plan_of(m)->kept_in_place.capacity;
    gc_budget_grow_to(&gc_heap_of(m)->budget, 16 * GC_MIB);
    gc_collect(m, GC_MINOR);
    assert_int_equal(plan_of(m)->kept_in_place.capacity, 16 * capacity);
}
