/* What -DGC_CHECKED keeps for a finalizer must go with the heap, though the finalizer never ran. */
#define GC_CHECKED
#include "suite.h"
#include "tests/unit/parts/leaks.h"

static void never_run(UNUSED gc_mutator *m, UNUSED gc_ref obj, UNUSED void *data) { abort(); }

static void register_and_destroy(UNUSED void *unused) {
    gc_heap *heap = gc_heap_create("heap=1M", NULL, 0);
    gc_mutator *m = gc_attach(heap);
    gc_finalize(m, gc_alloc(m, 0, 0, 8), never_run, NULL, false);
    gc_detach(m);
    gc_heap_destroy(heap);
}

TEST(a_checked_finalizer_that_never_runs_leaks_nothing) {
    require_precise();
    expect_no_leak(register_and_destroy, NULL, 0);
}
