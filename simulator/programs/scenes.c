#include "scenes.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { TABLE, WEAK_TABLE, LIST, NEWEST };
enum { ENTRIES = 1000, ENTRY_BYTES = 232 };

/* The first actor leads, and those who support it go on until it has finished. */
static atomic_bool lead_has_finished;

#define CALL(a, function, ...)                                                                     \
    (begin_call(&(a)->calls, #function, 0), function((a)->m, ##__VA_ARGS__), end_call(&(a)->calls))

static gc_ref try_to_allocate(actor *a, size_t refs, size_t bytes) {
    begin_call(&a->calls, "gc_alloc", counted_size(refs, bytes));
    a->r[NEWEST] = gc_alloc(a->m, 0, refs, bytes);
    end_call(&a->calls);
    return a->r[NEWEST];
}

static gc_ref allocate(actor *a, size_t refs, size_t bytes) {
    EXPECT(try_to_allocate(a, refs, bytes), "the heap filled up with garbage");
    return a->r[NEWEST];
}

static void keep_newest(actor *a) {
    gc_init(a->m, a->r[NEWEST], 0, a->r[LIST]);
    a->r[LIST] = a->r[NEWEST];
}

static void note_lasting(actor *a, uint64_t bytes) {
    CALL(a, gc_collect, GC_FULL);
    a->lasting_bytes = bytes;
    a->lasting_since = sim_read_clocks().now;
}

/* Small objects take long to trace. */
static void make_lasting_list(actor *a, size_t length) {
    extend_list(a->m, &a->r[LIST], length, 1, 0);
    note_lasting(a, length * counted_size(1, 0));
}

/* Each entry lives long enough to grow old. Every other one lives on, which fragments the heap. */
static void replace_entries(actor *a, size_t first, size_t count) {
    if (!a->r[TABLE]) a->r[TABLE] = allocate(a, ENTRIES, 0);
    for (size_t i = first; i < first + count; i++) {
        allocate(a, 2, ENTRY_BYTES);
        gc_store(a->m, a->r[TABLE], i < ENTRIES ? i : 2 * i % ENTRIES, a->r[NEWEST]);
    }
}

static void load_entries(actor *a) {
    for (size_t i = 0; i < ENTRIES; i++) CALL(a, gc_load, a->r[TABLE], i);
}

/* ---- Collections that the program asks for ---- */

static void ask_for_collections(actor *a) {
    replace_entries(a, 0, ENTRIES / 4);
    CALL(a, gc_collect, GC_MINOR);
    replace_entries(a, 0, ENTRIES / 4);
    CALL(a, gc_collect, GC_FULL);
    if (!gc_supports(GC_FEATURE_FINALIZERS)) return;
    gc_finalize(a->m, a->r[TABLE], do_nothing, NULL, true);
    CALL(a, gc_collect, GC_TIMELY);
}

static bool is_in(actor *a, const char *phase) { return !strcmp(gc_phase(a->m), phase); }

static void step_out_of_phase(actor *a) {
    enum { MOST_STEPS = 2000 };
    const char *phase = gc_phase(a->m);
    CALL(a, gc_step);
    for (size_t i = 0; i < MOST_STEPS && is_in(a, phase) && !is_in(a, "idle"); i++)
        CALL(a, gc_step);
}

/* A full collection interrupts each phase of a cycle in turn. */
static void interrupt_cycles(actor *a) {
    enum { MOST_PHASES = 8 };
    for (size_t phases = 1; phases <= MOST_PHASES; phases++) {
        replace_entries(a, 0, 20);
        for (size_t i = 0; i < phases; i++) {
            step_out_of_phase(a);
            if (is_in(a, "idle")) return;
            replace_entries(a, 0, 4);
        }
        load_entries(a);
        CALL(a, gc_collect, GC_FULL);
    }
}

/* A step that scans this array is too long to go unnoticed. */
static void step_through_large_array(actor *a) {
    a->r[LIST] = allocate(a, 20 * KIB, 0);
    for (size_t i = 0; i < 20 * KIB; i++) gc_store(a->m, a->r[LIST], i, a->r[LIST]);
    note_lasting(a, counted_size(20 * KIB, 0));
    do step_out_of_phase(a);
    while (!is_in(a, "idle") && a->calls.count < 10 * KIB);
}

/* This takes several turns, and the work can be shared, so that helpers do some of it. */
static void collect_many_lists(actor *a) {
    enum { LISTS = 400, LENGTH = 100 };
    a->r[TABLE] = allocate(a, LISTS, 0);
    for (size_t i = 0; i < LISTS; i++) {
        a->r[LIST] = NULL;
        for (size_t length = 0; length < LENGTH; length++) {
            allocate(a, 1, 0);
            keep_newest(a);
        }
        gc_store(a->m, a->r[TABLE], i, a->r[LIST]);
    }
    note_lasting(a, counted_size(1, 0) * LISTS * LENGTH);
    CALL(a, gc_collect, GC_FULL);
}

/* ---- Collections that allocation brings about ---- */

static void allocate_in_haste(actor *a) { replace_entries(a, 0, 12 * (size_t)ENTRIES); }

/* The other threads, and the collector's, get many turns. */
static void allocate_at_leisure(actor *a) {
    for (size_t i = 0; i < 6 * (size_t)ENTRIES; i += 20) {
        replace_entries(a, i, 20);
        sched_yield();
    }
}

static void outrun_the_collector(actor *a) {
    make_lasting_list(a, 30000);
    allocate_in_haste(a);
    for (size_t i = 0; i < 60; i++) allocate(a, 0, 100 * KIB);
}

/* There are too many for one step to sweep, so collections come while a sweep is under way. */
static void replace_large_entries(actor *a) {
    enum { KEPT = 100 };
    a->r[TABLE] = allocate(a, KEPT, 0);
    for (size_t i = 0; i < 6 * (size_t)KEPT; i++) {
        allocate(a, 0, 9 * KIB);
        gc_store(a->m, a->r[TABLE], i % KEPT, a->r[NEWEST]);
        if (is_in(a, "sweep") && i % 4 == 0) CALL(a, gc_collect, GC_MINOR);
    }
}

static void fill_the_heap(actor *a) {
    replace_entries(a, 0, 2 * (size_t)ENTRIES);
    while (try_to_allocate(a, 1, 2 * KIB)) keep_newest(a);
}

static void fill_the_heap_in_turns(actor *a) {
    for (size_t i = 0; try_to_allocate(a, 1, 200); i++) {
        keep_newest(a);
        if (i % 100 == 0) sched_yield();
    }
}

/* ---- Threads that are held up by another's collection ---- */

static void collect_after_the_others_start(actor *a) {
    sched_yield();
    CALL(a, gc_collect, GC_FULL);
}

static void be_slow_to_stop(actor *a) {
    while (!lead_has_finished) {
        for (int i = 0; i < 4; i++) sched_yield();
        CALL(a, gc_safepoint);
    }
}

/* Its roots take so long to visit that the visitor is preempted. */
static void keep_blocking(actor *a) {
    static gc_ref roots[256 * KIB];
    gc_frame frame;
    gc_frame_push(a->m, &frame, roots, sizeof roots / sizeof *roots);
    while (!lead_has_finished) {
        CALL(a, gc_blocking_begin);
        sched_yield();
        CALL(a, gc_blocking_end);
    }
    gc_frame_pop(a->m, &frame);
}

static void read_weak_references_to_garbage(actor *a) {
    enum { KEYS = 100 };
    if (!gc_supports(GC_FEATURE_EPHEMERONS)) return;
    a->r[WEAK_TABLE] = allocate(a, KEYS, 0);
    for (size_t i = 0; i < KEYS; i++) {
        gc_ref weak = gc_ephemeron_new(a->m, 0, allocate(a, 0, 0), NULL);
        gc_store(a->m, a->r[WEAK_TABLE], i, weak);
    }
    for (size_t i = 0; !lead_has_finished; i++) {
        sched_yield();
        CALL(a, gc_ephemeron_key, gc_load(a->m, a->r[WEAK_TABLE], i % KEYS));
        CALL(a, gc_safepoint);
    }
}

const scene scenes[] = {
    {2 * MIB, {ask_for_collections}},
    {2 * MIB, {interrupt_cycles}},
    {2 * MIB, {step_through_large_array}},
    {4 * MIB, {collect_many_lists}},
    {MIB, {allocate_in_haste}},
    {2 * MIB, {allocate_at_leisure}},
    {3 * MIB, {outrun_the_collector}},
    {3 * MIB, {replace_large_entries}},
    {MIB, {fill_the_heap}},
    {3 * MIB, {allocate_at_leisure, allocate_at_leisure, allocate_in_haste}},
    {MIB, {fill_the_heap_in_turns, fill_the_heap_in_turns}},
    {2 * MIB, {collect_after_the_others_start, be_slow_to_stop, keep_blocking}},
    {2 * MIB, {collect_after_the_others_start, read_weak_references_to_garbage}},
    {0},
};

/* ---- Playing one ---- */

static gc_ref act(gc_mutator *m, gc_ref arg, void *self) {
    actor *a = self;
    gc_frame frame;
    a->m = m;
    gc_frame_push(m, &frame, a->r, ACTOR_ROOTS);
    a->plays(a);
    gc_frame_pop(m, &frame);
    a->worked_ns = sim_read_clocks().worked;
    return arg;
}

void play(const scene *s, gc_heap *heap, actor actors[MOST_ACTORS]) {
    gc_thread *threads[MOST_ACTORS] = {NULL};
    gc_mutator *m = gc_attach(heap);
    lead_has_finished = false;
    for (size_t i = 0; i < MOST_ACTORS && s->roles[i]; i++) {
        actors[i].plays = s->roles[i];
        if (i) threads[i] = gc_spawn(m, GC_GLOBAL, act, NULL, &actors[i]);
    }
    act(m, NULL, &actors[0]);
    lead_has_finished = true;
    for (size_t i = 1; i < MOST_ACTORS && threads[i]; i++) gc_join(m, threads[i]);
    gc_detach(m);
}
