/* Each record of the event log, against docs/event-log.md. A time must lie between two readings of
   the clock that the test makes around the call. */
#include "runtime/observe/resident.h"
#include "runtime/runtime.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/parts/logged_world.h"

#include <fcntl.h>

#define PLAIN "heap=16M"

static void assert_event(log_record e, uint32_t thread, uint64_t a, uint64_t b) {
    assert_int_equal(e.thread, thread);
    assert_int_equal(e.a, a);
    assert_int_equal(e.b, b);
}

/* ---- The file ---- */

LOG_TEST(the_options_and_the_origin_reach_the_file_at_once) {
    uint64_t before = gc_now();
    open_logged_world(log, PLAIN);
    uint64_t after = gc_now();
    read_log(log);
    char start[100];
    snprintf(start, sizeof start, "{\"collector\": \"%s\", \"options\": {\"heap\": \"16M\", ",
             gc_collector_name());
    assert_memory_equal(log->header, start, strlen(start));
    log_record origin = only_event(log, LOG_ORIGIN, "");
    assert_in_range(origin.a, before, after);
    assert_in_range(origin.time, origin.a, after);
    assert_int_equal(origin.b, getpid());
}

LOG_TEST(records_are_buffered_until_an_allocation_fails) {
    gc_mutator *m = open_logged_world(log, PLAIN)->m;
    for (int i = 0; i < 1000; i++) gc_log_counter(m, "early", 1);
    read_log(log);
    assert_int_equal(log_count(log, LOG_COUNTER, "early"), 0);
    assert_null(gc_alloc_pinned(m, 0, 0, 32 * GC_MIB));
    read_log(log);
    assert_int_equal(log_count(log, LOG_COUNTER, "early"), 1000);
    assert_in_range(only_event(log, LOG_FAILED_ALLOCATION, "").a, 32 * GC_MIB, 32 * GC_MIB + 32);
}

static void log_to_a_file_that_cannot_grow(const void *log) {
    world *w = open_logged_world((event_log *)log, PLAIN);
    fcntl(((const event_log *)log)->file, F_ADD_SEALS, F_SEAL_GROW);
    close_world(&(void *){w});
}

static void write_a_log(void *log) {
    open_logged_world(log, PLAIN);
    end_log(log);
}

static void write_a_log_as_child(const void *log) { write_a_log((event_log *)log); }

LOG_TEST(a_log_is_said_to_be_incomplete_only_if_a_write_failed) {
    assert_string_equal(run_in_child(write_a_log_as_child, log).errors, "");
    char message[100];
    snprintf(message, sizeof message,
             "gclab: the event log /dev/fd/%d is incomplete: a write failed\n", log->file);
    assert_string_equal(run_in_child(log_to_a_file_that_cannot_grow, log).errors, message);
}

/* What the exit handler is given stays until the process ends. */
LOG_TEST(a_heap_with_a_log_leaks_nothing) { expect_no_leak(write_a_log, log, 80); }

HEAP_TEST(without_a_log_every_call_does_nothing, PLAIN) {
    gc_heap *heap = gc_heap_of(m);
    gc_phase_timer timer = {0};
    assert_int_equal(gc_event_clock(heap), 0);
    gc_log_counter(m, "unheard", 1);
    gc_log_pause(m, 0, 0, "unheard");
    gc_log_slice(m, 0, "unheard");
    gc_switch_phase(heap, &timer, "unheard");
    gc_switch_phase(heap, &timer, NULL);
    gc_request_begin(m);
    gc_request_end(m);
    gc_sample_resident(heap, 0);
    gc_measurement_end(m);
    assert_int_equal(heap->events->name_count + heap->events->resident_sampled_at + timer.start, 0);
}

/* ---- Names ---- */

LOG_TEST(a_counter_has_its_thread_its_time_and_23_bytes_of_its_name) {
    gc_mutator *m = open_logged_world(log, PLAIN)->m;
    uint64_t before = gc_now();
    gc_log_counter(m, "hits", 5);
    uint64_t after = gc_now();
    gc_log_counter(m, "hit", 6);
    gc_log_counter(m, "a-name-of-more-than-23-bytes", 7);
    gc_log_counter(m, "a-name-of-more-than-23-letters", 8);
    end_log(log);
    assert_event(only_event(log, LOG_COUNTER, "hits"), 1, 5, 0);
    assert_in_range(only_event(log, LOG_COUNTER, "hits").time, before, after);
    assert_event(only_event(log, LOG_COUNTER, "hit"), 1, 6, 0);
    assert_int_equal(log_count(log, LOG_COUNTER, "a-name-of-more-than-23-"), 2);
}

static void log_endless_names(const void *log) {
    gc_mutator *m = open_logged_world((event_log *)log, PLAIN)->m;
    for (int i = 1; i <= 300; i++) {
        char name[16];
        snprintf(name, sizeof name, "name-%d", i);
        gc_log_counter(m, name, 1);
        gc_log_counter(m, name, 2);
    }
}

LOG_TEST(a_log_has_room_for_256_names) {
    expect_of_child(log_endless_names, log, "holds at most 256 names, so not 'name-257'");
}

/* ---- Threads and their intervals ---- */

LOG_TEST(a_thread_is_logged_with_the_kernels_number_and_what_it_allocated) {
    new_box(open_logged_world(log, PLAIN)->m, 0);
    end_log(log);
    assert_event(only_event(log, LOG_THREAD_START, ""), 1, (uint64_t)gettid(), 0);
    assert_event(only_event(log, LOG_THREAD_END, ""), 1, 32, 0);
}

LOG_TEST(a_user_level_thread_has_no_number_in_the_kernel) {
    if (gc_baseline.native_threads_only) skip();
    open_logged_world(log, PLAIN ",threads=user");
    end_log(log);
    assert_event(only_event(log, LOG_THREAD_START, ""), 1, 0, 0);
}

LOG_TEST(a_pause_lasts_from_its_start_until_it_is_logged) {
    world *w = open_logged_world(log, PLAIN);
    uint64_t start = gc_event_clock(w->heap), before = gc_now();
    gc_log_pause(w->m, start, 77, "nap");
    uint64_t after = gc_now();
    end_log(log);
    log_record pause = only_event(log, LOG_PAUSE, "nap");
    assert_event(pause, 1, pause.a, 77);
    assert_int_equal(pause.time, start);
    assert_in_range(start + pause.a, before, after);
}

LOG_TEST(the_pauses_within_a_stall_are_logged_as_one) {
    world *w = open_logged_world(log, PLAIN);
    uint64_t before = gc_now();
    gc_begin_stall(w->m);
    uint64_t within = gc_now();
    gc_log_pause(w->m, within, 0, "inner");
    gc_log_slice(w->m, within, "inner");
    gc_end_stall(w->m, "stall");
    gc_log_pause(w->m, gc_now(), 0, "later");
    end_log(log);
    assert_int_equal(log_count(log, LOG_PAUSE, "inner"), 0);
    assert_int_equal(log_count(log, LOG_PHASE, "inner"), 1);
    assert_in_range(only_event(log, LOG_PAUSE, "stall").time, before, within);
    assert_int_equal(log_count(log, LOG_PAUSE, "later"), 1);
}

LOG_TEST(a_request_is_logged_once_and_only_if_it_began) {
    gc_mutator *m = open_logged_world(log, PLAIN)->m;
    gc_request_end(m);
    uint64_t before = gc_now();
    gc_request_begin(m);
    uint64_t within = gc_now();
    gc_request_end(m);
    uint64_t after = gc_now();
    gc_request_end(m);
    end_log(log);
    log_record request = only_event(log, LOG_REQUEST, "");
    assert_int_equal(request.thread, 1);
    assert_in_range(request.time, before, within);
    assert_in_range(request.time + request.a, within, after);
}

/* ---- Resident memory ---- */

LOG_TEST(resident_memory_is_what_has_been_touched) {
    const size_t touched = 8 * GC_MIB;
    gc_heap *heap = open_logged_world(log, PLAIN)->heap;
    char *memory = gc_reserve(8 * touched, 0);
    gc_advise_huge_pages(memory, touched, true);
    gc_sample_resident(heap, 0);
    memset(memory, 1, touched);
    gc_sample_resident(heap, 0);
    gc_unreserve(memory, 8 * touched);
    end_log(log);
    assert_int_equal(log_count(log, LOG_RESIDENT, ""), 4); /* also at the start and the end */
    assert_in_range(nth_event(log, LOG_RESIDENT, "", 2).a - nth_event(log, LOG_RESIDENT, "", 1).a,
                    touched / 2, 2 * touched);
}

LOG_TEST(resident_memory_is_sampled_once_enough_time_has_passed_and_enough_is_allocated) {
    const uint64_t hour = 3600 * 1000000000ull;
    world *w = open_logged_world(log, PLAIN);
    gc_sample_resident(w->heap, hour);
    const struct {
        size_t request, samples;
    } steps[] = {{8, 1}, {8, 0}, {100 * GC_KIB, 0}, {GC_MIB, 1}};
    for (size_t i = 0; i < LENGTH(steps); i++) {
        w->heap->events->resident_sampled_at = 0; /* long ago */
        gc_sample_resident_at_times(w->m, steps[i].request);
        assert_int_equal(w->heap->events->resident_sampled_at > 0, steps[i].samples);
    }
    end_log(log);
    assert_int_equal(log_count(log, LOG_RESIDENT, ""), 4);
}

/* ---- The end ---- */

LOG_TEST(the_end_has_the_processor_time_and_the_allocation_since_the_heap_was_made) {
    uint64_t cpu_before = gc_process_cpu_time();
    world *w = open_logged_world(log, PLAIN);
    uint64_t cpu_open = gc_process_cpu_time();
    w->roots[0] = new_box(w->m, 0);
    uint64_t least = gc_process_cpu_time() - cpu_open;
    gc_measurement_end(w->m);
    uint64_t most = gc_process_cpu_time() - cpu_before;
    read_log(log);
    log_record end = only_event(log, LOG_END, "");
    assert_int_equal(log->records[log->count - 1].kind, LOG_END);
    assert_in_range(end.a, least, most);
    assert_int_equal(end.b, 32);
    assert_event(only_event(log, LOG_HEAP, "sample"), 0, w->heap->budget.charged, 16 * GC_MIB);
}

LOG_TEST(only_what_is_counted_while_the_heap_is_destroyed_follows_the_end) {
    world *w = open_logged_world(log, PLAIN);
    gc_measurement_end(w->m);
    gc_log_counter(w->m, "late", 1);
    gc_log_slice(w->m, gc_now(), "late");
    gc_events_admit_counters(w->heap);
    for (log_kind kind = LOG_THREAD_START; kind <= LOG_SAMPLE + 1; kind++)
        gc_log(w->heap, (gc_event_kind)kind, 0, "parting", 0, 0);
    end_log(log);
    assert_int_equal(log_count(log, LOG_END, NULL), 1);
    assert_int_equal(log_count(log, LOG_COUNTER, "late") + log_count(log, LOG_PHASE, "late"), 0);
    for (log_kind kind = LOG_THREAD_START; kind <= LOG_SAMPLE + 1; kind++)
        assert_int_equal(log_count(log, kind, "parting"),
                         kind == LOG_COUNTER || (kind >= LOG_DECLARATION && kind <= LOG_SAMPLE));
}

LOG_TEST(a_profile_counts_objects_up_to_each_power_of_two) {
    gc_mutator *m = open_logged_world(log, PLAIN ",profile=on")->m;
    const size_t sizes[] = {8, 16, 24, 32, 32, 4096 + 8};
    for (size_t i = 0; i < LENGTH(sizes); i++) gc_alloc_pinned(m, 0, 0, sizes[i] - 8);
    gc_count_work(gc_heap_of(m), GC_WORK_COPIED_BYTES, 1);
    end_log(log);
    assert_event(only_event(log, LOG_COUNTER, "size-16"), 0, 2, 0);
    assert_event(only_event(log, LOG_COUNTER, "size-32"), 0, 3, 0);
    assert_event(only_event(log, LOG_COUNTER, "size-8192"), 0, 1, 0);
    size_t buckets = 0;
    for (size_t i = 0; i < log->count; i++) buckets += !strncmp(log->records[i].name, "size-", 5);
    assert_int_equal(buckets, 3);
}

LOG_TEST(work_is_added_up_and_left_out_if_there_was_none) {
    const char *const names[] = {"work-copied-bytes", "work-remembered-slots"};
    const gc_work_kind kinds[] = {GC_WORK_COPIED_BYTES, GC_WORK_REMEMBERED_SLOTS};
    for (size_t i = 0; i < 2; i++) {
        gc_heap *heap = open_logged_world(log, PLAIN)->heap;
        gc_count_work(heap, kinds[i], 40);
        gc_count_work(heap, kinds[i], 2);
        end_log(log);
        assert_event(only_event(log, LOG_COUNTER, names[i]), 0, 42, 0);
        assert_int_equal(log_count(log, LOG_COUNTER, names[!i]), 0);
    }
}
