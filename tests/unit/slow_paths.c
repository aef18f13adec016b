/* What the runtime does when memory is short, and what else brings a collection about. */
#include "runtime/runtime.h"
#include "suite.h"

#define GROWING_HEAP "initial-heap=1M,heap=4M,workers=1"

static gc_finalizers *finalizers_of(gc_mutator *m) { return &gc_heap_of(m)->weak->finalizers; }

/* ---- Seeking room: each test has a gc_attempt of its own in place of the collector's ---- */

typedef struct {
    uint64_t collections;
    size_t size;
    bool has_found_old_garbage;
} attempt;

static struct {
    attempt all[64];
    size_t count;
    const gc_ref *ephemeron;
} attempts;

static void *note_and_fail(gc_mutator *m, UNUSED const gc_request *request) {
    gc_heap *heap = gc_heap_of(m);
    attempts.all[attempts.count++] = (attempt){heap->history.collections, heap->budget.size,
                                               !gc_slots(*attempts.ephemeron)[GC_EPHEMERON_KEY]};
    return NULL;
}

HEAP_TEST(an_allocation_collects_and_grows_and_compacts_and_tries_after_each, GROWING_HEAP) {
    require_precise();
    if (gc_collector.stall) skip();
    roots[0] = new_box(m, 0);
    roots[1] = gc_ephemeron_new(m, 0, roots[0], NULL);
    gc_collect(m, GC_FULL);
    roots[0] = NULL;
    attempts.ephemeron = &roots[1];
    assert_null(gc_obtain(m, &(gc_request){.size = 16}, note_and_fail));

    const attempt *at = attempts.all, *last = at + attempts.count - 1;
    for (; at < last && !at->has_found_old_garbage; at++)
        assert_int_equal(at[1].collections, at->collections + 1);
    assert_true(at->has_found_old_garbage && at->size < 4 * GC_MIB);
    for (; at < last && at->size < 4 * GC_MIB; at++)
        assert_true(at[1].collections == at->collections && at[1].size > at->size);
    assert_int_equal(last - at, gc_collector.moves);
    assert_int_equal(last->collections - at->collections, gc_collector.moves);
    assert_true(gc_heap_of(m)->budget.size < 4 * GC_MIB);
}

static void *never_called(UNUSED gc_mutator *m, UNUSED const gc_request *request) { abort(); }

HEAP_TEST(a_request_for_more_than_the_limit_is_refused_without_a_collection, GROWING_HEAP) {
    require_precise();
    assert_null(gc_obtain(m, &(gc_request){.size = 4 * GC_MIB + 8}, never_called));
    assert_int_equal(gc_get_stats(m).collections, 0);
}

HEAP_TEST(no_object_is_made_while_the_runtimes_tables_overdraw_the_heap, "heap=1M,workers=1") {
    require_precise();
    gc_budget *budget = &gc_heap_of(m)->budget;
    roots[0] = gc_alloc_pinned(m, 0, 0, 8); /* its block or slab has room for more */
    gc_overdraw(budget, 2 * GC_MIB);
    assert_null(gc_alloc_pinned(m, 0, 0, 8));
    gc_refund(budget, 2 * GC_MIB);
    assert_non_null(gc_alloc_pinned(m, 0, 0, 8));
}

static uint32_t starving_at_first, starving_at_last;

/* As if a finalizer had ended each time, and another thread had taken the room. */
static void *lose_the_room(gc_mutator *m, UNUSED const gc_request *request) {
    gc_finalizers *finalizers = finalizers_of(m);
    starving_at_last = finalizers->starving;
    if (!finalizers->finished) starving_at_first = starving_at_last;
    finalizers->made = finalizers->made_due = ++finalizers->finished;
    return NULL;
}

HEAP_TEST(a_thread_that_keeps_waiting_for_finalizers_starves_and_then_gives_up,
          "heap=1M,workers=1") {
    require_precise();
    assert_null(gc_obtain(m, &(gc_request){.size = 16}, lose_the_room));
    assert_true(starving_at_first == 0 && starving_at_last == 1);
    assert_int_equal(finalizers_of(m)->starving, 0);
}

static size_t tries_while_seeking;

static void *succeed_when_seeking(gc_mutator *m, UNUSED const gc_request *request) {
    return finalizers_of(m)->daemon_seeks_room && ++tries_while_seeking ? m : NULL;
}

static void seek_room(gc_mutator *m, UNUSED gc_ref obj, UNUSED void *data) {
    gc_obtain(m, &(gc_request){.size = 16}, succeed_when_seeking);
}

/* Those who wait for it must not take it to be stuck. */
HEAP_TEST(a_finalizer_shows_that_it_is_seeking_room_for_as_long_as_it_is, "heap=1M,workers=1") {
    require_precise();
    seek_room(m, NULL, NULL);
    assert_int_equal(tries_while_seeking, 0);
    gc_finalize(m, new_box(m, 0), seek_room, NULL, false);
    gc_collect(m, GC_FULL);
    gc_await_finalizers(m);
    assert_true(tries_while_seeking == 1 && !finalizers_of(m)->daemon_seeks_room);
}

static void *succeed_unless_reserved(gc_mutator *m, UNUSED const gc_request *request) {
    assert_int_not_equal(finalizers_of(m)->reserve_state, GC_RESERVE_OPEN);
    return m;
}

HEAP_TEST(no_thread_tries_for_room_while_the_reserve_is_open_to_finalizers_alone, GROWING_HEAP) {
    require_precise();
    finalizers_of(m)->reserve_state = GC_RESERVE_OPEN;
    assert_non_null(gc_obtain(m, &(gc_request){.size = 16}, succeed_unless_reserved));
}

/* ---- A huge request, in steps ---- */

enum { DIRTY_BYTES = 300 * 1024 };

static struct {
    char memory[DIRTY_BYTES + 1];
    bool is_wanted, was_rooted;
    size_t held_bytes, given_back;
} staged;

static void give_back(UNUSED gc_mutator *m, UNUSED void *memory, size_t size) {
    staged.given_back += size;
}

static void *stage_then_take(gc_mutator *m, const gc_request *request) {
    if (!gc_is_staged(request)) {
        gc_stage(request, staged.memory, request->size, DIRTY_BYTES, give_back);
        return NULL;
    }
    staged.held_bytes = gc_heap_of(m)->fixed.bytes;
    staged.was_rooted = m->frames->slots == &request->staging->root;
    return staged.is_wanted ? gc_take_staged(request) : NULL;
}

HEAP_TEST(staged_memory_is_cleared_and_held_and_given_back_if_unused, "heap=4M,workers=1") {
    require_precise();
    for (int is_wanted = 1; is_wanted >= 0; is_wanted--) {
        memset(staged.memory, 1, sizeof staged.memory);
        staged.is_wanted = is_wanted;
        void *result = gc_obtain(m, &(gc_request){.size = GC_STAGED_BYTES}, stage_then_take);
        assert_ptr_equal(result, is_wanted ? staged.memory : NULL);
        assert_ptr_equal(memchr(staged.memory, 1, sizeof staged.memory),
                         &staged.memory[DIRTY_BYTES]);
        assert_true(staged.held_bytes == GC_STAGED_BYTES && staged.was_rooted);
        assert_true(gc_heap_of(m)->fixed.bytes == 0 && m->frames->slots == roots);
        assert_int_equal(staged.given_back, is_wanted ? 0 : GC_STAGED_BYTES);
    }
}

/* ---- Traces that the program has not asked for ---- */

static _Atomic size_t traces;
static _Atomic double trace_seconds;

static double count_trace(UNUSED void *state, const gc_sizing_facts *facts) {
    trace_seconds = facts->trace_seconds;
    traces++;
    return 0;
}

static void count_traces(gc_mutator *m) {
    static const gc_sizing_policy counter = {"counter", .size = count_trace};
    gc_sizing_choice *choice = &gc_heap_of(m)->sizer.choice;
    choice->policies.items[choice->chosen] = &counter;
    traces = 0;
}

HEAP_TEST(a_minor_collection_becomes_a_timed_trace_when_the_sizer_wants_one, GROWING_HEAP) {
    require_precise();
    count_traces(m);
    gc_heap_of(m)->sizer.trace_at = 0;
    gc_collect(m, gc_collector.pace || !gc_stops_world() ? GC_FULL : GC_MINOR);
    assert_true(traces > 0 && trace_seconds > 0);
}

HEAP_TEST(stress_collects_at_every_nth_allocation_and_every_eighth_time_in_full,
          "heap=4M,workers=1,stress=3") {
    require_precise();
    if (gc_collector.stress || gc_collector.step) skip();
    count_traces(m);
    for (int i = 0; i < 3 * 16 + 2; i++) roots[0] = new_box(m, 0);
    gc_stats stats = gc_get_stats(m);
    assert_true(stats.collections == 16 && stats.live_objects == 0);
    size_t under_stress = atomic_exchange(&traces, 0);
    for (int i = 0; i < 14; i++) gc_step(m);
    assert_int_equal(under_stress, 2 + traces);
}

HEAP_TEST(external_memory_starts_a_trace_once_it_would_have_filled_the_heap, "heap=4M,workers=1") {
    require_precise();
    gc_budget *budget = &gc_heap_of(m)->budget;
    roots[0] = new_box(m, 0);
    count_traces(m);
    gc_external_bytes(m, (ptrdiff_t)gc_budget_room(budget));
    assert_int_equal(traces, 0);
    gc_external_bytes(m, 1);
    assert_true(traces > 0);
    assert_int_equal(gc_get_stats(m).live_objects, 0); /* only the program's GC_FULL sets that */
    assert_int_equal(live_objects(m), 1);
}

HEAP_TEST(calls_that_may_have_nothing_to_do_are_safepoints_all_the_same, "heap=4M,workers=1") {
    require_precise();
    for (int call = 0; call < 5; call++) {
        gc_request_collection(m);
        if (call == 0) gc_collect(m, GC_TIMELY);
        if (call == 1) gc_external_bytes(m, 0);
        if (call == 2) gc_fixed_alloc(m, 8);
        if (call == 3) gc_get_stats(m);
        if (call == 4) gc_step(m);
        assert_false(m->signals & GC_SIGNAL_COLLECT);
    }
}

/* ---- Finalizers that have fallen behind ---- */

typedef struct {
    atomic_bool may_end;
    bool was_awaited;
    size_t external_bytes; /* that it then frees */
} laggard;

static bool is_awaited(gc_mutator *m) {
    gc_weak *weak = gc_heap_of(m)->weak;
    pthread_mutex_lock(&weak->lock);
    bool awaited = weak->finalizers.awaited > weak->finalizers.finished;
    pthread_mutex_unlock(&weak->lock);
    return awaited;
}

static void lag(gc_mutator *m, UNUSED gc_ref obj, void *data) {
    laggard *self = data;
    while (!is_awaited(m) && !self->may_end) gc_sleep(m, 50000);
    self->was_awaited = is_awaited(m);
    gc_external_bytes(m, -(ptrdiff_t)self->external_bytes);
}

static void start_lagging(gc_mutator *m, laggard *finalizer) {
    gc_finalize(m, new_box(m, 0), lag, finalizer, false);
    gc_collect(m, GC_FULL);
}

static bool was_awaited(gc_mutator *m, laggard *finalizer) {
    finalizer->may_end = true;
    while (finalizers_of(m)->finished < finalizers_of(m)->made) gc_sleep(m, 50000);
    return finalizer->was_awaited;
}

HEAP_TEST(external_memory_waits_for_finalizers_that_may_free_some_before_it_traces, GROWING_HEAP) {
    require_precise();
    laggard finalizer = {.external_bytes = 8 * GC_MIB};
    start_lagging(m, &finalizer);
    count_traces(m);
    uint64_t began = gc_now();
    gc_external_bytes(m, 8 * GC_MIB);
    bool may_have_given_up = gc_now() - began >= 500000000;
    assert_true(was_awaited(m, &finalizer));
    assert_true(traces == 0 || may_have_given_up);
}

HEAP_TEST(fixed_memory_waits_for_finalizers_once_the_heap_is_full_and_a_quarter_too_large,
          "initial-heap=2M,heap=64M,workers=1") {
    require_precise();
    gc_heap *heap = gc_heap_of(m);
    for (size_t quarters = 5; quarters <= 6; quarters++) {
        laggard finalizer = {0};
        start_lagging(m, &finalizer);
        heap->budget.size = heap->sizer.wanted / 4 * quarters;
        void *memory = gc_fixed_alloc(m, gc_budget_room(&heap->budget) / 4 * 3);
        assert_int_equal(was_awaited(m, &finalizer), quarters > 5);
        gc_fixed_free(m, memory);
    }
}

HEAP_TEST(a_heap_that_grew_for_fixed_memory_shrinks_as_finalizers_free_it,
          "initial-heap=2M,heap=64M,workers=1") {
    require_precise();
    gc_heap *heap = gc_heap_of(m);
    laggard finalizer = {0};
    void *memory = gc_fixed_alloc(m, 100);
    start_lagging(m, &finalizer);
    gc_budget_grow_to(&heap->budget, 64 * GC_MIB);
    gc_fixed_free(m, memory);
    size_t size = heap->budget.size;
    assert_false(was_awaited(m, &finalizer));
    assert_true(size < 32 * GC_MIB && heap->fixed.bytes == 0);
}
