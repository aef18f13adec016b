/* A count of bytes that the program takes and frees by hand, from any thread. Its lowest point
   since the last trace tells what has lasted from what has come since, and may be garbage. */
#ifndef GC_GAUGE_H
#define GC_GAUGE_H

#include "runtime/base/platform.h"

typedef struct {
    _Atomic size_t bytes, least;
} gc_gauge;

static inline void gc_gauge_add(gc_gauge *gauge, size_t bytes) { gauge->bytes += bytes; }

/* Subtracts, but stops at zero. Returns what is left. */
static inline size_t gc_draw_down(_Atomic size_t *value, size_t bytes) {
    size_t old = *value;
    while (!atomic_compare_exchange_weak(value, &old, old - gc_min(old, bytes))) continue;
    return old - gc_min(old, bytes);
}

static inline void gc_gauge_subtract(gc_gauge *gauge, size_t bytes) {
    gc_lower_to(&gauge->least, gc_draw_down(&gauge->bytes, bytes));
}

/* For bytes that are known to have been there at the restart. What has been added since then must
   not take their place in the lowest point. Call it before they are subtracted. */
static inline void gc_gauge_forget_old(gc_gauge *gauge, size_t bytes) {
    gc_draw_down(&gauge->least, bytes);
}

static inline size_t gc_gauge_growth(const gc_gauge *gauge) {
    size_t least = gauge->least, bytes = gauge->bytes;
    return bytes - gc_min(bytes, least);
}

/* Returns the lowest point until now. */
static inline size_t gc_gauge_restart(gc_gauge *gauge) {
    return atomic_exchange(&gauge->least, gauge->bytes);
}

#endif
