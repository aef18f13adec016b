/* Stage 9. Random threads that really race, yet keep rule 3.

   An object is private to its thread, and used with no synchronisation, until a reference to it is
   about to escape; from then on its slots are used under its monitor. References escape through
   shared objects, spawn and join, and through public places of three kinds: atomic slots,
   persistent roots, and slots under a lock of the program's own. The run is cut into epochs, each
   with a budget that the heap can hold, and after each the live set must be exact. */
#include "shadow.h"

enum { REGISTERS = 8, EACH_KIND = 6, PLACES = 3 * EACH_KIND };
enum { EPOCH_BYTES = 400 * 1024, KEPT_BYTES = 200 * 1024, PINNED_COST = 4096, MOVES = 600 };

typedef struct {
    shadow_table shadows;
    gc_root *board; /* an object with a slot for each place, though roots do not use theirs */
    gc_root *roots[EACH_KIND];
    sem_t own_lock;
    bool stressed;
} world;

enum { WEAK = REGISTERS, SCRATCH, ROOT_COUNT };

typedef struct {
    world *world;
    rng random;
    size_t moves, allowance;
    gc_mutator *m;
    gc_ref *r;
    shadow *known[REGISTERS]; /* what each register should hold */
    shadow *weak_key, *weak_value;
} worker;

static size_t below(worker *w, size_t bound) { return rng_below(&w->random, bound); }

static void set_register(worker *w, size_t i, gc_ref obj, const char *whence) {
    w->known[i] = shadow_of(w->m, &w->world->shadows, w->r[i] = obj, whence);
}

/* ---- Objects ---- */

static bool make(worker *w, size_t into, size_t child) {
    size_t refs = below(w, 5), bytes = 8 + 8 * below(w, below(w, 16) ? 4 : 100);
    if (!below(w, 150)) refs = 1000 + below(w, 1500);
    bool pinned = !below(w, 60);
    size_t cost = counted_size(refs, bytes) + (pinned ? PINNED_COST : 0);
    if (cost > w->allowance) return false;
    w->allowance -= cost;
    set_register(w, into, shadowed_new(w->m, &w->world->shadows, refs, bytes, pinned, &w->r[child]),
                 "a new object");
    return true;
}

static void allocate(worker *w, size_t a, size_t b) { make(w, a, b); }

static void enter(worker *w, size_t a) {
    if (w->known[a]->shared) gc_monitor_enter(w->m, w->r[a]);
}

static void leave(worker *w, size_t a) {
    REQUIRE(!w->known[a]->shared || gc_monitor_exit(w->m, w->r[a]) == GC_OK,
            "the monitor of object %zu has forgotten its owner", w->known[a]->id);
}

/* Exchanges a register with a slot, or only loads, or only stores. */
static void use_slot(worker *w, size_t a, size_t b) {
    shadow *s = w->known[a], *stored = w->known[b];
    if (!s || !s->refs) return;
    size_t slot = below(w, s->refs), manner = below(w, 3);
    enter(w, a);
    if (!below(w, 8)) churn(w->m, 64);
    w->r[SCRATCH] = shadowed_load(w->m, &w->world->shadows, w->r[a], s, slot);
    if (manner != 0) {
        if (s->shared) shadow_share(stored);
        s->slots[slot] = stored;
        gc_store(w->m, w->r[a], slot, w->r[b]);
    }
    leave(w, a);
    if (manner != 1) set_register(w, b, w->r[SCRATCH], "a slot");
    w->r[SCRATCH] = NULL;
}

static void take_hash(worker *w, size_t a, size_t b) {
    (void)b;
    if (!w->known[a]) return;
    uint_fast64_t hash = UINT64_C(1) << 32 | gc_identity_hash(w->m, w->r[a]);
    uint_fast64_t first = atomic_exchange_explicit(&w->known[a]->hash, hash, memory_order_relaxed);
    REQUIRE(!first || first == hash, "the identity hash of object %zu changed", w->known[a]->id);
}

static void wait_and_notify(worker *w, size_t a, size_t b) {
    if (!w->known[a]) return;
    gc_monitor_enter(w->m, w->r[a]);
    gc_monitor_enter(w->m, w->r[a]);
    gc_status status = b == 0  ? gc_monitor_wait(w->m, w->r[a], MILLISECOND / 20)
                       : b % 2 ? gc_monitor_notify(w->m, w->r[a])
                               : gc_monitor_notify_all(w->m, w->r[a]);
    REQUIRE(status != GC_NOT_OWNER && gc_monitor_exit(w->m, w->r[a]) == GC_OK &&
                gc_monitor_exit(w->m, w->r[a]) == GC_OK,
            "the monitor of object %zu has forgotten its owner", w->known[a]->id);
}

/* ---- Public places ---- */

static bool is_root(size_t place) { return place < EACH_KIND; }
static bool is_guarded(size_t place) { return place >= 2 * (size_t)EACH_KIND; }

static gc_ref peek(gc_mutator *m, world *all, size_t place) {
    if (is_root(place)) return gc_root_get(m, all->roots[place]);
    gc_ref board = gc_root_get(m, all->board);
    return is_guarded(place) ? gc_load(m, board, place) : gc_atomic_load(m, board, place);
}

static void put(gc_mutator *m, world *all, size_t place, gc_ref value, bool by_cas) {
    gc_ref board = gc_root_get(m, all->board);
    if (is_root(place))
        gc_root_set(m, all->roots[place], value);
    else if (is_guarded(place))
        gc_store(m, board, place, value);
    else if (by_cas)
        gc_atomic_cas(m, board, place, gc_atomic_load(m, board, place), value);
    else
        gc_atomic_store(m, board, place, value);
}

static void use_place(worker *w, size_t a, size_t b) {
    size_t place = below(w, PLACES);
    if (is_guarded(place)) await(w->m, &w->world->own_lock);
    if (b % 2) {
        set_register(w, a, peek(w->m, w->world, place), "a public place");
        REQUIRE(!w->known[a] || w->known[a]->places >> place & 1,
                "public place %zu holds object %zu, which was never put there", place,
                w->known[a]->id);
    } else {
        shadow_share(w->known[a]);
        if (w->known[a])
            atomic_fetch_or_explicit(&w->known[a]->places, 1u << place, memory_order_relaxed);
        put(w->m, w->world, place, w->r[a], b % 4);
    }
    if (!is_guarded(place)) return;
    gc_publish(w->m);
    sem_post(&w->world->own_lock);
}

/* ---- Ephemerons and finalizers ---- */

static void make_ephemeron(worker *w, size_t a, size_t b) {
    if (!gc_supports(GC_FEATURE_EPHEMERONS) || !w->known[a]) return;
    w->r[WEAK] = gc_ephemeron_new(w->m, 0, w->r[a], w->r[b]);
    REQUIRE(w->r[WEAK], "an ephemeron did not fit, although little is reachable");
    w->weak_key = w->known[a];
    w->weak_value = w->known[b];
}

static void read_ephemeron(worker *w, size_t a, size_t b) {
    if (!w->r[WEAK] || a == b) return;
    bool key_is_held = false;
    for (size_t i = 0; i < REGISTERS; i++) key_is_held |= w->known[i] == w->weak_key;
    /* A shared key may have been dropped everywhere, then brought back by another's weak read. */
    bool must_be_intact = key_is_held && !w->weak_key->shared;
    set_register(w, a, gc_ephemeron_key(w->m, w->r[WEAK]), "an ephemeron's key");
    if (!w->known[a]) {
        REQUIRE(!must_be_intact, "an ephemeron was cleared while its key, object %zu, was a root",
                w->weak_key->id);
        return;
    }
    set_register(w, b, gc_ephemeron_value(w->m, w->r[WEAK]), "an ephemeron's value");
    REQUIRE(w->known[a] == w->weak_key && w->known[b] == w->weak_value,
            "the ephemeron of object %zu has another key or value", w->weak_key->id);
}

static void finalizer(gc_mutator *m, gc_ref obj, void *data) {
    world *all = data;
    shadow *s = shadow_of(m, &all->shadows, obj, "a finalizer's argument");
    s->finalized++;
}

static void finalize_new(worker *w, size_t a, size_t b) {
    if (!gc_supports(GC_FEATURE_FINALIZERS) || !make(w, a, b)) return;
    w->known[a]->registered++;
    gc_finalize(w->m, w->r[a], finalizer, w->world, b == 0);
}

/* ---- Threads and the collector ---- */

static gc_ref work(gc_mutator *m, gc_ref arg, void *data);

static void delegate(worker *w, size_t a, size_t b) {
    if (w->moves < MOVES / 4) return;
    worker child = {.world = w->world, .random = rng_new(rng_next(&w->random), 0)};
    child.moves = MOVES / 20;
    w->allowance -= child.allowance = w->allowance / 16;
    shadow_share(w->known[a]);
    gc_thread *thread = spawn(w->m, b % 3 ? GC_LOCAL : GC_GLOBAL, work, w->r[a], &child);
    set_register(w, a, NULL, "nothing");
    use_slot(w, b, a);
    set_register(w, a, gc_join(w->m, thread), "a thread's result");
}

static void make_garbage(worker *w, size_t a, size_t b) {
    churn(w->m, w->world->stressed ? 64 : (1 + a * b) * KIB / 2);
}

static void pause_briefly(worker *w, size_t a, size_t b) {
    (void)b;
    if (a == 0) gc_sleep(w->m, MILLISECOND / 50);
    if (a == 1) gc_yield(w->m);
    gc_safepoint(w->m);
}

static void collect(worker *w, size_t a, size_t b) {
    (void)b;
    if (a < 3)
        gc_step(w->m);
    else
        gc_collect(w->m, a == 3 ? GC_FULL : a == 4 ? GC_TIMELY : GC_MINOR);
}

static const struct {
    size_t weight;
    void (*make)(worker *w, size_t a, size_t b); /* with two random registers */
} moves[] = {
    {100, allocate},   {140, use_slot},       {70, use_place},     {24, make_garbage},
    {10, take_hash},   {12, wait_and_notify}, {8, make_ephemeron}, {16, read_ephemeron},
    {6, finalize_new}, {10, pause_briefly},   {2, collect},        {2, delegate},
};

static void make_a_move(worker *w) {
    size_t total = 0, i = 0, a = below(w, REGISTERS), b = below(w, REGISTERS);
    for (size_t move = 0; move < COUNT(moves); move++) total += moves[move].weight;
    for (size_t pick = below(w, total); pick >= moves[i].weight; i++) pick -= moves[i].weight;
    moves[i].make(w, a, b);
    REQUIRE(shadow_of(w->m, &w->world->shadows, w->r[a], "a thread's root") == w->known[a],
            "a thread's root now leads to another object, in phase %s", gc_phase(w->m));
    REQUIRE((w->r[a] == w->r[b]) == (w->known[a] == w->known[b]),
            "there are two copies of object %zu", w->known[a] ? w->known[a]->id : 0);
}

static gc_ref work(gc_mutator *m, gc_ref arg, void *data) {
    worker *w = data;
    ROOTS(m, r, ROOT_COUNT);
    w->m = m;
    w->r = r;
    set_register(w, 0, arg, "a thread's argument");
    for (; w->moves; w->moves--) make_a_move(w);
    shadow_share(w->known[0]);
    return r[0];
}

/* ---- Epochs ---- */

static void run_epoch(trial *t, world *all, size_t count) {
    worker workers[count];
    gc_thread *threads[count];
    for (size_t i = 0; i < count; i++) {
        workers[i] = (worker){.world = all, .random = rng_new(rng_next(&t->random), i)};
        workers[i].moves = MOVES;
        workers[i].allowance = EPOCH_BYTES / count;
        threads[i] = spawn(t->m, i % 4 == 3 ? GC_GLOBAL : GC_LOCAL, work, NULL, &workers[i]);
    }
    for (size_t i = 0; i < count; i++) gc_join(t->m, threads[i]);
}

static gc_stats walk_public_places(gc_mutator *m, world *all) {
    gc_ref roots[PLACES];
    for (size_t place = 0; place < PLACES; place++) roots[place] = peek(m, all, place);
    return shadows_walk(m, &all->shadows, roots, PLACES);
}

/* Objects that a due finalizer reaches may have finalizers too, so this can take a few rounds. */
static void collect_until_finalized(gc_mutator *m, world *all) {
    for (size_t before = SIZE_MAX;;) {
        size_t finalized = 0;
        if (gc_supports(GC_FEATURE_FINALIZERS)) gc_await_finalizers(m);
        for (size_t id = 0; id < all->shadows.count; id++)
            finalized += ((shadow *)all->shadows.all[id])->finalized;
        if (finalized == before) return;
        before = finalized;
        gc_collect(m, GC_FULL);
    }
}

static gc_stats require_exact_live_set(gc_mutator *m, world *all) {
    collect_until_finalized(m, all);
    gc_stats stats = gc_get_stats(m), reached = walk_public_places(m, all);
    if (!GC_PRECISE) return reached;
    uint64_t bytes = reached.live_bytes + counted_size(PLACES, 8);
    REQUIRE(stats.live_objects == reached.live_objects + 1 && stats.live_bytes == bytes,
            "%" PRIu64 " objects of %" PRIu64 " bytes are reachable, but a full collection kept "
            "%" PRIu64 " of %" PRIu64,
            reached.live_objects + 1, bytes, stats.live_objects, stats.live_bytes);
    for (size_t id = 0; id < all->shadows.count; id++) {
        const shadow *s = all->shadows.all[id];
        REQUIRE(s->visited == all->shadows.walks || s->finalized == s->registered,
                "object %zu is dead, but its finalizer ran %u times", id, (unsigned)s->finalized);
    }
    return reached;
}

void random_threads(trial *t) {
    size_t threads = t->seed % 5 ? 2 + rng_below(&t->random, t->threads - 1) : t->threads;
    size_t epochs = 2 + scaled(t, 6);
    world all = {.stressed = t->seed % 3 == 0};
    gc_mutator *m = all.stressed ? open_heap(t, "heap=4M,stress=%zu", 10 * threads + t->seed % 61)
                                 : open_heap(t, "heap=4M");
    shadows_init(&all.shadows, epochs * EPOCH_BYTES / 16);
    sem_init(&all.own_lock, 0, 1);
    all.board = gc_root_new(m, node_sized(m, 0, PLACES, 8));
    for (size_t i = 0; i < EACH_KIND; i++) all.roots[i] = gc_root_new(m, NULL);

    for (size_t epoch = 0; epoch < epochs; epoch++) {
        run_epoch(t, &all, threads);
        gc_stats reached = walk_public_places(m, &all);
        if (epoch % 2) reached = require_exact_live_set(m, &all);
        bool crowded = reached.live_bytes + reached.live_objects * PINNED_COST / 60 > KEPT_BYTES;
        for (size_t place = 0; place < PLACES && (crowded || epoch == epochs - 1); place++)
            put(m, &all, place, NULL, false);
    }
    require_exact_live_set(m, &all);
    close_heap(t);
    shadows_free(&all.shadows);
}

const check_case random_cases[] = {
    {"random-everything", random_everything, RANDOM | SCENARIO, "every statement of a scenario"},
    {"random-threads", random_threads, RANDOM, "threads that race, against a shadow graph"},
    {0},
};
