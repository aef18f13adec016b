/* docs/event-log.md says what the lines of a listing mean. */
#include "log.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_line(log_listing *listing, const char *line) {
    listing->lines = realloc(listing->lines, (listing->count + 1) * LOG_LINE_SIZE);
    LOG_REQUIRE(listing->lines, "there is no memory to list what it holds");
    snprintf(listing->lines[listing->count++], LOG_LINE_SIZE, "%s", line);
}

static bool has_line(const log_listing *listing, const char *line) {
    for (size_t i = 0; i < listing->count; i++)
        if (!strcmp(listing->lines[i], line)) return true;
    return false;
}

/* What does not fit is left out. */
static void add_word(char line[LOG_LINE_SIZE], const char *word) {
    size_t used = strlen(line);
    snprintf(line + used, LOG_LINE_SIZE - used, "%s%s", used ? " " : "", word);
}

/* ---- What the collector says that it logs ---- */

log_listing log_read_listing(void) {
    log_listing listing = {0};
    const char *path = getenv("GCLAB_CHECK_LOG");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file) return listing;
    for (char text[4 * LOG_LINE_SIZE], *rest, *word; fgets(text, sizeof text, file);) {
        char line[LOG_LINE_SIZE] = "";
        text[strcspn(text, "#")] = '\0';
        for (char *from = text; (word = strtok_r(from, " \t\r\n", &rest)); from = NULL)
            add_word(line, word);
        if (*line) add_line(&listing, line);
    }
    fclose(file);
    return listing;
}

bool log_is_listed(const char *line) {
    log_listing listing = log_read_listing();
    bool is_listed = has_line(&listing, line);
    free(listing.lines);
    return is_listed;
}

/* ---- What it did log ---- */

static void note(log_listing *seen, const char *line) {
    if (!has_line(seen, line)) add_line(seen, line);
}

static void note_named(log_listing *seen, const char *kind, const log_record *record) {
    char line[LOG_LINE_SIZE];
    snprintf(line, sizeof line, "%s %s", kind, record->name);
    note(seen, line);
}

static void describe_pauses(const event_log *log, uint32_t thread, log_listing *seen) {
    const log_record *phase = log_next(log, NULL, LOG_PHASE, thread);
    for (const log_record *pause = NULL; (pause = log_next(log, pause, LOG_PAUSE, thread));) {
        char line[LOG_LINE_SIZE];
        snprintf(line, sizeof line, "pause %s:", pause->name);
        for (const char *last = NULL; phase && log_end_of(phase) <= log_end_of(pause);
             phase = log_next(log, phase, LOG_PHASE, thread)) {
            if (phase->name != last) add_word(line, phase->name);
            last = phase->name;
        }
        note(seen, line);
        if (pause->b) note(seen, "time to safepoint");
    }
}

void log_describe(const event_log *log, log_listing *seen) {
    EACH_RECORD(start, log, LOG_THREAD_START) describe_pauses(log, start->thread, seen);
    EACH_RECORD(phase, log, LOG_PHASE) {
        if (!phase->thread) note_named(seen, "phase", phase);
    }
    EACH_RECORD(collection, log, LOG_COLLECTION) note_named(seen, "collection", collection);
    EACH_RECORD(counter, log, LOG_COUNTER) {
        if (counter->a) note_named(seen, "counter", counter);
    }
    EACH_RECORD(total, log, LOG_TOTAL) {
        if (total->a) note_named(seen, "counter", total);
    }
    /* Every log has one at its end. */
    if (log_count(log, LOG_HEAP, "sample") > 1) note(seen, "heap sample");
}

void log_require_seen(const log_listing *seen, const char *pattern, const char *options) {
    char all[3000] = "";
    for (size_t i = 0; i < seen->count; i++) {
        if (fnmatch(pattern, seen->lines[i], 0) == 0) return;
        size_t used = strlen(all);
        snprintf(all + used, sizeof all - used, "\n%s", seen->lines[i]);
    }
    log_fail("check-log lists '%s'%s%s, but only these were logged:%s", pattern,
             *options ? " with " : "", options, all);
}
