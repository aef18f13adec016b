/* Stage 10. Faults that users of other runtimes have reported. Each case counts work or events, and
   none looks at a clock. */
#include "robustness.h"

const check_case robustness_cases[] = {
    {"signal-masks", signals_stay_with_the_program, ADVANCED | HEAVY,
     "no thread that the runtime or the collector starts takes a signal"},
    {"bad-descriptors", bad_descriptors, 0, "gc_wait_fd returns at once for one that is not open"},
    {"destroyed-heaps", destroyed_heaps, ADVANCED | HEAVY | NEEDS_PRECISION,
     "a destroyed heap gives back all of its address space"},
    {"long-clearing", long_clearing, ADVANCED | HEAVY | NEEDS_PRECISION,
     "collections go on while a huge object, or fixed memory, is cleared"},
    {"weak-reader", weak_reader, ADVANCED | NEEDS_EPHEMERONS | NEEDS_PRECISION,
     "a collection ends although a thread keeps reading weak references to garbage"},
    {"finalizer-flood", finalizer_flood, ADVANCED | HEAVY | NEEDS_FINALIZERS | NEEDS_PRECISION,
     "threads that outrun the finalizers wait for them, and do not collect in vain"},
    {"finalizer-trickle", finalizer_trickle, ADVANCED | HEAVY | NEEDS_FINALIZERS | NEEDS_PRECISION,
     "nor if each collection frees the little that slow finalizers have let go"},
    {"endless-finalizers", endless_finalizers,
     ADVANCED | HEAVY | NEEDS_FINALIZERS | NEEDS_PRECISION,
     "finalizers that register their objects again hold no thread up for ever"},
    {"allocating-finalizers", allocating_finalizers,
     ADVANCED | HEAVY | NEEDS_FINALIZERS | NEEDS_PRECISION,
     "a finalizer can allocate in a heap that is full of finalizable garbage"},
    {"many-roots", many_roots, ADVANCED | HEAVY | NEEDS_PRECISION,
     "collections are rarer with a wide frame, a deep stack, many threads or persistent roots"},
    {"released-locks", released_locks, ADVANCED | HEAVY | NEEDS_PRECISION,
     "a thread gives back the lock records that it no longer needs"},
    {0},
};
