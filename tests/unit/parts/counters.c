/* Declared counters, as docs/counters.md describes them, read back from the event log. */
#include "runtime/observe/counters.h"
#include "runtime/runtime.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/parts/logged_world.h"
#include "tests/unit/parts/processors.h"

#include <malloc.h>

#define PLAIN "heap=16M"

static gc_counter_id declare_sum(gc_heap *heap, const char *name) {
    return gc_declare_counter(heap, name, GC_COUNTER_SUM, GC_UNIT_COUNT);
}

/* Totals may be written more than once, and a reader must combine them. */
static void assert_totals(const event_log *log, const char *name, uint64_t sum, uint64_t updates,
                          uint64_t peak) {
    gc_tally all = {0};
    for (size_t i = 0; i < log_count(log, LOG_DECLARATION, name); i++) {
        all.sum += nth_event(log, LOG_TOTAL, name, i).a;
        all.updates += nth_event(log, LOG_TOTAL, name, i).b;
        all.maximum = gc_max(all.maximum, nth_event(log, LOG_PEAK, name, i).a);
    }
    assert_int_equal(all.sum, sum);
    assert_int_equal(all.updates, updates);
    assert_int_equal(all.maximum, peak);
}

/* ---- Declaring ---- */

LOG_TEST(a_counter_is_logged_with_its_kind_and_unit) {
    gc_heap *heap = open_logged_world(log, PLAIN)->heap;
    gc_counter_id id = declare_sum(heap, "a-name-of-just-23-bytes");
    gc_declare_counter(heap, "greatest", GC_COUNTER_MAXIMUM, GC_UNIT_BYTES);
    gc_declare_counter(heap, "each", GC_COUNTER_SERIES, GC_UNIT_NANOSECONDS);
    assert_int_equal(declare_sum(heap, "a-name-of-just-23-bytes"), id);
    end_log(log);
    const char *const names[] = {"a-name-of-just-23-bytes", "greatest", "each",
                                 "time-in-collection"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        log_record declaration = nth_event(log, LOG_DECLARATION, names[i], 0);
        assert_int_equal(declaration.a, i % 3 + 1);
        assert_int_equal(declaration.b, i);
        assert_true(log_first(log, LOG_DECLARATION, names[i]) < log_first(log, LOG_END, NULL));
    }
}

static void declare_wrongly(const void *argument) {
    const gc_counter_type *type = argument;
    gc_heap *heap = open_world(PLAIN)->heap;
    declare_sum(heap, "taken");
    gc_declare_counter(heap, type->name, type->kind, type->unit);
}

TEST(a_mistaken_declaration_is_named) {
    const struct {
        gc_counter_type type;
        const char *message;
    } mistakes[] = {
        {{"", 1, 0}, "a counter's name has 1 to 23 bytes, unlike ''"},
        {{"a-name-of-fully-24-bytes", 1, 0}, "1 to 23 bytes, unlike 'a-name-of-fully-24-bytes'"},
        {{"odd", 0, 0}, "the counter 'odd' needs a GC_COUNTER_ kind and then a GC_UNIT_ unit"},
        {{"odd", 4, 0}, "'odd' needs a GC_COUNTER_ kind"},
        {{"odd", 1, 4}, "'odd' needs a GC_COUNTER_ kind"},
        {{"taken", 2, 0}, "the counter 'taken' is declared twice, and not alike"},
        {{"taken", 1, 1}, "'taken' is declared twice"},
    };
    for (size_t i = 0; i < LENGTH(mistakes); i++)
        expect_of_child(declare_wrongly, &mistakes[i].type, mistakes[i].message);
}

/* A heap that has only counters, and a collector's table of this many. */
static gc_heap *heap_with_table(size_t count) {
    static char names[GC_MOST_COUNTERS + 1][16];
    static gc_counter_type table[GC_MOST_COUNTERS + 2];
    static gc_counters counters;
    static gc_heap heap = {.counters = &counters};
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof *names, "own-%u", (unsigned)i);
        table[i] = (gc_counter_type){names[i], GC_COUNTER_SUM, GC_UNIT_COUNT};
    }
    gc_counters_init(&heap, table);
    return &heap;
}

static void look_up_own_counters(const void *count) {
    gc_heap *heap = heap_with_table(*(const size_t *)count);
    assert_int_equal(declare_sum(heap, "own-0"), 0);
    assert_int_equal(declare_sum(heap, "own-30"), 30);
}

TEST(a_collectors_counters_have_their_positions_as_ids_and_a_heap_has_32) {
    expect_of_child(look_up_own_counters, &(size_t){31}, NULL);
    expect_of_child(look_up_own_counters, &(size_t){32},
                    "at most 32 counters, so not 'time-in-collection'");
    expect_of_child(look_up_own_counters, &(size_t){33}, "at most 32 counters, so not 'own-32'");
}

static void update_as_mutator(const void *id) {
    gc_update_counter(open_world(PLAIN)->m, *(const gc_counter_id *)id, 1);
}

static void update_for_heap(const void *id) {
    gc_update_heap_counter(open_world(PLAIN)->heap, *(const gc_counter_id *)id, 1);
}

TEST(a_counter_that_was_never_declared_cannot_be_updated) {
    expect_of_child(update_as_mutator, &(gc_counter_id){9}, "counter 9 was never declared");
    expect_of_child(update_for_heap, &(gc_counter_id){32}, "counter 32 was never declared");
}

/* ---- Totals ---- */

static bool has_room_for_a_counter(gc_heap *heap) {
    for (gc_counter_id id = 0; id < GC_MOST_COUNTERS; id++)
        if (!heap->counters->declared[id].kind) return true;
    return false;
}

LOG_TEST(every_counter_of_a_full_table_has_its_own_totals) {
    world *w = open_logged_world(log, PLAIN);
    char names[GC_MOST_COUNTERS][16];
    size_t count = 0;
    for (; has_room_for_a_counter(w->heap); count++) {
        snprintf(names[count], sizeof *names, "counter-%u", (unsigned)count);
        gc_counter_id id = declare_sum(w->heap, names[count]);
        gc_update_counter(w->m, id, 100 + count);
        gc_update_counter(w->m, id, 1);
        gc_update_heap_counter(w->heap, id, 2 * count * count);
        gc_update_heap_counter(w->heap, id, 2);
    }
    end_log(log);
    for (size_t i = 0; i < count; i++)
        assert_totals(log, names[i], 103 + i + 2 * i * i, 4, gc_max(100 + i, 2 * i * i));
    assert_int_equal(log_count(log, LOG_SAMPLE, NULL), 0);
    assert_int_equal(log_count(log, LOG_TOTAL, NULL), 2 * 32); /* again after `destroy` */
}

static void count_on_three_threads(void *heap) {
    gc_counter_id id = declare_sum(heap, "visits");
    gc_mutator *threads[3];
    for (size_t i = 0; i < 3; i++) {
        threads[i] = gc_attach(heap);
        gc_update_counter(threads[i], id, i + 1);
    }
    for (size_t i = 0; i < 3; i++)
        assert_ptr_not_equal(threads[i]->tallies, threads[(i + 1) % 3]->tallies);
    for (size_t i = 0; i < 3; i++) gc_detach(threads[i]);
}

LOG_TEST(what_threads_counted_outlasts_them) {
    gc_heap *heap = open_logged_world(log, PLAIN)->heap;
    for (int i = 0; i < 5; i++) count_on_three_threads(heap);
    end_log(log);
    assert_totals(log, "visits", 5 * 6, 5 * 3, 3);
}

static void count_in_a_new_heap(UNUSED void *unused) {
    world *w = open_world(PLAIN);
    count_on_three_threads(w->heap);
    close_world(&(void *){w});
}

TEST(tallies_are_reused_by_later_threads_and_freed_with_the_heap) {
    world *w = open_world(PLAIN);
    expect_no_leak(count_on_three_threads, w->heap, 0);
    close_world(&(void *){w});
    expect_no_leak(count_in_a_new_heap, NULL, 0);
}

LOG_TEST(updates_after_the_measurement_do_not_count) {
    world *w = open_logged_world(log, PLAIN);
    gc_counter_id id = declare_sum(w->heap, "measured");
    gc_update_counter(w->m, id, 5);
    gc_update_heap_counter(w->heap, id, 7);
    gc_measurement_end(w->m);
    gc_update_counter(w->m, id, 100);
    gc_update_heap_counter(w->heap, id, 100);
    end_log(log);
    assert_totals(log, "measured", 12, 2, 7);
}

/* ---- Series ---- */

/* The values were 1 to 20,000. Past the first 128, about 128 ln(20,000 / 128) = 647 are logged. */
static void assert_thinned(const event_log *log, const char *name, uint32_t thread) {
    size_t samples = log_count(log, LOG_SAMPLE, name);
    assert_in_range(samples, 128 + 500, 128 + 650);
    for (size_t i = 0; i < 128; i++) assert_int_equal(nth_event(log, LOG_SAMPLE, name, i).a, i + 1);
    log_record last = nth_event(log, LOG_SAMPLE, name, samples - 1);
    assert_in_range(last.a, 19800, 20000);
    assert_int_equal(last.thread, thread);
    assert_totals(log, name, 20000 * 20001 / 2, 20000, 20000);
}

/* Updates from outside a mutator are sampled for each processor apart. */
LOG_TEST(a_series_logs_its_first_values_and_then_ever_fewer) {
    world *w = open_logged_world(log, PLAIN);
    gc_counter_id own = gc_declare_counter(w->heap, "own", GC_COUNTER_SERIES, GC_UNIT_COUNT);
    gc_counter_id shared = gc_declare_counter(w->heap, "shared", GC_COUNTER_SERIES, GC_UNIT_COUNT);
    cpu_set_t usual = stay_on_this_processor();
    for (uint64_t value = 1; value <= 20000; value++) {
        gc_update_counter(w->m, own, value);
        gc_update_heap_counter(w->heap, shared, value);
    }
    sched_setaffinity(0, sizeof usual, &usual);
    end_log(log);
    assert_thinned(log, "own", 1);
    assert_thinned(log, "shared", 0);
}

LOG_TEST(counting_starts_afresh_after_a_reset) {
    gc_heap *heap = open_logged_world(log, PLAIN)->heap;
    gc_counter_id id = gc_declare_counter(heap, "series", GC_COUNTER_SERIES, GC_UNIT_COUNT);
    cpu_set_t usual = stay_on_this_processor();
    for (int i = 0; i < 10; i++) gc_update_heap_counter(heap, id, 1000);
    count_on_three_threads(heap);
    gc_reset_counters(heap);
    gc_update_heap_counter(heap, id, 3);
    count_on_three_threads(heap);
    sched_setaffinity(0, sizeof usual, &usual);
    end_log(log);
    assert_totals(log, "series", 3, 1, 3);
    assert_totals(log, "visits", 6, 3, 3);
    assert_int_equal(nth_event(log, LOG_SAMPLE, "series", 10).a, 3);
}

/* ---- Programs that exit ---- */

typedef struct {
    event_log *log;
    void (*last_step)(world *w);
} program;

static void count_and_exit(const void *argument) {
    const program *p = argument;
    world *w = open_logged_world(p->log, PLAIN);
    gc_update_counter(w->m, declare_sum(w->heap, "steps"), 42);
    gc_log_counter(w->m, "logged", 1);
    if (p->last_step) p->last_step(w);
    exit(0);
}

static void assert_logged_once(event_log *log, void (*last_step)(world *w)) {
    expect_of_child(count_and_exit, &(program){log, last_step}, NULL);
    read_log(log);
    assert_totals(log, "steps", 42, 1, 42);
    assert_int_equal(log_count(log, LOG_COUNTER, "logged"), 1);
}

static void log_totals(world *w) { gc_log_totals(w->heap); }

/* Freed memory is overwritten, so that the exit handler cannot use the heap unnoticed. */
static void destroy_heap(world *w) {
    mallopt(M_PERTURB, GC_POISON_BYTE);
    close_world(&(void *){w});
}

static void fork_a_child_that_exits(UNUSED world *w) {
    pid_t child = fork();
    if (!child) exit(0);
    waitpid(child, NULL, 0);
}

LOG_TEST(totals_are_logged_once_however_the_program_ends) {
    assert_logged_once(log, NULL);
    assert_logged_once(log, log_totals);
    assert_logged_once(log, destroy_heap);
}

LOG_TEST(a_child_of_fork_adds_nothing_to_the_log) {
    assert_logged_once(log, fork_a_child_that_exits);
}

static void become_a_daemon(UNUSED world *w) {
    pid_t parent = getpid();
    if (fork()) _exit(0);
    while (kill(parent, 0) == 0) sched_yield();
}

/* The pipe closes when the daemon has exited, and so written its log. */
LOG_TEST(a_child_of_fork_finishes_the_log_of_a_parent_that_has_gone) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    expect_of_child(count_and_exit, &(program){log, become_a_daemon}, NULL);
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){0}, 1), 0);
    close(ends[0]);
    read_log(log);
    assert_int_equal(log_count(log, LOG_COUNTER, "logged"), 1);
}

static void destroy_at_exit(UNUSED int status, void *w) { close_world(w); }

/* Handlers run in reverse order, so this one follows the heap's own, as a C++ destructor may. */
static void count_and_destroy_at_exit(const void *log) {
    static world *w;
    on_exit(destroy_at_exit, (void *)&w);
    w = open_logged_world((event_log *)log, PLAIN);
    gc_update_counter(w->m, declare_sum(w->heap, "steps"), 42);
    exit(0);
}

LOG_TEST(a_heap_can_be_destroyed_after_its_exit_handler_has_run) {
    expect_of_child(count_and_destroy_at_exit, log, NULL);
    read_log(log);
    assert_totals(log, "steps", 42, 1, 42);
    assert_int_equal(log_count(log, LOG_END, NULL), 1);
}
