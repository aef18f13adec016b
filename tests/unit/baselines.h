/* For the tests of the baselines, which most cases of `gclab check` skip. */
#ifndef TESTS_BASELINES_H
#define TESTS_BASELINES_H

#include "runtime/runtime.h"
#include "suite.h"
#include "tests/unit/parts/logged_world.h"

/* libgc and jemalloc keep their heaps for as long as the process lasts, so each test runs the
   program anew. True in that new process, where the test is to go on. */
bool enter_new_process(const char *test, const char *collectors);

/* `collectors` lists those that it is for. It may write to `log`. */
#define BASELINE_TEST(name, collectors)                                                            \
    static void name##_alone(event_log *log);                                                      \
    LOG_TEST(name) {                                                                               \
        if (enter_new_process(#name, collectors)) name##_alone(log);                               \
    }                                                                                              \
    static void name##_alone(UNUSED event_log *log)

void close_heap(world *w);
/* Adds objects of `size` bytes to the list in `*root` until there are `most` bytes more or the heap
   is full, and returns the bytes added. */
size_t grow_list(gc_mutator *m, gc_ref *root, size_t size, size_t most);

#endif
