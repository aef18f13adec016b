/* A program written against version 1 of the interface, using every public function. It must
   compile and pass unchanged for ever: a later version gets a program of its own. */
#include <errno.h>
#include <gclab/gc.h>
#include <gclab/lab.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)

static void expect(bool holds, const char *text, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: on %s, expected %s\n", __FILE__, line, gc_collector_name(), text);
    exit(1);
}

static gc_ref immediate(uintptr_t number) { return (gc_ref)(number << 3 | 1); }

static gc_ref new_box(gc_mutator *m, uint64_t number) {
    gc_ref box = gc_alloc(m, 7, 1, sizeof number);
    EXPECT(gc_is_object(box));
    memcpy(gc_bytes(box), &number, sizeof number);
    return box;
}

static uint64_t unbox(gc_ref box) { return *(uint64_t *)gc_bytes(box); }

static void objects(gc_mutator *m, gc_ref *roots) {
    roots[0] = new_box(m, 11);
    roots[1] = gc_alloc(m, 255, 3, 13);
    gc_init(m, roots[1], 0, roots[0]);
    gc_store(m, roots[1], 1, immediate(5));
    uint32_t hash = gc_identity_hash(m, roots[1]);
    roots[0] = gc_alloc_pinned(m, 1, 0, 32);
    void *pinned_bytes = gc_bytes(roots[0]);
    gc_discard(m, new_box(m, 0));
    gc_collect(m, GC_MINOR);
    gc_collect(m, GC_FULL);
    gc_safepoint(m);

    EXPECT(gc_tag(roots[1]) == 255 && gc_ref_count(roots[1]) == 3);
    EXPECT(gc_byte_count(roots[1]) == 16);
    EXPECT(unbox(gc_load(m, roots[1], 0)) == 11);
    EXPECT(gc_load(m, roots[1], 1) == immediate(5) && gc_load(m, roots[1], 2) == NULL);
    EXPECT(gc_identity_hash(m, roots[1]) == hash);
    EXPECT(gc_bytes(roots[0]) == pinned_bytes);
    gc_stats stats = gc_get_stats(m);
    EXPECT(stats.allocated_bytes == 24 + 48 + 40 + 24);
    if (GC_PRECISE) EXPECT(stats.collections && stats.live_objects == 3 && stats.live_bytes == 112);
    EXPECT(!(GC_PRECISE && GC_EXPLICIT_FREE));
}

static void fixed_memory_and_roots(gc_mutator *m) {
    char *memory = (char *)gc_fixed_alloc(m, 100);
    EXPECT(memory && (uintptr_t)memory % 16 == 0 && memory[99] == 0);
    gc_fixed_free(m, memory);

    gc_root *root = gc_root_new(m, new_box(m, 1));
    gc_root_retain(m, root);
    gc_root_release(m, root);
    gc_root_set(m, root, new_box(m, 2));
    gc_collect(m, GC_FULL);
    EXPECT(unbox(gc_root_get(m, root)) == 2);
    gc_root_release(m, root);
}

static void note_finalized(gc_mutator *m, gc_ref obj, void *data) {
    (void)m;
    *(uint64_t *)data = unbox(obj);
}

static void ephemerons_and_finalizers(gc_mutator *m, gc_ref *roots) {
    static uint64_t finalized;
    roots[0] = new_box(m, 21);
    gc_ref value = new_box(m, 22);
    roots[1] = gc_ephemeron_new(m, 9, roots[0], value);
    gc_finalize(m, roots[0], note_finalized, &finalized, true);
    gc_collect(m, GC_FULL);
    EXPECT(gc_ephemeron_key(m, roots[1]) == roots[0]);
    EXPECT(unbox(gc_ephemeron_value(m, roots[1])) == 22);

    roots[0] = NULL;
    gc_collect(m, GC_TIMELY);
    gc_await_finalizers(m);
    if (GC_PRECISE) EXPECT(finalized == 21 && gc_ephemeron_key(m, roots[1]) == NULL);
}

static gc_ref fill_mailbox(gc_mutator *m, gc_ref mailbox, void *data) {
    gc_frame frame;
    gc_frame_push(m, &frame, &mailbox, 1);
    gc_yield(m);
    gc_monitor_enter(m, mailbox);
    gc_ref letter = new_box(m, *(uint64_t *)data);
    gc_store(m, mailbox, 0, letter);
    EXPECT(gc_monitor_notify(m, mailbox) == GC_OK && gc_monitor_notify_all(m, mailbox) == GC_OK);
    EXPECT(gc_monitor_exit(m, mailbox) == GC_OK);
    gc_frame_pop(m, &frame);
    return mailbox;
}

static void threads_and_monitors(gc_mutator *m, gc_ref *roots, gc_scope scope, bool join) {
    static uint64_t message = 31;
    roots[0] = new_box(m, 0);
    EXPECT(gc_monitor_exit(m, roots[0]) == GC_NOT_OWNER);
    gc_monitor_enter(m, roots[0]);
    EXPECT(gc_monitor_wait(m, roots[0], 1000) == GC_TIMED_OUT);
    gc_thread *thread = gc_spawn(m, scope, fill_mailbox, roots[0], &message);
    EXPECT(thread != NULL);
    EXPECT(gc_monitor_wait(m, roots[0], GC_FOREVER) == GC_OK);
    EXPECT(unbox(gc_load(m, roots[0], 0)) == 31);
    EXPECT(gc_monitor_exit(m, roots[0]) == GC_OK);
    if (join) {
        gc_ref result = gc_join(m, thread);
        EXPECT(result == roots[0]);
    } else {
        gc_thread_detach(m, thread);
    }
}

static void atomics(gc_mutator *m, gc_ref *roots) {
    roots[0] = new_box(m, 0);
    roots[1] = new_box(m, 41);
    gc_atomic_store(m, roots[0], 0, immediate(1));
    EXPECT(!gc_atomic_cas(m, roots[0], 0, NULL, roots[1]));
    EXPECT(gc_atomic_cas(m, roots[0], 0, immediate(1), roots[1]));
    gc_publish(m);
    EXPECT(gc_atomic_load(m, roots[0], 0) == roots[1]);
}

static void waiting(gc_mutator *m) {
    int ends[2];
    EXPECT(pipe(ends) == 0);
    gc_set_concurrency(m, 2);
    gc_sleep(m, 1000);
    EXPECT(gc_wait_fd(m, ends[0], POLLIN, 1000) == GC_TIMED_OUT);
    EXPECT(gc_wait_fd(m, ends[1], POLLOUT, GC_FOREVER) == GC_OK);
    gc_blocking_begin(m);
    close(ends[0]);
    close(ends[1]);
    errno = EINTR;
    EXPECT(gc_blocking_end(m) == EINTR);
}

static void laboratory(gc_mutator *m, gc_ref *roots) {
    gc_request_begin(m);
    roots[0] = new_box(m, 51);
    gc_request_end(m);
    size_t watch = gc_watch(m, roots[0]);
    do gc_step(m);
    while (strcmp(gc_phase(m), "idle") != 0);
    EXPECT(gc_watched(m, watch) == roots[0]);
    gc_colour colour = gc_colour_of(m, roots[0]);
    EXPECT(colour == GC_WHITE || colour == GC_GREY || colour == GC_BLACK);

    gc_monitor_stats locks = gc_get_monitor_stats(m);
    EXPECT(locks.pools > 0 && locks.records >= 8 * locks.pools);
    gc_log_counter(m, "locks", locks.adopted_pools + locks.contended_enters + locks.wait_ns);
    gc_measurement_end(m);
    FILE *description = tmpfile();
    EXPECT(description != NULL);
    gc_describe(description);
    EXPECT(ftell(description) > 0);
    fclose(description);
}

int main(void) {
    char error[200];
    EXPECT(!gc_heap_create("heap=plenty", error, sizeof error) && strstr(error, "plenty"));
    gc_heap *heap = gc_heap_create("heap=32M,initial-heap=8MiB,threads=native,cpus=1,stack=256K,"
                                   "workers=2,stress=1000,verify=on,events=/dev/null",
                                   error, sizeof error);
    expect(heap != NULL, error, __LINE__);
    gc_mutator *m = gc_attach(heap);
    EXPECT(m != NULL);
    gc_ref roots[2] = {NULL, NULL};
    gc_frame frame;
    gc_frame_push(m, &frame, roots, 2);
    EXPECT(frame.slots == roots && frame.count == 2);

    objects(m, roots);
    fixed_memory_and_roots(m);
    if (gc_supports(GC_FEATURE_EPHEMERONS) && gc_supports(GC_FEATURE_FINALIZERS))
        ephemerons_and_finalizers(m, roots);
    threads_and_monitors(m, roots, GC_LOCAL, true);
    atomics(m, roots);
    waiting(m);
    laboratory(m, roots);
    threads_and_monitors(m, roots, GC_GLOBAL, false);

    gc_frame_pop(m, &frame);
    gc_detach(m);
    gc_heap_destroy(heap);
    return 0;
}
