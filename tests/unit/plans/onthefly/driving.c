/* When a cycle starts, who runs it, and how the threads are slowed meanwhile. */
#include <sched.h>

#include "collectors/onthefly/onthefly.h"
#include "tests/unit/plans/kit.h"

#define SECOND UINT64_C(1000000000)
#define LONGEST_NAP (SECOND / 4000)

static otf_pacer *pacer_of(gc_mutator *m) { return &collector_of(m)->pacer; }
static size_t room(gc_mutator *m) { return gc_budget_room(&gc_heap_of(m)->budget); }

/* A cycle that is wanted meanwhile cannot begin. */
static void hold_driver(gc_mutator *m) { pthread_mutex_lock(&collector_of(m)->driver.lock); }

static void release_driver(gc_mutator *m) {
    otf_driver *driver = &collector_of(m)->driver;
    pthread_mutex_unlock(&driver->lock);
    AWAIT(m, !driver->wanted);
    hold_driver(m);
    pthread_mutex_unlock(&driver->lock);
}

/* The driver is held for the body, and let go even if that fails. */
static int release_and_close(void **state) {
    release_driver(world_of(log_of_test)->m);
    return free_log(state);
}

#define HELD_TEST(name, options)                                                                   \
    static void name##_body(gc_mutator *m, onthefly *c);                                           \
    static void name(void **state) {                                                               \
        world *w = open_world_with_log(state, options);                                            \
        hold_driver(w->m);                                                                         \
        name##_body(w->m, collector_of(w->m));                                                     \
    }                                                                                              \
    REGISTER(name, release_and_close)                                                              \
    static void name##_body(UNUSED gc_mutator *m, onthefly *c)

/* ---- Starting a cycle ---- */

HELD_TEST(the_first_cycle_is_wanted_when_half_of_the_heap_is_used, "heap=2M,nursery=0") {
    while (!c->driver.wanted) {
        assert_true(room(m) > GC_MIB - 4 * GC_BLOCK);
        make_garbage(m, GC_PAGE);
    }
    assert_true(room(m) <= GC_MIB);
    assert_true(c->pacer.duration > 0);
    assert_in_range(c->pacer.markable, GC_MIB - 4 * GC_BLOCK, GC_MIB + 4 * GC_BLOCK);
    assert_true(c->pacer.longest_marking > 0);
    release_driver(m);
    hold_driver(m);
    assert_int_equal(collections(m), 1);
}

HELD_TEST(a_large_object_starts_the_cycle_before_it_takes_the_runway, "heap=8M") {
    gc_alloc(m, 0, 0, 3 * GC_MIB);
    assert_false(c->driver.wanted);
    gc_alloc(m, 0, 0, 2 * GC_MIB);
    assert_true(c->driver.wanted);
}

HELD_TEST(the_collector_thread_avoids_the_processor_that_wanted_the_cycle, "heap=2M") {
    cpu_set_t own, its;
    gc_otf_want_cycle(c);
    sched_getaffinity(0, sizeof own, &own);
    pthread_getaffinity_np(c->driver.thread, sizeof its, &its);
    assert_int_equal(CPU_COUNT(&its), gc_max((size_t)CPU_COUNT(&own) - 1, 1));
}

HELD_TEST(a_cycle_is_wanted_once_and_called_off_by_a_step, "heap=2M") {
    gc_otf_want_cycle(c);
    c->pacer.has_slowed = true;
    gc_otf_want_cycle(c);
    assert_true(c->pacer.has_slowed);
    c->driver.stepped = true;
    release_driver(m);
    hold_driver(m);
    assert_int_equal(collections(m), 0);
}

HEAP_TEST(after_a_step_no_cycle_starts_until_the_heap_is_full, "heap=2M,nursery=0") {
    step_through_cycle(m);
    while (room(m) > 4 * GC_BLOCK) {
        make_garbage(m, GC_BLOCK);
        assert_false(collector_of(m)->driver.wanted);
    }
    assert_int_equal(collections(m), 1);
}

static bool sleeps_for_a_while(gc_mutator *m, pthread_t thread) {
    clockid_t clock;
    struct timespec before, after;
    pthread_getcpuclockid(thread, &clock);
    clock_gettime(clock, &before);
    gc_sleep(m, SECOND / 50);
    clock_gettime(clock, &after);
    return !memcmp(&before, &after, sizeof after);
}

HEAP_TEST(the_collector_thread_sleeps_between_cycles, "heap=2M") {
    for (int tries = 0; !sleeps_for_a_while(m, collector_of(m)->driver.thread); tries++)
        assert_true(tries < 50);
}

/* ---- Planning the next ---- */

static size_t runway_after(onthefly *c, size_t consumed) {
    c->pacer.consumed = consumed;
    gc_otf_plan_next_cycle(c, 0);
    assert_int_equal(c->pacer.consumed, 0);
    return c->pacer.runway;
}

HELD_TEST(the_runway_is_half_as_much_again_as_recent_cycles_used, "heap=16M") {
    assert_int_equal(runway_after(c, 6 * GC_MIB), 9 * GC_MIB);
    assert_int_equal(c->pacer.allowance, (room(m) + 6 * GC_MIB) / 2);
    assert_in_range(runway_after(c, 0), 6 * GC_MIB, 8 * GC_MIB);
    for (int cycle = 0; cycle < 20; cycle++) runway_after(c, 0);
    assert_int_equal(c->pacer.runway, 2 * GC_MIB);
    assert_in_range(runway_after(c, 16 * GC_MIB), 14 * GC_MIB, room(m) - 1);
}

HEAP_TEST(every_cycle_plans_the_next, "heap=16M") {
    gc_collect(m, GC_FULL);
    size_t runway = pacer_of(m)->runway;
    assert_true(runway < 8 * GC_MIB);
    hold_driver(m);
    gc_otf_want_cycle(collector_of(m));
    release_driver(m);
    assert_true(pacer_of(m)->runway < runway);
}

HELD_TEST(waiting_for_a_slow_thread_does_not_lengthen_the_expected_cycle, "heap=16M") {
    c->pacer.start = gc_now() - SECOND;
    gc_otf_plan_next_cycle(c, 1000);
    assert_int_equal(c->pacer.duration, 2000);
    gc_otf_plan_next_cycle(c, 0);
    assert_int_equal(c->pacer.duration, 2000);
}

HEAP_TEST(the_marking_that_may_be_left_falls_as_small_objects_are_marked, "heap=16M") {
    onthefly *c = collector_of(m);
    prepend(m, &roots[0], 100 * CELL, CELL);
    prepend(m, &roots[0], 64 * GC_KIB, 64 * GC_KIB);
    gc_collect(m, GC_FULL);
    for (int cycle = 0; cycle < 2; cycle++) {
        step_to(m, "mark");
        assert_int_equal(c->marker.time, 0);
        c->pacer.markable = GC_MIB;
        for (int i = 0; i < 90; i++) gc_step(m);
        assert_int_equal(c->marker.large_bytes, 64 * GC_KIB);
        assert_true(c->pacer.longest_marking > 0);
        assert_int_equal(gc_heap_of(m)->sizer.work_ns, c->marker.time);
        step_through_cycle(m);
        assert_int_equal(c->pacer.longest_marking, 0);
    }
}

/* ---- Slowing the threads ---- */

static void report_use(gc_mutator *m, size_t bytes) {
    thread_of(m)->shared.used_bytes = bytes;
    gc_otf_pace(m, CELL);
}

/* A cycle of a thousand seconds leaves the time that the test takes out of account. */
HELD_TEST(using_a_share_of_the_room_earns_that_share_of_the_cycle_in_naps, "heap=16M") {
    const size_t share = 100;
    gc_otf_want_cycle(c);
    c->pacer.duration = 1000 * SECOND;
    for (size_t turn = 1; turn <= 2; turn++) {
        size_t bytes = room(m) / (share - 1);
        uint64_t start = gc_now();
        report_use(m, bytes);
        assert_true(gc_now() >= start + LONGEST_NAP);
        assert_int_equal(c->pacer.consumed, turn * bytes);
        assert_int_equal(thread_of(m)->shared.used_bytes, 0);
        assert_in_range(thread_of(m)->resume_at, c->pacer.start + turn * 9 * SECOND,
                        gc_now() + turn * 10 * SECOND);
        assert_int_equal(pauses(m, "pace"), turn);
    }
    assert_true(c->pacer.has_slowed);
    assert_false(__atomic_load_n(&m->signals, __ATOMIC_RELAXED) & GC_SIGNAL_BLOCKED);

    /* The debt is paid between small pieces of the buffer. */
    make_garbage(m, 16 * GC_KIB);
    assert_true(pauses(m, "pace") >= 2 + 4);

    /* It ends with its cycle. */
    release_driver(m);
    hold_driver(m);
    size_t naps = pauses(m, "pace");
    report_use(m, 0);
    assert_int_equal(thread_of(m)->resume_at, 0);
    gc_otf_want_cycle(c);
    assert_false(c->pacer.has_slowed);
    assert_int_equal(c->pacer.paid_until, 0);
    assert_int_equal(pauses(m, "pace"), naps);
}

HELD_TEST(a_large_object_pays_by_what_is_left_of_the_allowance, "heap=16M") {
    const size_t size = 16 * GC_KIB;
    assert_int_equal(c->pacer.allowance, 8 * GC_MIB);
    gc_otf_want_cycle(c);
    c->pacer.duration = 1000 * SECOND;
    uint64_t start = gc_now();
    gc_otf_pace(m, size);
    assert_true(gc_now() >= start + size / GC_PAGE * LONGEST_NAP);
    assert_true(thread_of(m)->resume_at > c->pacer.start + 3 * SECOND / 2);
    assert_int_equal(c->pacer.consumed, size);
    assert_int_equal(pauses(m, "pace"), 1);
}

HELD_TEST(a_short_nap_on_another_processor_is_not_cut_short, "heap=16M") {
    gc_otf_want_cycle(c);
    c->driver.processor = -1;
    uint64_t due = thread_of(m)->resume_at = gc_now() + 140000;
    report_use(m, 0);
    assert_true(gc_now() + 20000 >= due);
    assert_int_equal(thread_of(m)->resume_at, 0);
}

static bool is_rationed(gc_mutator *m) { return collector_of(m)->driver.rationed; }

HEAP_TEST(holes_count_as_room_until_a_stall_finds_them_too_short, "heap=16M,nursery=0") {
    onthefly *c = collector_of(m);
    roots[0] = new_sized(m, 0, CELL);
    gc_collect(m, GC_FULL);
    assert_int_equal(c->pacer.allowance, (room(m) + GC_BLOCK - CELL) / 2);
    stall_until(m, 2, is_rationed);
    assert_int_equal(c->pacer.unusable, GC_BLOCK - CELL);
    gc_collect(m, GC_FULL);
    assert_in_range(c->pacer.allowance, room(m) / 2 + 1, room(m) / 2 + GC_BLOCK / 100);
}

/* ---- Running out of room ---- */

LOGGED_TEST(a_stall_flushes_then_waits_then_collects_and_then_grows, "initial-heap=2M,heap=4M") {
    make_garbage(m, GC_PAGE);
    stall_until(m, 1, is_rationed);
    assert_int_equal(nursery_of(m)->size + pauses(m, "stall"), 0);
    uint64_t before = collections(m);
    stall_until(m, 2, is_rationed);
    assert_int_equal(collections(m), before);
    assert_int_equal(pauses(m, "stall"), 1);

    scripted_request script = stall_until(m, 3, is_rationed);
    assert_int_equal(script.cycles[2], before + 1);
    assert_int_equal(script.observed, 1 << 2);
    assert_int_equal(heap_size(m), 2 * GC_MIB);
    stall_until(m, 4, is_rationed);
    assert_true(heap_size(m) > 2 * GC_MIB);
    assert_false(is_rationed(m));
}

HELD_TEST(no_thread_takes_the_room_that_is_made_for_another, "heap=4M") {
    static atomic_bool has_allocated;
    c->driver.rationed = true;
    gc_thread *other = gc_spawn(m, GC_GLOBAL, allocate_and_tell, NULL, &has_allocated);
    AWAIT(m, has_allocated || c->driver.waiting);
    bool was_early = has_allocated;
    c->driver.rationed = false;
    release_driver(m);
    gc_join(m, other);
    hold_driver(m);
    assert_false(was_early);
    assert_int_equal(c->driver.waiting, 0);
}

/* ---- Options ---- */

static bool clears_ahead(const char *options, unsigned processors, bool has_slowed, bool asks) {
    world *w = open_world(options);
    onthefly *c = collector_of(w->m);
    w->heap->processors = processors;
    hold_driver(w->m);
    gc_otf_want_cycle(c);
    c->pacer.has_slowed = has_slowed;
    release_driver(w->m);
    if (asks) gc_collect(w->m, GC_FULL);
    bool clears = c->large.clears;
    close_world(&(void *){w});
    return clears;
}

TEST(only_a_collector_thread_with_time_to_spare_clears_dead_objects) {
    assert_true(clears_ahead("heap=4M", 4, false, false));
    assert_false(clears_ahead("heap=4M,clear-ahead=off", 4, false, false));
    assert_false(clears_ahead("heap=4M", 4, true, false));
    assert_false(clears_ahead("heap=4M", 4, false, true));
}

HEAP_TEST(a_processor_is_spare_if_fewer_threads_are_running, "heap=4M") {
    onthefly *c = collector_of(m);
    gc_heap_of(m)->processors = 1;
    step_through_cycle(m);
    assert_true(c->has_spare_processor);

    uint64_t before = collections(m);
    c->driver.stepped = false;
    for (gc_otf_want_cycle(c); collections(m) == before; sched_yield()) gc_safepoint(m);
    assert_false(c->has_spare_processor);
}

TEST(huge_pages_are_off_on_or_made_ahead_between_cycles) {
    static const char *const options[] = {"heap=64M", "heap=64M,huge-pages=on",
                                          "heap=64M,huge-pages=ahead"};
    for (size_t i = 0; i < LENGTH(options); i++) {
        world *w = open_world(options[i]);
        const gc_pages *pages = &w->heap->pages;
        assert_int_equal(pages->is_huge, i == 1);
        assert_int_equal(collector_of(w->m)->nurseries.pages.is_huge, i == 1);
        assert_int_equal(pages->prefaulter.makes_huge, i == 2);
        step_to(w->m, "mark");
        assert_int_equal(pages->prefaulter.rests, i == 2);
        step_through_cycle(w->m);
        assert_false(pages->prefaulter.rests);
        close_world(&(void *){w});
    }
}
