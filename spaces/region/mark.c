/* Tracing a mark-region space, moving what it finds in sparse and young blocks.

   Evacuation is opportunistic: an object that is pinned, or for which no room is left, is marked
   where it is, so there is no copy reserve to overrun. The marker that sets an object's mark
   decides its fate and then tells the header, where any other marker waits for the answer. */
#include <sched.h>

#include "spaces/region/region.h"

enum { SPINS_BEFORE_YIELDING = 1024 };

/* ---- Evacuation ---- */

static char *room_for_copy(gc_region *region, gc_marker *marker, size_t size) {
    if (size > (size_t)(marker->limit - marker->cursor)) {
        if (atomic_load_explicit(&region->exhausted, memory_order_relaxed)) return NULL;
        char *block = gc_region_take_block(region, GC_BLOCK_OLD);
        if (!block) {
            region->exhausted = true;
            return NULL;
        }
        marker->cursor = block;
        marker->limit = block + GC_BLOCK;
    }
    marker->cursor += size;
    return marker->cursor - size;
}

static gc_ref await_fate(gc_ref obj) {
    for (size_t spins = 0;; spins++) {
        uint64_t word = __atomic_load_n(&obj->word, __ATOMIC_ACQUIRE);
        if (word & GC_FORWARDED_WORD) return (gc_ref)(word & ~GC_FORWARDED_WORD);
        if (word & GC_KEPT_WORD) return obj;
        if (spins < SPINS_BEFORE_YIELDING)
            gc_spin_hint();
        else
            sched_yield();
    }
}

static gc_ref evacuate(gc_marker *marker, gc_ref obj) {
    gc_region *region = marker->context;
    size_t size = gc_small_size(obj->shape);
    gc_ref copy = gc_is_pinned(obj) ? NULL : (gc_ref)room_for_copy(region, marker, size);
    if (copy) {
        gc_copy_words(copy, obj, size);
        gc_region_mark(region, copy, true); /* the block is this marker's own */
    }
    uint64_t fate = copy ? (uintptr_t)copy | GC_FORWARDED_WORD : obj->word | GC_KEPT_WORD;
    __atomic_store_n(&obj->word, fate, __ATOMIC_RELEASE);
    if (copy) GC_SHOW_STEP(evacuated, obj, copy);
    if (!copy) GC_SHOW_STEP(marked_in_place, obj);
    return copy ? copy : obj;
}

/* ---- Marking ---- */

__attribute__((noinline)) static gc_ref mark_unusual(gc_marker *marker, gc_ref *slot, bool alone) {
    gc_region *region = marker->context;
    gc_ref obj = *slot;
    if (gc_region_state_of(region, obj) == GC_NO_BLOCK) return gc_large_mark(obj) ? obj : NULL;
    if (gc_region_mark(region, obj, alone)) return *slot = evacuate(marker, obj);
    *slot = await_fate(obj);
    return NULL;
}

/* An atomic update costs as much as all the rest of marking an object, so neighbours share one. */
GC_INLINE void settle_marks(const void *tables, gc_marker *marker) {
    const gc_region *region = tables;
    uint64_t bits = marker->unset_bits;
    if (!bits) return;
    marker->unset_bits = 0;
    gc_ref first = (gc_ref)region->base + 64 * marker->unset_word;
    bits &= ~__atomic_fetch_or(&region->marks[marker->unset_word], bits, __ATOMIC_RELAXED);
    for (; bits; bits &= bits - 1) gc_worklist_push(&marker->grey, first + __builtin_ctzll(bits));
}

GC_INLINE void put_off_mark(const gc_region *region, gc_marker *marker, gc_ref obj) {
    size_t word = gc_region_offset(region, obj) / 8;
    if (__atomic_load_n(&region->marks[word / 64], __ATOMIC_RELAXED) >> word % 64 & 1) return;
    if (word / 64 != marker->unset_word) settle_marks(region, marker);
    marker->unset_word = word / 64;
    marker->unset_bits |= (uint64_t)1 << word % 64;
}

GC_INLINE gc_ref mark(const void *region, gc_marker *marker, gc_ref *slot, bool alone) {
    gc_ref obj = *slot;
    if (GC_UNLIKELY(gc_region_state_of(region, obj) != GC_BLOCK_OLD))
        return mark_unusual(marker, slot, alone);
    if (!alone) put_off_mark(region, marker, obj);
    if (!alone || !gc_region_mark(region, obj, true)) return NULL;
    GC_SHOW_STEP(marked, obj);
    return obj;
}

GC_INLINE void mark_lines(const void *region, gc_ref obj, size_t size) {
    gc_region_mark_lines(region, obj, size);
}

GC_INLINE void prefetch_marks(const void *tables, gc_ref value) {
    const gc_region *region = tables;
    size_t offset = gc_region_offset(region, value);
    if (offset >= region->span) return;
    gc_prefetch_to_write(&region->marks[offset / 8 / 64]);
    gc_prefetch_to_write(&region->lines[offset / GC_LINE]);
}

void gc_region_mark_batch(gc_marker *marker, bool alone) {
    const gc_region *region = marker->context;
    const gc_region tables = {.base = region->base,
                              .span = region->span,
                              .marks = region->marks,
                              .lines = region->lines,
                              .states = region->states};
    const gc_marking marking = {mark, mark_lines, prefetch_marks, settle_marks};
    if (alone)
        gc_scan_batch(marking, &tables, marker, true);
    else
        gc_scan_batch(marking, &tables, marker, false);
}

/* ---- The marked objects ---- */

void gc_region_each_in_block(gc_region *region, size_t block, gc_object_visitor *visit,
                             void *context) {
    if (region->states[block] == GC_NO_BLOCK) return;
    gc_ref first = (gc_ref)gc_region_block_start(region, block);
    for (size_t word = 0; word < GC_BLOCK_MARK_WORDS; word++) {
        for (uint64_t marks = region->marks[block * GC_BLOCK_MARK_WORDS + word]; marks;
             marks &= marks - 1) {
            gc_ref obj = first + 64 * word + __builtin_ctzll(marks);
            if (!gc_is_forwarded(obj)) visit(obj, context);
        }
    }
}

static void each_marked(void *context, gc_object_visitor *visit, void *visit_context) {
    gc_region *region = context;
    for (size_t block = 0; block < region->block_count; block++)
        gc_region_each_in_block(region, block, visit, visit_context);
    gc_large_each_marked(&region->large, visit, visit_context);
}

/* ---- The tracer ---- */

static gc_ref survivor(gc_ref obj, void *region) {
    gc_block_state state = gc_region_state_of(region, obj);
    if (state == GC_NO_BLOCK) return gc_large_is_marked(obj) ? obj : NULL;
    if (!gc_region_is_marked(region, obj)) return NULL;
    return state != GC_BLOCK_OLD && gc_is_forwarded(obj) ? gc_forwardee(obj) : obj;
}

static void reach_root(gc_ref *slot, void *context) {
    gc_region *region = context;
    gc_ref grey = mark(region, region->markers.all, slot, true);
    if (grey) gc_worklist_push(&region->markers.all->grey, grey);
}

static void finish(void *region) {
    gc_markers_finish(&((gc_region *)region)->markers, each_marked);
}

gc_tracer gc_region_begin_marking(gc_region *region) {
    gc_markers_begin(&region->markers);
    region->exhausted = false;
    for (size_t block = 0; block < region->block_count; block++) {
        if (region->states[block] == GC_NO_BLOCK) continue;
        memset(&region->marks[block * GC_BLOCK_MARK_WORDS], 0, 8 * GC_BLOCK_MARK_WORDS);
        memset(&region->lines[block * GC_BLOCK_LINES], 0, GC_BLOCK_LINES);
    }
    return (gc_tracer){survivor, reach_root, finish, .context = region};
}
