/* With verify=on, a program that keeps a stale reference must find nothing that it knows there. */
#include "robustness.h"

#include <sys/syscall.h>
#include <unistd.h>

/* The middle of an object's bytes. Its ends may share a line, or a link, with something alive. */
typedef struct {
    const uint64_t *address;
    uint64_t word;
} witness;

static witness witness_of(gc_ref obj) {
    const uint64_t *middle = (uint64_t *)gc_bytes(obj) + gc_byte_count(obj) / 16;
    return (witness){middle, *middle};
}

/* The kernel does the reading, since the memory may be unmapped, or watched by a sanitizer. */
static bool is_unchanged(witness w, const int *pipe_ends) {
    uint64_t word;
    return syscall(SYS_write, pipe_ends[1], w.address, sizeof word) == sizeof word &&
           read(pipe_ends[0], &word, sizeof word) == sizeof word && word == w.word;
}

#define ADVICE "see runtime/base/poison.h"

enum { OBJECTS = 120, RUN = 40 };

/* Long runs of the dead free whole blocks, and lone ones leave holes. */
static bool is_kept(size_t i) { return i >= RUN && i % 3 == 0; }

static void require_poisoned(gc_mutator *m, size_t bytes, bool pinned, const int *pipe_ends) {
    ROOTS(m, r, OBJECTS);
    witness at_birth[OBJECTS], when_old[OBJECTS];
    for (size_t i = 0; i < OBJECTS; i++) {
        uint64_t id = 2 * (bytes * OBJECTS + i) + pinned;
        r[i] = pinned ? node_pinned(m, id, bytes) : node_sized(m, id, 2, bytes);
        at_birth[i] = witness_of(r[i]);
    }
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < OBJECTS; i++) {
        when_old[i] = witness_of(r[i]);
        REQUIRE(when_old[i].address == at_birth[i].address || !is_unchanged(at_birth[i], pipe_ends),
                "an object of %zu bytes has moved, but its old place is not poisoned: " ADVICE,
                bytes);
        if (!is_kept(i)) r[i] = NULL;
    }
    gc_collect(m, GC_FULL);
    for (size_t i = 0; i < OBJECTS; i++)
        REQUIRE(r[i] || !is_unchanged(when_old[i], pipe_ends),
                "a dead%s object of %zu bytes is not poisoned after a full collection: " ADVICE,
                pinned ? " pinned" : "", bytes);
}

void freed_memory_is_poisoned(trial *t) {
    skip_if_set("verify=off", "it needs verify=on");
    gc_mutator *m = open_heap(t, "heap=32M,verify=on");
    const size_t sizes[] = {600, 1900, 7000, 20000};
    int pipe_ends[2];
    REQUIRE(!pipe(pipe_ends), "cannot make a pipe");
    for (size_t i = 0; i < 2 * COUNT(sizes); i++)
        require_poisoned(m, sizes[i / 2], i % 2, pipe_ends);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}
