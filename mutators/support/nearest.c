#include "nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { COMPARED_LETTERS = 64 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static bool same(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* An edit inserts, deletes or replaces a letter, or swaps two neighbours. */
static size_t edit_distance(const char *typed, const char *name) {
    size_t rows = strnlen(typed, COMPARED_LETTERS), columns = strnlen(name, COMPARED_LETTERS);
    size_t last_rows[3][COMPARED_LETTERS + 1] = {{0}};
    for (size_t j = 0; j <= columns; j++) last_rows[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        size_t *row = last_rows[i % 3], *above = last_rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= columns; j++) {
            size_t replaced = above[j - 1] + !same(typed[i - 1], name[j - 1]);
            row[j] = least(replaced, least(row[j - 1], above[j]) + 1);
            if (i > 1 && j > 1 && same(typed[i - 1], name[j - 2]) &&
                same(typed[i - 2], name[j - 1]))
                row[j] = least(row[j], last_rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return last_rows[rows % 3][columns];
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
