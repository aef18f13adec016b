/* Who advances the cycle. The collector thread does the work of each phase, and the next thread to
   allocate then makes the pause, so that no pause waits for the collector thread to be scheduled.
   Threads that allocate faster than it works take steps themselves, as tracing/pacer.h plans. One
   that is out of room, or has asked for a collection, does all the work that it is waiting for. */
#include "concurrent_copying.h"
#include "runtime/weak/backlog.h"

/* An allocation takes at most a step for so many of its bytes, or else the least number. */
enum { BYTES_FOR_A_STEP = 8192, LEAST_STEPS = 4 };
/* This share of the room may be allocated before its work has been done. */
enum { ARREARS_SHARE = 8 };

/* Another thread may get there first. A step may need the world's lock, so a pause never holds the
   work. Nor does it need to: no step runs until the pause's last act says that there is work. */
static void pause_after(gc_mutator *m, cycle_phase phase) {
    static const char *const causes[] = {"start", "close", "release", "flip"};
    concurrent_copying *c = collector_of(m);
    if (!gc_try_stop_world(m)) return;
    if (!gc_background_has_work(&c->work) && c->phase == phase) {
        gc_phase_timer timer = {.thread = gc_thread_of(m)->id};
        gc_switch_phase(c->heap, &timer, phase == IDLE || phase == SWEEP ? "roots" : "mark");
        gc_cc_end_phase(c);
        gc_switch_phase(c->heap, &timer, NULL);
    }
    gc_resume_world(m, causes[gc_min(phase, SWEEP)]);
    gc_background_hold(&c->work);
    gc_background_release(&c->work); /* which wakes the collector thread */
}

/* Takes up to `steps` steps, but gives way to any other thread that wants to. */
static void work_blocked(gc_mutator *m, const char *phase, size_t steps, size_t step_size) {
    concurrent_copying *c = collector_of(m);
    gc_block(m);
    uint64_t start = gc_event_clock(c->heap);
    gc_background_hold(&c->work);
    c->step_size = step_size;
    while (gc_background_run(&c->work, 1) && --steps && c->work.holders == 1) continue;
    c->step_size = STEP;
    gc_background_release(&c->work);
    gc_log_slice(m, start, phase);
    gc_unblock(m);
}

/* Some steps, or else the pause that is due. */
static void advance(gc_mutator *m, size_t steps, size_t step_size) {
    concurrent_copying *c = collector_of(m);
    cycle_phase phase = c->phase;
    const char *work = c->work.phase;
    if (work)
        work_blocked(m, work, steps, step_size);
    else
        pause_after(m, phase);
}

void gc_cc_step(gc_mutator *m) {
    gc_background_rest(&collector_of(m)->work);
    advance(m, 1, 1);
}

void gc_cc_stress(gc_mutator *m) { advance(m, 1, STEP / 8); }

/* ---- Waiting for a whole cycle ---- */

/* A cycle that is under way may keep what has died by now, so this waits for the next. */
static void run_whole_cycle(gc_mutator *m) {
    concurrent_copying *c = collector_of(m);
    for (uint64_t begun = c->cycles_begun; c->cycles_ended <= begun;) advance(m, SIZE_MAX, STEP);
}

void gc_cc_collect(gc_mutator *m, gc_collection kind) {
    concurrent_copying *c = collector_of(m);
    gc_begin_stall(m);
    run_whole_cycle(m);
    gc_background_hold(&c->work);
    gc_census survivors = c->survivors;
    gc_background_release(&c->work);
    gc_end_stall(m, "full");
    gc_report_survivors(m, kind, survivors);
}

/* ---- Running out of room ---- */

/* A local thread keeps its CPU meanwhile, since the others there need room too. */
static void take_turn(gc_mutator *m) {
    gc_block(m);
    gc_lock_in_turn(&collector_of(m)->stall_lock, &collector_of(m)->turnstile);
    gc_unblock(m);
}

static void *try_after_cycle(gc_mutator *m, const gc_request *request, gc_attempt *attempt,
                             region_choice choice) {
    concurrent_copying *c = collector_of(m);
    c->choice = choice;
    run_whole_cycle(m);
    c->choice = (region_choice)c->evacuate;
    return attempt(m, request);
}

/* Forwarding tables take memory too. So a cycle may be able to empty only some of the regions, and
   one that empties none frees the tables of the last. */
static void *compact_until(gc_mutator *m, const gc_request *request, gc_attempt *attempt) {
    concurrent_copying *c = collector_of(m);
    if (!gc_sizer_may_fit(&c->heap->sizer, request->size)) return NULL;
    void *result = NULL;
    for (size_t before = SIZE_MAX; !result && c->regions.count < before;) {
        before = c->regions.count;
        result = try_after_cycle(m, request, attempt, IMPERFECT_REGIONS);
    }
    return result ? result : try_after_cycle(m, request, attempt, NO_REGIONS);
}

/* No other thread is given memory meanwhile, so a failure means that the heap is truly full. */
void *gc_cc_stall(gc_mutator *m, const gc_request *request, gc_attempt *attempt) {
    concurrent_copying *c = collector_of(m);
    gc_begin_stall(m);
    take_turn(m);
    c->rationed = true;
    void *result = NULL;
    while (!(result = attempt(m, request)) && c->phase != IDLE)
        advance(m, c->phase == MARK ? SIZE_MAX : LEAST_STEPS, STEP);
    if (!result) result = try_after_cycle(m, request, attempt, (region_choice)c->evacuate);
    if (!result) result = gc_grow_until(m, request, attempt);
    if (!result) result = compact_until(m, request, attempt);
    c->rationed = false;
    pthread_mutex_unlock(&c->stall_lock);
    gc_end_stall(m, "stall");
    return result;
}

/* ---- Pacing ---- */

/* The next cycle starts with half as much room again as this one used. Some room must be used
   between cycles too, or a full heap would be marked for ever. */
void gc_cc_plan_next_cycle(concurrent_copying *c) {
    size_t room = room_of(c), used = c->room_at_start - c->least_room;
    size_t wanted = gc_max(used + used / 2, c->pacer.start_room - c->pacer.start_room / 4);
    c->pacer.start_room = gc_min(gc_max(wanted, room / 4), room - room / 4);
}

/* Every phase is paced, and not only marking: a sweep or an evacuation that was put off until the
   room ran out again would leave none for the next cycle to mark in. */
static void pay_for(gc_mutator *m, size_t bytes) {
    concurrent_copying *c = collector_of(m);
    size_t arrears = atomic_fetch_add(&c->pacer.allocated, bytes) + bytes;
    size_t due = gc_pacer_slices_due(&c->pacer);
    size_t most_steps = gc_max(LEAST_STEPS, bytes / BYTES_FOR_A_STEP);
    if (due && arrears > room_of(c) / ARREARS_SHARE)
        gc_background_assist(&c->work, m, gc_min(due, most_steps));
}

/* A cycle would free little while most of the garbage still awaits its finalizers. */
static bool cycle_is_due(gc_mutator *m, size_t bytes) {
    concurrent_copying *c = collector_of(m);
    return gc_trace_is_due(c->heap) ||
           (room_of(c) <= c->pacer.start_room + bytes && !gc_backlog_is_heavy(m));
}

void gc_cc_pace(gc_mutator *m, size_t bytes) {
    concurrent_copying *c = collector_of(m);
    gc_report_allocation(m);
    if (bytes <= GC_SMALL_BYTES) bytes = gc_max(bytes, gc_regions_buffer_size(&c->regions));
    cycle_phase phase = c->phase;
    if (gc_background_has_work(&c->work))
        pay_for(m, bytes);
    else if (phase != IDLE || cycle_is_due(m, bytes))
        pause_after(m, phase);
    while (c->rationed) {
        gc_begin_stall(m);
        take_turn(m);
        pthread_mutex_unlock(&c->stall_lock);
        gc_end_stall(m, "stall");
    }
}
