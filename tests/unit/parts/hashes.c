/* The table of identity hashes. It never looks at its objects, so any addresses will do. */
#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/leaks.h"

enum { OBJECTS = 6007 /* a prime */, SPACING = 64, DISTANCE = 1 << 24 };

static uint32_t hashes[OBJECTS];

/* In no order. A move reverses even that. */
static gc_ref address_of(size_t number) {
    return (gc_ref)(DISTANCE + number * 1000 % OBJECTS * SPACING);
}

static gc_ref moved(gc_ref obj) {
    return (gc_ref)(2 * (uintptr_t)DISTANCE + (OBJECTS - 1) * (uintptr_t)SPACING - (uintptr_t)obj);
}

static void fill(gc_hashes *table, size_t count) {
    for (size_t i = 0; i < count; i++) hashes[i] = gc_hashes_get(table, address_of(i));
}

static void expect_hashes(gc_hashes *table, bool have_moved) {
    for (size_t i = 0; i < OBJECTS; i++)
        assert_int_equal(gc_hashes_get(table, have_moved ? moved(address_of(i)) : address_of(i)),
                         hashes[i]);
    assert_in_range(table->bytes, 6 * OBJECTS, 7.5 * OBJECTS);
    assert_int_equal(table->stretch_count, gc_round_up((size_t)OBJECTS * SPACING, 16384) / 16384);
    assert_in_range(table->chain_count, table->stretch_count, 2 * table->stretch_count);
}

static void destroy(gc_hashes *table) {
    gc_hashes_destroy(table);
    assert_int_equal(table->bytes, 0);
}

static gc_ref move(gc_ref obj, void *calls) {
    ++*(size_t *)calls;
    return moved(obj);
}

static void move_slot(gc_ref *slot, void *calls) { *slot = move(*slot, calls); }

TEST(hashes_follow_objects_that_take_one_anothers_places) {
    gc_hashes table = {0};
    size_t calls = 0;
    fill(&table, OBJECTS);
    for (size_t i = 1; i < OBJECTS; i++) assert_int_not_equal(hashes[i], hashes[i - 1]);
    expect_hashes(&table, false);
    assert_int_equal(table.recent.count, table.stretch_count);
    gc_hashes_update(&table, true, move, &calls);
    expect_hashes(&table, true);
    gc_hashes_update(&table, false, move, &calls);
    expect_hashes(&table, false);
    assert_int_equal(calls, 2 * OBJECTS);
    destroy(&table);
}

TEST(a_minor_update_looks_only_near_the_new_hashes) {
    gc_hashes table = {0};
    size_t calls = 0;
    fill(&table, OBJECTS);
    gc_hashes_update(&table, false, move, &calls);
    gc_ref young = (gc_ref)8;
    uint32_t hash = gc_hashes_get(&table, young);
    gc_hashes_update(&table, true, move, &calls);
    assert_int_equal(calls, OBJECTS + 1);
    assert_int_equal(gc_hashes_get(&table, moved(young)), hash);
    destroy(&table);
}

TEST(the_slots_of_a_visit_last_until_the_table_is_next_used) {
    gc_hashes table = {0};
    size_t calls = 0;
    fill(&table, OBJECTS);
    for (int i = 0; i < 3; i++) gc_hashes_visit(&table, move_slot, &calls);
    assert_int_equal(table.recent.count, 0);
    expect_hashes(&table, true);
    gc_hashes_visit(&table, move_slot, &calls);
    gc_hashes_update(&table, false, move, &calls);
    expect_hashes(&table, true);
    assert_int_equal(calls, 5 * OBJECTS);
    destroy(&table);
}

static void use_a_table(UNUSED void *nothing) {
    gc_hashes table = {0};
    fill(&table, 20);
    gc_hashes_visit(&table, move_slot, &(size_t){0});
    fill(&table, 20);
    destroy(&table);
}

TEST(a_table_of_hashes_leaves_nothing_behind) { expect_no_leak(use_a_table, NULL, 0); }
