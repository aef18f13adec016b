/* What a baseline must get right although it is imprecise. Prints the first thing that is wrong. */
#include <gclab/lab.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum { MIB = 1 << 20, HEAP_MIB = 8, MARK = 0x5a, MARKED_BYTES = 64 };

static gc_ref marked(gc_mutator *m, size_t refs) {
    gc_ref obj = gc_alloc(m, 0, refs, MARKED_BYTES);
    memset(gc_bytes(obj), MARK, MARKED_BYTES);
    return obj;
}

static bool intact(gc_ref obj) { return *(unsigned char *)gc_bytes(obj) == MARK; }

/* Takes over, and zeroes, the cells of any marked object that has been freed. */
static void churn(gc_mutator *m) {
    gc_collect(m, GC_FULL);
    for (int i = 0; i < 20000; i++) gc_discard(m, gc_alloc(m, 0, i % 2, MARKED_BYTES));
}

static void roots_off_the_stack_keep_objects(gc_mutator *m) {
    gc_root *root = gc_root_new(m, marked(m, 1));
    gc_ref *slots = calloc(2, sizeof(gc_ref));
    gc_frame frame;
    gc_frame_push(m, &frame, slots, 2);
    slots[0] = marked(m, 0);
    slots[1] = marked(m, 5000); /* its header is not at the start of its memory */
    gc_ref child = marked(m, 0);
    gc_store(m, slots[1], 4999, child);
    gc_ref locked = marked(m, 0); /* no baseline moves it */
    gc_monitor_enter(m, locked);
    churn(m);
    REQUIRE(intact(gc_root_get(m, root)) && intact(slots[0]) && intact(locked));
    REQUIRE(intact(slots[1]) && intact(gc_load(m, slots[1], 4999)));
    REQUIRE(gc_monitor_exit(m, locked) == GC_OK);
    gc_frame_pop(m, &frame);
    free(slots);
}

static void the_limit_holds(gc_mutator *m) {
    void *fixed = gc_fixed_alloc(m, 2 * MIB);
    gc_ref list = NULL, next = NULL;
    gc_frame frame;
    gc_frame_push(m, &frame, &list, 1);
    size_t bytes = 0;
    for (; (next = gc_alloc(m, 0, 1, 240)); list = next, bytes += 256) gc_init(m, next, 0, list);
    REQUIRE(fixed && bytes > 3 * MIB && bytes <= (HEAP_MIB - 2) * MIB);
    REQUIRE(!gc_alloc(m, 0, 0, MIB));
    gc_frame_pop(m, &frame);
}

int main(void) {
    char error[200];
    for (int i = 0; i < 2; i++) {
        gc_heap *heap = gc_heap_create("heap=8M", error, sizeof error);
        REQUIRE(heap);
        gc_heap *second = gc_heap_create("heap=1M", error, sizeof error);
        REQUIRE(second || strstr(error, "one heap at a time"));
        gc_heap_destroy(second);
        gc_mutator *m = gc_attach(heap);
        roots_off_the_stack_keep_objects(m);
        the_limit_holds(m);
        gc_detach(m);
        gc_heap_destroy(heap);
    }
    return 0;
}
