#include "runtime/observe/counters.h"
#include "runtime/core/heap.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* A series logs its first values, this many, and then ever fewer: n values make about
   128 ln(n / 128) records. Its mean and maximum still take in every value. */
enum { FIRST_SAMPLES = 128 };

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

/* ---- Declaring ---- */

static bool is_declared(const gc_counters *all, gc_counter_id id) {
    return id < GC_MOST_COUNTERS && all->declared[id].kind;
}

static gc_counter_id find(const gc_counters *all, const char *name) {
    gc_counter_id id = 0;
    while (id < GC_MOST_COUNTERS && strcmp(all->declared[id].name, name) != 0) id++;
    return id;
}

static void declare_at(gc_counters *all, gc_counter_id id, gc_counter_type type) {
    if (!*type.name || strlen(type.name) >= GC_EVENT_NAME_SIZE)
        gc_fatal("a counter's name has 1 to %d bytes, unlike '%s'", GC_EVENT_NAME_SIZE - 1,
                 type.name);
    if (type.kind < GC_COUNTER_SUM || type.kind > GC_COUNTER_SERIES ||
        type.unit > GC_UNIT_CPU_SHARE)
        gc_fatal("the counter '%s' needs a GC_COUNTER_ kind and then a GC_UNIT_ unit", type.name);
    if (find(all, type.name) < GC_MOST_COUNTERS)
        gc_fatal("the counter '%s' is declared twice, and not alike", type.name);
    if (id >= GC_MOST_COUNTERS)
        gc_fatal("a heap has at most %d counters, so not '%s'", GC_MOST_COUNTERS, type.name);
    snprintf(all->declared[id].name, GC_EVENT_NAME_SIZE, "%s", type.name);
    all->declared[id].kind = type.kind;
    all->declared[id].unit = type.unit;
}

/* These ids go down from the top while the collector's table goes up from zero, so an id that is
   missing from that table is an error, and not some other counter. */
gc_counter_id gc_declare_counter(gc_heap *heap, const char *name, gc_counter_kind kind,
                                 gc_counter_unit unit) {
    gc_counters *all = heap->counters;
    pthread_mutex_lock(&all->lock);
    gc_counter_id id = find(all, name);
    if (!is_declared(all, id) || all->declared[id].kind != kind || all->declared[id].unit != unit) {
        for (id = GC_MOST_COUNTERS - 1; is_declared(all, id);) id--;
        declare_at(all, id, (gc_counter_type){name, kind, unit});
    }
    pthread_mutex_unlock(&all->lock);
    return id;
}

/* ---- Updating ---- */

/* Logs the value if the counter is a series, and returns the tally's new `next_sample`. */
static uint64_t sample(gc_heap *heap, uint32_t thread, gc_counter_id id, uint64_t value,
                       uint64_t updates) {
    gc_counters *all = heap->counters;
    if (all->declared[id].kind != GC_COUNTER_SERIES || !heap->settings.events) return UINT64_MAX;
    gc_log(heap, GC_EVENT_SAMPLE, thread, all->declared[id].name, value, 0);
    return updates + updates / FIRST_SAMPLES;
}

static void check_declared(gc_heap *heap, gc_counter_id id) {
    if (!is_declared(heap->counters, id))
        gc_fatal("counter %u was never declared: is it in the collector's `counters`?", id);
}

static gc_tally *take_tallies(gc_counters *all) {
    pthread_mutex_lock(&all->lock);
    gc_tally_sheet *sheet = all->spare;
    if (sheet) {
        all->spare = sheet->next_spare;
    } else {
        sheet = gc_must_calloc_aligned(sizeof *sheet);
        sheet->next = all->sheets;
        all->sheets = sheet;
    }
    pthread_mutex_unlock(&all->lock);
    return sheet->tallies;
}

void gc_release_tallies(gc_mutator *m) {
    gc_tally_sheet *sheet = (gc_tally_sheet *)m->tallies;
    if (!sheet) return;
    gc_counters *all = gc_heap_of(m)->counters;
    m->tallies = NULL;
    pthread_mutex_lock(&all->lock);
    sheet->next_spare = all->spare;
    all->spare = sheet;
    pthread_mutex_unlock(&all->lock);
}

void gc_update_counter_slow(gc_mutator *m, gc_counter_id counter, uint64_t value) {
    gc_heap *heap = gc_heap_of(m);
    check_declared(heap, counter);
    if (!m->tallies) m->tallies = take_tallies(heap->counters);
    gc_tally *tally = &m->tallies[counter];
    gc_add_to_tally(tally, value);
    tally->next_sample = sample(heap, gc_thread_of(m)->id, counter, value, tally->updates);
}

void gc_update_heap_counter(gc_heap *heap, gc_counter_id counter, uint64_t value) {
    check_declared(heap, counter);
    if (!heap->settings.events) return;
    unsigned stripe = (unsigned)sched_getcpu() % GC_COUNTER_STRIPES;
    gc_tally *tally = &heap->counters->stripes[stripe][counter];
    __atomic_fetch_add(&tally->sum, value, __ATOMIC_RELAXED);
    uint64_t maximum = LOAD(tally->maximum);
    while (value > maximum && !__atomic_compare_exchange_n(&tally->maximum, &maximum, value, true,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    uint64_t updates = __atomic_add_fetch(&tally->updates, 1, __ATOMIC_RELAXED);
    if (updates > LOAD(tally->next_sample))
        STORE(tally->next_sample, sample(heap, 0, counter, value, updates));
}

/* ---- Totals ---- */

static void add_up(gc_tally *total, gc_tally *part) {
    total->sum += LOAD(part->sum);
    total->updates += LOAD(part->updates);
    total->maximum = gc_max(total->maximum, LOAD(part->maximum));
}

void gc_log_totals(gc_heap *heap) {
    gc_counters *all = heap->counters;
    pthread_mutex_lock(&all->lock);
    for (gc_counter_id id = 0; id < GC_MOST_COUNTERS && !all->are_logged; id++) {
        if (!is_declared(all, id)) continue;
        gc_tally total = {0};
        for (size_t i = 0; i < GC_COUNTER_STRIPES; i++) add_up(&total, &all->stripes[i][id]);
        for (gc_tally_sheet *sheet = all->sheets; sheet; sheet = sheet->next)
            add_up(&total, &sheet->tallies[id]);
        const char *name = all->declared[id].name;
        gc_log(heap, GC_EVENT_DECLARATION, 0, name, all->declared[id].kind, all->declared[id].unit);
        gc_log(heap, GC_EVENT_TOTAL, 0, name, total.sum, total.updates);
        gc_log(heap, GC_EVENT_PEAK, 0, name, total.maximum, 0);
    }
    all->are_logged = true;
    pthread_mutex_unlock(&all->lock);
}

static void free_sheets(gc_counters *all) {
    for (gc_tally_sheet *next; all->sheets; all->sheets = next) {
        next = all->sheets->next;
        free(all->sheets);
    }
    all->spare = NULL;
}

void gc_reset_counters(gc_heap *heap) {
    gc_counters *all = heap->counters;
    pthread_mutex_lock(&all->lock);
    free_sheets(all);
    all->are_logged = false;
    pthread_mutex_unlock(&all->lock);
    for (size_t i = 0; i < GC_COUNTER_STRIPES; i++) {
        for (gc_counter_id id = 0; id < GC_MOST_COUNTERS; id++) {
            gc_tally *tally = &all->stripes[i][id];
            STORE(tally->sum, 0);
            STORE(tally->maximum, 0);
            STORE(tally->updates, 0);
            STORE(tally->next_sample, 0);
        }
    }
}

/* ---- Programs that exit without destroying their heap ---- */

/* An exit handler cannot be withdrawn, so it gets this, which outlives the heap. */
typedef struct gc_exit_notice {
    pthread_mutex_t lock;
    gc_heap *heap; /* NULL once destroyed */
    pid_t process; /* a child of fork must not write its parent's records again */
} gc_exit_notice;

static void log_totals_at_exit(int status, void *argument) {
    (void)status;
    gc_exit_notice *notice = argument;
    if (notice->process != getpid()) {
        bool parent_lives = kill(notice->process, 0) == 0; /* a daemon's has left the log to it */
        if (notice->heap && parent_lives) gc_events_drop_unwritten(notice->heap);
        return;
    }
    pthread_mutex_lock(&notice->lock);
    gc_heap *heap = notice->heap;
    if (heap) gc_log_totals(heap);
    pthread_mutex_unlock(&notice->lock);
    if (!heap) free(notice);
}

static void withdraw_exit_notice(gc_counters *all) {
    gc_exit_notice *notice = all->exit_notice;
    if (!notice) return;
    pthread_mutex_lock(&notice->lock);
    notice->heap = NULL;
    pthread_mutex_unlock(&notice->lock);
    all->exit_notice = NULL;
}

/* ---- Set-up ---- */

void gc_counters_init(gc_heap *heap, const gc_counter_type *own) {
    gc_counters *all = heap->counters;
    pthread_mutex_init(&all->lock, NULL);
    for (gc_counter_id id = 0; own && own[id].name; id++) declare_at(all, id, own[id]);
    all->time_in_collection =
        gc_declare_counter(heap, "time-in-collection", GC_COUNTER_SUM, GC_UNIT_CPU_SHARE);
    if (!heap->settings.events) return;
    all->exit_notice = gc_must_calloc(1, sizeof *all->exit_notice);
    *all->exit_notice = (gc_exit_notice){PTHREAD_MUTEX_INITIALIZER, heap, getpid()};
    on_exit(log_totals_at_exit, all->exit_notice);
}

void gc_counters_destroy(gc_heap *heap) {
    gc_counters *all = heap->counters;
    withdraw_exit_notice(all);
    free_sheets(all);
    pthread_mutex_destroy(&all->lock);
}
