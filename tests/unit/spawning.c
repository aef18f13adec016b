/* What a spawned thread is given, what it leaves behind, and what is said when it cannot start. */
#include "spawning.h"
#include "parts/leaks.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>

#define IMPOSSIBLE_STACK ((size_t)1 << 60)

/* ---- CPUs ---- */

TEST(concurrency_is_raised_up_to_the_limit_and_only_under_combined) {
    const unsigned asked[] = {3, 1, 1000}, given[] = {3, 3, 256};
    world *combined = open_with_fibers("heap=4M,threads=combined,cpus=2");
    world *user = open_world("heap=4M,threads=user");
    for (size_t i = 0; i < LENGTH(asked); i++) {
        gc_set_concurrency(combined->m, asked[i]);
        gc_set_concurrency(user->m, asked[i]);
        assert_int_equal(combined->heap->scheduler->cpu_count, given[i]);
        assert_int_equal(user->heap->scheduler->cpu_count, 1);
    }
    close_world(&(void *){combined});
    close_world(&(void *){user});
}

/* ---- What goes with a local thread ---- */

static gc_ref keep_errno(gc_mutator *m, gc_ref arg, void *number) {
    errno = *(int *)number;
    for (int i = 0; i < 3; i++) gc_yield(m);
    *(int *)number = errno;
    return arg;
}

static gc_ref report_rounding(UNUSED gc_mutator *m, gc_ref arg, void *mode) {
    *(int *)mode = fegetround();
    return arg;
}

static gc_ref start_two_that_keep_errno(gc_mutator *m, gc_ref arg, void *numbers) {
    gc_thread *first = gc_spawn(m, GC_LOCAL, keep_errno, NULL, numbers);
    spawn_and_join(m, GC_LOCAL, keep_errno, (int *)numbers + 1);
    gc_join(m, first);
    return arg;
}

TEST(a_local_thread_inherits_the_rounding_mode_and_has_an_errno_of_its_own) {
    world *w = *state = open_with_fibers("heap=4M,threads=user");
    int numbers[] = {EDOM, ERANGE}, mode = 0;
    spawn_and_join(w->m, GC_LOCAL, start_two_that_keep_errno, numbers);
    fesetround(FE_UPWARD);
    spawn_and_join(w->m, GC_LOCAL, report_rounding, &mode);
    fesetround(FE_TONEAREST);
    close_world(state);
    assert_true(numbers[0] == EDOM && numbers[1] == ERANGE && mode == FE_UPWARD);
}

/* ---- Stacks ---- */

typedef struct {
    size_t size, guard;
    const void *start;
} stack_facts;

static gc_ref measure_stack(gc_mutator *m, gc_ref arg, void *data) {
    stack_facts *facts = data;
    const gc_fiber *fiber = gc_thread_of(m)->fiber;
    if (fiber) {
        *facts = (stack_facts){.size = fiber->stack.size, .start = fiber->stack.start};
        return arg;
    }
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &facts->size);
    pthread_attr_getguardsize(&attributes, &facts->guard);
    pthread_attr_destroy(&attributes);
    return arg;
}

TEST(stacks_have_the_documented_sizes_and_a_local_one_is_used_again) {
    world *w = *state = open_with_fibers("heap=4M,threads=user");
    stack_facts kernel, first, second;
    size_t usual;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &usual);
    pthread_attr_destroy(&defaults);
    spawn_and_join(w->m, GC_GLOBAL, measure_stack, &kernel);
    spawn_and_join(w->m, GC_LOCAL, measure_stack, &first);
    spawn_and_join(w->m, GC_LOCAL, measure_stack, &second);
    size_t kept = w->heap->stacks->count;
    close_world(state);
    assert_true(kernel.size >= usual && kernel.guard >= 64 * GC_KIB);
    assert_int_equal(first.size, GC_MIB);
    assert_true(second.start == first.start && kept == 1);
}

/* ---- What is left behind ---- */

static gc_ref leave_watermarks(gc_mutator *m, gc_ref arg, void *has_any) {
    gc_frame frames[200];
    gc_watermark_push(m, &frames[0]);
    for (size_t i = 1; i < LENGTH(frames); i++) gc_frame_push(m, &frames[i], NULL, 0);
    gc_pass_watermarks(gc_thread_of(m), 1);
    *(bool *)has_any = gc_thread_of(m)->watermarks != NULL;
    return arg;
}

HEAP_TEST(a_thread_frees_its_watermarks_when_it_ends, "heap=4M") {
    bool had_any = false;
    gc_thread *thread = gc_spawn(m, GC_LOCAL, leave_watermarks, NULL, &had_any);
    await_end(m, thread);
    assert_true(had_any && !thread->watermarks);
    gc_join(m, thread);
}

HEAP_TEST(a_detached_thread_is_forgotten_whenever_it_ends, "heap=4M") {
    for (int ends_first = 0; ends_first < 2; ends_first++) {
        atomic_bool is_over = ends_first;
        gc_thread *thread = gc_spawn(m, GC_LOCAL, yield_until, NULL, &is_over);
        if (ends_first) await_end(m, thread);
        gc_thread_detach(m, thread);
        is_over = true;
        await_end(m, thread);
        assert_null(gc_heap_of(m)->world.unjoined);
        assert_int_equal(gc_heap_of(m)->roots->count, 0);
    }
}

static void attach_and_detach(void *heap) {
    gc_mutator *m = gc_attach(heap);
    assert_int_equal(gc_thread_of(m)->stack_image != NULL,
                     gc_heap_of(m)->settings.roots == GC_ROOTS_CONSERVATIVE);
    gc_update_counter(m, gc_declare_counter(heap, "visits", GC_COUNTER_SUM, GC_UNIT_COUNT), 1);
    gc_detach(m);
}

/* No collection comes, so any collector will do. */
TEST(a_thread_that_detaches_frees_its_stack_image_and_passes_on_its_tallies) {
    gc_heap *heap = gc_heap_create("heap=4M,events=/dev/null", NULL, 0);
    attach_and_detach(heap);
    heap->settings.roots = GC_ROOTS_CONSERVATIVE;
    expect_no_leak(attach_and_detach, heap, 0);
    gc_heap_destroy(heap);
}

#define MARK ((uintptr_t)0x5ca1ab1e5ca1ab1e)

static __attribute__((noinline)) void block_in_a_frame_that_returns(gc_mutator *m) {
    volatile uintptr_t variable = MARK;
    gc_blocking_begin(m);
    variable = ~variable;
}

static gc_ref look_for_mark(gc_mutator *m, gc_ref arg, void *is_found) {
    block_in_a_frame_that_returns(m);
    gc_words words = {0};
    gc_stack_image_read(gc_thread_of(m)->stack_image, &words);
    for (size_t i = 0; i < words.count; i++) *(bool *)is_found |= words.items[i] == MARK;
    free(words.items);
    gc_blocking_end(m);
    return arg;
}

HEAP_TEST(a_stack_image_is_of_the_moment_of_blocking_and_goes_with_its_thread, "heap=4M") {
    bool is_found = false;
    gc_heap_of(m)->settings.roots = GC_ROOTS_CONSERVATIVE;
    gc_thread *thread = gc_spawn(m, GC_LOCAL, look_for_mark, NULL, &is_found);
    await_end(m, thread);
    assert_true(is_found && !thread->stack_image);
    gc_join(m, thread);
}

static void destroy_with_a_thread_attached(UNUSED const void *nothing) {
    gc_heap_destroy(open_world("heap=4M")->heap);
}

TEST(destroying_a_heap_names_a_thread_that_is_still_attached) {
    expect_of_child(destroy_with_a_thread_attached, NULL, "has not called gc_detach");
}

static void use_descriptor_zero(UNUSED const void *nothing) {
    close(0);
    close_world(&(void *){open_world("heap=4M,threads=user")});
    if (fcntl(0, F_GETFD) != -1) gc_fatal("descriptor 0 is still open");
}

TEST(the_scheduler_can_do_with_descriptor_zero) {
    if (gc_baseline.native_threads_only) skip();
    expect_of_child(use_descriptor_zero, NULL, NULL);
}

/* ---- When the system refuses ---- */

/* The children abort if all went well, so that their message is compared. */
static void abort_if_one_line_was_written(void) {
    char text[900] = "";
    ssize_t length = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    if (length > 0 && strchr(text, '\n') == text + length - 1) abort();
}

static int first_unused_descriptor(void) {
    int fd = dup(STDERR_FILENO);
    close(fd);
    return fd;
}

static void spawn_with_impossible_stack(const void *scope) {
    world *w = open_world(gc_baseline.native_threads_only ? "heap=4M" : "heap=4M,threads=user");
    w->heap->settings.stack = IMPOSSIBLE_STACK;
    int unused = first_unused_descriptor();
    for (int twice = 0; twice < 2; twice++)
        if (gc_spawn(w->m, *(const gc_scope *)scope, hand_back, new_box(w->m, 0), NULL)) return;
    if (first_unused_descriptor() != unused) return;
    if (w->heap->roots->count || (GC_PRECISE && live_objects(w->m))) return;
    close_world(&(void *){w});
    abort_if_one_line_was_written();
}

TEST(a_thread_that_cannot_start_is_explained_once_and_keeps_nothing_alive) {
    for (gc_scope scope = GC_LOCAL; scope <= GC_GLOBAL; scope++)
        expect_of_child(spawn_with_impossible_stack, &scope, "the option stack may be too large");
}

static void finalize_with_impossible_stack(UNUSED const void *nothing) {
    world *w = open_world("heap=4M");
    w->heap->settings.stack = IMPOSSIBLE_STACK;
    gc_finalize(w->m, new_box(w->m, 0), NULL, NULL, false);
}

TEST(a_daemon_that_cannot_start_ends_the_process) {
    if (!gc_supports(GC_FEATURE_FINALIZERS)) skip();
    expect_of_child(finalize_with_impossible_stack, NULL, "cannot start the finalizer daemon");
}

static void refuse_helper_threads(void) {
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_setstacksize(&defaults, IMPOSSIBLE_STACK);
    pthread_setattr_default_np(&defaults);
}

static gc_ref block_beside_another(gc_mutator *m, gc_ref arg, UNUSED void *data) {
    gc_thread *other = gc_spawn(m, GC_LOCAL, hand_back, arg, NULL);
    gc_blocking_begin(m);
    gc_blocking_end(m);
    return gc_join(m, other);
}

static void block_with_no_spare_carrier(UNUSED const void *nothing) {
    world *w = open_world("heap=4M,threads=user");
    refuse_helper_threads();
    spawn_and_join(w->m, GC_LOCAL, block_beside_another, NULL);
    abort_if_one_line_was_written();
}

TEST(without_a_spare_kernel_thread_local_threads_wait_and_the_reason_is_given) {
    char message[200];
    if (gc_baseline.native_threads_only) skip();
    snprintf(message, sizeof message, "cannot start a thread: %s", strerror(EAGAIN));
    expect_of_child(block_with_no_spare_carrier, NULL, message);
}
