/* For the views of the collectors that have a mark-region space. */
#ifndef GC_REGION_VIEW_H
#define GC_REGION_VIEW_H

#include "spaces/region/region.h"
#include "spaces/view.h"

/* The blocks that hold a named object and are not young; then the large objects. */
void gc_view_region(gc_view *view, gc_region *region, const char *kind_of_block, bool with_lines);

#endif
