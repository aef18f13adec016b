#include "tests/unit/parts/toy_trace.h"

toy toys[MOST_TOYS];
gc_weak_tables marker_tables;

static uint64_t memory[2][MOST_TOYS][TOY_BYTES / 8];
static size_t toy_count, grey[MOST_TOYS], grey_count;
static toy_collection running;

void forget_toys(void) {
    gc_free_weak_tables(&marker_tables);
    marker_tables = (gc_weak_tables){0};
    toy_count = grey_count = 0;
}

static gc_ref place(size_t number, unsigned half) { return (gc_ref)memory[half][number]; }

static size_t number_of(gc_ref obj) {
    size_t offset = (size_t)((char *)obj - (char *)memory);
    assert_true(offset < sizeof memory);
    return offset / TOY_BYTES % MOST_TOYS;
}

gc_ref toy_at(size_t number) {
    assert_false(toys[number].is_dead);
    return place(number, toys[number].half);
}

/* ---- The program ---- */

size_t new_toy(bool is_root) {
    toys[toy_count] = (toy){.is_root = is_root};
    write_object(toy_at(toy_count), TOY_BYTES, 2);
    return toy_count++;
}

size_t new_toy_ephemeron(gc_heap *heap, bool is_root, size_t key, size_t value) {
    size_t number = new_toy(is_root);
    gc_ref ephemeron = write_object(toy_at(number), TOY_BYTES, 0);
    gc_slots(ephemeron)[GC_EPHEMERON_KEY] = toy_at(key);
    gc_slots(ephemeron)[GC_EPHEMERON_VALUE] = toy_at(value);
    gc_register_ephemeron(heap, ephemeron);
    return number;
}

void link_toys(size_t from, size_t to) {
    gc_ref *slots = gc_slots(toy_at(from));
    slots[slots[0] != NULL] = toy_at(to);
}

void finalize_toy(gc_heap *heap, size_t number, bool timely) {
    gc_finalizers *finalizers = &heap->weak->finalizers;
    GC_VECTOR_PUSH(&finalizers->registered, (gc_registration){toy_at(number), .timely = timely});
    finalizers->made++;
    finalizers->timely_count += timely;
}

/* ---- The collector ---- */

static bool is_spared(const toy *t) {
    return t->is_old && (running == MINOR_COPY || running == HOLDING);
}

static unsigned next_half(const toy *t) {
    return running == CONCURRENT || is_spared(t) ? t->half : !t->half;
}

static gc_ref survivor(gc_ref obj, UNUSED void *context) {
    size_t number = number_of(obj);
    assert_ptr_equal(obj, toy_at(number));
    toy *t = &toys[number];
    t->queries++;
    return t->is_reached || is_spared(t) ? place(number, next_half(t)) : NULL;
}

static void reach(gc_ref *slot, UNUSED void *context) {
    size_t number = number_of(*slot);
    assert_ptr_equal(*slot, toy_at(number));
    toy *t = &toys[number];
    *slot = place(number, next_half(t));
    if (t->is_reached || is_spared(t)) return;
    t->is_reached = true;
    memmove(*slot, toy_at(number), TOY_BYTES);
    grey[grey_count++] = number;
}

static void finish(void *context) {
    while (grey_count) {
        size_t number = grey[--grey_count];
        gc_visit_range(gc_slots_of(place(number, next_half(&toys[number]))), reach, context);
    }
}

void count_visit(gc_ref *slot, UNUSED void *context) { toys[number_of(*slot)].shown++; }

static void process_tables(gc_heap *heap, const gc_tracer *tracer) {
    if (running != CONCURRENT) {
        (running == HOLDING ? gc_hold_weak : gc_process_weak)(heap, tracer);
        return;
    }
    gc_take_weak_entries(heap, &marker_tables);
    gc_trace_weak_tables(&marker_tables, tracer);
    gc_settle_weak_tables(heap, &marker_tables, tracer);
}

void collect_toys(gc_heap *heap, toy_collection kind) {
    gc_tracer tracer = {survivor, reach, finish, .tabled = count_visit,
                        .young_only = kind == MINOR_COPY || kind == HOLDING};
    running = kind;
    for (size_t i = 0; i < toy_count; i++) toys[i].queries = toys[i].shown = 0;
    for (size_t i = 0; i < toy_count; i++)
        if (toys[i].is_root) reach(&(gc_ref){toy_at(i)}, NULL);
    gc_visit_due_objects(heap, reach, NULL);
    finish(NULL);
    process_tables(heap, &tracer);
    assert_int_equal(grey_count, 0);
    for (toy *t = toys; t < toys + toy_count; t++) {
        t->is_dead |= !t->is_reached && !is_spared(t);
        t->half = next_half(t);
        t->is_old = true;
        t->is_reached = false;
    }
}
