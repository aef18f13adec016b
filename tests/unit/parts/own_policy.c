/* A collector's folder may add sizing policies. No shipped one does, so the choice among policies
   is compiled here once more, under other names and with the example of docs/sizing.md. */
#define gc_own_sizing_policies example_policies
#define gc_sizing_choice_init example_choice_init
#define gc_sizing_choice_destroy example_choice_destroy
#define gc_choose_policy example_choose_policy
#include "runtime/sizing/choice.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/suite.h"

static double constant_room(void *room, const gc_sizing_facts *facts) {
    return facts->live_bytes + (double)*(size_t *)room;
}

static const gc_option options[] = {
    {"room", GC_OPTION_SIZE, 0, "16M", "free memory", .least = 1},
    {0},
};

const gc_sizing_policy example_policies[] = {
    {"constant-room", constant_room, sizeof(size_t), options},
    {0},
};

TEST(a_collectors_own_policy_is_chosen_by_name_and_has_its_own_options) {
    gc_sizing_choice choice;
    char error[200];
    gc_sizing_choice_init(&choice);
    assert_string_equal(choice.option->choices, "auto|fixed|proportional|balanced|constant-room");
    assert_true(gc_options_parse(choice.tables.items, choice.tables.count,
                                 "sizing=constant-room,room=32M", error, sizeof error));
    void *room = choice.tables.items[choice.chosen].values;
    assert_int_equal(
        gc_chosen_policy(&choice)->size(room, &(gc_sizing_facts){.live_bytes = GC_MIB}),
        33 * GC_MIB);
    gc_sizing_choice_destroy(&choice);
}
