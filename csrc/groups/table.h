// The groups of one thread, in first-seen order, with an index by key.
#pragma once

#include "groups/key.h"

typedef struct Group {
    GroupKey key;        // the table has the bytes of a long one
    uint64_t first : 63; // the position of its first record
    uint64_t has_begun : 1;
    Value frame[]; // see frame.h
} Group;

typedef struct GroupTable {
    char *groups;
    size_t count, capacity; // the latter is that of the index
    size_t room;            // for groups, which is at least as much
    size_t width, stride;   // of a frame in values, and of a group in bytes
    // As in a MAP: the bits of `mask` hold a group's index plus one, and the rest its hash.
    uint32_t *slots, mask;
    struct KeyBlock *blocks; // of long keys, the latest first
    size_t long_key_bytes;
} GroupTable;

void group_table_init(GroupTable *table, size_t width);

// Releases every frame, and gives back all the memory. The table can be used again.
void group_table_finalize(GroupTable *table);

// The same, but it keeps the memory.
void group_table_clear(GroupTable *table);

// Makes room for `more` groups. It may move them.
MUST_CHECK bool group_table_reserve(GroupTable *table, size_t more);

// The bytes in use, without what the frames hold.
size_t group_table_weight(const GroupTable *table);

INLINE Group *group_at(const GroupTable *table, size_t index) {
    return (Group *)(table->groups + index * table->stride);
}

INLINE size_t group_index(const GroupTable *table, const Group *group) {
    return (size_t)((const char *)group - table->groups) / table->stride;
}

// The slot of a key, which is 0 if the table lacks it. Something has been reserved.
INLINE uint32_t *group_table_slot(const GroupTable *table, const GroupKey *key, uint32_t hash) {
    for (uint32_t i = hash & table->mask;; i = (i + 1) & table->mask) {
        uint32_t slot = table->slots[i];
        if (!slot || ((slot ^ hash) <= table->mask &&
                      keys_equal(key, &group_at(table, (slot & table->mask) - 1)->key))) {
            return &table->slots[i];
        }
    }
}

// What that slot probably holds, by the hash alone.
INLINE uint32_t group_table_likely_slot(const GroupTable *table, uint32_t hash) {
    uint32_t i = hash & table->mask;
    while (table->slots[i] && (table->slots[i] ^ hash) > table->mask) {
        i = (i + 1) & table->mask;
    }
    return table->slots[i];
}

INLINE Group *group_in(const GroupTable *table, uint32_t slot) {
    return group_at(table, (slot & table->mask) - 1);
}

// Fills an empty slot with a group that has not begun, for which there is room.
MUST_CHECK bool group_table_add(GroupTable *table, uint32_t *slot, const GroupKey *key,
                                uint32_t hash, uint64_t first);

// Adds groups that have no frames, and leaves them out of the index, which is then of no use until
// the table is cleared.
MUST_CHECK bool group_table_append(GroupTable *table, const GroupKey *keys, size_t count);

// Empties a group's frame.
void group_release(const GroupTable *table, Group *group);
