/* Finding roots: under watermarks, and in words that may be anything. */
#include "mutators/support/random.h"
#include "runtime/observe/counters.h"
#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/leaks.h"

/* ---- Watermarks ---- */

enum { DEEPEST = 700, BASE = 70, SECOND_BASE = 200, SPACING = 64 };

typedef struct {
    gc_thread *thread;
    size_t depth;
    gc_frame frames[DEEPEST];
    gc_ref slots[DEEPEST];
    unsigned scans[DEEPEST]; /* since the frame was last the newest */
    bool is_read[DEEPEST];
} stack;

static bool is_base(size_t depth) { return depth == BASE || depth == SECOND_BASE; }

static void move_to_depth(stack *s, size_t depth) {
    gc_mutator *m = &s->thread->mutator;
    if (depth < s->depth) gc_frame_pop(m, &s->frames[s->depth = depth]);
    if (s->depth) s->scans[s->depth - 1] = 0;
    for (; s->depth < depth; s->depth++) {
        s->slots[s->depth] = (gc_ref)s;
        s->scans[s->depth] = 0;
        if (is_base(s->depth))
            gc_watermark_push(m, &s->frames[s->depth]);
        else
            gc_frame_push(m, &s->frames[s->depth], &s->slots[s->depth], 1);
    }
}

static void note_scan(gc_ref *slot, void *context) {
    stack *s = context;
    assert_false(s->is_read[slot - s->slots]);
    s->is_read[slot - s->slots] = true;
}

/* Returns how many frames above the base it read. */
static size_t scan_for_minor(stack *s, unsigned minors_to_promote) {
    size_t read = 0;
    memset(s->is_read, 0, sizeof s->is_read);
    gc_scan_young_roots(s->thread, minors_to_promote, note_scan, s);
    for (size_t i = 0; i < s->depth; i++) {
        if (is_base(i)) continue;
        assert_true(s->is_read[i] || (i > BASE && s->scans[i] >= minors_to_promote));
        s->scans[i]++;
        read += s->is_read[i] && i > BASE;
    }
    return read;
}

static void wander(gc_heap *heap, unsigned minors_to_promote, size_t moves) {
    static stack s;
    gc_thread thread = {.heap = heap};
    s = (stack){.thread = &thread};
    heap->settings.watermarks = true;
    rng random = rng_new(1, minors_to_promote);
    move_to_depth(&s, DEEPEST);
    for (size_t move = 0; move < moves; move++) {
        scan_for_minor(&s, minors_to_promote);
        /* Small steps end next to a watermark, where a mistake by one frame shows. */
        size_t far = 1 + rng_below(&random, DEEPEST), near = s.depth - gc_min(s.depth - 1, 1);
        move_to_depth(&s, move % 80 < 70 ? near : far);
        if (move % 80 < 75) continue;
        for (unsigned i = 0; i < minors_to_promote; i++) scan_for_minor(&s, minors_to_promote);
        assert_in_range(scan_for_minor(&s, minors_to_promote), 0, 2 * SPACING + 1);
    }
    gc_free_watermarks(&thread);
}

MEMORY_TEST(a_minor_collection_skips_the_frames_that_hold_only_old_objects_and_no_others) {
    for (unsigned minors_to_promote = 1; minors_to_promote <= 3; minors_to_promote++)
        wander(heap, minors_to_promote, 320);
}

static void wander_a_little(void *heap) { wander(heap, 1, 1); }

MEMORY_TEST(watermarks_leave_nothing_behind) { expect_no_leak(wander_a_little, heap, 0); }

static void note_baring(struct gc_checked_thread *is_bare) { *(bool *)is_bare = true; }

MEMORY_TEST(a_checked_thread_has_its_frames_bared_and_gets_no_watermarks) {
    static stack s;
    bool is_bare = false;
    gc_thread thread = {.heap = heap, .checked = (void *)&is_bare, .bare_frames = note_baring};
    s = (stack){.thread = &thread};
    heap->settings.watermarks = true;
    move_to_depth(&s, DEEPEST);
    scan_for_minor(&s, 1);
    assert_true(is_bare && !thread.watermarks);
}

/* ---- Ambiguous roots ---- */

enum { OBJECTS = 6, OBJECT_BYTES = 32, GAP = 16 };

/* A space of objects with gaps between them, and a thread with a few words on its stack. */
typedef struct {
    gc_space space;
    uint64_t memory[OBJECTS][(OBJECT_BYTES + GAP) / 8];
    gc_thread stopper;
    gc_stack_image image;
    gc_counters counters;
} scene;

static gc_ref object_in(gc_space *space, size_t number) {
    return (gc_ref)((scene *)space)->memory[number];
}

static gc_ref holder(gc_space *space, const void *address, gc_ref earlier) {
    assert_true((const char *)earlier <= (const char *)address);
    return object_in(space, (size_t)((const char *)address - space->start) / (OBJECT_BYTES + GAP));
}

static void each_object(gc_space *space, gc_object_visitor *visit, void *context) {
    for (size_t i = 0; i < OBJECTS; i++) visit(object_in(space, i), context);
}

static void count_root(gc_ref *slot, void *counts) { ((unsigned *)counts)[gc_tag(*slot)]++; }

static void expect_roots(gc_heap *heap, const unsigned *expected) {
    unsigned counts[OBJECTS] = {0};
    gc_visit_global_roots(heap, count_root, counts);
    assert_memory_equal(counts, expected, sizeof counts);
}

static uint64_t most_counted(gc_heap *heap, const char *name) {
    gc_counter_id id = gc_declare_counter(heap, name, GC_COUNTER_MAXIMUM, GC_UNIT_COUNT);
    uint64_t most = 0;
    for (size_t i = 0; i < GC_COUNTER_STRIPES; i++)
        most = gc_max(most, heap->counters->stripes[i][id].maximum);
    return most;
}

static void set_scene(scene *s, gc_heap *heap, const gc_space_type *type) {
    *s = (scene){.space = {.start = (char *)s->memory, .size = sizeof s->memory}};
    for (size_t i = 0; i < OBJECTS; i++)
        object_in(&s->space, i)->word = gc_shape((uint8_t)i, 0, OBJECT_BYTES / 8 - 1);
    gc_add_space(heap, &s->space, type, GC_SPACE_OWN);
    gc_thread_of(add_thread(heap, 0))->stack_image = &s->image;
    heap->world.stopper = &s->stopper;
    heap->counters = &s->counters;
    gc_counters_init(heap, NULL);
    heap->settings.events = "counted";
}

static void find_and_release(void *type) {
    static scene s;
    const unsigned none[OBJECTS] = {0}, found[OBJECTS] = {1, 1, 0, 1, 0, 1};
    void *state;
    gc_heap *heap = bare_heap(&state);
    set_scene(&s, heap, type);
#define AT(number, offset) ((uintptr_t)s.memory[number] + (offset))
    const uintptr_t words[] = {AT(5, 0), AT(1, OBJECT_BYTES), 0, AT(3, 9), AT(2, OBJECT_BYTES + 1),
                               AT(0, 0), (uintptr_t)heap,     1, AT(3, 0), AT(4, -1)};
    s.image = (gc_stack_image){.steady = words, .base = words + LENGTH(words)};
    object_in(&s.space, 5)->shape |= GC_SHAPE_PINNED;

    gc_find_ambiguous_roots(heap);
    expect_roots(heap, none);
    heap->settings.roots = GC_ROOTS_CONSERVATIVE;
    for (int collection = 0; collection < 2; collection++) {
        for (int twice = 0; twice < 2; twice++) gc_find_ambiguous_roots(heap);
        expect_roots(heap, found);
        for (size_t i = 0; i < OBJECTS; i++)
            assert_int_equal(gc_is_pinned(object_in(&s.space, i)),
                             i == 5 || (found[i] && gc_collector.moves));
        gc_release_ambiguous_roots(heap);
        expect_roots(heap, none);
        for (size_t i = 0; i < OBJECTS; i++)
            assert_int_equal(gc_is_pinned(object_in(&s.space, i)), i == 5);
    }
    assert_int_equal(most_counted(heap, "ambiguous-roots"), 4);
    assert_int_equal(gc_root_bytes(heap), sizeof(gc_thread) + sizeof words);
    gc_counters_destroy(heap);
    free_bare_heap(&state);
}

TEST(words_that_point_into_or_just_past_objects_pin_them_for_one_collection) {
    expect_no_leak(find_and_release, &(gc_space_type){.holder = holder, .each_object = each_object},
                   0);
    expect_no_leak(find_and_release, &(gc_space_type){.each_object = each_object}, 0);
}
