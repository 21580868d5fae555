#include "value/compare.h"

#include "value/bundle.h"
#include "value/list.h"
#include "value/map.h"

#include <sys/random.h>
#include <unistd.h>

enum { HASH_DEPTH = 3 }; // deeper contents do not count, so a list that holds itself has a hash

uint64_t hash_seeds[3] = {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D1};

__attribute__((constructor)) static void seed_hashes(void) {
    uint64_t seeds[COUNT_OF(hash_seeds)];
    if (getentropy(seeds, sizeof seeds) == 0) {
        memcpy(hash_seeds, seeds, sizeof seeds);
    }
}

// `*room` is how much deeper a comparison may go. Once it has run out it stays so, or two sets that
// hold themselves would try every path.
static bool equal_within(Value a, Value b, int *room);

static bool lists_equal(const List *a, const List *b, int *room) {
    bool equal = a->size == b->size;
    for (size_t i = 0; equal && i < a->size; i++) {
        equal = equal_within(a->items[i], b->items[i], room);
    }
    return equal;
}

// As map_find, which would give a key that is a container a room of its own.
static const Value *find_within(const Map *map, Value key, int *room) {
    if (!is_container(key)) {
        return map_find(map, key);
    }
    uint32_t hash = key_hash(key), mask = (uint32_t)slot_count(map->capacity) - 1;
    for (uint32_t i = 0; map->slots ? map->slots[(hash + i) & mask].entry : i < map->used; i++) {
        const Entry *entry =
            &map->entries[map->slots ? map->slots[(hash + i) & mask].entry - 1 : i];
        if (equal_within(entry->key, key, room)) {
            return &entry->value;
        }
    }
    return NULL;
}

static bool maps_equal(const Map *a, const Map *b, int *room) {
    if (a->size != b->size) {
        return false;
    }
    FOR_ENTRIES (entry, a) {
        const Value *other = find_within(b, entry->key, room);
        if (!other || !equal_within(entry->value, *other, room)) {
            return false;
        }
    }
    return true;
}

static bool collections_equal(Value a, Value b, int *room) {
    if (*room <= 0) {
        *room = -2 * MAX_NESTING;
        return false;
    }
    --*room;
    bool equal = is_list(a) ? lists_equal(a.list, b.list, room) : maps_equal(a.map, b.map, room);
    ++*room;
    return equal;
}

static bool equal_within(Value a, Value b, int *room) {
    if (type_of(a) != type_of(b) && !(is_list(a) && is_list(b))) {
        return false;
    }
    if (a.tag == b.tag && a.integer == b.integer) {
        return true;
    }
    switch (type_of(a)) {
    case TYPE_DOUBLE:
        return isnan(a.real) && isnan(b.real);
    case TYPE_STRING:
    case TYPE_BYTES:
        return string_equal(a, b);
    case TYPE_LIST:
    case TYPE_VLIST:
    case TYPE_MAP:
    case TYPE_SET:
        return collections_equal(a, b, room);
    case TYPE_BITSET:
        return string_equal(a.bundle->fields[0], b.bundle->fields[0]);
    default:
        return is_native(a) && a.native->class->equal && a.native->class->equal(a, b);
    }
}

bool values_equal(Value a, Value b) { return equal_within(a, b, &(int){MAX_NESTING}); }

static uint64_t hash_within(Value value, int depth) {
    uint64_t hash = 0;
    switch (type_of(value)) {
    case TYPE_STRING:
    case TYPE_BYTES:
        return string_hash(value);
    case TYPE_LIST:
    case TYPE_VLIST:
        for (size_t i = 0; depth > 0 && i < value.list->size; i++) {
            hash = hash_mix(hash, hash_within(value.list->items[i], depth - 1));
        }
        return hash;
    case TYPE_MAP:
    case TYPE_SET:
        FOR_ENTRIES (entry, value.map) {
            if (depth > 0) {
                hash += hash_mix(hash_within(entry->key, depth - 1),
                                 hash_within(entry->value, depth - 1));
            }
        }
        return hash;
    case TYPE_BITSET:
        return string_hash(value.bundle->fields[0]);
    default:
        if (is_native(value) && value.native->class->hash) {
            return value.native->class->hash(value);
        }
        hash = is_double(value) && isnan(value.real) ? 0 : (uint64_t)value.integer;
        return hash_mix(hash_mix(hash, value.tag), 0);
    }
}

uint64_t value_hash(Value value) { return hash_within(value, HASH_DEPTH); }

Order order_mixed_numbers(Value a, Value b) {
    if (is_double(a)) {
        Order order = order_mixed_numbers(b, a);
        return order == ORDER_NONE ? order : (Order)(ORDER_GREATER - order);
    }
    double rounded = (double)a.integer;
    if (rounded != b.real) {
        return order_doubles(rounded, b.real);
    }
    return b.real >= 0x1p63 ? ORDER_LESS : order_longs(a.integer, (int64_t)b.real);
}
