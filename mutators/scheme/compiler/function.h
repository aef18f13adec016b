/* The procedure that instructions are being generated for. */
#ifndef SCHEME_FUNCTION_H
#define SCHEME_FUNCTION_H

#include "compiler.h"

typedef struct Function {
    Compiler *c;
    struct Function *parent;
    Binding *self; /* a variable that is known to hold the running closure */
    Instruction *instructions;
    Binding **captured;
    int instruction_count, capture_count;
    int top; /* the registers below it hold values */
    int line;
} Function;

/* A destination is a register no higher than `top`, written as an expression's last act, or: */
enum { TO_CALLER = -3, TO_NOWHERE = -4 };

/* Jumps to a place not yet known, chained through their k. */
typedef struct {
    int last_jump; /* its index + 1, or 0 */
} Label;

/* function.c */
void emit(Function *f, Opcode opcode, int a, int b, int c, int k);
void emit_jump(Function *f, Opcode opcode, bool sense, int b, int c, Label *label);
void place_label(Function *f, Label *label);
void emit_immediate(Function *f, int reg, Value value);
void emit_constant(Function *f, int reg, Syntax *datum);
void set_top(Function *f, int top);
void assign_register(Function *f, Binding *variable, int reg);
Location locate(Function *f, Binding *variable);
Code *finish_function(Function *f, const Node *lambda);

/* generate.c */
void generate_to(Function *f, Node *node, int destination);
int push(Function *f, Node *node); /* evaluates into a new register */
int register_for(const Function *f, int destination);
void deliver(Function *f, int reg, int destination);

/* calls.c */
void generate_call(Function *f, Node *call, int destination);
void generate_repeat(Function *f, Node *repeat);

#endif
