/* What library/threads.scm builds SRFI 18 from: gc_spawn and the monitors. */
#include "primitive.h"

PRIMITIVE(state, "%state", "k") { return t->roots[size_of(args[0])]; }

PRIMITIVE(set_state, "%set-state!", "kx") {
    t->roots[size_of(args[0])] = args[1];
    return UNSPECIFIED;
}

static gc_ref thread_main(gc_mutator *m, gc_ref record, void *machine) {
    Thread *t = thread_new(m, machine);
    t->shared = true;
    thread_run(t, SLOT_ON_START, record);
    thread_free(t);
    return NULL;
}

/* Nobody joins it: any number of threads may wait on its record instead. */
PRIMITIVE(spawn, "%spawn", "x") {
    t->shared = true;
    gc_thread *thread = gc_spawn(t->m, GC_LOCAL, thread_main, args[0], t->machine);
    if (thread) gc_thread_detach(t->m, thread);
    return boolean(thread);
}

PRIMITIVE(yield, "thread-yield!", "") {
    gc_yield(t->m);
    return UNSPECIFIED;
}

PRIMITIVE(enter, "%enter", "x") {
    gc_monitor_enter(t->m, args[0]);
    t->monitors_held++;
    return UNSPECIFIED;
}

PRIMITIVE(leave, "%leave", "x") {
    gc_monitor_exit(t->m, args[0]);
    t->monitors_held--;
    return UNSPECIFIED;
}

/* (%wait object seconds): false if the time ran out. `seconds` is a flonum, or #f for ever. */
PRIMITIVE(wait, "%wait", "xx") {
    double ns = args[1] == FALSE ? 0x1p64 : 1e9 * flonum_of(args[1]);
    uint64_t timeout = ns >= 0x1p62 ? GC_FOREVER : ns > 0 ? (uint64_t)ns : 0;
    return boolean(gc_monitor_wait(t->m, args[0], timeout) == GC_OK);
}

PRIMITIVE(notify, "%notify", "x") {
    gc_monitor_notify(t->m, args[0]);
    return UNSPECIFIED;
}

PRIMITIVE(notify_all, "%notify-all", "x") {
    gc_monitor_notify_all(t->m, args[0]);
    return UNSPECIFIED;
}

PRIMITIVE(allow_termination, "%allow-termination!", "") {
    atomic_store(&t->machine->terminating, true);
    return UNSPECIFIED;
}
