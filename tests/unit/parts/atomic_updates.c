/* Updates that threads make at once, with the race made certain. The word's page is read-only, so
   an update faults between reading the word and writing it, and the handler plays the rival. */
#include "runtime/observe/counters.h"
#include "runtime/runtime.h"
#include "tests/unit/suite.h"

#include <sched.h>
#include <sys/mman.h>

typedef struct {
    gc_heap heap;
    gc_event_log events;
    gc_counters counters;
} shared_state;

typedef struct {
    void (*update)(gc_heap *heap, size_t value);
    size_t offset; /* of the word, in the shared state */
    size_t expected;
} race;

enum { INITIAL = 6, OWN_VALUE = 7, RIVALS_VALUE = 9 };

/* Each race is run in a process of its own. */
static const race *current;
static shared_state *shared;
static uint64_t *word;

static void play_the_rival(UNUSED int number) {
    mprotect(word, sizeof *word, PROT_READ | PROT_WRITE);
    current->update(&shared->heap, RIVALS_VALUE);
}

/* The word starts a page, so that the fields before it can be written freely. */
static void run_race(const void *argument) {
    current = argument;
    size_t half = gc_round_up(sizeof *shared, (size_t)getpagesize());
    word = (uint64_t *)((char *)gc_reserve(2 * half, 0) + half);
    shared = (shared_state *)((char *)word - current->offset);
    shared->heap.events = &shared->events;
    shared->heap.counters = &shared->counters;
    shared->heap.settings.events = "never opened";
    shared->heap.budget.size = GC_OPTION_MOST;
    shared->counters.declared[0].kind = GC_COUNTER_SUM;
    *word = INITIAL;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = play_the_rival, .sa_flags = SA_RESETHAND},
              NULL);
    mprotect(word, sizeof *word, PROT_READ);
    current->update(&shared->heap, OWN_VALUE);
    assert_int_equal(*word, current->expected);
}

#define EXPECT_RACE(update, field, expected)                                                       \
    expect_of_child(run_race, &(race){update, offsetof(shared_state, field), expected}, NULL)

static void raise_size(gc_heap *heap, size_t value) { gc_raise_to(&heap->budget.size, value); }
static void lower_size(gc_heap *heap, size_t value) { gc_lower_to(&heap->budget.size, 10 - value); }

TEST(a_bound_that_two_threads_move_ends_at_the_further_value) {
    EXPECT_RACE(raise_size, heap.budget.size, RIVALS_VALUE);
    EXPECT_RACE(lower_size, heap.budget.size, 10 - RIVALS_VALUE);
}

static void count_work(gc_heap *heap, size_t value) { gc_count_work(heap, 0, value); }
static void count_size(gc_heap *heap, UNUSED size_t value) { gc_log_object_size(heap, 16); }
static void update_counter(gc_heap *heap, size_t value) { gc_update_heap_counter(heap, 0, value); }

TEST(the_log_loses_no_count_that_two_threads_make_at_once) {
    EXPECT_RACE(count_work, events.work[0], INITIAL + OWN_VALUE + RIVALS_VALUE);
    EXPECT_RACE(count_size, events.objects_by_size[4], INITIAL + 2);
}

static void race_on_one_processor(UNUSED const void *unused) {
    cpu_set_t one = {0};
    int processor = sched_getcpu(), stripe = processor % GC_COUNTER_STRIPES;
    CPU_SET(processor, &one);
    sched_setaffinity(0, sizeof one, &one);
    EXPECT_RACE(update_counter, counters.stripes[stripe][0].sum,
                INITIAL + OWN_VALUE + RIVALS_VALUE);
    EXPECT_RACE(update_counter, counters.stripes[stripe][0].maximum, RIVALS_VALUE);
}

TEST(threads_that_share_a_processor_lose_no_update_of_a_counter) {
    expect_of_child(race_on_one_processor, NULL, NULL);
}

static void report_bytes(gc_heap *heap, size_t value) {
    gc_thread thread = {.heap = heap, .mutator.allocated_bytes = value};
    gc_report_allocation(&thread.mutator);
    gc_report_allocation(&thread.mutator);
}

static void keep_buffer(gc_heap *heap, size_t value) {
    gc_thread thread = {.heap = heap, .mutator.allocated_bytes = value};
    gc_pass_buffer_on(&thread.mutator);
}

TEST(threads_that_report_or_wait_at_once_are_all_counted) {
    EXPECT_RACE(report_bytes, heap.history.reported_bytes, INITIAL + OWN_VALUE + RIVALS_VALUE);
    EXPECT_RACE(keep_buffer, heap.buffers.keepers, INITIAL + 2);
}
