/* What a counting pass frees, and when the backup trace takes its place. */
#include "refcount.h"
#include "tests/unit/plans/kit.h"

/* Only a trace frees this, so its watch counts them. */
static size_t watch_old_cycle(gc_mutator *m, gc_ref *root) {
    make_ring(m, root, CELL, CELL);
    gc_collect(m, GC_MINOR);
    size_t watch = gc_watch(m, *root);
    *root = NULL;
    return watch;
}

HEAP_TEST(counting_frees_an_old_list_but_not_a_cycle, SMALL_HEAP) {
    size_t cycle = watch_old_cycle(m, &roots[0]);
    prepend(m, &roots[0], 64 * GC_KIB, CELL);
    prepend(m, &roots[0], 64 * GC_KIB, 2 * GC_LARGEST_CLASS);
    gc_collect(m, GC_MINOR);
    size_t tail = gc_watch(m, last_of(m, roots[0])), head = gc_watch(m, roots[0]);
    roots[0] = NULL;
    gc_collect(m, GC_MINOR);
    assert_null(gc_watched(m, head));
    assert_null(gc_watched(m, tail));
    assert_non_null(gc_watched(m, cycle));
    gc_collect(m, GC_FULL);
    assert_null(gc_watched(m, cycle));
}

static bool is_freed_by_counting(gc_mutator *m, gc_ref *roots, size_t references) {
    roots[0] = gc_alloc(m, 0, references, 0);
    gc_ref obj = new_box(m, 0);
    for (size_t i = 0; i < references; i++) gc_store(m, roots[0], i, obj);
    size_t watch = gc_watch(m, obj);
    gc_collect(m, GC_MINOR);
    roots[0] = NULL;
    gc_collect(m, GC_MINOR);
    return !gc_watched(m, watch);
}

HEAP_TEST(a_count_sticks_at_127, SMALL_HEAP) {
    assert_true(is_freed_by_counting(m, roots, 126));
    assert_false(is_freed_by_counting(m, roots, 127));
    assert_int_equal(live_objects(m), 0);
}

HEAP_TEST(a_slot_is_logged_once_between_passes, SMALL_HEAP) {
    const refcount_thread *own = gc_local(m);
    roots[0] = new_sized(m, 2, CELL);
    roots[1] = new_sized(m, GC_LARGEST_CLASS / 8, 2 * GC_LARGEST_CLASS);
    for (int pass = 0; pass < 3; pass++) {
        gc_collect(m, GC_MINOR);
        for (int i = 0; i < 100; i++) gc_store(m, roots[i % 2], 1, roots[i / 2 % 2]);
        assert_int_equal(own->log.count * sizeof(uintptr_t), 2 * sizeof(log_entry));
    }
}

HEAP_TEST(no_trace_is_made_while_counting_frees_enough, "heap=1M") {
    size_t cycle = watch_old_cycle(m, &roots[0]);
    make_garbage(m, 8 * GC_MIB);
    assert_non_null(gc_watched(m, cycle));

    prepend(m, &roots[0], 600 * GC_KIB, CELL);
    gc_collect(m, GC_FULL); /* from here on, half of a much smaller room is progress enough */
    make_garbage(m, GC_MIB);
    cycle = watch_old_cycle(m, &roots[1]);
    make_garbage(m, 4 * GC_MIB);
    assert_non_null(gc_watched(m, cycle));
}

/* The cycles leave a quarter of the room, in which counting could go on for ever. */
HEAP_TEST(a_trace_is_made_once_cycles_have_taken_half_of_the_room, "heap=1M") {
    gc_collect(m, GC_FULL);
    make_ring(m, &roots[0], 600 * GC_KIB, CELL);
    gc_collect(m, GC_MINOR);
    size_t cycles = gc_watch(m, roots[0]);
    roots[0] = NULL;
    make_garbage(m, 2 * GC_MIB);
    assert_null(gc_watched(m, cycles));
}

HEAP_TEST(a_pass_starts_when_the_log_has_a_32nd_of_the_heap, "heap=4M") {
    const size_t most_entries = 4 * GC_MIB / 32 / sizeof(log_entry);
    roots[0] = gc_alloc(m, 0, 2 * most_entries, 0);
    gc_collect(m, GC_MINOR);
    size_t stores = 0;
    for (uint64_t before = collections(m); collections(m) == before; gc_safepoint(m)) {
        assert_true(stores < 2 * most_entries);
        gc_store(m, roots[0], stores++, roots[0]);
    }
    assert_in_range(stores, most_entries, most_entries + most_entries / 8);
}
