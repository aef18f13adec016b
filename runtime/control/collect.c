#include "runtime/control/collect.h"
#include "runtime/control/resize.h"
#include "runtime/core/heap.h"
#include "runtime/inspect/verify/verify.h"
#include "runtime/observe/events.h"
#include "runtime/roots/ambiguous.h"
#include "runtime/sync/safepoint.h"
#include "runtime/weak/weak.h"

enum { STRESS_FULL_PERIOD = 8 };

void gc_record_collection(gc_heap *heap, gc_cycle *cycle) {
    uint64_t allocated = gc_allocated_bytes(heap);
    heap->history.collections++;
    if (cycle->outcome <= GC_FOUND_MOST) gc_resize_heap(heap, cycle);
    if (cycle->outcome == GC_FOUND_YOUNG) gc_make_room_for_roots(heap);
    gc_give_back_pages(heap);
    gc_log(heap, GC_EVENT_COLLECTION, cycle->timer.thread, gc_cycle_name(cycle), allocated,
           cycle->live.bytes);
    gc_log_heap(heap, "after");
}

void gc_collect_stopped(gc_mutator *m, gc_cycle *cycle) {
    gc_heap *heap = gc_heap_of(m);
    cycle->heap = heap;
    cycle->timer.thread = gc_thread_of(m)->id;
    gc_log_heap(heap, "before");
    gc_flush_all(heap);
    if (cycle->kind == GC_MINOR && !gc_collector.pace && gc_trace_is_due(heap)) {
        cycle->kind = GC_FULL;
        cycle->for_allocation = false;
    }

    if (heap->settings.roots == GC_ROOTS_CONSERVATIVE && !strcmp(gc_phase(m), "idle")) {
        gc_enter_phase(cycle, "stacks");
        gc_find_ambiguous_roots(heap);
        gc_enter_phase(cycle, NULL);
    }

    gc_snapshot *before = gc_verify_before(heap);
    cycle->stopped_at = gc_now();
    GC_SHOW_NEXT(collecting);
    gc_collector.collect(heap, cycle);
    GC_SHOW_STEP(collected, 0, cycle->outcome);
    gc_settle_identities(heap);
    gc_enter_phase(cycle, NULL);
    gc_verify_after(before, cycle);
    gc_release_ambiguous_roots(heap);

    gc_record_collection(heap, cycle);
    if (gc_collector.resume) gc_collector.resume(heap);
}

/* Only the program's own GC_FULL sets the live figures, or they would differ between collectors. */
static void stop_and_collect(gc_mutator *m, gc_collection kind, bool sets_figures) {
    gc_cycle cycle = {.kind = kind};
    gc_stop_world(m);
    gc_collect_stopped(m, &cycle);
    if (sets_figures) gc_heap_of(m)->history.live = cycle.live;
    gc_resume_world(m, gc_cycle_name(&cycle));
}

void gc_collect(gc_mutator *m, gc_collection kind) {
    gc_safepoint(m); /* stopping the world does not end a spent time slice */
    if (kind == GC_TIMELY && !gc_has_timely_finalizers(gc_heap_of(m))) return;
    if (gc_collector.request)
        gc_collector.request(m, kind);
    else
        stop_and_collect(m, kind, kind == GC_FULL);
}

void gc_trace_heap(gc_mutator *m) {
    if (!gc_collector.request) return stop_and_collect(m, GC_FULL, false);
    gc_thread_of(m)->traces_unasked = true;
    gc_collector.request(m, GC_FULL);
    gc_thread_of(m)->traces_unasked = false;
}

void gc_report_survivors(gc_mutator *m, gc_collection kind, gc_census live) {
    gc_heap *heap = gc_heap_of(m);
    if (kind != GC_FULL || gc_thread_of(m)->traces_unasked) return;
    pthread_mutex_lock(&heap->world.lock);
    heap->history.live = live;
    pthread_mutex_unlock(&heap->world.lock);
}

void gc_step(gc_mutator *m) {
    gc_safepoint(m);
    if (gc_collector.step)
        gc_collector.step(m);
    else
        gc_collect(m, GC_MINOR);
}

/* A nursery's collections alone would leave the old space untested. */
void gc_stress(gc_mutator *m) {
    if (gc_collector.stress)
        gc_collector.stress(m);
    else if (!gc_collector.step && gc_heap_of(m)->history.collections % STRESS_FULL_PERIOD == 0)
        stop_and_collect(m, GC_FULL, false);
    else
        gc_step(m);
}

/* Under the world's lock. */
static gc_stats read_stats(gc_heap *heap) {
    return (gc_stats){
        .collections = heap->history.collections,
        .allocated_bytes = gc_allocated_bytes(heap),
        .live_objects = heap->history.live.objects,
        .live_bytes = heap->history.live.bytes,
    };
}

static gc_stats get_reported_stats(gc_mutator *m) {
    gc_heap *heap = gc_heap_of(m);
    gc_report_allocation(m);
    pthread_mutex_lock(&heap->world.lock);
    gc_stats stats = read_stats(heap);
    pthread_mutex_unlock(&heap->world.lock);
    return stats;
}

gc_stats gc_get_stats(gc_mutator *m) {
    gc_safepoint(m);
    if (!gc_stops_world()) return get_reported_stats(m);
    gc_stop_world(m); /* each thread counts its allocation without atomics */
    gc_stats stats = read_stats(gc_heap_of(m));
    gc_resume_world(m, NULL);
    return stats;
}

const char *gc_phase(gc_mutator *m) {
    return gc_collector.phase ? gc_collector.phase(gc_heap_of(m)) : "idle";
}

gc_ref gc_peek(gc_mutator *m, gc_ref obj, size_t slot) {
    return gc_peek_at(m, gc_slots(obj) + slot);
}

gc_colour gc_colour_of(gc_mutator *m, gc_ref obj) {
    return gc_collector.colour ? gc_collector.colour(gc_heap_of(m), obj) : GC_WHITE;
}
