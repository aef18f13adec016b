/* What the end of a collection tells the sizer. The policy is three times the live data. */
#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/rival.h"

#define MIB GC_MIB

static void start_sizer(gc_heap *heap) {
    gc_sizing_choice *choice = &heap->sizer.choice;
    gc_sizer_init(&heap->sizer);
    for (size_t i = 0; i < choice->tables.count; i++)
        gc_options_set_defaults(&choice->tables.items[i]);
    gc_sizer_start(&heap->sizer, &heap->budget, &(size_t){MIB}, &(size_t){1024 * MIB});
    heap->sizer.ceiling = SIZE_MAX;
}

#define RESIZE_TEST(name)                                                                          \
    static void name##_on(gc_heap *heap);                                                          \
    MEMORY_TEST(name) {                                                                            \
        start_sizer(heap);                                                                         \
        name##_on(heap);                                                                           \
        gc_sizer_destroy(&heap->sizer);                                                            \
    }                                                                                              \
    static void name##_on(gc_heap *heap)

/* In whole MiB, as are the arguments. */
static size_t size_after(gc_heap *heap, gc_outcome outcome, size_t live) {
    gc_record_collection(heap, &(gc_cycle){heap, .outcome = outcome, .live.bytes = live * MIB});
    return heap->budget.size / MIB;
}

RESIZE_TEST(only_a_trace_of_the_whole_heap_resizes_it_and_only_once) {
    assert_int_equal(size_after(heap, GC_FOUND_YOUNG, 10), 1);
    assert_int_equal(size_after(heap, GC_FOUND_NONE, 10), 1);
    assert_int_equal(size_after(heap, GC_FOUND_MOST, 10), 30);
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 20), 60);
    assert_int_equal(heap->history.collections, 4);

    gc_cycle cycle = {heap, .live.bytes = 10 * MIB, .reserve_bytes = MIB};
    gc_resize_heap(heap, &cycle);
    gc_record_collection(heap, &cycle); /* a second low sample would be believed */
    assert_int_equal(heap->budget.size, 61 * MIB);
}

RESIZE_TEST(roots_count_as_live_data_and_what_was_revived_for_finalizers_does_not) {
    gc_thread_of(add_thread(heap, 0))->root_bytes = 2 * MIB;
    heap->weak->finalizers.revived_bytes = 5 * MIB;
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 15), 36);
    pthread_mutex_destroy(&heap->world.lock); /* which must not be held */
}

RESIZE_TEST(a_minor_collection_grows_a_heap_that_is_small_beside_its_roots) {
    if (!gc_stops_world()) skip();
    gc_thread *thread = gc_thread_of(add_thread(heap, 0));
    gc_overdraw(&heap->budget, MIB);
    thread->root_bytes = MIB / 16;
    size_after(heap, GC_FOUND_YOUNG, 0);
    assert_int_equal(heap->budget.size, MIB);
    thread->root_bytes = 4 * MIB;
    assert_int_equal(size_after(heap, GC_FOUND_NONE, 0), 1);
    assert_int_equal(size_after(heap, GC_FOUND_YOUNG, 0), 1 + 8);
}

RESIZE_TEST(fixed_memory_that_finalizers_may_be_about_to_free_does_not_grow_the_heap) {
    gc_finalizers *finalizers = &heap->weak->finalizers;
    gc_budget_resize_table(&heap->budget, 0, MIB);
    gc_gauge_add(&heap->fixed, 10 * MIB);
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 10), 30 + 1 + 10);

    gc_gauge_add(&heap->fixed, 20 * MIB);
    finalizers->made_due = 5;
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 10), 30 + 1 + 10);
    assert_int_equal(heap->history.made_due_at_last_trace, 5);
    finalizers->finished = 5;
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 10), 30 + 1 + 30);

    gc_gauge_add(&heap->fixed, 20 * MIB);
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 10), 30 + 1 + 50);
}

RESIZE_TEST(external_memory_is_new_only_until_the_next_trace_and_never_grows_the_heap) {
    gc_gauge_add(&heap->external, 100 * MIB);
    assert_int_equal(size_after(heap, GC_FOUND_ALL, 10), 30);
    assert_int_equal(gc_gauge_growth(&heap->external), 0);
}

RESIZE_TEST(any_collection_gives_pages_back_but_only_when_it_is_time) {
    size_after(heap, GC_FOUND_ALL, 100);
    size_after(heap, GC_FOUND_ALL, 1);
    size_after(heap, GC_FOUND_YOUNG, 1);
    assert_int_equal(heap->budget.kept, 300 * MIB);
    gc_budget_note_trace(&heap->budget);
    size_after(heap, GC_FOUND_YOUNG, 1);
    assert_int_equal(heap->budget.kept, 3 * MIB);
}

static void count_collection(void *heap) { ((gc_heap *)heap)->history.collections++; }

RESIZE_TEST(collections_that_end_at_once_are_all_counted) {
    before_next_write(&heap->history.collections, count_collection, heap);
    size_after(heap, GC_FOUND_NONE, 0);
    assert_int_equal(heap->history.collections, 2);
}
