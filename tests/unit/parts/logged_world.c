#include "tests/unit/parts/logged_world.h"

typedef struct {
    event_log log;
    world *world;
} logged_world;

void reject_log(const char *message) {
    fail_msg("%s", message);
    abort();
}

event_log *new_log(void **state) {
    logged_world *both = *state = calloc(1, sizeof *both);
    log_prepare(&both->log);
    return &both->log;
}

world *world_of(event_log *log) { return ((logged_world *)log)->world; }

static void close_world_of(event_log *log) {
    close_world(&(void *){world_of(log)});
    ((logged_world *)log)->world = NULL;
}

int free_log(void **state) {
    close_world_of(*state);
    log_free(*state);
    free(*state);
    return 0;
}

world *open_logged_world(event_log *log, const char *options) {
    char all[200];
    snprintf(all, sizeof all, "%s,%s", options, log->option);
    return ((logged_world *)log)->world = open_world(all);
}

void read_log(event_log *log) { LOG_REQUIRE(log_read(log), "it is empty"); }

void end_log(event_log *log) {
    close_world_of(log);
    read_log(log);
}

log_record nth_event(const event_log *log, log_kind kind, const char *name, size_t n) {
    const log_record *record = log_nth(log, kind, name, n);
    LOG_REQUIRE(record, "too few records of kind %d are named %s", kind, name ? name : "anything");
    return *record;
}

log_record only_event(const event_log *log, log_kind kind, const char *name) {
    LOG_REQUIRE(log_count(log, kind, name) <= 1, "several records of kind %d are named %s", kind,
                name ? name : "anything");
    return nth_event(log, kind, name, 0);
}
