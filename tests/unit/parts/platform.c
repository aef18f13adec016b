/* What the runtime asks of Linux. */
#include "runtime/base/platform.h"
#include "runtime/base/signals.h"
#include "tests/unit/parts/mappings.h"
#include "tests/unit/suite.h"

#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>

static void die(UNUSED const void *unused) { gc_fatal("%d %s", 3, "reasons"); }

TEST(a_fatal_error_is_one_line_and_an_abort) { expect_of_child(die, NULL, "gclab: 3 reasons\n"); }

static void ask_for_too_much(UNUSED const void *unused) { gc_must_calloc(SIZE_MAX / 4, 1); }

TEST(the_runtime_does_not_go_on_without_mallocs_memory) {
    expect_of_child(ask_for_too_much, NULL, "malloc has failed the runtime");
}

TEST(aligned_memory_is_whole_cache_lines_of_zeros) {
    static const char zeros[128];
    char *memory = gc_must_calloc_aligned(65);
    assert_int_equal((uintptr_t)memory % 64, 0);
    assert_true(malloc_usable_size(memory) >= 128);
    assert_memory_equal(memory, zeros, 128);
    free(memory);
}

TEST(a_line_is_found_by_its_prefix_and_must_fit) {
    int file = memfd_create("lines", MFD_CLOEXEC);
    char path[32], line[5];
    dprintf(file, "one 1\nfour 1234\nfive 12345\nfour again\n");
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    assert_true(gc_read_line(path, "four ", line, sizeof line));
    assert_string_equal(line, "1234");
    assert_false(gc_read_line(path, "five ", line, sizeof line));
    assert_false(gc_read_line(path, "six ", line, sizeof line));
    close(file);
    assert_false(gc_read_line(path, "", line, sizeof line));
}

/* ---- Address space ---- */

static size_t mapped_kib(void) {
    char line[64];
    gc_read_line("/proc/self/status", "VmSize:", line, sizeof line);
    return strtoull(line, NULL, 10);
}

/* In a child, where no other thread maps anything. The kernel aligns to a huge page by itself. */
static void reserve_aligned(UNUSED const void *unused) {
    const size_t alignment = 64 * GC_MIB, page = (size_t)getpagesize();
    for (int i = 0; i < 3; i++) {
        mapped_kib(); /* malloc may grow for it once */
        size_t before = mapped_kib();
        char *start = gc_reserve(page + 1, alignment);
        assert_int_equal((uintptr_t)start % alignment, 0);
        assert_int_equal(mapped_kib() - before, 2 * page / GC_KIB);
        start[2 * page - 1] = 1;
        if (i > 0) continue;
        gc_unreserve(start, page + 1);
        assert_int_equal(mapped_kib(), before);
    }
}

TEST(an_aligned_reservation_keeps_none_of_its_padding) {
    expect_of_child(reserve_aligned, NULL, NULL);
    assert_null(gc_reserve((size_t)1 << 62, 0));
}

TEST(reserved_memory_has_small_pages_until_huge_ones_are_asked_for) {
    if (!kernel_has_huge_pages()) skip();
    char *start = gc_reserve(GC_HUGE_PAGE, GC_HUGE_PAGE);
    assert_true(mapping_has_flag(start, "nh"));
    gc_advise_huge_pages(start, GC_HUGE_PAGE, true);
    assert_true(mapping_has_flag(start, "hg"));
    gc_unreserve(start, GC_HUGE_PAGE);
}

TEST(only_whole_pages_are_given_back) {
    size_t page = (size_t)getpagesize();
    char *start = memset(gc_reserve(5 * page, 0), 1, 5 * page);
    gc_decommit(start + 8, 16);
    gc_decommit(start + page - 8, page + 8);
    gc_decommit(start + 2 * page + 8, 3 * page - 16);
    for (size_t i = 0; i < 5; i++) assert_int_equal(is_resident(start + i * page), i % 2 == 0);
    gc_unreserve(start, 5 * page);
}

/* ---- Waiting ---- */

TEST(a_deadline_too_far_off_is_never) {
    uint64_t before = gc_now(), deadline = gc_deadline(5);
    assert_in_range(deadline, before + 5, gc_now() + 5);
    assert_int_equal(gc_deadline(UINT64_MAX - 1), UINT64_MAX);
}

static void ignore_signal(UNUSED int number) {}

static void poll_amid_signals(UNUSED const void *unused) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct pollfd wanted = {ends[0], POLLIN, 0};
    signal(SIGALRM, ignore_signal);
    ualarm(500, 500);
    uint64_t deadline = gc_deadline(3000000);
    assert_false(gc_poll_until(&wanted, 1, deadline));
    assert_true(gc_now() >= deadline);
    ualarm(0, 0);
    assert_int_equal(write(ends[1], "", 1), 1);
    assert_true(gc_poll_until(&wanted, 1, UINT64_MAX));
}

TEST(a_signal_does_not_end_a_wait_for_a_descriptor) {
    expect_of_child(poll_amid_signals, NULL, NULL);
}

/* ---- The runtime's own threads ---- */

static void *read_signal_mask(void *mask) {
    pthread_sigmask(SIG_SETMASK, NULL, mask);
    return NULL;
}

TEST(a_helper_takes_no_signal_but_those_of_its_own_faults) {
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t helpers, before, after;
    pthread_t helper;
    read_signal_mask(&before);
    assert_int_equal(gc_start_helper(&helper, NULL, read_signal_mask, &helpers), 0);
    pthread_join(helper, NULL);
    read_signal_mask(&after);
    for (int number = 1; number < 32; number++) {
        bool is_taken = number == SIGKILL || number == SIGSTOP;
        for (size_t i = 0; i < LENGTH(faults); i++) is_taken |= number == faults[i];
        assert_int_equal(sigismember(&helpers, number), !is_taken);
        assert_int_equal(sigismember(&after, number), sigismember(&before, number));
    }
}

static void *await(void *semaphore) {
    sem_wait(semaphore);
    return NULL;
}

TEST(a_thread_that_is_sent_elsewhere_loses_one_processor_if_it_has_another) {
    sem_t done;
    pthread_t other;
    cpu_set_t own, others;
    sem_init(&done, 0, 0);
    pthread_create(&other, NULL, await, &done);
    gc_send_elsewhere(other);
    pthread_getaffinity_np(other, sizeof others, &others);
    sem_post(&done);
    pthread_join(other, NULL);
    sched_getaffinity(0, sizeof own, &own);
    assert_int_equal(CPU_COUNT(&others), gc_max(1, (size_t)CPU_COUNT(&own) - 1));
}
