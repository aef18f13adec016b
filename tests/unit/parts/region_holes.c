/* The mark-region space's holes: how the sweeps make them, and who gets them. */
#include "tests/unit/parts/bare_region.h"

/* Its holes are lines 0 to 1, 3 to 66, and 68 on. */
static char *block_with_three_holes(gc_region_space *region) {
    char *block = gc_region_take_block(region);
    survivor_at(region, block + 2 * GC_LINE, 16);
    survivor_at(region, block + 67 * GC_LINE, 16);
    gc_region_sweep(region);
    return block;
}

static char *room_for(gc_region_space *region, gc_region_allocator *allocator, size_t size) {
    return gc_region_find_room(region, allocator, size, 0).start;
}

/* ---- Allocation ---- */

REGION_TEST(holes_that_a_thread_has_not_reached_pass_to_the_next) {
    gc_region_allocator first = {0}, second = {0};
    char *block = block_with_three_holes(region);
    assert_ptr_equal(room_for(region, &first, 16), block);
    assert_int_equal(region->recyclable_bytes, 0);
    for (int i = 0; i < 2; i++) gc_region_flush(region, &first);
    assert_int_equal(region->recyclable_bytes, GC_BLOCK - 4 * GC_LINE);
    assert_ptr_equal(room_for(region, &second, 16), block + 3 * GC_LINE);
    assert_ptr_equal(room_for(region, &second, 16), block + 68 * GC_LINE);
    gc_region_flush(region, &second);
    assert_ptr_equal(room_for(region, &first, 16), block + GC_BLOCK);
}

REGION_TEST(a_medium_object_moves_a_thread_on_only_if_that_wastes_little) {
    gc_region_allocator allocator = {0};
    gc_span hole;
    char *block = block_with_three_holes(region);
    assert_true(gc_region_next_hole(region, &allocator, 2 * GC_LINE, GC_LINE, &hole));
    assert_false(gc_region_next_hole(region, &allocator, 2000, 8 * GC_LINE + 8, &hole));
    assert_true(gc_region_next_hole(region, &allocator, 2000, 8 * GC_LINE, &hole));
    assert_span(hole, block + 3 * GC_LINE, block + 67 * GC_LINE);
}

REGION_TEST(with_no_free_block_a_medium_object_goes_to_the_first_hole_that_fits) {
    gc_region_allocator allocator = {0};
    char *block = block_with_three_holes(region);
    leave_room(heap, 0);
    for (size_t i = 0; i < 2; i++)
        assert_ptr_equal(gc_region_overflow(region, &allocator, 4096), block + 384 + i * 4096);
    assert_ptr_equal(gc_region_overflow(region, &allocator, 8192), block + 68 * GC_LINE);
    assert_ptr_equal(gc_region_overflow(region, &allocator, 8192), block + 132 * GC_LINE);
    assert_null(gc_region_overflow(region, &allocator, 8192));
}

static char *pin(gc_region_space *region, gc_region_allocator *allocator, size_t size) {
    gc_request request = request_for(size, 0);
    request.pinned = true;
    return (char *)gc_region_allocate(region, allocator, NULL, &request);
}

REGION_TEST(the_longest_overflow_that_was_left_serves_the_next_thread_until_a_sweep) {
    gc_region_allocator first = {0}, second = {0}, third = {0};
    char *longer = pin(region, &first, 16), *shorter = pin(region, &second, 32);
    gc_region_flush(region, &first);
    gc_region_flush(region, &second);
    assert_ptr_equal(pin(region, &third, 16), longer + 16);
    assert_ptr_equal(pin(region, &second, 16), shorter + GC_BLOCK);

    gc_region_flush(region, &third);
    gc_region_sweep(region);
    assert_ptr_equal(pin(region, &first, 16), longer);
}

REGION_TEST(promoting_into_a_block_takes_it_off_the_list_for_evacuation) {
    block_with_three_holes(region);
    region->blocks[0].live_bytes = 32;
    gc_region_allocator allocator = {0};
    room_for(region, &allocator, 16);
    assert_int_equal(region->blocks[0].live_bytes, 32);
    allocator.promotes = true;
    room_for(region, &allocator, 16);
    assert_int_equal(region->blocks[0].live_bytes, 0);
}

/* ---- The sweep ---- */

REGION_TEST(a_sweep_that_keeps_marks_offers_the_holes_of_old_and_new_blocks_alike) {
    gc_region_allocator allocator = {0};
    block_with_three_holes(region);
    char *used = block_with_three_holes(region), *full = gc_region_take_block(region);
    for (size_t at = 0; at < GC_BLOCK; at += 4096) survivor_at(region, full + at, 4096);
    gc_region_sweep(region);
    assert_int_equal(region->recyclable_bytes, 2 * (GC_BLOCK - 2 * GC_LINE));

    allocator.block = &region->blocks[gc_region_block_of(region, used)];
    survivor_at(region, room_for(region, &allocator, 16), 16);
    region->keeps_marks = true;
    gc_region_sweep(region);
    assert_int_equal(region->recyclable_bytes, 2 * GC_BLOCK - 5 * GC_LINE);
    leave_room(heap, 0);
    size_t holes = 0;
    for (allocator.block = NULL; room_for(region, &allocator, 16);) holes++;
    assert_int_equal(holes, 6);
}

REGION_TEST(only_under_verify_does_a_sweep_poison_all_that_is_not_a_survivor) {
    for (int verify = 0; verify <= 1; verify++) {
        heap->settings.verify = verify;
        char *block = gc_region_take_block(region), *dead = gc_region_take_block(region);
        survivor_at(region, block + 16, 16);
        survivor_at(region, block + 48, 16);
        gc_region_sweep(region);
        for (size_t at = 0; at < 96; at += 8)
            assert_int_equal(gc_is_poisoned(block + at), verify && at / 16 != 1 && at / 16 != 3);
        assert_int_equal(gc_is_poisoned(block + GC_BLOCK - 8), verify);
        assert_int_equal(gc_is_poisoned(dead), verify);
    }
}

MEMORY_TEST(freed_blocks_all_go_back_in_whatever_order_they_come) {
    static const size_t order[] = {1, 2, 0, 5, 4, 7};
    char *blocks[8];
    for (size_t i = 0; i < 8; i++) blocks[i] = gc_take_block(heap, GC_SPACE_OWN, GC_BLOCK + 100);
    gc_freed_blocks freed = {heap, .block_cost = GC_BLOCK + 100};
    heap->settings.verify = true;
    for (size_t i = 0; i < LENGTH(order); i++) gc_free_block(&freed, blocks[order[i]]);
    for (int i = 0; i < 2; i++) gc_give_back_blocks(&freed);
    assert_int_equal(heap->budget.charged, 2 * (GC_BLOCK + 100));
    for (size_t i = 0; i < 8; i++) {
        assert_int_equal(kind_at(heap, blocks[i]), i == 3 || i == 6 ? GC_SPACE_OWN : GC_SPACE_NONE);
        assert_int_equal(gc_is_poisoned(blocks[i]), i != 3 && i != 6);
    }
}

/* ---- Conservative roots ---- */

REGION_TEST(an_address_leads_to_a_survivor_or_a_new_object_and_in_free_memory_to_none) {
    gc_region_allocator allocator = {0};
    heap->settings.roots = GC_ROOTS_CONSERVATIVE;
    char *block = gc_region_take_block(region);
    gc_ref old = survivor_at(region, block + 2 * GC_LINE, 10 * GC_LINE);
    survivor_at(region, block + 20 * GC_LINE, 16);
    write_object(block + 21 * GC_LINE, 16, 0);
    gc_region_sweep(region);
    write_object(room_for(region, &allocator, 16), 2 * GC_LINE, 0);
    char *hole = room_for(region, &allocator, 16);
    gc_ref first = write_object(hole, 200, 0), second = write_object(hole + 200, 200, 0);

    gc_space *space = &region->space;
    assert_ptr_equal(gc_region_holder(space, hole - 1, NULL), old);
    assert_ptr_equal(gc_region_holder(space, hole + 199, old), first);
    assert_ptr_equal(gc_region_holder(space, hole + 200, first), second);
    assert_ptr_equal(gc_region_holder(space, hole + 399, NULL), second);
    assert_null(gc_region_holder(space, hole + 400, second));
    assert_null(gc_region_holder(space, block + 21 * GC_LINE, second));
}

/* ---- Beside the program ---- */

static gc_swept_lines sweep_concurrently(gc_region_space *region) {
    gc_swept_lines found = {0};
    gc_region_begin_sweep(region);
    assert_true(!region->recyclable && !region->recyclable_bytes);
    for (size_t steps = region->block_count; steps; steps--) {
        assert_non_null(region->unswept);
        gc_region_sweep_some(region, 1, &found);
    }
    assert_null(region->unswept);
    return found;
}

REGION_TEST(a_concurrent_cycle_keeps_what_it_marks_and_what_was_given_out_meanwhile) {
    gc_region_allocator allocator = {0};
    assert_true(gc_region_init_concurrent(region));
    const gc_region_tables next = gc_region_next_tables(region);
    size_t idle = heap->budget.charged;
    char *block = block_with_three_holes(region);
    assert_int_equal(heap->budget.charged - idle, GC_BLOCK_COST + GC_BLOCK_LINES);
    gc_ref dying = (gc_ref)(block + 2 * GC_LINE), lasting = (gc_ref)(block + 67 * GC_LINE);
    gc_region_clear_marks(region);

    gc_region_begin_marking(region);
    gc_ref born = write_object(room_for(region, &allocator, 16), 16, 0);
    gc_region_flush(region, &allocator);
    mark_with_lines(&next, lasting);
    assert_true(gc_region_is_black(&next, born) && gc_region_is_black(&next, lasting));
    assert_false(gc_region_is_black(&next, dying));
    heap->settings.verify = true;
    gc_swept_lines found = sweep_concurrently(region);
    assert_true(found.kept_bytes == GC_LINE && found.new_bytes == 2 * GC_LINE);
    assert_true(gc_is_poisoned(dying) && !gc_is_poisoned(lasting) && !gc_is_poisoned(born));
    assert_span(gc_region_find_room(region, &allocator, 16, 0), (char *)dying, (char *)lasting);
    gc_region_flush(region, &allocator);

    gc_region_begin_marking(region);
    assert_false(gc_region_is_black(&next, lasting));
    found = sweep_concurrently(region);
    assert_true(!found.kept_bytes && !found.new_bytes && heap->budget.charged == idle);
}

REGION_TEST(a_spare_overflow_outlasts_neither_end_of_concurrent_marking) {
    gc_region_allocator allocator = {0};
    assert_true(gc_region_init_concurrent(region));
    char *before = pin(region, &allocator, 16);
    gc_region_flush(region, &allocator);
    gc_region_begin_marking(region);
    assert_ptr_equal(pin(region, &allocator, 16), before + GC_BLOCK);
    gc_region_flush(region, &allocator);
    gc_region_begin_sweep(region);
    assert_ptr_equal(pin(region, &allocator, 16), before + 2 * GC_BLOCK);
}

REGION_TEST(blocks_that_are_adopted_during_marking_are_black_and_otherwise_white) {
    assert_true(gc_region_init_concurrent(region));
    const gc_region_tables next = gc_region_next_tables(region);
    gc_freed_blocks freed = {heap, .block_cost = region->block_cost};
    for (int is_marking = 0; is_marking <= 1; is_marking++) {
        if (is_marking) gc_region_begin_marking(region);
        char *whole = gc_take_block(heap, GC_SPACE_NURSERY, region->block_cost);
        char *sparse = gc_take_block(heap, GC_SPACE_NURSERY, region->block_cost);
        gc_ref obj = survivor_at(region, sparse + GC_BLOCK - 16, 16);
        gc_region_adopt_survivors(region, sparse, &freed);
        gc_region_adopt_whole(region, whole);
        assert_int_equal(gc_region_is_black(&next, obj), is_marking);
        assert_int_equal(gc_region_is_black(&next, (gc_ref)whole), is_marking);
        assert_false(gc_region_is_black(&next, (gc_ref)sparse));
    }
    assert_int_equal(sweep_concurrently(region).new_bytes, GC_LINE + GC_BLOCK);
    assert_int_equal(region->recyclable_bytes, GC_BLOCK - GC_LINE);
}

REGION_TEST(marking_that_is_abandoned_leaves_nothing_black) {
    gc_region_allocator allocator = {0};
    assert_true(gc_region_init_concurrent(region));
    gc_region_begin_marking(region);
    room_for(region, &allocator, 16);
    gc_region_abandon_marking(region);
    room_for(region, &allocator, 16);
    gc_region_begin_marking(region);
    assert_int_equal(sweep_concurrently(region).new_bytes, 0);
}
