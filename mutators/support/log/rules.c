#include "../clock.h"
#include "log.h"

#include <inttypes.h>
#include <string.h>

static void require_times_of_the_run(const event_log *log) {
    uint64_t origin = log_first(log, LOG_ORIGIN, NULL)->a, now = clock_ns(CLOCK_MONOTONIC);
    for (const log_record *record = log->records; record < log->records + log->count; record++) {
        bool is_interval = record->kind == LOG_PAUSE || record->kind == LOG_PHASE;
        LOG_REQUIRE(record->time >= origin && record->time <= now &&
                        (!is_interval || record->a <= now - record->time),
                    "a record of kind %d ('%s') has a time outside the run", record->kind,
                    record->name);
        LOG_REQUIRE(!is_interval || *record->name, "a pause or a phase has no name");
    }
}

/* An interval is written when it ends, so those of one thread are in the order of time. */
static void require_in_sequence(const event_log *log, const log_record *start, log_kind kind) {
    uint64_t free_from = start->time;
    for (const log_record *next = NULL; (next = log_next(log, next, kind, start->thread));) {
        LOG_REQUIRE(next->time >= free_from, "the %s '%s' of thread %u overlaps an earlier one",
                    kind == LOG_PAUSE ? "pause" : "phase", next->name, start->thread);
        free_from = log_end_of(next);
    }
}

static void require_phases_in_pauses(const event_log *log, uint32_t thread) {
    const log_record *pause = log_next(log, NULL, LOG_PAUSE, thread);
    for (const log_record *phase = NULL; (phase = log_next(log, phase, LOG_PHASE, thread));) {
        while (pause && log_end_of(pause) < log_end_of(phase))
            pause = log_next(log, pause, LOG_PAUSE, thread);
        LOG_REQUIRE(pause && pause->time <= phase->time,
                    "thread %u did the phase '%s' outside any pause of its own", thread,
                    phase->name);
        LOG_REQUIRE(pause->time + pause->b <= phase->time,
                    "the phase '%s' began before the other threads had stopped", phase->name);
    }
}

static void require_whole_threads(const event_log *log, uint64_t allocated) {
    EACH_RECORD(start, log, LOG_THREAD_START) {
        const log_record *end = log_next(log, start, LOG_THREAD_END, start->thread);
        LOG_REQUIRE(start->thread && end, "thread %u starts and never ends", start->thread);
        require_in_sequence(log, start, LOG_PAUSE);
        require_in_sequence(log, start, LOG_PHASE);
        require_phases_in_pauses(log, start->thread);
    }
    LOG_REQUIRE(log_count(log, LOG_THREAD_START, NULL) == log_count(log, LOG_THREAD_END, NULL),
                "a thread ends that never started");
    uint64_t by_threads = log_sum(log, LOG_THREAD_END, NULL);
    LOG_REQUIRE(by_threads == allocated,
                "its threads allocated %" PRIu64 " bytes, but its end record has %" PRIu64,
                by_threads, allocated);
    EACH_RECORD(pause, log, LOG_PAUSE) {
        LOG_REQUIRE(pause->thread, "the pause '%s' is of no mutator", pause->name);
        LOG_REQUIRE(pause->b <= pause->a, "the pause '%s' is shorter than its wait for the others",
                    pause->name);
    }
}

/* A concurrent cycle may be at any point when the log ends. */
static void require_whole_collections(const event_log *log, uint64_t allocated) {
    size_t begun = log_count(log, LOG_HEAP, "before"), ended = log_count(log, LOG_HEAP, "after");
    size_t collections = log_count(log, LOG_COLLECTION, NULL);
    LOG_REQUIRE(begun >= collections && collections >= ended && begun <= ended + 1,
                "%zu collections have %zu heap records 'before' and %zu 'after'", collections,
                begun, ended);
    EACH_RECORD(collection, log, LOG_COLLECTION) {
        LOG_REQUIRE(!strcmp(collection->name, "minor") || !strcmp(collection->name, "full"),
                    "a collection is of the kind '%s'", collection->name);
        LOG_REQUIRE(collection->a <= allocated,
                    "a collection came after %" PRIu64 " bytes, of %" PRIu64 " in all",
                    collection->a, allocated);
    }
}

void log_require_well_formed(const event_log *log) {
    size_t ends = log_count(log, LOG_END, NULL);
    LOG_REQUIRE(ends == 1, "it has %zu end records", ends);
    uint64_t allocated = log_first(log, LOG_END, NULL)->b;
    require_times_of_the_run(log);
    require_whole_threads(log, allocated);
    require_whole_collections(log, allocated);
}
