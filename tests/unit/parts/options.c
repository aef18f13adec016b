/* The option parser, on a table of its own. */
#include "runtime/config/options.h"
#include "runtime/base/platform.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/suite.h"

#include <printf.h>

typedef struct {
    size_t size, count, mode;
    char *path;
} values;

static const gc_option options[] = {
    {"size", GC_OPTION_SIZE, offsetof(values, size), "auto", "", .least = 1},
    {"count", GC_OPTION_COUNT, offsetof(values, count), "3", "", .least = 2, .most = 9},
    {"mode", GC_OPTION_CHOICE, offsetof(values, mode), "on", "", .choices = "off|on|only"},
    {"path", GC_OPTION_PATH, offsetof(values, path), "", "", .least = 0},
    {0},
};

/* Gives the values as they are echoed, or else the error. */
static void assert_reads(const char *text, const char *expected) {
    values read = {0};
    gc_option_table table = {options, &read};
    char result[200] = "", buffer[32];
    gc_options_set_defaults(&table);
    if (gc_options_parse(&table, 1, text, result, sizeof result))
        for (const gc_option *option = options; option->name; option++)
            snprintf(result + strlen(result), sizeof result - strlen(result), "%s;",
                     gc_option_format(option, &read, buffer));
    free(read.path);
    assert_string_equal(result, expected);
}

TEST(no_options_give_the_defaults) {
    assert_reads(NULL, "auto;3;on;;");
    assert_reads(" , ,", "auto;3;on;;");
}

TEST(a_size_may_be_written_in_many_ways) {
    const char *const ways[] = {"size=1572864",   "size=1536K",  "size=1.5M",        "SIZE=1.5mb",
                                "size = 1.5 MiB", "size=1536kB", "size=1572864b\r\n"};
    for (size_t i = 0; i < LENGTH(ways); i++) assert_reads(ways[i], "1536K;3;on;;");
    assert_reads("size=.5g", "512M;3;on;;");
}

TEST(the_last_of_a_repeated_key_wins) {
    assert_reads("size=1,count=2,path=a,mode=ONLY,count=9,path=b=c,size=auto", "auto;9;only;b=c;");
}

TEST(a_bad_size_is_refused) {
    const char *const sizes[] = {"",
                                 "M",
                                 ".",
                                 "-1",
                                 "0",
                                 "1X",
                                 "1KK",
                                 "1iB",
                                 "1e6",
                                 "0x10",
                                 "nan",
                                 "16385G",
                                 "18446744073709551617"};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        char text[64], expected[128];
        snprintf(text, sizeof text, "size=%s", sizes[i]);
        snprintf(expected, sizeof expected, "%s: expected a size from 1 to 16384G", text);
        assert_reads(text, expected);
    }
}

TEST(a_refusal_is_one_line) {
    assert_reads("count=2\nmode=on", "count=2?mode=on: expected a whole number from 2 to 9");
}

/* Under UBSan: the search once stepped past the NULL that ends the choices. */
TEST(a_word_that_is_none_of_the_choices_is_refused) {
    assert_reads("mode=o", "mode=o: expected one of off|on|only");
}

TEST(other_mistakes_say_what_was_expected) {
    assert_reads("count=10", "count=10: expected a whole number from 2 to 9");
    assert_reads("count=2.5", "count=2.5: expected a whole number from 2 to 9");
    assert_reads("count=auto", "count=auto: expected a whole number from 2 to 9");
    assert_reads("mode", "mode: expected key=value");
    assert_reads("cuont=2", "cuont=2: unknown option; did you mean 'count'?");
}

static void read_two_paths(UNUSED void *unused) { assert_reads("path=a,path=b", "auto;3;on;b;"); }

TEST(reading_options_leaks_nothing) { expect_no_leak(read_two_paths, NULL, 0); }

/* ---- Tables of other kinds ---- */

/* The same for a table whose options all share one value, and which the first of them echoes. */
static void assert_table_reads(const gc_option *table, const char *text, const char *expected) {
    double value = 0;
    char error[200], buffer[32];
    bool is_read =
        gc_options_parse(&(gc_option_table){table, &value}, 1, text, error, sizeof error);
    assert_string_equal(is_read ? gc_option_format(table, &value, buffer) : error, expected);
}

TEST(a_number_may_have_a_fraction_and_an_exponent_and_lies_within_its_bounds) {
    const gc_option table[] = {{"n", GC_OPTION_NUMBER, 0, "2", "", .least = 2, .most = 50},
                               {"p", GC_OPTION_NUMBER, 0, "1", "", .most = 1},
                               {0}};
    assert_table_reads(table, "n=2", "2");
    assert_table_reads(table, "n=5E+1", "50");
    assert_table_reads(table, "n=0.325e2", "32.5");
    assert_table_reads(table, "p=25e-3", "0.025");
    assert_table_reads(table, "n=1.99", "n=1.99: expected a number from 2 up to 50");
    assert_table_reads(table, "n=50.1", "n=50.1: expected a number from 2 up to 50");
    assert_table_reads(table, "n=3e", "n=3e: expected a number from 2 up to 50");
    assert_table_reads(table, "p=0", "p=0: expected a number above 0 up to 1");
}

TEST(the_suggestion_is_the_first_name_that_takes_the_fewest_edits) {
    const gc_option table[] = {{.name = "heap"},  {.name = "initial-heap"}, {.name = "stack"},
                               {.name = "slack"}, {.name = "stress"},       {0}};
    const char *const typed_and_meant[][2] = {{"initialheap", "initial-heap"},
                                              {"the-heap", "heap"},
                                              {"snack", "stack"},
                                              {"lack", "slack"},
                                              {"stres", "stress"},
                                              {"my-own-stress", "stress"},
                                              {"xheap", "heap"}};
    for (size_t i = 0; i < LENGTH(typed_and_meant); i++) {
        char text[32], expected[100];
        snprintf(text, sizeof text, "%s=1", typed_and_meant[i][0]);
        snprintf(expected, sizeof expected, "%s: unknown option; did you mean '%s'?", text,
                 typed_and_meant[i][1]);
        assert_table_reads(table, text, expected);
    }
}

static void set_a_wrong_default(UNUSED const void *unused) {
    const gc_option table[] = {{"count", GC_OPTION_COUNT, 0, "many", "", .least = 0}, {0}};
    gc_options_set_defaults(&(gc_option_table){table, &(size_t){0}});
}

TEST(a_default_that_its_option_refuses_is_named) {
    expect_of_child(set_a_wrong_default, NULL, "the option count refuses its own default, many");
}

/* A machine need have no locale with a decimal comma, so printf is made to write one. */
static int write_with_comma(FILE *out, UNUSED const struct printf_info *info,
                            UNUSED const void *const *arguments) {
    return fprintf(out, "%s", "2,5");
}

static int take_a_double(UNUSED const struct printf_info *info, size_t most, int *types,
                         UNUSED int *sizes) {
    if (most) types[0] = PA_DOUBLE;
    return 1;
}

static void echo_under_another_locale(UNUSED const void *argument) {
    const gc_option number = {"n", GC_OPTION_NUMBER, 0, "2.5", "", .most = 9};
    char buffer[32];
    register_printf_specifier('g', write_with_comma, take_a_double);
    gc_fatal("n=%s;", gc_option_format(&number, &(double){2.5}, buffer));
}

TEST(a_fraction_is_echoed_with_a_point_in_any_locale) {
    expect_of_child(echo_under_another_locale, NULL, "n=2.5;");
}
