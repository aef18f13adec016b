/* Reachability in the shadow graph, breadth first so that the paths in messages are short. */
#include "model.h"

typedef struct {
    scenario_model *model;
    model_reach level;
    int queue[SCENARIO_MAX_OBJECTS], head, tail;
    /* Lists, by key, of the ephemerons that were reached before their keys. */
    int first_waiting[SCENARIO_MAX_OBJECTS], next_waiting[SCENARIO_MAX_OBJECTS];
} wave;

static void reach(wave *w, scenario_value value, int parent, size_t slot) {
    if (value < 0) return;
    model_object *o = &w->model->objects[value];
    if (o->reach >= w->level || o->lost) return;
    o->reach = w->level;
    o->parent = parent;
    o->parent_slot = slot;
    w->queue[w->tail++] = value;
}

static bool key_lives(const scenario_model *model, const model_object *ephemeron) {
    return ephemeron->key < 0 || model->objects[ephemeron->key].reach >= REACHABLE;
}

static void scan(wave *w, int id) {
    model_object *objects = w->model->objects, *o = &objects[id];
    for (size_t i = 0; i < o->link_count; i++) reach(w, o->links[i].value, id, o->links[i].slot);
    for (int e = w->first_waiting[id]; e != NOBODY; e = w->next_waiting[e])
        reach(w, objects[e].value, e, 0);

    if (!w->model->script->objects[id].ephemeron || o->ephemeron != EPHEMERON_INTACT) return;
    if (key_lives(w->model, o)) {
        reach(w, o->value, id, 0);
    } else if (w->level == REACHABLE) {
        w->next_waiting[id] = w->first_waiting[o->key];
        w->first_waiting[o->key] = id;
    }
}

static bool is_root(const scenario_model *model, int id, model_reach level) {
    const model_object *o = &model->objects[id];
    if (level == KEPT) return o->finalizer_pending;
    if (level == IN_HAND) return o->shared || model_holds(model, model->thread, id);
    return o->shared || o->holders || o->owner != NOBODY;
}

static void spread(scenario_model *model, model_reach level) {
    wave w;
    w.model = model;
    w.level = level;
    w.head = w.tail = 0;
    for (int id = 0; id < model->script->object_count; id++) {
        w.first_waiting[id] = NOBODY;
        if (is_root(model, id, level)) reach(&w, id, NOBODY, 0);
    }
    while (w.head < w.tail) scan(&w, w.queue[w.head++]);
}

void model_survey(scenario_model *model) {
    int count = model->script->object_count;
    for (int id = 0; id < count; id++) model->objects[id].reach = UNREACHABLE;
    spread(model, REACHABLE);
    for (int id = 0; id < count; id++) {
        model_object *o = &model->objects[id];
        if (o->reach == UNREACHABLE) o->finalizer_may_run = true;
        if (o->ephemeron == EPHEMERON_INTACT && !key_lives(model, o))
            o->ephemeron = EPHEMERON_DOUBTFUL;
    }
    spread(model, KEPT);
    spread(model, IN_HAND);
}
