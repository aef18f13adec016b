/* Turns a trace into steps that can be replayed without parsing or searching.

   A trace names objects by number, so the replayer needs a table of them that keeps none alive for
   too long. A program can only mention what it can reach, so it is enough to hold each object from
   its allocation to its last mention, taking the loss of a root as a mention. One pass forward
   writes the mentions to a scratch file. One pass backward, which meets the last mention first,
   gives each object a register for just that time. Memory follows the live set in both. */
#ifndef TRACE_COMPILE_H
#define TRACE_COMPILE_H

#include "parse.h"

#include <stdio.h>

/* STEP_KEEP is a mention at the very end, by a root that the trace never removes. */
typedef enum { STEP_ALLOCATE, STEP_STORE, STEP_MENTION, STEP_KEEP } step_kind;

typedef struct {
    uint64_t line;
    /* Numbers from the trace until the backward pass makes them registers. Either way 0 is null. */
    uint64_t object;
    union {
        uint64_t value; /* STEP_STORE */
        uint64_t size;  /* STEP_ALLOCATE */
    };
    uint32_t slot; /* or, for STEP_ALLOCATE, how many */
    uint8_t kind;
    bool last_of_object, last_of_value;
} step;

enum { STEPS_A_CHUNK = 1024 };

typedef struct {
    FILE *steps; /* an empty file, open to write and read, that the caller provides */
    uint64_t step_count, registers;
} program;

/* On success `compiled->steps` is at its first step. */
bool trace_compile(FILE *trace, program *compiled, trace_error *error);

#endif
