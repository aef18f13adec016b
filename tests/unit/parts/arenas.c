/* Arenas: their strips, their runs and their flags. */
#include "spaces/arenas/arenas.h"
#include "tests/unit/parts/bare_heap.h"

enum { SIZE = 64, PER_STRIP = GC_PAGE / SIZE, STRIP_COST = GC_PAGE + PER_STRIP / 2 };

static size_t pool_of(size_t size, bool special) { return 2 * gc_size_class(size) + special; }

static gc_span take_run(gc_arena_space *space, size_t pool, gc_strip *strip) {
    gc_span run;
    assert_true(gc_arenas_take_run(space, pool, strip, &run.start, &run.end));
    return run;
}

static gc_ref object_at(gc_span run, size_t index) { return (gc_ref)(run.start + index * SIZE); }

/* A whole strip, of which every `step`-th object outlives a sweep. */
static gc_span leave_survivors(gc_arena_space *space, size_t pool, size_t step) {
    gc_strip strip = {0};
    gc_span run = take_run(space, pool, &strip);
    memset(run.start, 0xff, gc_span_size(run));
    gc_arenas_return_strip(space, &strip, run.end, run.end);
    for (size_t i = 0; i < PER_STRIP; i += step) DOD_flag_SET(live, object_at(run, i), true);
    gc_census live = gc_arenas_sweep(space);
    assert_int_equal(live.objects, (PER_STRIP + step - 1) / step);
    assert_int_equal(live.bytes, live.objects * SIZE);
    return run;
}

MEMORY_TEST(a_strip_is_charged_until_its_last_object_dies) {
    gc_arena_space space;
    assert_true(gc_arenas_init(&space, heap, false));
    leave_survivors(&space, pool_of(SIZE, false), PER_STRIP);
    assert_int_equal(heap->budget.charged, GC_PAGE + STRIP_COST); /* and the arena's descriptor */
    assert_int_equal(heap->budget.resident, STRIP_COST);
    gc_arenas_sweep(&space);
    assert_int_equal(heap->budget.charged, GC_PAGE);

    assert_int_equal(space.idle.shed(&space.idle, 1), STRIP_COST);
    assert_int_equal(heap->budget.charged, 0);
    assert_int_equal(space.taken[0], 0);
    gc_arenas_destroy(&space);
}

MEMORY_TEST(runs_are_the_gaps_between_survivors_and_come_before_a_new_strip) {
    gc_arena_space space;
    gc_strip strip = {0};
    size_t pool = pool_of(SIZE, true);
    assert_true(gc_arenas_init(&space, heap, false));
    gc_span first = leave_survivors(&space, pool, 20);
    for (size_t survivor = 0; survivor < PER_STRIP; survivor += 20) {
        gc_span run = take_run(&space, pool, &strip);
        assert_ptr_equal(run.start, object_at(first, survivor + 1));
        assert_ptr_equal(run.end, object_at(first, gc_min(survivor + 20, PER_STRIP)));
        assert_true(DOD_flag_TEST(special, object_at(run, 0)));
    }
    assert_ptr_equal(take_run(&space, pool, &strip).start, first.end);
    gc_arenas_destroy(&space);
}

MEMORY_TEST(what_a_thread_leaves_of_a_strip_serves_the_next) {
    gc_arena_space space;
    gc_strip strip = {0};
    size_t pool = pool_of(SIZE, false);
    assert_true(gc_arenas_init(&space, heap, false));
    gc_span run = take_run(&space, pool, &strip);
    gc_arenas_return_strip(&space, &strip, (char *)object_at(run, 5), run.end);
    assert_ptr_equal(gc_arenas_find(&space, run.start + 5 * SIZE - 1), object_at(run, 4));
    assert_null(gc_arenas_find(&space, object_at(run, 5)));
    assert_null(gc_arenas_find(&space, run.end));
    assert_null(gc_arenas_find(&space, &space));
    assert_ptr_equal(take_run(&space, pool, &strip).start, object_at(run, 5));
    gc_arenas_destroy(&space);
}

static void link_the_rest(gc_heap *heap, bool special) {
    enum { STEP = 5 };
    gc_arena_space space;
    gc_strip strip = {0};
    assert_true(gc_arenas_init(&space, heap, false));
    space.clears_leaves = false;
    gc_span first = leave_survivors(&space, pool_of(SIZE, special), STEP);
    gc_span run = take_run(&space, pool_of(SIZE, special), &strip);
    assert_int_equal(run.end[-1], special ? 0 : (char)0xff);

    size_t bytes, linked = 0;
    void **next = gc_arenas_link_rest(&strip, &bytes);
    for (size_t i = STEP; i < PER_STRIP; i++) {
        gc_ref obj = object_at(first, i);
        assert_int_equal(gc_nibble_read(gc_nibble_of(obj)), special ? DOD_special : 0);
        assert_int_equal(((char *)obj)[SIZE - 1], special && i % STEP ? 0 : (char)0xff);
        if (i % STEP == 0) continue;
        assert_ptr_equal(next, obj);
        next = *next;
        linked++;
    }
    assert_null(next);
    assert_int_equal(bytes, linked * SIZE);
    gc_arenas_destroy(&space);
}

MEMORY_TEST(the_rest_of_a_strip_is_linked_and_cleared) { link_the_rest(heap, true); }
MEMORY_TEST(leaves_are_not_cleared_if_the_plan_says_so) { link_the_rest(heap, false); }

static void count_object(UNUSED gc_ref obj, void *count) { ++*(size_t *)count; }

MEMORY_TEST(groups_of_pools_are_searched_apart) {
    gc_arena_space space;
    assert_true(gc_arenas_init_groups(&space, heap, false, 3));
    gc_span run = leave_survivors(&space, GC_POOLS + pool_of(SIZE, false), 16);
    assert_int_equal(GET_ARENA(run.start)->group, 1);
    for (size_t group = 0; group < 3; group++) {
        size_t count = 0;
        gc_arenas_each_in_group(&space, group, DOD_on_free_list, false, count_object, &count);
        assert_int_equal(count, group == 1 ? PER_STRIP / 16 : 0);
    }
    gc_arenas_destroy(&space);
}

/* The last share of the heap is kept for a size that has no free object anywhere. */
MEMORY_TEST(only_a_needy_pool_takes_the_last_strips) {
    gc_arena_space space;
    gc_strip strip = {0}, other = {0};
    gc_span run;
    assert_true(gc_arenas_init(&space, heap, false));
    leave_survivors(&space, pool_of(SIZE, false), PER_STRIP);
    assert_true(gc_charge(&heap->budget, gc_budget_room(&heap->budget) - 8 * GC_PAGE));
    take_run(&space, pool_of(SIZE, false), &strip);
    assert_false(gc_arenas_take_run(&space, pool_of(SIZE, false), &strip, &run.start, &run.end));
    take_run(&space, pool_of(2 * SIZE, false), &other);
    gc_arenas_destroy(&space);
}
