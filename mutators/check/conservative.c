/* Stage 12. With roots=conservative, and no frames: whatever a variable points into must survive
   where it is, and a word that only looks like a pointer must do no harm. */
#include "check.h"

#define NO_INLINE __attribute__((noinline))

void require_conservative_roots(void) {
#ifdef GC_CHECKED
    skip("-DGC_CHECKED asks for frames");
#endif
    char error[512];
    gc_heap *trial_heap = gc_heap_create("roots=conservative", error, sizeof error);
    if (!trial_heap) skip(error);
    gc_heap_destroy(trial_heap);
}

static gc_mutator *open_conservative_heap(trial *t, size_t heap) {
    require_conservative_roots();
    return open_heap(t, "roots=conservative,heap=%zu", GC_PRECISE ? heap : 256 * MIB);
}

/* Overwrites what the functions that have returned left behind. */
NO_INLINE static void wipe_stack(void) {
    volatile char room[16 * KIB];
    for (size_t i = 0; i < sizeof room; i++) room[i] = 0;
}

/* ---- Variables as roots ---- */

static gc_ref grow_tree(gc_mutator *m, uint64_t id, int depth) {
    if (!depth) return NULL;
    gc_ref left = grow_tree(m, 2 * id, depth - 1), right = grow_tree(m, 2 * id + 1, depth - 1);
    if (id % 16 == 0) gc_step(m);
    gc_ref tree = node(m, id);
    gc_init(m, tree, 0, left);
    gc_init(m, tree, 1, right);
    return tree;
}

static void require_tree(gc_mutator *m, gc_ref tree, uint64_t id, int depth) {
    if (!depth) return;
    require_node(tree, id, "a tree that only variables held");
    for (size_t i = 0; i < 2; i++) require_tree(m, gc_load(m, tree, i), 2 * id + i, depth - 1);
}

static void no_frames(trial *t) {
    enum { DEPTH = 8 };
    gc_mutator *m = open_conservative_heap(t, 4 * MIB);
    gc_ref first = grow_tree(m, 1, DEPTH);
    for (size_t round = scaled(t, 40); round--;) {
        gc_ref tree = grow_tree(m, 1, DEPTH);
        churn(m, 256 * KIB);
        shake(m);
        require_tree(m, tree, 1, DEPTH);
    }
    require_tree(m, first, 1, DEPTH);
}

/* ---- Interior pointers ---- */

enum { HELD = 160, PLACES = 4 };

/* Of every space: small, medium, in a slab, with a prefix. */
static size_t bytes_of_held(size_t id) {
    static const size_t sizes[] = {8, 40, 200, 1000, 3000, 9000, 20000};
    return sizes[id % COUNT(sizes)];
}

/* Its header, its middle, its last byte, or just past that. */
static size_t offset_in_held(size_t id) {
    size_t size = counted_size(2, bytes_of_held(id));
    return (size_t[PLACES]){0, size / 2 + 1, size - 1, size}[id % PLACES];
}

/* The garbage around it leaves its block sparse, and so worth emptying. */
NO_INLINE static char *make_held(gc_mutator *m, size_t id) {
    gc_discard(m, node_sized(m, 0, 2, bytes_of_held(id)));
    gc_ref obj = node_sized(m, id, 2, bytes_of_held(id));
    churn(m, 2 * KIB);
    gc_ref child = node(m, HELD + id);
    gc_store(m, obj, 0, child);
    return (char *)obj + offset_in_held(id);
}

NO_INLINE static void require_held(gc_mutator *m, char *volatile *pointers) {
    for (size_t id = 0; id < HELD; id++) {
        gc_ref obj = (gc_ref)(pointers[id] - offset_in_held(id));
        require_node(obj, id, "an object that only an interior pointer held");
        require_node(gc_load(m, obj, 0), HELD + id, "the child of such an object");
    }
}

/* An allocation that fails has had the collector do all that it can, compaction included. */
NO_INLINE static void exhaust(gc_mutator *m, size_t heap) {
    gc_ref list = NULL;
    if (GC_PRECISE) fill_heap(m, &list, 512, heap);
    while (list) {
        gc_ref next = gc_load(m, list, 0);
        gc_store(m, list, 0, NULL);
        list = next;
    }
}

static void interior_pointers(trial *t) {
    gc_mutator *m = open_conservative_heap(t, 6 * MIB);
    char *volatile pointers[HELD];
    for (size_t id = 0; id < HELD; id++) pointers[id] = make_held(m, id);
    for (int round = 0; round < 4; round++) {
        wipe_stack();
        if (round == 2) exhaust(m, 6 * MIB);
        shake(m);
        require_held(m, pointers);
    }
}

/* ---- Words that are no pointers ---- */

/* The words come to name free memory, the middles of new objects, and garbage of every age. */
static void false_pointers(trial *t) {
    enum { WORDS = 512, KEPT = 32 };
    gc_mutator *m = open_conservative_heap(t, 16 * MIB);
    volatile uintptr_t words[WORDS] = {0};
    uintptr_t *past = calloc(WORDS, sizeof *past); /* where no collector looks */
    gc_ref kept[KEPT];
    REQUIRE(past, "calloc failed");
    for (size_t id = 0; id < KEPT; id++) kept[id] = node(m, id);
    for (size_t i = 0, count = scaled(t, 20000) + 2000; i < count; i++) {
        size_t id = rng_below(&t->random, KEPT);
        gc_ref obj = node_sized(m, id, 2, bytes_of_held(i % 64 ? i % 3 : i / 64));
        gc_init(m, obj, 0, kept[(id + 1) % KEPT]);
        require_node(kept[id], id, "an object among false pointers");
        gc_store(m, kept[id], 0, NULL);
        kept[id] = obj;
        past[i % WORDS] = (uintptr_t)obj;
        size_t reach = (size_t)1 << rng_below(&t->random, 24);
        words[rng_below(&t->random, WORDS)] =
            past[rng_below(&t->random, WORDS)] + rng_below(&t->random, reach) - reach / 2;
        if (i % 64 == 0) gc_step(m);
        if (i % 1000 == 0) gc_collect(m, GC_FULL);
    }
    (void)words[0];
    free(past);
}

NO_INLINE static void hold_briefly(gc_mutator *m, size_t count) {
    gc_ref volatile held[count];
    for (size_t id = 0; id < count; id++) held[id] = node(m, id);
    gc_collect(m, GC_FULL);
    REQUIRE(gc_get_stats(m).live_objects >= count, "objects that a stack held were not counted");
    for (size_t id = 0; id < count; id++) held[id] = NULL;
    (void)held[0];
}

static void released_objects(trial *t) {
    enum { COUNT_HELD = 1000 };
    gc_mutator *m = open_conservative_heap(t, 4 * MIB);
    hold_briefly(m, COUNT_HELD);
    wipe_stack();
    gc_collect(m, GC_FULL);
    uint64_t live = gc_get_stats(m).live_objects;
    REQUIRE(live < COUNT_HELD / 10,
            "%" PRIu64 " of %d objects outlived the variables that held them", live, COUNT_HELD);
}

/* ---- Threads that are not running ---- */

typedef struct {
    _Atomic size_t started, waiting;
    atomic_bool done;
    sem_t released;
} gathering;

enum { POLLS, YIELDS, SLEEPS, AWAITS_MONITOR, BLOCKS, WAYS_TO_WAIT };

/* It needs the registers for itself, so its caller's are only in its frame, which is gone by the
   time that the thread waits. */
NO_INLINE static void block_deeper(gc_mutator *m) {
    volatile uintptr_t number = 1;
    uintptr_t a = number, b = number, c = number, d = number, e = number, f = number;
    gc_blocking_begin(m);
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
}

/* There are about as many nodes as registers that a call preserves. */
static gc_ref hold_and_wait(gc_mutator *m, gc_ref lock, void *data) {
    gathering *all = data;
    size_t way = all->started++ % WAYS_TO_WAIT;
    gc_ref a = node(m, 1), b = node(m, 2), c = node(m, 3), d = node(m, 4), e = node(m, 5);
    wipe_stack();
    if (way == BLOCKS) {
        block_deeper(m);
        wipe_stack();
        all->waiting++;
        while (sem_wait(&all->released)) continue;
        gc_blocking_end(m);
    } else {
        all->waiting++;
    }
    while (!all->done) {
        if (way == POLLS) gc_safepoint(m);
        if (way == YIELDS) gc_yield(m);
        if (way == SLEEPS) gc_sleep(m, MILLISECOND);
        if (way == AWAITS_MONITOR) gc_monitor_enter(m, lock), gc_monitor_exit(m, lock);
    }
    require_node(a, 1, "an object that a waiting thread held");
    require_node(b, 2, "an object that a waiting thread held");
    require_node(c, 3, "an object that a waiting thread held");
    require_node(d, 4, "an object that a waiting thread held");
    require_node(e, 5, "an object that a waiting thread held");
    return NULL;
}

static void waiting_threads(trial *t) {
    enum { THREADS = 2 * WAYS_TO_WAIT };
    gc_mutator *m = open_conservative_heap(t, 8 * MIB);
    gathering all = {0};
    gc_thread *threads[THREADS];
    gc_ref lock = node(m, 0);
    sem_init(&all.released, 0, 0);
    gc_monitor_enter(m, lock);
    for (size_t i = 0; i < THREADS; i++) {
        threads[i] = spawn(m, i < WAYS_TO_WAIT ? GC_LOCAL : GC_GLOBAL, hold_and_wait, lock, &all);
        while (all.waiting <= i) gc_sleep(m, MILLISECOND);
    }
    for (int round = 0; round < 3; round++) {
        shake(m);
        churn(m, 3 * MIB);
    }
    all.done = true;
    gc_monitor_exit(m, lock);
    for (size_t i = 0; i < THREADS; i++) sem_post(&all.released);
    for (size_t i = 0; i < THREADS; i++) gc_join(m, threads[i]);
    sem_destroy(&all.released);
}

static gc_ref grow_trees(gc_mutator *m, gc_ref unused, void *rounds) {
    for (size_t round = *(size_t *)rounds; round--;) require_tree(m, grow_tree(m, 1, 7), 1, 7);
    return unused;
}

static void busy_threads(trial *t) {
    size_t rounds = scaled(t, 20);
    in_parallel(open_conservative_heap(t, 8 * MIB), 4, grow_trees, NULL, &rounds);
}

const check_case conservative_cases[] = {
    {"no-frames", no_frames, ADVANCED, "variables alone keep a tree alive while it is built"},
    {"interior-pointers", interior_pointers, ADVANCED,
     "a pointer into an object, or just past it, keeps it in place, even in a full heap"},
    {"false-pointers", false_pointers, ADVANCED,
     "words that point at free memory or at garbage do no harm"},
    {"released-objects", released_objects, ADVANCED | NEEDS_PRECISION,
     "an object is held only until the collection's end"},
    {"waiting-threads", waiting_threads, ADVANCED,
     "the stacks and registers of threads that poll, yield, sleep, queue or block are roots"},
    {"busy-threads", busy_threads, ADVANCED, "threads with no frames collect under one another"},
    {0},
};
