/* The tables of ephemerons, finalizers, hashes and watches, as a collector drives them. */
#include "tests/unit/parts/leaks.h"
#include "tests/unit/parts/toy_trace.h"

#include <dlfcn.h>
#include <malloc.h>

enum { MANY = 3000 };

static gc_ref field_of(size_t ephemeron, size_t field) {
    return gc_slots(toy_at(ephemeron))[field];
}

static uint32_t hash_toy(gc_heap *heap, size_t number) {
    return gc_hashes_get(&heap->weak->identities.hashes, toy_at(number));
}

static gc_ref *watch_toy(gc_heap *heap, size_t number) {
    gc_identities *identities = &heap->weak->identities;
    GC_VECTOR_PUSH(&identities->watched, toy_at(number));
    identities->any_watched = true;
    return &identities->watched.items[identities->watched.count - 1];
}

/* ---- What lives ---- */

TOY_TEST_BOTH_WAYS(a_revived_ephemeron_keeps_its_value_only_if_the_key_had_lived) {
    size_t owner = new_toy(false), key = new_toy(true), value = new_toy(false);
    size_t child = new_toy(false), lost = new_toy(false);
    size_t kept = new_toy_ephemeron(heap, false, key, value);
    size_t cleared = new_toy_ephemeron(heap, false, owner, lost);
    link_toys(value, child);
    link_toys(owner, kept);
    link_toys(owner, cleared);
    finalize_toy(heap, owner, false);
    for (int round = 0; round < 2; round++) {
        collect_toys(heap, full);
        assert_ptr_equal(field_of(kept, GC_EPHEMERON_KEY), toy_at(key));
        assert_ptr_equal(field_of(kept, GC_EPHEMERON_VALUE), toy_at(value));
        assert_ptr_equal(gc_slots(toy_at(value))[0], toy_at(child));
        assert_null(field_of(cleared, GC_EPHEMERON_KEY));
        assert_null(field_of(cleared, GC_EPHEMERON_VALUE));
        assert_true(toys[lost].is_dead);
    }
    toys[key].is_root = false;
    collect_toys(heap, full);
    assert_null(field_of(kept, GC_EPHEMERON_KEY));
}

/* Each value leads to the ephemeron before it and to that one's key. Returns the last ephemeron. */
static size_t new_chain(gc_heap *heap, size_t end, size_t links) {
    size_t key = end, ephemeron = end;
    for (size_t i = 0; i < links; i++) {
        size_t value = new_toy(false);
        link_toys(value, key);
        link_toys(value, ephemeron);
        key = new_toy(i == links - 1);
        ephemeron = new_toy_ephemeron(heap, i % 2 || i == links - 1, key, value);
    }
    return ephemeron;
}

TOY_TEST_BOTH_WAYS(a_chain_against_the_order_of_the_table_takes_few_passes) {
    enum { LINKS = 500 };
    size_t end = new_toy(false), last = new_chain(heap, end, LINKS), queries = 0;
    collect_toys(heap, full);
    assert_false(toys[end].is_dead);
    for (size_t i = 0; i <= last; i++) queries += toys[i].queries;
    assert_in_range(queries, LINKS, 50 * LINKS);
}

TOY_TEST_BOTH_WAYS(a_watch_follows_its_object_until_that_is_dead) {
    size_t living = new_toy(true), revived = new_toy(false), dead = new_toy(false);
    gc_ref *watches = watch_toy(heap, living);
    watch_toy(heap, revived);
    watch_toy(heap, dead);
    finalize_toy(heap, revived, false);
    for (int round = 0; round < 3; round++) {
        collect_toys(heap, full);
        assert_ptr_equal(watches[0], toy_at(living));
        assert_ptr_equal(watches[1], toy_at(revived));
        assert_null(watches[2]);
    }
}

/* ---- Young and old entries ---- */

/* One object for each place in a table. */
typedef struct {
    size_t key, value, ephemeron, finalizable, hashed, watched;
} entries;

static entries new_entries(gc_heap *heap, bool are_roots) {
    entries e = {.key = new_toy(are_roots)};
    e.value = new_toy(false);
    e.ephemeron = new_toy_ephemeron(heap, are_roots, e.key, e.value);
    finalize_toy(heap, e.finalizable = new_toy(are_roots), false);
    hash_toy(heap, e.hashed = new_toy(are_roots));
    watch_toy(heap, e.watched = new_toy(are_roots));
    return e;
}

static void expect_shown(entries e, unsigned times, unsigned times_for_watch) {
    for (size_t i = e.key; i <= e.watched; i++) {
        assert_int_equal(toys[i].shown, i == e.watched ? times_for_watch : times);
        toys[i].shown = 0;
    }
}

TOY_TEST(each_kind_of_entry_is_young_until_a_collection) {
    size_t obj = new_toy(true);
    for (int kind = 0; kind < 3; kind++) {
        assert_false(gc_weak_has_young_entries(heap));
        if (kind == 0) new_toy_ephemeron(heap, true, obj, obj);
        if (kind == 1) finalize_toy(heap, obj, false);
        if (kind == 2) hash_toy(heap, obj);
        assert_true(gc_weak_has_young_entries(heap));
        collect_toys(heap, MINOR_COPY);
    }
    assert_false(gc_weak_has_young_entries(heap));
}

/* The old objects have moved to the other half of the memory, so no hash lies near a young one. */
TOY_TEST(a_minor_collection_asks_about_and_shows_only_the_new_entries) {
    entries old = new_entries(heap, true);
    collect_toys(heap, MINOR_COPY);
    expect_shown(old, 1, 0);
    entries young = new_entries(heap, true);
    collect_toys(heap, MINOR_COPY);
    expect_shown(old, 0, 0);
    expect_shown(young, 1, 0);
    for (size_t i = old.key; i < old.watched; i++) assert_int_equal(toys[i].queries, 0);
}

TOY_TEST(a_visit_meets_each_reference_in_the_tables_once) {
    watch_toy(heap, new_toy(false));
    entries e = new_entries(heap, true);
    collect_toys(heap, FULL_COPY);
    expect_shown(e, 1, 0);
    gc_visit_tabled(heap, count_visit, NULL);
    expect_shown(e, 1, 0);
    gc_visit_weak(heap, count_visit, NULL);
    expect_shown(e, 1, 1);
    gc_settle_identities(heap);
    assert_null(heap->weak->identities.hashes.visited);
}

TOY_TEST(a_markers_own_tables_are_visited_without_the_fields) {
    entries e = new_entries(heap, true);
    collect_toys(heap, CONCURRENT);
    gc_visit_weak_tables(&marker_tables, count_visit, NULL);
    for (size_t i = e.key; i <= e.watched; i++)
        assert_int_equal(toys[i].shown, i == e.ephemeron || i == e.finalizable);
}

TOY_TEST(holding_leaves_ephemerons_and_finalizers_for_the_next_collection_to_judge) {
    entries e = new_entries(heap, false);
    size_t child = new_toy(false);
    link_toys(e.finalizable, child);
    uint32_t hash = hash_toy(heap, e.key);
    collect_toys(heap, HOLDING);
    assert_ptr_equal(field_of(e.ephemeron, GC_EPHEMERON_KEY), toy_at(e.key));
    assert_ptr_equal(field_of(e.ephemeron, GC_EPHEMERON_VALUE), toy_at(e.value));
    assert_ptr_equal(gc_slots(toy_at(e.finalizable))[0], toy_at(child));
    assert_int_equal(hash_toy(heap, e.key), hash);
    assert_true(toys[e.hashed].is_dead && !heap->weak->finalizers.made_due);
    collect_toys(heap, FULL_COPY);
    assert_true(toys[e.ephemeron].is_dead && heap->weak->finalizers.made_due == 1);
}

/* ---- The queue of finalizers ---- */

static void count_object(gc_ref obj, void *context) { count_visit(&obj, context); }

TOY_TEST_BOTH_WAYS(a_due_finalizer_knows_the_bytes_that_are_kept_for_it) {
    gc_finalizers *finalizers = &heap->weak->finalizers;
    size_t owner = new_toy(false), living = new_toy(true);
    link_toys(owner, new_toy(false));
    link_toys(owner, living);
    finalize_toy(heap, owner, true);
    finalize_toy(heap, living, true);
    collect_toys(heap, full);
    assert_int_equal(finalizers->made_due, 1);
    assert_int_equal(finalizers->revived_bytes, 2 * TOY_BYTES);
    assert_int_equal(finalizers->due.items[0].revived_bytes, 2 * TOY_BYTES + 32);
    assert_true(gc_has_timely_finalizers(heap));

    finalize_toy(heap, new_toy(false), false);
    finalize_toy(heap, new_toy(false), false);
    collect_toys(heap, full);
    assert_int_equal(finalizers->revived_bytes, 4 * TOY_BYTES);
    assert_int_equal(finalizers->due_bytes, 4 * TOY_BYTES + 3 * 32);
    assert_int_equal(finalizers->timely_count, 1);

    finalizers->finished = finalizers->next_due = 3;
    toys[living].is_root = false;
    collect_toys(heap, full);
    assert_int_equal(finalizers->revived_bytes, TOY_BYTES);
    assert_false(gc_has_timely_finalizers(heap));
}

TOY_TEST(only_timely_objects_are_visited_if_that_is_asked) {
    size_t timely = new_toy(true), other = new_toy(true);
    finalize_toy(heap, timely, true);
    finalize_toy(heap, other, false);
    gc_visit_finalizable(heap, true, count_visit, NULL);
    assert_true(toys[timely].shown == 1 && toys[other].shown == 0);
}

TOY_TEST_BOTH_WAYS(the_queue_keeps_just_what_the_daemon_has_yet_to_take) {
    enum { LEFT = 5 };
    gc_finalizers *finalizers = &heap->weak->finalizers;
    for (size_t i = 0; i < MANY; i++) finalize_toy(heap, new_toy(false), false);
    collect_toys(heap, full);
    assert_int_equal(finalizers->made_due, MANY);
    assert_int_equal(finalizers->due.count, MANY);
    assert_in_range(finalizers->registered.capacity + marker_tables.registered.capacity, 0, 600);

    finalizers->next_due = MANY - LEFT;
    finalize_toy(heap, new_toy(false), false);
    collect_toys(heap, full);
    assert_int_equal(finalizers->due.count, LEFT + 1);
    assert_in_range(finalizers->due.capacity, 0, 600);
    gc_read_due_objects(heap, count_object, NULL);
    for (size_t i = 0; i <= MANY; i++) assert_int_equal(toys[i].shown, !toys[i].is_dead);
    size_t alive = 0;
    for (size_t i = 0; i <= MANY; i++) alive += !toys[i].is_dead;
    assert_int_equal(alive, LEFT + 1);
}

/* ---- Charges ---- */

static void expect_charge_for_ephemerons(gc_heap *heap, size_t count) {
    size_t capacity = heap->weak->ephemerons.all.capacity + marker_tables.ephemerons.all.capacity;
    assert_int_equal(heap->budget.table_bytes, 8 * capacity);
    assert_in_range(capacity, count, count + count / 8 + 256);
}

TOY_TEST_BOTH_WAYS(an_ephemeron_is_charged_eight_bytes_until_it_is_cleared_or_dead) {
    size_t keys[] = {new_toy(true), new_toy(true)};
    collect_toys(heap, full);
    assert_int_equal(heap->budget.table_bytes, 0);
    for (size_t i = 0; i < MANY; i++) new_toy_ephemeron(heap, true, keys[i % 2], keys[0]);
    expect_charge_for_ephemerons(heap, MANY);
    collect_toys(heap, full);
    expect_charge_for_ephemerons(heap, MANY);
    toys[keys[1]].is_root = false;
    collect_toys(heap, full);
    expect_charge_for_ephemerons(heap, MANY / 2);
    for (size_t i = 0; i < MANY; i++) toys[2 + i].is_root = false;
    collect_toys(heap, full);
    expect_charge_for_ephemerons(heap, 0);
}

static void spread_out(gc_ref *slot, UNUSED void *context) {
    *slot = (gc_ref)((uintptr_t)*slot << 12);
}

static void expect_charge_for_hashes(gc_heap *heap) {
    const gc_identities *table = &heap->weak->identities;
    assert_int_equal(heap->budget.table_bytes, gc_round_up(table->hashes.bytes, GC_KIB));
}

TOY_TEST(the_charge_for_hashes_follows_their_table_through_a_collection) {
    for (size_t i = 0; i < MANY; i++) hash_toy(heap, new_toy(true));
    for (size_t dead = 0; dead < MANY; dead += MANY / 2) {
        for (size_t i = 0; i < dead; i++) toys[i].is_root = false;
        collect_toys(heap, FULL_COPY);
        expect_charge_for_hashes(heap);
        assert_in_range(heap->budget.table_bytes, 6 * (MANY - dead), 8 * (MANY - dead));
        assert_int_equal(heap->weak->identities.charged_after, heap->budget.table_bytes);
    }
    gc_visit_weak(heap, spread_out, NULL);
    gc_settle_identities(heap);
    expect_charge_for_hashes(heap);
}

static atomic_uint trims;

/* Stands before the C library's, to count the calls. */
int malloc_trim(size_t pad) {
    int (*real)(size_t) = (int (*)(size_t))dlsym(RTLD_NEXT, "malloc_trim");
    trims++;
    return real ? real(pad) : 0;
}

static void leave_in_place(UNUSED gc_ref *slot, UNUSED void *context) {}
static gc_ref no_survivor(UNUSED gc_ref obj, UNUSED void *context) { return NULL; }

/* Addresses that lie far apart make the largest table. */
MEMORY_TEST(only_a_large_table_of_hashes_has_its_freed_memory_returned_to_the_system) {
    for (uintptr_t count = 100; count <= 15000; count *= 150) {
        unsigned before = trims, is_large = count > 100;
        for (uintptr_t i = 1; i <= count; i++)
            gc_hashes_get(&heap->weak->identities.hashes, (gc_ref)(i << 20));
        gc_visit_identities(heap, leave_in_place, NULL);
        gc_settle_identities(heap);
        assert_int_equal(trims - before, is_large);
        gc_forget_dead_identities(heap, &(gc_tracer){.survivor = no_survivor});
        assert_int_equal(trims - before, 2 * is_large);
    }
}

static void use_every_table(UNUSED void *nothing) {
    void *state;
    gc_heap *heap = bare_heap(&state);
    new_entries(heap, false);
    new_chain(heap, new_toy(false), 4);
    collect_toys(heap, FULL_COPY);
    new_entries(heap, true);
    collect_toys(heap, CONCURRENT);
    new_entries(heap, true);
    forget_toys();
    free_bare_heap(&state);
}

TEST(the_weak_tables_leave_nothing_behind) { expect_no_leak(use_every_table, NULL, 0); }
