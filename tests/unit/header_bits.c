/* A plan that is made of these parts is refused only if each has claimed the bits that it uses. */
#include "runtime/runtime.h"
#include "spaces/arenas/dod_flags.h"
#include "spaces/mark_region/trace.h"
#include "spaces/nursery/nursery.h"
#include "suite.h"

enum { MARK = 1, OLD = 2, DOD_FLAGS = DOD_live | DOD_on_free_list | DOD_special | DOD_needs_early };

static const struct {
    const char *collector;
    unsigned bits;
} used[] = {
    {"arena_bits", DOD_FLAGS | GC_DROPPED},
    {"compact", MARK},
    {"concurrent_copying", GC_DROPPED},
    {"gen_marksweep", GC_AGED | GC_DROPPED},
    {"generational", GC_AGED | GC_KEPT | GC_DROPPED},
    {"immix", GC_KEPT | GC_DROPPED},
    {"lxr", OLD | GC_KEPT | GC_DROPPED},
    {"marksweep", MARK},
    {"onthefly", GC_STATE_COLLECTOR},
    {"refcount", GC_STATE_COLLECTOR},
    {"sticky_immix", OLD | GC_KEPT | GC_DROPPED},
};

HEAP_TEST(the_header_bits_in_use_are_claimed, SMALL_HEAP) {
    unsigned claimed = 0;
    for (unsigned bit = 0; bit < GC_COLLECTOR_BITS; bit++)
        claimed |= (unsigned)(gc_heap_of(m)->spaces.bit_owners[bit] != NULL) << bit;
    for (size_t i = 0; i < LENGTH(used); i++) {
        if (strcmp(used[i].collector, gc_collector.name) != 0) continue;
        assert_int_equal(claimed, used[i].bits);
        return;
    }
    skip();
}
