#include "groups/table.h"

#include "value/huge_pages.h"

void group_table_init(GroupTable *table, size_t width) {
    *table = (GroupTable){.width = width, .stride = sizeof(Group) + width * sizeof(Value)};
}

void group_release(const GroupTable *table, Group *group) {
    for (size_t i = 0; i < table->width; i++) {
        release(take(&group->frame[i]));
    }
    group->has_begun = false;
}

typedef struct KeyBlock {
    struct KeyBlock *earlier;
    size_t size, capacity;
    char bytes[];
} KeyBlock;

// Points a long key at a copy of its bytes.
static bool keep_bytes(GroupTable *table, GroupKey *key) {
    enum { LARGEST_BLOCK = 1 << 20 };
    Text text = key_text(key);
    KeyBlock *block = table->blocks;
    if (!block || text.size > block->capacity - block->size) {
        size_t capacity = text.size + MIN(table->long_key_bytes, LARGEST_BLOCK);
        if (!(block = malloc(sizeof *block + capacity + READ_SLACK))) {
            return false;
        }
        *block = (KeyBlock){table->blocks, 0, capacity};
        table->blocks = block;
    }
    key->bytes = memcpy(block->bytes + block->size, text.bytes, text.size);
    block->size += text.size;
    table->long_key_bytes += text.size;
    return true;
}

static void remove_groups(GroupTable *table) {
    for (size_t i = 0; table->width > 0 && i < table->count; i++) {
        group_release(table, group_at(table, i));
    }
    while (table->blocks) {
        KeyBlock *block = table->blocks;
        table->blocks = block->earlier;
        free(block);
    }
    table->count = table->long_key_bytes = 0;
}

static void clear_slots(const GroupTable *table) {
    memset(table->slots, 0, (table->mask + (size_t)1) * sizeof *table->slots);
}

void group_table_clear(GroupTable *table) {
    remove_groups(table);
    if (table->slots) {
        clear_slots(table);
    }
}

void group_table_finalize(GroupTable *table) {
    remove_groups(table);
    free(table->groups);
    free(table->slots);
    group_table_init(table, table->width);
}

// While the index fits the cache, a collision's mispredicted branch costs more than the room does.
static size_t most_groups(size_t slot_count) {
    enum { FEW_SLOTS = 1 << 15, CACHED_SLOTS = 1 << 16 };
    return slot_count <= FEW_SLOTS      ? slot_count / 32
           : slot_count <= CACHED_SLOTS ? slot_count / 8
                                        : slot_count / 4 * 3;
}

static uint32_t hash_at(const GroupTable *table, size_t index) {
    return (uint32_t)key_hash_of(&group_at(table, index)->key);
}

static void index_groups(GroupTable *table) {
    enum { AHEAD = 16 };
    for (size_t index = 0; index < table->count; index++) {
        if (index + AHEAD < table->count) {
            prefetch_to_write(&table->slots[hash_at(table, index + AHEAD) & table->mask]);
        }
        uint32_t hash = hash_at(table, index), i = hash & table->mask;
        while (table->slots[i]) {
            i = (i + 1) & table->mask;
        }
        table->slots[i] = (hash & ~table->mask) | (uint32_t)(index + 1);
    }
}

static bool make_room(GroupTable *table, size_t room) {
    if (room <= table->room) {
        return true;
    }
    size_t size = room * table->stride + READ_SLACK;
    char *groups = room <= UINT32_MAX ? realloc(table->groups, size) : NULL;
    if (groups) {
        prefer_huge_pages(groups, size);
        table->groups = groups;
        table->room = room;
    }
    return groups;
}

bool group_table_reserve(GroupTable *table, size_t more) {
    if (table->count + more <= table->capacity) {
        return true;
    }
    size_t slot_count = 8;
    while (most_groups(slot_count) < table->count + more) {
        slot_count *= 2;
    }
    uint32_t *slots = slot_count <= UINT32_MAX && make_room(table, most_groups(slot_count))
                          ? allocate_to_fill(slot_count, sizeof *slots)
                          : NULL;
    if (!slots) {
        return false;
    }
    free(table->slots);
    table->slots = slots;
    table->mask = (uint32_t)slot_count - 1;
    table->capacity = most_groups(slot_count);
    clear_slots(table); // calloc's pages would each fault twice: when read, and when written
    index_groups(table);
    return true;
}

size_t group_table_weight(const GroupTable *table) {
    return table->count * table->stride + table->mask * sizeof *table->slots +
           table->long_key_bytes;
}

bool group_table_add(GroupTable *table, uint32_t *slot, const GroupKey *key, uint32_t hash,
                     uint64_t first) {
    Group *group = group_at(table, table->count);
    *group = (Group){.key = *key, .first = first & INT64_MAX};
    if (key_is_long(key) && !keep_bytes(table, &group->key)) {
        return false;
    }
    for (size_t i = 0; i < table->width; i++) {
        group->frame[i] = ABSENT;
    }
    *slot = (hash & ~table->mask) | (uint32_t)++table->count;
    return true;
}

bool group_table_append(GroupTable *table, const GroupKey *keys, size_t count) {
    if (table->count + count > table->room && !make_room(table, 2 * (table->count + count))) {
        return false;
    }
    Group *groups = group_at(table, table->count);
    for (size_t i = 0; i < count; i++) {
        groups[i].key = keys[i];
        if (key_is_long(&keys[i]) && !keep_bytes(table, &groups[i].key)) {
            return false;
        }
    }
    table->count += count;
    return true;
}
