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

/* ---- Blocks of lines ---- */

static bool is_bare(gc_view *view, const gc_lined_block *block, size_t line) {
    const char *start = block->start + line * block->line_size;
    return !gc_view_name(view, start) && !gc_view_first(view, start, start + block->line_size);
}

static void view_objects(gc_view *view, const gc_lined_block *block) {
    const char *at = block->start, *end = at + block->lines * block->line_size;
    for (gc_ref obj; (obj = gc_view_first(view, at, end)); at = (char *)obj + 1) {
        size_t line = (size_t)((char *)obj - block->start) / block->line_size;
        gc_view_object(view, obj, gc_view_format(view, "line %zu", line));
    }
}

/* Lines that are alike and hold no named object share a cell. */
void gc_view_lined_block(gc_view *view, const gc_lined_block *block) {
    view_objects(view, block);
    gc_view_row(view, "its %zu lines of %zu B", block->lines, block->line_size);
    for (size_t first = 0, last; first < block->lines; first = last + 1) {
        bool marked = block->is_marked(block->marks, first), bare = is_bare(view, block, first);
        for (last = first; bare && last + 1 < block->lines && is_bare(view, block, last + 1) &&
                           block->is_marked(block->marks, last + 1) == marked;)
            last++;
        gc_view_cell(view, marked ? GC_VIEW_MARKED : GC_VIEW_FREE,
                     first == last ? gc_view_format(view, "%zu", first)
                                   : gc_view_format(view, "%zu–%zu", first, last),
                     marked ? "marked" : "clear");
    }
}
