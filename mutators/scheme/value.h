/* How Scheme values are represented. The low bits of a word say what it is:

       xx1 fixnum    010 character    100 constant    110 primitive    000 object in the heap

   NULL is not a value: it stands in a variable that has none yet. */
#ifndef SCHEME_VALUE_H
#define SCHEME_VALUE_H

#include <gclab/gc.h>

typedef gc_ref Value;

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define FIXNUM_MAX (INT64_MAX >> 1)
#define FIXNUM_MIN (INT64_MIN >> 1)

#define FALSE from_bits(0x04)
#define TRUE from_bits(0x0c)
#define NIL from_bits(0x14)
#define UNSPECIFIED from_bits(0x1c)
#define END_OF_FILE from_bits(0x24)

typedef enum {
    TAG_PAIR = 1,
    TAG_VECTOR,
    TAG_RECORD,     /* its type, then its fields */
    TAG_CLOSURE,    /* its Code, then the variables that it captures */
    TAG_BOX,        /* a variable that is assigned */
    TAG_FRAME,      /* one activation of a continuation; see machine/stack.c */
    TAG_FLONUM,     /* a double */
    TAG_STRING,     /* a String */
    TAG_BYTEVECTOR, /* Bytes */
    TAG_SYMBOL,     /* Bytes, in UTF-8 */
    TAG_PORT,       /* see primitives/port.h */
} Tag;

typedef struct {
    size_t length;
    uint32_t chars[];
} String;

typedef struct {
    size_t length;
    uint8_t data[];
} Bytes;

GC_INLINE intptr_t bits_of(Value v) { return (intptr_t)v; }
GC_INLINE Value from_bits(intptr_t bits) { return (Value)bits; }

GC_INLINE bool is_fixnum(Value v) { return bits_of(v) & 1; }
GC_INLINE bool is_char(Value v) { return (bits_of(v) & 7) == 2; }
GC_INLINE bool is_primitive(Value v) { return (bits_of(v) & 7) == 6; }
GC_INLINE bool has_tag(Value v, Tag tag) { return !(bits_of(v) & 7) && gc_tag(v) == tag; }
GC_INLINE bool is_number(Value v) { return is_fixnum(v) || has_tag(v, TAG_FLONUM); }
GC_INLINE bool fits_fixnum(int64_t n) { return n >= FIXNUM_MIN && n <= FIXNUM_MAX; }

GC_INLINE Value fixnum(int64_t n) { return from_bits((intptr_t)((uint64_t)n << 1 | 1)); }
GC_INLINE Value character(uint32_t code) { return from_bits((intptr_t)code << 3 | 2); }
GC_INLINE Value boolean(bool truth) { return truth ? TRUE : FALSE; }
GC_INLINE Value primitive_value(size_t index) { return from_bits((intptr_t)index << 3 | 6); }

GC_INLINE int64_t integer_of(Value v) { return bits_of(v) >> 1; }
GC_INLINE uint32_t char_of(Value v) { return (uint32_t)(bits_of(v) >> 3); }
GC_INLINE size_t primitive_index(Value v) { return (size_t)(bits_of(v) >> 3); }
GC_INLINE double flonum_of(Value v) { return *(double *)gc_bytes(v); }
/* These point into an object, so they last only until the next safepoint. */
GC_INLINE String *string_of(Value v) { return gc_bytes(v); }
GC_INLINE Bytes *bytes_of(Value v) { return gc_bytes(v); }

/* Atomic, because threads may race on a string. */
GC_INLINE uint32_t char_at(const String *string, size_t index) {
    return __atomic_load_n(&string->chars[index], __ATOMIC_RELAXED);
}

GC_INLINE bool is_eqv(Value x, Value y) {
    return x == y || (has_tag(x, TAG_FLONUM) && has_tag(y, TAG_FLONUM) &&
                      !__builtin_memcmp(gc_bytes(x), gc_bytes(y), sizeof(double)));
}

/* An address outside the heap, disguised as a fixnum so that the collector leaves it alone. */
GC_INLINE Value from_address(const void *address) { return from_bits((intptr_t)address + 1); }
GC_INLINE const void *address_of(Value v) { return (const void *)(bits_of(v) - 1); }

#endif
