/* Raw bytes that say whose they are, so that damage and mistaken identity both show. */
#ifndef SUPPORT_PATTERN_H
#define SUPPORT_PATTERN_H

#include "random.h"
#include <gclab/gc.h>

/* The first word is the identity itself. */
static inline uint64_t pattern_word(uint64_t id, size_t index) { return id + index * GOLDEN_GAMMA; }

static inline void pattern_fill(gc_ref obj, uint64_t id) {
    uint64_t *words = gc_bytes(obj);
    for (size_t i = 0, count = gc_byte_count(obj) / 8; i < count; i++)
        words[i] = pattern_word(id, i);
}

/* Compares the first `limit` words and the last. */
static inline bool pattern_intact(gc_ref obj, uint64_t id, size_t limit) {
    const uint64_t *words = gc_bytes(obj);
    size_t count = gc_byte_count(obj) / 8;
    for (size_t i = 0; i < count && i < limit; i++)
        if (words[i] != pattern_word(id, i)) return false;
    return !count || words[count - 1] == pattern_word(id, count - 1);
}

static inline bool is_zeroed(gc_mutator *m, gc_ref obj) {
    uint64_t bits = 0;
    for (size_t i = 0, count = gc_ref_count(obj); i < count; i++)
        bits |= (uintptr_t)gc_load(m, obj, i);
    const uint64_t *words = gc_bytes(obj);
    for (size_t i = 0, count = gc_byte_count(obj) / 8; i < count; i++) bits |= words[i];
    return bits == 0;
}

/* What gc_get_stats counts for an object of this shape. */
static inline uint64_t counted_size(size_t refs, size_t bytes) {
    return 8 + 8 * refs + (bytes + 7) / 8 * 8;
}

#endif
