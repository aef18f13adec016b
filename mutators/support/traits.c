#include "traits.h"

#include <gclab/lab.h>
#include <stdlib.h>
#include <string.h>

/* Whether the description has `quoted` after `from` and before the `until` that follows, if one is
   given. A quotation mark inside a JSON string is escaped, so prose never matches. */
static bool described(const char *from, const char *until, const char *quoted) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) abort();
    gc_describe(out);
    fclose(out);

    const char *start = strstr(text, from);
    const char *match = start ? strstr(start + strlen(from), quoted) : NULL;
    bool found = match && (!until || match < strstr(start, until));
    free(text);
    return found;
}

bool collector_has_option(const char *key) {
    char quoted[128];
    snprintf(quoted, sizeof quoted, "\"name\": \"%s\"", key);
    return described("\"options\":", NULL, quoted);
}

bool collector_has_phase(const char *phase) {
    char quoted[128];
    snprintf(quoted, sizeof quoted, "\"%s\"", phase);
    return described("\"phases\":", "]", quoted);
}
