/* A heap that cannot be made: what the program is told, and that nothing is left behind. */
#include "runtime/runtime.h"
#include "suite.h"
#include "tests/unit/parts/leaks.h"

/* Aborts with the message, for expect_of_child. */
static void create_or_abort(const char *options) {
    char error[200] = "";
    if (!gc_heap_create(options, error, sizeof error)) gc_fatal("%s", error);
}

static void create_without_addresses(UNUSED const void *argument) {
    setrlimit(RLIMIT_AS, &(struct rlimit){1024 * GC_MIB, 1024 * GC_MIB});
    create_or_abort("heap=64G");
}

static void create_without_descriptors(UNUSED const void *argument) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    create_or_abort("heap=1M,threads=user");
}

TEST(the_message_tells_what_the_system_has_refused) {
    require_precise();
    expect_of_child(create_without_addresses, NULL, "for such a heap under this ulimit -v or -d");
    expect_of_child(create_without_descriptors, NULL, "threads=user: cannot start the scheduler: ");
}

TEST(a_size_for_the_message_means_nothing_without_a_buffer) {
    assert_null(gc_heap_create("heap=lots", NULL, 200));
}

static void refuse(void *options) { assert_null(gc_heap_create(options, NULL, 0)); }

/* A heap with a log leaves a small notice for its exit handler. */
TEST(a_heap_that_is_refused_early_or_late_leaves_nothing_allocated) {
    require_precise();
    expect_no_leak(refuse, "heap=lots", 0);
    expect_no_leak(refuse, "heap=1M,workers=1,threads=user,events=/dev/null/log", 80);
}
