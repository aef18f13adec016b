/* On-the-fly collection, after Doligez, Leroy and Gonthier, and Cyclone Scheme.

   Each thread allocates in a nursery of its own and empties it by itself into a shared heap that
   never moves. A collector thread marks and sweeps that heap meanwhile. It never stops the world:
   it posts a handshake, which each thread answers at its next safepoint and then runs on. For a
   thread that is blocked, the collector answers.

   1. sync1: the colours advance, which makes every shared object white. Each thread turns on its
      barrier, and shades both the old and the new value of any shared slot that it overwrites.
   2. sync2: nothing changes, but once all have answered, no barrier that began before they all
      had theirs on is still under way.
   3. async: each thread empties its nursery and shades its roots. From then on it allocates and
      promotes black, and shades only old values.
   4. mark: the collector shades the global roots and blackens grey objects, until a handshake
      shows that no thread has shaded another.
   5. weak: it clears the ephemerons whose keys are white, and revives what is to be finalized.
   6. sweep: the threads turn their barriers off, and the white objects are freed.

   The invariant: whatever a thread can reach after its async is black, young, or reachable from a
   grey object through white ones. onthefly.pml checks it. */
#include "onthefly.h"

#include <limits.h>

enum { TRIES_BEFORE_READERS_WAIT = 1 };

/* ---- A thread's answers ---- */

static void take_status(gc_mutator *m) {
    onthefly *c = collector_of(m);
    otf_thread *thread = thread_of(m);
    otf_phase phase = c->phase;
    thread->status = phase == SWEEP ? IDLE : phase > ASYNC ? ASYNC : phase;
    thread->barrier.shading = thread->status != IDLE;
    thread->cycle = c->cycle;

    bool born_white = thread->status == SYNC1 || thread->status == SYNC2;
    thread->shared.cycle = born_white ? thread->cycle - 1 : thread->cycle;
    m->birth_bits = (uint64_t)colour_for(thread->shared.cycle) << 32;
}

static void shade_root(gc_ref *root, void *m) { gc_otf_shade(m, *root); }

static void give_up_everything(gc_mutator *m) {
    gc_otf_empty_nursery(m);
    gc_flush(m);
}

/* The nursery is emptied under the old status, since the marker never looks inside one. */
static void answer_async(gc_mutator *m) {
    give_up_everything(m);
    gc_visit_thread_roots(gc_thread_of(m), shade_root, m);
    take_status(m);
}

static void acknowledge(gc_mutator *m) { (void)m; }

/* ---- The cycle ---- */

static const char *const phase_names[] = {"idle", "sync1", "sync2", "async",
                                          "mark", "weak",  "sweep", NULL};

static void enter(onthefly *c, otf_phase phase) {
    pthread_mutex_lock(&c->heap->world.lock);
    if (phase == SYNC1) c->cycle++;
    c->phase = phase;
    pthread_mutex_unlock(&c->heap->world.lock);
    /* A prefaulter that shared the marker's processor would leave its faults to a mutator. */
    c->heap->pages.prefaulter.rests = phase != IDLE && c->heap->pages.prefaulter.makes_huge;
    gc_enter_phase(&c->record, phase == IDLE ? NULL : phase_names[phase]);
}

static void shake_hands(onthefly *c, otf_phase phase, gc_answer *answer) {
    enter(c, phase);
    gc_handshake(c->heap, answer);
}

static void begin_cycle(onthefly *c) {
    gc_log_heap(c->heap, "before");
    gc_worklist_fit(&c->marker.stack, c->heap, 1);
    c->marker.live = (gc_census){0};
    c->marker.large_bytes = c->marker.time = 0;
    c->weak_state = NONE_REVEALED;
    c->marker.tries_to_end = 0;
    /* What is promoted through a remembered slot during a cycle survives it, dead or not. */
    if (c->record.kind == GC_FULL) gc_handshake(c->heap, give_up_everything);
}

static void begin_marking(onthefly *c) {
    enter(c, MARK);
    gc_read_global_roots(c->heap, gc_otf_grey, c);
    gc_take_weak_entries(c->heap, &c->marker.weak);
}

/* Nothing is grey, but a thread may be about to shade what it has just taken from a slot or a root:
   the handshake waits for that. */
static bool nothing_more_is_shaded(onthefly *c, size_t work) {
    gc_tracer tracer = gc_otf_tracer(c);
    gc_trace_weak_tables(&c->marker.weak, &tracer);
    gc_handshake(c->heap, acknowledge);
    return !gc_otf_mark(c, work);
}

/* A thread that went on reading weak references to garbage would never let marking end. */
static void end_marking_while_readers_wait(onthefly *c) {
    c->weak_state = READERS_WAIT;
    while (!nothing_more_is_shaded(c, SIZE_MAX)) continue;
    c->weak_state = CLEARING;
    gc_futex_wake(&c->weak_state, INT_MAX);
}

/* After the handshake only an ephemeron can show a thread a white object, and the reader races with
   us for `weak_state`. */
static bool try_to_end_marking(onthefly *c) {
    if (++c->marker.tries_to_end > TRIES_BEFORE_READERS_WAIT && c->weak_state == SOME_REVEALED) {
        end_marking_while_readers_wait(c);
        return true;
    }
    c->weak_state = NONE_REVEALED;
    return nothing_more_is_shaded(c, 1) &&
           atomic_compare_exchange_strong(&c->weak_state, &(uint32_t){NONE_REVEALED}, CLEARING);
}

static bool survives(gc_heap *heap, gc_ref obj) {
    onthefly *c = gc_global(heap);
    if (is_young(c, obj)) return true;
    bool in_block = gc_space_at(&heap->pages.map, obj) == GC_SPACE_HOLES;
    return is_black(obj, c->cycle) && (!in_block || gc_holes_keeps(&c->shared, obj, c->cycle));
}

static void settle_weak_references(onthefly *c) {
    gc_tracer tracer = gc_otf_tracer(c);
    gc_settle_weak_tables(c->heap, &c->marker.weak, &tracer);
    gc_verify_marking(c->heap, survives);
}

static bool has_spare_processor(gc_heap *heap) {
    size_t running = 0;
    pthread_mutex_lock(&heap->world.lock);
    GC_EACH_THREAD(thread, heap) {
        uint64_t signals = __atomic_load_n(&thread->mutator.signals, __ATOMIC_RELAXED);
        running += !(signals & GC_SIGNAL_BLOCKED);
    }
    pthread_mutex_unlock(&heap->world.lock);
    return running < heap->processors;
}

static void begin_sweep(onthefly *c) {
    c->has_spare_processor = has_spare_processor(c->heap);
    gc_holes_begin_sweep(&c->shared, c->cycle);
    gc_large_begin_sweep(&c->large);
}

static bool keeps_large(gc_large *large, void *collector) {
    return is_black(gc_large_object(large), ((onthefly *)collector)->cycle);
}

/* Zeroing a dead object now spares the thread that next gets its memory. It is done only with time
   that nobody needs. */
static bool sweep_large(onthefly *c) {
    c->large.clears = c->clears_ahead && c->has_spare_processor && !c->pacer.has_slowed &&
                      gc_otf_is_in_background(c);
    return gc_large_sweep_step(&c->large, keeps_large, c);
}

/* False if there was nothing left to sweep. */
static bool sweep(onthefly *c, size_t work) {
    size_t done = 0;
    while (done < work && (sweep_large(c) || gc_holes_sweep(&c->shared))) done++;
    return done > 0;
}

static gc_cycle next_record(gc_heap *heap) {
    return (gc_cycle){.heap = heap, .outcome = GC_FOUND_MOST, .for_allocation = true};
}

static void end_cycle(onthefly *c) {
    enter(c, IDLE);
    c->record.live = c->marker.live;
    c->record.reserve_bytes = atomic_exchange(&c->room_for_roots, 0);
    gc_record_collection(c->heap, &c->record);
    c->record = next_record(c->heap);
}

/* The pacer weighs the time that marking takes, and so may a sizing policy. */
static bool mark(onthefly *c, size_t work) {
    uint64_t start = gc_now();
    bool marked = gc_otf_mark(c, work);
    uint64_t time = gc_now() - start;
    gc_sizer_count_work(&c->heap->sizer, time);
    c->marker.time += time;
    gc_otf_note_marking(c, marked);
    return marked;
}

/* The last driver ended its part of the phase when it left off. */
static void take_up_phase(onthefly *c) {
    if (c->record.timer.name) return;
    gc_switch_phase(c->heap, &c->record.timer, phase_names[c->phase == IDLE ? SYNC1 : c->phase]);
}

void gc_otf_advance(onthefly *c, size_t work) {
    take_up_phase(c);
    switch (atomic_load(&c->phase)) {
    case IDLE:
        begin_cycle(c);
        shake_hands(c, SYNC1, take_status);
        break;
    case SYNC1: shake_hands(c, SYNC2, take_status); break;
    case SYNC2: shake_hands(c, ASYNC, answer_async); break;
    case ASYNC: begin_marking(c); break;
    case MARK:
        if (!mark(c, work) && try_to_end_marking(c)) enter(c, WEAK);
        break;
    case WEAK:
        settle_weak_references(c);
        shake_hands(c, SWEEP, take_status);
        begin_sweep(c);
        break;
    case SWEEP:
        if (!sweep(c, work)) end_cycle(c);
        break;
    }
}

/* ---- Looking on ---- */

static const char *phase(gc_heap *heap) {
    return phase_names[atomic_load(&((onthefly *)gc_global(heap))->phase)];
}

/* The marker's stack can be searched only while it is at rest. */
static gc_colour colour(gc_heap *heap, gc_ref obj) {
    onthefly *c = gc_global(heap);
    if (c->phase == IDLE || is_young(c, obj)) return GC_WHITE;
    bool grey = false;
    if (pthread_mutex_trylock(&c->driver.lock) == 0) {
        grey = gc_otf_is_grey(c, obj);
        pthread_mutex_unlock(&c->driver.lock);
    }
    return grey ? GC_GREY : is_black(obj, c->cycle) ? GC_BLACK : GC_WHITE;
}

/* ---- The heap ---- */

enum { HUGE_PAGES_OFF, HUGE_PAGES_ON, HUGE_PAGES_AHEAD };

/* The kernel clears a huge page in the fault that first touches it, which can take milliseconds. So
   by default no mutator makes that fault. */
static void choose_pages(onthefly *c) {
    if (c->huge_pages == HUGE_PAGES_ON) return;
    gc_pages *shared = &c->heap->pages;
    shared->prefaulter.makes_huge = c->huge_pages == HUGE_PAGES_AHEAD && shared->is_huge;
    gc_pages_advise_huge(shared, false);
    gc_pages_advise_huge(&c->nurseries.pages, false);
}

static bool create(gc_heap *heap) {
    onthefly *c = gc_global(heap);
    c->heap = heap;
    c->record = next_record(heap);
    gc_claim_header_bits(heap, GC_STATE_COLLECTOR, "the colour");
    gc_large_init(&c->large, heap);
    gc_otf_pacer_init(c);
    c->nursery_usage = gc_declare_nursery_usage(heap);
    if (!gc_local_nurseries_init(&c->nurseries, heap)) return false;
    choose_pages(c);
    return gc_holes_init(&c->shared, heap, sizeof(gc_grey_stretch)) &&
           gc_grey_init(&c->grey, heap) && gc_worklist_init(&c->marker.stack, heap, 1) &&
           gc_otf_start_driver(c);
}

static void destroy(gc_heap *heap) {
    onthefly *c = gc_global(heap);
    gc_otf_stop_driver(c);
    gc_free_weak_tables(&c->marker.weak);
    gc_worklist_destroy(&c->marker.stack);
    gc_large_destroy(&c->large);
    gc_local_nurseries_destroy(&c->nurseries);
    gc_holes_destroy(&c->shared);
}

static const gc_option options[] = {
    {"nursery", GC_OPTION_SIZE, offsetof(onthefly, largest_nursery), "1M",
     "the most that a thread's nursery grows to, which bounds its minor pauses; 0 for none",
     .least = 0},
    {"huge-pages", GC_OPTION_CHOICE, offsetof(onthefly, huge_pages), "off",
     "ahead has only those that a helper thread makes in time; with on, the first touch of one can "
     "hold a thread up for milliseconds",
     .choices = "off|on|ahead"},
    {"clear-ahead", GC_OPTION_CHOICE, offsetof(onthefly, clears_ahead), "on",
     "the collector thread zeroes dead large objects while it has a processor to spare",
     .choices = "off|on"},
    {0},
};

const gc_collector_type gc_collector = {
    .name = "onthefly",
    .summary = "a nursery for each thread, and concurrent mark-sweep that never stops the world",
    .moves = true,
    .worst_case = {.per_byte = 1.4, .per_stranded = 35 * GC_KIB},
    .global_size = sizeof(onthefly),
    .local_size = sizeof(otf_thread),
    .options = options,
    .create = create,
    .destroy = destroy,
    .allocate = gc_otf_allocate,
    .request = gc_otf_collect,
    .stress = gc_otf_stress,
    .stall = gc_otf_stall,
    .reveal = gc_otf_reveal,
    .tenure = gc_otf_tenure,
    /* A new thread has no roots and no nursery. Taking on the current status is therefore all that
       it would have done in answer to any handshake of this cycle. */
    .attach = take_status,
    .flush = gc_otf_flush,
    .pace = gc_otf_pace,
    .step = gc_otf_step,
    .shade = gc_otf_shade,
    .publish = gc_otf_minor,
    .phases = phase_names + 1,
    .phase = phase,
    .colour = colour,
};
