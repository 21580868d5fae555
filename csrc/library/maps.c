// Making maps, and reading and changing their entries.
#include "library/library.h"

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

FUNCTION(empty_map, "{}", "-> MAP", "A new empty map.") { return push(vm, map_new(vm->heap, 0)); }

FUNCTION(close_map, "}", "... -> MAP",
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

FUNCTION(put_value, "PUT", "map:MAP value key -> MAP", "Gives a key a value, in place.") {
    return require_mutable(vm, args[0]) && map_put(args[0].map, share(args[2]), share(args[1])) &&
           push(vm, share(args[0]));
}

FUNCTION(put_entries, "APPEND", "map:MAP more:MAP -> MAP",
         "Puts every entry of another map, in place.") {
    return require_mutable(vm, args[0]) && map_extend(args[0].map, args[1].map) &&
           push(vm, share(args[0]));
}

FUNCTION(remove_key, "REMOVE", "map:MAP key -> MAP value",
         "Takes out a key, in place, and gives its value, or NULL.") {
    if (!require_mutable(vm, args[0]) || !push(vm, share(args[0]))) {
        return false;
    }
    Value value = map_remove(args[0].map, args[1]);
    return push(vm, is_absent(value) ? NULL_VALUE : value);
}
