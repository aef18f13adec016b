/* Allocation, sweeping and set-up, over size-class cells and the large-object space. Reference
   counts are changed only in refcount.c. */
#include "refcount.h"
#include "runtime/memory/bitmap.h"

static gc_ref allocate_large(refcount *state, const gc_request *request) {
    uint32_t flag_words = (uint32_t)(gc_bitmap_bytes(request->refs) / 8);
    gc_ref obj = gc_large_allocate_with_trailer(&state->large, request, 0, flag_words);
    if (obj) gc_large_of(obj)->mark = UNCOUNTED;
    return obj;
}

gc_ref gc_refcount_allocate(gc_mutator *m, const gc_request *request) {
    refcount *state = gc_global(gc_heap_of(m));
    if (request->size > GC_LARGEST_CLASS) return allocate_large(state, request);
    refcount_thread *own = gc_local(m);
    void *cell = gc_cells_allocate(&state->cells, &own->free_cells, request->size, UNCOUNTED, NULL);
    return cell ? gc_place(cell, request, 0) : NULL;
}

void gc_refcount_flush(gc_mutator *m) {
    refcount *state = gc_global(gc_heap_of(m));
    refcount_thread *own = gc_local(m);
    gc_cells_flush(&state->cells, &own->free_cells);
    gc_slot_log_flush(&state->log, &own->log);
}

void gc_refcount_each(refcount *state, uint8_t colour, gc_object_visitor *visit, void *context) {
    gc_cells_each(&state->cells, colour, visit, context);
    gc_large_each_coloured(&state->large, colour, visit, context);
}

static bool is_counted(gc_large *large, void *unused) {
    (void)unused;
    return large->mark != UNCOUNTED;
}

void gc_refcount_sweep(refcount *state) {
    gc_cells_sweep(&state->cells);
    gc_large_sweep_by(&state->large, is_counted, NULL);
}

bool gc_refcount_create(gc_heap *heap) {
    refcount *state = gc_global(heap);
    gc_claim_header_bits(heap, GC_STATE_COLLECTOR, "the reference count");
    gc_large_init(&state->large, heap);
    gc_slot_log_init(&state->log, heap);
    state->log.entry_words = 2; /* a slot and its old value */
    if (!gc_cells_init(&state->cells, heap)) return false;
    state->cells.survivor_colour = COUNTED;
    state->cells.block_cost += LOG_FLAG_BYTES_PER_BLOCK;
    state->logged = gc_add_side_table(&heap->pages, GC_PAGE, LOG_FLAG_BYTES_PER_BLOCK);
    state->room_after_trace = gc_budget_room(&heap->budget);
    return state->logged && gc_worklist_init(&state->pending, heap, 1);
}

void gc_refcount_destroy(gc_heap *heap) {
    refcount *state = gc_global(heap);
    gc_slot_log_destroy(&state->log);
    free(state->rooted.items);
    gc_worklist_destroy(&state->pending);

    gc_cells_destroy(&state->cells);
    gc_large_destroy(&state->large);
}
