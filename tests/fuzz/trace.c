/* Compiles any bytes as a trace. What compiles must be safe to replay.

   The steps are run on registers that hold only each object's number of slots. */
// Sources: mutators/trace/*.c
#include "trace/compile.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    bool full;
    uint32_t slots;
} cell;

static void check_step(const step *s, cell *registers, uint64_t count) {
    assert(s->object > 0 && s->object < count);
    cell *object = &registers[s->object];
    assert(object->full == (s->kind != STEP_ALLOCATE));
    if (s->kind == STEP_ALLOCATE) *object = (cell){true, s->slot};
    if (s->kind == STEP_STORE) {
        assert(s->slot < object->slots);
        assert(s->value == 0 || (s->value < count && registers[s->value].full));
    }
    if (s->last_of_value) registers[s->value].full = false;
    if (s->last_of_object) object->full = false;
}

/* Only the final roots may be left in registers. */
static void check_steps(const program *compiled) {
    cell *registers = calloc(compiled->registers, sizeof *registers);
    uint64_t kept = 0, full = 0;
    for (uint64_t i = 0; i < compiled->step_count; i++) {
        step s;
        if (fread(&s, sizeof s, 1, compiled->steps) != 1) abort();
        check_step(&s, registers, compiled->registers);
        kept += s.kind == STEP_KEEP;
    }
    for (uint64_t i = 0; i < compiled->registers; i++) full += registers[i].full;
    assert(full == kept);
    free(registers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    FILE *trace = fmemopen((void *)data, size, "r");
    program compiled = {.steps = fmemopen(NULL, (size + 1) * sizeof(step), "w+")};
    trace_error error = {0};
    if (trace_compile(trace, &compiled, &error))
        check_steps(&compiled);
    else
        assert(error.line > 0 && error.text[0]);
    fclose(compiled.steps);
    fclose(trace);
    return 0;
}
