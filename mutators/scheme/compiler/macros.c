/* syntax-rules */
#include "compiler.h"

#include <string.h>

/* What a pattern variable matched: under `depth` ellipses, lists nested that deep. */
typedef struct Match {
    Name *name;
    int depth;
    Syntax *value;
    Syntax **end; /* of that list, while it grows */
    Syntax *rest; /* of that list, while a template goes through it */
    struct Match *next;
} Match;

typedef struct Alias {
    Name name;
    struct Alias *next;
} Alias;

typedef struct {
    Compiler *c;
    const Macro *macro;
    int line;
    Alias *aliases;
    bool escaped; /* inside (... template) */
} Use;

static bool is_literal(const Use *use, const Name *name) {
    FOR_EACH(pair, use->macro->literals) {
        if (pair->car->name == name) return true;
    }
    return false;
}

static bool is_ellipsis(const Use *use, const Syntax *s) {
    if (!is_name(s) || use->escaped) return false;
    bool spelled = use->macro->ellipsis ? s->name == use->macro->ellipsis : is_named(s, "...");
    return spelled && !is_literal(use, s->name);
}

/* How many ellipses follow the first element of `pair`, and what follows them. */
static int count_ellipses(const Use *use, Syntax *pair, Syntax **rest) {
    int count = 0;
    for (*rest = pair->cdr; is_pair(*rest) && is_ellipsis(use, (*rest)->car); *rest = (*rest)->cdr)
        count++;
    return count;
}

static Match *find_match(Match *matches, const Name *name, int least_depth) {
    while (matches && (matches->name != name || matches->depth < least_depth))
        matches = matches->next;
    return matches;
}

static Match *add_match(Use *use, Match **matches, Name *name, int depth, Syntax *value) {
    Match *match = NEW(use->c->w, Match, 1);
    *match = (Match){name, depth, value, &match->value, value, *matches};
    return *matches = match;
}

/* ---- Patterns ---- */

static bool match(Use *use, Syntax *pattern, Syntax *form, Match **matches);

static void add_empty_matches(Use *use, Syntax *pattern, int depth, Match **matches) {
    nest(use->c->w, use->line, MAX_SYNTAX_NESTING);
    for (Syntax *rest; is_pair(pattern); pattern = rest)
        add_empty_matches(use, pattern->car, depth + count_ellipses(use, pattern, &rest), matches);
    if (pattern->kind == SYNTAX_VECTOR) add_empty_matches(use, pattern->items, depth, matches);
    if (is_name(pattern) && !is_literal(use, pattern->name) && !is_named(pattern, "_"))
        add_match(use, matches, pattern->name, depth, NULL);
    unnest(use->c->w);
}

/* Matches all but as many elements as the pattern's `rest` needs; NULL or the remaining form. */
static Syntax *match_repeated(Use *use, Syntax *pattern, Syntax *rest, Syntax *form,
                              Match **matches) {
    int count = 0;
    FOR_EACH(pair, form) count++;
    FOR_EACH(pair, rest) count--;
    Match *outer = *matches;
    add_empty_matches(use, pattern, 1, matches);
    for (; count > 0; count--, form = form->cdr) {
        Match *item = NULL;
        if (!match(use, pattern, form->car, &item)) return NULL;
        for (Match *list = *matches; list != outer; list = list->next)
            list->end = syntax_append(use->c->w, list->end, find_match(item, list->name, 0)->value);
    }
    for (Match *list = *matches; list != outer; list = list->next)
        *list->end = syntax_immediate(use->c->w, use->line, NIL);
    return form;
}

static bool match_literal(Use *use, Name *literal, Syntax *form) {
    if (!is_name(form)) return false;
    Binding *binding = lookup(literal, use->macro->scope);
    if (binding != lookup(form->name, use->c->scope)) return false;
    return binding || unaliased(literal) == unaliased(form->name);
}

static bool match_atom(Use *use, Syntax *pattern, Syntax *form, Match **matches) {
    if (is_name(pattern)) {
        if (is_literal(use, pattern->name)) return match_literal(use, pattern->name, form);
        if (!is_named(pattern, "_")) add_match(use, matches, pattern->name, 0, form);
        return true;
    }
    if (pattern->kind != form->kind) return false;
    switch (pattern->kind) {
    case SYNTAX_VECTOR: return match(use, pattern->items, form->items, matches);
    case SYNTAX_IMMEDIATE: return pattern->immediate == form->immediate;
    case SYNTAX_REAL: return pattern->real == form->real;
    case SYNTAX_LABEL_USE: return false;
    default:
        return pattern->length == form->length &&
               !memcmp(pattern->bytes, form->bytes, form->length);
    }
}

static bool match(Use *use, Syntax *pattern, Syntax *form, Match **matches) {
    nest(use->c->w, use->line, MAX_SYNTAX_NESTING);
    for (Syntax *rest; form && is_pair(pattern); pattern = rest) {
        if (count_ellipses(use, pattern, &rest))
            form = match_repeated(use, pattern->car, rest, form, matches);
        else
            form = is_pair(form) && match(use, pattern->car, form->car, matches) ? form->cdr : NULL;
    }
    bool matched = form && match_atom(use, pattern, form, matches);
    unnest(use->c->w);
    return matched;
}

/* ---- Templates ---- */

static Syntax *transcribe(Use *use, Syntax *template, Match *matches);

static Name *alias_for(Use *use, Name *name) {
    for (Alias *alias = use->aliases; alias; alias = alias->next)
        if (alias->name.original == name) return &alias->name;
    Alias *alias = NEW(use->c->w, Alias, 1);
    *alias = (Alias){{.text = name->text,
                      .length = name->length,
                      .original = name,
                      .macro_scope = use->macro->scope},
                     use->aliases};
    use->aliases = alias;
    return &alias->name;
}

/* Shadows the variables that an ellipsis steps through: those with more depth than the `inner`
   ellipses will use up. */
static void add_steppers(Use *use, Syntax *template, int inner, Match *outer, Match **steppers) {
    nest(use->c->w, use->line, MAX_SYNTAX_NESTING);
    for (Syntax *rest; is_pair(template); template = rest)
        add_steppers(use, template->car, inner + count_ellipses(use, template, &rest), outer,
                     steppers);
    if (template->kind == SYNTAX_VECTOR) add_steppers(use, template->items, inner, outer, steppers);
    Match *list = is_name(template) ? find_match(outer, template->name, inner + 1) : NULL;
    Match *known = *steppers;
    while (list && known != outer && (known->name != list->name || known->depth != list->depth - 1))
        known = known->next;
    if (list && known == outer) add_match(use, steppers, list->name, list->depth - 1, list->value);
    unnest(use->c->w);
}

static Syntax **transcribe_repeated(Use *use, Syntax *template, int ellipses, Match *matches,
                                    Syntax **end) {
    if (!ellipses) return syntax_append(use->c->w, end, transcribe(use, template, matches));
    Match *steppers = matches;
    add_steppers(use, template, ellipses - 1, matches, &steppers);
    if (steppers == matches)
        syntax_error(use->c->w, use->line, "the macro's template has an ellipsis too many");
    for (;;) {
        for (Match *stepper = steppers; stepper != matches; stepper = stepper->next) {
            if (!is_pair(stepper->rest)) return end;
            stepper->value = stepper->rest->car;
            stepper->rest = stepper->rest->cdr;
        }
        end = transcribe_repeated(use, template, ellipses - 1, steppers, end);
    }
}

static Syntax *transcribe_list(Use *use, Syntax *template, Match *matches) {
    Syntax *result = NULL, **end = &result;
    if (is_ellipsis(use, template->car) && syntax_length(template) == 2) {
        use->escaped = true;
        result = transcribe(use, template->cdr->car, matches);
        use->escaped = false;
        return result;
    }
    for (Syntax *rest; is_pair(template); template = rest) {
        int ellipses = count_ellipses(use, template, &rest);
        end = transcribe_repeated(use, template->car, ellipses, matches, end);
    }
    *end = transcribe(use, template, matches);
    if (end != &result) result->line = use->line;
    return result;
}

/* What the macro inserts gets the line of its use. */
static Syntax *transcribe(Use *use, Syntax *template, Match *matches) {
    Workspace *w = use->c->w;
    Match *variable = is_name(template) ? find_match(matches, template->name, 0) : NULL;
    if (variable && variable->depth)
        syntax_error(w, use->line, "the macro's template needs an ellipsis after %s",
                     variable->name->text);
    if (variable) return variable->value;
    nest(w, use->line, MAX_SYNTAX_NESTING);
    Syntax *result;
    if (is_pair(template)) {
        result = transcribe_list(use, template, matches);
    } else {
        result = syntax_new(w, *template);
        result->line = use->line;
        if (is_name(template)) result->name = alias_for(use, template->name);
        if (template->kind == SYNTAX_VECTOR)
            result->items = transcribe(use, template->items, matches);
    }
    unnest(w);
    return result;
}

/* ---- Macros ---- */

Macro *macro_new(Compiler *c, Syntax *specification, int scope) {
    const char *usage = "(syntax-rules (literal ...) (pattern template) ...)";
    if (syntax_length(specification) < 2 || !is_named(specification->car, "syntax-rules"))
        syntax_error(c->w, specification->line, "expected %s", usage);
    Macro *macro = NEW(c->w, Macro, 1);
    Syntax *rest = specification->cdr;
    if (is_name(rest->car) && is_pair(rest->cdr)) {
        macro->ellipsis = rest->car->name;
        rest = rest->cdr;
    }
    macro->literals = rest->car;
    macro->rules = rest->cdr;
    macro->scope = scope;
    bool valid = syntax_length(macro->literals) >= 0;
    FOR_EACH(pair, macro->literals) valid &= is_name(pair->car);
    FOR_EACH(pair, macro->rules) valid &= syntax_length(pair->car) == 2 && is_pair(pair->car->car);
    if (!valid) syntax_error(c->w, specification->line, "expected %s", usage);
    return macro;
}

Syntax *macro_expand(Compiler *c, const Macro *macro, Syntax *form) {
    Use use = {.c = c, .macro = macro, .line = form->line};
    FOR_EACH(pair, macro->rules) {
        Syntax *pattern = pair->car->car, *template = pair->car->cdr->car;
        Match *matches = NULL;
        if (match(&use, pattern->cdr, form->cdr, &matches))
            return transcribe(&use, template, matches);
    }
    syntax_error(c->w, form->line, "%s: bad syntax, which matches none of its patterns",
                 form->car->name->text);
}
