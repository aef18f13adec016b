/* Who gets a monitor when, by the machine's clock, and what the statistics say of it. */
#include "players.h"

#define STARVING_NS (10 * MILLISECOND)

static void leave(gc_mutator *m, gc_ref obj) {
    EXPECT(gc_monitor_exit(m, obj) == GC_OK, "a monitor has forgotten its owner");
}

static void hold_for(gc_mutator *m, player *self) {
    gc_monitor_enter(m, self->object);
    gc_sleep(m, self->ns);
    leave(m, self->object);
}

/* It stays for a millisecond afterwards, so that the order of several shows. */
static void wait_for(gc_mutator *m, player *self) {
    gc_monitor_enter(m, self->object);
    self->status = gc_monitor_wait(m, self->object, self->ns);
    gc_sleep(m, MILLISECOND);
    leave(m, self->object);
}

static void notify_one(gc_mutator *m, const gc_ref *obj) {
    gc_monitor_enter(m, *obj);
    gc_monitor_notify(m, *obj);
    leave(m, *obj);
}

static void expect_status(const player *who, gc_status status) {
    EXPECT(who->status == status, status == GC_OK ? "a thread that was notified timed out"
                                                  : "a wait ended although nobody notified it");
}

/* ---- Entering ---- */

static void waits_are_counted(gc_mutator *m, gc_ref *r) {
    player rivals[] = {{hold_for, .ns = MILLISECOND}, {hold_for, .ns = MILLISECOND}};
    gc_monitor_stats before = gc_get_monitor_stats(m);
    gc_monitor_enter(m, r[0]);
    for (size_t i = 0; i < COUNT(rivals); i++) cue(m, GC_LOCAL, &rivals[i], r[0]);
    leave(m, r[0]);
    join_players(m, rivals, COUNT(rivals));
    gc_monitor_stats after = gc_get_monitor_stats(m);
    EXPECT(after.contended_enters - before.contended_enters == 2,
           "two threads queued for a monitor, but %" PRIu64 " were counted",
           after.contended_enters - before.contended_enters);
    uint64_t waited = after.wait_ns - before.wait_ns;
    EXPECT((waited + MOMENT) / MILLISECOND == 4,
           "two threads queued for 2 ms each, but %" PRIu64 " ns were counted", waited);
}

static uint32_t issue_next(gc_heap *heap) {
    static uint32_t issued;
    (void)heap;
    return ++issued;
}

static void expect_first_hash(gc_mutator *m, const gc_ref *obj) {
    EXPECT(gc_hash_number(m, obj, issue_next) == 1, "a monitor lost its object's hash number");
}

static _Atomic uint64_t got_in;

static void get_in_then_wait(gc_mutator *m, player *self) {
    gc_monitor_enter(m, self->object);
    got_in = gc_now();
    expect_first_hash(m, &self->object);
    self->status = gc_monitor_wait(m, self->object, self->ns);
    leave(m, self->object);
}

/* The wait set, the rest of the queue and the hash number must all go with the monitor. This thread
   is never preempted between leaving and entering. */
static void passed_over_thread_is_handed_the_monitor(gc_mutator *m, gc_ref *r) {
    player all[] = {{wait_for, .ns = SECOND}, {get_in_then_wait, .ns = SECOND}, {.play = hold_for}};
    cue(m, GC_LOCAL, &all[0], r[0]);
    expect_first_hash(m, r);
    gc_monitor_enter(m, r[0]);
    for (size_t i = 1; i < COUNT(all); i++) cue(m, GC_LOCAL, &all[i], r[0]);
    while (!got_in && gc_now() < all[1].began + 2 * STARVING_NS) {
        gc_sleep(m, MILLISECOND);
        leave(m, r[0]);
        gc_monitor_enter(m, r[0]);
        expect_first_hash(m, r);
    }
    gc_monitor_notify_all(m, r[0]);
    leave(m, r[0]);
    join_players(m, all, COUNT(all));
    expect_at(got_in, all[1].began + STARVING_NS, 2 * MILLISECOND,
              "the turn of a thread that was passed over");
    for (size_t i = 0; i < 2; i++) expect_status(&all[i], GC_OK);
    expect_first_hash(m, r);
}

/* ---- Waiting ---- */

/* A new thread has no lock record, and needs one to get at the waiters' copy of the number. */
static void hash_often(gc_mutator *m, player *self) {
    for (int i = 0; i < 20; i++) expect_first_hash(m, &self->object);
    EXPECT_THRIFT(gc_thread_of(m)->locks.record_count == 8, "hashing used up lock records");
}

/* The first, a middle one and the last time out, and leave the others in order. */
static void waiters_are_notified_in_order(gc_mutator *m, gc_ref *r) {
    player all[5];
    for (size_t i = 0; i < COUNT(all); i++) {
        all[i] = (player){wait_for, .ns = i % 2 ? SECOND : (12 - 2 * i) * MILLISECOND};
        cue(m, GC_LOCAL, &all[i], r[0]);
    }
    player hasher = {.play = hash_often};
    cue(m, GC_LOCAL, &hasher, r[0]);
    join_players(m, &hasher, 1);
    gc_sleep(m, 12 * MILLISECOND);
    for (size_t i = 1; i < COUNT(all); i += 2) {
        uint64_t notified = gc_now();
        expect_first_hash(m, r);
        notify_one(m, r);
        gc_sleep(m, 3 * MILLISECOND);
        expect_at(all[i].ended, notified + MILLISECOND, 0, "the turn of the longest waiter");
    }
    join_players(m, all, COUNT(all));
    for (size_t i = 0; i < COUNT(all); i++) expect_status(&all[i], i % 2 ? GC_OK : GC_TIMED_OUT);
}

/* The first times out before the notification, and the second after it, while neither can enter. */
static void time_out_takes_no_notification(gc_mutator *m, gc_ref *r) {
    player all[] = {{wait_for, .ns = 4 * MILLISECOND},
                    {wait_for, .ns = 6 * MILLISECOND},
                    {wait_for, .ns = 20 * MILLISECOND}};
    player behind = {.play = hold_for};
    for (size_t i = 0; i < COUNT(all); i++) cue(m, GC_LOCAL, &all[i], r[0]);
    gc_monitor_enter(m, r[0]);
    gc_sleep(m, 2 * MILLISECOND);
    gc_monitor_notify(m, r[0]);
    cue(m, GC_LOCAL, &behind, r[0]);
    gc_sleep(m, 3 * MILLISECOND);
    leave(m, r[0]);
    join_players(m, &behind, 1);
    join_players(m, all, COUNT(all));
    for (size_t i = 0; i < COUNT(all); i++) expect_status(&all[i], i == 1 ? GC_OK : GC_TIMED_OUT);
}

/* ---- Lock records ---- */

static void enter_new_monitors(gc_mutator *m, gc_ref *list, size_t count) {
    while (count--) {
        extend_list(m, list, 1, 1, 0);
        gc_monitor_enter(m, *list);
    }
}

static void leave_monitors(gc_mutator *m, gc_ref *list) {
    for (; *list; *list = gc_load(m, *list, 0)) leave(m, *list);
}

enum { HOARD = 600 };

static void hoard_records(gc_mutator *m, player *self) {
    enter_new_monitors(m, &self->object, HOARD);
    leave_monitors(m, &self->object);
    gc_sleep(m, self->ns);
}

/* The table is made to look full, as it may be under a limit on address space. */
static void unused_records_are_taken_back(gc_mutator *m, gc_ref *r) {
    gc_monitors *monitors = heap_of(m)->monitors;
    player hoarder = {hoard_records, .ns = SECOND};
    cue(m, GC_LOCAL, &hoarder, NULL);
    gc_sleep(m, SECOND / 2);
    size_t capacity = monitors->capacity;
    monitors->capacity = monitors->record_count + 8; /* the dummy's */
    enter_new_monitors(m, &r[1], HOARD / 2);
    monitors->capacity = capacity;
    leave_monitors(m, &r[1]);
    join_players(m, &hoarder, 1);
}

void monitor_queues(gc_mutator *m, gc_ref *r) {
    r[0] = new_object(m, 0, 0);
    waits_are_counted(m, r);
    passed_over_thread_is_handed_the_monitor(m, r);
    waiters_are_notified_in_order(m, r);
    time_out_takes_no_notification(m, r);
    unused_records_are_taken_back(m, r);
}
