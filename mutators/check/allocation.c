/* Stage 1. These pass before a collector has any way to collect. */
#include "check.h"

static void require_fresh(gc_mutator *m, gc_ref obj, uint8_t tag, size_t refs, size_t bytes) {
    REQUIRE(obj, "an object of %zu slots and %zu bytes did not fit in an empty heap", refs, bytes);
    REQUIRE(gc_is_object(obj) && (uintptr_t)gc_bytes(obj) % 8 == 0, "%p is not 8-aligned",
            (void *)obj);
    REQUIRE(gc_tag(obj) == tag && gc_ref_count(obj) == refs &&
                gc_byte_count(obj) == (bytes + 7) / 8 * 8,
            "asked for tag %d, %zu slots and %zu bytes, but got %d, %zu and %zu", tag, refs, bytes,
            gc_tag(obj), gc_ref_count(obj), gc_byte_count(obj));
    REQUIRE(is_zeroed(m, obj), "a new object of %zu slots and %zu bytes was not zeroed", refs,
            bytes);
}

static void shapes(trial *t) {
    static const size_t refs[] = {0, 1, 2, 15, 1022, 1023, 1024, 2046, 2047, 2048, 5000};
    static const size_t bytes[] = {0, 1, 8, 9, 4088, 8184, 8185, 16368, 16376, 16384, 70000};
    gc_mutator *m = open_heap(t, "heap=64M");
    ROOTS(m, kept, 2 * COUNT(refs) * COUNT(bytes));
    for (size_t i = 0; i < COUNT(kept); i++) {
        size_t r = refs[i / 2 % COUNT(refs)], b = bytes[i / 2 / COUNT(refs)];
        kept[i] = i % 2 ? gc_alloc_pinned(m, (uint8_t)i, r, b) : gc_alloc(m, (uint8_t)i, r, b);
        require_fresh(m, kept[i], (uint8_t)i, r, b);
        for (size_t slot = 0; slot < r; slot++) gc_init(m, kept[i], slot, immediate((int64_t)i));
        pattern_fill(kept[i], i);
    }
    for (size_t i = 0; i < COUNT(kept); i++) {
        size_t r = refs[i / 2 % COUNT(refs)];
        REQUIRE(gc_ref_count(kept[i]) == r && pattern_intact(kept[i], i, SIZE_MAX) &&
                    (!r || gc_load(m, kept[i], r - 1) == immediate((int64_t)i)),
                "an object of %zu slots was overwritten by one allocated after it", r);
    }
}

static void every_small_size(trial *t) {
    gc_mutator *m = open_heap(t, "heap=64M");
    ROOTS(m, kept, 1100);
    for (size_t i = 0; i < COUNT(kept); i++) {
        kept[i] = gc_alloc(m, (uint8_t)i, i % 3, 8 * (i + 1));
        require_fresh(m, kept[i], (uint8_t)i, i % 3, 8 * (i + 1));
        pattern_fill(kept[i], scramble(i + 1));
    }
    for (size_t i = 0; i < COUNT(kept); i++) require_node(kept[i], i, "a new object");
}

static void huge_requests(trial *t) {
    static const size_t requests[][2] = {
        {SIZE_MAX, 0},        {0, SIZE_MAX},         {SIZE_MAX, SIZE_MAX},
        {SIZE_MAX / 8, 0},    {SIZE_MAX / 8 + 1, 0}, {SIZE_MAX / 8 + 2, 8},
        {0, SIZE_MAX - 7},    {1, SIZE_MAX - 15},    {SIZE_MAX / 16, SIZE_MAX / 2 + 9},
        {0, SIZE_MAX - 4095}, {(size_t)1 << 58, 0},  {0, (size_t)1 << 62},
    };
    gc_mutator *m = open_heap(t, "heap=8M");
    for (size_t i = 0; i < COUNT(requests); i++) {
        size_t refs = requests[i][0], bytes = requests[i][1];
        REQUIRE(!gc_alloc(m, 0, refs, bytes) && !gc_alloc_pinned(m, 0, refs, bytes),
                "an object of %zu slots and %zu bytes was granted", refs, bytes);
        REQUIRE(bytes < SIZE_MAX / 8 || !gc_fixed_alloc(m, bytes),
                "%zu bytes of fixed memory were granted", bytes);
    }
    gc_stats stats = gc_get_stats(m);
    REQUIRE(!stats.collections, "a request that can never fit set off a collection");
    REQUIRE(!stats.allocated_bytes, "failed allocations were counted");
    require_node(node(m, 1), 1, "an object allocated after a refusal");
}

static void counting(trial *t) {
    gc_mutator *m = open_heap(t, "heap=64M");
    uint64_t total = 0;
    for (size_t i = 0; i < 400; i++) {
        size_t refs = rng_below(&t->random, i % 50 ? 6 : 3000), bytes = rng_below(&t->random, 90);
        gc_request_begin(m);
        gc_ref obj = i % 7 ? gc_alloc(m, 0, refs, bytes) : gc_alloc_pinned(m, 0, refs, bytes);
        gc_request_end(m);
        require_fresh(m, obj, 0, refs, bytes);
        gc_discard(m, obj);
        total += counted_size(refs, bytes);
        if (i % 3) continue;
        gc_fixed_free(m, gc_fixed_alloc(m, 100));
        uint64_t counted = gc_get_stats(m).allocated_bytes;
        REQUIRE(counted == total,
                "%" PRIu64 " bytes were allocated, but gc_get_stats says %" PRIu64, total, counted);
    }
}

static void require_refused(const char *options, const char *named) {
    char error[512] = "";
    REQUIRE(!gc_heap_create(options, error, sizeof error), "the options %s were accepted", options);
    REQUIRE(strstr(error, named), "the error for %s does not name %s: %s", options, named, error);
}

static void options(trial *t) {
    char error[512];
    unsetenv("GCLAB_OPTIONS");
    require_refused("no-such-option=1", "no-such-option");
    require_refused("heap=plenty", "plenty");
    require_refused("heap=8M,initial-heap=16M", "initial-heap");
    require_refused("threads=imaginary", "imaginary");
    setenv("GCLAB_OPTIONS", "unread=1", 1);
    require_refused("heap=8M", "unread");
    setenv("GCLAB_OPTIONS", "heap=1M,heap=32.5MiB", 1);
    t->heap = gc_heap_create("heap=2m", error, sizeof error);
    REQUIRE(t->heap, "good options were refused: %s", error);
    t->m = gc_attach(t->heap);
    REQUIRE(gc_alloc(t->m, 0, 0, 4 * MIB), "the last heap= of GCLAB_OPTIONS did not win");
    REQUIRE(*gc_collector_name(), "the collector has no name");
}

/* NULL if the collector has declined, which its message must then say by `reason`. */
static gc_heap *create_or_decline(const char *options, const char *reason) {
    char error[512] = "";
    gc_heap *heap = gc_heap_create(options, error, sizeof error);
    REQUIRE(heap ? !*error : strstr(error, reason) && strstr(error, gc_collector_name()),
            "%s was %s, with the message '%s'", options, heap ? "accepted" : "refused", error);
    return heap;
}

static void declined_heaps(trial *t) {
    unsetenv("GCLAB_OPTIONS");
    gc_heap_destroy(create_or_decline("heap=8M,roots=conservative", "roots=conservative"));
    gc_heap_destroy(create_or_decline("heap=8M,threads=user", "threads=user"));
    open_heap(t, "heap=8M,threads=native");
    gc_heap_destroy(create_or_decline("heap=8M", "one heap at a time"));
}

const check_case allocation_cases[] = {
    {"shapes", shapes, 0, "slots and bytes around every limit, pinned or not"},
    {"every-size", every_small_size, 0, "objects of each small size and each tag do not overlap"},
    {"huge-requests", huge_requests, 0, "a size near SIZE_MAX gets NULL at once"},
    {"counting", counting, 0, "allocated_bytes counts objects and nothing else"},
    {"options", options, 0, "bad options are refused by name, and the last one wins"},
    {"declined-heaps", declined_heaps, ADVANCED, "a heap that the collector cannot make says why"},
    {0},
};
