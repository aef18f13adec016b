#include "table.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *left, const void *right) {
    const row *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->subkey > b->subkey) - (a->subkey < b->subkey);
}

row *table_find(const table *t, uint64_t key, uint64_t subkey) {
    row **found = tfind(&(row){.key = key, .subkey = subkey}, &t->tree, compare);
    return found ? *found : NULL;
}

row *table_get(table *t, uint64_t key, uint64_t subkey) {
    row *found = table_find(t, key, subkey);
    if (found) return found;
    row *added = malloc(sizeof *added);
    if (added) *added = (row){.key = key, .subkey = subkey};
    if (!added || !tsearch(added, &t->tree, compare)) {
        fputs("the system is out of memory\n", stderr);
        abort();
    }
    return added;
}

row *table_any(const table *t) { return t->tree ? *(row **)t->tree : NULL; }

void table_remove(table *t, row *removed) {
    tdelete(removed, &t->tree, compare);
    free(removed);
}

void table_clear(table *t) {
    tdestroy(t->tree, free);
    t->tree = NULL;
}
