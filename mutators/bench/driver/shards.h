/* Makes a sequential workload parallel without changing what it does. Its data is cut into a fixed
   number of shards, each with its own random numbers, and each mutator takes turns among some of
   them. So the objects, the live size and the checksum do not depend on the number of mutators. */
#ifndef BENCH_SHARDS_H
#define BENCH_SHARDS_H

#include "bench/bench.h"

#define SHARDS(initial)                                                                            \
    WHOLE(shards, initial, 1, 4096, "independent parts of the data; at least one a mutator")

enum { SHARD_ROOTS = 4 };

typedef struct {
    gc_mutator *m;
    uint64_t index, count;
    uint64_t steps_done, checksum;
    rng random;
    gc_ref roots[SHARD_ROOTS]; /* kept to the end of the run */
    const gc_ref *shared;
    void *state; /* zeroed at first */
} shard;

typedef struct {
    uint64_t shards, steps;
    uint64_t turn; /* steps of one shard before its mutator moves to the next */
    size_t state_size;
    void (*build)(shard *);
    void (*step)(shard *);
    void (*check)(shard *);
} shard_plan;

/* [P] Builds, steps and checks every shard, and adds up their checksums. */
uint64_t run_shards(gc_mutator *m, shard_plan plan, gc_ref shared);

/* This shard's share of `total`; at least 1. */
static inline uint64_t shard_share(const shard *s, uint64_t total) {
    uint64_t share = length_of(part_of(total, s->index, s->count));
    return share ? share : 1;
}

#endif
