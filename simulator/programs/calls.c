#include "calls.h"

#include <stdlib.h>
#include <string.h>

/* In memory accesses. */
enum {
    OUTSIDE_PAUSES = 1000,    /* for getting in and out of a pause, and for logging it */
    OUTSIDE_PHASES = 4000,    /* for flushing the threads and resizing the heap, too */
    OF_AN_ALLOCATION = 16000, /* for finding a buffer and zeroing it */
};

void reject_log(const char *message) { sim_end(SIM_FAILED, "%s", message); }

void begin_call(timed_calls *calls, const char *name, size_t bytes) {
    if (calls->count == calls->capacity) {
        calls->capacity = 2 * calls->capacity + KIB;
        calls->all = realloc(calls->all, calls->capacity * sizeof *calls->all);
    }
    sim_note_progress();
    calls->all[calls->count] = (timed_call){name, bytes, .start = sim_read_clocks()};
}

void end_call(timed_calls *calls) { calls->all[calls->count++].end = sim_read_clocks(); }

static uint64_t accesses_in(uint64_t ns) { return ns / sim_access_ns(); }
static uint64_t excess(uint64_t amount, uint64_t most) { return amount > most ? amount - most : 0; }

/* The accesses that the call cannot have needed for itself. */
static uint64_t work_for_collector(const timed_call *call) {
    return excess(accesses_in(call->end.worked - call->start.worked),
                  call->bytes ? OF_AN_ALLOCATION + call->bytes / 8 : 0);
}

/* ---- Pauses ---- */

static void expect_paused(const timed_call *call, uint64_t paused, bool is_strict) {
    uint64_t worked = is_strict || !call->bytes ? work_for_collector(call) : 0;
    uint64_t waited = accesses_in(call->end.waited - call->start.waited);
    LOG_REQUIRE(worked + waited <= paused + OUTSIDE_PAUSES,
                "a call of %s made %" PRIu64 " memory accesses for the collector and waited for "
                "the time of %" PRIu64 ", but its pauses last for only %" PRIu64,
                call->name, worked, waited, paused);
}

void expect_calls_in_pauses(const event_log *log, uint32_t thread, const timed_calls *calls,
                            bool is_strict) {
    const log_record *pause = log_next(log, NULL, LOG_PAUSE, thread);
    for (const timed_call *call = calls->all; call < calls->all + calls->count; call++) {
        uint64_t paused = 0, waits = 0;
        for (; pause && pause->time < call->end.now;
             pause = log_next(log, pause, LOG_PAUSE, thread)) {
            if (log_end_of(pause) <= call->start.now) continue;
            LOG_REQUIRE(pause->time >= call->start.now && log_end_of(pause) <= call->end.now,
                        "the pause '%s' of thread %u takes in time when the program was running",
                        pause->name, thread);
            paused += pause->a;
            waits += !strcmp(pause->name, "wait");
        }
        LOG_REQUIRE(!is_strict || waits <= call->end.turns - call->start.turns,
                    "a call of %s logged a wait in which no other thread ran", call->name);
        expect_paused(call, accesses_in(paused), is_strict);
    }
}

/* ---- Phases ---- */

static uint64_t most_of(uint64_t work) { return excess(work - work / 8, OUTSIDE_PHASES); }

/* A mutator that does the work of a collector thread may log it as that thread's. */
static uint64_t time_of_phases_in(const timed_call *call, const event_log *log, uint32_t thread) {
    uint64_t sum = 0;
    EACH_RECORD(phase, log, LOG_PHASE) {
        bool is_inside = phase->time >= call->start.now && log_end_of(phase) <= call->end.now;
        if (is_inside && (phase->thread == thread || !phase->thread)) sum += phase->b;
    }
    return sum;
}

uint64_t expect_calls_in_phases(const event_log *log, uint32_t thread, const timed_calls *calls) {
    uint64_t total = 0;
    for (const timed_call *call = calls->all; call < calls->all + calls->count; call++) {
        uint64_t work = work_for_collector(call);
        if (!most_of(work)) continue;
        uint64_t in_phases = accesses_in(time_of_phases_in(call, log, thread));
        LOG_REQUIRE(in_phases >= most_of(work),
                    "a call of %s made %" PRIu64 " memory accesses for the collector, but only "
                    "%" PRIu64 " in a phase",
                    call->name, work, in_phases);
        total += work - OUTSIDE_PHASES;
    }
    return total * sim_access_ns();
}

/* A slice may be charged for all its length, although its thread was preempted. */
void expect_time_in_phases(const event_log *log, uint64_t collecting_ns) {
    uint64_t logged = 0, of_process = log_first(log, LOG_END, NULL)->a;
    EACH_RECORD(phase, log, LOG_PHASE) logged += phase->b;
    LOG_REQUIRE(accesses_in(logged) >= most_of(accesses_in(collecting_ns)) &&
                    logged <= 2 * of_process,
                "its phases have %" PRIu64 " ns of processor time, but collecting took %" PRIu64
                ", and the process %" PRIu64,
                logged, collecting_ns, of_process);
}
