#ifndef SUPPORT_JSON_H
#define SUPPORT_JSON_H

#include <stdio.h>

/* Writes `before` as it is, then `text` as a JSON string. */
void json_string(FILE *out, const char *before, const char *text);

#endif
