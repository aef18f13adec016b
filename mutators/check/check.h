/* The conformance suite. A case is a small program that returns if the collector behaved, and
   otherwise calls fail(). Each runs in a process of its own; `gclab check` drives them. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "support/immediate.h"
#include "support/pattern.h"
#include <gclab/lab.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MILLISECOND UINT64_C(1000000)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF_AT(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

/* ---- Cases ---- */

typedef struct {
    uint64_t seed;
    size_t effort;       /* the percentage of its full size at which a case runs */
    size_t threads;      /* the most that a random program starts */
    const char *scratch; /* a file that the case may write */
    bool heavy;
    rng random;
    gc_heap *heap;
    gc_mutator *m;
} trial;

enum {
    NEEDS_PRECISION = 1, /* it relies on garbage being found, or on the heap's limit */
    NEEDS_EPHEMERONS = 2,
    NEEDS_FINALIZERS = 4,
    HEAVY = 8,     /* too large to repeat, or to run with verify=on */
    RANDOM = 16,   /* each seed is a new program */
    SCENARIO = 32, /* the program is left in the scratch file, to be shrunk */
    ADVANCED = 64, /* not asked of an assignment, or of a folder written for release 1.0 */
};

typedef struct {
    const char *name;
    void (*run)(trial *t);
    unsigned flags;
    const char *summary;
} check_case;

/* One for each stage, ended by an entry with no name. */
extern const check_case allocation_cases[], survival_cases[], reclamation_cases[], scale_cases[],
    cycle_cases[], weak_cases[], thread_cases[], monitor_cases[], random_cases[],
    robustness_cases[], memory_cases[], conservative_cases[], log_cases[];

void random_graphs(trial *t);
void random_steps(trial *t);
void random_weak(trial *t);
void random_turns(trial *t);
void random_everything(trial *t);
void random_threads(trial *t);

void survives_refusal(trial *t);
void fit_one_size(trial *t);
void fit_sparse_survivors(trial *t);
void fit_dense_survivors(trial *t);

void time_slices(trial *t);
void hand_over(trial *t);
void hurried_wake_ups(trial *t);
void many_sleepers(trial *t);
void shared_descriptors(trial *t);
void passed_buffers(trial *t);

/* ---- What cases are written with ---- */

_Noreturn void fail(const char *format, ...) PRINTF_AT(1);
_Noreturn void skip(const char *why);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
/* From here on, a crash of the main thread by too deep a recursion says so. */
void explain_stack_overflow(void);

/* A sanitizer's shadow memory, or an emulator's own, would swamp the figures. */
static inline bool memory_is_measurable(void) { return !SANITIZED && !getenv("GCLAB_EMULATED"); }
/* The figure on this line of /proc/self/status, such as "VmRSS:". */
size_t process_bytes(const char *label);

static inline size_t scaled(const trial *t, size_t full) { return (full * t->effort + 99) / 100; }

/* The options that the seed chooses: the number of workers, and whether to verify. */
const char *seeded_options(const trial *t);
/* Makes the trial's heap, with the seeded options and then these, and attaches to it. */
gc_mutator *open_heap(trial *t, const char *format, ...) PRINTF_AT(2);
void close_heap(trial *t);
void require_conservative_roots(void); /* or else the case is skipped */

typedef struct {
    gc_mutator *m;
    gc_frame frame;
} scoped_frame;
static inline void leave_frame(scoped_frame *scope) { gc_frame_pop(scope->m, &scope->frame); }
/* An array of roots that lasts until the end of the block. */
#define ROOTS(mutator, name, count)                                                                \
    gc_ref name[count] = {NULL};                                                                   \
    __attribute__((cleanup(leave_frame))) scoped_frame name##_scope = {.m = (mutator)};            \
    gc_frame_push(mutator, &name##_scope.frame, name, count)

/* A node is an object whose bytes spell out its identity. Each of these is a safepoint. */
gc_ref node_sized(gc_mutator *m, uint64_t id, size_t refs, size_t bytes);
gc_ref node(gc_mutator *m, uint64_t id); /* NODE_BYTES: two slots and a word */
gc_ref node_pinned(gc_mutator *m, uint64_t id, size_t bytes);
enum { NODE_BYTES = 32 };
/* `what` completes "... was lost or overwritten". */
void require_node(gc_ref obj, uint64_t id, const char *what);

/* Nodes numbered down from length - 1 and linked by slot 0, left in the root `*head`. */
void make_list(gc_mutator *m, gc_ref *head, size_t length);
void require_list(gc_mutator *m, gc_ref head, size_t length, const char *what);
/* Adds objects of this size to the list in `*head` until one does not fit; returns how many did. */
size_t fill_heap(gc_mutator *m, gc_ref *head, size_t size, size_t heap_size);

/* Allocates dirty garbage, checking that it arrives zeroed. */
void churn(gc_mutator *m, size_t bytes);
/* Collects in every way, and reuses what was freed. */
void shake(gc_mutator *m);
/* After a full collection. Checks nothing on a collector that is not precise. */
void require_live(gc_mutator *m, uint64_t objects, const char *when);
static inline bool is_idle(gc_mutator *m) { return !strcmp(gc_phase(m), "idle"); }

gc_thread *spawn(gc_mutator *m, gc_scope scope, gc_thread_main *fn, gc_ref arg, void *data);
/* Runs `fn` on `count` threads of both scopes and joins them. */
void in_parallel(gc_mutator *m, size_t count, gc_thread_main *fn, gc_ref arg, void *data);
/* sem_wait as a blocking call. */
void await(gc_mutator *m, sem_t *semaphore);

#endif
