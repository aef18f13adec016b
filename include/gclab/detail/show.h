/* GC_SHOW_STEP(event, a, b) tells `gclab show` that this line has just done something. `a` and `b`
   are optional: objects, addresses or numbers. Outside the viewer's build it is nothing at all, and
   they are only checked, not evaluated. docs/viewer.md lists the events. */
#ifndef GCLAB_DETAIL_SHOW_H
#define GCLAB_DETAIL_SHOW_H

void gc_show_step(const char *event, uintptr_t a, uintptr_t b, const char *file, int line);

#define GC_SHOW_STEP(...) GC_SHOW_STEP_OF(__VA_ARGS__, 0, 0, 0)

#ifdef GC_SHOW
#define GC_SHOW_STEP_OF(event, a, b, ...)                                                          \
    gc_show_step(#event, (uintptr_t)(a), (uintptr_t)(b), __FILE__, __LINE__)
#else
#define GC_SHOW_STEP_OF(event, a, b, ...) ((void)(__typeof__((uintptr_t)(a) ^ (uintptr_t)(b)))0)
#endif

#endif
