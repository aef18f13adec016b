/* When the mark-region space evacuates and compacts, and what it checks afterwards. */
#include "tests/unit/parts/bare_region.h"

/* Objects of `size` bytes, one on each of the first `lines` lines. */
static char *block_of(gc_region_space *region, size_t lines, size_t size) {
    char *block = gc_region_take_block(region);
    for (size_t line = 0; line < lines; line++) survivor_at(region, block + line * GC_LINE, size);
    return block;
}

static size_t count_blocks(gc_region_space *region) {
    size_t count = 0;
    GC_EACH_REGION_BLOCK(block, region) count++;
    return count;
}

/* Ends a full collection that has found the marked objects. Returns how many blocks are left. */
static size_t release(gc_region_space *region, bool last_resort) {
    gc_cycle cycle = {region->heap, .last_resort = last_resort};
    gc_each_object(region->heap, gc_count_visitor, &cycle.live);
    gc_refund(&region->heap->budget, region->headroom);
    gc_region_release(region, &cycle);
    gc_check_spaces(region->heap);
    return count_blocks(region);
}

static void note_allocation(gc_heap *heap, size_t bytes) {
    heap->history.allocated_by_ended_threads += bytes;
    heap->history.reported_bytes += bytes;
}

/* ---- Evacuation ---- */

REGION_TEST(a_blocks_live_bytes_are_estimated_from_its_objects_and_bounded_by_its_lines) {
    block_of(region, GC_BLOCK_LINES, 24);
    char *mixed = block_of(region, 0, 0);
    for (size_t at = 0; at < 1024; at += 16) survivor_at(region, mixed + at, 16);
    survivor_at(region, mixed + GC_BLOCK / 2, 4096);
    char *halves = block_of(region, GC_BLOCK_LINES / 2, 16);
    for (size_t at = GC_BLOCK / 2; at < GC_BLOCK; at += GC_LINE)
        survivor_at(region, halves + at, 48);
    gc_region_sweep(region);
    assert_int_equal(gc_region_estimate_live_bytes(region, 0), GC_BLOCK_LINES * 24);
    assert_int_equal(gc_region_estimate_live_bytes(region, 1), 1024 + 4096);
    assert_int_equal(gc_region_estimate_live_bytes(region, 2), GC_BLOCK_LINES * 32);
}

/* Which of the blocks the next collection would evacuate, as bits. */
static unsigned chosen_with_room(gc_region_space *region, size_t room, bool last_resort) {
    region->headroom = 0;
    leave_room(region->heap, room);
    gc_region_prepare(region, &(gc_cycle){.last_resort = last_resort}, GC_CLEAR_MARKS);
    unsigned chosen = 0;
    GC_EACH_REGION_BLOCK(block, region) {
        chosen |= (unsigned)(gc_region_kind_of(region, block) == GC_SPACE_EVACUATING) << block;
        gc_pages_assign(&region->heap->pages, gc_region_block_start(region, block), GC_BLOCK,
                        GC_SPACE_REGION);
    }
    return chosen;
}

/* Half of what was estimated is expected to have died. */
REGION_TEST(the_sparsest_blocks_are_evacuated_as_far_as_there_is_room) {
    static const size_t quarter_kibs[] = {32, 120, 16, 32, 72};
    for (size_t i = 0; i < LENGTH(quarter_kibs); i++)
        block_of(region, GC_BLOCK_LINES, quarter_kibs[i]);
    assert_int_equal(release(region, false), 5);
    gc_region_take_block(region); /* of which nothing is known */
    assert_int_equal(chosen_with_room(region, GC_MIB, false), 0x1d);
    assert_int_equal(chosen_with_room(region, 10 * GC_KIB, false), 0x0d);
    assert_int_equal(chosen_with_room(region, 9 * GC_KIB, false), 0x05);
    assert_int_equal(chosen_with_room(region, 2 * GC_KIB, false), 0x04);
    assert_int_equal(chosen_with_room(region, GC_KIB, false), 0);
    assert_int_equal(chosen_with_room(region, GC_MIB, true), 0);
}

static size_t headroom_blocks(gc_region_space *region) {
    size_t blocks = region->headroom / GC_BLOCK_COST;
    assert_int_equal(region->heap->budget.charged, (count_blocks(region) + blocks) * GC_BLOCK_COST);
    return blocks;
}

REGION_TEST(headroom_is_a_64th_of_the_heap_or_the_sparse_bytes_up_to_a_sixth_of_the_room) {
    assert_int_equal(headroom_blocks(region), 4 * GC_MIB / 64 / GC_BLOCK_COST);
    for (int i = 0; i < 10; i++) block_of(region, GC_BLOCK_LINES, 64);
    for (int i = 0; i < 4; i++) block_of(region, GC_BLOCK_LINES, GC_LINE);
    release(region, false);
    assert_int_equal(headroom_blocks(region), 5 * GC_BLOCK / GC_BLOCK_COST);
    heap->budget.size = (14 + 6 * 3) * GC_BLOCK_COST;
    release(region, false);
    assert_int_equal(headroom_blocks(region), 3);
    release(region, true);
    assert_int_equal(headroom_blocks(region), 0);
}

REGION_TEST(with_marks_kept_the_headroom_is_for_twice_the_young_survivors) {
    gc_cycle cycle = {heap, .live.bytes = 3 * GC_BLOCK_COST};
    gc_region_prepare(region, &cycle, GC_KEEP_MARKS);
    assert_int_equal(heap->budget.charged, 0);
    gc_region_release(region, &cycle);
    assert_int_equal(headroom_blocks(region), 6);
}

/* Twice, since whoever comes second must learn the object's fate. */
static gc_ref evacuate(gc_region_space *region, gc_marker *marker, gc_ref obj) {
    gc_ref first = obj, second = obj;
    gc_ref grey = gc_region_evacuate(region, marker, &first, false);
    assert_null(gc_region_evacuate(region, marker, &second, false));
    assert_true(grey == first && second == first && gc_survivor(region->heap, obj) == first);
    gc_region_mark_lines(&region->tables, grey, gc_small_size(grey->shape));
    return grey;
}

REGION_TEST(an_object_that_is_pinned_or_finds_no_room_stays_and_the_next_collection_tries_again) {
    gc_cycle cycle = {.heap = heap};
    for (int collection = 0; collection < 2; collection++) {
        char *block = gc_region_take_block(region), *other = gc_region_take_block(region);
        gc_marker marker = {0};
        gc_region_prepare(region, &cycle, GC_KEEP_MARKS);
        leave_room(heap, GC_BLOCK_COST);
        gc_ref pinned = write_object(other, 16, 0), last = write_object(other + 16, 16, 0);
        pinned->shape |= GC_SHAPE_PINNED;
        assert_ptr_equal(evacuate(region, &marker, pinned), pinned);
        for (char *at = block; at < block + GC_BLOCK; at += 4096)
            assert_ptr_not_equal(evacuate(region, &marker, write_object(at, 4096, 0)), at);
        assert_ptr_equal(evacuate(region, &marker, last), last);

        gc_region_release(region, &cycle);
        assert_true(kind_at(heap, block) == GC_SPACE_NONE && !gc_bits(pinned) && !gc_bits(last));
        assert_true(gc_survivor(heap, last) == last && kind_at(heap, last) == GC_SPACE_REGION);
        leave_room(heap, GC_MIB);
    }
}

/* ---- Compaction ---- */

/* Sixteen blocks with no hole, whose objects would fit in four. */
static void fragment(gc_region_space *region) {
    for (int i = 0; i < 16; i++) block_of(region, GC_BLOCK_LINES, 32);
}

static void leave_room_after_release(gc_region_space *region, size_t bytes) {
    region->heap->budget.size = region->heap->budget.limit =
        region->heap->budget.charged - region->headroom + bytes;
}

REGION_TEST(the_region_is_compacted_if_that_triples_the_usable_memory) {
    fragment(region);
    leave_room_after_release(region, 6 * GC_BLOCK);
    assert_int_equal(release(region, false), 16);
    leave_room_after_release(region, 6 * GC_BLOCK - 1);
    assert_int_equal(release(region, false), 4);
}

REGION_TEST(the_region_is_always_compacted_before_an_allocation_fails) {
    fragment(region);
    assert_int_equal(release(region, true), 4);
}

REGION_TEST(a_heap_that_can_grow_is_compacted_only_for_half_of_its_live_bytes) {
    for (int i = 0; i < 16; i++) block_of(region, GC_BLOCK_LINES, 96);
    leave_room_after_release(region, 0);
    heap->budget.limit *= 2;
    assert_int_equal(release(region, false), 16);
    leave_room_after_release(region, 0);
    assert_int_equal(release(region, false), 13);
}

REGION_TEST(holes_put_off_a_compaction_only_if_the_program_has_used_them) {
    for (int round = 0; round < 2; round++) {
        size_t before = count_blocks(region);
        leave_room(heap, GC_MIB);
        for (int i = 0; i < 16; i++) block_of(region, GC_BLOCK_LINES / 4, GC_LINE);
        leave_room_after_release(region, 0);
        note_allocation(heap, GC_MIB);
        region->unused_hole_bytes = 0;
        assert_int_equal(release(region, false), before + 16);
        if (round) { /* it allocated, but left the holes */
            note_allocation(heap, GC_MIB);
            region->unused_hole_bytes = region->recyclable_bytes;
        }
        assert_int_equal(release(region, false), before + 4);
    }
}

REGION_TEST(a_collection_notes_the_holes_that_were_left_unused) {
    block_of(region, 1, 16);
    gc_region_sweep(region);
    gc_region_prepare(region, &(gc_cycle){0}, GC_CLEAR_MARKS);
    assert_int_equal(region->unused_hole_bytes, GC_BLOCK - GC_LINE);
}

static void set_pins(gc_region_space *region, bool pinned) {
    GC_EACH_REGION_BLOCK(block, region) {
        gc_ref first = (gc_ref)gc_region_block_start(region, block);
        first->shape = (first->shape & ~GC_SHAPE_PINNED) | (pinned ? GC_SHAPE_PINNED : 0);
    }
}

REGION_TEST(a_compaction_that_pins_have_defeated_is_tried_again_only_after_a_while) {
    fragment(region);
    set_pins(region, true);
    leave_room_after_release(region, 0);
    assert_int_equal(release(region, false), 16);
    set_pins(region, false);
    for (int i = 0; i < 2; i++) assert_int_equal(release(region, false), 16);
    assert_int_equal(release(region, false), 4);
}

REGION_TEST(large_objects_do_not_hide_what_the_region_wastes) {
    gc_large_space large;
    gc_large_init(&large, heap);
    for (int i = 0; i < 32; i++) write_object(gc_large_take(&large, 16000), 16000, 0);
    fragment(region);
    leave_room_after_release(region, 0);
    assert_int_equal(release(region, false), 4);
    gc_large_destroy(&large);
}

REGION_TEST(compaction_leaves_full_blocks_and_fills_the_end_that_a_big_object_passed_over) {
    char *full = block_of(region, GC_BLOCK_LINES - 1, GC_LINE);
    char *first = block_of(region, GC_BLOCK_LINES - 16, GC_LINE), *second = block_of(region, 0, 0);
    gc_ref *big = add_root(heap, survivor_at(region, second + 64, 4096));
    gc_ref *small = add_root(heap, survivor_at(region, second + 8192, 16));
    gc_ref *unmoved = add_root(heap, (gc_ref)first);
    gc_region_sweep(region);
    gc_region_compact(region);
    assert_true(*unmoved == (gc_ref)first && *big == (gc_ref)second);
    assert_ptr_equal(*small, first + GC_BLOCK - 16 * GC_LINE);
    assert_ptr_equal(gc_survivor(heap, (gc_ref)full), full);
}

REGION_TEST(compaction_repacks_the_slabs_of_large_objects_and_leaves_the_pinned) {
    enum { SIZE = 9000, COUNT = 32 };
    gc_large_space large;
    gc_ref all[COUNT], *roots[COUNT];
    gc_large_init(&large, heap);
    for (size_t i = 0; i < COUNT; i++) all[i] = write_object(gc_large_take(&large, SIZE), SIZE, 1);
    size_t cell = gc_chunk_cost(gc_large_chunk_size(gc_large_of(all[0]))), kept = 0;
    for (size_t i = 0; i < COUNT; i++) {
        all[i][SIZE / 8 - 1].word = i;
        if ((uintptr_t)gc_large_of(all[i]) % GC_PAGE) continue;
        gc_slots(all[i])[0] = all[i];
        gc_large_mark(all[i]);
        roots[kept++] = add_root(heap, all[i]);
    }
    gc_large_sweep(&large);
    gc_ref pinned = *roots[kept - 1];
    pinned->shape |= GC_SHAPE_PINNED;
    leave_room(heap, 0);
    size_t charged = heap->budget.charged;

    gc_region_compact(region);
    assert_true(kept < COUNT && charged - heap->budget.charged >= kept / 2 * cell);
    assert_true(*roots[kept - 1] == pinned && !heap->budget.overdraws);
    gc_census listed = {0};
    gc_large_each(&large, gc_count_visitor, &listed);
    assert_int_equal(listed.bytes, kept * SIZE);
    for (size_t i = 0; i < kept; i++) {
        assert_int_equal(kind_at(heap, *roots[i]), GC_SPACE_LARGE);
        assert_ptr_equal(gc_slots(*roots[i])[0], *roots[i]);
        assert_int_equal((*roots[i])[SIZE / 8 - 1].word, i * COUNT / kept);
    }
    gc_large_destroy(&large);
}

TEST(repacking_leaks_nothing) {
    expect_no_leak_from(compaction_repacks_the_slabs_of_large_objects_and_leaves_the_pinned);
}

/* ---- What verify=on checks ---- */

static void check_spaces(const void *heap) { gc_check_spaces((gc_heap *)heap); }

REGION_TEST(the_region_reports_each_way_in_which_it_can_be_left_broken) {
    char *block = gc_region_take_block(region);
    gc_ref obj = survivor_at(region, block, 3 * GC_LINE);
    gc_refund(&heap->budget, 1);
    expect_of_child(check_spaces, heap, "some blocks are not charged");
    region->tables.lines[2] = 0;
    expect_of_child(check_spaces, heap, "is marked but lies in a hole");
    obj->word |= GC_KEPT_WORD;
    expect_of_child(check_spaces, heap, "is still flagged as kept");
    gc_region_adopt(region, block, GC_SPACE_EVACUATING);
    expect_of_child(check_spaces, heap, "block 0 is still being evacuated");
}
