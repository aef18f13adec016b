/* Threads as coroutines, the choice of which runs next, and the clock. */
#include "parts.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    STACK_BYTES = 1 << 20,
    GUARD_BYTES = 1 << 16,
    LONGEST_TURN = 200000,        /* accesses */
    LONGEST_OPERATION = 30000000, /* accesses, by all threads; any longer is a livelock */
    SPIN_REPEATS = 64,            /* lets a short, bounded spin run out */
    SPIN_NS = 20000,              /* so that a spin on the clock soon ends */
    NEAR_NS = 20000000,           /* a machine may stall for this long at any moment */
    START_NS = 1000000000,
};

sim_machine sim;

static int thread_count; /* that have ever been in use */
static sim_thread_set runnable, timed, dozing, rousable;
static uint64_t next_review; /* until this time, no thread will time out or begin to doze */
static uint64_t skipped_ns, tickets, work_at_switch, work_at_progress;
static char *thread_locals; /* the kernel thread's, which each coroutine takes in turn */
static size_t thread_local_bytes;
static char *first_thread_locals;

#define EACH_THREAD(thread, set)                                                                   \
    for (sim_thread_set rest = (set); rest; rest &= rest - 1)                                      \
        for (sim_thread *thread = &sim.threads[__builtin_ctzll(rest)]; thread; thread = NULL)

static int number_of(const sim_thread *thread) { return thread->place.thread; }
static sim_thread_set only(const sim_thread *thread) { return SIM_ONLY(number_of(thread)); }

/* ---- Time ---- */

uint64_t sim_work(void) { return sim.work; }
uint64_t sim_now(void) { return START_NS + skipped_ns + sim.work * sim.settings.access_ns; }

uint64_t sim_time_worked_by(const sim_thread *thread) {
    uint64_t in_this_turn = thread == sim.current ? sim.work - work_at_switch : 0;
    return (thread->work + in_this_turn) * sim.settings.access_ns;
}

sim_clocks sim_read_clocks(void) {
    return (sim_clocks){sim_now(), sim_time_worked_by(sim.current), sim.current->waited_ns,
                        sim.current->turns};
}

uint32_t sim_access_ns(void) { return sim.settings.access_ns; }

static void skip_to(uint64_t time) {
    if (time > sim_now()) skipped_ns += time - sim_now();
}

static void make_runnable(sim_thread *thread) {
    if (thread->state == WAITING && thread->blocker < 0)
        thread->waited_ns += sim_now() - thread->waiting_since;
    thread->state = RUNNABLE;
    runnable |= only(thread);
    timed &= ~only(thread);
    dozing &= ~only(thread);
    rousable &= ~only(thread);
    if (sim.settings.every_access) sim.work_to_interrupt = 0;
}

/* A thread dozes while its deadline is still to come, but near. */
static void expire_deadlines(void) {
    uint64_t now = sim_now();
    next_review = NEVER;
    EACH_THREAD(thread, timed) {
        thread->timed_out = thread->deadline <= now;
        if (thread->timed_out) {
            make_runnable(thread);
            continue;
        }
        if (thread->deadline - now <= NEAR_NS) dozing |= only(thread);
        uint64_t change = thread->deadline - (dozing & only(thread) ? 0 : NEAR_NS);
        if (change < next_review) next_review = change;
    }
}

static void skip_to_first_deadline(void) {
    uint64_t first = NEVER;
    EACH_THREAD(thread, timed) first = thread->deadline < first ? thread->deadline : first;
    if (first == NEVER) sim_end(SIM_DEADLOCK, "a deadlock: every thread waits for another");
    skip_to(first);
}

/* ---- Choosing ---- */

static int next_in_turn(int thread) {
    sim_thread_set later = runnable & ~(SIM_ONLY(thread) | (SIM_ONLY(thread) - 1));
    return __builtin_ctzll(later ? later : runnable);
}

static void switch_to(sim_thread *next) {
    sim_thread *self = sim.current;
    int error = errno;
    if (thread_local_bytes) {
        memcpy(self->thread_locals, thread_locals, thread_local_bytes);
        memcpy(thread_locals, next->thread_locals, thread_local_bytes);
    }
    sim.current = next;
    next->turns++;
    gc_context_switch(&self->context, &next->context);
    errno = error;
}

static void ask_strategy(sim_thread *self, sim_occasion occasion, const void *site) {
    sim_choice choice = {self->place, occasion, site, runnable, dozing, rousable, number_of(self)};
    if (occasion >= SIM_GIVES_WAY) choice.usual = next_in_turn(choice.usual);

    sim_thread *next = &sim.threads[sim.settings.choose(&choice)];
    if (next == self && occasion < SIM_GIVES_WAY) return;
    if (sim.settings.narrates && next != self) sim_tell_switch(&choice, number_of(next));
    if (dozing & only(next)) {
        skip_to(next->deadline);
        expire_deadlines();
    }
    make_runnable(next);
    self->work += sim.work - work_at_switch;
    work_at_switch = sim.work;
    sim.work_to_interrupt = sim.settings.every_access ? 0 : sim.work + LONGEST_TURN;
    if (next != self) switch_to(next);
}

static inline void choose(sim_occasion occasion, const void *site) {
    sim_thread *self = sim.current;
    if (++sim.work - work_at_progress > LONGEST_OPERATION)
        sim_end(SIM_LIVELOCK, "a livelock: no operation has ended in %d million memory accesses",
                LONGEST_OPERATION / 1000000);
    if (!runnable) skip_to_first_deadline();
    self->place.step++;
    if (sim_now() >= next_review) expire_deadlines();
    bool is_alone = (runnable | dozing) == SIM_ONLY(self->place.thread);
    /* Until this thread wakes another, nobody could tell its plain accesses apart. */
    if (is_alone && !timed) sim.work_to_interrupt = work_at_switch + LONGEST_TURN;
    if (!is_alone || occasion >= SIM_GIVES_WAY || sim.settings.asks_when_alone)
        ask_strategy(self, occasion, site);
}

/* How often the thread has come back to one step without anything having changed. */
static uint64_t count_repeats(sim_thread *self, const volatile void *address, const void *site) {
    if (self->changes_seen != sim.changes) {
        self->changes_seen = sim.changes;
        self->idle_steps = self->repeats = 0;
    } else if (site == self->marked_site && address == self->marked_address) {
        return ++self->repeats;
    }
    if (!(self->idle_steps & (self->idle_steps + 1))) {
        self->marked_site = site;
        self->marked_address = address;
    }
    self->idle_steps++;
    return self->repeats;
}

void sim_step(const char *action, const volatile void *address, const void *site) {
    if (!sim.running) return;
    sim_thread *self = sim.current;
    self->action = action;
    uint64_t repeats = count_repeats(self, address, site);
    if (repeats > SPIN_REPEATS) skipped_ns += SPIN_NS;
    bool gives_way = repeats > SPIN_REPEATS || sim.work - work_at_switch >= LONGEST_TURN;
    choose(gives_way ? SIM_GIVES_WAY : repeats > 1 ? SIM_REPEATS : SIM_MAY_GO_ON, site);
    if (sim.settings.narrates && repeats <= 1) sim_tell_step(action, site);
    sim_check_access(address);
}

void sim_give_way(const char *action, const void *site) {
    sim.current->action = action;
    choose(SIM_GIVES_WAY, site);
}

void sim_note_progress(void) { work_at_progress = sim.work; }

void sim_begin_operation(unsigned number) {
    if (!sim.current->place.operation)
        sim.current->steps_before_operations = sim.current->place.step;
    sim.current->place.operation = (uint16_t)number;
    sim.current->place.step = 0;
    sim.changes++;
    sim_note_progress();
    if (sim.settings.narrates) sim_tell_operation(number);
}

/* ---- Waiting ---- */

bool sim_wait(const volatile void *address, uint64_t deadline, bool may_end_early) {
    sim_thread *self = sim.current;
    self->state = WAITING;
    self->waiting_since = sim_now();
    self->awaited = address;
    self->deadline = deadline;
    self->ticket = tickets++;
    self->timed_out = false;
    runnable &= ~only(self);
    if (deadline != NEVER) timed |= only(self);
    next_review = 0;
    if (may_end_early) rousable |= only(self);
    choose(SIM_CANNOT_GO_ON, NULL);
    self->blocker = -1;
    return !self->timed_out;
}

int sim_wake(const volatile void *address, int most) {
    for (int woken = 0;; woken++) {
        sim_thread *first = NULL;
        for (sim_thread *thread = sim.threads; thread < sim.threads + thread_count; thread++)
            if (thread->state == WAITING && thread->awaited == address &&
                (!first || thread->ticket < first->ticket))
                first = thread;
        if (!first || woken == most) return woken;
        make_runnable(first);
    }
}

void sim_await_other_threads(void) {
    while (runnable != only(sim.current)) sim_give_way("the end of the program", CALLER);
}

/* ---- A thread's life ---- */

static void forget(sim_thread *thread) {
    thread->state = UNUSED;
    sim_release(thread->holding);
}

static _Noreturn void end_thread(void *result) {
    sim_thread *self = sim.current;
    self->result = result;
    self->action = "its end";
    self->state = ENDED;
    runnable &= ~only(self);
    sim_wake(self, 1);
    if (self->detached) forget(self);
    choose(SIM_CANNOT_GO_ON, NULL);
    __builtin_unreachable();
}

static void live(void *argument) {
    sim_thread *self = argument;
    end_thread(self->function(self->argument));
}

int __real_mprotect(void *start, size_t bytes, int protection);

/* A thread's own variables lie at the top of its stack, as the C library's do. */
static sim_thread *new_thread(void *(*function)(void *), void *argument) {
    sim_thread *thread = sim.threads;
    while (thread->state != UNUSED)
        if (++thread == sim.threads + SIM_MOST_THREADS)
            sim_end(SIM_SKIPPED, "the simulator runs at most %d threads", SIM_MOST_THREADS);
    char *stack = thread->stack;
    if (!stack) {
        stack = sim_map(STACK_BYTES + thread_local_bytes);
        if (stack == MAP_FAILED) sim_end(SIM_SKIPPED, "the simulator has no memory for a stack");
        __real_mprotect(stack, GUARD_BYTES, PROT_NONE);
        thread_count++;
    }
    /* A thread that takes over a number counts on, so that no two steps have the same name. */
    uint32_t step = thread->place.operation ? thread->steps_before_operations : thread->place.step;
    *thread = (sim_thread){.place = {(uint16_t)(thread - sim.threads), 0, step},
                           .action = "its start",
                           .blocker = -1,
                           .function = function,
                           .argument = argument,
                           .stack = stack,
                           .thread_locals = stack + STACK_BYTES};
    if (thread_local_bytes) memcpy(thread->thread_locals, first_thread_locals, thread_local_bytes);
    gc_context_make(&thread->context, stack, STACK_BYTES, live, thread);
    make_runnable(thread);
    return thread;
}

WRAP(int, pthread_create, pthread_t *id, const pthread_attr_t *attributes,
     void *(*function)(void *), void *argument) {
    sim_step("pthread_create", NULL, CALLER);
    if (sim_refuses("pthread_create")) return EAGAIN;
    int detach_state = PTHREAD_CREATE_JOINABLE;
    if (attributes) pthread_attr_getdetachstate(attributes, &detach_state);
    sim_thread *thread = new_thread(function, argument);
    thread->detached = detach_state == PTHREAD_CREATE_DETACHED;
    thread->holding = sim_acquire(THREAD, (uintptr_t)thread, 1);
    *id = (pthread_t)thread;
    return 0;
}

static sim_thread *joinable(pthread_t id, const char *call) {
    sim_thread *thread = (sim_thread *)id;
    if (id - (pthread_t)sim.threads >= sizeof sim.threads || thread->state == UNUSED ||
        thread->detached)
        sim_end(SIM_FAILED, "%s was given a thread that cannot be joined", call);
    return thread;
}

WRAP(int, pthread_join, pthread_t id, void **result) {
    sim_step("pthread_join", NULL, CALLER);
    sim_thread *thread = joinable(id, "pthread_join");
    while (thread->state != ENDED) {
        sim.current->blocker = number_of(thread);
        sim_wait(thread, NEVER, false);
    }
    if (result) *result = thread->result;
    forget(thread);
    return 0;
}

WRAP(int, pthread_detach, pthread_t id) {
    sim_thread *thread = joinable(id, "pthread_detach");
    thread->detached = true;
    if (thread->state == ENDED) forget(thread);
    return 0;
}

WRAP(void, pthread_exit, void *result) { end_thread(result); }
WRAP(pthread_t, pthread_self, void) { return (pthread_t)sim.current; }

/* ---- The run ---- */

/* The program itself is the first object that is listed. */
static int find_thread_locals(struct dl_phdr_info *program, size_t size, void *data) {
    (void)size, (void)data;
    for (int i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == PT_TLS)
            thread_local_bytes = program->dlpi_phdr[i].p_memsz;
    thread_locals = program->dlpi_tls_data;
    return 1;
}

static void (*whole_program)(void);
static gc_context outside; /* sim_run's */

static void *main_thread(void *argument) {
    (void)argument;
    whole_program();
    if (!sim.settings.reuses_process) sim_end(SIM_PASSED, "%s", "");
    sim.running = false;
    sim.settings.ended();
    gc_context_exit(&sim.current->context, &outside);
}

void sim_run(const sim_settings *settings, void (*program)(void)) {
    if (!settings->reuses_process || sim_save_state()) {
        sim_open_arena();
        sim_catch_crashes();
    }
    sim_limit_processor_time();
    sim.settings = *settings;
    whole_program = program;
    dl_iterate_phdr(find_thread_locals, NULL);
    char initial_values[thread_local_bytes + 1];
    first_thread_locals = initial_values;
    if (thread_local_bytes) memcpy(initial_values, thread_locals, thread_local_bytes);

    gc_context_adopt(&outside);
    sim.current = new_thread(main_thread, NULL);
    sim.work = 0;
    sim.work_to_interrupt = settings->every_access ? 0 : LONGEST_TURN;
    sim.running = true;
    gc_context_switch(&outside, &sim.current->context);
    if (thread_local_bytes) memcpy(thread_locals, initial_values, thread_local_bytes);
    sim_restore_state();
}
