/* The cycle is done in slices, which allocation pays for. */
#include "collectors/incremental/incremental.h"
#include "tests/unit/plans/kit.h"

static incremental *state_of(gc_mutator *m) { return gc_global(gc_heap_of(m)); }

static void expect_only_slices(gc_mutator *m, gc_ref *roots, size_t size) {
    roots[0] = gc_alloc(m, 0, 64, 0);
    prepend(m, &roots[2], 256 * GC_KIB, CELL);
    steady_run run = run_steadily(m, roots, 12 * GC_MIB, size);
    assert_int_equal(pauses(m, "minor") + pauses(m, "full"), 0);
    assert_in_range(run.cycles, 3, 10);
    assert_int_equal(pauses(m, "start"), run.cycles);
    assert_in_range(pauses(m, "close"), run.cycles - 1, run.cycles);
    assert_true(pauses(m, "mark") > 5 * run.cycles && pauses(m, "sweep") > 3 * run.cycles);
    assert_true(run.idle > run.marking && run.marking > run.cycles * 128 * GC_KIB);
    assert_in_range(run.after_marking, 1, run.cycles * heap_size(m) / 8);
    assert_true(run.counted_work);
}

LOGGED_TEST(a_steady_program_stops_the_world_twice_in_a_cycle, "heap=4M,slice=8K") {
    expect_only_slices(m, roots, 256);
}

LOGGED_TEST(a_program_of_large_objects_stops_the_world_twice_in_a_cycle, "heap=4M,slice=8K") {
    expect_only_slices(m, roots, 16 * GC_KIB);
}

HEAP_TEST(a_slice_does_as_much_as_the_option_says, "heap=4M,slice=16K") {
    incremental *state = state_of(m);
    prepend(m, &roots[0], GC_MIB, CELL);
    gc_step(m);
    size_t slices = 0;
    for (size_t done = 0; in_phase(m, "mark"); done = state->pacer.done) {
        state->pacer.allocated = state->pacer.slice_at;
        gc_collector.pace(m, CELL);
        if (!in_phase(m, "mark")) break;
        assert_in_range(state->pacer.done - done, 16 * GC_KIB, 17 * GC_KIB);
        assert_int_equal(state->pacer.allocated, 0);
        slices++;
    }
    assert_true(slices > 16);

    size_t before = state->next_to_sweep;
    assert_int_equal(state->pacer.allocated, 0);
    state->pacer.allocated = state->pacer.slice_at;
    gc_collector.pace(m, CELL);
    assert_in_range(state->next_to_sweep - before, 1, state->end_of_sweep / 4);
}

static gc_ref pace_and_tell(gc_mutator *m, UNUSED gc_ref arg, void *data) {
    gc_collector.pace(m, CELL);
    *(atomic_bool *)data = true;
    return NULL;
}

LOGGED_TEST(a_thread_runs_a_slice_only_if_one_is_due_and_nobody_is_at_it, "heap=4M,slice=1K") {
    incremental *state = state_of(m);
    prepend(m, &roots[0], 64 * GC_KIB, CELL);
    gc_step(m);
    gc_collector.pace(m, CELL);
    assert_int_equal(pauses(m, "mark"), 0);

    static atomic_bool has_gone_on;
    state->pacer.allocated = state->pacer.slice_at;
    pthread_mutex_lock(&state->work_lock);
    gc_thread *other = gc_spawn(m, GC_GLOBAL, pace_and_tell, NULL, &has_gone_on);
    AWAIT(m, has_gone_on);
    pthread_mutex_unlock(&state->work_lock);
    gc_join(m, other);
    assert_int_equal(pauses(m, "mark"), 0);

    state->pacer.allocated = 10 * state->pacer.slice_at;
    gc_collector.pace(m, 2 * GC_PAGE);
    assert_in_range(state->pacer.done, 3 * GC_KIB, 4 * GC_KIB - 1);
}

HEAP_TEST(slices_come_closer_together_as_the_room_goes, "heap=4M,slice=1K") {
    incremental *state = state_of(m);
    prepend(m, &roots[0], GC_MIB, CELL);
    gc_step(m);
    size_t spacing = state->pacer.slice_at;
    assert_in_range(spacing, GC_KIB, 4 * GC_KIB);
    void *fixed = gc_fixed_alloc(m, 2 * GC_MIB);
    gc_step(m);
    assert_true(state->pacer.slice_at < spacing / 2);
    gc_fixed_free(m, fixed);
}

LOGGED_TEST(the_first_cycle_starts_when_a_third_of_the_room_is_left, "heap=3M") {
    while (in_phase(m, "idle") && !collections(m)) make_garbage(m, GC_PAGE);
    assert_in_range(gc_budget_room(&gc_heap_of(m)->budget), GC_MIB - 64 * GC_KIB, GC_MIB);
}

LOGGED_TEST(an_allocation_sweeps_for_its_room_rather_than_stop_the_world, "heap=4M") {
    make_garbage(m, 2 * GC_MIB);
    step_to(m, "sweep");
    state_of(m)->pacer.slice_at = SIZE_MAX;
    new_sized(m, 0, 5 * GC_MIB / 2);
    assert_int_equal(collections(m), 1);
    assert_true(in_phase(m, "sweep"));
}

HEAP_TEST(a_minor_collection_finishes_the_cycle_under_way_with_its_sweep, "heap=4M") {
    size_t dies_later = gc_watch(m, roots[0] = new_box(m, 0));
    gc_step(m);
    roots[0] = NULL;
    gc_collect(m, GC_MINOR);
    assert_true(in_phase(m, "idle"));
    assert_non_null(gc_watched(m, dies_later));
    step_to(m, "sweep");
    gc_collect(m, GC_MINOR);
    assert_true(in_phase(m, "idle"));
}

/* ---- What the barrier has greyed ---- */

static void delete_all(gc_mutator *m, gc_ref table) {
    for (size_t i = 0; i < gc_ref_count(table); i++) gc_store(m, table, i, NULL);
}

HEAP_TEST(the_log_of_greyed_objects_is_bounded_and_loses_none, "heap=4M,worklist=512") {
    enum { BOXES = 2000 };
    incremental *state = state_of(m);
    make_boxes(m, &roots[0], BOXES);
    gc_step(m);
    delete_all(m, roots[0]);
    assert_true(((incremental_thread *)gc_local(m))->shaded.count < SHADED_PER_THREAD);
    assert_in_range(state->shaded.bytes, 1, 512 * sizeof(gc_ref));
    step_through_cycle(m);
    assert_int_equal(state->live.objects, 1 + BOXES);
}

LOGGED_TEST(a_slice_takes_what_its_own_thread_has_greyed, "heap=4M") {
    prepend(m, &roots[0], 100 * CELL, CELL);
    gc_step(m);
    gc_store(m, roots[0], 0, NULL);
    step_to(m, "sweep");
    assert_int_equal(pauses(m, "close"), 1);
    assert_int_equal(state_of(m)->live.objects, 100);
}

HEAP_TEST(the_search_for_dropped_objects_goes_in_slices_too, "heap=4M,worklist=2") {
    make_garbage(m, GC_MIB);
    make_boxes(m, &roots[0], 8);
    assert_true(step_to(m, "sweep") > GC_MIB / GC_PAGE);
}

HEAP_TEST(a_cycle_starts_from_the_stacks_as_they_are_then, "heap=4M,roots=conservative") {
    for (int cycle = 0; cycle < 2; cycle++) {
        gc_ref volatile on_stack = new_box(m, 42);
        gc_step(m);
        assert_int_equal(gc_colour_of(m, on_stack), GC_GREY);
        assert_false(gc_heap_of(m)->roots->ambiguous.are_found);
        step_through_cycle(m);
    }
}

HEAP_TEST(the_work_list_grows_with_the_heap, "initial-heap=1M,heap=64M") {
    size_t capacity = state_of(m)->grey.capacity;
    gc_budget_grow_to(&gc_heap_of(m)->budget, 16 * GC_MIB);
    gc_step(m);
    assert_int_equal(state_of(m)->grey.capacity, 16 * capacity);
}

static void leave_grey(const void *size) {
    world *w = open_world("heap=4M,verify=on");
    gc_ref obj = new_sized(w->m, 0, *(const size_t *)size);
    paint(colour_of(&state_of(w->m)->cells, obj), GC_CELL_GREY);
    gc_collector.check(w->heap);
}

TEST(verify_finds_an_object_that_is_left_grey) {
    expect_of_child(leave_grey, &(size_t){CELL}, "is still grey");
    expect_of_child(leave_grey, &(size_t){GC_BLOCK}, "is still grey");
}
