/* What each name means where. Hygiene follows Clinger and Rees, "Macros That Work": a macro
   inserts fresh aliases, and an alias that nothing has bound means what its original meant where
   the macro was defined. */
#include "../text/text.h"
#include "compiler.h"

#include <stdio.h>
#include <string.h>

typedef struct Meaning {
    Name *name;
    Binding *binding;
    int scope;
    struct Meaning *shadowed, *previous;
} Meaning;

static const char *const scheme_libraries[] = {
    "base", "case-lambda", "char", "complex",         "cxr",  "eval", "file", "inexact",
    "lazy", "load",        "r5rs", "process-context", "read", "repl", "time", "write"};
/* SRFI 18, and those that R7RS took in whole. */
static const int srfis[] = {6, 9, 11, 16, 18, 23, 39};

Binding *new_binding(Compiler *c, Name *name) {
    Binding *binding = NEW(c->w, Binding, 1);
    binding->name = name;
    binding->is_global = c->scope == c->top_level;
    binding->in_library = c->scope == LIBRARY_SCOPE;
    return binding;
}

void bind_name(Compiler *c, Name *name, Binding *binding) {
    Meaning *meaning = NEW(c->w, Meaning, 1);
    *meaning = (Meaning){name, binding, c->scope, name->meanings, c->meanings};
    name->meanings = c->meanings = meaning;
}

Binding *lookup(Name *name, int scope) {
    for (; name; scope = name->macro_scope, name = name->original)
        for (Meaning *meaning = name->meanings; meaning; meaning = meaning->shadowed)
            if (meaning->scope <= scope) return meaning->binding;
    return NULL;
}

Binding *lookup_in_this_scope(Compiler *c, Name *name) {
    return name->meanings && name->meanings->scope == c->scope ? name->meanings->binding : NULL;
}

void open_scope(Compiler *c) { c->scope++; }

void close_scope(Compiler *c) {
    for (; c->meanings->scope == c->scope; c->meanings = c->meanings->previous)
        c->meanings->name->meanings = c->meanings->shadowed;
    c->scope--;
}

/* The library's names that start with % check nothing, so only its own macros may reach them. */
static bool is_private(const Name *name) { return name->text[0] == '%' || name->original; }

void open_program_scope(Compiler *c) {
    c->top_level = PROGRAM_SCOPE;
    open_scope(c);
    for (Meaning *meaning = c->meanings; meaning; meaning = meaning->previous)
        if (is_private(meaning->name)) bind_name(c, meaning->name, NULL);
}

/* ---- Imports. Every standard name is always visible, so these only check and rename. ---- */

static bool is_standard_library(Syntax *name) {
    if (syntax_length(name) != 2) return false;
    Syntax *second = name->cdr->car;
    for (size_t i = 0; i < COUNT_OF(scheme_libraries); i++)
        if (is_named(name->car, "scheme") && is_named(second, scheme_libraries[i])) return true;
    for (size_t i = 0; i < COUNT_OF(srfis); i++)
        if (is_named(name->car, "srfi") && second->kind == SYNTAX_IMMEDIATE &&
            second->immediate == fixnum(srfis[i]))
            return true;
    return false;
}

static _Noreturn void unknown_library(Compiler *c, Syntax *name) {
    char text[100] = "", digits[NUMERAL_MAX];
    FOR_EACH(pair, name) {
        Syntax *part = pair->car;
        bool is_integer = part->kind == SYNTAX_IMMEDIATE && is_fixnum(part->immediate);
        if (is_integer) format_integer(integer_of(part->immediate), 10, digits);
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%.40s", used ? " " : "",
                 is_name(part) ? part->name->text
                 : is_integer  ? digits
                               : "?");
    }
    syntax_error(c->w, name->line,
                 "import: no library (%s); user libraries are not supported, only R7RS's and "
                 "(srfi 18)",
                 text);
}

/* An import set is a list of copied Meanings. */
static Meaning *whole_library(Compiler *c) {
    Meaning *set = NULL;
    for (Meaning *meaning = c->meanings; meaning; meaning = meaning->previous) {
        if (meaning->scope != LIBRARY_SCOPE || is_private(meaning->name)) continue;
        Meaning *copy = NEW(c->w, Meaning, 1);
        *copy = (Meaning){.name = meaning->name, .binding = meaning->binding, .previous = set};
        set = copy;
    }
    return set;
}

static Meaning *remove_from(Compiler *c, Meaning **set, Syntax *name) {
    if (!is_name(name)) syntax_error(c->w, name->line, "import: expected a name");
    while (*set && (*set)->name != name->name) set = &(*set)->previous;
    Meaning *found = *set;
    if (!found) syntax_error(c->w, name->line, "import: %s is not exported", name->name->text);
    *set = found->previous;
    return found;
}

static void add_prefix(Compiler *c, Meaning *set, const Name *prefix) {
    for (; set; set = set->previous) {
        size_t size = prefix->length + set->name->length + 1;
        char *text = NEW(c->w, char, size);
        snprintf(text, size, "%s%s", prefix->text, set->name->text);
        set->name = name_of(c->w, text);
    }
}

static Meaning *import_set(Compiler *c, Syntax *form) {
    if (is_standard_library(form)) return whole_library(c);
    if (syntax_length(form) < 2 || !is_pair(form->cdr->car)) unknown_library(c, form);
    nest(c->w, form->line, MAX_SYNTAX_NESTING);
    Meaning *set = import_set(c, form->cdr->car), *chosen = NULL;
    unnest(c->w);
    bool renames = is_named(form->car, "rename"), only = is_named(form->car, "only");
    Syntax *names = form->cdr->cdr;
    if (is_named(form->car, "prefix") && syntax_length(names) == 1 && is_name(names->car)) {
        add_prefix(c, set, names->car->name);
        return set;
    }
    if (!renames && !only && !is_named(form->car, "except")) unknown_library(c, form);
    FOR_EACH(pair, names) {
        Syntax *item = pair->car;
        if (renames && (syntax_length(item) != 2 || !is_name(item->cdr->car)))
            syntax_error(c->w, item->line, "import: expected (old-name new-name)");
        Meaning *found = remove_from(c, &set, renames ? item->car : item);
        if (renames) found->name = item->cdr->car->name;
        found->previous = chosen;
        chosen = found;
    }
    if (!renames) return only ? chosen : set;
    Meaning **end = &chosen;
    while (*end) end = &(*end)->previous;
    *end = set;
    return chosen;
}

void import(Compiler *c, Syntax *form) {
    check_form(c, form, 1, -1, "(import library ...)");
    FOR_EACH(pair, form->cdr) {
        for (Meaning *item = import_set(c, pair->car); item; item = item->previous)
            if (lookup(item->name, c->scope) != item->binding)
                bind_name(c, item->name, item->binding);
    }
}
