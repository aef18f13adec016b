#ifndef SUPPORT_NEAREST_H
#define SUPPORT_NEAREST_H

#include <stddef.h>

/* The one of `count` names, at least one, that is fewest edits away from what was typed. */
const char *nearest_name(const char *typed, const char *const *names, size_t count);

#endif
