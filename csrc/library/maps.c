// Making maps, and reading and changing their entries.
#include "library/library.h"

FUNCTION(empty_map, "{}", "-> MAP", "A new empty map.") { return push(vm, map_new(vm->heap, 0)); }

FUNCTION(close_map, "}", "... -> MAP",
         "Makes a map of the keys and values above the nearest mark.") {
    size_t count;
    if (!vm_count_to_mark(vm, &count)) {
        return false;
    }
    if (count % 2 != 0) {
        return fail(vm, "needs a value for each key, but finds %zu levels", count);
    }
    Value map = map_of(vm->heap, vm->top - count, count);
    vm_drop(vm, count + 1);
    return push(vm, map);
}

FUNCTION(get_value, "GET", "map:MAP key -> value", "The value of a key, or NULL.") {
    const Value *value = map_find(args[0].map, args[1]);
    return push(vm, value ? share(*value) : NULL_VALUE);
}

FUNCTION(put_value, "PUT", "map:MAP value key -> MAP", "Gives a key a value, in place.") {
    return require_mutable(vm, args[0]) && map_put(args[0].map, share(args[2]), share(args[1])) &&
           push(vm, share(args[0]));
}

FUNCTION(contains_key, "CONTAINSKEY", "map:MAP key -> MAP BOOLEAN",
         "Whether a map has a key. The map stays.") {
    return push(vm, share(args[0])) && push_boolean(vm, map_find(args[0].map, args[1]) != NULL);
}
