#include "tests/unit/parts/leaks.h"
#include "tests/unit/suite.h"

#include <malloc.h>

/* malloc counts the blocks in a thread's cache as in use. That cache has up to 7 of each size, so a
   longer batch shows a leak; and it soon fills, so without a leak some batch shows none. */
enum { BATCH = 8, MOST_BATCHES = 100 };

static size_t bytes_in_use(void) {
    struct mallinfo2 usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

void expect_no_leak(void (*run)(void *), void *argument, size_t allowed) {
    size_t before = 0;
    for (size_t batch = 0; batch < MOST_BATCHES; batch++) {
        before = bytes_in_use();
        for (size_t i = 0; i < BATCH; i++) run(argument);
        if (bytes_in_use() <= before + BATCH * allowed) return;
    }
    fail_msg("each call keeps %zu bytes", (bytes_in_use() - before) / BATCH);
}
