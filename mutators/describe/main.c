/* Prints what the collector says of itself, which is all that the harness knows about it. With
   --try-options it makes a heap from GCLAB_OPTIONS instead, or says why it cannot. */
#include <gclab/lab.h>
#include <string.h>

static int try_options(void) {
    char error[512];
    gc_heap *heap = gc_heap_create("", error, sizeof error);
    if (!heap) {
        fprintf(stderr, "%s\n", error);
        return 2;
    }
    gc_heap_destroy(heap);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--try-options") == 0) return try_options();
    gc_describe(stdout);
    return 0;
}
