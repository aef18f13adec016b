/* Questions about the collector that a program was built with, answered from gc_describe. */
#ifndef SUPPORT_TRAITS_H
#define SUPPORT_TRAITS_H

#include <stdbool.h>

bool collector_has_option(const char *key);
bool collector_has_phase(const char *phase);

#endif
