/* Making pairs, flonums, strings and symbols. */
#include "../text/text.h"
#include "machine.h"

#include <stdlib.h>
#include <string.h>

#define REPLACEMENT_CHARACTER 0xfffd
#define MIN_SYMBOL_SLOTS 256

Value cons(Thread *t, Value car, Value cdr) {
    ROOTS(t, held, 2);
    held[0] = car;
    held[1] = cdr;
    Value pair = allocate(t, TAG_PAIR, 2, 0);
    gc_init(t->m, pair, 0, held[0]);
    gc_init(t->m, pair, 1, held[1]);
    gc_frame_pop(t->m, &held_frame);
    return pair;
}

Value new_flonum(Thread *t, double x) {
    Value flonum = allocate(t, TAG_FLONUM, 0, sizeof x);
    *(double *)gc_bytes(flonum) = x;
    return flonum;
}

Value new_string(Thread *t, size_t length) {
    if (length > SIZE_MAX / 8) out_of_memory(t);
    Value string = allocate(t, TAG_STRING, 0, sizeof(String) + length * sizeof(uint32_t));
    string_of(string)->length = length;
    return string;
}

Value new_bytes(Thread *t, Tag tag, const void *bytes, size_t length) {
    Value object = allocate(t, tag, 0, sizeof(Bytes) + length);
    bytes_of(object)->length = length;
    if (bytes) memcpy(bytes_of(object)->data, bytes, length);
    return object;
}

static size_t decode_or_replace(const char *text, size_t available, uint32_t *code) {
    int used = utf8_decode(text, available, code);
    if (used < 0) *code = REPLACEMENT_CHARACTER;
    return used < 0 ? 1 : (size_t)used;
}

Value string_from_utf8(Thread *t, const char *text, size_t length) {
    size_t count = 0;
    uint32_t code;
    for (size_t i = 0; i < length; count++) i += decode_or_replace(text + i, length - i, &code);
    Value string = new_string(t, count);
    uint32_t *chars = string_of(string)->chars;
    for (size_t i = 0; i < length;) i += decode_or_replace(text + i, length - i, chars++);
    return string;
}

char *scratch(Thread *t, size_t size) {
    if (size >= t->scratch_size) {
        t->scratch_size = 2 * size + 64;
        if (!(t->scratch = realloc(t->scratch, t->scratch_size))) out_of_memory(t);
    }
    return t->scratch;
}

char *string_to_utf8(Thread *t, Value string, size_t start, size_t end, size_t *length) {
    char *text = scratch(t, (end - start) * UTF8_MAX), *cursor = text;
    const String *source = string_of(string);
    for (size_t i = start; i < end; i++) cursor += utf8_encode(char_at(source, i), cursor);
    *cursor = '\0';
    *length = (size_t)(cursor - text);
    return text;
}

/* ---- Symbols, in an open-addressed hash table whose slot 0 counts them ---- */

static size_t find_symbol(Thread *t, Value symbols, const void *text, size_t length) {
    size_t mask = gc_ref_count(symbols) - 2;
    for (size_t i = text_hash(text, length);; i++) {
        Value symbol = gc_load(t->m, symbols, 1 + (i & mask));
        if (!symbol ||
            (bytes_of(symbol)->length == length && !memcmp(bytes_of(symbol)->data, text, length)))
            return 1 + (i & mask);
    }
}

static Value symbol_table(Thread *t) { return gc_load(t->m, t->table, SLOT_SYMBOLS); }

/* Returns how many symbols there are. */
static int64_t make_room_for_symbol(Thread *t) {
    int64_t count = symbol_table(t) ? integer_of(gc_load(t->m, symbol_table(t), 0)) : 0;
    size_t slots = symbol_table(t) ? gc_ref_count(symbol_table(t)) - 1 : 0;
    if (2 * (size_t)count < slots) return count;
    Value larger = allocate(t, TAG_VECTOR, 1 + (slots ? 2 * slots : MIN_SYMBOL_SLOTS), 0);
    gc_init(t->m, larger, 0, fixnum(count));
    for (size_t i = 1; i <= slots; i++) {
        Value symbol = gc_load(t->m, symbol_table(t), i);
        if (!symbol) continue;
        const Bytes *name = bytes_of(symbol);
        gc_init(t->m, larger, find_symbol(t, larger, name->data, name->length), symbol);
    }
    gc_store(t->m, t->table, SLOT_SYMBOLS, larger);
    return count;
}

Value symbol_from_utf8(Thread *t, const char *text, size_t length) {
    ROOTS(t, symbol, 1);
    lock(t, t->table);
    int64_t count = make_room_for_symbol(t);
    size_t slot = find_symbol(t, symbol_table(t), text, length);
    if (!(*symbol = gc_load(t->m, symbol_table(t), slot))) {
        *symbol = new_bytes(t, TAG_SYMBOL, text, length);
        gc_store(t->m, symbol_table(t), slot, *symbol);
        gc_store(t->m, symbol_table(t), 0, fixnum(count + 1));
    }
    unlock(t);
    gc_frame_pop(t->m, &symbol_frame);
    return *symbol;
}
