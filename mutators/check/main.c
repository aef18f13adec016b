/* check --list
   check CASE [--seed N] [--effort PERCENT] [--threads N] [--scratch FILE]

   Exit status: 0 passed, 1 failed, 2 bad input, 3 out of memory, 4 does not apply. */
#include "check.h"
#include "support/json.h"
#include "support/result.h"

#include <signal.h>
#include <sys/prctl.h>

/* In the order in which someone who writes a collector gets them right. */
static const struct {
    const char *name, *summary;
    const check_case *cases;
} stages[] = {
    {"allocation", "objects have the right shape", allocation_cases},
    {"survival", "what is reachable survives", survival_cases},
    {"reclamation", "what is unreachable is reused", reclamation_cases},
    {"scale", "large graphs and tight heaps", scale_cases},
    {"cycles", "mutation between a collector's steps", cycle_cases},
    {"weak", "ephemerons and finalizers", weak_cases},
    {"threads", "several mutators", thread_cases},
    {"monitors", "locks on objects that move and die", monitor_cases},
    {"random", "everything at once", random_cases},
    {"robustness", "programs that other runtimes have got wrong", robustness_cases},
    {"memory", "giving back, and the real limit", memory_cases},
    {"conservative", "stacks and registers as roots", conservative_cases},
    {"log", "the event log says what happened", log_cases},
};

static void list_case(const check_case *c) {
    json_string(stdout, "\n  {\"name\": ", c->name);
    json_string(stdout, ", \"summary\": ", c->summary);
    printf(", \"heavy\": %s, \"random\": %s, \"scenario\": %s, \"advanced\": %s}",
           c->flags & HEAVY ? "true" : "false", c->flags & RANDOM ? "true" : "false",
           c->flags & SCENARIO ? "true" : "false", c->flags & ADVANCED ? "true" : "false");
}

static void list_stages(void) {
    for (size_t i = 0; i < COUNT(stages); i++) {
        json_string(stdout, i ? ",\n{\"name\": " : "[{\"name\": ", stages[i].name);
        json_string(stdout, ", \"summary\": ", stages[i].summary);
        for (const check_case *c = stages[i].cases; c->name; c++) {
            fputs(c == stages[i].cases ? ", \"cases\": [" : ",", stdout);
            list_case(c);
        }
        fputs("]}", stdout);
    }
    puts("]");
}

static const check_case *find_case(const char *name) {
    for (size_t i = 0; i < COUNT(stages); i++)
        for (const check_case *c = stages[i].cases; c->name; c++)
            if (!strcmp(c->name, name)) return c;
    usage_error("there is no case '%s'; --list shows them", name);
}

static uint64_t number(const char *flag, const char *text, uint64_t least, uint64_t most) {
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        usage_error("%s takes a number from %" PRIu64 " to %" PRIu64, flag, least, most);
    return value;
}

static void read_flag(trial *t, const char *flag, const char *value) {
    if (!value) usage_error("a value must follow %s", flag);
    if (!strcmp(flag, "--seed"))
        t->seed = number(flag, value, 0, UINT64_MAX);
    else if (!strcmp(flag, "--effort"))
        t->effort = number(flag, value, 1, 100);
    else if (!strcmp(flag, "--threads"))
        t->threads = number(flag, value, 2, 64);
    else if (!strcmp(flag, "--scratch"))
        t->scratch = value;
    else
        usage_error("unknown flag '%s'", flag);
}

int main(int argc, char **argv) {
    if (argc < 2) usage_error("usage: check --list | check CASE [--seed N] [--effort PERCENT]");
    if (!strcmp(argv[1], "--list")) return list_stages(), 0;
    const check_case *c = find_case(argv[1]);
    trial t = {.effort = 100, .threads = 8, .heavy = c->flags & HEAVY};
    for (int i = 2; i < argc; i += 2) read_flag(&t, argv[i], argv[i + 1]);
    t.random = rng_new(t.seed, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a case that hangs must not outlive the harness */

    if (c->flags & NEEDS_PRECISION && !GC_PRECISE) skip("it may keep dead objects");
    if (c->flags & NEEDS_EPHEMERONS && !gc_supports(GC_FEATURE_EPHEMERONS))
        skip("it has no ephemerons");
    if (c->flags & NEEDS_FINALIZERS && !gc_supports(GC_FEATURE_FINALIZERS))
        skip("it has no finalizers");
    c->run(&t);
    close_heap(&t);
    return 0;
}
