#include "library/series/each.h"

bool push_for_each(Vm *vm, const Value *args, TypeSet types, SeriesOperation *operation) {
    if (!is_list(args[0])) {
        return push(vm, operation(vm, args[0], args));
    }
    const List *list = args[0].list;
    OWNED Value results = list_new(vm->heap, list->size);
    for (size_t i = 0; !is_absent(results) && i < list->size; i++) {
        OWNED Value item =
            share(list->items[i]); // the operation may run a macro that changes the list
        if (!has_type(item, types)) {
            return fail(vm, "needs a list of series, but item %zu is a %s", i,
                        type_name(type_of(item)));
        }
        if (!list_push(results.list, operation(vm, item, args))) {
            return false;
        }
    }
    return push(vm, take(&results));
}
