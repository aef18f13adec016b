/* When pauses and traces come, and what a trace frees. */
#include "lxr_kit.h"

/* ---- Pauses ---- */

static size_t garbage_until_pause(gc_mutator *m) {
    size_t bytes = 0;
    for (uint64_t before = collections(m); collections(m) == before; bytes += GC_PAGE)
        make_garbage(m, GC_PAGE);
    return bytes;
}

HEAP_TEST(young_garbage_is_freed_every_half_megabyte_with_no_trace, "heap=32M") {
    for (int pause = 0; pause < 3; pause++)
        assert_in_range(garbage_until_pause(m), 512 * GC_KIB - GC_BLOCK, 512 * GC_KIB + GC_BLOCK);
    assert_true(charged(m) < 2 * GC_MIB && in_phase(m, "idle"));
    make_garbage(m, 256 * GC_KIB);
    gc_collect(m, GC_FULL);
    assert_in_range(garbage_until_pause(m), 512 * GC_KIB - GC_BLOCK, 512 * GC_KIB + GC_BLOCK);
}

HEAP_TEST(a_pause_that_allocation_brings_ends_the_rest_that_a_step_began, "heap=32M") {
    step_through_cycle(m);
    assert_true(plan_of(m)->background.resting);
    garbage_until_pause(m);
    assert_false(plan_of(m)->background.resting);
}

HEAP_TEST(costly_pauses_come_more_rarely, "heap=32M") {
    prepend(m, &roots[0], 32 * GC_KIB, GC_KIB);
    garbage_until_pause(m);
    assert_true(garbage_until_pause(m) > GC_MIB);
}

HEAP_TEST(a_pause_comes_before_more_than_the_option_survives, "heap=32M,survival=128K") {
    prepend(m, &roots[0], 2 * GC_MIB, GC_KIB);
    uint64_t before = collections(m);
    prepend(m, &roots[0], GC_MIB, GC_KIB);
    assert_in_range(collections(m) - before, 6, 9);
}

HEAP_TEST(a_pause_comes_while_there_is_room_to_copy_into, "heap=4M") {
    void *fixed = gc_fixed_alloc(m, 3 * GC_MIB + 512 * GC_KIB);
    gc_collect(m, GC_FULL);
    size_t left = room(plan_of(m));
    assert_true(garbage_until_pause(m) <= left / 4 * 3 + 2 * GC_BLOCK);
    gc_fixed_free(m, fixed);
}

/* ---- What starts a trace ---- */

/* Returns the bytes of rings that have become old and then garbage by the time that one starts. */
static size_t rings_until_trace(gc_mutator *m, gc_ref *roots) {
    const size_t ring = 64 * GC_KIB;
    size_t bytes = 0;
    for (rest(m); in_phase(m, "idle"); bytes += ring) {
        assert_true(bytes < heap_size(m));
        make_ring(m, &roots[0], ring, GC_KIB);
        paced_pause(m);
    }
    return bytes;
}

/* At first half of the growth is taken for garbage, and later what the traces have found. */
HEAP_TEST(a_trace_starts_when_it_is_predicted_to_free_the_wastage, "heap=10M,wastage=5") {
    assert_in_range(rings_until_trace(m, roots), GC_MIB, GC_MIB + 64 * GC_KIB);
    step_through_cycle(m);
    assert_int_equal(plan_of(m)->old_bytes, 64 * GC_KIB);
    assert_in_range(rings_until_trace(m, roots), 512 * GC_KIB, 704 * GC_KIB);
}

HEAP_TEST(a_trace_also_starts_when_half_of_the_room_has_gone, "heap=4M,wastage=100") {
    for (int trace = 0; trace < 2; trace++) {
        assert_in_range(rings_until_trace(m, roots), 3 * GC_MIB / 2, 2 * GC_MIB);
        step_through_cycle(m);
    }
    /* The room is what the last trace left, whichever kind it was. */
    prepend(m, &roots[1], 2 * GC_MIB, 16 * GC_KIB);
    for (int is_backup = 0; is_backup < 2; is_backup++) {
        if (is_backup) prepend(m, &roots[1], 512 * GC_KIB, 16 * GC_KIB);
        if (is_backup) gc_collect(m, GC_FULL);
        if (!is_backup) step_through_cycle(m), step_through_cycle(m);
        size_t left = room(plan_of(m));
        assert_in_range(rings_until_trace(m, roots), left / 3, left / 2 + 128 * GC_KIB);
        step_through_cycle(m);
    }
}

HEAP_TEST(the_full_room_is_the_most_since_the_last_trace, "heap=8M") {
    const lxr_triggers *triggers = &plan_of(m)->triggers;
    void *fixed = gc_fixed_alloc(m, 4 * GC_MIB);
    gc_collect(m, GC_FULL);
    assert_in_range(triggers->full_room, 3 * GC_MIB, 4 * GC_MIB);
    gc_fixed_free(m, fixed);
    gc_collect(m, GC_MINOR);
    assert_true(triggers->full_room > 7 * GC_MIB);
}

HEAP_TEST(a_pause_that_the_program_asks_for_starts_no_trace, "heap=4M,wastage=0") {
    rest(m);
    gc_collect(m, GC_MINOR);
    assert_true(in_phase(m, "idle"));
    paced_pause(m);
    assert_true(in_phase(m, "mark"));
}

/* ---- What ends one ---- */

HEAP_TEST(pauses_do_the_marking_that_the_thread_has_no_time_for, "heap=8M,survival=64K") {
    enum { CELLS = 4000, WORK_OF_A_PAUSE = 64 * 1024 / 64 };
    prepend(m, &roots[0], (size_t)CELLS * CELL, CELL);
    gc_collect(m, GC_FULL);
    while (!plan_of(m)->has_marked) gc_step(m);
    assert_true(gc_heap_of(m)->sizer.work_ns > 0);
    paced_pause(m);
    assert_int_equal(plan_of(m)->traced_bytes, CELL);
    size_t count = 0;
    for (; in_phase(m, "mark"); count++) {
        assert_true(count <= 2 * CELLS / WORK_OF_A_PAUSE);
        paced_pause(m);
    }
    assert_int_equal(count, 2 * CELLS / WORK_OF_A_PAUSE + 1);
}

HEAP_TEST(a_sweep_is_left_to_the_thread_until_a_second_pause_finds_it_undone, "heap=8M") {
    prepend(m, &roots[0], 10 * CELL, CELL);
    step_to(m, "sweep");
    paced_pause(m);
    assert_true(in_phase(m, "sweep"));
    paced_pause(m);
    assert_true(in_phase(m, "idle"));
}

HEAP_TEST(a_decrement_shades_an_object_that_has_moved_behind_the_marker, "heap=8M,verify=on") {
    prepend(m, &roots[0], 100 * CELL, CELL);
    roots[1] = new_box(m, 0);
    gc_collect(m, GC_FULL);
    while (gc_colour_of(m, roots[1]) != GC_BLACK) gc_step(m);
    gc_ref holder = gc_load(m, roots[0], 0), hidden = gc_load(m, holder, 0);
    gc_store(m, roots[1], 0, hidden);
    gc_store(m, holder, 0, NULL);
    paced_pause(m);
    assert_int_equal(gc_colour_of(m, hidden), GC_WHITE);
    step_through_cycle(m);
    assert_int_equal(traced_bytes(m), 100 * CELL + 32);
}

HEAP_TEST(a_step_sweeps_one_block, "heap=8M") {
    prepend(m, &roots[0], 10 * GC_BLOCK, GC_KIB);
    step_to(m, "sweep");
    assert_in_range(step_to(m, "idle"), 10, 15);
}

HEAP_TEST(a_trace_counts_what_is_promoted_meanwhile_and_not_what_counting_frees, "heap=8M") {
    prepend(m, &roots[0], 10 * CELL, CELL);
    prepend(m, &roots[1], 20 * CELL, CELL);
    gc_step(m);
    while (gc_background_has_work(&plan_of(m)->background)) gc_step(m);
    prepend(m, &roots[2], 40 * CELL, CELL);
    step_through_cycle(m);
    assert_int_equal(traced_bytes(m), 70 * CELL);

    /* The first list is black by the time that it dies, and the last still has grey cells. */
    roots[1] = roots[2] = NULL;
    prepend(m, &roots[1], 40 * CELL, CELL);
    gc_collect(m, GC_FULL);
    roots[3] = roots[0];
    roots[0] = NULL;
    size_t last = gc_watch(m, last_of(m, roots[3]));
    while (gc_colour_of(m, gc_watched(m, last)) != GC_BLACK) gc_step(m);
    roots[3] = NULL;
    gc_ref dead = gc_watched(m, last);
    paced_pause(m);
    assert_true(in_phase(m, "mark"));
    while (gc_watched(m, last)) gc_step(m);
    assert_false(gc_is_traced(&plan_of(m)->space, dead));
    step_through_cycle(m);
    assert_int_equal(traced_bytes(m), 40 * CELL);
}

HEAP_TEST(a_trace_frees_stuck_counts_and_leaves_their_places_clean, "heap=8M,verify=on") {
    gc_collect(m, GC_MINOR);
    size_t empty = held(m);
    for (int round = 0; round < 4; round++) {
        roots[0] = new_sized(m, GC_STUCK, round % 2 ? CELL : 20 * GC_KIB);
        gc_collect(m, GC_MINOR);
        assert_int_equal(count_of(m, roots[0]), 1);
        for (size_t i = 0; i < GC_STUCK; i++) gc_store(m, roots[0], i, roots[0]);
        step_through_cycle(m);
        assert_int_equal(count_of(m, roots[0]), GC_STUCK);
        gc_ref dead = roots[0];
        roots[0] = NULL;
        if (round < 2) step_through_cycle(m);
        if (round >= 2) gc_collect(m, GC_FULL);
        assert_int_equal(count_of(m, dead), 0);
        assert_int_equal(gc_count_of(&plan_of(m)->space, dead), 1); /* for the next to come */
        assert_int_equal(held(m), empty);
    }
}

/* ---- Backup traces ---- */

HEAP_TEST(a_backup_trace_forgets_the_trace_that_it_interrupts, "heap=8M,verify=on") {
    lxr *plan = plan_of(m);
    roots[1] = new_sized(m, 1, GC_BLOCK);
    prepend(m, &roots[2], 256 * GC_KIB, 16);
    gc_collect(m, GC_MINOR);
    roots[0] = new_box(m, 0);  /* alone in its block, which the trace therefore chooses */
    plan->survival = GC_BLOCK; /* so that a pause does not finish the marking */
    gc_step(m);
    gc_store(m, roots[1], 0, roots[0]);
    paced_pause(m);
    assert_true(plan->remembered.count && plan->deletions_shade && plan->is_behind);
    gc_store(m, roots[1], 0, NULL);
    gc_collect(m, GC_FULL);
    assert_int_equal(plan->grey.capacity + plan->remembered.capacity, 0);
    assert_false(plan->evacuates || plan->deletions_shade || plan->is_behind);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(count_of(m, roots[i]), 1);
        assert_false(gc_is_traced(&plan->space, roots[i]));
        assert_false(*gc_block_flags(&plan->space, roots[i]) & GC_BLOCK_CHOSEN);
    }
}

HEAP_TEST(a_backup_trace_forgets_a_sweep_that_was_pending, "heap=8M,verify=on") {
    lxr *plan = plan_of(m);
    rest(m);
    gc_ref neighbour = roots[1] = gc_alloc_pinned(m, 0, 0, 8);
    make_boxes(m, &roots[0], 3000);
    gc_collect(m, GC_MINOR);
    roots[0] = NULL;
    paced_pause(m);
    gc_lxr_decrement(plan, SIZE_MAX);
    assert_true(plan->space.unswept && plan->space.dead_large);
    gc_collect(m, GC_FULL);
    assert_false(plan->space.unswept || plan->space.dead_large);
    for (size_t block = 0; block < plan->space.block_end; block++)
        assert_int_equal(plan->space.flags[block], 0);
    assert_int_equal(count_of(m, neighbour), 1);
}

/* The viewer asks from inside the pause, so the test puts the plan in that state. */
HEAP_TEST(a_backup_trace_has_colours_too, "heap=8M,workers=1") {
    lxr *plan = plan_of(m);
    prepend(m, &roots[0], 2 * CELL, CELL);
    gc_collect(m, GC_FULL);
    gc_ref listed = gc_load(m, roots[0], 0), unmarked = new_box(m, 0);
    gc_worklist_push(&plan->space.markers.all->grey, listed);
    plan->phase = BACKUP_TRACE;
    assert_int_equal(gc_colour_of(m, roots[0]), GC_BLACK);
    assert_int_equal(gc_colour_of(m, listed), GC_GREY);
    assert_int_equal(gc_colour_of(m, unmarked), GC_WHITE);
    plan->phase = IDLE;
    gc_worklist_pop(&plan->space.markers.all->grey);
}

HEAP_TEST(the_room_after_a_backup_trace_is_that_of_the_resized_heap, "initial-heap=1M,heap=64M") {
    roots[0] = new_sized(m, 0, 4 * GC_MIB);
    gc_collect(m, GC_FULL);
    roots[0] = NULL;
    gc_collect(m, GC_FULL);
    assert_in_range(plan_of(m)->triggers.full_room, room(plan_of(m)), heap_size(m));
}

/* Each line of most of the heap has one small pinned object that lives. */
static void fragment(gc_mutator *m, gc_ref *list, size_t bytes) {
    for (size_t i = 0; i < bytes / GC_LINE; i++) {
        gc_ref pin = gc_alloc_pinned(m, 0, 1, 0);
        gc_init(m, pin, 0, *list);
        *list = pin;
        gc_alloc_pinned(m, 0, 0, GC_LINE - 24);
        if (i % GC_BLOCK_LINES == 0) gc_collect(m, GC_MINOR); /* so that no trace starts */
    }
}

/* Returns whether the trace that the sizer has asked for runs beside the program. */
static bool next_trace_is_concurrent(gc_mutator *m) {
    make_trace_due(m);
    for (int count = 0; gc_trace_is_due(gc_heap_of(m)); count++) {
        assert_true(count < 2);
        paced_pause(m);
        if (in_phase(m, "mark")) return step_through_cycle(m), true;
    }
    return false;
}

HEAP_TEST(traces_that_leave_the_heap_fragmented_earn_ever_more_backup_traces, "heap=1M") {
    rest(m);
    fragment(m, &roots[0], 800 * GC_KIB);
    gc_collect(m, GC_FULL);
    char traces[16] = "";
    for (size_t i = 0; i < 8; i++) traces[i] = next_trace_is_concurrent(m) ? 'c' : 'b';
    assert_string_equal(traces, "cbcbbbcb");

    roots[0] = NULL;
    for (size_t i = 0; i < 8; i++) traces[i] = next_trace_is_concurrent(m) ? 'c' : 'b';
    assert_string_equal(traces, "bbbbbbcc");
}
