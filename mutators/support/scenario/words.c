#include "words.h"

#include "support/nearest.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\v\f"

static void trim(line_words *w, const char *line) {
    line += strspn(line, SPACES);
    size_t length = strnlen(line, LINE_LIMIT);
    const char *comment = memchr(line, '#', length);
    if (comment) length = (size_t)(comment - line);
    while (length && strchr(SPACES, line[length - 1])) length--;
    memcpy(w->text, line, length);
    w->text[length] = '\0';
}

void words_split(line_words *w, const char *line) {
    trim(w, line);
    w->count = w->next = 0;
    char *out = w->storage;
    for (const char *in = w->text; *(in += strspn(in, SPACES ","));) {
        size_t length = *in == '=' ? 1 : strcspn(in, SPACES ",=");
        w->words[w->count++] = memcpy(out, in, length);
        out[length] = '\0';
        out += length + 1;
        in += length;
    }
}

bool words_peek(const line_words *w, size_t ahead, const char *keyword) {
    return w->next + ahead < w->count && !strcasecmp(w->words[w->next + ahead], keyword);
}

bool words_accept(line_words *w, const char *keyword) {
    if (!words_peek(w, 0, keyword)) return false;
    w->next++;
    return true;
}

bool words_take(line_words *w, const char *what, char **word) {
    if (!words_left(w)) {
        scenario_refuse(w->error, "%s must follow '%.40s'", what, w->words[w->next - 1]);
        return false;
    }
    *word = w->words[w->next++];
    return true;
}

bool words_choose(line_words *w, const char *what, const char *const *choices, size_t count,
                  size_t *choice) {
    for (*choice = 0; *choice < count; ++*choice)
        if (words_accept(w, choices[*choice])) return true;
    char *word;
    return words_take(w, what, &word) &&
           scenario_refuse(w->error, "'%.40s' is not %s; did you mean '%s'?", word, what,
                           nearest_name(word, choices, count));
}

bool words_number(line_words *w, const char *word, const char *what, size_t limit, size_t *number) {
    char *end;
    unsigned long long value = strtoull(word, &end, 10);
    int shift = tolower((unsigned char)*end) == 'k' ? 10 : 0;
    if (tolower((unsigned char)*end) == 'm') shift = 20;
    if (!isdigit((unsigned char)*word) || end[shift != 0])
        return scenario_refuse(w->error, "%s must be a whole number, not '%.40s'", what, word);
    if (value > limit >> shift)
        return scenario_refuse(w->error, "%s can be at most %zu, not %.40s", what, limit, word);
    *number = (size_t)value << shift;
    return true;
}

bool words_take_number(line_words *w, const char *what, size_t limit, size_t *number) {
    char *word;
    return words_take(w, what, &word) && words_number(w, word, what, limit, number);
}

bool words_check_name(line_words *w, const char *word) {
    bool plain = isalpha((unsigned char)*word);
    for (const char *c = word; *c; c++) plain &= isalnum((unsigned char)*c) || strchr("_-", *c);
    if (!plain)
        return scenario_refuse(w->error,
                               "'%.40s' cannot be a name: begin with a letter from a to z, and go "
                               "on with letters, digits, _ and -",
                               word);
    if (strlen(word) >= SCENARIO_NAME_SIZE)
        return scenario_refuse(w->error, "the name '%.40s' has more than %d letters", word,
                               SCENARIO_NAME_SIZE - 1);
    return true;
}

bool words_end(line_words *w) {
    return !words_left(w) ||
           scenario_refuse(w->error, "did not expect '%.40s' here", w->words[w->next]);
}
