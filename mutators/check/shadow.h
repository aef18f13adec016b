/* The shadow graph of a random program whose threads really run at once. Every object has a shadow
   in plain memory, found through the object's first word, and the two are changed together. */
#ifndef CHECK_SHADOW_H
#define CHECK_SHADOW_H

#include "check.h"

typedef struct shadow {
    size_t id, refs, bytes;
    struct shadow **slots; /* NULL for nil */
    gc_ref pinned_at;
    /* Once other threads may reach it, its slots are used only under its monitor. */
    bool shared;
    atomic_uint_fast64_t places; /* a bit for each public place that it has been put in */
    atomic_uint_fast64_t hash;   /* with bit 32 set, once taken */
    atomic_uint registered, finalized;
    size_t visited; /* the last walk to have come here */
} shadow;

typedef struct {
    _Atomic(shadow *) *all;
    atomic_size_t count;
    size_t capacity, walks;
} shadow_table;

void shadows_init(shadow_table *table, size_t capacity);
void shadows_free(shadow_table *table);

/* [S] A new object with a shadow. `*child`, a root, goes in slot 0 if there is one. */
gc_ref shadowed_new(gc_mutator *m, shadow_table *table, size_t refs, size_t bytes, bool pinned,
                    gc_ref *child);
/* Checks the object against its shadow. `whence` says where it was found. NULL for NULL. */
shadow *shadow_of(gc_mutator *m, shadow_table *table, gc_ref obj, const char *whence);
/* Loads a slot and checks that it holds what the shadow says. */
gc_ref shadowed_load(gc_mutator *m, shadow_table *table, gc_ref obj, const shadow *s, size_t slot);
/* Before a reference leaves its thread: marks it and all that it reaches as shared. */
void shadow_share(shadow *s);

/* With no other thread running: checks all that the roots reach, and counts it. */
gc_stats shadows_walk(gc_mutator *m, shadow_table *table, const gc_ref *roots, size_t count);

#endif
