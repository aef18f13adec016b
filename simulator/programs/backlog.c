/* How long threads wait for finalizers, by the machine's clock. runtime/weak/backlog.h has the
   rules. */
#include "runtime/weak/backlog.h"
#include "players.h"

#define SHORT_PATIENCE (20 * MILLISECOND)
#define LONG_PATIENCE (SECOND / 2)

static gc_finalizers *finalizers_of(gc_mutator *m) { return &heap_of(m)->weak->finalizers; }

static void play_as_finalizer(gc_mutator *m, gc_ref obj, void *data) {
    player *self = data;
    (void)obj;
    self->began = gc_now();
    self->play(m, self);
    self->ended = gc_now();
}

/* Returns when the finalizer is due, and if it is the only one, has begun. */
static void make_due(gc_mutator *m, player *who) {
    gc_finalize(m, new_object(m, 0, 0), play_as_finalizer, who, false);
    gc_collect(m, GC_FULL);
    gc_sleep(m, MILLISECOND);
}

static void await_all(gc_mutator *m, player *self) {
    (void)self;
    gc_await_finalizers(m);
}

/* Each thread wakes with the last finalizer that was due when it began, though more are queued. The
   third begins only when the first two have been served. */
static void each_waits_for_its_own(gc_mutator *m) {
    player finalizers[4], waiters[3];
    for (size_t i = 0; i < COUNT(finalizers); i++) {
        finalizers[i] = (player){sleep_for, .ns = SECOND};
        make_due(m, &finalizers[i]);
        if (i == 2) join_players(m, waiters, 2);
        if (i == COUNT(waiters)) break;
        waiters[i] = (player){.play = await_all};
        cue(m, GC_LOCAL, &waiters[i], NULL);
    }
    join_players(m, &waiters[2], 1);
    for (size_t i = 0; i < COUNT(waiters); i++)
        expect_at(waiters[i].ended, finalizers[i].ended, 0, "the end of gc_await_finalizers");
    gc_await_finalizers(m);
}

static void stuck_finalizer_is_given_up(gc_mutator *m) {
    player stuck = {sleep_for, .ns = 2 * SECOND};
    make_due(m, &stuck);
    uint64_t start = gc_now(), finished = finalizers_of(m)->finished;
    gc_relieve_backlog(m);
    expect_at(gc_now(), start + SHORT_PATIENCE, 0, "the end of a short wait for finalizers");
    EXPECT_THRIFT(finalizers_of(m)->slow_finalizer == finished + 1,
                  "a slow finalizer will be waited for again");
    start = gc_now();
    EXPECT(!gc_get_room_from_finalizers(m, finished), "a stuck finalizer seemed to make room");
    expect_at(gc_now(), start + LONG_PATIENCE, 0, "the end of a long wait for finalizers");
    gc_await_finalizers(m);
}

static void seek_room_for(gc_mutator *m, player *self) {
    finalizers_of(m)->daemon_seeks_room = true;
    gc_sleep(m, self->ns);
    finalizers_of(m)->daemon_seeks_room = false;
}

static void slow_finalizers_are_waited_for(gc_mutator *m) {
    player slow[] = {{sleep_for, .ns = 400 * MILLISECOND},
                     {seek_room_for, .ns = 2 * SECOND},
                     {sleep_for, .ns = 400 * MILLISECOND}};
    uint64_t finished = finalizers_of(m)->finished;
    for (size_t i = 0; i < COUNT(slow); i++) make_due(m, &slow[i]);
    EXPECT(gc_get_room_from_finalizers(m, finished) && slow[2].ended,
           "an allocation gave up on finalizers that were making progress");
}

static void await_itself(gc_mutator *m, player *self) {
    await_all(m, self);
    gc_set_starving(m, true);
    gc_yield_to_starving(m);
    gc_set_starving(m, false);
}

static void daemon_waits_for_nobody(gc_mutator *m) {
    player finalizer = {.play = await_itself};
    make_due(m, &finalizer);
    gc_await_finalizers(m);
}

/* ---- The reserve ---- */

static void open_reserve_for(gc_mutator *m, player *self) {
    EXPECT(finalizers_of(m)->reserve_bytes, "no room is held back for a finalizer");
    EXPECT(gc_get_room_from_finalizers(m, 0) && !finalizers_of(m)->reserve_bytes,
           "the daemon was not given its reserve");
    EXPECT(!gc_get_room_from_finalizers(m, 0), "the daemon was given its reserve twice");
    uint64_t start = gc_now();
    gc_leave_reserve_to_daemon(m);
    expect_at(gc_now(), start, 0, "the daemon's own turn at its reserve");
    gc_sleep(m, self->ns);
}

static void relieve_backlog_for(gc_mutator *m, player *self) {
    gc_relieve_backlog(m);
    gc_sleep(m, self->ns);
}

static void reserve_is_left_to_the_daemon(gc_mutator *m) {
    player brief = {open_reserve_for, .ns = 300 * MILLISECOND};
    make_due(m, &brief);
    gc_leave_reserve_to_daemon(m);
    expect_at(gc_now(), brief.began + brief.ns, 0, "a thread's turn after the daemon's");
    EXPECT(finalizers_of(m)->reserve_state == GC_RESERVE_CLOSED, "the reserve stayed open");

    player stuck = {relieve_backlog_for, .ns = 2 * SECOND};
    make_due(m, &stuck);
    uint64_t start = gc_now();
    for (int i = 0; i < 2; i++) gc_leave_reserve_to_daemon(m);
    expect_at(gc_now(), start + LONG_PATIENCE, 0, "a thread's turn beside a stuck daemon");
    gc_await_finalizers(m);
}

/* ---- Threads that starve ---- */

static void starve_for(gc_mutator *m, player *self) {
    gc_set_starving(m, true);
    gc_sleep(m, self->ns);
    gc_collect(m, GC_FULL);
    gc_set_starving(m, false);
}

static void register_new_object(gc_mutator *m, player *self) {
    (void)self;
    gc_finalize(m, new_object(m, 0, 0), do_nothing, NULL, false);
}

static void starving_threads_go_first(gc_mutator *m) {
    player all[] = {{starve_for, .ns = SECOND},
                    {starve_for, .ns = 2 * SECOND},
                    {.play = register_new_object},
                    {.play = register_new_object}};
    for (size_t i = 0; i < COUNT(all); i++) cue(m, GC_LOCAL, &all[i], NULL);
    join_players(m, all, COUNT(all));
    for (size_t i = 2; i < COUNT(all); i++)
        expect_at(all[i].ended, all[1].ended, SHORT_PATIENCE,
                  "the end of a gc_finalize that starving threads had held up");
    collect_everything(m);
}

/* ---- Finalizers that free nothing ---- */

static atomic_uint renewals;
static atomic_bool renewals_end;

/* Only the count of collections matters to the rule, and real ones are slow to simulate. */
static void renew(gc_mutator *m, gc_ref obj, void *data) {
    gc_sleep(m, MILLISECOND);
    if (renewals_end) return;
    renewals++;
    heap_of(m)->history.collections++;
    gc_finalize(m, obj, renew, data, false);
}

static void endless_backlog_is_given_up(gc_mutator *m) {
    enum { PATIENCE = 64, OBJECTS = 2 * PATIENCE };
    player first = {sleep_for, .ns = 400 * MILLISECOND};
    make_due(m, &first);
    for (size_t i = 0; i < OBJECTS; i++) gc_finalize(m, new_object(m, 0, 0), renew, NULL, false);
    gc_collect(m, GC_FULL);
    EXPECT(!gc_get_room_from_finalizers(m, 0), "finalizers that free nothing seemed to make room");
    EXPECT_THRIFT(renewals == PATIENCE, "an allocation waited for %u vain finalizers, and not %d",
                  renewals, PATIENCE);
    gc_await_finalizers(m);
    EXPECT(renewals == OBJECTS, "gc_await_finalizers gave up on finalizers that were due");
    renewals_end = true;
}

void finalizer_waits(gc_mutator *m, gc_ref *r) {
    (void)r;
    if (!gc_supports(GC_FEATURE_FINALIZERS)) return;
    each_waits_for_its_own(m);
    stuck_finalizer_is_given_up(m);
    slow_finalizers_are_waited_for(m);
    daemon_waits_for_nobody(m);
    reserve_is_left_to_the_daemon(m);
    starving_threads_go_first(m);
    endless_backlog_is_given_up(m);
}
