/* The rules of runtime/weak/backlog.h that need no daemon. The simulated machine tries the waits.
 */
#include "runtime/weak/backlog.h"
#include "tests/unit/parts/bare_heap.h"

static void set_counts(gc_heap *heap, uint64_t made, uint64_t made_due, uint64_t finished) {
    gc_finalizers *finalizers = &heap->weak->finalizers;
    finalizers->made = made;
    finalizers->made_due = made_due;
    finalizers->finished = finished;
}

static void expect_charges(gc_heap *heap, size_t table, size_t reserve) {
    gc_fit_finalizer_charges(heap);
    assert_int_equal(heap->budget.table_bytes, table);
    assert_int_equal(heap->budget.charged, table + reserve);
}

MEMORY_TEST(finalizers_are_charged_32_bytes_each_and_a_reserve_of_up_to_a_sixteenth) {
    expect_charges(heap, 0, 0);
    set_counts(heap, 64, 0, 0);
    expect_charges(heap, 64 * 32, 128 * GC_KIB + 64 * 64);
    set_counts(heap, 6400, 0, 0);
    expect_charges(heap, 6400 * 32, heap->budget.size / 16);
    set_counts(heap, 6400, 6400, 6400 - 128);
    expect_charges(heap, 128 * 32, 128 * GC_KIB + 128 * 64);
    set_counts(heap, 6400, 6400, 6400);
    expect_charges(heap, 0, 0);
}

MEMORY_TEST(an_open_reserve_is_free_until_no_finalizer_is_due) {
    gc_thread daemon = {.heap = heap, .is_daemon = true};
    set_counts(heap, 6402, 2, 0);
    gc_fit_finalizer_charges(heap);
    assert_true(gc_get_room_from_finalizers(&daemon.mutator, 0));
    assert_int_equal(heap->budget.charged, heap->budget.table_bytes);
    set_counts(heap, 6401, 2, 1);
    expect_charges(heap, 6400 * 32, 0);
    set_counts(heap, 6402, 2, 2);
    expect_charges(heap, 6400 * 32, heap->budget.size / 16);
}

/* ---- Finalizers that free nothing ---- */

static void end_finalizers(gc_finalizers *finalizers, int count, bool renew, bool see_collection) {
    while (count--) {
        finalizers->renewed |= renew;
        gc_count_renewal(finalizers, see_collection);
    }
}

TEST(a_backlog_is_endless_after_64_collections_in_which_every_finalizer_renewed) {
    gc_finalizers finalizers = {.made_due = 1};
    end_finalizers(&finalizers, 63, true, true);
    end_finalizers(&finalizers, 100, true, false);
    assert_false(gc_backlog_is_endless(&finalizers));
    for (int i = 0; i < 3; i++) {
        end_finalizers(&finalizers, 1, true, true);
        assert_true(gc_backlog_is_endless(&finalizers));
    }
    end_finalizers(&finalizers, 1, false, true);
    assert_false(gc_backlog_is_endless(&finalizers));

    end_finalizers(&finalizers, 64, true, true);
    finalizers.finished = finalizers.made_due;
    end_finalizers(&finalizers, 1, true, true);
    assert_false(gc_backlog_is_endless(&finalizers));
}

/* ---- Waiting instead of collecting ---- */

enum { ROOM = 1000, STEP = 500 };

/* The program allocates STEP bytes before each question. */
static bool is_heavy(gc_thread *thread, size_t due_bytes) {
    gc_heap *heap = thread->heap;
    heap->budget.charged = heap->budget.size - ROOM;
    heap->history.reported_bytes = heap->history.allocated_by_ended_threads += STEP;
    heap->weak->finalizers.due_bytes = due_bytes;
    bool heavy = gc_backlog_is_heavy(&thread->mutator);
    heap->budget.charged = 0;
    return heavy;
}

MEMORY_TEST(a_backlog_is_heavy_if_it_holds_more_than_the_last_collection_left) {
    gc_thread thread = {.heap = heap};
    set_counts(heap, 2, 1, 0);
    for (int i = 0; i < 3; i++) assert_false(is_heavy(&thread, ROOM + STEP));
    assert_true(is_heavy(&thread, ROOM + STEP + 1));
    assert_false(is_heavy(&thread, ROOM + 2 * STEP)); /* no collection came between */
    assert_true(is_heavy(&thread, ROOM + 2 * STEP));
}

MEMORY_TEST(no_backlog_is_heavy_if_waiting_would_not_help) {
    gc_finalizers *finalizers = &heap->weak->finalizers;
    gc_thread thread = {.heap = heap}, daemon = {.heap = heap, .is_daemon = true};
    set_counts(heap, 9, 5, 5);
    assert_false(is_heavy(&thread, GC_MIB));

    set_counts(heap, 9, 8, 5);
    finalizers->slow_finalizer = 6;
    assert_false(is_heavy(&thread, GC_MIB));
    assert_true(is_heavy(&daemon, GC_MIB));

    set_counts(heap, 9, 8, 6);
    finalizers->reserve_state = GC_RESERVE_OPEN;
    assert_true(is_heavy(&thread, GC_MIB));
    assert_false(is_heavy(&daemon, GC_MIB));

    end_finalizers(finalizers, 64, true, true);
    assert_false(is_heavy(&thread, GC_MIB));
}

MEMORY_TEST(collecting_again_may_help_only_if_a_finalizer_has_run) {
    gc_thread thread = {.heap = heap};
    set_counts(heap, 9, 5, 5);
    assert_true(gc_let_finalizers_run(&thread.mutator, 4));
    assert_false(gc_let_finalizers_run(&thread.mutator, 5));
}
