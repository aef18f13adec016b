/* The parts of tracing/ but the work list's own tests, which are in memory.c. */
#include "spaces/cells/cells.h"
#include "tests/unit/parts/bare_heap.h"
#include "tracing/cheney.h"
#include "tracing/grey_set.h"
#include "tracing/markers.h"

MEMORY_TEST(the_grey_loop_takes_no_more_than_it_may_and_loses_nothing) {
    gc_worklist list;
    assert_true(gc_worklist_init(&list, heap, 1));
    for (size_t allowed = 0; allowed <= 100; allowed++) {
        size_t left = allowed, sum = 0;
        for (uintptr_t i = 1; i <= 100; i++) gc_worklist_push(&list, (gc_ref)(8 * i));
        GC_EACH_GREY_GROUP(loop, &list, GC_PREFETCH_DEPTH, left) {
            for (size_t i = 0; i < loop.count; i++, left--) sum += (uintptr_t)loop.ready[i] / 8;
        }
        assert_int_equal(list.count, 100 - allowed);
        for (gc_ref obj; (obj = gc_worklist_pop(&list));) sum += (uintptr_t)obj / 8;
        assert_int_equal(sum, 100 * 101 / 2);
    }
    gc_worklist_destroy(&list);
}

/* ---- The grey set ---- */

enum { MEMBERS = 5000, MEMBER_SPACING = 200 };

static void *add_all_members(void *context) {
    gc_grey_set *set = context;
    for (size_t i = 0; i < MEMBERS; i++) gc_grey_add(set, (gc_ref)(set->base + MEMBER_SPACING * i));
    return NULL;
}

MEMORY_TEST(the_grey_set_gives_each_member_once_whoever_added_it) {
    gc_grey_set set = {0};
    pthread_t rival;
    assert_true(gc_grey_init(&set, heap));
    assert_int_equal(pthread_create(&rival, NULL, add_all_members, &set), 0);
    add_all_members(&set);
    pthread_join(rival, NULL);
    assert_true(gc_grey_holds(&set, (gc_ref)(set.base + MEMBER_SPACING)));
    assert_false(gc_grey_holds(&set, (gc_ref)(set.base + 8)));

    bool seen[MEMBERS] = {false};
    size_t count = 0;
    for (gc_ref obj; (obj = gc_grey_take(&set)); count++) {
        size_t offset = (size_t)((char *)obj - set.base);
        assert_true(offset % MEMBER_SPACING == 0 && !seen[offset / MEMBER_SPACING]);
        seen[offset / MEMBER_SPACING] = true;
        assert_false(gc_grey_holds(&set, obj));
    }
    assert_int_equal(count, MEMBERS);
}

MEMORY_TEST(the_grey_set_still_holds_the_rest_of_a_word_that_it_has_begun_to_give) {
    gc_grey_set set = {0};
    assert_true(gc_grey_init(&set, heap));
    gc_ref first = (gc_ref)set.base;
    gc_grey_add(&set, first + 63);
    for (int i = 0; i < 2; i++) gc_grey_add(&set, first + 1);
    gc_grey_add(&set, first);
    assert_ptr_equal(gc_grey_take(&set), first);
    assert_true(gc_grey_holds(&set, first + 63) && !gc_grey_holds(&set, first + 65));
    gc_grey_take(&set);
    gc_grey_add(&set, first);
    assert_false(gc_grey_holds(&set, first + 64));
}

/* ---- The markers ---- */

static gc_ref trace_cell(const void *cells, gc_marker *marker, gc_ref *slot, bool alone) {
    (void)marker;
    return gc_cells_trace(cells, *slot, alone);
}

static void mark_cells(gc_marker *marker, bool alone) {
    gc_scan_batch((gc_marking){trace_cell, .prefetch = gc_cells_prefetch_colour}, marker->context,
                  marker, alone);
}

/* Node i names nodes 2i and 2i + 1 and the first, so node 0 and no other is unreachable. */
static void mark_a_tree(gc_heap *heap) {
    enum { NODES = 20000 };
    gc_cell_space cells;
    gc_markers team;
    gc_free_lists lists = {0};
    gc_ref *nodes = calloc(NODES, sizeof(gc_ref));
    assert_true(gc_cells_init(&cells, heap) && gc_markers_init(&team, heap, mark_cells, &cells));
    for (size_t i = 0; i < NODES; i++) {
        nodes[i] = write_object(gc_cells_allocate(&cells, &lists, 32, GC_CELL_WHITE, NULL), 32, 3);
        if (i > 1) gc_slots(nodes[i / 2])[i % 2] = nodes[i];
        gc_slots(nodes[i])[2] = nodes[i > 0];
    }
    add_root(heap, nodes[1]);
    gc_cycle cycle = {.heap = heap};
    gc_markers_trace(&team, &cycle, trace_cell, &cells, NULL);

    assert_int_equal(cycle.live.objects, NODES - 1);
    assert_int_equal(cycle.live.bytes, 32 * (NODES - 1));
    for (size_t i = 0; i < NODES; i++) {
        assert_ptr_equal(gc_survivor(heap, nodes[i]), i ? nodes[i] : NULL);
        assert_int_equal(gc_bits(nodes[i]), 0);
    }
    gc_markers_destroy(&team);
    gc_cells_destroy(&cells);
    free(nodes);
}

MEMORY_TEST(two_markers_scan_each_reachable_object_once) { mark_a_tree(heap); }

MEMORY_TEST(so_do_markers_whose_lists_overflow) {
    heap->settings.worklist = 16;
    mark_a_tree(heap);
}

/* ---- The slot log ---- */

static void count_visit(gc_ref *slot, void *visits) { *(size_t *)visits += *slot != NULL; }

MEMORY_TEST(a_slot_log_is_charged_for_what_it_holds) {
    gc_slot_log log = {0};
    gc_slot_buffer own = {0};
    uintptr_t taken[2];
    gc_slot_log_init(&log, heap);
    for (uintptr_t i = 1; i <= 3; i++) GC_VECTOR_PUSH(&own, 8 * i);
    assert_int_equal(heap->budget.charged, 0);
    gc_slot_log_flush(&log, &own);
    assert_true(!own.items && heap->budget.charged == 3 * sizeof(uintptr_t));
    assert_int_equal(gc_slot_log_take(&log, taken, 2), 2);
    assert_true(taken[0] == 16 && taken[1] == 24 && heap->budget.charged == sizeof(uintptr_t));
    gc_slot_log_clear(&log);
    assert_int_equal(heap->budget.charged, 0);
    gc_slot_log_destroy(&log);
}

static void log_entries(gc_slot_log *log, size_t count) {
    gc_slot_buffer own = {0};
    while (own.count < count) GC_VECTOR_PUSH(&own, 8);
    gc_slot_log_flush(log, &own);
}

MEMORY_TEST(a_slot_log_keeps_its_memory_unless_the_heap_has_shrunk_too_far_to_fill_it) {
    gc_slot_log log = {0};
    gc_slot_log_init(&log, heap);
    log_entries(&log, heap->budget.size / 32 / sizeof(uintptr_t));
    assert_false(gc_slot_log_is_long(&log));
    log_entries(&log, 1);
    assert_true(gc_slot_log_is_long(&log));
    gc_slot_log_clear(&log);
    assert_true(log.entries.items && !gc_slot_log_is_long(&log));
    heap->budget.size /= 4;
    gc_slot_log_clear(&log);
    assert_null(log.entries.items);
    gc_slot_log_destroy(&log);
}

TEST(a_remembered_set_yields_the_slots_that_still_hold_objects) {
    uint64_t memory[4];
    gc_ref obj = write_object(memory, sizeof memory, 3), *slots = gc_slots(obj);
    slots[0] = slots[2] = obj;
    slots[1] = (gc_ref)5;
    uintptr_t entries[] = {(uintptr_t)&slots[0], (uintptr_t)&slots[1],
                           (uintptr_t)obj + GC_EVERY_SLOT};
    size_t visits = 0;
    gc_visit_logged_slots(&(gc_slot_buffer){entries, .count = 3}, count_visit, &visits);
    assert_int_equal(visits, 1 + 2);
}

/* ---- Cheney's loop ---- */

typedef struct {
    gc_cheney cheney;
    uint64_t from[300][3], to[1000];
    size_t used_words, requests;
} two_spaces;

/* By turns a run with room for two and a bit, and room for just one. */
static gc_span broken_room(void *context, size_t size, size_t left) {
    two_spaces *spaces = context;
    assert_true(left < size);
    size_t bytes = spaces->requests++ % 2 ? size : 2 * size + 8;
    char *start = (char *)&spaces->to[spaces->used_words];
    spaces->used_words += bytes / 8;
    return (gc_span){start, start + bytes};
}

static void forward(gc_ref *slot, void *cheney) { *slot = gc_cheney_forward(cheney, *slot); }

static size_t count_tree(gc_ref node, const two_spaces *spaces) {
    if (!node) return 0;
    assert_in_range(node, spaces->to, spaces->to + spaces->used_words);
    return 1 + count_tree(gc_slots(node)[0], spaces) + count_tree(gc_slots(node)[1], spaces);
}

TEST(every_copy_is_scanned_however_to_space_is_broken_up) {
    two_spaces spaces = {.cheney = {.find_room = broken_room, .to_space = &spaces}};
    for (size_t i = 1; i < LENGTH(spaces.from); i++) {
        gc_ref node = write_object(spaces.from[i], 24, 2);
        if (i > 1) gc_slots((gc_ref)spaces.from[i / 2])[i % 2] = node;
    }
    gc_ref root = gc_cheney_forward(&spaces.cheney, (gc_ref)spaces.from[1]);
    gc_cheney_scan(&spaces.cheney, forward, &spaces.cheney);
    assert_ptr_equal(gc_cheney_forward(&spaces.cheney, (gc_ref)spaces.from[1]), root);
    assert_int_equal(count_tree(root, &spaces), 299);
    assert_int_equal(spaces.cheney.copied_bytes, 299 * 24);
    gc_cheney_destroy(&spaces.cheney);
}
