/* The heap's accounts follow jemalloc's pages. */
#include "tests/unit/plans/kit.h"

HEAP_TEST(a_sweep_refunds_the_pages_that_it_frees, SMALL_HEAP) {
    gc_collect(m, GC_FULL);
    size_t empty = charged(m);
    prepend(m, &roots[0], GC_MIB, CELL - 8); /* with its link, each fills a size class */
    assert_in_range(charged(m) - empty, GC_MIB * 8 / 7, GC_MIB * 5 / 4);
    assert_true(gc_heap_of(m)->budget.resident >= charged(m) - empty);
    roots[0] = NULL;
    gc_collect(m, GC_FULL);
    assert_int_equal(charged(m), empty);
}

HEAP_TEST(a_huge_block_that_never_becomes_an_object_is_given_back, SMALL_HEAP) {
    gc_collect(m, GC_FULL);
    size_t empty = charged(m);
    gc_staging staging = {0};
    assert_null(gc_collector.allocate(m, &(gc_request){.size = 4 * GC_MIB, .staging = &staging}));
    assert_true(charged(m) >= empty + 4 * GC_MIB);
    staging.give_back(m, staging.memory, staging.size);
    gc_collect(m, GC_FULL);
    assert_int_equal(charged(m), empty);
}
