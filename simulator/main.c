/* Searches for a schedule that fails, or replays one. `gclab check` drives it.

       simulate random SEED COUNT OUTPUT        COUNT schedules of random programs
       simulate sample FILE SEED COUNT OUTPUT   COUNT schedules of the file's program
       simulate exhaust FILE BOUND MOST OUTPUT  every schedule with up to BOUND preemptions, in at
                                                most MOST runs unless that is 0
       simulate refuse FILE OUTPUT              each call of the system fails in turn
       simulate shrink FILE                     in place
       simulate replay FILE                     in this process, for a debugger
       simulate narrate FILE                    the same, with its story on standard output

   A search prints its counts as JSON, and leaves a failing schedule in OUTPUT. The exit status is a
   sim_verdict. GCLAB_OPTIONS becomes part of the schedule, and so does may-leak if GCLAB_MAY_LEAK
   is set. */
#include "search/search.h"
#include "support/random.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SCHEDULES_OF_A_PROGRAM = 10 };

static schedule current;
static program given; /* what the environment adds to every program */

static void add_given(void) {
    add_options(&current.program, given.options);
    current.program.may_leak |= given.may_leak;
}

static void load(const char *path) {
    read_schedule(&current, path);
    add_given();
}

static uint64_t number(const char *text) { return strtoull(text, NULL, 10); }

static const outcome *try_random_programs(schedule *s, const void *bounds) {
    static const uint32_t speeds[] = {USUAL_ACCESS_NS, USUAL_ACCESS_NS, 200, 2000};
    uint64_t seed = ((const sample *)bounds)->seed, count = ((const sample *)bounds)->count;
    const outcome *failure = NULL;
    for (uint64_t i = 0; runs_made < count && !failure; i++) {
        rng random = rng_new(seed, i);
        generate_program(&s->program, rng_next(&random));
        add_given();
        s->settings.access_ns = speeds[rng_below(&random, sizeof speeds / sizeof *speeds)];
        s->settings.every_access = !rng_below(&random, 4);
        uint64_t left = count - runs_made;
        failure = search_at_random(s, rng_next(&random),
                                   left < SCHEDULES_OF_A_PROGRAM ? left : SCHEDULES_OF_A_PROGRAM);
    }
    return failure;
}

static const outcome *search_random_programs(uint64_t seed, uint64_t count) {
    sample wanted = {seed, count};
    if (passes_in_one_process(try_random_programs, &current, &wanted)) return NULL;
    return try_random_programs(&current, &wanted);
}

static int report(const outcome *failure, const char *output) {
    printf("{\"simulator\": \"search\", \"schedules\": %" PRIu64 "}\n", runs_made);
    if (!failure) return SIM_PASSED;
    fputs(failure->message, stderr);
    write_schedule(&current, failure->message, output);
    return failure->verdict;
}

static int shrink_file(const char *path) {
    load(path);
    sim_verdict verdict = run_apart(&current, (strategy){.kind = FOLLOW})->verdict;
    if (verdict == SIM_PASSED) return SIM_PASSED;
    shrink(&current, verdict);
    return report(run_apart(&current, (strategy){.kind = FOLLOW}), path);
}

/* Libraries that map their own memory, as jemalloc does, then also use the same addresses in each
   run. Where the system forbids it, only a collector that is built on one is the worse. */
static void fix_addresses(char **argv) {
    int persona = personality(0xffffffff);
    if (!(persona & ADDR_NO_RANDOMIZE) && personality((unsigned)persona | ADDR_NO_RANDOMIZE) >= 0)
        execv("/proc/self/exe", argv);
}

int main(int argc, char **argv) {
    fix_addresses(argv);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (getenv("GCLAB_OPTIONS")) add_options(&given, getenv("GCLAB_OPTIONS"));
    given.may_leak = getenv("GCLAB_MAY_LEAK");
    unsetenv("GCLAB_OPTIONS");

#define COMMAND(name, arguments) (argc == 2 + (arguments) && !strcmp(argv[1], name))
    if (COMMAND("random", 3))
        return report(search_random_programs(number(argv[2]), number(argv[3])), argv[4]);
    if (COMMAND("sample", 4)) {
        load(argv[2]);
        return report(search_at_random(&current, number(argv[3]), number(argv[4])), argv[5]);
    }
    if (COMMAND("exhaust", 4)) {
        load(argv[2]);
        unsigned bound = (unsigned)number(argv[3]);
        return report(search_exhaustively(&current, bound, number(argv[4])), argv[5]);
    }
    if (COMMAND("refuse", 2)) {
        load(argv[2]);
        return report(search_refusals(&current), argv[3]);
    }
    if (COMMAND("shrink", 1)) return shrink_file(argv[2]);
    if (!COMMAND("replay", 1) && !COMMAND("narrate", 1))
        refuse("usage: simulate random|sample|exhaust|refuse|shrink|replay|narrate ...");
    load(argv[2]);
    current.settings.narrates = COMMAND("narrate", 1);
    run_here(&current);
}
