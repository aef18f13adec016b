#include "spaces/region/view.h"

static bool line_is_marked(const void *lines, size_t line) {
    return ((const uint8_t *)lines)[line];
}

void gc_view_region(gc_view *view, gc_region *region, const char *kind_of_block) {
    size_t others = 0;
    for (size_t block = 0; block < region->block_count; block++) {
        const char *start = gc_region_block_start(region, block);
        gc_block_state state = region->states[block];
        if (state == GC_NO_BLOCK || state == GC_BLOCK_YOUNG) continue;
        if (!gc_view_first(view, start, start + GC_BLOCK)) {
            others++;
            continue;
        }
        gc_view_row(view, "%s %zu%s", kind_of_block, block,
                    state == GC_BLOCK_SPARSE ? ": sparse, so it is being emptied" : "");
        gc_view_lined_block(view, &(gc_lined_block){start, GC_BLOCK_LINES, GC_LINE, line_is_marked,
                                                    &region->lines[block * GC_BLOCK_LINES]});
    }
    if (others) gc_view_text(view, "%ss with no named object: %zu", kind_of_block, others);
    gc_view_large_space(view, &region->large);
}
