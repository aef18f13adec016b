/* The hole space: its accounts, and which hole it gives out. */
#include "spaces/holes/holes.h"
#include "tests/unit/parts/bare_heap.h"

enum { SIDE_BYTES = 100 };

typedef struct {
    gc_hole_space space;
    gc_hole_allocator allocator;
} holes;

static holes *open_holes(gc_heap *heap) {
    static holes h;
    h = (holes){0};
    assert_true(gc_holes_init(&h.space, heap, SIDE_BYTES));
    return &h;
}

static char *bump(holes *h, size_t size) {
    return gc_holes_bump(&h->space, &h->allocator, &h->allocator.small, size);
}

static void give_back(holes *h) { gc_holes_give_back(&h->space, &h->allocator); }

static void mark(holes *h, char *start, size_t size) {
    if (size) gc_holes_mark(&h->space, (gc_ref)start, size);
}

static void sweep(holes *h, uint64_t cycle) {
    give_back(h);
    gc_holes_begin_sweep(&h->space, cycle);
    while (gc_holes_sweep(&h->space)) continue;
}

/* A full block, of which the next sweep will free `size` bytes at `offset`. */
static char *doom(holes *h, size_t offset, size_t size) {
    char *block = NULL;
    for (size_t used = 0; used < GC_BLOCK; used += GC_SMALL_BYTES)
        block = bump(h, GC_SMALL_BYTES) - used;
    mark(h, block, offset);
    mark(h, block + offset + size, GC_BLOCK - offset - size);
    return block + offset;
}

MEMORY_TEST(a_block_of_holes_is_charged_with_its_tables_until_it_is_empty) {
    holes *h = open_holes(heap);
    char *obj = bump(h, 40);
    assert_true(h->allocator.took_pages);
    assert_int_equal(gc_space_at(&heap->pages.map, (gc_ref)obj), GC_SPACE_HOLES);
    assert_int_equal(heap->budget.charged, GC_BLOCK + sizeof(gc_hole_block) + SIDE_BYTES);
    assert_int_equal(h->space.block_bytes, GC_BLOCK);
    give_back(h);
    assert_int_equal(h->space.hole_bytes, GC_BLOCK - 40);

    assert_ptr_equal(bump(h, 24), obj + 40);
    assert_false(h->allocator.took_pages);
    assert_int_equal(h->space.hole_bytes, 0);
    sweep(h, 1);
    assert_int_equal(h->allocator.used_bytes, 40 + 24);
    assert_int_equal(h->space.block_bytes + h->space.hole_bytes + heap->budget.charged, 0);
    assert_ptr_equal(bump(h, 40), obj);
}

/* The bitmap has a word for each 512 bytes. These holes lie within one, end with one, span two or
   many, and end the block. */
MEMORY_TEST(an_object_gets_the_block_whose_longest_hole_fits_it_best) {
    static const struct {
        size_t offset, size;
    } dead[] = {{520, 264},  {512 - 272, 272}, {400, 280},
                {1024, 288}, {520, 488},       {1032, 496},
                {512, 512},  {504, 1040},      {GC_BLOCK - 2056, 2056}};
    holes *h = open_holes(heap);
    char *hole[LENGTH(dead)];
    size_t bytes = 0;
    for (size_t i = 0; i < LENGTH(dead); i++) {
        hole[i] = doom(h, dead[i].offset, dead[i].size);
        bytes += dead[i].size;
    }
    sweep(h, 1);
    assert_int_equal(h->space.hole_bytes, bytes);
    for (size_t turn = 0; turn < LENGTH(dead); turn++) {
        size_t i = turn * 4 % LENGTH(dead);
        assert_ptr_equal(bump(h, dead[i].size), hole[i]);
        give_back(h);
    }
    assert_int_equal(h->space.hole_bytes, 0);
}

MEMORY_TEST(short_holes_are_used_when_no_block_can_be_had) {
    holes *h = open_holes(heap);
    char *hole = doom(h, 64, 64);
    sweep(h, 1);
    assert_ptr_not_equal(doom(h, 0, 0), hole - 64);
    leave_no_room(heap);
    assert_null(bump(h, 72));
    assert_ptr_equal(bump(h, 64), hole);
    assert_null(bump(h, 8));
}

MEMORY_TEST(a_thread_sweeps_for_itself_only_as_far_as_it_must) {
    holes *h = open_holes(heap);
    for (size_t i = 0; i < 3; i++) doom(h, 1024, 1024);
    give_back(h);
    leave_no_room(heap);
    gc_holes_begin_sweep(&h->space, 1);
    assert_non_null(bump(h, 1024));
    assert_true(gc_holes_sweep(&h->space));
    assert_true(gc_holes_sweep(&h->space));
    assert_false(gc_holes_sweep(&h->space));
}

MEMORY_TEST(a_block_that_was_held_through_a_sweep_is_swept_as_it_comes_back) {
    holes *h = open_holes(heap);
    doom(h, 800, 400);
    gc_holes_begin_sweep(&h->space, 1);
    assert_false(gc_holes_sweep(&h->space));
    give_back(h);
    assert_int_equal(h->space.hole_bytes, 400);
}

MEMORY_TEST(holes_count_as_free_only_once_they_have_been_swept) {
    holes *h = open_holes(heap);
    mark(h, bump(h, 40), 40);
    give_back(h);
    gc_holes_begin_sweep(&h->space, 1);
    assert_int_equal(h->space.hole_bytes, 0);
    assert_true(gc_holes_sweep(&h->space));
    assert_int_equal(h->space.hole_bytes, GC_BLOCK - 40);
}

MEMORY_TEST(room_that_was_reserved_overdraws_and_is_refunded_without_addresses) {
    holes *h = open_holes(heap);
    leave_no_room(heap);
    assert_null(bump(h, 8));
    h->allocator.reserved = true;
    doom(h, 0, 0);
    size_t charged = heap->budget.size + h->space.block_cost;
    assert_int_equal(heap->budget.charged, charged);
    while (gc_pages_take(&heap->pages, GC_BLOCK, GC_BLOCK)) continue;
    assert_null(bump(h, 8));
    assert_int_equal(heap->budget.charged, charged);
}

MEMORY_TEST(an_object_is_kept_only_if_all_its_granules_are) {
    holes *h = open_holes(heap);
    sweep(h, 1);
    gc_ref obj = write_object(bump(h, 40), 40, 0);
    mark(h, (char *)obj, 32);
    assert_false(gc_holes_keeps(&h->space, obj, 2));
    mark(h, (char *)obj, 40);
    assert_true(gc_holes_keeps(&h->space, obj, 2));
}

MEMORY_TEST(with_verify_on_a_hole_is_poisoned_and_its_neighbours_are_not) {
    heap->settings.verify = true;
    holes *h = open_holes(heap);
    char *hole = doom(h, 800, 400);
    sweep(h, 1);
    assert_true(gc_is_poisoned(hole) && gc_is_poisoned(hole + 392));
    assert_false(gc_is_poisoned(hole - 8) || gc_is_poisoned(hole + 400));
    assert_ptr_equal(bump(h, 400), hole);
}
