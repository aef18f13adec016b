/* What the kernel says of this process's memory. */
#ifndef TESTS_MAPPINGS_H
#define TESTS_MAPPINGS_H

#include <stdbool.h>

/* Whether the system has memory behind this address. */
bool is_resident(const void *address);
/* One of the VmFlags of proc(5), such as "hg" if huge pages have been asked for. */
bool mapping_has_flag(const void *address, const char *flag);
bool kernel_has_huge_pages(void);

#endif
