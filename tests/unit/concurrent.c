/* A collector that never stops the world goes on while one thread is blocked or slow to answer. */
#include <semaphore.h>

#include "plans/kit.h"

enum { BODY = 1000 };

static void require_concurrent(void) {
    if (gc_stops_world()) skip();
}

static void require_local_objects(void) {
    if (!gc_collector.tenure) skip();
}

/* Allocates objects that outlive their youth and then die. */
static void allocate_middle_aged(gc_mutator *m, gc_ref *ring, size_t bytes) {
    for (size_t i = 0; i < bytes / BODY; i++) {
        gc_ref obj = gc_alloc(m, 0, 0, BODY);
        assert_non_null(obj);
        gc_store(m, *ring, i % gc_ref_count(*ring), obj);
    }
}

typedef struct {
    sem_t ready, go;
    bool blocks; /* or else it just reaches no safepoint */
} sleeper;

static gc_ref hold_young_and_wait(gc_mutator *m, UNUSED gc_ref arg, void *data) {
    sleeper *s = data;
    gc_ref box = new_box(m, 42);
    gc_frame frame;
    gc_frame_push(m, &frame, &box, 1);
    if (s->blocks) gc_blocking_begin(m);
    sem_post(&s->ready);
    while (sem_wait(&s->go)) continue;
    if (s->blocks) gc_blocking_end(m);
    gc_frame_pop(m, &frame);
    return box;
}

static gc_thread *start_sleeper(gc_mutator *m, sleeper *s, bool blocks) {
    s->blocks = blocks;
    sem_init(&s->ready, 0, 0);
    sem_init(&s->go, 0, 0);
    gc_thread *thread = gc_spawn(m, GC_GLOBAL, hold_young_and_wait, NULL, s);
    while (sem_wait(&s->ready)) continue;
    return thread;
}

static void finish_sleeper(gc_mutator *m, sleeper *s, gc_thread *thread) {
    sem_post(&s->go);
    assert_int_equal(unbox(gc_join(m, thread)), 42);
}

/* Four times the heap cannot be allocated unless whole cycles pass while the thread sleeps. */
HEAP_TEST(a_thread_blocked_for_whole_cycles_delays_nobody, "heap=8M,verify=on") {
    require_concurrent();
    sleeper s;
    gc_thread *thread = start_sleeper(m, &s, true);
    roots[0] = gc_alloc(m, 0, 1000, 0);
    allocate_middle_aged(m, roots, 32 * GC_MIB);
    finish_sleeper(m, &s, thread);
}

static uint64_t longest_pause(const event_log *log, const char *cause) {
    uint64_t longest = 0;
    EACH_RECORD(pause, log, LOG_PAUSE) {
        if (!strcmp(pause->name, cause)) longest = gc_max(longest, pause->a);
    }
    return longest;
}

static bool world_was_stopped(const event_log *log) {
    EACH_RECORD(pause, log, LOG_PAUSE) {
        if (pause->b) return true;
    }
    return false;
}

/* A cycle starts when half of a heap of 32M is used. */
static void allocate_until_a_cycle_starts(world *w) {
    w->roots[0] = gc_alloc(w->m, 0, 4000, 0);
    while (is_idle(w->m)) {
        allocate_middle_aged(w->m, w->roots,
                             gc_budget_room(&w->heap->budget) > 14 * GC_MIB ? 4 * GC_MIB : 0);
        gc_sleep(w->m, 100000);
    }
}

/* The cycle cannot get past its first handshake. */
LOG_TEST(threads_slow_down_but_go_on_while_one_is_slow_to_answer) {
    require_local_objects();
    world *w = open_logged_world(log, "heap=32M");
    sleeper s;
    gc_thread *thread = start_sleeper(w->m, &s, false);
    allocate_until_a_cycle_starts(w);
    /* The pace allowed falls as the cycle ages: make it one that even a slow machine exceeds. */
    gc_sleep(w->m, 100000000);
    while (gc_budget_room(&w->heap->budget) > GC_MIB)
        for (size_t i = 0; i < 100; i++) assert_non_null(gc_alloc_pinned(w->m, 0, 0, BODY));
    assert_string_equal(gc_phase(w->m), gc_collector.phases[0]);
    assert_true(gc_get_stats(w->m).allocated_bytes > 25 * GC_MIB);

    finish_sleeper(w->m, &s, thread);
    while (!is_idle(w->m)) gc_sleep(w->m, 100000);
    end_log(log);
    assert_true(log_count(log, LOG_PAUSE, "pace") > 0);
    assert_int_equal(log_count(log, LOG_PAUSE, "stall"), 0);
    assert_false(world_was_stopped(log));
}

/* The array is a fifth of the free memory, and a cycle that is 200 ms old is taken to need 50 more.
   So the thread owes 10 ms, less a credit of 2. A slow machine only makes the nap longer. */
LOG_TEST(a_large_object_is_paid_for_in_full_before_it_is_made) {
    require_local_objects();
    world *w = open_logged_world(log, "heap=32M");
    sleeper s;
    gc_thread *thread = start_sleeper(w->m, &s, false);
    allocate_until_a_cycle_starts(w);
    gc_sleep(w->m, 200000000);
    assert_non_null(gc_alloc(w->m, 0, 0, gc_budget_room(&w->heap->budget) / 4));

    finish_sleeper(w->m, &s, thread);
    end_log(log);
    assert_true(longest_pause(log, "pace") >= 7000000);
}
