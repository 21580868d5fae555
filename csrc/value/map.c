#include "value/map.h"

#include "value/list.h"

enum {
    MAX_MAP_CAPACITY = 1 << 30,
    MOST_RESERVED = 1024, // for entries that may never come
};

// While the table fits the cache, a collision's mispredicted branch costs more than the room does.
static size_t slot_count(size_t capacity) { return capacity * (capacity <= 1 << 15 ? 8 : 2); }

static size_t slots_size(size_t capacity) { return slot_count(capacity) * sizeof(Slot); }

static void free_slots(Heap *heap, Slot *slots, size_t capacity) {
    if (slots) {
        heap_free(heap, slots, slots_size(capacity));
    }
}

void map_free_tables(Heap *heap, const Map *map) {
    heap_free(heap, map->entries, map->capacity * sizeof(Entry));
    free_slots(heap, map->slots, map->capacity);
}

// `number` is the entry's index plus one.
static void add_slot(Slot *slots, size_t capacity, Value key, uint32_t number) {
    uint32_t hash = key_hash(key), mask = (uint32_t)slot_count(capacity) - 1, i = hash & mask;
    while (slots[i]) {
        i = (i + 1) & mask;
    }
    slots[i] = (hash & ~mask) | number;
}

// Closes the gaps that removals left, and fills `slots` if it is not NULL.
static void reindex(Map *map, Slot *slots, size_t capacity) {
    if (slots) {
        memset(slots, 0, slots_size(capacity));
    }
    uint32_t kept = 0;
    FOR_ENTRIES (entry, map) {
        map->entries[kept++] = *entry;
        if (slots) {
            add_slot(slots, capacity, entry->key, kept);
        }
    }
    map->used = kept;
}

static bool resize(Map *map, size_t capacity, bool indexed) {
    Heap *heap = heap_of(map);
    Slot *slots = NULL;
    if (indexed && !(slots = heap_allocate(heap, slots_size(capacity)))) {
        return false;
    }
    size_t old_size = map->is_in_place ? 0 : map->capacity * sizeof(Entry);
    Entry *entries = heap_reallocate(heap, map->entries, old_size, capacity * sizeof(Entry));
    if (!entries) {
        free_slots(heap, slots, capacity);
        return false;
    }
    if (map->is_in_place) {
        memcpy(entries, map->entries, map->used * sizeof(Entry));
    }
    map->entries = entries;
    map->is_in_place = false;
    reindex(map, slots, capacity);
    free_slots(heap, map->slots, map->capacity);
    map->slots = slots;
    map->hash_bits = (uint8_t)(32 - __builtin_ctzll(slot_count(capacity)));
    map->capacity = (uint32_t)capacity;
    return true;
}

static bool make_room(Map *map, size_t wanted) {
    size_t capacity = 2;
    while (capacity < MAX(wanted, map->capacity) && capacity <= MAX_MAP_CAPACITY) {
        capacity *= 2;
    }
    return capacity <= MAX_MAP_CAPACITY && resize(map, capacity, capacity > MOST_UNINDEXED);
}

bool map_widen_record(Map *map) { return resize(map, MOST_FIELDS, false); }

bool map_detach_entries(Map *map) { return !map->is_in_place || make_room(map, 0); }

Value map_new_typed(Heap *heap, Type type, size_t capacity) {
    if (capacity <= MOST_UNINDEXED) {
        return map_new_in_place(heap, type, capacity);
    }
    OWNED Value map = map_new_in_place(heap, type, 0);
    return !is_absent(map) && make_room(map.map, capacity) ? take(&map) : ABSENT;
}

// For a map that will have up to `most` entries, and perhaps far fewer.
static Value map_new_few(Heap *heap, Type type, size_t most) {
    enum { MOST_SEARCHED = 14 }; // which fill a pooled block
    return most <= MOST_SEARCHED ? map_new_in_place(heap, type, most)
                                 : map_new_typed(heap, type, MIN(most, MOST_RESERVED));
}

Value map_shared_empty(Heap *heap) {
    if (!heap->empty_map) {
        heap->empty_map = map_new(heap, 0).map;
    }
    return share(object_value(heap->empty_map));
}

Value map_of(Heap *heap, const Value *items, size_t count) {
    OWNED Value map = map_new(heap, count / 2);
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (is_absent(map) || !map_put_fresh(map.map, share(items[i]), share(items[i + 1]))) {
            return ABSENT;
        }
    }
    return take(&map);
}

// One of 64 bits, by a string's size and first byte. Any other key has them all.
INLINE uint64_t key_bit(Value key) {
    return !is_string(key)     ? UINT64_MAX
           : size_of(key) == 0 ? 1
                               : (uint64_t)1 << (size_of(key) * 11 + (uint8_t)key.bytes[0]) % 64;
}

// In a short set, most items are known to be new by their bits, and need no search.
Value set_of(Heap *heap, const Value *items, size_t count) {
    OWNED Value set = map_new_few(heap, TYPE_SET, count);
    uint64_t seen = 0;
    for (size_t i = 0; !is_absent(set) && i < count; i++) {
        uint64_t bit = key_bit(items[i]);
        if (!(seen & bit ? map_put_fresh(set.map, share(items[i]), NULL_VALUE)
                         : map_append_inline(set.map, share(items[i]), NULL_VALUE))) {
            return ABSENT;
        }
        seen |= bit;
    }
    return take(&set);
}

static Value list_entries(const Map *map, bool keys) {
    Value list = list_new(heap_of(map), map->size);
    if (!is_absent(list)) {
        FOR_ENTRIES (entry, map) {
            list.list->items[list.list->size++] = share(keys ? entry->key : entry->value);
        }
    }
    return list;
}

Value map_keys(const Map *map) { return list_entries(map, true); }
Value map_values(const Map *map) { return list_entries(map, false); }

// For a new map whose entries all come from one other. Only keys that can change may be repeated.
INLINE bool add_entry_of_another(Map *map, const Entry *entry) {
    Value key = share(entry->key), value = share(entry->value);
    return LIKELY(type_of(key) <= TYPE_STRING) ? map_append_inline(map, key, value)
                                               : map_put_fresh(map, key, value);
}

// A key whose bit is not among these is not in the map.
static uint64_t key_bits(const Map *map) {
    if (map->slots) {
        return UINT64_MAX;
    }
    uint64_t bits = 0;
    FOR_ENTRIES (entry, map) {
        bits |= key_bit(entry->key);
    }
    return bits;
}

Value map_select(Value map, const Map *keys, bool present) {
    size_t most = present ? MIN(map.map->size, keys->size) : map.map->size;
    uint64_t bits = key_bits(keys);
    OWNED Value chosen = map_new_few(heap_of(map.map), type_of(map), most);
    FOR_ENTRIES (entry, map.map) {
        bool found = (bits & key_bit(entry->key)) && map_find_inline(keys, entry->key);
        if (is_absent(chosen) || (found == present && !add_entry_of_another(chosen.map, entry))) {
            return ABSENT;
        }
    }
    return take(&chosen);
}

bool map_extend(Map *map, const Map *other) {
    FOR_ENTRIES (entry, other) {
        if (map != other && !map_put(map, share(entry->key), share(entry->value))) {
            return false;
        }
    }
    return true;
}

Value map_clone(Value map) {
    OWNED Value clone = map_new_typed(heap_of(map.map), type_of(map), map.map->size);
    FOR_ENTRIES (entry, map.map) {
        if (is_absent(clone) || !add_entry_of_another(clone.map, entry)) {
            return ABSENT;
        }
    }
    return take(&clone);
}

void map_clear(Map *map) {
    FOR_ENTRIES (entry, map) {
        release(take(&entry->key));
        release(take(&entry->value));
    }
    map->size = 0;
    reindex(map, map->slots, map->capacity);
}

NOINLINE static Value *find_any(const Map *map, Value key) { return map_search(map, key); }

// The search is written out for LONGs too, as it then has no call in it.
Value *map_find(const Map *map, Value key) {
    return is_short_key(key) ? map_search(map, key)
           : is_long(key)    ? map_search(map, long_value(key.integer))
                             : find_any(map, key);
}

Value *map_find_text(const Map *map, const char *key) {
    // It allocates nothing, as a caller could not tell a failure from a missing key.
    char padded[2 * READ_SLACK] = "";
    size_t size = strlen(key);
    if (size <= READ_SLACK) {
        return map_find(map, string_view(memcpy(padded, key, size + 1), size, false));
    }
    FOR_ENTRIES (entry, map) {
        if (string_is(entry->key, key)) {
            return &entry->value;
        }
    }
    return NULL;
}

bool map_append(Map *map, Value key, Value value) {
    if (is_absent(key) || is_absent(value) ||
        (map->used == map->capacity && !make_room(map, (size_t)map->size + map->size / 2 + 1))) {
        release(key);
        release(value);
        return false;
    }
    map->entries[map->used++] = (Entry){key, value};
    map->size++;
    if (map->slots) {
        add_slot(map->slots, map->capacity, key, map->used);
    }
    return true;
}

// For a map with slots and room to spare. One search finds the key, or else the slot for it.
INLINE bool put_string(Map *map, Value key, Value value, bool settle_key) {
    uint32_t hash = key_hash(key);
    Slot *slot = slot_for(map, key, hash);
    if (*slot) {
        assign(&slot_entry(map, *slot)->value, value);
        release(key);
        return true;
    }
    if (settle_key && is_absent(key = copy_if_view(heap_of(map), key))) {
        release(value);
        return false;
    }
    map->entries[map->used++] = (Entry){key, value};
    map->size++;
    *slot = (hash & ~slot_mask(map)) | map->used;
    return true;
}

INLINE bool put(Map *map, Value key, Value value, bool settle_key) {
    if (map->slots && map->used < map->capacity && is_string(key) && !is_absent(value)) {
        return put_string(map, key, value, settle_key);
    }
    Value *place = is_absent(key) || is_absent(value) ? NULL : map_find_inline(map, key);
    if (!place) {
        return map_append_inline(map, settle_key ? copy_if_view(heap_of(map), key) : key, value);
    }
    assign(place, value);
    release(key);
    return true;
}

bool map_put(Map *map, Value key, Value value) {
    return put(map, key, copy_if_view(heap_of(map), value), true);
}

bool map_put_fresh(Map *map, Value key, Value value) { return put(map, key, value, false); }

bool map_put_text(Map *map, const char *key, Value value) {
    return map_put(map, string_from(heap_of(map), key), value);
}

// A slot that ends its run is emptied, or a key that comes and goes would leave a longer run each
// time.
static Value *find_to_remove(Map *map, Value key) {
    if (!map->slots) {
        return map_find_inline(map, key);
    }
    Slot *slot = slot_for(map, key, key_hash(key));
    Value *place = *slot ? &slot_entry(map, *slot)->value : NULL;
    if (!map->slots[(size_t)(slot + 1 - map->slots) & slot_mask(map)]) {
        *slot = 0;
    }
    return place;
}

Value map_remove(Map *map, Value key) {
    Value *place = find_to_remove(map, key);
    if (!place) {
        return ABSENT;
    }
    Entry *entry = (Entry *)((char *)place - offsetof(Entry, value));
    Value value = take(place);
    map->size--;
    release(take(&entry->key));
    return value;
}
