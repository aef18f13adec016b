/* For the tests that start threads. */
#ifndef TESTS_SPAWNING_H
#define TESTS_SPAWNING_H

#include "runtime/runtime.h"
#include "runtime/threads/scheduler.h"
#include "suite.h"

static inline world *open_with_fibers(const char *options) {
    if (gc_baseline.native_threads_only) skip();
    return open_world(options);
}

static inline gc_ref hand_back(UNUSED gc_mutator *m, gc_ref arg, UNUSED void *data) { return arg; }

static inline void spawn_and_join(gc_mutator *m, gc_scope scope, gc_thread_main *fn, void *data) {
    gc_join(m, gc_spawn(m, scope, fn, NULL, data));
}

static inline gc_ref yield_until(gc_mutator *m, gc_ref arg, void *is_over) {
    while (!*(atomic_bool *)is_over) gc_yield(m);
    return arg;
}

/* Without joining it. */
static inline void await_end(gc_mutator *m, const gc_thread *thread) {
    gc_world *all = &gc_heap_of(m)->world;
    for (bool is_listed = true; is_listed; gc_yield(m)) {
        is_listed = false;
        pthread_mutex_lock(&all->lock);
        GC_EACH_THREAD(each, gc_heap_of(m)) is_listed |= each == thread;
        pthread_mutex_unlock(&all->lock);
    }
}

#endif
