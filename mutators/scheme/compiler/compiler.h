/* The compiler sees the built-in library and the whole program at once, in three passes:

   1. expand    macros and scopes are resolved, giving a tree of Nodes
   2. optimize  small procedures are inlined and local ones become loops
   3. generate  closures are flattened, registers allocated and instructions emitted */
#ifndef SCHEME_COMPILER_H
#define SCHEME_COMPILER_H

#include "../bytecode.h"

typedef struct Compiler Compiler;
typedef struct Node Node;

/* Scopes open and close like a stack, so one is known by its depth. */
enum { LIBRARY_SCOPE, PROGRAM_SCOPE };

typedef struct {
    Syntax *literals, *rules;
    Name *ellipsis; /* NULL for the usual one */
    int scope;
} Macro;

/* A procedure that the machine has an instruction for. */
typedef struct {
    const char *name;
    Opcode opcode;
    int arity; /* -1 for any */
    enum { YIELDS_VALUE, YIELDS_NOTHING, YIELDS_TRUTH } yields;
    enum { FOLDS = 1, HAS_SMALL_FORM = 2, SLOT_COMES_LAST = 4, NO_SAFEPOINT = 8 } traits;
    Tag tag;
} Operation;

/* What a name can mean: a special form, a macro or a variable. */
typedef struct Binding {
    Name *name;
    Node *(*form)(Compiler *c, Syntax *form);
    Macro *macro;

    bool is_global, in_library;
    bool is_defined, is_assigned;
    int slot;        /* of a global, once it has one */
    Value primitive; /* or NULL */
    const Operation *operation;
    int references;
    const int *body_position; /* for an internal definition: the item that is being expanded, */
    int first_use;            /* and the first one to mention this variable */

    Node *inlinable;        /* its lambda */
    Node *replacement;      /* for a parameter, while its procedure is being inlined */
    struct Function *owner; /* whose register holds it */
    int reg;
    bool is_boxed;
} Binding;

typedef enum {
    NODE_CONSTANT,  /* datum */
    NODE_REFERENCE, /* variable */
    NODE_ASSIGN,    /* variable = kid */
    NODE_DEFINE,    /* the same, for a global that may be unbound */
    NODE_IF,        /* test, consequent, alternative */
    NODE_OR,        /* two kids */
    NODE_LAMBDA,    /* variables; body */
    NODE_LET,       /* variables; their values, then the body */
    NODE_BODY,      /* a sequence, in which kid i defines variables[i] unless that is NULL */
    NODE_CALL,      /* arguments, then the procedure */
    /* Made by the optimizer: */
    NODE_OPERATION, /* operation; arguments */
    NODE_PRIMITIVE, /* variable; arguments */
    NODE_LOOP,      /* like a let */
    NODE_REPEAT,    /* loop; new values for its variables */
} NodeKind;

struct Node {
    NodeKind kind;
    int line;
    int count, variable_count;
    Node **kids;
    Binding **variables;
    Binding *variable; /* also what a lambda is defined as */
    union {
        Syntax *datum;
        const Operation *operation;
        Node *loop;
        bool has_rest;
        int loop_start;
    };
};

struct Compiler {
    Workspace *w;
    Program *program;
    int scope, top_level;
    struct Meaning *meanings; /* of all open scopes, newest first */
};

/* scopes.c */
Binding *new_binding(Compiler *c, Name *name);
void bind_name(Compiler *c, Name *name, Binding *binding);
Binding *lookup(Name *name, int scope); /* NULL if it is unbound */
Binding *lookup_in_this_scope(Compiler *c, Name *name);
void open_scope(Compiler *c);
void close_scope(Compiler *c);
void open_program_scope(Compiler *c);
void import(Compiler *c, Syntax *form);

/* macros.c */
Macro *macro_new(Compiler *c, Syntax *specification, int scope);
Syntax *macro_expand(Compiler *c, const Macro *macro, Syntax *form);

/* expand.c */
Node *node_new(Compiler *c, NodeKind kind, int line, int count);
Node *node_immediate(Compiler *c, int line, Value value);
Node *node_reference(Compiler *c, int line, Binding *variable);
void bind_special_forms(Compiler *c);
void check_form(Compiler *c, Syntax *form, int least, int most, const char *usage);
Syntax *expand_macros(Compiler *c, Syntax *form, Binding **keyword);
Node *expand(Compiler *c, Syntax *form);
Node *expand_procedure(Compiler *c, Syntax *form, Syntax *parameters, Syntax *body);

/* bodies.c */
Node *expand_top_level(Compiler *c, Syntax *forms);
Node *expand_body(Compiler *c, Syntax *form, Syntax *forms);

/* optimize.c */
void bind_operations(Compiler *c);
Node *optimize(Compiler *c, Node *node);
Value immediate_in(const Node *node); /* NULL unless it is an immediate constant */

/* generate.c */
Code *generate(Compiler *c, Node *lambda);

/* program.c */
int add_slot(Compiler *c, Slot slot);
int slot_of(Compiler *c, Binding *variable);

static inline Node *last_kid(const Node *node) { return node->kids[node->count - 1]; }

#endif
