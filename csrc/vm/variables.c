// Variables and registers, and the other things that a name may mean.
#include "vm/trace.h"

static Variable *address_in(const Value *place) { return place->object; }

static Variable *find_register(Vm *vm, int64_t number) {
    if (number < 0 || number >= REGISTER_COUNT) {
        vm_record_error(vm, "needs a register from 0 to %d, not %" PRId64, REGISTER_COUNT - 1,
                        number);
        return NULL;
    }
    if (!vm->registers && (vm->registers = allocate(REGISTER_COUNT, sizeof(Variable)))) {
        for (int i = 0; i < REGISTER_COUNT; i++) {
            vm->registers[i] = (Variable){.value = NULL_VALUE, .name = long_value(i)};
        }
    }
    return vm->registers ? &vm->registers[number] : NULL;
}

static Variable *add_variable(Vm *vm, Value name) {
    OWNED Value kept = settle(vm->heap, share(name));
    Variable *variable = heap_allocate(vm->heap, sizeof *variable);
    if (!variable) {
        return NULL;
    }
    if (!map_put(vm->variable_addresses.map, share(kept),
                 (Value){.tag = TYPE_LONG, .object = variable})) {
        heap_free(vm->heap, variable, sizeof *variable);
        return NULL;
    }
    *variable = (Variable){.name = take(&kept)};
    return variable;
}

Variable *vm_variable(Vm *vm, Value name) {
    assert(!vm->leaf && "it must be a STATEFUL_FUNCTION");
    if (is_long(name)) {
        return find_register(vm, name.integer);
    }
    if (!is_string(name)) {
        vm_record_error(vm, "needs a variable's name or a register's number, not %s",
                        type_name(type_of(name)));
        return NULL;
    }
    if (is_absent(vm->variable_addresses) &&
        is_absent(vm->variable_addresses = map_new(vm->heap, 8))) {
        return NULL;
    }
    const Value *known = map_find(vm->variable_addresses.map, name);
    return known ? address_in(known) : add_variable(vm, name);
}

Variable *vm_next_variable(const Vm *vm, size_t *position) {
    const Entry *entry =
        is_absent(vm->variable_addresses) ? NULL : map_next(vm->variable_addresses.map, position);
    return entry ? address_in(&entry->value) : NULL;
}

static Value defined_names(Vm *vm) {
    OWNED Value names = list_new(vm->heap, 0);
    size_t position = 0;
    for (const Variable *variable;
         !is_absent(names) && (variable = vm_next_variable(vm, &position));) {
        if (!is_absent(variable->value) && !list_push(names.list, share(variable->name))) {
            return ABSENT;
        }
    }
    return take(&names);
}

static bool has_room_for_symbol(Vm *vm) {
    OWNED Value names = defined_names(vm);
    return !is_absent(names) &&
           (names.list->size < vm->limits.symbols ||
            fail(vm, "would make more than the %" PRId64 " variables that MAXSYMBOLS allows",
                 vm->limits.symbols));
}

bool vm_store(Vm *vm, Variable *variable, Value value) {
    if (is_absent(value) || (vm->limits.symbols != INT64_MAX && is_absent(variable->value) &&
                             !has_room_for_symbol(vm))) {
        release(value);
        return false;
    }
    assign(&variable->value, value);
    return true;
}

// The host words the message, as it knows how to find the nearest names.
static bool fail_unknown(Vm *vm, const char *service, Value name, Value known) {
    if (is_absent(known)) {
        return false;
    }
    OWNED Value message = vm_call_host(vm, service, (Value[]){name, known}, 2);
    return is_string(message) && fail(vm, "%.*s", (int)size_of(message), message.bytes);
}

static bool fail_undefined(Vm *vm, const Variable *variable) {
    OWNED Value known = defined_names(vm);
    fail_unknown(vm, "explain_unknown_variable", variable->name, known);
    assign(&vm->failure.function, NULL_VALUE);
    return false;
}

bool vm_load(Vm *vm, const Variable *variable) {
    return is_absent(variable->value) ? fail_undefined(vm, variable)
                                      : push(vm, share(variable->value));
}

void vm_forget(Vm *vm, Variable *variable) {
    if (variable->assumed && !is_absent(variable->value)) {
        variable->unstable = true;
        traces_discard(vm);
    }
    assign(&variable->value, is_long(variable->name) ? NULL_VALUE : ABSENT);
}

Value vm_find_macro(Vm *vm, Value name) {
    const Variable *variable = vm_variable(vm, name);
    if (!variable) {
        return ABSENT;
    }
    if (is_absent(variable->value)) {
        fail_undefined(vm, variable);
    } else if (!is_macro(variable->value)) {
        vm_record_error(vm, "needs a MACRO to run, not %s", type_name(type_of(variable->value)));
    } else {
        return share(variable->value);
    }
    return ABSENT;
}

static Value find_builtin(Value name) {
    const Function *function = function_find(name.bytes, size_of(name));
    return function ? function_value(function) : ABSENT;
}

Value vm_find_function(Vm *vm, Value name) {
    const Value *defined = is_absent(vm->definitions) ? NULL : map_find(vm->definitions.map, name);
    if (defined && vm->refuses_definitions) {
        vm_record_error(vm, "'%.*s' was made by DEF, which `false REDEFS` forbids", SHOWN(name));
        return ABSENT;
    }
    Value function = defined ? share(*defined) : find_builtin(name);
    if (!is_absent(function)) {
        return function;
    }
    OWNED Value loaded = vm_call_host(vm, "load_functions", NULL, 0);
    if (is_absent(loaded) || !is_absent(function = find_builtin(name))) {
        return function;
    }
    fail_unknown(vm, "explain_unknown_function", name,
                 is_absent(vm->definitions) ? NULL_VALUE : vm->definitions);
    if (vm->failure.signal == SIGNAL_ERROR) {
        vm->failure.signal = SIGNAL_UNKNOWN_FUNCTION;
        assign(&vm->failure.function, NULL_VALUE);
    }
    return ABSENT;
}

bool vm_settle(Vm *vm) {
    bool ok = settle_all(vm->heap, vm->stack, (size_t)(vm->top - vm->stack));
    size_t position = 0;
    for (Variable *variable; (variable = vm_next_variable(vm, &position));) {
        ok &= settle_all(vm->heap, &variable->value, 1);
    }
    for (size_t i = 0; vm->registers && i < REGISTER_COUNT; i++) {
        ok &= settle_all(vm->heap, &vm->registers[i].value, 1);
    }
    return heap_settle(vm->heap) && ok;
}

void vm_free_variables(Vm *vm) {
    size_t position = 0;
    for (Variable *variable; (variable = vm_next_variable(vm, &position));) {
        release(variable->value);
        release(variable->name);
        heap_free(vm->heap, variable, sizeof *variable);
    }
    for (size_t i = 0; vm->registers && i < REGISTER_COUNT; i++) {
        release(vm->registers[i].value);
    }
    free(vm->registers);
    release(vm->variable_addresses);
}
