#include "spaces/blocks.h"

#define BLOCK_COST (GC_PAGE + GC_BLOCK_GRANULES + sizeof(gc_cell_block))
#define LOW_BIT_OF_EACH_BYTE 0x0101010101010101u

static size_t page_of(gc_block_space *space, const void *address) {
    return (size_t)((const char *)address - space->base) / GC_PAGE;
}

static uint8_t *colour_at(gc_block_space *space, const void *cell) {
    return &space->colours[(size_t)((const char *)cell - space->base) / GC_GRANULE];
}

static uint8_t read_colour(gc_block_space *space, const void *cell) {
    return __atomic_load_n(colour_at(space, cell), __ATOMIC_RELAXED);
}

static void paint(gc_block_space *space, const void *cell, uint8_t colour) {
    __atomic_store_n(colour_at(space, cell), colour, __ATOMIC_RELAXED);
}

bool gc_blocks_init(gc_block_space *space, gc_heap *heap) {
    *space = (gc_block_space){.heap = heap, .base = heap->pages.base, .sweep = 1};
    space->survivor_colour = GC_CELL_WHITE;
    space->block_cost = BLOCK_COST;
    pthread_mutex_init(&space->lock, NULL);
    space->span = gc_pages_span(&heap->pages);
    space->blocks = gc_reserve(space->span / GC_PAGE * sizeof(gc_cell_block), GC_PAGE);
    space->colours = gc_reserve(space->span / GC_GRANULE, GC_PAGE);
    return space->blocks && space->colours;
}

void gc_blocks_destroy(gc_block_space *space) {
    gc_unreserve(space->blocks, space->span / GC_PAGE * sizeof(gc_cell_block));
    gc_unreserve(space->colours, space->span / GC_GRANULE);
    pthread_mutex_destroy(&space->lock);
}

/* ---- Blocks with free cells ---- */

static void offer(gc_block_space *space, gc_cell_block *block, size_t free_cells) {
    pthread_mutex_lock(&space->lock);
    block->free_cells = (uint16_t)free_cells;
    block->next = space->with_room[block->size_class];
    space->with_room[block->size_class] = block;
    space->free_bytes += free_cells * gc_class_bytes(block->size_class);
    pthread_mutex_unlock(&space->lock);
}

static gc_cell_block *take_used_block(gc_block_space *space, size_t size_class) {
    pthread_mutex_lock(&space->lock);
    gc_cell_block *block = space->with_room[size_class];
    if (block) {
        space->with_room[size_class] = block->next;
        space->free_bytes -= block->free_cells * gc_class_bytes(size_class);
    }
    pthread_mutex_unlock(&space->lock);
    return block;
}

/* A page's share of the side tables stays resident whatever the page is used for afterwards. */
static void touch_tables(gc_block_space *space, gc_cell_block *block) {
    gc_budget *budget = &space->heap->budget;
    block->tables_resident = true;
    pthread_mutex_lock(&budget->lock);
    gc_budget_touch(budget, space->block_cost - GC_PAGE);
    pthread_mutex_unlock(&budget->lock);
}

static gc_cell_block *take_new_block(gc_block_space *space, size_t size_class) {
    char *start = gc_pages_buy(&space->heap->pages, GC_PAGE, GC_PAGE, space->block_cost);
    if (!start) return NULL;
    size_t page = page_of(space, start);
    gc_cell_block *block = &space->blocks[page];
    if (!block->tables_resident) touch_tables(space, block);
    block->size_class = (uint8_t)size_class;
    atomic_store_explicit(&block->swept_by, space->sweep, memory_order_release);
    gc_raise_to(&space->page_count, page + 1);
    return block;
}

gc_cell *gc_blocks_take_cells(gc_block_space *space, size_t size_class, uint8_t colour,
                              size_t *bytes) {
    gc_cell_block *block = take_used_block(space, size_class);
    if (!block && !(block = take_new_block(space, size_class))) return NULL;

    char *start = space->base + (size_t)(block - space->blocks) * GC_PAGE;
    size_t size = gc_class_bytes(size_class), count = 0;
    uint8_t *colours = colour_at(space, start);
    gc_cell *cells = NULL, **last = &cells;
    for (size_t offset = 0; offset + size <= GC_PAGE; offset += size) {
        if (__atomic_load_n(&colours[offset / GC_GRANULE], __ATOMIC_RELAXED) != GC_CELL_FREE)
            continue;
        __atomic_store_n(&colours[offset / GC_GRANULE], colour, __ATOMIC_RELAXED);
        gc_unpoison(start + offset, size);
        gc_zero_body((gc_ref)(start + offset), size);
        *last = (gc_cell *)(start + offset);
        last = &(*last)->next;
        count++;
    }
    *last = NULL;
    *bytes = count * size;
    return cells;
}

void gc_blocks_return_cells(gc_block_space *space, gc_cell *cells) {
    size_t count = 0;
    for (gc_cell *cell = cells; cell; cell = cell->next, count++) paint(space, cell, GC_CELL_FREE);
    offer(space, &space->blocks[page_of(space, cells)], count);
}

/* ---- Sweeping ---- */

void gc_blocks_each(gc_block_space *space, size_t page, uint8_t colour, gc_object_visitor *visit,
                    void *context) {
    if (!space->blocks[page].swept_by) return;
    char *start = space->base + page * GC_PAGE;
    size_t size = gc_class_bytes(space->blocks[page].size_class);
    for (char *cell = start; cell + size <= start + GC_PAGE; cell += size)
        if (read_colour(space, cell) == colour) visit((gc_ref)cell, context);
}

void gc_blocks_begin_sweep(gc_block_space *space) {
    space->sweep = space->sweep == 1 ? 2 : 1;
    memset(space->with_room, 0, sizeof space->with_room);
    space->free_bytes = 0;
}

static void poison_cell(gc_ref cell, void *size) { gc_poison(cell, *(size_t *)size); }

/* Returns the number of survivors. */
static size_t sweep_colours(uint8_t *colours, uint8_t survivor_colour) {
    uint64_t sums = 0; /* eight of them, one to a byte, each at most 32 */
    for (size_t i = 0; i < GC_BLOCK_GRANULES; i += sizeof(uint64_t)) {
        uint64_t eight;
        memcpy(&eight, colours + i, sizeof eight);
        eight = eight >> 1 & LOW_BIT_OF_EACH_BYTE;
        sums += eight;
        eight *= survivor_colour;
        memcpy(colours + i, &eight, sizeof eight);
    }
    return gc_sum_of_bytes(sums);
}

bool gc_blocks_sweep(gc_block_space *space, size_t page) {
    if (!gc_blocks_is_unswept(space, page)) return false;
    gc_cell_block *block = &space->blocks[page];
    size_t size = gc_class_bytes(block->size_class);
    if (space->heap->settings.verify)
        gc_blocks_each(space, page, GC_CELL_WHITE, poison_cell, &size);
    size_t survivors =
        sweep_colours(&space->colours[page * GC_BLOCK_GRANULES], space->survivor_colour);
    atomic_store_explicit(&block->swept_by, survivors ? space->sweep : 0, memory_order_relaxed);
    GC_SHOW_STEP(swept_block, space->base + page * GC_PAGE, space->base + (page + 1) * GC_PAGE);
    if (survivors == 0) {
        gc_pages_give(&space->heap->pages, space->base + page * GC_PAGE, GC_PAGE);
        gc_refund(&space->heap->budget, space->block_cost);
    } else if (survivors < GC_PAGE / size) {
        offer(space, block, GC_PAGE / size - survivors);
    }
    return true;
}
