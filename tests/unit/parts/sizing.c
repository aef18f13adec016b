/* The sizer and its policies, over a budget with no heap. */
#include "runtime/base/limits.h"
#include "runtime/sizing/sizer.h"
#include "tests/unit/suite.h"

#define MIB GC_MIB

typedef struct {
    gc_sizer sizer;
    gc_budget budget;
    gc_idle_memory idle;
    uint64_t allocated;
} sized;

static size_t shed_as_asked(gc_idle_memory *idle, size_t bytes) {
    gc_budget *budget = &((sized *)((char *)idle - offsetof(sized, idle)))->budget;
    return gc_min(bytes, budget->resident - budget->charged);
}

static bool parse(gc_sizing_choice *choice, const char *options) {
    for (size_t i = 0; i < choice->tables.count; i++)
        gc_options_set_defaults(&choice->tables.items[i]);
    char error[200];
    return gc_options_parse(choice->tables.items, choice->tables.count, options, error, 200);
}

static sized *start(void **state, const char *options, size_t initial, size_t limit) {
    sized *s = *state = calloc(1, sizeof *s);
    gc_sizer_init(&s->sizer);
    assert_true(parse(&s->sizer.choice, options));
    gc_sizer_start(&s->sizer, &s->budget, &initial, &limit);
    s->sizer.ceiling = SIZE_MAX;
    s->idle.shed = shed_as_asked;
    gc_budget_add_holder(&s->budget, &s->idle);
    return s;
}

static int finish(void **state) {
    sized *s = *state;
    gc_budget_destroy(&s->budget);
    gc_sizer_destroy(&s->sizer);
    free(s);
    return 0;
}

/* A trace follows `allocated` more bytes, and leaves `charged`. Returns the new size. */
static size_t resize(sized *s, size_t allocated, size_t charged, gc_trace_result result) {
    result.allocated_bytes = s->allocated += allocated;
    s->budget.charged = charged;
    gc_sizer_resize(&s->sizer, &result);
    return s->budget.size;
}

/* The program fills the heap, and a trace finds this much alive. Returns the new size. */
static size_t trace(sized *s, size_t live) {
    s->budget.resident = gc_max(s->budget.resident, s->budget.size);
    resize(s, s->budget.size, live, (gc_trace_result){.live_bytes = live});
    if (gc_budget_has_pages_to_give(&s->budget)) gc_budget_give_back(&s->budget);
    return s->budget.size;
}

#define SIZER_TEST(name, ...)                                                                      \
    static void name##_body(sized *s);                                                             \
    static void name(void **state) { name##_body(start(state, __VA_ARGS__)); }                     \
    REGISTER(name, finish)                                                                         \
    static void name##_body(sized *s)

SIZER_TEST(a_limit_alone_is_a_fixed_size, "", 0, 64 * MIB) {
    assert_int_equal(s->budget.size, 64 * MIB);
    assert_int_equal(trace(s, MIB), 64 * MIB);
    assert_false(gc_sizer_wants_trace(&s->sizer, UINT64_MAX - 1));
}

SIZER_TEST(a_fixed_size_may_be_given_as_the_initial_one, "sizing=fixed", 16 * MIB, 0) {
    assert_int_equal(trace(s, 15 * MIB), 16 * MIB);
}

SIZER_TEST(the_factor_holds_between_the_bounds, "sizing=proportional,sizing-factor=2.5", 0,
           200 * MIB) {
    assert_int_equal(s->budget.size, 8 * MIB);
    assert_int_equal(trace(s, 40 * MIB), 100 * MIB);
    assert_int_equal(trace(s, 100 * MIB), 200 * MIB);
    assert_int_equal(trace(s, 20 * MIB), 50 * MIB);
    assert_int_equal(trace(s, 10 * MIB), 50 * MIB);
    assert_int_equal(trace(s, 10 * MIB), 25 * MIB);
    assert_int_equal(trace(s, 0), 8 * MIB);
}

SIZER_TEST(a_policy_stays_under_the_memory_that_there_is, "", 8 * MIB, 1024 * MIB) {
    s->sizer.ceiling = 100 * MIB;
    assert_int_equal(trace(s, 64 * MIB), 100 * MIB);
    assert_int_equal(trace(s, 160 * MIB), 170 * MIB);
}

/* With L = 100 MiB, g / s = 4 and c = 1% a MiB, the room is sqrt(100 * 4 / 0.01) = 200 MiB. */
SIZER_TEST(the_balanced_room_is_the_square_root, "sizing=balanced,sizing-constant=1e0", 0, 0) {
    void *state = s->sizer.choice.tables.items[s->sizer.choice.chosen].values;
    gc_sizing_facts facts = {100.0 * MIB, 800.0 * MIB, .program_seconds = 2, .trace_seconds = 1};
    assert_in_range(gc_balanced_sizing.size(state, &facts), 300 * MIB - 1, 300 * MIB + 1);
    facts.live_bytes *= 4;
    facts.trace_seconds *= 4;
    assert_in_range(gc_balanced_sizing.size(state, &facts), 800 * MIB - 1, 800 * MIB + 1);
    assert_int_equal(gc_balanced_sizing.size(state, &(gc_sizing_facts){0}), 2 * MIB);
}

SIZER_TEST(bad_numbers_are_refused, "sizing-constant=3E-2", 0, 0) {
    static const char *const bad[] = {
        "sizing-factor=0.9",  "sizing-factor=", "sizing-factor=2x",   "sizing-constant=0",
        "sizing-constant=1e", "sizing=loose",   "sizing-constant=-1", "sizing-factor=1e999"};
    for (size_t i = 0; i < LENGTH(bad); i++) assert_false(parse(&s->sizer.choice, bad[i]));
}

SIZER_TEST(pages_go_back_at_the_second_low_trace, "", 8 * MIB, 4096 * MIB) {
    trace(s, 1024 * MIB);
    trace(s, 10 * MIB);
    assert_int_equal(s->budget.resident, 3072 * MIB);
    trace(s, 10 * MIB);
    assert_int_equal(s->budget.resident, 10 * MIB);
    assert_false(s->budget.is_patient);
}

SIZER_TEST(a_heap_that_grows_again_keeps_its_pages_for_a_time, "", 8 * MIB, 4096 * MIB) {
    static const size_t lives[] = {100, 1, 1, 100, 1};
    for (size_t i = 0; i < LENGTH(lives); i++) trace(s, lives[i] * MIB);
    gc_budget_note_trace(&s->budget);
    assert_true(s->budget.is_patient);
    s->budget.low_since -= 1000000000;
    assert_true(gc_budget_has_pages_to_give(&s->budget));
}

SIZER_TEST(traces_that_find_the_heap_in_use_become_rare, "", 8 * MIB, 4096 * MIB) {
    size_t size = trace(s, 100 * MIB);
    static const size_t periods[] = {1, 2, 4, 8, 16, 16};
    for (size_t i = 0; i < LENGTH(periods); i++, trace(s, 100 * MIB)) {
        assert_false(gc_sizer_wants_trace(&s->sizer, s->allocated + periods[i] * size - 1));
        assert_true(gc_sizer_wants_trace(&s->sizer, s->allocated + periods[i] * size));
    }
}

SIZER_TEST(a_heap_is_traced_unasked_only_if_it_has_grown_by_16_mib_or_is_shrinking,
           "sizing-factor=2", 8 * MIB, 4096 * MIB) {
    assert_int_equal(trace(s, 12 * MIB), 24 * MIB);
    assert_false(gc_sizer_wants_trace(&s->sizer, UINT64_MAX - 1));
    for (int i = 0; i < 3; i++) trace(s, 100 * MIB);
    assert_int_equal(trace(s, MIB), 8 * MIB);
    assert_true(gc_sizer_wants_trace(&s->sizer, s->allocated + 8 * MIB));
    for (int i = 0; i < 2; i++) trace(s, MIB);
    assert_false(gc_sizer_wants_trace(&s->sizer, UINT64_MAX - 1));
}

/* ---- The rules that override a policy ---- */

SIZER_TEST(reserves_and_held_memory_are_added_to_what_the_policy_asks, "", 8 * MIB, 1024 * MIB) {
    gc_trace_result result = {10 * MIB, .root_bytes = MIB, .reserve_bytes = 4 * MIB,
                              .held_bytes = 16 * MIB};
    assert_int_equal(resize(s, 8 * MIB, 26 * MIB, result), (3 * 11 + 4 + 16) * MIB);
    assert_true(gc_sizer_may_fit(&s->sizer, (1024 - 26) * MIB));
    assert_false(gc_sizer_may_fit(&s->sizer, (1024 - 26) * MIB + 1));
}

SIZER_TEST(a_sixteenth_of_the_live_and_an_eighth_of_the_held_bytes_stay_free, "sizing-factor=1",
           8 * MIB, 1024 * MIB) {
    gc_trace_result result = {32 * MIB, .held_bytes = 8 * MIB};
    assert_int_equal(resize(s, 8 * MIB, 40 * MIB, result), (40 + 2 + 1) * MIB);
}

SIZER_TEST(a_heap_that_is_full_before_a_fifth_of_its_room_is_used_grows_by_a_quarter, "", 8 * MIB,
           1024 * MIB) {
    gc_trace_result full = {20 * MIB, .was_full = true}, asked = {.live_bytes = 20 * MIB};
    assert_int_equal(trace(s, 20 * MIB), 60 * MIB);
    assert_int_equal(resize(s, 8 * MIB, 31 * MIB, full), 60 * MIB);
    assert_int_equal(resize(s, MIB, 31 * MIB, asked), 60 * MIB);
    assert_int_equal(resize(s, MIB, 30 * MIB, full), 60 * MIB); /* one large request did that */
    assert_int_equal(resize(s, 8 * MIB - 1, 31 * MIB, full), 75 * MIB);
    full.live_bytes = 26 * MIB; /* for which the policy lets it grow anyway */
    assert_int_equal(resize(s, MIB, 50 * MIB, full), 78 * MIB);
}

SIZER_TEST(a_heap_shrinks_no_further_than_its_charges_allow_until_it_settles, "", 8 * MIB,
           1024 * MIB) {
    trace(s, 100 * MIB);
    assert_int_equal(resize(s, 200 * MIB, 80 * MIB, (gc_trace_result){.live_bytes = 10 * MIB}),
                     90 * MIB);
    s->budget.charged = 10 * MIB;
    gc_sizer_settle(&s->sizer);
    assert_int_equal(s->budget.size, 30 * MIB);
}

SIZER_TEST(growth_before_the_first_trace_is_not_undone, "", 8 * MIB, 1024 * MIB) {
    gc_budget_grow_to(&s->budget, 50 * MIB);
    gc_sizer_settle(&s->sizer);
    assert_int_equal(s->budget.size, 50 * MIB);
}

SIZER_TEST(a_trace_for_an_allocation_that_still_waits_shrinks_nothing, "", 8 * MIB, 1024 * MIB) {
    gc_trace_result last_resort = {MIB, .only_growth = true};
    trace(s, 100 * MIB);
    assert_int_equal(resize(s, MIB, MIB, last_resort), 300 * MIB);
    trace(s, MIB);
    resize(s, MIB, MIB, last_resort);
    assert_false(gc_budget_has_pages_to_give(&s->budget));
}

/* ---- What a policy is told ---- */

static gc_sizing_facts told;

static double listen(UNUSED void *state, const gc_sizing_facts *facts) {
    told = *facts;
    return 16.0 * MIB;
}

static void a_policy_is_told_of_the_time_and_the_room_since_the_last_trace(void **state) {
    static const gc_sizing_policy listener = {"listener", .size = listen};
    const uint64_t second = 1000000000, began = gc_now();
    sized *s = start(state, "", 8 * MIB, 64 * MIB);
    s->sizer.choice.policies.items[s->sizer.choice.chosen] = &listener;
    s->sizer.time_at_trace -= 10 * second;
    gc_sizer_count_work(&s->sizer, 2 * second);
    resize(s, 100 * MIB, 0, (gc_trace_result){3 * MIB, .root_bytes = MIB, .pause_ns = second});
    assert_true(told.live_bytes == 4 * MIB && told.consumed_bytes == 8 * MIB);
    assert_true(told.trace_seconds == 3);
    assert_in_range(told.program_seconds * 1e9, 9 * second, 9 * second + gc_now() - began);

    resize(s, 5 * MIB, 0, (gc_trace_result){.live_bytes = 3 * MIB});
    assert_true(told.consumed_bytes == 5 * MIB && told.trace_seconds == 0);
    assert_in_range(told.program_seconds * 1e9, 0, gc_now() - began);
    resize(s, 100 * MIB, 0, (gc_trace_result){.live_bytes = 3 * MIB});
    assert_true(told.consumed_bytes == 13 * MIB);
}
REGISTER(a_policy_is_told_of_the_time_and_the_room_since_the_last_trace, finish)

/* ---- The defaults ---- */

SIZER_TEST(with_no_bounds_a_heap_starts_at_8_mib_and_may_take_the_usable_memory, "", 0, 0) {
    size_t group = gc_read_cgroup_limits("").memory;
    size_t usable = gc_min(gc_physical_memory(), group / 4 * 3);
    usable = gc_min(usable, s->budget.addresses / 4);
    assert_int_equal(s->budget.size, 8 * MIB);
    assert_in_range(s->budget.limit, usable - GC_PAGE, usable + GC_PAGE);
    assert_ptr_equal(gc_chosen_policy(&s->sizer.choice), &gc_proportional_sizing);
}

SIZER_TEST(a_growing_heap_starts_at_a_limit_that_is_under_8_mib, "sizing=balanced", 0, 2 * MIB) {
    assert_int_equal(s->budget.size, 2 * MIB);
    assert_ptr_equal(gc_chosen_policy(&s->sizer.choice), &gc_balanced_sizing);
}

SIZER_TEST(a_fixed_heap_is_at_its_limit_from_the_start, "sizing=fixed", 8 * MIB, 32 * MIB) {
    assert_int_equal(s->budget.size, 32 * MIB);
}
