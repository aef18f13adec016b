/* The JSON in which a collector describes itself and a heap echoes its options. */
#include "runtime/runtime.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/suite.h"

typedef struct {
    char text[8192];
    const char *unread;
} output;

static void describe(void *argument) {
    output *out = argument;
    FILE *file = fmemopen(out->text, sizeof out->text, "w");
    gc_describe(file);
    fclose(file);
    out->unread = out->text;
}

__attribute__((format(printf, 2, 3))) static void expect(output *out, const char *format, ...) {
    char wanted[1024];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(wanted, sizeof wanted, format, arguments);
    va_end(arguments);
    if (strncmp(out->unread, wanted, length) != 0) fail_msg("%s is not at %s", wanted, out->unread);
    out->unread += length;
}

static const char *json(bool value) { return value ? "true" : "false"; }

static void expect_options(output *out, const gc_option *option) {
    for (; option && option->name; option++) {
        if (option != gc_runtime_options) expect(out, ", ");
        expect(out, "{\"name\": \"%s\", \"default\": \"%s\", \"help\": \"%s\"", option->name,
               option->initial, option->help);
        if (option->kind == GC_OPTION_CHOICE) expect(out, ", \"choices\": \"%s\"", option->choices);
        expect(out, "}");
    }
}

HEAP_TEST(a_description_has_every_trait_and_every_option, SMALL_HEAP) {
    output out;
    describe(&out);
    bool is_baseline = collector_is("libgc") || collector_is("malloc") || collector_is("nogc");
    expect(&out, "{\"name\": \"%s\", \"summary\": \"%s\"", gc_collector.name, gc_collector.summary);
    expect(&out, ", \"baseline\": %s, \"precise\": %s", json(is_baseline), json(!is_baseline));
    expect(&out, ", \"explicit_free\": %s, \"moves\": %s, \"unbounded\": %s",
           json(collector_is("malloc")), json(gc_collector.moves), json(collector_is("nogc")));
    gc_worst_case most = gc_collector.worst_case;
    expect(&out,
           ", \"worst_case\": {\"percent\": %.0f, \"per_object\": %zu, \"per_stranded\": %zu}",
           100 * most.per_byte, most.per_object, most.per_stranded);
    expect(&out, ", \"features\": [%s]",
           collector_is("malloc") ? "" : "\"ephemerons\", \"finalizers\"");
    expect(&out, ", \"thread_models\": [\"native\"%s]",
           collector_is("libgc") ? "" : ", \"user\", \"combined\"");
    expect(&out, ", \"phases\": [");
    for (size_t i = 0; gc_collector.phases && gc_collector.phases[i]; i++)
        expect(&out, "%s\"%s\"", i ? ", " : "", gc_collector.phases[i]);
    expect(&out, "], \"options\": [");
    expect_options(&out, gc_runtime_options);
    const gc_sizing_choice *sizing = &gc_heap_of(m)->sizer.choice;
    for (size_t i = 0; i < sizing->tables.count; i++)
        expect_options(&out, sizing->tables.items[i].options);
    expect_options(&out, gc_collector.options);
    assert_string_equal(out.unread, "]}\n");
}

TEST(describing_leaks_nothing) { expect_no_leak(describe, &(output){0}, 0); }

TEST(the_worst_case_heap_adds_up_what_the_collector_declares) {
    gc_worst_case most = gc_collector.worst_case;
    size_t sum = (size_t)(most.per_byte * 1024) + 7 * most.per_object + 3 * most.per_stranded;
    assert_int_equal(gc_worst_case_heap(1024, 7, 3), most.per_byte ? sum + 2 * GC_MIB : 0);
}

/* gc_heap_prepare does not open the log. */
TEST(a_heap_echoes_every_option_in_effect) {
    gc_heap *heap = gc_heap_prepare("heap=8M,threads=native,cpus=3,workers=2,stress=7,"
                                    "sizing-factor=2.5,events=a b\t\"c\\\xc3\xa9",
                                    NULL, 0);
    output out = {.unread = out.text};
    FILE *file = fmemopen(out.text, sizeof out.text, "w");
    gc_settings_write(heap, file);
    fclose(file);
    size_t workers = heap->settings.workers;
    gc_heap_destroy(heap);

    expect(&out, "{\"collector\": \"%s\", \"options\": {", gc_collector.name);
    expect(&out, "\"heap\": \"8M\", \"initial-heap\": \"8M\", \"threads\": \"native\", \"cpus\": "
                 "\"3\", \"stack\": \"auto\", \"roots\": \"precise\", \"watermarks\": \"on\", ");
    expect(&out, "\"hashes\": \"header\", \"workers\": \"%zu\", ", workers);
    expect(&out, "\"worklist\": \"auto\", \"stress\": \"7\", \"verify\": \"off\", \"profile\": "
                 "\"off\", \"events\": \"a b\\u0009\\u0022c\\u005c\xc3\xa9\"");
    for (const gc_option *option = gc_collector.options; option && option->name; option++) {
        expect(&out, ", \"%s\": \"", option->name);
        out.unread = strchr(out.unread, '"') + 1;
    }
    expect(&out, ", \"sizing\": \"fixed\", \"sizing-factor\": \"2.5\", \"sizing-constant\": \"1\"");
    assert_string_equal(out.unread + strlen(out.unread) - 3, "\"}}");
}
