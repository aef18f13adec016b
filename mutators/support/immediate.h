/* 63-bit integers that sit in a reference slot without being objects. */
#ifndef SUPPORT_IMMEDIATE_H
#define SUPPORT_IMMEDIATE_H

#include <gclab/gc.h>

static inline gc_ref immediate(int64_t number) { return (gc_ref)((uintptr_t)number << 1 | 1); }
static inline int64_t immediate_value(gc_ref word) { return (intptr_t)word >> 1; }

#endif
