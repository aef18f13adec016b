/* The reader: from characters to Syntax, for programs and for `read`. */
#ifndef SCHEME_READER_H
#define SCHEME_READER_H

#include "syntax.h"

#define READ_END (-1)
#define READ_INVALID (-2)

typedef struct {
    Workspace *workspace;
    /* The next character, READ_END or READ_INVALID; it is consumed if `consume` is set. */
    int32_t (*next)(void *source, bool consume);
    void *source;
    int line, line_step; /* the library counts its lines downward */
    bool fold_case;
    unsigned first_label; /* earlier labels belong to earlier data */
    char *token;
    size_t token_length, token_capacity;
} Reader;

/* NULL at the end of the input. Bad input goes to the workspace's `on_error`. */
Syntax *read_datum(Reader *r);
/* Every datum of a file's text, as a list. */
Syntax *read_all(Workspace *w, const char *text, size_t length, int line_step);
/* Whether a symbol with this name must be written between bars to be read back. */
bool needs_bars(const char *text, size_t length);

#endif
