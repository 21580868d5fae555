// A multivalue is a value that is itself a series, held as a wrapper.
#include "library/serial/wrapper.h"
#include "library/series/arguments.h"
#include "value/codec.h"

#include <stdio.h>

// The bytes that a GTS keeps as text, one to a character.
static Value bytes_in(Heap *heap, Value text) {
    OWNED_BUFFER Buffer bytes = {0};
    for (const char *next = text.bytes; next < text.bytes + size_of(text);) {
        uint32_t character = utf8_next(&next);
        buffer_add_byte(&bytes, character <= UINT8_MAX ? (int)character : '?');
    }
    return buffer_bytes(heap, &bytes);
}

// The ENCODER that a value wraps, NULL if it is an ordinary value, or ABSENT.
static Value open_multivalue(Vm *vm, Value value, int depth) {
    if (!is_string(value) && !is_bytes(value)) {
        return NULL_VALUE;
    }
    if (depth > MAX_NESTING) {
        vm_record_error(vm, "needs multivalues nested at most %d deep", MAX_NESTING);
        return ABSENT;
    }
    OWNED Value bytes = is_string(value) ? bytes_in(vm->heap, value) : share(value);
    if (is_absent(bytes) || !vm_poll(vm)) {
        return ABSENT;
    }
    Value encoder = wrapper_open(vm, bytes, TYPE_ENCODER);
    if (is_absent(encoder) && vm->failure.signal == SIGNAL_ERROR) {
        failure_clear(&vm->failure);
        return NULL_VALUE;
    }
    return encoder;
}

// One part of each point

typedef enum Part { PART_VALUE, PART_TICK, PART_HHCODE, PART_LOCATION, PART_ELEVATION } Part;

static Value part_of(const Series *series, size_t index, Part part) {
    switch (part) {
    case PART_VALUE:
        return series_value(series, index);
    case PART_TICK:
        return long_value(series->ticks[index]);
    case PART_HHCODE:
        return long_value(series_location(series, index));
    case PART_ELEVATION:
        return long_value(series_elevation(series, index));
    default: {
        Coordinates place = location_coordinates(series_location(series, index));
        return list_of(heap_of(series),
                       (Value[]){double_value(place.latitude), double_value(place.longitude)}, 2);
    }
    }
}

static Value parts_of(Vm *vm, const Series *series, Part part, int depth);

static Value nested_part_of(Vm *vm, const Series *series, size_t index, Part part, int depth) {
    Value value = series_peek(series, index);
    // An encoder has BYTES for its wrappers, so its text is only text.
    OWNED Value inner =
        series->types && is_string(value) ? NULL_VALUE : open_multivalue(vm, value, depth);
    if (!is_encoder(inner)) {
        return is_absent(inner) ? ABSENT : part_of(series, index, part);
    }
    OWNED Value parts = parts_of(vm, inner.series, part, depth + 1);
    if (is_absent(parts) || part == PART_VALUE) {
        return take(&parts);
    }
    OWNED Value own = part_of(series, index, part);
    return is_absent(own) ? ABSENT : list_of(vm->heap, (Value[]){own, parts}, 2);
}

static Value parts_of(Vm *vm, const Series *series, Part part, int depth) {
    OWNED Value parts = list_new(vm->heap, series->size);
    for (size_t i = 0; !is_absent(parts) && i < series->size; i++) {
        if (!list_push(parts.list, nested_part_of(vm, series, i, part, depth))) {
            return ABSENT;
        }
    }
    return take(&parts);
}

static Value extract_one(Vm *vm, Value series, const Value *args) {
    return parts_of(vm, series.series, (Part)args[1].integer, 0);
}

FUNCTION_BODY(extract) {
    Value arguments[] = {args[0], long_value(*(const Part *)form->data)};
    return push_for_each(vm, arguments, GTS_OR_ENCODER, extract_one);
}

#define EXTRACTOR(part, name, help)                                                                \
    static const Part DATA_##part = PART_##part;                                                   \
    FAMILY_MEMBER(extract, &DATA_##part, name, "series:SERIES|LIST -> LIST", help)

EXTRACTOR(VALUE, "MVVALUES", "The values of a series, with a list for each multivalue.")
EXTRACTOR(TICK, "MVTICKS", "The ticks of a series, with [ tick inner ] for each multivalue.")
EXTRACTOR(HHCODE, "MVHHCODES", "As MVTICKS, for locations as HHCodes.")
EXTRACTOR(LOCATION, "MVLOCATIONS", "As MVTICKS, for [ latitude longitude ] pairs.")
EXTRACTOR(ELEVATION, "MVELEVATIONS", "As MVTICKS, for elevations, with MINLONG for none.")

// An encoder for each inner index or tick

enum { BY_TICK = 1, WANTED, NAMES, SPLITS_PLAIN_VALUES };

static bool is_range(Value value) {
    return is_list(value) && value.list->size == 2 && is_long(value.list->items[0]) &&
           is_long(value.list->items[1]);
}

static bool is_wanted(Value wanted, int64_t index) {
    bool found = is_absent(wanted);
    for (size_t i = 0; !found && i < wanted.list->size; i++) {
        Value item = wanted.list->items[i];
        int64_t a = is_long(item) ? item.integer : item.list->items[0].integer;
        int64_t b = is_long(item) ? item.integer : item.list->items[1].integer;
        found = index >= MIN(a, b) && index <= MAX(a, b);
    }
    return found;
}

// What `names` has for the index, where + adds to the old name, or else `old:index`.
static Value name_for(Heap *heap, Value old, int64_t index, Value names) {
    OWNED Value digits = scalar_text(heap, long_value(index));
    if (is_absent(digits)) {
        return ABSENT;
    }
    const Value *given = is_map(names) ? map_find(names.map, long_value(index)) : NULL;
    given = is_map(names) && (!given || is_null(*given)) ? map_find(names.map, digits) : given;
    bool renamed = given && has_type(*given, TYPE_BIT(TYPE_STRING) | TYPE_BIT(TYPE_LONG) |
                                                 TYPE_BIT(TYPE_DOUBLE) | TYPE_BIT(TYPE_BOOLEAN));
    OWNED_BUFFER Buffer name = {0};
    if (renamed && !(is_string(*given) && text_skip(&(Text){given->bytes, size_of(*given)}, "+"))) {
        buffer_add_scalar(&name, *given);
        return buffer_string(heap, &name);
    }
    buffer_add_string(&name, old);
    buffer_add_text(&name, renamed ? "" : ":");
    buffer_add_string(&name,
                      renamed ? string_view(given->bytes + 1, size_of(*given) - 1, false) : digits);
    return buffer_string(heap, &name);
}

typedef struct Split {
    const Series *source;
    const Value *args;
    Map *encoders; // by index; NULL for one that is not wanted
} Split;

static bool add_to(const Split *split, int64_t index, Point point) {
    const Value *known = map_find_inline(split->encoders, long_value(index));
    if (known) {
        return is_null(*known) || series_add(known->series, point);
    }
    if (!is_wanted(split->args[WANTED], index)) {
        return map_put(split->encoders, long_value(index), NULL_VALUE);
    }
    OWNED Value encoder = series_like(split->source, TYPE_ENCODER);
    OWNED Value name =
        name_for(heap_of(split->source), split->source->name, index, split->args[NAMES]);
    if (is_absent(encoder) || is_absent(name)) {
        return false;
    }
    assign(&encoder.series->name, take(&name));
    return series_add(encoder.series, point) &&
           map_put(split->encoders, long_value(index), take(&encoder));
}

static bool split_point(Vm *vm, const Split *split, Point outer) {
    OWNED Value inner = open_multivalue(vm, outer.value, 0);
    if (!is_encoder(inner)) {
        return is_null(inner) &&
               (!split->args[SPLITS_PLAIN_VALUES].integer || add_to(split, 0, outer));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < inner.series->size; i++) {
        Point point = series_peek_point(inner.series, i, outer.tick);
        point.location = point.location == NO_LOCATION ? outer.location : point.location;
        point.elevation = point.elevation == NO_ELEVATION ? outer.elevation : point.elevation;
        ok = add_to(split, split->args[BY_TICK].integer ? inner.series->ticks[i] : (int64_t)i,
                    point);
    }
    return ok;
}

static Value split_one(Vm *vm, Value series, const Value *args) {
    const Series *source = series.series;
    OWNED Value encoders = map_new(vm->heap, 0), results = list_new(vm->heap, 0);
    bool ok = !is_absent(encoders) && !is_absent(results);
    for (size_t i = 0; ok && i < source->size; i++) {
        ok = split_point(vm, &(Split){source, args, encoders.map},
                         series_peek_point(source, i, source->ticks[i]));
    }
    OWNED Value indices = ok ? map_keys(encoders.map) : ABSENT;
    OWNED_TICKS Ticks sorted = {0};
    ok = !is_absent(indices) && read_ticks(vm, indices, &sorted) && ticks_sort(&sorted);
    for (size_t i = 0; ok && i < sorted.count; i++) {
        Value encoder = *map_find(encoders.map, long_value(sorted.items[i]));
        ok = is_null(encoder) || list_push(results.list, share(encoder));
    }
    return ok ? take(&results) : ABSENT;
}

static bool lists_indices(Value value) {
    bool found = false;
    for (size_t i = 0; is_list(value) && i < value.list->size; i++) {
        found |= !is_series(value.list->items[i]);
    }
    return found;
}

// As in Warp 10, plain values count as index 0 if that is named, or if there is one series.
FUNCTION_BODY(split) {
    Value wanted = lists_indices(args[0]) ? args[0] : ABSENT;
    bool splits_plain_values = is_series(args[0]);
    for (size_t i = 0; is_list(wanted) && i < wanted.list->size; i++) {
        Value item = wanted.list->items[i];
        if (!is_long(item) && !is_range(item)) {
            return fail(
                vm, "needs a list of LONGs and [ first last ] pairs, but item %zu is neither", i);
        }
        splits_plain_values |= is_long(item) && item.integer == 0;
    }
    OWNED Value source = is_absent(wanted) ? share(args[0]) : pop(vm);
    if (!is_series(source) && !is_list(source)) {
        return !is_absent(source) && fail(vm, "needs a series or a list of them");
    }
    Value arguments[] = {source, boolean_value(*(const bool *)form->data), wanted, args[1],
                         boolean_value(splits_plain_values)};
    return push_for_each(vm, arguments, GTS_OR_ENCODER, split_one);
}

static const bool INDICES = false, TICKS = true;
FAMILY_MEMBER(split, &INDICES, "MVINDEXSPLIT",
              "... series_or_indices:SERIES|LIST names:MAP? -> LIST",
              "An encoder for each position in multivalues, or for those listed above the series.")
FAMILY_MEMBER(split, &TICKS, "MVTICKSPLIT", "... series_or_ticks:SERIES|LIST names:MAP? -> LIST",
              "An encoder for each tick in multivalues, or for those listed above the series.")

// As text

static void add_place(Buffer *out, Point point) {
    bool located = point.location != NO_LOCATION, elevated = point.elevation != NO_ELEVATION;
    if (point.tick != 0 || located || elevated) {
        buffer_add_long(out, point.tick);
        buffer_add_byte(out, '/');
    }
    if (located) {
        Coordinates place = location_coordinates(point.location);
        buffer_add_double(out, place.latitude);
        buffer_add_byte(out, ':');
        buffer_add_double(out, place.longitude);
    }
    buffer_add_text(out, located || elevated ? "/" : "");
    if (elevated) {
        buffer_add_long(out, point.elevation);
        buffer_add_byte(out, '/');
    }
}

// A number that a wrapper holds as decimal digits, laid out as by Java's BigDecimal.
static void add_decimal(Buffer *out, double number) {
    Decimal decimal = number == 0 ? (Decimal){0, 0} : decimal_of(fabs(number));
    for (; decimal.digits != 0 && decimal.digits % 10 == 0; decimal.digits /= 10) {
        decimal.exponent++;
    }
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, decimal.digits);
    int whole = count + decimal.exponent; // digits before the point
    buffer_add_text(out, number < 0 ? "-" : "");
    if (decimal.exponent > 0 || whole < -5) {
        buffer_printf(out, "%c%s%sE%+d", *digits, count > 1 ? "." : "", digits + 1, whole - 1);
    } else if (whole > 0) {
        buffer_printf(out, "%.*s%s%s", whole, digits, whole < count ? "." : "", digits + whole);
    } else {
        buffer_printf(out, "0.%.*s%s", -whole, "00000", digits);
    }
}

static bool add_bytes(Vm *vm, Buffer *out, Value bytes, int depth);

static bool add_points(Vm *vm, Buffer *out, const Series *series, bool compressed, int depth) {
    buffer_add_text(out, compressed ? "[ " : "[! ");
    bool ok = true;
    for (size_t i = 0; ok && i < series->size; i++) {
        Point point = series_peek_point(series, i, series->ticks[i]);
        add_place(out, point);
        if (is_bytes(point.value)) {
            ok = add_bytes(vm, out, point.value, depth + 1);
        } else if (is_string(point.value)) {
            buffer_add_byte(out, '\'');
            buffer_add_percent_encoded(out, point.value.bytes, size_of(point.value));
            buffer_add_byte(out, '\'');
        } else if (is_boolean(point.value)) {
            buffer_add_byte(out, point.value.integer ? 'T' : 'F');
        } else if (series->types && series->types[i] & AS_DECIMAL && isfinite(point.value.real)) {
            add_decimal(out, point.value.real);
        } else {
            buffer_add_scalar(out, point.value);
        }
        buffer_add_byte(out, ' ');
    }
    buffer_add_byte(out, ']');
    return ok;
}

static bool add_bytes(Vm *vm, Buffer *out, Value bytes, int depth) {
    OWNED Value inner = open_multivalue(vm, bytes, depth);
    if (is_encoder(inner)) {
        return add_points(vm, out, inner.series, wrapper_is_gzipped(bytes), depth);
    }
    buffer_add_text(out, "b64:");
    buffer_add_encoded(out, ENCODING_BASE64_URL, bytes.bytes, size_of(bytes));
    while (!out->failed && out->bytes[out->size - 1] == '=') {
        out->size--;
    }
    return is_null(inner);
}

FUNCTION(to_multivalue_text, "->MVSTRING", "value:SERIES|STRING|BYTES -> STRING",
         "A series or a wrapper in the notation that PARSEVALUE reads as a multivalue.") {
    OWNED_BUFFER Buffer out = {0};
    if (is_series(args[0])) {
        return add_points(vm, &out, args[0].series, false, 0) &&
               push(vm, buffer_string(vm->heap, &out));
    }
    OWNED Value bytes = wrapper_bytes(vm, args[0]);
    return !is_absent(bytes) && add_bytes(vm, &out, bytes, 0) &&
           push(vm, buffer_string(vm->heap, &out));
}
