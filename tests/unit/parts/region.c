/* The mark-region space. */
#include "tests/unit/parts/bare_region.h"

MEMORY_TEST(holes_are_the_runs_of_unmarked_lines) {
    gc_region_space region;
    gc_region_allocator allocator = {0};
    assert_true(gc_region_init(&region, heap));
    size_t idle = heap->budget.charged;
    char *block = gc_region_take_block(&region);
    gc_region_take_block(&region);
    survivor_at(&region, block + 3 * GC_LINE - 8, 16);
    survivor_at(&region, block + 10 * GC_LINE, 3 * GC_LINE);
    gc_region_sweep(&region);

    assert_int_equal(heap->budget.charged - idle, GC_BLOCK_COST);
    assert_int_equal(region.recyclable_bytes, GC_BLOCK - 5 * GC_LINE);
    assert_span(gc_region_find_room(&region, &allocator, 16, 0), block, block + 2 * GC_LINE);
    /* Too big for the next hole, which is kept for smaller objects. */
    assert_span(gc_region_find_room(&region, &allocator, 1000, 0), block + GC_BLOCK,
                block + GC_BLOCK + 1000);
    assert_span(gc_region_find_room(&region, &allocator, 16, 0), block + 4 * GC_LINE,
                block + 10 * GC_LINE);
    assert_span(gc_region_find_room(&region, &allocator, 16, 0), block + 13 * GC_LINE,
                block + GC_BLOCK);
    gc_region_destroy(&region);
}

MEMORY_TEST(kept_marks_stay_and_only_new_blocks_are_evacuated) {
    gc_region_space region;
    gc_cycle cycle = {.heap = heap};
    assert_true(gc_region_init(&region, heap));
    gc_ref old = survivor_at(&region, gc_region_take_block(&region), 16);
    gc_region_sweep(&region);
    gc_ref young = write_object(gc_region_take_block(&region), 16, 1), root = young;

    gc_region_prepare(&region, &cycle, GC_KEEP_MARKS);
    assert_int_equal(gc_space_at(&heap->pages.map, old), GC_SPACE_REGION);
    assert_int_equal(gc_space_at(&heap->pages.map, young), GC_SPACE_EVACUATING);
    assert_ptr_equal(gc_survivor(heap, old), old);
    assert_null(gc_survivor(heap, young));
    gc_marker marker = {0};
    gc_ref copy = gc_region_evacuate(&region, &marker, &root, true);
    assert_true(copy != young && root == copy && gc_survivor(heap, young) == copy);
    gc_region_mark_lines(&region.tables, copy, 16);
    gc_region_release(&region, &cycle);
    assert_int_equal(gc_space_at(&heap->pages.map, young), GC_SPACE_NONE);

    gc_region_prepare(&region, &cycle, GC_CLEAR_MARKS);
    assert_null(gc_survivor(heap, old));
    gc_region_destroy(&region);
}

/* One object on every line of `blocks` blocks, each naming the one before and holding its number.
 */
static gc_ref scatter(gc_region_space *region, size_t blocks) {
    gc_ref last = NULL;
    for (size_t number = 0; number < blocks * GC_BLOCK_LINES;) {
        char *block = gc_region_take_block(region);
        for (size_t line = 0; line < GC_BLOCK_LINES; line++) {
            gc_ref obj = survivor_at(region, block + line * GC_LINE, 32);
            gc_slots(obj)[0] = last;
            *(size_t *)gc_bytes(obj) = number++;
            last = obj;
        }
    }
    gc_region_sweep(region);
    return last;
}

MEMORY_TEST(compaction_needs_no_room_and_keeps_pins_monitors_and_bits) {
    enum { BLOCKS = 9, LOCKED = 100, STATE = 0x7fffff82 };
    gc_region_space region;
    assert_true(gc_region_init(&region, heap));
    size_t idle = heap->budget.charged, count = BLOCKS * GC_BLOCK_LINES;
    gc_ref *root = add_root(heap, scatter(&region, BLOCKS)), pinned = *root;
    pinned->shape |= GC_SHAPE_PINNED;
    ((gc_ref)(heap->pages.base + LOCKED * GC_LINE))->state = STATE;
    heap->budget.size = heap->budget.charged;

    gc_region_compact(&region);
    /* The pinned object's block, and eight that were each a quarter full. */
    assert_int_equal(heap->budget.charged - idle, (1 + 2) * GC_BLOCK_COST);
    assert_ptr_equal(*root, pinned);
    for (gc_ref obj = *root; obj; obj = gc_slots(obj)[0]) {
        assert_int_equal(*(size_t *)gc_bytes(obj), --count);
        assert_int_equal(obj->state, count == LOCKED ? STATE : 0);
        assert_ptr_equal(gc_survivor(heap, obj), obj);
    }
    assert_int_equal(count, 0);
    gc_check_spaces(heap);
    gc_region_destroy(&region);
}

TEST(compaction_leaks_nothing) {
    expect_no_leak_from(compaction_needs_no_room_and_keeps_pins_monitors_and_bits);
}

/* An array names every other small object, and each of those names the next of them. */
REGION_TEST(a_marker_counts_each_object_once_whether_or_not_it_puts_off_its_marks) {
    enum { SLOTS = GC_COUNT_IN_PREFIX + 1, NODES = GC_BLOCK / 16, BYTES = 8 + 8 * SLOTS };
    gc_large_space large;
    gc_large_init(&large, heap);
    gc_request request = {sizeof(gc_prefix) + BYTES, SLOTS,
                          .shape = gc_shape(0, GC_COUNT_IN_PREFIX, 0)};
    for (int alone = 0; alone <= 1; alone++) {
        gc_ref array = gc_large_allocate(&large, &request, 0);
        gc_ref first = (gc_ref)gc_region_take_block(region);
        for (size_t i = 0; i < NODES; i++) {
            gc_slots(write_object(first + 2 * i, 16, 1))[0] = first + 2 * ((i + 2) % NODES);
            gc_slots(array)[i] = first + 2 * (i / 4 * 4);
        }
        gc_marker marker = {.context = region};
        assert_true(gc_worklist_init(&marker.grey, heap, 1));
        gc_worklist_push(&marker.grey, array);
        while (marker.grey.count) gc_region_mark_batch(&marker, alone);

        assert_true(marker.live_large.objects == 1 && marker.live_large.bytes == BYTES);
        assert_true(marker.live.objects == NODES / 2 && marker.live.bytes == GC_BLOCK / 2);
        for (size_t i = 0; i < NODES; i++)
            assert_int_equal(gc_region_is_marked(&region->tables, first + 2 * i), i % 2 == 0);
        gc_worklist_destroy(&marker.grey);
    }
    gc_large_destroy(&large);
}
