#include "spaces/grey_set.h"

bool gc_grey_init(gc_grey_set *set, gc_heap *heap) {
    set->base = heap->pages.base;
    set->table_bytes = gc_pages_span(&heap->pages) / GC_GREY_STRETCH * sizeof(gc_grey_stretch);
    set->table = gc_reserve(set->table_bytes, GC_PAGE);
    return set->table != NULL;
}

void gc_grey_destroy(gc_grey_set *set) { gc_unreserve(set->table, set->table_bytes); }

static bool is_large(gc_ref obj) { return gc_small_size(obj->shape) > GC_SMALL_BYTES; }

typedef struct {
    gc_grey_stretch *stretch;
    size_t word;
    uint64_t bit;
} place;

static place place_of(const gc_grey_set *set, gc_ref obj) {
    size_t index = (size_t)((char *)obj - set->base) / 8;
    return (place){&set->table[index / 64 / 64], index / 64 % 64, (uint64_t)1 << index % 64};
}

static void add_large(gc_grey_set *set, gc_large *large) {
    if (large->mark || atomic_exchange(&large->mark, 1)) return;
    large->next_grey = set->large;
    while (!atomic_compare_exchange_weak(&set->large, &large->next_grey, large)) continue;
}

static void add_small(gc_grey_set *set, place at) {
    _Atomic uint64_t *word = &at.stretch->words[at.word];
    if (*word & at.bit || atomic_fetch_or(word, at.bit)) return;
    if (atomic_fetch_or(&at.stretch->summary, (uint64_t)1 << at.word)) return;
    at.stretch->next = set->stretches;
    while (!atomic_compare_exchange_weak(&set->stretches, &at.stretch->next, at.stretch)) continue;
}

void gc_grey_add(gc_grey_set *set, gc_ref obj) {
    if (is_large(obj))
        add_large(set, gc_large_of(obj));
    else
        add_small(set, place_of(set, obj));
}

/* A member's link is read before its flag is cleared, since it may then be put on a list again. */
static gc_ref take_large(gc_grey_set *set) {
    if (!set->taken_large && set->large) set->taken_large = atomic_exchange(&set->large, NULL);
    gc_large *large = set->taken_large;
    if (!large) return NULL;
    set->taken_large = large->next_grey;
    large->mark = 0;
    return gc_large_object(large);
}

static bool take_stretch(gc_grey_set *set) {
    if (!set->taken_stretches && set->stretches)
        set->taken_stretches = atomic_exchange(&set->stretches, NULL);
    set->stretch = set->taken_stretches;
    if (!set->stretch) return false;
    set->taken_stretches = set->stretch->next;
    set->summary = atomic_exchange(&set->stretch->summary, 0);
    return true;
}

static size_t take_lowest_bit(uint64_t *bits) {
    size_t bit = (size_t)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return bit;
}

gc_ref gc_grey_take(gc_grey_set *set) {
    while (!set->word) {
        if (!set->summary && !take_stretch(set)) return take_large(set);
        size_t word = take_lowest_bit(&set->summary);
        set->word = atomic_exchange(&set->stretch->words[word], 0);
        set->word_base = set->base + 8 * (64 * (64 * (size_t)(set->stretch - set->table) + word));
    }
    return (gc_ref)(set->word_base + 8 * take_lowest_bit(&set->word));
}

bool gc_grey_holds(const gc_grey_set *set, gc_ref obj) {
    if (is_large(obj)) return gc_large_is_marked(obj);
    place at = place_of(set, obj);
    bool in_taken_word = ((uintptr_t)obj - (uintptr_t)set->word_base) / 8 < 64;
    return (at.stretch->words[at.word] | (in_taken_word ? set->word : 0)) & at.bit;
}
