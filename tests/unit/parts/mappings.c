#include "tests/unit/parts/mappings.h"
#include "tests/unit/suite.h"

#include <sys/mman.h>

bool is_resident(const void *address) {
    void *page = (void *)((uintptr_t)address & -(uintptr_t)getpagesize());
    unsigned char state;
    return mincore(page, 1, &state) == 0 && state & 1;
}

bool mapping_has_flag(const void *address, const char *flag) {
    FILE *file = fopen("/proc/self/smaps", "re");
    char line[512] = "";
    for (bool is_inside = false; fgets(line, sizeof line, file);) {
        char *dash;
        uintptr_t start = strtoull(line, &dash, 16);
        if (*dash == '-')
            is_inside = (uintptr_t)address - start < strtoull(dash + 1, NULL, 16) - start;
        if (is_inside && !strncmp(line, "VmFlags:", 8)) break;
    }
    fclose(file);
    return strstr(line + 8, flag);
}

bool kernel_has_huge_pages(void) { return !access("/sys/kernel/mm/transparent_hugepage", F_OK); }
