/* The arithmetic that spreads a cycle's work over allocation. */
#include "tracing/pacer.h"
#include "tests/unit/suite.h"

TEST(the_work_left_is_first_a_quarter_more_than_last_time_and_then_the_most_there_can_be) {
    gc_pacer pacer = {0};
    gc_pacer_start_marking(&pacer, 1000);
    assert_int_equal(gc_pacer_work_left(&pacer), 1000);
    gc_pacer_credit(&pacer, 400);
    assert_int_equal(gc_pacer_work_left(&pacer), 600);

    gc_pacer_start_marking(&pacer, 1000);
    assert_int_equal(gc_pacer_work_left(&pacer), 500);
    gc_pacer_credit(&pacer, 500);
    assert_int_equal(gc_pacer_work_left(&pacer), 1500);
    gc_pacer_credit(&pacer, 5000);
    assert_int_equal(gc_pacer_work_left(&pacer), 0);
}

TEST(slices_are_spaced_to_end_marking_within_four_fifths_of_the_room) {
    gc_pacer pacer = {.allocated = 12345};
    gc_pacer_start_marking(&pacer, 950);
    gc_pacer_plan_marking(&pacer, 5000, 100);
    assert_int_equal(gc_pacer_slices_due(&pacer), 0);
    pacer.allocated += 4000;
    assert_int_equal(gc_pacer_slices_due(&pacer), 10);
    gc_pacer_pay(&pacer, 3);
    assert_int_equal(gc_pacer_slices_due(&pacer), 7);
    gc_pacer_pay(&pacer, 100);
    assert_int_equal(pacer.allocated, 0);
    gc_pacer_end_cycle(&pacer, 900);
    assert_int_equal(pacer.start_room, 300);
}

TEST(a_thread_owes_work_only_when_the_marker_has_fallen_behind) {
    gc_pacer pacer = {0};
    gc_pacer_start_marking(&pacer, 2000);
    gc_pacer_credit(&pacer, 1000);
    assert_int_equal(gc_pacer_debt(&pacer, 1000, 500, 10), 0);
    /* Its 20 bytes are a fifth of the room that the 1,000 bytes of work are to fit in. */
    assert_in_range(gc_pacer_debt(&pacer, 1000, 100, 20), 200, 201);
}
