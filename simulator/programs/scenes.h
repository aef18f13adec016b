/* Small programs that between them make a collector pause in every way that it can. */
#ifndef SIMULATOR_SCENES_H
#define SIMULATOR_SCENES_H

#include "calls.h"

enum { MOST_ACTORS = 4, ACTOR_ROOTS = 4 };

/* A kernel thread, which times its calls. */
typedef struct actor actor;
typedef void role(actor *a);
struct actor {
    role *plays;
    gc_mutator *m;
    gc_ref r[ACTOR_ROOTS];
    timed_calls calls;
    uint64_t worked_ns;
    /* So many bytes stayed reachable from this time until the end of the scene. */
    uint64_t lasting_bytes, lasting_since;
};

typedef struct {
    size_t heap_size;
    role *roles[MOST_ACTORS];
} scene;

extern const scene scenes[]; /* ends with {0} */

/* The actors start in their order, so the first is thread 1 of a new heap. */
void play(const scene *s, gc_heap *heap, actor actors[MOST_ACTORS]);

#endif
