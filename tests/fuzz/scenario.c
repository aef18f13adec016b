/* The scenario parser and its shadow graph, both strictly and as the shrinker uses them. */
#include "support/scenario/script.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (int skip_bad_lines = 0; size && skip_bad_lines < 2; skip_bad_lines++) {
        FILE *file = scenario_must(fmemopen((void *)data, size, "r"));
        scenario_message error = {0};
        scenario_script *script = scenario_read(file, skip_bad_lines, &error);
        fclose(file);
        if (script) scenario_free(script);
        if (!script && !error.text[0]) abort();
    }
    return 0;
}
