/* One measured run of a program: its heap, its clock, and the result file that the harness reads.

       gc_mutator *m = result_begin(path);
       ...the work, on any number of threads, with must() around each allocation...
       result_finish(m);     while the roots are still held
       result_close(m);      once every other thread has ended */
#ifndef SUPPORT_RESULT_H
#define SUPPORT_RESULT_H

#include <gclab/gc.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef enum {
    RESULT_OK,
    RESULT_WRONG,
    RESULT_CRASH,
    RESULT_OOM,
    RESULT_UNSUPPORTED
} result_status;

/* Starts the clock, makes the heap from GCLAB_OPTIONS and attaches the calling thread. `path` names
   the result file, or is NULL for none. Bad options or an unwritable file are a usage_error. */
gc_mutator *result_begin(const char *path);

/* Echoed in the result. The strings must last until it is written. */
void result_number(const char *name, double value);
void result_text(const char *name, const char *value);
void result_checksum(uint64_t checksum);

/* [S] Ends the measurement, counts what is live by a full collection, and writes the result. */
void result_finish(gc_mutator *m);
/* Detaches and destroys the heap. */
void result_close(gc_mutator *m);

/* [S] Ends the process from any mutator: one line on standard error, the result file, and the exit
   status that goes with `status`. When several threads fail together, the first one speaks. */
_Noreturn void result_fail(gc_mutator *m, result_status status, const char *format, ...)
    PRINTF_LIKE(3);
_Noreturn void result_out_of_memory(gc_mutator *m) __attribute__((cold));

/* Bad input: one line on standard error and exit status 2. */
_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1);

static inline gc_ref must(gc_mutator *m, gc_ref allocated) {
    if (__builtin_expect(!allocated, 0)) result_out_of_memory(m);
    return allocated;
}

#endif
