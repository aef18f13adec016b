#include "tests/unit/parts/mappings.h"
#include "tests/unit/suite.h"

#include <sys/mman.h>

static bool ask_about_page(const void *address, unsigned char *state) {
    return mincore((void *)((uintptr_t)address & -(uintptr_t)getpagesize()), 1, state) == 0;
}

bool is_mapped(const void *address) { return ask_about_page(address, &(unsigned char){0}); }

bool is_resident(const void *address) {
    unsigned char state;
    return ask_about_page(address, &state) && state & 1;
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
