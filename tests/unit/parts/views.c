/* What the viewer is told of the parts that plans share. Only the viewer's build has this code, so
   it is compiled here, against a view that writes everything down. */
#include "spaces/views.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/parts/bare_heap.h"

/* The objects a, b, c and so on, each with one slot. */
static struct gc_object objects[6][2];

struct gc_view {
    gc_heap *heap;
    char text[300];
};

static void say(gc_view *view, const char *words) {
    size_t used = strlen(view->text);
    snprintf(view->text + used, sizeof view->text - used, "%s%s", used ? " " : "", words);
}

/* The last has no name. */
const char *gc_view_name(UNUSED gc_view *view, const void *address) {
    static const char *const names[] = {"a", "b", "c", "d", "e", NULL};
    size_t index = ((uintptr_t)address - (uintptr_t)objects) / sizeof *objects;
    return index < LENGTH(names) ? names[index] : "large";
}

const char *gc_view_slot_name(gc_view *view, const gc_ref *slot) {
    return gc_view_name(view, slot);
}
void gc_view_row(gc_view *view, const char *title, ...) { say(view, title); }
void gc_view_object(gc_view *view, gc_ref obj, UNUSED const char *note) {
    say(view, gc_view_name(view, obj));
}

void gc_view_role(gc_view *view, gc_row_role role) {
    static const char *const roles[] = {
        [GC_ROW_STACK] = "(stack)", [GC_ROW_QUEUE] = "(queue)", [GC_ROW_REMEMBERED] = "(set)"};
    say(view, roles[role]);
}

void gc_view_invariant(gc_view *view, gc_invariant invariant) {
    if (invariant == GC_KEEPS_REMEMBERED_SET) say(view, "(complete)");
}

void gc_view_cell(gc_view *view, UNUSED gc_view_style style, const char *label, const char *note) {
    say(view, label);
    say(view, note);
}

gc_thread *gc_view_thread(gc_view *view, size_t index) {
    return index ? NULL : view->heap->world.threads;
}

static void assert_drawn(gc_view *view, const char *text) {
    assert_string_equal(view->text, text);
    view->text[0] = '\0';
}

MEMORY_TEST(the_large_objects_have_a_row_only_if_there_are_any) {
    gc_view view = {0};
    gc_large_space space;
    gc_large_init(&space, heap);
    gc_view_large_space(&view, &space);
    assert_drawn(&view, "");
    for (int i = 0; i < 2; i++) write_object(gc_large_take(&space, 9000), 9000, 0);
    gc_view_large_space(&view, &space);
    assert_drawn(&view, "large and pinned objects, which never move large large");
    gc_large_destroy(&space);
}

TEST(grey_objects_are_drawn_in_the_order_in_which_they_will_be_taken) {
    gc_view view = {0};
    for (size_t i = 0; i < LENGTH(objects); i++) write_object(objects[i], sizeof *objects, 1);
    gc_cheney queue = {0};
    gc_worklist list = {.items = (gc_ref[]){objects[0], objects[1]}};
    gc_view_queue_or_worklist(&view, &queue, &list);
    assert_drawn(&view, "work list (queue)");
    list.count = 2;
    gc_view_queue_or_worklist(&view, &queue, &list);
    assert_drawn(&view, "work list: grey objects, taken from the right (stack) a b");

    gc_span earlier[] = {{(char *)objects[0], (char *)objects[1]},
                         {(char *)objects[1], (char *)objects[2]}};
    gc_vacated alone = {0};
    gc_forward(&alone.forwarded, objects[4]);
    queue = (gc_cheney){(char *)objects[2], (char *)objects[4], .left_behind = {earlier, 2, 2},
                        .placed_alone = &alone};
    gc_view_queue_or_worklist(&view, &queue, &list);
    assert_drawn(&view, "work list: grey copies, taken from the left (queue) c d b a e");
}

MEMORY_TEST(a_remembered_set_is_drawn_with_what_the_threads_still_hold) {
    gc_view view = {.heap = heap};
    uintptr_t shared[] = {(uintptr_t)objects[0] + GC_EVERY_SLOT, (uintptr_t)gc_slots(objects[5])};
    uintptr_t own[] = {(uintptr_t)gc_slots(objects[1])};
    gc_slot_buffer *buffers = gc_local(add_thread(heap, 2 * sizeof *buffers));
    buffers[1] = (gc_slot_buffer){own, .count = 1};
    gc_view_remembered_set(&view, &(gc_slot_log){.entries = {shared, .count = 2}}, sizeof *buffers);
    assert_drawn(&view, "remembered set: old slots that may name the young (set) (complete) "
                        "a every slot b slot");
}
