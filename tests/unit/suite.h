/* The unit tests, which are linked with each collector in turn. Those in parts/ try the runtime's
   and the spaces' mechanisms without a collector. Those in plans/NAME/ are for that collector
   alone, and may look at its state. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <gclab/lab.h>
#include <stdlib.h>

#include "tests/unit/child.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define UNUSED __attribute__((unused))

/* Each file's tests register themselves. */
void add_test(const char *name, CMUnitTestFunction test, CMFixtureFunction teardown);
#define REGISTER(name, teardown)                                                                   \
    __attribute__((constructor)) static void register_##name(void) {                               \
        add_test(#name, name, teardown);                                                           \
    }

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    REGISTER(name, NULL)                                                                           \
    static void name(UNUSED void **state)

/* A heap with this thread attached, and a frame of empty `roots`. */
typedef struct {
    gc_heap *heap;
    gc_mutator *m;
    gc_frame frame;
    gc_ref roots[4];
} world;

world *open_world(const char *options);
int close_world(void **state);

#define HEAP_TEST(name, options)                                                                   \
    static void name##_body(gc_mutator *m, gc_ref *roots);                                         \
    static void name(void **state) {                                                               \
        world *w = *state = open_world(options);                                                   \
        name##_body(w->m, w->roots);                                                               \
    }                                                                                              \
    REGISTER(name, close_world)                                                                    \
    static void name##_body(UNUSED gc_mutator *m, UNUSED gc_ref *roots)

#define SMALL_HEAP "heap=16M,verify=on"

/* An object with two slots and a number. */
gc_ref new_box(gc_mutator *m, uint64_t number);
uint64_t unbox(gc_ref box);
bool collector_is(const char *name);
/* Skips the test on a baseline. */
void require_precise(void);
/* After a full collection. */
uint64_t live_objects(gc_mutator *m);

#endif
