/* The shadow graph: what a scenario has built, kept in plain memory with no collector in sight.
   The parser uses one to refuse what no program could do, and the interpreter another to know what
   the real heap must hold. */
#ifndef SUPPORT_SCENARIO_MODEL_H
#define SUPPORT_SCENARIO_MODEL_H

#include "script.h"

enum { NOBODY = -1 };

typedef enum {
    UNREACHABLE,
    KEPT,      /* only for a finalizer that has yet to run */
    REACHABLE, /* from another thread's roots, or through a lock */
    IN_HAND,   /* from the current thread's roots or a shared one, so the thread can load it */
} model_reach;

typedef enum {
    EPHEMERON_INTACT,
    EPHEMERON_DOUBTFUL, /* its key has been unreachable, which the collector may have noticed */
    EPHEMERON_CLEARED,
} model_ephemeron;

typedef struct {
    size_t slot;
    scenario_value value;
} model_link;

typedef struct {
    bool made;
    bool lost;        /* freed while reachable, as `expect lost` allows */
    uint32_t holders; /* a bit for each thread that has it as a root */
    bool shared;      /* in a persistent root */
    int owner, depth; /* of its monitor */
    int waiter;

    model_link *links; /* the slots that have been stored */
    size_t link_count;
    scenario_value key, value;
    model_ephemeron ephemeron;

    bool finalizer_pending, timely, resurrects;
    bool finalizer_may_run; /* it has been unreachable since the registration */
    bool finalized;

    model_reach reach;
    int parent;         /* the next object toward a root, or NOBODY at a root */
    size_t parent_slot; /* unless the parent is an ephemeron */
} model_object;

typedef struct scenario_model {
    const scenario_script *script;
    model_object objects[SCENARIO_MAX_OBJECTS];
    int thread;              /* whose turn it is */
    uint32_t waiting, ended; /* a bit for each thread */
} scenario_model;

scenario_model *model_new(const scenario_script *script);
void model_free(scenario_model *model);

bool model_allows(const scenario_model *model, const scenario_statement *s, scenario_message *why);
/* The effects that are the same on every collector. */
void model_apply(scenario_model *model, const scenario_statement *s);
/* The likely effects of `read` and `collect`, for use where no collector is running. */
void model_predict(scenario_model *model, const scenario_statement *s);

/* What a collector was seen to do. */
void model_note_read(scenario_model *model, int ephemeron, bool cleared);
void model_note_finalized(scenario_model *model, int object);
void model_note_lost(scenario_model *model, int object);
/* A full collection clears every ephemeron whose key is not reachable. */
void model_note_full_collection(scenario_model *model);

scenario_value model_slot(const scenario_model *model, int object, size_t slot);
bool model_holds(const scenario_model *model, int thread, int object);

/* Recomputes every object's reach and parent. */
void model_survey(scenario_model *model);

#endif
