/* libgc is set up as collectors/libgc/README.md says. It is conservative, so where garbage must be
   found, a few objects may be kept by chance. */
#include "baselines.h"
#include "tests/unit/parts/mappings.h"

#include <glob.h>

#define LIBGC_TEST(name) BASELINE_TEST(name, "libgc")

enum { MANY = 100, BY_CHANCE = 10 };

/* ---- What is kept ---- */

/* Takes over, and zeroes, the cells of any box that has been freed. */
static void reuse_free_cells(gc_mutator *m) {
    gc_collect(m, GC_FULL);
    for (int i = 0; i < 5000; i++) new_box(m, 0);
}

LIBGC_TEST(roots_off_the_stack_keep_objects) {
    world *w = open_world("heap=2M");
    gc_root *root = gc_root_new(w->m, new_box(w->m, 1));
    gc_ref locked = new_box(w->m, 2);
    gc_monitor_enter(w->m, locked);
    w->roots[0] = gc_alloc(w->m, 0, 5000, 0); /* its header is not at the start of its memory */
    gc_store(w->m, w->roots[0], 0, gc_alloc(w->m, 0, 5000, 0));
    gc_store(w->m, gc_load(w->m, w->roots[0], 0), 4999, new_box(w->m, 3));
    reuse_free_cells(w->m);
    assert_int_equal(unbox(gc_root_get(w->m, root)), 1);
    assert_int_equal(unbox(locked), 2);
    assert_int_equal(unbox(gc_load(w->m, gc_load(w->m, w->roots[0], 0), 4999)), 3);
    close_heap(w);
}

LIBGC_TEST(data_segments_interior_pointers_and_objects_without_slots_keep_nothing) {
    static volatile gc_ref in_data[MANY];
    world *w = open_world("heap=2M");
    w->roots[0] = gc_alloc(w->m, 0, 1, 8 * MANY);
    w->roots[1] = gc_alloc(w->m, 0, 0, 8 * MANY);
    w->roots[2] = gc_alloc(w->m, 0, 0, 8 * 40);
    for (size_t i = 0; i < MANY; i++) {
        in_data[i] = new_box(w->m, 0);
        ((gc_ref *)gc_bytes(w->roots[0]))[i] = new_box(w->m, 0) + 2;
        ((gc_ref *)gc_bytes(w->roots[1]))[i] = new_box(w->m, 0);
        ((gc_ref *)gc_bytes(w->roots[2]))[i % 40] = new_box(w->m, 0);
    }
    assert_non_null(in_data[0]);
    assert_in_range(live_objects(w->m), 3, 3 + BY_CHANCE);
    close_heap(w);
}

static void count_run(UNUSED gc_mutator *m, gc_ref obj, void *runs) {
    if (unbox(obj) == 7) ++*(size_t *)runs;
}

LIBGC_TEST(libgc_clears_ephemerons_and_runs_finalizers) {
    world *w = open_world("heap=2M");
    gc_mutator *m = w->m;
    size_t runs = 0, cleared = 0;
    w->roots[0] = gc_alloc(m, 0, MANY, 0);
    for (size_t i = 0; i < MANY; i++) {
        gc_store(m, w->roots[0], i, gc_ephemeron_new(m, 0, new_box(m, 0), NULL));
        gc_finalize(m, new_box(m, 7), count_run, &runs, false);
    }
    reuse_free_cells(m);
    gc_await_finalizers(m);
    for (size_t i = 0; i < MANY; i++) cleared += !gc_ephemeron_key(m, gc_load(m, w->roots[0], i));
    assert_in_range(cleared, MANY - BY_CHANCE, MANY);
    assert_in_range(runs, MANY - BY_CHANCE, MANY);
    close_heap(w);
}

LIBGC_TEST(all_that_an_ephemerons_value_reaches_is_kept) {
    world *w = open_world("heap=2M");
    gc_ref first = new_box(w->m, 0), last = first;
    for (size_t i = 1; i < MANY; i++, last = gc_load(w->m, last, 0))
        gc_store(w->m, last, 0, new_box(w->m, i));
    gc_store(w->m, last, 0, first);
    w->roots[0] = gc_ephemeron_new(w->m, 0, (gc_ref)1, first);
    reuse_free_cells(w->m);
    for (size_t i = 0; i < MANY; i++, first = gc_load(w->m, first, 0))
        assert_int_equal(unbox(first), i);
    close_heap(w);
}

LIBGC_TEST(a_cell_that_was_on_a_threads_list_at_a_collection_is_given_out_once) {
    enum { BOXES = 2000 };
    world *w = open_world("heap=2M");
    w->roots[0] = gc_alloc(w->m, 0, BOXES, 0);
    new_box(w->m, 0);
    gc_collect(w->m, GC_FULL);
    for (size_t i = 0; i < BOXES; i++) gc_store(w->m, w->roots[0], i, new_box(w->m, i));
    for (size_t i = 0; i < BOXES; i++) assert_int_equal(unbox(gc_load(w->m, w->roots[0], i)), i);
    close_heap(w);
}

/* ---- The log ---- */

LIBGC_TEST(each_collection_has_three_phases_and_says_what_survived) {
    const char *const phases[] = {"mark", "weak", "sweep"};
    world *w = open_logged_world(log, "heap=2M");
    grow_list(w->m, w->roots, 64, 1000 * 64);
    for (int i = 0; i < 500; i++) gc_alloc(w->m, 0, 0, 1000);
    gc_collect(w->m, GC_FULL);
    gc_collect(w->m, GC_MINOR);
    end_log(log);
    assert_int_equal(log_count(log, LOG_PHASE, NULL), 6);
    for (size_t i = 0; i < 6; i++)
        assert_string_equal(nth_event(log, LOG_PHASE, NULL, i).name, phases[i % 3]);
    assert_in_range(nth_event(log, LOG_COLLECTION, NULL, 0).b, 64000, 64000 + BY_CHANCE * 1008);
    uint64_t blocks = nth_event(log, LOG_COLLECTION, NULL, 1).b;
    assert_int_equal(blocks % 4096, 0);
    assert_in_range(blocks, 64000, 64000 + 2 * BY_CHANCE * 4096);
    assert_in_range(nth_event(log, LOG_HEAP, "after", 0).a, 64000, 200000);
}

static void assert_markers(event_log *log, const char *options, size_t markers) {
    char echo[32];
    snprintf(echo, sizeof echo, "\"workers\": \"%zu\"", markers);
    world *w = open_logged_world(log, options);
    assert_int_equal(w->heap->events->helpers.count, markers - 1);
    end_log(log);
    assert_non_null(strstr(log->header, echo));
}

LIBGC_TEST(the_first_heap_sets_the_number_of_markers) {
    assert_markers(log, "heap=1M,workers=3", 3);
    assert_markers(log, "heap=1M,workers=5", 3);
}

LIBGC_TEST(libgc_has_at_most_16_markers) { assert_markers(log, "heap=1M,workers=40", 16); }

/* ---- Its memory ---- */

LIBGC_TEST(a_second_heap_is_refused_and_does_the_first_no_harm) {
    char error[100];
    world *w = open_world("heap=1M");
    w->roots[0] = new_box(w->m, 1);
    for (int i = 0; i < 2; i++) {
        assert_null(gc_heap_create("heap=1M", error, sizeof error));
        assert_string_equal(error, "libgc allows one heap at a time");
    }
    reuse_free_cells(w->m);
    assert_int_equal(unbox(w->roots[0]), 1);
    close_heap(w);
}

/* libgc's own heap grows in steps of 256 KiB and never shrinks. A thirteenth is for its headers. */
LIBGC_TEST(each_heap_holds_twelve_thirteenths_of_its_size_whatever_came_before) {
    const size_t kib[] = {100, 1000, 200, 200, 1100};
    for (size_t i = 0; i < LENGTH(kib); i++) {
        char options[32];
        snprintf(options, sizeof options, "heap=%zuK", kib[i]);
        world *w = open_world(options);
        size_t blocks = kib[i] * GC_KIB / 13 * 12, bytes = 0;
        w->roots[0] = gc_alloc(w->m, 0, blocks / 256, 0); /* a list could be kept whole by chance */
        for (gc_ref obj; (obj = gc_alloc(w->m, 0, 0, 248)); bytes += 256)
            gc_store(w->m, w->roots[0], bytes / 256, obj);
        assert_in_range(bytes + blocks / 32, blocks - 32 * GC_KIB, blocks + GC_PAGE);
        assert_in_range(w->heap->budget.charged, (kib[i] - 16) * GC_KIB, (kib[i] + 4) * GC_KIB);
        memset(gc_slots(w->roots[0]), 0, blocks / 256 * sizeof(gc_ref));
        w->roots[0] = NULL;
        gc_collect(w->m, GC_FULL);
        close_heap(w);
    }
}

LIBGC_TEST(what_libgc_has_beyond_the_heap_is_neither_live_nor_charged) {
    close_heap(open_world("heap=1M"));
    world *w = open_world("initial-heap=512K,heap=4M");
    assert_int_equal(live_objects(w->m), 0);
    gc_budget_grow_to(&w->heap->budget, 4 * GC_MIB);
    new_box(w->m, 0);
    assert_in_range(w->heap->budget.charged, GC_PAGE, 4 * GC_PAGE);
    close_heap(w);
}

LIBGC_TEST(libgc_collects_only_when_its_heap_is_full) {
    world *w = open_world("heap=2M");
    for (uint64_t collections = 0; collections < 2; collections++) {
        for (int i = 0; i < 1500; i++) assert_non_null(gc_alloc(w->m, 0, 0, 1000));
        assert_int_equal(gc_get_stats(w->m).collections, collections);
        assert_true(w->heap->budget.charged > 1500 * 1008);
        gc_collect(w->m, GC_FULL);
    }
    close_heap(w);
}

LIBGC_TEST(libgcs_heap_grows_with_its_live_data_and_gives_the_pages_back) {
    enum { OBJECTS = 64, BYTES = 100 * GC_KIB };
    gc_ref objects[OBJECTS] = {0};
    gc_frame frame;
    close_heap(open_world("heap=32M,huge-pages=off")); /* so that libgc's heap is in one piece */
    world *w = open_world("initial-heap=512K,heap=64M,huge-pages=off");
    gc_frame_push(w->m, &frame, objects, OBJECTS);
    for (size_t i = 0; i < OBJECTS; i++) assert_non_null(objects[i] = gc_alloc(w->m, 0, 0, BYTES));
    gc_frame_pop(w->m, &frame);
    for (int i = 0; i < 3; i++) {
        gc_collect(w->m, GC_FULL);
        new_box(w->m, 0);
    }
    size_t resident = 0;
    for (size_t i = 0; i < OBJECTS; i++) resident += is_resident((char *)objects[i] + BYTES / 2);
    assert_in_range(resident, 0, OBJECTS / 2);
    assert_int_equal(grow_list(w->m, w->roots, 1024, 2 * GC_MIB), 2 * GC_MIB);
    close_heap(w);
}

static void assert_huge_pages(const char *options, bool wanted) {
    world *w = open_world(options);
    gc_ref obj = gc_alloc(w->m, 0, 0, 512 * GC_KIB);
    if (kernel_has_huge_pages()) assert_int_equal(mapping_has_flag(obj + 32768, "hg"), wanted);
    assert_false(mapping_has_flag(obj, "ex"));
    close_heap(w);
}

LIBGC_TEST(libgc_asks_for_huge_pages_in_a_heap_of_8M) { assert_huge_pages("heap=8M", true); }
LIBGC_TEST(libgc_asks_for_none_in_a_smaller_heap) { assert_huge_pages("heap=7M", false); }
LIBGC_TEST(libgc_asks_for_none_if_told_not_to) {
    assert_huge_pages("heap=8M,huge-pages=off", false);
}

static size_t count_threads(void) {
    glob_t threads;
    glob("/proc/self/task/*", 0, NULL, &threads);
    size_t count = threads.gl_pathc;
    globfree(&threads);
    return count;
}

/* It keeps a sixteenth ahead, in whole huge pages. */
LIBGC_TEST(a_thread_faults_pages_in_ahead_of_a_large_heap_and_ends_with_it) {
    world *w = open_world("heap=64M,workers=2");
    size_t threads = count_threads();
    gc_alloc(w->m, 0, 0, 32 * GC_MIB);
    assert_int_equal(count_threads(), threads + w->heap->pages.prefaults);
    close_heap(w);
    while (count_threads() > threads) usleep(1000); /* it is listed for a moment after its join */
}
