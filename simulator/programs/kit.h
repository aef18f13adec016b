/* What the programs are written with. */
#ifndef SIMULATOR_KIT_H
#define SIMULATOR_KIT_H

#include "program.h"
#include "support/pattern.h"

#include <gclab/lab.h>
#include <inttypes.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MILLISECOND UINT64_C(1000000)
#define EXPECT(condition, ...) ((condition) ? (void)0 : sim_end(SIM_FAILED, __VA_ARGS__))
#define EXPECT_THRIFT(condition, ...) ((condition) ? (void)0 : sim_end(SIM_WASTEFUL, __VA_ARGS__))

gc_heap *heap_of(gc_mutator *m);
const char *last_phase(void); /* of a cycle; "idle" if the collector lists none */

/* The heap's accounts, which are no part of the interface. */
typedef struct {
    size_t size, charged, resident;
} accounts;
accounts accounts_of(gc_mutator *m);
uint64_t profiled_requests(gc_mutator *m); /* with profile=on and an event log */

typedef struct {
    uint64_t copied_bytes, remembered_slots;
} counted_work;
counted_work work_counted_so_far(gc_mutator *m); /* with an event log, which has only the totals */

/* Whether a call gave a result. It may fail to only if the system has refused one. */
static inline bool obtained(const void *result, const char *call) {
    EXPECT(result || sim_has_refused(), "%s returned NULL, although little is reachable", call);
    return result;
}

/* ---- For the programs that are written in C ---- */

const char *options_of_program(void);                        /* for one that makes more heaps */
gc_ref new_object(gc_mutator *m, size_t refs, size_t bytes); /* [S] which must fit */
/* [S] Puts `count` such objects in front of the list in the root `*head`, linked by slot 0. */
void extend_list(gc_mutator *m, gc_ref *head, size_t count, size_t refs, size_t bytes);
void do_nothing(gc_mutator *m, gc_ref obj, void *data); /* a finalizer */
/* [S] Collects until all that is dead, and all that its finalizers needed, has gone. */
void collect_everything(gc_mutator *m);

/* Each has a file in workloads/schedules that says what it asks. `r` is ROOTS roots. */
enum { ROOTS = 4 };
typedef void cost_program(gc_mutator *m, gc_ref *r);
cost_program pauses_are_logged, listed_records, listed_counters;
cost_program busy_cpu, idle_cpus, awaited_descriptors, monitor_queues, finalizer_waits;
cost_program stops_and_handshakes, stop_and_signals, handshake_and_block, handshake_and_stop;
cost_program racing_counts, monitor_and_header, deadline_and_wake_up, park_and_wake_up;
cost_program dead_objects, dead_roots, dead_weak_entries, released_monitors, ended_threads;
cost_program cycle_ends, attach_beside_collections, slices_beside_collections, polled_monitor;
cost_program impossible_requests, refused_allocation, finalizable_garbage, charges_return,
    memory_is_counted;
cost_program hashes_are_charged, exhausted_heap;
cost_program loads_while_moving, hashes_while_marking, steady_cycles;

#endif
