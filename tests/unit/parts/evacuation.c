/* The regions of a concurrent copier: how they are filled, sorted and emptied. */
#include "spaces/regions/evacuation.h"
#include "tests/unit/parts/bare_heap.h"

enum { SIZE = 1024, PER_REGION = GC_REGION / SIZE, MORE_COST = 100 };
#define COST (GC_REGION + sizeof(gc_region) + MORE_COST)

static gc_regions space;
static gc_forwardings tables;

static int close_regions(void **state) {
    gc_forwardings_destroy(&tables);
    gc_regions_destroy(&space);
    return free_bare_heap(state);
}

#define REGIONS_TEST(name)                                                                         \
    static void name##_body(gc_heap *heap);                                                        \
    static void name(void **state) {                                                               \
        gc_heap *heap = bare_heap(state);                                                          \
        assert_true(gc_regions_init(&space, heap, MORE_COST));                                     \
        assert_true(gc_forwardings_init(&tables, heap));                                           \
        name##_body(heap);                                                                         \
    }                                                                                              \
    REGISTER(name, close_regions)                                                                  \
    static void name##_body(UNUSED gc_heap *heap)

static gc_ref object_at(char *region, size_t index) { return (gc_ref)(region + index * SIZE); }
static uint64_t number_of(gc_ref obj) { return *(uint64_t *)gc_bytes(obj); }

/* A region of numbered objects, whose last `survivors` are marked. */
static char *fill_region(size_t survivors) {
    char *start = gc_regions_take_bytes(&space, GC_REGION);
    for (size_t i = 0; i < PER_REGION; i++) {
        gc_ref obj = write_object(object_at(start, i), SIZE, 0);
        *(uint64_t *)gc_bytes(obj) = i;
        if (i < PER_REGION - survivors) continue;
        gc_regions_mark(&space, obj);
        gc_regions_count_live(&space, obj);
    }
    return start;
}

static void sweep(void) {
    gc_regions_begin_sweep(&space);
    while (gc_regions_sweep_step(&space)) continue;
}

static gc_evacuation choose_all(void) {
    sweep();
    for (gc_region *region; (region = gc_regions_take_sparsest(&space));)
        assert_true(gc_add_forwarding(&tables, &space, region, 0));
    return gc_begin_evacuation(&space, &tables);
}

static gc_forwarding_entry *entry_of(gc_ref obj) {
    return gc_forwarding_entry_of(gc_forwarding_at(&tables, obj), obj);
}

/* ---- Filling and sorting ---- */

REGIONS_TEST(the_open_region_is_used_to_its_last_byte) {
    char *start = gc_regions_take_bytes(&space, SIZE);
    assert_int_equal(heap->budget.charged, COST);
    assert_int_equal(space.unused_bytes, GC_REGION - SIZE);
    assert_ptr_equal(gc_regions_take_bytes(&space, GC_REGION - SIZE), start + SIZE);
    assert_int_equal(space.unused_bytes, 0);
    assert_int_equal(space.count, 1);
}

REGIONS_TEST(an_offer_replaces_the_open_region_only_if_it_has_more_room) {
    char *open = (char *)gc_regions_take_bytes(&space, GC_REGION / 2) + GC_REGION / 2;
    gc_span other;
    assert_true(gc_regions_take(&space, &other));
    gc_regions_offer(&space, (gc_span){other.end - SIZE, other.end});
    assert_ptr_equal(gc_regions_take_bytes(&space, 8), open);
    gc_regions_offer(&space, other);
    assert_int_equal(space.unused_bytes, GC_REGION);
    assert_ptr_equal(gc_regions_take_bytes(&space, 8), other.start);
    gc_regions_retire_open(&space);
    assert_int_equal(space.unused_bytes, 0);
}

REGIONS_TEST(a_sweep_frees_the_empty_regions_and_sorts_the_rest_by_their_garbage) {
    heap->settings.verify = true;
    char *half = fill_region(32), *empty = fill_region(0), *sparse = fill_region(1);
    char *dense = fill_region(PER_REGION - 1);
    fill_region(PER_REGION);
    sweep();
    assert_int_equal(space.count, 4);
    assert_int_equal(heap->budget.charged, 4 * COST);
    assert_true(gc_is_poisoned(empty));
    assert_int_equal(gc_regions_garbage(&space, 0), (63 + 32 + 1) * SIZE);
    assert_int_equal(gc_regions_garbage(&space, GC_REGION / 2), (63 + 32) * SIZE);

    char *in_order[] = {sparse, half, dense};
    for (size_t i = 0; i < LENGTH(in_order); i++) {
        gc_region *region = gc_regions_take_sparsest(&space);
        assert_ptr_equal(gc_region_start(&space, region), in_order[i]);
        gc_regions_keep(&space, region);
    }
    assert_null(gc_regions_take_sparsest(&space));
    heap->settings.verify = false;
    sweep();
    assert_int_equal(space.count + heap->budget.charged + gc_regions_garbage(&space, 0), 0);
    gc_unpoison(empty, GC_REGION);
}

/* ---- Emptying ---- */

REGIONS_TEST(a_forwarding_table_is_charged_a_word_for_each_survivor_until_it_is_freed) {
    for (size_t round = 1; round <= 2; round++) {
        char *region = fill_region(10);
        choose_all();
        size_t bytes = sizeof(gc_forwarding) + 10 * sizeof(gc_ref);
        assert_int_equal(tables.bytes, bytes);
        assert_int_equal(heap->budget.charged, round * COST + bytes);
        assert_true(gc_free_a_forwarding(&tables));
        assert_false(gc_free_a_forwarding(&tables));
        assert_null(gc_forwarding_at(&tables, (gc_ref)region));
        assert_int_equal(tables.bytes, 0);
        assert_int_equal(heap->budget.charged, round * COST);
    }
}

REGIONS_TEST(evacuation_packs_the_survivors_and_frees_each_region_as_soon_as_it_is_empty) {
    char *first = fill_region(10), *second = fill_region(20);
    gc_evacuation e = choose_all();
    size_t steps = 0;
    for (; !gc_evacuate_some(&e, SIZE); steps++) assert_int_equal(space.count, steps < 10 ? 3 : 2);
    assert_int_equal(steps, 30);
    assert_int_equal(heap->budget.charged, COST + tables.bytes);

    char *to_space = (char *)*entry_of(object_at(first, PER_REGION - 10));
    for (size_t i = 0; i < 30; i++) {
        size_t index = PER_REGION - (i < 10 ? 10 : 30) + i;
        assert_ptr_equal(*entry_of(object_at(i < 10 ? first : second, index)),
                         object_at(to_space, i));
        assert_int_equal(number_of(object_at(to_space, i)), index);
    }
    /* The rest belongs to the threads from now on, however often the evacuation is asked. */
    assert_ptr_equal(gc_regions_take_bytes(&space, SIZE), object_at(to_space, 30));
    assert_true(gc_evacuate_some(&e, SIZE));
    assert_ptr_equal(gc_regions_take_bytes(&space, SIZE), object_at(to_space, 31));
}

REGIONS_TEST(to_space_is_filled_to_its_last_byte) {
    fill_region(PER_REGION / 2);
    fill_region(PER_REGION / 2);
    gc_evacuation e = choose_all();
    assert_true(gc_evacuate_some(&e, SIZE_MAX));
    assert_int_equal(space.count, 1);
    assert_int_equal(space.unused_bytes, 0);
}

REGIONS_TEST(with_no_room_a_region_slides_down_and_takes_in_the_next) {
    char *first = fill_region(10), *second = fill_region(20);
    gc_evacuation e = choose_all();
    leave_no_room(heap);
    assert_true(gc_evacuate_some(&e, SIZE_MAX));
    assert_ptr_equal(*entry_of(object_at(first, PER_REGION - 10)), first);
    assert_ptr_equal(*entry_of(object_at(second, PER_REGION - 20)), object_at(first, 10));
    assert_int_equal(space.count, 1);
    sweep();
    assert_int_equal(space.count, 0);
}

static void pin(gc_ref obj) {
    assert_null(gc_claim(entry_of(obj), NULL));
    gc_move_claimed(entry_of(obj), obj, obj);
}

REGIONS_TEST(sliding_goes_round_the_objects_that_threads_have_pinned) {
    enum { FIRST = PER_REGION - 8 };
    char *region = fill_region(8);
    gc_evacuation e = choose_all();
    leave_no_room(heap);
    pin(object_at(region, FIRST));
    pin(object_at(region, FIRST + 4));
    /* A thread has moved these two elsewhere. */
    static uint64_t elsewhere[2][SIZE / 8];
    for (size_t i = 0; i < 2; i++) {
        gc_ref obj = object_at(region, FIRST + 1 + 4 * i);
        assert_null(gc_claim(entry_of(obj), NULL));
        gc_move_claimed(entry_of(obj), obj, (gc_ref)elsewhere[i]);
    }
    assert_true(gc_evacuate_some(&e, SIZE_MAX));
    for (size_t i = FIRST; i < PER_REGION; i++) {
        gc_ref now = *entry_of(object_at(region, i));
        assert_int_equal(number_of(now), i);
        if (i % 4 != 1) assert_ptr_equal(now, object_at(region, i % 4 ? i - 1 : i));
    }
}

REGIONS_TEST(a_region_with_a_pinned_object_stays_until_the_next_sweep) {
    char *region = fill_region(8);
    gc_evacuation e = choose_all();
    pin(object_at(region, PER_REGION - 4));
    assert_true(gc_evacuate_some(&e, SIZE_MAX));
    assert_int_equal(space.count, 2);
    sweep();
    assert_int_equal(space.count, 0);
}

REGIONS_TEST(a_root_moves_only_its_own_object_while_there_is_room) {
    char *region = fill_region(8);
    gc_evacuation e = choose_all();
    gc_ref root = object_at(region, PER_REGION - 1), again = root;
    gc_evacuate_root(&root, &e);
    gc_evacuate_root(&again, &e);
    assert_ptr_not_equal(gc_region_of(&space, root), gc_region_of(&space, region));
    assert_ptr_equal(again, root);
    assert_null(*entry_of(object_at(region, PER_REGION - 2)));
}

REGIONS_TEST(with_no_room_a_root_has_its_region_compacted_rather_than_pinned) {
    char *region = fill_region(8);
    gc_evacuation e = choose_all();
    leave_no_room(heap);
    gc_ref root = object_at(region, PER_REGION - 1);
    gc_evacuate_root(&root, &e);
    assert_ptr_equal(root, object_at(region, 7));
    assert_true(gc_evacuate_some(&e, SIZE_MAX));
    assert_int_equal(space.unused_bytes, GC_REGION - 8 * SIZE);
    sweep();
    assert_int_equal(space.count, 0);
}
