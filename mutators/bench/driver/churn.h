/* The body of GCBench, which the workloads `gcbench` and `trees` share: a long-lived tree and
   array, beside temporary trees of every even depth from 4, built both top-down and bottom-up. */
#ifndef BENCH_CHURN_H
#define BENCH_CHURN_H

#include "bench/bench.h"

enum { LITTER_SIZES = 256 };

typedef struct {
    uint64_t depth, rounds, array, copies;
    bool stretch;                       /* begin with one tree two levels deeper */
    uint8_t litter_words[LITTER_SIZES]; /* dead objects to put between the nodes; 0 for none */
} churn_plan;

#define CHURN_PARAMETERS                                                                           \
    WHOLE(depth, "16", 4, 30, "depth of the long-lived tree and of the largest temporary ones"),   \
        WHOLE(array, "500000", 0, 1e10, "numbers in the long-lived array"),                        \
        WHOLE(copies, "1", 1, 4096, "long-lived trees and arrays")

uint64_t run_churn(gc_mutator *m, churn_plan *plan);

#endif
