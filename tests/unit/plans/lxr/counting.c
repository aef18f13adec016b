/* What counting does by itself, with no trace. */
#include "lxr_kit.h"

enum { LARGE = 20 * 1024 };

/* ---- The counts ---- */

static void expect_exact_counts(gc_mutator *m, gc_ref *roots, gc_collection kind) {
    static const size_t sizes[] = {CELL, LARGE};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        roots[0] = gc_alloc(m, 0, GC_STUCK + 1, 0);
        roots[1] = new_sized(m, 0, sizes[i]);
        for (size_t slots = 0; slots <= GC_STUCK; slots++) {
            for (int twice = 0; twice < 2; twice++) {
                gc_collect(m, kind);
                assert_int_equal(count_of(m, roots[0]), 1);
                assert_int_equal(count_of(m, roots[1]), gc_min(1 + slots, GC_STUCK));
            }
            gc_store(m, roots[0], slots, roots[1]);
        }
        for (size_t slot = 0; slot <= GC_STUCK; slot++) gc_store(m, roots[0], slot, NULL);
        gc_collect(m, kind);
        assert_int_equal(count_of(m, roots[1]), kind == GC_FULL ? 1 : GC_STUCK);
    }
}

HEAP_TEST(a_count_is_the_number_of_roots_and_slots_until_it_sticks, "heap=8M,verify=on") {
    expect_exact_counts(m, roots, GC_MINOR);
}

HEAP_TEST(a_backup_trace_leaves_exact_counts, "heap=8M,verify=on") {
    expect_exact_counts(m, roots, GC_FULL);
}

HEAP_TEST(a_root_that_a_backup_trace_counted_is_decremented_later, "heap=8M") {
    size_t watch = gc_watch(m, roots[0] = new_box(m, 0));
    gc_collect(m, GC_FULL);
    roots[0] = NULL;
    gc_collect(m, GC_MINOR);
    assert_null(gc_watched(m, watch));
}

HEAP_TEST(what_a_weak_table_names_is_left_to_a_trace, "heap=8M") {
    roots[0] = new_box(m, 0);
    roots[1] = gc_ephemeron_new(m, 0, roots[0], NULL);
    for (int is_backup = 0; is_backup < 2; is_backup++) {
        gc_collect(m, is_backup ? GC_FULL : GC_MINOR);
        assert_int_equal(count_of(m, roots[0]), GC_STUCK);
        assert_int_equal(count_of(m, roots[1]), GC_STUCK);
    }
}

HEAP_TEST(only_the_first_store_to_a_slot_of_an_old_object_is_logged, "heap=8M") {
    lxr_thread *own = gc_local(m);
    roots[0] = new_box(m, 0);
    gc_store(m, roots[0], 0, roots[0]);
    assert_int_equal(entry_count(&own->log), 0);
    for (int pause = 0; pause < 2; pause++) {
        gc_collect(m, pause ? GC_FULL : GC_MINOR);
        gc_store(m, roots[0], 1, roots[0]);
        gc_store(m, roots[0], 1, NULL);
        gc_lxr_log(m, roots[0], gc_slots(roots[0]) + 1); /* as a thread that lost the race does */
        assert_int_equal(entry_count(&own->log), 1);
    }
}

HEAP_TEST(a_long_log_brings_a_pause_though_nothing_is_allocated, "heap=64M,survival=256K") {
    enum { MOST_ENTRIES = 256 * 1024 / 4 / sizeof(log_entry) };
    rest(m);
    roots[0] = gc_alloc(m, 0, 2 * (size_t)MOST_ENTRIES, 0);
    gc_collect(m, GC_MINOR);
    uint64_t before = collections(m);
    size_t stores = 0;
    for (; collections(m) == before; gc_safepoint(m)) {
        assert_true(stores < gc_ref_count(roots[0]));
        gc_store(m, roots[0], stores++, roots[0]);
    }
    assert_true(stores >= MOST_ENTRIES);
}

/* ---- Freeing ---- */

HEAP_TEST(counting_frees_old_lists_and_their_memory_but_no_ring, "heap=32M,verify=on") {
    lxr *plan = plan_of(m);
    gc_collect(m, GC_MINOR);
    size_t empty = held(m), bytes = 64 * GC_KIB + 3 * (size_t)LARGE;
    for (int round = 0; round < 2; round++) {
        prepend(m, &roots[0], 64 * GC_KIB, 512);
        prepend(m, &roots[0], 3 * (size_t)LARGE, LARGE);
        for (int dead = 0; dead < 2; dead++) new_sized(m, 0, LARGE);
        gc_collect(m, round ? GC_FULL : GC_MINOR);
        assert_int_equal(plan->old_bytes, bytes);
        roots[0] = NULL;
        gc_collect(m, GC_MINOR);
        assert_int_equal(plan->dead_bytes, bytes);
        assert_int_equal(plan->old_bytes, 0);
        assert_int_equal(held(m), empty);
    }
    make_ring(m, &roots[0], 2 * CELL, CELL);
    gc_collect(m, GC_MINOR);
    roots[0] = NULL;
    gc_collect(m, GC_MINOR);
    assert_int_equal(plan->old_bytes, 2 * CELL);
}

HEAP_TEST(survivors_that_overflow_the_work_list_are_counted, "heap=2M,verify=on,worklist=4") {
    make_mixed_tree(m, roots);
    gc_collect(m, GC_MINOR);
    for (size_t i = 0; i < gc_ref_count(roots[0]); i++)
        assert_true(count_of(m, last_of(m, gc_load(m, roots[0], i))) > 0);
}

HEAP_TEST(a_large_array_is_promoted_once_however_many_pieces_it_has, "heap=8M") {
    roots[0] = gc_alloc(m, 0, 3000, 0);
    gc_collect(m, GC_MINOR);
    assert_int_equal(plan_of(m)->promoted_bytes, 8 * 3001);
    assert_true(gc_large_of(roots[0])->flags); /* so that later pauses look no further */
}

HEAP_TEST(the_lines_of_dead_objects_are_free_but_not_those_that_others_reach, "heap=8M,verify=on") {
    enum { LINES = 4, OBJECTS = GC_BLOCK / GC_LINE / LINES };
    roots[0] = gc_alloc(m, 0, 2000, 0);
    for (size_t i = 0; i < OBJECTS; i++) {
        gc_ref obj = new_sized(m, 0, LINES * GC_LINE);
        gc_store(m, roots[0], i, obj);
    }
    gc_collect(m, GC_MINOR);
    assert_int_equal(plan_of(m)->space.region.recyclable_bytes, 0);
    for (size_t i = 0; i < OBJECTS; i += 2) gc_store(m, roots[0], i, NULL);
    gc_collect(m, GC_MINOR);
    assert_int_equal(plan_of(m)->space.region.recyclable_bytes, GC_BLOCK / 2);
}

HEAP_TEST(a_block_is_charged_for_its_counts_and_its_log_bits, "heap=8M") {
    size_t empty = charged(m), bit_for_each_word = GC_BLOCK / 64;
    new_box(m, 0);
    assert_int_equal(charged(m) - empty, GC_BLOCK_COST + 4 * bit_for_each_word + 1);
}

static void drop_old_boxes(gc_mutator *m, gc_ref *roots, size_t count) {
    make_boxes(m, &roots[0], count);
    gc_collect(m, GC_MINOR);
    for (size_t i = 0; i < count; i++) gc_store(m, roots[0], i, NULL);
}

HEAP_TEST(a_paced_pause_leaves_many_decrements_for_later_and_charges_for_them, "heap=32M") {
    enum { MANY = 10000 };
    lxr *plan = plan_of(m);
    rest(m);
    drop_old_boxes(m, roots, MANY);
    paced_pause(m);
    assert_true(plan->decrements.count >= MANY && gc_background_has_work(&plan->background));
    assert_true(plan->charged_bytes >= MANY * sizeof(gc_ref));
    catch_up(m);
    assert_int_equal(plan->old_bytes, 8 * (1 + MANY));
    paced_pause(m);
    assert_true(plan->charged_bytes < GC_KIB);

    drop_old_boxes(m, roots, MANY);
    paced_pause(m);
    gc_collect(m, GC_FULL);
    assert_true(plan->charged_bytes < GC_KIB);
    assert_false(gc_background_has_work(&plan->background));
}

HEAP_TEST(the_thread_does_the_decrements_while_the_program_sleeps, "heap=32M") {
    drop_old_boxes(m, roots, 1000);
    paced_pause(m);
    AWAIT(m, !gc_background_has_work(&plan_of(m)->background));
    assert_int_equal(plan_of(m)->old_bytes, 8 * 1001);
}

HEAP_TEST(a_little_freeing_is_done_in_the_pause, "heap=32M") {
    rest(m);
    drop_old_boxes(m, roots, 1);
    paced_pause(m);
    assert_int_equal(plan_of(m)->old_bytes, 16);
}

LOGGED_TEST(allocation_helps_a_thread_that_has_fallen_behind, "heap=32M") {
    rest(m);
    drop_old_boxes(m, roots, 1000);
    paced_pause(m);
    make_garbage(m, 2 * GC_BLOCK);
    assert_int_equal(pauses(m, "decrement"), 0);
    paced_pause(m);
    make_garbage(m, 2 * GC_BLOCK);
    assert_int_equal(pauses(m, "decrement"), 2);
}

/* ---- Young survivors ---- */

static bool survivor_moves(gc_mutator *m, gc_ref *root) {
    gc_ref young = *root = new_box(m, 0);
    gc_collect(m, GC_MINOR);
    return *root != young;
}

HEAP_TEST(young_survivors_move_unless_most_of_them_survive, "heap=32M,survival=512K") {
    assert_true(survivor_moves(m, &roots[0]));
    prepend(m, &roots[1], 256 * GC_KIB, GC_KIB);
    gc_collect(m, GC_MINOR);
    assert_false(survivor_moves(m, &roots[0]));
    make_garbage(m, 4 * GC_MIB);
    assert_true(survivor_moves(m, &roots[0]));
}

HEAP_TEST(a_pinned_survivor_stays_and_the_others_are_packed, "heap=32M") {
    gc_ref pinned = roots[0] = gc_alloc_pinned(m, 0, 0, 8);
    gc_collect(m, GC_MINOR);
    assert_ptr_equal(roots[0], pinned);
    for (size_t i = 0; i < 32; i++) {
        prepend(m, &roots[1], CELL, CELL);
        make_garbage(m, 4 * GC_KIB);
    }
    gc_collect(m, GC_MINOR);
    for (gc_ref cell = roots[1], next; (next = gc_load(m, cell, 0)); cell = next)
        assert_ptr_equal(next, (char *)cell + CELL);
}

LOGGED_TEST(what_pauses_copy_and_take_from_the_log_is_counted_exactly, "heap=32M") {
    for (size_t i = 0; i < 20; i++) {
        prepend(m, &roots[0], 3 * GC_KIB, 3 * GC_KIB);
        prepend(m, &roots[0], CELL, CELL);
        make_garbage(m, 8 * GC_KIB);
    }
    gc_collect(m, GC_MINOR);
    gc_collect(m, GC_MINOR);
    assert_int_equal(gc_heap_of(m)->events->work[GC_WORK_COPIED_BYTES], 20 * (3 * GC_KIB + CELL));

    gc_store(m, roots[0], 0, NULL);
    gc_collect(m, GC_MINOR);
    assert_int_equal(gc_heap_of(m)->events->work[GC_WORK_REMEMBERED_SLOTS], 1);
    assert_int_equal(pauses(m, "minor"), 3);
    assert_int_equal(nth_event(log_of_test, LOG_COLLECTION, "minor", 0).b,
                     20 * (3 * GC_KIB + CELL));
}

HEAP_TEST(the_work_list_grows_with_the_heap, "initial-heap=1M,heap=64M,workers=1") {
    const gc_worklist *list = &plan_of(m)->space.markers.all->grey;
    size_t capacity = list->capacity;
    gc_budget_grow_to(&gc_heap_of(m)->budget, 16 * GC_MIB);
    gc_collect(m, GC_MINOR);
    assert_int_equal(list->capacity, 16 * capacity);
}

/* ---- verify=on ---- */

static void spoil_counts(const void *looks_young) {
    world *w = open_world("heap=4M,verify=on");
    prepend(w->m, &w->roots[0], 2 * CELL, CELL);
    gc_collect(w->m, GC_MINOR);
    gc_ref child = gc_load(w->m, w->roots[0], 0);
    if (*(const bool *)looks_young)
        child->state &= ~GC_LXR_OLD;
    else
        gc_set_has_count(&plan_of(w->m)->space, child, false);
    gc_collector.check(w->heap);
}

TEST(verify_finds_counts_that_do_not_fit_the_objects) {
    expect_of_child(spoil_counts, &(bool){true}, "has a count but looks young");
    expect_of_child(spoil_counts, &(bool){false}, "names an object with no count");
}
