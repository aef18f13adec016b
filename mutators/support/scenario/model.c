#include "model.h"

#include <stdlib.h>

scenario_model *model_new(const scenario_script *script) {
    scenario_model *model = scenario_must(calloc(1, sizeof *model));
    model->script = script;
    for (int id = 0; id < SCENARIO_MAX_OBJECTS; id++) {
        model_object *o = &model->objects[id];
        o->owner = o->waiter = o->parent = NOBODY;
        o->key = o->value = SCENARIO_NIL;
    }
    return model;
}

void model_free(scenario_model *model) {
    for (int id = 0; id < SCENARIO_MAX_OBJECTS; id++) free(model->objects[id].links);
    free(model);
}

static uint32_t bit(int thread) { return UINT32_C(1) << thread; }

bool model_holds(const scenario_model *model, int thread, int object) {
    return model->objects[object].holders & bit(thread);
}

static model_link *find_link(const model_object *o, size_t slot) {
    for (size_t i = 0; i < o->link_count; i++)
        if (o->links[i].slot == slot) return &o->links[i];
    return NULL;
}

scenario_value model_slot(const scenario_model *model, int object, size_t slot) {
    const model_link *link = find_link(&model->objects[object], slot);
    return link ? link->value : SCENARIO_NIL;
}

/* ---- What a program could do ---- */

static const char *name_of(const scenario_model *model, int object) {
    return model->script->objects[object].name;
}

static bool in_hand(const scenario_model *model, scenario_value value, scenario_message *why) {
    if (value < 0 || model->objects[value].reach == IN_HAND) return true;
    if (model->objects[value].reach == REACHABLE)
        return scenario_refuse(why, "thread %s cannot reach %s; 'share' it while a thread holds it",
                               model->script->threads[model->thread], name_of(model, value));
    return scenario_refuse(why, "no root reaches %s any more, so no program could use it",
                           name_of(model, value));
}

static bool all_in_hand(const scenario_model *model, const scenario_value *values, size_t count,
                        scenario_message *why) {
    for (size_t i = 0; i < count; i++)
        if (!in_hand(model, values[i], why)) return false;
    return true;
}

/* At most one thread queues for a lock, and never behind a thread that is queuing itself, so it is
   always known who goes next. */
static bool may_lock(const scenario_model *model, int object, scenario_message *why) {
    const model_object *o = &model->objects[object];
    if (o->owner == NOBODY || o->owner == model->thread) return true;
    if (o->waiter != NOBODY)
        return scenario_refuse(why, "thread %s already waits for %s, and only one thread may",
                               model->script->threads[o->waiter], name_of(model, object));
    if (model->waiting & bit(o->owner))
        return scenario_refuse(why, "%s is locked by thread %s, which is itself waiting for a lock",
                               name_of(model, object), model->script->threads[o->owner]);
    return true;
}

static bool may_run(const scenario_model *model, int thread, scenario_message *why) {
    const char *name = model->script->threads[thread];
    if (model->ended & bit(thread)) return scenario_refuse(why, "thread %s has ended", name);
    if (model->waiting & bit(thread))
        return scenario_refuse(why, "thread %s is waiting for a lock", name);
    return true;
}

bool model_allows(const scenario_model *model, const scenario_statement *s, scenario_message *why) {
    const model_object *o = &model->objects[s->object];
    const char *name = name_of(model, s->object), *thread = model->script->threads[model->thread];
    switch (s->verb) {
    case VERB_NEW: return all_in_hand(model, s->values, s->number, why);
    case VERB_EPHEMERON: return all_in_hand(model, s->values, 2, why);
    case VERB_LINK: return in_hand(model, s->object, why) && in_hand(model, s->values[0], why);
    case VERB_HOLD:
    case VERB_READ:
    case VERB_HASH:
    case VERB_EXPECT_CLEARED:
    case VERB_EXPECT_INTACT: return in_hand(model, s->object, why);
    case VERB_DROP:
        return model_holds(model, model->thread, s->object) ||
               scenario_refuse(why, "thread %s does not hold %s", thread, name);
    case VERB_SHARE:
        return o->shared ? scenario_refuse(why, "%s is already shared", name)
                         : in_hand(model, s->object, why);
    case VERB_UNSHARE: return o->shared || scenario_refuse(why, "%s is not shared", name);
    case VERB_FINALIZE:
        return o->finalizer_pending ? scenario_refuse(why, "%s already has a finalizer", name)
                                    : in_hand(model, s->object, why);
    case VERB_LOCK: return in_hand(model, s->object, why) && may_lock(model, s->object, why);
    case VERB_UNLOCK:
        return o->owner == model->thread ||
               scenario_refuse(why, "thread %s has not locked %s", thread, name);
    case VERB_THREAD: return may_run(model, (int)s->number, why);
    case VERB_END:
        return model->thread ? may_run(model, 0, why)
                             : scenario_refuse(why, "thread main lasts as long as the scenario");
    default: return true;
    }
}

/* ---- Effects ---- */

static void set_slot(model_object *o, size_t slot, scenario_value value) {
    model_link *link = find_link(o, slot);
    if (!link) {
        o->links = scenario_must(reallocarray(o->links, o->link_count + 1, sizeof *o->links));
        link = &o->links[o->link_count++];
    }
    *link = (model_link){slot, value};
}

static void make(scenario_model *model, const scenario_statement *s) {
    model_object *o = &model->objects[s->object];
    o->made = true;
    o->holders = bit(model->thread);
    if (s->verb == VERB_NEW) {
        for (size_t slot = 0; slot < s->number; slot++) set_slot(o, slot, s->values[slot]);
        return;
    }
    o->key = s->values[0];
    o->value = s->values[1];
    if (o->key == SCENARIO_NIL) o->ephemeron = EPHEMERON_CLEARED;
}

static void lock(scenario_model *model, model_object *o) {
    if (o->owner == NOBODY || o->owner == model->thread) {
        o->owner = model->thread;
        o->depth++;
        return;
    }
    o->waiter = model->thread;
    model->waiting |= bit(model->thread);
    model->thread = o->owner;
}

static void release(scenario_model *model, model_object *o) {
    if (o->waiter != NOBODY) model->waiting &= ~bit(o->waiter);
    o->owner = o->waiter;
    o->depth = o->waiter != NOBODY;
    o->waiter = NOBODY;
}

static void end_thread(scenario_model *model) {
    for (int id = 0; id < model->script->object_count; id++) {
        model_object *o = &model->objects[id];
        o->holders &= ~bit(model->thread);
        if (o->owner == model->thread) release(model, o);
    }
    model->ended |= bit(model->thread);
    model->thread = 0;
}

void model_apply(scenario_model *model, const scenario_statement *s) {
    model_object *o = &model->objects[s->object];
    switch (s->verb) {
    case VERB_NEW:
    case VERB_EPHEMERON: make(model, s); break;
    case VERB_LINK: set_slot(o, s->number, s->values[0]); break;
    case VERB_HOLD: o->holders |= bit(model->thread); break;
    case VERB_DROP: o->holders &= ~bit(model->thread); break;
    case VERB_SHARE: o->shared = true; break;
    case VERB_UNSHARE: o->shared = false; break;
    case VERB_FINALIZE:
        o->finalizer_pending = true;
        o->finalizer_may_run = o->finalized = false;
        o->timely = s->timely;
        o->resurrects = s->resurrect;
        break;
    case VERB_LOCK: lock(model, o); break;
    case VERB_UNLOCK:
        if (--o->depth == 0) release(model, o);
        break;
    case VERB_THREAD: model->thread = (int)s->number; break;
    case VERB_END: end_thread(model); break;
    default: return;
    }
    model_survey(model);
}

void model_note_read(scenario_model *model, int ephemeron, bool cleared) {
    model_object *e = &model->objects[ephemeron];
    e->ephemeron = cleared ? EPHEMERON_CLEARED : EPHEMERON_INTACT;
    if (!cleared && e->key >= 0) model->objects[e->key].holders |= bit(model->thread);
    model_survey(model);
}

void model_note_finalized(scenario_model *model, int object) {
    model_object *o = &model->objects[object];
    o->finalizer_pending = false;
    o->finalized = true;
    o->shared |= o->resurrects;
    for (int id = 0; id < model->script->object_count; id++)
        if (model->objects[id].key == object) model->objects[id].ephemeron = EPHEMERON_CLEARED;
    model_survey(model);
}

void model_note_lost(scenario_model *model, int object) {
    model->objects[object].lost = true;
    model_survey(model);
}

void model_note_full_collection(scenario_model *model) {
    for (int id = 0; id < model->script->object_count; id++) {
        model_object *e = &model->objects[id];
        if (e->key >= 0 && model->objects[e->key].reach < REACHABLE)
            e->ephemeron = EPHEMERON_CLEARED;
    }
}

static void predict_finalizers(scenario_model *model, bool timely_only) {
    int due[SCENARIO_MAX_OBJECTS], count = 0;
    for (int id = 0; id < model->script->object_count; id++) {
        const model_object *o = &model->objects[id];
        if (o->finalizer_pending && o->reach == KEPT && (o->timely || !timely_only))
            due[count++] = id;
    }
    for (int i = 0; i < count; i++) model_note_finalized(model, due[i]);
}

void model_predict(scenario_model *model, const scenario_statement *s) {
    if (s->verb == VERB_READ)
        model_note_read(model, s->object, model->objects[s->object].ephemeron == EPHEMERON_CLEARED);
    if (s->verb != VERB_COLLECT || s->number == GC_MINOR) return;
    if (s->number == GC_FULL) model_note_full_collection(model);
    predict_finalizers(model, s->number == GC_TIMELY);
}
