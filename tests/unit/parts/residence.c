/* What pages, chunks and extents really keep resident, and what they give back to the system. */
#include <sched.h>
#include <sys/mman.h>

#include "spaces/extent/extent.h"
#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/leaks.h"

#define HUGE GC_HUGE_PAGE

/* Touches one page in each huge page's worth, which is enough to see where they went. */
static char *take_touched(gc_pages *pages, size_t bytes) {
    char *start = gc_pages_take(pages, bytes, GC_PAGE);
    for (size_t at = 0; at < bytes; at += HUGE) start[at] = 1;
    return start;
}

static void shrink_and_give_back(gc_budget *budget) {
    budget->kept = budget->size;
    budget->size = GC_PAGE;
    gc_budget_give_back(budget);
}

/* "hg" stands for huge pages, and "nh" for none. A kernel without them passes either way. */
static bool is_advised(const void *address, const char *flag) {
    return !kernel_has_huge_pages() || mapping_has_flag(address, flag);
}

/* ---- Pages ---- */

MEMORY_TEST(free_pages_are_shed_from_the_top_and_taken_ones_keep_their_contents) {
    gc_pages *pages = &heap->pages;
    char *low = take_touched(pages, HUGE), *kept = take_touched(pages, HUGE / 2);
    char *high = take_touched(pages, HUGE / 2 + HUGE);
    gc_pages_give(pages, low, HUGE);
    gc_pages_give(pages, high, HUGE / 2 + HUGE);

    assert_int_equal(pages->idle.shed(&pages->idle, HUGE), HUGE);
    assert_true(is_resident(high));
    assert_int_equal(pages->idle.shed(&pages->idle, GC_PAGE), HUGE / 2);
    assert_true(is_resident(low) && !is_resident(high));
    assert_int_equal(pages->idle.shed(&pages->idle, SIZE_MAX), HUGE);
    assert_true(!is_resident(low) && *kept == 1);
    assert_int_equal(pages->idle.shed(&pages->idle, SIZE_MAX), 0);
}

MEMORY_TEST(a_heap_that_has_shrunk_gives_back_the_side_tables_of_its_long_free_runs) {
    enum { UNIT = 16 };
    gc_pages *pages = &heap->pages;
    char *table = gc_add_side_table(pages, UNIT, 1);
    heap->budget.size = 16 * HUGE;
    const size_t sizes[] = {HUGE / 2, HUGE / 2, HUGE, HUGE, HUGE}, total = 4 * HUGE;
    char *runs[LENGTH(sizes)];
    for (size_t i = 0; i < LENGTH(sizes); i++) runs[i] = take_touched(pages, sizes[i]);
    memset(table, 1, total / UNIT);
    for (size_t i = 0; i < LENGTH(sizes); i += 2) gc_pages_give(pages, runs[i], sizes[i]);
    shrink_and_give_back(&heap->budget);

    for (size_t i = 0; i < LENGTH(sizes); i++) {
        char *entries = table + (runs[i] - pages->base) / UNIT;
        bool is_long_and_free = i == 2 || i == 4;
        assert_int_equal(is_resident(entries), !is_long_and_free);
        assert_int_equal(entries[sizes[i] / UNIT - 1], !is_long_and_free);
        assert_int_equal(*runs[i], i % 2);
    }
    size_t described = 2 * HUGE / GC_PAGE * pages->table_bytes_per_page;
    assert_int_equal(heap->budget.resident, HUGE / 2 + HUGE + described);
}

MEMORY_TEST(the_top_of_a_heap_that_has_shrunk_is_as_new) {
    gc_pages *pages = &heap->pages;
    char *kept = take_touched(pages, GC_PAGE);
    gc_pages_give(pages, take_touched(pages, 2 * HUGE), 2 * HUGE);
    shrink_and_give_back(&heap->budget);
    size_t dirty_bytes;
    char *again = gc_pages_take_to_clear(pages, 2 * HUGE, &dirty_bytes);
    assert_int_equal(dirty_bytes, HUGE - GC_PAGE);
    assert_true(*kept == 1 && again[HUGE] == 0);
}

MEMORY_TEST(a_huge_page_counts_whole_and_is_broken_up_only_while_part_of_it_is_shed) {
    gc_pages *pages = &heap->pages;
    assert_true(is_advised(pages->base, "nh"));
    gc_pages_advise_huge(pages, true);
    heap->budget.size = 16 * HUGE;
    size_t dirty_bytes;
    char *kept = gc_pages_take_to_clear(pages, GC_PAGE, &dirty_bytes);
    assert_int_equal(heap->budget.resident, HUGE);
    char *run = gc_pages_take_to_clear(pages, HUGE, &dirty_bytes);
    assert_int_equal(heap->budget.resident, 2 * HUGE);
    assert_true(is_advised(kept, "hg"));

    gc_pages_give(pages, run, HUGE);
    shrink_and_give_back(&heap->budget);
    assert_int_equal(heap->budget.resident, GC_PAGE);
    assert_true(is_advised(kept, "nh") && is_advised(kept + HUGE, "hg"));
}

TEST(a_heap_that_may_reach_8_mib_asks_for_huge_pages) {
    gc_heap heap = {0};
    gc_extent extent;
    gc_budget_init(&heap.budget, GC_MIB, 8 * GC_MIB);
    assert_true(gc_pages_init(&heap.pages, &heap.budget) && gc_extent_init(&extent, &heap, HUGE));
    assert_true(is_advised(heap.pages.base, "hg") && is_advised(extent.start, "hg"));
    gc_extent_need(&extent, 1);
    assert_int_equal(heap.budget.resident, HUGE);
    gc_extent_destroy(&extent);
    gc_pages_destroy(&heap.pages);
    gc_budget_destroy(&heap.budget);
}

MEMORY_TEST(nothing_stays_charged_when_the_addresses_run_out) {
    gc_pages *pages = &heap->pages;
    assert_non_null(gc_pages_take(pages, gc_pages_span(pages), GC_PAGE));
    assert_null(gc_pages_buy(pages, GC_PAGE, GC_PAGE, 5000));
    assert_null(gc_chunk_take(&heap->chunks, 100));
    assert_null(gc_chunk_take(&heap->chunks, 100000));
    assert_int_equal(heap->budget.charged, 0);
}

/* ---- Faulting pages in ahead of time ---- */

/* One that makes pages huge runs at the usual priority, so even a busy machine gets to it. */
static void await_resident(const char *address) {
    while (!is_resident(address)) sched_yield();
}

MEMORY_TEST(the_prefaulter_touches_what_it_is_asked_for_and_changes_nothing) {
    char *base = heap->pages.base;
    gc_prefaulter prefaulter = {.makes_huge = true};
    base[HUGE] = 7;
    gc_prefault(&prefaulter, base, HUGE, 2 * HUGE);
    await_resident(base + 2 * HUGE - 1);
    gc_prefault(&prefaulter, base, 3 * HUGE, 4 * HUGE);
    await_resident(base + 4 * HUGE - 1);
    assert_true(!is_resident(base) && !is_resident(base + 2 * HUGE));
    assert_true(is_advised(base + HUGE, "hg"));

    gc_prefaulter_stop(&prefaulter);
    assert_true(base[HUGE] == 7 && !is_resident(base + 4 * HUGE));
    gc_prefault_cancel(&prefaulter);
    assert_true(prefaulter.wanted == 0 && prefaulter.next == 0);
}

MEMORY_TEST(the_prefaulter_passes_over_a_page_that_its_owner_has_protected) {
    char *base = heap->pages.base;
    if (madvise(base, GC_PAGE, MADV_POPULATE_WRITE) != 0) skip(); /* before Linux 5.14 */
    gc_prefaulter prefaulter = {.makes_huge = true, .may_be_protected = true};
    assert_int_equal(mprotect(base, HUGE, PROT_NONE), 0);
    gc_prefault(&prefaulter, base, 0, 2 * HUGE);
    await_resident(base + 2 * HUGE - 1);
    gc_prefaulter_stop(&prefaulter);
}

static void start_and_stop(UNUSED void *argument) {
    static gc_prefaulter prefaulter;
    prefaulter = (gc_prefaulter){.makes_huge = true};
    gc_prefault(&prefaulter, NULL, 0, 0);
    gc_prefaulter_stop(&prefaulter);
}

TEST(a_prefaulter_that_is_stopped_leaves_no_thread_behind) {
    expect_no_leak(start_and_stop, NULL, 0);
}

/* The lead is 8 huge pages, of which the nearer half are left to the program. */
MEMORY_TEST(pages_that_are_faulted_in_ahead_count_as_resident_and_go_back_too) {
    gc_pages *pages = &heap->pages;
    gc_budget *budget = &heap->budget;
    size_t dirty_bytes;
    pages->prefaults = pages->prefaulter.makes_huge = true;
    budget->size = 7 * HUGE;
    char *run = gc_pages_take_to_clear(pages, HUGE, &dirty_bytes);
    assert_int_equal(budget->resident, HUGE);
    gc_pages_take_to_clear(pages, HUGE, &dirty_bytes);
    assert_int_equal(budget->resident, 3 * HUGE);
    await_resident(run + 7 * HUGE - 1);
    gc_prefaulter_stop(&pages->prefaulter); /* which may still be touching that page */
    pages->prefaulter.started = false;

    gc_pages_give(pages, run, 2 * HUGE);
    shrink_and_give_back(budget);
    assert_int_equal(budget->resident, 0);
    assert_int_equal(pages->prefaulter.wanted, 0);
    assert_false(is_resident(run + 6 * HUGE));
}

MEMORY_TEST(no_page_is_faulted_in_ahead_without_a_processor_to_spare) {
    gc_pages *pages = &heap->pages;
    size_t dirty_bytes;
    heap->budget.size = 16 * HUGE;
    pages->prefaulter.makes_huge = true;
    gc_pages_take_to_clear(pages, 2 * HUGE, &dirty_bytes);
    pages->prefaults = true;
    pages->prefaulter.rests = true;
    gc_pages_take_to_clear(pages, HUGE, &dirty_bytes);
    assert_int_equal(heap->budget.resident, 3 * HUGE);
    assert_false(pages->prefaulter.started);
}

/* ---- Chunks ---- */

MEMORY_TEST(a_slab_wastes_at_most_an_eighth_and_its_freed_cells_are_used_first) {
    for (size_t size = 16; size <= GC_LARGEST_SLAB_CELL; size = gc_chunk_cost(size + 1)) {
        char *cells[GC_PAGE / 16 + 1] = {gc_chunk_take(&heap->chunks, size)};
        size_t slab = heap->budget.charged, count = 1;
        while (heap->budget.charged == slab) cells[count++] = gc_chunk_take(&heap->chunks, size);
        assert_true((count - 1) * size >= slab / GC_PAGE * GC_PAGE / 8 * 7);
        assert_true(slab % GC_PAGE > 0); /* its descriptors are charged too */
        assert_int_equal(gc_space_at(&heap->pages.map, cells[0] + size - 1), GC_SPACE_LARGE);

        gc_chunk_give(&heap->chunks, cells[--count], size, false);
        gc_chunk_clear_and_give(&heap->chunks, cells[0], size);
        assert_ptr_equal(gc_chunk_take(&heap->chunks, size), cells[0]);
        while (count) gc_chunk_give(&heap->chunks, cells[--count], size, false);
        assert_int_equal(heap->budget.charged, 0);
        assert_int_equal(gc_space_at(&heap->pages.map, cells[0]), GC_SPACE_NONE);
    }
}

MEMORY_TEST(a_big_chunk_is_given_back_as_it_is_or_poisoned_or_cleared) {
    const size_t size = 5 * GC_PAGE;
    char *chunk = memset(gc_chunk_take(&heap->chunks, size), 1, size);
    assert_int_equal(gc_space_at(&heap->pages.map, chunk + size - 1), GC_SPACE_LARGE);
    gc_chunk_give(&heap->chunks, chunk, size, false);
    assert_int_equal(chunk[size - 1], 1);
    gc_chunk_give(&heap->chunks, gc_chunk_take(&heap->chunks, size), size, true);
    assert_true(gc_is_poisoned(chunk + size - 8));

    size_t dirty_bytes;
    gc_chunk_clear_and_give(&heap->chunks, gc_chunk_take(&heap->chunks, size), size);
    assert_int_equal(heap->budget.charged, 0);
    assert_ptr_equal(gc_chunk_take_run(&heap->chunks, size, &dirty_bytes), chunk);
    assert_int_equal(dirty_bytes, 0);
}

/* ---- Extents ---- */

MEMORY_TEST(an_extent_sheds_only_the_tail_that_it_no_longer_needs) {
    gc_extent extent;
    assert_true(gc_extent_init(&extent, heap, GC_MIB));
    gc_extent_need(&extent, GC_MIB);
    memset(extent.start, 1, GC_MIB);
    gc_extent_need(&extent, GC_MIB / 4 - 1);
    assert_int_equal(extent.idle.shed(&extent.idle, GC_MIB / 4), GC_MIB / 4);
    assert_true(is_resident(extent.start + GC_MIB / 2) && !is_resident(extent.start + GC_MIB - 1));
    assert_int_equal(extent.idle.shed(&extent.idle, GC_MIB), GC_MIB / 2);
    assert_true(extent.start[GC_MIB / 4 - 1] == 1 && !is_resident(extent.start + GC_MIB / 4));
    assert_true(gc_extent_holds(&extent, extent.start + GC_MIB - 1));
    assert_false(gc_extent_holds(&extent, extent.start + GC_MIB));
    gc_extent_destroy(&extent);
}
