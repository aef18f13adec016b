/* Random sizes and lifetimes, drawn from a table of quantiles so that a draw costs one load. */
#ifndef BENCH_DISTRIBUTION_H
#define BENCH_DISTRIBUTION_H

#include <stdint.h>

typedef enum { FIXED, UNIFORM, EXPONENTIAL, PARETO } distribution_shape;
extern const char *const shape_names[];

enum { QUANTILE_BITS = 12, QUANTILES = 1 << QUANTILE_BITS };

typedef struct {
    uint32_t values[QUANTILES];
} distribution;

/* Whole numbers from `least` to `most`, scaled and rounded so that they have the given mean. */
void distribution_init(distribution *d, distribution_shape form, double mean, uint32_t least,
                       uint32_t most);

/* Uses the lowest QUANTILE_BITS of `bits`. */
static inline uint32_t draw(const distribution *d, uint64_t bits) {
    return d->values[bits % QUANTILES];
}

#endif
