/* Clocks, sleep, processors and descriptors. Nothing here depends on the real machine. */
#include "parts.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* ---- Time ---- */

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time) {
    sim_step("read the clock", NULL, CALLER);
    uint64_t ns = clock == CLOCK_THREAD_CPUTIME_ID    ? sim_time_worked_by(sim.current)
                  : clock < 0                         ? sim_time_worked_by(&sim.threads[~clock])
                  : clock == CLOCK_PROCESS_CPUTIME_ID ? sim.work * sim.settings.access_ns
                                                      : sim_now();
    *time = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}

/* The clock of a given thread has a negative number, as in Linux. */
WRAP(int, pthread_getcpuclockid, pthread_t thread, clockid_t *clock) {
    *clock = ~(clockid_t)((sim_thread *)thread)->place.thread;
    return 0;
}

static uint64_t after(const struct timespec *delay) {
    uint64_t ns = sim_nanoseconds(delay);
    return ns > NEVER - sim_now() ? NEVER : sim_now() + ns;
}

static int sleep_until(uint64_t deadline) {
    sim.current->action = "sleep";
    sim_wait(NULL, deadline, false);
    return 0;
}

WRAP(int, nanosleep, const struct timespec *delay, struct timespec *left) {
    (void)left;
    return sleep_until(after(delay));
}

WRAP(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *time,
     struct timespec *left) {
    (void)clock, (void)left;
    return sleep_until(flags & TIMER_ABSTIME ? sim_nanoseconds(time) : after(time));
}

WRAP(int, usleep, useconds_t delay) { return sleep_until(sim_now() + (uint64_t)delay * 1000); }

WRAP(int, sched_yield, void) {
    sim_give_way("yield", CALLER);
    return 0;
}

/* ---- Processors and signals ---- */

WRAP(int, sched_getaffinity, pid_t process, size_t size, cpu_set_t *set) {
    (void)process;
    CPU_ZERO_S(size, set);
    for (int processor = 0; processor < SIM_PROCESSORS; processor++)
        CPU_SET_S(processor, size, set);
    return 0;
}

WRAP(int, sched_getcpu, void) { return sim.current->place.thread % SIM_PROCESSORS; }

WRAP(long, sysconf, int name) {
    switch (name) {
    case _SC_NPROCESSORS_ONLN:
    case _SC_NPROCESSORS_CONF: return SIM_PROCESSORS;
    case _SC_LEVEL2_CACHE_SIZE: return 1L << 20;
    case _SC_PHYS_PAGES: return (1L << 34) / getpagesize();
    default: return __real_sysconf(name);
    }
}

#define IGNORED(name)                                                                              \
    WRAP(int, name, void) { return 0; }

IGNORED(sched_setaffinity)
IGNORED(pthread_setaffinity_np)
IGNORED(pthread_setschedparam)
IGNORED(pthread_setname_np)
IGNORED(pthread_sigmask)

/* The kernel's own files tell of limits that differ from one machine to the next. */
WRAP(FILE *, fopen, const char *path, const char *mode) {
    if (sim.running && (!strncmp(path, "/proc/", 6) || !strncmp(path, "/sys/", 5)))
        return errno = ENOENT, NULL;
    return __real_fopen(path, mode);
}

/* ---- Descriptors, which are real. Whoever may have made one ready wakes all who poll. ---- */

static const char pollers;

static int opened(int fd) {
    if (fd >= 0) sim_acquire(DESCRIPTOR, (uintptr_t)fd, 1);
    return fd;
}

WRAP(int, eventfd, unsigned count, int flags) {
    return sim_refuses("eventfd") ? (errno = EMFILE, -1) : opened(__real_eventfd(count, flags));
}

WRAP(int, epoll_create1, int flags) {
    return sim_refuses("epoll_create1") ? (errno = EMFILE, -1)
                                        : opened(__real_epoll_create1(flags));
}

WRAP(int, close, int fd) {
    if (sim.running) sim_release_range(DESCRIPTOR, (uintptr_t)fd, 1);
    return __real_close(fd);
}

WRAP(int, eventfd_write, int fd, eventfd_t count) {
    sim_step("eventfd_write", NULL, CALLER);
    sim_wake(&pollers, INT_MAX);
    return __real_eventfd_write(fd, count);
}

WRAP(int, epoll_ctl, int epoll, int command, int fd, void *event) {
    sim_step("epoll_ctl", NULL, CALLER);
    sim_wake(&pollers, INT_MAX);
    return __real_epoll_ctl(epoll, command, fd, event);
}

WRAP(int, ppoll, struct pollfd *wanted, nfds_t count, const struct timespec *patience,
     const sigset_t *mask) {
    sim_step("poll", NULL, CALLER);
    uint64_t deadline = after(patience);
    for (bool in_time = true;; in_time = sim_wait(&pollers, deadline, false)) {
        int ready = __real_ppoll(wanted, count, &(struct timespec){0}, mask);
        if (ready || !in_time) return ready;
    }
}
