// Series, values and selectors to and from text.
#include "library/serial/input_format.h"
#include "library/serial/selector.h"
#include "library/series/each.h"

FUNCTION(parse, "PARSE", "text:STRING -> LIST", "The series in lines of Warp 10's input format.") {
    return push(vm, parse_series(vm, text_of(args[0])));
}

FUNCTION(parse_one_value, "PARSEVALUE", "text:STRING -> SCALAR|BYTES",
         "A value as it is written in Warp 10's input format.") {
    return push(vm, parse_point_value(vm, text_trimmed(text_of(args[0]))));
}

FUNCTION(gts_to_string, "TOSTRING", "series:GTS -> STRING", "A series in Warp 10's input format.") {
    LOCAL_BUFFER(text);
    buffer_add_series(&text, args[0].series, STYLE_TOSTRING);
    return push(vm, buffer_string(vm->heap, &text));
}

static Value selector_of_one(Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    return selector_of(vm->heap, series.series);
}

FOR_EACH_SERIES(selector_of_one, "TOSELECTOR", "series:SERIES|LIST -> STRING|LIST",
                "The selector that matches the name and labels of a series.")

FUNCTION(parse_selector, "PARSESELECTOR", "selector:STRING -> name:STRING labels:MAP",
         "The conditions in a selector, as FETCH and FIND take them.") {
    OWNED_SELECTOR Selector selector = {0};
    if (!selector_parse(vm, args[0], &selector)) {
        return false;
    }
    if (!is_absent(selector.attributes)) {
        return fail(vm, "needs a selector with no {attributes}");
    }
    return push(vm, share(selector.name)) && push(vm, share(selector.labels));
}
