/* Rows that the views of several collectors have in common. */
#ifndef GC_SPACES_VIEW_H
#define GC_SPACES_VIEW_H

#include "runtime/show.h"
#include "spaces/blocks.h"
#include "spaces/large.h"
#include "spaces/worklist.h"

/* Nothing if it is empty. */
void gc_view_large_space(gc_view *view, const gc_large_space *space);
/* The blocks that hold a named object. With no `note`, each object has its colour under it. */
void gc_view_blocks(gc_view *view, gc_block_space *space, gc_view_note *note);
void gc_view_worklist(gc_view *view, const gc_worklist *list);

typedef struct {
    const char *start;
    size_t lines, line_size;
    bool (*is_marked)(const void *marks, size_t line);
    const void *marks;
} gc_lined_block;

/* Its named objects, in the row that has been begun, and then a row of its lines. */
void gc_view_lined_block(gc_view *view, const gc_lined_block *block);

#endif
