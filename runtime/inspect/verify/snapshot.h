/* The verifier's own copy of the reachable graph. */
#ifndef GC_SNAPSHOT_H
#define GC_SNAPSHOT_H

#include "runtime/base/poison.h"

#include "runtime/core/heap.h"
#include "runtime/inspect/checked/hooks.h"
#include "runtime/inspect/verify/verify.h"
#include "runtime/monitors/records.h"
#include "runtime/roots/roots.h"
#include "runtime/sync/safepoint.h"
#include "runtime/weak/weak.h"

#define GC_NO_INDEX SIZE_MAX

typedef struct {
    gc_ref address;
    gc_ref found_at; /* where a later check met it */
    uint32_t shape, monitor;
    size_t refs, bytes;
    uint64_t digest;   /* of its bytes, and of the slots that hold no object */
    size_t first_edge; /* the one through which the trace reached it */
} gc_node;

/* From a slot of a node, or with no `source` from the root numbered `slot`. */
typedef struct {
    size_t source, slot, target;
} gc_edge;

typedef enum {
    GC_IN_FRAME,
    GC_IN_LOCK_RECORD,
    GC_IN_PERSISTENT_ROOT,
    GC_IN_STACK,
    GC_IN_DUE_QUEUE
} gc_root_kind;

typedef struct {
    gc_root_kind kind;
    gc_ref *slot; /* NULL in the queue, which a collection may reallocate */
    uint32_t thread;
    size_t frame, index;
} gc_root_place;

/* An ephemeron whose key has not been reached. */
typedef struct {
    size_t ephemeron, next;
} gc_waiter;

typedef struct {
    gc_ref address;
    size_t node, first_waiter;
} gc_sighting;

struct gc_snapshot {
    gc_heap *heap;
    const gc_collector_type *collector; /* the one on trial; a test may put a faulty one here */
    char moment[128];                   /* for messages */
    const char *phase;
    GC_VECTOR(gc_node) nodes;
    GC_VECTOR(gc_edge) edges;
    GC_VECTOR(gc_root_place) roots;
    GC_VECTOR(gc_waiter) waiters;
    GC_VECTOR(size_t) ready; /* ephemerons whose keys have been reached */
    size_t ephemerons_in_doubt;

    gc_sighting *sightings; /* by address, with open addressing */
    size_t sighting_count, sighting_capacity;
    uintptr_t mapped_pages[256]; /* a cache */
};

/* A new snapshot, traced. The world must be stopped. */
gc_snapshot *gc_snapshot_now(gc_heap *heap);
/* Fills an empty snapshot. */
void gc_snapshot_trace(gc_snapshot *s);
void gc_snapshot_free(gc_snapshot *s);
gc_node *gc_snapshot_find(gc_snapshot *s, gc_ref address);

/* What the edge's slot holds now, given where its source is now. */
gc_ref gc_edge_value(const gc_snapshot *s, const gc_edge *edge, gc_ref source);
/* Why there is no object at this address, or NULL if there seems to be one. */
const char *gc_snapshot_fault_at(gc_snapshot *s, gc_ref address);
gc_node gc_node_of(gc_ref obj);

/* Names the edge's target, says what is wrong with it, and gives the path from a root. */
_Noreturn void gc_snapshot_fail(const gc_snapshot *s, const gc_edge *edge, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
