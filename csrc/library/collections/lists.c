// Making lists, and reading and changing their items.
#include "library/library.h"

#include "library/bridges/pig.h"
#include "vm/reuse.h"

bool require_all(Vm *vm, const List *list, Type type, const char *what) {
    for (size_t i = 0; i < list->size; i++) {
        Value item = list->items[i];
        if (type == TYPE_LIST ? !is_list(item) : type_of(item) != type) {
            return fail(vm, "needs %s that are each a %s, not a %s", what, type_name(type),
                        misfit(vm, item));
        }
    }
    return true;
}

// To and from the stack

bool push_items(Vm *vm, const List *list) {
    bool ok = true;
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = push(vm, share(list->items[i]));
    }
    return ok;
}

// Replaces the top `count` levels, and `beneath` more, with a list of the former.
static bool push_levels(Vm *vm, Type type, size_t count, size_t beneath) {
    Value list = list_of_typed(vm->heap, type, vm->top - count, count);
    vm_drop(vm, count + beneath);
    return push(vm, list);
}

FUNCTION(empty_list, "[]", "-> LIST", "A new empty list.") {
    return push(vm, list_new(vm->heap, 4));
}

FUNCTION(empty_vlist, "[[]]", "-> VLIST", "A new empty VLIST.") {
    return push(vm, list_new_typed(vm->heap, TYPE_VLIST, 2));
}

FUNCTION(close_list, "]", "... -> LIST; closes",
         "Makes a list of the levels above the nearest mark.") {
    size_t count;
    return vm_count_to_mark(vm, &count) && push_levels(vm, TYPE_LIST, count, 1);
}

FUNCTION(close_vlist, "]]", "... -> VLIST; closes",
         "Makes a VLIST of the levels above the nearest mark.") {
    size_t count;
    return vm_count_to_mark(vm, &count) && push_levels(vm, TYPE_VLIST, count, 1);
}

FUNCTION(levels_to_list, "->LIST", "... count:LONG -> LIST",
         "Makes a list of a number of levels.") {
    return vm_require(vm, args[0].integer) &&
           push_levels(vm, TYPE_LIST, (size_t)args[0].integer, 0);
}

FUNCTION(stack_to_list, "STACKTOLIST", "... -> LIST", "Makes a list of the whole stack.") {
    return push_levels(vm, TYPE_LIST, vm_depth(vm), 0);
}

FUNCTION(list_to_levels, "LIST->", "list:LIST -> ... LONG",
         "Pushes each item, then how many there were.") {
    return push_items(vm, args[0].list) && push_long(vm, args[0].list->size);
}

FUNCTION(open_list, "UNLIST", "list:LIST -> MARK ...", "Pushes a mark, then each item.") {
    return push(vm, MARK_VALUE) && push_items(vm, args[0].list);
}

// Copies

static Value copy_as(Type type, const List *list) {
    return list_of_typed(heap_of(list), type, list->items, list->size);
}

FUNCTION(keep_list, "->LIST", "list:LIST -> LIST", "Leaves a list as it is.") {
    return push(vm, share(args[0]));
}

FUNCTION(to_vlist, "->V", "items:LIST|SET -> VLIST", "A new VLIST of the same items.") {
    OWNED Value items = is_list(args[0]) ? share(args[0]) : map_keys(args[0].map);
    return !is_absent(items) && push(vm, copy_as(TYPE_VLIST, items.list));
}

FUNCTION(from_vlist, "V->", "items:VLIST -> LIST", "A new plain list of the same items.") {
    return push(vm, copy_as(TYPE_LIST, args[0].list));
}

FUNCTION(clone, "CLONE", "original:LIST|MAP|SET -> original copy",
         "Adds a new collection that holds the same items, which are not copied.") {
    Value original = args[0];
    return push(vm, share(original)) &&
           push(vm, is_list(original) ? copy_as(type_of(original), original.list)
                                      : map_clone(original));
}

FUNCTION(freeze, "IMMUTABLE", "collection:LIST|MAP|SET -> collection",
         "A copy of a collection that refuses to be changed.") {
    Value copy = is_list(args[0]) ? copy_as(TYPE_LIST, args[0].list) : map_clone(args[0]);
    if (!is_absent(copy)) {
        header_of(copy.object)->frozen = true;
    }
    return push(vm, copy);
}

FUNCTION(without_nulls, "NONNULL", "list:LIST -> LIST", "The items that are not NULL.") {
    const List *list = args[0].list;
    OWNED Value kept = list_new(vm->heap, list->size);
    bool ok = !is_absent(kept);
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = is_null(list->items[i]) || list_push_fresh(kept.list, share(list->items[i]));
    }
    return ok && push(vm, take(&kept));
}

// Reading

FUNCTION(list_size, "SIZE", "list:LIST -> LONG", "Counts the items.") {
    return push_long(vm, args[0].list->size);
}

FUNCTION(list_contains, "CONTAINS", "list:LIST item -> LIST BOOLEAN",
         "Whether a list holds an item of the same type and value. The list stays.") {
    const List *list = args[0].list;
    size_t index = 0;
    while (index < list->size && !key_matches(list->items[index], args[1])) {
        index++;
    }
    return push(vm, share(args[0])) && push_boolean(vm, index < list->size);
}

// Changing

FUNCTION(list_plus_item, "+", "list:LIST item -> LIST; reuses list",
         "A copy of a list with one more item.") {
    if (type_of(args[0]) == TYPE_LIST && may_reuse(form, args)) {
        return list_push(args[0].list, share(args[1])) && push(vm, share(args[0]));
    }
    const List *list = args[0].list;
    OWNED Value longer = list_new(vm->heap, (size_t)list->size + 1);
    if (is_absent(longer)) {
        return false;
    }
    for (size_t i = 0; i < list->size; i++) {
        longer.list->items[i] = share(list->items[i]);
    }
    longer.list->size = list->size;
    return list_push_fresh(longer.list, share(args[1])) && push(vm, take(&longer));
}

FUNCTION(bag_plus_item, "+", "bag:VLIST item -> LIST; changes bag",
         "The same, but a Pig bag grows in place.") {
    return is_bag(args[0]) ? bag_add(vm, args[0], args[1]) && push(vm, share(args[0]))
                           : list_plus_item(vm, args, form);
}

FUNCTION(add_item, "+!", "list:LIST item -> LIST; changes list",
         "Adds an item at the end, in place.") {
    return require_mutable(vm, args[0]) && list_push(args[0].list, share(args[1])) &&
           push(vm, share(args[0]));
}

FUNCTION(append_items, "APPEND", "list:LIST more:LIST|SET -> LIST; changes list",
         "Adds items at the end, in place, or to a copy if the list is IMMUTABLE.") {
    OWNED Value list = is_frozen(args[0]) ? copy_as(TYPE_LIST, args[0].list) : share(args[0]);
    OWNED Value more = is_list(args[1]) ? share(args[1]) : map_keys(args[1].map);
    return !is_absent(list) && !is_absent(more) && list_extend(list.list, more.list) &&
           push(vm, take(&list));
}

FUNCTION(remove_item, "REMOVE", "list:LIST index:LONG -> LIST item; changes list",
         "Takes out the item at an index, in place. It is NULL if there is none.") {
    size_t index;
    if (!resolve_index(args[1].integer, args[0].list->size, &index)) {
        return push(vm, share(args[0])) && push(vm, NULL_VALUE);
    }
    return require_mutable(vm, args[0]) && push(vm, share(args[0])) &&
           push(vm, list_remove(args[0].list, index));
}

static bool push_reversed(Vm *vm, Value list) {
    for (size_t i = 0, end = list.list->size; i + 1 < end; i++, end--) {
        list_swap(list.list, i, end - 1);
    }
    return push(vm, share(list));
}

FUNCTION(reverse_list, "REVERSE", "list:LIST -> LIST; changes list", "Reverses a list, in place.") {
    return (args[0].list->size < 2 || require_mutable(vm, args[0])) && push_reversed(vm, args[0]);
}

FUNCTION(reversed_copy, "CLONEREVERSE", "list:LIST -> LIST", "A reversed copy of a list.") {
    OWNED Value copy = copy_as(TYPE_LIST, args[0].list);
    return !is_absent(copy) && push_reversed(vm, copy);
}

// Ranges

FUNCTION(range, "RANGE", "bounds:LIST -> LIST",
         "The LONGs below an end, given [ end ], [ start end ] or [ start end step ].") {
    const List *given = args[0].list;
    int64_t bounds[3] = {0, 0, 1};
    bool valid = given->size >= 1 && given->size <= 3;
    for (size_t i = 0; valid && i < given->size; i++) {
        valid = counts_as_number(given->items[i]);
        if (valid && !number_as_long(vm, given->items[i], &bounds[given->size == 1 ? 1 : i])) {
            return false;
        }
    }
    int64_t start = bounds[0], end = bounds[1], step = bounds[2];
    if (!valid || step <= 0) {
        return fail(vm, "needs [ end ], [ start end ] or [ start end step ], with a step above 0");
    }
    uint64_t count = start < end ? (uint64_t)(end - start - 1) / (uint64_t)step + 1 : 0;
    if (count > MAX_LIST_SIZE) {
        return fail(vm, "would make %" PRIu64 " items, more than a list can hold", count);
    }
    Value list = list_new(vm->heap, count);
    for (; !is_absent(list) && list.list->size < count; start += step) {
        list.list->items[list.list->size++] = long_value(start);
    }
    return push(vm, list);
}

// Pushes those of the items at start, start + step... up to `end` that exist.
static bool push_slice(Vm *vm, const List *list, int64_t start, int64_t end, int64_t step) {
    if (step == 1 && start >= 0 && start <= end && start < list->size) {
        size_t count = (size_t)(MIN(end, (int64_t)list->size - 1) - start) + 1;
        return push(vm, list_of(vm->heap, list->items + start, count));
    }
    // Going backwards is going forwards in a mirror, where no step overflows.
    __int128_t last = (__int128_t)list->size - 1, stride = long_magnitude(step);
    __int128_t from = step > 0 ? start : last - start, to = MIN(step > 0 ? end : last - end, last);
    from += from < 0 ? (stride - 1 - from) / stride * stride : 0;
    size_t count = from <= to ? (size_t)((to - from) / stride) + 1 : 0;
    int64_t index = (int64_t)(step > 0 ? from : last - from);
    Value slice = list_new(vm->heap, count);
    for (; !is_absent(slice) && slice.list->size < count; index += step) {
        slice.list->items[slice.list->size++] = share(list->items[index]);
    }
    return push(vm, slice);
}

static int64_t from_start(int64_t index, const List *list) {
    return index < 0 ? index + list->size : index;
}

FUNCTION(slice, "SUBLIST", "list:LIST start:NUMBER end:NUMBER? step:NUMBER? -> LIST",
         "The items from one index to another, both included, backwards if need be.") {
    const List *list = args[0].list;
    int64_t size = list->size, start = from_start(as_long(args[1]), list);
    int64_t end = is_absent(args[2]) ? MAX(size - 1, start) : from_start(as_long(args[2]), list);
    int64_t step = !is_absent(args[3]) ? as_long(args[3]) : start <= end ? 1 : -1;
    if (MAX(start, end) < 0 || MIN(start, end) >= size) {
        return push(vm, list_new(vm->heap, 0));
    }
    if (step == 0 || (step > 0 ? start > end : start < end)) {
        return fail(vm, "cannot go from index %" PRId64 " to %" PRId64 " in steps of %" PRId64,
                    start, end, step);
    }
    return push_slice(vm, list, start, end, step);
}

FUNCTION(select_items, "SUBLIST", "list:LIST indices:LIST -> LIST",
         "The items between two indices, both included, or at any other number of indices.") {
    const List *list = args[0].list, *indices = args[1].list;
    if (!require_all(vm, indices, TYPE_LONG, "indices")) {
        return false;
    }
    if (indices->size == 2) {
        int64_t a = from_start(indices->items[0].integer, list);
        int64_t b = from_start(indices->items[1].integer, list);
        return push_slice(vm, list, MIN(a, b), MAX(a, b), 1);
    }
    OWNED Value chosen = list_new(vm->heap, indices->size);
    bool ok = !is_absent(chosen);
    for (size_t i = 0, index; ok && i < indices->size; i++) {
        ok = require_index(vm, indices->items[i].integer, list->size, &index) &&
             list_push_fresh(chosen.list, share(list->items[index]));
    }
    return ok && push(vm, take(&chosen));
}
