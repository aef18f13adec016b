#include "search.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

static const outcome *failure_of(schedule *s, const outcome *o) {
    if (o->verdict == SIM_PASSED) return NULL;
    adopt_switches(s, o);
    return o;
}

static const outcome *try_sample(schedule *s, const void *bounds) {
    const sample *wanted = bounds;
    uint64_t steps = 1;
    for (uint64_t i = 0; i < wanted->count; i++) {
        strategy how = {.kind = !i      ? FOLLOW
                                : i % 2 ? PCT_BY_SITE
                                        : PCT,
                        .seed = checksum_mix(wanted->seed, i),
                        .changes = 1 + (unsigned)(i / 2 % 4),
                        .steps = steps};
        const outcome *o = run_apart(s, how);
        if (failure_of(s, o)) return o;
        steps = i ? (steps + o->steps + 1) / 2 : o->steps + 1;
    }
    return NULL;
}

const outcome *search_at_random(schedule *s, uint64_t seed, uint64_t count) {
    sample wanted = {seed, count};
    s->switch_count = 0;
    if (count > 1 && passes_in_one_process(try_sample, s, &wanted)) return NULL;
    return try_sample(s, &wanted);
}

/* ---- Preemption bounding (Musuvathi and Qadeer, PLDI 2007) ----

   A schedule is its list of unusual switches, so each is reached once: from the schedule that lacks
   its last switch. */

#define NO_LAST_RUN UINT64_MAX
static uint64_t last_run;
static size_t most_switches;
static bool has_left_out_schedules; /* for having more switches than that */

static const outcome *explore(schedule *s, unsigned preemptions);

static const outcome *explore_each(schedule *s, sim_place place, sim_thread_set threads,
                                   unsigned preemptions) {
    if (s->switch_count == most_switches) {
        has_left_out_schedules |= threads != 0;
        return NULL;
    }
    for (; threads && runs_made < last_run; threads &= threads - 1) {
        s->switches[s->switch_count++] = (unusual_switch){place, __builtin_ctzll(threads)};
        const outcome *failure = explore(s, preemptions);
        if (failure) return failure;
        s->switch_count--;
    }
    return NULL;
}

static const outcome *explore(schedule *s, unsigned preemptions) {
    const outcome *o = run_apart(s, (strategy){.kind = FOLLOW_AND_LOOK});
    if (failure_of(s, o)) return o;
    size_t count = o->branch_count;
    if (count > MOST_BRANCHES && last_run != NO_LAST_RUN) count = MOST_BRANCHES;
    if (count > MOST_BRANCHES || s->switch_count == MOST_SWITCHES)
        refuse("the program has over %d steps with a choice, too many to try them all",
               MOST_BRANCHES);
    branch *branches = malloc(count * sizeof *branches + 1);
    if (!branches) refuse("the search has run out of memory");
    memcpy(branches, o->branches, count * sizeof *branches);
    const outcome *failure = NULL;
    for (const branch *b = branches; b < branches + count && !failure; b++) {
        failure = explore_each(s, b->place, b->at_no_cost, preemptions);
        if (!failure && preemptions)
            failure = explore_each(s, b->place, b->by_preemption, preemptions - 1);
    }
    free(branches);
    return failure;
}

/* The lower bounds go first. They cost little beside the last, and their failures are simpler. */
static const outcome *explore_up_to(schedule *s, const void *bound) {
    const outcome *failure = NULL;
    for (unsigned preemptions = 0; preemptions <= *(const unsigned *)bound && !failure;)
        failure = explore(s, preemptions++);
    return failure;
}

/* The free choices multiply: a collector's own thread offers one at every handshake. A search that
   may not finish must not spend all its runs on those that follow the first preemption. So it
   deepens by the number of switches of either kind, as delay bounding does (Emmi, Qadeer and
   Rakamaric, POPL 2011). */
static const outcome *explore_shallow_first(schedule *s, const void *bound) {
    for (most_switches = 1;; most_switches *= 2) {
        has_left_out_schedules = false;
        const outcome *failure = explore(s, *(const unsigned *)bound);
        if (failure || !has_left_out_schedules || runs_made >= last_run) return failure;
    }
}

const outcome *search_exhaustively(schedule *s, unsigned bound, uint64_t most_runs) {
    search_function *search = most_runs ? explore_shallow_first : explore_up_to;
    last_run = most_runs ? runs_made + most_runs : NO_LAST_RUN;
    most_switches = MOST_SWITCHES;
    s->switch_count = 0;
    return passes_in_one_process(search, s, &bound) ? NULL : search(s, &bound);
}

/* ---- Refusals ---- */

const outcome *search_refusals(schedule *s) {
    for (int onward = 0; onward < 2; onward++) {
        s->settings.keeps_refusing = onward;
        for (s->settings.refused_call = 1;; s->settings.refused_call++) {
            const outcome *o = run_apart(s, (strategy){.kind = FOLLOW});
            if (failure_of(s, o)) return o;
            if (!o->refused_a_call) break;
        }
    }
    return NULL;
}
