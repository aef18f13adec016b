/* With verify=on, a program that keeps a stale reference must find nothing that it knows there. */
#include "suite.h"

/* The middle of an object's bytes. Its ends may share a line, or a link, with something alive. */
typedef struct {
    const uint64_t *address;
    uint64_t word;
} witness;

static witness witness_of(gc_ref obj) {
    const uint64_t *middle = (uint64_t *)gc_bytes(obj) + gc_byte_count(obj) / 16;
    return (witness){middle, *middle};
}

/* The kernel does the reading, since the memory may be unmapped. */
static bool is_unchanged(witness w, const int *pipe_ends) {
    uint64_t word;
    return write(pipe_ends[1], w.address, sizeof word) == sizeof word &&
           read(pipe_ends[0], &word, sizeof word) == sizeof word && word == w.word;
}

static gc_ref new_unique(gc_mutator *m, size_t bytes, bool pinned) {
    static uint64_t last_number;
    gc_ref obj = pinned ? gc_alloc_pinned(m, 0, 2, bytes) : gc_alloc(m, 0, 2, bytes);
    for (size_t i = 0; i < bytes / 8; i++) ((uint64_t *)gc_bytes(obj))[i] = ++last_number;
    return obj;
}

enum { OBJECTS = 120, RUN = 40 };

/* Long runs of the dead free whole blocks, and lone ones leave holes. */
static bool is_kept(size_t i) { return i >= RUN && i % 3 == 0; }

static void assert_poisoned(gc_mutator *m, size_t bytes, bool pinned, const int *pipe_ends) {
    gc_ref objects[OBJECTS] = {NULL};
    witness at_birth[OBJECTS], when_old[OBJECTS];
    size_t vacated = 0, dead = 0; /* places that still read as they did */
    gc_frame frame;
    gc_frame_push(m, &frame, objects, OBJECTS);
    for (size_t i = 0; i < OBJECTS; i++)
        at_birth[i] = witness_of(objects[i] = new_unique(m, bytes, pinned));
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < OBJECTS; i++) {
        when_old[i] = witness_of(objects[i]);
        if (when_old[i].address != at_birth[i].address)
            vacated += is_unchanged(at_birth[i], pipe_ends);
        if (!is_kept(i)) objects[i] = NULL;
    }
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < OBJECTS; i++)
        dead += !objects[i] && is_unchanged(when_old[i], pipe_ends);
    gc_frame_pop(m, &frame);
    if (vacated || dead)
        fail_msg("of objects of %zu bytes, %zu moved and %zu dead are unpoisoned", bytes, vacated,
                 dead);
}

HEAP_TEST(verify_poisons_what_a_full_collection_frees_or_vacates, "heap=32M,verify=on") {
    require_precise();
    const size_t sizes[] = {600, 1896, 7000, 20000};
    int pipe_ends[2];
    assert_int_equal(pipe(pipe_ends), 0);
    for (size_t i = 0; i < 2 * LENGTH(sizes); i++)
        assert_poisoned(m, sizes[i / 2], i % 2, pipe_ends);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}
