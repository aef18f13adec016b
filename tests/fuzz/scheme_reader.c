/* Any bytes, read as a Scheme program, must give a clean error or bytecode. What the reader
   accepts goes on through the macro expander and the compiler, which trust its output. */
// Sources: mutators/scheme/text/*.c mutators/scheme/compiler/*.c mutators/scheme/machine/*.c
// Sources: mutators/scheme/primitives/*.c
#include "../../mutators/scheme/bytecode.h"
#include "../../mutators/scheme/text/reader.h"
#include "../../mutators/scheme/text/text.h"

#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    text_init();
    return 0;
}

/* Compiling takes in the whole library, so only a sample of what looks like a program is. */
static void try_text(Workspace *w, const char *text, size_t length) {
    if (setjmp(w->on_error)) {
        if (!w->error[0] || !w->line) abort(); /* every error has a cause and a place */
        return;
    }
    read_all(w, text, length, 1);
    if (length % 8 == 3 && text[0] == '(' && text[1] == 'd') compile_program(w, text, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Workspace workspace = {0};
    try_text(&workspace, (const char *)data, size);
    workspace_free(&workspace);
    return 0;
}
