/* Runs a scenario on the collector that the program was built with.

   Each thread of the scenario is a real thread, but only one has the turn and the others are
   blocked. After every statement the heap is audited against the shadow graph. */
#ifndef SUPPORT_SCENARIO_RUN_H
#define SUPPORT_SCENARIO_RUN_H

#include "model.h"

typedef struct scenario_run scenario_run;

/* Each is also the exit status of a program that runs a scenario. */
typedef enum {
    SCENARIO_PASSED = 0,
    SCENARIO_FAILED = 1,
    SCENARIO_BAD_OPTIONS = 2,
    SCENARIO_OUT_OF_MEMORY = 3,
    SCENARIO_UNSUPPORTED = 4,
} scenario_outcome;

/* Any callback may be NULL. They are called one at a time, by the thread that has the turn, so
   `after` follows a switch on the new thread. They must not allocate in the heap or collect. */
typedef struct {
    void *data;
    /* Once the heap exists, before anything is allocated. */
    void (*begin)(void *data, scenario_run *run);
    void (*before)(void *data, scenario_run *run, const scenario_statement *s);
    /* After each gc_step of a `step` statement. */
    void (*stepped)(void *data, scenario_run *run, const scenario_statement *s);
    void (*after)(void *data, scenario_run *run, const scenario_statement *s);
    /* A statement meant nothing on this collector. */
    void (*skipped)(void *data, scenario_run *run, const scenario_message *why);
    /* After the last statement, while every thread still holds its roots. */
    void (*end)(void *data, scenario_run *run);
    /* The last call before the process exits. The heap may be corrupt, or not made yet. */
    void (*failed)(void *data, scenario_run *run, scenario_outcome outcome,
                   const scenario_message *why);
    /* Pass over a statement whose objects this collector has put out of reach, where otherwise the
       run fails. Random programs need it, since they cannot know when a weak reference clears. */
    bool lenient;
} scenario_observer;

/* Returns if the scenario passes. Otherwise the heap cannot be trusted to shut down, so it prints
   "PATH:LINE: why" on standard error and ends the process, with the outcome as its status. */
void scenario_play(const scenario_script *script, const char *path, const scenario_observer *o);

/* For observers, and for the collector's hooks while a statement is running. */
const scenario_model *scenario_model_of(const scenario_run *run);  /* names are in its script */
gc_mutator *scenario_mutator(const scenario_run *run, int thread); /* NULL unless it is running */
/* Where the object is now: NULL before it is made and once it is freed. For inspection only. */
gc_ref scenario_address(const scenario_run *run, int object);
/* The object at this address, or NOBODY. */
int scenario_object_at(const scenario_run *run, gc_ref address);

#endif
