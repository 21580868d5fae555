// Storing and loading variables and registers.
#include "library/library.h"

static bool store_named(Vm *vm, Value name, Value value, bool only_if_undefined) {
    Variable *variable = vm_variable(vm, name);
    if (!variable) {
        return false;
    }
    bool defined = is_long(name) ? !is_null(variable->value) : !is_absent(variable->value);
    return (only_if_undefined && defined) || vm_store(vm, variable, share(value));
}

// Skips the names that are NULL, and stores nothing unless the rest are all names.
static bool store_each(Vm *vm, const List *names, const Value *values, size_t count,
                       bool only_if_undefined) {
    bool ok = true;
    for (size_t i = 0; ok && i < names->size; i++) {
        ok = is_null(names->items[i]) || vm_variable(vm, names->items[i]);
    }
    for (size_t i = 0; ok && i < MIN(count, names->size); i++) {
        ok = is_null(names->items[i]) ||
             store_named(vm, names->items[i], values[i], only_if_undefined);
    }
    return ok;
}

STATEFUL_FUNCTION(store, "STORE", "value name:STRING|LONG ->",
                  "Stores a value in a variable, or in a register by number.") {
    return store_named(vm, args[1], args[0], false);
}

STATEFUL_FUNCTION(
    store_levels, "STORE", "... names:LIST ->",
    "Stores a level for each name, the top in the last; a NULL name drops its level.") {
    size_t count = args[0].list->size;
    if (!vm_require(vm, (int64_t)count) ||
        !store_each(vm, args[0].list, vm->top - count, count, false)) {
        return false;
    }
    vm_drop(vm, count);
    return true;
}

STATEFUL_FUNCTION(store_if_undefined, "CSTORE", "value name:STRING|LONG ->",
                  "Stores a value unless the variable has one.") {
    return store_named(vm, args[1], args[0], true);
}

STATEFUL_FUNCTION(store_items, "LSTORE", "values:LIST names:LIST ->",
                  "Stores each item of a list under the name in the same place.") {
    const List *values = args[0].list, *names = args[1].list;
    if (vm->settings.strict && values->size < names->size) {
        return fail(vm,
                    "has %u names but only %u values, so the rest would keep their old values: "
                    "check the list's SIZE first",
                    names->size, values->size);
    }
    return store_each(vm, names, values->items, values->size, false);
}

STATEFUL_FUNCTION(store_items_if_undefined, "LCSTORE", "values:LIST names:LIST ->",
                  "As LSTORE, for the variables that have no value.") {
    return store_each(vm, args[1].list, args[0].list->items, args[0].list->size, true);
}

STATEFUL_FUNCTION(load, "LOAD", "name:STRING|LONG -> value",
                  "The value of a variable, or of a register by number; `$name` for short.") {
    const Variable *variable = vm_variable(vm, args[0]);
    return variable && vm_load(vm, variable);
}

STATEFUL_FUNCTION(run, "RUN", "... name:STRING|LONG -> ...",
                  "Runs the macro of that name; `@name` for short.") {
    OWNED Value macro = vm_find_macro(vm, args[0]);
    return !is_absent(macro) && vm_call(vm, macro);
}
