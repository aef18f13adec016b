/* Payloads that can be checked at the cost of touching two words: the first holds a value, and the
   last a function of it and of the payload's size. */
#ifndef BENCH_STAMP_H
#define BENCH_STAMP_H

#include "bench/bench.h"

enum { STAMP_WORDS = 2 };

GC_INLINE uint64_t stamp_seal(uint64_t value, size_t words) { return ~value + words; }

/* The object has `words` words of bytes, at least STAMP_WORDS. */
GC_INLINE void stamp(gc_ref obj, size_t words, uint64_t value) {
    uint64_t *payload = words_of(obj);
    payload[0] = value;
    payload[words - 1] = stamp_seal(value, words);
}

/* [S] An object that has no slots. */
GC_INLINE gc_ref new_stamped(gc_mutator *m, uint8_t tag, size_t words, uint64_t value) {
    gc_ref obj = new_object(m, tag, 0, 8 * words);
    stamp(obj, words, value);
    return obj;
}

/* Ends the run if the stamp is damaged. */
GC_INLINE uint64_t read_stamp(gc_mutator *m, gc_ref obj) {
    const uint64_t *payload = words_of(obj);
    size_t words = gc_byte_count(obj) / 8;
    EXPECT(m, words >= STAMP_WORDS && payload[words - 1] == stamp_seal(payload[0], words),
           "the bytes of an object with tag %d have changed", gc_tag(obj));
    return payload[0];
}

#endif
