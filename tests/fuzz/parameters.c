/* Reads any bytes as bench's `--set NAME=VALUE`: a value in range, or else one line of complaint.
 */
// Sources: mutators/bench/driver/parameters.c
#include "bench/driver/parameters.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct {
    uint64_t n, c;
    double r;
} given;

static const char *const choices[] = {"on", "off", NULL};
static const parameter table[] = {
    WHOLE(n, "1", 1, PLENTY, ""),
    REAL(r, "0", 0, 1, ""),
    CHOICE(c, "on", choices, ""),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    complaint why = {0};
    given.n = 1;
    if (!parameter_assign(table, text, &why)) assert(why.text[0] && !strchr(why.text, '\n'));
    assert(given.n >= 1 && given.n <= PLENTY && given.r >= 0 && given.r <= 1 && given.c < 2);
    free(text);
    return 0;
}
