#include "parameters.h"

#include "support/nearest.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_WORD = 63 };

typedef struct {
    char text[MAX_WORD + 1];
    bool cut; /* there was more than fits */
} word;

/* Control characters become '?', so that a message which quotes the word stays on one line. */
static word trimmed(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start)) start++;
    while (start < end && isspace((unsigned char)end[-1])) end--;
    word result = {.cut = end - start > MAX_WORD};
    for (size_t i = 0; i < MAX_WORD && start + i < end; i++)
        result.text[i] = iscntrl((unsigned char)start[i]) ? '?' : start[i];
    return result;
}

/* NAN unless the whole text is a number. */
static double read_number(const char *text) {
    static const char prefixes[] = "kmg";
    char *unit = NULL;
    double number = strtod(text, &unit);
    if (unit == text) return NAN;
    while (*unit == ' ') unit++;
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    if (prefix) {
        number = floor(ldexp(number, 10 * (int)(prefix - prefixes + 1)));
        if (strcasecmp(++unit, "ib") == 0) return number;
    }
    return !*unit || strcasecmp(unit, "b") == 0 ? number : NAN;
}

static bool set_choice(const parameter *which, const char *value, complaint *why) {
    for (uint64_t i = 0; which->choices[i]; i++) {
        if (strcasecmp(value, which->choices[i]) != 0) continue;
        *which->whole = i;
        return true;
    }
    int length =
        snprintf(why->text, sizeof why->text, "%s is '%s' but must be one of:", which->name, value);
    for (size_t i = 0; which->choices[i] && (size_t)length < sizeof why->text; i++)
        length += snprintf(why->text + length, sizeof why->text - (size_t)length, "%s %s",
                           i ? "," : "", which->choices[i]);
    return false;
}

bool parameter_set(const parameter *which, const char *value, complaint *why) {
    word typed = trimmed(value, value + strlen(value));
    if (which->choices) return set_choice(which, typed.text, why);
    double number = typed.cut ? NAN : read_number(typed.text);
    bool in_range = number >= which->min && number <= which->max;
    if (in_range && which->real) {
        *which->real = number;
        return true;
    }
    if (in_range && number == floor(number)) {
        *which->whole = (uint64_t)number;
        return true;
    }
    snprintf(why->text, sizeof why->text, "%s is '%s' but must be a %s from %.15g to %.15g",
             which->name, typed.text, which->real ? "number" : "whole number", which->min,
             which->max);
    return false;
}

bool parameter_assign(const parameter *table, const char *assignment, complaint *why) {
    const char *equals = strchrnul(assignment, '=');
    word name = trimmed(assignment, equals);
    if (!*equals) {
        snprintf(why->text, sizeof why->text, "'%s' should be PARAMETER=VALUE", name.text);
        return false;
    }
    const char *names[MAX_PARAMETERS];
    size_t count = 0;
    for (; table[count].name; count++) {
        if (strcasecmp(name.text, table[count].name) == 0)
            return parameter_set(&table[count], equals + 1, why);
        names[count] = table[count].name;
    }
    snprintf(why->text, sizeof why->text, "unknown parameter '%s'; did you mean '%s'?", name.text,
             nearest_name(name.text, names, count));
    return false;
}
