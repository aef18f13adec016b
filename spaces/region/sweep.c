/* Sorting the blocks after marking, by their line marks alone. */
#include "spaces/region/region.h"

static size_t count_marked_lines(const gc_region *region, size_t block) {
    uint64_t sums = 0; /* eight of them, one to a byte, each at most 32 */
    for (size_t i = 0; i < GC_BLOCK_LINES; i += sizeof(uint64_t)) {
        uint64_t eight;
        memcpy(&eight, &region->lines[block * GC_BLOCK_LINES + i], sizeof eight);
        sums += eight;
    }
    return gc_sum_of_bytes(sums);
}

/* ---- Free blocks ---- */

void gc_region_release(gc_region *region, gc_block_run *freed) {
    if (!freed->count) return;
    gc_pages_give(&region->heap->pages, gc_region_block_start(region, freed->first),
                  freed->count * GC_BLOCK);
    gc_refund(&region->heap->budget, freed->count * GC_BLOCK_COST);
    freed->count = 0;
}

void gc_region_free_block(gc_region *region, size_t block, gc_block_run *freed) {
    if (region->heap->settings.verify) gc_poison(gc_region_block_start(region, block), GC_BLOCK);
    region->states[block] = GC_NO_BLOCK;
    GC_SHOW_STEP(released, gc_region_block_start(region, block),
                 gc_region_block_start(region, block + 1));
    if (block != freed->first + freed->count && block + 1 != freed->first)
        gc_region_release(region, freed);
    if (!freed->count++ || block < freed->first) freed->first = block;
}

/* ---- Blocks with survivors ---- */

static void poison_gap_before(gc_ref obj, void *context) {
    char **gap = context;
    gc_poison(*gap, (size_t)((char *)obj - *gap));
    *gap = (char *)obj + gc_small_size(obj->shape);
}

static void poison_gaps(gc_region *region, size_t block) {
    char *gap = gc_region_block_start(region, block), *end = gap + GC_BLOCK;
    gc_region_each_in_block(region, block, poison_gap_before, &gap);
    gc_poison(gap, (size_t)(end - gap));
}

void gc_region_sweep_block(gc_region *region, size_t block, gc_block_run *freed) {
    size_t marked = count_marked_lines(region, block);
    if (!marked) {
        gc_region_free_block(region, block, freed);
        return;
    }
    if (region->heap->settings.verify) poison_gaps(region, block);
    region->states[block] = GC_BLOCK_OLD;
    region->blocks[block] = (gc_region_block){.free_lines = (uint16_t)(GC_BLOCK_LINES - marked)};
    if (marked < GC_BLOCK_LINES) gc_region_recycle(region, &region->blocks[block]);
    GC_SHOW_STEP(swept_lines, gc_region_block_start(region, block),
                 gc_region_block_start(region, block + 1));
}

/* Unmarks the objects that left the block, and takes the flag off those that stayed. */
static void settle_evacuation(gc_region *region, size_t block) {
    uint64_t *marks = &region->marks[block * GC_BLOCK_MARK_WORDS];
    gc_ref first = (gc_ref)gc_region_block_start(region, block);
    bool any_stayed = count_marked_lines(region, block) > 0;
    for (size_t word = 0; word < GC_BLOCK_MARK_WORDS; word++) {
        uint64_t rest = any_stayed ? marks[word] : 0;
        for (marks[word] = 0; rest; rest &= rest - 1) {
            gc_ref obj = first + 64 * word + __builtin_ctzll(rest);
            if (gc_is_forwarded(obj)) continue;
            obj->word &= ~GC_KEPT_WORD;
            marks[word] |= rest & -rest;
        }
    }
}

/* From the top down, which leaves the recyclable blocks in order of address. */
void gc_region_sweep(gc_region *region) {
    gc_block_run freed = {0};
    region->recyclable = NULL;
    region->recyclable_bytes = 0;
    region->spare_overflow = (gc_hole){0};
    for (size_t block = region->block_count; block-- > 0;) {
        if (region->states[block] == GC_NO_BLOCK) continue;
        if (region->states[block] != GC_BLOCK_OLD) settle_evacuation(region, block);
        gc_region_sweep_block(region, block, &freed);
    }
    gc_region_release(region, &freed);
    gc_large_sweep(&region->large);
}

/* ---- verify=on ---- */

static void check_object(gc_ref obj, void *context) {
    gc_region *region = context;
    size_t offset = gc_region_offset(region, obj), end = offset + gc_small_size(obj->shape);
    if (obj->word & GC_KEPT_WORD) gc_fatal("object %p is still flagged as kept", (void *)obj);
    for (size_t line = offset / GC_LINE; line * GC_LINE < end; line++)
        if (!region->lines[line]) gc_fatal("object %p is marked but lies in a hole", (void *)obj);
}

void gc_region_check(gc_region *region) {
    size_t cost = region->headroom;
    for (size_t block = 0; block < region->block_count; block++) {
        if (region->states[block] > GC_BLOCK_OLD)
            gc_fatal("block %zu is young or sparse after a collection", block);
        if (region->states[block] == GC_BLOCK_OLD) cost += GC_BLOCK_COST;
        gc_region_each_in_block(region, block, check_object, region);
    }
    if (cost > region->heap->budget.charged) gc_fatal("some blocks are not charged to the heap");
}
