/* From Syntax to values in the heap: what `read` returns, and a program's constants. */
#include "machine.h"
#include "support/result.h"

typedef struct {
    Thread *t;
    Value *labels; /* a root: a vector of the objects that have labels */
    int depth;
} Builder;

static Value build(Builder *b, const Syntax *datum);

/* An object is labelled before its parts are built, since they may refer to it. */
static Value labelled(Builder *b, const Syntax *datum, Value value) {
    if (datum->label) gc_store(b->t->m, *b->labels, datum->label - 1, value);
    return value;
}

static void build_into(Builder *b, const Value *object, size_t slot, const Syntax *datum) {
    Value value = build(b, datum);
    gc_store(b->t->m, *object, slot, value);
}

static Value build_list(Builder *b, const Syntax *datum) {
    enum { FIRST, LAST };
    ROOTS(b->t, pairs, 2);
    for (; is_pair(datum); datum = datum->cdr) {
        Value pair = labelled(b, datum, allocate(b->t, TAG_PAIR, 2, 0));
        if (pairs[LAST])
            gc_store(b->t->m, pairs[LAST], 1, pair);
        else
            pairs[FIRST] = pair;
        pairs[LAST] = pair;
        build_into(b, &pairs[LAST], 0, datum->car);
    }
    build_into(b, &pairs[LAST], 1, datum);
    gc_frame_pop(b->t->m, &pairs_frame);
    return pairs[FIRST];
}

static Value build_vector(Builder *b, const Syntax *datum) {
    size_t length = 0;
    FOR_EACH(pair, datum->items) length++;
    ROOTS(b->t, vector, 1);
    *vector = labelled(b, datum, allocate(b->t, TAG_VECTOR, length, 0));
    size_t slot = 0;
    FOR_EACH(pair, datum->items) build_into(b, vector, slot++, pair->car);
    gc_frame_pop(b->t->m, &vector_frame);
    return *vector;
}

static _Noreturn void refuse(Builder *b, const Syntax *datum, const char *reason) {
    if (b->t->fp) fail_as(b->t, ERROR_READ, NULL, "%s", reason);
    usage_error("%s:%d: %s", b->t->machine->path, datum->line, reason);
}

static Value build_unlabelled(Builder *b, const Syntax *datum) {
    Thread *t = b->t;
    switch (datum->kind) {
    case SYNTAX_IMMEDIATE: return datum->immediate;
    case SYNTAX_REAL: return new_flonum(t, datum->real);
    case SYNTAX_NAME: return symbol_from_utf8(t, datum->name->text, datum->name->length);
    case SYNTAX_STRING: return string_from_utf8(t, datum->bytes, datum->length);
    case SYNTAX_BYTEVECTOR: return new_bytes(t, TAG_BYTEVECTOR, datum->bytes, datum->length);
    case SYNTAX_PAIR: return build_list(b, datum);
    case SYNTAX_VECTOR: return build_vector(b, datum);
    default: return gc_load(t->m, *b->labels, datum->target - 1);
    }
}

static Value build(Builder *b, const Syntax *datum) {
    if (++b->depth > MAX_SYNTAX_NESTING) refuse(b, datum, "a constant is nested too deep");
    Value value = build_unlabelled(b, datum);
    if (!value) refuse(b, datum, "a label refers to something that is not part of a datum");
    b->depth--;
    return labelled(b, datum, value);
}

Value datum_to_value(Thread *t, const Syntax *datum, unsigned label_count) {
    ROOTS(t, labels, 1);
    if (label_count) *labels = allocate(t, TAG_VECTOR, label_count, 0);
    Value value = build(&(Builder){t, labels, 0}, datum);
    gc_frame_pop(t->m, &labels_frame);
    return value;
}

/* The table is pinned, so that the interpreter can keep its address in a register. */
void load_program(Thread *t) {
    const Program *program = t->machine->program;
    ROOTS(t, held, 2);
    t->table = checked(t, gc_alloc_pinned(t->m, TAG_VECTOR, (size_t)program->slot_count, 0));
    held[0] = t->table;
    t->machine->table = gc_root_new(t->m, t->table);
    if (program->label_count) held[1] = allocate(t, TAG_VECTOR, program->label_count, 0);
    for (int i = 0; i < program->slot_count; i++) {
        const Slot *slot = &program->slots[i];
        if (slot->datum) build_into(&(Builder){t, &held[1], 0}, held, (size_t)i, slot->datum);
        if (!slot->code) continue;
        Value closure = allocate(t, TAG_CLOSURE, 1, 0);
        gc_init(t->m, closure, 0, from_address(slot->code));
        gc_store(t->m, t->table, (size_t)i, closure);
    }
    gc_frame_pop(t->m, &held_frame);
}
