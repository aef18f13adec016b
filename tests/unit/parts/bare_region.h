/* For testing the mark-region space on a bare heap. The test does the marking. */
#ifndef TESTS_BARE_REGION_H
#define TESTS_BARE_REGION_H

#include "spaces/mark_region/concurrent.h"
#include "tests/unit/parts/bare_heap.h"

#define REGION_TEST(name)                                                                          \
    static void name##_on(gc_heap *heap, gc_region_space *region);                                 \
    MEMORY_TEST(name) {                                                                            \
        gc_region_space region;                                                                    \
        assert_true(gc_region_init(&region, heap));                                                \
        name##_on(heap, &region);                                                                  \
        gc_region_destroy(&region);                                                                \
    }                                                                                              \
    static void name##_on(UNUSED gc_heap *heap, gc_region_space *region)

static inline gc_ref mark_with_lines(const gc_region_tables *tables, gc_ref obj) {
    assert_true(gc_region_mark(tables, obj, true));
    gc_region_mark_lines(tables, obj, gc_small_size(obj->shape));
    return obj;
}

/* A marked object with one slot. */
static inline gc_ref survivor_at(gc_region_space *region, char *address, size_t size) {
    return mark_with_lines(&region->tables, write_object(address, size, 1));
}

static inline void assert_span(gc_span span, const char *start, const char *end) {
    assert_ptr_equal(span.start, start);
    assert_ptr_equal(span.end, end);
}

static inline gc_space_kind kind_at(gc_heap *heap, const void *address) {
    return gc_space_at(&heap->pages.map, address);
}

static inline void leave_room(gc_heap *heap, size_t bytes) {
    heap->budget.size = heap->budget.limit = heap->budget.charged + bytes;
}

#endif
