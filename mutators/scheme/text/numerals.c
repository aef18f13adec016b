/* R7RS's number syntax. All of it is recognised, so that a number which we cannot represent is
   reported as such and never mistaken for a symbol. */
#include "../value.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char digit_chars[] = "0123456789abcdefghijklmnopqrstuvwxyz";

static Numeral integer(int64_t n) { return (Numeral){.kind = NUMERAL_INTEGER, .integer = n}; }
static Numeral real(double x) { return (Numeral){.kind = NUMERAL_REAL, .real = x}; }
static Numeral unsupported(const char *reason) {
    return (Numeral){.kind = NUMERAL_UNSUPPORTED, .reason = reason};
}

static bool is_sign(char c) { return c == '+' || c == '-'; }
static int lower(char c) { return tolower((unsigned char)c); }

/* The result is exact up to 2^64, which covers every fixnum. */
static bool scan_digits(const char **text, int radix, long double *value) {
    const char *start = *text, *digit;
    for (*value = 0; (digit = memchr(digit_chars, lower(**text), (size_t)radix)); ++*text)
        *value = *value * radix + (long double)(digit - digit_chars);
    return *text != start;
}

static Numeral exactly(long double x) {
    if (x != floorl(x)) return unsupported(NO_RATIONALS);
    return x < FIXNUM_MIN || x > FIXNUM_MAX ? unsupported(NO_BIGNUMS) : integer((int64_t)x);
}

/* Moves `text` past one real number. `exactness` is 'e', 'i' or 0. */
static Numeral scan_real(const char **text, int radix, int exactness) {
    const char *start = *text, *p = start + is_sign(*start);
    int sign = *start == '-' ? -1 : 1;
    if (p != start && (!strncasecmp(p, "inf.0", 5) || !strncasecmp(p, "nan.0", 5))) {
        *text = p + 5;
        if (exactness == 'e') return (Numeral){0};
        return real(lower(*p) == 'i' ? sign * (double)INFINITY : (double)NAN);
    }
    long double value, divisor = 1;
    bool has_digits = scan_digits(&p, radix, &value);
    if (radix == 10 &&
        (*p == '.' ? has_digits || isdigit((unsigned char)p[1]) : has_digits && lower(*p) == 'e')) {
        char *end;
        double x = strtod(start, &end);
        *text = end;
        return exactness == 'e' ? exactly(strtold(start, NULL)) : real(x);
    }
    if (!has_digits) return (Numeral){0};
    if (*p == '/') {
        p++;
        if (!scan_digits(&p, radix, &divisor) || divisor == 0) return (Numeral){0};
    }
    *text = p;
    if (exactness == 'i') return real((double)(sign * value / divisor));
    if (fmodl(value, divisor) != 0) return unsupported(isinf(value) ? NO_BIGNUMS : NO_RATIONALS);
    if (divisor != 1 && value > FIXNUM_MAX) return unsupported(NO_BIGNUMS);
    return exactly(sign * value / divisor);
}

static bool is_imaginary(const char *text, int radix) {
    if (!is_sign(*text)) return false;
    if (!scan_real(&text, radix, 0).kind) text++;
    return !strcasecmp(text, "i");
}

Numeral numeral_parse(const char *text, int radix) {
    int exactness = 0;
    for (bool radix_given = false; text[0] == '#'; text += 2) {
        int c = lower(text[1]);
        if (!exactness && (c == 'e' || c == 'i')) {
            exactness = c;
            continue;
        }
        radix = c == 'b' ? 2 : c == 'o' ? 8 : c == 'd' ? 10 : c == 'x' ? 16 : 0;
        if (!radix || radix_given) return (Numeral){0};
        radix_given = true;
    }
    if (is_imaginary(text, radix)) return unsupported(NO_COMPLEX);
    Numeral first = scan_real(&text, radix, exactness);
    if (!first.kind || !*text) return first;
    if (is_imaginary(text, radix)) return unsupported(NO_COMPLEX);
    if (*text++ == '@' && scan_real(&text, radix, 0).kind && !*text) return unsupported(NO_COMPLEX);
    return (Numeral){0};
}

void format_integer(int64_t n, int radix, char out[NUMERAL_MAX]) {
    char reversed[NUMERAL_MAX];
    size_t count = 0;
    if (n < 0) *out++ = '-';
    do reversed[count++] = digit_chars[llabs(n % radix)];
    while (n /= radix);
    while (count) *out++ = reversed[--count];
    *out = '\0';
}

void format_real(double x, char out[NUMERAL_MAX]) {
    if (!isfinite(x)) {
        snprintf(out, NUMERAL_MAX, "%s", isnan(x) ? "+nan.0" : x > 0 ? "+inf.0" : "-inf.0");
        return;
    }
    char shortest[32];
    int decimals = -1;
    do snprintf(shortest, sizeof shortest, "%.*e", ++decimals, x);
    while (strtod(shortest, NULL) != x);
    char *e = strchr(shortest, 'e');
    int exponent = (int)strtol(e + 1, NULL, 10);
    *e = '\0';
    if (exponent < -3 || exponent > 15)
        snprintf(out, NUMERAL_MAX, "%s%se%d", shortest, decimals ? "" : ".0", exponent);
    else
        snprintf(out, NUMERAL_MAX, "%.*f", decimals > exponent ? decimals - exponent : 1, x);
}
