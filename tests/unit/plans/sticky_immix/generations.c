/* What a minor collection leaves alone, and when a full one takes its place. */
#include "sticky_immix.h"
#include "tests/unit/plans/kit.h"

static size_t watch_old_garbage(gc_mutator *m, gc_ref *root, size_t bytes, size_t size) {
    prepend(m, root, bytes, size);
    gc_collect(m, GC_MINOR);
    size_t watch = gc_watch(m, *root);
    *root = NULL;
    return watch;
}

HEAP_TEST(a_minor_collection_frees_the_young_and_only_them, SMALL_HEAP) {
    for (size_t size = CELL; size <= 2 * GC_SMALL_BYTES; size *= 16) {
        size_t old = watch_old_garbage(m, &roots[0], size, size);
        size_t young = gc_watch(m, new_sized(m, 0, size));
        gc_collect(m, GC_MINOR);
        assert_null(gc_watched(m, young));
        assert_non_null(gc_watched(m, old));
        gc_collect(m, GC_FULL);
        assert_null(gc_watched(m, old));
    }
}

HEAP_TEST(only_a_slot_that_comes_to_name_a_young_object_is_logged, SMALL_HEAP) {
    const sticky_thread *own = gc_local(m);
    const sticky_immix *plan = gc_global(gc_heap_of(m));
    roots[0] = new_box(m, 0);
    gc_collect(m, GC_MINOR);
    roots[1] = new_box(m, 1);
    gc_store(m, roots[0], 1, roots[0]);
    gc_store(m, roots[1], 0, roots[1]);
    assert_int_equal(own->log.count, 0);
    for (int i = 0; i < 10; i++) gc_store(m, roots[0], 0, roots[1]);
    assert_int_equal(own->log.count, 1);
    gc_collect(m, GC_MINOR);
    assert_int_equal(own->log.count + plan->log.entries.count, 0);
}

static bool causes_full_collection(gc_mutator *m, gc_ref *root, size_t old_bytes) {
    size_t old = watch_old_garbage(m, root, old_bytes, CELL);
    make_garbage(m, 8 * GC_MIB);
    return !gc_watched(m, old);
}

HEAP_TEST(a_full_collection_is_due_when_a_third_of_the_room_is_left, "heap=4M") {
    assert_true(causes_full_collection(m, &roots[0], 2900 * GC_KIB));
    assert_false(causes_full_collection(m, &roots[0], GC_MIB));

    prepend(m, &roots[1], 2900 * GC_KIB, CELL);
    gc_collect(m, GC_FULL);
    assert_false(causes_full_collection(m, &roots[0], CELL));
}
