/* For `gclab show`: the blocks, with their lines. */
#ifdef GC_SHOW
#include "spaces/region/view.h"

void gc_show_memory(gc_view *view, gc_heap *heap) {
    gc_region *region = gc_global(heap);
    gc_view_region(view, region, "block");
    gc_view_worklist(view, &region->markers.all->grey);
}
#endif
