/* Reads a text file a line at a time, in constant memory. A byte-order mark, CRLF, no-break
   spaces and a missing last newline make no difference. Use fmemopen to read from memory. */
#ifndef SUPPORT_LINES_H
#define SUPPORT_LINES_H

#include <stdio.h>

#define LINE_LIMIT 4096

/* Start with `line_reader reader = {.file = file}`. */
typedef struct {
    FILE *file;
    size_t number;     /* of the line last read, from 1 */
    size_t length;     /* of `text` */
    const char *error; /* why line `number` could not be read; NULL at a clean end */
    char text[LINE_LIMIT + 1];
} line_reader;

/* The next line without its ending, valid until the next call. NULL at the end or on an error. */
char *line_next(line_reader *reader);

#endif
