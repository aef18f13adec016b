/* What threads update without a lock: no update is lost, and each object has one winner. */
#include "runtime/observe/counters.h"
#include "spaces/cells/cells.h"
#include "spaces/mark_region/trace.h"
#include "spaces/nursery/local.h"
#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/processors.h"
#include "tests/unit/parts/rival.h"
#include "tracing/background.h"
#include "tracing/grey_set.h"
#include "tracing/pacer.h"

/* ---- Sums ---- */

enum { RIVAL_SHARE = 1000 };

static void add_rival_share(void *sum) { *(_Atomic size_t *)sum += RIVAL_SHARE; }

/* `update` changes `sum` by `change`, while the rival adds to it as well. */
#define ASSERT_ADDS_UP(sum, update, change)                                                        \
    do {                                                                                           \
        size_t expected = (sum) + RIVAL_SHARE + (size_t)(change);                                  \
        before_next_write(&(sum), add_rival_share, &(sum));                                        \
        update;                                                                                    \
        assert_rival_ran();                                                                        \
        assert_int_equal(sum, expected);                                                           \
    } while (0)

TEST(charges_and_refunds_that_race_all_count) {
    gc_budget *budget = memory_divided_at(offsetof(gc_budget, table_bytes));
    gc_budget_init(budget, GC_MIB, GC_MIB);
    ASSERT_ADDS_UP(budget->charged, gc_charge(budget, 10), 10);
    ASSERT_ADDS_UP(budget->charged, gc_overdraw(budget, 10), 10);
    ASSERT_ADDS_UP(budget->charged, gc_refund(budget, 10), -10);
    ASSERT_ADDS_UP(budget->charged, gc_budget_resize_table(budget, 0, 10), 10);
    ASSERT_ADDS_UP(budget->table_bytes, gc_budget_resize_table(budget, 10, 30), 20);
    ASSERT_ADDS_UP(budget->charged, assert_false(gc_charge(budget, gc_budget_room(budget))), 0);
    gc_budget_destroy(budget);
}

TEST(updates_of_a_gauge_that_race_all_count) {
    gc_gauge *gauge = memory_divided_at(0);
    ASSERT_ADDS_UP(gauge->bytes, gc_gauge_add(gauge, 10), 10);
    ASSERT_ADDS_UP(gauge->bytes, gc_gauge_subtract(gauge, 10), -10);
    before_next_write(gauge, add_rival_share, &gauge->least);
    assert_int_equal(gc_gauge_restart(gauge), RIVAL_SHARE);
    ASSERT_ADDS_UP(gauge->least, gc_gauge_forget_old(gauge, 10), -10);
}

TEST(work_that_two_threads_report_at_once_all_counts) {
    gc_pacer *pacer = memory_divided_at(0);
    pacer->allocated = 100;
    pacer->slice_at = 10;
    ASSERT_ADDS_UP(pacer->done, gc_pacer_credit(pacer, 10), 10);
    ASSERT_ADDS_UP(pacer->allocated, gc_pacer_pay(pacer, 2), -20);
    gc_sizer *sizer = memory_divided_at(0);
    ASSERT_ADDS_UP(sizer->work_ns, gc_sizer_count_work(sizer, 10), 10);
}

MEMORY_TEST(local_nurseries_that_come_and_go_at_once_all_count) {
    const size_t size = GC_SMALLEST_LOCAL_NURSERY;
    gc_local_nurseries *all = memory_divided_at(offsetof(gc_local_nurseries, bytes));
    gc_local_nursery own;
    assert_true(gc_local_nurseries_init(all, heap));
    ASSERT_ADDS_UP(all->bytes, gc_local_nursery_grant(all, &own, size, 0), size);
    ASSERT_ADDS_UP(all->bytes, gc_local_nursery_release(all, &own), -size);
    gc_local_nurseries_destroy(all);
}

static void begin_to_hold(void *work) { ((gc_background *)work)->holders++; }

MEMORY_TEST(threads_that_hold_the_background_work_at_once_all_count) {
    gc_background *work = memory_divided_at(0);
    gc_background_init(work, heap, NULL, NULL);
    before_next_write(work, begin_to_hold, work);
    gc_background_hold(work);
    assert_int_equal(work->holders, 2);
    before_next_write(work, begin_to_hold, work);
    gc_background_release(work);
    assert_int_equal(work->holders, 2);
    gc_background_destroy(work);
}

/* ---- What a heap counts: the rival makes the same update, with another value ---- */

typedef struct {
    gc_heap heap;
    gc_event_log events;
    gc_counters counters;
    void (*update)(gc_heap *heap, size_t value);
} counting_heap;

enum { INITIAL = 6, OWN_VALUE = 7, RIVAL_VALUE = 9, SUM = INITIAL + OWN_VALUE + RIVAL_VALUE };

static void update_as_rival(void *heap) { ((counting_heap *)heap)->update(heap, RIVAL_VALUE); }

/* The word at `offset` starts a page, so that the fields before it can be written freely. */
static uint64_t word_after_race(void (*update)(gc_heap *heap, size_t value), size_t offset) {
    counting_heap *shared = memory_divided_at(offset);
    uint64_t *word = (uint64_t *)((char *)shared + offset);
    shared->heap.events = &shared->events;
    shared->heap.counters = &shared->counters;
    shared->heap.settings.events = "never opened";
    shared->heap.budget.size = GC_OPTION_MOST;
    shared->counters.declared[0].kind = GC_COUNTER_SUM;
    shared->update = update;
    *word = INITIAL;
    before_next_write(word, update_as_rival, shared);
    update(&shared->heap, OWN_VALUE);
    assert_rival_ran();
    return *word;
}

#define AFTER_RACE(update, field) word_after_race(update, offsetof(counting_heap, field))

static void raise_size(gc_heap *heap, size_t value) { gc_raise_to(&heap->budget.size, value); }
static void lower_size(gc_heap *heap, size_t value) { gc_lower_to(&heap->budget.size, 10 - value); }

TEST(a_bound_that_two_threads_move_ends_at_the_further_value) {
    assert_int_equal(AFTER_RACE(raise_size, heap.budget.size), RIVAL_VALUE);
    assert_int_equal(AFTER_RACE(lower_size, heap.budget.size), 10 - RIVAL_VALUE);
}

static void count_work(gc_heap *heap, size_t value) { gc_count_work(heap, 0, value); }
static void count_size(gc_heap *heap, UNUSED size_t value) { gc_log_object_size(heap, 16); }
static void update_counter(gc_heap *heap, size_t value) { gc_update_heap_counter(heap, 0, value); }

TEST(the_log_loses_no_count_that_two_threads_make_at_once) {
    assert_int_equal(AFTER_RACE(count_work, events.work[0]), SUM);
    assert_int_equal(AFTER_RACE(count_size, events.objects_by_size[4]), INITIAL + 2);
}

static void race_on_one_processor(UNUSED const void *unused) {
    stay_on_this_processor();
    int stripe = sched_getcpu() % GC_COUNTER_STRIPES;
    assert_int_equal(AFTER_RACE(update_counter, counters.stripes[stripe][0].sum), SUM);
    assert_int_equal(AFTER_RACE(update_counter, counters.stripes[stripe][0].maximum), RIVAL_VALUE);
}

TEST(threads_that_share_a_processor_lose_no_update_of_a_counter) {
    expect_of_child(race_on_one_processor, NULL, NULL);
}

static void report_bytes(gc_heap *heap, size_t value) {
    gc_thread thread = {.heap = heap, .mutator.allocated_bytes = value};
    gc_report_allocation(&thread.mutator);
    gc_report_allocation(&thread.mutator);
}

static void keep_buffer(gc_heap *heap, size_t value) {
    gc_thread thread = {.heap = heap, .mutator.allocated_bytes = value};
    gc_pass_buffer_on(&thread.mutator);
}

TEST(threads_that_report_or_wait_at_once_are_all_counted) {
    assert_int_equal(AFTER_RACE(report_bytes, heap.history.reported_bytes), SUM);
    assert_int_equal(AFTER_RACE(keep_buffer, heap.buffers.keepers), INITIAL + 2);
}

/* ---- Marks ---- */

typedef struct {
    void *space;
    gc_ref obj;
} mark;

static void mark_large(void *obj) { gc_large_mark(obj); }
static void mark_cell(void *m) { gc_cells_trace(((mark *)m)->space, ((mark *)m)->obj, false); }
static void mark_in_region(void *m) { gc_region_mark(((mark *)m)->space, ((mark *)m)->obj, false); }

MEMORY_TEST(of_two_markers_only_the_first_gets_a_large_object_or_a_cell) {
    gc_large_space large;
    gc_large_init(&large, heap);
    gc_ref big = write_object(gc_large_take(&large, 9000), 9000, 0);
    before_next_write(gc_large_of(big), mark_large, big);
    assert_null(gc_large_trace(big));
    gc_large_destroy(&large);

    gc_cell_space cells;
    assert_true(gc_cells_init(&cells, heap));
    gc_free_lists lists = {0};
    mark cell = {&cells, gc_cells_allocate(&cells, &lists, 16, GC_CELL_WHITE, NULL)};
    before_next_write(gc_colour_of_cell(&cells, cell.obj), mark_cell, &cell);
    assert_null(gc_cells_trace(&cells, cell.obj, false));
    gc_cells_destroy(&cells);
}

MEMORY_TEST(of_two_markers_only_the_first_gets_an_object_of_the_region) {
    gc_region_space region;
    gc_marker marker = {0};
    assert_true(gc_region_init(&region, heap) && gc_worklist_init(&marker.grey, heap, 1));
    gc_region_tables *tables = &region.tables;
    gc_ref first = (gc_ref)gc_region_take_block(&region);
    before_next_write(tables->marks, mark_in_region, &(mark){tables, first});
    assert_false(gc_region_mark(tables, first, false));

    for (size_t i = 0; i < 3; i++) assert_null(gc_region_trace(tables, &marker, first + i, false));
    before_next_write(tables->marks, mark_in_region, &(mark){tables, first + 1});
    gc_region_settle_marks(tables, &marker);
    assert_ptr_equal(gc_worklist_pop(&marker.grey), first + 2);
    assert_null(gc_worklist_pop(&marker.grey));
    gc_worklist_destroy(&marker.grey);
    gc_region_destroy(&region);
}

enum { MONITOR = 1 << 12 };

static void toggle_monitor(void *obj) { ((gc_ref)obj)->state ^= MONITOR; }

TEST(flagging_a_dropped_object_does_not_undo_a_change_of_its_monitor) {
    gc_ref obj = memory_divided_at(0), items[] = {obj, NULL};
    gc_worklist list = {items, .count = 2, .capacity = 2, .flags_dropped = true};
    before_next_write(obj, toggle_monitor, obj);
    gc_worklist_drop_older_half(&list);
    assert_int_equal(gc_state(obj), MONITOR | GC_DROPPED);
    before_next_write(obj, toggle_monitor, obj);
    assert_true(gc_take_dropped(obj));
    assert_int_equal(gc_state(obj), 0);
}

/* ---- The grey set ---- */

static void add_grey(void *m) { gc_grey_add(((mark *)m)->space, ((mark *)m)->obj); }

/* The rival adds `other` at the first write to `place`, as `own` is being added or else taken. */
static void assert_both_come_out(gc_grey_set *set, gc_ref own, gc_ref other, const void *place,
                                 bool while_adding) {
    mark rival = {set, other};
    if (while_adding) before_next_write(place, add_grey, &rival);
    gc_grey_add(set, own);
    if (!while_adding) before_next_write(place, add_grey, &rival);
    gc_ref first = gc_grey_take(set), second = gc_grey_take(set);
    assert_rival_ran();
    assert_true((first == own && second == other) || (first == other && second == own));
    assert_null(gc_grey_take(set));
}

MEMORY_TEST(the_grey_set_loses_no_member_to_a_race) {
    gc_grey_set *set = memory_divided_at(0);
    assert_true(gc_grey_init(set, heap));
    /* This stretch has its summary on one page and its last word on the next. */
    size_t index = GC_PAGE / sizeof(gc_grey_stretch);
    gc_grey_stretch *stretch = &set->table[index];
    gc_ref own = (gc_ref)(set->base + (index + 1) * GC_GREY_STRETCH) - 1;
    gc_ref others[] = {own - 1, own - 64, own + 1}; /* in its word, its stretch and another */
    const void *places[] = {&stretch->words[63], &stretch->summary, &set->stretches};
    for (size_t i = 0; i < LENGTH(others); i++)
        for (size_t j = 0; j < 2 * LENGTH(places); j++)
            assert_both_come_out(set, own, others[i], places[j / 2], j % 2);
}
