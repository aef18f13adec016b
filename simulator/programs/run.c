/* A list of operations from start to finish: the scene, the race, and the audit. */
#include "operations.h"
#include "support/immediate.h"

static const program *running;
static mutator mutators[MUTATORS];

static bool has_operations(unsigned number) {
    for (size_t i = 0; i < running->count; i++)
        if (running->operations[i].verb && running->operations[i].mutator == number) return true;
    return false;
}

static void perform_operations(mutator *self) {
    for (size_t i = 0; i < running->count; i++) {
        const operation *next = &running->operations[i];
        if (!next->verb || next->mutator != self->number) continue;
        sim_begin_operation(self->operation = (unsigned)i + 1);
        next->verb->run(self, next->operands);
        for (unsigned r = 0; r < REGISTERS; r++)
            EXPECT(model_of(self->r[r], "a register") == self->known[r],
                   "register %c of mutator %u now leads to another object", 'a' + r, self->number);
        accounts_of(self->m);
    }
}

/* Returns its registers in an object, so that what it alone reaches is audited too. */
static gc_ref mutate(gc_mutator *m, gc_ref arg, void *data) {
    mutator *self = data;
    gc_frame frame;
    self->m = m;
    set_register(self, 0, arg, "a thread's argument");
    gc_frame_push(m, &frame, self->r, ROOT_COUNT);
    self->r[BOARD] = gc_root_get(m, common.board);
    perform_operations(self);
    sim_begin_operation(FIRST_ENDING + self->number);
    retire(self);
    gc_ref legacy = gc_alloc(m, 0, REGISTERS, 0);
    for (unsigned r = 0; obtained(legacy, "gc_alloc") && r < REGISTERS; r++)
        gc_init(m, legacy, r, self->r[r]);
    gc_frame_pop(m, &frame);
    return legacy;
}

/* Leaves each mutator's registers in `kept`. The last is a kernel thread under every model. */
static void race(mutator *first, gc_ref *kept) {
    gc_thread *threads[MUTATORS] = {NULL};
    model_share(first->known[0]);
    common.immortal = first->known[0];
    for (unsigned i = 1; i < MUTATORS; i++) common.active += has_operations(mutators[i].number = i);
    for (unsigned i = 1; i < MUTATORS; i++) {
        if (!has_operations(i)) continue;
        gc_scope scope = i < MUTATORS - 1 ? GC_LOCAL : GC_GLOBAL;
        threads[i] = gc_spawn(first->m, scope, mutate, first->r[0], &mutators[i]);
        if (!obtained(threads[i], "gc_spawn")) retire(first);
    }
    for (unsigned i = 1; i < MUTATORS; i++) {
        gc_ref legacy = threads[i] ? gc_join(first->m, threads[i]) : NULL;
        for (unsigned r = 0; legacy && r < REGISTERS; r++) {
            gc_ref value = kept[(i - 1) * REGISTERS + r] = gc_load(first->m, legacy, r);
            EXPECT(model_of(value, "a thread's result") == mutators[i].known[r],
                   "the result of mutator %u leads to another object", i);
        }
    }
}

enum { KEPT = (MUTATORS - 1) * REGISTERS };

static gc_stats walk_everything(mutator *first, const gc_ref *kept) {
    gc_mutator *m = first->m;
    gc_ref roots[KEPT + REGISTERS + PLACES + 1], *next = roots;
    for (size_t i = 0; i < KEPT; i++) *next++ = kept[i];
    for (size_t r = 0; r < REGISTERS; r++) *next++ = first->r[r];
    for (size_t place = 0; place < PLACES; place++) *next++ = gc_load(m, first->r[BOARD], place);
    *next++ = gc_root_get(m, common.root);
    gc_stats reached = model_walk(m, roots, (size_t)(next - roots));
    gc_stats web = walk_web(m, gc_load(m, first->r[BOARD], WEB_SLOT));
    reached.live_objects += web.live_objects + 1;
    reached.live_bytes += web.live_bytes + counted_size(BOARD_SLOTS, 0);
    return reached;
}

static void audit(mutator *first, const gc_ref *kept) {
    gc_mutator *m = first->m;
    int64_t counted = immediate_value(gc_load(m, first->r[BOARD], COUNTER_SLOT));
    EXPECT(counted == common.increments, "%u increments added up to %" PRId64, common.increments,
           counted);
    gc_store(m, first->r[BOARD], WEAK_SLOT, NULL);
    walk_everything(first, kept);
    /* What a finalizer needs is dead only after it has run, and may have a finalizer of its own. */
    for (unsigned before = ~0u; before != model_finalizers_run();) {
        before = model_finalizers_run();
        gc_collect(m, GC_FULL);
        if (gc_supports(GC_FEATURE_FINALIZERS)) gc_await_finalizers(m);
    }
    gc_stats kept_alive = gc_get_stats(m), reached = walk_everything(first, kept);
    if (!GC_PRECISE) return;
    expect_finalized_dead();
    EXPECT(kept_alive.live_objects == reached.live_objects &&
               kept_alive.live_bytes == reached.live_bytes,
           "%" PRIu64 " objects of %" PRIu64 " bytes are reachable, but a full collection kept "
           "%" PRIu64 " of %" PRIu64,
           reached.live_objects, reached.live_bytes, kept_alive.live_objects,
           kept_alive.live_bytes);
}

static void run_operations(gc_mutator *m) {
    mutator *first = &mutators[0];
    gc_ref kept[KEPT] = {NULL};
    gc_frame registers, results;
    first->m = m;
    gc_frame_push(m, &registers, first->r, ROOT_COUNT);
    gc_frame_push(m, &results, kept, KEPT);
    if (obtained(first->r[BOARD] = gc_alloc(m, 0, BOARD_SLOTS, 0), "gc_alloc")) {
        gc_init(m, first->r[BOARD], COUNTER_SLOT, immediate(0));
        common.board = gc_root_new(m, first->r[BOARD]);
        common.root = gc_root_new(m, NULL);
        perform_operations(first);
        sim_begin_operation(FIRST_ENDING + MUTATORS);
        race(first, kept);
        sim_begin_operation(FIRST_ENDING);
        audit(first, kept);
    }
    gc_frame_pop(m, &registers);
}

/* ---- Any program ---- */

const named_program named_programs[] = {
    {"pauses-are-logged", pauses_are_logged},
    {"listed-records", listed_records},
    {"listed-counters", listed_counters},
    {"busy-cpu", busy_cpu},
    {"idle-cpus", idle_cpus},
    {"awaited-descriptors", awaited_descriptors},
    {"monitor-queues", monitor_queues},
    {"finalizer-waits", finalizer_waits},
    {"stops-and-handshakes", stops_and_handshakes},
    {"stop-and-signals", stop_and_signals},
    {"handshake-and-block", handshake_and_block},
    {"handshake-and-stop", handshake_and_stop},
    {"monitor-and-header", monitor_and_header},
    {"deadline-and-wake-up", deadline_and_wake_up},
    {"park-and-wake-up", park_and_wake_up},
    {"racing-counts", racing_counts},
    {"dead-objects", dead_objects},
    {"dead-roots", dead_roots},
    {"dead-weak-entries", dead_weak_entries},
    {"released-monitors", released_monitors},
    {"ended-threads", ended_threads},
    {"cycle-ends", cycle_ends},
    {"steady-cycles", steady_cycles},
    {"loads-while-moving", loads_while_moving},
    {"hashes-while-marking", hashes_while_marking},
    {"attach-beside-collections", attach_beside_collections},
    {"slices-beside-collections", slices_beside_collections},
    {"polled-monitor", polled_monitor},
    {"impossible-requests", impossible_requests},
    {"refused-allocation", refused_allocation},
    {"finalizable-garbage", finalizable_garbage},
    {"charges-return", charges_return},
    {"memory-is-counted", memory_is_counted},
    {"hashes-are-charged", hashes_are_charged},
    {"exhausted-heap", exhausted_heap},
    {0},
};

const char *options_of_program(void) { return running->options; }

static void run_named(gc_mutator *m) {
    if (!GC_PRECISE) sim_end(SIM_SKIPPED, "it may keep dead objects");
    gc_ref roots[ROOTS] = {NULL};
    gc_frame frame;
    gc_frame_push(m, &frame, roots, ROOTS);
    running->named->run(m, roots);
    gc_frame_pop(m, &frame);
}

void run_program(const program *p) {
    running = p;
    char options[OPTIONS_SIZE + 32], error[512] = "";
    snprintf(options, sizeof options, "heap=1M,workers=1,cpus=2,%s", p->options);
    gc_heap *heap = gc_heap_create(options, error, sizeof error);
    EXPECT(heap || *error, "gc_heap_create returned NULL without saying why");
    if (!heap && !sim_has_refused()) sim_end(SIM_REFUSED, "%s", error);
    gc_mutator *m = heap ? gc_attach(heap) : NULL;
    if (obtained(m, "gc_attach")) {
        (p->named ? run_named : run_operations)(m);
        gc_detach(m);
    }
    gc_heap_destroy(heap);
    if (GC_PRECISE && !p->may_leak) sim_require_nothing_held();
}
