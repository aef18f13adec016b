/* Looking for a schedule that fails. Each search returns the first outcome that is not a pass, with
   `s` changed to repeat it, or else NULL. */
#ifndef SIMULATOR_SEARCH_H
#define SIMULATOR_SEARCH_H

#include "run.h"

typedef struct {
    uint64_t seed, count;
} sample;

/* `count` schedules of the program: the usual one, and then PCT's. */
const outcome *search_at_random(schedule *s, uint64_t seed, uint64_t count);
/* Every schedule with at most `bound` preemptions. If `most_runs` is not 0, the search ends after
   so many, and those with the fewest switches go first. */
const outcome *search_exhaustively(schedule *s, unsigned bound, uint64_t most_runs);
/* Has the system refuse each call in turn: that one alone, and then all from there on. */
const outcome *search_refusals(schedule *s);

/* Leaves as few operations, options and switches as still end in the same verdict. */
void shrink(schedule *s, sim_verdict verdict);

#endif
