/* The order of Cheney's copies, and the cost of their reserve. */
#include "tests/unit/plans/kit.h"

static gc_ref numbered_tree(gc_mutator *m, uint64_t number, uint64_t nodes) {
    if (number > nodes) return NULL;
    gc_ref node = new_box(m, number); /* the heap is too roomy to be collected meanwhile */
    for (size_t i = 0; i < 2; i++) gc_init(m, node, i, numbered_tree(m, 2 * number + i, nodes));
    return node;
}

HEAP_TEST(copies_lie_in_breadth_first_order, SMALL_HEAP) {
    enum { NODES = 255 };
    roots[0] = numbered_tree(m, 1, NODES);
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < NODES; i++)
        assert_int_equal(unbox((gc_ref)((char *)roots[0] + i * gc_counted_size(roots[0]))), i + 1);
}

HEAP_TEST(every_small_survivor_is_charged_twice, SMALL_HEAP) {
    gc_collect(m, GC_FULL);
    size_t empty = charged(m);
    prepend(m, &roots[0], 256 * GC_KIB, CELL);
    make_garbage(m, GC_MIB);
    gc_collect(m, GC_FULL);
    assert_int_equal(charged(m) - empty, 512 * GC_KIB);
}

HEAP_TEST(the_reserve_comes_on_top_of_the_size_that_the_policy_asks_for,
          "initial-heap=1M,heap=64M,sizing-factor=3") {
    prepend(m, &roots[0], GC_MIB, CELL);
    gc_collect(m, GC_FULL);
    gc_collect(m, GC_FULL);
    assert_in_range(heap_size(m), 4 * GC_MIB, 4 * GC_MIB + 64 * GC_KIB);
}
