#include "reader.h"
#include "text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#define FAIL(r, ...) syntax_error((r)->workspace, (r)->line, __VA_ARGS__)
#define BYTE_ORDER_MARK 0xfeff

/* What read_item found instead of a datum. */
enum { FOUND_END = READ_END, FOUND_DOT = '.' };

static Syntax *read_item(Reader *r, int32_t *punctuation);

static int32_t look(Reader *r, bool consume) {
    int32_t c = r->next(r->source, consume);
    if (c == READ_INVALID) FAIL(r, "the text is not valid UTF-8");
    return c;
}

static int32_t peek(Reader *r) { return look(r, false); }

/* Any line ending reads as one newline. */
static int32_t take(Reader *r) {
    int32_t c = look(r, true);
    if (c == '\r' && peek(r) == '\n') look(r, true);
    if (c == '\r') c = '\n';
    if (c == '\n') r->line += r->line_step;
    return c;
}

static bool accept(Reader *r, int32_t c) { return peek(r) == c && take(r) == c; }
static bool is_one_of(int32_t c, const char *set) { return c > 0 && c < 128 && strchr(set, c); }

/* Joining files leaves byte order marks in the middle, so one is blank wherever it stands. */
static bool is_blank(int32_t c) {
    return c == BYTE_ORDER_MARK || c == 0xa0 || (c > 0 && iswspace((wint_t)c));
}

static bool is_delimiter(int32_t c) {
    return c == READ_END || is_blank(c) || is_one_of(c, "()[]\";|");
}

/* ---- Tokens ---- */

static void reserve_token(Reader *r) {
    if (r->token_length + UTF8_MAX < r->token_capacity) return;
    r->token_capacity = 2 * r->token_capacity + 64;
    char *larger = NEW(r->workspace, char, r->token_capacity);
    r->token = r->token_length ? memcpy(larger, r->token, r->token_length) : larger;
}

static void start_token(Reader *r) {
    r->token_length = 0;
    reserve_token(r);
    r->token[0] = '\0';
}

static void add_to_token(Reader *r, int32_t c) {
    reserve_token(r);
    r->token_length += utf8_encode((uint32_t)c, r->token + r->token_length);
    r->token[r->token_length] = '\0';
}

static void finish_token(Reader *r) {
    while (!is_delimiter(peek(r))) {
        int32_t c = take(r);
        if (c < ' ') FAIL(r, "control character %d outside a string", c);
        add_to_token(r, r->fold_case ? (int32_t)towlower((wint_t)c) : c);
    }
}

static int32_t parse_hex_char(const char *digits) {
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")]) return -1;
    long code = strtol(digits, NULL, 16);
    return is_scalar_value(code) ? (int32_t)code : -1;
}

static void read_escape(Reader *r) {
    static const char letters[] = "abtnr\"\\|", meanings[] = "\a\b\t\n\r\"\\|";
    int32_t c = take(r);
    if (is_one_of(c, letters)) {
        add_to_token(r, meanings[strchr(letters, c) - letters]);
    } else if (c == 'x' || c == 'X') {
        char digits[16] = "";
        for (size_t i = 0; i + 1 < sizeof digits && peek(r) < 128 && isxdigit(peek(r)); i++)
            digits[i] = (char)take(r);
        if ((c = parse_hex_char(digits)) < 0 || !accept(r, ';'))
            FAIL(r, "\\x needs a character's code in hexadecimal, then a semicolon");
        add_to_token(r, c);
    } else {
        while (is_one_of(c, " \t")) c = take(r);
        if (c != '\n') FAIL(r, "unknown escape after a backslash");
        while (is_one_of(peek(r), " \t")) take(r);
    }
}

/* The rest of a "string" or a |symbol|. */
static void read_quoted(Reader *r, int32_t quote) {
    int line = r->line;
    start_token(r);
    for (int32_t c; (c = take(r)) != quote;) {
        if (c == READ_END) syntax_error(r->workspace, line, "this %c is never closed", quote);
        if (c == '\\')
            read_escape(r);
        else
            add_to_token(r, c);
    }
}

/* ---- Data ---- */

static Syntax *immediate(Reader *r, Value value) {
    return syntax_immediate(r->workspace, r->line, value);
}

static Syntax *token_as_name(Reader *r) {
    return syntax_name(r->workspace, r->line, intern(r->workspace, r->token, r->token_length));
}

static Syntax *token_as_string(Reader *r) {
    char *bytes = memcpy(NEW(r->workspace, char, r->token_length + 1), r->token, r->token_length);
    return syntax_new(r->workspace, (Syntax){.kind = SYNTAX_STRING,
                                             .line = r->line,
                                             .bytes = bytes,
                                             .length = r->token_length});
}

static Syntax *token_as_number(Reader *r) {
    Numeral n = numeral_parse(r->token, 10);
    if (n.kind == NUMERAL_UNSUPPORTED) FAIL(r, "%s: %.60s", n.reason, r->token);
    if (n.kind == NUMERAL_NONE) return NULL;
    if (n.kind == NUMERAL_INTEGER) return immediate(r, fixnum(n.integer));
    return syntax_new(r->workspace, (Syntax){.kind = SYNTAX_REAL, .line = r->line, .real = n.real});
}

static Syntax *read_required(Reader *r, const char *after) {
    int32_t punctuation;
    nest(r->workspace, r->line, MAX_READ_NESTING);
    Syntax *datum = read_item(r, &punctuation);
    if (!datum) FAIL(r, "expected a datum after %s", after);
    unnest(r->workspace);
    return datum;
}

static Syntax *read_list(Reader *r, int32_t open) {
    int line = r->line;
    int32_t found, close = open == '(' ? ')' : ']';
    Syntax *list = NULL, **end = &list, *item;
    nest(r->workspace, line, MAX_READ_NESTING);
    while ((item = read_item(r, &found))) end = syntax_append(r->workspace, end, item);
    if (found == FOUND_DOT && list) {
        *end = read_required(r, "a dot");
        if (read_item(r, &found)) FAIL(r, "more than one datum after a dot");
    } else {
        *end = immediate(r, NIL);
    }
    if (found == FOUND_END) syntax_error(r->workspace, line, "this %c is never closed", open);
    if (found != close) FAIL(r, "unexpected %c", found);
    unnest(r->workspace);
    list->line = line;
    return list;
}

static Syntax *read_vector(Reader *r) {
    Syntax *items = read_list(r, '(');
    if (syntax_length(items) < 0) FAIL(r, "a vector cannot have a dot");
    return syntax_new(r->workspace,
                      (Syntax){.kind = SYNTAX_VECTOR, .line = items->line, .items = items});
}

static Syntax *read_bytevector(Reader *r) {
    Syntax *result = read_vector(r);
    char *bytes = NEW(r->workspace, char, syntax_length(result->items));
    size_t length = 0;
    FOR_EACH(pair, result->items) {
        Value byte = pair->car->kind == SYNTAX_IMMEDIATE ? pair->car->immediate : FALSE;
        if (!is_fixnum(byte) || (uint64_t)integer_of(byte) > UINT8_MAX)
            syntax_error(r->workspace, pair->line, "a bytevector holds integers from 0 to 255");
        bytes[length++] = (char)integer_of(byte);
    }
    *result =
        (Syntax){.kind = SYNTAX_BYTEVECTOR, .line = result->line, .bytes = bytes, .length = length};
    return result;
}

static Syntax *read_abbreviation(Reader *r, const char *keyword) {
    Workspace *w = r->workspace;
    int line = r->line;
    Syntax *datum = read_required(r, keyword);
    return syntax_pair(w, line, syntax_name(w, line, name_of(w, keyword)),
                       syntax_pair(w, line, datum, immediate(r, NIL)));
}

static Syntax *read_character(Reader *r) {
    int32_t c = take(r);
    if (c == READ_END) FAIL(r, "expected a character after #\\");
    if (is_delimiter(c) || is_delimiter(peek(r))) return immediate(r, character((uint32_t)c));
    start_token(r);
    add_to_token(r, r->fold_case ? (int32_t)towlower((wint_t)c) : c);
    finish_token(r);
    c = is_one_of(c, "xX") ? parse_hex_char(r->token + 1) : char_named(r->token);
    if (c < 0) FAIL(r, "unknown character #\\%.60s", r->token);
    return immediate(r, character((uint32_t)c));
}

/* #n=datum or #n# */
static Syntax *read_label(Reader *r) {
    Workspace *w = r->workspace;
    start_token(r);
    while (is_one_of(peek(r), "0123456789")) add_to_token(r, take(r));
    Name *digits = intern(w, r->token, r->token_length);
    if (accept(r, '#')) {
        if (digits->label < r->first_label) FAIL(r, "label #%.20s# is not defined", digits->text);
        return syntax_new(
            w, (Syntax){.kind = SYNTAX_LABEL_USE, .line = r->line, .target = digits->label});
    }
    if (!accept(r, '=')) FAIL(r, "expected = or # after #%.20s", digits->text);
    unsigned label = digits->label = ++w->label_count;
    Syntax *datum = read_required(r, "a label");
    if (datum->label || datum->kind == SYNTAX_LABEL_USE) FAIL(r, "a label cannot name a label");
    datum->label = label;
    return datum;
}

static void skip_line(Reader *r) {
    for (int32_t c = 0; c != '\n' && c != READ_END;) c = take(r);
}

static void skip_block_comment(Reader *r) {
    int line = r->line;
    for (size_t depth = 1; depth;) {
        int32_t c = take(r);
        if (c == READ_END) syntax_error(r->workspace, line, "this #| is never closed");
        if (c == '|' && accept(r, '#')) depth--;
        if (c == '#' && accept(r, '|')) depth++;
    }
}

static bool token_is(const Reader *r, const char *text) { return !strcasecmp(r->token, text); }

/* What follows a #; NULL for a comment or a directive. */
static Syntax *read_hash(Reader *r) {
    if (accept(r, '(')) return read_vector(r);
    if (accept(r, '\\')) return read_character(r);
    if (is_one_of(peek(r), "0123456789")) return read_label(r);
    if (accept(r, '|')) return skip_block_comment(r), NULL;
    if (accept(r, ';')) return read_required(r, "#;"), NULL;
    start_token(r);
    add_to_token(r, '#');
    finish_token(r);
    if (token_is(r, "#t") || token_is(r, "#true")) return immediate(r, TRUE);
    if (token_is(r, "#f") || token_is(r, "#false")) return immediate(r, FALSE);
    if (token_is(r, "#u8") && accept(r, '(')) return read_bytevector(r);
    if (r->line == 1 && !strncmp(r->token, "#!/", 3)) return skip_line(r), NULL;
    if (token_is(r, "#!fold-case") || token_is(r, "#!no-fold-case")) {
        r->fold_case = token_is(r, "#!fold-case");
        return NULL;
    }
    Syntax *number = token_as_number(r);
    if (!number) FAIL(r, "unknown syntax %.60s", r->token);
    return number;
}

/* A number or a symbol; NULL for a lone dot. */
static Syntax *read_atom(Reader *r) {
    start_token(r);
    finish_token(r);
    if (token_is(r, ".")) return NULL;
    Syntax *number = is_one_of(r->token[0], "+-.0123456789") ? token_as_number(r) : NULL;
    return number ? number : token_as_name(r);
}

/* NULL if a closing bracket, a dot or the end comes first, and then `punctuation` says which. */
static Syntax *read_item(Reader *r, int32_t *punctuation) {
    for (;;) {
        int32_t c = peek(r);
        *punctuation = FOUND_DOT;
        if (!is_delimiter(c) && !is_one_of(c, "#'`,")) return read_atom(r);
        Syntax *datum;
        switch (*punctuation = take(r)) {
        case READ_END:
        case ')':
        case ']': return NULL;
        case '(':
        case '[': return read_list(r, c);
        case '"': return read_quoted(r, c), token_as_string(r);
        case '|': return read_quoted(r, c), token_as_name(r);
        case '\'': return read_abbreviation(r, "quote");
        case '`': return read_abbreviation(r, "quasiquote");
        case ',': return read_abbreviation(r, accept(r, '@') ? "unquote-splicing" : "unquote");
        case ';': skip_line(r); break;
        case '#':
            if ((datum = read_hash(r))) return datum;
            break;
        default: break;
        }
    }
}

Syntax *read_datum(Reader *r) {
    int32_t found;
    r->first_label = r->workspace->label_count + 1;
    Syntax *datum = read_item(r, &found);
    if (!datum && found != FOUND_END) FAIL(r, "unexpected %c", found);
    return datum;
}

typedef struct {
    const char *cursor, *end;
} Text;

static int32_t next_in_text(void *source, bool consume) {
    Text *text = source;
    uint32_t code;
    if (text->cursor == text->end) return READ_END;
    int length = utf8_decode(text->cursor, (size_t)(text->end - text->cursor), &code);
    if (length < 0) return READ_INVALID;
    if (consume) text->cursor += length;
    return (int32_t)code;
}

Syntax *read_all(Workspace *w, const char *text, size_t length, int line_step) {
    Text source = {text, text + length};
    Reader r = {.workspace = w,
                .next = next_in_text,
                .source = &source,
                .line = line_step,
                .line_step = line_step};
    Syntax *list, **end = &list;
    for (Syntax *datum; (datum = read_datum(&r));) end = syntax_append(w, end, datum);
    *end = immediate(&r, NIL);
    return list;
}

bool needs_bars(const char *text, size_t length) {
    Text source = {text, text + length};
    for (int32_t c; (c = next_in_text(&source, true)) != READ_END;)
        if (c < ' ' || is_delimiter(c) || is_one_of(c, "'`,\\")) return true;
    return !length || *text == '#' || !strcmp(text, ".") || numeral_parse(text, 10).kind;
}
