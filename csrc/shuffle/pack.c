#include "shuffle/pack.h"

#include "geo/shape.h"
#include "library/series/filler.h"
#include "series/canonical.h"
#include "value/decimal.h"
#include "vm/macro.h"

enum {
    MOST_KEY_BYTES = 256 << 20, // with the next, as shared parts can make a small key endless
    MOST_KEY_PARTS = 1 << 20,
    SHORTEST_SHARED_STRING = 64,
    SHORTEST_KEPT_SERIES = 64,
    DECIMAL_WEIGHT = 128, // about what Python takes for one
};

static const char REFUSED[] = "cannot_pack";

#define refuse(packer, ...)                                                                        \
    (fail((packer)->vm, __VA_ARGS__) || vm_classify((packer)->vm, REFUSED, NULL_VALUE))

bool is_packing_refused(const Vm *vm) {
    return vm->failure.signal == SIGNAL_ERROR && vm->failure.code == REFUSED;
}

bool blame_for_refusal(Vm *vm, const char *subject) {
    if (!is_packing_refused(vm)) {
        return false;
    }
    OWNED Value message = take(&vm->failure.message);
    return fail(vm, "%s %.*s", subject, SHOWN(message)) || vm_classify(vm, REFUSED, NULL_VALUE);
}

INLINE bool pack_part(Packer *packer, Value value, int depth) {
    return pack_in_place(packer->out, value) || pack_slowly(packer, value, depth + 1);
}

static bool pack_parts(Packer *packer, const Value *values, size_t count, int depth) {
    buffer_add_varint(packer->out, count);
    for (size_t i = 0; i < count; i++) {
        if (!pack_part(packer, values[i], depth)) {
            return false;
        }
    }
    return vm_pace(packer->vm, count);
}

static void add_text(Buffer *out, Text text) {
    buffer_add_varint(out, text.size);
    buffer_add(out, text.bytes, text.size);
}

static void add_name(Buffer *out, const char *name) { add_text(out, (Text){name, strlen(name)}); }

// Maps

static int compare_entries(void *entries, uint32_t a, uint32_t b) {
    return bytes_compare(((Value *)entries)[a], ((Value *)entries)[b]);
}

// Replaces what the buffer holds from `start` on with a LIST of BYTES, in byte order.
static bool rewrite_sorted(Buffer *out, size_t start, const List *entries) {
    SCRATCH uint32_t *order = allocate(entries->size, sizeof *order);
    if (!order || !rank_by_comparison(heap_of(entries), compare_entries, entries->items,
                                      entries->size, order)) {
        return false;
    }
    out->size = start;
    for (size_t i = 0; i < entries->size; i++) {
        buffer_add(out, entries->items[order[i]].bytes, size_of(entries->items[order[i]]));
    }
    return true;
}

static bool pack_entries(Packer *packer, Value map, int depth) {
    Buffer *out = packer->out;
    Heap *heap = packer->vm->heap;
    buffer_add_varint(out, map.map->size);
    size_t first = out->size;
    bool sorts = packer->as_key && map.map->size > 1;
    OWNED Value entries = sorts ? list_new(heap, map.map->size) : NULL_VALUE;
    bool ok = !is_absent(entries) && vm_pace(packer->vm, map.map->size);
    FOR_ENTRIES (entry, map.map) {
        size_t start = out->size;
        ok = ok && pack_part(packer, entry->key, depth) &&
             (!is_map(map) || pack_part(packer, entry->value, depth)) &&
             (!sorts ||
              list_push(entries.list, bytes_new(heap, out->bytes + start, out->size - start)));
    }
    packer->is_lossy |= sorts;
    return ok && (!sorts || rewrite_sorted(out, first, entries.list));
}

// Series

enum { AT_A_TIME = 1024 };

static void add_differences(Buffer *out, const int64_t *column, size_t count, int64_t previous) {
    for (size_t i = 0; i < count;) {
        size_t end = MIN(count, i + AT_A_TIME);
        char *at = buffer_room(out, (end - i) * MAX_VARINT_SIZE);
        if (!at) {
            return;
        }
        for (; i < end; previous = column[i++]) {
            at = varint_write(at, zigzag(column[i] - previous));
        }
        out->size = (size_t)(at - out->bytes);
    }
}

// Whether the whole number over the scale is the very same double.
INLINE bool scales(double number, double scale, int64_t *whole) {
    double scaled = number * scale;
    *whole = fabs(scaled) < 0x1p40 ? (int64_t)(scaled + copysign(0.5, scaled)) : 0;
    return double_bits((double)*whole / scale) == double_bits(number);
}

// Numbers that were read from text have few decimals, and so take two or three bytes, not eight.
// False, with nothing added, if any has too many.
static bool add_scaled(Buffer *out, const Cell *cells, size_t count) {
    size_t start = out->size;
    for (int digits = 0; digits <= MOST_SCALED_DIGITS; digits++) {
        buffer_add_byte(out, digits);
        int64_t wholes[AT_A_TIME], previous = 0;
        double scale = scale_of(digits);
        size_t done = 0, some = AT_A_TIME;
        for (; some == AT_A_TIME; done += some) {
            for (some = 0; some < AT_A_TIME && done + some < count &&
                           scales(cells[done + some].real, scale, &wholes[some]);) {
                some++;
            }
            add_differences(out, wholes, some, previous);
            previous = some > 0 ? wholes[some - 1] : previous;
        }
        if (done == count) {
            return true;
        }
        out->size = start;
        // The number at fault says how many digits are worth trying next.
        while (digits < MOST_SCALED_DIGITS &&
               !scales(cells[done].real, scale_of(digits + 1), &previous)) {
            digits++;
        }
    }
    return false;
}

static bool has_any(const int64_t *column, size_t count, int64_t missing) {
    size_t i = 0;
    while (column && i < count && column[i] == missing) {
        i++;
    }
    return column && i < count;
}

static void add_scalar(Buffer *out, Value value) {
    if (!buffer_room(out, 2 * (size_t)SHORT_STRINGS) || pack_in_place(out, value)) {
        return;
    }
    if (is_boolean(value)) {
        buffer_add_byte(out, value.integer ? CODE_TRUE : CODE_FALSE);
    } else if (is_double(value)) { // a NaN
        buffer_add_byte(out, CODE_DOUBLE);
        buffer_add(out, &value.real, 8);
    } else {
        buffer_add_byte(out, is_string(value) ? CODE_STRING : CODE_BYTES);
        add_text(out, text_of(value));
    }
}

// Every NaN is the same key.
static double comparable(const Packer *packer, double number) {
    return packer->as_key && isnan(number) ? NAN : number;
}

static void add_point_value(const Packer *packer, const Series *series, size_t index) {
    Type type = series_type_at(series, index);
    Value value = {.tag = type, .integer = series->values[index].integer};
    if (type == TYPE_STRING || type == TYPE_BYTES) {
        Text text = series_text(series, index);
        value = (Value){.tag = type | TAG_VIEW | text.size << 32, .bytes = text.bytes};
    } else if (type == TYPE_DOUBLE) {
        value.real = comparable(packer, value.real);
    }
    if (series->types && (series->types[index] & AS_DECIMAL) && !packer->as_key) {
        buffer_add_byte(packer->out, CODE_DIGITS);
    }
    add_scalar(packer->out, value);
}

static void add_point_values(const Packer *packer, const Series *series, Type type) {
    if (type == TYPE_LONG) {
        add_differences(packer->out, series->columns[1], series->size, 0);
    } else if (type == TYPE_DOUBLE && !packer->as_key) {
        buffer_add(packer->out, series->values, series->size * sizeof(Cell));
    } else if (type == TYPE_DOUBLE) {
        for (size_t i = 0; i < series->size; i++) {
            buffer_add(packer->out, &(double){comparable(packer, series->values[i].real)}, 8);
        }
    } else {
        for (size_t i = 0; i < series->size; i++) {
            add_point_value(packer, series, i);
        }
    }
}

static bool add_labels(const Packer *packer, const Map *labels) {
    SCRATCH Entry *sorted = packer->as_key ? sorted_labels(labels) : NULL;
    if (packer->as_key && !sorted) {
        return false;
    }
    buffer_add_varint(packer->out, labels->size);
    for (size_t i = 0, position = 0; i < labels->size; i++) {
        const Entry *entry = sorted ? &sorted[i] : map_next(labels, &position);
        add_text(packer->out, text_of(entry->key));
        add_text(packer->out, text_of(entry->value));
    }
    return true;
}

static Code code_of_points(Type type) {
    return type == TYPE_LONG      ? CODE_LONG
           : type == TYPE_DOUBLE  ? CODE_DOUBLE
           : type == TYPE_BOOLEAN ? CODE_TRUE
           : type == TYPE_STRING  ? CODE_STRING
                                  : CODE_UNSET;
}

static bool pack_series(Packer *packer, Value value) {
    Buffer *out = packer->out;
    const Series *series = value.series;
    size_t size = series->size;
    buffer_add_byte(out, is_gts(value) ? CODE_GTS : CODE_ENCODER);
    add_text(out, text_of(series->name));
    if (!add_labels(packer, series->labels.map) || !add_labels(packer, series->attributes.map)) {
        return false;
    }
    buffer_add_varint(out, zigzag(series->buckets.last));
    buffer_add_varint(out, zigzag(series->buckets.span));
    buffer_add_varint(out, zigzag(series->buckets.count));
    bool located = has_any(series->locations, size, NO_LOCATION);
    bool elevated = has_any(series->elevations, size, NO_ELEVATION);
    bool reversed = series->reversed && !packer->as_key;
    Type type = is_encoder(value) || (packer->as_key && size == 0) ? TYPE_ABSENT : series->type;
    buffer_add_byte(out, located * SERIES_LOCATED | elevated * SERIES_ELEVATED |
                             reversed * SERIES_REVERSED);
    size_t type_place = out->size;
    buffer_add_byte(out, (int)code_of_points(type));
    buffer_add_varint(out, size);
    add_differences(out, series->ticks, size, 0);
    add_differences(out, series->locations, located ? size : 0, 0);
    add_differences(out, series->elevations, elevated ? size : 0, 0);
    if (type == TYPE_DOUBLE && size > 0 && !packer->as_key &&
        add_scaled(out, series->values, size) && !out->failed) {
        out->bytes[type_place] = CODE_SCALED;
    } else {
        add_point_values(packer, series, type);
    }
    packer->is_lossy = true;
    return vm_pace(packer->vm, size);
}

// Code

static bool pack_macro(Packer *packer, Value macro, int depth) {
    const Value *fields = macro.bundle->fields;
    const List *statements = macro_statements(macro);
    bool has_source = is_list(fields[MACRO_SOURCE]) && is_bytes(fields[MACRO_OFFSETS]);
    buffer_add_byte(packer->out, CODE_MACRO);
    buffer_add_byte(packer->out,
                    macro_is_secure(macro) * MACRO_IS_SECURE | has_source * MACRO_HAS_SOURCE);
    if (!pack_parts(packer, statements->items, statements->size, depth)) {
        return false;
    }
    if (!has_source) {
        return true;
    }
    for (size_t i = 0; i < statements->size; i++) {
        buffer_add_varint(packer->out, macro_offset(macro, i));
    }
    const List *source = fields[MACRO_SOURCE].list;
    return pack_parts(packer, source->items, source->size, depth);
}

static bool pack_builtin(const Packer *packer, const Function *function) {
    const Function *current = function_find(function->name, strlen(function->name));
    bool is_replaced = current != function && function_named(function->name).function == function;
    buffer_add_byte(packer->out, is_replaced ? CODE_REPLACED_FUNCTION : CODE_FUNCTION);
    add_name(packer->out, function->name);
    return true;
}

// A mapper or the like is the call that makes it again.
static bool pack_call(Packer *packer, Code code, const Bundle *made, int depth) {
    const FillerKind *filler = made->kind;
    const Form *form = made->kind;
    buffer_add_byte(packer->out, (int)code);
    add_name(packer->out, code == CODE_FILLER ? filler->name : form->function->name);
    return pack_parts(packer, made->fields, code == CODE_FILLER ? made->size : form->arity, depth);
}

static bool pack_definition(Packer *packer, Value function, int depth) {
    const Value *fields = function.bundle->fields;
    if (is_formula(function)) {
        return pack_call(packer, CODE_FORMULA, fields[DEFINITION_AGGREGATOR].bundle, depth);
    }
    buffer_add_byte(packer->out, CODE_DEFINITION);
    add_text(packer->out, text_of(fields[DEFINITION_NAME]));
    return pack_part(packer, fields[DEFINITION_MACRO], depth);
}

static bool pack_context(Packer *packer, const Bundle *context, int depth) {
    const Value *fields = context->fields;
    size_t names = (size_t)fields[CONTEXT_NAME_COUNT].integer;
    buffer_add_byte(packer->out, CODE_CONTEXT);
    buffer_add_varint(packer->out, names);
    buffer_add_varint(packer->out, context->size - CONTEXT_VALUES - names);
    for (size_t i = 0; i < names; i++) {
        add_text(packer->out, text_of(fields[CONTEXT_NAMES].map->entries[i].key));
    }
    for (size_t i = CONTEXT_VALUES; i < context->size; i++) {
        if (!pack_part(packer, fields[i], depth)) {
            return false;
        }
    }
    if (is_absent(fields[CONTEXT_DEFINITIONS])) {
        buffer_add_varint(packer->out, 0);
        return true;
    }
    return pack_entries(packer, fields[CONTEXT_DEFINITIONS], depth);
}

// The rest

// The host has a service that gives the contents of its own types.
static bool pack_hosted(const Packer *packer, Code code, Value value) {
    const ShortDecimal *number = short_decimal_in(value);
    DecimalText digits = number ? short_decimal_text(*number) : (DecimalText){0};
    OWNED Value contents = number ? string_view(digits.bytes, digits.size, true)
                                  : vm_call_host(packer->vm, "pack_object", &value, 1);
    if (!is_absent(contents)) {
        buffer_add_byte(packer->out, (int)code);
        add_text(packer->out, text_of(contents));
    }
    return !is_absent(contents);
}

static bool pack_contents(Packer *packer, Value value, int depth) {
    Buffer *out = packer->out;
    switch (type_of(value)) {
    case TYPE_STRING:
    case TYPE_BYTES:
        add_scalar(out, value);
        return true;
    case TYPE_LIST:
    case TYPE_VLIST:
        packer->is_lossy |= type_of(value) == TYPE_VLIST;
        buffer_add_byte(out, packer->merges_lists || type_of(value) == TYPE_LIST ? CODE_LIST
                             : header_of(value.list)->bag                        ? CODE_BAG
                                                                                 : CODE_VLIST);
        return pack_parts(packer, value.list->items, value.list->size, depth);
    case TYPE_MAP:
    case TYPE_SET:
        buffer_add_byte(out, is_map(value) ? CODE_MAP : CODE_SET);
        return pack_entries(packer, value, depth);
    case TYPE_GTS:
    case TYPE_ENCODER:
        return pack_series(packer, value);
    case TYPE_BIGDECIMAL:
        return pack_hosted(packer, CODE_DECIMAL, value);
    case TYPE_VECTOR:
        return pack_hosted(packer, CODE_VECTOR, value);
    case TYPE_MATRIX:
        return pack_hosted(packer, CODE_MATRIX, value);
    case TYPE_GEOSHAPE:
        buffer_add_byte(out, CODE_SHAPE);
        buffer_add_varint(out, shape_of(value)->count);
        add_differences(out, (const int64_t *)shape_of(value)->cells, shape_of(value)->count, 0);
        return true;
    case TYPE_BITSET:
    case TYPE_MATCHER:
        buffer_add_byte(out, type_of(value) == TYPE_BITSET ? CODE_BITSET : CODE_MATCHER);
        add_text(out, text_of(value.bundle->fields[0]));
        return true;
    case TYPE_COUNTER:
        buffer_add_byte(out, CODE_COUNTER);
        buffer_add_varint(out, zigzag(value.bundle->fields[0].integer));
        return true;
    case TYPE_MACRO:
        return pack_macro(packer, value, depth);
    case TYPE_FUNCTION:
        return pack_definition(packer, value, depth);
    case TYPE_CONTEXT:
        return pack_context(packer, value.bundle, depth);
    case TYPE_AGGREGATOR:
        return pack_call(packer, CODE_AGGREGATOR, value.bundle, depth);
    case TYPE_OPERATOR:
        return pack_call(packer, CODE_OPERATOR, value.bundle, depth);
    case TYPE_FILTER:
        return pack_call(packer, CODE_FILTER, value.bundle, depth);
    case TYPE_FILLER:
        return pack_call(packer, CODE_FILLER, value.bundle, depth);
    default:
        return refuse(packer, "holds a Python object, which cannot leave this process's memory");
    }
}

bool pack_kept(const Packer *packer, size_t place) {
    buffer_add_byte(packer->out, CODE_KEPT);
    buffer_add_varint(packer->out, place);
    return !packer->out->failed;
}

static bool pack_or_keep(Packer *packer, Value value, int depth) {
    List *kept = packer->kept;
    if (kept && is_big_decimal(value) && !short_decimal_in(value)) {
        heap_of(kept)->copied_outside += DECIMAL_WEIGHT;
    } else if (!kept || !is_series(value) || value.series->size < SHORTEST_KEPT_SERIES) {
        return pack_contents(packer, value, depth);
    }
    return pack_kept(packer, kept->size) && list_push(kept, value_copy(heap_of(kept), value));
}

// Whether a function makes it from its parts, which must therefore all exist first.
static bool is_made_by_call(Value value) {
    return type_of(value) >= TYPE_AGGREGATOR || is_formula(value);
}

// The first mention gives the object the next number, and later ones give that number. It is noted
// as its complement for as long as it cannot be referred to.
static bool pack_shared(Packer *packer, Value value, int depth) {
    if (is_absent(packer->seen) && is_absent(packer->seen = map_new(packer->vm->heap, 2))) {
        return false;
    }
    Map *seen = packer->seen.map;
    // Strings may share their start: see sequence_join.
    Value address = long_value(value.integer + (is_string(value) ? (int64_t)size_of(value) : 0));
    const Value *known = map_find(seen, address);
    if (known) {
        buffer_add_byte(packer->out, CODE_REFERENCE);
        buffer_add_varint(packer->out, (uint64_t)known->integer);
        return known->integer >= 0 || refuse(packer, "holds a %s that is among its own parameters",
                                             type_name(type_of(value)));
    }
    int64_t number = seen->size;
    buffer_add_byte(packer->out, CODE_SHARED);
    if (!map_put(seen, address, long_value(is_made_by_call(value) ? ~number : number)) ||
        !pack_or_keep(packer, value, depth)) {
        return false;
    }
    seen->entries[number].value = long_value(number);
    return true;
}

static bool pack_object(Packer *packer, Value value, int depth) {
    if (depth > MAX_NESTING) {
        return refuse(packer, "%s nested more than %d deep",
                      packer->as_key ? "holds itself or is" : "is", MAX_NESTING);
    }
    const Header *header = header_of(value.object);
    if (packer->as_key) {
        packer->is_lossy |= header->frozen;
        packer->parts += is_container(value);
        if (type_of(value) >= TYPE_MACRO && type_of(value) != TYPE_BITSET) {
            return refuse(packer, "holds a %s, which equals only itself",
                          type_name(type_of(value)));
        }
        return pack_contents(packer, value, depth) &&
               ((packer->out->size <= packer->most && packer->parts <= MOST_KEY_PARTS) ||
                refuse(packer, "takes more than %d MiB, or has more than %d lists and maps",
                       MOST_KEY_BYTES >> 20, MOST_KEY_PARTS));
    }
    if (header->frozen) {
        buffer_add_byte(packer->out, CODE_FROZEN);
    }
    return header->references > 1 ? pack_shared(packer, value, depth)
                                  : pack_or_keep(packer, value, depth);
}

bool pack_slowly(Packer *packer, Value value, int depth) {
    Type type = type_of(value);
    bool is_text = is_string(value) || is_bytes(value), ok = true;
    if ((value.tag & TAG_COUNTED) && (!is_text || size_of(value) >= SHORTEST_SHARED_STRING)) {
        ok = pack_object(packer, value, depth);
    } else if (type == TYPE_FUNCTION) {
        ok = pack_builtin(packer, value.function);
    } else if (type == TYPE_NULL || type == TYPE_MARK || type == TYPE_ABSENT) {
        buffer_add_byte(packer->out, type == TYPE_NULL   ? CODE_NULL
                                     : type == TYPE_MARK ? CODE_MARK
                                                         : CODE_UNSET);
    } else {
        add_scalar(packer->out,
                   is_double(value) ? double_value(comparable(packer, value.real)) : value);
    }
    return ok && !packer->out->failed;
}

// Keys

bool pack_key(Vm *vm, Buffer *out, Value key, bool *is_lossy) {
    Packer packer = {vm, out, .as_key = true, .merges_lists = true,
                     .most = out->size + MOST_KEY_BYTES};
    bool ok = pack(&packer, key);
    if (is_lossy) {
        *is_lossy = packer.is_lossy;
    }
    return ok;
}

bool pack_typed_key(Vm *vm, Buffer *out, Value key) {
    return pack(&(Packer){vm, out, .as_key = true, .most = out->size + MOST_KEY_BYTES}, key);
}

Value key_identity(Vm *vm, Value key) {
    if (type_of(key) <= TYPE_STRING) {
        return share(key);
    }
    OWNED_BUFFER Buffer packed = {0};
    return pack_key(vm, &packed, key, NULL) ? buffer_bytes(vm->heap, &packed) : ABSENT;
}
