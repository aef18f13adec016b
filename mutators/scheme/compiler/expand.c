/* From Syntax to Nodes: variables, calls and the special forms. The other standard forms are
   macros, in library/syntax.scm. */
#include "compiler.h"

#define MAX_MACRO_STEPS 100000

Node *node_new(Compiler *c, NodeKind kind, int line, int count) {
    Node *node = NEW(c->w, Node, 1);
    *node = (Node){.kind = kind, .line = line, .count = count, .kids = NEW(c->w, Node *, count)};
    return node;
}

static Node *node_constant(Compiler *c, Syntax *datum) {
    Node *node = node_new(c, NODE_CONSTANT, datum->line, 0);
    node->datum = datum;
    return node;
}

Node *node_immediate(Compiler *c, int line, Value value) {
    return node_constant(c, syntax_immediate(c->w, line, value));
}

Node *node_reference(Compiler *c, int line, Binding *variable) {
    Node *node = node_new(c, NODE_REFERENCE, line, 0);
    node->variable = variable;
    if (!variable->references++ && variable->body_position)
        variable->first_use = *variable->body_position;
    return node;
}

static _Noreturn void misused(Compiler *c, Syntax *form, const char *usage) {
    syntax_error(c->w, form->line, "%s: bad syntax, expected %s", form->car->name->text, usage);
}

/* `most` is -1 if there is no limit on the operands. */
void check_form(Compiler *c, Syntax *form, int least, int most, const char *usage) {
    int count = syntax_length(form->cdr);
    if (count < least || (most >= 0 && count > most)) misused(c, form, usage);
}

static Binding *resolve_variable(Compiler *c, Syntax *identifier) {
    Binding *binding = lookup(identifier->name, c->scope);
    Name *name = unaliased(identifier->name);
    if (binding && (binding->form || binding->macro))
        syntax_error(c->w, identifier->line, "%s is a keyword, not a variable", name->text);
    if (binding) return binding;
    if (identifier->line < 0) syntax_error(c->w, identifier->line, "unbound: %s", name->text);
    if (!name->unbound) name->unbound = new_binding(c, name);
    name->unbound->is_global = true;
    return name->unbound;
}

static Binding *declare_local(Compiler *c, Syntax *identifier) {
    if (!is_name(identifier)) syntax_error(c->w, identifier->line, "expected a variable's name");
    if (lookup_in_this_scope(c, identifier->name))
        syntax_error(c->w, identifier->line, "%s is bound twice", identifier->name->text);
    Binding *variable = new_binding(c, identifier->name);
    bind_name(c, identifier->name, variable);
    return variable;
}

/* A node with the expansions of `forms` and `extra` kids to fill in. */
static Node *expand_each(Compiler *c, NodeKind kind, int line, Syntax *forms, int extra) {
    Node *node = node_new(c, kind, line, syntax_length(forms) + extra);
    int i = 0;
    FOR_EACH(pair, forms) node->kids[i++] = expand(c, pair->car);
    return node;
}

static Node *expand_quote(Compiler *c, Syntax *form) {
    check_form(c, form, 1, 1, "(quote datum)");
    return node_constant(c, form->cdr->car);
}

static Node *expand_if(Compiler *c, Syntax *form) {
    check_form(c, form, 2, 3, "(if test consequent [alternative])");
    Node *node = expand_each(c, NODE_IF, form->line, form->cdr, 4 - syntax_length(form));
    if (!node->kids[2]) node->kids[2] = node_immediate(c, form->line, UNSPECIFIED);
    return node;
}

static Node *expand_or(Compiler *c, Syntax *form) {
    return expand_each(c, NODE_OR, form->line, form->cdr, 0);
}

static Node *expand_set(Compiler *c, Syntax *form) {
    const char *usage = "(set! variable expression)";
    check_form(c, form, 2, 2, usage);
    if (!is_name(form->cdr->car)) misused(c, form, usage);
    Binding *variable = resolve_variable(c, form->cdr->car);
    if (variable->in_library)
        syntax_error(c->w, form->line, "set!: %s is imported; define it to replace it",
                     variable->name->text);
    Node *node = expand_each(c, NODE_ASSIGN, form->line, form->cdr->cdr, 0);
    node->variable = variable;
    variable->is_assigned = true;
    return node;
}

static Node *expand_begin(Compiler *c, Syntax *form) {
    check_form(c, form, 1, -1, "(begin expression ...)");
    Node *node = expand_each(c, NODE_BODY, form->line, form->cdr, 0);
    node->variables = NEW(c->w, Binding *, node->count);
    return node;
}

Node *expand_procedure(Compiler *c, Syntax *form, Syntax *parameters, Syntax *body) {
    Node *node = node_new(c, NODE_LAMBDA, form->line, 1);
    open_scope(c);
    while (!is_nil(parameters) && !node->has_rest) {
        node->has_rest = !is_pair(parameters);
        Binding *parameter = declare_local(c, node->has_rest ? parameters : parameters->car);
        APPEND(c->w, Binding *, node->variables, node->variable_count) = parameter;
        if (!node->has_rest) parameters = parameters->cdr;
    }
    node->kids[0] = expand_body(c, form, body);
    close_scope(c);
    return node;
}

static Node *expand_lambda(Compiler *c, Syntax *form) {
    check_form(c, form, 2, -1, "(lambda parameters body ...)");
    return expand_procedure(c, form, form->cdr->car, form->cdr->cdr);
}

/* From ((name value) ...) to (name ...) and (value ...). */
static void split_bindings(Compiler *c, Syntax *form, Syntax *list, Syntax **names,
                           Syntax **values) {
    for (; !is_nil(list); list = list->cdr) {
        if (!is_pair(list) || syntax_length(list->car) != 2)
            misused(c, form, "bindings of the form ((name value) ...)");
        names = syntax_append(c->w, names, list->car->car);
        values = syntax_append(c->w, values, list->car->cdr->car);
    }
    *names = *values = list;
}

/* A let is a call of a lambda; a named let first defines that lambda. */
static Node *expand_let(Compiler *c, Syntax *form) {
    const char *usage = "(let [name] ((variable value) ...) body ...)";
    check_form(c, form, 2, -1, usage);
    Syntax *name = is_name(form->cdr->car) ? form->cdr->car : NULL;
    Syntax *rest = name ? form->cdr->cdr : form->cdr, *names, *values;
    split_bindings(c, form, rest->car, &names, &values);
    Node *call = expand_each(c, NODE_CALL, form->line, values, 1);
    if (!name) {
        call->kids[call->count - 1] = expand_procedure(c, form, names, rest->cdr);
        return call;
    }
    Node *body = node_new(c, NODE_BODY, form->line, 2);
    body->variables = NEW(c->w, Binding *, 2);
    open_scope(c);
    body->variables[0] = declare_local(c, name);
    body->kids[0] = expand_procedure(c, form, names, rest->cdr);
    body->kids[0]->variable = body->variables[0];
    body->kids[1] = call;
    call->kids[call->count - 1] = node_reference(c, form->line, body->variables[0]);
    close_scope(c);
    return body;
}

static Node *expand_with_macros(Compiler *c, Syntax *form, int macro_scope) {
    check_form(c, form, 2, -1, "bindings and a body");
    Syntax *names, *specifications;
    split_bindings(c, form, form->cdr->car, &names, &specifications);
    open_scope(c);
    FOR_EACH(pair, names) {
        declare_local(c, pair->car)->macro = macro_new(c, specifications->car, macro_scope);
        specifications = specifications->cdr;
    }
    Node *body = expand_body(c, form, form->cdr->cdr);
    close_scope(c);
    return body;
}

static Node *expand_let_syntax(Compiler *c, Syntax *form) {
    return expand_with_macros(c, form, c->scope);
}

static Node *expand_letrec_syntax(Compiler *c, Syntax *form) {
    return expand_with_macros(c, form, c->scope + 1);
}

static Node *expand_syntax_error(Compiler *c, Syntax *form) {
    if (!is_pair(form->cdr) || form->cdr->car->kind != SYNTAX_STRING)
        misused(c, form, "(syntax-error message form ...)");
    syntax_error(c->w, form->line, "%s", form->cdr->car->bytes);
}

/* For (keyword name name ...): where the first name is among the others, from 1, or else 0. */
static int position_in(Compiler *c, Syntax *form) {
    int position = 0;
    FOR_EACH(pair, form->cdr) {
        if (!is_name(pair->car)) syntax_error(c->w, form->line, "a field must be a name");
        if (position && pair->car->name == form->cdr->car->name) return position;
        position++;
    }
    return 0;
}

/* (%position field field ...) is a record's slot for the first. */
static Node *expand_position(Compiler *c, Syntax *form) {
    int position = position_in(c, form);
    if (!position) syntax_error(c->w, form->line, "%s is not a field", form->cdr->car->name->text);
    return node_immediate(c, form->line, fixnum(position));
}

/* (%initial field argument ...) is the constructor's argument of that name, or #f. */
static Node *expand_initial(Compiler *c, Syntax *form) {
    return position_in(c, form) ? expand(c, form->cdr->car) : node_immediate(c, form->line, FALSE);
}

/* bodies.c deals with these where they are allowed. */
static Node *expand_misplaced(Compiler *c, Syntax *form) {
    syntax_error(c->w, form->line, "%s is not allowed here", form->car->name->text);
}

void bind_special_forms(Compiler *c) {
    static const struct {
        const char *name;
        Node *(*form)(Compiler *c, Syntax *form);
    } forms[] = {
        {"quote", expand_quote},
        {"if", expand_if},
        {"%or", expand_or},
        {"set!", expand_set},
        {"begin", expand_begin},
        {"lambda", expand_lambda},
        {"let", expand_let},
        {"let-syntax", expand_let_syntax},
        {"letrec-syntax", expand_letrec_syntax},
        {"syntax-error", expand_syntax_error},
        {"%position", expand_position},
        {"%initial", expand_initial},
        {"define", expand_misplaced},
        {"define-syntax", expand_misplaced},
        {"import", expand_misplaced},
        {"syntax-rules", expand_misplaced},
        {"unquote", expand_misplaced},
        {"unquote-splicing", expand_misplaced},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Binding *keyword = new_binding(c, name_of(c->w, forms[i].name));
        keyword->form = forms[i].form;
        bind_name(c, keyword->name, keyword);
    }
}

/* Rewrites `form` until it is no macro's use. `keyword` gets its special form, or NULL. */
Syntax *expand_macros(Compiler *c, Syntax *form, Binding **keyword) {
    for (int steps = 0; steps < MAX_MACRO_STEPS; steps++) {
        bool named = is_pair(form) && is_name(form->car);
        Binding *head = named ? lookup(form->car->name, c->scope) : NULL;
        *keyword = head && head->form ? head : NULL;
        if (!head || !head->macro) return form;
        form = macro_expand(c, head->macro, form);
    }
    syntax_error(c->w, form->line, "a macro is still expanding after %d steps", MAX_MACRO_STEPS);
}

static Node *expand_call(Compiler *c, Syntax *form) {
    if (syntax_length(form) < 0) syntax_error(c->w, form->line, "a call cannot have a dot");
    Node *call = expand_each(c, NODE_CALL, form->line, form->cdr, 1);
    call->kids[call->count - 1] = expand(c, form->car);
    return call;
}

Node *expand(Compiler *c, Syntax *form) {
    Binding *keyword;
    form = expand_macros(c, form, &keyword);
    if (is_name(form)) return node_reference(c, form->line, resolve_variable(c, form));
    if (is_nil(form)) syntax_error(c->w, form->line, "() is not an expression; quote it");
    if (!is_pair(form)) return node_constant(c, form);
    nest(c->w, form->line, MAX_SYNTAX_NESTING);
    Node *node = keyword ? keyword->form(c, form) : expand_call(c, form);
    unnest(c->w);
    return node;
}
