/* A port is a buffer of bytes, perhaps with a file descriptor behind it; text is UTF-8.

   Once there are threads, each operation holds the port's monitor. A descriptor's buffer is
   pinned, so a system call can use it while collections go on without this thread. */
#ifndef SCHEME_PORT_H
#define SCHEME_PORT_H

#include "primitive.h"

enum { PORT_BUFFER, PORT_NEXT_OPEN, PORT_SLOTS };

/* library/ports.scm has the same numbers. */
enum { PORT_INPUT = 1, PORT_OUTPUT = 2, PORT_TEXTUAL = 4, PORT_BINARY = 8, PORT_OPEN = 16 };

typedef struct {
    int fd; /* -1 for a port in memory */
    int flags;
    size_t start, end; /* the bytes not yet read, or not yet flushed */
    int line;
    bool fold_case, unbuffered;
} Port;

/* Both point into the heap, so they last only until the next safepoint. */
static inline Port *port_of(Value port) { return gc_bytes(port); }
static inline Bytes *buffer_of(Thread *t, Value port) {
    return bytes_of(gc_load(t->m, port, PORT_BUFFER));
}

/* `port` is the address of a root. Locks it, and checks that it is open and has the `flags`. */
void acquire_port(Thread *t, const Value *port, int flags);
/* Reads more into the buffer; false at the end of the input. */
bool fill_port(Thread *t, const Value *port);
/* Writes out and empties the buffer. Returns 0 or an errno. */
int flush_port(Thread *t, const Value *port);

#endif
