/* Fixnums and flonums. A result that would need any other kind of number is an error. */
#include "../text/text.h"
#include "primitive.h"

#include <math.h>
#include <string.h>

static double real_of(Thread *t, Value x) {
    if (has_tag(x, TAG_FLONUM)) return flonum_of(x);
    if (!is_fixnum(x)) wrong_type(t, "a number", x);
    return (double)integer_of(x);
}

static _Noreturn void overflow(Thread *t) { fail(t, NULL, "fixnum overflow; " NO_BIGNUMS); }

static Value exact_result(Thread *t, __int128 n) {
    if (n < FIXNUM_MIN || n > FIXNUM_MAX) overflow(t);
    return fixnum((int64_t)n);
}

static Value operate_exactly(Thread *t, Opcode opcode, int64_t x, int64_t y) {
    switch (opcode) {
    case OP_ADD: return exact_result(t, x + y);
    case OP_SUBTRACT: return exact_result(t, x - y);
    case OP_MULTIPLY: return exact_result(t, (__int128)x * y);
    default: break;
    }
    if (!y) fail(t, NULL, "division by zero");
    int64_t rest = x % y;
    if (opcode == OP_REMAINDER) return fixnum(rest);
    if (opcode == OP_MODULO) return fixnum(rest && (rest < 0) != (y < 0) ? rest + y : rest);
    if (opcode == OP_DIVIDE && rest) return new_flonum(t, (double)x / (double)y);
    return exact_result(t, x / y);
}

static double integer_as_real(Thread *t, Value x) {
    double real = real_of(t, x);
    if (real != trunc(real) || isinf(real)) wrong_type(t, "an integer", x);
    return real;
}

static double divide_integers(Thread *t, Opcode opcode, double x, double y) {
    if (y == 0) fail(t, NULL, "division by zero");
    double rest = fmod(x, y);
    if (opcode == OP_QUOTIENT) return round((x - rest) / y);
    return opcode == OP_MODULO && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

Value number_operate(Thread *t, Opcode opcode, Value x, Value y) {
    if (is_fixnum(x) && is_fixnum(y))
        return operate_exactly(t, opcode, integer_of(x), integer_of(y));
    double a = real_of(t, x), b = real_of(t, y);
    switch (opcode) {
    case OP_ADD: return new_flonum(t, a + b);
    case OP_SUBTRACT: return new_flonum(t, a - b);
    case OP_MULTIPLY: return new_flonum(t, a * b);
    case OP_DIVIDE:
        if (y == fixnum(0)) fail(t, NULL, "division by zero");
        return new_flonum(t, a / b);
    default:
        return new_flonum(t,
                          divide_integers(t, opcode, integer_as_real(t, x), integer_as_real(t, y)));
    }
}

Order number_compare(Thread *t, Value x, Value y) {
    double a = real_of(t, x), b = real_of(t, y);
    if (a != b) return a < b ? LESS : a > b ? GREATER : UNORDERED;
    if (!is_fixnum(x) && !is_fixnum(y)) return EQUAL;
    /* Rounding may have made them equal. Both are integers in range, so compare them as such. */
    int64_t i = is_fixnum(x) ? integer_of(x) : (int64_t)a;
    int64_t j = is_fixnum(y) ? integer_of(y) : (int64_t)b;
    return i < j ? LESS : i > j ? GREATER : EQUAL;
}

static Value fold(Thread *t, Opcode opcode, Value identity, const Value *args, int count) {
    Value result = count > 1 ? args[0] : identity;
    for (int i = count > 1; i < count; i++) result = number_operate(t, opcode, result, args[i]);
    return result;
}

PRIMITIVE(add, "+", "|n*") { return fold(t, OP_ADD, fixnum(0), args, count); }
PRIMITIVE(multiply, "*", "|n*") { return fold(t, OP_MULTIPLY, fixnum(1), args, count); }
PRIMITIVE(divide, "/", "n*") { return fold(t, OP_DIVIDE, fixnum(1), args, count); }
PRIMITIVE(subtract, "-", "n*") {
    if (count == 1 && !is_fixnum(args[0])) return new_flonum(t, -flonum_of(args[0]));
    return fold(t, OP_SUBTRACT, fixnum(0), args, count);
}

static Value all_ordered(Thread *t, const Value *args, int count, Order one, Order other) {
    for (int i = 1; i < count; i++) {
        Order order = number_compare(t, args[i - 1], args[i]);
        if (order != one && order != other) return FALSE;
    }
    return TRUE;
}

PRIMITIVE(equal, "=", "n*") { return all_ordered(t, args, count, EQUAL, EQUAL); }
PRIMITIVE(less, "<", "n*") { return all_ordered(t, args, count, LESS, LESS); }
PRIMITIVE(greater, ">", "n*") { return all_ordered(t, args, count, GREATER, GREATER); }
PRIMITIVE(at_most, "<=", "n*") { return all_ordered(t, args, count, LESS, EQUAL); }
PRIMITIVE(at_least, ">=", "n*") { return all_ordered(t, args, count, GREATER, EQUAL); }

PRIMITIVE(is_number, "number?", "x") { return boolean(is_number(args[0])); }
PRIMITIVE(is_fixnum, "exact-integer?", "x") { return boolean(is_fixnum(args[0])); }
PRIMITIVE(is_exact, "exact?", "n") { return boolean(is_fixnum(args[0])); }

PRIMITIVE(inexact, "inexact", "n") {
    return is_fixnum(args[0]) ? new_flonum(t, real_of(t, args[0])) : args[0];
}

PRIMITIVE(exact, "exact", "n") {
    if (is_fixnum(args[0])) return args[0];
    double x = flonum_of(args[0]);
    if (!isfinite(x)) wrong_type(t, "a finite number", args[0]);
    if (x != trunc(x)) fail(t, args[0], NO_RATIONALS ":");
    if (fabs(x) > 0x1p62) overflow(t);
    return exact_result(t, (int64_t)x);
}

#define ROUNDING(name, function)                                                                   \
    PRIMITIVE(function, name, "n") {                                                               \
        return is_fixnum(args[0]) ? args[0] : new_flonum(t, function(flonum_of(args[0])));         \
    }

ROUNDING("floor", floor)
ROUNDING("ceiling", ceil)
ROUNDING("truncate", trunc)
ROUNDING("round", nearbyint)

/* The argument, which must lie where the function's value is real. */
static double within(Thread *t, Value x, double least, double most) {
    if (real_of(t, x) < least || real_of(t, x) > most) fail(t, x, NO_COMPLEX ":");
    return real_of(t, x);
}

#define REAL_FUNCTION(name, function, least, most)                                                 \
    PRIMITIVE(function, name, "n") {                                                               \
        return new_flonum(t, function(within(t, args[0], least, most)));                           \
    }

REAL_FUNCTION("exp", exp, -INFINITY, INFINITY)
REAL_FUNCTION("sin", sin, -INFINITY, INFINITY)
REAL_FUNCTION("cos", cos, -INFINITY, INFINITY)
REAL_FUNCTION("tan", tan, -INFINITY, INFINITY)
REAL_FUNCTION("asin", asin, -1, 1)
REAL_FUNCTION("acos", acos, -1, 1)

PRIMITIVE(log, "log", "n|n") {
    double x = log(within(t, args[0], 0, INFINITY));
    return new_flonum(t, count > 1 ? x / log(within(t, args[1], 0, INFINITY)) : x);
}

PRIMITIVE(atan, "atan", "n|n") {
    return new_flonum(t, atan2(real_of(t, args[0]), count > 1 ? real_of(t, args[1]) : 1));
}

PRIMITIVE(sqrt, "sqrt", "n") {
    double root = sqrt(within(t, args[0], 0, INFINITY));
    int64_t whole = is_fixnum(args[0]) ? llround(root) : 0;
    bool is_square = is_fixnum(args[0]) && whole * whole == integer_of(args[0]);
    return is_square ? fixnum(whole) : new_flonum(t, root);
}

PRIMITIVE(expt, "expt", "nn") {
    double base = real_of(t, args[0]), power = real_of(t, args[1]);
    if (!is_fixnum(args[0]) || !is_fixnum(args[1]) || (power < 0 && fabs(base) != 1)) {
        if (base < 0 && power != trunc(power)) fail(t, args[0], NO_COMPLEX ":");
        if (args[0] == fixnum(0) && power < 0) fail(t, NULL, "division by zero");
        return new_flonum(t, pow(base, power));
    }
    Value result = fixnum(1), square = args[0];
    for (int64_t rest = integer_of(args[1]); rest; rest /= 2) {
        if (rest % 2) result = number_operate(t, OP_MULTIPLY, result, square);
        if (rest / 2) square = number_operate(t, OP_MULTIPLY, square, square);
    }
    return result;
}

static int radix_in(Thread *t, const Value *args, int count) {
    if (count < 2) return 10;
    if (size_of(args[1]) < 2 || size_of(args[1]) > 36)
        wrong_type(t, "a radix from 2 to 36", args[1]);
    return (int)integer_of(args[1]);
}

PRIMITIVE(number_to_string, "number->string", "n|k") {
    char text[NUMERAL_MAX];
    int radix = radix_in(t, args, count);
    if (is_fixnum(args[0]))
        format_integer(integer_of(args[0]), radix, text);
    else if (radix == 10)
        format_real(flonum_of(args[0]), text);
    else
        wrong_type(t, "radix 10 for an inexact number", args[1]);
    return string_from_utf8(t, text, strlen(text));
}

PRIMITIVE(string_to_number, "string->number", "s|k") {
    size_t length;
    const char *text = string_to_utf8(t, args[0], 0, string_of(args[0])->length, &length);
    Numeral n = numeral_parse(text, radix_in(t, args, count));
    if (n.kind == NUMERAL_NONE || strlen(text) != length) return FALSE;
    if (n.kind == NUMERAL_UNSUPPORTED) fail(t, args[0], "%s:", n.reason);
    return n.kind == NUMERAL_REAL ? new_flonum(t, n.real) : fixnum(n.integer);
}
