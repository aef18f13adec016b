/* A stack, and the registers that resume the code suspended on it.

   On x86-64 and AArch64 a switch is a few instructions. Elsewhere, or with -DGC_PORTABLE_SWITCH,
   it is swapcontext, which makes a system call for the signal mask. */
#ifndef GC_CONTEXT_H
#define GC_CONTEXT_H

#include <stddef.h>

typedef struct gc_context gc_context;

struct gc_context {
    void *registers; /* saved on its own stack */
    void (*function)(void *argument);
    void *argument;

    /* What the sanitizers must be told at each switch. */
    const void *stack;
    size_t stack_size;
    gc_context *resumed_by;
    void *tsan_fiber;
};

/* Stands for the calling kernel thread and the stack that it already has. */
void gc_context_adopt(gc_context *context);
/* The first switch to it calls `function`, which ends with gc_context_exit. */
void gc_context_make(gc_context *context, char *stack, size_t size, void (*function)(void *),
                     void *argument);
void gc_context_destroy(gc_context *context);

/* Returns when something switches back to `from`, perhaps on another kernel thread. */
void gc_context_switch(gc_context *from, gc_context *to);
_Noreturn void gc_context_exit(gc_context *from, gc_context *to);

#endif
