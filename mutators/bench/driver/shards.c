#include "shards.h"

#include <stdlib.h>

typedef struct {
    shard data;
    uint64_t steps;
    gc_frame frame;
} owned_shard;

static void open_shard(worker *self, owned_shard *owned, uint64_t index) {
    const shard_plan *plan = self->data;
    owned->data = (shard){.m = self->m,
                          .index = index,
                          .count = plan->shards,
                          .random = rng_new(common.seed, index),
                          .shared = &self->shared,
                          .state = new_memory(self->m, plan->state_size, 1)};
    owned->steps = length_of(part_of(plan->steps, index, plan->shards));
    gc_frame_push(self->m, &owned->frame, owned->data.roots, SHARD_ROOTS);
    plan->build(&owned->data);
}

/* Returns whether the shard has steps left. */
static bool take_turn(const shard_plan *plan, owned_shard *owned) {
    shard *s = &owned->data;
    for (uint64_t i = 0; i < plan->turn && s->steps_done < owned->steps; i++, s->steps_done++)
        plan->step(s);
    return s->steps_done < owned->steps;
}

static uint64_t close_shard(const shard_plan *plan, shard *s) {
    plan->check(s);
    for (size_t i = 0; i < SHARD_ROOTS; i++)
        if (s->roots[i]) keep(s->m, s->roots[i]);
    free(s->state);
    return checksum_mix(s->checksum, s->index);
}

static uint64_t tend_shards(worker *self) {
    const shard_plan *plan = self->data;
    range mine = my_part(self, plan->shards);
    uint64_t count = length_of(mine), checksum = 0;
    owned_shard *owned = new_memory(self->m, count, sizeof *owned);
    for (uint64_t i = 0; i < count; i++) open_shard(self, &owned[i], mine.first + i);
    for (bool more = true; more;) {
        more = false;
        for (uint64_t i = 0; i < count; i++) more |= take_turn(plan, &owned[i]);
    }
    for (uint64_t i = 0; i < count; i++) checksum += close_shard(plan, &owned[i].data);
    gc_frame_pop(self->m, &owned[0].frame);
    free(owned);
    return checksum;
}

uint64_t run_shards(gc_mutator *m, shard_plan plan, gc_ref shared) {
    if (common.mutators > plan.shards)
        usage_error("%" PRIu64 " mutators cannot share %" PRIu64 " shards; raise the parameter "
                    "'shards'",
                    common.mutators, plan.shards);
    return run_workers(m, (crew){.body = tend_shards, .shared = shared, .data = &plan});
}
