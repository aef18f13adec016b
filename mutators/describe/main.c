/* Prints what the collector says of itself, which is all that the harness knows about it. */
#include <gclab/lab.h>

int main(void) {
    gc_describe(stdout);
    return 0;
}
