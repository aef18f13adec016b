#include <inttypes.h>

#include "runtime/inspect/verify/snapshot.h"

static gc_snapshot *new_snapshot(gc_heap *heap, const gc_collector_type *collector) {
    gc_snapshot *s = gc_must_calloc(1, sizeof *s);
    s->heap = heap;
    s->collector = collector;
    s->phase = collector->phase ? collector->phase(heap) : "idle";
    return s;
}

/* ---- The same graph as before ---- */

static const char *difference(const gc_node *was, const gc_node *is, bool may_move) {
    if (is->shape != was->shape || is->refs != was->refs || is->bytes != was->bytes)
        return "is lost: the header there is not its own";
    if (is->digest != was->digest) return "has had its bytes or slots changed";
    if (is->monitor != was->monitor) return "has had the monitor in its header changed";
    if (is->address == was->address) return NULL;
    if (was->shape & GC_SHAPE_PINNED) return "is pinned, but was moved";
    return may_move ? NULL : "was moved by a collector that does not declare `moves`";
}

static void compare_edge(gc_snapshot *before, const gc_edge *edge) {
    gc_node *nodes = before->nodes.items, *target = &nodes[edge->target];
    gc_ref source = edge->source == GC_NO_INDEX ? NULL : nodes[edge->source].found_at;
    gc_ref value = gc_edge_value(before, edge, source);
    if (!gc_is_object(value))
        gc_snapshot_fail(before, edge, "is alive, but the slot now holds %p", (void *)value);
    if (target->found_at) {
        if (value == target->found_at) return;
        gc_snapshot_fail(before, edge, "is now at %p, but the slot holds %p",
                         (void *)target->found_at, (void *)value);
    }
    const char *fault = gc_snapshot_fault_at(before, value);
    if (!fault) {
        gc_node now = gc_node_of(value);
        fault = difference(target, &now, before->collector->moves);
    }
    if (fault) gc_snapshot_fail(before, edge, "%s (the slot holds %p)", fault, (void *)value);
    target->found_at = value;
}

/* ---- The collector's list of survivors ---- */

typedef struct {
    gc_snapshot *reachable;
    bool exact;
} roll_call;

static void tick_survivor(gc_ref obj, void *context) {
    roll_call *call = context;
    gc_node *node = gc_snapshot_find(call->reachable, obj);
    if (node && node->found_at)
        gc_fatal("verify: %s: object %p is listed twice among the survivors",
                 call->reachable->moment, (void *)obj);
    if (node)
        node->found_at = obj;
    else if (call->exact)
        gc_fatal("verify: %s: object %p (tag %u) survived, but nothing reaches it",
                 call->reachable->moment, (void *)obj, gc_tag(obj));
}

/* This finds at once an object that a lazy sweep has yet to free. */
static void check_survivors(gc_snapshot *s, bool exact) {
    if (!s->collector->each_object) return;
    s->collector->each_object(s->heap, tick_survivor, &(roll_call){s, exact});
    for (size_t i = 0; i < s->nodes.count; i++)
        if (!s->nodes.items[i].found_at)
            gc_snapshot_fail(s, &s->edges.items[s->nodes.items[i].first_edge],
                             "is lost: the collector does not list it as a survivor");
}

/* ---- The accounts ---- */

static uint64_t reachable_bytes(const gc_snapshot *s) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < s->nodes.count; i++) bytes += gc_counted_size(s->nodes.items[i].address);
    return bytes;
}

static void check_accounts(const gc_snapshot *s, const gc_cycle *cycle) {
    uint64_t bytes = reachable_bytes(s), held = bytes + s->heap->fixed.bytes;
    if (cycle->kind == GC_FULL &&
        (cycle->live.objects != s->nodes.count || cycle->live.bytes != bytes))
        gc_fatal("verify: %s: the collector counts %" PRIu64 " live objects of %" PRIu64
                 " bytes, but there are %zu of %" PRIu64,
                 s->moment, cycle->live.objects, cycle->live.bytes, s->nodes.count, bytes);
    /* Signed, since refunds can outrun the charges. */
    int64_t charged = (int64_t)s->heap->budget.charged;
    if (charged < (int64_t)held)
        gc_fatal("verify: %s: the heap is charged %" PRId64 " bytes, but holds at least %" PRIu64,
                 s->moment, charged, held);
}

static void check_whole_heap(const gc_snapshot *before, const gc_cycle *cycle) {
    gc_snapshot *after = new_snapshot(before->heap, before->collector);
    memcpy(after->moment, before->moment, sizeof after->moment);
    gc_snapshot_trace(after);
    bool exact = cycle->outcome == GC_FOUND_ALL;
    if (!cycle->is_verified) check_survivors(after, exact);
    if (exact && after->ephemerons_in_doubt)
        gc_fatal("verify: %s: %zu ephemerons with dead keys were not cleared", after->moment,
                 after->ephemerons_in_doubt);
    check_accounts(after, cycle);
    gc_snapshot_free(after);
}

/* ---- Around a collection ---- */

gc_snapshot *gc_snapshot_now(gc_heap *heap) {
    gc_snapshot *s = new_snapshot(heap, &gc_collector);
    snprintf(s->moment, sizeof s->moment, "before collection %" PRIu64 ", in phase %s",
             heap->history.collections + 1, s->phase);
    gc_snapshot_trace(s);
    return s;
}

gc_snapshot *gc_verify_before(gc_heap *heap) {
    return heap->settings.verify ? gc_snapshot_now(heap) : NULL;
}

void gc_verify_after(gc_snapshot *before, const gc_cycle *cycle) {
    if (!before) return;
    snprintf(before->moment, sizeof before->moment,
             "after collection %" PRIu64 " (%s), begun in phase %s",
             before->heap->history.collections + 1, gc_cycle_name(cycle), before->phase);
    memset(before->mapped_pages, 0, sizeof before->mapped_pages);
    for (size_t i = 0; i < before->edges.count; i++) compare_edge(before, &before->edges.items[i]);
    if (cycle->outcome <= GC_FOUND_MOST && !gc_baseline.imprecise) check_whole_heap(before, cycle);
    if (before->collector->check) before->collector->check(before->heap);
    gc_snapshot_free(before);
}

void gc_verify_heap(gc_heap *heap, bool survivors_listed) {
    if (!heap->settings.verify) return;
    gc_snapshot *s = gc_snapshot_now(heap);
    if (survivors_listed) check_survivors(s, false);
    gc_snapshot_free(s);
}

void gc_verify_marks(gc_heap *heap, bool (*survives)(gc_heap *heap, gc_ref obj)) {
    if (!heap->settings.verify) return;
    gc_snapshot *s = gc_snapshot_now(heap);
    for (size_t i = 0; i < s->nodes.count; i++)
        if (!survives(heap, s->nodes.items[i].address))
            gc_snapshot_fail(s, &s->edges.items[s->nodes.items[i].first_edge],
                             "is lost: marking has ended without it");
    gc_snapshot_free(s);
}

void gc_verify_marking(gc_heap *heap, bool (*survives)(gc_heap *heap, gc_ref obj)) {
    if (!heap->settings.verify) return;
    gc_thread stopper = {.heap = heap};
    gc_stop_world(&stopper.mutator);
    gc_verify_marks(heap, survives);
    gc_resume_world(&stopper.mutator, NULL);
}

void gc_verify_marked(gc_cycle *cycle, bool (*survives)(gc_heap *heap, gc_ref obj)) {
    gc_verify_marks(cycle->heap, survives);
    cycle->is_verified = true;
}
