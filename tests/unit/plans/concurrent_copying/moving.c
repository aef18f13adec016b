/* Which objects a cycle moves, and what the barriers do meanwhile. */
#include "collectors/concurrent_copying/concurrent_copying.h"
#include "tests/unit/plans/kit.h"

#include <sched.h>
#include <sys/syscall.h>

enum { SIZE = 1024, PER_REGION = GC_REGION / SIZE };

/* Fills regions with objects, of which the first `kept` in each go on the list. */
static void fill_regions(gc_mutator *m, gc_ref *list, size_t regions, size_t kept) {
    for (size_t i = 0; i < regions * PER_REGION; i++) {
        if (i % PER_REGION < kept)
            prepend(m, list, SIZE, SIZE);
        else
            new_sized(m, 0, SIZE);
    }
}

static size_t region_count(gc_mutator *m) { return collector_of(m)->regions.count; }

/* ---- Choosing ---- */

HEAP_TEST(a_cycle_empties_the_regions_that_are_a_quarter_garbage, "heap=8M,verify=on") {
    fill_regions(m, &roots[0], 2, PER_REGION * 7 / 8);
    fill_regions(m, &roots[1], 8, PER_REGION * 3 / 4);
    assert_int_equal(region_count(m), 10);
    gc_ref dense = roots[0], sparse = roots[1];
    gc_collect(m, GC_FULL);
    assert_ptr_equal(roots[0], dense);
    assert_ptr_not_equal(roots[1], sparse);
    assert_int_equal(region_count(m), 2 + 6);

    /* The next cycle has nothing to move, and frees the tables. */
    size_t before = charged(m), tables = collector_of(m)->forwardings.bytes;
    assert_true(tables > 0);
    gc_collect(m, GC_FULL);
    assert_int_equal(charged(m), before - tables);
}

HEAP_TEST(a_fuller_heap_empties_regions_with_less_garbage, "heap=2M") {
    gc_step(m);
    step_through_cycle(m);
    collector_of(m)->pacer.start_room = 0;
    fill_regions(m, &roots[0], 27, PER_REGION * 7 / 8);
    gc_collect(m, GC_FULL);
    assert_true(region_count(m) < 27);
}

LOGGED_TEST(a_cycle_that_would_gain_little_moves_nothing, "heap=16M") {
    fill_regions(m, &roots[0], 16, PER_REGION);
    fill_regions(m, &roots[0], 1, PER_REGION / 2);
    gc_ref head = roots[0];
    step_through_cycle(m);
    assert_ptr_equal(roots[0], head);
    assert_int_equal(pauses(m, "flip"), 0);
    assert_int_equal(pauses(m, "start") + pauses(m, "close") + pauses(m, "release"), 3);
}

HEAP_TEST(evacuate_all_empties_even_a_dense_region, "heap=8M,evacuate=all") {
    fill_regions(m, &roots[0], 1, PER_REGION - 1);
    gc_ref head = roots[0];
    gc_collect(m, GC_FULL);
    assert_ptr_not_equal(roots[0], head);
}

HEAP_TEST(a_step_sweeps_chooses_or_copies_only_a_little, "heap=8M") {
    enum { REGIONS = 10, KEPT = 4 };
    fill_regions(m, &roots[0], REGIONS, KEPT);
    step_to(m, "sweep");
    assert_in_range(step_to(m, "evacuate"), 2 * REGIONS, 2 * REGIONS + 4);
    assert_in_range(step_to(m, "idle"), REGIONS * KEPT, REGIONS * KEPT + 4);
    assert_int_equal(collector_of(m)->step_size, STEP);
}

/* ---- The load barrier ---- */

/* Returns the old address of the box in slot 0 of roots[0], which has yet to be evacuated. */
static gc_ref make_stale_slot(gc_mutator *m, gc_ref *roots) {
    roots[0] = gc_alloc_pinned(m, 0, 1, 0);
    gc_ref box = new_box(m, 42);
    gc_store(m, roots[0], 0, box);
    step_to(m, "evacuate");
    return box;
}

static bool is_stale(gc_mutator *m, gc_ref holder) {
    return gc_cc_colour_of(gc_slots(holder)[0]) != collector_of(m)->colour;
}

HEAP_TEST(a_load_evacuates_and_heals_but_a_peek_does_not, "heap=4M,verify=on") {
    for (int has_buffer = 0; has_buffer < 2; has_buffer++) {
        gc_ref old = make_stale_slot(m, roots);
        gc_ref neighbour = has_buffer ? new_sized(m, 0, CELL) : NULL;
        uint64_t allocated = gc_get_stats(m).allocated_bytes;
        assert_ptr_equal(gc_peek(m, roots[0], 0), old);
        assert_true(is_stale(m, roots[0]));

        gc_ref copy = gc_load(m, roots[0], 0);
        assert_ptr_not_equal(copy, old);
        if (has_buffer) assert_ptr_equal(copy, (char *)neighbour + CELL);
        assert_false(is_stale(m, roots[0]));
        assert_int_equal(gc_get_stats(m).allocated_bytes, allocated);
        make_garbage(m, GC_KIB);
        step_through_cycle(m);
        assert_ptr_equal(gc_load(m, roots[0], 0), copy);
        assert_int_equal(unbox(copy), 42);
    }
}

HEAP_TEST(without_the_load_barrier_a_thread_gets_the_old_copy, "heap=4M,load-barrier=off") {
    gc_ref old = make_stale_slot(m, roots);
    assert_ptr_equal(gc_load(m, roots[0], 0), old);
    assert_true(is_stale(m, roots[0]));
}

HEAP_TEST(healing_a_slot_never_undoes_a_store, "heap=4M") {
    make_stale_slot(m, roots);
    gc_ref word = gc_slots(roots[0])[0];
    gc_store(m, roots[0], 0, roots[0]);
    assert_int_equal(unbox(gc_cc_heal(m, gc_slots(roots[0]), word)), 42);
    assert_ptr_equal(gc_load(m, roots[0], 0), roots[0]);
}

static _Thread_local bool is_loader;
static atomic_bool loader_has_yielded;

/* Stands before the C library's, to tell when the loading thread has begun to wait. */
int sched_yield(void) {
    if (is_loader) loader_has_yielded = true;
    return (int)syscall(SYS_sched_yield);
}

static gc_ref load_first_slot(gc_mutator *m, gc_ref holder, UNUSED void *data) {
    is_loader = true;
    return gc_load(m, holder, 0);
}

LOGGED_TEST(a_load_waits_for_the_thread_that_has_claimed_its_object, "heap=4M") {
    concurrent_copying *c = collector_of(m);
    gc_ref old = make_stale_slot(m, roots);
    gc_forwarding_entry *entry =
        gc_forwarding_entry_of(gc_forwarding_at(&c->forwardings, old), old);
    assert_null(gc_claim(entry, m));
    gc_thread *other = gc_spawn(m, GC_GLOBAL, load_first_slot, roots[0], NULL);
    AWAIT(m, loader_has_yielded);
    assert_true(gc_evacuate_claimed(&c->regions, m, entry, old));
    assert_ptr_equal(gc_join(m, other), *entry);
    assert_int_equal(pauses(m, "copy"), 1);
    step_through_cycle(m);
}

HEAP_TEST(a_thread_with_no_room_for_a_copy_pins_the_object_for_one_cycle,
          "heap=4M,verify=on,evacuate=all") {
    roots[0] = new_box(m, 0);
    gc_ref box = new_box(m, 42);
    gc_store(m, roots[0], 0, box);
    step_to(m, "evacuate");
    gc_overdraw(&gc_heap_of(m)->budget, 4 * GC_MIB);
    assert_ptr_equal(gc_load(m, roots[0], 0), box);
    gc_refund(&gc_heap_of(m)->budget, 4 * GC_MIB);
    step_through_cycle(m);
    assert_ptr_equal(gc_load(m, roots[0], 0), box);
    assert_int_equal(unbox(box), 42);

    gc_collect(m, GC_FULL);
    assert_ptr_not_equal(gc_load(m, roots[0], 0), box);
    assert_int_equal(unbox(gc_load(m, roots[0], 0)), 42);
}

/* Each new box is alone in its region, and makes a cycle evacuate. The array's boxes stay where
   they are until all but one die. */
HEAP_TEST(a_slot_that_is_never_loaded_outlasts_every_colour, "heap=4M,verify=on") {
    enum { BOXES = 4096, KEPT = 1000, COLOURS = 32 };
    for (size_t cycles = COLOURS - 2; cycles <= COLOURS; cycles++) {
        make_boxes(m, &roots[0], BOXES);
        for (size_t i = 0; i < cycles; i++) {
            roots[1] = new_box(m, 0);
            gc_collect(m, GC_FULL);
        }
        for (size_t i = 0; i < BOXES; i++)
            if (i != KEPT) gc_store(m, roots[0], i, NULL);
        gc_collect(m, GC_FULL);
        assert_int_equal(unbox(gc_load(m, roots[0], KEPT)), KEPT);
    }
}

HEAP_TEST(a_thread_that_allocates_alone_leaves_no_gaps, "heap=4M") {
    enum { ODD = 1000 };
    char *first = (char *)new_sized(m, 0, ODD);
    assert_int_equal(gc_buffer_room(m), 4 * GC_MIB / 256 - ODD);
    for (size_t i = 1; i < GC_REGION / ODD; i++)
        assert_ptr_equal(new_sized(m, 0, ODD), first + i * ODD);
}

/* ---- Marking and ephemerons ---- */

LOGGED_TEST(a_pause_leaves_the_marker_what_one_step_cannot_finish, "heap=4M") {
    concurrent_copying *c = collector_of(m);
    prepend(m, &roots[1], 4 * STEP / OBJECT_WORK * 16, 16);
    roots[0] = gc_ephemeron_new(m, 0, roots[1], NULL);
    roots[1] = NULL;
    do gc_step(m);
    while (gc_background_has_work(&c->work));
    roots[1] = gc_ephemeron_key(m, roots[0]);
    assert_int_equal(gc_colour_of(m, roots[1]), GC_GREY);
    gc_step(m);
    assert_int_equal(pauses(m, "close"), 1);
    assert_true(in_phase(m, "mark") && gc_background_has_work(&c->work));
}

HEAP_TEST(ephemerons_are_traced_before_marking_ends, "heap=4M") {
    for (int cycle = 0; cycle < 2; cycle++) {
        roots[0] = new_box(m, 0);
        prepend(m, &roots[1], 10 * CELL, CELL);
        size_t last = gc_watch(m, last_of(m, roots[1]));
        roots[2] = gc_ephemeron_new(m, 0, roots[0], roots[1]);
        roots[1] = NULL;
        step_to(m, "weak");
        assert_int_equal(gc_colour_of(m, gc_watched(m, last)), GC_BLACK);
        step_through_cycle(m);
    }
}

/* The first key is revealed after the marker's own pass over the ephemerons, and its value leads to
   the second. So only the weak phase can find that one alive. */
HEAP_TEST(a_reader_in_the_weak_phase_has_a_doubtful_key_judged, "heap=4M,verify=on") {
    enum { FIRST, SECOND, DEAD, HELD };
    for (int cycle = 0; cycle < 2; cycle++) {
        roots[DEAD] = gc_ephemeron_new(m, 0, new_box(m, 0), NULL);
        roots[HELD] = new_box(m, 2);
        roots[SECOND] = gc_ephemeron_new(m, 0, roots[HELD], NULL);
        prepend(m, &roots[HELD], 3 * CELL, CELL);
        gc_ref key = new_box(m, 1);
        roots[FIRST] = gc_ephemeron_new(m, 0, key, roots[HELD]);
        roots[HELD] = NULL;
        do gc_step(m);
        while (gc_background_has_work(&collector_of(m)->work));
        roots[HELD] = gc_ephemeron_key(m, roots[FIRST]);
        step_to(m, "weak");

        assert_ptr_equal(gc_ephemeron_key(m, roots[FIRST]), roots[HELD]);
        assert_false(collector_of(m)->keys_are_judged);
        assert_non_null(gc_ephemeron_key(m, roots[SECOND]));
        assert_null(gc_ephemeron_key(m, roots[DEAD]));
        step_through_cycle(m);
    }
}

static void note_number(UNUSED gc_mutator *m, gc_ref obj, void *number) {
    *(uint64_t *)number = unbox(obj);
}

HEAP_TEST(a_finalizer_from_just_before_the_flip_follows_its_object, "heap=4M,evacuate=all") {
    roots[0] = new_box(m, 0);
    step_to(m, "sweep");
    while (gc_background_has_work(&collector_of(m)->work)) gc_step(m);
    static uint64_t finalized;
    gc_finalize(m, roots[0], note_number, &finalized, false);
    step_through_cycle(m);
    *(uint64_t *)gc_bytes(roots[0]) = 42;
    gc_collect(m, GC_FULL);
    gc_await_finalizers(m);
    assert_int_equal(finalized, 0);
    roots[0] = NULL;
    gc_collect(m, GC_FULL);
    gc_await_finalizers(m);
    assert_int_equal(finalized, 42);
}

/* ---- verify=on ---- */

static void damage_in(const void *phase) {
    world *w = open_world("heap=4M,verify=on");
    w->roots[0] = gc_alloc_pinned(w->m, 0, 1, 0);
    w->roots[1] = new_box(w->m, 0);
    step_to(w->m, phase);
    gc_ref victim = gc_alloc_pinned(w->m, 0, 0, 8);
    gc_store(w->m, w->roots[0], 0, victim);
    gc_poison(victim, 16);
    step_to(w->m, strcmp(phase, "idle") ? "evacuate" : "mark");
}

TEST(verify_looks_at_the_heap_as_marking_and_evacuation_begin) {
    expect_of_child(damage_in, "idle", "is lost");
    expect_of_child(damage_in, "sweep", "is lost");
}
