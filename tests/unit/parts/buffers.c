/* Allocation buffers, and how they pass from threads that wait to those that run. */
#include "runtime/runtime.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/suite.h"

static const gc_request small = {.size = 16, .words = 1, .shape = 1 << GC_WORDS_SHIFT};

/* ---- A thread that no collector knows of ---- */

TEST(a_buffer_is_closed_to_the_inline_path_while_the_thread_is_signalled) {
    uint64_t memory[8];
    char *start = (char *)memory, *end = start + sizeof memory;
    gc_thread thread = {0};
    gc_mutator *m = &thread.mutator;
    assert_ptr_equal(gc_refill_buffer(m, start, end, &small), start);
    assert_ptr_equal(m->limit, end);
    m->signals = GC_SIGNAL_STOP;
    assert_ptr_equal(gc_take_from_buffer(m, &small), start + 16);
    assert_null(m->limit);
    assert_int_equal(gc_buffer_room(m), 32);
    m->signals = 0;
    gc_take_from_buffer(m, &small);
    gc_drop_buffer(m);
    assert_true(!m->limit && gc_buffer_room(m) == 0);
    assert_int_equal(gc_thread_allocated_bytes(m), 48);
}

static void take_spares(UNUSED void *unused) {
    uint64_t memory[16];
    char *start = (char *)memory;
    gc_heap heap = {0};
    gc_thread thread = {.heap = &heap};
    gc_mutator *m = &thread.mutator;
    gc_spare_buffers_init(&heap.buffers);
    GC_VECTOR_PUSH(&heap.buffers.spares, (gc_buffer){start + 32, start + 64});
    GC_VECTOR_PUSH(&heap.buffers.spares, (gc_buffer){start + 64, start + 88});
    heap.buffers.any = true;
    gc_refill_buffer(m, start, start + 24, &small);

    assert_false(gc_take_spare_buffer(m, 32));
    assert_true(gc_take_spare_buffer(m, 32));
    assert_false(heap.buffers.any);
    assert_int_equal(gc_buffer_room(m), 32);
    assert_ptr_equal(gc_take_from_buffer(m, &small), start + 32);
    assert_int_equal(gc_thread_allocated_bytes(m), 32);
    gc_spare_buffers_destroy(&heap.buffers);
}

TEST(a_spare_is_taken_if_it_has_room_and_dropped_if_not) { expect_no_leak(take_spares, NULL, 0); }

/* ---- Threads that wait ---- */

/* A heap of 8 MiB has 4 + 2 of them. This one kernel thread plays all the mutators. */
enum { KEEPERS = 6 };

static bool keeps_buffer_to_wait(gc_mutator *m) {
    gc_pass_buffer_on(m);
    return gc_thread_of(m)->keeps_buffer;
}

HEAP_TEST(only_a_few_threads_keep_their_buffers_while_they_wait, "heap=8M") {
    gc_mutator *others[KEEPERS];
    bool kept_early = false, all_kept = true;
    for (size_t i = 0; i < KEEPERS; i++) {
        others[i] = gc_attach(gc_heap_of(m));
        kept_early |= keeps_buffer_to_wait(others[i]);
        new_box(others[i], i);
        for (int waits = 0; waits < 2; waits++) all_kept &= keeps_buffer_to_wait(others[i]);
    }
    new_box(m, 0);
    bool one_too_many = keeps_buffer_to_wait(m) || gc_buffer_room(m);
    gc_flush(others[0]);
    kept_early |= keeps_buffer_to_wait(others[0]) || keeps_buffer_to_wait(m);
    new_box(m, 0);
    bool took_its_place = keeps_buffer_to_wait(m);
    for (size_t i = 0; i < KEEPERS; i++) gc_detach(others[i]);

    assert_false(kept_early); /* with nothing allocated since the last flush */
    assert_true(all_kept);
    assert_false(one_too_many);
    assert_true(took_its_place);
    assert_int_equal(gc_heap_of(m)->buffers.keepers, 1);
}

HEAP_TEST(the_rest_of_a_buffer_goes_to_the_next_thread_but_not_past_a_collection, "heap=8M") {
    if (gc_collector.flush && !gc_collector.shares_buffers) skip();
    gc_heap *heap = gc_heap_of(m);
    gc_mutator *other = gc_attach(heap);
    char *last = (char *)new_box(other, 1);
    bool has_rest = gc_buffer_room(other) > 32;
    gc_detach(other);
    if (!has_rest) skip();
    assert_ptr_equal(new_box(m, 2), last + 32);
    gc_give_buffer_up(m);
    assert_int_equal(heap->buffers.spares.count, 1);
    gc_flush_all(heap);
    assert_true(!heap->buffers.any && heap->buffers.spares.count == 0);
}
