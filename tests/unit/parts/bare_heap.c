#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/leaks.h"

typedef struct {
    gc_heap heap;
    gc_event_log events;
    gc_roots roots;
    gc_weak weak;
} whole_heap;

gc_heap *bare_heap(void **state) {
    whole_heap *whole = *state = calloc(1, sizeof *whole);
    gc_heap *heap = &whole->heap;
    *heap = (gc_heap){.events = &whole->events, .roots = &whole->roots, .weak = &whole->weak};
    heap->processors = heap->settings.workers = 2;
    gc_roots_init(heap->roots);
    gc_weak_init(heap->weak);
    gc_budget_init(&heap->budget, 4 * GC_MIB, 4 * GC_MIB);
    assert_true(gc_pages_init(&heap->pages, &heap->budget));
    assert_true(gc_chunks_init(&heap->chunks, &heap->pages));
    return heap;
}

int free_bare_heap(void **state) {
    gc_heap *heap = *state;
    for (gc_thread *next; heap->world.threads; heap->world.threads = next) {
        next = heap->world.threads->next;
        free(heap->world.threads);
    }
    gc_chunks_destroy(&heap->chunks);
    gc_pages_destroy(&heap->pages);
    gc_budget_destroy(&heap->budget);
    gc_weak_destroy(heap->weak);
    gc_roots_destroy(heap->roots);
    free(heap);
    return 0;
}

static void run_and_free(void *test) {
    void *state;
    (*(CMUnitTestFunction *)test)(&state);
    free_bare_heap(&state);
}

void expect_no_leak_from(CMUnitTestFunction test) { expect_no_leak(run_and_free, &test, 0); }

gc_ref write_object(void *memory, size_t size, size_t refs) {
    gc_ref obj = memset(memory, 0, size);
    obj->word = gc_shape(0, refs, size / 8 - 1 - refs);
    return obj;
}

gc_ref *add_root(gc_heap *heap, gc_ref value) {
    gc_root *root = calloc(1, sizeof *root);
    root->value = value;
    GC_LIST_PUSH(&heap->roots->in_use, root);
    return &root->value;
}

gc_mutator *add_thread(gc_heap *heap, size_t local_size) {
    gc_thread *thread = gc_must_calloc_aligned(sizeof *thread + local_size);
    thread->heap = heap;
    GC_LIST_PUSH(&heap->world.threads, thread);
    return &thread->mutator;
}

gc_request request_for(size_t size, size_t refs) {
    size_t words = size / 8 - 1 - refs;
    return (gc_request){size, refs, words, .shape = gc_shape(0, refs, words)};
}
