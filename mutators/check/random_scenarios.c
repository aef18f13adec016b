/* Random programs, written as scenarios so that a failure can be shrunk and shown. The writer
   proposes lines and keeps those that the parser accepts, which makes every program legal. */
#include "check.h"
#include "support/scenario/run.h"

#include <stdarg.h>

enum { LINKS = 1, STEPS = 2, WEAK = 4, TURNS = 8 };
enum { LINES = 300, LARGE_OBJECTS = 10, PINNED_OBJECTS = 20 };

typedef struct {
    rng *random;
    scenario_script *script;
    FILE *file;
    size_t lines, large, pinned;
    bool stressed;
} writer;

static size_t below(writer *w, size_t bound) { return rng_below(w->random, bound); }
static bool one_in(writer *w, size_t odds) { return !below(w, odds); }

PRINTF_AT(2) static bool propose(writer *w, const char *format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    scenario_message refusal;
    if (!scenario_add_line(w->script, w->lines + 1, line, &refusal)) return false;
    w->lines++;
    if (w->file) fprintf(w->file, "%s\n", line);
    return true;
}

/* ---- Choosing objects ---- */

typedef bool filter(const scenario_model *model, int id);

static bool in_hand(const scenario_model *g, int id) { return g->objects[id].reach == IN_HAND; }
static bool held(const scenario_model *g, int id) { return model_holds(g, g->thread, id); }
static bool shared(const scenario_model *g, int id) { return g->objects[id].shared; }
static bool owned(const scenario_model *g, int id) { return g->objects[id].owner == g->thread; }
static bool unrooted(const scenario_model *g, int id) { return in_hand(g, id) && !held(g, id); }
static bool has_slots(const scenario_model *g, int id) {
    return in_hand(g, id) && g->script->objects[id].slots;
}
static bool is_weak(const scenario_model *g, int id) {
    return in_hand(g, id) && g->script->objects[id].ephemeron;
}
static bool is_locked(const scenario_model *g, int id) {
    return in_hand(g, id) && g->objects[id].owner != NOBODY;
}
static bool hangs_by_slot(const scenario_model *g, int id) {
    int parent = g->objects[id].parent;
    return in_hand(g, id) && parent != NOBODY && !g->script->objects[parent].ephemeron;
}

static int choose(writer *w, filter *wanted) {
    int chosen = NOBODY;
    size_t seen = 0;
    for (int id = 0; id < w->script->object_count; id++)
        if (wanted(w->script->model, id) && one_in(w, ++seen)) chosen = id;
    return chosen;
}

static const char *name(const writer *w, int id) {
    return id == NOBODY ? "nil" : w->script->objects[id].name;
}

static const char *some(writer *w, filter *wanted) { return name(w, choose(w, wanted)); }

static const char *some_value(writer *w) {
    return one_in(w, 8) ? (one_in(w, 2) ? "nil" : "7") : some(w, in_hand);
}

static size_t some_slot(writer *w, int id) {
    size_t slots = w->script->objects[id].slots;
    return one_in(w, 3) ? slots - 1 : below(w, slots);
}

/* ---- Moves. No expression draws twice, so a seed means the same under every compiler. ---- */

static void link_to(writer *w, const char *value) {
    int from = choose(w, has_slots);
    if (from == NOBODY) return;
    size_t slot = some_slot(w, from);
    propose(w, "link %s.%zu %s%s", name(w, from), slot, value, one_in(w, 8) ? " atomic" : "");
}

static void link_any(writer *w) { link_to(w, some_value(w)); }

/* Most new objects end up reachable only through the heap. */
static void put_away(writer *w) {
    const char *newest = name(w, w->script->object_count - 1);
    if (!one_in(w, 4)) link_to(w, newest);
    if (!one_in(w, 4)) propose(w, "drop %s", newest);
}

static void new_object(writer *w) {
    static const size_t large[][2] = {{1023, 0}, {2047, 8}, {2600, 0}, {1, 8176}, {2, 20000}};
    size_t slots = below(w, 5), bytes = below(w, 4) * 8;
    if (one_in(w, 10)) bytes = below(w, 1500);
    if (one_in(w, 20)) slots = below(w, 200);
    if (one_in(w, 15) && w->large++ < LARGE_OBJECTS) {
        const size_t *shape = large[below(w, COUNT(large))];
        slots = shape[0];
        bytes = shape[1];
    }
    bool pinned = one_in(w, 12) && w->pinned++ < PINNED_OBJECTS, filled = slots && one_in(w, 2);
    if (propose(w, "new o%d slots=%zu bytes=%zu%s%s%s", w->script->object_count, slots, bytes,
                pinned ? " pinned" : "", filled ? " with " : "", filled ? some_value(w) : ""))
        put_away(w);
}

/* The move that barriers exist for: a reference leaves its slot and turns up somewhere else. */
static void hide(writer *w) {
    int id = choose(w, hangs_by_slot);
    if (id == NOBODY) return;
    model_object before = w->script->model->objects[id];
    if (one_in(w, 2))
        propose(w, "%s %s", one_in(w, 4) ? "share" : "hold", name(w, id));
    else
        link_to(w, name(w, id));
    propose(w, "unlink %s.%zu", name(w, before.parent), before.parent_slot);
}

static void hold(writer *w) { propose(w, "hold %s", some(w, unrooted)); }
static void drop(writer *w) { propose(w, "drop %s", some(w, held)); }
static void share(writer *w) { propose(w, "share %s", some(w, in_hand)); }
static void unshare(writer *w) { propose(w, "unshare %s", some(w, shared)); }
static void unlock(writer *w) { propose(w, "unlock %s", some(w, owned)); }
static void read_key(writer *w) { propose(w, "read %s", some(w, is_weak)); }
static void collect(writer *w) { propose(w, one_in(w, 3) ? "collect" : "collect minor"); }
static void collect_timely(writer *w) { propose(w, "collect timely"); }
static void lock(writer *w) { propose(w, "lock %s", some(w, one_in(w, 2) ? is_locked : in_hand)); }

static void step(writer *w) {
    if (one_in(w, 2))
        propose(w, "step");
    else
        propose(w, "step %zu", 2 + below(w, 4));
}

static void hash(writer *w) {
    const char *object = some(w, in_hand);
    propose(w, "hash %s", object);
    if (one_in(w, 2)) collect(w);
    propose(w, "hash %s", object);
}

static void garbage(writer *w) {
    static const size_t sizes[] = {16, 32, 48, 200, 1000, 9000};
    size_t each = sizes[below(w, COUNT(sizes))];
    size_t objects = w->stressed ? 4 : one_in(w, 4) ? 3000 : 100, bytes = each * objects;
    propose(w, "garbage %zu each=%zu", bytes < 600 * KIB ? bytes : 600 * KIB, each);
}

static void new_ephemeron(writer *w) {
    const char *key = some_value(w), *value = one_in(w, 3) ? "nil" : some_value(w);
    if (propose(w, "ephemeron e%d %s %s", w->script->object_count, key, value)) put_away(w);
}

static void finalize(writer *w) {
    static const char *const manners[] = {"", "", " timely", " resurrect", " timely resurrect"};
    const char *object = some(w, in_hand);
    propose(w, "finalize %s%s", object, manners[below(w, COUNT(manners))]);
}

static void switch_thread(writer *w) {
    size_t ended = (size_t)__builtin_popcount(w->script->model->ended);
    if (one_in(w, 2)) share(w);
    if (one_in(w, 4))
        propose(w, one_in(w, 2) ? "end" : "thread main");
    else
        propose(w, "thread t%zu", below(w, ended + 3));
}

static const struct {
    unsigned theme, weight;
    void (*make)(writer *w);
} moves[] = {
    {LINKS, 20, new_object},   {LINKS, 12, link_any}, {LINKS, 8, hide},
    {LINKS, 3, hold},          {LINKS, 8, drop},      {LINKS, 2, share},
    {LINKS, 3, unshare},       {LINKS, 2, hash},      {LINKS, 5, garbage},
    {LINKS, 3, collect},       {STEPS, 24, step},     {STEPS, 10, hide},
    {WEAK, 10, new_ephemeron}, {WEAK, 6, read_key},   {WEAK, 5, finalize},
    {WEAK, 1, collect_timely}, {WEAK, 3, collect},    {TURNS, 10, switch_thread},
    {TURNS, 5, lock},          {TURNS, 5, unlock},
};

/* Each program has its own mix, and lacks some moves altogether: odd mixes find more. */
static void write_body(writer *w, unsigned themes) {
    size_t weights[COUNT(moves)], total = 0;
    for (size_t i = 0; i < COUNT(moves); i++) {
        size_t factor = moves[i].weight >= 20 ? 1 + below(w, 3) : below(w, 4);
        total += weights[i] = moves[i].theme & themes ? moves[i].weight * factor : 0;
    }
    while (w->lines < LINES) {
        size_t i = 0;
        for (size_t pick = below(w, total); pick >= weights[i]; i++) pick -= weights[i];
        moves[i].make(w);
    }
    propose(w, "collect");
}

static void write_head(writer *w, const trial *t) {
    propose(w, "version 1");
    propose(w, "options %s", one_in(w, 5) ? "initial-heap=1M heap=8M" : "heap=2M");
    propose(w, "options %s", seeded_options(t));
    w->stressed = t->seed % 3 == 0;
    if (w->stressed) propose(w, "options stress=%zu", 1 + below(w, 7));
    if (one_in(w, 4)) propose(w, "tune worklist=%zu", 2 + below(w, 6));
}

static void write_and_play(trial *t, unsigned themes) {
    writer w = {.random = &t->random, .script = scenario_new()};
    if (t->scratch) REQUIRE(w.file = fopen(t->scratch, "w"), "cannot write %s", t->scratch);
    write_head(&w, t);
    write_body(&w, themes | LINKS);
    if (w.file) fclose(w.file);
    scenario_play(w.script, t->scratch ? t->scratch : "scenario",
                  &(scenario_observer){.lenient = true});
    scenario_free(w.script);
}

void random_graphs(trial *t) { write_and_play(t, LINKS); }
void random_steps(trial *t) { write_and_play(t, STEPS); }
void random_weak(trial *t) { write_and_play(t, t->seed / 4 % 2 ? WEAK : WEAK | STEPS); }
void random_turns(trial *t) { write_and_play(t, t->seed / 4 % 2 ? TURNS : TURNS | STEPS); }

void random_everything(trial *t) {
    bool weak = gc_supports(GC_FEATURE_EPHEMERONS) && gc_supports(GC_FEATURE_FINALIZERS);
    write_and_play(t, STEPS | TURNS | (weak ? WEAK : 0));
}
