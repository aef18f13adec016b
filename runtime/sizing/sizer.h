/* The heap sizer. After each trace of the whole heap it asks a policy how large the heap should be,
   and moves the budget's size there. It knows nothing of threads or objects.

   The heap grows at once. It shrinks only as far as what is charged allows, so that a heap which is
   fragmented, or not yet swept, still has room; gc_sizer_settle takes it further later. The pages
   follow more lazily still: see runtime/memory/budget.h. */
#ifndef GC_SIZER_H
#define GC_SIZER_H

#include "runtime/memory/budget.h"
#include "runtime/sizing/choice.h"

/* What a trace of the whole heap found. */
typedef struct {
    size_t live_bytes;
    size_t root_bytes;        /* outside the heap, but a trace reads them as it does live data */
    size_t reserve_bytes;     /* room that the collector needs besides */
    size_t held_bytes;        /* charged, and not for a trace to free: fixed memory and tables */
    uint64_t allocated_bytes; /* since the heap was made */
    uint64_t pause_ns;
    bool was_full;    /* the trace ran because the room had run out */
    bool only_growth; /* an allocation is still trying to fit */
} gc_trace_result;

typedef struct {
    gc_sizing_choice choice;
    const gc_sizing_policy *usual; /* what `auto` means for a heap that may grow */
    gc_budget *budget;
    size_t least;   /* initial-heap */
    size_t ceiling; /* only an allocation that fits no other way takes the heap above this */

    _Atomic uint64_t work_ns;  /* of the trace under way, outside its last pause */
    _Atomic uint64_t trace_at; /* in allocated bytes */

    pthread_mutex_t lock; /* over the rest; taken before the budget's */
    _Atomic size_t wanted, room;
    _Atomic size_t needed; /* what the last trace found in use */
    uint64_t allocated_at_trace, time_at_trace, trace_period;
} gc_sizer;

/* In this order: gc_sizer_init; the options are read into `choice.tables`; gc_sizer_start. */
void gc_sizer_init(gc_sizer *sizer);
/* Sets up the budget. `*initial` and `*limit` are the options initial-heap and heap. One that is
   zero gets its default, from the policy and from what the system allows. */
void gc_sizer_start(gc_sizer *sizer, gc_budget *budget, size_t *initial, size_t *limit);
void gc_sizer_destroy(gc_sizer *sizer);

void gc_sizer_resize(gc_sizer *sizer, const gc_trace_result *trace);
/* Shrinks the heap toward the size that the last trace called for, now that less is charged or an
   allocation has failed in spite of growth. From any thread. */
void gc_sizer_settle(gc_sizer *sizer);

/* For a collector that traces in slices or beside the program: that took this long. */
static inline void gc_sizer_count_work(gc_sizer *sizer, uint64_t ns) { sizer->work_ns += ns; }

/* Whether `bytes` more could fit at the limit, beside what the last trace found. */
static inline bool gc_sizer_may_fit(const gc_sizer *sizer, size_t bytes) {
    return sizer->needed + bytes <= sizer->budget->limit;
}

/* Young garbage never fills the old space, so a collector with generations would never find that
   the old data has died. This says when to look all the same. */
static inline bool gc_sizer_wants_trace(const gc_sizer *sizer, uint64_t allocated_bytes) {
    return allocated_bytes >= sizer->trace_at;
}

#endif
