/* Replays a trace in GarCoSim's format on one mutator. Only the replay is timed. */
#include "compile.h"

#include "support/random.h"
#include "support/result.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first bytes of every object. */
typedef struct {
    uint32_t size;
    bool visited;
} label;

static label *label_of(gc_ref obj) { return gc_bytes(obj); }

/* The trace's size includes the header and the slots, as far as they and the label fit in it. */
static gc_ref allocate(gc_mutator *m, const step *s) {
    uint64_t overhead = 8 + 8 * (uint64_t)s->slot;
    size_t bytes = s->size > overhead + sizeof(label) ? s->size - overhead : sizeof(label);
    gc_ref obj = must(m, gc_alloc(m, 0, s->slot, bytes));
    *label_of(obj) = (label){.size = (uint32_t)s->size};
    return obj;
}

static void replay(gc_mutator *m, const program *compiled, gc_ref *registers) {
    step chunk[STEPS_A_CHUNK];
    for (size_t count = 0; (count = fread(chunk, sizeof(step), STEPS_A_CHUNK, compiled->steps));) {
        for (const step *s = chunk; s < chunk + count; s++) {
            if (s->kind == STEP_ALLOCATE) registers[s->object] = allocate(m, s);
            if (s->kind == STEP_STORE)
                gc_store(m, registers[s->object], s->slot, registers[s->value]);
            if (s->last_of_value) registers[s->value] = NULL;
            if (s->last_of_object) registers[s->object] = NULL;
        }
        gc_safepoint(m);
    }
    if (ferror(compiled->steps)) result_fail(m, RESULT_CRASH, "cannot read the temporary file");
}

/* The objects found so far, in the order of a breadth-first search. */
typedef struct {
    gc_ref *objects;
    size_t count, capacity;
} census;

static void visit(gc_mutator *m, census *found, gc_ref obj) {
    if (!obj || label_of(obj)->visited) return;
    label_of(obj)->visited = true;
    if (found->count == found->capacity) {
        found->capacity = 2 * found->capacity + 64;
        found->objects = reallocarray(found->objects, found->capacity, sizeof(gc_ref));
        if (!found->objects) result_fail(m, RESULT_CRASH, "the system is out of memory");
    }
    found->objects[found->count++] = obj;
}

/* Sizes and edges only, so that comments and blank lines make no difference. No safepoints. */
static uint64_t describe_reachable(gc_mutator *m, const gc_ref *registers, size_t count) {
    census found = {0};
    uint64_t checksum = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) visit(m, &found, registers[i]);
    for (size_t i = 0; i < found.count; i++) {
        gc_ref obj = found.objects[i];
        uint64_t digest = label_of(obj)->size;
        bytes += digest;
        for (size_t slot = 0; slot < gc_ref_count(obj); slot++) {
            gc_ref child = gc_load(m, obj, slot);
            digest = checksum_mix(digest, child ? 1 + (uint64_t)label_of(child)->size : 0);
            visit(m, &found, child);
        }
        checksum += checksum_mix(digest, gc_ref_count(obj));
    }
    printf("%zu objects of %" PRIu64 " bytes are reachable at the end\n", found.count, bytes);
    free(found.objects);
    return checksum;
}

/* Unlike tmpfile, this follows TMPDIR. */
static FILE *open_scratch(void) {
    const char *folder = getenv("TMPDIR");
    char *path = NULL;
    if (!folder || !*folder) folder = P_tmpdir;
    int descriptor = asprintf(&path, "%s/gclab-trace-XXXXXX", folder) < 0 ? -1 : mkstemp(path);
    if (descriptor < 0)
        usage_error("cannot make a temporary file in %s: %s", folder, strerror(errno));
    unlink(path);
    free(path);
    return fdopen(descriptor, "w+");
}

static program compile_file(const char *path) {
    FILE *trace = fopen(path, "re");
    if (!trace) usage_error("cannot read %s: %s", path, strerror(errno));
    program compiled = {.steps = open_scratch()};
    trace_error error;
    if (!trace_compile(trace, &compiled, &error)) {
        if (error.line) usage_error("%s:%" PRIu64 ": %s", path, error.line, error.text);
        usage_error("%s: %s", path, error.text);
    }
    if (compiled.step_count == 0) usage_error("%s: the trace allocates nothing", path);
    fclose(trace);
    return compiled;
}

int main(int argc, char **argv) {
    bool has_result = argc == 4 && strcmp(argv[2], "--result") == 0;
    if (argc != 2 && !has_result) usage_error("usage: trace FILE.trace [--result FILE]");
    program compiled = compile_file(argv[1]);

    gc_mutator *m = result_begin(has_result ? argv[3] : NULL);
    if (GC_EXPLICIT_FREE)
        result_fail(m, RESULT_UNSUPPORTED,
                    "a trace cannot run on %s: it does not say when its objects die",
                    gc_collector_name());
    gc_ref *registers = calloc(compiled.registers, sizeof(gc_ref));
    if (!registers) result_fail(m, RESULT_CRASH, "the system is out of memory");
    gc_frame frame;
    gc_frame_push(m, &frame, registers, compiled.registers);
    replay(m, &compiled, registers);
    result_checksum(describe_reachable(m, registers, compiled.registers));
    result_finish(m);
    gc_frame_pop(m, &frame);
    result_close(m);
    free(registers);
    fclose(compiled.steps);
    return 0;
}
