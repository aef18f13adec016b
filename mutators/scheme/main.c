/* A small Scheme, so that real programs can be workloads; docs/scheme.md is its manual.

       text/        the reader, characters and numerals
       compiler/    from syntax to bytecode, with no use of the collected heap
       machine/     the interpreter, its stack and its threads
       primitives/  procedures in C
       library/     procedures and macros in Scheme */
#include "machine/machine.h"
#include "support/result.h"
#include "text/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MAX_PROGRAM_BYTES ((size_t)16 << 20)

static const char *read_file(Workspace *w, const char *path, size_t *length) {
    FILE *file = fopen(path, "rb");
    if (!file) usage_error("%s: %s", path, strerror(errno));
    char *text = NULL;
    *length = 0;
    for (int c; (c = getc_unlocked(file)) != EOF;) {
        if (*length == MAX_PROGRAM_BYTES)
            usage_error("%s: a program may have at most %zu MiB", path, MAX_PROGRAM_BYTES >> 20);
        APPEND(w, char, text, *length) = (char)c;
    }
    if (ferror(file)) usage_error("%s: %s", path, strerror(errno));
    fclose(file);
    return text ? text : "";
}

static const Program *compile_file(Workspace *w, const char *path) {
    if (setjmp(w->on_error)) usage_error("%s:%d: %s", path, w->line, w->error);
    size_t length;
    const char *text = read_file(w, path, &length);
    return compile_program(w, text, length);
}

int main(int argc, char **argv) {
    bool has_result = argc == 4 && !strcmp(argv[2], "--result");
    if (argc != 2 && !has_result) usage_error("usage: scheme PROGRAM.scm [--result FILE]");
    text_init();
    Workspace workspace = {0};
    Machine machine = {.path = argv[1], .program = compile_file(&workspace, argv[1])};
    gc_mutator *m = result_begin(has_result ? argv[3] : NULL);
    if (GC_EXPLICIT_FREE)
        result_fail(m, RESULT_UNSUPPORTED,
                    "Scheme cannot run on %s: it does not know when its objects die",
                    gc_collector_name());
    Thread *t = thread_new(m, &machine);
    load_program(t);
    thread_run(t, SLOT_MAIN, NULL);
    exit_program(t);
}
