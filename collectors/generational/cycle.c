/* The concurrent cycle of the old space: when it starts and ends, and who does its work.

   It starts when the room is down to what the nursery needs plus a runway, which is somewhat more
   than the program used while the last one marked. The collector thread marks and then sweeps. A
   thread that would use up the room before that is done assists, in proportion to what it takes. */
#include "generational.h"

/* An old space of this size is traced in about as long as the largest nursery. */
#define SMALL_OLD_SPACE GC_LARGEST_NURSERY

enum {
    /* A step marks about 2,000 objects: usually about this many bytes, and at least the second. */
    BYTES_MARKED_PER_STEP = 128 * 1024,
    LEAST_CREDIT_PER_STEP = 16 * 1024,
    BLOCKS_SWEPT_PER_STEP = 64,
    LARGE_SWEPT_PER_STEP = 16,
    MOST_STEPS_IN_A_PAUSE = 16, /* about a millisecond */
    LEAST_RUNWAY_SHARE =
        8, /* of the heap: an assisting thread then marks 8 bytes for each it takes */
    STRESS_FULL_PERIOD = 8,
};

static void set_phase(generational *plan, old_phase phase) {
    plan->phase = phase;
    GC_EACH_THREAD(thread, plan->heap) {
        thread_of(&thread->mutator)->young.barrier.notes_every_store = phase == MARKING;
    }
    gc_background_set_phase(&plan->background, phase == IDLE      ? NULL
                                               : phase == MARKING ? "mark"
                                                                  : "sweep");
}

/* ---- When the next cycle is due ---- */

static bool is_concurrent(const generational *plan) {
    size_t old_bytes =
        plan->heap->budget.charged - plan->region.headroom - plan->nursery.young_bytes;
    return plan->concurrent == ALWAYS ||
           (plan->concurrent == IF_LARGE && !plan->is_fragmented && old_bytes > SMALL_OLD_SPACE);
}

/* Some of the room must be used between cycles, or a full heap would be marked for ever. */
static void set_start_room(generational *plan) {
    const gc_nursery_policy *policy = &plan->nursery.policy;
    size_t runway = plan->runway ? plan->runway : policy->free_after_full / 3;
    plan->pacer.start_room =
        gc_min(gc_nursery_policy_least_free(policy) + runway, policy->free_after_full / 4 * 3);
}

void gc_generational_plan_cycle(generational *plan, const gc_cycle *cycle) {
    gc_nursery_policy *policy = &plan->nursery.policy;
    if (cycle->outcome == GC_FOUND_ALL) plan->pacer.done = plan->first_held = cycle->live.bytes;
    /* The sweep is about to free blocks, so the nursery is not given up for long. */
    if (plan->phase == SWEEPING && !policy->pretenure_bytes)
        policy->pretenure_limit = gc_min(policy->pretenure_limit, policy->smallest);
    plan->least_room = gc_max(policy->nursery_limit, policy->smallest);
    set_start_room(plan);
}

/* ---- The sweep ---- */

/* Only a stop-the-world collection moves old objects. It is worth its pause once the lines that
   hold the live data waste more than all the room or, if the heap has grown instead, once the
   blocks are three times that data. */
static bool is_fragmented(const generational *plan) {
    const gc_budget *budget = &plan->heap->budget;
    size_t live = 0, kept = plan->swept.kept_bytes;
    for (size_t i = 0; i < plan->markers.count; i++) live += plan->markers.all[i].live.bytes;
    if (kept > live + old_room(plan) + plan->swept.new_bytes) return true;
    return budget->size < budget->limit &&
           kept + plan->region.recyclable_bytes > 3 * live + SMALL_OLD_SPACE / 2;
}

static void end_sweep(generational *plan) {
    gc_sizer_settle(&plan->heap->sizer);
    plan->is_fragmented = is_fragmented(plan);
    gc_free_bytes free = free_bytes(plan);
    free.in_blocks += plan->nursery.young_bytes;
    gc_nursery_policy_note_full(&plan->nursery.policy, free);
    set_start_room(plan);
    plan->phase = IDLE;
}

/* False once it has ended. */
static bool sweep(generational *plan) {
    gc_region_sweep_some(&plan->region, BLOCKS_SWEPT_PER_STEP, &plan->swept);
    for (size_t i = 0; i < LARGE_SWEPT_PER_STEP; i++)
        gc_large_sweep_step(&plan->large, gc_large_take_mark, NULL);
    if (plan->region.unswept || plan->large.unswept) return true;
    end_sweep(plan);
    return false;
}

const char *gc_generational_work(void *context) {
    generational *plan = context;
    if (plan->phase == SWEEPING) return sweep(plan) ? "sweep" : NULL;
    uint64_t start = gc_now();
    bool more = gc_generational_mark(plan, false);
    gc_sizer_count_work(&plan->heap->sizer, gc_now() - start);
    return more ? "mark" : NULL;
}

/* ---- In the pause of a minor collection ---- */

static void empty_nursery(generational *plan, gc_cycle *cycle) {
    gc_nursery_promote_all(&plan->nursery, cycle);
    gc_region_flush(&plan->region, &plan->promoter);
}

static void begin_marking(generational *plan, gc_cycle *cycle) {
    empty_nursery(plan, cycle);
    gc_enter_phase(cycle, "roots");
    if (plan->has_stale_marks) gc_region_clear_marks(&plan->region);
    plan->has_stale_marks = false;
    plan->was_behind = false;
    plan->first_room = old_room(plan);
    /* What the heap has gained since the last cycle began may all be alive. */
    size_t held = plan->heap->budget.charged;
    plan->pacer.done += held - gc_min(held, plan->first_held);
    plan->first_held = held;
    gc_pacer_start_marking(&plan->pacer, held);
    gc_region_begin_marking(&plan->region);
    set_phase(plan, MARKING);
    gc_generational_grey_roots(plan);
}

/* What the threads have logged may lead to much more, which is then left to the marker. */
static bool marking_can_end(generational *plan, gc_cycle *cycle) {
    gc_generational_take_log(plan);
    if (gc_background_has_work(&plan->background)) return false;
    gc_enter_phase(cycle, "mark");
    gc_background_set_phase(&plan->background, "mark");
    return !gc_background_run(&plan->background, MOST_STEPS_IN_A_PAUSE);
}

static void end_marking(generational *plan, gc_cycle *cycle) {
    empty_nursery(plan, cycle);
    gc_enter_phase(cycle, "mark");
    gc_tracer tracer = gc_generational_finish_marking(plan);
    gc_enter_phase(cycle, "weak");
    gc_process_weak(plan->heap, &tracer);
    gc_verify_marked(cycle, gc_generational_keeps);
    cycle->live = gc_markers_census(&plan->markers);
    cycle->outcome = GC_FOUND_MOST;
    plan->pacer.done = cycle->live.bytes;

    size_t used = plan->first_room - gc_min(plan->first_room, old_room(plan));
    plan->runway = gc_max(plan->was_behind ? 2 * used : used + used / 2, plan->runway / 2 + 1);
    /* Before the sweep, whose end plans the next cycle by the room that there is. */
    gc_nursery_resize_heap(&plan->nursery, cycle);

    gc_enter_phase(cycle, "sweep");
    plan->swept = (gc_swept_lines){0};
    gc_region_begin_sweep(&plan->region);
    gc_large_begin_sweep(&plan->large);
    set_phase(plan, SWEEPING);
}

static bool has_no_room(const generational *plan) { return old_room(plan) < 2 * GC_BLOCK; }

/* The next nursery is sized by the room that there is when this pause ends. */
static void sweep_for_nursery(generational *plan, gc_cycle *cycle) {
    size_t wanted = 2 * plan->nursery.policy.wanted;
    for (size_t steps = 0; plan->phase == SWEEPING; steps++) {
        bool may_go_on =
            steps < MOST_STEPS_IN_A_PAUSE && old_room(plan) < wanted && !plan->is_stepped;
        if (!may_go_on && !has_no_room(plan)) return;
        if (!steps) gc_enter_phase(cycle, "sweep");
        gc_background_run(&plan->background, 1);
    }
}

/* The heap was sized by the last snapshot, so it is full already if the program kept all that it
   allocated during that cycle. One that may grow does, rather than stop the world. */
static bool grows_for_marking(generational *plan) {
    gc_budget *budget = &plan->heap->budget;
    size_t size = budget->size, least_runway = budget->charged / LEAST_RUNWAY_SHARE;
    if (plan->nursery.policy.free_after_full < least_runway && old_room(plan) < least_runway)
        gc_budget_grow_to(budget, budget->charged + least_runway);
    return budget->size > size;
}

bool gc_generational_advance(generational *plan, gc_cycle *cycle) {
    if (plan->phase == IDLE) {
        bool is_asked_for = plan->is_stepped || gc_trace_is_due(plan->heap) ||
                            (is_concurrent(plan) && grows_for_marking(plan));
        if (!is_concurrent(plan) || has_no_room(plan))
            return !is_asked_for &&
                   !gc_nursery_wants_full(&plan->nursery, plan->region.recyclable_bytes);
        if (is_asked_for || old_room(plan) < plan->pacer.start_room + plan->wanted_room)
            begin_marking(plan, cycle);
        return true;
    }
    if (plan->phase == MARKING && (marking_can_end(plan, cycle) || has_no_room(plan)))
        end_marking(plan, cycle);
    sweep_for_nursery(plan, cycle);
    return true;
}

/* Marking is finished all the same, since that takes its flags off the objects. */
void gc_generational_abandon_cycle(generational *plan, gc_cycle *cycle) {
    if (plan->phase == MARKING) {
        gc_enter_phase(cycle, "mark");
        gc_generational_finish_marking(plan);
        gc_region_abandon_marking(&plan->region);
        gc_large_promote_all(&plan->large);
        gc_large_clear_marks(&plan->large);
        set_phase(plan, IDLE);
    } else if (plan->phase == SWEEPING) {
        gc_enter_phase(cycle, "sweep");
        gc_background_run(&plan->background, SIZE_MAX);
    }
    plan->has_stale_marks = true;
    plan->is_fragmented = false;
}

/* ---- Between pauses ---- */

/* Another thread may get there first. */
static void stop_and_advance(gc_mutator *m, size_t wanted_room, bool is_stepped) {
    generational *plan = plan_of(m);
    if (!gc_try_stop_world(m)) return;
    gc_cycle cycle = {.kind = GC_MINOR};
    plan->wanted_room = wanted_room;
    plan->is_stepped = is_stepped;
    gc_collect_stopped(m, &cycle);
    plan->wanted_room = 0;
    plan->is_stepped = false;
    gc_resume_world(m, gc_cycle_name(&cycle));
}

static void keep_up_with_marking(gc_mutator *m, size_t bytes) {
    generational *plan = plan_of(m);
    size_t debt = gc_pacer_debt(&plan->pacer, plan->first_room, old_room(plan), bytes);
    /* A large object that does not fit must wait for the sweep, or it would stop the world. */
    if (bytes > GC_BLOCK && bytes > gc_budget_room(&plan->heap->budget) + plan->nursery.young_bytes)
        debt = SIZE_MAX;
    if (debt) plan->was_behind = true;
    while (debt && plan->phase == MARKING) {
        size_t steps = gc_min(debt / BYTES_MARKED_PER_STEP + 1, MOST_STEPS_IN_A_PAUSE);
        size_t done_before = plan->pacer.done;
        if (!gc_background_assist(&plan->background, m, steps)) break;
        debt -= gc_min(debt, gc_max(plan->pacer.done - done_before, LEAST_CREDIT_PER_STEP * steps));
        gc_safepoint(m);
    }
    if (plan->phase == MARKING && !gc_background_has_work(&plan->background))
        stop_and_advance(m, 0, false);
}

static void keep_up_with_sweep(gc_mutator *m, size_t bytes) {
    generational *plan = plan_of(m);
    if (old_room(plan) >= plan->least_room + bytes && bytes <= gc_budget_room(&plan->heap->budget))
        return;
    while (plan->phase == SWEEPING && gc_background_assist(&plan->background, m, 1) &&
           gc_budget_room(&plan->heap->budget) < bytes + GC_BLOCK)
        gc_safepoint(m);
}

void gc_generational_pace(gc_mutator *m, size_t bytes) {
    generational *plan = plan_of(m);
    bytes = gc_max(bytes, GC_BLOCK);
    if (plan->phase == IDLE && old_room(plan) < plan->pacer.start_room + bytes &&
        is_concurrent(plan))
        stop_and_advance(m, bytes, false);
    if (plan->phase == MARKING) keep_up_with_marking(m, bytes);
    if (plan->phase == SWEEPING) keep_up_with_sweep(m, bytes);
}

/* With concurrent=always, a program can take a cycle one object at a time. */
void gc_generational_step(gc_mutator *m) {
    generational *plan = plan_of(m);
    bool is_stepped = plan->concurrent == ALWAYS, needs_pause = true;
    if (is_stepped) {
        uint64_t start = gc_event_clock(plan->heap);
        gc_background_rest(&plan->background);
        gc_background_hold(&plan->background);
        old_phase phase = plan->phase;
        if (phase == SWEEPING)
            needs_pause = false, gc_background_run(&plan->background, 1);
        else if (phase == MARKING && gc_generational_mark(plan, true))
            needs_pause = false;
        else
            gc_background_set_phase(&plan->background, NULL);
        gc_background_release(&plan->background);
        if (phase != IDLE) gc_log_slice(m, start, phase == MARKING ? "mark" : "sweep");
    }
    if (needs_pause) stop_and_advance(m, 0, is_stepped);
}

/* Minor collections alone would leave the old space untested. */
void gc_generational_stress(gc_mutator *m) {
    generational *plan = plan_of(m);
    if (plan->concurrent != ALWAYS && plan->heap->history.collections % STRESS_FULL_PERIOD == 0)
        gc_trace_heap(m);
    else
        stop_and_advance(m, 0, plan->concurrent == ALWAYS);
}
