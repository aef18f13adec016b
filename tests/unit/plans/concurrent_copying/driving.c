/* When a cycle starts, how allocation pays for it, and what a thread does that has no room. */
#include "collectors/concurrent_copying/concurrent_copying.h"
#include "tests/unit/plans/kit.h"

/* ---- Pacing. The collector thread rests, so the program has all the work to do. ---- */

static void expect_no_stall(gc_mutator *m, gc_ref *roots, size_t size) {
    step_through_cycle(m);
    roots[0] = gc_alloc(m, 0, 64, 0);
    prepend(m, &roots[2], 512 * GC_KIB, CELL);
    steady_run run = run_steadily(m, roots, 24 * GC_MIB, size);
    assert_int_equal(pauses(m, "stall"), 0);
    assert_in_range(run.cycles, 4, 16);
    assert_true(run.idle > 6 * GC_MIB && run.marking > run.cycles * 256 * GC_KIB);
    assert_true(pauses(m, "mark") >= 2 * (run.cycles - 1));
    assert_true(run.counted_work);
}

LOGGED_TEST(a_steady_program_pays_for_each_cycle_before_the_room_has_gone, "heap=8M") {
    expect_no_stall(m, roots, 512);
}

LOGGED_TEST(a_program_of_large_objects_pays_for_each_cycle_in_time, "heap=8M") {
    expect_no_stall(m, roots, 24 * GC_KIB);
}

LOGGED_TEST(the_first_cycle_starts_at_half_the_heap_and_is_at_first_left_alone, "heap=4M") {
    concurrent_copying *c = collector_of(m);
    gc_background_rest(&c->work);
    prepend(m, &roots[0], GC_MIB, CELL);
    while (in_phase(m, "idle")) make_garbage(m, GC_PAGE);
    assert_in_range(room_of(c), 2 * GC_MIB - GC_REGION, 2 * GC_MIB + GC_REGION);
    make_garbage(m, 128 * GC_KIB);
    assert_int_equal(pauses(m, "mark"), 0);
    make_garbage(m, 256 * GC_KIB);
    assert_true(pauses(m, "mark") > 0 && in_phase(m, "mark"));
}

HEAP_TEST(steps_come_closer_together_as_the_room_goes, "heap=8M") {
    const gc_pacer *pacer = &collector_of(m)->pacer;
    gc_budget *budget = &gc_heap_of(m)->budget;
    prepend(m, &roots[0], GC_MIB, GC_KIB);
    for (int steps = 0; steps < 3; steps++) gc_step(m);
    assert_int_equal(pacer->done, 2);
    size_t spacing = pacer->slice_at;
    gc_overdraw(budget, 4 * GC_MIB);
    gc_step(m);
    gc_refund(budget, 4 * GC_MIB);
    assert_in_range(pacer->slice_at, spacing / 3, spacing / 2);
}

static size_t start_room_after_using(gc_mutator *m, size_t bytes) {
    gc_budget *budget = &gc_heap_of(m)->budget;
    gc_step(m);
    gc_overdraw(budget, bytes);
    gc_step(m);
    gc_refund(budget, bytes);
    step_through_cycle(m);
    return collector_of(m)->pacer.start_room;
}

HEAP_TEST(the_next_cycle_starts_with_half_as_much_room_again_as_the_last_used, "heap=16M") {
    size_t room = room_of(collector_of(m));
    assert_int_equal(start_room_after_using(m, 6 * GC_MIB), 9 * GC_MIB);
    assert_in_range(start_room_after_using(m, 0), 6 * GC_MIB, 8 * GC_MIB);
    for (int cycle = 0; cycle < 4; cycle++) start_room_after_using(m, 0);
    assert_int_equal(start_room_after_using(m, 0), room / 4);
    assert_int_equal(start_room_after_using(m, 15 * GC_MIB), room - room / 4);
}

/* ---- Running out of room ---- */

LOGGED_TEST(only_a_request_that_cannot_be_met_stalls, "heap=8M") {
    enum { KEPT = 2000, BYTES = 1000 };
    gc_step(m);
    roots[0] = gc_alloc(m, 0, KEPT, 0);
    for (size_t i = 0; i < 32 * GC_MIB / BYTES; i++) {
        gc_ref obj = new_sized(m, 0, 8 + BYTES);
        gc_store(m, roots[0], i % KEPT, obj);
    }
    assert_null(gc_alloc(m, 0, 0, 7 * GC_MIB));
    assert_true(pauses(m, "mark") > 0);
    assert_int_equal(pauses(m, "stall"), 1);
}

static bool is_rationed(gc_mutator *m) { return collector_of(m)->rationed; }

LOGGED_TEST(a_stall_ends_as_soon_as_there_is_room, "initial-heap=2M,heap=4M") {
    gc_background_rest(&collector_of(m)->work);
    assert_int_equal(stall_until(m, 1, is_rationed).observed, 1);
    assert_int_equal(collections(m), 0);
    stall_until(m, 2, is_rationed);
    assert_int_equal(collections(m), 1);
    assert_int_equal(heap_size(m), 2 * GC_MIB);
    stall_until(m, 3, is_rationed);
    assert_int_equal(collections(m), 2);
    assert_true(heap_size(m) > 2 * GC_MIB);
    assert_false(is_rationed(m));
    assert_int_equal(pauses(m, "stall"), 3);
    gc_collect(m, GC_MINOR);
    assert_int_equal(pauses(m, "full"), 1);
    assert_int_equal(pauses(m, NULL), 4);
}

HEAP_TEST(the_heap_does_not_shrink_while_a_request_is_trying_to_fit, "initial-heap=2M,heap=4M") {
    stall_until(m, 0, is_rationed);
    assert_int_equal(heap_size(m), 4 * GC_MIB);
}

HEAP_TEST(a_stall_first_takes_the_cycle_under_way_further, "heap=4M") {
    gc_step(m);
    stall_until(m, 4, is_rationed);
    assert_int_equal(collections(m), 0);
    assert_false(in_phase(m, "idle"));
}

static bool has_no_tables(gc_mutator *m) { return !collector_of(m)->forwardings.all; }

/* One sixteenth of garbage is too little for an ordinary cycle. */
HEAP_TEST(the_last_resort_compacts_and_then_frees_the_tables, "heap=8M") {
    concurrent_copying *c = collector_of(m);
    gc_background_rest(&c->work);
    for (size_t i = 0; i < 32; i++) {
        prepend(m, &roots[0], GC_REGION / 16 * 15, GC_KIB);
        make_garbage(m, GC_REGION / 16);
    }
    scripted_request script = stall_until(m, 0, has_no_tables);
    assert_int_equal(c->regions.count, 30);
    assert_in_range(script.attempts, 4, 8);
    assert_true(script.observed >> (script.attempts - 1));
    assert_int_equal(c->choice, SPARSE_REGIONS);

    /* A region that is nearly empty is left alone by that last cycle. */
    roots[1] = new_box(m, 0);
    script = stall_until(m, 0, has_no_tables);
    assert_true(script.observed >> (script.attempts - 1));
}

HEAP_TEST(a_request_that_can_never_fit_compacts_nothing, "heap=4M") {
    prepend(m, &roots[0], GC_MIB, GC_KIB);
    gc_collect(m, GC_FULL);
    collector_of(m)->pacer.start_room = 0;
    assert_null(gc_alloc(m, 0, 0, 7 * GC_MIB / 2));
    assert_in_range(collections(m), 2, 3);
}

LOGGED_TEST(no_thread_takes_the_room_that_is_made_for_another, "heap=4M") {
    static atomic_bool has_allocated;
    concurrent_copying *c = collector_of(m);
    pthread_mutex_lock(&c->stall_lock);
    c->rationed = true;
    gc_thread *other = gc_spawn(m, GC_GLOBAL, allocate_and_tell, NULL, &has_allocated);
    AWAIT(m, has_allocated || pthread_mutex_trylock(&c->turnstile) ||
                 pthread_mutex_unlock(&c->turnstile));
    bool was_early = has_allocated;
    gc_collect(m, GC_FULL); /* which the waiting thread does not hold up */
    c->rationed = false;
    pthread_mutex_unlock(&c->stall_lock);
    gc_join(m, other);
    assert_false(was_early);
    assert_int_equal(pauses(m, "stall"), 1);
}

/* ---- Set-up ---- */

HEAP_TEST(pages_are_small_by_default, "heap=64M") { assert_false(gc_heap_of(m)->pages.is_huge); }

HEAP_TEST(pages_are_huge_on_request, "heap=64M,huge-pages=on") {
    assert_true(gc_heap_of(m)->pages.is_huge);
}

HEAP_TEST(the_work_list_grows_with_the_heap, "initial-heap=1M,heap=64M") {
    size_t capacity = collector_of(m)->stack.capacity;
    gc_budget_grow_to(&gc_heap_of(m)->budget, 16 * GC_MIB);
    gc_step(m);
    assert_int_equal(collector_of(m)->stack.capacity, 16 * capacity);
}
