/* Characters and numbers as text, for the reader and the primitives alike. */
#ifndef SCHEME_TEXT_H
#define SCHEME_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_MAX 4
#define UTF8_INVALID (-1)
#define UTF8_INCOMPLETE (-2)

/* Selects the C library's Unicode tables; once, before anything else here. */
void text_init(void);
bool is_scalar_value(int64_t code);
size_t utf8_encode(uint32_t code, char out[UTF8_MAX]);
/* The number of bytes used, UTF8_INVALID or UTF8_INCOMPLETE. */
int utf8_decode(const void *bytes, size_t available, uint32_t *code);
uint32_t text_hash(const void *bytes, size_t length);

/* "space" for 32, and so on; NULL or -1 where there is no such name. */
const char *char_name(uint32_t code);
int32_t char_named(const char *name);

typedef struct {
    enum { NUMERAL_NONE, NUMERAL_INTEGER, NUMERAL_REAL, NUMERAL_UNSUPPORTED } kind;
    int64_t integer;
    double real;
    const char *reason; /* why it is unsupported */
} Numeral;

#define NO_BIGNUMS "bignums are not supported"
#define NO_RATIONALS "rationals are not supported"
#define NO_COMPLEX "complex numbers are not supported"
#define NUMERAL_MAX 72

Numeral numeral_parse(const char *text, int radix);
void format_integer(int64_t n, int radix, char out[NUMERAL_MAX]);
/* The shortest text that reads back as the same double. */
void format_real(double x, char out[NUMERAL_MAX]);

#endif
