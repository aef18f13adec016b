/* The cases of the stage `robustness`. */
#ifndef CHECK_ROBUSTNESS_H
#define CHECK_ROBUSTNESS_H

#include "check.h"

/* process.c */
void signals_stay_with_the_program(trial *t);
void bad_descriptors(trial *t);
void destroyed_heaps(trial *t);

/* interference.c */
void long_clearing(trial *t);
void weak_reader(trial *t);

/* finalizer_load.c */
void finalizer_flood(trial *t);
void finalizer_trickle(trial *t);
void allocating_finalizers(trial *t);
void endless_finalizers(trial *t);

/* root_sets.c */
void many_roots(trial *t);
void released_locks(trial *t);

/* Skips the case if the run's options, which override its own, have this key. */
static inline void skip_if_set(const char *key, const char *why) {
    const char *options = getenv("GCLAB_OPTIONS");
    if (options && strstr(options, key)) skip(why);
}

#endif
