#include "result.h"

#include "clock.h"
#include "json.h"

#include <errno.h>
#include <gclab/lab.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PARAMETERS = 64, MAX_MESSAGE = 1024, EXIT_USAGE = 2 };

static const struct {
    const char *name;
    int exit_status;
} statuses[] = {
    [RESULT_OK] = {"ok", 0},
    [RESULT_WRONG] = {"wrong", 1},
    [RESULT_CRASH] = {"crash", 1},
    [RESULT_OOM] = {"oom", 3},
    [RESULT_UNSUPPORTED] = {"unsupported", 4},
};

typedef struct {
    const char *name, *text; /* `text` is NULL for a number */
    double number;
} parameter;

typedef struct {
    uint64_t wall_ns, cpu_ns;
    gc_stats stats;
} measurement;

/* A process is one run, and any of its threads may have to report it. */
static struct {
    gc_heap *heap;
    FILE *file;
    const char *path;
    uint64_t wall_start, cpu_start;
    parameter parameters[MAX_PARAMETERS];
    size_t parameter_count;
    uint64_t checksum;
    bool has_checksum;
    atomic_bool reported;
} run;

static _Noreturn void leave(int exit_status) {
    fflush(stdout);
    _exit(exit_status); /* other threads may be running, so no destructors */
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    leave(EXIT_USAGE);
}

gc_mutator *result_begin(const char *path) {
    run.path = path;
    if (path && !(run.file = fopen(path, "we")))
        usage_error("cannot write %s: %s", path, strerror(errno));
    run.wall_start = clock_ns(CLOCK_MONOTONIC);
    run.cpu_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    char error[MAX_MESSAGE];
    run.heap = gc_heap_create("", error, sizeof error);
    if (!run.heap) usage_error("%s", error);
    gc_mutator *m = gc_attach(run.heap);
    if (!m) usage_error("cannot attach a thread to the heap");
    return m;
}

static void echo(parameter given) {
    if (run.parameter_count == MAX_PARAMETERS) abort();
    run.parameters[run.parameter_count++] = given;
}

void result_number(const char *name, double value) { echo((parameter){name, NULL, value}); }
void result_text(const char *name, const char *value) { echo((parameter){name, value, 0}); }

void result_checksum(uint64_t checksum) {
    run.checksum = checksum;
    run.has_checksum = true;
}

/* Returns on the first thread to call it; any other waits here for that one to end the process. */
static void become_reporter(gc_mutator *m) {
    if (!atomic_exchange(&run.reported, true)) return;
    gc_blocking_begin(m);
    for (;;) pause();
}

static measurement end_measurement(gc_mutator *m) {
    measurement taken = {.wall_ns = clock_ns(CLOCK_MONOTONIC) - run.wall_start,
                         .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - run.cpu_start};
    gc_measurement_end(m);
    taken.stats = gc_get_stats(m);
    taken.stats.live_objects = taken.stats.live_bytes = 0;
    return taken;
}

static void write_parameters(FILE *out) {
    fputs(", \"parameters\": {", out);
    for (size_t i = 0; i < run.parameter_count; i++) {
        const parameter *p = &run.parameters[i];
        json_string(out, i ? ", " : "", p->name);
        if (p->text)
            json_string(out, ": ", p->text);
        else
            fprintf(out, ": %.16g", p->number);
    }
    fputc('}', out);
}

static void write_result(result_status status, const char *detail, const measurement *taken) {
    FILE *out = run.file;
    if (!out) return;
    json_string(out, "{\"status\": ", statuses[status].name);
    json_string(out, ", \"detail\": ", detail);
    if (run.has_checksum) fprintf(out, ", \"checksum\": \"%016" PRIx64 "\"", run.checksum);
    write_parameters(out);
    fprintf(out,
            ", \"wall_s\": %.9f, \"cpu_s\": %.9f, \"collections\": %" PRIu64
            ", \"allocated_bytes\": %" PRIu64 ", \"live_objects\": %" PRIu64
            ", \"live_bytes\": %" PRIu64 "}\n",
            (double)taken->wall_ns / 1e9, (double)taken->cpu_ns / 1e9, taken->stats.collections,
            taken->stats.allocated_bytes, taken->stats.live_objects, taken->stats.live_bytes);
    if (fclose(out) == 0) return;
    fprintf(stderr, "cannot write %s: %s\n", run.path, strerror(errno));
    leave(EXIT_FAILURE);
}

void result_finish(gc_mutator *m) {
    become_reporter(m);
    measurement taken = end_measurement(m);
    gc_collect(m, GC_FULL);
    gc_stats last = gc_get_stats(m);
    taken.stats.live_objects = last.live_objects;
    taken.stats.live_bytes = last.live_bytes;
    write_result(RESULT_OK, "", &taken);
}

void result_close(gc_mutator *m) {
    gc_detach(m);
    gc_heap_destroy(run.heap);
}

void result_fail(gc_mutator *m, result_status status, const char *format, ...) {
    char detail[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    become_reporter(m);
    fflush(stdout);
    fprintf(stderr, "%s\n", detail);
    measurement taken = end_measurement(m);
    write_result(status, detail, &taken);
    leave(statuses[status].exit_status);
}

void result_out_of_memory(gc_mutator *m) { result_fail(m, RESULT_OOM, "out of memory"); }
