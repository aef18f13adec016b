/* A Spin model of scheduler.c, cpus.c and park.c, without descriptors, slices or thieves' patience.

   The sleeper parks, and a kernel thread unparks it while its deadline may be passing. The hog
   waits for the sleeper to end, either in a blocking call or by keeping its CPU. The search shows
   that no fiber runs on two carriers at once, and that none is left waiting beside an idle CPU.

   check: holds -DCPUS=1
   check: holds -DCPUS=2
   check: fails -DBROKEN_ASLEEP_BEFORE_SWITCH   a fiber is resumed while it is still on its way out
   check: fails -DBROKEN_NO_LOOK_WHEN_IDLE      a fiber is queued just as a search gives up
   check: fails -DBROKEN_NO_LOOK_WHEN_FOUND     two fibers rely on one search */
#ifndef CPUS
#define CPUS 2
#endif
#define CARRIERS 2
#define SLEEPER 0
#define HOG 1
#define NOBODY 2

mtype = {AWAKE, ASLEEP, PERMITTED, EXPIRED};
mtype parking = AWAKE;

/* Any carrier may take from any queue, so the queues are one set here. */
bool queued[2], on_carrier[2], ended[2], parked;
bool lock, has_cpu[CARRIERS], searches[CARRIERS], spare[CARRIERS];
byte idle_count = CPUS, searching;

#define ANY_READY (queued[SLEEPER] || queued[HOG])
#define LOCK atomic { !lock -> lock = true }
#define UNLOCK lock = false

inline begin_search(c) {
    searches[c] = true;
    searching++;
    atomic { idle_count--; has_cpu[c] = true }
}

inline end_search(c) {
    atomic { searching = searching - searches[c]; searches[c] = false }
}

/* A carrier that has not started yet is a spare too. */
inline employ() {
    if
    :: idle_count && !searching && spare[0] -> spare[0] = false; begin_search(0)
    :: idle_count && !searching && spare[1] -> spare[1] = false; begin_search(1)
    :: else
    fi
}

inline employ_if_needed() {
    if :: idle_count && ANY_READY -> employ() :: else fi
}

inline make_ready(f) {
    atomic { assert(!queued[f]); queued[f] = true };
    if
    :: idle_count -> if :: !searching -> LOCK; employ(); UNLOCK :: else fi
    :: else
    fi
}

inline fall_asleep() {
    atomic { if :: parking == AWAKE -> parking = ASLEEP; again = false :: else -> again = true fi }
}

inline run_sleeper() {
    if
    :: parked -> assert(parking != AWAKE); on_carrier[SLEEPER] = false; ended[SLEEPER] = true
    :: else ->
        parked = true;
#ifdef BROKEN_ASLEEP_BEFORE_SWITCH
        fall_asleep();
        on_carrier[SLEEPER] = false;
#else
        on_carrier[SLEEPER] = false;
        fall_asleep();
#endif
        if :: again -> make_ready(SLEEPER) :: else fi
    fi
}

inline run_hog() {
    if
    :: CPUS > 1 -> ended[SLEEPER]
    :: LOCK; has_cpu[self] = false; idle_count++; employ_if_needed(); UNLOCK; ended[SLEEPER]
    fi;
    ended[HOG] = true
}

proctype carrier(byte self) {
    byte fiber;
    bool again;
end_spare:
    has_cpu[self];
    LOCK; UNLOCK;
    do
    :: has_cpu[self] ->
        atomic {
            if
            :: queued[SLEEPER] -> fiber = SLEEPER; queued[fiber] = false
            :: queued[HOG] -> fiber = HOG; queued[fiber] = false
            :: else -> fiber = NOBODY
            fi
        };
        if :: fiber == NOBODY -> break :: else fi;
        if
        :: searches[self] ->
            LOCK; end_search(self);
#ifndef BROKEN_NO_LOOK_WHEN_FOUND
            employ_if_needed();
#endif
            UNLOCK
        :: else
        fi;
        atomic { assert(!on_carrier[fiber]); on_carrier[fiber] = true };
        if :: fiber == SLEEPER -> run_sleeper() :: else -> run_hog() fi
    :: else -> break
    od;

    LOCK;
    end_search(self);
    atomic { idle_count = idle_count + has_cpu[self]; has_cpu[self] = false };
    if
#ifndef BROKEN_NO_LOOK_WHEN_IDLE
    :: idle_count && !searching && ANY_READY -> begin_search(self)
#endif
    :: else -> spare[self] = true
    fi;
    UNLOCK;
    goto end_spare
}

proctype deadline() {
    mtype before;
    parked;
    if
    :: atomic { before = parking; if :: parking != PERMITTED -> parking = EXPIRED :: else fi };
       if :: before == ASLEEP -> make_ready(SLEEPER) :: else fi
    :: skip
    fi
}

init {
    mtype before;
    atomic { spare[0] = true; spare[1] = true; run carrier(0); run carrier(1); run deadline() };
    make_ready(HOG);
    make_ready(SLEEPER);
    atomic { before = parking; parking = PERMITTED };
    if :: before == ASLEEP -> make_ready(SLEEPER) :: else fi;
    ended[SLEEPER] && ended[HOG]
}
