#include "text.h"

#include <limits.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

static const struct {
    const char *name;
    uint32_t code;
} char_names[] = {{"null", 0},     {"alarm", 7},   {"backspace", 8}, {"tab", 9},
                  {"newline", 10}, {"return", 13}, {"escape", 27},   {"space", 32},
                  {"delete", 127}, {NULL, 0}};

void text_init(void) { setlocale(LC_CTYPE, "C.UTF-8"); }

bool is_scalar_value(int64_t code) {
    return code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

size_t utf8_encode(uint32_t code, char out[UTF8_MAX]) {
    out[0] = (char)code;
    if (code < 0x80) return 1;
    char bytes[MB_LEN_MAX];
    size_t length = wcrtomb(bytes, (wchar_t)code, &(mbstate_t){0});
    if (length > UTF8_MAX) return 0;
    memcpy(out, bytes, length);
    return length;
}

int utf8_decode(const void *bytes, size_t available, uint32_t *code) {
    if (!available) return UTF8_INCOMPLETE;
    *code = *(const uint8_t *)bytes;
    if (*code < 0x80) return 1;
    wchar_t wide = 0;
    int length = (int)mbrtowc(&wide, bytes, available, &(mbstate_t){0});
    *code = (uint32_t)wide;
    return length > 0 && !is_scalar_value(*code) ? UTF8_INVALID : length;
}

/* FNV-1a */
uint32_t text_hash(const void *bytes, size_t length) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < length; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619u;
    return hash;
}

const char *char_name(uint32_t code) {
    size_t i = 0;
    while (char_names[i].name && char_names[i].code != code) i++;
    return char_names[i].name;
}

int32_t char_named(const char *name) {
    for (size_t i = 0; char_names[i].name; i++)
        if (!strcmp(char_names[i].name, name)) return (int32_t)char_names[i].code;
    return -1;
}
