#include "runtime/observe/events.h"
#include "runtime/core/heap.h"
#include "runtime/observe/counters.h"
#include "runtime/observe/resident.h"

#include <errno.h>
#include <glob.h>
#include <stdio_ext.h>
#include <unistd.h>

enum { FORMAT_VERSION = 2, BUFFER_BYTES = 64 * 1024, SMALLEST_BUCKET = 4 };

typedef struct {
    uint64_t time, a, b;
    uint32_t thread;
    uint16_t kind, name;
} record;

static void write_header(gc_heap *heap) {
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    if (!memory) gc_fatal("cannot start the event log: %s", strerror(errno));
    gc_settings_write(heap, memory);
    fclose(memory);
    uint32_t numbers[] = {FORMAT_VERSION, (uint32_t)length};
    fputs("GCLABEVT", heap->events->file);
    fwrite(numbers, sizeof numbers, 1, heap->events->file);
    fputs(text, heap->events->file);
    free(text);
}

bool gc_events_open(gc_heap *heap) {
    gc_event_log *log = heap->events;
    if (!heap->settings.events) return true;
    FILE *file = fopen(heap->settings.events, "we");
    if (!file) return false;
    pthread_mutex_init(&log->lock, NULL);
    log->buffer = gc_must_calloc(BUFFER_BYTES, 1);
    setvbuf(file, log->buffer, _IOFBF, BUFFER_BYTES);
    log->origin = gc_now();
    log->cpu_origin = gc_process_cpu_time();
    log->file = file;
    write_header(heap);
    gc_log(heap, GC_EVENT_ORIGIN, 0, NULL, log->origin, (uint64_t)getpid());
    fflush(file); /* so that even a crash leaves the options in effect */
    gc_sample_resident(heap, 0);
    return true;
}

/* Defines the name in the log on its first use. Number 0 is "no name". */
static uint16_t number_of(gc_event_log *log, const char *name) {
    if (!name) return 0;
    for (size_t i = 0; i < log->name_count; i++)
        if (!strncmp(log->names[i], name, GC_EVENT_NAME_SIZE - 1)) return (uint16_t)(i + 1);
    if (log->name_count == GC_EVENT_NAMES)
        gc_fatal("an event log holds at most %d names, so not '%s'", GC_EVENT_NAMES, name);
    char *text = log->names[log->name_count++];
    snprintf(text, GC_EVENT_NAME_SIZE, "%s", name);
    record definition = {.kind = GC_EVENT_NAME, .name = (uint16_t)log->name_count};
    memcpy(&definition, text, GC_EVENT_NAME_SIZE);
    fwrite_unlocked(&definition, sizeof definition, 1, log->file);
    return definition.name;
}

static bool is_of_a_counter(gc_event_kind kind) {
    return kind == GC_EVENT_COUNTER || (kind >= GC_EVENT_DECLARATION && kind <= GC_EVENT_SAMPLE);
}

/* False if the log has ended. */
static bool append(gc_event_log *log, record event, const char *name) {
    pthread_mutex_lock(&log->lock);
    bool is_taken = !log->ended || (log->admits_counters && is_of_a_counter(event.kind));
    if (is_taken) {
        event.time -= log->origin;
        event.name = number_of(log, name);
        fwrite_unlocked(&event, sizeof event, 1, log->file);
        log->ended |= event.kind == GC_EVENT_END;
        /* A program may well crash on the NULL that a failed allocation gives it. */
        if (log->ended || event.kind == GC_EVENT_FAILED_ALLOCATION) fflush(log->file);
    }
    pthread_mutex_unlock(&log->lock);
    return is_taken;
}

uint64_t gc_event_clock(gc_heap *heap) { return heap->events->file ? gc_now() : 0; }

void gc_log(gc_heap *heap, gc_event_kind kind, uint32_t thread, const char *name, uint64_t a,
            uint64_t b) {
    if (heap->events->file) append(heap->events, (record){gc_now(), a, b, thread, kind, 0}, name);
}

void gc_log_thread_start(gc_heap *heap, uint32_t thread) {
    if (!heap->events->file) return;
    bool has_own_kernel_thread = heap->settings.threads == GC_THREADS_NATIVE;
    gc_log(heap, GC_EVENT_THREAD_START, thread, NULL,
           has_own_kernel_thread ? (uint64_t)gettid() : 0, 0);
}

void gc_log_heap(gc_heap *heap, const char *moment) {
    gc_log(heap, GC_EVENT_HEAP, 0, moment, heap->budget.charged, heap->budget.size);
}

void gc_log_pause(gc_mutator *m, uint64_t start, uint64_t time_to_safepoint, const char *cause) {
    gc_thread *thread = gc_thread_of(m);
    gc_event_log *log = thread->heap->events;
    if (!log->file || thread->stall_start) return;
    append(log, (record){start, gc_now() - start, time_to_safepoint, thread->id, GC_EVENT_PAUSE, 0},
           cause);
}

void gc_log_slice(gc_mutator *m, uint64_t start, const char *phase) {
    gc_thread *thread = gc_thread_of(m);
    gc_event_log *log = thread->heap->events;
    if (!log->file) return;
    uint64_t now = gc_now(), length = now - start;
    uint64_t cpu = gc_slice_cpu_time(&thread->slice_clock, now, length);
    if (!thread->stall_start)
        append(log, (record){start, length, 0, thread->id, GC_EVENT_PAUSE, 0}, phase);
    if (append(log, (record){start, length, cpu, thread->id, GC_EVENT_PHASE, 0}, phase))
        gc_update_counter(m, thread->heap->counters->time_in_collection, cpu);
}

void gc_begin_stall(gc_mutator *m) { gc_thread_of(m)->stall_start = gc_event_clock(gc_heap_of(m)); }

void gc_end_stall(gc_mutator *m, const char *cause) {
    uint64_t start = gc_thread_of(m)->stall_start;
    gc_thread_of(m)->stall_start = 0;
    gc_log_pause(m, start, 0, cause);
}

void gc_log_helper(gc_heap *heap, pthread_t helper) {
    clockid_t clock;
    if (heap->settings.events && pthread_getcpuclockid(helper, &clock) == 0)
        gc_helper_clocks_add(&heap->events->helpers, clock);
}

/* Linux derives the number of a thread's clock from the thread's. */
void gc_log_helpers_named(gc_heap *heap, const char *prefix) {
    enum { ID_SHIFT = 3, THREAD_RUN_TIME = 6 };
    glob_t threads;
    if (glob("/proc/self/task/*/comm", 0, NULL, &threads) != 0) return;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char number[16];
        if (!gc_read_line(threads.gl_pathv[i], prefix, number, sizeof number)) continue;
        unsigned long id = strtoul(threads.gl_pathv[i] + strlen("/proc/self/task/"), NULL, 10);
        gc_helper_clocks_add(&heap->events->helpers,
                             (clockid_t)(~id << ID_SHIFT | THREAD_RUN_TIME));
    }
    globfree(&threads);
}

static void append_phase(gc_heap *heap, record phase, const char *name) {
    gc_event_log *log = heap->events;
    if (log->helpers.count) {
        pthread_mutex_lock(&log->lock);
        phase.b += gc_helper_clocks_take(&log->helpers, phase.a);
        pthread_mutex_unlock(&log->lock);
    }
    if (append(log, phase, name))
        gc_update_heap_counter(heap, heap->counters->time_in_collection, phase.b);
}

void gc_switch_phase(gc_heap *heap, gc_phase_timer *timer, const char *name) {
    if (heap->events->file && (timer->name || name)) {
        uint64_t now = gc_now(), cpu = gc_thread_cpu_time();
        record phase = {timer->start,  now - timer->start, cpu - timer->cpu_start,
                        timer->thread, GC_EVENT_PHASE,     0};
        if (timer->name) append_phase(heap, phase, timer->name);
        timer->start = now;
        timer->cpu_start = cpu;
    }
    timer->name = name;
}

void gc_request_begin(gc_mutator *m) {
    gc_thread_of(m)->request_start = gc_event_clock(gc_heap_of(m));
}

void gc_request_end(gc_mutator *m) {
    gc_thread *thread = gc_thread_of(m);
    uint64_t start = thread->request_start;
    if (!start) return;
    thread->request_start = 0;
    append(thread->heap->events,
           (record){start, gc_now() - start, 0, thread->id, GC_EVENT_REQUEST, 0}, NULL);
}

void gc_log_counter(gc_mutator *m, const char *name, uint64_t value) {
    gc_log(gc_heap_of(m), GC_EVENT_COUNTER, gc_thread_of(m)->id, name, value, 0);
}

_Static_assert((size_t)1 << (GC_SIZE_BUCKETS - 1) >= 16 * GC_OPTION_MOST,
               "a request for the most slots and the most bytes has a bucket");

void gc_log_object_size(gc_heap *heap, size_t bytes) {
    size_t bucket = gc_max(SMALLEST_BUCKET, 64 - (size_t)__builtin_clzll(bytes - 1));
    atomic_fetch_add_explicit(&heap->events->objects_by_size[bucket], 1, memory_order_relaxed);
}

static void log_object_sizes(gc_heap *heap) {
    for (size_t bucket = SMALLEST_BUCKET; bucket < GC_SIZE_BUCKETS; bucket++) {
        char name[GC_EVENT_NAME_SIZE];
        uint64_t objects = heap->events->objects_by_size[bucket];
        snprintf(name, sizeof name, "size-%zu", (size_t)1 << bucket);
        if (objects) gc_log(heap, GC_EVENT_COUNTER, 0, name, objects, 0);
    }
}

void gc_count_work(gc_heap *heap, gc_work_kind kind, size_t amount) {
    if (heap->settings.events)
        atomic_fetch_add_explicit(&heap->events->work[kind], amount, memory_order_relaxed);
}

static void log_work(gc_heap *heap) {
    static const char *const names[GC_WORK_KINDS] = {"work-copied-bytes", "work-remembered-slots"};
    for (size_t kind = 0; kind < GC_WORK_KINDS; kind++) {
        uint64_t amount = heap->events->work[kind];
        if (amount) gc_log(heap, GC_EVENT_COUNTER, 0, names[kind], amount, 0);
    }
}

void gc_events_end(gc_heap *heap) {
    if (!heap->events->file) return;
    log_object_sizes(heap);
    log_work(heap);
    gc_sample_resident(heap, 0);
    gc_log_heap(heap, "sample");
    gc_log(heap, GC_EVENT_END, 0, NULL, gc_process_cpu_time() - heap->events->cpu_origin,
           gc_allocated_bytes(heap));
}

void gc_events_admit_counters(gc_heap *heap) {
    gc_event_log *log = heap->events;
    if (!log->file) return;
    pthread_mutex_lock(&log->lock);
    log->admits_counters = true;
    pthread_mutex_unlock(&log->lock);
}

void gc_events_drop_unwritten(gc_heap *heap) {
    if (heap->events->file) __fpurge(heap->events->file);
}

void gc_events_close(gc_heap *heap) {
    gc_event_log *log = heap->events;
    if (!log->file) return;
    bool failed = ferror(log->file);
    if (fclose(log->file) != 0 || failed)
        fprintf(stderr, "gclab: the event log %s is incomplete: a write failed\n",
                heap->settings.events);
    free(log->buffer);
    pthread_mutex_destroy(&log->lock);
}
