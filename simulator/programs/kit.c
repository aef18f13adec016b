#include "kit.h"

#include "runtime/runtime.h"

gc_heap *heap_of(gc_mutator *m) { return gc_heap_of(m); }

const char *last_phase(void) {
    const char *last = "idle";
    for (const char *const *phase = gc_collector.phases; phase && *phase; phase++) last = *phase;
    return last;
}

accounts accounts_of(gc_mutator *m) {
    const gc_budget *budget = &gc_heap_of(m)->budget;
    accounts now = {budget->size, budget->charged, budget->resident};
    EXPECT(now.charged <= SIZE_MAX / 2, "%zu more bytes have been refunded than were charged",
           -now.charged);
    EXPECT(now.resident <= SIZE_MAX / 2, "%zu more bytes have been shed than were touched",
           -now.resident);
    return now;
}

uint64_t profiled_requests(gc_mutator *m) {
    const gc_event_log *log = gc_heap_of(m)->events;
    uint64_t requests = 0;
    for (size_t i = 0; i < sizeof log->objects_by_size / sizeof *log->objects_by_size; i++)
        requests += log->objects_by_size[i];
    return requests;
}

counted_work work_counted_so_far(gc_mutator *m) {
    const gc_event_log *log = gc_heap_of(m)->events;
    return (counted_work){log->work[GC_WORK_COPIED_BYTES], log->work[GC_WORK_REMEMBERED_SLOTS]};
}

gc_ref new_object(gc_mutator *m, size_t refs, size_t bytes) {
    sim_note_progress();
    gc_ref obj = gc_alloc(m, 0, refs, bytes);
    EXPECT(obj, "an object of %" PRIu64 " bytes did not fit", counted_size(refs, bytes));
    return obj;
}

void extend_list(gc_mutator *m, gc_ref *head, size_t count, size_t refs, size_t bytes) {
    while (count--) {
        gc_ref obj = new_object(m, refs, bytes);
        gc_init(m, obj, 0, *head);
        *head = obj;
    }
}

void do_nothing(gc_mutator *m, gc_ref obj, void *data) {
    (void)m, (void)obj, (void)data;
    sim_note_progress();
}

void collect_everything(gc_mutator *m) {
    for (int i = 0; i < 3; i++) {
        sim_note_progress();
        gc_collect(m, GC_FULL);
        gc_await_finalizers(m);
    }
}
