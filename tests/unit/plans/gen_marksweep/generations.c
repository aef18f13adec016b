/* What a minor collection does, and when a full one takes its place. */
#include "tests/unit/plans/kit.h"

HEAP_TEST(a_survivor_moves_once_and_is_then_left_to_full_collections, SMALL_HEAP) {
    gc_ref at_birth = roots[0] = new_box(m, 1);
    size_t watch = gc_watch(m, roots[0]);
    gc_collect(m, GC_MINOR);
    gc_ref promoted = roots[0];
    assert_ptr_not_equal(promoted, at_birth);
    gc_collect(m, GC_FULL);
    assert_ptr_equal(roots[0], promoted);

    roots[0] = NULL;
    make_garbage(m, 32 * GC_MIB);
    assert_non_null(gc_watched(m, watch));
    gc_collect(m, GC_FULL);
    assert_null(gc_watched(m, watch));
}

HEAP_TEST(the_option_fixes_the_nursery, "heap=16M,nursery=256K") {
    gc_collect(m, GC_MINOR);
    uint64_t before = collections(m);
    make_garbage(m, 20 * 256 * GC_KIB);
    assert_in_range(collections(m) - before, 19, 21);
}
