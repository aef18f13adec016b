/* The switch that other processors use, compiled here under names of its own. */
#undef GC_PORTABLE_SWITCH
#define GC_PORTABLE_SWITCH
#define gc_context_adopt portable_adopt
#define gc_context_make portable_make
#define gc_context_destroy portable_destroy
#define gc_context_switch portable_switch
#define gc_context_exit portable_exit
#include "runtime/threads/context.c" // NOLINT(bugprone-suspicious-include)

#include "tests/unit/suite.h"

static _Alignas(16) char own_stack[1 << 16];
static gc_context outside, inside;
static uintptr_t frame_address;

static void count_to_three(void *count) {
    frame_address = (uintptr_t)__builtin_frame_address(0);
    while (++*(int *)count < 3) gc_context_switch(&inside, &outside);
    gc_context_exit(&inside, &outside);
}

TEST(the_portable_switch_resumes_a_function_on_its_own_stack) {
    int count = 0;
    memset(own_stack, 0xb8, sizeof own_stack);
    gc_context_adopt(&outside);
    gc_context_make(&inside, own_stack, sizeof own_stack, count_to_three, &count);
    for (int turn = 1; turn <= 3; turn++) {
        gc_context_switch(&outside, &inside);
        assert_int_equal(count, turn);
    }
    assert_in_range(frame_address - (uintptr_t)own_stack, 0, sizeof own_stack);
    gc_context_destroy(&inside);
}
