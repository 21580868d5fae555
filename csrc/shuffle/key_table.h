// Joins the fragments of each key, and keeps the keys in first-seen order.
#pragma once

#include "shuffle/fragment.h"

typedef struct KeyGroup {
    char *bytes; // the key, then the first key after its size, and then the values
    size_t size;
    uint64_t first;
    uint32_t count, key_size;
} KeyGroup;

typedef struct KeyTable {
    KeyGroup *groups;
    uint64_t *slots;        // the low half of a hash, above a group's index plus one; or 0
    size_t count, capacity; // of groups. There are twice as many slots
    Heap heap;              // for the groups' bytes
} KeyTable;

void key_table_init(KeyTable *table);

// Makes room for so many groups.
MUST_CHECK bool key_table_reserve(KeyTable *table, size_t count);

// Leaves it empty, and holding no memory.
void key_table_clear(KeyTable *table);

INLINE size_t key_table_weight(const KeyTable *table) {
    return table->heap.footprint + table->capacity * (sizeof(KeyGroup) + 2 * sizeof(uint64_t));
}

enum { FRAGMENTS_AT_A_TIME = 32 }; // whose cache misses overlap

// Adds up to FRAGMENTS_AT_A_TIME. It stops after one that takes its group past `most` bytes, as
// group_weight counts them, and gives that group as `*excessive`, which is otherwise NULL.
MUST_CHECK bool key_table_add(KeyTable *table, const Fragment *fragments, size_t count, size_t most,
                              const KeyGroup **excessive);

// The index of the group of a key that has one.
size_t key_table_index(const KeyTable *table, Text key);

// About what it takes, packed and as a LIST.
INLINE size_t group_weight(size_t size, size_t count) { return size + count * sizeof(Value); }

// It borrows from the group.
INLINE Fragment whole_group(const KeyGroup *group) {
    ByteReader rest = {group->bytes + group->key_size, group->bytes + group->size, false};
    Text first_key = next_text(&rest);
    return (Fragment){{group->bytes, group->key_size},
                      first_key,
                      {rest.at, (size_t)(rest.end - rest.at)},
                      group->count,
                      group->first};
}
