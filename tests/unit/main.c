/* Usage: unit [PATTERN], such as `unit '*pool*'`. */
#include "suite.h"

static struct CMUnitTest tests[1024];
static size_t test_count;

void add_test(const char *name, CMUnitTestFunction test, CMFixtureFunction teardown) {
    if (test_count == LENGTH(tests)) abort();
    tests[test_count++] = (struct CMUnitTest){name, test, NULL, teardown, NULL};
}

world *open_world(const char *options) {
    char error[200];
    gc_heap *heap = gc_heap_create(options, error, sizeof error);
    if (!heap) fail_msg("%s", error);
    world *w = calloc(1, sizeof *w);
    w->heap = heap;
    w->m = gc_attach(heap);
    gc_frame_push(w->m, &w->frame, w->roots, LENGTH(w->roots));
    return w;
}

int close_world(void **state) {
    world *w = *state;
    if (!w) return 0;
    gc_frame_pop(w->m, &w->frame);
    gc_detach(w->m);
    gc_heap_destroy(w->heap);
    free(w);
    return 0;
}

gc_ref new_box(gc_mutator *m, uint64_t number) {
    gc_ref box = gc_alloc(m, 1, 2, sizeof number);
    memcpy(gc_bytes(box), &number, sizeof number);
    return box;
}

uint64_t unbox(gc_ref box) { return *(uint64_t *)gc_bytes(box); }

bool collector_is(const char *name) { return !strcmp(gc_collector_name(), name); }

void require_precise(void) {
    if (!GC_PRECISE) skip();
}

uint64_t live_objects(gc_mutator *m) {
    gc_collect(m, GC_FULL);
    return gc_get_stats(m).live_objects;
}

int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(gc_collector_name(), tests, test_count, NULL, NULL) != 0;
}
