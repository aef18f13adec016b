/* A heap: the state of each part of the runtime, and the collector's. Including this file gives a
   collector all that the runtime offers it. */
#ifndef GC_HEAP_H
#define GC_HEAP_H

#include "runtime/allocate.h"
#include "runtime/checked/hooks.h"
#include "runtime/collect.h"
#include "runtime/collector.h"
#include "runtime/handshake.h"
#include "runtime/list.h"
#include "runtime/memory/budget.h"
#include "runtime/memory/chunks.h"
#include "runtime/memory/pages.h"
#include "runtime/monitors/records.h"
#include "runtime/poison.h"
#include "runtime/roots.h"
#include "runtime/safepoint.h"
#include "runtime/show/map.h"
#include "runtime/threads/thread.h"
#include "runtime/verify/verify.h"
#include "runtime/weak/weak.h"

struct gc_heap {
    void *collector;
    gc_settings settings;
    unsigned processors;

    gc_budget budget;
    gc_pages pages;
    gc_chunks chunks;
    _Atomic size_t fixed_bytes;

    gc_world world;
    gc_handshakes handshakes;
    gc_scheduler *scheduler; /* NULL when every thread is a kernel thread */
    gc_stacks stacks;
    gc_spare_buffers buffers;
    gc_monitors monitors;
    gc_roots roots;
    gc_weak weak;

    gc_history history;
    gc_event_log events;
    gc_map *_Atomic map;
    gc_checked_finalizer *checked_finalizers; /* under the lock of `roots` */
};

static inline void *gc_global(gc_heap *heap) { return heap->collector; }
static inline gc_heap *gc_heap_of(gc_mutator *m) { return gc_thread_of(m)->heap; }

/* Over the attached threads, while the world is stopped or its lock is held. */
#define GC_EACH_THREAD(thread, heap)                                                               \
    for (gc_thread *thread = (heap)->world.threads; thread; (thread) = gc_next_thread(thread))

#endif
