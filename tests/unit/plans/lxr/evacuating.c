/* The pause that closes a trace empties some sparse blocks. */
#include "lxr_kit.h"

enum { BLOCKS = 8, SIZE = 512, PER_BLOCK = GC_BLOCK / SIZE };

/* Leaves `kept` old objects in each of some blocks. Each names the one before, and the table in
   roots[0] names them all. */
static void thin_out_blocks(gc_mutator *m, gc_ref *roots, size_t kept) {
    rest(m);
    roots[0] = gc_alloc(m, 0, 2000, 0);
    for (size_t i = 0; i < (size_t)BLOCKS * PER_BLOCK; i++) {
        gc_ref obj = new_sized(m, 1, SIZE);
        gc_store(m, roots[0], i, obj);
    }
    gc_collect(m, GC_MINOR);
    gc_ref earlier = NULL;
    for (size_t i = 0; i < (size_t)BLOCKS * PER_BLOCK; i++) {
        gc_ref obj = gc_load(m, roots[0], i);
        if (i % PER_BLOCK >= kept) {
            gc_store(m, roots[0], i, NULL);
            continue;
        }
        gc_store(m, obj, 0, earlier);
        earlier = obj;
    }
    gc_collect(m, GC_MINOR);
}

static size_t blocks_in_use(gc_mutator *m) {
    size_t count = 0;
    GC_EACH_REGION_BLOCK(block, &plan_of(m)->space.region) count++;
    return count;
}

HEAP_TEST(a_trace_empties_sparse_blocks_and_updates_all_that_names_them, "heap=16M,verify=on") {
    thin_out_blocks(m, roots, 4);
    assert_int_equal(blocks_in_use(m), BLOCKS);
    gc_ref old = roots[1] = gc_load(m, roots[0], 0);
    size_t watch = gc_watch(m, old);
    roots[2] = gc_ephemeron_new(m, 0, gc_load(m, roots[0], 1), gc_load(m, roots[0], 2));
    gc_step(m);
    while (gc_background_has_work(&plan_of(m)->background)) gc_step(m);
    /* The marker sees neither the new slot nor the decrement. */
    roots[3] = new_box(m, 0);
    gc_store(m, roots[3], 0, gc_load(m, roots[0], PER_BLOCK));
    gc_store(m, roots[0], PER_BLOCK, NULL);
    step_through_cycle(m);

    assert_in_range(blocks_in_use(m), 1, 3);
    assert_ptr_not_equal(roots[1], old);
    assert_ptr_equal(gc_watched(m, watch), roots[1]);
    assert_ptr_equal(gc_ephemeron_key(m, roots[2]), gc_load(m, roots[0], 1));
    assert_ptr_equal(gc_ephemeron_value(m, roots[2]), gc_load(m, roots[0], 2));
    assert_int_equal(count_of(m, gc_load(m, roots[3], 0)), 2);
    assert_int_equal(count_of(m, roots[1]), 3);
    roots[1] = NULL;
    gc_collect(m, GC_MINOR);
    assert_int_equal(count_of(m, gc_watched(m, watch)), 2);
    assert_int_equal(plan_of(m)->remembered.capacity + plan_of(m)->grey.capacity, 0);
}

HEAP_TEST(blocks_that_are_over_half_full_stay, "heap=16M") {
    thin_out_blocks(m, roots, PER_BLOCK / 8 * 5);
    gc_ref old = gc_load(m, roots[0], 0);
    step_through_cycle(m);
    assert_ptr_equal(gc_load(m, roots[0], 0), old);
}

static size_t moved_by_trace(gc_mutator *m, gc_ref *roots) {
    gc_ref old[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) old[i] = gc_load(m, roots[0], i * PER_BLOCK);
    step_through_cycle(m);
    size_t moved = 0;
    for (size_t i = 0; i < BLOCKS; i++) moved += gc_load(m, roots[0], i * PER_BLOCK) != old[i];
    return moved;
}

HEAP_TEST(a_trace_copies_at_most_a_quarter_of_the_option_survival, "heap=16M") {
    thin_out_blocks(m, roots, PER_BLOCK / 4);
    plan_of(m)->survival = 4 * (3 * GC_BLOCK / 4);
    assert_int_equal(moved_by_trace(m, roots), 3);
}

HEAP_TEST(an_evacuation_is_given_up_if_too_many_slots_name_its_objects, "heap=16M,verify=on") {
    thin_out_blocks(m, roots, 1);
    plan_of(m)->survival = 64 * GC_KIB;
    for (size_t i = (size_t)BLOCKS * PER_BLOCK; i < 2000; i++)
        gc_store(m, roots[0], i, gc_load(m, roots[0], 0));
    assert_int_equal(moved_by_trace(m, roots), 0);
}
