/* Phases in the event log, and whose processor time they are charged. */
#include "runtime/runtime.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/parts/logged_world.h"
#include "tests/unit/parts/processors.h"

#include <semaphore.h>

enum { WORK = 1000000 };

static uint64_t time_in_collection(const event_log *log) {
    return nth_event(log, LOG_TOTAL, "time-in-collection", 0).a;
}

LOG_TEST(each_phase_starts_where_the_last_one_ended) {
    gc_cycle cycle = {.heap = open_logged_world(log, "heap=16M,workers=1")->heap,
                      .timer.thread = 9};
    uint64_t before = gc_now(), cpu_before = gc_thread_cpu_time();
    gc_enter_phase(&cycle, "first");
    work_for(WORK);
    gc_enter_phase(&cycle, "second");
    work_for(WORK);
    gc_enter_phase(&cycle, NULL);
    uint64_t after = gc_now(), cpu = gc_thread_cpu_time() - cpu_before;
    gc_enter_phase(&cycle, NULL);
    end_log(log);

    log_record first = only_event(log, LOG_PHASE, "first"),
               second = only_event(log, LOG_PHASE, "second");
    assert_int_equal(log_count(log, LOG_PHASE, NULL), 2);
    assert_int_equal(first.thread, 9);
    assert_in_range(first.time, before, after);
    assert_int_equal(second.time, first.time + first.a);
    assert_in_range(second.time + second.a, second.time + 1, after);
    assert_true(first.b >= WORK && second.b >= WORK);
    /* libgc has as many markers as the process's first heap had. */
    if (!gc_baseline.is_baseline) assert_true(first.b + second.b <= cpu);
    assert_int_equal(time_in_collection(log), first.b + second.b);
}

LOG_TEST(a_slice_is_both_a_pause_and_a_phase) {
    gc_mutator *m = open_logged_world(log, "heap=16M")->m;
    uint64_t start = gc_now();
    work_for(WORK);
    uint64_t before = gc_now();
    gc_log_slice(m, start, "slice");
    uint64_t after = gc_now();
    end_log(log);

    log_record pause = only_event(log, LOG_PAUSE, "slice"),
               phase = only_event(log, LOG_PHASE, "slice");
    assert_int_equal(pause.time, start);
    assert_in_range(start + pause.a, before, after);
    assert_true(pause.thread == 1 && pause.b == 0);
    assert_true(phase.thread == 1 && phase.time == pause.time && phase.a == pause.a);
    assert_in_range(phase.b, WORK / 2, phase.a);
    assert_int_equal(time_in_collection(log), phase.b);
}

/* ---- Helpers ---- */

typedef struct {
    pthread_t id;
    sem_t asked, done;
} helper;

static void *work_when_asked(void *argument) {
    helper *self = argument;
    sem_wait(&self->asked);
    work_for(WORK);
    sem_post(&self->done);
    sem_wait(&self->asked);
    return NULL;
}

static void start_helper(helper *h, const char *name) {
    sem_init(&h->asked, 0, 0);
    sem_init(&h->done, 0, 0);
    pthread_create(&h->id, NULL, work_when_asked, h);
    pthread_setname_np(h->id, name);
}

/* Logs a phase in which the helper works and then ends. Returns the caller's processor time. */
static uint64_t log_phase_of(gc_heap *heap, helper *h, const char *name) {
    gc_phase_timer timer = {0};
    uint64_t before = gc_thread_cpu_time();
    gc_switch_phase(heap, &timer, name);
    sem_post(&h->asked);
    sem_wait(&h->done);
    gc_switch_phase(heap, &timer, NULL);
    uint64_t own = gc_thread_cpu_time() - before;
    sem_post(&h->asked);
    pthread_join(h->id, NULL);
    return own;
}

LOG_TEST(a_phase_includes_the_time_of_helpers_and_of_no_other_thread) {
    gc_heap *heap = open_logged_world(log, "heap=16M,workers=1")->heap;
    helper known, named, stranger;
    start_helper(&known, "known");
    start_helper(&named, "library-7");
    start_helper(&stranger, "stranger");
    gc_log_helper(heap, known.id);
    gc_log_helpers_named(heap, "library-");
    log_phase_of(heap, &known, "known");
    log_phase_of(heap, &named, "named");
    uint64_t own = log_phase_of(heap, &stranger, "stranger");
    end_log(log);
    assert_true(only_event(log, LOG_PHASE, "known").b >= WORK);
    assert_true(only_event(log, LOG_PHASE, "named").b >= WORK);
    assert_true(only_event(log, LOG_PHASE, "stranger").b < own + WORK);
}

static void look_for_helpers(void *heap) { gc_log_helpers_named(heap, "nobody-"); }

LOG_TEST(looking_for_helpers_leaks_nothing) {
    expect_no_leak(look_for_helpers, open_logged_world(log, "heap=16M")->heap, 0);
}
