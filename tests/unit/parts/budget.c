/* The budget's two sums, when it sheds idle memory, and the gauges. */
#include <malloc.h>

#include "runtime/memory/gauge.h"
#include "tests/unit/parts/bare_heap.h"

#define MIB GC_MIB

typedef struct {
    gc_idle_memory idle;
    size_t spare, sheds, trims;
} holder;

static size_t shed(gc_idle_memory *idle, size_t bytes) {
    holder *self = (holder *)idle;
    size_t given = gc_min(bytes, self->spare);
    self->spare -= given;
    self->sheds++;
    return given;
}

static void trim(gc_idle_memory *idle) { ((holder *)idle)->trims++; }

/* A heap of 64 MiB, all of it resident and idle. `first` is asked first. */
typedef struct {
    gc_budget budget;
    holder first, second;
    gc_idle_memory unable;
} accounts;

static void open_accounts(accounts *a) {
    *a = (accounts){.first = {{shed, .trim = trim}, .spare = 32 * MIB},
                    .second = {{.shed = shed}, .spare = 32 * MIB}};
    gc_budget_init(&a->budget, 64 * MIB, 1024 * MIB);
    gc_budget_add_holder(&a->budget, &a->second.idle);
    gc_budget_add_holder(&a->budget, &a->first.idle);
    gc_budget_add_holder(&a->budget, &a->unable);
    gc_budget_touch(&a->budget, 64 * MIB);
}

#define BUDGET_TEST(name)                                                                          \
    static void name##_body(accounts *a, gc_budget *budget);                                       \
    TEST(name) {                                                                                   \
        accounts a;                                                                                \
        open_accounts(&a);                                                                         \
        name##_body(&a, &a.budget);                                                                \
        gc_budget_destroy(&a.budget);                                                              \
    }                                                                                              \
    static void name##_body(UNUSED accounts *a, gc_budget *budget)

/* Returns whether pages are to go back. */
static bool trace_to(gc_budget *budget, size_t size) {
    gc_budget_grow_to(budget, size);
    gc_budget_shrink_to(budget, size);
    gc_budget_note_trace(budget);
    return gc_budget_has_pages_to_give(budget);
}

BUDGET_TEST(idle_memory_is_shed_only_beyond_the_slack_and_only_as_far_as_needed) {
    const size_t allowed = 64 * MIB + 64 * MIB / 32 + GC_HUGE_PAGE;
    gc_budget_touch(budget, allowed - 64 * MIB);
    assert_int_equal(a->first.sheds, 0);
    gc_budget_touch(budget, 8 * MIB);
    assert_in_range(budget->resident, allowed - MIB, allowed);
    assert_int_equal(a->second.sheds, 0);
    gc_budget_touch(budget, 32 * MIB);
    assert_in_range(budget->resident, allowed - MIB, allowed);
    assert_int_equal(budget->resident, allowed - 24 * MIB + a->second.spare);
}

BUDGET_TEST(a_heap_that_has_just_shrunk_sheds_nothing) {
    trace_to(budget, 8 * MIB);
    gc_budget_touch(budget, MIB);
    assert_int_equal(budget->resident, 65 * MIB);
}

BUDGET_TEST(a_table_of_the_runtime_is_charged_and_resident_at_its_present_size) {
    gc_budget_resize_table(budget, 0, 3000);
    gc_budget_resize_table(budget, 3000, 1000);
    assert_int_equal(budget->charged, 1000);
    assert_int_equal(budget->table_bytes, 1000);
    assert_int_equal(budget->resident, 64 * MIB + 1000);
}

BUDGET_TEST(a_budget_is_overdrawn_by_more_than_a_sixteenth_and_a_quarter_of_a_megabyte) {
    budget->overdraws = true;
    assert_true(gc_charge(budget, 68 * MIB + MIB / 4));
    assert_false(gc_budget_is_overdrawn(budget));
    gc_overdraw(budget, 1);
    assert_true(gc_budget_is_overdrawn(budget));
}

BUDGET_TEST(pages_go_back_only_after_two_traces_in_a_row_below_three_quarters) {
    static const size_t wavering[] = {48, 48, 48, 47, 48, 47, 64, 47};
    for (size_t i = 0; i < LENGTH(wavering); i++) {
        assert_false(trace_to(budget, wavering[i] * MIB));
        assert_int_equal(gc_budget_awaits_trace(budget), wavering[i] < 48);
    }
    assert_true(trace_to(budget, 47 * MIB));
    gc_budget_grow_to(budget, 64 * MIB);
    assert_false(gc_budget_has_pages_to_give(budget) || gc_budget_awaits_trace(budget));
}

BUDGET_TEST(a_shallow_fall_keeps_the_pages_of_the_new_size_and_the_count_starts_again) {
    trace_to(budget, 16 * MIB);
    assert_true(trace_to(budget, 16 * MIB));
    gc_budget_give_back(budget);
    assert_in_range(budget->resident, 15 * MIB, 16 * MIB);
    assert_int_equal(a->first.trims, 1);
    assert_false(trace_to(budget, 8 * MIB));
    for (int i = 0; i < 2; i++) assert_false(trace_to(budget, 16 * MIB));
}

BUDGET_TEST(a_heap_that_regains_over_half_of_its_fall_waits_before_it_gives_pages_again) {
    const uint64_t patience = 750000000;
    trace_to(budget, 16 * MIB);
    gc_budget_give_back(budget);
    trace_to(budget, 40 * MIB);
    assert_false(budget->is_patient);
    trace_to(budget, 41 * MIB);

    uint64_t before = gc_now();
    trace_to(budget, 16 * MIB);
    uint64_t low_since = budget->low_since;
    assert_in_range(low_since, before, gc_now());
    assert_true(!trace_to(budget, 16 * MIB) || gc_now() - before >= patience);
    assert_int_equal(budget->low_since, low_since);
    budget->low_since -= patience;
    assert_true(gc_budget_has_pages_to_give(budget));
}

BUDGET_TEST(what_malloc_holds_idle_goes_back_with_the_pages) {
    enum { PIECES = 16, PIECE = 64 * 1024 };
    char *pieces[PIECES];
    size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < PIECES; i++) pieces[i] = memset(malloc(PIECE), 1, PIECE);
    bool is_glibc = mallinfo2().uordblks > before;
    const char *volatile middle = pieces[PIECES / 2] + PIECE / 2;
    for (size_t i = 0; i < PIECES - 1; i++) free(pieces[i]);
    gc_budget_give_back(budget);
    bool stayed = is_resident(middle);
    free(pieces[PIECES - 1]);
    if (!is_glibc || (size_t)sysconf(_SC_PAGESIZE) > PIECE / 4) skip();
    assert_false(stayed);
}

TEST(a_gauge_measures_growth_from_its_lowest_point_and_stops_at_zero) {
    gc_gauge gauge = {0};
    gc_gauge_add(&gauge, 100);
    assert_int_equal(gc_gauge_restart(&gauge), 0);
    gc_gauge_subtract(&gauge, 30);
    gc_gauge_add(&gauge, 50);
    gc_gauge_subtract(&gauge, 10);
    assert_int_equal(gc_gauge_growth(&gauge), 40);
    gc_gauge_forget_old(&gauge, 20);
    gc_gauge_subtract(&gauge, 20);
    assert_int_equal(gc_gauge_growth(&gauge), 40);
    assert_int_equal(gc_gauge_restart(&gauge), 50);
    gc_gauge_subtract(&gauge, 1000);
    assert_true(gauge.bytes == 0 && gauge.least == 0);
}
