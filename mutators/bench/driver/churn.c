#include "churn.h"

#include "tree.h"

#include <stdlib.h>

enum { LITTER_TAG = TREE_TAG + 1, ARRAY_TAG };
enum { LEFT, RIGHT, WIDTH };
enum { MIN_DEPTH = 4, CHECK_EVERY = 128, NUMBERS_BETWEEN_POLLS = 4096 };

typedef struct {
    gc_mutator *m;
    const uint8_t *litter_words;
    uint8_t next_litter;
} builder;

GC_INLINE void litter(builder *b) {
    size_t words = b->litter_words[b->next_litter++];
    if (words) gc_discard(b->m, new_object(b->m, LITTER_TAG, 0, 8 * words));
}

GC_INLINE gc_ref new_node(builder *b) { return new_object(b->m, TREE_TAG, WIDTH, 8); }

/* Parents first, so every store puts a younger object into an older one. */
static void populate(builder *b, gc_ref parent, uint64_t depth) {
    if (depth == 0) return;
    gc_mutator *m = b->m;
    enum { PARENT, FIRST_CHILD, ROOTS };
    gc_ref roots[ROOTS] = {parent, NULL};
    gc_frame frame;
    gc_frame_push(m, &frame, roots, ROOTS);
    litter(b);
    roots[FIRST_CHILD] = new_node(b);
    litter(b);
    gc_ref second_child = new_node(b);
    gc_store(m, roots[PARENT], LEFT, roots[FIRST_CHILD]);
    gc_store(m, roots[PARENT], RIGHT, second_child);
    *words_of(roots[PARENT]) = depth;
    populate(b, roots[FIRST_CHILD], depth - 1);
    populate(b, gc_load(m, roots[PARENT], RIGHT), depth - 1);
    gc_frame_pop(m, &frame);
}

static gc_ref grow_top_down(builder *b, uint64_t depth) {
    gc_ref root = new_node(b);
    gc_frame frame;
    gc_frame_push(b->m, &frame, &root, 1);
    populate(b, root, depth);
    gc_frame_pop(b->m, &frame);
    return root;
}

static gc_ref grow_bottom_up(builder *b, uint64_t depth) {
    if (depth == 0) return new_node(b);
    gc_ref children[WIDTH] = {NULL};
    gc_frame frame;
    gc_frame_push(b->m, &frame, children, WIDTH);
    children[LEFT] = grow_bottom_up(b, depth - 1);
    children[RIGHT] = grow_bottom_up(b, depth - 1);
    litter(b);
    gc_ref parent = new_node(b);
    gc_init(b->m, parent, LEFT, children[LEFT]);
    gc_init(b->m, parent, RIGHT, children[RIGHT]);
    *words_of(parent) = depth;
    gc_frame_pop(b->m, &frame);
    return parent;
}

static uint64_t check_tree(gc_mutator *m, gc_ref tree, uint64_t depth) {
    EXPECT(m, *words_of(tree) == depth, "a tree's root has lost its depth, %" PRIu64, depth);
    return tree_check(m, WIDTH, tree, depth);
}

static uint64_t drop_tree(gc_mutator *m, gc_ref tree, uint64_t depth, bool check) {
    gc_frame frame;
    gc_frame_push(m, &frame, &tree, 1);
    uint64_t nodes = check ? check_tree(m, tree, depth) : 0;
    gc_frame_pop(m, &frame);
    tree_discard(m, WIDTH, tree);
    return nodes;
}

static uint64_t make_temporary_trees(worker *self) {
    const churn_plan *plan = self->data;
    builder b = {self->m, plan->litter_words, 0};
    uint64_t nodes_a_depth = 2 * tree_expected_size(WIDTH, plan->depth + 2), checked = 0;
    for (uint64_t depth = MIN_DEPTH; depth <= plan->depth; depth += 2) {
        uint64_t trees = plan->rounds * (nodes_a_depth / tree_expected_size(WIDTH, depth));
        range mine = my_part(self, trees);
        for (uint64_t i = mine.first; i < mine.end; i++) {
            b.next_litter = (uint8_t)i; /* a tree's litter is the same on any thread */
            checked += drop_tree(b.m, grow_top_down(&b, depth), depth, i % CHECK_EVERY == 0);
        }
        for (uint64_t i = mine.first; i < mine.end; i++) {
            b.next_litter = (uint8_t)i;
            checked += drop_tree(b.m, grow_bottom_up(&b, depth), depth, i % CHECK_EVERY == 0);
        }
    }
    return checked;
}

/* As in the original, only the first half of the array is written. */
static gc_root *keep_array(gc_mutator *m, uint64_t length) {
    gc_ref array = new_object(m, ARRAY_TAG, 0, 8 * length);
    gc_frame frame;
    gc_frame_push(m, &frame, &array, 1);
    for (uint64_t i = 0; i < length / 2; i++) {
        words_of(array)[i] = common.seed + i;
        if (i % NUMBERS_BETWEEN_POLLS == 0) gc_safepoint(m);
    }
    gc_frame_pop(m, &frame);
    return keep(m, array);
}

static uint64_t check_array(gc_mutator *m, gc_root *kept, uint64_t length) {
    uint64_t sum = 0;
    for (uint64_t first = 0; first < length; first += NUMBERS_BETWEEN_POLLS) {
        gc_safepoint(m);
        const uint64_t *numbers = words_of(gc_root_get(m, kept));
        for (uint64_t i = first; i < length && i < first + NUMBERS_BETWEEN_POLLS; i++) {
            EXPECT(m, numbers[i] == (i < length / 2 ? common.seed + i : 0),
                   "number %" PRIu64 " of the long-lived array has changed", i);
            sum += numbers[i];
        }
    }
    return sum;
}

uint64_t run_churn(gc_mutator *m, churn_plan *plan) {
    builder b = {m, plan->litter_words, 0};
    uint64_t checksum = 0;
    if (plan->stretch)
        checksum = drop_tree(m, grow_bottom_up(&b, plan->depth + 2), plan->depth + 2, true);
    struct {
        gc_root *tree, *array;
    } *kept = new_memory(m, plan->copies, sizeof *kept);
    for (uint64_t i = 0; i < plan->copies; i++) {
        kept[i].tree = keep(m, grow_top_down(&b, plan->depth));
        kept[i].array = keep_array(m, plan->array);
    }
    checksum =
        checksum_mix(checksum, run_workers(m, (crew){.body = make_temporary_trees, .data = plan}));
    for (uint64_t i = 0; i < plan->copies; i++) {
        checksum = checksum_mix(checksum, check_tree(m, gc_root_get(m, kept[i].tree), plan->depth));
        checksum = checksum_mix(checksum, check_array(m, kept[i].array, plan->array));
    }
    free(kept);
    return checksum;
}
