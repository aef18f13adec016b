#ifndef TESTS_GENERATIONAL_KIT_H
#define TESTS_GENERATIONAL_KIT_H

#include "collectors/generational/generational.h"
#include "tests/unit/plans/kit.h"

#define ALWAYS_CONCURRENT "concurrent=always,nursery=128K,pretenure=off,"

static inline void rest(gc_mutator *m) { gc_background_rest(&plan_of(m)->background); }
static inline bool has_work(gc_mutator *m) {
    return gc_background_has_work(&plan_of(m)->background);
}

static inline void start_marking(gc_mutator *m) {
    rest(m);
    make_trace_due(m);
    gc_collect(m, GC_MINOR);
    assert_true(in_phase(m, "mark"));
}

static inline void run_out_of_work(gc_mutator *m) {
    gc_background_assist(&plan_of(m)->background, m, SIZE_MAX);
}

#endif
