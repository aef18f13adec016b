/* The event log of each scene is compared with what its actors saw. The clock moves with the memory
   accesses, so they know exactly how long they were held up. */
#include "scenes.h"
#include "support/clock.h"

#include <stdlib.h>
#include <string.h>

/* Returns how long the threads that are not actors worked. */
static uint64_t record(const scene *s, const char *options, event_log *log, actor *actors) {
    char all[2 * OPTIONS_SIZE], error[512];
    snprintf(all, sizeof all, "workers=1,cpus=2,%s,threads=native,initial-heap=%zu,heap=%zu,%s",
             options, s->heap_size, s->heap_size, log->option);
    uint64_t others_before = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - sim_read_clocks().worked;
    gc_heap *heap = gc_heap_create(all, error, sizeof error);
    if (!heap) sim_end(SIM_REFUSED, "%s", error);
    play(s, heap, actors);
    gc_heap_destroy(heap);
    uint64_t others = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - sim_read_clocks().worked - others_before;
    for (size_t i = 1; i < MOST_ACTORS; i++) others -= actors[i].worked_ns;
    return others;
}

static void expect_survivors_counted(const event_log *log, const actor *lead, uint64_t heap_size) {
    EACH_RECORD(collection, log, LOG_COLLECTION) {
        bool saw_them = !strcmp(collection->name, "full") && collection->time > lead->lasting_since;
        LOG_REQUIRE(collection->b <= heap_size &&
                        (!saw_them || collection->b >= lead->lasting_bytes),
                    "%" PRIu64 " bytes survived a %s collection, of a heap of %" PRIu64
                    " in which at least %" PRIu64 " were reachable",
                    collection->b, collection->name, heap_size, saw_them ? lead->lasting_bytes : 0);
    }
}

/* A thread that is not stopped for a collection may have a nursery that it has yet to report. */
static void expect_allocation_counted(const event_log *log, const actor *lead, uint64_t heap_size) {
    const timed_call *call = lead->calls.all, *end = call + lead->calls.count;
    uint64_t allocated = 0;
    EACH_RECORD(collection, log, LOG_COLLECTION) {
        for (; call + 1 < end && call->end.now < collection->time; call++) allocated += call->bytes;
        uint64_t unreported = collection->thread == 1 ? 0 : heap_size / 8;
        LOG_REQUIRE(collection->a + unreported >= allocated,
                    "a collection came after %" PRIu64 " bytes were allocated, but says %" PRIu64,
                    allocated, collection->a);
    }
}

/* With `seen`, the collector has a listing, and is held to more than every collector must be. */
static void check_scene(const scene *s, const char *options, log_listing *seen) {
    actor actors[MOST_ACTORS] = {0};
    event_log log;
    log_prepare(&log);
    uint64_t collecting_ns = record(s, options, &log, actors);
    LOG_REQUIRE(log_read(&log), "it is empty");
    log_require_well_formed(&log);
    expect_survivors_counted(&log, &actors[0], s->heap_size);
    if (seen) expect_allocation_counted(&log, &actors[0], s->heap_size);
    for (uint32_t i = 0; i < MOST_ACTORS; i++) {
        expect_calls_in_pauses(&log, i + 1, &actors[i].calls, seen);
        if (seen) collecting_ns += expect_calls_in_phases(&log, i + 1, &actors[i].calls);
        free(actors[i].calls.all);
    }
    if (seen) {
        expect_time_in_phases(&log, collecting_ns);
        log_describe(&log, seen);
    }
    log_free(&log);
}

static void check_scenes(const char *options, log_listing *seen) {
    for (const scene *s = scenes; s->heap_size; s++) check_scene(s, options, seen);
}

void pauses_are_logged(gc_mutator *m, gc_ref *r) {
    (void)m, (void)r;
    check_scenes(options_of_program(), NULL);
}

/* After each line `options ...` of the listing, the scenes are played again. */
void listed_records(gc_mutator *m, gc_ref *r) {
    (void)m, (void)r;
    log_listing listing = log_read_listing(), seen = {0};
    const char *options = "";
    for (size_t i = 0; i < listing.count; i++) {
        const char *line = listing.lines[i];
        if (!strncmp(line, "options ", strlen("options "))) {
            options = line + strlen("options ");
            seen.count = 0;
            continue;
        }
        if (!seen.count) check_scenes(options, &seen);
        log_require_seen(&seen, line, options);
    }
    free(listing.lines);
    free(seen.lines);
}
