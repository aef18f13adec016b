/* The options that every collector has, and how they settle one another. */
#include "runtime/config/settings.h"
#include "tests/unit/suite.h"

static char error[200];

static gc_settings settle(const char *text, unsigned processors) {
    gc_settings settings = {0};
    gc_option_table table = {gc_runtime_options, &settings};
    *error = '\0';
    bool is_read = gc_settings_read(&settings, &table, 1, processors, text, error, sizeof error);
    assert_int_equal(is_read, !*error);
    return settings;
}

TEST(workers_and_cpus_follow_the_processors_unless_they_are_given) {
    const struct {
        const char *text;
        size_t processors, workers, cpus;
    } cases[] = {
        {"threads=combined", 6, 6, 6},
        {"threads=combined", 1000, 256, 256},
        {"threads=combined,workers=9,cpus=3", 6, 9, 3},
        {"threads=user,cpus=3", 6, 6, 1},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        gc_settings settings = settle(cases[i].text, (unsigned)cases[i].processors);
        assert_int_equal(settings.workers, cases[i].workers);
        assert_int_equal(settings.cpus, cases[i].cpus);
    }
}

TEST(the_initial_heap_may_equal_the_limit_but_not_exceed_it) {
    settle("heap=1M,initial-heap=1M", 1);
    assert_string_equal(error, "");
    settle("initial-heap=1G", 1);
    assert_string_equal(error, "");
    settle("heap=1M,initial-heap=1025K", 1);
    assert_string_equal(error, "initial-heap=1025K: it is above heap=1M");
}
