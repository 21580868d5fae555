// Variables and registers, and the other things that a name may mean.
#include "trace/trace.h"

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
    if (!vm->registers) {
        return NULL;
    }
    vm->registers_used = MAX(vm->registers_used, (size_t)number + 1);
    return &vm->registers[number];
}

static Variable *add_variable(Vm *vm, Value name) {
    OWNED Value kept = copy_if_view(vm->heap, share(name));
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

Value vm_defined_names(Vm *vm) {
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
    OWNED Value names = vm_defined_names(vm);
    return !is_absent(names) &&
           (names.list->size < vm->limits.symbols ||
            fail(vm, "would make more than the %" PRId64 " variables that MAXSYMBOLS allows",
                 vm->limits.symbols));
}

bool vm_store(Vm *vm, Variable *variable, Value value) {
    // Once a server's table is full, it refuses even a name that is there.
    if (is_absent(value) ||
        (vm->limits.symbols != INT64_MAX &&
         (is_absent(variable->value) || (vm->settings.as_server && is_string(variable->name))) &&
         !has_room_for_symbol(vm))) {
        release(value);
        return false;
    }
    assign(&variable->value, value);
    return true;
}

// The host words the message, as it knows how to find the nearest names.
static bool fail_undefined(Vm *vm, const char *code, const char *service,
                           const Variable *variable) {
    OWNED Value known = vm_defined_names(vm);
    OWNED Value answer =
        is_absent(known) ? ABSENT : vm_call_host(vm, service, (Value[]){variable->name, known}, 2);
    if (is_list(answer)) {
        const Value *parts = answer.list->items;
        vm_record_error(vm, "%.*s", (int)size_of(parts[0]), parts[0].bytes);
        vm_classify(vm, code, parts[1]);
    }
    assign(&vm->failure.function, NULL_VALUE);
    return false;
}

bool vm_load(Vm *vm, const Variable *variable) {
    return is_absent(variable->value)
               ? fail_undefined(vm, "unknown_variable", "explain_unknown_variable", variable)
               : push(vm, share(variable->value));
}

void vm_forget(Vm *vm, Variable *variable) {
    bool is_register = is_long(variable->name);
    if (variable->assumed && !is_register) {
        variable->assumed = false;
        variable->unstable = true;
        traces_discard(vm);
    }
    assign(&variable->value, is_register ? NULL_VALUE : ABSENT);
}

void vm_forget_variables(Vm *vm) {
    size_t position = 0;
    for (Variable *variable; (variable = vm_next_variable(vm, &position));) {
        vm_forget(vm, variable);
    }
}

void vm_forget_registers(Vm *vm) {
    for (size_t i = 0; i < vm->registers_used; i++) {
        vm_forget(vm, &vm->registers[i]);
    }
}

static size_t count_names(const Vm *vm) {
    return is_absent(vm->variable_addresses) ? 0 : vm->variable_addresses.map->size;
}

// Names are never removed, so each keeps its place.
static const Entry *names_of(const Vm *vm) {
    return is_absent(vm->variable_addresses) ? NULL : vm->variable_addresses.map->entries;
}

INLINE bool is_same(Value a, Value b) {
    return a.tag == b.tag && (a.integer == b.integer || is_absent(a));
}

INLINE void update(Value *place, Value value) {
    if (UNLIKELY(!is_same(*place, value))) {
        assign(place, share(value));
    }
}

bool vm_save(Vm *vm, Value *context) {
    size_t count = count_names(vm), size = CONTEXT_VALUES + count + vm->registers_used;
    if (!is_absent(*context) && header_of(context->bundle)->references == 1 &&
        context->bundle->size == size) {
        container_renew(vm->heap, context->bundle);
    } else {
        assign(context, bundle_new(vm->heap, TYPE_CONTEXT, NULL, NULL, size));
    }
    if (is_absent(*context)) {
        return false;
    }
    Value *field = context->bundle->fields;
    update(field++, vm->definitions);
    update(field++, vm->variable_addresses);
    update(field++, long_value((int64_t)count));
    const Entry *names = names_of(vm);
    for (size_t i = 0; i < count; i++) {
        update(field++, address_in(&names[i].value)->value);
    }
    for (size_t i = 0; i < vm->registers_used; i++) {
        update(field++, vm->registers[i].value);
    }
    return true;
}

// Under a trace it stops, returning false, at a variable whose loss would discard the trace.
INLINE bool restore_by_place(Vm *vm, const Value *values, size_t count, bool under_trace) {
    const Entry *names = names_of(vm);
    for (size_t i = 0, all = count_names(vm); i < all; i++) {
        Variable *variable = address_in(&names[i].value);
        Value saved = i < count ? values[i] : ABSENT;
        if (!is_absent(saved) || !variable->assumed) {
            update(&variable->value, saved);
        } else if (under_trace) {
            return false;
        } else {
            vm_forget(vm, variable);
        }
    }
    return true;
}

// For a context that was copied from another interpreter.
static bool restore_by_name(Vm *vm, const Entry *names, const Value *values, size_t count) {
    vm_forget_variables(vm);
    for (size_t i = 0; i < count; i++) {
        Variable *variable = vm_variable(vm, names[i].key);
        if (!variable) {
            return false;
        }
        variable->value = share(values[i]);
    }
    return true;
}

INLINE bool restore(Vm *vm, Value context, bool under_trace) {
    const Value *fields = context.bundle->fields, *values = fields + CONTEXT_VALUES;
    size_t count = (size_t)fields[CONTEXT_NAME_COUNT].integer;
    size_t registers = context.bundle->size - CONTEXT_VALUES - count;
    if (registers > vm->registers_used && !find_register(vm, (int64_t)registers - 1)) {
        return false;
    }
    for (size_t i = 0; i < vm->registers_used; i++) {
        update(&vm->registers[i].value, i < registers ? values[count + i] : NULL_VALUE);
    }
    update(&vm->definitions, fields[CONTEXT_DEFINITIONS]);
    if (count > 0 && fields[CONTEXT_NAMES].map != vm->variable_addresses.map) {
        return !under_trace &&
               restore_by_name(vm, fields[CONTEXT_NAMES].map->entries, values, count);
    }
    return restore_by_place(vm, values, count, under_trace);
}

bool vm_restore(Vm *vm, Value context) { return restore(vm, context, false); }
bool vm_restore_under_trace(Vm *vm, Value context) { return restore(vm, context, true); }

// The longest alias that starts the name, or NULL.
static const Entry *find_import(const Vm *vm, Value name) {
    const Entry *best = NULL;
    FOR_ENTRIES (rule, vm->imports.map) {
        size_t size = size_of(rule->key);
        if (size <= size_of(name) && memcmp(name.bytes, rule->key.bytes, size) == 0 &&
            (!best || size > size_of(best->key))) {
            best = rule;
        }
    }
    return best;
}

Variable *vm_macro_variable(Vm *vm, Value name) {
    const Entry *rule = is_absent(vm->imports) || !is_string(name) ? NULL : find_import(vm, name);
    if (!rule) {
        return vm_variable(vm, name);
    }
    size_t skipped = size_of(rule->key);
    Value rest = string_view(name.bytes + skipped, size_of(name) - skipped, is_ascii(name));
    OWNED Value renamed = string_concat(vm->heap, rule->value, rest);
    return is_absent(renamed) ? NULL : vm_variable(vm, renamed);
}

static Value macro_behind(Vm *vm, const Variable *variable) {
    bool empty = is_absent(variable->value) || is_null(variable->value);
    return empty && is_string(variable->name) ? vm_library_macro(vm, variable->name)
           : is_macro(variable->value)        ? share(variable->value)
                                              : NULL_VALUE;
}

Value vm_look_up_macro(Vm *vm, Value name) {
    const Variable *variable = vm_macro_variable(vm, name);
    return variable ? macro_behind(vm, variable) : ABSENT;
}

Value vm_find_macro(Vm *vm, Value name) {
    const Variable *variable = vm_macro_variable(vm, name);
    Value macro = variable ? macro_behind(vm, variable) : ABSENT;
    if (!is_null(macro)) {
        return macro;
    }
    if (is_absent(variable->value)) {
        fail_undefined(vm, "unknown_macro", "explain_unknown_macro", variable);
    } else {
        vm_record_error(vm, "needs a MACRO to run, not %s", type_name(type_of(variable->value)));
    }
    return ABSENT;
}

static Value find_builtin(Value name) {
    const Function *function = function_find(name.bytes, size_of(name));
    return function ? function_value(function) : ABSENT;
}

// Looks among the functions that are written in Python too, and fails if there is none.
static Value require_builtin(Vm *vm, Value name) {
    Value function = find_builtin(name);
    if (!is_absent(function)) {
        return function;
    }
    OWNED Value loaded = vm_call_host(vm, "load_functions", NULL, 0);
    if (is_absent(loaded) || !is_absent(function = find_builtin(name))) {
        return function;
    }
    Value defined = is_absent(vm->definitions) ? NULL_VALUE : vm->definitions;
    release(vm_call_host(vm, "refuse_function", (Value[]){name, defined}, 2));
    if (vm->failure.signal == SIGNAL_ERROR) {
        vm->failure.signal = SIGNAL_UNKNOWN_FUNCTION;
        assign(&vm->failure.function, NULL_VALUE);
    }
    return ABSENT;
}

static Value ask_refusals(Vm *vm, MAYBE_UNUSED Value key) {
    return vm_call_host(vm, "server_refusals", NULL, 0);
}

static bool require_on_server(Vm *vm, Value name) {
    Value reasons = vm_remember(vm, NULL_VALUE, ask_refusals);
    const Value *reason = is_absent(reasons) ? NULL : map_find(reasons.map, name);
    if (reason) {
        vm_record_error(vm, "%.*s %.*s", SHOWN(name), (int)size_of(*reason), reason->bytes);
        vm->failure.function = NULL_VALUE;
        return vm_classify(vm, "unknown_function", name);
    }
    return !is_absent(reasons);
}

Value vm_find_function(Vm *vm, Value name) {
    const Value *defined = is_absent(vm->definitions) ? NULL : map_find(vm->definitions.map, name);
    if (defined && vm->refuses_definitions) {
        vm_record_error(vm, "'%.*s' was made by DEF, which `false REDEFS` forbids", SHOWN(name));
        return ABSENT;
    }
    if (!defined && vm->settings.as_server && !require_on_server(vm, name)) {
        return ABSENT;
    }
    return defined ? share(*defined) : require_builtin(vm, name);
}

Value vm_convert(Vm *vm, const char *function, Value value) {
    Value found = require_builtin(vm, string_view(function, strlen(function), true));
    return !is_absent(found) && push(vm, share(value)) && vm_apply(vm, found) ? pop(vm) : ABSENT;
}

bool vm_copy_out_views(Vm *vm) {
    bool ok = copy_out_views(vm->heap, vm->stack, (size_t)(vm->top - vm->stack));
    size_t position = 0;
    for (Variable *variable; (variable = vm_next_variable(vm, &position));) {
        ok &= copy_out_views(vm->heap, &variable->value, 1);
    }
    for (size_t i = 0; i < vm->registers_used; i++) {
        ok &= copy_out_views(vm->heap, &vm->registers[i].value, 1);
    }
    return heap_copy_out_views(vm->heap) && ok;
}

void vm_free_variables(Vm *vm) {
    size_t position = 0;
    for (Variable *variable; (variable = vm_next_variable(vm, &position));) {
        release(variable->value);
        release(variable->name);
        heap_free(vm->heap, variable, sizeof *variable);
    }
    for (size_t i = 0; i < vm->registers_used; i++) {
        release(vm->registers[i].value);
    }
    free(vm->registers);
    release(vm->variable_addresses);
}
