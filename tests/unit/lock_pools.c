/* Lock records that change hands, run out, or are given back. */
#include "parts/bare_heap.h"
#include "spawning.h"

enum { LARGEST_POOL = 1024, KEPT_RESIDENT = 16 * LARGEST_POOL };

/* Locks new objects, and puts them in front of the list. */
static void lock_more(gc_mutator *m, gc_ref *list, size_t count) {
    while (count--) {
        gc_ref box = new_box(m, count);
        gc_init(m, box, 0, *list);
        gc_monitor_enter(m, *list = box);
    }
}

static void unlock(gc_mutator *m, gc_ref *list, size_t count) {
    for (; count--; *list = gc_load(m, *list, 0))
        assert_int_equal(gc_monitor_exit(m, *list), GC_OK);
}

static void ignore_slot(UNUSED gc_ref *slot, UNUSED void *context) {}

/* The records are each in one pool, and a thread's free ones are all on its list. */
static void expect_sound_pools(gc_mutator *m, size_t held) {
    gc_monitors *monitors = gc_heap_of(m)->monitors;
    const gc_lock_pools *own = &gc_thread_of(m)->locks;
    size_t owned = 0, spare = 0, listed = 0;
    for (const gc_lock_pool *pool = own->pools; pool; pool = pool->next) {
        assert_in_range(pool->count, 1, LARGEST_POOL);
        owned += pool->count;
    }
    for (const gc_lock_pool *pool = monitors->global_pools; pool; pool = pool->next) {
        spare += pool->count;
        for (size_t i = 0; i < pool->count; i++) assert_null(pool->records[i].owner);
    }
    for (const gc_lock_record *record = own->free; record && listed++ <= owned;
         record = record->next)
        assert_true(!record->object && record->owner == gc_thread_of(m));
    assert_int_equal(own->record_count, owned);
    assert_int_equal(monitors->global_records, spare);
    assert_int_equal(monitors->record_count, owned + spare);
    assert_int_equal(listed, owned - held);
}

static void read_roots(gc_mutator *m) {
    gc_visit_locked_objects(gc_thread_of(m), ignore_slot, NULL);
}

HEAP_TEST(a_thread_keeps_a_few_unused_records_and_all_the_pools_that_it_uses, "heap=16M") {
    lock_more(m, roots, 216);
    unlock(m, roots, 216);
    read_roots(m);
    assert_int_equal(gc_thread_of(m)->locks.record_count, 216);

    lock_more(m, &roots[0], 1);
    lock_more(m, &roots[1], 4000);
    lock_more(m, &roots[2], 1);
    unlock(m, &roots[1], 4000);
    read_roots(m);
    expect_sound_pools(m, 2);
    assert_in_range(gc_thread_of(m)->locks.record_count, LARGEST_POOL + 1, LARGEST_POOL + 216);
    lock_more(m, &roots[1], 2000);
    expect_sound_pools(m, 2002);
    unlock(m, &roots[0], 1);
    unlock(m, &roots[2], 1);
}

static size_t resident_records(gc_monitors *monitors) {
    enum { STRIDE = 64 };
    size_t count = 0;
    for (size_t i = 0; i < monitors->record_count; i += STRIDE)
        count += is_resident(&monitors->records[i]);
    return count * STRIDE;
}

HEAP_TEST(only_so_many_spare_records_stay_resident, "heap=16M") {
    enum { RECORDS = KEPT_RESIDENT + 8 * LARGEST_POOL };
    if (getpagesize() > 4096) skip(); /* a pool then covers too few whole pages */
    lock_more(m, roots, RECORDS);
    unlock(m, roots, RECORDS);
    read_roots(m);
    assert_in_range(resident_records(gc_heap_of(m)->monitors), KEPT_RESIDENT,
                    KEPT_RESIDENT + 3 * LARGEST_POOL);
}

static gc_ref enter_twice_and_end(gc_mutator *m, UNUSED gc_ref arg, void *stage) {
    gc_ref box = NULL;
    gc_frame frame;
    gc_frame_push(m, &frame, &box, 1);
    lock_more(m, &box, 1);
    gc_monitor_enter(m, box);
    *(atomic_int *)stage = 1;
    while (*(atomic_int *)stage == 1) gc_yield(m);
    return box;
}

/* This thread's first record is the neighbour of the other's last. */
HEAP_TEST(a_thread_that_ends_releases_its_own_records_and_leaves_them_as_new, "heap=4M") {
    atomic_int stage = 0;
    gc_thread *thread = gc_spawn(m, GC_GLOBAL, enter_twice_and_end, NULL, &stage);
    while (stage == 0) gc_yield(m);
    lock_more(m, roots, 1);
    stage = 2;
    await_end(m, thread);
    assert_null(thread->locks.pools);
    gc_join(m, thread);
    expect_sound_pools(m, 1);
    lock_more(m, roots, 15);
    unlock(m, roots, 16);
    expect_sound_pools(m, 0);
}

static void lock_too_many(UNUSED const void *nothing) {
    world *w = open_world("heap=4M");
    w->heap->monitors->capacity = 108;
    lock_more(w->m, w->roots, 100);
    fputs("a hundred are held; ", stderr);
    lock_more(w->m, w->roots, 1);
}

TEST(running_out_of_lock_records_is_explained) {
    expect_of_child(lock_too_many, NULL,
                    "a hundred are held; gclab: all 100 lock records are in use");
}
