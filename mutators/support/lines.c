#include "lines.h"

#include <errno.h>
#include <string.h>

#define QUOTE(x) #x
#define TEXT_OF(x) QUOTE(x)

static char *refuse(line_reader *reader, const char *why) {
    reader->error = why;
    return NULL;
}

static void drop_byte_order_mark(line_reader *reader) {
    static const char mark[] = "\xEF\xBB\xBF";
    const size_t size = sizeof mark - 1;
    if (strncmp(reader->text, mark, size) != 0) return;
    reader->length -= size;
    memmove(reader->text, reader->text + size, reader->length + 1);
}

char *line_next(line_reader *reader) {
    FILE *file = reader->file;
    size_t length = 0;
    int c = 0;
    reader->number++;
    while ((c = getc_unlocked(file)) != EOF && c != '\n' && c != '\r') {
        if (c == '\0') return refuse(reader, "a NUL byte: this is not UTF-8 text (is it UTF-16?)");
        if (c == 0xA0 && length && reader->text[length - 1] == '\xC2') {
            reader->text[length - 1] = ' '; /* a no-break space, as pasted from a page or slide */
            continue;
        }
        if (length == LINE_LIMIT)
            return refuse(reader, "the line is longer than " TEXT_OF(LINE_LIMIT) " bytes");
        reader->text[length++] = (char)c;
    }
    if (c == '\r') {
        int following = getc_unlocked(file);
        if (following != '\n') ungetc(following, file);
    }
    if (c == EOF && ferror(file)) return refuse(reader, strerror(errno));
    if (c == EOF && length == 0) return NULL;
    reader->text[length] = '\0';
    reader->length = length;
    if (reader->number == 1) drop_byte_order_mark(reader);
    return reader->text;
}
