/* A collector small enough to trust, for testing the weak tables on a bare heap. Its objects are
   numbered. Each has two slots, or is an ephemeron. */
#ifndef TESTS_TOY_TRACE_H
#define TESTS_TOY_TRACE_H

#include "runtime/weak/concurrent.h"
#include "tests/unit/parts/bare_heap.h"

enum { MOST_TOYS = 8192, TOY_BYTES = 24 };

typedef enum {
    FULL_COPY,  /* every survivor moves */
    MINOR_COPY, /* only those that have been through no collection */
    HOLDING,    /* the same, with gc_hold_weak */
    CONCURRENT  /* nothing moves, and the tables are taken over as a concurrent marker does */
} toy_collection;

typedef struct {
    bool is_root, is_dead, is_old, is_reached;
    unsigned half;    /* of the memory, in which it lies */
    unsigned queries; /* of `survivor`, in the last collection */
    unsigned shown;   /* to `tabled` in the last collection, or to count_visit since */
} toy;

extern toy toys[MOST_TOYS];
extern gc_weak_tables marker_tables;

void forget_toys(void);
/* Each returns a number. */
size_t new_toy(bool is_root);
size_t new_toy_ephemeron(gc_heap *heap, bool is_root, size_t key, size_t value);
gc_ref toy_at(size_t number); /* which must be alive */
void link_toys(size_t from, size_t to);
/* As gc_finalize does, but with no daemon. */
void finalize_toy(gc_heap *heap, size_t number, bool timely);

void collect_toys(gc_heap *heap, toy_collection kind);
void count_visit(gc_ref *slot, void *context);

#define TOY_TEST(name)                                                                             \
    static void name##_with_toys(gc_heap *heap);                                                   \
    MEMORY_TEST(name) {                                                                            \
        name##_with_toys(heap);                                                                    \
        forget_toys();                                                                             \
    }                                                                                              \
    static void name##_with_toys(gc_heap *heap)

/* The same test, with the world stopped and beside the program. */
#define TOY_TEST_BOTH_WAYS(name)                                                                   \
    static void name(gc_heap *heap, toy_collection full);                                          \
    TOY_TEST(name##_in_a_pause) { name(heap, FULL_COPY); }                                         \
    TOY_TEST(name##_concurrently) { name(heap, CONCURRENT); }                                      \
    static void name(gc_heap *heap, toy_collection full)

#endif
