/* The large-object space: its marks, its trailers, and what it leaves in the memory that it frees.
 */
#include "spaces/large/large.h"
#include "tests/unit/parts/bare_heap.h"

enum { SIZE = 16376 }; /* with its descriptor, too big for a slab */

#define LARGE_TEST(name)                                                                           \
    static void name##_on(gc_heap *heap, gc_large_space *space);                                   \
    MEMORY_TEST(name) {                                                                            \
        gc_large_space space;                                                                      \
        gc_large_init(&space, heap);                                                               \
        name##_on(heap, &space);                                                                   \
        gc_large_destroy(&space);                                                                  \
        assert_int_equal(heap->budget.charged, 0);                                                 \
    }                                                                                              \
    static void name##_on(UNUSED gc_heap *heap, gc_large_space *space)

static gc_ref new_large(gc_large_space *space, size_t size) {
    gc_request request = request_for(size, 0);
    return gc_large_allocate(space, &request, 0);
}

static size_t bytes_by(void (*each)(gc_heap *, gc_object_visitor *, void *), gc_heap *heap) {
    gc_census census = {0};
    each(heap, gc_count_visitor, &census);
    return census.bytes;
}

LARGE_TEST(large_objects_are_found_by_mark_or_colour_and_sticky_marks_last_until_cleared) {
    gc_large_mark(new_large(space, 9000));
    gc_large_of(new_large(space, 10000))->mark = 2;
    new_large(space, 12000);
    gc_census coloured = {0};
    gc_large_each_coloured(space, 2, gc_count_visitor, &coloured);
    assert_int_equal(coloured.bytes, 10000);
    assert_int_equal(bytes_by(gc_each_marked_object, heap), 19000);
    assert_int_equal(bytes_by(gc_each_object, heap), 31000);

    for (int i = 0; i < 2; i++) gc_large_sweep_keeping_marks(space);
    assert_int_equal(bytes_by(gc_each_object, heap), 19000);
    gc_large_clear_marks(space);
    assert_int_equal(bytes_by(gc_each_marked_object, heap), 0);
}

LARGE_TEST(destroying_the_space_refunds_trailers_and_young_objects_too) {
    gc_request request = request_for(SIZE, 0);
    gc_large_allocate_with_trailer(space, &request, 0, 1024);
    assert_true(heap->budget.charged >= SIZE + 8 * 1024);
    assert_true(gc_large_is_young(gc_large_allocate_young(space, &request)));
    assert_int_equal(bytes_by(gc_each_object, heap), SIZE);
}

static gc_ref last_word_once_freed(gc_large_space *space) {
    gc_ref last = new_large(space, SIZE) + SIZE / 8 - 1;
    last->word = 1;
    gc_large_sweep(space);
    return last;
}

LARGE_TEST(a_dead_large_object_is_left_or_zeroed_by_the_sweeper_or_poisoned_under_verify) {
    assert_int_equal(last_word_once_freed(space)->word, 1);
    space->clears = true;
    assert_int_equal(last_word_once_freed(space)->word, 0);
    heap->settings.verify = true;
    assert_true(gc_is_poisoned(last_word_once_freed(space)));
}

/* A barrier's log or the table of hashes may have taken the heap past its limit. */
LARGE_TEST(repacking_needs_no_room_even_in_an_overdrawn_heap) {
    new_large(space, 9000);
    gc_overdraw(&heap->budget, heap->budget.size);
    size_t charged = heap->budget.charged;
    gc_large_moves moves = gc_large_repack(space);
    GC_VECTOR_FREE(&moves);
    assert_int_equal(heap->budget.charged, charged);
    assert_int_equal(bytes_by(gc_each_object, heap), 9000);
    assert_null(new_large(space, SIZE));
    gc_refund(&heap->budget, heap->budget.size);
}
