/* The nursery's policy, and the nurseries that belong to one thread. */
#include "spaces/nursery/local.h"
#include "spaces/nursery/policy.h"
#include "tests/unit/parts/bare_heap.h"

static const gc_free_bytes roomy = {.in_blocks = 1024 * GC_MIB};

static gc_nursery_policy new_policy(size_t fixed_size, bool pretenure) {
    gc_nursery_policy policy = {.nursery = fixed_size, .pretenure = pretenure};
    gc_nursery_policy_init(&policy, GC_BLOCK, roomy);
    return policy;
}

static void run_minors(gc_nursery_policy *policy, int count, size_t survived_bytes) {
    for (int i = 0; i < count; i++) {
        size_t size = policy->nursery_limit;
        gc_minor_result result = {size, gc_min(size, survived_bytes), .threads = 1};
        gc_nursery_policy_learn(policy, &result);
        gc_nursery_policy_plan(policy, roomy);
    }
}

TEST(a_nursery_grows_until_a_64th_survives_and_shrinks_when_nothing_does) {
    gc_nursery_policy policy = new_policy(0, true);
    size_t first = policy.nursery_limit, survivors = 200 * GC_KIB;
    assert_in_range(first, 256 * GC_KIB, 4 * GC_MIB);
    run_minors(&policy, 20, survivors);
    size_t settled = policy.nursery_limit;
    assert_in_range(settled, 64 * survivors, 160 * survivors);
    run_minors(&policy, 20, survivors);
    assert_int_equal(policy.nursery_limit, settled);
    run_minors(&policy, 40, 0);
    assert_int_equal(policy.nursery_limit, first);
}

TEST(a_nursery_of_a_given_size_keeps_it) {
    gc_nursery_policy policy = new_policy(GC_MIB, false);
    run_minors(&policy, 10, SIZE_MAX);
    assert_int_equal(policy.nursery_limit, GC_MIB);
    run_minors(&policy, 10, 0);
    assert_int_equal(policy.nursery_limit, GC_MIB);
}

TEST(when_all_survives_it_pretenures_for_twice_as_long_and_tries_again) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    run_minors(&policy, 2, SIZE_MAX);
    assert_true(policy.nursery_limit == GC_MIB && policy.expects_survival);
    run_minors(&policy, 1, SIZE_MAX);
    assert_true(policy.nursery_limit == 0 && policy.pretenure_limit == 6 * GC_MIB);
    gc_nursery_policy_note_pretenured(&policy, 6 * GC_MIB);
    gc_nursery_policy_plan(&policy, roomy);
    assert_true(policy.nursery_limit == GC_MIB && policy.pretenure_limit == 0);
}

TEST(a_long_phase_is_pretenured_for_32_nurseries_and_an_eighth_of_its_length) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    run_minors(&policy, 3, SIZE_MAX);
    gc_nursery_policy_note_pretenured(&policy, 796 * GC_MIB);
    gc_nursery_policy_plan(&policy, roomy);
    run_minors(&policy, 1, SIZE_MAX);
    assert_int_equal(policy.pretenure_limit, (32 + 800 / 8) * GC_MIB);
}

static void run_aging_minor(gc_nursery_policy *policy, size_t aged_bytes, size_t promoted_bytes) {
    gc_minor_result result = {GC_MIB, 200 * GC_KIB, .aged_bytes = aged_bytes,
                              .promoted_bytes = promoted_bytes};
    gc_nursery_policy_learn(policy, &result);
    gc_nursery_policy_plan(policy, roomy);
}

/* The first collection of a trial has no aged objects to judge by. */
static size_t rest_after_failed_trial(gc_nursery_policy *policy) {
    run_aging_minor(policy, 0, 0);
    run_aging_minor(policy, 100 * GC_KIB, 21 * GC_KIB);
    size_t rest = 0;
    for (; !policy->ages; rest++) run_aging_minor(policy, 0, 100 * GC_KIB);
    return rest;
}

TEST(aging_goes_on_while_four_fifths_of_the_aged_die_and_otherwise_rests_ever_longer) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    policy.aging = true;
    run_aging_minor(&policy, 100 * GC_KIB, 20 * GC_KIB);
    assert_true(policy.ages);
    const size_t rests[] = {4, 20, 64, 64};
    for (size_t i = 0; i < LENGTH(rests); i++)
        assert_int_equal(rest_after_failed_trial(&policy), rests[i]);
}

TEST(a_nursery_with_bounded_pauses_shrinks_until_it_copies_4_mib) {
    gc_nursery_policy policy = new_policy(0, true);
    policy.bounds_pauses = true;
    gc_minor_result result = {32 * GC_MIB, 16 * GC_MIB, .copied_bytes = 16 * GC_MIB};
    gc_nursery_policy_learn(&policy, &result);
    gc_nursery_policy_plan(&policy, roomy);
    assert_int_equal(policy.nursery_limit, 8 * GC_MIB);
}

TEST(a_nursery_that_was_kept_whole_is_halved_before_pretenuring_goes_on) {
    gc_nursery_policy policy = new_policy(0, true);
    run_minors(&policy, 2, SIZE_MAX);
    gc_minor_result unknown = {32 * GC_MIB, 32 * GC_MIB, .kept_all = true};
    gc_nursery_policy_learn(&policy, &unknown);
    gc_nursery_policy_plan(&policy, roomy);
    assert_int_equal(policy.nursery_limit, 16 * GC_MIB);
    run_minors(&policy, 1, SIZE_MAX);
    gc_nursery_policy_note_full(&policy, roomy);
    gc_nursery_policy_plan(&policy, roomy);
    assert_int_equal(policy.nursery_limit, 0);
}

TEST(a_nursery_gives_way_when_the_free_memory_is_in_holes) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    gc_nursery_policy_plan(&policy, (gc_free_bytes){2 * GC_BLOCK, 16 * GC_MIB});
    assert_true(policy.nursery_limit == 0 && policy.pretenure_limit == SIZE_MAX);
}

TEST(a_full_collection_is_due_when_the_nursery_and_its_survivors_no_longer_fit) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    assert_false(gc_nursery_policy_wants_full(&policy, (gc_free_bytes){GC_MIB, GC_MIB}));
    assert_true(gc_nursery_policy_wants_full(&policy, (gc_free_bytes){GC_MIB, GC_MIB - 1}));
    gc_nursery_policy_note_full(&policy, (gc_free_bytes){.in_blocks = GC_MIB});
    assert_false(gc_nursery_policy_wants_full(&policy, (gc_free_bytes){.in_blocks = GC_MIB / 2}));
}

static size_t nursery_after(gc_nursery_policy *policy, gc_minor_result result) {
    gc_nursery_policy_learn(policy, &result);
    gc_nursery_policy_plan(policy, roomy);
    return policy->nursery_limit;
}

static size_t first_step_from_4_mib(gc_minor_result result) {
    gc_nursery_policy policy = new_policy(0, true);
    policy.wanted = result.nursery_bytes = 4 * GC_MIB;
    return nursery_after(&policy, result) / GC_MIB;
}

TEST(a_nursery_doubles_if_a_minor_collection_is_dear_and_twice_if_it_is_very_dear) {
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.survived_bytes = 64 * GC_KIB}), 4);
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.survived_bytes = 512 * GC_KIB}), 8);
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.survived_bytes = GC_MIB}), 16);
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.survived_bytes = 4 * GC_MIB}), 16);
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.root_bytes = 65 * GC_KIB}), 8);
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.roots = 5000}), 8);
    assert_int_equal(first_step_from_4_mib((gc_minor_result){.threads = 3}), 8);
}

TEST(a_nursery_outgrows_32_mib_only_to_be_twice_the_roots) {
    gc_nursery_policy policy = new_policy(0, true);
    gc_minor_result result = {32 * GC_MIB, 16 * GC_MIB, .copied_bytes = 16 * GC_MIB};
    assert_int_equal(nursery_after(&policy, result), 32 * GC_MIB);
    policy.bounds_pauses = true; /* which the roots have made long already */
    result.root_bytes = 20 * GC_MIB;
    assert_int_equal(nursery_after(&policy, result), 40 * GC_MIB);
}

TEST(a_nursery_is_halved_at_every_fourth_cheap_minor_collection_in_a_row) {
    gc_nursery_policy policy = new_policy(0, true);
    policy.wanted = 32 * GC_MIB;
    gc_nursery_policy_plan(&policy, roomy);
    run_minors(&policy, 3, 0);
    run_minors(&policy, 1, 32 * GC_MIB / 100);
    for (size_t size = 32 * GC_MIB; size >= 8 * GC_MIB; size /= 2) {
        run_minors(&policy, 3, 0);
        assert_int_equal(policy.nursery_limit, size);
        run_minors(&policy, 1, 0);
        assert_int_equal(policy.nursery_limit, size / 2);
    }
}

static size_t blocks_in_room_for_170(gc_nursery_policy *policy) {
    gc_nursery_policy_plan(policy, (gc_free_bytes){.in_blocks = 170 * GC_BLOCK});
    return policy->nursery_limit / GC_BLOCK;
}

/* At least a sixteenth is expected to survive, and a peak above that fades by half in five. */
TEST(a_nursery_in_a_tight_heap_leaves_room_for_as_many_survivors_as_of_late) {
    gc_nursery_policy policy = new_policy(16 * GC_MIB, true);
    assert_int_equal(blocks_in_room_for_170(&policy), 160);
    nursery_after(&policy, (gc_minor_result){16 * GC_MIB, .survived_bytes = 9 * GC_MIB});
    assert_int_equal(blocks_in_room_for_170(&policy), 170 * 16 / 25);
    run_minors(&policy, 5, 0);
    assert_in_range(blocks_in_room_for_170(&policy), 170 * 16 / 22, 170 * 16 / 21);
}

TEST(each_trial_of_aging_that_succeeds_halves_the_next_rest) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    policy.aging = true;
    assert_int_equal(rest_after_failed_trial(&policy), 4);
    run_aging_minor(&policy, 100 * GC_KIB, 0);
    assert_int_equal(rest_after_failed_trial(&policy), 4 * 2 + 4);
}

TEST(pretenuring_needs_three_minor_collections_in_a_row_that_nearly_all_survives) {
    gc_nursery_policy policy = new_policy(GC_MIB, true);
    run_minors(&policy, 2, SIZE_MAX);
    run_minors(&policy, 1, GC_MIB * 3 / 4);
    run_minors(&policy, 2, SIZE_MAX);
    assert_int_equal(policy.nursery_limit, GC_MIB);
    run_minors(&policy, 1, GC_MIB * 5 / 6);
    assert_int_equal(policy.pretenure_limit, 6 * GC_MIB);
    assert_int_equal(gc_nursery_policy_least_free(&policy), policy.smallest);
}

static size_t trial_after_pretenuring_fills_the_heap(gc_nursery_policy *policy) {
    while (policy->nursery_limit) run_minors(policy, 1, SIZE_MAX);
    gc_nursery_policy_note_full(policy, roomy);
    gc_nursery_policy_plan(policy, roomy);
    return policy->nursery_limit;
}

TEST(when_pretenuring_fills_the_heap_the_largest_nursery_is_tried) {
    gc_nursery_policy policy = new_policy(0, true);
    assert_int_equal(trial_after_pretenuring_fills_the_heap(&policy), GC_LARGEST_NURSERY);

    /* A smaller bound lasts only for the phase in which a nursery was kept whole. */
    policy = new_policy(0, true);
    nursery_after(&policy, (gc_minor_result){8 * GC_MIB, 8 * GC_MIB, .kept_all = true});
    run_minors(&policy, 1, 0);
    assert_int_equal(trial_after_pretenuring_fills_the_heap(&policy), GC_LARGEST_NURSERY);
}

TEST(a_nursery_that_was_kept_whole_does_not_count_towards_pretenuring) {
    gc_nursery_policy policy = new_policy(0, true);
    gc_minor_result unknown = {32 * GC_MIB, 32 * GC_MIB, .kept_all = true};
    for (int i = 0; i < 4; i++) assert_int_equal(nursery_after(&policy, unknown), 16 * GC_MIB);
}

/* ---- A nursery for each thread ---- */

MEMORY_TEST(a_local_nursery_exceeds_a_16th_of_the_heap_only_for_its_roots_and_needs_room) {
    gc_local_nurseries all = {0};
    gc_local_nursery own = {0};
    assert_true(gc_local_nurseries_init(&all, heap));
    assert_true(gc_local_nursery_grant(&all, &own, GC_MIB, 400 * GC_KIB));
    assert_int_equal(own.size, 400 * GC_KIB);
    char *start = own.start;
    for (int i = 0; i < 2; i++) gc_local_nursery_release(&all, &own);
    assert_true(!own.start && !all.bytes && !heap->budget.charged);

    gc_overdraw(&heap->budget, 4 * GC_MIB - 4 * GC_SMALLEST_LOCAL_NURSERY + 1);
    assert_false(gc_local_nursery_grant(&all, &own, GC_MIB, 0));
    gc_refund(&heap->budget, 1);
    assert_true(gc_local_nursery_grant(&all, &own, GC_MIB, 0));
    assert_true(own.start == start && own.size == GC_SMALLEST_LOCAL_NURSERY);
    gc_local_nurseries_destroy(&all);
}

MEMORY_TEST(local_nurseries_take_an_eighth_of_the_heap_and_pay_for_their_survivors) {
    gc_local_nurseries all = {0};
    gc_local_nursery own[3] = {0};
    assert_true(gc_local_nurseries_init(&all, heap));
    assert_true(gc_local_nursery_grant(&all, &own[0], GC_MIB, 0));
    assert_true(gc_local_nursery_grant(&all, &own[1], GC_MIB, 0));
    assert_false(gc_local_nursery_grant(&all, &own[2], GC_MIB, 0));
    assert_int_equal(own[0].size + own[1].size, 4 * GC_MIB / 8);
    assert_true(heap->budget.charged >= 2 * (own[0].size + own[1].size));

    gc_ref young = (gc_ref)own[1].start;
    assert_true(gc_in_local_nursery(&own[1], young) && !gc_in_local_nursery(&own[0], young));
    for (size_t i = 0; i < LENGTH(own); i++) gc_local_nursery_release(&all, &own[i]);
    assert_true(gc_in_any_local_nursery(&all, young));
    assert_int_equal(heap->budget.charged, 0);
    gc_local_nurseries_destroy(&all);
}
