/* Objects, roots and fixed memory. */
#include "suite.h"

/* On either side of the inline path's limit, and of the counts that fit in a header. */
static const size_t ref_counts[] = {0, 1, 1022, 1023, 1024, 2046, 2047, 2048};
static const size_t byte_counts[] = {0, 1, 8, 9, 8184, 8185, 8 * 2046, 8 * 2046 + 1};

static void check_shape(gc_mutator *m, gc_ref *roots, size_t refs, size_t bytes, bool pinned) {
    static const char zeros[8 * 2048];
    uint8_t tag = (uint8_t)(255 - refs - bytes);
    size_t rounded = (bytes + 7) / 8 * 8;
    uint64_t allocated = gc_get_stats(m).allocated_bytes;
    roots[0] = (pinned ? gc_alloc_pinned : gc_alloc)(m, tag, refs, bytes);
    gc_ref first_address = roots[0];
    assert_int_equal((uintptr_t)gc_bytes(roots[0]) % 8, 0);
    assert_memory_equal(gc_bytes(roots[0]), zeros, rounded);
    for (size_t i = 0; i < refs; i++) assert_null(gc_load(m, roots[0], i));
    memset(gc_bytes(roots[0]), 0xff, rounded);
    if (refs) gc_init(m, roots[0], refs - 1, roots[0]);

    gc_collect(m, GC_FULL);
    assert_int_equal(gc_tag(roots[0]), tag);
    assert_int_equal(gc_ref_count(roots[0]), refs);
    assert_int_equal(gc_byte_count(roots[0]), rounded);
    if (refs) assert_ptr_equal(gc_load(m, roots[0], refs - 1), roots[0]);
    if (pinned) assert_ptr_equal(roots[0], first_address);
    gc_stats stats = gc_get_stats(m);
    assert_int_equal(stats.allocated_bytes - allocated, 8 + 8 * refs + rounded);
    if (GC_PRECISE) assert_int_equal(stats.live_bytes, 8 + 8 * refs + rounded);
}

HEAP_TEST(every_shape_is_zeroed_kept_and_counted, SMALL_HEAP) {
    for (size_t i = 0; i < LENGTH(ref_counts); i++)
        for (size_t j = 0; j < LENGTH(byte_counts); j++)
            for (int pinned = 0; pinned < 2; pinned++)
                check_shape(m, roots, ref_counts[i], byte_counts[j], pinned);
}

HEAP_TEST(words_that_only_look_like_references_keep_nothing_alive, SMALL_HEAP) {
    roots[0] = gc_alloc(m, 0, 8, 8);
    uintptr_t address = (uintptr_t)new_box(m, 0);
    for (size_t low = 1; low < 8; low++) gc_store(m, roots[0], low, (gc_ref)(address | low));
    memcpy(gc_bytes(roots[0]), &address, 8);
    uint64_t live = live_objects(m);
    if (GC_PRECISE) assert_int_equal(live, 1);
    for (size_t low = 1; low < 8; low++)
        assert_int_equal((uintptr_t)gc_load(m, roots[0], low), address | low);
    assert_int_equal(unbox(roots[0]), address);
}

HEAP_TEST(a_frame_may_change_its_slots_and_count, SMALL_HEAP) {
    require_precise();
    gc_ref first[2], second[1];
    gc_frame frame;
    gc_frame_push(m, &frame, first, 0);
    for (; frame.count < 2; frame.count++) first[frame.count] = new_box(m, frame.count);
    assert_int_equal(live_objects(m), 2);
    second[0] = first[1];
    frame.slots = second;
    frame.count = 1;
    assert_int_equal(live_objects(m), 1);
    assert_int_equal(unbox(second[0]), 1);
    gc_frame_pop(m, &frame);
}

HEAP_TEST(popping_a_frame_pops_those_above_it, SMALL_HEAP) {
    require_precise();
    gc_frame frames[3];
    gc_ref slots[3];
    for (size_t i = 0; i < 3; i++) {
        slots[i] = new_box(m, i);
        gc_frame_push(m, &frames[i], &slots[i], 1);
    }
    gc_frame_pop(m, &frames[1]);
    assert_int_equal(live_objects(m), 1);
    gc_frame_pop(m, &frames[0]);
}

HEAP_TEST(a_persistent_root_lasts_until_its_last_release, SMALL_HEAP) {
    require_precise();
    gc_root *all[3];
    for (size_t i = 0; i < 3; i++) all[i] = gc_root_new(m, new_box(m, i));
    gc_root_retain(m, all[1]);
    gc_root_release(m, all[1]);
    assert_int_equal(live_objects(m), 3);
    gc_root_release(m, all[1]);
    assert_int_equal(live_objects(m), 2);
    gc_root_set(m, all[0], NULL);
    assert_int_equal(live_objects(m), 1);
    assert_int_equal(unbox(gc_root_get(m, all[2])), 2);
}

HEAP_TEST(fixed_memory_is_charged_until_freed_and_never_counted, SMALL_HEAP) {
    require_precise();
    const size_t size = 10 << 20;
    char *memory = gc_fixed_alloc(m, size);
    assert_int_equal((uintptr_t)memory % 16, 0);
    memory[size - 1] = 1;
    assert_null(gc_fixed_alloc(m, size));
    assert_int_equal(memory[size - 1], 1);
    gc_fixed_free(m, memory);
    memory = gc_fixed_alloc(m, size);
    assert_int_equal(memory[size - 1], 0);
    assert_int_equal(gc_get_stats(m).allocated_bytes, 0);
}

HEAP_TEST(identity_hashes_are_spread_and_survive_moves, SMALL_HEAP) {
    enum { COUNT = 1000 };
    uint32_t hashes[COUNT];
    size_t buckets[8] = {0};
    roots[0] = gc_alloc(m, 0, COUNT, 0);
    for (size_t i = 0; i < COUNT; i++) {
        roots[1] = new_box(m, i);
        hashes[i] = gc_identity_hash(m, roots[1]);
        buckets[hashes[i] % 8]++;
        if (i % 2) gc_store(m, roots[0], i, roots[1]);
        if (i % 300 == 0) gc_collect(m, GC_MINOR);
    }
    gc_collect(m, GC_FULL);
    for (size_t i = 1; i < COUNT; i += 2)
        assert_int_equal(gc_identity_hash(m, gc_load(m, roots[0], i)), hashes[i]);
    for (size_t i = 0; i < 8; i++) assert_in_range(buckets[i], 40, 250);
}
