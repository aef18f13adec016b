/* Where an identity hash is kept, and what that costs. docs/sizing.md has the rules. */
#include "runtime/runtime.h"
#include "suite.h"

static bool uses_a_table(void) {
    return gc_collector.moves && !gc_collector.moves_concurrently && !gc_collector.tenure;
}

static gc_identities *identities_of(gc_mutator *m) { return &gc_heap_of(m)->weak->identities; }

static bool next_hash_is_tabled(gc_mutator *m, gc_ref *root, uint64_t issued) {
    gc_identities *identities = identities_of(m);
    uint64_t tabled = identities->hashes.last_number;
    identities->numbers_issued = issued;
    uint32_t hash = gc_identity_hash(m, *root = new_box(m, 0));
    gc_collect(m, GC_MINOR);
    assert_int_equal(gc_identity_hash(m, *root), hash);
    return identities->hashes.last_number != tabled;
}

#define CROWD ((uint64_t)4 * GC_RECORD_LIMIT)

HEAP_TEST(in_a_heap_of_256M_the_numbers_in_headers_come_round, "heap=256M") {
    for (uint64_t issued = GC_RECORD_LIMIT - 2; issued <= GC_RECORD_LIMIT; issued++)
        assert_false(next_hash_is_tabled(m, roots, issued));
    assert_false(next_hash_is_tabled(m, roots, 2 * CROWD));
}

HEAP_TEST(a_larger_heap_turns_to_the_table_after_16_million_hashes, "heap=260M") {
    assert_false(next_hash_is_tabled(m, roots, CROWD));
    assert_int_equal(next_hash_is_tabled(m, roots, CROWD + 1), uses_a_table());
}

HEAP_TEST(the_option_uses_the_table_at_once_but_not_for_a_pinned_object, "heap=4M,hashes=table") {
    gc_identity_hash(m, gc_alloc_pinned(m, 0, 0, 8));
    gc_identity_hash(m, (gc_ref)1);
    assert_int_equal(identities_of(m)->numbers_issued, 0);
    assert_int_equal(next_hash_is_tabled(m, roots, 0), uses_a_table());
    assert_int_equal(identities_of(m)->numbers_issued, gc_collector.moves);
}

/* Takes each request back, so that nothing is collected. */
static size_t requests_while_hashing(gc_mutator *m, gc_ref array, size_t first, size_t count) {
    size_t requests = 0;
    for (size_t i = first; i < first + count; i++) {
        gc_identity_hash(m, gc_load(m, array, i));
        requests +=
            !!(__atomic_fetch_and(&m->signals, ~(uint64_t)GC_SIGNAL_COLLECT, __ATOMIC_RELAXED) &
               GC_SIGNAL_COLLECT);
    }
    return requests;
}

HEAP_TEST(a_table_that_overdraws_the_heap_asks_for_a_collection_at_each_sixteenth,
          "heap=4M,hashes=table") {
    enum { EACH = 3000, STEP = 4096 };
    if (!uses_a_table()) skip();
    gc_budget *budget = &gc_heap_of(m)->budget;
    roots[0] = gc_alloc(m, 0, 2 * (size_t)EACH, 0);
    for (size_t i = 0; i < 2 * (size_t)EACH; i++) {
        gc_ref box = new_box(m, i);
        gc_store(m, roots[0], i, box);
    }
    gc_collect(m, GC_FULL);
    size_t size = budget->size, charged = budget->charged;
    budget->size = 16 * (size_t)STEP;
    budget->charged = 0;
    assert_int_equal(requests_while_hashing(m, roots[0], 0, EACH), 0);
    size_t half = budget->table_bytes;
    assert_in_range(half, 6 * EACH, 8 * EACH);
    gc_overdraw(budget, GC_MIB);
    size_t requests = requests_while_hashing(m, roots[0], EACH, EACH);
    budget->size = size;
    budget->charged += charged - GC_MIB;
    assert_int_equal(requests, 1 + (budget->table_bytes - half) / STEP);
}

static uint32_t issue_seven(UNUSED gc_heap *heap) { return 7; }
static uint32_t issue_none(UNUSED gc_heap *heap) { gc_fatal("an object lost its hash number"); }

/* The first entry takes the slow path, for want of a record. */
HEAP_TEST(a_hash_number_outlasts_the_monitor_whichever_came_first, "heap=4M") {
    for (int round = 0; round < 4; round++) {
        roots[0] = new_box(m, 0);
        if (round % 2 == 0) gc_hash_number(m, roots, issue_seven);
        gc_monitor_enter(m, roots[0]);
        assert_int_equal(gc_hash_number(m, roots, round % 2 ? issue_seven : issue_none), 7);
        assert_int_equal(gc_monitor_wait(m, roots[0], 0), GC_TIMED_OUT);
        assert_int_equal(gc_monitor_exit(m, roots[0]), GC_OK);
        assert_int_equal(gc_hash_number(m, roots, issue_none), 7);
    }
}
