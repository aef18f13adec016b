/* Instructions for calls, tail calls and the repetition of loops. */
#include "function.h"

#include <string.h>

#define SEARCH_BUDGET 64

static bool is_global_procedure(const Node *node) {
    return node->kind == NODE_REFERENCE && node->variable->is_global && !node->variable->primitive;
}

/* These two searches give the cautious answer once the budget is spent. */
static bool has_safepoint(const Node *node, int *budget) {
    if (--*budget < 0) return true;
    if (node->kind == NODE_OPERATION ? !(node->operation->traits & NO_SAFEPOINT)
                                     : node->kind != NODE_CONSTANT && node->kind != NODE_REFERENCE)
        return true;
    for (int i = 0; i < node->count; i++)
        if (has_safepoint(node->kids[i], budget)) return true;
    return false;
}

static bool reads_register(const Function *f, const Node *node, int reg, int *budget) {
    if (--*budget < 0) return true;
    const Binding *variable = node->variable;
    if ((node->kind == NODE_REFERENCE || node->kind == NODE_ASSIGN) && variable->owner == f &&
        variable->reg == reg)
        return true;
    for (int i = 0; i < node->count; i++)
        if (reads_register(f, node->kids[i], reg, budget)) return true;
    return false;
}

/* Claims registers that are filled in only once the kids of `call` have been evaluated. Until
   then they hold stale values, which no collection may see. */
static void reserve(Function *f, int count, const Node *call) {
    int budget = SEARCH_BUDGET;
    for (int i = 0; i < call->count; i++) {
        if (!has_safepoint(call->kids[i], &budget)) continue;
        for (int reg = f->top, last = reg + count - 1; reg <= last; reg += 2)
            emit(f, OP_CLEAR, reg, reg < last ? reg + 1 : reg, 0, 0);
        break;
    }
    set_top(f, f->top + count);
}

/* Evaluates `count` kids into the registers from `first`, whose old values the kids may need. */
static void replace_registers(Function *f, const Node *call, int count, int first) {
    int *temporaries = NEW(f->c->w, int, count);
    for (int i = 0; i < count; i++) {
        Node *kid = call->kids[i];
        int budget = SEARCH_BUDGET;
        bool needed = false;
        for (int later = i + 1; later < call->count && !needed; later++)
            needed = reads_register(f, call->kids[later], first + i, &budget);
        bool unchanged = kid->kind == NODE_REFERENCE && kid->variable->owner == f &&
                         kid->variable->reg == first + i && !kid->variable->is_boxed;
        if (needed && !unchanged)
            temporaries[i] = push(f, kid);
        else
            generate_to(f, kid, first + i);
    }
    if (count < call->count && !is_global_procedure(last_kid(call)))
        generate_to(f, last_kid(call), CLOSURE_REGISTER);
    for (int i = 0; i < count; i++)
        if (temporaries[i]) emit(f, OP_MOVE, first + i, temporaries[i], 0, 0);
}

/* The program's tail calls into the library leave an empty frame behind, so that an error there
   can name the caller's line. R7RS requires true tail calls through these few. */
static bool keeps_place(const Node *call) {
    static const char *const exceptions[] = {"apply", "call/cc", "call-with-current-continuation",
                                             "call-with-values"};
    const Node *callee = last_kid(call);
    if (call->line < 0 || !is_global_procedure(callee) || !callee->variable->in_library)
        return false;
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (!strcmp(callee->variable->name->text, exceptions[i])) return false;
    return true;
}

static void generate_tail_call(Function *f, Node *call) {
    Node *callee = last_kid(call);
    int count = call->count - 1, first = keeps_place(call) ? FRAME_HEADER : 0;
    if (f->top < first + count) reserve(f, first + count - f->top, call);
    replace_registers(f, call, count, first);
    f->line = call->line;
    if (first) {
        emit(f, OP_CLEAR, CLOSURE_REGISTER, CLOSURE_REGISTER, 0, 0);
        emit(f, OP_CALL_GLOBAL, 0, 0, count, slot_of(f->c, callee->variable));
        emit(f, OP_RETURN, 0, 0, 0, 0);
    } else if (is_global_procedure(callee)) {
        emit(f, OP_TAIL_CALL_GLOBAL, 0, 0, count, slot_of(f->c, callee->variable));
    } else {
        emit(f, OP_TAIL_CALL, 0, 0, count, 0);
    }
}

void generate_call(Function *f, Node *call, int destination) {
    if (destination == TO_CALLER) {
        generate_tail_call(f, call);
        return;
    }
    Node *callee = last_kid(call);
    int count = call->count - 1, frame = f->top, result = register_for(f, destination);
    reserve(f, FRAME_HEADER, call);
    for (int i = 0; i < count; i++) push(f, call->kids[i]);
    if (!is_global_procedure(callee))
        generate_to(f, callee, frame + FRAME_HEADER + CLOSURE_REGISTER);
    f->line = call->line;
    if (is_global_procedure(callee))
        emit(f, OP_CALL_GLOBAL, result, frame, count, slot_of(f->c, callee->variable));
    else
        emit(f, OP_CALL, result, frame, count, 0);
}

void generate_repeat(Function *f, Node *repeat) {
    const Node *loop = repeat->loop;
    replace_registers(f, repeat, repeat->count, repeat->count ? loop->variables[0]->reg : 0);
    emit(f, OP_LOOP, 0, 0, 0, loop->loop_start - f->instruction_count);
}
