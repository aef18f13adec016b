/* An event log in a file of the test's own, read back as docs/event-log.md describes it. */
#ifndef TESTS_LOG_READER_H
#define TESTS_LOG_READER_H

#include "tests/unit/suite.h"

/* The format's numbers, which the runtime's own must agree with. */
typedef enum {
    NAME = 1,
    THREAD_START = 2,
    THREAD_END = 3,
    PAUSE = 4,
    PHASE = 5,
    HEAP = 6,
    COLLECTION = 7,
    REQUEST = 8,
    FAILED_ALLOCATION = 9,
    COUNTER = 10,
    END = 11,
    RESIDENT = 12,
    ORIGIN = 13,
    DECLARATION = 20,
    TOTAL = 21,
    PEAK = 22,
    SAMPLE = 23,
} event_kind;

typedef struct {
    uint64_t time, a, b;
    uint32_t thread;
    event_kind kind;
    char name[24];   /* "" if it has none */
    size_t position; /* among the events */
} event;

typedef struct {
    int file; /* in memory, and shared with children */
    world *world;
    char *header;  /* the JSON */
    event *events; /* all records but the definitions of names */
    size_t count;
} event_log;

event_log *new_log(void **state);
int free_log(void **state);

#define LOG_TEST(name)                                                                             \
    static void name##_body(event_log *log);                                                       \
    static void name(void **state) { name##_body(new_log(state)); }                                \
    REGISTER(name, free_log)                                                                       \
    static void name##_body(event_log *log)

/* A heap that writes to the log. */
world *open_logged_world(event_log *log, const char *options);
/* Reads what has reached the file so far, and fails unless it is well formed. */
void read_log(event_log *log);
/* Destroys the heap, and reads the whole log. */
void end_log(event_log *log);

/* In these three, a NULL name stands for any. The last two fail if there is no such event. */
size_t count_events(const event_log *log, event_kind kind, const char *name);
event nth_event(const event_log *log, event_kind kind, const char *name, size_t n);
event only_event(const event_log *log, event_kind kind, const char *name);

#endif
