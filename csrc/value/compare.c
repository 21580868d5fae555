#include "value/compare.h"

#include "value/bundle.h"
#include "value/list.h"
#include "value/map.h"

#include <sys/random.h>
#include <unistd.h>

uint64_t hash_seeds[5] = {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D1,
                          0x082EFA98EC4E6C89, 0x452821E638D01377};

__attribute__((constructor)) static void seed_hashes(void) {
    uint64_t seeds[COUNT_OF(hash_seeds)];
    if (getentropy(seeds, sizeof seeds) == 0) {
        memcpy(hash_seeds, seeds, sizeof seeds);
    }
}

// Collections can share their parts, so a small value may have 2^100 paths through it. A walk keeps
// the answer for each shared part that took long to find.
typedef struct Walk {
    int room; // how much deeper it may go; once it has run out it stays so
    size_t steps;
    Heap *heap; // for the answers, as other threads may be reading the values' own
    Value answers;
} Walk;

enum { STEPS_WORTH_KEEPING = 1024 };

INLINE void walk_end(const Walk *walk) {
    if (UNLIKELY(walk->heap)) {
        release(walk->answers);
        heap_finalize(walk->heap);
        free(walk->heap);
    }
}

static Value question(const Walk *walk, Value a, Value b) {
    return bytes_new(walk->heap, (void *[]){a.object, b.object}, 2 * sizeof(void *));
}

// For want of memory, an answer is only found again.
COLD static void keep_answer(Walk *walk, Value a, Value b, uint64_t answer) {
    if (!walk->heap && (walk->heap = malloc(sizeof *walk->heap))) {
        heap_init(walk->heap, false);
        walk->answers = map_new(walk->heap, 0);
    }
    MAYBE_UNUSED bool kept =
        !is_absent(walk->answers) &&
        map_put(walk->answers.map, question(walk, a, b), long_value((int64_t)answer));
}

COLD static const Value *kept_answer(const Walk *walk, Value a, Value b) {
    OWNED Value key = question(walk, a, b);
    return is_absent(key) ? NULL : map_find(walk->answers.map, key);
}

// What `answer` gives for two collections, or 0 if they lie too deep.
INLINE uint64_t descend(Walk *walk, Value a, Value b, uint64_t (*answer)(Walk *, Value, Value)) {
    if (walk->room <= 0) {
        walk->room = -2 * MAX_NESTING;
        return 0;
    }
    bool shared = header_of(a.object)->references > 1 || header_of(b.object)->references > 1;
    const Value *known = shared && !is_absent(walk->answers) ? kept_answer(walk, a, b) : NULL;
    if (known) {
        return (uint64_t)known->integer;
    }
    size_t start = walk->steps;
    walk->room--;
    uint64_t found = answer(walk, a, b);
    walk->room++;
    if (shared && walk->steps - start >= STEPS_WORTH_KEEPING) {
        keep_answer(walk, a, b, found);
    }
    return found;
}

// Equality

static bool equal_within(Value a, Value b, Walk *walk);

static bool lists_equal(const List *a, const List *b, Walk *walk) {
    bool equal = a->size == b->size;
    walk->steps += a->size;
    for (size_t i = 0; equal && i < a->size; i++) {
        Value left = a->items[i], right = b->items[i];
        equal = is_string(left) || is_long(left) ? key_matches(right, left)
                                                 : equal_within(left, right, walk);
    }
    return equal;
}

// As map_find, which would give a key that is a container a walk of its own.
static const Value *find_within(const Map *map, Value key, Walk *walk) {
    if (!is_container(key)) {
        return map_find(map, key);
    }
    uint32_t hash = map->slots ? key_hash(key) : 0, mask = map->slots ? slot_mask(map) : 0;
    for (uint32_t i = 0; map->slots ? map->slots[(hash + i) & mask] : i < map->used; i++) {
        const Entry *entry =
            map->slots ? slot_entry(map, map->slots[(hash + i) & mask]) : &map->entries[i];
        if (equal_within(entry->key, key, walk)) {
            return &entry->value;
        }
    }
    return NULL;
}

static bool maps_equal(const Map *a, const Map *b, Walk *walk) {
    if (a->size != b->size) {
        return false;
    }
    FOR_ENTRIES (entry, a) {
        const Value *other = find_within(b, entry->key, walk);
        if (!other || !equal_within(entry->value, *other, walk)) {
            return false;
        }
    }
    return true;
}

static uint64_t collections_equal(Walk *walk, Value a, Value b) {
    return is_list(a) ? lists_equal(a.list, b.list, walk) : maps_equal(a.map, b.map, walk);
}

static bool equal_within(Value a, Value b, Walk *walk) {
    walk->steps++;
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
        return descend(walk, a, b, collections_equal);
    case TYPE_BITSET:
        return string_equal(a.bundle->fields[0], b.bundle->fields[0]);
    default:
        return is_native(a) && a.native->class->equal && a.native->class->equal(a, b);
    }
}

bool values_equal(Value a, Value b) {
    Walk walk = {.room = MAX_NESTING};
    bool equal = equal_within(a, b, &walk);
    walk_end(&walk);
    return equal;
}

// Hashing. Every part of a key counts, and its type, or keys could be made to collide.

static uint64_t hash_within(Value value, Walk *walk);

static uint64_t collection_hash(Walk *walk, Value value, MAYBE_UNUSED Value same) {
    uint64_t hash = is_list(value) ? TYPE_LIST : type_of(value);
    if (is_list(value)) {
        walk->steps += value.list->size;
        for (size_t i = 0; walk->room >= 0 && i < value.list->size; i++) {
            Value item = value.list->items[i];
            hash = hash_mix(hash, is_string(item) ? string_hash(item) : hash_within(item, walk));
        }
        return hash;
    }
    FOR_ENTRIES (entry, value.map) {
        if (walk->room >= 0) {
            hash += hash_mix(hash_within(entry->key, walk), hash_within(entry->value, walk));
        }
    }
    return hash;
}

static uint64_t hash_within(Value value, Walk *walk) {
    walk->steps++;
    switch (type_of(value)) {
    case TYPE_STRING:
        return string_hash(value);
    case TYPE_BYTES:
        return hash_mix(string_hash(value), TYPE_BYTES);
    case TYPE_LIST:
    case TYPE_VLIST:
    case TYPE_MAP:
    case TYPE_SET:
        return descend(walk, value, value, collection_hash);
    case TYPE_BITSET:
        return hash_mix(string_hash(value.bundle->fields[0]), TYPE_BITSET);
    default:
        if (is_native(value) && value.native->class->hash) {
            return value.native->class->hash(value);
        }
        uint64_t bits =
            is_double(value) && isnan(value.real) ? UINT64_MAX : (uint64_t)value.integer;
        return word_hash(bits, value.tag);
    }
}

uint64_t value_hash(Value value) {
    Walk walk = {.room = MAX_NESTING};
    uint64_t hash = hash_within(value, &walk);
    walk_end(&walk);
    return walk.room < 0 ? 0 : hash; // how far it came depends on the order of a map's entries
}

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
