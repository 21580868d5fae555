// Failing on purpose, and looking at what TRY caught.
#include "library/interpreter/snapshot.h"

FUNCTION(fail_plainly, "FAIL", "->; diverges", "Fails.") { return fail(vm, "failed"); }

// The types of the arguments would say nothing here, so the error is given only the name.
static bool fail_by_request(Vm *vm, const Form *form) {
    vm->failure.function = string_from(vm->heap, form->function->name);
    return false;
}

STATEFUL_FUNCTION(fail_with_message, "MSGFAIL", "message ->; diverges", "Fails with a message.") {
    OWNED Value text = readable_text(vm, args[0]);
    if (!is_string(text)) {
        return false;
    }
    vm_record_error(vm, "%.*s", (int)size_of(text), text.bytes);
    return fail_by_request(vm, form);
}

FUNCTION(assert_true, "ASSERT", "condition:BOOLEAN ->", "Fails unless a condition holds.") {
    return args[0].integer || fail(vm, "failed") || fail_by_request(vm, form);
}

FUNCTION(assert_with_message, "ASSERTMSG", "condition:BOOLEAN message:STRING ->",
         "Fails with a message unless a condition holds.") {
    return args[0].integer || fail(vm, "failed '%.*s'", (int)size_of(args[1]), args[1].bytes) ||
           fail_by_request(vm, form);
}

static Value describe_failure(Heap *heap, const Failure *failure) {
    LOCAL_BUFFER(text);
    if (is_string(failure->function)) {
        buffer_add_string(&text, failure->function);
        buffer_add_byte(&text, ' ');
    }
    if (is_string(failure->message)) {
        buffer_add_string(&text, failure->message);
    }
    return buffer_string(heap, &text);
}

STATEFUL_FUNCTION(
    latest_error, "ERROR", "-> LIST",
    "What the latest TRY caught, as a list of one map with its `type` and `message`.") {
    static const char *const types[] = {
        [SIGNAL_ERROR] = "WarpScriptError", [SIGNAL_UNKNOWN_FUNCTION] = "UnknownFunctionError",
        [SIGNAL_BREAK] = "BREAK",           [SIGNAL_CONTINUE] = "CONTINUE",
        [SIGNAL_RETURN] = "RETURN",         [SIGNAL_STOP] = "STOP",
    };
    Heap *heap = vm->heap;
    if (vm->caught.signal == SIGNAL_NONE) {
        return push(vm, list_new(heap, 0));
    }
    OWNED Value error = map_new(heap, 3);
    return !is_absent(error) &&
           map_put_text(error.map, "type", string_from(heap, types[vm->caught.signal])) &&
           map_put_text(error.map, "message", describe_failure(heap, &vm->caught)) &&
           map_put_text(error.map, "stacktrace", list_new(heap, 0)) &&
           push(vm, list_of(heap, &error, 1));
}
