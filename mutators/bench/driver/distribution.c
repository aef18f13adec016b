#include "distribution.h"

#include <math.h>
#include <stddef.h>

#define PARETO_INDEX 1.5

enum { BISECTIONS = 32 };

const char *const shape_names[] = {"fixed", "uniform", "exponential", "pareto", NULL};

static double quantile(distribution_shape form, double probability) {
    switch (form) {
    case UNIFORM: return 2 * probability;
    case EXPONENTIAL: return -log(1 - probability);
    case PARETO: return pow(1 - probability, -1 / PARETO_INDEX) - 1;
    default: return 1;
    }
}

/* Cutting off the tail lowers the mean, so the scale that restores it is found by bisection. */
static double scale_for_mean(const double *quantiles, double mean, double most) {
    double low = 0, high = 8 * mean;
    for (int round = 0; round < BISECTIONS; round++) {
        double middle = (low + high) / 2, sum = 0;
        for (size_t i = 0; i < QUANTILES; i++)
            sum += middle * quantiles[i] < most ? middle * quantiles[i] : most;
        *(sum < mean * QUANTILES ? &low : &high) = middle;
    }
    return high;
}

void distribution_init(distribution *d, distribution_shape form, double mean, uint32_t least,
                       uint32_t most) {
    double quantiles[QUANTILES];
    for (size_t i = 0; i < QUANTILES; i++)
        quantiles[i] = quantile(form, ((double)i + 0.5) / QUANTILES);
    double scale = scale_for_mean(quantiles, mean - least, most - least);
    for (size_t i = 0; i < QUANTILES; i++)
        d->values[i] = least + (uint32_t)lround(fmin(scale * quantiles[i], most - least));
}
