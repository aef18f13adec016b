#include "tests/unit/parts/log_reader.h"

#include <sys/mman.h>

enum { MOST_NAMES = 256 };

typedef struct {
    uint64_t time, a, b;
    uint32_t thread;
    uint16_t kind, name;
} record;

event_log *new_log(void **state) {
    event_log *log = *state = calloc(1, sizeof *log);
    log->file = memfd_create("events", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return log;
}

int free_log(void **state) {
    event_log *log = *state;
    close_world(&(void *){log->world});
    close(log->file);
    free(log->header);
    free(log->events);
    free(log);
    return 0;
}

world *open_logged_world(event_log *log, const char *options) {
    char all[200];
    snprintf(all, sizeof all, "%s,events=/proc/self/fd/%d", options, log->file);
    return log->world = open_world(all);
}

/* ---- Reading ---- */

/* Returns where the records start. */
static off_t read_header(event_log *log) {
    struct {
        char magic[8];
        uint32_t version, length;
    } start;
    assert_int_equal(pread(log->file, &start, sizeof start, 0), sizeof start);
    assert_memory_equal(start.magic, "GCLABEVT", 8);
    assert_int_equal(start.version, 2);
    free(log->header);
    log->header = calloc(start.length + 1, 1);
    assert_int_equal(pread(log->file, log->header, start.length, sizeof start), start.length);
    assert_int_equal(strlen(log->header), start.length);
    return (off_t)(sizeof start + start.length);
}

static void read_records(event_log *log, const record *records, size_t count) {
    const char *names[MOST_NAMES + 1] = {""};
    for (const record *r = records; r < records + count; r++) {
        assert_in_range(r->name, 0, MOST_NAMES);
        if (r->kind == NAME) {
            assert_null(names[r->name]);
            names[r->name] = (const char *)r;
            assert_in_range(strlen(names[r->name]), 1, 23);
        } else {
            assert_non_null(names[r->name]);
            event *e = &log->events[log->count];
            *e = (event){r->time, r->a, r->b, r->thread, r->kind, .position = log->count++};
            snprintf(e->name, sizeof e->name, "%s", names[r->name]);
        }
    }
}

void read_log(event_log *log) {
    off_t start = read_header(log);
    size_t bytes = (size_t)(lseek(log->file, 0, SEEK_END) - start), count = bytes / sizeof(record);
    record *records = malloc(bytes);
    assert_int_equal(pread(log->file, records, bytes, start), bytes);
    log->events = realloc(log->events, (count + 1) * sizeof(event));
    log->count = 0;
    read_records(log, records, count);
    free(records);
}

void end_log(event_log *log) {
    close_world(&(void *){log->world});
    log->world = NULL;
    read_log(log);
}

/* ---- Searching ---- */

static bool matches(const event *e, event_kind kind, const char *name) {
    return e->kind == kind && (!name || !strcmp(e->name, name));
}

size_t count_events(const event_log *log, event_kind kind, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < log->count; i++) count += matches(&log->events[i], kind, name);
    return count;
}

event nth_event(const event_log *log, event_kind kind, const char *name, size_t n) {
    for (size_t i = 0; i < log->count; i++)
        if (matches(&log->events[i], kind, name) && n-- == 0) return log->events[i];
    fail_msg("too few events of kind %d named %s", kind, name ? name : "anything");
    return (event){0};
}

event only_event(const event_log *log, event_kind kind, const char *name) {
    if (count_events(log, kind, name) > 1)
        fail_msg("several events of kind %d named %s", kind, name ? name : "anything");
    return nth_event(log, kind, name, 0);
}
