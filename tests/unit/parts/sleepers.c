/* The sleep queue, against a plain array of deadlines. */
#include "mutators/support/random.h"
#include "runtime/threads/scheduler.h"
#include "tests/unit/parts/bare_heap.h"

enum { FIBERS = 40, LATEST = 200 };

TEST(the_sleep_queue_wakes_exactly_those_whose_deadlines_have_come) {
    static gc_scheduler scheduler = {.sleepers.earliest = GC_FOREVER};
    static gc_thread threads[FIBERS];
    gc_fiber fibers[FIBERS];
    uint64_t deadlines[FIBERS];
    for (size_t i = 0; i < FIBERS; i++) {
        fibers[i] = (gc_fiber){.thread = &threads[i]};
        deadlines[i] = GC_FOREVER;
    }
    rng random = rng_new(1, 0);
    for (uint64_t now = 0; now < 2000; now++) {
        size_t chosen = rng_below(&random, FIBERS);
        gc_remove_sleeper(&scheduler, &fibers[chosen]);
        deadlines[chosen] = now + rng_below(&random, LATEST);
        gc_add_sleeper(&scheduler, &fibers[chosen], deadlines[chosen]);
        gc_wake_sleepers(&scheduler, now);

        uint64_t earliest = GC_FOREVER;
        for (size_t i = 0; i < FIBERS; i++) {
            bool has_expired = atomic_exchange(&threads[i].parking, 0);
            assert_int_equal(has_expired, deadlines[i] == now);
            if (has_expired) deadlines[i] = GC_FOREVER;
            earliest = gc_min(earliest, deadlines[i]);
        }
        assert_int_equal(scheduler.sleepers.earliest, earliest);
    }
    free(scheduler.sleepers.queue.items);
}
