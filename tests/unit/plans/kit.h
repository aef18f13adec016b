/* For the tests of whole collectors. After one gc_step a collector's own thread rests, so a test
   that steps takes the same course in every run. */
#ifndef TESTS_PLANS_KIT_H
#define TESTS_PLANS_KIT_H

#include "runtime/runtime.h"
#include "tests/unit/parts/logged_world.h"
#include "tracing/worklist.h"

/* ---- Objects ---- */

/* A cell has one slot, and a size that divides a block. */
enum { CELL = 64 };

static inline gc_ref new_sized(gc_mutator *m, size_t refs, size_t size) {
    gc_ref obj = gc_alloc(m, 0, refs, size - 8 * (1 + refs));
    if (!obj) fail_msg("an object of %zu bytes did not fit", size);
    return obj;
}

/* Puts `bytes` of objects of that size in front of the list in the root `*head`. */
static inline void prepend(gc_mutator *m, gc_ref *head, size_t bytes, size_t size) {
    for (size_t i = 0; i < bytes / size; i++) {
        gc_ref obj = new_sized(m, 1, size);
        gc_init(m, obj, 0, *head);
        *head = obj;
    }
}

static inline gc_ref last_of(gc_mutator *m, gc_ref list) {
    while (gc_load(m, list, 0)) list = gc_load(m, list, 0);
    return list;
}

/* A list that leads back to its head, which counting cannot free. */
static inline void make_ring(gc_mutator *m, gc_ref *head, size_t bytes, size_t size) {
    *head = NULL;
    prepend(m, head, bytes, size);
    gc_store(m, last_of(m, *head), 0, *head);
}

/* Makes the root `*table` an array of boxes, each of which holds its index. */
static inline void make_boxes(gc_mutator *m, gc_ref *table, size_t count) {
    *table = gc_alloc(m, 0, count, 0);
    for (size_t i = 0; i < count; i++) {
        gc_ref box = new_box(m, i);
        gc_store(m, *table, i, box);
    }
}

/* A tree in roots[0], whose branches are by turns small, large, and large with a prefix.
   Returns its size. */
static inline size_t make_mixed_tree(gc_mutator *m, gc_ref *roots) {
    enum { BRANCHES = 12, LEAVES = 10 };
    static const size_t widths[] = {LEAVES, 1100, 2100};
    roots[0] = gc_alloc(m, 0, BRANCHES, 0);
    size_t bytes = 8 * (1 + (size_t)BRANCHES);
    for (size_t i = 0; i < BRANCHES; i++) {
        size_t width = widths[i % LENGTH(widths)];
        roots[1] = gc_alloc(m, 0, width, 0);
        gc_store(m, roots[0], i, roots[1]);
        for (size_t leaf = 0; leaf < LEAVES; leaf++, roots[2] = NULL) {
            prepend(m, &roots[2], 2 * CELL, CELL);
            gc_store(m, roots[1], leaf * (width / LEAVES), roots[2]);
        }
        bytes += 8 * (1 + width) + 2 * CELL * LEAVES;
    }
    roots[1] = NULL;
    return bytes;
}

static inline void make_garbage(gc_mutator *m, size_t bytes) {
    enum { SIZE = 256 };
    for (size_t i = 0; i < bytes / SIZE; i++) new_sized(m, 0, SIZE);
}

static inline size_t charged(gc_mutator *m) { return gc_heap_of(m)->budget.charged; }
static inline size_t heap_size(gc_mutator *m) { return gc_heap_of(m)->budget.size; }
static inline uint64_t collections(gc_mutator *m) { return gc_heap_of(m)->history.collections; }

/* What the last trace of the whole heap told the sizer had survived. */
static inline size_t traced_bytes(gc_mutator *m) {
    return gc_heap_of(m)->sizer.needed - gc_heap_of(m)->budget.table_bytes;
}

/* ---- Cycles ---- */

static inline bool in_phase(gc_mutator *m, const char *phase) {
    return !strcmp(gc_phase(m), phase);
}

static inline bool is_idle(gc_mutator *m) { return in_phase(m, "idle"); }

/* Takes at least one step, and returns how many. */
static inline size_t step_to(gc_mutator *m, const char *phase) {
    enum { MOST_STEPS = 1000000 };
    size_t steps = 0;
    do {
        if (++steps > MOST_STEPS) fail_msg("the phase %s never comes", phase);
        gc_step(m);
    } while (!in_phase(m, phase));
    return steps;
}

static inline void step_through_cycle(gc_mutator *m) { step_to(m, "idle"); }

/* As the sizer does when a heap that has grown has not been traced for long. */
static inline void make_trace_due(gc_mutator *m) { gc_heap_of(m)->sizer.trace_at = 0; }

/* Sleeps until another thread has made the condition true. Only a fault uses up the naps. */
#define AWAIT(m, condition)                                                                        \
    for (int naps = 0; !(condition); gc_sleep(m, 100000))                                          \
        if (++naps > 200000) fail_msg("it never came about that %s", #condition)

/* ---- A steady program ---- */

typedef struct {
    size_t cycles;                       /* whose marking the program saw begin */
    size_t idle, marking, after_marking; /* the bytes that it allocated in each */
    bool counted_work;                   /* for the sizer */
} steady_run;

/* Allocates `bytes` in rings of 16 KiB, of which the array in roots[0] keeps the latest. */
static inline steady_run run_steadily(gc_mutator *m, gc_ref *roots, size_t bytes, size_t size) {
    const size_t ring = gc_max(16 * GC_KIB, size);
    steady_run run = {0};
    bool was_marking = false;
    for (size_t i = 0; i < bytes / ring; i++) {
        make_ring(m, &roots[1], ring, size);
        gc_store(m, roots[0], i % gc_ref_count(roots[0]), roots[1]);
        bool is_marking = in_phase(m, "mark");
        run.cycles += is_marking && !was_marking;
        was_marking = is_marking;
        *(is_marking ? &run.marking : in_phase(m, "idle") ? &run.idle : &run.after_marking) += ring;
        run.counted_work |= gc_heap_of(m)->sizer.work_ns > 0;
    }
    return run;
}

/* ---- Running out of room ---- */

/* An allocation that finds room only at a chosen attempt, or never if that is 0. */
typedef struct {
    gc_request request;
    size_t attempts, lucky_attempt;
    bool (*observe)(gc_mutator *m);
    uint64_t observed;   /* a bit for each attempt */
    uint64_t cycles[64]; /* the collections before each */
} scripted_request;

static inline void *attempt_by_script(gc_mutator *m, const gc_request *request) {
    scripted_request *script = (scripted_request *)request;
    assert_true(script->attempts < LENGTH(script->cycles));
    script->cycles[script->attempts] = collections(m);
    script->observed |= (uint64_t)script->observe(m) << script->attempts;
    return ++script->attempts == script->lucky_attempt ? script : NULL;
}

static inline scripted_request stall_until(gc_mutator *m, size_t lucky_attempt,
                                           bool (*observe)(gc_mutator *m)) {
    scripted_request script = {{.size = CELL}, .lucky_attempt = lucky_attempt, .observe = observe};
    void *result = gc_collector.stall(m, &script.request, attempt_by_script);
    assert_false(__atomic_load_n(&m->signals, __ATOMIC_RELAXED) & GC_SIGNAL_BLOCKED);
    assert_ptr_equal(result, lucky_attempt ? &script : NULL);
    return script;
}

/* A thread that makes one slow allocation, and then sets the flag in `data`. */
static inline gc_ref allocate_and_tell(gc_mutator *m, UNUSED gc_ref arg, void *data) {
    gc_alloc_pinned(m, 0, 0, CELL);
    *(atomic_bool *)data = true;
    return NULL;
}

/* ---- The event log ---- */

static event_log *log_of_test;

/* The teardown must end with free_log. */
static inline world *open_world_with_log(void **state, const char *options) {
    return open_logged_world(log_of_test = new_log(state), options);
}

#define LOGGED_TEST(name, options)                                                                 \
    static void name##_body(gc_mutator *m, gc_ref *roots);                                         \
    static void name(void **state) {                                                               \
        world *w = open_world_with_log(state, options);                                            \
        name##_body(w->m, w->roots);                                                               \
    }                                                                                              \
    REGISTER(name, free_log)                                                                       \
    static void name##_body(UNUSED gc_mutator *m, UNUSED gc_ref *roots)

/* The pauses so far that had this cause; with NULL, all of them. */
static inline size_t pauses(gc_mutator *m, const char *cause) {
    gc_event_log *events = gc_heap_of(m)->events;
    pthread_mutex_lock(&events->lock);
    fflush(events->file);
    pthread_mutex_unlock(&events->lock);
    read_log(log_of_test);
    return log_count(log_of_test, LOG_PAUSE, cause);
}

#endif
