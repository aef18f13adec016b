/* Instructions for everything but calls. A variable that is assigned lives in a box, since both
   closures and continuations copy registers. */
#include "function.h"

static Code *generate_function(Compiler *c, Function *parent, Node *lambda, Binding *self);
static void generate_branch(Function *f, Node *node, bool sense, Label *label);

int register_for(const Function *f, int destination) {
    return destination >= CLOSURE_REGISTER ? destination : f->top;
}

void deliver(Function *f, int reg, int destination) {
    if (destination == TO_CALLER)
        emit(f, OP_RETURN, reg, 0, 0, 0);
    else if (destination != TO_NOWHERE && destination != reg)
        emit(f, OP_MOVE, destination, reg, 0, 0);
}

static void deliver_immediate(Function *f, Value value, int destination) {
    if (destination == TO_NOWHERE) return;
    emit_immediate(f, register_for(f, destination), value);
    deliver(f, register_for(f, destination), destination);
}

int push(Function *f, Node *node) {
    generate_to(f, node, f->top);
    set_top(f, f->top + 1);
    return f->top - 1;
}

/* The register that holds the value of `node`: a variable's own if it has one. */
static int operand(Function *f, Node *node) {
    Binding *variable = node->variable;
    if (node->kind != NODE_REFERENCE || variable->is_global || variable->is_boxed)
        return push(f, node);
    Location location = locate(f, variable);
    return location.in_closure ? push(f, node) : location.index;
}

/* ---- Variables ---- */

static void generate_reference(Function *f, Binding *variable, int destination) {
    int reg = register_for(f, destination);
    if (variable->primitive) {
        emit_immediate(f, reg, variable->primitive);
    } else if (variable->is_global) {
        emit(f, OP_GLOBAL, reg, 0, 0, slot_of(f->c, variable));
    } else {
        Location at = locate(f, variable);
        if (variable->is_boxed)
            emit(f, at.in_closure ? OP_UNBOX_FREE : OP_UNBOX, reg, at.index, 0,
                 slot_of(f->c, variable));
        else if (at.in_closure)
            emit(f, OP_FREE, reg, at.index, 0, 0);
        else
            reg = at.index;
    }
    deliver(f, reg, destination);
}

static void generate_store(Function *f, Binding *variable, Node *value, bool must_be_bound) {
    int top = f->top, line = f->line, reg = operand(f, value);
    f->line = line;
    if (variable->is_global) {
        emit(f, OP_SET_GLOBAL, reg, must_be_bound, 0, slot_of(f->c, variable));
    } else {
        Location at = locate(f, variable);
        if (at.in_closure) emit(f, OP_FREE, f->top, at.index, 0, 0);
        emit(f, OP_SET_BOX, at.in_closure ? f->top : at.index, reg, 0, 0);
    }
    f->top = top;
}

static void box_assigned_variables(Function *f, const Node *binder) {
    for (int i = 0; i < binder->variable_count; i++) {
        Binding *variable = binder->variables[i];
        variable->is_boxed = variable->is_assigned;
        if (variable->is_boxed) emit(f, OP_BOX, variable->reg, 0, 0, 0);
    }
}

/* A let's variable may share the register of its value. A loop's are overwritten, so cannot. */
static void bind_variables(Function *f, Node *binder) {
    for (int i = 0; i < binder->variable_count; i++) {
        Binding *variable = binder->variables[i];
        bool may_share = binder->kind == NODE_LET && !variable->is_assigned;
        assign_register(f, variable, (may_share ? operand : push)(f, binder->kids[i]));
    }
    if (binder->kind == NODE_LOOP) binder->loop_start = f->instruction_count;
    box_assigned_variables(f, binder);
}

/* ---- Closures and internal definitions ---- */

static Code *generate_closure(Function *f, Node *lambda, Binding *self, int reg) {
    Code *code = generate_function(f->c, f, lambda, self);
    if (code->capture_count)
        emit(f, OP_CLOSURE, reg, 0, 0, f->c->program->code_count - 1);
    else
        emit(f, OP_CONSTANT, reg, 0, 0, add_slot(f->c, (Slot){.code = code}));
    return code;
}

static bool defines_procedure(const Node *body, int i) {
    return body->variables[i] && body->kids[i]->kind == NODE_LAMBDA;
}

/* A variable that may be read before it is defined starts as an empty box. Procedures that are
   defined next to one another come into being together, so they need none. */
static void box_early_variables(Function *f, const Node *body) {
    for (int i = 0, defined_from = 0; i < body->count; i++) {
        Binding *variable = body->variables[i];
        if (!defines_procedure(body, i)) defined_from = i + 1;
        if (!variable) continue;
        variable->is_boxed =
            variable->is_assigned || (variable->references && variable->first_use < defined_from);
        if (!variable->is_boxed) continue;
        emit(f, OP_BOX, f->top, true, 0, 0);
        assign_register(f, variable, f->top);
        set_top(f, f->top + 1);
    }
}

/* Makes the closures in order, then patches in those that were captured before they existed. */
static void define_procedures(Function *f, const Node *body, int start, int end) {
    int first = f->top, count = 0;
    Code **codes = NEW(f->c->w, Code *, end - start);
    for (int i = start; i < end; i++)
        if (!body->variables[i]->is_boxed) assign_register(f, body->variables[i], first + count++);
    for (int i = start; i < end; i++) {
        if (body->variables[i]->is_boxed) continue;
        codes[f->top - first] = generate_closure(f, body->kids[i], body->variables[i], f->top);
        set_top(f, f->top + 1);
    }
    for (int i = 0; i < count; i++)
        for (int slot = 0; slot < codes[i]->capture_count; slot++) {
            Location from = codes[i]->captures[slot];
            if (!from.in_closure && from.index >= first + i)
                emit(f, OP_PATCH, first + i, 1 + slot, from.index, 0);
        }
    for (int i = start; i < end; i++)
        if (body->variables[i]->is_boxed)
            generate_store(f, body->variables[i], body->kids[i], false);
}

static void generate_body(Function *f, const Node *body, int destination) {
    box_early_variables(f, body);
    for (int i = 0, end; i < body->count - 1; i = end) {
        Binding *variable = body->variables[i];
        end = i + 1;
        if (defines_procedure(body, i)) {
            while (defines_procedure(body, end)) end++;
            define_procedures(f, body, i, end);
        } else if (!variable) {
            generate_to(f, body->kids[i], TO_NOWHERE);
        } else if (variable->is_boxed) {
            generate_store(f, variable, body->kids[i], false);
        } else {
            assign_register(f, variable, push(f, body->kids[i]));
        }
    }
    generate_to(f, last_kid(body), destination);
}

/* ---- Operations ---- */

typedef struct {
    Opcode opcode;
    int at[3], k;
} Operands;

static Operands generate_operands(Function *f, const Node *node) {
    const Operation *operation = node->operation;
    Operands result = {.opcode = operation->opcode};
    int count = node->count;
    Value last = count ? immediate_in(last_kid(node)) : NULL;
    if (result.opcode == OP_IF_EQV &&
        (last || (last_kid(node)->kind == NODE_CONSTANT && is_name(last_kid(node)->datum))))
        result.opcode = OP_IF_EQ;
    bool is_small = last && bits_of(last) == (int16_t)bits_of(last);
    if (operation->traits & SLOT_COMES_LAST) {
        result.k = (int)integer_of(last);
        count--;
    } else if (is_small && (result.opcode == OP_IF_EQ ||
                            (operation->traits & HAS_SMALL_FORM && is_fixnum(last)))) {
        result.opcode++;
        result.at[--count] = (int)bits_of(last);
    } else if (operation->tag) {
        result.at[1] = (int)operation->tag;
    }
    for (int i = 0; i < count; i++) result.at[i] = operand(f, node->kids[i]);
    f->line = node->line;
    return result;
}

/* An instruction that takes any number of arguments, in consecutive registers. */
static void generate_variadic(Function *f, const Node *node, Opcode opcode, int k,
                              int destination) {
    int first = f->top, reg = register_for(f, destination);
    for (int i = 0; i < node->count; i++) push(f, node->kids[i]);
    f->line = node->line;
    emit(f, opcode, reg, first, node->count, k);
    deliver(f, reg, destination);
}

static void generate_if(Function *f, Node *test, Node *yes, Node *no, int destination) {
    Label otherwise = {0}, end = {0};
    generate_branch(f, test, false, &otherwise);
    generate_to(f, yes, destination);
    bool no_is_empty = destination == TO_NOWHERE && no->kind == NODE_CONSTANT;
    if (destination != TO_CALLER && !no_is_empty) emit_jump(f, OP_JUMP, false, 0, 0, &end);
    place_label(f, &otherwise);
    generate_to(f, no, destination);
    place_label(f, &end);
}

static void generate_operation(Function *f, Node *node, int destination) {
    const Operation *operation = node->operation;
    int reg = register_for(f, destination);
    if (operation->arity < 0) {
        generate_variadic(f, node, operation->opcode, (int)operation->tag, destination);
    } else if (operation->yields == YIELDS_TRUTH) {
        generate_if(f, node, node_immediate(f->c, node->line, TRUE),
                    node_immediate(f->c, node->line, FALSE), destination);
    } else if (operation->yields == YIELDS_NOTHING) {
        Operands o = generate_operands(f, node);
        emit(f, o.opcode, o.at[0], o.at[1], o.at[2], o.k);
        deliver_immediate(f, UNSPECIFIED, destination);
    } else {
        Operands o = generate_operands(f, node);
        emit(f, o.opcode, reg, o.at[0], o.at[1], o.k);
        deliver(f, reg, destination);
    }
}

/* ---- Conditions ---- */

static void branch_on_register(Function *f, int reg, bool sense, Label *label) {
    emit_jump(f, OP_IF_EQ_SMALL, !sense, reg, (int)bits_of(FALSE), label);
}

/* For `and` and `or`: the outcome is `decisive` if that of either kid is. */
static void branch_on_either(Function *f, const Node *node, bool decisive, bool sense,
                             Label *label) {
    Label skip = {0};
    generate_branch(f, node->kids[0], decisive, sense == decisive ? label : &skip);
    generate_branch(f, node->kids[1], sense, label);
    place_label(f, &skip);
}

/* Jumps to `label` if the truth of `node` is `sense`, and otherwise falls through. */
static void generate_branch(Function *f, Node *node, bool sense, Label *label) {
    int top = f->top;
    bool is_test = node->kind == NODE_OPERATION && node->operation->yields == YIELDS_TRUTH;
    if (is_test && node->operation->opcode == OP_IF_EQ && immediate_in(node->kids[1]) == FALSE) {
        generate_branch(f, node->kids[0], !sense, label);
    } else if (is_test) {
        Operands o = generate_operands(f, node);
        emit_jump(f, o.opcode, sense, o.at[0], o.at[1], label);
    } else if (node->kind == NODE_OR) {
        branch_on_either(f, node, true, sense, label);
    } else if (node->kind == NODE_IF && immediate_in(node->kids[2]) == FALSE) {
        branch_on_either(f, node, false, sense, label);
    } else if (node->kind == NODE_LET) {
        bind_variables(f, node);
        generate_branch(f, last_kid(node), sense, label);
    } else {
        branch_on_register(f, operand(f, node), sense, label);
    }
    f->top = top;
}

static void generate_or(Function *f, const Node *node, int destination) {
    Label otherwise = {0}, end = {0};
    int top = f->top, reg = operand(f, node->kids[0]);
    f->top = top;
    branch_on_register(f, reg, false, &otherwise);
    deliver(f, reg, destination);
    if (destination != TO_CALLER) emit_jump(f, OP_JUMP, false, 0, 0, &end);
    place_label(f, &otherwise);
    generate_to(f, node->kids[1], destination);
    place_label(f, &end);
}

/* ---- Expressions and procedures ---- */

void generate_to(Function *f, Node *node, int destination) {
    int top = f->top, reg = register_for(f, destination);
    f->line = node->line;
    nest(f->c->w, node->line, 2 * MAX_SYNTAX_NESTING); /* inlining deepens the tree */
    switch (node->kind) {
    case NODE_CONSTANT:
        if (destination != TO_NOWHERE) emit_constant(f, reg, node->datum);
        deliver(f, reg, destination);
        break;
    case NODE_LAMBDA:
        generate_closure(f, node, NULL, reg);
        deliver(f, reg, destination);
        break;
    case NODE_ASSIGN:
    case NODE_DEFINE:
        generate_store(f, node->variable, node->kids[0], node->kind == NODE_ASSIGN);
        deliver_immediate(f, UNSPECIFIED, destination);
        break;
    case NODE_LET:
    case NODE_LOOP:
        bind_variables(f, node);
        generate_to(f, last_kid(node), destination);
        break;
    case NODE_PRIMITIVE:
        generate_variadic(f, node, OP_PRIMITIVE, (int)primitive_index(node->variable->primitive),
                          destination);
        break;
    case NODE_REFERENCE: generate_reference(f, node->variable, destination); break;
    case NODE_IF: generate_if(f, node->kids[0], node->kids[1], node->kids[2], destination); break;
    case NODE_OR: generate_or(f, node, destination); break;
    case NODE_BODY: generate_body(f, node, destination); break;
    case NODE_CALL: generate_call(f, node, destination); break;
    case NODE_OPERATION: generate_operation(f, node, destination); break;
    case NODE_REPEAT: generate_repeat(f, node); break;
    }
    unnest(f->c->w);
    f->top = top;
}

static Code *generate_function(Compiler *c, Function *parent, Node *lambda, Binding *self) {
    Function *f = NEW(c->w, Function, 1);
    *f = (Function){.c = c, .parent = parent, .self = self, .line = lambda->line};
    set_top(f, lambda->variable_count);
    for (int i = 0; i < lambda->variable_count; i++) assign_register(f, lambda->variables[i], i);
    box_assigned_variables(f, lambda);
    generate_to(f, lambda->kids[0], TO_CALLER);
    return finish_function(f, lambda);
}

Code *generate(Compiler *c, Node *lambda) { return generate_function(c, NULL, lambda, NULL); }
