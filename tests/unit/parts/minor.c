/* A minor collection: who is copied, who ages, who stays in place, and what the policy is told. */
#include "tests/unit/parts/young_heap.h"

/* A watch is weak: a collection moves it along with its object, or clears it. */
static size_t watch(young_heap *y, gc_ref obj) {
    gc_identities *identities = &y->heap->weak->identities;
    GC_VECTOR_PUSH(&identities->watched, obj);
    identities->any_watched = true;
    return identities->watched.count - 1;
}

static gc_ref watched(young_heap *y, size_t index) {
    return y->heap->weak->identities.watched.items[index];
}

/* ---- Copying ---- */

NURSERY_TEST(a_minor_collection_frees_the_nursery_and_reports_what_it_cost, .aging = false) {
    gc_ref old = new_pinned(y, 16, 1), *root = add_root(y->heap, NULL);
    collect_now(y);
    size_t idle = y->heap->budget.charged;
    for (size_t round = 1; round <= 2; round++) {
        *root = new_chain(y, 10, 32);
        store(y, old, 0, new_object(y, 48, 0));
        gc_cycle cycle = fill_and_collect(y);

        assert_true(is_in_region(y, *root) && is_in_region(y, gc_slots(old)[0]));
        assert_int_equal(y->heap->budget.charged - idle, y->region.block_cost);
        assert_true(cycle.outcome == GC_FOUND_YOUNG && cycle.live.bytes == 368);
        gc_minor_result *result = &nursery->result;
        assert_int_equal(result->nursery_bytes, NURSERY);
        assert_true(result->survived_bytes == 368 && result->copied_bytes == 368);
        assert_true(result->promoted_bytes == 368 && result->roots == 2 && result->threads == 1);
        assert_int_equal(result->root_bytes, gc_root_bytes(y->heap));
    }
    collect_now(y);
    assert_int_equal(nursery->result.threads, 0);
}

NURSERY_TEST(the_policy_learns_only_from_a_nursery_that_filled, .pretenure = true) {
    gc_ref *root = add_root(y->heap, new_chain(y, NURSERY / GC_KIB, GC_KIB));
    collect_now(y);
    assert_int_equal(nursery->policy.surviving_minors, 0);

    *root = new_chain(y, GC_BLOCK / GC_KIB, GC_KIB);
    flush_young_heap(y);
    gc_nursery_collect(nursery, &(gc_cycle){y->heap, GC_MINOR, .for_allocation = true});
    assert_int_equal(nursery->policy.surviving_minors, 0);

    *root = new_chain(y, NURSERY / GC_KIB, GC_KIB);
    fill_and_collect(y);
    assert_int_equal(nursery->policy.surviving_minors, 1);
}

static void add_finalizer(young_heap *y, gc_ref obj) {
    gc_finalizers *finalizers = &y->heap->weak->finalizers;
    GC_VECTOR_PUSH(&finalizers->registered, (gc_registration){.object = obj});
    finalizers->made++;
}

NURSERY_TEST(garbage_that_is_revived_for_a_finalizer_is_promoted_but_is_no_survivor,
             .aging = true) {
    gc_ref *root = add_root(y->heap, new_object(y, 32, 0));
    add_finalizer(y, new_chain(y, 10, GC_KIB));
    assert_int_equal(fill_and_collect(y).live.bytes, 10 * GC_KIB + 32);
    assert_int_equal(nursery->result.survived_bytes, 32);
    assert_false(is_young(y, *root));
    *root = new_object(y, 32, 0);
    fill_and_collect(y);
    assert_int_equal(nursery->result.survived_bytes, 32);
}

/* ---- Aging ---- */

NURSERY_TEST(an_object_is_promoted_when_it_survives_for_the_second_time, .aging = true) {
    gc_ref *lasting = add_root(y->heap, new_chain(y, 3, 32));
    gc_ref *dying = add_root(y->heap, new_object(y, 48, 0));
    assert_int_equal(fill_and_collect(y).live.bytes, 144);
    assert_true(is_young(y, *lasting) && is_young(y, gc_slots(*lasting)[0]) && is_young(y, *dying));
    assert_true(nursery->result.copied_bytes == 144 && nursery->result.promoted_bytes == 0);

    *dying = NULL;
    assert_int_equal(fill_and_collect(y).live.bytes, 96);
    assert_true(is_in_region(y, *lasting) && chain_length(*lasting) == 3);
    assert_true(nursery->result.aged_bytes == 144 && nursery->result.promoted_bytes == 96);
    assert_int_equal(nursery->result.nursery_bytes, NURSERY + 144);

    *dying = new_object(y, 48, 0);
    collect_now(y);
    assert_true(is_in_region(y, *dying));
}

NURSERY_TEST(first_survivors_beyond_a_quarter_of_the_nursery_are_promoted_at_once, .aging = true) {
    y->heap->settings.verify = true;
    gc_ref *root = add_root(y->heap, new_chain(y, 100, GC_KIB));
    for (gc_ref node = *root; node; node = gc_slots(node)[0]) add_root(y->heap, node);
    fill_and_collect(y);
    assert_int_equal(nursery->aged_bytes, NURSERY / 4);
    assert_int_equal(nursery->result.promoted_bytes, 100 * GC_KIB - NURSERY / 4);
    fill_and_collect(y);
    assert_int_equal(chain_length(*root), 100);
}

TEST(aging_leaks_nothing) {
    expect_no_leak_from(first_survivors_beyond_a_quarter_of_the_nursery_are_promoted_at_once);
}

NURSERY_TEST(an_old_slot_stays_remembered_for_as_long_as_its_object_stays_young, .aging = true) {
    y->heap->settings.verify = true;
    gc_ref *small = add_root(y->heap, new_object(y, 24, 2));
    gc_ref large = *add_root(y->heap, new_object(y, LARGE_BYTES, 1)), old = new_pinned(y, 16, 1);
    fill_and_collect(y);
    store(y, *small, 0, new_chain(y, 2, 32));
    store(y, *small, 1, new_object(y, LARGE_BYTES, 0));
    store(y, large, 0, new_object(y, 32, 0));
    store(y, old, 0, new_object(y, 32, 0));
    gc_ref young_large = *add_root(y->heap, new_object(y, LARGE_BYTES, 1));
    store(y, young_large, 0, new_object(y, 32, 0));

    for (int minor = 1; minor <= 2; minor++) {
        fill_and_collect(y);
        assert_false(is_young(y, *small) || is_young(y, large));
        assert_int_equal(nursery->remembered.entries.count, minor == 1 ? 4 : 0);
        gc_ref children[] = {gc_slots(*small)[0], gc_slots(gc_slots(*small)[0])[0],
                             gc_slots(*small)[1], gc_slots(large)[0],
                             gc_slots(old)[0],    gc_slots(young_large)[0]};
        for (size_t i = 0; i < LENGTH(children); i++) {
            assert_int_equal(is_young(y, children[i]), minor == 1);
            assert_false(gc_is_poisoned(children[i]));
        }
    }
}

NURSERY_TEST(a_large_object_dies_young_or_ages_where_it_is, .aging = true) {
    size_t idle = y->heap->budget.charged;
    gc_ref *root = add_root(y->heap, new_object(y, LARGE_BYTES, 0)), lasting = *root;
    add_root(y->heap, lasting);
    size_t charged = y->heap->budget.charged;
    size_t dead = watch(y, new_object(y, LARGE_BYTES + 5000, 0));

    assert_int_equal(fill_and_collect(y).live.bytes, LARGE_BYTES);
    assert_true(is_young(y, lasting) && !watched(y, dead) && !nursery->result.promoted_bytes);
    assert_int_equal(y->heap->budget.charged, charged);
    assert_int_equal(fill_and_collect(y).live.bytes, LARGE_BYTES);
    assert_true(!is_young(y, lasting) && nursery->result.promoted_bytes == LARGE_BYTES);
    assert_int_equal(fill_and_collect(y).live.bytes, 0);
    gc_large_sweep(&y->large);
    assert_int_equal(y->heap->budget.charged, idle);
}

/* ---- Promotion in place ---- */

NURSERY_TEST(survivors_that_find_no_room_stay_where_they_are_and_their_blocks_become_old,
             .aging = false) {
    size_t idle = y->heap->budget.charged;
    gc_ref head = new_chain(y, 3, 32), *root = add_root(y->heap, head);
    add_root(y->heap, head);
    size_t alive = watch(y, head), dead = watch(y, new_object(y, 32, 0));
    y->is_old_space_full = true;
    assert_int_equal(fill_and_collect(y).live.bytes, 96);
    assert_true(*root == head && is_in_region(y, head) && !nursery->result.copied_bytes);
    assert_true(watched(y, alive) == head && !watched(y, dead));
    assert_int_equal(y->heap->budget.charged - idle, y->region.block_cost);
    assert_int_equal(y->region.recyclable_bytes, GC_BLOCK - GC_LINE);

    y->is_old_space_full = false;
    *root = head = new_object(y, 32, 0);
    fill_and_collect(y);
    assert_true(*root != head && is_in_region(y, *root));
    assert_false(nursery->in_place);
}

/* The small object would fit both the rest of the run and a block for aging. */
NURSERY_TEST(once_one_survivor_stays_in_place_no_other_is_copied, .aging = true) {
    gc_ref *root = add_root(y->heap, new_object(y, 32, 0));
    collect_now(y);
    nursery->policy.expects_survival = true;
    gc_ref obj = *root = new_object(y, 32, 0);
    fill_and_collect(y);
    assert_true(*root == obj && is_in_region(y, obj));
}

NURSERY_TEST(survivors_in_place_are_all_found_though_their_list_overflows, .aging = false) {
    enum { CHAINS = 3000 };
    assert_true(y->kept.capacity < CHAINS);
    for (size_t i = 0; i < CHAINS; i++) add_root(y->heap, new_chain(y, 2, 16));
    nursery->policy.expects_survival = nursery->policy.bounds_pauses = true;
    assert_int_equal(fill_and_collect(y).live.bytes, CHAINS * 32);
    assert_false(nursery->result.kept_all);
}

static void keep_a_long_chain(young_heap *y, size_t length, bool keeps_all) {
    gc_ref dead_large = new_object(y, LARGE_BYTES, 0);
    size_t dead[] = {watch(y, new_object(y, 4 * GC_KIB, 0)), watch(y, dead_large)};
    gc_ref head = new_chain(y, length, 16), *root = add_root(y->heap, head);
    gc_ref large = *add_root(y->heap, new_object(y, LARGE_BYTES, 0));
    size_t young_bytes = y->nursery.young_bytes, holes = y->region.recyclable_bytes;
    y->nursery.policy.expects_survival = true;

    gc_cycle cycle = collect_now(y);
    assert_int_equal(y->nursery.result.kept_all, keeps_all);
    assert_int_equal(cycle.live.bytes, keeps_all ? young_bytes : 16 * length + LARGE_BYTES);
    for (size_t i = 0; i < LENGTH(dead); i++) assert_int_equal(!!watched(y, dead[i]), keeps_all);
    assert_true(*root == head && !is_young(y, large) && !y->large.young && !y->kept.count);
    for (gc_ref node = head; node; node = gc_slots(node)[0]) assert_true(is_in_region(y, node));
    if (keeps_all) assert_ptr_equal(gc_space_of(y->heap, dead_large), &y->large);
    assert_int_equal(y->region.recyclable_bytes == holes, keeps_all);
}

NURSERY_TEST(a_nursery_with_too_many_survivors_to_mark_becomes_old_whole, 2 * GC_MIB,
             .bounds_pauses = true) {
    keep_a_long_chain(y, GC_MOST_MARKED - 100, false);
    keep_a_long_chain(y, GC_MOST_MARKED + 100, true);
}

NURSERY_TEST(with_no_bound_on_pauses_every_survivor_is_marked, 2 * GC_MIB, .aging = false) {
    keep_a_long_chain(y, GC_MOST_MARKED + 100, false);
}

/* ---- An old space that adopts no blocks ---- */

NURSERY_TEST(an_old_space_that_cannot_adopt_a_block_may_overdraw_the_budget, .aging = false) {
    gc_ref *root = add_root(y->heap, new_object(y, 32, 0));
    nursery->old.in_place = NULL;
    nursery->policy.expects_survival = true;
    y->heap->budget.size = y->heap->budget.charged;
    collect_now(y);
    assert_true(is_in_region(y, *root));
}

static void collect_with_no_room(const void *argument) {
    young_heap *y = (young_heap *)argument;
    add_root(y->heap, new_object(y, 32, 0));
    y->nursery.old.in_place = NULL;
    y->is_old_space_full = true;
    collect_now(y);
}

NURSERY_TEST(an_old_space_that_neither_adopts_nor_finds_room_ends_the_program, .aging = false) {
    expect_of_child(collect_with_no_room, y, "no room for a survivor of the nursery");
}

/* ---- On several threads ---- */

enum { FAN = 64, TWIGS = FAN * FAN };

/* Each twig has a leaf of two words with its number, and one twig has a large object instead. */
static gc_ref new_bush(young_heap *y) {
    gc_ref trunk = new_object(y, 8 + 8 * FAN, FAN);
    for (size_t i = 0; i < TWIGS; i++) {
        gc_ref *branch = &gc_slots(trunk)[i / FAN];
        if (!*branch) *branch = new_object(y, 8 + 8 * FAN, FAN);
        gc_ref twig = gc_slots(*branch)[i % FAN] = new_object(y, 32, 2);
        gc_ref leaf = gc_slots(twig)[0] = new_object(y, i == TWIGS - 1 ? LARGE_BYTES : 16, 0);
        gc_slots(twig)[1] = trunk;
        leaf[1].word = i;
    }
    return trunk;
}

NURSERY_TEST(only_a_wide_collection_is_shared_among_the_copiers, 512 * GC_KIB, .aging = false) {
    gc_ref *root = add_root(y->heap, new_chain(y, 400, 512));
    collect_now(y);
    assert_int_equal(y->parallel_batches, 0);

    y->heap->settings.verify = true;
    for (int round = 0; round < 2; round++) {
        *root = new_bush(y);
        size_t copied = (FAN + 1) * (8 + 8 * FAN) + TWIGS * 48 - 16;
        assert_int_equal(collect_now(y).live.bytes, copied + LARGE_BYTES);
        for (size_t i = 0; i < TWIGS; i++) {
            gc_ref *slots = gc_slots(gc_slots(gc_slots(*root)[i / FAN])[i % FAN]);
            assert_true(!is_young(y, slots[0]) && slots[0][1].word == i && slots[1] == *root);
        }
    }
    assert_true(y->parallel_batches > 0);
    for (size_t i = 0; i < y->markers.count; i++) assert_null(nursery->copiers.all[i].left.items);

    gc_nursery_promote_all(nursery, &(gc_cycle){.heap = y->heap});
    for (size_t i = 0; i < y->markers.count; i++) assert_null(nursery->copiers.all[i].run.start);
}
