#include "function.h"

#include <string.h>

void emit(Function *f, Opcode opcode, int a, int b, int c, int k) {
    APPEND(f->c->w, Instruction, f->instructions, f->instruction_count) =
        (Instruction){{opcode}, (int16_t)a, (int16_t)b, (int16_t)c, (int16_t)f->top, k, f->line};
}

void emit_jump(Function *f, Opcode opcode, bool sense, int b, int c, Label *label) {
    emit(f, opcode, sense, b, c, label->last_jump);
    label->last_jump = f->instruction_count;
}

void place_label(Function *f, Label *label) {
    while (label->last_jump) {
        int index = label->last_jump - 1;
        label->last_jump = f->instructions[index].k;
        f->instructions[index].k = f->instruction_count - index;
    }
}

void emit_immediate(Function *f, int reg, Value value) {
    emit(f, OP_IMMEDIATE, reg, 0, 0, (int)bits_of(value));
}

void emit_constant(Function *f, int reg, Syntax *datum) {
    if (datum->kind == SYNTAX_IMMEDIATE &&
        bits_of(datum->immediate) == (int32_t)bits_of(datum->immediate)) {
        emit_immediate(f, reg, datum->immediate);
        return;
    }
    int *slot = is_name(datum) ? &unaliased(datum->name)->constant : &datum->constant;
    if (!*slot) *slot = add_slot(f->c, (Slot){.datum = datum});
    emit(f, OP_CONSTANT, reg, 0, 0, *slot);
}

void set_top(Function *f, int top) {
    if (top > MAX_REGISTERS)
        syntax_error(f->c->w, f->line, "more than %d variables and arguments at once",
                     MAX_REGISTERS);
    f->top = top;
    if (top > f->c->program->largest_frame) f->c->program->largest_frame = top;
}

void assign_register(Function *f, Binding *variable, int reg) {
    variable->owner = f;
    variable->reg = reg;
}

/* Closures are flat: the first mention of an outer variable adds it to the ones copied in. */
Location locate(Function *f, Binding *variable) {
    if (variable->owner == f) return (Location){false, variable->reg};
    if (variable == f->self) return (Location){false, CLOSURE_REGISTER};
    int i = 0;
    while (i < f->capture_count && f->captured[i] != variable) i++;
    if (i == f->capture_count) APPEND(f->c->w, Binding *, f->captured, f->capture_count) = variable;
    if (i >= MAX_REGISTERS) syntax_error(f->c->w, f->line, "a closure captures too many variables");
    return (Location){true, 1 + i};
}

Code *finish_function(Function *f, const Node *lambda) {
    Workspace *w = f->c->w;
    size_t size = sizeof(Instruction) * (size_t)f->instruction_count;
    Code *code = workspace_alloc(w, sizeof(Code) + size);
    Location *captures = NEW(w, Location, f->capture_count);
    for (int i = 0; i < f->capture_count; i++) captures[i] = locate(f->parent, f->captured[i]);
    *code = (Code){.arity = lambda->has_rest ? -1 : lambda->variable_count,
                   .required = lambda->variable_count - lambda->has_rest,
                   .instruction_count = f->instruction_count,
                   .capture_count = f->capture_count,
                   .captures = captures,
                   .name = lambda->variable ? lambda->variable->name->text : "lambda"};
    memcpy(code->instructions, f->instructions, size);
    APPEND(w, Code *, f->c->program->codes, f->c->program->code_count) = code;
    return code;
}
