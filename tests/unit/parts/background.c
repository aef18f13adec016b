#include "tracing/background.h"
#include "tests/unit/parts/bare_heap.h"

#include <sched.h>

typedef struct {
    size_t left; /* not atomic: the work's lock guards it */
    size_t by_others;
    pthread_t tester;
} countdown;

static const char *count_down(void *context) {
    countdown *count = context;
    count->by_others += !pthread_equal(pthread_self(), count->tester);
    return --count->left ? "count" : NULL;
}

static void start(gc_background *work, countdown *count, size_t steps) {
    gc_background_hold(work);
    count->left = steps;
    gc_background_set_phase(work, "count");
    gc_background_release(work);
}

MEMORY_TEST(background_work_ends_by_itself_and_stands_still_while_held) {
    enum { STEPS = 100000 };
    countdown count = {.tester = pthread_self()};
    gc_background work;
    gc_background_init(&work, heap, count_down, &count);
    for (size_t round = 1; round <= 3; round++) {
        start(&work, &count, STEPS);
        gc_background_hold(&work);
        size_t left = count.left;
        sched_yield();
        assert_int_equal(count.left, left);
        gc_background_release(&work);
        while (gc_background_has_work(&work)) sched_yield();
        assert_int_equal(count.by_others, round * STEPS);
    }
    gc_background_destroy(&work);
}

MEMORY_TEST(a_resting_thread_leaves_all_the_steps_to_the_holder) {
    countdown count = {.tester = pthread_self()};
    gc_background work;
    gc_background_init(&work, heap, count_down, &count);
    gc_background_rest(&work);
    start(&work, &count, 10);
    gc_background_hold(&work);
    assert_true(gc_background_run(&work, 9));
    assert_int_equal(count.left, 1);
    assert_false(gc_background_run(&work, SIZE_MAX));
    gc_background_release(&work);
    assert_int_equal(count.by_others, 0);
    gc_background_destroy(&work);
}

MEMORY_TEST(a_thread_that_assists_does_only_so_many_steps_and_lets_go) {
    countdown count = {.tester = pthread_self()};
    gc_mutator *m = add_thread(heap, 0);
    gc_background work;
    gc_background_init(&work, heap, count_down, &count);
    gc_background_rest(&work);
    assert_false(gc_background_assist(&work, m, 4));
    start(&work, &count, 10);
    assert_true(gc_background_assist(&work, m, 4));
    assert_true(count.left == 6 && work.holders == 0 && !work.started);
    assert_false(gc_background_assist(&work, m, 100));
    gc_background_destroy(&work);
}

static const char *note_thread(void *id) {
    *(_Atomic pid_t *)id = gettid();
    return NULL;
}

MEMORY_TEST(the_background_thread_sleeps_when_there_is_no_work) {
    _Atomic pid_t id = 0;
    gc_background work;
    gc_background_init(&work, heap, note_thread, &id);
    gc_background_hold(&work);
    gc_background_set_phase(&work, "work");
    gc_background_release(&work);
    while (!id) sched_yield();
    char path[64], rest[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", (int)id);
    while (!gc_read_line(path, "State:\tS", rest, sizeof rest)) sched_yield();
    gc_background_destroy(&work);
}

static const char *go_on_for_ever(void *steps) {
    ++*(_Atomic size_t *)steps;
    return "work";
}

MEMORY_TEST(endless_background_work_can_be_held_and_ended) {
    _Atomic size_t steps = 0;
    gc_background work;
    gc_background_init(&work, heap, go_on_for_ever, &steps);
    gc_background_set_phase(&work, "work");
    for (int round = 0; round < 2; round++) {
        gc_background_hold(&work);
        steps = 0;
        gc_background_release(&work);
        while (!steps) sched_yield();
    }
    gc_background_destroy(&work);
}
