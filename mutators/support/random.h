/* Seeded random numbers and checksums, both from SplitMix64 (Steele, Lea and Flood, 2014). */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stdint.h>

#define GOLDEN_GAMMA UINT64_C(0x9e3779b97f4a7c15)

/* A bijection in which each bit of the input affects every bit of the output. */
static inline uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* Order matters. Where it must not, as between threads, add the mixed values together. */
static inline uint64_t checksum_mix(uint64_t checksum, uint64_t value) {
    return scramble((checksum + 1) * GOLDEN_GAMMA + value);
}

typedef struct {
    uint64_t state;
} rng;

/* Each stream of a seed is a sequence of its own. */
static inline rng rng_new(uint64_t seed, uint64_t stream) {
    return (rng){checksum_mix(seed, stream)};
}

static inline uint64_t rng_next(rng *r) { return scramble(r->state += GOLDEN_GAMMA); }

/* Maps 64 random bits to 0 .. bound - 1 without a division. */
static inline uint64_t scale_below(uint64_t bits, uint64_t bound) {
    return (uint64_t)((__uint128_t)bits * bound >> 64);
}

static inline uint64_t rng_below(rng *r, uint64_t bound) { return scale_below(rng_next(r), bound); }

/* At least 0 and less than 1. */
static inline double rng_fraction(rng *r) { return (double)(rng_next(r) >> 11) * 0x1p-53; }

#endif
