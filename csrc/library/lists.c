// Making lists, and reading and changing their items.
#include "library/library.h"

// Replaces the top `count` levels, and `beneath` more, with a list of the former.
static bool push_levels_as_list(Vm *vm, size_t count, size_t beneath) {
    Value list = list_of(vm->heap, vm->top - count, count);
    vm_drop(vm, count + beneath);
    return push(vm, list);
}

FUNCTION(empty_list, "[]", "-> LIST", "A new empty list.") {
    return push(vm, list_new(vm->heap, 2));
}

FUNCTION(close_list, "]", "... -> LIST", "Makes a list of the levels above the nearest mark.") {
    size_t count;
    return vm_count_to_mark(vm, &count) && push_levels_as_list(vm, count, 1);
}

FUNCTION(levels_to_list, "->LIST", "... count:LONG -> LIST",
         "Makes a list of a number of levels.") {
    return vm_require(vm, args[0].integer) && push_levels_as_list(vm, (size_t)args[0].integer, 0);
}

FUNCTION(list_to_levels, "LIST->", "list:LIST -> ... LONG",
         "Pushes each item, then how many there were.") {
    const List *list = args[0].list;
    bool ok = true;
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = push(vm, share(list->items[i]));
    }
    return ok && push_long(vm, list->size);
}

FUNCTION(get_item, "GET", "list:LIST index:LONG -> item",
         "An item, counting from 0, or from the end if negative.") {
    size_t index;
    return require_index(vm, args[1].integer, args[0].list->size, &index) &&
           push(vm, share(args[0].list->items[index]));
}
