/* A heap whose event log the test reads back. */
#ifndef TESTS_LOGGED_WORLD_H
#define TESTS_LOGGED_WORLD_H

#include "mutators/support/log/log.h"
#include "tests/unit/suite.h"

event_log *new_log(void **state);
int free_log(void **state);

#define LOG_TEST(name)                                                                             \
    static void name##_body(event_log *log);                                                       \
    static void name(void **state) { name##_body(new_log(state)); }                                \
    REGISTER(name, free_log)                                                                       \
    static void name##_body(event_log *log)

/* A heap that writes to the log, and lasts until end_log or the end of the test. */
world *open_logged_world(event_log *log, const char *options);
world *world_of(event_log *log);
/* Reads what has reached the file so far. */
void read_log(event_log *log);
/* Destroys the heap, and reads the whole log. */
void end_log(event_log *log);

/* These fail if there is no such record. A NULL name stands for any. */
log_record nth_event(const event_log *log, log_kind kind, const char *name, size_t n);
log_record only_event(const event_log *log, log_kind kind, const char *name);

#endif
