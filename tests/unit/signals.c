/* Which threads take signals, and what becomes of a fault. */
#include "spawning.h"

#include <semaphore.h>

static bool is_blocked(int number) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void block(int how, int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, NULL);
}

static gc_ref report_mask(UNUSED gc_mutator *m, gc_ref arg, void *blocked) {
    *(bool *)blocked = is_blocked(SIGUSR2);
    return arg;
}

static void spawn_from_daemon(gc_mutator *m, UNUSED gc_ref obj, void *blocked) {
    spawn_and_join(m, GC_LOCAL, report_mask, blocked);
}

/* One thread keeps the carrier busy, so that it must notice each change by itself. */
TEST(local_threads_have_the_mask_of_the_programs_last_kernel_thread_to_spawn_one) {
    world *w = *state = open_with_fibers("heap=4M,threads=user");
    atomic_bool is_over = false;
    bool blocked[4] = {false};
    gc_thread *busy = gc_spawn(w->m, GC_LOCAL, yield_until, NULL, &is_over);
    for (size_t i = 0; i < 3; i++) {
        block(i % 2 ? SIG_BLOCK : SIG_UNBLOCK, SIGUSR2);
        spawn_and_join(w->m, GC_LOCAL, report_mask, &blocked[i]);
    }
    gc_finalize(w->m, new_box(w->m, 0), spawn_from_daemon, &blocked[3], false);
    is_over = true;
    gc_join(w->m, busy);
    gc_collect(w->m, GC_FULL);
    if (gc_supports(GC_FEATURE_FINALIZERS)) gc_await_finalizers(w->m);
    close_world(state);
    assert_memory_equal(blocked, ((bool[]){false, true, false, false}), sizeof blocked);
}

static gc_ref block_and_hold_back(gc_mutator *m, gc_ref arg, void *go) {
    gc_blocking_begin(m);
    while (sem_wait(go)) continue;
    gc_blocking_end(m);
    return arg;
}

static bool any_carrier_takes_signals(gc_scheduler *scheduler) {
    bool any = false;
    for (gc_carrier *each = scheduler->carriers; each; each = each->next)
        any |= __atomic_load_n(&each->mask_version, __ATOMIC_RELAXED) != 0;
    return any;
}

static gc_ref join_another(gc_mutator *m, UNUSED gc_ref arg, void *thread) {
    return gc_join(m, thread);
}

/* A signal that nobody takes stays pending, and the default action of this one ends the child. */
static void signal_while_carriers_are_idle(UNUSED const void *nothing) {
    enum { JOINS = 20 };
    world *w = open_world("heap=4M,threads=user");
    sem_t go;
    sem_init(&go, 0, 0);
    block(SIG_BLOCK, SIGUSR2);
    gc_thread *last = gc_spawn(w->m, GC_GLOBAL, block_and_hold_back, NULL, &go);
    block(SIG_UNBLOCK, SIGUSR2);
    for (int i = 0; i < JOINS; i++) {
        spawn_and_join(w->m, GC_LOCAL, hand_back, NULL);
        if (any_carrier_takes_signals(w->heap->scheduler)) gc_fatal("the joiner is not alone");
    }
    gc_spawn(w->m, GC_LOCAL, join_another, NULL, last);
    while (w->heap->scheduler->cpus[0]->switches <= JOINS) gc_yield(w->m);
    while (!w->heap->scheduler->idle_count) gc_yield(w->m);
    block(SIG_BLOCK, SIGUSR2);
    kill(getpid(), SIGUSR2);
    sigset_t pending;
    sigpending(&pending);
    if (!sigismember(&pending, SIGUSR2)) gc_fatal("a carrier took the signal");
}

TEST(a_carrier_with_no_thread_to_run_takes_no_signal) {
    if (gc_baseline.native_threads_only) skip();
    expect_of_child(signal_while_carriers_are_idle, NULL, NULL);
}

typedef struct {
    pthread_key_t key;
    sem_t has_gone;
    bool takes_signals, has_signal_stack;
} afterlife;

static void look_back(void *data) {
    afterlife *seen = data;
    stack_t stack;
    sigaltstack(NULL, &stack);
    seen->has_signal_stack = !(stack.ss_flags & SS_DISABLE);
    seen->takes_signals = !is_blocked(SIGUSR2);
    sem_post(&seen->has_gone);
}

static gc_ref look_back_later(UNUSED gc_mutator *m, gc_ref arg, void *seen) {
    pthread_setspecific(((afterlife *)seen)->key, seen);
    return arg;
}

HEAP_TEST(a_kernel_thread_that_has_ended_has_no_part_in_signals, "heap=4M") {
    static afterlife seen;
    sem_init(&seen.has_gone, 0, 0);
    pthread_key_create(&seen.key, look_back);
    spawn_and_join(m, GC_GLOBAL, look_back_later, &seen);
    while (sem_wait(&seen.has_gone)) continue;
    pthread_key_delete(seen.key);
    assert_false(seen.takes_signals);
#ifndef GC_ADDRESS_SANITIZER /* which gives each thread one */
    assert_false(seen.has_signal_stack);
#endif
}

/* ---- Faults ---- */

static void exit_happily(UNUSED int number) { _exit(0); }

static void raise_beside_own_handler(UNUSED const void *nothing) {
    signal(SIGSEGV, exit_happily);
    spawn_and_join(open_world("heap=4M")->m, GC_GLOBAL, hand_back, NULL);
    raise(SIGSEGV);
    _exit(1);
}

TEST(the_programs_own_handler_for_faults_is_kept) {
    expect_of_child(raise_beside_own_handler, NULL, NULL);
}

static gc_ref raise_fault(UNUSED gc_mutator *m, gc_ref arg, UNUSED void *data) {
    raise(SIGSEGV);
    return arg;
}

static void expect_death_by_sent_fault(UNUSED const void *nothing) {
    int status = 0;
    if (!fork()) {
        spawn_and_join(open_world("heap=4M")->m, GC_GLOBAL, raise_fault, NULL);
        _exit(0);
    }
    wait(&status);
    _exit(!WIFSIGNALED(status) || WTERMSIG(status) != SIGSEGV);
}

TEST(a_segmentation_fault_that_is_sent_still_ends_the_process) {
    expect_of_child(expect_death_by_sent_fault, NULL, NULL);
}

static void watch_beside_own_signal_stack(UNUSED const void *nothing) {
    static char own[1 << 16];
    static gc_overflow_watch watch = {.self = &watch};
    stack_t during, after;
    sigaltstack(&(stack_t){.ss_sp = own, .ss_size = sizeof own}, NULL);
    gc_overflow_watch_begin(&watch, NULL);
    sigaltstack(NULL, &during);
    gc_overflow_watch_end(&watch);
    sigaltstack(NULL, &after);
    _exit(during.ss_sp != own || after.ss_sp != own);
}

TEST(a_signal_stack_that_a_thread_already_has_is_kept) {
    expect_of_child(watch_beside_own_signal_stack, NULL, NULL);
}
