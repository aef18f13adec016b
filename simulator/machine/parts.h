/* What the machine's files share. */
#ifndef SIMULATOR_PARTS_H
#define SIMULATOR_PARTS_H

#include "machine.h"
#include "runtime/threads/context.h"

#include <time.h>

/* Defines what the linker calls in place of the C library's `name`, which becomes __real_name.
   rules.mk finds these by their names. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

#define CALLER __builtin_return_address(0)
#define NEVER UINT64_MAX

typedef enum { UNUSED, RUNNABLE, WAITING, ENDED } sim_state;

typedef struct {
    gc_context context;
    sim_state state;
    sim_place place;
    uint32_t steps_before_operations;
    const char *action; /* the step that it is about to take, or waits in */

    const volatile void *awaited;
    uint64_t deadline, ticket; /* waiters are woken in the order of their tickets */
    bool timed_out;
    int blocker; /* the holder of the lock that it waits for, or -1 */

    /* Brent's cycle detection, over the steps since this thread last saw anything change. */
    const volatile void *marked_site, *marked_address;
    uint64_t changes_seen, idle_steps, repeats;

    void *(*function)(void *);
    void *argument, *result;
    bool detached;
    size_t holding;
    char *stack, *thread_locals;
    uint64_t work, waiting_since, waited_ns, turns;
} sim_thread;

typedef struct {
    sim_settings settings;
    bool running;
    sim_thread threads[SIM_MOST_THREADS], *current;
    uint64_t work;
    uint64_t work_to_interrupt; /* a plain access at or after this is a step */
    uint64_t changes;           /* writes to memory outside the writer's stack */
    uint64_t work_at_refusal;   /* 0 until a call has been refused */
} sim_machine;

extern sim_machine sim;

/* ---- threads.c ---- */

/* Comes before anything that another thread could observe. Other threads may run meanwhile. */
void sim_step(const char *action, const volatile void *address, const void *site);
void sim_give_way(const char *action, const void *site);
/* Until sim_wake names the address. False if the deadline came first. */
bool sim_wait(const volatile void *address, uint64_t deadline, bool may_end_early);
int sim_wake(const volatile void *address, int most);
void sim_await_other_threads(void);

uint64_t sim_now(void);
uint64_t sim_time_worked_by(const sim_thread *thread);
static inline uint64_t sim_nanoseconds(const struct timespec *time) {
    uint64_t ns;
    if (!time || __builtin_mul_overflow((uint64_t)time->tv_sec, 1000000000u, &ns)) return NEVER;
    return __builtin_add_overflow(ns, (uint64_t)time->tv_nsec, &ns) ? NEVER : ns;
}

/* ---- allocator.c ---- */

#define SIM_ARENA ((uintptr_t)0x2000000000)
#define SIM_ARENA_BYTES ((size_t)1 << 31)
#define SIM_FIRST_MAPPING (SIM_ARENA + 2 * SIM_ARENA_BYTES)
#define SIM_PRIVATE_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
/* Zeroed memory at the next unused address, or MAP_FAILED. It is not among the run's holdings. */
void *sim_map(size_t bytes);
void sim_open_arena(void);
void sim_clear_arena(void);
void sim_check_arena_access(uintptr_t address);
/* Ends the run if the address is in malloc's memory, but in no block. */
static inline void sim_check_access(const volatile void *address) {
    if ((uintptr_t)address - SIM_ARENA < SIM_ARENA_BYTES)
        sim_check_arena_access((uintptr_t)address);
}

/* ---- resources.c ---- */

typedef enum { MALLOC_BLOCK, MAPPING, THREAD, DESCRIPTOR } sim_resource;
/* Counts a call that can fail, and says whether this one is to. */
bool sim_refuses(const char *call);
/* Returns a number for sim_release. */
size_t sim_acquire(sim_resource kind, uintptr_t start, size_t size);
void sim_release(size_t number);
void sim_release_range(sim_resource kind, uintptr_t start, size_t size);
void sim_drop_holdings(void);

/* ---- reuse.c ---- */

/* Returns whether this is the first run of the process. */
bool sim_save_state(void);
void sim_restore_state(void);
void *sim_map_again(char *start, size_t bytes);
int sim_unmap_for_now(char *start, size_t bytes);
void sim_clear_pages(char *start, size_t bytes);
_Noreturn void sim_refuse_reuse(void);

/* ---- story.c ---- */

enum { SIM_STACK_DEPTH = 16 };
typedef struct {
    void *frames[SIM_STACK_DEPTH];
    int depth;
} sim_stack;

void sim_capture_stack(sim_stack *stack);
void sim_tell_operation(unsigned number);
void sim_tell_step(const char *action, const void *site);
void sim_tell_switch(const sim_choice *choice, int next);
void sim_tell_stack(const char *event, const char *what, const sim_stack *stack);
void sim_catch_crashes(void);
void sim_limit_processor_time(void);

#endif
