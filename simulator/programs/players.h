/* Threads that each play one short part, for the programs that try the runtime's waits. The clock
   is the machine's, so a wake-up that is lost shows even where a time-out makes up for it. */
#ifndef SIMULATOR_PLAYERS_H
#define SIMULATOR_PLAYERS_H

#include "kit.h"
#include "runtime/runtime.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SECOND (1000 * MILLISECOND)
#define MOMENT (MILLISECOND / 2) /* more than any wake-up takes */

typedef struct player player;
typedef void part(gc_mutator *m, player *self);

struct player {
    part *play;
    uint64_t ns; /* how long it waits or works */
    int fd;
    short events;
    gc_ref object; /* its argument, and a root while it plays */

    gc_thread *thread;
    gc_status status;
    _Atomic uint64_t began, ended;
};

void start_player(gc_mutator *m, gc_scope scope, player *who, gc_ref object);     /* [P] */
void start_players(gc_mutator *m, gc_scope scope, player *players, size_t count); /* [P] */
/* [P] Returns a millisecond later, when the player has begun to wait or to work. */
void cue(gc_mutator *m, gc_scope scope, player *who, gc_ref object);
void join_players(gc_mutator *m, player *players, size_t count); /* [S] */

/* Keeps the CPU and reaches no safepoint. Sleeping stands in for work, which is slow to simulate.
 */
void hog(uint64_t ns);

/* These take `ns` each. Only the last two reach safepoints while they keep the CPU. */
part sleep_for, wait_on_descriptor, block_for, hog_for, compute_for, yield_for;

/* `what` must have happened at `due`, or at most `slack` and a moment later. */
void expect_at(uint64_t time, uint64_t due, uint64_t slack, const char *what);
void expect_took(const player *who, uint64_t ns, uint64_t slack, const char *what);

/* Whether the heap began with this many CPUs. The command line may have overridden the file. */
bool has_cpus(gc_mutator *m, size_t count);
/* [S] With no local thread left, the scheduler must have forgotten them all, and do nothing. */
void expect_scheduler_at_rest(gc_mutator *m);

#endif
