/* What a baseline must get right although it is imprecise, and what malloc and nogc promise. */
#include "baselines.h"
#include "tests/unit/parts/leaks.h"

static void run_anew(const void *test) {
    setenv("UNIT_TEST_ALONE", test, 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl("/proc/self/exe", "unit", test, NULL);
    _exit(1);
}

bool enter_new_process(const char *test, const char *collectors) {
    if (!strstr(collectors, gc_collector_name())) skip();
    if (getenv("UNIT_TEST_ALONE")) return true;
    child_ending ending = run_in_child(run_anew, test);
    if (ending.status || strstr(ending.errors, "GC Warning")) fail_msg("%s", ending.errors);
    return false;
}

void close_heap(world *w) { close_world(&(void *){w}); }

size_t grow_list(gc_mutator *m, gc_ref *root, size_t size, size_t most) {
    size_t bytes = 0;
    for (gc_ref node; bytes < most && (node = gc_alloc(m, 0, 1, size - 16)); bytes += size) {
        gc_init(m, node, 0, *root);
        *root = node;
    }
    return bytes;
}

static void discard_list(gc_mutator *m, gc_ref *root, size_t count) {
    for (gc_ref node; count-- && (node = *root); gc_discard(m, node)) *root = gc_load(m, node, 0);
}

/* ---- All three ---- */

#define ALL "libgc malloc nogc"

BASELINE_TEST(objects_and_fixed_memory_fill_a_baselines_limit_and_no_more, ALL) {
    for (int heaps = 0; heaps < 2; heaps++) {
        world *w = open_world("heap=4M");
        assert_non_null(gc_fixed_alloc(w->m, GC_MIB));
        assert_in_range(grow_list(w->m, w->roots, 256, SIZE_MAX), 2600 * GC_KIB, 3300 * GC_KIB);
        assert_null(gc_alloc(w->m, 0, 0, 256 * GC_KIB));
        close_heap(w);
    }
}

/* In every size that has a path of its own. */
BASELINE_TEST(memory_that_is_used_again_is_zeroed_again, "libgc malloc") {
    static char zeros[2 * GC_MIB];
    const size_t sizes[] = {24, 384, 1000, 9000, 20000, sizeof zeros};
    world *w = open_world("heap=5M");
    for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
        size_t refs = i % 2, bytes = sizes[i / 2] - 8 - 8 * refs;
        for (size_t made = 0; made < 6 * GC_MIB && made < 20000 * sizes[i / 2];
             made += sizes[i / 2]) {
            gc_ref obj = gc_alloc(w->m, 7, refs, bytes);
            assert_true(obj && gc_tag(obj) == 7 && gc_byte_count(obj) == bytes);
            assert_true(!memcmp(gc_slots(obj), zeros, 8 * refs + bytes));
            memset(gc_bytes(obj), 0xff, bytes);
            gc_discard(w->m, obj);
        }
    }
    close_heap(w);
}

static void come_and_go(gc_heap *heap) {
    gc_mutator *m = gc_attach(heap);
    assert_non_null(new_box(m, 0));
    gc_detach(m);
}

BASELINE_TEST(short_lived_threads_leave_their_memory_to_the_next, "libgc nogc") {
    world *w = open_world("heap=1M");
    for (int i = 0; i < 100; i++) come_and_go(w->heap);
    assert_in_range(w->heap->budget.charged, 100 * 32, 16 * GC_KIB);
    close_heap(w);
}

static void use_a_heap(UNUSED void *unused) {
    world *w = open_world("heap=1M,roots=conservative");
    come_and_go(w->heap);
    w->roots[0] = new_box(w->m, 0);
    w->roots[1] = gc_ephemeron_new(w->m, 0, w->roots[0], new_box(w->m, 1));
    gc_alloc(w->m, 0, 0, 10000);
    gc_collect(w->m, GC_FULL);
    close_heap(w);
}

BASELINE_TEST(a_baselines_heap_leaks_nothing, "libgc nogc") { expect_no_leak(use_a_heap, NULL, 0); }

BASELINE_TEST(a_heap_that_cannot_collect_has_its_whole_limit_from_the_start, "malloc nogc") {
    world *w = open_world("initial-heap=256K,heap=4M");
    assert_int_equal(grow_list(w->m, w->roots, 256, GC_MIB), GC_MIB);
    assert_int_equal(gc_get_stats(w->m).collections, 0);
    for (int i = 0; i < 3; i++) gc_collect(w->m, GC_FULL);
    assert_int_equal(w->heap->budget.size, 4 * GC_MIB);
    close_heap(w);
}

/* ---- nogc ---- */

BASELINE_TEST(nogc_goes_on_with_its_buffer_after_a_collection, "nogc") {
    world *w = open_world("heap=1M");
    char *first = (char *)new_box(w->m, 0);
    gc_collect(w->m, GC_FULL);
    assert_ptr_equal(gc_alloc(w->m, 0, 0, GC_PAGE - 32 - 8), first + 32);
    close_heap(w);
}

/* Each takes half of what is left at most. */
BASELINE_TEST(one_thread_of_nogc_does_not_take_the_last_of_the_heap_from_another, "nogc") {
    world *w = open_world("heap=1M");
    gc_mutator *other = gc_attach(w->heap);
    while (gc_budget_room(&w->heap->budget) > 32 * GC_KIB) assert_non_null(new_box(w->m, 0));
    assert_true(gc_budget_room(&w->heap->budget) >= 12 * GC_KIB);
    assert_non_null(new_box(other, 0));
    gc_detach(other);
    close_heap(w);
}

/* ---- malloc ---- */

static void assert_live(gc_mutator *m, uint64_t objects, uint64_t bytes) {
    assert_int_equal(live_objects(m), objects);
    assert_int_equal(gc_get_stats(m).live_bytes, bytes);
}

BASELINE_TEST(what_malloc_counts_as_live_is_what_has_not_been_discarded, "malloc") {
    world *w = open_world("heap=4M");
    gc_ref made[] = {new_box(w->m, 0), new_box(w->m, 0), gc_alloc(w->m, 0, 2047, 8),
                     gc_alloc(w->m, 0, 1, 8 * 2047)};
    assert_live(w->m, 4, 2 * 32 + 2 * 8 * 2049);
    gc_discard(w->m, NULL);
    gc_discard(w->m, (gc_ref)((uintptr_t)made[1] | 1));
    gc_discard(w->m, made[0]);
    gc_discard(w->m, made[2]);
    assert_live(w->m, 2, 32 + 8 * 2049);
    gc_mutator *other = gc_attach(w->heap);
    gc_discard(other, made[3]);
    gc_detach(other);
    assert_live(w->m, 1, 32);
    close_heap(w);
}

BASELINE_TEST(malloc_is_charged_for_what_it_has_in_use_since_the_heap_began, "malloc") {
    void *volatile earlier = malloc(2 * GC_MIB);
    world *w = open_world("heap=4M");
    grow_list(w->m, w->roots, 64 * GC_KIB - 24, GC_MIB);
    gc_collect(w->m, GC_FULL);
    assert_in_range(w->heap->budget.charged, GC_MIB, 3 * GC_MIB / 2);
    discard_list(w->m, w->roots, SIZE_MAX);
    gc_collect(w->m, GC_FULL);
    assert_in_range(w->heap->budget.charged, 0, GC_MIB / 4);
    close_heap(w);
    free(earlier);
}

static gc_ref take_half(gc_mutator *m, gc_ref list, UNUSED void *data) {
    grow_list(m, &list, 256, GC_MIB); /* malloc frees nothing, so this needs no frame */
    return list;
}

BASELINE_TEST(mallocs_limit_covers_the_arenas_of_all_threads, "malloc") {
    world *w = open_world("heap=2M");
    gc_join(w->m, gc_spawn(w->m, GC_GLOBAL, take_half, NULL, NULL));
    assert_in_range(grow_list(w->m, w->roots, 256, SIZE_MAX), GC_MIB / 4, 3 * GC_MIB / 2);
    close_heap(w);
}

/* jemalloc keeps what is freed in the thread's cache, where it is still in use. */
BASELINE_TEST(malloc_empties_the_threads_cache_before_it_gives_up, "malloc") {
    world *w = open_world("heap=1M");
    grow_list(w->m, w->roots, 12 * GC_KIB, SIZE_MAX);
    discard_list(w->m, w->roots, 16);
    assert_non_null(gc_alloc(w->m, 0, 0, 128 * GC_KIB));
    close_heap(w);
}
