#include "syntax.h"
#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIN_CHUNK_BYTES 1024

typedef struct Chunk {
    struct Chunk *next;
    char bytes[];
} Chunk;

static void add_chunk(Workspace *w, size_t bytes) {
    bytes += MIN_CHUNK_BYTES + w->size / 4;
    if (w->size_limit && w->size > w->size_limit)
        syntax_error(w, w->line, "the program expands to more than %zu MiB", w->size_limit >> 20);
    Chunk *chunk = calloc(1, sizeof(Chunk) + bytes);
    if (!chunk) syntax_error(w, w->line, "no memory to hold the text");
    chunk->next = w->chunks;
    w->chunks = chunk;
    w->cursor = chunk->bytes;
    w->end = chunk->bytes + bytes;
    w->size += bytes;
}

void *workspace_alloc(Workspace *w, size_t bytes) {
    bytes = (bytes + 7) & ~(size_t)7;
    if (!w->cursor || bytes > (size_t)(w->end - w->cursor)) add_chunk(w, bytes);
    w->cursor += bytes;
    return w->cursor - bytes;
}

/* The capacity is not stored: it is `count` rounded up to a power of two. */
void *workspace_extend(Workspace *w, void *array, size_t count, size_t element_size) {
    if (count & (count - 1)) return array;
    void *larger = workspace_alloc(w, (count ? 2 * count : 1) * element_size);
    return count ? memcpy(larger, array, count * element_size) : larger;
}

void workspace_free(Workspace *w) {
    while (w->chunks) {
        Chunk *chunk = w->chunks;
        w->chunks = chunk->next;
        free(chunk);
    }
}

void syntax_error(Workspace *w, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(w->error, sizeof w->error, format, arguments);
    va_end(arguments);
    w->line = line;
    longjmp(w->on_error, 1);
}

void nest(Workspace *w, int line, int limit) {
    w->line = line;
    if (++w->nesting > limit) syntax_error(w, line, "nested more than %d deep", limit);
}

static Name **bucket_for(Workspace *w, const char *text, size_t length) {
    return &w->buckets[text_hash(text, length) & (w->bucket_count - 1)];
}

static void link_name(Workspace *w, Name *name) {
    Name **bucket = bucket_for(w, name->text, name->length);
    name->next_in_bucket = *bucket;
    *bucket = name;
}

static void grow_names(Workspace *w) {
    Name **old = w->buckets;
    size_t old_count = w->bucket_count;
    w->bucket_count = old_count ? 4 * old_count : 16;
    w->buckets = NEW(w, Name *, w->bucket_count);
    for (size_t i = 0; i < old_count; i++)
        for (Name *name = old[i], *next; name; name = next) {
            next = name->next_in_bucket;
            link_name(w, name);
        }
}

Name *intern(Workspace *w, const char *text, size_t length) {
    if (w->name_count == w->bucket_count) grow_names(w);
    for (Name *name = *bucket_for(w, text, length); name; name = name->next_in_bucket)
        if (name->length == length && !memcmp(name->text, text, length)) return name;
    Name *name = NEW(w, Name, 1);
    name->text = memcpy(NEW(w, char, length + 1), text, length);
    name->length = length;
    link_name(w, name);
    w->name_count++;
    return name;
}

Name *name_of(Workspace *w, const char *text) { return intern(w, text, strlen(text)); }

Name *unaliased(Name *name) {
    while (name->original) name = name->original;
    return name;
}

Syntax *syntax_new(Workspace *w, Syntax syntax) {
    return memcpy(NEW(w, Syntax, 1), &syntax, sizeof syntax);
}

Syntax *syntax_immediate(Workspace *w, int line, Value value) {
    return syntax_new(w, (Syntax){.kind = SYNTAX_IMMEDIATE, .line = line, .immediate = value});
}

Syntax *syntax_name(Workspace *w, int line, Name *name) {
    return syntax_new(w, (Syntax){.kind = SYNTAX_NAME, .line = line, .name = name});
}

Syntax *syntax_pair(Workspace *w, int line, Syntax *car, Syntax *cdr) {
    return syntax_new(w, (Syntax){.kind = SYNTAX_PAIR, .line = line, .car = car, .cdr = cdr});
}

Syntax **syntax_append(Workspace *w, Syntax **end, Syntax *item) {
    *end = syntax_pair(w, item->line, item, NULL);
    return &(*end)->cdr;
}

int syntax_length(const Syntax *list) {
    int length = 0;
    for (; is_pair(list); list = list->cdr) length++;
    return is_nil(list) ? length : -1;
}

bool is_named(const Syntax *s, const char *text) {
    return is_name(s) && !strcmp(s->name->text, text);
}
