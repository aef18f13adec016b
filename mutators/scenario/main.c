/* Runs one scenario: scenario FILE [--lenient]. Prints its narration, and what it skipped. */
#include "support/result.h"
#include "support/scenario/run.h"

#include <string.h>

static void narrate(void *data, scenario_run *run, const scenario_statement *s) {
    (void)data, (void)run;
    if (s->verb == VERB_SAY) puts(s->word);
}

static void note_skipped(void *path, scenario_run *run, const scenario_message *why) {
    (void)run;
    printf("%s:%zu: note: %s\n", (const char *)path, why->line, why->text);
}

int main(int argc, char **argv) {
    bool lenient = argc == 3 && !strcmp(argv[2], "--lenient");
    if (argc != 2 && !lenient) usage_error("usage: scenario FILE [--lenient]");
    char *path = argv[1];
    scenario_script *script = scenario_load(path, lenient);

    scenario_observer observer = {
        .data = path, .before = narrate, .skipped = note_skipped, .lenient = lenient};
    scenario_play(script, path, &observer);
    scenario_free(script);
    return 0;
}
