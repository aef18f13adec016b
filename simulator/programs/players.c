#include "players.h"
#include "runtime/threads/scheduler.h"

#include <unistd.h>

static gc_ref play(gc_mutator *m, gc_ref object, void *data) {
    player *self = data;
    gc_frame frame;
    self->object = object;
    gc_frame_push(m, &frame, &self->object, 1);
    self->began = gc_now();
    self->play(m, self);
    self->ended = gc_now();
    gc_frame_pop(m, &frame);
    return NULL;
}

void start_player(gc_mutator *m, gc_scope scope, player *who, gc_ref object) {
    who->thread = gc_spawn(m, scope, play, object, who);
    EXPECT(who->thread, "gc_spawn returned NULL");
}

void start_players(gc_mutator *m, gc_scope scope, player *players, size_t count) {
    for (size_t i = 0; i < count; i++) start_player(m, scope, &players[i], NULL);
}

void cue(gc_mutator *m, gc_scope scope, player *who, gc_ref object) {
    start_player(m, scope, who, object);
    gc_sleep(m, MILLISECOND);
}

void join_players(gc_mutator *m, player *players, size_t count) {
    for (size_t i = 0; i < count; i++) gc_join(m, players[i].thread);
}

/* ---- Parts ---- */

/* Without the write, the machine would take a loop around this for a spin, and hurry the clock. */
void hog(uint64_t ns) {
    static _Atomic uint64_t total;
    atomic_fetch_add(&total, ns);
    usleep((useconds_t)(ns / 1000));
}

void sleep_for(gc_mutator *m, player *self) { gc_sleep(m, self->ns); }

void wait_on_descriptor(gc_mutator *m, player *self) {
    self->status = gc_wait_fd(m, self->fd, self->events, self->ns);
}

void block_for(gc_mutator *m, player *self) {
    gc_blocking_begin(m);
    hog(self->ns);
    gc_blocking_end(m);
}

void hog_for(gc_mutator *m, player *self) {
    (void)m;
    hog(self->ns);
}

void compute_for(gc_mutator *m, player *self) {
    for (uint64_t until = gc_deadline(self->ns); gc_now() < until; gc_safepoint(m)) hog(MOMENT / 4);
}

void yield_for(gc_mutator *m, player *self) {
    for (uint64_t until = gc_deadline(self->ns); gc_now() < until; gc_yield(m)) hog(MOMENT / 25);
}

/* ---- Expectations ---- */

void expect_at(uint64_t time, uint64_t due, uint64_t slack, const char *what) {
    EXPECT(time + MOMENT >= due, "%s came %" PRIu64 " us early", what, (due - time) / 1000);
    EXPECT_THRIFT(time <= due + slack + MOMENT, "%s came %" PRIu64 " us late", what,
                  (time - due) / 1000);
}

void expect_took(const player *who, uint64_t ns, uint64_t slack, const char *what) {
    expect_at(who->ended, who->began + ns, slack, what);
}

bool has_cpus(gc_mutator *m, size_t count) {
    const gc_settings *settings = &heap_of(m)->settings;
    return settings->threads != GC_THREADS_NATIVE && settings->cpus == count;
}

void expect_scheduler_at_rest(gc_mutator *m) {
    gc_scheduler *scheduler = heap_of(m)->scheduler;
    gc_sleep(m, GC_SLICE_NS + MOMENT);
    EXPECT(scheduler->idle_count == scheduler->cpu_count && !scheduler->searching,
           "a CPU is busy, with no thread to run");
    EXPECT(scheduler->timer_dozes, "the timer runs, although every CPU is idle");
    EXPECT(!gc_anyone_awaits_events(scheduler), "the scheduler awaits an event for nobody");
    for (size_t i = 0; i < scheduler->cpu_count; i++) {
        const gc_cpu *cpu = scheduler->cpus[i];
        EXPECT(!cpu->running && !cpu->length, "an idle CPU still lists a thread");
    }
    /* Only a poller that waits for ever, and not one that keeps waking, has this alarm. */
    EXPECT(scheduler->poller && scheduler->sleepers.alarm == GC_FOREVER,
           "no kernel thread is quietly waiting for descriptors and deadlines");
}
