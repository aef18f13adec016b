/* Where compact leaves the survivors. */
#include "tests/unit/plans/kit.h"

HEAP_TEST(survivors_lie_side_by_side_in_the_order_of_their_birth, SMALL_HEAP) {
    enum { OBJECTS = 300 };
    roots[0] = gc_alloc(m, 0, OBJECTS, 0);
    for (size_t i = 0; i < OBJECTS; i++) {
        new_sized(m, 0, 8 + i % 7 * 400);
        gc_ref obj = new_sized(m, 0, 8 + i % 5 * 24);
        gc_store(m, roots[0], i, obj);
    }
    gc_collect(m, GC_FULL);
    char *next = (char *)roots[0] + gc_counted_size(roots[0]);
    for (size_t i = 0; i < OBJECTS; i++) {
        assert_ptr_equal(gc_load(m, roots[0], i), next);
        next += 8 + i % 5 * 24;
    }
}

HEAP_TEST(the_charge_is_the_live_bytes_and_a_card_for_each_kib, SMALL_HEAP) {
    gc_collect(m, GC_FULL);
    size_t empty = charged(m);
    prepend(m, &roots[0], 256 * GC_KIB, CELL);
    make_garbage(m, GC_MIB);
    gc_collect(m, GC_FULL);
    assert_int_equal(charged(m) - empty, 256 * GC_KIB + 256);
}

HEAP_TEST(only_an_object_of_2_mib_or_more_is_pinned, SMALL_HEAP) {
    assert_false(gc_is_pinned(gc_alloc(m, 0, 0, 2 * GC_MIB - 64)));
    assert_true(gc_is_pinned(gc_alloc(m, 0, 0, 2 * GC_MIB)));
}
