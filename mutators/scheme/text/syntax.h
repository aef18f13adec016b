/* Text that has been read, with its line numbers. Syntax lives in a workspace outside the
   collected heap, so the reader and the compiler need no roots; machine/datum.c turns it into
   values. */
#ifndef SCHEME_SYNTAX_H
#define SCHEME_SYNTAX_H

#include "../value.h"

#include <setjmp.h>

#define MAX_READ_NESTING 1000
#define MAX_SYNTAX_NESTING 4000 /* once macros are expanded */

/* An identifier: either interned, or an alias that one use of a macro made for `original`. */
typedef struct Name {
    const char *text;
    size_t length;
    struct Name *next_in_bucket;
    struct Name *original;
    int macro_scope;          /* where an alias looks up its original */
    struct Meaning *meanings; /* innermost first */
    struct Binding *unbound;  /* stands in for a variable that is never defined */
    int constant;             /* where the program keeps this symbol, or 0 */
    unsigned label;           /* for the digits of a datum label */
} Name;

typedef enum {
    SYNTAX_IMMEDIATE,
    SYNTAX_REAL,
    SYNTAX_NAME,
    SYNTAX_STRING,
    SYNTAX_BYTEVECTOR,
    SYNTAX_PAIR,
    SYNTAX_VECTOR,
    SYNTAX_LABEL_USE,
} SyntaxKind;

typedef struct Syntax {
    SyntaxKind kind;
    int line;       /* negative in the built-in library */
    unsigned label; /* nonzero after #n= */
    int constant;   /* where the program keeps this datum, or 0 */
    union {
        Value immediate;
        double real;
        Name *name;
        struct {
            const char *bytes; /* a string's are UTF-8 */
            size_t length;
        };
        struct {
            struct Syntax *car, *cdr;
        };
        struct Syntax *items; /* a vector's, as a list */
        unsigned target;      /* the label that #n# refers to */
    };
} Syntax;

/* Starts zeroed. Whoever uses one calls setjmp on `on_error` first. */
typedef struct {
    struct Chunk *chunks;
    char *cursor, *end;
    size_t size, size_limit; /* a limit of 0 is none */
    Name **buckets;
    size_t bucket_count, name_count;
    unsigned label_count;
    int nesting, line;
    jmp_buf on_error;
    char error[200];
} Workspace;

void *workspace_alloc(Workspace *w, size_t bytes); /* zeroed */
/* Returns an array with the `count` elements of `array` and room for another. */
void *workspace_extend(Workspace *w, void *array, size_t count, size_t element_size);
void workspace_free(Workspace *w);
_Noreturn void syntax_error(Workspace *w, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Around each recursion, so that no input overflows the C stack. */
void nest(Workspace *w, int line, int limit);
static inline void unnest(Workspace *w) { w->nesting--; }

#define NEW(w, type, count) ((type *)workspace_alloc(w, sizeof(type) * (size_t)(count)))
#define APPEND(w, type, array, count)                                                              \
    (*((array) = workspace_extend(w, array, (size_t)(count), sizeof(type)), &(array)[(count)++]))

Name *intern(Workspace *w, const char *text, size_t length);
Name *name_of(Workspace *w, const char *text);
Name *unaliased(Name *name);

Syntax *syntax_new(Workspace *w, Syntax syntax);
Syntax *syntax_immediate(Workspace *w, int line, Value value);
Syntax *syntax_name(Workspace *w, int line, Name *name);
Syntax *syntax_pair(Workspace *w, int line, Syntax *car, Syntax *cdr);
/* Lists are built front to back: stores a pair at `end` and returns its unset cdr. */
Syntax **syntax_append(Workspace *w, Syntax **end, Syntax *item);
int syntax_length(const Syntax *list); /* -1 if it is improper */

static inline bool is_pair(const Syntax *s) { return s->kind == SYNTAX_PAIR; }
static inline bool is_name(const Syntax *s) { return s->kind == SYNTAX_NAME; }
static inline bool is_nil(const Syntax *s) {
    return s->kind == SYNTAX_IMMEDIATE && s->immediate == NIL;
}
bool is_named(const Syntax *s, const char *text);

#define FOR_EACH(pair, list) for (Syntax *pair = (list); is_pair(pair); (pair) = (pair)->cdr)

#endif
