#include "bench/bench.h"

#include <stdlib.h>

typedef struct {
    const crew *plan;
    uint64_t index, result;
    gc_thread *thread;
} job;

void *new_memory(gc_mutator *m, size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) result_fail(m, RESULT_CRASH, "the system is out of memory");
    return memory;
}

static gc_ref work(gc_mutator *m, gc_ref shared, void *data) {
    job *mine = data;
    worker self = {m, mine->index, mine->plan->count, shared, mine->plan->data};
    gc_frame frame;
    gc_frame_push(m, &frame, &self.shared, 1);
    mine->result = mine->plan->body(&self);
    gc_frame_pop(m, &frame);
    return NULL;
}

uint64_t run_workers(gc_mutator *m, crew plan) {
    if (!plan.count) plan.count = common.mutators;
    gc_frame frame;
    gc_frame_push(m, &frame, &plan.shared, 1);
    job *jobs = new_memory(m, plan.count, sizeof *jobs);
    for (uint64_t i = 0; i < plan.count; i++) {
        jobs[i] = (job){.plan = &plan, .index = i};
        jobs[i].thread = gc_spawn(m, plan.scope, work, plan.shared, &jobs[i]);
        if (!jobs[i].thread)
            result_fail(m, RESULT_CRASH, "cannot start thread %" PRIu64 " of %" PRIu64, i + 1,
                        plan.count);
    }
    uint64_t sum = 0;
    for (uint64_t i = 0; i < plan.count; i++) {
        gc_join(m, jobs[i].thread);
        sum += jobs[i].result;
    }
    free(jobs);
    gc_frame_pop(m, &frame);
    return sum;
}
