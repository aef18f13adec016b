/* A user's program, which behaves or misbehaves as its first argument says. */
#include <gclab/gc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NODE_BYTES = 1024, STALL_US = 50000 };

static long now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/* Keeps a list of `nodes` alive among as much garbage, and dies carelessly if it does not fit. */
static void hold(gc_mutator *m, long nodes) {
    gc_ref list = NULL;
    gc_frame frame;
    gc_frame_push(m, &frame, &list, 1);
    for (long i = 0; i < 2 * nodes; i++) {
        gc_request_begin(m);
        gc_ref node = gc_alloc(m, 0, 1, NODE_BYTES - 16);
        if (!node) abort();
        gc_init(m, node, 0, list);
        if (i % 2) list = node;
        gc_request_end(m);
    }
    gc_frame_pop(m, &frame);
    printf("held %ld\n", nodes);
}

static gc_ref ignore_safepoints(gc_mutator *m, gc_ref unused, void *started) {
    (void)m;
    atomic_store((atomic_bool *)started, true);
    usleep(STALL_US + STALL_US / 10);
    return unused;
}

/* Makes a collection, and with it a request, wait for a thread that is slow to stop. */
static void stall(gc_mutator *m) {
    for (long stalled_us = 0; stalled_us < STALL_US + STALL_US / 20;) {
        atomic_bool started = false;
        gc_thread *laggard = gc_spawn(m, GC_GLOBAL, ignore_safepoints, NULL, &started);
        while (!atomic_load(&started)) usleep(100);
        gc_request_begin(m);
        long began = now_us();
        gc_collect(m, GC_FULL);
        stalled_us = now_us() - began;
        gc_request_end(m);
        gc_join(m, laggard);
    }
}

/* Waits for ever, with a child in a session of its own, unless the file `gate` exists. */
static void hang(const char *gate, const char *process_list) {
    if (access(gate, F_OK) == 0) return;
    if (fork() == 0) setsid();
    FILE *list = fopen(process_list, "ae");
    fprintf(list, "%d\n", getpid());
    fclose(list);
    for (;;) pause();
}

/* Closes the gate on the run that brings the file `tally` to `runs` bytes. */
static void count_run(const char *gate, const char *tally, long runs) {
    FILE *file = fopen(tally, "ae");
    fputc('.', file);
    if (ftell(file) == runs) unlink(gate);
    fclose(file);
}

int main(int argc, char **argv) {
    char error[256];
    gc_heap *heap = gc_heap_create("", error, sizeof error);
    if (!heap) return 1;
    gc_mutator *m = gc_attach(heap);
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "hold") == 0) hold(m, strtol(argv[2], NULL, 10));
    if (strcmp(mode, "stall") == 0) stall(m);
    if (strcmp(mode, "crash") == 0) abort();
    if (strcmp(mode, "clock") == 0) printf("steady\ntime: %ld\n", now_us());
    if (strcmp(mode, "mutators") == 0) puts(getenv("GCLAB_MUTATORS"));
    if (strcmp(mode, "favour") == 0) printf("%d\n", strcmp(gc_collector_name(), argv[2]) == 0);
    if (strcmp(mode, "hang") == 0) {
        if (argc > 5) count_run(argv[2], argv[4], strtol(argv[5], NULL, 10));
        hang(argv[2], argv[3]);
    }
    if (strcmp(mode, "echo") == 0)
        for (int c; (c = getchar()) != EOF;) putchar(c);
    gc_detach(m);
    gc_heap_destroy(heap);
    return 0;
}
