/* A heap's counters. <gclab/detail/counters.h> has the inline update, and <gclab/lab.h> the calls
   that collectors and programs make. */
#ifndef GC_COUNTERS_H
#define GC_COUNTERS_H

#include "runtime/observe/events.h"

enum { GC_COUNTER_STRIPES = 8 };

/* One thread's tallies. They outlive it, and the next thread to count goes on from their values. */
typedef struct gc_tally_sheet {
    _Alignas(64) gc_tally tallies[GC_MOST_COUNTERS]; /* first: gc_mutator points here */
    struct gc_tally_sheet *next, *next_spare;
} gc_tally_sheet;

typedef struct gc_counters {
    pthread_mutex_t lock; /* over declaring, the two lists and `are_logged` */
    struct {
        char name[GC_EVENT_NAME_SIZE];
        gc_counter_kind kind;
        gc_counter_unit unit;
    } declared[GC_MOST_COUNTERS];
    gc_tally_sheet *sheets, *spare;
    bool are_logged;

    /* For threads that are no mutators. Those on different processors seldom share a stripe. */
    gc_tally stripes[GC_COUNTER_STRIPES][GC_MOST_COUNTERS];
    gc_counter_id time_in_collection;
    struct gc_exit_notice *exit_notice;
} gc_counters;

/* Declares the collector's `own` table, if any, so that a counter's position there is its id. */
void gc_counters_init(gc_heap *heap, const gc_counter_type *own);
void gc_counters_destroy(gc_heap *heap);

/* For a thread that is about to be freed. */
void gc_release_tallies(gc_mutator *m);

/* Only the first call does anything, until gc_reset_counters. */
void gc_log_totals(gc_heap *heap);
/* Forgets all that has been counted. No mutator may be left. */
void gc_reset_counters(gc_heap *heap);

#endif
