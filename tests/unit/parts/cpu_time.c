/* The processor time of phases, on threads that use a known amount. */
#include "runtime/base/cpu_time.h"
#include "tests/unit/parts/processors.h"
#include "tests/unit/suite.h"

#include <semaphore.h>
#include <unistd.h>

enum { MS = 1000000, WORK = 2 * MS };

static sem_t asked, done;

static void *work_once(void *unused) {
    sem_wait(&asked);
    work_for(WORK);
    sem_post(&done);
    sem_wait(&asked);
    return unused;
}

TEST(a_helpers_time_is_charged_once_and_not_to_a_very_short_phase) {
    gc_helper_clocks helpers = {0};
    pthread_t helper;
    clockid_t clock;
    sem_init(&asked, 0, 0);
    sem_init(&done, 0, 0);
    pthread_create(&helper, NULL, work_once, NULL);
    pthread_getcpuclockid(helper, &clock);
    gc_helper_clocks_add(&helpers, clock);
    sem_post(&asked);
    sem_wait(&done);
    uint64_t at_once = gc_helper_clocks_take(&helpers, 1);
    uint64_t later = gc_helper_clocks_take(&helpers, MS);
    uint64_t again = gc_helper_clocks_take(&helpers, MS);
    uint64_t used = gc_read_clock(clock);
    sem_post(&asked);
    pthread_join(helper, NULL);
    assert_int_equal(at_once, 0);
    assert_true(later >= WORK && later + again <= used);
}

TEST(a_slice_is_not_charged_for_time_off_the_processor) {
    gc_slice_clock clock = {0};
    uint64_t before = gc_thread_cpu_time();
    gc_slice_cpu_time(&clock, gc_now(), 0);
    uint64_t start = gc_now();
    work_for(WORK);
    usleep(5000);
    uint64_t now = gc_now();
    uint64_t charged = gc_slice_cpu_time(&clock, now, now - start);
    assert_in_range(charged, WORK, gc_thread_cpu_time() - before);
}

TEST(helpers_clocks_are_read_after_10_microseconds_of_phases_for_each) {
    gc_helper_clocks helpers = {0};
    uint64_t before = gc_thread_cpu_time();
    gc_helper_clocks_add(&helpers, CLOCK_THREAD_CPUTIME_ID);
    gc_helper_clocks_add(&helpers, CLOCK_THREAD_CPUTIME_ID);
    for (int round = 0; round < 2; round++) {
        work_for(WORK);
        assert_int_equal(gc_helper_clocks_take(&helpers, 19999), 0);
        uint64_t taken = gc_helper_clocks_take(&helpers, 1);
        assert_in_range(taken, 2 * WORK, 2 * (gc_thread_cpu_time() - before - round * WORK));
    }
}

/* The kernel may give the number of a thread that has ended to a new one. */
TEST(a_clock_that_has_gone_back_is_not_read_again) {
    gc_helper_clocks helpers = {0};
    gc_helper_clocks_add(&helpers, CLOCK_THREAD_CPUTIME_ID);
    helpers.all[0].charged = UINT64_MAX;
    assert_int_equal(gc_helper_clocks_take(&helpers, MS), 0);
    helpers.all[0].charged = 0;
    assert_int_equal(gc_helper_clocks_take(&helpers, MS), 0);
}

static void add_helpers(const void *count) {
    static gc_helper_clocks helpers;
    for (size_t i = 0; i < *(const size_t *)count; i++)
        gc_helper_clocks_add(&helpers, CLOCK_MONOTONIC);
}

TEST(a_heap_has_room_for_512_helpers) {
    expect_of_child(add_helpers, &(size_t){512}, NULL);
    expect_of_child(add_helpers, &(size_t){513}, "a heap has at most 512 helper threads");
}

/* The times given are made up: only the processor's clock is read. */
TEST(slices_in_quick_succession_are_charged_their_length_and_the_next_the_less) {
    const uint64_t hour = 3600000ull * MS;
    gc_slice_clock clock = {0};
    gc_slice_cpu_time(&clock, MS, 0);
    assert_int_equal(gc_slice_cpu_time(&clock, MS + 1000, hour), hour);
    work_for(WORK);
    assert_int_equal(gc_slice_cpu_time(&clock, 2 * MS, hour), 0);
}
