/* Setting up a mark-region space, and the order of a collection. */
#include "spaces/region/region.h"

enum { MOST_COMPACTING_PASSES = 12 };
#define HEAP_FOR_HUGE_TABLES (256 * GC_MIB)

static void collect_once(gc_region *region, gc_cycle *cycle) {
    gc_enter_phase(cycle, "roots");
    gc_region_choose_sparse_blocks(region, cycle->last_resort);
    gc_tracer tracer = gc_region_begin_marking(region);
    gc_visit_roots(region->heap, tracer.reach, tracer.context);

    gc_enter_phase(cycle, "mark");
    tracer.finish(tracer.context);

    gc_enter_phase(cycle, "weak");
    gc_process_weak(region->heap, &tracer);
    cycle->live = gc_markers_census(&region->markers);

    gc_enter_phase(cycle, "sweep");
    gc_region_sweep(region);
    gc_region_measure_fragmentation(region, cycle->live.bytes, cycle->last_resort);
}

/* Before an allocation is refused, evacuation goes on for as long as it frees blocks: each pass
   has those of the last to evacuate into. The first may have no estimates to go by. */
void gc_region_collect(gc_region *region, gc_cycle *cycle) {
    collect_once(region, cycle);
    for (int pass = 1; cycle->last_resort && pass < MOST_COMPACTING_PASSES; pass++) {
        size_t charged = region->heap->budget.charged;
        collect_once(region, cycle);
        if (region->heap->budget.charged >= charged) return;
    }
}

void gc_region_each_object(gc_region *region, gc_object_visitor *visit, void *context) {
    for (size_t block = 0; block < region->block_count; block++)
        gc_region_each_in_block(region, block, visit, context);
    gc_large_each(&region->large, visit, context);
}

bool gc_region_init(gc_region *region, gc_heap *heap) {
    size_t span = gc_pages_span(&heap->pages);
    *region = (gc_region){
        .base = heap->pages.base,
        .span = span,
        .marks = gc_reserve(span / 64, GC_HUGE_PAGE),
        .lines = gc_reserve(span / GC_LINE, GC_HUGE_PAGE),
        .states = gc_reserve(span / GC_BLOCK, GC_PAGE),
        .blocks = gc_reserve(span / GC_BLOCK * sizeof(gc_region_block), GC_PAGE),
        .heap = heap,
    };
    pthread_mutex_init(&region->lock, NULL);
    gc_large_init(&region->large, heap);
    if (!region->marks || !region->lines || !region->states || !region->blocks) return false;
    if (heap->budget.size >= HEAP_FOR_HUGE_TABLES) {
        gc_advise_huge_pages(region->marks, span / 64, true);
        gc_advise_huge_pages(region->lines, span / GC_LINE, true);
    }
    gc_region_measure_fragmentation(region, 0, false);
    return gc_markers_init(&region->markers, heap, gc_region_mark_batch, region);
}

void gc_region_destroy(gc_region *region) {
    gc_markers_destroy(&region->markers);
    gc_large_destroy(&region->large);
    gc_unreserve(region->marks, region->span / 64);
    gc_unreserve(region->lines, region->span / GC_LINE);
    gc_unreserve(region->states, region->span / GC_BLOCK);
    gc_unreserve(region->blocks, region->span / GC_BLOCK * sizeof(gc_region_block));
    pthread_mutex_destroy(&region->lock);
}
