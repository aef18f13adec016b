/* Stops and handshakes, with no collection behind them. While the runtime believes that it has a
   thread to itself, that thread must not be running. */
#include "players.h"

#include <sched.h>

static atomic_bool is_stopped;
static struct {
    atomic_bool is_answered_for;
    atomic_uint answers;
} threads[SIM_MOST_THREADS]; /* by their ids */

#define STATE_OF(m) threads[gc_thread_of(m)->id % SIM_MOST_THREADS]

static void use_the_heap(gc_mutator *m) {
    EXPECT(!is_stopped, "a thread ran while the world was stopped");
    EXPECT(!(m->signals & GC_SIGNAL_BLOCKED), "a thread that runs counts as blocked");
    EXPECT(!STATE_OF(m).is_answered_for, "a thread ran while a handshake was answered for it");
}

static void linger(uint64_t ns) { ns ? hog(ns) : (void)sched_yield(); }

static void stop_for(gc_mutator *m, player *self) {
    gc_stop_world(m);
    is_stopped = true;
    linger(self->ns);
    is_stopped = false;
    gc_resume_world(m, NULL);
}

static uint64_t answer_ns;

static void answer(gc_mutator *m) {
    STATE_OF(m).is_answered_for = true;
    linger(answer_ns);
    STATE_OF(m).answers++;
    STATE_OF(m).is_answered_for = false;
}

static void shake_hands(gc_mutator *m, gc_answer *how) {
    gc_blocking_begin(m);
    gc_handshake(heap_of(m), how);
    gc_blocking_end(m);
    use_the_heap(m);
}

/* ---- In a fixed order ---- */

static void just_run(gc_mutator *m, player *self) {
    (void)self;
    use_the_heap(m);
}

static void block_then_run(gc_mutator *m, player *self) {
    block_for(m, self);
    use_the_heap(m);
}

static void thread_starts_during_a_stop(gc_mutator *m) {
    player all[] = {{hog_for, .ns = 4 * MILLISECOND}, {stop_for, .ns = MILLISECOND}};
    cue(m, GC_GLOBAL, &all[0], NULL);
    start_players(m, GC_GLOBAL, &all[1], 1);
    gc_blocking_begin(m);
    hog(MILLISECOND);
    gc_mutator *newcomer = gc_attach(heap_of(m));
    expect_at(gc_now(), all[0].began + all[0].ns + all[1].ns, 0, "the start of a new thread");
    gc_detach(newcomer);
    gc_blocking_end(m);
    join_players(m, all, 2);
}

static void poll_until_answered(gc_mutator *m, player *self) {
    hog(self->ns);
    gc_safepoint(m);
    EXPECT(STATE_OF(m).answers == 1, "a safepoint did not answer a handshake");
    gc_safepoint(m);
    EXPECT(STATE_OF(m).answers == 1, "a handshake was answered twice");
    hog(self->ns);
}

static void block_until_answered(gc_mutator *m, player *self) {
    hog(self->ns);
    gc_blocking_begin(m);
    EXPECT(STATE_OF(m).answers == 1, "a thread blocked without answering a handshake");
    hog(self->ns);
    gc_blocking_end(m);
}

static void running_threads_answer(gc_mutator *m) {
    player pair[] = {{poll_until_answered, .ns = 4 * MILLISECOND},
                     {block_until_answered, .ns = 6 * MILLISECOND}};
    for (size_t i = 0; i < 2; i++) cue(m, GC_GLOBAL, &pair[i], NULL);
    shake_hands(m, answer);
    expect_at(gc_now(), pair[1].began + pair[1].ns, 0, "the end of a handshake");
    EXPECT(STATE_OF(m).answers == 1, "nobody answered for a blocked thread");
    EXPECT(!(m->signals & (GC_SIGNAL_CLAIMED | GC_SIGNAL_HANDSHAKE)), "a handshake left a signal");
    join_players(m, pair, 2);
}

static void sleep_then_stop(gc_mutator *m, player *self) {
    gc_sleep(m, self->ns);
    stop_for(m, self);
}

/* The newest thread is asked first. It wakes during its answer, with or without a stop to sit out,
   and the next to be asked ends meanwhile. */
static void threads_come_and_go_during_an_answer(gc_mutator *m, part *oldest) {
    player all[] = {{oldest, .ns = 4 * MILLISECOND},
                    {sleep_for, .ns = 2 * MILLISECOND + MOMENT},
                    {block_then_run, .ns = 3 * MILLISECOND}};
    for (size_t i = 0; i < COUNT(all); i++) {
        cue(m, GC_GLOBAL, &all[i], NULL);
        if (i == 1) gc_thread_detach(m, all[i].thread);
    }
    answer_ns = 8 * MILLISECOND;
    shake_hands(m, answer);
    join_players(m, &all[0], 1);
    join_players(m, &all[2], 1);
}

static gc_thread *leaver;

static void let_go_and_answer(gc_mutator *m) {
    if (gc_thread_of(m) == leaver) pthread_mutex_unlock(&heap_of(m)->world.turnstile);
    answer(m);
    EXPECT(!gc_thread_of(m)->ended, "a thread left while a handshake was answered for it");
}

/* The turnstile holds the thread up once it has blocked for the last time. */
static void thread_leaves_during_its_answer(gc_mutator *m) {
    player last = {.play = just_run};
    start_players(m, GC_GLOBAL, &last, 1);
    leaver = last.thread;
    pthread_mutex_lock(&heap_of(m)->world.turnstile);
    gc_sleep(m, MILLISECOND);
    shake_hands(m, let_go_and_answer);
    join_players(m, &last, 1);
}

void stops_and_handshakes(gc_mutator *m, gc_ref *r) {
    (void)r;
    if (heap_of(m)->scheduler) return; /* its timer would queue at the turnstile */
    thread_starts_during_a_stop(m);
    running_threads_answer(m);
    threads_come_and_go_during_an_answer(m, sleep_for);
    threads_come_and_go_during_an_answer(m, sleep_then_stop);
    thread_leaves_during_its_answer(m);
}

/* ---- In any order ---- */

/* Makes each change that a thread can make to its own signals. */
static void change_signals(gc_mutator *m, player *self) {
    (void)self;
    gc_signal(m, GC_SIGNAL_SLICE);
    gc_renew_slice(m);
    use_the_heap(m);
    gc_safepoint(m);
    use_the_heap(m);
    gc_yield(m);
    use_the_heap(m);
}

void stop_and_signals(gc_mutator *m, gc_ref *r) {
    (void)r;
    player pair[] = {{.play = change_signals}, {.play = stop_for}};
    start_players(m, GC_GLOBAL, pair, 2);
    join_players(m, pair, 2);
}

static atomic_bool hands_are_shaken;

static void expect_one_answer(gc_mutator *m) {
    EXPECT(STATE_OF(m).answers == 1, "a thread answered one handshake %u times",
           STATE_OF(m).answers);
}

static void run_until_shaken(gc_mutator *m, player *self) {
    (void)self;
    do {
        sched_yield();
        gc_safepoint(m);
        use_the_heap(m);
    } while (!hands_are_shaken);
    expect_one_answer(m);
}

/* Until the collector has asked everyone, and lingered over one answer. */
static void let_the_handshake_begin(void) {
    for (int i = 0; i < 2; i++) sched_yield();
}

static void block_until_shaken(gc_mutator *m, player *self) {
    gc_blocking_begin(m);
    let_the_handshake_begin();
    gc_blocking_end(m);
    use_the_heap(m);
    run_until_shaken(m, self);
}

static void stop_until_shaken(gc_mutator *m, player *self) {
    let_the_handshake_begin();
    stop_for(m, self);
    run_until_shaken(m, self);
}

/* Where a thread lets the others run, it is found running or blocked without a preemption. */
static void shake_hands_with(gc_mutator *m, part *older) {
    player pair[] = {{.play = older}, {.play = run_until_shaken}};
    start_players(m, GC_GLOBAL, pair, 2);
    gc_yield(m);
    shake_hands(m, answer);
    hands_are_shaken = true;
    join_players(m, pair, 2);
}

void handshake_and_block(gc_mutator *m, gc_ref *r) {
    (void)r;
    shake_hands_with(m, block_until_shaken);
}

void handshake_and_stop(gc_mutator *m, gc_ref *r) {
    (void)r;
    shake_hands_with(m, stop_until_shaken);
}
