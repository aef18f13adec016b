/* Steps, phases and colours. One scenario must run on every collector, so a collector that cannot
   stop where a `step` asks finishes its cycle instead. It is then out of step, and expectations of
   colour and phase are skipped until the next `step` or `collect`. */
#include "state.h"
#include "support/traits.h"

#include <string.h>

static bool in_phase(gc_mutator *m, const char *phase) { return !strcmp(gc_phase(m), phase); }

static bool knows_phase(const char *phase) {
    return !strcmp(phase, "idle") || collector_has_phase(phase);
}

static void step_once(scenario_run *run, const scenario_statement *s) {
    gc_mutator *m = run_mutator(run);
    bool was_idle = in_phase(m, "idle");
    run->phase_before = gc_phase(m);
    gc_step(m);
    run->out_of_step = was_idle && in_phase(m, "idle");
    if (run->observer.stepped) run->observer.stepped(run->observer.data, run, s);
    run_audit(run, false);
}

/* A colour has arrived when the object is at least that dark: leaves may never be grey. */
static bool has_arrived(scenario_run *run, const scenario_statement *s) {
    gc_mutator *m = run_mutator(run);
    if (s->verb == VERB_STEP_TO_PHASE) return in_phase(m, s->word);
    gc_ref obj = scenario_address(run, s->object);
    if (!obj) return false;
    gc_colour colour = gc_colour_of(m, obj);
    return s->number == GC_WHITE ? colour == GC_WHITE : colour >= s->number;
}

void run_step(scenario_run *run, const scenario_statement *s) {
    if (s->verb == VERB_STEP) {
        for (size_t i = 0; i < s->number; i++) step_once(run, s);
        return;
    }
    while (!has_arrived(run, s)) {
        step_once(run, s);
        if (in_phase(run_mutator(run), "idle")) break;
    }
    if (has_arrived(run, s)) return;
    if (run->out_of_step) {
        run_skip(run, "%s collects in one piece, so it did a whole collection",
                 gc_collector_name());
    } else if (s->verb == VERB_STEP_TO_PHASE && !knows_phase(s->word)) {
        run->out_of_step = true;
        run_skip(run, "%s has no phase '%s', so it finished its cycle", gc_collector_name(),
                 s->word);
    } else {
        run_skip(run, "the cycle ended first");
    }
}

static void expect_phase(scenario_run *run, const char *phase) {
    gc_mutator *m = run_mutator(run);
    if (!knows_phase(phase))
        run_skip(run, "%s has no phase '%s'", gc_collector_name(), phase);
    else if (!in_phase(m, phase))
        run_fail(run, "expected the phase to be %s, but it is %s", phase, gc_phase(m));
}

static void expect_colour(scenario_run *run, int object, gc_colour colour) {
    gc_ref obj = scenario_address(run, object);
    if (obj && gc_colour_of(run_mutator(run), obj) == colour) return;
    run_fail(run, "expected %s to be %s, but it is %s", run_name(run, object),
             scenario_colour_name(colour),
             obj ? scenario_colour_name(gc_colour_of(run_mutator(run), obj)) : "dead");
}

void run_expect_colour_or_phase(scenario_run *run, const scenario_statement *s) {
    if (run->out_of_step)
        run_skip(run, "%s could not stop in the middle of its cycle here", gc_collector_name());
    else if (s->verb == VERB_EXPECT_PHASE)
        expect_phase(run, s->word);
    else
        expect_colour(run, s->object, (gc_colour)s->number);
}
