/* What the barrier shades after each handshake, and how readers of ephemerons race the marker. */
#include <sched.h>

#include "collectors/onthefly/onthefly.h"
#include "tests/unit/plans/kit.h"

/* ---- The barrier ---- */

enum { OLD, NEW, COPIED_OVER, COPIED, PROMOTED, VALUES };

/* Overwrites slots of a shared object that no step has scanned. Returns the grey values as bits. */
static unsigned shaded_in(gc_mutator *m, gc_ref *roots, const char *phase) {
    make_boxes(m, &roots[0], VALUES);
    gc_collect(m, GC_FULL);
    step_to(m, phase);
    gc_ref values[VALUES];
    for (size_t i = 0; i < PROMOTED; i++) values[i] = gc_load(m, roots[0], i);
    gc_store(m, roots[0], OLD, values[NEW]);
    gc_copy_slots(m, roots[0], COPIED_OVER, roots[0], COPIED, 1);
    gc_ref young = new_box(m, 0);
    gc_store(m, roots[0], PROMOTED, young);
    gc_collect(m, GC_MINOR);
    values[PROMOTED] = gc_load(m, roots[0], PROMOTED);

    unsigned grey = 0;
    for (size_t i = 0; i < VALUES; i++) grey |= (gc_colour_of(m, values[i]) == GC_GREY) << i;
    step_through_cycle(m);
    return grey;
}

HEAP_TEST(a_store_shades_both_values_until_async_and_then_only_the_old, "heap=4M,verify=on") {
    assert_int_equal(shaded_in(m, roots, "sync1"), (1 << VALUES) - 1);
    assert_int_equal(shaded_in(m, roots, "sync2"), (1 << VALUES) - 1);
    assert_int_equal(shaded_in(m, roots, "async"), 1 << OLD | 1 << COPIED_OVER);
    assert_int_equal(shaded_in(m, roots, "sweep"), 0);
}

HEAP_TEST(the_barrier_is_on_from_the_first_handshake_to_the_sweep, "heap=4M") {
    do {
        gc_step(m);
        bool is_off = in_phase(m, "sweep") || in_phase(m, "idle");
        assert_int_equal(thread_of(m)->barrier.shading, !is_off);
        roots[0] = gc_alloc_pinned(m, 0, 0, 8);
        bool is_white = in_phase(m, "sync1") || in_phase(m, "sync2") || in_phase(m, "idle");
        assert_int_equal(gc_colour_of(m, roots[0]), is_white ? GC_WHITE : GC_BLACK);
    } while (!in_phase(m, "idle"));
}

HEAP_TEST(a_step_sweeps_one_block_or_large_object, "heap=4M,nursery=0") {
    prepend(m, &roots[0], 10 * GC_BLOCK, GC_KIB);
    prepend(m, &roots[0], 5 * GC_BLOCK, GC_BLOCK);
    step_to(m, "sweep");
    assert_int_equal(step_to(m, "idle"), 10 + 5 + 1);
}

HEAP_TEST(the_work_list_grows_with_the_heap, "initial-heap=1M,heap=64M") {
    size_t capacity = collector_of(m)->marker.stack.capacity;
    gc_budget_grow_to(&gc_heap_of(m)->budget, 16 * GC_MIB);
    gc_step(m);
    assert_int_equal(collector_of(m)->marker.stack.capacity, 16 * capacity);
}

/* ---- A thread that acts just before each of its answers ---- */

enum { EPHEMERONS = 8 };

typedef struct {
    atomic_bool is_ready, may_end;
    bool reads;
    char asked_in[100]; /* the phases */
    size_t reads_made, keys_read;
} latecomer;

/* Each read is of another ephemeron, and a key that it gives is stored in that one's place. */
static gc_ref answer_late(gc_mutator *m, gc_ref table, void *data) {
    latecomer *self = data;
    gc_frame frame;
    gc_frame_push(m, &frame, &table, 1);
    for (self->is_ready = true; !self->may_end; sched_yield()) {
        if (!(__atomic_load_n(&m->signals, __ATOMIC_SEQ_CST) & GC_SIGNAL_HANDSHAKE)) continue;
        size_t length = strlen(self->asked_in);
        snprintf(self->asked_in + length, sizeof self->asked_in - length, "%s ", gc_phase(m));
        if (self->reads && in_phase(m, "mark") && self->reads_made < EPHEMERONS) {
            gc_ref key = gc_ephemeron_key(m, gc_load(m, table, self->reads_made));
            self->keys_read += key != NULL;
            gc_store(m, table, self->reads_made++, key);
            if (!key) continue;
        }
        gc_safepoint(m);
    }
    gc_frame_pop(m, &frame);
    return NULL;
}

static void run_cycle_beside(gc_mutator *m, gc_ref table, latecomer *other) {
    gc_thread *thread = gc_spawn(m, GC_GLOBAL, answer_late, table, other);
    AWAIT(m, other->is_ready);
    step_through_cycle(m);
    other->may_end = true;
    gc_join(m, thread);
}

HEAP_TEST(a_cycle_has_three_handshakes_then_one_to_end_marking_and_one_to_sweep, "heap=4M") {
    latecomer other = {0};
    run_cycle_beside(m, NULL, &other);
    assert_string_equal(other.asked_in, "sync1 sync2 async mark sweep ");
}

static void make_dead_keys(gc_mutator *m, gc_ref *roots) {
    roots[0] = gc_alloc(m, 0, EPHEMERONS, 0);
    for (size_t i = 0; i < EPHEMERONS; i++) {
        gc_ref ephemeron = gc_ephemeron_new(m, 0, new_box(m, i), NULL);
        gc_store(m, roots[0], i, ephemeron);
    }
}

LOGGED_TEST(a_weak_read_puts_off_the_end_of_marking_once_and_then_waits, "heap=4M") {
    for (size_t cycle = 1; cycle <= 2; cycle++) {
        make_dead_keys(m, roots);
        latecomer reader = {.reads = true};
        run_cycle_beside(m, roots[0], &reader);
        assert_int_equal(reader.reads_made, 2);
        assert_int_equal(reader.keys_read, 1);
        assert_true(pauses(m, "weak") >= cycle);
        gc_collect(m, GC_FULL);
        assert_int_equal(unbox(gc_load(m, roots[0], 0)), 0);
    }
}

HEAP_TEST(a_weak_read_keeps_its_key_only_until_marking_has_ended, "heap=4M,verify=on") {
    static const char *const phases[] = {"sync1", "async", "mark", "weak", "sweep"};
    for (size_t cycle = 0; cycle < LENGTH(phases); cycle++) {
        make_dead_keys(m, roots);
        roots[1] = new_box(m, 0);
        roots[2] = gc_ephemeron_new(m, 0, roots[1], roots[0]);
        step_to(m, phases[cycle]);
        roots[3] = gc_ephemeron_key(m, gc_load(m, roots[0], 0));
        assert_int_equal(roots[3] != NULL, cycle < 3);
        assert_ptr_equal(gc_ephemeron_value(m, roots[2]), roots[0]);
        step_through_cycle(m);
        assert_ptr_equal(gc_ephemeron_key(m, gc_load(m, roots[0], 0)), roots[3]);
    }
}
