/* The event log; docs/event-log.md gives its format. With no log, nothing here reads a clock.
   Names are string literals of at most 23 bytes. */
#ifndef GC_EVENTS_H
#define GC_EVENTS_H

#include <gclab/gc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "runtime/base/cpu_time.h"
#include "runtime/core/collector.h"

typedef enum {
    GC_EVENT_NAME = 1,
    GC_EVENT_THREAD_START,
    GC_EVENT_THREAD_END,
    GC_EVENT_PAUSE,
    GC_EVENT_PHASE,
    GC_EVENT_HEAP,
    GC_EVENT_COLLECTION,
    GC_EVENT_REQUEST,
    GC_EVENT_FAILED_ALLOCATION,
    GC_EVENT_COUNTER,
    GC_EVENT_END,
    GC_EVENT_RESIDENT,
    GC_EVENT_ORIGIN,
    GC_EVENT_DECLARATION = 20, /* this and the next three are of declared counters */
    GC_EVENT_TOTAL,
    GC_EVENT_PEAK,
    GC_EVENT_SAMPLE,
} gc_event_kind;

/* Work that many collectors do, counted under the same names so that they can be compared. */
typedef enum {
    GC_WORK_COPIED_BYTES,
    GC_WORK_REMEMBERED_SLOTS, /* the entries that a barrier has logged, whatever they are for */
    GC_WORK_KINDS
} gc_work_kind;

enum { GC_EVENT_NAMES = 256, GC_EVENT_NAME_SIZE = 24, GC_SIZE_BUCKETS = 49 };

typedef struct gc_event_log {
    FILE *file; /* stdio flushes it even for a program that never destroys its heap */
    char *buffer;
    uint64_t origin, cpu_origin;
    _Atomic uint64_t resident_sampled_at;
    _Atomic uint64_t objects_by_size[GC_SIZE_BUCKETS];
    _Atomic uint64_t work[GC_WORK_KINDS];

    pthread_mutex_t lock; /* over the file and what follows */
    bool ended, admits_counters;
    gc_helper_clocks helpers;
    size_t name_count;
    char names[GC_EVENT_NAMES][GC_EVENT_NAME_SIZE];
} gc_event_log;

bool gc_events_open(gc_heap *heap); /* false, with errno, if the file cannot be written */
void gc_events_end(gc_heap *heap);
/* From here on, counters are logged again, although the log has ended. */
void gc_events_admit_counters(gc_heap *heap);
/* For a child of fork that exits: the records in the buffer are its parent's to write. */
void gc_events_drop_unwritten(gc_heap *heap);
void gc_events_close(gc_heap *heap);

/* The time to give as a `start` below. */
uint64_t gc_event_clock(gc_heap *heap);
/* An event that happens now. Thread 0 is any of the collector's own; `name` may be NULL. */
void gc_log(gc_heap *heap, gc_event_kind kind, uint32_t thread, const char *name, uint64_t a,
            uint64_t b);
/* By the thread itself. */
void gc_log_thread_start(gc_heap *heap, uint32_t thread);
void gc_log_heap(gc_heap *heap, const char *moment);
void gc_log_pause(gc_mutator *m, uint64_t start, uint64_t time_to_safepoint, const char *cause);
/* A pause that was all one phase of collector work, done while the other threads ran. */
void gc_log_slice(gc_mutator *m, uint64_t start, const char *phase);
/* All of the thread's pauses between these two are logged as one, since the program feels them so.
 */
void gc_begin_stall(gc_mutator *m);
void gc_end_stall(gc_mutator *m, const char *cause);
void gc_log_object_size(gc_heap *heap, size_t bytes);
/* From any thread. It is an atomic addition, so call it for a batch and not for each object. */
void gc_count_work(gc_heap *heap, gc_work_kind kind, size_t amount);

/* Counts the processor time of `helper` in the phases that other threads log. It is a thread that
   logs none itself and lasts as long as the heap, such as a parallel marker. */
void gc_log_helper(gc_heap *heap, pthread_t helper);
/* The same for the threads that a library has started, which only their names reveal. */
void gc_log_helpers_named(gc_heap *heap, const char *prefix);

/* Logs the phase under way, if any, and starts `name`, if any. */
void gc_switch_phase(gc_heap *heap, gc_phase_timer *timer, const char *name);

/* Charges the time from here to the next phase, or to the collection's end, to `name`. */
static inline void gc_enter_phase(gc_cycle *cycle, const char *name) {
    gc_switch_phase(cycle->heap, &cycle->timer, name);
}

#ifdef GC_SHOW
#define gc_enter_phase(cycle, name) (GC_SHOW_STEP(phase, 0, name), gc_enter_phase(cycle, name))
#endif

#endif
