#include "shuffle/key_table.h"

#include "value/huge_pages.h"

enum { MOST_GROUPS = 1 << 30, SMALLEST_ROOM = 32, LARGEST_DOUBLED = 512 };

void key_table_init(KeyTable *table) {
    *table = (KeyTable){0};
    heap_init(&table->heap, true);
}

// The room for a group follows from its size. It doubles while that leaves pooled blocks behind,
// and then grows by quarters.
INLINE size_t room_for(size_t size) {
    size_t last = MAX(size, SMALLEST_ROOM) - 1;
    return (last | SIZE_MAX >> (__builtin_clzll(last) + (size > LARGEST_DOUBLED ? 3 : 0))) + 1;
}

void key_table_clear(KeyTable *table) {
    for (size_t i = 0; i < table->count; i++) {
        size_t room = room_for(table->groups[i].size);
        if (heap_size_class(&table->heap, room) == 0) { // the rest go with their pages
            heap_free(&table->heap, table->groups[i].bytes, room);
        }
    }
    heap_finalize(&table->heap);
    free(table->groups);
    free(table->slots);
    key_table_init(table);
}

static size_t mask_of(const KeyTable *table) { return 2 * table->capacity - 1; }

bool key_table_reserve(KeyTable *table, size_t count) {
    if (count <= table->capacity) {
        return true;
    }
    size_t capacity = (size_t)2 << (63 - __builtin_clzll(MAX(count - 1, FRAGMENTS_AT_A_TIME)));
    size_t mask = 2 * capacity - 1;
    KeyGroup *groups =
        capacity <= MOST_GROUPS ? reallocate(table->groups, capacity, sizeof *groups) : NULL;
    table->groups = groups ? groups : table->groups;
    uint64_t *slots = groups ? calloc(mask + 1, sizeof *slots) : NULL;
    if (!slots) {
        return false;
    }
    prefer_huge_pages(groups, capacity * sizeof *groups);
    prefer_huge_pages(slots, (mask + 1) * sizeof *slots);
    for (size_t i = 0; i < 2 * table->capacity; i++) {
        if (table->slots[i]) {
            size_t place = table->slots[i] >> 32 & mask;
            while (slots[place]) {
                place = (place + 1) & mask;
            }
            slots[place] = table->slots[i];
        }
    }
    free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

INLINE KeyGroup *group_in(const KeyTable *table, uint64_t slot) {
    return &table->groups[(uint32_t)slot - 1];
}

// The slot that has the key, or the empty one where it would go.
INLINE uint64_t *find_slot(const KeyTable *table, Text key, uint32_t hash) {
    for (size_t mask = mask_of(table), place = hash & mask;; place = (place + 1) & mask) {
        uint64_t *slot = &table->slots[place];
        if (!*slot) {
            return slot;
        }
        const KeyGroup *group = group_in(table, *slot);
        if (*slot >> 32 == hash &&
            string_equal(string_view(key.bytes, key.size, false),
                         string_view(group->bytes, group->key_size, false))) {
            return slot;
        }
    }
}

size_t key_table_index(const KeyTable *table, Text key) {
    const uint64_t *slot = find_slot(table, key, (uint32_t)packed_key_hash(key));
    return (size_t)(group_in(table, *slot) - table->groups);
}

INLINE KeyGroup *start_group(KeyTable *table, const Fragment *fragment) {
    char size_bytes[MAX_VARINT_SIZE];
    size_t size = fragment_size(fragment) +
                  (size_t)(varint_write(size_bytes, fragment->first_key.size) - size_bytes);
    char *bytes = heap_allocate(&table->heap, room_for(size));
    if (!bytes) {
        return NULL;
    }
    text_copy(text_write(text_copy(bytes, fragment->key), fragment->first_key), fragment->values);
    KeyGroup *group = &table->groups[table->count++];
    *group = (KeyGroup){bytes, size, fragment->first, (uint32_t)fragment->count,
                        (uint32_t)fragment->key.size};
    return group;
}

INLINE KeyGroup *extend_group(KeyTable *table, KeyGroup *group, const Fragment *fragment) {
    size_t size = group->size + fragment->values.size, room = room_for(group->size);
    if (UNLIKELY(size > room)) {
        char *bytes = heap_reallocate(&table->heap, group->bytes, room, room_for(size));
        if (!bytes) {
            return NULL;
        }
        group->bytes = bytes;
    }
    text_copy(group->bytes + group->size, fragment->values);
    group->size = size;
    group->count += (uint32_t)fragment->count;
    return group;
}

// Each pass starts the loads that the next needs: the slots, then the groups, then their bytes.
static void prefetch_groups(const KeyTable *table, const uint32_t *hashes, size_t count) {
    const KeyGroup *likely[FRAGMENTS_AT_A_TIME];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = table->slots[hashes[i] & mask_of(table)];
        likely[found] = table->groups + ((uint32_t)slot - (slot != 0));
        __builtin_prefetch(likely[found]);
        found += slot && slot >> 32 == hashes[i];
    }
    for (size_t i = 0; i < found; i++) {
        __builtin_prefetch(likely[i]->bytes);
        prefetch_to_write(likely[i]->bytes + likely[i]->size);
    }
}

bool key_table_add(KeyTable *table, const Fragment *fragments, size_t count, size_t most,
                   const KeyGroup **excessive) {
    *excessive = NULL;
    if (!key_table_reserve(table, table->count + FRAGMENTS_AT_A_TIME)) {
        return false;
    }
    uint32_t hashes[FRAGMENTS_AT_A_TIME];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = (uint32_t)packed_key_hash(fragments[i].key);
        __builtin_prefetch(&table->slots[hashes[i] & mask_of(table)]);
    }
    prefetch_groups(table, hashes, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t *slot = find_slot(table, fragments[i].key, hashes[i]);
        const KeyGroup *group = *slot ? extend_group(table, group_in(table, *slot), &fragments[i])
                                      : start_group(table, &fragments[i]);
        if (!group) {
            return false;
        }
        *slot = (uint64_t)hashes[i] << 32 | (uint64_t)(group - table->groups + 1);
        if (UNLIKELY(group_weight(group->size, group->count) > most ||
                     group->count > MAX_LIST_SIZE)) {
            *excessive = group;
            break;
        }
    }
    return true;
}
