#include "vm/call.h"

#include "value/decimal.h"
#include "vm/fingerprint.h"
#include "vm/macro.h"

// How many levels from the top down fit the form.
static size_t levels_that_fit(const Vm *vm, const Form *form) {
    size_t fit = 0, most = MIN(form->arity, vm_depth(vm));
    while (fit < most && has_type(*(vm->top - 1 - fit), form->types[form->arity - 1 - fit])) {
        fit++;
    }
    return fit;
}

const Form *function_select(const Vm *vm, const Function *function) {
    const Form *form = function->forms;
    while (form && levels_that_fit(vm, form) < form->arity) {
        form = form->next;
    }
    return form;
}

void function_blame(Vm *vm, const Function *function, const Value *args, size_t count) {
    Failure *failure = &vm->failure;
    if (failure->signal != SIGNAL_ERROR || !is_absent(failure->function) ||
        !is_absent(failure->places)) {
        return;
    }
    LOCAL_BUFFER(found);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&found, i > 0 ? " " : "");
        buffer_add_text(&found, type_name(type_of(args[i])));
    }
    failure->function = string_from(vm->heap, function->name);
    assign(&failure->found, buffer_string(vm->heap, &found));
    assign(&failure->top, list_of(vm->heap, args, count));
}

// Consumes the arguments of the nearest form, as Warp 10 mostly does before it looks at them.
COLD static bool fail_for_types(Vm *vm, const Function *function) {
    OWNED_BUFFER Buffer wanted = {0};
    const Form *nearest = function->forms;
    assert(nearest);
    for (const Form *form = nearest; form; form = form->next) {
        size_t fit = levels_that_fit(vm, form), best = levels_that_fit(vm, nearest);
        nearest = fit > best || (fit == best && form->arity < nearest->arity) ? form : nearest;
        if (form->arity == form->declared_arity) {
            int size = (int)(strstr(form->signature, " ->") - form->signature);
            buffer_printf(&wanted, "%s`%.*s`", wanted.size > 0 ? " or " : "", size,
                          form->signature);
        }
    }
    size_t count = MIN(nearest->arity, vm_depth(vm));
    const char *shortage = count == nearest->arity ? ""
                           : count > 0             ? ", but the stack is too short"
                                                   : ", but the stack is empty";
    if (!wanted.failed) {
        vm_record_error(vm, "needs %.*s%s", (int)wanted.size, wanted.bytes, shortage);
        vm_classify(vm, *shortage ? "stack_too_short" : "wrong_arguments", NULL_VALUE);
    }
    function_blame(vm, function, vm->top - count, count);
    bool only_moves = nearest->results == nearest->arity && !strchr(nearest->signature, ':');
    if (only_moves) { // SWAP and ROT look before they take
        release(take(&vm->failure.top));
    } else {
        vm_drop(vm, count);
    }
    return false;
}

Value vm_number(Vm *vm, Value value) {
    if (!is_big_decimal(value)) {
        return type_of(value) == TYPE_COUNTER ? value.bundle->fields[0] : value;
    }
    const ShortDecimal *number = short_decimal_in(value);
    double nearest = number ? short_decimal_as_double(*number) : INFINITY;
    return fabs(nearest) < 0x1p53 ? double_value(nearest)
                                  : vm_call_host(vm, "decimal_to_number", &value, 1);
}

static bool stands_for_number(Value value, TypeSet types) {
    return counts_as_number(value) && !has_type(value, types) && (types & TYPE_BIT(TYPE_LONG)) &&
           (types & TYPE_BIT(TYPE_DOUBLE));
}

// The first form that fits if a COUNTER or a BIGDECIMAL will do for a NUMBER.
COLD static const Form *select_by_conversion(const Vm *vm, const Function *function) {
    for (const Form *form = function->forms; form; form = form->next) {
        bool fits = form->arity <= vm_depth(vm);
        for (size_t i = 0; fits && i < form->arity; i++) {
            Value argument = *(vm->top - form->arity + i);
            fits =
                has_type(argument, form->types[i]) || stands_for_number(argument, form->types[i]);
        }
        if (fits) {
            return form;
        }
    }
    return NULL;
}

// Where a STRING would do too, the argument is a point's value, and a BIGDECIMAL is always a
// DOUBLE.
COLD static bool convert_arguments(Vm *vm, const Form *form) {
    Value *args = vm->top - form->arity;
    for (size_t i = 0; i < form->arity; i++) {
        if (stands_for_number(args[i], form->types[i])) {
            Value number = vm_number(vm, args[i]);
            if (is_absent(number)) {
                return false;
            }
            bool is_real = is_big_decimal(args[i]) && (form->types[i] & TYPE_BIT(TYPE_STRING));
            assign(&args[i], is_real ? double_value(as_double(number)) : number);
        }
    }
    return true;
}

bool function_call(Vm *vm, const Function *function, const Form *form) {
    if (UNLIKELY(!form)) {
        if (!(form = select_by_conversion(vm, function))) {
            return fail_for_types(vm, function);
        }
        if (!convert_arguments(vm, form)) {
            return false;
        }
    }
    Value args[MAX_ARITY];
    size_t arity = form->arity;
    vm->top -= arity;
    for (size_t i = 0; i < form->declared_arity; i++) { // by halves, as they were pushed
        args[i].tag = i < arity ? vm->top[i].tag : TYPE_ABSENT;
        args[i].integer = i < arity ? vm->top[i].integer : 0;
    }
#ifndef NDEBUG
    size_t depth = vm_depth(vm);
    vm->leaf = form->reach == REACH_ARGUMENTS ? form : NULL;
    uint64_t print = fingerprint(args, arity);
    int64_t ops = vm->ops; // which a macro that the body runs would raise
#endif
    bool ok = (!form->changed_types || vm_claim(vm, args[0])) && form->body(vm, args, form);
#ifndef NDEBUG
    assert((!ok || !vm->leaf || vm_depth(vm) == depth + form->results) &&
           "it belies its signature");
    assert((!ok || has_effect(form, EFFECT_CHANGES) || vm->ops != ops ||
            fingerprint(args, arity) == print) &&
           "it must declare that it changes an argument");
    vm->leaf = NULL;
#endif
    if (!ok) {
        function_blame(vm, function, args, arity);
    }
    for (size_t i = 0; i < arity; i++) {
        release(args[i]);
    }
    return ok;
}

bool vm_apply(Vm *vm, Value function) {
    if (is_definition(function)) {
        return vm_call(vm, function.bundle->fields[DEFINITION_MACRO]);
    }
    return function_call(vm, function.function, function_select(vm, function.function));
}
