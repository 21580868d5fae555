// Series to and from wrappers.
#include "library/serial/wrapper.h"
#include "library/series/each.h"
#include "series/canonical.h"

// The options come as a LONG after the series.
static Value wrap_one(Vm *vm, Value series, const Value *args) {
    unsigned options = (unsigned)args[1].integer;
    // An encoder already knows which of its values are decimals.
    return wrapper_new(vm, series.series, is_gts(series) ? options : options & ~WRAP_DECIMALS);
}

FUNCTION_BODY(wrap) {
    Value arguments[] = {args[0], long_value(*(const unsigned *)form->data)};
    return push_for_each(vm, arguments, GTS_OR_ENCODER, wrap_one);
}

#define WRAPPER(name, options, result, help)                                                       \
    static const unsigned PASTE(options_, __LINE__) = (options);                                   \
    FAMILY_MEMBER(wrap, &PASTE(options_, __LINE__), name, "series:SERIES|LIST -> " result "|LIST", \
                  help)

enum {
    SMALLEST = WRAP_GZIP | WRAP_GZIP_AGAIN | WRAP_DECIMALS,
    POINTS_ONLY = WRAP_NO_METADATA | WRAP_NO_COUNT,
};

WRAPPER("WRAP", WRAP_GZIP | WRAP_AS_TEXT, "STRING", "A series packed and compressed, as text.")
WRAPPER("WRAPRAW", WRAP_GZIP, "BYTES", "A series packed and compressed.")
WRAPPER("WRAPFAST", 0, "BYTES", "A series packed, but not compressed.")
WRAPPER("WRAPOPT", SMALLEST | WRAP_AS_TEXT, "STRING", "As WRAP, but slower and often smaller.")
WRAPPER("WRAPRAWOPT", SMALLEST, "BYTES", "As WRAPRAW, but slower and often smaller.")
WRAPPER("WRAPMV", SMALLEST | POINTS_ONLY, "BYTES", "The points of a series, as a multivalue.")
WRAPPER("WRAPMV!", WRAP_DECIMALS | POINTS_ONLY, "BYTES", "As WRAPMV, but not compressed.")

static Value unwrap_gts(Vm *vm, Value wrapper, MAYBE_UNUSED const Value *args) {
    return wrapper_open(vm, wrapper, TYPE_GTS);
}

FUNCTION(unwrap, "UNWRAP", "wrapper:STRING|BYTES|LIST -> GTS|LIST", "The series in a wrapper.") {
    return push_for_each(vm, args, WRAPPERS, unwrap_gts);
}

FUNCTION(unwrap_encoder, "UNWRAPENCODER", "wrapper:STRING|BYTES -> ENCODER",
         "The series in a wrapper, as an encoder.") {
    return push(vm, wrapper_open(vm, args[0], TYPE_ENCODER));
}

static Value unwrap_metadata(Vm *vm, Value wrapper, MAYBE_UNUSED const Value *args) {
    return wrapper_peek(vm, wrapper, &(int64_t){0});
}

FUNCTION(unwrap_empty, "UNWRAPEMPTY", "wrapper:STRING|BYTES|LIST -> GTS|LIST",
         "The series in a wrapper, without its points.") {
    return push_for_each(vm, args, WRAPPERS, unwrap_metadata);
}

static Value unwrap_count(Vm *vm, Value wrapper, MAYBE_UNUSED const Value *args) {
    int64_t count;
    OWNED Value empty = wrapper_peek(vm, wrapper, &count);
    return is_absent(empty) ? ABSENT : long_value(count);
}

FUNCTION(unwrap_size, "UNWRAPSIZE", "wrapper:STRING|BYTES|LIST -> LONG|LIST",
         "The number of points in a wrapper, without reading them.") {
    return push_for_each(vm, args, WRAPPERS, unwrap_count);
}

static Value gold_wrap_one(Vm *vm, Value value, const Value *args) {
    OWNED Value encoder = ABSENT;
    if (!is_gts(value)) {
        encoder = is_encoder(value) ? series_clone(value.series) : as_encoder(vm, value);
        value = encoder;
    }
    if (is_absent(value) || !series_sort_fully(value.series, flag_or(args[1], false))) {
        return ABSENT;
    }
    OWNED Value canonical = series_clone(value.series);
    if (is_absent(canonical) || !series_sort_metadata(canonical.series)) {
        return ABSENT;
    }
    canonical.series->buckets = (Buckets){0};
    return wrapper_new(vm, canonical.series, SMALLEST);
}

FUNCTION(gold_wrap, "GOLDWRAP",
         "series:SERIES|STRING|BYTES|LIST newest_first:BOOLEAN? -> BYTES|LIST",
         "A wrapper that does not depend on the order of points or labels. Sorts a GTS.") {
    return push_for_each_nested(vm, args, GTS_OR_ENCODER | WRAPPERS, gold_wrap_one);
}
