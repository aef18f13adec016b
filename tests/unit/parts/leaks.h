/* Finding leaks of malloc's memory, and so of open files too, without a sanitizer. */
#ifndef TESTS_LEAKS_H
#define TESTS_LEAKS_H

#include <stddef.h>

/* Fails if each call of `run` keeps more than `allowed` bytes. It sees only the C library's own
   malloc, and passes where that has been replaced. */
void expect_no_leak(void (*run)(void *), void *argument, size_t allowed);

#endif
