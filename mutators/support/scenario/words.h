/* The words of one line of a scenario. Each function that returns bool has left a message when it
   returns false. Letter case makes no difference to keywords or names. */
#ifndef SUPPORT_SCENARIO_WORDS_H
#define SUPPORT_SCENARIO_WORDS_H

#include "script.h"
#include "support/lines.h"

typedef struct {
    scenario_message *error;
    char text[LINE_LIMIT + 1];        /* the line, without its comment and outer spaces */
    char storage[2 * LINE_LIMIT + 2]; /* the words; '=' is a word of its own */
    char *words[LINE_LIMIT];
    size_t count, next;
} line_words;

void words_split(line_words *w, const char *line);

static inline bool words_left(const line_words *w) { return w->next < w->count; }
/* Whether the word `ahead` places after the next one is `keyword`. */
bool words_peek(const line_words *w, size_t ahead, const char *keyword);
/* Takes the next word if it is `keyword`. */
bool words_accept(line_words *w, const char *keyword);
/* `what` is the thing that is missing if the line has ended: "an object". */
bool words_take(line_words *w, const char *what, char **word);
bool words_choose(line_words *w, const char *what, const char *const *choices, size_t count,
                  size_t *choice);
/* A whole number, perhaps times K or M. */
bool words_number(line_words *w, const char *word, const char *what, size_t limit, size_t *number);
bool words_take_number(line_words *w, const char *what, size_t limit, size_t *number);
bool words_check_name(line_words *w, const char *word);
bool words_end(line_words *w);

#endif
