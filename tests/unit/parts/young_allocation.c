/* The shared nursery between collections: where objects are born, the remembered set, and the plan
   for the next nursery. */
#include "tests/unit/parts/young_heap.h"

static size_t remembered(young_heap *y) {
    return ((gc_nursery_thread *)gc_local(y->m))->remembered.count +
           y->nursery.remembered.entries.count;
}

static size_t allocate_until_refused(young_heap *y, size_t size, bool young) {
    size_t count = 0;
    for (gc_ref obj; (obj = new_object(y, size, 0)); count++)
        assert_int_equal(is_young(y, obj), young);
    return count;
}

/* ---- Where objects are born ---- */

NURSERY_TEST(small_and_large_objects_alike_fill_the_nursery, .aging = false) {
    assert_int_equal(allocate_until_refused(y, GC_SMALL_BYTES, true), NURSERY / GC_SMALL_BYTES);
    collect_now(y);
    assert_int_equal(allocate_until_refused(y, LARGE_BYTES, true), NURSERY / LARGE_BYTES + 1);
    assert_null(new_object(y, 16, 0));
}

NURSERY_TEST(an_object_that_is_born_old_is_remembered_whole_if_it_has_slots, .aging = false) {
    assert_false(is_young(y, new_pinned(y, GC_SMALL_BYTES, 0)));
    assert_int_equal(remembered(y), 0);
    nursery->old.large = NULL;
    gc_ref old = new_object(y, LARGE_BYTES, 5);
    assert_true(!is_young(y, old) && remembered(y) == 1);
    gc_slots(old)[4] = new_object(y, 16, 0);
    collect_now(y);
    assert_true(is_in_region(y, gc_slots(old)[4]));
}

NURSERY_TEST(pretenuring_lasts_for_the_planned_bytes_and_leaves_nothing_young, .aging = true) {
    gc_ref *root = add_root(y->heap, new_object(y, 32, 0));
    nursery->policy.pretenure_bytes = 4 * GC_BLOCK;
    fill_and_collect(y);
    assert_true(is_in_region(y, *root) && !nursery->blocks.count);

    assert_int_equal(allocate_until_refused(y, GC_KIB, false), 4 * GC_BLOCK / GC_KIB);
    collect_now(y);
    assert_int_equal(allocate_until_refused(y, GC_KIB, true), NURSERY / GC_KIB);

    nursery->policy.pretenure_bytes = 3 * LARGE_BYTES;
    collect_now(y);
    assert_int_equal(allocate_until_refused(y, LARGE_BYTES, false), 3);
}

/* ---- The remembered set ---- */

NURSERY_TEST(only_an_old_slot_that_comes_to_name_a_young_object_is_remembered, .aging = false) {
    gc_ref old = new_pinned(y, 32, 3);
    collect_now(y);
    gc_ref young = new_object(y, 32, 3), young_large = new_object(y, LARGE_BYTES, 3);
    store(y, young, 0, young);
    store(y, young_large, 0, young);
    store(y, old, 0, old);
    assert_int_equal(remembered(y), 0);
    store(y, old, 0, young);
    store(y, old, 0, young_large);
    assert_int_equal(remembered(y), 1);

    gc_ref values[] = {young, old, young_large};
    gc_remembering_copy_barrier(y->m, young_large, gc_slots(young_large), values, 3);
    assert_int_equal(remembered(y), 1);
    gc_remembering_copy_barrier(y->m, old, gc_slots(old), values, 3);
    assert_int_equal(remembered(y), 2);
}

static size_t stores_until_a_collection_is_asked_for(young_heap *y) {
    gc_ref old = new_pinned(y, 16, 1), young = new_object(y, 16, 0);
    while (!(y->m->signals & GC_SIGNAL_COLLECT)) {
        gc_slots(old)[0] = NULL;
        store(y, old, 0, young);
    }
    return remembered(y);
}

/* A thread hands over 1,024 entries at a time. */
NURSERY_TEST(a_remembered_set_may_take_a_32nd_of_the_heap, .aging = false) {
    y->heap->budget.size = 2 * GC_MIB;
    assert_int_equal(stores_until_a_collection_is_asked_for(y), 2 * GC_MIB / 32 / 8 + 1024);
}

NURSERY_TEST(bounded_pauses_bound_the_remembered_set_of_a_large_heap, .bounds_pauses = true) {
    y->heap->budget.size = 64 * GC_MIB;
    assert_int_equal(stores_until_a_collection_is_asked_for(y), GC_MOST_REMEMBERED + 1024);
}

/* ---- Around a trace of the whole heap ---- */

static void assert_empty(young_heap *y) {
    gc_nursery *nursery = &y->nursery;
    assert_true(!nursery->young_bytes && !nursery->aged_bytes && !nursery->blocks.count);
    assert_true(!remembered(y) && !y->large.young && !nursery->cheney.limit);
}

/* Leaves a run that is being promoted into, an aged object, new ones and a remembered slot. */
static gc_ref *use_everything(young_heap *y) {
    gc_ref *root = add_root(y->heap, new_object(y, 32, 2));
    collect_now(y);
    store(y, *root, 0, new_object(y, 32, 0));
    fill_and_collect(y);
    store(y, *root, 1, new_object(y, LARGE_BYTES, 0));
    new_object(y, 32, 0);
    flush_young_heap(y);
    return gc_slots(*root);
}

NURSERY_TEST(promoting_all_leaves_the_nursery_empty, .aging = true) {
    gc_ref *slots = use_everything(y);
    gc_nursery_promote_all(nursery, &(gc_cycle){.heap = y->heap});
    assert_true(is_in_region(y, slots[0]) && !is_young(y, slots[1]));
    assert_empty(y);
}

static void adopt(void *y, char *block) {
    gc_region_adopt_whole(&((young_heap *)y)->region, block);
}

NURSERY_TEST(handing_the_blocks_over_leaves_the_nursery_empty, .aging = true) {
    gc_ref *slots = use_everything(y), aged = slots[0];
    gc_nursery_hand_over(nursery, adopt);
    assert_true(slots[0] == aged && is_in_region(y, aged) && !is_young(y, slots[1]));
    assert_empty(y);
}

NURSERY_TEST(after_a_full_trace_the_heap_is_sized_with_room_for_the_nursery, .aging = false) {
    gc_budget *budget = &y->heap->budget;
    gc_cycle cycle = {y->heap, .outcome = GC_FOUND_ALL};
    assert_false(gc_nursery_wants_full(nursery, 0));
    gc_overdraw(budget, gc_budget_room(budget) - NURSERY);
    assert_true(gc_nursery_wants_full(nursery, 0) && !gc_nursery_wants_full(nursery, NURSERY));
    assert_false(collect_now(y).resized);
    assert_true(gc_nursery_wants_full(nursery, 0));

    gc_nursery_plan(nursery, &cycle, 0);
    assert_true(cycle.resized && cycle.reserve_bytes == NURSERY);
    assert_false(gc_nursery_wants_full(nursery, 0)); /* another would free no more */
    assert_in_range(nursery->policy.nursery_limit, NURSERY / 2, NURSERY - GC_BLOCK);
}

NURSERY_TEST(large_roots_grow_the_heap_at_once_for_a_nursery_and_its_survivors, 32 * GC_MIB,
             .aging = false) {
    gc_budget *budget = &y->heap->budget;
    gc_cycle minor = {y->heap, .outcome = GC_FOUND_YOUNG};
    budget->limit = 1024 * GC_MIB;
    budget->size = GC_MIB / 2;
    nursery->result.root_bytes = nursery->policy.smallest / 2;
    gc_nursery_plan(nursery, &minor, 0);
    assert_int_equal(budget->size, GC_MIB / 2);
    nursery->result.root_bytes = 5 * GC_MIB;
    gc_nursery_plan(nursery, &minor, 0);
    assert_in_range(gc_budget_room(budget), 20 * GC_MIB, 20 * GC_MIB + GC_PAGE);
}

/* ---- Its rules ---- */

static void leave_a_block(const void *argument) {
    young_heap *y = (young_heap *)argument;
    new_object(y, 16, 0);
    gc_check_spaces(y->heap);
}

NURSERY_TEST(the_verifier_reports_a_nursery_that_a_collection_left_in_use, .aging = false) {
    expect_of_child(leave_a_block, y, "left the nursery or its remembered set in use");
}

NURSERY_TEST(each_part_claims_its_bit_of_the_header, .aging = false) {
    static const unsigned bits[] = {GC_KEPT, GC_AGED, GC_DROPPED};
    for (size_t i = 0; i < LENGTH(bits); i++)
        assert_non_null(y->heap->spaces.bit_owners[__builtin_ctz(bits[i])]);
}
