/* The event log as the checks and the unit tests see it. This follows docs/event-log.md and shares
   no code with the runtime's writer, so that the two cannot share a mistake. */
#ifndef SUPPORT_LOG_H
#define SUPPORT_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    LOG_NAME = 1,
    LOG_THREAD_START,
    LOG_THREAD_END,
    LOG_PAUSE,
    LOG_PHASE,
    LOG_HEAP,
    LOG_COLLECTION,
    LOG_REQUEST,
    LOG_FAILED_ALLOCATION,
    LOG_COUNTER,
    LOG_END,
    LOG_RESIDENT,
    LOG_ORIGIN,
    LOG_DECLARATION = 20,
    LOG_TOTAL,
    LOG_PEAK,
    LOG_SAMPLE,
} log_kind;

enum { LOG_MOST_NAMES = 256, LOG_NAME_SIZE = 24, LOG_LINE_SIZE = 256 };

typedef struct {
    uint64_t time; /* on CLOCK_MONOTONIC, so that a program can compare it with its own readings */
    uint64_t a, b;
    uint32_t thread;
    log_kind kind;
    const char *name; /* empty if it has none */
} log_record;

typedef struct {
    int file;            /* in memory, and shared with children */
    char option[32];     /* makes a heap write this log */
    char *header;        /* the JSON */
    log_record *records; /* all but the definitions of names */
    size_t count;
    char names[LOG_MOST_NAMES + 1][LOG_NAME_SIZE];
} event_log;

#define EACH_RECORD(record, log, its_kind)                                                         \
    for (const log_record *record = (log)->records; record < (log)->records + (log)->count;        \
         record++)                                                                                 \
        if (record->kind == (its_kind))

/* Of a pause, a phase or a request. */
static inline uint64_t log_end_of(const log_record *interval) {
    return interval->time + interval->a;
}

/* ---- reader.c ---- */

void log_prepare(event_log *log);
/* Reads afresh what has reached the file. False if nothing has, since `events` was overridden. */
bool log_read(event_log *log);
void log_free(event_log *log);

/* In these, a NULL name stands for any. */
size_t log_count(const event_log *log, log_kind kind, const char *name);
const log_record *log_first(const event_log *log, log_kind kind, const char *name); /* or NULL */
const log_record *log_nth(const event_log *log, log_kind kind, const char *name, size_t n);
uint64_t log_sum(const event_log *log, log_kind kind, const char *name); /* of `a` */
/* The thread's next record of this kind, or its first if `after` is NULL. */
const log_record *log_next(const event_log *log, const log_record *after, log_kind kind,
                           uint32_t thread);

/* The program defines this, to end as its failures do. */
_Noreturn void reject_log(const char *message);
_Noreturn void log_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define LOG_REQUIRE(condition, ...) ((condition) ? (void)0 : log_fail(__VA_ARGS__))

/* ---- rules.c ---- */

/* What is true of the log of any program that has run to its end. */
void log_require_well_formed(const event_log *log);

/* ---- listing.c: the collector's file `check-log`, which says what it logs ---- */

typedef struct {
    char (*lines)[LOG_LINE_SIZE];
    size_t count;
} log_listing;

/* The file that GCLAB_CHECK_LOG names, without its comments. Empty if there is none. */
log_listing log_read_listing(void);
bool log_is_listed(const char *line);
/* Adds a line for each kind of pause, phase and counter that is in the log. */
void log_describe(const event_log *log, log_listing *seen);
/* `pattern` may have wildcards, as in the shell. */
void log_require_seen(const log_listing *seen, const char *pattern, const char *options);

#endif
