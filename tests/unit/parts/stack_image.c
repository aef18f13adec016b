/* The image of a thread's stack, for conservative roots. */
#include "runtime/core/stack_image.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/suite.h"

static size_t occurrences(const gc_stack_image *image, uintptr_t complement) {
    gc_words words = {0};
    gc_stack_image_read(image, &words);
    size_t count = 0;
    for (size_t i = 0; i < words.count; i++) count += ~words.items[i] == complement;
    free(words.items);
    return count;
}

/* Words are named by their complements, so that only the variable meant holds the word itself. */
__attribute__((noinline)) static void take_holding(gc_stack_image *image, uintptr_t complement) {
    volatile uintptr_t word = ~complement;
    gc_stack_image_take(image, GC_CALLERS_FRAME());
    word = word & 0;
}

static void take_images(UNUSED void *unused) {
    static volatile uintptr_t newer = 0x1234567, older = 0x7654321;
    gc_stack_image *image = gc_stack_image_new(GC_CALLERS_FRAME());
    volatile uintptr_t word = 0;
    image->runs_on = true;
    take_holding(image, newer);
    word = ~older;
    assert_int_equal(occurrences(image, older), 0);
    assert_true(occurrences(image, newer) > 0);

    word = 0;
    take_holding(image, ++newer);
    size_t copied = image->copied.count;
    word = ~++older;
    assert_true(occurrences(image, older) > 0 && occurrences(image, newer) > 0);
    take_holding(image, ++newer);
    assert_int_equal(image->copied.count, copied);
    assert_int_equal(word, ~older++);
    gc_stack_image_free(image);
}

TEST(new_frames_are_copied_and_old_ones_read_in_place_unless_the_thread_runs_on) {
    expect_no_leak(take_images, NULL, 0);
}

static void *make_an_image(void *image) {
    *(gc_stack_image **)image = gc_stack_image_new(NULL);
    return NULL;
}

static void *take_an_image(void *image) {
    gc_stack_image_take(image, GC_CALLERS_FRAME());
    return NULL;
}

/* A new thread's stack lies below the first one's, so each end of the stack is tried. */
static void change_stacks(const void *upwards) {
    gc_stack_image *image;
    pthread_t other;
    if (*(const bool *)upwards) {
        pthread_create(&other, NULL, make_an_image, &image);
        pthread_join(other, NULL);
        take_an_image(image);
    } else {
        make_an_image(&image);
        pthread_create(&other, NULL, take_an_image, image);
        pthread_join(other, NULL);
    }
}

TEST(a_thread_that_has_left_its_stack_is_refused) {
    expect_of_child(change_stacks, &(bool){true},
                    "has left the stack on which it became a mutator");
    expect_of_child(change_stacks, &(bool){false},
                    "has left the stack on which it became a mutator");
}

static void *find_own_stack(UNUSED void *unused) {
    gc_stack_image_free(gc_stack_image_new(NULL));
    return NULL;
}

static void find_a_new_threads_stack(UNUSED void *unused) {
    pthread_t other;
    pthread_create(&other, NULL, find_own_stack, NULL);
    pthread_join(other, NULL);
}

TEST(finding_a_threads_stack_leaks_nothing) { expect_no_leak(find_a_new_threads_stack, NULL, 0); }
