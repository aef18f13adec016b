/* A program times its calls of the library, and afterwards holds the event log to those times. */
#ifndef SIMULATOR_CALLS_H
#define SIMULATOR_CALLS_H

#include "kit.h"
#include "support/log/log.h"

typedef struct {
    const char *name;
    size_t bytes; /* that it allocates */
    sim_clocks start, end;
} timed_call;

/* Those of one kernel thread. */
typedef struct {
    timed_call *all;
    size_t count, capacity;
} timed_calls;

void begin_call(timed_calls *calls, const char *name, size_t bytes);
void end_call(timed_calls *calls);

/* The thread's pauses must account for all that its calls worked or waited, and for nothing else.
   An allocation may sweep lazily for any time, unless the check is strict. */
void expect_calls_in_pauses(const event_log *log, uint32_t thread, const timed_calls *calls,
                            bool is_strict);
/* Phases must account for most of the work of each call. Returns how long all that work took. */
uint64_t expect_calls_in_phases(const event_log *log, uint32_t thread, const timed_calls *calls);
/* They must also account for the time that all threads together have spent on collection. */
void expect_time_in_phases(const event_log *log, uint64_t collecting_ns);

#endif
