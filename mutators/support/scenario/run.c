/* The life of a run, and how its threads take turns. */
#include "state.h"
#include "support/traits.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTIFY(run, callback, ...)                                                                 \
    ((run)->observer.callback ? (run)->observer.callback((run)->observer.data, __VA_ARGS__)        \
                              : (void)0)

const scenario_model *scenario_model_of(const scenario_run *run) { return run->model; }
gc_mutator *scenario_mutator(const scenario_run *run, int thread) { return run->threads[thread].m; }

gc_ref scenario_address(const scenario_run *run, int object) {
    if (!run->model->objects[object].made) return NULL;
    gc_mutator *m = run_mutator(run);
    return gc_watched(m ? m : run->threads[0].m, run->objects[object].watch);
}

int scenario_object_at(const scenario_run *run, gc_ref address) {
    for (int id = 0; address && id < run->script->object_count; id++)
        if (scenario_address(run, id) == address) return id;
    return NOBODY;
}

static size_t line_now(const scenario_run *run) {
    if (!run->next) return run->script->options_line;
    return run->script->statements[run->next - 1].line;
}

void run_stop(scenario_run *run, scenario_outcome outcome, const char *format, ...) {
    scenario_message why = {.line = line_now(run)};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why.text, sizeof why.text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    if (why.line) fprintf(stderr, "%s:%zu: %s\n", run->path, why.line, why.text);
    if (!why.line) fprintf(stderr, "%s: %s\n", run->path, why.text);
    NOTIFY(run, failed, run, outcome, &why);
    fflush(NULL);
    _exit((int)outcome);
}

void run_skip(scenario_run *run, const char *format, ...) {
    scenario_message why = {.line = line_now(run)};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why.text, sizeof why.text, format, arguments);
    va_end(arguments);
    NOTIFY(run, skipped, run, &why);
}

/* ---- Turns ---- */

static void await(gc_mutator *m, sem_t *semaphore) {
    gc_blocking_begin(m);
    while (sem_wait(semaphore)) {
    }
    gc_blocking_end(m);
}

static gc_ref thread_main(gc_mutator *m, gc_ref arg, void *data);

/* The model has already named the next thread. Nothing of the run may be touched after the post. */
static void pass_turn(scenario_run *run, run_thread *self) {
    run_thread *next = &run->threads[run->model->thread];
    if (!next->m && !(next->handle = gc_spawn(self->m, GC_LOCAL, thread_main, NULL, next)))
        run_fail(run, "gc_spawn could not start a thread");
    gc_publish(self->m);
    sem_post(&next->turn);
}

static void switch_thread(scenario_run *run, run_thread *self, const scenario_statement *s) {
    model_apply(run->model, s);
    if (self == &run->threads[s->number]) return;
    pass_turn(run, self);
    await(self->m, &self->turn);
}

/* The turn goes to the lock's owner, and this thread really queues behind it. */
static void queue_for_lock(scenario_run *run, run_thread *self, const scenario_statement *s) {
    self->operands[0] = run_fetch(run, s->object);
    run->queued_before = gc_get_monitor_stats(self->m).contended_enters;
    model_apply(run->model, s);
    pass_turn(run, self);
    gc_monitor_enter(self->m, self->operands[0]);
    self->operands[0] = NULL;
    sem_post(&run->lock_taken);
    await(self->m, &self->turn);
}

/* Lets what other threads do on account of the statement finish, so that the next one starts from
   the same state in every run. */
static void settle(scenario_run *run, gc_mutator *m) {
    if (run->ending) {
        gc_join(m, run->ending->handle);
        run->ending->m = NULL;
        run->ending = NULL;
    }
    for (; run->locks_changing; run->locks_changing--) await(m, &run->lock_taken);
    for (int tries = 0; tries < 1000 && run->queued_before != UINT64_MAX; tries++) {
        if (gc_get_monitor_stats(m).contended_enters > run->queued_before) break;
        gc_sleep(m, 20000);
    }
    run->queued_before = UINT64_MAX;
}

static bool is_possible(scenario_run *run, const scenario_statement *s) {
    scenario_message why;
    if (model_allows(run->model, s, &why)) return true;
    if (run->observer.lenient) return false;
    /* The scenario may count on a finalizer to revive an object, and it need never run. */
    if (!GC_PRECISE && run->uses_finalizers)
        run_stop(run, SCENARIO_UNSUPPORTED, "%s does not promise to run finalizers, and here %s",
                 gc_collector_name(), why.text);
    run_fail(run, "on this collector, %s", why.text);
}

/* False when the statement ends this thread. */
static bool begin_statement(scenario_run *run, run_thread *self, const scenario_statement *s) {
    if (!is_possible(run, s)) return true;
    run->current = s;
    run->phase_before = gc_phase(self->m);
    NOTIFY(run, before, run, s);

    int owner = run->model->objects[s->object].owner;
    if (s->verb == VERB_THREAD) {
        switch_thread(run, self, s);
    } else if (s->verb == VERB_LOCK && owner != NOBODY && owner != run->model->thread) {
        queue_for_lock(run, self, s);
    } else {
        uint32_t waiting = run->model->waiting;
        run_execute(run, self, s);
        run->locks_changing = __builtin_popcount(waiting & ~run->model->waiting);
    }
    if (s->verb != VERB_END) return true;
    run->ending = self;
    pass_turn(run, self);
    return false;
}

static void finish(scenario_run *run, run_thread *self) {
    run_audit(run, true);
    NOTIFY(run, end, run);
    gc_publish(self->m);
    run->finished = true;
    for (int thread = 0; thread < run->script->thread_count; thread++)
        sem_post(&run->threads[thread].turn);
}

static void take_turns(scenario_run *run, run_thread *self) {
    while (!run->finished) {
        if (run->current) {
            settle(run, self->m);
            run_audit(run, false);
            NOTIFY(run, after, run, run->current);
            run->current = NULL;
        }
        if (run->next == run->script->statement_count) return finish(run, self);
        if (!begin_statement(run, self, &run->script->statements[run->next++])) return;
    }
}

static gc_ref thread_main(gc_mutator *m, gc_ref arg, void *data) {
    (void)arg;
    run_thread *self = data;
    size_t count = (size_t)self->run->script->object_count;
    self->held = scenario_must(calloc(count + 1, sizeof(gc_ref)));
    gc_frame held, operands;
    gc_frame_push(m, &held, self->held, count);
    gc_frame_push(m, &operands, self->operands, SCENARIO_MAX_INITIAL);
    await(m, &self->turn);
    self->m = m;
    take_turns(self->run, self);
    gc_frame_pop(m, &held);
    free(self->held);
    return NULL;
}

/* ---- Beginning and end ---- */

static gc_heap *create_heap(scenario_run *run) {
    char options[2 * SCENARIO_OPTIONS_SIZE], tuning[SCENARIO_OPTIONS_SIZE], error[512];
    char *end = stpcpy(options, run->script->options), *rest = tuning;
    memcpy(tuning, run->script->tuning, sizeof tuning);
    for (char *value; (value = strsep(&rest, ",")) && *value;) {
        const char *key = strsep(&value, "=");
        if (collector_has_option(key))
            end += sprintf(end, "%s%s=%s", end == options ? "" : ",", key, value);
    }
    gc_heap *heap = gc_heap_create(options, error, sizeof error);
    if (!heap) run_stop(run, SCENARIO_BAD_OPTIONS, "%s", error);
    return heap;
}

static void require_features(scenario_run *run) {
    for (size_t i = 0; i < run->script->statement_count; i++) {
        scenario_verb verb = run->script->statements[i].verb;
        run->uses_finalizers |= verb == VERB_FINALIZE;
        if ((verb == VERB_FINALIZE && !gc_supports(GC_FEATURE_FINALIZERS)) ||
            (verb == VERB_EPHEMERON && !gc_supports(GC_FEATURE_EPHEMERONS))) {
            run->next = i + 1;
            run_stop(run, SCENARIO_UNSUPPORTED, "%s has no %s", gc_collector_name(),
                     verb == VERB_FINALIZE ? "finalizers" : "ephemerons");
        }
    }
}

/* Other threads may be queuing for locks that thread main still holds. */
static void join_threads(scenario_run *run, gc_mutator *m) {
    for (int id = 0; id < run->script->object_count; id++) {
        const model_object *o = &run->model->objects[id];
        for (int depth = 0; o->owner == 0 && o->waiter != NOBODY && depth < o->depth; depth++)
            gc_monitor_exit(m, gc_watched(m, run->objects[id].watch));
    }
    for (int thread = 1; thread < run->script->thread_count; thread++)
        if (run->threads[thread].m) gc_join(m, run->threads[thread].handle);
}

void scenario_play(const scenario_script *script, const char *path, const scenario_observer *o) {
    scenario_run *run = scenario_must(calloc(1, sizeof *run));
    run->script = script;
    run->path = path;
    run->observer = *o;
    run->model = model_new(script);
    run->queued_before = UINT64_MAX;
    sem_init(&run->lock_taken, 0, 0);
    for (int thread = 0; thread < script->thread_count; thread++) {
        run->threads[thread].run = run;
        sem_init(&run->threads[thread].turn, 0, thread == 0);
    }
    require_features(run);
    gc_heap *heap = create_heap(run);
    gc_mutator *m = run->threads[0].m = scenario_must(gc_attach(heap));
    NOTIFY(run, begin, run);

    thread_main(m, NULL, &run->threads[0]);
    join_threads(run, m);
    gc_detach(m);
    gc_heap_destroy(heap);
    model_free(run->model);
    free(run);
}
