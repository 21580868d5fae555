// Making maps, and reading and changing their entries.
#include "library/numbers/uuid.h"
#include "library/text/strings.h"
#include "value/codec.h"
#include "value/sort.h"

bool put_read_entry(Vm *vm, Map *map, Value key, Value value) {
    Value *held = is_absent(value) ? NULL : map_find_inline(map, key);
    if (LIKELY(!held)) {
        return map_append_inline(map, key, value);
    }
    OWNED Value repeated = key;
    bool loses = vm->settings.strict && !values_equal(*held, value);
    assign(held, value);
    if (!loses) {
        return true;
    }
    LOCAL_BUFFER(shown);
    describe_levels(&shown, &repeated, 1);
    return !shown.failed &&
           fail(vm, "finds two values for one key, %.*s: strict=False keeps the last",
                (int)shown.size, shown.bytes);
}

// To and from the stack

// Replaces the top `count` levels, and `beneath` more, with a map of the former.
static bool push_levels_as_map(Vm *vm, size_t count, size_t beneath) {
    OWNED Value map = map_of(vm->heap, vm->top - count, count);
    vm_drop(vm, count + beneath);
    if (count % 2 != 0) {
        return fail(vm, "needs a value for each key, but finds %zu levels", count);
    }
    if (!is_absent(map) && map.map->size < count / 2) {
        return fail(vm, "finds the same key twice");
    }
    return push(vm, take(&map));
}

FUNCTION(empty_map, "{}", "-> MAP", "A new empty map.") { return push(vm, map_new(vm->heap, 4)); }

FUNCTION(close_map, "}", "... -> MAP; closes",
         "Makes a map of the keys and values above the nearest mark.") {
    size_t count;
    return vm_count_to_mark(vm, &count) && push_levels_as_map(vm, count, 1);
}

FUNCTION(levels_to_map, "->MAP", "... count:NUMBER -> MAP",
         "Makes a map of a number of levels, which are keys and values by turns.") {
    int64_t count = as_long(args[0]);
    return vm_require(vm, count) && push_levels_as_map(vm, (size_t)count, 0);
}

static bool push_entries(Vm *vm, const Map *map) {
    FOR_ENTRIES (entry, map) {
        if (!push(vm, share(entry->key)) || !push(vm, share(entry->value))) {
            return false;
        }
    }
    return true;
}

FUNCTION(map_to_levels, "MAP->", "map:MAP -> ... LONG",
         "Pushes each key and its value, then how many levels they take.") {
    return push_entries(vm, args[0].map) && push_long(vm, 2 * (int64_t)args[0].map->size);
}

FUNCTION(open_map, "UNMAP", "map:MAP -> MARK ...", "Pushes a mark, then each key and its value.") {
    return push(vm, MARK_VALUE) && push_entries(vm, args[0].map);
}

// Reading

FUNCTION(map_size, "SIZE", "collection:MAP|SET -> LONG", "Counts the keys or items.") {
    return push_long(vm, args[0].map->size);
}

FUNCTION(get_value, "GET", "map:MAP key -> value", "The value of a key, or NULL.") {
    const Value *value = map_find(args[0].map, args[1]);
    return push(vm, value ? share(*value) : NULL_VALUE);
}

FUNCTION(contains_key, "CONTAINSKEY", "map:MAP key -> MAP BOOLEAN",
         "Whether a map has a key. The map stays.") {
    return push(vm, share(args[0])) && push_boolean(vm, map_find(args[0].map, args[1]) != NULL);
}

FUNCTION(contains_value, "CONTAINSVALUE", "map:MAP value -> MAP BOOLEAN",
         "Whether any key has a value. The map stays.") {
    size_t position = 0;
    const Entry *entry;
    do {
        entry = map_next(args[0].map, &position);
    } while (entry && !key_matches(entry->value, args[1]));
    return push(vm, share(args[0])) && push_boolean(vm, entry != NULL);
}

FUNCTION(list_keys, "KEYLIST", "map:MAP -> LIST", "The keys, in the order of the map.") {
    return push(vm, map_keys(args[0].map));
}

FUNCTION(list_values, "VALUELIST", "map:MAP -> LIST", "The values, in the order of the map.") {
    return push(vm, map_values(args[0].map));
}

FUNCTION(submap, "SUBMAP", "map:MAP keys:LIST -> MAP",
         "The entries whose keys are listed, in the order of the map.") {
    OWNED Value keys = set_of(vm->heap, args[1].list->items, args[1].list->size);
    return !is_absent(keys) && push(vm, map_select(args[0], keys.map, true));
}

// Changing

FUNCTION(put_value, "PUT", "map:MAP value key -> MAP; changes map",
         "Gives a key a value, in place.") {
    return require_mutable(vm, args[0]) && map_put(args[0].map, share(args[2]), share(args[1])) &&
           push(vm, share(args[0]));
}

FUNCTION(put_entries, "APPEND", "map:MAP more:MAP -> MAP; changes map",
         "Puts every entry of another map, in place.") {
    return require_mutable(vm, args[0]) && map_extend(args[0].map, args[1].map) &&
           push(vm, share(args[0]));
}

FUNCTION(remove_key, "REMOVE", "map:MAP key -> MAP value; changes map",
         "Takes out a key, in place, and gives its value, or NULL.") {
    if (!require_mutable(vm, args[0]) || !push(vm, share(args[0]))) {
        return false;
    }
    Value value = map_remove(args[0].map, args[1]);
    return push(vm, is_absent(value) ? NULL_VALUE : value);
}

// MAPID

// Warp 10 hashes some bytes followed by their mirror image.
static int64_t hash_mirrored(const uint64_t secret[2], Buffer *bytes) {
    char *room = buffer_room(bytes, bytes->size);
    for (size_t i = 0; room && i < bytes->size; i++) {
        room[i] = bytes->bytes[bytes->size - 1 - i];
    }
    return room ? (int64_t)siphash(secret[0], secret[1], bytes->bytes, 2 * bytes->size) : 0;
}

static int64_t hash_text(const uint64_t secret[2], Buffer *scratch, Value text) {
    scratch->size = 0;
    buffer_add_utf8(scratch, text.bytes, size_of(text));
    return hash_mirrored(secret, scratch);
}

// The hash of the hashes of each key and its value, in the order of those of the keys.
static bool hash_texts(const uint64_t secret[2], const Map *texts, uint64_t *hash) {
    size_t count = texts->size;
    SCRATCH int64_t *keys = calloc(2 * count + 1, sizeof *keys);
    SCRATCH uint32_t *order = allocate(count, sizeof *order);
    if (!keys || !order) {
        return false;
    }
    LOCAL_BUFFER(bytes);
    int64_t *values = keys + count;
    for (size_t i = 0; i < count; i++) {
        keys[i] = hash_text(secret, &bytes, texts->entries[i].key);
        values[i] = hash_text(secret, &bytes, texts->entries[i].value);
    }
    if (!rank_keys(heap_of(texts), keys, count, false, order)) {
        return false;
    }
    bytes.size = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_add_big_endian(&bytes, (uint64_t)keys[order[i]], 8);
        buffer_add_big_endian(&bytes, (uint64_t)values[order[i]], 8);
    }
    *hash = (uint64_t)hash_mirrored(secret, &bytes);
    return !bytes.failed;
}

static bool put_as_text(Vm *vm, Map *texts, const Entry *entry) {
    OWNED Value key = text_argument(vm, entry->key);
    if (is_absent(key)) {
        return false;
    }
    if (vm->settings.strict && map_find(texts, key)) {
        return fail(vm, "would count only one of two keys that read '%.*s': give the keys one type",
                    SHOWN(key));
    }
    return map_put(texts, take(&key), text_argument(vm, entry->value));
}

// Fails and returns ABSENT at a NULL.
static Value entries_as_text(Vm *vm, const Map *map) {
    OWNED Value texts = map_new(vm->heap, map->size);
    FOR_ENTRIES (entry, map) {
        if (is_absent(texts) || !put_as_text(vm, texts.map, entry)) {
            return ABSENT;
        }
    }
    return take(&texts);
}

FUNCTION(map_id, "MAPID", "map:MAP -> STRING",
         "A fingerprint of the keys and values as text, in any order, in the form of a UUID.") {
    static const uint64_t SECRETS[2][2] = {{0x39A9DD7D71B64E3C, 0xA14C3749DCAAB408},
                                           {0xB5BBEC1071A64C48, 0xB872C16B37A07597}};
    OWNED Value texts = entries_as_text(vm, args[0].map);
    uint64_t high, low;
    if (is_absent(texts) || !hash_texts(SECRETS[0], texts.map, &high) ||
        !hash_texts(SECRETS[1], texts.map, &low)) {
        return false;
    }
    return push(vm, uuid_text(vm->heap, high, low));
}
