/* For tests that must know on which processor they run, and for how long. */
#ifndef TESTS_PROCESSORS_H
#define TESTS_PROCESSORS_H

#include <sched.h>

#include "runtime/base/cpu_time.h"

/* Returns the processors that the thread had, for sched_setaffinity to restore. */
static inline cpu_set_t stay_on_this_processor(void) {
    cpu_set_t usual, one = {0};
    sched_getaffinity(0, sizeof usual, &usual);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return usual;
}

/* Uses this much processor time, however long that takes. */
static inline void work_for(uint64_t ns) {
    for (uint64_t end = gc_thread_cpu_time() + ns; gc_thread_cpu_time() < end;) continue;
}

#endif
