#include "shadow.h"

static void *cleared(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    REQUIRE(memory, "no memory for the shadow graph");
    return memory;
}

void shadows_init(shadow_table *table, size_t capacity) {
    *table = (shadow_table){.all = cleared(capacity, sizeof *table->all), .capacity = capacity};
}

void shadows_free(shadow_table *table) {
    for (size_t id = 0; id < table->count; id++) free(table->all[id]);
    free(table->all);
}

/* An identity is scattered over the word, so that stray memory seldom looks like one. */
static uint64_t signature(size_t id) { return scramble(id) << 32 | id; }

gc_ref shadowed_new(gc_mutator *m, shadow_table *table, size_t refs, size_t bytes, bool pinned,
                    gc_ref *child) {
    size_t id = atomic_fetch_add_explicit(&table->count, 1, memory_order_relaxed);
    REQUIRE(id < table->capacity, "the shadow graph is full");
    gc_ref obj = pinned ? gc_alloc_pinned(m, (uint8_t)id, refs, bytes)
                        : gc_alloc(m, (uint8_t)id, refs, bytes);
    REQUIRE(obj, "an object of %" PRIu64 " bytes did not fit, although little is reachable",
            counted_size(refs, bytes));
    REQUIRE(is_zeroed(m, obj), "a new object of %zu slots and %zu bytes was not zeroed", refs,
            bytes);
    pattern_fill(obj, signature(id));

    shadow *s = cleared(0, sizeof *s + refs * sizeof(shadow *));
    *s = (shadow){.id = id, .refs = refs, .bytes = bytes, .slots = (shadow **)(s + 1)};
    s->pinned_at = pinned ? obj : NULL;
    if (refs) {
        s->slots[0] = shadow_of(m, table, *child, "a thread's root");
        gc_init(m, obj, 0, *child);
    }
    /* Relaxed, so that the table orders nothing: ThreadSanitizer must judge the collector alone. */
    atomic_store_explicit(&table->all[id], s, memory_order_relaxed);
    return obj;
}

static shadow *recognise(shadow_table *table, gc_ref obj) {
    if (!gc_is_object(obj) || !gc_byte_count(obj) || gc_ref_count(obj) > 10000) return NULL;
    size_t id = (uint32_t)((const uint64_t *)gc_bytes(obj))[0];
    shadow *s =
        id < table->capacity ? atomic_load_explicit(&table->all[id], memory_order_relaxed) : NULL;
    bool whole = s && gc_tag(obj) == (uint8_t)id && gc_ref_count(obj) == s->refs &&
                 gc_byte_count(obj) == s->bytes && pattern_intact(obj, signature(id), 16);
    return whole ? s : NULL;
}

shadow *shadow_of(gc_mutator *m, shadow_table *table, gc_ref obj, const char *whence) {
    if (!obj) return NULL;
    shadow *s = recognise(table, obj);
    REQUIRE(s, "the object in %s was lost or overwritten (at %p, in phase %s)", whence, (void *)obj,
            gc_phase(m));
    REQUIRE(!s->pinned_at || s->pinned_at == obj, "pinned object %zu moved", s->id);
    REQUIRE(!atomic_load_explicit(&s->finalized, memory_order_relaxed),
            "object %zu was finalized, but is still in %s", s->id, whence);
    return s;
}

gc_ref shadowed_load(gc_mutator *m, shadow_table *table, gc_ref obj, const shadow *s, size_t slot) {
    gc_ref child = gc_load(m, obj, slot);
    const shadow *expected = s->slots[slot];
    if (!expected) {
        REQUIRE(!child, "slot %zu of object %zu should be nil, but holds %p", slot, s->id,
                (void *)child);
        return NULL;
    }
    REQUIRE(
        recognise(table, child) == expected,
        "object %zu was lost or overwritten: slot %zu of %s object %zu leads to %p, in phase %s",
        expected->id, slot, s->shared ? "shared" : "private", s->id, (void *)child, gc_phase(m));
    return child;
}

/* A thread's private graph is small, since it lasts for one epoch, so recursion is safe. */
void shadow_share(shadow *s) {
    if (!s || s->shared) return;
    s->shared = true;
    for (size_t slot = 0; slot < s->refs; slot++) shadow_share(s->slots[slot]);
}

typedef struct {
    shadow_table *table;
    gc_ref *address; /* by identity */
    shadow **queue;
    size_t length;
} walk;

static void visit(gc_mutator *m, walk *w, gc_ref obj) {
    shadow *s = shadow_of(m, w->table, obj, "the graph");
    if (!s) return;
    if (s->visited != w->table->walks) {
        s->visited = w->table->walks;
        w->address[s->id] = obj;
        w->queue[w->length++] = s;
    }
    REQUIRE(w->address[s->id] == obj, "there are two copies of object %zu", s->id);
}

gc_stats shadows_walk(gc_mutator *m, shadow_table *table, const gc_ref *roots, size_t count) {
    walk w = {table, cleared(table->count, sizeof(gc_ref)), cleared(table->count, sizeof(shadow *)),
              0};
    gc_stats found = {0};
    table->walks++;
    for (size_t i = 0; i < count; i++) visit(m, &w, roots[i]);
    for (; found.live_objects < w.length; found.live_objects++) {
        const shadow *s = w.queue[found.live_objects];
        found.live_bytes += counted_size(s->refs, s->bytes);
        for (size_t slot = 0; slot < s->refs; slot++)
            visit(m, &w, shadowed_load(m, table, w.address[s->id], s, slot));
    }
    free(w.address);
    free(w.queue);
    return found;
}
