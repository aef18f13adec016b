/* How the markers share their work. Each entry is a number and no object, and marker 0 waits
   wherever a helper could fall behind, so the outcome does not depend on the machine's load. */
#include <sched.h>

#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/rival.h"
#include "tracing/markers.h"

enum { ENTRIES = 100 };

typedef struct {
    gc_markers team;
    _Atomic size_t sum, by_helper;
    _Atomic bool helper_was_alone, leader_had_company;
} shared_work;

static void take_one_entry(gc_marker *marker, bool alone) {
    shared_work *work = marker->context;
    gc_markers *team = marker->team;
    work->sum += (uintptr_t)gc_worklist_pop(&marker->grey);
    if (marker != team->all) {
        if (!work->by_helper++) work->helper_was_alone = alone;
        return;
    }
    if (!alone) work->leader_had_company = true;
    while (team->started && !work->by_helper && (!alone || !team->sleeping)) sched_yield();
}

static size_t drain(shared_work *work, size_t entries) {
    gc_marker *leader = gc_markers_begin(&work->team);
    work->sum = work->by_helper = 0;
    work->leader_had_company = false;
    for (uintptr_t i = 1; i <= entries; i++) gc_worklist_push(&leader->grey, (gc_ref)i);
    gc_markers_drain(&work->team);
    assert_int_equal(work->sum, entries * (entries + 1) / 2);
    return work->by_helper;
}

#define TEAM_TEST(name)                                                                            \
    static void name##_on(gc_heap *heap, shared_work *work, gc_markers *team);                     \
    MEMORY_TEST(name) {                                                                            \
        static shared_work work;                                                                   \
        assert_true(gc_markers_init(&work.team, heap, take_one_entry, &work));                     \
        gc_markers_forgo_headers(&work.team);                                                      \
        name##_on(heap, &work, &work.team);                                                        \
        gc_markers_destroy(&work.team);                                                            \
    }                                                                                              \
    static void name##_on(UNUSED gc_heap *heap, UNUSED shared_work *work, gc_markers *team)

TEAM_TEST(a_little_work_is_done_alone_and_starts_no_helper) {
    assert_int_equal(drain(work, 5), 0);
    assert_false(team->started || work->leader_had_company);
}

TEAM_TEST(a_helper_is_woken_for_its_share_of_each_trace_and_then_sleeps) {
    for (int trace = 0; trace < 3; trace++) {
        assert_true(drain(work, ENTRIES) > 0);
        assert_false(work->helper_was_alone);
        assert_true(team->started == 2 && team->hungry == 1 && team->sleeping <= 1);
    }
}

TEAM_TEST(what_any_marker_has_dropped_is_for_the_first_to_recover) {
    gc_worklist *list = &team->all[1].grey;
    for (uintptr_t i = 0; i <= list->capacity; i++) gc_worklist_push(list, (gc_ref)i);
    list->count = 0;
    gc_markers_drain(team);
    assert_true(team->all->grey.overflowed && !list->overflowed);
}

TEAM_TEST(the_work_lists_together_stay_near_a_128th_of_the_heap_and_are_charged) {
    static const size_t heaps[] = {4, 7, 8, 32, 9, 8}, sized_for[] = {4, 4, 8, 32, 32, 8};
    for (size_t i = 0; i < LENGTH(heaps); i++) {
        heap->budget.size = heaps[i] * GC_MIB;
        gc_ref *old_items = team->all[1].grey.items;
        *old_items = NULL;
        gc_markers_begin(team);
        assert_int_equal(is_resident(old_items), sized_for[i] == sized_for[i - (i > 0)]);
        assert_int_equal(heap->budget.charged, sized_for[i] * GC_MIB / 128);
        assert_int_equal(2 * team->all[1].grey.capacity * sizeof(gc_ref), heap->budget.charged);
    }
}

MEMORY_TEST(one_processor_gets_one_marker) {
    gc_markers team;
    heap->processors = 1;
    assert_true(gc_markers_init(&team, heap, NULL, NULL));
    assert_true(team.count == 1 && heap->settings.workers == 1);
    gc_markers_destroy(&team);
}

/* ---- Races with another marker, which has no thread and is played by the rival ---- */

typedef struct {
    size_t batches, racing_batch;
    bool is_for_a_stash;
} race;

static void finish_work(void *team) { ((gc_markers *)team)->outstanding--; }

static void steal_and_finish(void *team) {
    ((gc_markers *)team)->all[1].stashed = 0;
    finish_work(team);
}

static void take_one_and_race(gc_marker *marker, UNUSED bool alone) {
    race *script = marker->context;
    gc_markers *team = marker->team;
    gc_worklist_pop(&marker->grey);
    if (++script->batches != script->racing_batch) return;
    team->outstanding++;
    team->all[1].stashed = script->is_for_a_stash;
    if (script->is_for_a_stash)
        before_next_write(&team->all[1].stashed, steal_and_finish, team);
    else
        before_next_write(&team->outstanding, finish_work, team);
}

/* Marking would never end if the count of outstanding work lost an update. */
static void assert_race_is_harmless(gc_heap *heap, size_t entries, race script) {
    gc_markers *team = memory_divided_at(offsetof(gc_markers, hungry));
    assert_true(gc_markers_init(team, heap, take_one_and_race, &script));
    gc_markers_forgo_headers(team);
    team->started = 1;
    for (size_t i = 0; i < entries; i++) gc_worklist_push(&team->all->grey, NULL);
    gc_markers_drain(team);
    assert_rival_ran();
    assert_int_equal(script.batches, entries);
    gc_markers_destroy(team);
}

MEMORY_TEST(a_marker_may_finish_or_offer_or_steal_just_as_another_finishes) {
    assert_race_is_harmless(heap, 1, (race){.racing_batch = 1});
    assert_race_is_harmless(heap, 10, (race){.racing_batch = 4});
    assert_race_is_harmless(heap, 1, (race){.racing_batch = 1, .is_for_a_stash = true});
}

/* ---- Recovery from a full list ---- */

typedef struct {
    gc_worklist list;
    struct gc_object objects[ENTRIES];
    size_t scans[ENTRIES], passes;
} marked;

static void scan_all(void *context) {
    marked *all = context;
    for (gc_ref obj; (obj = gc_worklist_pop(&all->list));) all->scans[obj - all->objects]++;
}

static void each_marked(void *context, gc_object_visitor *visit, void *visit_context) {
    marked *all = context;
    all->passes++;
    for (size_t i = 0; i < ENTRIES; i++) visit(&all->objects[i], visit_context);
}

MEMORY_TEST(one_pass_recovers_what_was_dropped_and_with_flags_nothing_else) {
    heap->settings.worklist = 8;
    for (int flags = 0; flags <= 1; flags++) {
        marked all = {0};
        assert_true(gc_worklist_init(&all.list, heap, 1));
        all.list.flags_dropped = flags;
        for (size_t i = 0; i < ENTRIES; i++) gc_worklist_push(&all.list, &all.objects[i]);
        gc_worklist_finish(&all.list, scan_all, each_marked, &all);
        assert_int_equal(all.passes, 1);
        for (size_t i = 0; i < ENTRIES; i++) {
            assert_int_equal(all.scans[i], !flags && i >= ENTRIES - 8 ? 2 : 1);
            assert_int_equal(gc_bits(&all.objects[i]), 0);
        }
        gc_worklist_destroy(&all.list);
    }
}
