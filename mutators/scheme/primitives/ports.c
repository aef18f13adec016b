/* Opening and closing ports, and their system calls. */
#include "port.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define FILE_BUFFER_BYTES 4000

void acquire_port(Thread *t, const Value *port, int flags) {
    lock(t, *port);
    int missing = (flags | PORT_OPEN) & ~port_of(*port)->flags;
    if (missing & PORT_INPUT) wrong_type(t, "an input port", *port);
    if (missing & PORT_OUTPUT) wrong_type(t, "an output port", *port);
    if (missing & PORT_TEXTUAL) wrong_type(t, "a textual port", *port);
    if (missing & PORT_BINARY) wrong_type(t, "a binary port", *port);
    if (missing) fail(t, NULL, "the port is closed");
}

/* Returns the bytes moved, or a negated errno. */
static ssize_t transfer(Thread *t, int fd, bool writing, uint8_t *bytes, size_t length) {
    for (;;) {
        gc_blocking_begin(t->m);
        ssize_t moved = writing ? write(fd, bytes, length) : read(fd, bytes, length);
        int error = gc_blocking_end(t->m);
        if (moved >= 0) return moved;
        if (error == EAGAIN) gc_wait_fd(t->m, fd, writing ? POLLOUT : POLLIN, GC_FOREVER);
        if (error != EAGAIN && error != EINTR) return -error;
    }
}

bool fill_port(Thread *t, const Value *port) {
    Port *state = port_of(*port);
    if (state->fd < 0) return false;
    if (state->fd == STDIN_FILENO && !t->shared) flush_open_ports(t); /* a prompt */
    state = port_of(*port);
    Bytes *buffer = buffer_of(t, *port);
    state->end -= state->start;
    memmove(buffer->data, buffer->data + state->start, state->end);
    state->start = 0;
    ssize_t got =
        transfer(t, state->fd, false, buffer->data + state->end, buffer->length - state->end);
    if (got < 0) fail_as(t, ERROR_FILE, NULL, "%s", strerror((int)-got));
    port_of(*port)->end += (size_t)got;
    return got > 0;
}

int flush_port(Thread *t, const Value *port) {
    Port state = *port_of(*port);
    if (state.fd < 0 || !(state.flags & PORT_OUTPUT)) return 0;
    port_of(*port)->end = 0;
    for (size_t done = 0; done < state.end;) {
        ssize_t wrote =
            transfer(t, state.fd, true, buffer_of(t, *port)->data + done, state.end - done);
        if (wrote < 0) return (int)-wrote;
        done += (size_t)wrote;
    }
    return 0;
}

/* ---- Output files that are open form a list, so that the program's end can flush them ---- */

static void remember_port(Thread *t, const Value *port) {
    lock(t, t->table);
    store_shared(t, *port, PORT_NEXT_OPEN, load_shared(t->m, t->table, SLOT_OPEN_PORTS));
    store_shared(t, t->table, SLOT_OPEN_PORTS, *port);
    unlock(t);
}

static void forget_port(Thread *t, const Value *port) {
    lock(t, t->table);
    Value holder = t->table, next;
    size_t slot = SLOT_OPEN_PORTS;
    for (; (next = load_shared(t->m, holder, slot)) != *port; slot = PORT_NEXT_OPEN) holder = next;
    store_shared(t, holder, slot, load_shared(t->m, *port, PORT_NEXT_OPEN));
    unlock(t);
}

int flush_open_ports(Thread *t) {
    if (!t->table) return 0;
    int first_error = 0;
    unlock(t);
    ROOTS(t, port, 1);
    for (*port = load_shared(t->m, t->table, SLOT_OPEN_PORTS); *port;
         *port = load_shared(t->m, *port, PORT_NEXT_OPEN)) {
        lock(t, *port);
        int error = flush_port(t, port);
        if (!first_error) first_error = error;
        unlock(t);
    }
    gc_frame_pop(t->m, &port_frame);
    return first_error;
}

/* ---- Opening and closing ---- */

static Value new_port(Thread *t, Value buffer, Port state) {
    ROOTS(t, held, 1);
    *held = buffer;
    Value port = allocate(t, TAG_PORT, PORT_SLOTS, sizeof(Port));
    gc_init(t->m, port, PORT_BUFFER, *held);
    state.flags |= PORT_OPEN;
    state.line = 1;
    *port_of(port) = state;
    *held = port;
    if (state.fd >= 0 && state.flags & PORT_OUTPUT) remember_port(t, held);
    gc_frame_pop(t->m, &held_frame);
    return *held;
}

static Value new_file_port(Thread *t, int fd, int flags) {
    Port state = {.fd = fd, .flags = flags, .unbuffered = fd == STDERR_FILENO || isatty(fd)};
    Value buffer =
        checked(t, gc_alloc_pinned(t->m, TAG_BYTEVECTOR, 0, sizeof(Bytes) + FILE_BUFFER_BYTES));
    bytes_of(buffer)->length = FILE_BUFFER_BYTES;
    return new_port(t, buffer, state);
}

PRIMITIVE(descriptor_port, "%descriptor-port", "kk") {
    return new_file_port(t, (int)integer_of(args[0]), (int)integer_of(args[1]));
}

/* The port takes over the bytevector: as its input, or as room for output. */
PRIMITIVE(memory_port, "%memory-port", "bk") {
    int flags = (int)integer_of(args[1]);
    size_t end = flags & PORT_INPUT ? bytes_of(args[0])->length : 0;
    return new_port(t, args[0], (Port){.fd = -1, .flags = flags, .end = end});
}

PRIMITIVE(open_file, "%open-file", "sk") {
    int flags = (int)integer_of(args[1]);
    const char *path = c_string(t, args[0]);
    gc_blocking_begin(t->m);
    int fd = open(path, flags & PORT_INPUT ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC, 0666);
    int error = gc_blocking_end(t->m);
    if (fd < 0) fail_as(t, ERROR_FILE, args[0], "%s:", strerror(error));
    return new_file_port(t, fd, flags);
}

PRIMITIVE(close_port, "close-port", "p") {
    lock(t, args[0]);
    Port state = *port_of(args[0]);
    int error = flush_port(t, args);
    port_of(args[0])->flags &= ~PORT_OPEN;
    unlock(t);
    if (state.fd < 0 || !(state.flags & PORT_OPEN)) return UNSPECIFIED;
    if (state.flags & PORT_OUTPUT) forget_port(t, args);
    if (state.fd > STDERR_FILENO) close(state.fd);
    if (error) fail_as(t, ERROR_FILE, NULL, "%s", strerror(error));
    return UNSPECIFIED;
}

PRIMITIVE(port_has, "%port-has?", "pk") {
    lock(t, args[0]);
    bool has = !(integer_of(args[1]) & ~port_of(args[0])->flags);
    unlock(t);
    return boolean(has);
}

PRIMITIVE(is_ready, "%ready?", "p") {
    acquire_port(t, args, PORT_INPUT);
    const Port *state = port_of(args[0]);
    bool ready = state->fd < 0 || state->start < state->end ||
                 poll(&(struct pollfd){state->fd, POLLIN, 0}, 1, 0) > 0;
    unlock(t);
    return boolean(ready);
}

PRIMITIVE(file_exists, "file-exists?", "s") {
    const char *path = c_string(t, args[0]);
    gc_blocking_begin(t->m);
    bool exists = access(path, F_OK) == 0;
    gc_blocking_end(t->m);
    return boolean(exists);
}

PRIMITIVE(delete_file, "delete-file", "s") {
    const char *path = c_string(t, args[0]);
    gc_blocking_begin(t->m);
    bool deleted = unlink(path) == 0;
    int error = gc_blocking_end(t->m);
    if (!deleted) fail_as(t, ERROR_FILE, args[0], "%s:", strerror(error));
    return UNSPECIFIED;
}
