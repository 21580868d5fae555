// Running a macro on each item of a list or entry of a map, to make a new one.
#include "library/library.h"

// Deals with what the macro left for an item, which is a key and a value if it is from a map.
typedef bool Collect(Vm *vm, Value result, const Value *item);

typedef struct Mapping {
    Collect *collect;
    Type result;
    bool indexed; // the macro gets the index too, unless the script says otherwise
} Mapping;

static bool collect_item(Vm *vm, Value result, MAYBE_UNUSED const Value *item) {
    return list_push(result.list, pop(vm));
}

static bool collect_items(Vm *vm, Value result, MAYBE_UNUSED const Value *item) {
    OWNED Value left = pop(vm);
    return is_list(left) ? list_extend(result.list, left.list)
                         : list_push(result.list, take(&left));
}

static bool collect_entry(Vm *vm, Value result, MAYBE_UNUSED const Value *item) {
    if (!vm_require(vm, 2)) {
        return false;
    }
    Value value = pop(vm);
    return map_put(result.map, pop(vm), value);
}

static bool keep_if_true(Vm *vm, Value result, const Value *item) {
    bool kept;
    return vm_pop_condition(vm, &kept) &&
           (!kept || (is_map(result) ? map_put(result.map, share(item[0]), share(item[1]))
                                     : list_push(result.list, share(item[0]))));
}

static bool add_to_group(Vm *vm, Value groups, const Value *item) {
    OWNED Value key = pop(vm);
    if (is_absent(key)) {
        return false;
    }
    const Value *group = map_find_inline(groups.map, key);
    return group ? list_push(group->list, share(*item))
                 : map_put(groups.map, take(&key), list_of(vm->heap, item, 1));
}

static size_t count_of(Value collection) {
    return is_list(collection) ? collection.list->size : collection.map->size;
}

// Shares the next item, or key and value. False if the macro has taken them away.
static bool next_item(Value collection, size_t *position, Value *first, Value *second) {
    if (is_list(collection)) {
        const List *list = collection.list;
        prefetch_ahead(list->items, *position, list->size);
        *first = *position < list->size ? share(list->items[(*position)++]) : ABSENT;
        return !is_absent(*first);
    }
    const Entry *entry = map_next(collection.map, position);
    if (entry) {
        *first = share(entry->key);
        *second = share(entry->value);
    }
    return entry != NULL;
}

// Fails and returns ABSENT if the macro does. Items that it adds to a list are not visited.
static Value map_each(Vm *vm, Value collection, Value macro, const Mapping *mapping, bool indexed) {
    size_t count = count_of(collection), position = 0;
    OWNED Value result = mapping->result == TYPE_MAP
                             ? map_new(vm->heap, 0)
                             : list_new(vm->heap, mapping->collect == collect_item ? count : 2);
    bool ok = !is_absent(result);
    for (size_t i = 0; ok && i < count; i++) {
        OWNED Value first = ABSENT;
        OWNED Value second = ABSENT;
        if ((is_map(collection) && collection.map->size != count) ||
            !next_item(collection, &position, &first, &second)) {
            vm_record_error(vm, "found its %s grown or shrunk by the macro: give it a CLONE",
                            type_name(type_of(collection)));
            return ABSENT;
        }
        ok = push(vm, share(first)) && (is_absent(second) || push(vm, share(second))) &&
             (!indexed || push_long(vm, (int64_t)i)) && vm_call(vm, macro) &&
             mapping->collect(vm, result, (Value[]){first, second});
    }
    return ok ? take(&result) : ABSENT;
}

FUNCTION_BODY(map_collection) {
    const Mapping *mapping = form->data;
    bool indexed = mapping->indexed && flag_or(args[2], true);
    return push(vm, map_each(vm, args[0], args[1], mapping, indexed));
}

#define MAPPING(name, collect, result, indexed, signature, help)                                   \
    static const Mapping name##_MAPPING = {collect, result, indexed};                              \
    DECLARE_FORM(map_collection, &name##_MAPPING, REACH_STACK, #name, signature, help)

MAPPING(LMAP, collect_item, TYPE_LIST, true, "list:LIST macro:MACRO indexed:BOOLEAN? -> LIST",
        "What a macro leaves for each item and, unless `indexed` is false, its index.")
MAPPING(LFLATMAP, collect_items, TYPE_LIST, true, "list:LIST macro:MACRO indexed:BOOLEAN? -> LIST",
        "As LMAP, but a list that the macro leaves gives each of its items.")
MAPPING(LFILTER, keep_if_true, TYPE_LIST, true, "list:LIST macro:MACRO indexed:BOOLEAN? -> LIST",
        "The items for which a macro, called as by LMAP, leaves true.")
MAPPING(FILTERBY, keep_if_true, TYPE_LIST, false, "list:LIST macro:MACRO -> LIST",
        "The items for which a macro leaves true.")
MAPPING(MMAP, collect_entry, TYPE_MAP, true, "map:MAP macro:MACRO indexed:BOOLEAN? -> MAP",
        "The key and value that a macro leaves for each key, value and, unless `indexed` is false, "
        "index.")
MAPPING(MFILTER, keep_if_true, TYPE_MAP, true, "map:MAP macro:MACRO indexed:BOOLEAN? -> MAP",
        "The entries for which a macro, called as by MMAP, leaves true.")

MACRO_RUNNING_FUNCTION(group_by, "GROUPBY", "list:LIST macro:MACRO -> LIST",
                       "A [ key items ] pair for each key that a macro leaves for the items.") {
    static const Mapping grouping = {.collect = add_to_group, .result = TYPE_MAP};
    OWNED Value groups = map_each(vm, args[0], args[1], &grouping, false);
    OWNED Value pairs = is_absent(groups) ? ABSENT : list_new(vm->heap, groups.map->size);
    if (is_absent(pairs)) {
        return false;
    }
    FOR_ENTRIES (group, groups.map) {
        if (!list_push(pairs.list, list_of(vm->heap, (Value[]){group->key, group->value}, 2))) {
            return false;
        }
    }
    return push(vm, take(&pairs));
}
