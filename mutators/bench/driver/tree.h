/* Complete trees whose nodes have `width` slots. A tree of depth 0 is one node. These are in a
   header so that the compiler specialises them for each workload's width. */
#ifndef BENCH_TREE_H
#define BENCH_TREE_H

#include "bench/bench.h"

enum { TREE_TAG = 1, TREE_MAX_WIDTH = 4, TREE_DEPTH_BETWEEN_POLLS = 6 };

#define TREE_FUNCTION static __attribute__((unused))

static inline uint64_t tree_expected_size(size_t width, uint64_t depth) {
    uint64_t nodes = 1;
    while (depth--) nodes = nodes * width + 1;
    return nodes;
}

/* [S] Children before their parent, as a functional program builds it. */
TREE_FUNCTION gc_ref tree_grow(gc_mutator *m, size_t width, uint64_t depth) {
    if (depth == 0) return new_object(m, TREE_TAG, width, 0);
    gc_ref children[TREE_MAX_WIDTH] = {NULL};
    gc_frame frame;
    gc_frame_push(m, &frame, children, width);
    for (size_t i = 0; i < width; i++) children[i] = tree_grow(m, width, depth - 1);
    gc_ref node = new_object(m, TREE_TAG, width, 0);
    for (size_t i = 0; i < width; i++) gc_init(m, node, i, children[i]);
    gc_frame_pop(m, &frame);
    return node;
}

TREE_FUNCTION uint64_t small_tree_size(gc_mutator *m, size_t width, gc_ref node) {
    uint64_t nodes = 1;
    for (size_t i = 0; i < width; i++) {
        gc_ref child = gc_load(m, node, i);
        if (child) nodes += small_tree_size(m, width, child);
    }
    return nodes;
}

/* [S] Polls on the way, so that counting a large tree holds up no other thread's collection. */
TREE_FUNCTION uint64_t tree_size(gc_mutator *m, size_t width, gc_ref node, uint64_t depth) {
    if (!node) return 0;
    if (depth <= TREE_DEPTH_BETWEEN_POLLS) return small_tree_size(m, width, node);
    gc_frame frame;
    gc_frame_push(m, &frame, &node, 1);
    gc_safepoint(m);
    uint64_t nodes = 1;
    for (size_t i = 0; i < width; i++) nodes += tree_size(m, width, gc_load(m, node, i), depth - 1);
    gc_frame_pop(m, &frame);
    return nodes;
}

/* [S] Returns the number of nodes, which must be right. */
static inline uint64_t tree_check(gc_mutator *m, size_t width, gc_ref root, uint64_t depth) {
    uint64_t nodes = tree_size(m, width, root, depth);
    EXPECT(m, nodes == tree_expected_size(width, depth),
           "a tree of depth %" PRIu64 " has %" PRIu64 " nodes", depth, nodes);
    return nodes;
}

TREE_FUNCTION void tree_discard(gc_mutator *m, size_t width, gc_ref node) {
    if (!GC_EXPLICIT_FREE || !node) return;
    for (size_t i = 0; i < width; i++) tree_discard(m, width, gc_load(m, node, i));
    gc_discard(m, node);
}

/* [S] Grows, checks and drops a tree; returns the number of its nodes. */
static inline uint64_t tree_grow_and_check(gc_mutator *m, size_t width, uint64_t depth) {
    gc_ref tree = tree_grow(m, width, depth);
    gc_frame frame;
    gc_frame_push(m, &frame, &tree, 1);
    uint64_t nodes = tree_check(m, width, tree, depth);
    gc_frame_pop(m, &frame);
    tree_discard(m, width, tree);
    return nodes;
}

#endif
