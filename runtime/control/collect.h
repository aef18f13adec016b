/* What happens around every collection, whoever asked for it. */
#ifndef GC_COLLECT_H
#define GC_COLLECT_H

#include "runtime/core/collector.h"

/* With the world stopped by `m`: flushes the threads, calls the collector, and keeps the books. */
void gc_collect_stopped(gc_mutator *m, gc_cycle *cycle);
/* Its bookkeeping: counts and logs the collection, and resizes the heap. A concurrent collector
   calls this itself, for one cycle at a time and any number of minor collections. */
void gc_record_collection(gc_heap *heap, gc_cycle *cycle);

/* A GC_FULL that the runtime asks for, and not the program. A safepoint. */
void gc_trace_heap(gc_mutator *m);
/* For a collector's `request`: what its trace found, which gc_get_stats tells if the program asked
   for a GC_FULL. */
void gc_report_survivors(gc_mutator *m, gc_collection kind, gc_census live);
/* What `stress` does each time it fires. */
void gc_stress(gc_mutator *m);

#endif
