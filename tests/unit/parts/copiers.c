/* Parallel promotion, on a graph in which the copiers keep meeting. */
#include "spaces/block_pool.h"
#include "spaces/nursery/parallel.h"
#include "tests/unit/parts/bare_heap.h"
#include "tests/unit/parts/rival.h"

/* Node i of a layer names nodes i and i + 1 of the next, so every node below the top has two
   parents. Its last word is its number. */
enum { WIDTH = 100, LAYERS = 200, NODES = WIDTH * LAYERS, NODE_BYTES = 32 };

typedef struct {
    gc_heap *heap;
    gc_cheney cheney;
    gc_copiers copiers;
    size_t hole_bytes;
    gc_span block;
} promotion;

static size_t child_of(size_t node, size_t slot) {
    return (node / WIDTH + 1) * WIDTH + (node + slot) % WIDTH;
}

static gc_span find_hole(void *context, size_t size, size_t left) {
    promotion *p = context;
    (void)size, (void)left;
    if (gc_span_size(p->block) < p->hole_bytes) {
        char *block = gc_take_block(p->heap, GC_SPACE_REGION, GC_BLOCK);
        p->block = (gc_span){block, block + GC_BLOCK};
    }
    p->block.start += p->hole_bytes;
    return (gc_span){p->block.start - p->hole_bytes, p->block.start};
}

static void promote(gc_ref *slot, void *context) {
    *slot = gc_cheney_forward(&((promotion *)context)->cheney, *slot);
}

static void batch(gc_marker *marker, bool alone) {
    gc_copiers_batch(&((promotion *)marker->context)->copiers, marker, alone);
}

static void build(gc_heap *heap, gc_ref *nodes) {
    char *block = NULL;
    for (size_t i = 0; i < NODES; i++) {
        size_t offset = i * NODE_BYTES % GC_BLOCK;
        if (!offset) block = gc_take_block(heap, GC_SPACE_NURSERY, GC_BLOCK);
        nodes[i] = write_object(block + offset, NODE_BYTES, 2);
        nodes[i][3].word = i;
    }
    for (size_t i = 0; i < NODES - WIDTH; i++)
        for (size_t slot = 0; slot < 2; slot++) gc_slots(nodes[i])[slot] = nodes[child_of(i, slot)];
}

static void assert_each_is_copied_once(gc_heap *heap, size_t hole_bytes) {
    promotion p = {heap, {.find_room = find_hole, .to_space = &p}, .hole_bytes = hole_bytes};
    gc_ref *nodes = calloc(NODES, sizeof(gc_ref));
    gc_markers team;
    gc_worklist spare;
    assert_true(gc_markers_init(&team, heap, batch, &p) && gc_worklist_init(&spare, heap, 1));
    gc_copiers_init(&p.copiers, &team, &p.cheney);
    build(heap, nodes);

    for (size_t i = 0; i < WIDTH; i++) gc_cheney_forward(&p.cheney, nodes[i]);
    while (gc_cheney_has_grey(&p.cheney)) gc_copiers_run(&p.copiers, &spare, promote, &p);

    assert_int_equal(p.cheney.copied_bytes, NODES * NODE_BYTES);
    for (size_t i = 0; i < NODES; i++) {
        assert_true(gc_is_forwarded(nodes[i]));
        gc_ref copy = gc_forwardee(nodes[i]);
        assert_int_equal(copy[3].word, i);
        for (size_t slot = 0; slot < 2 && i < NODES - WIDTH; slot++)
            assert_ptr_equal(gc_slots(copy)[slot], gc_forwardee(nodes[child_of(i, slot)]));
    }
    gc_copiers_destroy(&p.copiers);
    gc_markers_destroy(&team);
    gc_worklist_destroy(&spare);
    gc_cheney_destroy(&p.cheney);
    free(nodes);
}

MEMORY_TEST(copiers_copy_each_object_once) { assert_each_is_copied_once(heap, GC_BLOCK); }

MEMORY_TEST(copiers_use_holes_that_fit_just_one_object) {
    assert_each_is_copied_once(heap, NODE_BYTES);
}

MEMORY_TEST(copiers_leave_what_their_lists_cannot_hold) {
    heap->settings.worklist = 8;
    assert_each_is_copied_once(heap, GC_KIB);
}

static void forward_to_the_next(void *obj) { gc_forward(obj, (gc_ref)obj + 2); }

MEMORY_TEST(a_copier_that_loses_an_object_takes_the_winners_copy_and_keeps_its_room) {
    promotion p = {heap, {.find_room = find_hole, .to_space = &p}, .hole_bytes = GC_KIB};
    gc_markers team;
    assert_true(gc_markers_init(&team, heap, batch, &p));
    gc_copiers_init(&p.copiers, &team, &p.cheney);
    p.copiers.most_listed = team.all->grey.capacity;
    char *young = gc_take_block(heap, GC_SPACE_NURSERY, GC_BLOCK);
    gc_ref parent = write_object(gc_take_block(heap, GC_SPACE_REGION, GC_BLOCK), 32, 3);
    gc_ref lost = write_object(young, 16, 0), won = write_object(young + 64, 16, 0);
    memcpy(gc_slots(parent), (gc_ref[]){lost, won, won}, 3 * sizeof(gc_ref));

    gc_worklist_push(&team.all->grey, parent);
    before_next_write(lost, forward_to_the_next, lost);
    gc_copiers_batch(&p.copiers, team.all, false);
    assert_ptr_equal(gc_slots(parent)[0], lost + 2);
    assert_true(gc_slots(parent)[1] == gc_forwardee(won) &&
                gc_slots(parent)[2] == gc_forwardee(won));
    assert_ptr_equal(gc_forwardee(won), p.block.start - GC_KIB);
    assert_int_equal(p.copiers.all->copied_bytes, 16);
    gc_copiers_destroy(&p.copiers);
    gc_markers_destroy(&team);
}
