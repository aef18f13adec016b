#include "model.h"
#include "support/lines.h"
#include "support/result.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *scenario_must(void *memory) {
    if (memory) return memory;
    perror("scenario");
    abort();
}

bool scenario_refuse(scenario_message *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
    return false;
}

const char *scenario_colour_name(gc_colour colour) {
    return colour == GC_WHITE ? "white" : colour == GC_GREY ? "grey" : "black";
}

scenario_script *scenario_new(void) {
    scenario_script *script = scenario_must(calloc(1, sizeof *script));
    strcpy(script->threads[script->thread_count++], "main");
    script->model = model_new(script);
    return script;
}

void scenario_free(scenario_script *script) {
    for (size_t i = 0; i < script->statement_count; i++) {
        free(script->statements[i].text);
        free(script->statements[i].word);
        free(script->statements[i].only_on);
    }
    model_free(script->model);
    free(script->statements);
    free(script);
}

static bool add_lines(scenario_script *script, FILE *file, bool skip_bad_lines,
                      scenario_message *error) {
    line_reader reader = {.file = file};
    for (const char *line; (line = line_next(&reader));)
        if (!scenario_add_line(script, reader.number, line, error) && !skip_bad_lines) return false;
    error->line = reader.error ? reader.number : 0;
    if (reader.error) return scenario_refuse(error, "%s", reader.error);
    return script->versioned || scenario_refuse(error, "it is empty; begin with 'version 1'");
}

scenario_script *scenario_read(FILE *file, bool skip_bad_lines, scenario_message *error) {
    scenario_script *script = scenario_new();
    if (add_lines(script, file, skip_bad_lines, error)) return script;
    scenario_free(script);
    return NULL;
}

scenario_script *scenario_load(const char *path, bool skip_bad_lines) {
    FILE *file = fopen(path, "r");
    if (!file) usage_error("%s: %s", path, strerror(errno));
    scenario_message error;
    scenario_script *script = scenario_read(file, skip_bad_lines, &error);
    fclose(file);
    if (!script && error.line) usage_error("%s:%zu: %s", path, error.line, error.text);
    if (!script) usage_error("%s: %s", path, error.text);
    return script;
}
