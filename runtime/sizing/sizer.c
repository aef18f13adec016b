#include "runtime/sizing/sizer.h"

#include <math.h>

#include "runtime/base/limits.h"

#define FIRST_GROWING_HEAP (8 * GC_MIB)
/* A heap that has grown by less is not traced merely in the hope of shrinking it. */
#define WORTH_A_TRACE (16 * GC_MIB)
#define NEVER UINT64_MAX

enum {
    /* Of a cgroup's memory, the heap leaves this share for stacks, code and malloc. */
    SHARE_FOR_THE_PROGRAM = 4,
    /* Whatever the policy says, the room is at least these shares of the live and the held bytes.
     */
    LEAST_SHARE_OF_LIVE = 16,
    LEAST_SHARE_OF_HELD = 8,
    /* A heap grows anyway if it filled up when under this share of its room had been allocated. */
    LEAST_PROGRESS = 5,
    /* In heap sizes allocated. At the default factor, traces that are asked for this rarely cost a
       twenty-fourth of what a collector without generations spends. */
    LONGEST_TRACE_PERIOD = 16,
};

/* ---- The bounds ---- */

void gc_sizer_init(gc_sizer *sizer) {
    *sizer = (gc_sizer){.usual = &gc_proportional_sizing, .trace_at = NEVER};
    gc_sizing_choice_init(&sizer->choice);
    pthread_mutex_init(&sizer->lock, NULL);
}

void gc_sizer_destroy(gc_sizer *sizer) {
    gc_sizing_choice_destroy(&sizer->choice);
    pthread_mutex_destroy(&sizer->lock);
}

static size_t usable_memory(void) {
    size_t group = gc_read_cgroup_limits("").memory;
    return gc_min(gc_physical_memory(), group - group / SHARE_FOR_THE_PROGRAM);
}

void gc_sizer_start(gc_sizer *sizer, gc_budget *budget, size_t *initial, size_t *limit) {
    gc_sizing_choice *choice = &sizer->choice;
    size_t addresses = gc_usable_addresses();
    sizer->ceiling = usable_memory();
    if (!gc_chosen_policy(choice)) {
        bool is_fixed = *limit && (!*initial || *initial == *limit);
        gc_choose_policy(choice, is_fixed ? &gc_fixed_sizing : sizer->usual);
    }
    bool is_fixed = gc_chosen_policy(choice) == &gc_fixed_sizing;
    if (!*limit && is_fixed) *limit = *initial;
    if (!*limit) {
        size_t allowed = gc_min(sizer->ceiling, addresses / GC_ADDRESS_SHARE) / GC_PAGE * GC_PAGE;
        *limit = gc_max(allowed, *initial ? *initial : GC_MIB);
    }
    if (is_fixed) *initial = *limit;
    if (!*initial) *initial = gc_min(FIRST_GROWING_HEAP, *limit);

    gc_budget_init(budget, *initial, *limit);
    budget->addresses = addresses;
    sizer->budget = budget;
    sizer->wanted = sizer->room = sizer->least = *initial;
    sizer->time_at_trace = gc_now();
}

/* ---- After a trace, under the lock ---- */

static size_t ask_policy(gc_sizer *sizer, const gc_trace_result *trace) {
    uint64_t now = gc_now(), elapsed = now - sizer->time_at_trace;
    gc_sizing_facts facts = {
        .live_bytes = (double)(trace->live_bytes + trace->root_bytes),
        .consumed_bytes =
            (double)gc_min(trace->allocated_bytes - sizer->allocated_at_trace, sizer->room),
        .program_seconds = (double)(elapsed - gc_min(elapsed, trace->pause_ns)) / 1e9,
        .trace_seconds = (double)(trace->pause_ns + atomic_exchange(&sizer->work_ns, 0)) / 1e9,
    };
    sizer->time_at_trace = now;
    void *state = sizer->choice.tables.items[sizer->choice.chosen].values;
    double size = gc_chosen_policy(&sizer->choice)->size(state, &facts);
    return (size_t)fmin(fmax(size, 0), (double)GC_OPTION_MOST);
}

static void choose_size(gc_sizer *sizer, const gc_trace_result *trace) {
    size_t live = trace->live_bytes, held = trace->held_bytes, size = ask_policy(sizer, trace);
    size_t least_room = live / LEAST_SHARE_OF_LIVE + held / LEAST_SHARE_OF_HELD;
    size_t taken = live + held + trace->reserve_bytes;
    size = gc_min(size + held + trace->reserve_bytes, sizer->ceiling);
    size = gc_round_up(gc_max(size, taken + least_room), GC_PAGE);
    size = gc_min(gc_max(size, sizer->least), sizer->budget->limit);
    sizer->wanted = size;
    sizer->room = gc_max(size - gc_min(size, taken), least_room);
    sizer->needed = live + held;
}

/* Live bytes miss what a collector loses to fragmentation and headers. */
static bool is_starved(const gc_sizer *sizer, const gc_trace_result *trace) {
    const gc_budget *budget = sizer->budget;
    return trace->was_full && budget->charged > budget->size / 2 &&
           trace->allocated_bytes - sizer->allocated_at_trace < sizer->room / LEAST_PROGRESS;
}

/* Half of the room stays free even if fragmentation has taken more than that. */
static void shrink(gc_sizer *sizer) {
    gc_budget *budget = sizer->budget;
    gc_budget_shrink_to(budget, gc_max(sizer->wanted, budget->charged + sizer->room / 2));
}

/* Each trace that finds the heap still in use doubles the wait for the next. */
static void schedule_trace(gc_sizer *sizer, size_t old_size) {
    size_t size = sizer->budget->size;
    bool is_shrinking = size < old_size / 2 || gc_budget_awaits_trace(sizer->budget);
    uint64_t period = is_shrinking ? 0 : 2 * sizer->trace_period;
    sizer->trace_period = gc_min(gc_max(period, size), LONGEST_TRACE_PERIOD * size);
    sizer->trace_at = is_shrinking || size > sizer->least + WORTH_A_TRACE
                          ? sizer->allocated_at_trace + sizer->trace_period
                          : NEVER;
}

void gc_sizer_resize(gc_sizer *sizer, const gc_trace_result *trace) {
    gc_budget *budget = sizer->budget;
    pthread_mutex_lock(&sizer->lock);
    size_t old_size = budget->size;
    bool starved = is_starved(sizer, trace);
    choose_size(sizer, trace);
    sizer->allocated_at_trace = trace->allocated_bytes;
    if (starved && sizer->wanted <= old_size) gc_budget_grow(budget, 0);
    gc_budget_grow_to(budget, sizer->wanted);
    if (!starved && !trace->only_growth) shrink(sizer);
    if (!trace->only_growth) gc_budget_note_trace(budget);
    schedule_trace(sizer, old_size);
    pthread_mutex_unlock(&sizer->lock);
}

void gc_sizer_settle(gc_sizer *sizer) {
    if (sizer->budget->size <= sizer->wanted) return;
    pthread_mutex_lock(&sizer->lock);
    /* Before the first trace only the collector can have grown the heap, and it has its reasons. */
    if (sizer->trace_period) shrink(sizer);
    pthread_mutex_unlock(&sizer->lock);
}
