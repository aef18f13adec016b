/* The space of size-class cells. */
#include "spaces/cells/cells.h"
#include "tests/unit/parts/bare_heap.h"

enum { SIZE = 640, IN_A_BLOCK = GC_PAGE / SIZE };

#define CELLS_TEST(name)                                                                           \
    static void name##_on(gc_heap *heap, gc_cell_space *cells, gc_free_lists *lists);              \
    MEMORY_TEST(name) {                                                                            \
        gc_cell_space cells;                                                                       \
        assert_true(gc_cells_init(&cells, heap));                                                  \
        name##_on(heap, &cells, &(gc_free_lists){0});                                              \
        gc_cells_destroy(&cells);                                                                  \
    }                                                                                              \
    static void name##_on(UNUSED gc_heap *heap, gc_cell_space *cells, UNUSED gc_free_lists *lists)

static gc_ref new_cell(gc_cell_space *cells, gc_free_lists *lists, uint8_t colour) {
    static const char zeros[SIZE];
    void *memory = gc_cells_allocate(cells, lists, SIZE, GC_CELL_WHITE, NULL);
    assert_memory_equal(memory, zeros, SIZE);
    gc_ref obj = write_object(memory, SIZE, 0);
    memset(obj + 1, 1, SIZE - 8);
    *gc_colour_of_cell(cells, obj) = colour;
    return obj;
}

static size_t count_by(void (*each)(gc_heap *, gc_object_visitor *, void *), gc_heap *heap) {
    gc_census census = {0};
    each(heap, gc_count_visitor, &census);
    return census.objects;
}

CELLS_TEST(the_free_bytes_are_those_of_the_cells_that_no_thread_holds) {
    new_cell(cells, lists, GC_CELL_BLACK);
    gc_ref dead = new_cell(cells, lists, GC_CELL_WHITE);
    assert_int_equal(cells->free_bytes, 0);
    gc_cells_flush(cells, lists);
    assert_int_equal(cells->free_bytes, (IN_A_BLOCK - 2) * SIZE);
    gc_cells_sweep(cells);
    assert_int_equal(cells->free_bytes, (IN_A_BLOCK - 1) * SIZE);

    size_t taken = 100;
    assert_ptr_equal(gc_cells_allocate(cells, lists, SIZE, GC_CELL_WHITE, &taken), dead);
    gc_cells_allocate(cells, lists, SIZE, GC_CELL_WHITE, &taken);
    assert_true(taken == 100 + (IN_A_BLOCK - 1) * SIZE && cells->free_bytes == 0);
    assert_int_equal(heap->budget.charged, cells->block_cost);
}

CELLS_TEST(a_sweep_offers_no_full_block_and_frees_an_empty_one_and_poisons_under_verify) {
    gc_ref full = new_cell(cells, lists, GC_CELL_BLACK);
    for (size_t i = 1; i < IN_A_BLOCK; i++) new_cell(cells, lists, GC_CELL_BLACK);
    gc_ref dead = new_cell(cells, lists, GC_CELL_WHITE);
    gc_cells_flush(cells, lists);
    assert_int_equal(count_by(gc_each_marked_object, heap), IN_A_BLOCK);
    heap->settings.verify = true;
    gc_cells_sweep(cells);
    assert_true(gc_is_poisoned((char *)dead + SIZE - 8) && !gc_is_poisoned(full));
    assert_int_equal(heap->budget.charged, cells->block_cost);
    assert_int_equal(count_by(gc_each_object, heap), IN_A_BLOCK);
    assert_ptr_equal(new_cell(cells, lists, GC_CELL_WHITE), dead);
}

CELLS_TEST(a_sweep_in_steps_meets_each_old_block_once_and_no_new_one) {
    for (int cycle = 0; cycle < 3; cycle++) {
        new_cell(cells, lists, GC_CELL_BLACK);
        gc_cells_flush(cells, lists);
        gc_cells_begin_sweep(cells);
        size_t old_blocks = cells->page_count, swept = 0;
        gc_ref born = new_cell(cells, lists, GC_CELL_WHITE);
        for (size_t step = 0; step < 2 * cells->page_count; step++)
            swept += gc_cells_sweep_block(cells, step / 2);
        assert_in_range(swept, 1, old_blocks);
        assert_int_equal(*gc_colour_of_cell(cells, born), GC_CELL_WHITE);
    }
    gc_cells_flush(cells, lists);
    for (int i = 0; i < 2; i++) gc_cells_sweep(cells);
    assert_true(cells->page_count == 0 && heap->budget.charged == 0);
}

CELLS_TEST(cells_of_different_groups_never_share_a_block) {
    size_t bytes, size_class = gc_size_class(SIZE);
    gc_cell *first = gc_cells_take_in_group(cells, 3, size_class, GC_CELL_BLACK, &bytes);
    gc_cell *rest = first->next;
    gc_cells_return(cells, rest);
    assert_ptr_equal(gc_cells_take(cells, size_class, GC_CELL_WHITE, &bytes),
                     (char *)first + GC_PAGE);
    assert_ptr_equal(gc_cells_take_in_group(cells, 3, size_class, GC_CELL_WHITE, &bytes), rest);
    assert_int_equal(bytes, (IN_A_BLOCK - 1) * SIZE);
}
