/* Which calls are safepoints, and what a thread does at one. */
#include "spawning.h"

#include <poll.h>

static void do_nothing(UNUSED gc_mutator *m, UNUSED gc_ref obj, UNUSED void *data) {}

static bool is_requested(gc_mutator *m) {
    return __atomic_load_n(&m->signals, __ATOMIC_RELAXED) & GC_SIGNAL_COLLECT;
}

#define EXPECT_SAFEPOINT(call)                                                                     \
    do {                                                                                           \
        uint64_t before = gc_heap_of(m)->history.collections;                                      \
        gc_request_collection(m);                                                                  \
        call;                                                                                      \
        if (is_requested(m)) fail_msg("%s is no safepoint", #call);                                \
        if (gc_stops_world()) assert_true(gc_heap_of(m)->history.collections > before);            \
    } while (0)

/* Each call gets an object that nothing else keeps alive, where its result can show that. */
HEAP_TEST(a_collection_that_was_requested_happens_at_the_next_safepoint, SMALL_HEAP) {
    require_precise();
    gc_root *root;
    gc_thread *thread;
    gc_ref box = new_box(m, 1);
    EXPECT_SAFEPOINT(root = gc_root_new(m, box));
    assert_int_equal(unbox(gc_root_get(m, root)), 1);
    box = new_box(m, 2);
    EXPECT_SAFEPOINT(gc_root_set(m, root, box));
    assert_int_equal(unbox(gc_root_get(m, root)), 2);
    box = new_box(m, 3);
    EXPECT_SAFEPOINT(thread = gc_spawn(m, GC_LOCAL, hand_back, box, NULL));
    assert_int_equal(unbox(roots[0] = gc_join(m, thread)), 3);

    for (int twice = 0; twice < 2; twice++) { /* the second time, each could take its fast path */
        uint32_t hash = gc_identity_hash(m, roots[0]);
        EXPECT_SAFEPOINT(assert_int_equal(gc_identity_hash(m, roots[0]), hash));
        EXPECT_SAFEPOINT(gc_monitor_enter(m, roots[0]));
        EXPECT_SAFEPOINT(gc_monitor_wait(m, roots[0], 0));
        assert_int_equal(gc_monitor_exit(m, roots[0]), GC_OK);
        EXPECT_SAFEPOINT(gc_finalize(m, roots[0], do_nothing, NULL, false));
        new_box(m, 0);
        EXPECT_SAFEPOINT(new_box(m, 0));
    }
    EXPECT_SAFEPOINT(gc_safepoint(m));
    EXPECT_SAFEPOINT(gc_publish(m));
    EXPECT_SAFEPOINT(gc_wait_fd(m, -1, POLLIN, 0));
}

/* ---- Frames that are left behind ---- */

/* As after a longjmp. To read this frame is to crash. */
static void abandon_a_frame(gc_mutator *m) {
    static gc_frame frame;
    gc_frame_push(m, &frame, NULL, 1);
    gc_request_collection(m);
}

static gc_ref abandon_and_end(gc_mutator *m, gc_ref arg, UNUSED void *data) {
    abandon_a_frame(m);
    return arg;
}

static void abandon_in_finalizer(gc_mutator *m, UNUSED gc_ref obj, void *daemon) {
    *(gc_mutator **)daemon = m;
    abandon_a_frame(m);
}

TEST(a_thread_and_a_finalizer_end_with_a_safepoint_and_no_frames) {
    require_precise();
    world *w = open_world(SMALL_HEAP);
    gc_mutator *daemon = NULL;
    gc_thread *thread = gc_spawn(w->m, GC_LOCAL, abandon_and_end, new_box(w->m, 1), NULL);
    assert_int_equal(unbox(gc_join(w->m, thread)), 1);

    gc_finalize(w->m, new_box(w->m, 0), abandon_in_finalizer, &daemon, false);
    gc_collect(w->m, GC_FULL);
    gc_await_finalizers(w->m);
    assert_false(is_requested(daemon));

    uint64_t before = w->heap->history.collections;
    abandon_a_frame(w->m);
    gc_detach(w->m);
    if (gc_stops_world()) assert_true(w->heap->history.collections > before);
    gc_heap_destroy(w->heap);
    free(w);
}

/* ---- Handshakes ---- */

static atomic_uint answers;

static void count_answer(gc_mutator *m) { answers += !gc_thread_of(m)->function; }

static void *shake_hands(void *heap) {
    gc_handshake(heap, count_answer);
    return NULL;
}

HEAP_TEST(the_next_allocation_answers_a_handshake, SMALL_HEAP) {
    require_precise();
    pthread_t collector;
    new_box(m, 0);
    assert_int_equal(pthread_create(&collector, NULL, shake_hands, gc_heap_of(m)), 0);
    while (!gc_signalled(m)) sched_yield();
    gc_await_answer(m); /* the collector holds that lock until it has finished asking */
    new_box(m, 0);
    unsigned answered = answers;
    gc_safepoint(m);
    pthread_join(collector, NULL);
    assert_true(answered > 0);
}

/* ---- What the roots cost ---- */

HEAP_TEST(root_bytes_are_those_of_frames_lock_records_and_persistent_roots, SMALL_HEAP) {
    require_precise();
    gc_heap *heap = gc_heap_of(m);
    gc_ref slots[100] = {new_box(m, 0)};
    gc_frame frame;
    gc_frame_push(m, &frame, slots, 1);
    gc_collect(m, GC_FULL);
    size_t before = gc_root_bytes(heap);
    assert_int_equal(gc_thread_of(m)->root_bytes, 2 * sizeof frame + 5 * sizeof(gc_ref));

    frame.count = LENGTH(slots);
    gc_monitor_enter(m, slots[0]);
    gc_root_new(m, NULL);
    gc_root_release(m, gc_root_new(m, NULL));
    gc_collect(m, GC_FULL);
    assert_int_equal(gc_root_bytes(heap) - before,
                     99 * sizeof(gc_ref) + 8 * sizeof(gc_lock_record) + sizeof(gc_root));
    gc_frame_pop(m, &frame);
}
