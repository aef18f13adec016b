/* An ordered map from pairs of numbers to a few more. Start with `table t = {0}`. */
#ifndef TRACE_TABLE_H
#define TRACE_TABLE_H

#include <stdint.h>

typedef struct {
    void *tree;
} table;

typedef struct {
    uint64_t key, subkey;
    uint64_t value;
    uint64_t first_line, slots_needed, slots_line;
} row;

row *table_find(const table *t, uint64_t key, uint64_t subkey);
/* A row that was not there starts as zeros. */
row *table_get(table *t, uint64_t key, uint64_t subkey);
/* NULL if the table is empty. */
row *table_any(const table *t);
void table_remove(table *t, row *removed);
void table_clear(table *t);

#endif
