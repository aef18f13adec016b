/* Parallel marking with work stealing.

   Each marker works from a private stack, with no atomics. Between batches, if another marker is
   hungry, it moves some entries to its stash, where any marker can steal them. `outstanding` counts
   the markers that have work plus the stashes that do, so marking is over when it is zero, and a
   marker that reads 1 knows that it is alone and may set marks without atomics too.

   The thread that stopped the world is marker 0. The others are started when there is first work to
   share, and sleep when there is none. */
#ifndef GC_MARKERS_H
#define GC_MARKERS_H

#include "spaces/worklist.h"

enum { GC_STASH_SIZE = 256, GC_MARK_BATCH = 256, GC_PREFETCH_DEPTH = 8 };

typedef struct gc_markers gc_markers;

typedef struct {
    _Alignas(64) gc_worklist grey;
    gc_census live;
    char *cursor, *limit; /* where it evacuates to, if the collector does */
    void *context;
    gc_markers *team;
    pthread_t thread;

    _Alignas(64) _Atomic size_t stashed;
    gc_ref stash[GC_STASH_SIZE];
} gc_marker;

/* Scans some of the marker's grey objects. `alone` says that no other marker is at work. */
typedef void gc_mark_batch(gc_marker *marker, bool alone);

struct gc_markers {
    gc_heap *heap;
    gc_marker *all;
    size_t count, started;
    gc_mark_batch *batch;

    _Atomic size_t outstanding;
    _Atomic size_t hungry, sleeping;
    _Atomic uint32_t offers; /* sleepers wait for this to change */
    _Atomic bool dismissed;
};

bool gc_markers_init(gc_markers *team, gc_heap *heap, gc_mark_batch *batch, void *context);
void gc_markers_destroy(gc_markers *team);
/* Before a collection. Returns marker 0, to push the roots on. */
gc_marker *gc_markers_begin(gc_markers *team);
/* Until every list is empty. */
void gc_markers_drain(gc_markers *team);
/* The same, then after any overflow has `each_marked` show it every marked object again. */
typedef void gc_each_marked(void *context, gc_object_visitor *visit, void *visit_context);
void gc_markers_finish(gc_markers *team, gc_each_marked *each_marked);
gc_census gc_markers_census(const gc_markers *team);

/* gc_next_piece, counting the object with its first piece. */
GC_INLINE gc_slot_range gc_marker_next_piece(gc_marker *marker, gc_ref obj) {
    /* Read atomically because other markers may be testing marks that are in headers. */
    uint32_t shape = __atomic_load_n(&obj->shape, __ATOMIC_RELAXED);
    if (GC_UNLIKELY(gc_shape_has_prefix(shape))) {
        if (!gc_prefix_of(obj)->scanned_pieces) gc_count(&marker->live, obj);
        return gc_next_piece(&marker->grey, obj);
    }
    marker->live.objects++;
    marker->live.bytes += gc_small_size(shape);
    return (gc_slot_range){gc_slots(obj),
                           gc_slots(obj) + (shape >> GC_REFS_SHIFT & GC_COUNT_IN_PREFIX)};
}

/* The loop for a gc_mark_batch to instantiate. An object waits in a short queue between the stack
   and its scan, so that its memory has been fetched by the time its turn comes. */
GC_INLINE void gc_scan_batch(gc_marker *marker, bool alone,
                             void (*scan)(gc_marker *, gc_ref, bool alone)) {
    gc_ref queue[GC_PREFETCH_DEPTH];
    size_t queued = 0, scanned = 0;
    for (;;) {
        while (queued - scanned < GC_PREFETCH_DEPTH && marker->grey.count &&
               queued < GC_MARK_BATCH) {
            gc_ref obj = marker->grey.items[--marker->grey.count];
            __builtin_prefetch(obj);
            queue[queued++ % GC_PREFETCH_DEPTH] = obj;
        }
        if (scanned == queued) return;
        scan(marker, queue[scanned++ % GC_PREFETCH_DEPTH], alone);
    }
}

#endif
