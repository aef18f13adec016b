#include "log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void log_fail(const char *format, ...) {
    char message[4096] = "event log: ";
    size_t used = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
    reject_log(message);
}

/* A file with no name leaves nothing behind when a case fails. */
void log_prepare(event_log *log) {
    *log = (event_log){.file = memfd_create("events", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    LOG_REQUIRE(log->file >= 0, "there is no file to write it to");
    snprintf(log->option, sizeof log->option, "events=/dev/fd/%d", log->file);
}

void log_free(event_log *log) {
    close(log->file);
    free(log->header);
    free(log->records);
}

/* ---- Reading ---- */

typedef struct {
    char magic[8];
    uint32_t version, text_length;
} stored_header;

typedef struct {
    uint64_t time, a, b;
    uint32_t thread;
    uint16_t kind, name;
} stored_record;

/* A zero byte follows them. */
static void *read_bytes(const event_log *log, size_t offset, size_t count) {
    void *bytes = calloc(count + 1, 1);
    LOG_REQUIRE(bytes, "there is no memory to read it into");
    LOG_REQUIRE(pread(log->file, bytes, count, (off_t)offset) == (ssize_t)count, "it is cut short");
    return bytes;
}

static void take_record(event_log *log, const stored_record *stored) {
    LOG_REQUIRE(stored->name <= LOG_MOST_NAMES, "a record has the name %u", stored->name);
    char *name = log->names[stored->name];
    if (stored->kind == LOG_NAME) {
        LOG_REQUIRE(stored->name && !*name, "the name %u is defined twice", stored->name);
        memcpy(name, stored, LOG_NAME_SIZE);
        LOG_REQUIRE(*name && memchr(name, '\0', LOG_NAME_SIZE), "the name %u is empty or too long",
                    stored->name);
        return;
    }
    LOG_REQUIRE(!stored->name || *name, "the name %u is used before it is defined", stored->name);
    log->records[log->count++] =
        (log_record){stored->time, stored->a, stored->b, stored->thread, stored->kind, name};
}

static void read_records(event_log *log, size_t offset) {
    size_t count = ((size_t)lseek(log->file, 0, SEEK_END) - offset) / sizeof(stored_record);
    stored_record *stored = read_bytes(log, offset, count * sizeof *stored);
    free(log->records);
    log->records = calloc(count + 1, sizeof *log->records);
    LOG_REQUIRE(log->records, "there is no memory to read it into");
    log->count = 0;
    memset(log->names, 0, sizeof log->names);
    for (size_t i = 0; i < count; i++) take_record(log, &stored[i]);
    free(stored);
}

bool log_read(event_log *log) {
    stored_header header;
    if (pread(log->file, &header, sizeof header, 0) != sizeof header) return false;
    LOG_REQUIRE(!memcmp(header.magic, "GCLABEVT", 8) && header.version == 2, "its header is wrong");
    free(log->header);
    log->header = read_bytes(log, sizeof header, header.text_length);
    LOG_REQUIRE(strlen(log->header) == header.text_length, "its header has a zero byte");
    read_records(log, sizeof header + header.text_length);

    const log_record *origin = log_first(log, LOG_ORIGIN, NULL);
    LOG_REQUIRE(origin, "it does not say when its time began");
    for (size_t i = 0; i < log->count; i++) log->records[i].time += origin->a;
    return true;
}

/* ---- Searching ---- */

static bool is_named(const log_record *record, const char *name) {
    return !name || !strcmp(record->name, name);
}

size_t log_count(const event_log *log, log_kind kind, const char *name) {
    size_t count = 0;
    EACH_RECORD(record, log, kind) count += is_named(record, name);
    return count;
}

const log_record *log_nth(const event_log *log, log_kind kind, const char *name, size_t n) {
    EACH_RECORD(record, log, kind) {
        if (is_named(record, name) && n-- == 0) return record;
    }
    return NULL;
}

const log_record *log_first(const event_log *log, log_kind kind, const char *name) {
    return log_nth(log, kind, name, 0);
}

uint64_t log_sum(const event_log *log, log_kind kind, const char *name) {
    uint64_t sum = 0;
    EACH_RECORD(record, log, kind) sum += is_named(record, name) ? record->a : 0;
    return sum;
}

const log_record *log_next(const event_log *log, const log_record *after, log_kind kind,
                           uint32_t thread) {
    for (const log_record *record = after ? after + 1 : log->records;
         record < log->records + log->count; record++)
        if (record->kind == kind && record->thread == thread) return record;
    return NULL;
}
