/* A thread's nursery: how large it is, when the thread does without it, and what it remembers. */
#include "collectors/onthefly/onthefly.h"
#include "tests/unit/plans/kit.h"

static size_t nursery_size(gc_mutator *m) { return nursery_of(m)->size; }
static bool is_in_nursery(gc_mutator *m, gc_ref obj) { return is_young(collector_of(m), obj); }

/* ---- Its size ---- */

HEAP_TEST(a_nursery_that_pays_grows_from_16k_to_the_option, "heap=16M,nursery=256K") {
    make_garbage(m, GC_KIB);
    assert_int_equal(nursery_size(m), 16 * GC_KIB);
    gc_collect(m, GC_MINOR);
    make_garbage(m, GC_KIB);
    assert_int_equal(nursery_size(m), 16 * GC_KIB);
    make_garbage(m, 512 * GC_KIB);
    assert_int_equal(nursery_size(m), 256 * GC_KIB);

    gc_collect(m, GC_MINOR);
    uint64_t before = collections(m);
    make_garbage(m, GC_MIB);
    assert_int_equal(collections(m) - before, 3);
    assert_int_equal(collector_of(m)->shared.block_bytes, 0);
}

HEAP_TEST(with_no_nursery_objects_lie_side_by_side_in_the_shared_heap, "heap=16M,nursery=0") {
    gc_ref first = new_sized(m, 0, CELL);
    assert_false(is_in_nursery(m, first));
    gc_flush(m);
    assert_int_equal(collector_of(m)->shared.hole_bytes, GC_BLOCK - CELL);
    assert_ptr_equal(new_sized(m, 0, CELL), (char *)first + CELL);
    gc_collect(m, GC_MINOR);
    assert_int_equal(collections(m), 0);
}

HEAP_TEST(a_medium_object_does_not_cost_the_rest_of_a_small_hole, "heap=16M,nursery=0") {
    while (new_sized(m, 0, CELL) && gc_buffer_room(m) > GC_HOLES_SMALL) continue;
    char *next = m->cursor;
    new_sized(m, 0, 2 * (size_t)GC_HOLES_SMALL);
    assert_ptr_equal(new_sized(m, 0, CELL), next);
}

HEAP_TEST(a_flushed_thread_holds_nothing_and_next_asks_for_less, "heap=16M,nursery=256K") {
    size_t empty = charged(m);
    make_garbage(m, 512 * GC_KIB);
    gc_collect(m, GC_MINOR);
    for (size_t i = 0; i < 8; i++) {
        make_garbage(m, 4 * GC_KIB);
        gc_flush(m);
        assert_int_equal(charged(m), empty);
    }
    make_garbage(m, 4 * GC_KIB);
    assert_int_equal(nursery_size(m), 16 * GC_KIB);
}

HEAP_TEST(a_nursery_is_given_up_when_its_survivors_would_not_fit_again, "heap=16M,nursery=16K") {
    gc_budget *budget = &gc_heap_of(m)->budget;
    make_garbage(m, 4 * GC_KIB);
    gc_collect(m, GC_MINOR);
    make_garbage(m, 4 * GC_KIB);
    size_t room = gc_budget_room(budget);
    gc_overdraw(budget, room);
    gc_collect(m, GC_MINOR);
    assert_int_equal(nursery_size(m), 0);
    gc_refund(budget, room);
}

HEAP_TEST(large_frames_get_a_nursery_of_twice_their_size, "initial-heap=1M,heap=64M,nursery=64K") {
    enum { FRAME = 256 * 1024 };
    static gc_ref slots[FRAME / sizeof(gc_ref)];
    gc_frame frame;
    gc_frame_push(m, &frame, slots, LENGTH(slots));
    make_garbage(m, 2 * GC_MIB);
    size_t size = nursery_size(m), heap = heap_size(m);
    gc_collect(m, GC_FULL);
    gc_frame_pop(m, &frame);
    assert_in_range(size, 2 * FRAME, 2 * FRAME + GC_PAGE);
    assert_true(heap >= 8 * size);

    /* The heap keeps that room for one cycle. */
    assert_true(heap_size(m) >= 8 * size);
    gc_collect(m, GC_FULL);
    gc_collect(m, GC_FULL);
    assert_true(heap_size(m) < 4 * size);
}

HEAP_TEST(small_frames_leave_the_heap_as_it_is, "initial-heap=1M,heap=64M") {
    static gc_ref slots[128 * 1024 / sizeof(gc_ref)];
    gc_frame frame;
    gc_frame_push(m, &frame, slots, LENGTH(slots));
    make_garbage(m, GC_MIB);
    gc_frame_pop(m, &frame);
    assert_int_equal(heap_size(m), GC_MIB);
}

HEAP_TEST(stress_empties_the_nursery, "heap=16M,stress=2") {
    gc_alloc_pinned(m, 0, 0, 8);
    gc_alloc_pinned(m, 0, 0, 8);
    roots[0] = new_box(m, 0);
    assert_true(is_in_nursery(m, roots[0]));
    new_box(m, 0);
    assert_false(is_in_nursery(m, roots[0]));
}

/* ---- Doing without it ---- */

/* Allocates survivors for as long as they are born young, or old. Returns their size. */
static size_t keep_while(gc_mutator *m, gc_ref *list, bool young) {
    size_t bytes = 0;
    do {
        assert_true((bytes += CELL) < 4 * GC_MIB);
        prepend(m, list, CELL, CELL);
    } while (is_in_nursery(m, *list) == young);
    return bytes;
}

HEAP_TEST(four_wasted_minors_start_ever_longer_spells_with_no_nursery, "heap=64M,nursery=256K") {
    for (int round = 0; round < 2; round++) {
        uint64_t before = collections(m);
        keep_while(m, roots, true);
        assert_int_equal(collections(m) - before, 4);
        for (size_t spell = 64 * GC_KIB; spell <= 256 * GC_KIB; spell *= 2) {
            assert_in_range(keep_while(m, roots, false), spell - CELL, spell + GC_BLOCK + CELL);
            assert_true(nursery_size(m) <= 256 * GC_KIB / 8);
            keep_while(m, roots, true);
        }
        make_garbage(m, 2 * GC_MIB);
        assert_int_equal(nursery_size(m), 256 * GC_KIB);
        gc_collect(m, GC_MINOR);
    }
}

/* ---- What it remembers ---- */

HEAP_TEST(only_a_slot_that_turns_young_is_remembered, "heap=16M") {
    gc_slot_buffer *remembered = &thread_of(m)->remembered;
    roots[0] = gc_alloc_pinned(m, 0, 3, 0);
    roots[1] = new_box(m, 1);
    gc_alloc_pinned(m, 0, 0, 8);
    gc_store(m, roots[0], 0, roots[0]);
    assert_int_equal(remembered->count, 0);
    for (int twice = 0; twice < 2; twice++) {
        gc_store(m, roots[0], 1, roots[1]);
        gc_copy_slots(m, roots[0], 2, roots[0], 1, 1);
        assert_int_equal(remembered->count, 2);
    }
    gc_collect(m, GC_MINOR);
    assert_int_equal(remembered->count + gc_thread_of(m)->unpublished, 0);
}

HEAP_TEST(a_huge_array_empties_the_nursery_so_as_not_to_be_remembered, "heap=16M") {
    roots[0] = new_box(m, 1);
    gc_alloc(m, 0, MOST_REMEMBERED / 2, 0);
    assert_true(is_in_nursery(m, roots[0]));
    assert_int_equal(gc_thread_of(m)->unpublished, MOST_REMEMBERED / 2);
    gc_alloc(m, 0, MOST_REMEMBERED, 0);
    assert_false(is_in_nursery(m, roots[0]));
    assert_int_equal(thread_of(m)->remembered.count, 0);
}

HEAP_TEST(a_short_remembered_set_asks_for_no_collection, "heap=16M") {
    roots[0] = gc_alloc_pinned(m, 0, 1, 0);
    gc_ref young = roots[1] = new_box(m, 1);
    gc_store(m, roots[0], 0, young);
    gc_safepoint(m);
    assert_ptr_equal(roots[1], young);
}

HEAP_TEST(publishing_collects_nothing_when_nothing_young_has_escaped, SMALL_HEAP) {
    roots[0] = gc_alloc_pinned(m, 0, 1, 0);
    gc_ref young = roots[1] = new_box(m, 1);
    gc_store(m, roots[1], 0, roots[0]);
    gc_publish(m);
    assert_ptr_equal(roots[1], young);
    gc_store(m, roots[0], 0, young);
    gc_publish(m);
    assert_ptr_not_equal(roots[1], young);
}

HEAP_TEST(a_thread_that_publishes_often_leaves_its_nursery, "heap=64M") {
    roots[0] = new_box(m, 0);
    for (size_t i = 0; i < 100000; i++) {
        gc_ref box = new_box(m, i);
        gc_atomic_store(m, roots[0], 0, box);
    }
    assert_in_range(gc_get_stats(m).collections, 1, 100);
}

HEAP_TEST(a_long_remembered_set_is_emptied_at_the_next_safepoint, SMALL_HEAP) {
    roots[0] = gc_alloc(m, 0, 100000, 0);
    gc_ref young = roots[1] = new_box(m, 1);
    for (size_t i = 0; i < 100000; i++) gc_store(m, roots[0], i, young);
    gc_safepoint(m);
    assert_ptr_not_equal(roots[1], young);
    assert_ptr_equal(gc_load(m, roots[0], 99999), roots[1]);
}

HEAP_TEST(survivors_are_packed_and_what_they_leave_is_poisoned, "heap=16M,verify=on") {
    size_t empty = charged(m);
    for (size_t count = 1; count <= 3; count++) {
        gc_ref young = roots[count] = new_sized(m, 0, CELL);
        gc_collect(m, GC_MINOR);
        assert_true(gc_is_poisoned(young));
        assert_ptr_equal(roots[count], (char *)roots[1] + (count - 1) * CELL);
    }
    assert_false(thread_of(m)->shared.reserved);
    gc_flush(m);
    assert_int_equal(charged(m) - empty, collector_of(m)->shared.block_cost);
}

static void store_under_watermark(UNUSED const void *argument) {
    world *w = open_world("heap=16M,verify=on");
    static gc_frame base, frames[1000];
    static gc_ref slots[LENGTH(frames)];
    gc_watermark_push(w->m, &base);
    for (size_t i = 0; i < LENGTH(frames); i++) gc_frame_push(w->m, &frames[i], &slots[i], 1);
    for (int minors = 0; minors < 3; minors++) {
        slots[1] = new_box(w->m, 1);
        gc_collect(w->m, GC_MINOR);
    }
}

TEST(verify_finds_a_young_object_that_a_watermark_has_hidden) {
    expect_of_child(store_under_watermark, NULL, "against the promise of gc_watermark_push");
}
