/* Programs that make garbage with finalizers faster than those can run. Nothing is alive. */
#include "robustness.h"

typedef struct {
    size_t objects, object_bytes; /* for each thread */
    size_t message_bytes;         /* what each finalizer allocates, if anything */
    bool awaits;                  /* the thread never lets the queue grow long */
    size_t silent;                /* finalizers that allocate nothing, after each that does */
    atomic_size_t finalized;
} flood;

static void finalize_slowly(gc_mutator *m, gc_ref obj, void *data) {
    flood *f = data;
    (void)obj;
    for (volatile int work = 0; work < 1000; work++) continue;
    bool speaks = f->message_bytes && f->finalized % (f->silent + 1) == 0;
    REQUIRE(!speaks || gc_alloc(m, 0, 0, f->message_bytes),
            "a finalizer could not allocate %zu bytes, in a heap that holds only garbage",
            f->message_bytes);
    f->finalized++;
}

static gc_ref make_flood(gc_mutator *m, gc_ref arg, void *data) {
    flood *f = data;
    for (size_t i = 0; i < f->objects; i++) {
        gc_ref obj = gc_alloc(m, 0, 0, f->object_bytes);
        REQUIRE(obj, "an allocation was refused, in a heap that holds only finalizable garbage");
        gc_finalize(m, obj, finalize_slowly, f, false);
        if (f->awaits && i % 64 == 0) gc_await_finalizers(m);
    }
    return arg;
}

/* Returns the collections that it took. */
static uint64_t run_flood(gc_mutator *m, size_t threads, flood *f) {
    uint64_t before = gc_get_stats(m).collections;
    in_parallel(m, threads, make_flood, NULL, f);
    uint64_t collections = gc_get_stats(m).collections - before;
    gc_collect(m, GC_FULL);
    gc_await_finalizers(m);
    REQUIRE(f->finalized == threads * f->objects, "%zu of %zu finalizers ran", (size_t)f->finalized,
            threads * f->objects);
    return collections;
}

void finalizer_flood(trial *t) {
    const size_t thread_counts[] = {4, 32}, total = 32 * (1000 + scaled(t, 3000));
    gc_mutator *m = open_heap(t, "heap=4M");
    uint64_t patient = run_flood(m, 1, &(flood){total, 500, .awaits = true});
    for (size_t i = 0; i < COUNT(thread_counts); i++) {
        size_t threads = thread_counts[i];
        uint64_t hasty = run_flood(m, threads, &(flood){total / threads, .object_bytes = 500});
        /* A thread with a nursery of its own collects it for each object that it registers. */
        REQUIRE(hasty <= 10 * patient + 50 * threads,
                "%zu threads that outrun the finalizers took %" PRIu64
                " collections, but one that waits for them took %" PRIu64,
                threads, hasty, patient);
    }
}

static void finalize_after_a_nap(gc_mutator *m, gc_ref obj, void *data) {
    (void)obj, (void)data;
    gc_sleep(m, MILLISECOND / 5);
}

enum { TRICKLED_HEAPS = 4 };

typedef enum { FINALIZED, HELD_A_WHILE, DROPPED } fate;

/* Returns the number of collections. */
static uint64_t run_trickle(trial *t, fate objects) {
    enum { OBJECT_BYTES = 16 * KIB, IN_HEAP = 4 * MIB / OBJECT_BYTES };
    gc_mutator *m = open_heap(t, "heap=4M");
    gc_root *held = gc_root_new(m, node_sized(m, 0, IN_HEAP / 4, 0));
    uint64_t collections = 0;
    for (size_t i = 0; i < (size_t)TRICKLED_HEAPS * IN_HEAP; i++) {
        if (i % 4 == 0) node_sized(m, i, 0, OBJECT_BYTES);
        gc_ref obj = node_sized(m, i, 0, OBJECT_BYTES);
        if (objects == FINALIZED) gc_finalize(m, obj, finalize_after_a_nap, NULL, false);
        if (objects == HELD_A_WHILE) gc_store(m, gc_root_get(m, held), i % (IN_HEAP / 4), obj);
        uint64_t before = collections;
        collections = gc_get_stats(m).collections;
        if (objects == FINALIZED && collections > before) gc_sleep(m, MILLISECOND);
    }
    gc_root_release(m, held);
    close_heap(t);
    return collections;
}

/* The same on a busy machine, where the daemon would otherwise get all the time it needs or none.
   A few finalizers end between any two collections, so each makes just enough room to go on. */
void finalizer_trickle(trial *t) {
    enum { MOST_FOR_EACH_HEAP = 20 };
    uint64_t collections = run_trickle(t, FINALIZED);
    /* Some collect more often than this with no finalizer at all: one with a small nursery when
       objects die young, and one that bounds its pauses' survivors when they do not. */
    REQUIRE(collections <= (uint64_t)TRICKLED_HEAPS * MOST_FOR_EACH_HEAP ||
                collections <= 2 * run_trickle(t, DROPPED) ||
                collections <= 2 * run_trickle(t, HELD_A_WHILE),
            "%d heapfuls of garbage with slow finalizers took %" PRIu64 " collections",
            TRICKLED_HEAPS, collections);
}

void allocating_finalizers(trial *t) {
    size_t heaps = 2 + scaled(t, 4);
    gc_mutator *m = open_heap(t, "heap=4M");
    /* First, while the heap has nothing that a collection could free. */
    run_flood(m, 1, &(flood){heaps * 16 * KIB, 200, .message_bytes = 100 * KIB, .silent = 999});
    run_flood(m, 1, &(flood){heaps * 4 * KIB, 1000, .message_bytes = 200});
    run_flood(m, 4, &(flood){heaps * KIB, 1000, .message_bytes = 200});
    run_flood(m, 1, &(flood){heaps * 4 * KIB, 200, .message_bytes = 1000});
    run_flood(m, 2, &(flood){heaps * 50, 40 * KIB, .message_bytes = 20 * KIB});
}

/* ---- Finalizers that never run out ---- */

static void register_again(gc_mutator *m, gc_ref obj, void *stop) {
    if (*(atomic_bool *)stop) return;
    gc_finalize(m, obj, register_again, stop, false);
    gc_alloc(m, 0, 0, 8 * KIB);
}

/* Only that it ends: with such finalizers, an allocation may well be refused. */
void endless_finalizers(trial *t) {
    static atomic_bool stop;
    gc_mutator *m = open_heap(t, "heap=4M");
    for (size_t i = 0; i < 2000; i++) {
        gc_ref obj = gc_alloc(m, 0, 0, 1000);
        if (obj) gc_finalize(m, obj, register_again, &stop, false);
    }
    for (size_t i = 0; i < 400; i++) gc_alloc(m, 0, 0, 16 * KIB);
    stop = true;
    gc_await_finalizers(m);
}
