#ifndef TESTS_LXR_KIT_H
#define TESTS_LXR_KIT_H

#include "collectors/lxr/lxr.h"
#include "tests/unit/plans/kit.h"

static inline lxr *plan_of(gc_mutator *m) { return gc_global(gc_heap_of(m)); }

/* Until the next pause that allocation brings. */
static inline void rest(gc_mutator *m) { gc_background_rest(&plan_of(m)->background); }

static inline unsigned count_of(gc_mutator *m, gc_ref obj) {
    return gc_has_count(&plan_of(m)->space, obj) ? gc_count_of(&plan_of(m)->space, obj) : 0;
}

/* Like such a pause, it leaves work for the thread. But the thread may go on resting. */
static inline void paced_pause(gc_mutator *m) {
    plan_of(m)->is_paced = true;
    gc_collect(m, GC_MINOR);
}

/* What the thread would do before the next pause. */
static inline void catch_up(gc_mutator *m) {
    gc_background_assist(&plan_of(m)->background, m, SIZE_MAX);
}

/* The charge for objects, without that for the collector's lists and its room to copy into. */
static inline size_t held(gc_mutator *m) {
    return charged(m) - plan_of(m)->charged_bytes - plan_of(m)->space.region.headroom -
           gc_heap_of(m)->budget.table_bytes;
}

#endif
