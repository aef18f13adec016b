#include "tests/unit/parts/rival.h"

#include <sys/mman.h>

#include "runtime/base/platform.h"
#include "tests/unit/suite.h"

static struct {
    void *volatile page;
    void (*rival)(void *context);
    void *context;
    struct sigaction usual;
} trap;

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static void disarm(void) {
    mprotect(trap.page, page_size(), PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &trap.usual, NULL);
    trap.page = NULL;
}

static void on_fault(UNUSED int number) {
    disarm();
    trap.rival(trap.context);
}

void before_next_write(const void *address, void (*rival)(void *context), void *context) {
    trap.page = (void *)((uintptr_t)address / page_size() * page_size());
    trap.rival = rival;
    trap.context = context;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, &trap.usual);
    assert_int_equal(mprotect(trap.page, page_size(), PROT_READ), 0);
}

void assert_rival_ran(void) {
    if (!trap.page) return;
    disarm();
    fail_msg("nothing was written to the page");
}

void *memory_divided_at(size_t offset) {
    static char *halves;
    if (!halves) halves = gc_reserve(2 * GC_MIB, 0);
    gc_decommit(halves, 2 * GC_MIB);
    return halves + GC_MIB - offset;
}
