// MAP and SET, in insertion order. A SET is a map whose values are all NULL.
//
// Entries stand in one array, in the order they were added, and a hash table of small slots points
// into it: Raymond Hettinger's compact dictionary. A map of a few entries has no table.
#pragma once

#include "value/compare.h"

typedef struct Entry {
    Value key; // ABSENT once removed
    Value value;
} Entry;

// The bits that number the slots hold an entry's index plus one, and the rest those of its hash. An
// empty slot is 0.
typedef uint32_t Slot;

enum {
    MOST_UNINDEXED = 8,
    MOST_FIELDS = 32, // of a record: see map_new_record
};

typedef struct Map {
    Ring ring;
    Entry *entries;
    Slot *slots;   // NULL while searching the entries is quicker
    uint32_t size; // entries that have not been removed
    uint32_t used, capacity;
    uint8_t hash_bits; // of a slot
    bool is_in_place;  // `entries` follow the Map, until it outgrows them
} Map;

// The body must not add to the map, remove from it or run a macro; for that, use map_next.
#define FOR_ENTRIES(entry, map)                                                                    \
    for (Entry *entry = (map)->entries; entry != map_end(map); entry++)                            \
        if (!is_absent(entry->key))

INLINE Entry *map_end(const Map *map) { return map->entries + map->used; }

// The first entry at or after `*position`, which moves past it, or NULL.
INLINE Entry *map_next(const Map *map, size_t *position) {
    while (*position < map->used) {
        Entry *entry = &map->entries[(*position)++];
        if (!is_absent(entry->key)) {
            return entry;
        }
    }
    return NULL;
}

INLINE Value map_new_in_place(Heap *heap, Type type, size_t capacity) {
    Map *map = container_new(heap, type, sizeof(Map) + capacity * sizeof(Entry));
    if (UNLIKELY(!map)) {
        return ABSENT;
    }
    map->entries = (Entry *)(map + 1);
    map->slots = NULL;
    map->size = map->used = 0;
    map->capacity = (uint32_t)capacity;
    map->is_in_place = true;
    return (Value){.tag = type | TAG_COUNTED, .map = map};
}

Value map_new_typed(Heap *heap, Type type, size_t capacity);
INLINE Value map_new(Heap *heap, size_t capacity) {
    return map_new_typed(heap, TYPE_MAP, capacity);
}
INLINE Value set_new(Heap *heap, size_t capacity) {
    return map_new_typed(heap, TYPE_SET, capacity);
}

// For a map that is made for each record and read a few times, so that an index would cost more
// than it saved.
INLINE Value map_new_record(Heap *heap, size_t capacity) {
    return capacity <= MOST_FIELDS ? map_new_in_place(heap, TYPE_MAP, capacity)
                                   : map_new(heap, capacity);
}

// Gives a record that has no index room for MOST_FIELDS, and still none.
MUST_CHECK bool map_widen_record(Map *map);

// Moves the entries out of the Map, if they are in place.
MUST_CHECK bool map_detach_entries(Map *map);

// The heap's one empty map, for holders that never change or expose it.
Value map_shared_empty(Heap *heap);

// A MAP that shares `count` alternating keys and values.
Value map_of(Heap *heap, const Value *items, size_t count);

// A SET that shares `items`.
Value set_of(Heap *heap, const Value *items, size_t count);

// A LIST of the keys of a MAP or the items of a SET, and a LIST of the values of a MAP.
Value map_keys(const Map *map);
Value map_values(const Map *map);

// A MAP or SET of the entries whose keys another has, or lacks.
Value map_select(Value map, const Map *keys, bool present);

// A MAP or SET that shares the keys and values of another.
Value map_clone(Value map);

// These three are for a map that has slots, and the last two for a slot that is not empty.
INLINE uint32_t slot_mask(const Map *map) { return UINT32_MAX >> map->hash_bits; }

INLINE bool slot_fits(const Map *map, Slot slot, uint32_t hash) {
    return (slot ^ hash) <= slot_mask(map);
}

INLINE Entry *slot_entry(const Map *map, Slot slot) {
    return &map->entries[(slot & slot_mask(map)) - 1];
}

INLINE bool string_key_matches(Value candidate, Value key) {
    const uint64_t type_and_size = 0xFFFFFFFF000000FF;
    return !((candidate.tag ^ key.tag) & type_and_size) &&
           bytes_equal(candidate.bytes, key.bytes, size_of(key));
}

INLINE bool key_matches(Value candidate, Value key) {
    if (is_string(key)) {
        return string_key_matches(candidate, key);
    }
    return is_long(key) ? is_long(candidate) && candidate.integer == key.integer
                        : values_equal(candidate, key);
}

INLINE uint32_t key_hash(Value key) {
    return (uint32_t)(is_string(key) ? string_hash(key)
                      : is_long(key) ? word_hash((uint64_t)key.integer, key.tag)
                                     : value_hash(key));
}

// For a map that has slots: the key's, or else the empty one that it would be given.
INLINE Slot *slot_for(const Map *map, Value key, uint32_t hash) {
    for (uint32_t i = hash;; i++) {
        Slot *slot = &map->slots[i & slot_mask(map)];
        if (!*slot ||
            LIKELY(slot_fits(map, *slot, hash) && key_matches(slot_entry(map, *slot)->key, key))) {
            return slot;
        }
    }
}

INLINE Value *map_search(const Map *map, Value key) {
    if (map->slots) {
        Slot slot = *slot_for(map, key, key_hash(key));
        return slot ? &slot_entry(map, slot)->value : NULL;
    }
    for (Entry *entry = map->entries; entry != map_end(map); entry++) {
        if (key_matches(entry->key, key)) {
            return &entry->value;
        }
    }
    return NULL;
}

// The key's value, which the map still owns, or NULL.
Value *map_find(const Map *map, Value key);

INLINE bool is_short_key(Value key) {
    return is_string(key) && size_of(key) <= MOST_IN_THREE_WORDS;
}

// With no call in it for such a key, the search keeps everything in registers.
INLINE Value *map_find_inline(const Map *map, Value key) {
    return LIKELY(is_short_key(key)) ? map_search(map, key) : map_find(map, key);
}

// The index of the entry that holds a value.
INLINE size_t map_index_of(const Map *map, const Value *value) {
    return (size_t)((const Entry *)(value - 1) - map->entries);
}

// The value of a string that has probably just been found in this entry, or NULL.
INLINE Value *map_try_entry(const Map *map, Value key, size_t index) {
    bool there =
        index < map->used && is_short_key(key) && key_matches(map->entries[index].key, key);
    return there ? &map->entries[index].value : NULL;
}

// Tries that entry first.
INLINE Value *map_find_again(const Map *map, Value key, size_t index) {
    Value *found = map_try_entry(map, key, index);
    return LIKELY(found) ? found : map_find(map, key);
}

Value *map_find_text(const Map *map, const char *key);

// Takes both.
MUST_CHECK bool map_put(Map *map, Value key, Value value);
MUST_CHECK bool map_put_text(Map *map, const char *key, Value value);

// Takes both and leaves views as they are: see list_push_fresh.
MUST_CHECK bool map_put_fresh(Map *map, Value key, Value value);

// The same for a key that the map is known to lack. The second is for loops that fill small maps.
MUST_CHECK bool map_append(Map *map, Value key, Value value);
MUST_CHECK INLINE bool map_append_inline(Map *map, Value key, Value value) {
    if (UNLIKELY(map->used == map->capacity || map->slots || is_absent(key) || is_absent(value))) {
        return map_append(map, key, value);
    }
    map->entries[map->used++] = (Entry){key, value};
    map->size++;
    return true;
}

MUST_CHECK INLINE bool set_add(Map *set, Value item) { return map_put(set, item, NULL_VALUE); }

// Shares the entries of `other`, which may be the map itself.
MUST_CHECK bool map_extend(Map *map, const Map *other);

void map_clear(Map *map);

// Hands over the value that the key had, or returns ABSENT.
Value map_remove(Map *map, Value key);

// Frees the tables of a map that is not in place, whose keys and values have been released.
void map_free_tables(Heap *heap, const Map *map);
