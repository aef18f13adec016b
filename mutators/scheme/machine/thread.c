/* A thread's life, and how errors that C detects become Scheme exceptions. */
#include "machine.h"
#include "support/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first field of the library's thread record. */
#define THREAD_DOOMED 1

Thread *thread_new(gc_mutator *m, Machine *machine) {
    Thread *t = calloc(1, sizeof *t);
    if (!t) result_out_of_memory(m);
    t->m = m;
    t->machine = machine;
    if (machine->table) t->table = gc_root_get(m, machine->table);
    t->roots[ROOT_THREAD] = FALSE;
    for (int i = ROOT_WINDS; i <= ROOT_CONTINUATION; i++) t->roots[i] = NIL;
    gc_frame_push(m, &t->root_frame, t->roots, ROOT_COUNT);
    gc_frame_push(m, &t->stack, NULL, 0);
    return t;
}

void thread_free(Thread *t) {
    gc_frame_pop(t->m, &t->root_frame);
    workspace_free(&t->workspace);
    free(t->stack.slots);
    free(t->scratch);
    free(t);
}

static void push_value(Thread *t, Value value) { t->stack.slots[t->stack.count++] = value; }

static void begin_call(Thread *t, int slot) {
    stack_reset(t);
    push_value(t, load_shared(t->m, t->table, (size_t)slot));
}

static void finish_call(Thread *t) { interpret(t, (int)t->stack.count - FRAME_HEADER); }

/* No handler can return to a failed operation, so its continuation is simply dropped. */
static void call_failure_hook(Thread *t) {
    gc_frame_push(t->m, &t->stack, t->stack.slots, 0);
    unlock(t);
    begin_call(t, t->failure == TERMINATED ? SLOT_ON_TERMINATE : SLOT_ON_ERROR);
    if (t->failure != TERMINATED) {
        push_value(t, fixnum(t->failure));
        push_value(t, fixnum(t->failed_line));
        push_value(t, string_from_utf8(t, t->message, strlen(t->message)));
        push_value(t, t->roots[ROOT_IRRITANT] ? cons(t, t->roots[ROOT_IRRITANT], NIL) : NIL);
        t->roots[ROOT_IRRITANT] = NULL;
    }
    finish_call(t);
}

void thread_run(Thread *t, int slot, Value argument) {
    if (setjmp(t->on_failure)) {
        call_failure_hook(t);
        return;
    }
    begin_call(t, slot);
    if (argument) push_value(t, argument);
    finish_call(t);
}

static _Noreturn void unwind(Thread *t, Failure failure) {
    t->failure = failure;
    gc_frame_pop(t->m, &t->stack);
    longjmp(t->on_failure, 1);
}

/* Inside the library, an error is put down to the procedure that the program called. */
static const char *culprit(const Thread *t, const Instruction *position) {
    if (!position || position == t->pc || !position->k) return t->who;
    const Slot *callee = &t->machine->program->slots[position->k];
    return callee->in_library ? callee->name : t->who;
}

void fail_as(Thread *t, Failure failure, Value irritant, const char *format, ...) {
    const Instruction *position = program_position(t);
    const char *who = t->who ? culprit(t, position) : NULL;
    int used = who ? snprintf(t->message, sizeof t->message, "%.80s: ", who + (*who == '%')) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(t->message + used, sizeof t->message - (size_t)used, format, arguments);
    va_end(arguments);
    t->failed_line = position ? position->line : 0;
    t->roots[ROOT_IRRITANT] = irritant;
    unwind(t, failure);
}

void wrong_type(Thread *t, const char *expected, Value got) {
    fail(t, got, "expected %s, got", expected);
}

void wrong_index(Thread *t, Value index, size_t length) {
    if (!is_fixnum(index)) wrong_type(t, "an exact integer", index);
    fail(t, NULL, "index %lld is out of range for length %zu", (long long)integer_of(index),
         length);
}

/* `most` is -1 if there is no limit. */
void wrong_count(Thread *t, int least, int most, int got) {
    const char *bound = least == most ? "" : got < least ? "at least " : "at most ";
    int expected = got < least ? least : most;
    const char *callee = t->who;
    t->who = NULL; /* it is the callee's own count, whoever called it */
    fail(t, NULL, "%.80s: expected %s%d argument%s, got %d", callee + (*callee == '%'), bound,
         expected, expected == 1 ? "" : "s", got);
}

void out_of_memory(Thread *t) {
    flush_open_ports(t);
    result_out_of_memory(t->m);
}

/* A thread that holds a monitor is inside one of the library's critical sections. */
void check_for_termination(Thread *t) {
    Value self = t->roots[ROOT_THREAD];
    if (t->monitors_held || self == FALSE || t->failure == TERMINATED) return;
    if (load_shared(t->m, self, THREAD_DOOMED) == TRUE) unwind(t, TERMINATED);
}

void lock(Thread *t, Value object) {
    if (!t->shared) return;
    t->roots[ROOT_LOCKED] = object;
    gc_monitor_enter(t->m, object);
}

void unlock(Thread *t) {
    if (t->roots[ROOT_LOCKED]) gc_monitor_exit(t->m, t->roots[ROOT_LOCKED]);
    t->roots[ROOT_LOCKED] = NULL;
}
