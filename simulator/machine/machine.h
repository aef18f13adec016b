/* A simulated machine, on which the real collector runs one step at a time.

   The collector and the runtime are compiled with -fsanitize=thread, which turns each memory access
   into a call, and linked with this machine in place of ThreadSanitizer. The linker also sends it
   their calls of pthreads, futexes, clocks, malloc and mmap. Every thread is then a coroutine on
   one kernel thread, time is a count of accesses, and addresses are the same in every run. So a run
   is decided by its settings and by the answers of a scheduling strategy, and by nothing else. */
#ifndef SIMULATOR_MACHINE_H
#define SIMULATOR_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SIM_MOST_THREADS = 64, SIM_PROCESSORS = 4 };

typedef uint64_t sim_thread_set;
#define SIM_ONLY(thread) ((sim_thread_set)1 << (thread))

/* How a run ends. Each is also the exit status of its process. */
typedef enum {
    SIM_PASSED = 0,
    SIM_FAILED = 1,
    SIM_REFUSED = 2, /* the heap's options were */
    SIM_SKIPPED = 4,
    SIM_DEADLOCK = 5,
    SIM_LIVELOCK = 6,
    SIM_CRASHED = 7,
    SIM_WASTEFUL = 8, /* right, but it leaks or costs too much */
} sim_verdict;

/* A step, named so that it keeps its name when other operations are taken out of the program. */
typedef struct {
    uint16_t thread;
    uint16_t operation; /* the last that this thread began, or 0 */
    uint32_t step;      /* counted from there */
} sim_place;

typedef enum {
    SIM_MAY_GO_ON, /* to run another thread here is a preemption */
    SIM_REPEATS,   /* the same, but the thread has taken this step before and nothing has changed */
    SIM_GIVES_WAY, /* it yields, spins, or has had a long turn */
    SIM_CANNOT_GO_ON,
} sim_occasion;

/* What a strategy is asked before each step. It answers with a thread of one of the three sets. */
typedef struct {
    sim_place place;
    sim_occasion occasion;
    const void *site; /* in the code */
    sim_thread_set runnable;
    sim_thread_set dozing;   /* their time-outs are near: choosing one moves the clock on */
    sim_thread_set rousable; /* their waits may end for no reason, as POSIX allows */
    int usual;               /* the same thread while it may go on, and else the next in turn */
} sim_choice;

typedef struct {
    int (*choose)(const sim_choice *choice);
    void (*ended)(void);
    uint32_t access_ns;    /* the time that one memory access takes */
    bool every_access;     /* plain accesses are steps too */
    uint32_t refused_call; /* of the calls that ask the system for something, from 1; 0 for none */
    bool keeps_refusing;   /* every later one as well */
    bool narrates;         /* writes the story of the run to standard output */
    bool asks_when_alone;  /* `choose` sees every step, even where no other thread could run */
    bool reuses_process;   /* a run that passes returns, and leaves all variables as they were */
} sim_settings;

/* Runs `program` as thread 0, and ends the process, unless the settings reuse it. */
void sim_run(const sim_settings *settings, void (*program)(void));

/* ---- For the program ---- */

/* Every run ends here, with the message on standard error. It is the place for a breakpoint. */
_Noreturn void sim_end(sim_verdict verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Names the steps that follow. A run in which no operation begins for long is a livelock. */
void sim_begin_operation(unsigned number);
void sim_note_progress(void);
/* Memory accesses so far, with one for every 8 bytes of memset and memcpy. */
uint64_t sim_work(void);

/* In nanoseconds: CLOCK_MONOTONIC, and how long this thread has worked and waited. It does neither
   while it is preempted, or queues for a mutex whose holder may be. Reading them is not a step. */
typedef struct {
    uint64_t now, worked, waited;
    uint64_t turns; /* how often the thread has taken over from another */
} sim_clocks;
sim_clocks sim_read_clocks(void);
uint32_t sim_access_ns(void);

bool sim_has_refused(void);

/* malloc's blocks, and the pages of mappings that have been touched and not given back. */
size_t sim_resident_bytes(void);
/* Lets detached threads finish, and ends the run if the system has not had everything back. */
void sim_require_nothing_held(void);

#endif
