/* Rewrites the tree, leaves first, so that fewer calls are made and fewer closures allocated. */
#include "compiler.h"

#define MAX_INLINED_NODES 12

static const Operation operations[] = {
    {"cons", OP_CONS, 2, YIELDS_VALUE, 0, 0},
    {"car", OP_CAR, 1, YIELDS_VALUE, NO_SAFEPOINT, 0},
    {"cdr", OP_CDR, 1, YIELDS_VALUE, NO_SAFEPOINT, 0},
    {"set-car!", OP_SET_CAR, 2, YIELDS_NOTHING, 0, 0},
    {"set-cdr!", OP_SET_CDR, 2, YIELDS_NOTHING, 0, 0},
    {"vector", OP_OBJECT, -1, YIELDS_VALUE, 0, TAG_VECTOR},
    {"vector-ref", OP_VECTOR_REF, 2, YIELDS_VALUE, NO_SAFEPOINT, 0},
    {"vector-set!", OP_VECTOR_SET, 3, YIELDS_NOTHING, 0, 0},
    {"vector-length", OP_VECTOR_LENGTH, 1, YIELDS_VALUE, NO_SAFEPOINT, 0},
    {"%record", OP_OBJECT, -1, YIELDS_VALUE, 0, TAG_RECORD},
    {"%record-ref", OP_RECORD_REF, 3, YIELDS_VALUE, SLOT_COMES_LAST | NO_SAFEPOINT, 0},
    {"%record-set!", OP_RECORD_SET, 4, YIELDS_NOTHING, SLOT_COMES_LAST, 0},
    {"%instance?", OP_IF_RECORD, 2, YIELDS_TRUTH, NO_SAFEPOINT, 0},
    {"+", OP_ADD, 2, YIELDS_VALUE, FOLDS | HAS_SMALL_FORM, 0},
    {"-", OP_SUBTRACT, 2, YIELDS_VALUE, FOLDS | HAS_SMALL_FORM, 0},
    {"*", OP_MULTIPLY, 2, YIELDS_VALUE, FOLDS, 0},
    {"/", OP_DIVIDE, 2, YIELDS_VALUE, FOLDS, 0},
    {"quotient", OP_QUOTIENT, 2, YIELDS_VALUE, 0, 0},
    {"remainder", OP_REMAINDER, 2, YIELDS_VALUE, 0, 0},
    {"modulo", OP_MODULO, 2, YIELDS_VALUE, 0, 0},
    {"eq?", OP_IF_EQ, 2, YIELDS_TRUTH, HAS_SMALL_FORM | NO_SAFEPOINT, 0},
    {"eqv?", OP_IF_EQV, 2, YIELDS_TRUTH, NO_SAFEPOINT, 0},
    {"=", OP_IF_EQUAL, 2, YIELDS_TRUTH, HAS_SMALL_FORM | NO_SAFEPOINT, 0},
    {"<", OP_IF_LESS, 2, YIELDS_TRUTH, HAS_SMALL_FORM | NO_SAFEPOINT, 0},
    {">", OP_IF_GREATER, 2, YIELDS_TRUTH, HAS_SMALL_FORM | NO_SAFEPOINT, 0},
    {"<=", OP_IF_AT_MOST, 2, YIELDS_TRUTH, HAS_SMALL_FORM | NO_SAFEPOINT, 0},
    {">=", OP_IF_AT_LEAST, 2, YIELDS_TRUTH, HAS_SMALL_FORM | NO_SAFEPOINT, 0},
    {"pair?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_PAIR},
    {"vector?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_VECTOR},
    {"symbol?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_SYMBOL},
    {"string?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_STRING},
    {"bytevector?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_BYTEVECTOR},
    {"port?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_PORT},
    {"%flonum?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_FLONUM},
    {"%record?", OP_IF_TAG, 1, YIELDS_TRUTH, NO_SAFEPOINT, TAG_RECORD},
    {"%apply", OP_APPLY, 2, YIELDS_VALUE, 0, 0},
    {"%capture", OP_CAPTURE, 0, YIELDS_VALUE, 0, 0},
    {"%resume", OP_RESUME, 2, YIELDS_VALUE, 0, 0},
};

void bind_operations(Compiler *c) {
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        Name *name = name_of(c->w, operations[i].name);
        if (!lookup(name, c->scope)) bind_name(c, name, new_binding(c, name));
        lookup(name, c->scope)->operation = &operations[i];
    }
}

Value immediate_in(const Node *node) {
    bool is_immediate = node->kind == NODE_CONSTANT && node->datum->kind == SYNTAX_IMMEDIATE;
    return is_immediate ? node->datum->immediate : NULL;
}

/* ---- Inlining ---- */

/* Whether `node` is within budget, makes no call and reads no variable that changes. */
static bool is_small(const Node *node, int *budget) {
    if (--*budget < 0) return false;
    if (node->kind == NODE_REFERENCE) return !node->variable->is_assigned;
    if (node->kind == NODE_OPERATION) {
        Opcode opcode = node->operation->opcode;
        if (opcode == OP_APPLY || opcode == OP_CAPTURE) return false; /* they act on their frame */
    } else if (node->kind != NODE_CONSTANT && node->kind != NODE_IF && node->kind != NODE_OR) {
        return false;
    }
    for (int i = 0; i < node->count; i++)
        if (!is_small(node->kids[i], budget)) return false;
    return true;
}

/* Only calls that come later in the text are inlined, so none runs before the definition. */
static void note_definition(Binding *variable, Node *value) {
    int budget = MAX_INLINED_NODES;
    if (variable && !variable->is_assigned && value->kind == NODE_LAMBDA && !value->has_rest &&
        is_small(value->kids[0], &budget))
        variable->inlinable = value;
}

static Node *copy_for_call(Compiler *c, const Node *node, int call_line) {
    if (node->kind == NODE_REFERENCE && node->variable->replacement)
        return node->variable->replacement;
    Node *copy = NEW(c->w, Node, 1);
    *copy = *node;
    copy->kids = NEW(c->w, Node *, node->count);
    /* An error in the library or in a record's accessor is the caller's. */
    bool is_accessor = node->kind == NODE_OPERATION && node->operation->traits & SLOT_COMES_LAST;
    if (node->line < 0 || is_accessor) copy->line = call_line;
    for (int i = 0; i < node->count; i++)
        copy->kids[i] = copy_for_call(c, node->kids[i], call_line);
    return copy;
}

/* Whether `node` starts by evaluating `variable`, and has only constants beside that. */
static bool only_wraps(const Node *node, const Binding *variable) {
    if (node->kind != NODE_OPERATION || !node->count)
        return node->kind == NODE_REFERENCE && node->variable == variable;
    for (int i = 1; i < node->count; i++)
        if (node->kids[i]->kind != NODE_CONSTANT) return false;
    return only_wraps(node->kids[0], variable);
}

static Node *inline_call(Compiler *c, Node *call, const Node *lambda) {
    Binding **parameters = lambda->variables;
    int count = lambda->variable_count;
    bool needs_no_let = count == 1 && only_wraps(lambda->kids[0], parameters[0]);
    call->kind = NODE_LET;
    call->variable_count = count;
    call->variables = NEW(c->w, Binding *, count);
    for (int i = 0; i < count; i++) {
        call->variables[i] = NEW(c->w, Binding, 1);
        parameters[i]->replacement =
            needs_no_let ? call->kids[i] : node_reference(c, call->line, call->variables[i]);
    }
    call->kids[count] = copy_for_call(c, lambda->kids[0], call->line);
    for (int i = 0; i < count; i++) parameters[i]->replacement = NULL;
    return needs_no_let ? last_kid(call) : call;
}

static Node *as_operation(Compiler *c, Node *call, const Operation *operation) {
    Node **arguments = call->kids;
    int count = --call->count;
    call->kind = NODE_OPERATION;
    call->operation = operation;
    if (!(operation->traits & FOLDS)) return call;
    Node *result = arguments[0];
    for (int i = 1; i < count; i++) {
        Node *step = node_new(c, NODE_OPERATION, call->line, 2);
        step->operation = operation;
        step->kids[0] = result;
        step->kids[1] = arguments[i];
        result = step;
    }
    return result;
}

static bool takes(const Operation *operation, int count) {
    if (operation->traits & FOLDS) return count >= 2 && count <= MAX_INLINED_NODES;
    return operation->arity < 0 || operation->arity == count;
}

static Node *optimize_call(Compiler *c, Node *call) {
    Node *callee = last_kid(call);
    int count = call->count - 1;
    if (callee->kind == NODE_LAMBDA && !callee->has_rest && callee->variable_count == count) {
        call->kind = NODE_LET;
        call->variables = callee->variables;
        call->variable_count = count;
        call->kids[count] = callee->kids[0];
    }
    if (callee->kind != NODE_REFERENCE) return call;
    Binding *variable = callee->variable;
    if (variable->operation && takes(variable->operation, count))
        return as_operation(c, call, variable->operation);
    if (variable->inlinable && variable->inlinable->variable_count == count)
        return inline_call(c, call, variable->inlinable);
    if (variable->primitive) {
        call->kind = NODE_PRIMITIVE;
        call->variable = variable;
        call->count = count;
    }
    return call;
}

/* ---- Loops ---- */

static bool is_call_of(const Node *node, const Node *lambda) {
    return node->kind == NODE_CALL && node->count - 1 == lambda->variable_count &&
           last_kid(node)->kind == NODE_REFERENCE && last_kid(node)->variable == lambda->variable;
}

/* Counts the calls of `lambda` in tail position; given a `loop`, makes them repeat it. */
static int visit_tail_calls(Node *node, const Node *lambda, Node *loop) {
    switch (node->kind) {
    case NODE_IF:
        return visit_tail_calls(node->kids[1], lambda, loop) +
               visit_tail_calls(node->kids[2], lambda, loop);
    case NODE_OR:
    case NODE_LET:
    case NODE_LOOP:
    case NODE_BODY: return visit_tail_calls(last_kid(node), lambda, loop);
    default:
        if (!is_call_of(node, lambda)) return 0;
        if (loop) {
            node->kind = NODE_REPEAT;
            node->loop = loop;
            node->count--;
        }
        return 1;
    }
}

/* A procedure that is defined, called once and otherwise only tail-calls itself is a loop. */
static Node *optimize_body(Node *body) {
    Binding *variable = body->variables[0];
    if (body->count != 2 || !variable || variable->is_assigned) return body;
    Node *lambda = body->kids[0], *call = body->kids[1];
    if (lambda->kind != NODE_LAMBDA || lambda->has_rest || !is_call_of(call, lambda) ||
        variable->references != 1 + visit_tail_calls(lambda->kids[0], lambda, NULL))
        return body;
    visit_tail_calls(lambda->kids[0], lambda, call);
    call->kind = NODE_LOOP;
    call->variables = lambda->variables;
    call->variable_count = lambda->variable_count;
    call->kids[call->count - 1] = lambda->kids[0];
    return call;
}

Node *optimize(Compiler *c, Node *node) {
    for (int i = 0; i < node->count; i++) {
        node->kids[i] = optimize(c, node->kids[i]);
        if (node->kind == NODE_BODY) note_definition(node->variables[i], node->kids[i]);
    }
    switch (node->kind) {
    case NODE_DEFINE: note_definition(node->variable, node->kids[0]); return node;
    case NODE_CALL: return optimize_call(c, node);
    case NODE_BODY: return optimize_body(node);
    case NODE_IF:
        if (node->kids[0]->kind != NODE_CONSTANT) return node;
        return node->kids[immediate_in(node->kids[0]) == FALSE ? 2 : 1];
    default: return node;
    }
}
