/* Programs that try the cycles which run between their steps. Any other collector passes them. */
#include "kit.h"
#include "support/immediate.h"

#include <string.h>

static bool is_idle(gc_mutator *m) { return !strcmp(gc_phase(m), "idle"); }

/* Or through the whole cycle, if that has no such phase. */
static void step_to(gc_mutator *m, const char *phase) {
    do gc_step(m);
    while (!is_idle(m) && strcmp(gc_phase(m), phase) != 0);
}

/* ---- A load barrier races with another, and with a store ---- */

static gc_ref load(gc_mutator *m, gc_ref holder, void *data) {
    (void)data;
    return gc_atomic_load(m, holder, 0);
}

static gc_ref load_and_overwrite(gc_mutator *m, gc_ref holder, void *data) {
    (void)data;
    gc_ref old = gc_atomic_load(m, holder, 0);
    gc_atomic_store(m, holder, 0, immediate(1));
    return old;
}

/* Objects move in the last phase, if they move beside the program at all. */
void loads_while_moving(gc_mutator *m, gc_ref *r) {
    r[0] = new_object(m, 0, 8);
    extend_list(m, &r[0], 1, 1, 0);
    gc_publish(m);
    step_to(m, last_phase());
    gc_thread *loader = gc_spawn(m, GC_LOCAL, load, r[0], NULL);
    r[1] = gc_join(m, gc_spawn(m, GC_LOCAL, load_and_overwrite, r[0], NULL));
    r[2] = gc_join(m, loader);
    EXPECT(r[2] == r[1] || r[2] == immediate(1),
           "two threads loaded different copies of an object");
    EXPECT(gc_load(m, r[0], 0) == immediate(1), "a load undid another thread's store");
}

/* ---- The marker writes to a header while a thread does ---- */

enum { CHILDREN = 4 };

static gc_ref hash_children(gc_mutator *m, gc_ref parent, void *data) {
    gc_frame frame;
    gc_frame_push(m, &frame, &parent, 1);
    for (size_t i = 0; i < CHILDREN; i++)
        ((uint64_t *)data)[i] = gc_identity_hash(m, gc_load(m, parent, i));
    gc_frame_pop(m, &frame);
    return NULL;
}

void hashes_while_marking(gc_mutator *m, gc_ref *r) {
    r[0] = new_object(m, CHILDREN, 0);
    for (size_t i = 0; i < CHILDREN; i++) {
        r[1] = new_object(m, 1, 0);
        gc_store(m, r[0], i, r[1]);
    }
    r[1] = NULL;
    step_to(m, "mark");
    uint64_t during[CHILDREN], after[CHILDREN];
    gc_thread *hasher = gc_spawn(m, GC_LOCAL, hash_children, r[0], during);
    while (!is_idle(m)) gc_step(m);
    gc_join(m, hasher);
    hash_children(m, r[0], after);
    EXPECT(!memcmp(during, after, sizeof after), "a hash that was taken during marking was lost");
}

/* ---- A steady program never waits for a whole collection ---- */

enum { LIVE = 60000, RING = 256, RING_BYTES = 1000 };

static uint64_t own_work(void) { return sim_read_clocks().worked / sim_access_ns(); }

/* The objects live long enough to grow old, and name themselves so that counting frees none. */
static uint64_t work_of_longest_allocation(gc_mutator *m, gc_ref *r) {
    uint64_t longest = 0;
    for (size_t i = 0; i < accounts_of(m).size / 4 * 5 / RING_BYTES; i++) {
        uint64_t start = own_work();
        r[2] = new_object(m, 1, RING_BYTES);
        if (own_work() - start > longest) longest = own_work() - start;
        gc_store(m, r[2], 0, r[2]);
        gc_store(m, r[1], i % RING, r[2]);
    }
    return longest;
}

void steady_cycles(gc_mutator *m, gc_ref *r) {
    if (!strcmp(last_phase(), "idle")) return;
    extend_list(m, &r[0], LIVE, 1, 0);
    r[1] = new_object(m, RING, 0);
    uint64_t start = sim_work();
    gc_collect(m, GC_FULL);
    uint64_t whole = sim_work() - start, longest = work_of_longest_allocation(m, r);

    /* A collector may use its phases only for larger heaps. A step tells, and comes last because a
       collector's own thread rests after it. */
    gc_collect(m, GC_FULL);
    gc_step(m);
    EXPECT_THRIFT(is_idle(m) || longest < whole / 4 * 3,
                  "an allocation in a steady program made %" PRIu64 " memory accesses, and a full "
                  "collection %" PRIu64,
                  longest, whole);
}
