/* A workload's parameters: how they are declared, and how `--set NAME=VALUE` is read. */
#ifndef BENCH_PARAMETERS_H
#define BENCH_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A table of these ends with {0}. */
typedef struct {
    const char *name, *initial, *help;
    uint64_t *whole; /* where a whole number, or the index of a choice, goes */
    double *real;    /* or where any other number goes */
    double min, max;
    const char *const *choices; /* ends with NULL */
} parameter;

/* Each names a field of the file's own structure `given`. */
#define WHOLE(field, initial, min, max, help)                                                      \
    { #field, initial, help, &given.field, NULL, min, max, NULL }
#define REAL(field, initial, min, max, help)                                                       \
    { #field, initial, help, NULL, &given.field, min, max, NULL }
#define CHOICE(field, initial, choices, help)                                                      \
    { #field, initial, help, &given.field, NULL, 0, 0, choices }

/* The bound of a parameter that has no natural one. Doubles hold whole numbers exactly up to here.
 */
#define PLENTY 1e15

enum { MAX_PARAMETERS = 32 };

typedef struct {
    char text[512];
} complaint;

/* A number may be written 2000000, 2e6 or 1.5M (K, M, G: powers of 1024, with or without B or iB).
   Letter case and surrounding spaces do not matter. */
bool parameter_set(const parameter *which, const char *value, complaint *why);
bool parameter_assign(const parameter *table, const char *assignment, complaint *why);

#endif
