/* Reading from ports and writing to them. The library supplies the default port. */
#include "../text/reader.h"
#include "../text/text.h"
#include "port.h"

#include <string.h>

/* ---- Input ---- */

typedef struct {
    Thread *t;
    const Value *port;
} Input;

static int32_t next_char(void *source, bool consume) {
    const Input *in = source;
    for (;;) {
        Port *state = port_of(*in->port);
        size_t available = state->end - state->start;
        uint32_t code;
        int length =
            utf8_decode(buffer_of(in->t, *in->port)->data + state->start, available, &code);
        if (length == UTF8_INCOMPLETE) {
            if (fill_port(in->t, in->port)) continue;
            if (!available) return READ_END;
            state = port_of(*in->port);
        }
        if (consume || length < 0) state->start += length < 0 ? 1 : (size_t)length;
        return length < 0 ? READ_INVALID : (int32_t)code;
    }
}

static int32_t valid_char(Thread *t, const Value *port, bool consume) {
    int32_t c = next_char(&(Input){t, port}, consume);
    if (c == READ_INVALID) fail_as(t, ERROR_READ, NULL, "the text is not valid UTF-8");
    if (consume && c == '\n') port_of(*port)->line++;
    return c;
}

/* (%read-char port consume?) */
PRIMITIVE(read_char, "%read-char", "px") {
    acquire_port(t, args, PORT_INPUT | PORT_TEXTUAL);
    int32_t c = valid_char(t, args, args[1] == TRUE);
    unlock(t);
    return c == READ_END ? END_OF_FILE : character((uint32_t)c);
}

PRIMITIVE(read_byte, "%read-u8", "px") {
    acquire_port(t, args, PORT_INPUT | PORT_BINARY);
    Value byte = END_OF_FILE;
    if (port_of(args[0])->start < port_of(args[0])->end || fill_port(t, args)) {
        byte = fixnum(buffer_of(t, args[0])->data[port_of(args[0])->start]);
        port_of(args[0])->start += args[1] == TRUE;
    }
    unlock(t);
    return byte;
}

PRIMITIVE(read_line, "%read-line", "p") {
    acquire_port(t, args, PORT_INPUT | PORT_TEXTUAL);
    size_t length = 0;
    int32_t c;
    while ((c = valid_char(t, args, true)) != READ_END && c != '\n' && c != '\r')
        length += utf8_encode((uint32_t)c, scratch(t, length + UTF8_MAX) + length);
    if (c == '\r' && valid_char(t, args, false) == '\n') valid_char(t, args, true);
    unlock(t);
    return c == READ_END && !length ? END_OF_FILE : string_from_utf8(t, t->scratch, length);
}

static Syntax *read_or_fail(Thread *t, Reader *reader) {
    if (setjmp(t->workspace.on_error))
        fail_as(t, ERROR_READ, NULL, "line %d of the input: %s", t->workspace.line,
                t->workspace.error);
    return read_datum(reader);
}

PRIMITIVE(read, "%read", "p") {
    acquire_port(t, args, PORT_INPUT | PORT_TEXTUAL);
    workspace_free(&t->workspace); /* what an error left */
    t->workspace = (Workspace){0};
    Reader reader = {.workspace = &t->workspace,
                     .next = next_char,
                     .source = &(Input){t, args},
                     .line = port_of(args[0])->line,
                     .line_step = 1,
                     .fold_case = port_of(args[0])->fold_case};
    const Syntax *datum = read_or_fail(t, &reader);
    port_of(args[0])->line = reader.line;
    port_of(args[0])->fold_case = reader.fold_case;
    unlock(t);
    Value value = datum ? datum_to_value(t, datum, t->workspace.label_count) : END_OF_FILE;
    workspace_free(&t->workspace);
    return value;
}

/* ---- Output ---- */

static void flush_or_fail(Thread *t, const Value *port) {
    int error = flush_port(t, port);
    if (error) fail_as(t, ERROR_FILE, NULL, "%s", strerror(error));
}

static void make_room(Thread *t, const Value *port, size_t wanted) {
    if (port_of(*port)->fd >= 0) {
        flush_or_fail(t, port);
        return;
    }
    size_t used = port_of(*port)->end;
    Value larger = new_bytes(t, TAG_BYTEVECTOR, NULL, 2 * used + wanted + 32);
    memcpy(bytes_of(larger)->data, buffer_of(t, *port)->data, used);
    gc_store(t->m, *port, PORT_BUFFER, larger);
}

/* `bytes` lie outside the heap. */
static Value put(Thread *t, const Value *port, int kind, const char *bytes, size_t length) {
    acquire_port(t, port, PORT_OUTPUT | kind);
    while (length) {
        if (port_of(*port)->end == buffer_of(t, *port)->length) make_room(t, port, length);
        Port *state = port_of(*port);
        Bytes *buffer = buffer_of(t, *port);
        size_t room = buffer->length - state->end, part = length < room ? length : room;
        memcpy(buffer->data + state->end, bytes, part);
        state->end += part;
        bytes += part;
        length -= part;
    }
    if (port_of(*port)->unbuffered) flush_or_fail(t, port);
    unlock(t);
    return UNSPECIFIED;
}

PRIMITIVE(write_char, "%write-char", "pc") {
    char bytes[UTF8_MAX];
    return put(t, args, PORT_TEXTUAL, bytes, utf8_encode(char_of(args[1]), bytes));
}

PRIMITIVE(write_string, "%write-string", "ps|kk") {
    Range range = range_at(t, args, count, 2, string_of(args[1])->length);
    size_t length;
    const char *text = string_to_utf8(t, args[1], range.start, range.end, &length);
    return put(t, args, PORT_TEXTUAL, text, length);
}

PRIMITIVE(write_bytes, "%write-bytevector", "pb|kk") {
    Range range = range_at(t, args, count, 2, bytes_of(args[1])->length);
    size_t length = range.end - range.start;
    char *bytes = memcpy(scratch(t, length), bytes_of(args[1])->data + range.start, length);
    return put(t, args, PORT_BINARY, bytes, length);
}

PRIMITIVE(flush, "%flush", "p") {
    acquire_port(t, args, PORT_OUTPUT);
    flush_or_fail(t, args);
    unlock(t);
    return UNSPECIFIED;
}

PRIMITIVE(get_output, "get-output-bytevector", "p") {
    lock(t, args[0]);
    if (port_of(args[0])->fd >= 0 || !(port_of(args[0])->flags & PORT_OUTPUT))
        wrong_type(t, "an output port in memory", args[0]);
    size_t length = port_of(args[0])->end;
    char *bytes = memcpy(scratch(t, length), buffer_of(t, args[0])->data, length);
    unlock(t);
    return new_bytes(t, TAG_BYTEVECTOR, bytes, length);
}
