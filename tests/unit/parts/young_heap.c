#include "tests/unit/parts/young_heap.h"

/* ---- The old space ---- */

static gc_span find_room(void *context, size_t size, size_t left) {
    young_heap *y = context;
    if (y->is_old_space_full) return (gc_span){0};
    return gc_region_find_room(&y->region, &y->promoter, size, left);
}

static gc_region_space *region_of(void *y) { return &((young_heap *)y)->region; }

static bool mark(void *y, gc_ref obj) {
    gc_region_mark_lines(&region_of(y)->tables, obj, gc_small_size(obj->shape));
    return gc_region_mark(&region_of(y)->tables, obj, true);
}

static bool is_marked(void *y, gc_ref obj) {
    return gc_region_is_marked(&region_of(y)->tables, obj);
}

static void each_marked(void *y, char *block, gc_object_visitor *visit, void *context) {
    gc_region_each_in_block(region_of(y), gc_region_block_of(region_of(y), block), visit, context);
}

static void adopt(void *y, char *block, gc_freed_blocks *freed) {
    gc_region_adopt_survivors(region_of(y), block, freed);
}

static void adopt_whole(void *y, char *block) { gc_region_adopt_whole(region_of(y), block); }

static void copy_batch(gc_marker *marker, bool alone) {
    young_heap *y = marker->context;
    y->parallel_batches += y->nursery.copiers.is_running;
    gc_copiers_batch(&y->nursery.copiers, marker, alone);
}

young_heap *open_young_heap(gc_heap *heap, gc_nursery_policy options) {
    static const gc_in_place_promotion in_place = {mark, is_marked, each_marked, adopt,
                                                   adopt_whole};
    young_heap *y = gc_must_calloc_aligned(sizeof *y);
    y->heap = heap;
    heap->counters = &y->counters;
    gc_counters_init(heap, NULL);
    gc_sizer_init(&heap->sizer);
    gc_sizer_start(&heap->sizer, &heap->budget, &(size_t){0}, &(size_t){16 * GC_MIB});
    gc_large_init(&y->large, heap);
    assert_true(gc_region_init(&y->region, heap) && gc_region_init_concurrent(&y->region));
    assert_true(gc_markers_init(&y->markers, heap, copy_batch, y));
    assert_true(gc_worklist_init(&y->kept, heap, 16));
    y->kept.flags_dropped = true;

    y->nursery.policy = options;
    if (!options.nursery) y->nursery.policy.nursery = NURSERY;
    gc_nursery_init(&y->nursery, heap,
                    (gc_old_space){find_room, y, y->region.block_cost, &in_place, &y->kept,
                                   &y->large, &y->markers});
    y->m = add_thread(heap, sizeof(gc_nursery_thread));
    gc_nursery_attach(y->m);
    return y;
}

void close_young_heap(young_heap *y) {
    assert_false(y->heap->budget.overdraws || y->nursery.copiers.is_running);
    flush_young_heap(y);
    gc_nursery_destroy(&y->nursery);
    gc_worklist_destroy(&y->kept);
    gc_markers_destroy(&y->markers);
    gc_region_destroy(&y->region);
    gc_large_destroy(&y->large);
    gc_sizer_destroy(&y->heap->sizer);
    gc_counters_destroy(y->heap);
    free(y);
}

/* ---- The program ---- */

static gc_ref allocate_old(gc_mutator *m, const gc_request *request) {
    young_heap *y = ((gc_nursery *)gc_heap_of(m)->spaces.by_kind[GC_SPACE_NURSERY])->old.context;
    if (request->size > GC_SMALL_BYTES) return gc_large_allocate(&y->large, request, 0);
    return gc_region_allocate(&y->region, &y->allocator, m, request);
}

gc_ref try_request(young_heap *y, gc_request request) {
    if (gc_is_ordinary(&request) && request.size <= gc_buffer_room(y->m))
        return gc_take_from_buffer(y->m, &request);
    return gc_nursery_allocate(&y->nursery, y->m, &request, allocate_old);
}

gc_ref new_object(young_heap *y, size_t size, size_t refs) {
    return try_request(y, request_for(size, refs));
}

gc_ref new_pinned(young_heap *y, size_t size, size_t refs) {
    gc_request request = request_for(size, refs);
    request.pinned = true;
    request.shape |= GC_SHAPE_PINNED;
    return try_request(y, request);
}

gc_ref new_chain(young_heap *y, size_t count, size_t size) {
    gc_ref head = NULL;
    for (size_t i = 0; i < count; i++) {
        gc_ref node = new_object(y, size, 1);
        gc_slots(node)[0] = head;
        head = node;
    }
    return head;
}

size_t chain_length(gc_ref head) {
    size_t length = 0;
    for (; head; head = gc_slots(head)[0]) length++;
    return length;
}

void store(young_heap *y, gc_ref obj, size_t slot, gc_ref value) {
    gc_remembering_barrier(y->m, obj, &gc_slots(obj)[slot], value);
    gc_slots(obj)[slot] = value;
}

/* ---- The runtime ---- */

void flush_young_heap(young_heap *y) {
    gc_nursery_flush(&y->nursery, y->m);
    gc_region_flush(&y->region, &y->allocator);
    gc_drop_buffer(y->m);
}

static gc_cycle collect(young_heap *y, bool for_allocation) {
    gc_cycle cycle = {y->heap, GC_MINOR, .for_allocation = for_allocation};
    flush_young_heap(y);
    gc_nursery_collect(&y->nursery, &cycle);
    gc_nursery_plan(&y->nursery, &cycle, y->region.recyclable_bytes);
    gc_check_spaces(y->heap);
    return cycle;
}

gc_cycle collect_now(young_heap *y) { return collect(y, false); }

gc_cycle fill_and_collect(young_heap *y) {
    while (new_object(y, 4 * GC_KIB, 0)) continue;
    return collect(y, true);
}
