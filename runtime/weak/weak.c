#include "runtime/heap.h"

void gc_weak_init(gc_weak *weak) {
    pthread_mutex_init(&weak->lock, NULL);
    pthread_cond_init(&weak->finalizers.changed, NULL);
}

void gc_weak_destroy(gc_weak *weak) {
    free(weak->ephemerons.all.items);
    free(weak->finalizers.registered.items);
    free(weak->finalizers.due.items);
    free(weak->identities.hashed.items);
    free(weak->identities.index);
    free(weak->identities.watched.items);
    pthread_cond_destroy(&weak->finalizers.changed);
    pthread_mutex_destroy(&weak->lock);
}

/* Weak before final: keys are judged before anything is revived, even the keys of ephemerons that
   only the revival will reach. */
void gc_process_weak(gc_heap *heap, const gc_tracer *tracer) {
    gc_ephemerons *table = &heap->weak.ephemerons;
    size_t done = gc_trace_ephemerons(table, tracer, tracer->young_only ? table->settled : 0);
    gc_clear_dead_keys(table, tracer, done);
    if (gc_revive_finalizable(heap, tracer)) done = gc_trace_ephemerons(table, tracer, done);
    gc_drop_dead_ephemerons(heap, done);
    gc_forget_dead_identities(heap, tracer);
}

void gc_visit_weak(gc_heap *heap, gc_slot_visitor *visit, void *context) {
    gc_visit_ephemerons(heap, visit, context);
    gc_visit_finalizable(heap, false, visit, context);
    gc_visit_identities(heap, visit, context);
}
