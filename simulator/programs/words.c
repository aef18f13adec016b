/* Threads that update one word at once. The machine never lets a distant time-out come early, so
   after a second's sleep the other threads have gone as far as they can. */
#include "players.h"
#include "runtime/weak/backlog.h"

/* ---- Counts ---- */

static gc_root *shared_root;
static atomic_uint takers;

static void count_everywhere(gc_mutator *m, player *self) {
    gc_root_retain(m, shared_root);
    takers += gc_root_take(m, shared_root) != NULL;
    gc_set_starving(m, true);
    gc_monitor_enter(m, self->object);
    gc_monitor_exit(m, self->object);
    gc_set_starving(m, false);
}

void racing_counts(gc_mutator *m, gc_ref *r) {
    gc_heap *heap = heap_of(m);
    player rivals[] = {{.play = count_everywhere}, {.play = count_everywhere}};
    shared_root = gc_root_new(m, r[0] = new_object(m, 0, 0));
    unsigned processors = heap->processors;
    heap->processors = 1; /* or they would spin, and the steps after a spin are not preempted */
    gc_monitor_enter(m, r[0]);
    for (size_t i = 0; i < COUNT(rivals); i++) start_player(m, GC_GLOBAL, &rivals[i], r[0]);
    gc_sleep(m, SECOND);
    heap->processors = processors;
    EXPECT(shared_root->count == 3, "a persistent root lost a count");
    EXPECT(takers == 1, "two threads took one value out of a persistent root");
    EXPECT(heap->weak->finalizers.starving == 2, "a starving thread was not counted");
    EXPECT(gc_get_monitor_stats(m).contended_enters == 2, "a contended enter was not counted");
    gc_monitor_exit(m, r[0]);
    join_players(m, rivals, COUNT(rivals));
}

/* ---- A header ---- */

static void wait_for_notice(gc_mutator *m, player *self) {
    gc_monitor_enter(m, self->object);
    gc_monitor_wait(m, self->object, GC_FOREVER);
    gc_monitor_exit(m, self->object);
}

static void flip_collectors_bits(gc_mutator *m, player *self) {
    (void)m;
    __atomic_fetch_xor(&self->object->state, GC_STATE_COLLECTOR, __ATOMIC_RELAXED);
}

/* One thread stands in for a marker or a barrier. No collection comes before the bits are back. */
void monitor_and_header(gc_mutator *m, gc_ref *r) {
    player waiter = {.play = wait_for_notice}, marker = {.play = flip_collectors_bits};
    start_player(m, GC_GLOBAL, &waiter, r[0] = gc_alloc_pinned(m, 0, 0, 0));
    gc_sleep(m, SECOND);
    uint32_t bits = gc_state(r[0]) & GC_STATE_COLLECTOR;
    start_player(m, GC_GLOBAL, &marker, r[0]);
    gc_monitor_enter(m, r[0]);
    gc_monitor_notify(m, r[0]);
    gc_monitor_exit(m, r[0]);
    join_players(m, &waiter, 1);
    join_players(m, &marker, 1);
    flip_collectors_bits(m, &marker);
    EXPECT((gc_state(r[0]) & GC_STATE_COLLECTOR) == bits,
           "a monitor undid a change to the collector's bits of its header");
}

/* ---- A parked thread's state ---- */

static void park_until_permitted(gc_mutator *m, player *self) {
    if (!gc_park(m, gc_deadline(self->ns))) gc_park(m, GC_FOREVER);
}

void deadline_and_wake_up(gc_mutator *m, gc_ref *r) {
    player sleeper = {park_until_permitted, .ns = MILLISECOND / 2};
    cue(m, GC_LOCAL, &sleeper, r[0]);
    gc_unpark(sleeper.thread);
    join_players(m, &sleeper, 1);
}

void park_and_wake_up(gc_mutator *m, gc_ref *r) {
    player sleeper = {park_until_permitted, .ns = GC_FOREVER};
    start_player(m, GC_GLOBAL, &sleeper, r[0]);
    gc_unpark(sleeper.thread);
    join_players(m, &sleeper, 1);
}
