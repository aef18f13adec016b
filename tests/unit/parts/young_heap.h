/* The least plan that has a nursery: 256 KiB over a mark-region space, on a bare heap of 16 MiB
   with one thread. The test is both the program and the runtime. */
#ifndef TESTS_YOUNG_HEAP_H
#define TESTS_YOUNG_HEAP_H

#include "runtime/observe/counters.h"
#include "spaces/mark_region/concurrent.h"
#include "spaces/nursery/nursery.h"
#include "tests/unit/parts/bare_heap.h"

#define NURSERY (256 * GC_KIB)
enum { LARGE_BYTES = 10000 };

typedef struct {
    gc_heap *heap;
    gc_mutator *m;
    gc_nursery nursery;
    gc_region_space region;
    gc_large_space large;
    bool is_old_space_full; /* so that it refuses every copy */
    _Atomic size_t parallel_batches;

    gc_region_allocator promoter, allocator;
    gc_worklist kept;
    gc_markers markers;
    gc_counters counters;
} young_heap;

young_heap *open_young_heap(gc_heap *heap, gc_nursery_policy options);
void close_young_heap(young_heap *y);

/* The other arguments are fields of the policy. */
#define NURSERY_TEST(name, ...)                                                                    \
    static void name##_on(young_heap *y, gc_nursery *nursery);                                     \
    MEMORY_TEST(name) {                                                                            \
        young_heap *y = open_young_heap(heap, (gc_nursery_policy){__VA_ARGS__});                   \
        name##_on(y, &y->nursery);                                                                 \
        close_young_heap(y);                                                                       \
    }                                                                                              \
    static void name##_on(young_heap *y, UNUSED gc_nursery *nursery)

/* NULL when it is time to collect. */
gc_ref try_request(young_heap *y, gc_request request);
gc_ref new_object(young_heap *y, size_t size, size_t refs);
gc_ref new_pinned(young_heap *y, size_t size, size_t refs);
/* Each node names the one that was made before it. */
gc_ref new_chain(young_heap *y, size_t count, size_t size);
size_t chain_length(gc_ref head);
void store(young_heap *y, gc_ref obj, size_t slot, gc_ref value);

void flush_young_heap(young_heap *y);
/* A minor collection that the program asks for, and one that follows garbage enough to cause it. */
gc_cycle collect_now(young_heap *y);
gc_cycle fill_and_collect(young_heap *y);

static inline bool is_young(young_heap *y, gc_ref obj) { return gc_is_young(&y->nursery.map, obj); }

static inline bool is_in_region(young_heap *y, gc_ref obj) {
    return gc_space_at(&y->nursery.map, obj) == GC_SPACE_REGION;
}

#endif
