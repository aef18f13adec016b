/* A race that happens every time. A page is made read-only, and the fault of the first write to it
   stands for another thread that gets in just then. An atomic update starts again and sees what the
   rival did, whereas a load and a later store would wipe it out. */
#ifndef TESTS_RIVAL_H
#define TESTS_RIVAL_H

#include <stddef.h>

/* Runs `rival` just before the next write to the page that `address` lies in. */
void before_next_write(const void *address, void (*rival)(void *context), void *context);
/* Fails the test unless that write has come. */
void assert_rival_ran(void);

/* Zeroed memory for a structure of up to 1 MiB, in which a new page starts at `offset`. The next
   call reuses it. */
void *memory_divided_at(size_t offset);

#endif
