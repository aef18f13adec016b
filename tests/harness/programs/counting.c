/* Gives each kind of counter the values 1 to VALUES, from several threads of each sort. */
#include <gclab/lab.h>
#include <pthread.h>
#include <string.h>

enum { THREADS = 4, VALUES = 100000, STORES = 1000 };

static gc_heap *heap;
static gc_counter_id counters[3];

static gc_ref count_as_mutator(gc_mutator *m, gc_ref unused, void *data) {
    (void)data;
    for (uint64_t value = 1; value <= VALUES; value++)
        for (size_t i = 0; i < 3; i++) gc_update_counter(m, counters[i], value);
    return unused;
}

static void *count_unattached(void *unused) {
    for (uint64_t value = 1; value <= VALUES; value++)
        for (size_t i = 0; i < 3; i++) gc_update_heap_counter(heap, counters[i], value);
    return unused;
}

static void count_everywhere(gc_mutator *m) {
    gc_thread *mutators[THREADS];
    pthread_t others[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        mutators[i] = gc_spawn(m, GC_GLOBAL, count_as_mutator, NULL, NULL);
        pthread_create(&others[i], NULL, count_unattached, NULL);
    }
    for (size_t i = 0; i < THREADS; i++) {
        gc_join(m, mutators[i]);
        pthread_join(others[i], NULL);
    }
    count_as_mutator(m, NULL, NULL);
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    heap = gc_heap_create("", NULL, 0);
    gc_mutator *m = gc_attach(heap);
    counters[0] = gc_declare_counter(heap, "total", GC_COUNTER_SUM, GC_UNIT_COUNT);
    counters[1] = gc_declare_counter(heap, "greatest", GC_COUNTER_MAXIMUM, GC_UNIT_BYTES);
    counters[2] = gc_declare_counter(heap, "each", GC_COUNTER_SERIES, GC_UNIT_NANOSECONDS);
    count_everywhere(m);
    gc_log_counter(m, "logged", 5);
    gc_log_counter(m, "logged", 30);
    gc_log_counter(m, "logged", 7);
    gc_ref obj = gc_alloc(m, 0, 1, 0);
    for (int i = 0; i < STORES; i++) gc_store(m, obj, 0, obj);
    gc_collect(m, GC_FULL);
    if (strcmp(ending, "exit") == 0) return 0;
    if (strcmp(ending, "measured") == 0) {
        gc_measurement_end(m);
        count_as_mutator(m, NULL, NULL);
        gc_collect(m, GC_FULL);
    }
    gc_detach(m);
    gc_heap_destroy(heap);
    return 0;
}
