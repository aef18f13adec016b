#include "log.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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
    *log = (event_log){.file = fdopen(memfd_create("events", MFD_CLOEXEC), "r")};
    LOG_REQUIRE(log->file, "there is no file to write it to");
    snprintf(log->option, sizeof log->option, "events=/dev/fd/%d", fileno(log->file));
}

void log_free(event_log *log) {
    fclose(log->file);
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

static void take_record(event_log *log, const stored_record *stored) {
    LOG_REQUIRE(stored->name <= LOG_MOST_NAMES, "a record has the name %u", stored->name);
    char *name = log->names[stored->name];
    if (stored->kind == LOG_NAME) {
        memcpy(name, stored, LOG_NAME_SIZE - 1);
        return;
    }
    LOG_REQUIRE(!stored->name || *name, "the name %u is used before it is defined", stored->name);
    log->records[log->count++] =
        (log_record){stored->time, stored->a, stored->b, stored->thread, stored->kind, name};
}

bool log_read(event_log *log) {
    stored_header header;
    if (fread(&header, sizeof header, 1, log->file) != 1) return false;
    LOG_REQUIRE(!memcmp(header.magic, "GCLABEVT", 8) && header.version == 2, "its header is wrong");
    fseek(log->file, 0, SEEK_END);
    log->records = calloc((size_t)ftell(log->file) / sizeof(stored_record), sizeof(log_record));
    LOG_REQUIRE(log->records, "there is no memory to read it into");
    fseek(log->file, (long)(sizeof header + header.text_length), SEEK_SET);
    for (stored_record stored; fread(&stored, sizeof stored, 1, log->file) == 1;)
        take_record(log, &stored);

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

const log_record *log_first(const event_log *log, log_kind kind, const char *name) {
    EACH_RECORD(record, log, kind) {
        if (is_named(record, name)) return record;
    }
    return NULL;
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
