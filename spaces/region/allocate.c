/* Finding holes: first in recyclable blocks, then in free ones. */
#include "spaces/region/region.h"

/* A hole is left for the next only if what remains of it is under this share of the next. */
enum { WASTE_SHARE = 8 };

char *gc_region_take_block(gc_region *region, gc_block_state state) {
    char *start = gc_pages_buy(&region->heap->pages, GC_BLOCK, GC_BLOCK, GC_BLOCK_COST);
    if (!start) return NULL;
    size_t block = gc_region_offset(region, start) / GC_BLOCK;
    region->states[block] = state;
    region->blocks[block] = (gc_region_block){0};
    gc_raise_to(&region->block_count, block + 1);
    return start;
}

static bool take_free_block(gc_region *region, gc_hole *hole) {
    char *start = gc_region_take_block(region, GC_BLOCK_OLD);
    if (start) *hole = (gc_hole){start, start + GC_BLOCK};
    return start != NULL;
}

/* ---- Recyclable blocks ---- */

void gc_region_recycle(gc_region *region, gc_region_block *block) {
    pthread_mutex_lock(&region->lock);
    block->next = region->recyclable;
    atomic_store_explicit(&region->recyclable, block, memory_order_relaxed);
    region->recyclable_bytes += block->free_lines * GC_LINE;
    pthread_mutex_unlock(&region->lock);
}

static gc_region_block *take_recyclable(gc_region *region) {
    if (!region->recyclable) return NULL;
    pthread_mutex_lock(&region->lock);
    gc_region_block *block = region->recyclable;
    if (block) {
        atomic_store_explicit(&region->recyclable, block->next, memory_order_relaxed);
        region->recyclable_bytes -= block->free_lines * GC_LINE;
    }
    pthread_mutex_unlock(&region->lock);
    return block;
}

/* The lazy half of the sweep. memchr reads the line marks a vector at a time. */
static bool peek_hole(gc_region *region, gc_region_allocator *allocator, gc_hole *hole) {
    if (!allocator->block && !(allocator->block = take_recyclable(region))) return false;
    size_t block = (size_t)(allocator->block - region->blocks), from = allocator->block->next_line;
    const uint8_t *lines = &region->lines[block * GC_BLOCK_LINES], *end = lines + GC_BLOCK_LINES;
    const uint8_t *first = memchr(lines + from, 0, GC_BLOCK_LINES - from);
    const uint8_t *marked = memchr(first, 1, (size_t)(end - first));
    char *start = gc_region_block_start(region, block);
    *hole = (gc_hole){start + (size_t)(first - lines) * GC_LINE,
                      start + (size_t)((marked ? marked : end) - lines) * GC_LINE};
    return true;
}

static size_t size_of(gc_hole hole) { return (size_t)(hole.end - hole.start); }

static void claim_hole(gc_region *region, gc_region_allocator *allocator, gc_hole hole) {
    gc_region_block *block = allocator->block;
    block->next_line =
        (uint16_t)((gc_region_offset(region, hole.end) - 1) % GC_BLOCK / GC_LINE + 1);
    block->free_lines -= (uint16_t)(size_of(hole) / GC_LINE);
    if (allocator->promotes) block->live_bytes = 0;
    if (!block->free_lines) allocator->block = NULL;
    gc_unpoison(hole.start, size_of(hole));
}

/* ---- Choosing a hole ---- */

/* An object of up to a line fits any hole and wastes less than a line. A bigger one would make us
   skip holes that small objects could fill, which is what overflow allocation is for. */
static bool worth_moving_on(size_t size, size_t left, size_t next) {
    return size <= GC_LINE || (size <= next && left <= gc_max(GC_LINE, next / WASTE_SHARE));
}

bool gc_region_next_hole(gc_region *region, gc_region_allocator *allocator, size_t size,
                         size_t left, gc_hole *hole) {
    if (!peek_hole(region, allocator, hole))
        return worth_moving_on(size, left, GC_BLOCK) && take_free_block(region, hole);
    if (!worth_moving_on(size, left, size_of(*hole))) return false;
    claim_hole(region, allocator, *hole);
    return true;
}

char *gc_region_overflow(gc_region *region, gc_region_allocator *allocator, size_t size) {
    gc_hole *overflow = &allocator->overflow;
    while (size_of(*overflow) < size && !take_free_block(region, overflow)) {
        if (!peek_hole(region, allocator, overflow)) return NULL;
        claim_hole(region, allocator, *overflow);
    }
    overflow->start += size;
    return overflow->start - size;
}

/* The larger hole goes to `winner`. */
static void trade_holes(gc_region *region, gc_hole *winner, gc_hole *loser) {
    pthread_mutex_lock(&region->lock);
    if (size_of(*loser) > size_of(*winner)) {
        *winner = *loser;
        *loser = (gc_hole){0};
    }
    pthread_mutex_unlock(&region->lock);
}

gc_ref gc_region_allocate(gc_region *region, gc_region_allocator *allocator, gc_mutator *m,
                          const gc_request *request) {
    if (request->size > GC_SMALL_BYTES) return gc_large_allocate(&region->large, request, 0);
    gc_hole hole;
    if (!request->pinned &&
        gc_region_next_hole(region, allocator, request->size, gc_buffer_room(m), &hole))
        return gc_refill_buffer(m, hole.start, hole.end, request);
    if (size_of(allocator->overflow) < request->size)
        trade_holes(region, &allocator->overflow, &region->spare_overflow);
    char *memory = gc_region_overflow(region, allocator, request->size);
    return memory ? gc_place(memset(memory, 0, request->size), request, 0) : NULL;
}

void gc_region_flush(gc_region *region, gc_region_allocator *allocator) {
    if (allocator->block) gc_region_recycle(region, allocator->block);
    allocator->block = NULL;
    if (size_of(allocator->overflow))
        trade_holes(region, &region->spare_overflow, &allocator->overflow);
    allocator->overflow = (gc_hole){0};
}
