/* The value stack is a cache of the newest frames; older ones form a list in the heap. This is the
   incremental stack/heap strategy of Clinger, Hartheimer and Ost.

   When the stack is full, or call/cc needs them, all frames but the running one are spilled to
   the list. A return into the empty stack copies back just one. Heap frames never change, so a
   continuation is a pointer to one, and can be resumed any number of times by any thread. A
   collection scans a bounded stack, and recursion is limited by the heap alone. */
#include "machine.h"

#include <stdlib.h>
#include <string.h>

#define INITIAL_SLOTS 64 /* small, for programs with many threads */
#define MAX_SLOTS 16384

static const Instruction *call_of(const Value *fp) { return address_of(fp[RETURN_REGISTER]); }
static Value *caller_of(Value *fp) { return fp - FRAME_HEADER - call_of(fp)->b; }
static Value *lowest_frame(const Thread *t) { return t->stack.slots + FRAME_HEADER; }

/* One more than the largest frame, for a result on top of it; and room for a hook's arguments. */
static size_t headroom(const Thread *t) { return (size_t)t->machine->program->largest_frame + 8; }

/* Frames hold no address of one another, so the stack can move freely. */
static void resize(Thread *t, size_t capacity) {
    ptrdiff_t frame = t->fp ? t->fp - t->stack.slots : 0;
    t->stack.slots = realloc(t->stack.slots, (capacity + headroom(t)) * sizeof(Value));
    if (!t->stack.slots) {
        t->stack.count = 0;
        out_of_memory(t);
    }
    t->capacity = capacity;
    t->limit = t->stack.slots + capacity;
    t->fp = t->stack.slots + frame;
}

void stack_reset(Thread *t) {
    if (!t->stack.slots) resize(t, INITIAL_SLOTS);
    t->roots[ROOT_CONTINUATION] = NIL;
    t->pc = t->machine->bottom;
    t->fp = lowest_frame(t);
    t->fp[RETURN_REGISTER] = from_address(t->machine->bottom);
    t->stack.count = 1;
}

void stack_reserve(Thread *t, size_t registers) {
    size_t needed = (size_t)(t->fp - t->stack.slots) + registers;
    if (needed > t->capacity) resize(t, 2 * needed);
}

void stack_overflow(Thread *t) {
    if (t->capacity < MAX_SLOTS)
        stack_reserve(t, 0);
    else
        stack_spill(t);
}

/* A heap frame for the caller of the frame at `fp`. */
static Value save_caller(Thread *t, Value *fp) {
    size_t registers = (size_t)call_of(fp)->b;
    Value frame = allocate(t, TAG_FRAME, FRAME_REGISTERS + registers, 0);
    const Value *saved = caller_of(fp) + CLOSURE_REGISTER;
    gc_init(t->m, frame, FRAME_CALL, fp[RETURN_REGISTER]);
    for (size_t i = 0; i <= registers; i++) gc_init(t->m, frame, FRAME_CLOSURE + i, saved[i]);
    return frame;
}

void stack_spill(Thread *t) {
    enum { NEWEST, OLDEST };
    if (t->fp == lowest_frame(t)) return;
    ROOTS(t, frames, 2);
    for (Value *fp = t->fp; fp != lowest_frame(t); fp = caller_of(fp)) {
        Value frame = save_caller(t, fp);
        if (frames[OLDEST])
            gc_store(t->m, frames[OLDEST], FRAME_NEXT, frame);
        else
            frames[NEWEST] = frame;
        frames[OLDEST] = frame;
    }
    gc_store(t->m, frames[OLDEST], FRAME_NEXT, t->roots[ROOT_CONTINUATION]);
    t->roots[ROOT_CONTINUATION] = frames[NEWEST];
    gc_frame_pop(t->m, &frames_frame);

    t->stack.count -= (size_t)(t->fp - lowest_frame(t));
    memmove(lowest_frame(t) + CLOSURE_REGISTER, t->fp + CLOSURE_REGISTER,
            (t->stack.count - 1) * sizeof(Value));
    t->fp = lowest_frame(t);
}

/* Makes the newest heap frame the whole stack. Returns the call that it was waiting in. */
const Instruction *stack_underflow(Thread *t) {
    Value frame = t->roots[ROOT_CONTINUATION];
    const Instruction *call = address_of(gc_load(t->m, frame, FRAME_CALL));
    t->fp = lowest_frame(t);
    t->fp[RETURN_REGISTER] = from_address(t->machine->bottom);
    for (int i = CLOSURE_REGISTER; i < call->b; i++)
        t->fp[i] = gc_load(t->m, frame, (size_t)(FRAME_REGISTERS + (ptrdiff_t)i));
    t->roots[ROOT_CONTINUATION] = gc_load(t->m, frame, FRAME_NEXT);
    return call;
}

const Instruction *program_position(const Thread *t) {
    if (t->pc->line > 0) return t->pc;
    for (Value *fp = t->fp; fp != lowest_frame(t); fp = caller_of(fp))
        if (call_of(fp)->line > 0) return call_of(fp);
    for (Value frame = t->roots[ROOT_CONTINUATION]; frame != NIL;
         frame = gc_load(t->m, frame, FRAME_NEXT)) {
        const Instruction *call = address_of(gc_load(t->m, frame, FRAME_CALL));
        if (call->line > 0) return call;
    }
    return NULL;
}
