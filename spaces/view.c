#include "spaces/view.h"

void gc_view_large_space(gc_view *view, const gc_large_space *space) {
    if (space->objects) gc_view_row(view, "large and pinned objects, which never move");
    for (gc_large *large = space->objects; large; large = large->next)
        gc_view_object(view, gc_large_object(large), NULL);
}

void gc_view_worklist(gc_view *view, const gc_worklist *list) {
    gc_view_row(view, "work list: grey objects, taken from the right");
    for (size_t i = 0; i < list->count; i++) gc_view_object(view, list->items[i], NULL);
}
