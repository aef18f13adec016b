/* The questions that are put to all of a heap's spaces, and huge requests, which come in steps. */
#include "tests/unit/parts/bare_heap.h"

typedef struct {
    gc_space space;
    size_t checks;
} counting_space;

static void count_check(gc_space *space) { ((counting_space *)space)->checks++; }

MEMORY_TEST(each_space_is_checked_once_and_owns_just_its_addresses) {
    static const gc_space_type checked = {.check = count_check}, unchecked = {0};
    char memory[16];
    counting_space first = {.space = {.start = memory, .size = 8}};
    gc_space second = {0};
    gc_add_space(heap, &first.space, &checked, 1);
    gc_add_space(heap, &first.space, &checked, 2);
    gc_add_space(heap, &second, &unchecked, 3);
    assert_null(first.space.next);
    gc_check_spaces(heap);
    assert_int_equal(first.checks, 1);
    assert_ptr_equal(gc_space_of(heap, memory + 7), &first);
    assert_null(gc_space_of(heap, memory + 8));
}

static void ask_about_a_stranger(const void *heap) { gc_survivor((gc_heap *)heap, (gc_ref)heap); }

static void claim_a_monitors_bit(const void *heap) {
    gc_claim_header_bits((gc_heap *)heap, 0x81, "an age");
}

MEMORY_TEST(an_object_in_no_space_and_a_bit_that_is_not_the_collectors_are_named) {
    expect_of_child(ask_about_a_stranger, heap, "is in no space that gc_add_space was told of");
    expect_of_child(claim_a_monitors_bit, heap,
                    "an age claims the header bits 0x81, but a collector has only 0x7f");
}

MEMORY_TEST(a_staged_chunk_is_handed_over_once_it_is_clear_or_else_given_back) {
    const size_t size = 64 * GC_KIB;
    gc_staging staging = {0};
    gc_request request = {.size = size, .staging = &staging};
    gc_thread thread = {.heap = heap};
    for (int is_given_back = 0; is_given_back < 2; is_given_back++) {
        char *dirty = memset(gc_chunk_take(&heap->chunks, size), 1, size);
        gc_chunk_give(&heap->chunks, dirty, size, false);
        size_t charged = heap->budget.charged;
        assert_null(gc_take_chunk_for(heap, &request, size));
        assert_null(gc_take_chunk_for(heap, &request, size));
        assert_true(staging.memory == dirty && staging.size == size);
        assert_true(staging.dirty.start == dirty && staging.dirty.end == dirty + size);
        if (is_given_back) {
            staging.give_back(&thread.mutator, staging.memory, staging.size);
            assert_int_equal(heap->budget.charged, charged);
        } else {
            staging.dirty.start = staging.dirty.end;
            assert_ptr_equal(gc_take_chunk_for(heap, &request, size), dirty);
            assert_false(gc_is_staged(&request));
        }
    }
}
