/* Sequences that may hold definitions. A first scan finds what they define, so that the second,
   which expands the expressions, lets them refer to one another in any order. */
#include "compiler.h"

#include <string.h>

typedef struct {
    Syntax *form;
    Binding *variable;  /* NULL for an expression */
    Binding *inherited; /* a library variable that gives the value, in place of a form */
    Node *node;
} Item;

typedef struct {
    Item *items;
    int count;
    int position; /* the items before it are expanded */
} Body;

static bool at_top_level(const Compiler *c) { return c->scope == c->top_level; }

static void add_item(Compiler *c, Body *body, Item item) {
    APPEND(c->w, Item, body->items, body->count) = item;
}

static Node *expand_item(Compiler *c, const Item *item) {
    Syntax *form = item->form;
    if (item->inherited) return node_reference(c, form->line, item->inherited);
    if (!item->variable) return expand(c, form);
    Syntax *target = form->cdr->car, *rest = form->cdr->cdr;
    nest(c->w, form->line, MAX_SYNTAX_NESTING);
    Node *value =
        is_pair(target) ? expand_procedure(c, form, target->cdr, rest) : expand(c, rest->car);
    unnest(c->w);
    if (value->kind == NODE_LAMBDA) value->variable = item->variable;
    return value;
}

static void expand_pending(Compiler *c, Body *body) {
    for (; body->position < body->count; body->position++)
        body->items[body->position].node = expand_item(c, &body->items[body->position]);
}

/* A program may define a name again. For a variable that is an assignment; a macro's old meaning
   must hold for what came before. */
static Binding *declare_global(Compiler *c, Body *body, Syntax *form, Name *name, bool as_macro) {
    Binding *old = lookup_in_this_scope(c, name);
    if (old && (old->macro || as_macro))
        expand_pending(c, body);
    else if (old && (c->scope == LIBRARY_SCOPE || !old->in_library))
        return old;
    Binding *hidden = name->original ? NULL : lookup(name, c->scope);
    Binding *binding = name->unbound && !as_macro ? name->unbound : new_binding(c, name);
    name->unbound = NULL;
    bind_name(c, name, binding);
    if (hidden && !hidden->form && !hidden->macro && !as_macro)
        add_item(c, body, (Item){.form = form, .variable = binding, .inherited = hidden});
    return binding;
}

static Binding *declare(Compiler *c, Body *body, Syntax *form, Name *name, bool as_macro) {
    if (at_top_level(c)) return declare_global(c, body, form, name, as_macro);
    if (lookup_in_this_scope(c, name))
        syntax_error(c->w, form->line, "%s is defined twice", name->text);
    Binding *binding = new_binding(c, name);
    binding->body_position = &body->position;
    bind_name(c, name, binding);
    return binding;
}

static void scan_definition(Compiler *c, Body *body, Syntax *form) {
    const char *usage = "(define name value) or (define (name parameter ...) body ...)";
    check_form(c, form, 2, -1, usage);
    Syntax *target = form->cdr->car, *name = is_pair(target) ? target->car : target;
    if (!is_pair(target)) check_form(c, form, 2, 2, usage);
    if (!is_name(name)) syntax_error(c->w, form->line, "define: bad syntax, expected %s", usage);
    Binding *variable = declare(c, body, form, name->name, false);
    variable->is_assigned |= variable->is_defined;
    variable->is_defined = true;
    add_item(c, body, (Item){.form = form, .variable = variable});
}

static void scan_macro_definition(Compiler *c, Body *body, Syntax *form) {
    check_form(c, form, 2, 2, "(define-syntax name (syntax-rules ...))");
    if (!is_name(form->cdr->car)) syntax_error(c->w, form->line, "define-syntax: expected a name");
    Macro *macro = macro_new(c, form->cdr->cdr->car, c->scope);
    declare(c, body, form, form->cdr->car->name, true)->macro = macro;
}

static void scan(Compiler *c, Body *body, Syntax *forms) {
    nest(c->w, forms->line, MAX_SYNTAX_NESTING);
    FOR_EACH(pair, forms) {
        Binding *keyword;
        Syntax *form = expand_macros(c, pair->car, &keyword);
        const char *name = keyword ? keyword->name->text : "";
        if (!strcmp(name, "begin") && syntax_length(form) > 0)
            scan(c, body, form->cdr);
        else if (!strcmp(name, "define"))
            scan_definition(c, body, form);
        else if (!strcmp(name, "define-syntax"))
            scan_macro_definition(c, body, form);
        else if (!strcmp(name, "import") && at_top_level(c))
            import(c, form);
        else
            add_item(c, body, (Item){.form = form});
    }
    unnest(c->w);
}

static Body *expand_items(Compiler *c, Syntax *forms) {
    Body *body = NEW(c->w, Body, 1);
    scan(c, body, forms);
    expand_pending(c, body);
    return body;
}

static Node *top_level_node(Compiler *c, const Item *item) {
    if (!item->variable) return item->node;
    Node *node = node_new(c, NODE_DEFINE, item->form->line, 1);
    node->variable = item->variable;
    node->kids[0] = item->node;
    return node;
}

/* A standard name that the program redefines keeps its standard value until then. */
Node *expand_top_level(Compiler *c, Syntax *forms) {
    Body *body = expand_items(c, forms);
    Node *node = node_new(c, NODE_BODY, forms->line, body->count + 1);
    node->variables = NEW(c->w, Binding *, node->count);
    Node **kid = node->kids;
    for (int i = 0; i < body->count; i++)
        if (body->items[i].inherited) *kid++ = top_level_node(c, &body->items[i]);
    for (int i = 0; i < body->count; i++)
        if (!body->items[i].inherited) *kid++ = top_level_node(c, &body->items[i]);
    *kid = node_immediate(c, forms->line, UNSPECIFIED);
    return node;
}

Node *expand_body(Compiler *c, Syntax *form, Syntax *forms) {
    open_scope(c);
    Body *body = expand_items(c, forms);
    close_scope(c);
    if (!body->count || body->items[body->count - 1].variable)
        syntax_error(c->w, form->line, "a body must end with an expression");
    if (body->count == 1) return body->items[0].node;
    Node *node = node_new(c, NODE_BODY, form->line, body->count);
    node->variables = NEW(c->w, Binding *, body->count);
    for (int i = 0; i < body->count; i++) {
        node->kids[i] = body->items[i].node;
        node->variables[i] = body->items[i].variable;
    }
    return node;
}
