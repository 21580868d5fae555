// Errors, and the other ways out of a macro.
#include "vm/vm.h"

enum { MOST_PLACES = 12, MOST_LEVELS = 4 };

void failure_clear(Failure *failure) {
    release(failure->message);
    release(failure->subject);
    release(failure->function);
    release(failure->found);
    release(failure->top);
    release(failure->places);
    release(failure->cause);
    clear_quickly(failure, sizeof *failure);
}

bool vm_raise(Vm *vm, Signal signal) {
    failure_clear(&vm->failure);
    vm->failure.signal = signal;
    return false;
}

void vm_record_error(Vm *vm, const char *format, ...) {
    LOCAL_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    // Decoded, since SHOWN may have cut a character in two.
    Value message = text.failed ? ABSENT : string_decode(vm->heap, text.bytes, text.size);
    vm_raise(vm, is_absent(message) ? SIGNAL_NONE : SIGNAL_ERROR);
    vm->failure.message = message;
    if (vm->misfit != TYPE_ABSENT) {
        OWNED Value name = string_from(vm->heap, type_name(vm->misfit));
        vm_classify(vm, "wrong_type", name);
        vm->misfit = TYPE_ABSENT;
    }
}

bool vm_classify(Vm *vm, const char *code, Value subject) {
    if (vm->failure.signal >= SIGNAL_ERROR) {
        vm->failure.code = code;
        assign(&vm->failure.subject, copy_if_view(vm->heap, share(subject)));
    }
    return false;
}

// Of two, NULL is the likelier cause.
const char *misfit(Vm *vm, Value value) {
    vm->misfit = vm->misfit == TYPE_NULL ? TYPE_NULL : type_of(value);
    return type_name(type_of(value));
}

bool vm_catch(Vm *vm) {
    if (vm->failure.signal < SIGNAL_ERROR) {
        return false;
    }
    failure_clear(&vm->caught);
    vm->caught = vm->failure;
    vm->failure = (Failure){0};
    return true;
}

void vm_call_during_failure(Vm *vm, Value macro) {
    if (vm->failure.signal < SIGNAL_ERROR) {
        return;
    }
    Failure pending = vm->failure;
    vm->failure = (Failure){0};
    if (vm_call(vm, macro)) {
        vm->failure = pending;
    } else {
        failure_clear(&pending);
    }
}

void describe_levels(Buffer *text, const Value *levels, size_t count) {
    for (const Value *level = levels; level < levels + count; level++) {
        buffer_printf(text, "%s%s", level > levels ? ", " : "", type_name(type_of(*level)));
        if (is_list(*level) || is_map(*level)) {
            buffer_printf(text, " of %u", is_list(*level) ? level->list->size : level->map->size);
        } else if (is_string(*level)) {
            buffer_printf(text, " '%.*s'", SHOWN(*level));
        } else if (is_number(*level) || is_boolean(*level)) {
            buffer_add_byte(text, ' ');
            buffer_add_scalar(text, *level);
        }
    }
}

// Puts the nearest levels below the arguments that the failing function took.
static void note_top(Vm *vm) {
    OWNED Value arguments = take(&vm->failure.top);
    size_t count = MIN(vm_depth(vm), MOST_LEVELS);
    OWNED Value top = list_of(vm->heap, count > 0 ? vm->top - count : NULL, count);
    bool ok = !is_absent(top);
    for (size_t i = 0; ok && is_list(arguments) && i < arguments.list->size; i++) {
        ok = list_push(top.list, share(arguments.list->items[i]));
    }
    vm->failure.top = ok ? take(&top) : ABSENT;
}

void vm_note_place(Vm *vm, Value source, size_t offset) {
    Value *places = &vm->failure.places;
    if (!is_list(source) || vm->failure.signal < SIGNAL_ERROR) {
        return;
    }
    if (is_absent(*places) && vm->failure.signal == SIGNAL_ERROR) {
        note_top(vm);
    }
    if ((is_absent(*places) && is_absent(*places = list_new(vm->heap, 2))) ||
        places->list->size == MOST_PLACES) {
        return;
    }
    Value place[] = {source.list->items[0], source.list->items[1], long_value((int64_t)offset)};
    if (!list_push(places->list, list_of(vm->heap, place, COUNT_OF(place)))) {
        vm_raise(vm, SIGNAL_NONE);
    }
}
