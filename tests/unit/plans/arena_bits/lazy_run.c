/* The lazy run, which answers GC_TIMELY. */
#include "spaces/arenas/arenas.h"
#include "tests/unit/plans/kit.h"

enum { TIMELY, OTHER_TIMELY, LIST };

static void count_run(UNUSED gc_mutator *m, UNUSED gc_ref obj, void *runs) { ++*(int *)runs; }

/* A lazy run frees nothing, so a watch on garbage tells it from a whole one. */
static bool is_lazy(gc_mutator *m) {
    size_t garbage = gc_watch(m, new_box(m, 0));
    gc_collect(m, GC_TIMELY);
    gc_await_finalizers(m);
    return gc_watched(m, garbage) != NULL;
}

static void try_timely_objects_of(gc_mutator *m, gc_ref *roots, size_t size) {
    int runs = 0;
    roots[TIMELY] = new_sized(m, 0, size);
    roots[OTHER_TIMELY] = new_sized(m, 1, size);
    for (int twice = 0; twice < 2; twice++) gc_finalize(m, roots[TIMELY], count_run, &runs, true);
    gc_finalize(m, roots[OTHER_TIMELY], count_run, &runs, true);
    for (int again = 0; again < 3; again++) assert_true(is_lazy(m));
    assert_int_equal(runs, 0);

    roots[TIMELY] = NULL;
    assert_false(is_lazy(m));
    assert_int_equal(runs, 2);
    assert_true(is_lazy(m));
    roots[OTHER_TIMELY] = NULL;
    assert_false(is_lazy(m));
    assert_int_equal(runs, 3);
    assert_int_equal(live_objects(m), 0);
}

HEAP_TEST(a_run_is_lazy_while_every_timely_object_lives, SMALL_HEAP) {
    try_timely_objects_of(m, roots, CELL);
    try_timely_objects_of(m, roots, 4 * GC_LARGEST_CLASS);
}

HEAP_TEST(a_run_is_lazy_with_the_flags_in_the_headers_too, SMALL_HEAP ",flags=header") {
    try_timely_objects_of(m, roots, CELL);
}

static void assert_not_dropped(gc_ref obj, UNUSED void *context) {
    assert_false(gc_bits(obj) & GC_DROPPED);
}

HEAP_TEST(a_lazy_run_leaves_no_trace_of_a_full_work_list, SMALL_HEAP ",worklist=16,workers=1") {
    enum { BOXES = 200 };
    int runs = 0;
    make_boxes(m, &roots[LIST], BOXES);
    gc_finalize(m, gc_load(m, roots[LIST], BOXES - 1), count_run, &runs, true);
    assert_true(is_lazy(m));
    gc_each_object(gc_heap_of(m), assert_not_dropped, NULL);
    assert_int_equal(live_objects(m), BOXES + 1);
    roots[LIST] = NULL;
    assert_false(is_lazy(m));
    assert_int_equal(runs, 1);
}

HEAP_TEST(the_option_says_where_the_flags_are, SMALL_HEAP ",flags=header") {
    assert_true(GET_ARENA(new_box(m, 0))->in_headers);
    world *packed = open_world(SMALL_HEAP);
    assert_false(GET_ARENA(new_box(packed->m, 0))->in_headers);
    close_world((void **)&packed);
}
