/* The verifier's verdicts, word for word, on graphs that are made by hand outside the heap and on a
   collector that only pretends. tests/unit/verify.c damages real objects. */
#include "runtime/inspect/verify/snapshot.h"
#include "runtime/runtime.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/suite.h"

/* In the messages, @ stands for an address. */
#define BEFORE "before collection 1, in phase idle: "
#define AFTER_MINOR "after collection 1 (minor), begun in phase idle: "
#define AFTER_FULL "after collection 1 (full), begun in phase idle: "
#define BOX(tag) "object @ (tag " #tag ", 2 slots, 8 bytes)"
#define THROUGH "; it is reached through "
#define ROOT(slot) "slot " #slot " of thread 1's frame 0 from the top"
#define UNMARKED " is lost: marking has ended without it" THROUGH

#define WILD ((gc_ref)4096)
enum { BOX_WORDS = 4, BOX_BYTES = 32, MOST_OBJECTS = 200 };

/* Each test is a process of its own. */
static gc_heap *heap;
static gc_mutator *m;
static gc_ref *roots;
static gc_snapshot *before;
static gc_collector_type collector;
static uint64_t objects[MOST_OBJECTS + 1][BOX_WORDS]; /* by tag */
static gc_ref survivors[8];                           /* ends with NULL */

static gc_ref at(uint8_t tag) { return (gc_ref)objects[tag]; }

static gc_ref make(uint8_t tag, uint32_t shape, gc_ref first, gc_ref second) {
    at(tag)->word = shape;
    gc_slots(at(tag))[0] = gc_encode(m, first);
    gc_slots(at(tag))[1] = gc_encode(m, second);
    return at(tag);
}

static gc_ref box(uint8_t tag, gc_ref first, gc_ref second) {
    return make(tag, gc_shape(tag, 2, 1), first, second);
}

static gc_ref leaf(uint8_t tag) { return box(tag, NULL, NULL); }

static gc_ref ephemeron(uint8_t tag, gc_ref key, gc_ref value) {
    return make(tag, gc_shape(tag, 0, 2) | GC_SHAPE_EPHEMERON, key, value);
}

static void list_survivors(UNUSED gc_heap *unused, gc_object_visitor *visit, void *context) {
    for (gc_ref *obj = survivors; *obj; obj++) visit(*obj, context);
}

static void begin(void) {
    before = gc_verify_before(heap);
    before->collector = &collector;
}

static void end_minor(void) { gc_verify_after(before, &(gc_cycle){.outcome = GC_FOUND_YOUNG}); }

static void collect_all(gc_cycle cycle) {
    gc_overdraw(&heap->budget, sizeof objects);
    begin();
    gc_verify_after(before, &cycle);
}

static bool is_not_tagged_9(UNUSED gc_heap *unused, gc_ref obj) { return gc_tag(obj) != 9; }
static void mark_all_but_9(void) { gc_verify_marks(heap, is_not_tagged_9); }

static void stage(const void *play) {
    world *w = open_world(SMALL_HEAP);
    heap = w->heap;
    m = w->m;
    roots = w->roots;
    (*(void (*const *)(void))play)();
}

static void hide_addresses(char *text) {
    while ((text = strstr(text, "0x"))) {
        const char *rest = text + 2 + strspn(text + 2, "0123456789abcdef");
        *text++ = '@';
        memmove(text, rest, strlen(rest) + 1);
    }
}

static void expect_verdict(void (*play)(void), const char *message) {
    if (gc_baseline.imprecise) skip();
    child_ending ending = run_in_child(stage, &play);
    char expected[sizeof ending.errors] = "";
    if (message) snprintf(expected, sizeof expected, "gclab: verify: %s\n", message);
    hide_addresses(ending.errors);
    assert_string_equal(ending.errors, expected);
    assert_int_equal(ending.status & 0x7f, message ? SIGABRT : 0);
}

#define VERDICT(name, message)                                                                     \
    static void name(void);                                                                        \
    TEST(the_verifier_##name) { expect_verdict(name, message); }                                   \
    static void name(void)

/* ---- The path from a root ---- */

VERDICT(names_an_older_frame, BEFORE BOX(9) UNMARKED "slot 3 of thread 1's frame 1 from the top") {
    roots[3] = leaf(9);
    gc_frame_push(m, &(gc_frame){0}, (gc_ref[]){leaf(1), WILD}, 1);
    mark_all_but_9();
}

VERDICT(names_a_lock_record, BEFORE BOX(9) UNMARKED "a lock record of thread 1") {
    gc_monitor_enter(m, gc_alloc_pinned(m, 9, 2, 8));
    mark_all_but_9();
}

VERDICT(names_a_persistent_root, BEFORE BOX(9) UNMARKED "a persistent root") {
    gc_root_new(m, gc_alloc_pinned(m, 9, 2, 8));
    mark_all_but_9();
}

VERDICT(names_a_stack, BEFORE BOX(9) UNMARKED "a word of a stack or a register") {
    GC_VECTOR_PUSH(&heap->roots->ambiguous.roots, (gc_ambiguous_root){.object = leaf(9)});
    mark_all_but_9();
}

VERDICT(names_the_queue_of_finalizers,
        AFTER_MINOR BOX(2) " is alive, but the slot now holds @" THROUGH
                           "the queue of finalizers that are due") {
    gc_registration queue[] = {
        {.object = WILD}, {.object = leaf(1)}, {.object = leaf(2)}, {.object = WILD}};
    heap->weak->finalizers.due = (gc_registrations){queue, .count = 3};
    heap->weak->finalizers.next_due = 1;
    begin();
    queue[2].object = (gc_ref)1;
    end_minor();
}

// clang-format off
VERDICT(gives_the_last_six_steps_of_a_long_path,
        BEFORE BOX(9) UNMARKED "slot 1 of " BOX(8) ", from slot 1 of " BOX(7)
        ", from slot 1 of " BOX(6) ", from slot 1 of " BOX(5) ", from slot 1 of " BOX(4)
        ", from slot 1 of " BOX(3) ", from ... from " ROOT(2)) {
    roots[0] = leaf(10);
    for (uint8_t tag = 9; tag > 0; tag--) roots[2] = box(tag, NULL, roots[2]);
    mark_all_but_9();
}

VERDICT(follows_every_ephemeron_that_waited_for_a_key,
        BEFORE BOX(9) UNMARKED "the value of ephemeron @ (tag 1), from " ROOT(0)) {
    roots[0] = ephemeron(1, leaf(4), leaf(9));
    roots[1] = ephemeron(2, at(4), leaf(5));
    roots[2] = box(3, at(4), NULL);
    mark_all_but_9();
}

VERDICT(takes_an_immediate_key_to_be_alive,
        BEFORE BOX(9) UNMARKED "the value of ephemeron @ (tag 1), from " ROOT(0)) {
    roots[0] = ephemeron(1, (gc_ref)1, leaf(9));
    mark_all_but_9();
}
// clang-format on

/* ---- What is no object ---- */

VERDICT(finds_a_wild_pointer_before_the_collection,
        BEFORE "the object at @ is lost: no memory is mapped there" THROUGH ROOT(0)) {
    roots[0] = WILD;
    begin();
}

/* The last word of a page that no other follows. */
static gc_ref last_word_of_a_page(void) {
    size_t page = (size_t)getpagesize();
    char *pages = gc_reserve(2 * page, 0);
    gc_unreserve(pages + page, page);
    return (gc_ref)(pages + page) - 1;
}

VERDICT(finds_an_object_that_ends_outside_memory,
        BEFORE "the object at @ is lost: what is there has an impossible size" THROUGH ROOT(1)) {
    roots[0] = last_word_of_a_page();
    roots[1] = last_word_of_a_page();
    roots[1]->shape = gc_shape(0, 0, 1);
    begin();
}

VERDICT(
    finds_memory_that_the_collection_unmapped,
    AFTER_MINOR BOX(1) " is lost: no memory is mapped there (the slot holds @)" THROUGH ROOT(0)) {
    roots[0] = memcpy(gc_reserve(BOX_BYTES, 0), leaf(1), BOX_BYTES);
    begin();
    gc_unreserve(roots[0], BOX_BYTES);
    end_minor();
}

/* ---- The same graph as before ---- */

VERDICT(finds_another_object_in_its_place,
        AFTER_MINOR BOX(
            1) " is lost: the header there is not its own (the slot holds @)" THROUGH ROOT(0)) {
    roots[0] = leaf(1);
    begin();
    roots[0] = leaf(2);
    end_minor();
}

VERDICT(
    finds_a_change_in_bytes_that_look_like_a_reference,
    AFTER_MINOR BOX(1) " has had its bytes or slots changed (the slot holds @)" THROUGH ROOT(0)) {
    roots[0] = leaf(1);
    objects[1][3] = 16;
    begin();
    objects[1][3] = 32;
    end_minor();
}

static void move_the_first_root(void) {
    roots[0] = leaf(1);
    begin();
    roots[0] = memcpy(at(5), at(1), BOX_BYTES);
    end_minor();
}

VERDICT(
    finds_a_move_that_was_not_declared,
    AFTER_MINOR BOX(1) " was moved by a collector that does not declare `moves` (the slot holds "
                       "@)" THROUGH ROOT(0)) {
    move_the_first_root();
}

VERDICT(finds_a_second_slot_left_behind,
        AFTER_MINOR BOX(1) " is now at @, but the slot holds @" THROUGH ROOT(1)) {
    collector.moves = true;
    roots[1] = at(1);
    move_the_first_root();
}

VERDICT(lets_neighbours_and_the_bytes_of_pinned_objects_change, NULL) {
    roots[0] = leaf(1);
    roots[1] = make(3, gc_shape(3, 2, 1) | GC_SHAPE_PINNED, NULL, NULL);
    begin();
    objects[2][0] = objects[3][3] = 1;
    end_minor();
}

/* ---- Survivors and accounts ---- */

static void keep_1_and_2_but_list(gc_ref first, gc_ref second, gc_ref third) {
    roots[0] = box(1, leaf(2), NULL);
    memcpy(survivors, (gc_ref[]){first, second, third}, 3 * sizeof(gc_ref));
    collector.each_object = list_survivors;
}

VERDICT(finds_a_survivor_listed_twice, AFTER_FULL "object @ is listed twice among the survivors") {
    keep_1_and_2_but_list(at(1), at(2), at(1));
    collect_all((gc_cycle){.outcome = GC_FOUND_MOST});
}

VERDICT(finds_a_survivor_missing_but_lets_garbage_float,
        AFTER_FULL BOX(2) " is lost: the collector does not list it as a survivor" THROUGH
                          "slot 0 of " BOX(1) ", from " ROOT(0)) {
    keep_1_and_2_but_list(at(1), leaf(3), NULL);
    collect_all((gc_cycle){.outcome = GC_FOUND_MOST});
}

VERDICT(finds_garbage_after_an_exact_collection,
        AFTER_FULL "object @ (tag 3) survived, but nothing reaches it") {
    keep_1_and_2_but_list(at(1), at(2), leaf(3));
    collect_all((gc_cycle){.outcome = GC_FOUND_ALL});
}

VERDICT(asks_for_no_list_if_the_marks_were_verified, NULL) {
    keep_1_and_2_but_list(NULL, NULL, NULL);
    gc_cycle cycle = {.heap = heap};
    gc_verify_marked(&cycle, is_not_tagged_9);
    collect_all(cycle);
}

VERDICT(counts_the_ephemerons_left_with_dead_keys,
        AFTER_FULL "2 ephemerons with dead keys were not cleared") {
    roots[0] = box(1, ephemeron(2, leaf(3), WILD), ephemeron(4, at(3), WILD));
    roots[1] = box(5, ephemeron(6, NULL, WILD), ephemeron(7, at(1), NULL));
    roots[2] = ephemeron(8, at(7), NULL);
    collect_all((gc_cycle){.outcome = GC_FOUND_ALL});
}

VERDICT(counts_each_object_of_a_large_graph_once, AFTER_FULL
        "the collector counts 200 live objects of 6408 bytes, but there are 200 of 6400") {
    for (uint8_t tag = 1; tag <= 200; tag++) roots[0] = box(tag, roots[0], at(200 - tag / 2));
    collect_all((gc_cycle){.kind = GC_FULL, .live = {200, 6408}});
}

VERDICT(wants_objects_and_fixed_memory_charged,
        AFTER_FULL "the heap is charged 131 bytes, but holds at least 132") {
    roots[0] = leaf(1);
    heap->fixed.bytes = 100;
    for (size_t charged = 132; charged >= 131; charged--) {
        heap->budget.charged = charged;
        begin();
        gc_verify_after(before, &(gc_cycle){.outcome = GC_FOUND_ALL});
    }
}

static void complain(UNUSED gc_heap *unused) { gc_fatal("verify: an invariant is broken"); }

VERDICT(asks_the_collector_to_check_itself, "an invariant is broken") {
    collector.check = complain;
    begin();
    end_minor();
}

/* ---- Outside a collection ---- */

VERDICT(checks_marks_inside_a_collection, BEFORE BOX(9) UNMARKED ROOT(0)) {
    roots[0] = leaf(9);
    gc_verify_marked(&(gc_cycle){.heap = heap}, is_not_tagged_9);
}

static size_t questions;

static bool is_world_stopped(UNUSED gc_heap *unused, UNUSED gc_ref obj) {
    questions++;
    return heap->world.stopper;
}

VERDICT(stops_the_world_to_check_marking, NULL) {
    roots[0] = box(1, leaf(2), NULL);
    gc_blocking_begin(m);
    gc_verify_marking(heap, is_world_stopped);
    assert_true(questions == 2 && !heap->world.stopper);
}

/* This thread is not blocked, so stopping the world would hang. */
VERDICT(does_nothing_unless_it_is_on, NULL) {
    heap->settings.verify = false;
    roots[0] = WILD;
    gc_verify_after(gc_verify_before(heap), NULL);
    gc_verify_heap(heap, true);
    gc_verify_marking(heap, is_not_tagged_9);
    mark_all_but_9();
}

static void verify_in_every_way(UNUSED void *unused) {
    collect_all((gc_cycle){.outcome = GC_FOUND_ALL});
    gc_verify_heap(heap, false);
    mark_all_but_9();
}

VERDICT(leaks_nothing, NULL) {
    roots[0] = ephemeron(1, leaf(3), NULL);
    roots[1] = box(2, at(3), NULL);
    for (uint8_t tag = 10; tag < 50; tag++) roots[2] = box(tag, roots[2], NULL);
    expect_no_leak(verify_in_every_way, NULL, 0);
}
