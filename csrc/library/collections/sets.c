// Sets. They keep their items in the order in which they came.
#include "library/library.h"
#include "vm/reuse.h"

FUNCTION(empty_set, "()", "-> SET", "A new empty set.") { return push(vm, set_new(vm->heap, 0)); }

FUNCTION(close_set, ")", "... -> SET; closes",
         "Makes a set of the levels above the nearest mark.") {
    size_t count;
    if (!vm_count_to_mark(vm, &count)) {
        return false;
    }
    Value set = set_of(vm->heap, vm->top - count, count);
    vm_drop(vm, count + 1);
    return push(vm, set);
}

FUNCTION(open_set, "UNSET", "set:SET -> MARK ...", "Pushes a mark, then each item.") {
    OWNED Value items = map_keys(args[0].map);
    return !is_absent(items) && push(vm, MARK_VALUE) && push_items(vm, items.list);
}

static Value as_set(Heap *heap, Value items) {
    return is_list(items) ? set_of(heap, items.list->items, items.list->size) : share(items);
}

FUNCTION(to_set, "->SET", "items:LIST|SET -> SET", "Makes a set of a list, and leaves a set.") {
    return push(vm, as_set(vm->heap, args[0]));
}

FUNCTION(set_to_list, "SET-> ->LIST", "set:SET -> LIST", "A list of the items of a set.") {
    return push(vm, map_keys(args[0].map));
}

FUNCTION(unique, "UNIQUE", "list:LIST -> LIST", "The distinct items, as they first occur.") {
    OWNED Value set = as_set(vm->heap, args[0]);
    return !is_absent(set) && push(vm, map_keys(set.map));
}

FUNCTION(set_contains, "CONTAINS", "set:SET item -> SET BOOLEAN",
         "Whether a set holds an item. The set stays.") {
    return push(vm, share(args[0])) && push_boolean(vm, map_find(args[0].map, args[1]) != NULL);
}

FUNCTION(set_plus_item, "+", "set:SET item -> SET; reuses set",
         "A copy of a set that holds an item too.") {
    OWNED Value set = may_reuse(form, args) ? share(args[0]) : map_clone(args[0]);
    return !is_absent(set) && set_add(set.map, share(args[1])) && push(vm, take(&set));
}

FUNCTION(add_member, "+!", "set:SET item -> SET; changes set", "Adds an item, in place.") {
    return require_mutable(vm, args[0]) && set_add(args[0].map, share(args[1])) &&
           push(vm, share(args[0]));
}

FUNCTION(add_members, "APPEND", "set:SET more:LIST|SET -> SET; changes set",
         "Adds items, in place, or to a copy if the set is IMMUTABLE.") {
    OWNED Value set = is_frozen(args[0]) ? map_clone(args[0]) : share(args[0]);
    OWNED Value more = as_set(vm->heap, args[1]);
    return !is_absent(set) && !is_absent(more) && map_extend(set.map, more.map) &&
           push(vm, take(&set));
}

FUNCTION(remove_member, "REMOVE", "set:SET item -> SET item; changes set",
         "Takes out an item, in place. It is NULL if the set lacks it.") {
    return require_mutable(vm, args[0]) && push(vm, share(args[0])) &&
           push(vm, is_absent(map_remove(args[0].map, args[1])) ? NULL_VALUE : share(args[1]));
}

FUNCTION(set_union, "UNION", "a:SET b:SET -> SET; reuses a", "The items that are in either set.") {
    OWNED Value both = may_reuse(form, args) ? share(args[0]) : map_clone(args[0]);
    return !is_absent(both) && map_extend(both.map, args[1].map) && push(vm, take(&both));
}

FUNCTION(set_intersection, "INTERSECTION", "a:SET b:SET -> SET",
         "The items that are in both sets.") {
    return push(vm, map_select(args[0], args[1].map, true));
}

FUNCTION(set_difference, "DIFFERENCE", "a:SET b:SET -> SET", "The items of a that b lacks.") {
    return push(vm, map_select(args[0], args[1].map, false));
}
