/* For testing a part by itself: a heap of 4 MiB with no collector and no thread. */
#ifndef TESTS_BARE_HEAP_H
#define TESTS_BARE_HEAP_H

#include "runtime/runtime.h"
#include "tests/unit/parts/mappings.h"
#include "tests/unit/suite.h"

gc_heap *bare_heap(void **state);
int free_bare_heap(void **state);

#define MEMORY_TEST(name)                                                                          \
    static void name##_body(gc_heap *heap);                                                        \
    static void name(void **state) { name##_body(bare_heap(state)); }                              \
    REGISTER(name, free_bare_heap)                                                                 \
    static void name##_body(gc_heap *heap)

/* Repeats a MEMORY_TEST, and fails if it keeps any of malloc's memory. */
void expect_no_leak_from(CMUnitTestFunction test);

/* Makes `memory` an object of `size` bytes with this many empty slots. */
gc_ref write_object(void *memory, size_t size, size_t refs);
/* A persistent root, which lasts as long as the heap. */
gc_ref *add_root(gc_heap *heap, gc_ref value);
/* The record of a thread that never runs, which also lasts as long as the heap. */
gc_mutator *add_thread(gc_heap *heap, size_t local_size);
gc_request request_for(size_t size, size_t refs);

static inline void leave_no_room(gc_heap *heap) {
    gc_overdraw(&heap->budget, gc_budget_room(&heap->budget));
}

#endif
