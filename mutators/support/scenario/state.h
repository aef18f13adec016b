/* What the parts of the interpreter share: run.c takes turns, execute.c carries out statements,
   stepping.c drives the collector, and audit.c compares the heap with the shadow graph. */
#ifndef SUPPORT_SCENARIO_STATE_H
#define SUPPORT_SCENARIO_STATE_H

#include "run.h"
#include <semaphore.h>
#include <stdatomic.h>

typedef struct {
    scenario_run *run;
    gc_mutator *m;
    gc_thread *handle;
    sem_t turn;
    gc_ref *held; /* a frame's slots, one for each object */
    gc_ref operands[SCENARIO_MAX_INITIAL];
} run_thread;

typedef struct {
    scenario_run *run;
    size_t watch;
    gc_ref last_address; /* at the last audit, to recognise a stale pointer */
    gc_root *root;
    uint32_t hash;
    bool hashed;
    /* Written by its finalizer, which counts itself last. */
    gc_root *resurrected;
    bool damaged;
    atomic_uint finalizer_runs;
    unsigned finalizer_runs_seen;
    bool resurrects;
} run_object;

struct scenario_run {
    const scenario_script *script;
    const char *path;
    scenario_observer observer;
    scenario_model *model;
    run_thread threads[SCENARIO_MAX_THREADS];
    run_object objects[SCENARIO_MAX_OBJECTS];

    size_t next;
    const scenario_statement *current; /* begun, and not yet audited */
    const char *phase_before;
    run_thread *ending; /* for thread main to join */
    int locks_changing; /* handed to waiters who have yet to post `lock_taken` */
    sem_t lock_taken;
    uint64_t queued_before; /* contended enters before the current statement; else UINT64_MAX */
    bool finished;

    bool uses_finalizers;
    bool out_of_step;   /* the collector could not stop where the last `step` asked */
    unsigned finalized; /* finalizers seen to have run */
    uint64_t allocated_bytes;
};

static inline gc_mutator *run_mutator(const scenario_run *run) {
    return run->threads[run->model->thread].m;
}

static inline const char *run_name(const scenario_run *run, int object) {
    return run->script->objects[object].name;
}

/* run.c */
_Noreturn void run_stop(scenario_run *run, scenario_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define run_fail(run, ...) run_stop(run, SCENARIO_FAILED, __VA_ARGS__)
void run_skip(scenario_run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* execute.c: every statement but those that only pass the turn. */
void run_execute(scenario_run *run, run_thread *self, const scenario_statement *s);
/* A reference that the current thread may store, loaded along a path from one of its roots. */
gc_ref run_fetch(scenario_run *run, scenario_value value);

/* stepping.c */
void run_step(scenario_run *run, const scenario_statement *s);
void run_expect_colour_or_phase(scenario_run *run, const scenario_statement *s);

/* audit.c */
void run_audit(scenario_run *run, bool thorough);
void run_collect(scenario_run *run, gc_collection kind);
/* Whether the ephemeron reads as cleared; fails if the model rules out what it reads as. */
bool run_read_ephemeron(scenario_run *run, int object, gc_ref *key);

#endif
