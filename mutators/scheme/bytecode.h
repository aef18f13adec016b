/* What the compiler hands to the machine.

   Instructions name registers, which are slots of the current frame on the value stack:

       -2 the instruction that made the call    -1 the closure    0... arguments, then the rest

   Registers are allocated like a stack, so at each instruction exactly those below `live` hold
   values. That is all the collector needs to know: there are no stack maps. */
#ifndef SCHEME_BYTECODE_H
#define SCHEME_BYTECODE_H

#include "text/syntax.h"

enum { RETURN_REGISTER = -2, CLOSURE_REGISTER = -1, FRAME_HEADER = 2, MAX_REGISTERS = 30000 };

/* a, b and c are registers unless a comment says otherwise; most put their result in a. */
// clang-format off
#define OPCODES(X)                                                                                 \
    X(MOVE)             /* b */                                                                    \
    X(IMMEDIATE)        /* the value whose bits are k */                                           \
    X(CONSTANT)         /* slot k of the table */                                                  \
    X(GLOBAL)           /* the same, but it may be unbound */                                      \
    X(SET_GLOBAL)       /* slot k = a; if b is 1, it must be bound already */                      \
    X(FREE)             /* slot b of the closure */                                                \
    X(CLEAR)            /* makes a and b safe to scan */                                           \
    X(BOX)              /* wraps a; if b is 1, an empty box */                                     \
    X(UNBOX)            /* b; k names the variable */                                              \
    X(UNBOX_FREE)       /* slot b of the closure */                                                \
    X(SET_BOX)          /* box a = b */                                                            \
    X(CLOSURE)          /* of code k */                                                            \
    X(PATCH)            /* slot b of closure a = c */                                              \
    X(CALL)             /* a frame at b with c arguments */                                        \
    X(CALL_GLOBAL)      /* the same, to the procedure in slot k */                                 \
    X(TAIL_CALL)        /* this frame, with c arguments */                                         \
    X(TAIL_CALL_GLOBAL)                                                                            \
    X(PRIMITIVE)        /* primitive k, with c arguments from b */                                 \
    X(RETURN)           /* a */                                                                    \
    X(APPLY)            /* a tail call of b with the list c */                                     \
    X(CAPTURE)          /* this frame's continuation */                                            \
    X(RESUME)           /* returns c to the continuation b */                                      \
    X(UNDERFLOW)        /* returns to the frames in the heap */                                    \
    X(JUMP)             /* by k instructions */                                                    \
    X(LOOP)             /* the same, through a safepoint */                                        \
    X(CONS) X(CAR) X(CDR) X(SET_CAR) X(SET_CDR)                                                    \
    X(OBJECT)           /* with tag k and c slots from b */                                        \
    X(VECTOR_REF) X(VECTOR_SET) X(VECTOR_LENGTH)                                                   \
    X(RECORD_REF)       /* slot k of b, whose type must be c */                                    \
    X(RECORD_SET)       /* slot k of a, whose type must be b, = c */                               \
    X(MULTIPLY) X(DIVIDE) X(QUOTIENT) X(REMAINDER) X(MODULO)                                       \
    /* An operation's _SMALL form comes next after it, and has the bits of a value in c. */        \
    X(ADD) X(ADD_SMALL) X(SUBTRACT) X(SUBTRACT_SMALL)                                              \
    /* These test b and c, and jump by k if the outcome is the truth value a. */                   \
    X(IF_EQ) X(IF_EQ_SMALL) X(IF_EQV) X(IF_EQUAL) X(IF_EQUAL_SMALL)                                \
    X(IF_LESS) X(IF_LESS_SMALL) X(IF_GREATER) X(IF_GREATER_SMALL)                                  \
    X(IF_AT_MOST) X(IF_AT_MOST_SMALL) X(IF_AT_LEAST) X(IF_AT_LEAST_SMALL)                          \
    X(IF_TAG)           /* c is the tag */                                                         \
    X(IF_RECORD)        /* of type c */
// clang-format on

#define AS_ENUMERATOR(name) OP_##name,
typedef enum { OPCODES(AS_ENUMERATOR) } Opcode;

typedef struct {
    union {
        Opcode opcode;
        const void *handler; /* replaces the opcode before the program runs */
    };
    int16_t a, b, c, live;
    int32_t k;
    int32_t line; /* not positive in the built-in library */
} Instruction;

/* Where a new closure finds a variable: a register, or a slot of the running closure. */
typedef struct {
    bool in_closure;
    int index;
} Location;

typedef struct {
    int arity; /* -1 if it takes a rest list */
    int required;
    int instruction_count, capture_count;
    const Location *captures;
    const char *name;
    Instruction instructions[];
} Code;

/* One slot of the table, the heap object that holds every global variable and constant. */
typedef struct {
    const char *name;    /* of a variable */
    const Syntax *datum; /* a constant */
    const Code *code;    /* a procedure that captures nothing */
    bool in_library;
} Slot;

/* The table's first slots. The library defines the procedures that the machine calls. */
enum { SLOT_SYMBOLS, SLOT_OPEN_PORTS, SLOT_ON_ERROR, SLOT_ON_START, SLOT_ON_TERMINATE, SLOT_MAIN };

typedef struct {
    Slot *slots;
    Code **codes;
    int slot_count, code_count;
    int largest_frame;
    unsigned label_count;
} Program;

/* Errors go to the workspace's `on_error`. The program lives as long as the workspace. */
Program *compile_program(Workspace *w, const char *text, size_t length);

/* Procedures written in C are numbered; primitives/primitive.c has the list. */
size_t primitive_count(void);
const char *primitive_name(size_t index);

#endif
