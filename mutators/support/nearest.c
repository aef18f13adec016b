#include "nearest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { COMPARED_LETTERS = 64 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static size_t edit_distance(const char *typed, const char *name) {
    size_t row[COMPARED_LETTERS + 1], columns = strnlen(name, COMPARED_LETTERS);
    for (size_t j = 0; j <= columns; j++) row[j] = j;
    for (size_t i = 0; typed[i] && i < COMPARED_LETTERS; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < columns; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i]) != name[j]);
            diagonal = row[j + 1];
            row[j + 1] = least(replaced, least(row[j], row[j + 1]) + 1);
        }
    }
    return row[columns];
}

const char *nearest_name(const char *typed, const char *const *names, size_t count) {
    const char *best = NULL;
    size_t best_distance = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(typed, names[i]);
        if (distance >= best_distance) continue;
        best = names[i];
        best_distance = distance;
    }
    return best;
}
