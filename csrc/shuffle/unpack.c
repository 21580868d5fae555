// Each function here returns ABSENT or false with `reader.failed` set for bad bytes, and unset for
// any other failure.
#include "shuffle/pack.h"

#include "geo/shape.h"
#include "library/numbers/decimals.h"
#include "series/series.h"
#include "vm/macro.h"

enum {
    UNSHARED = -1,
    MOST_RESERVED = 1 << 16, // items, as lists within lists could each claim all the bytes left
};

static Value next_slowly(Unpacker *self, int code, int64_t number, int depth);

static Value damaged(Unpacker *self) {
    self->reader.failed = true;
    return ABSENT;
}

static bool require(Unpacker *self, bool condition) {
    self->reader.failed |= !condition;
    return !self->reader.failed;
}

// Of things that take a byte or more each.
static size_t next_count(Unpacker *self) {
    uint64_t count = next_unsigned(&self->reader);
    return require(self, count <= (size_t)(self->reader.end - self->reader.at)) ? count : 0;
}

static bool skip_code(Unpacker *self, Code code) {
    bool found = self->reader.at < self->reader.end && *self->reader.at == (char)code;
    self->reader.at += found;
    return found;
}

// Scalars

static Value string_of(const Unpacker *self, Text text) {
    return self->reader.failed ? ABSENT : string_from_wtf8(self->vm->heap, text.bytes, text.size);
}

static Value next_string(Unpacker *self) { return string_of(self, next_text(&self->reader)); }

static Value next_byte_string(Unpacker *self) {
    Text text = next_text(&self->reader);
    return self->reader.failed ? ABSENT : bytes_new(self->vm->heap, text.bytes, text.size);
}

INLINE Value next_short_string(Unpacker *self, size_t size) {
    const uint64_t high_bits = 0x8080808080808080;
    const char *bytes = next_bytes(&self->reader, size);
    if (UNLIKELY(!bytes)) {
        return ABSENT;
    }
    uint64_t seen = low_bytes(load64(bytes + size / 8 * 8), size % 8);
    for (size_t i = 0; i < size / 8; i++) {
        seen |= load64(bytes + 8 * i);
    }
    return seen & high_bits ? string_of(self, (Text){bytes, size})
                            : string_copy_by_words(self->vm->heap, string_view(bytes, size, true));
}

INLINE Value next_value(Unpacker *self, int64_t number, int depth) {
    ByteReader *reader = &self->reader;
    int code = next_byte(reader);
    if (code >= CODE_SHORT_STRING) {
        return next_short_string(self, (size_t)code - CODE_SHORT_STRING);
    }
    if (code >= CODE_SMALL_LONG) {
        return long_value(code - CODE_SMALL_LONG);
    }
    if (code == CODE_LONG) {
        int64_t integer = next_signed(reader);
        return reader->failed ? ABSENT : long_value(integer);
    }
    if (code == CODE_DOUBLE) {
        const char *bytes = next_bytes(reader, 8);
        return bytes ? double_value(double_from_bits(load64(bytes))) : ABSENT;
    }
    return reader->failed ? ABSENT : next_slowly(self, code, number, depth);
}

static Value next_part(Unpacker *self, int depth) { return next_value(self, UNSHARED, depth + 1); }

static bool next_variable(Unpacker *self, Value *value, int depth) {
    *value = ABSENT;
    return skip_code(self, CODE_UNSET) || !is_absent(*value = next_value(self, UNSHARED, depth));
}

// Collections

// Lets references find an object, which its own parts may do. False for ABSENT.
static bool announce(const Unpacker *self, int64_t number, Value object) {
    if (number != UNSHARED && !is_absent(object)) {
        assign(&self->shared.list->items[number], share(object));
    }
    return !is_absent(object);
}

static bool fill_list(Unpacker *self, List *list, size_t count, int depth) {
    for (size_t i = 0; i < count; i++) {
        if (!list_push_fresh(list, next_value(self, UNSHARED, depth + 1))) {
            return false;
        }
    }
    return !self->reader.failed && vm_pace(self->vm, count);
}

static Value next_list(Unpacker *self, Type type, int64_t number, int depth) {
    size_t count = next_count(self);
    OWNED Value list = list_new_typed(self->vm->heap, type, MIN(count, MOST_RESERVED));
    return announce(self, number, list) && fill_list(self, list.list, count, depth) ? take(&list)
                                                                                    : ABSENT;
}

static Value next_map(Unpacker *self, Type type, int64_t number, int depth) {
    size_t count = next_count(self);
    OWNED Value map = map_new_typed(self->vm->heap, type, MIN(count, MOST_UNINDEXED));
    bool ok = announce(self, number, map) && !self->reader.failed;
    for (size_t i = 0; ok && i < count; i++) {
        Value key = next_part(self, depth);
        ok = !is_absent(key) &&
             map_put(map.map, key, type == TYPE_MAP ? next_part(self, depth) : NULL_VALUE) &&
             vm_pace(self->vm, 1);
    }
    return ok ? take(&map) : ABSENT;
}

// Series and shapes

static void read_differences(ByteReader *reader, int64_t *column, size_t count) {
    ByteReader local = *reader; // which a store to the column cannot be taken to change
    int64_t latest = 0;
    for (size_t i = 0; column && i < count; i++) {
        column[i] = latest += next_signed(&local);
    }
    *reader = local;
}

static bool read_labels(Unpacker *self, Value *labels) {
    size_t count = next_count(self);
    if (count > 0) {
        assign(labels, map_new(self->vm->heap, MIN(count, MOST_UNINDEXED)));
    }
    bool ok = !is_absent(*labels);
    for (size_t i = 0; ok && i < count; i++) {
        Value key = next_string(self);
        ok = !is_absent(key) && map_put(labels->map, key, next_string(self));
    }
    return ok;
}

// Adds the next point, whose tick and place are already in the columns.
static bool read_point_value(Unpacker *self, Series *series, int depth) {
    const TypeSet scalars = TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_DOUBLE) |
                            TYPE_BIT(TYPE_STRING) | TYPE_BIT(TYPE_BYTES);
    size_t index = series->size;
    bool as_digits = skip_code(self, CODE_DIGITS);
    OWNED Value value = next_value(self, UNSHARED, depth + 1);
    if (is_absent(value) ||
        !require(self, has_type(value, series->types ? scalars : TYPE_BIT(series->type))) ||
        !series_add(series, (Point){series->ticks[index], series_location(series, index),
                                    series_elevation(series, index), value})) {
        return false;
    }
    if (as_digits) {
        series_mark_decimal(series, index);
    }
    return true;
}

static void read_scaled(Unpacker *self, Cell *cells, size_t count) {
    int digits = next_byte(&self->reader);
    double scale = scale_of(require(self, digits <= MOST_SCALED_DIGITS) ? digits : 0);
    read_differences(&self->reader, &cells->integer, count);
    for (size_t i = 0; i < count; i++) {
        cells[i].real = (double)cells[i].integer / scale;
    }
}

static bool read_points(Unpacker *self, Series *series, int flags, int code, size_t size,
                        int depth) {
    ByteReader *reader = &self->reader;
    if (!series_reserve(series, size, flags & SERIES_LOCATED, flags & SERIES_ELEVATED)) {
        return false;
    }
    read_differences(reader, series->ticks, size);
    read_differences(reader, series->locations, size);
    read_differences(reader, series->elevations, size);
    if (series->type == TYPE_LONG) {
        read_differences(reader, series->columns[1], size);
        series->size = size;
    } else if (code == CODE_SCALED) {
        read_scaled(self, series->values, size);
        series->size = size;
    } else if (series->type == TYPE_DOUBLE) {
        const char *cells = next_bytes(reader, size * sizeof(Cell));
        if (!cells) {
            return false;
        }
        memcpy(series->values, cells, size * sizeof(Cell));
        series->size = size;
    }
    while (series->size < size) {
        if (reader->failed || !read_point_value(self, series, depth)) {
            return false;
        }
    }
    return !reader->failed && vm_pace(self->vm, size);
}

static Type type_of_points(Unpacker *self, int code) {
    Type type = code == CODE_LONG                            ? TYPE_LONG
                : code == CODE_DOUBLE || code == CODE_SCALED ? TYPE_DOUBLE
                : code == CODE_TRUE                          ? TYPE_BOOLEAN
                : code == CODE_STRING                        ? TYPE_STRING
                                                             : TYPE_ABSENT;
    require(self, type != TYPE_ABSENT || code == CODE_UNSET);
    return type;
}

static Value next_series(Unpacker *self, Type type, int depth) {
    ByteReader *reader = &self->reader;
    OWNED Value value = series_new(self->vm->heap, type);
    if (is_absent(value)) {
        return ABSENT;
    }
    Series *series = value.series;
    assign(&series->name, next_string(self));
    if (is_absent(series->name) || !read_labels(self, &series->labels) ||
        !read_labels(self, &series->attributes)) {
        return ABSENT;
    }
    Buckets *buckets = &series->buckets;
    buckets->last = next_signed(reader);
    buckets->span = next_signed(reader);
    buckets->count = next_signed(reader);
    int flags = next_byte(reader);
    series->reversed = flags & SERIES_REVERSED;
    int code = next_byte(reader);
    series->type = type_of_points(self, code);
    size_t size = next_count(self);
    bool ok = require(self, buckets->span >= 0 && buckets->count >= 0 &&
                                buckets->count <= MAX_SERIES_SIZE &&
                                (type == TYPE_GTS || series->type == TYPE_ABSENT)) &&
              (size == 0 || read_points(self, series, flags, code, size, depth));
    return ok ? take(&value) : ABSENT;
}

static Value next_shape(Unpacker *self) {
    OWNED_BUFFER Buffer cells = {0};
    GeoCell cell = 0;
    for (size_t left = next_count(self); left > 0; left--) {
        cell += (GeoCell)next_signed(&self->reader);
        require(self, cell_level(cell) > 0 && cell == cell_at(cell, cell_level(cell)));
        cells_add(&cells, cell);
    }
    return self->reader.failed ? ABSENT : shape_new(self->vm->heap, &cells);
}

// Code

// Its source gets a list of its own, which no script can reach and change.
static bool read_source(Unpacker *self, Value macro, int depth) {
    Value *fields = macro.bundle->fields;
    OWNED_BUFFER Buffer offsets = {0};
    uint64_t last = 0;
    for (size_t i = 0; i < macro_statements(macro)->size; i++) {
        uint64_t offset = next_unsigned(&self->reader);
        last = MAX(last, offset);
        buffer_add(&offsets, &(uint32_t){(uint32_t)offset}, sizeof(uint32_t));
    }
    OWNED Value source = next_list(self, TYPE_LIST, UNSHARED, depth);
    if (is_absent(source) || !require(self, source.list->size >= 2)) {
        return false;
    }
    const Value *items = source.list->items;
    for (size_t i = 0; i < source.list->size; i++) {
        require(self, is_string(items[i]) || (i == 0 && is_null(items[i])));
    }
    if (!require(self, last <= size_of(items[1]))) {
        return false;
    }
    fields[MACRO_SOURCE] = take(&source);
    fields[MACRO_OFFSETS] = buffer_bytes(self->vm->heap, &offsets);
    return !is_absent(fields[MACRO_OFFSETS]);
}

static Value next_macro(Unpacker *self, int64_t number, int depth) {
    int flags = next_byte(&self->reader);
    size_t count = next_count(self);
    OWNED Value statements = list_new(self->vm->heap, MIN(count, MOST_RESERVED));
    OWNED Value macro = macro_new(self->vm->heap, statements);
    if (!announce(self, number, macro) || !fill_list(self, statements.list, count, depth) ||
        ((flags & MACRO_HAS_SOURCE) && !read_source(self, macro, depth))) {
        return ABSENT;
    }
    macro.bundle->fields[MACRO_SECURE] = boolean_value(flags & MACRO_IS_SECURE);
    return take(&macro);
}

// With `original`, what the name meant before the host gave it to another function.
static Value next_builtin(Unpacker *self, bool original) {
    Text name = next_text(&self->reader);
    if (self->reader.failed) {
        return ABSENT;
    }
    if (!function_find(name.bytes, name.size) &&
        is_absent(vm_call_host(self->vm, "load_functions", NULL, 0))) {
        return ABSENT;
    }
    const Function *function = function_find(name.bytes, name.size);
    if (!function) {
        vm_record_error(self->vm, "a packed value needs the function '%.*s', which is not declared",
                        SHOWN_TEXT(name));
        return ABSENT;
    }
    return original ? function_named(function->name) : function_value(function);
}

static Value next_definition(Unpacker *self, int64_t number, int depth) {
    OWNED Value name = next_string(self);
    OWNED Value function = is_absent(name)
                               ? ABSENT
                               : bundle_new(self->vm->heap, TYPE_FUNCTION, NULL,
                                            (Value[]){name, NULL_VALUE}, DEFINITION_FIELD_COUNT);
    OWNED Value macro = announce(self, number, function) ? next_part(self, depth) : ABSENT;
    if (is_absent(macro) || !require(self, is_macro(macro))) {
        return ABSENT;
    }
    function.bundle->fields[DEFINITION_MACRO] = take(&macro);
    return take(&function);
}

// Whether a form takes just these arguments, and does nothing but make a value of that type.
static bool is_maker(const Form *form, const List *arguments, Type type) {
    bool fits = form->arity == arguments->size &&
                strcmp(strstr(form->signature, "->") + strlen("-> "), type_name(type)) == 0;
    for (size_t i = 0; fits && i < form->arity; i++) {
        fits = has_type(arguments->items[i], form->types[i]);
    }
    return fits;
}

static Value call_maker(Vm *vm, const Form *form, const List *arguments) {
    Value args[MAX_ARITY];
    for (size_t i = 0; i < MAX_ARITY; i++) {
        args[i] = i < arguments->size ? arguments->items[i] : ABSENT;
    }
    return form->body(vm, args, form) ? *--vm->top : ABSENT;
}

// A formula is a FUNCTION, and has an AGGREGATOR that the same call makes.
static Value next_call(Unpacker *self, Type type, int depth) {
    Value function = next_builtin(self, true);
    OWNED Value arguments =
        is_absent(function) ? ABSENT : next_list(self, TYPE_LIST, UNSHARED, depth);
    if (is_absent(arguments)) {
        return ABSENT;
    }
    for (const Form *form = function.function->forms; form; form = form->next) {
        if (form->results == 0 || form->reach == REACH_HOST) {
            continue;
        }
        bool makes_formula = is_maker(form, arguments.list, TYPE_FUNCTION);
        if (!makes_formula && !is_maker(form, arguments.list, type)) {
            continue;
        }
        OWNED Value made = call_maker(self->vm, form, arguments.list);
        if (is_absent(made) || !require(self, !makes_formula || is_formula(made))) {
            return ABSENT;
        }
        if (makes_formula && type == TYPE_AGGREGATOR) {
            return share(made.bundle->fields[DEFINITION_AGGREGATOR]);
        }
        return require(self, type_of(made) == type) ? take(&made) : ABSENT;
    }
    return damaged(self);
}

static bool read_definitions(Unpacker *self, Value *definitions, int depth) {
    assign(definitions, next_map(self, TYPE_MAP, UNSHARED, depth));
    if (is_absent(*definitions)) {
        return false;
    }
    FOR_ENTRIES (entry, definitions->map) {
        require(self, is_string(entry->key) && is_definition(entry->value));
    }
    return !self->reader.failed;
}

static Value next_context(Unpacker *self, int64_t number, int depth) {
    Heap *heap = self->vm->heap;
    size_t count = next_count(self), registers = next_count(self);
    OWNED Value names = map_new(heap, 0);
    bool ok = !is_absent(names) && require(self, registers <= REGISTER_COUNT);
    for (size_t i = 0; ok && i < count; i++) {
        ok = map_put(names.map, next_string(self), NULL_VALUE) &&
             require(self, names.map->size == i + 1);
    }
    OWNED Value context =
        ok ? bundle_new(heap, TYPE_CONTEXT, NULL, NULL, CONTEXT_VALUES + count + registers)
           : ABSENT;
    if (!announce(self, number, context)) {
        return ABSENT;
    }
    Value *fields = context.bundle->fields, *values = fields + CONTEXT_VALUES;
    fields[CONTEXT_NAMES] = take(&names);
    fields[CONTEXT_NAME_COUNT] = long_value((int64_t)count);
    for (size_t i = 0; ok && i < count + registers; i++) {
        ok = next_variable(self, &values[i], depth + 1) &&
             require(self, i < count || !is_absent(values[i]));
    }
    return ok && read_definitions(self, &fields[CONTEXT_DEFINITIONS], depth) ? take(&context)
                                                                             : ABSENT;
}

// The rest

// The host answers NULL for contents that are damaged.
static Value next_hosted(Unpacker *self, Type type) {
    OWNED Value contents = next_byte_string(self);
    ShortDecimal number;
    if (type == TYPE_BIGDECIMAL && is_bytes(contents) &&
        parse_short_decimal(text_of(contents), &number)) {
        return big_decimal_new(self->vm, number);
    }
    const char *name = type_name(type);
    Value args[] = {string_view(name, strlen(name), true), contents};
    Value value = is_absent(contents) ? ABSENT : vm_call_host(self->vm, "unpack_object", args, 2);
    return is_null(value) ? damaged(self) : value;
}

// Takes `field`.
static Value bundle_of(const Unpacker *self, Type type, Value field) {
    OWNED Value owned = field;
    return is_absent(owned) || self->reader.failed
               ? ABSENT
               : bundle_new(self->vm->heap, type, NULL, &owned, 1);
}

static Value next_bitset(Unpacker *self) {
    Value bits = next_byte_string(self);
    require(self, size_of(bits) == 0 || bits.bytes[size_of(bits) - 1] != 0);
    return bundle_of(self, TYPE_BITSET, bits);
}

// A series hands over its points, so that they are freed as soon as the script has done with them.
static Value next_kept(Unpacker *self) {
    uint64_t place = next_unsigned(&self->reader);
    if (!require(self, self->kept && place < self->kept->size)) {
        return ABSENT;
    }
    Value kept = self->kept->items[place], copy = value_copy(self->vm->heap, kept);
    OWNED Value empty = is_series(copy) ? series_new(self->vm->heap, type_of(copy)) : ABSENT;
    if (!is_absent(empty)) {
        series_swap_points(kept.series, empty.series);
    }
    return copy;
}

static Value next_shared(Unpacker *self, int depth) {
    if ((is_absent(self->shared) && is_absent(self->shared = list_new(self->vm->heap, 4))) ||
        !list_push(self->shared.list, NULL_VALUE)) {
        return ABSENT;
    }
    int64_t number = self->shared.list->size - 1;
    Value value = next_value(self, number, depth);
    announce(self, number, value);
    return value;
}

static Value next_reference(Unpacker *self) {
    uint64_t number = next_unsigned(&self->reader);
    const List *shared = is_absent(self->shared) ? NULL : self->shared.list;
    return require(self, shared && number < shared->size && !is_null(shared->items[number]))
               ? share(shared->items[number])
               : ABSENT;
}

static Value next_frozen(Unpacker *self, int depth) {
    Value value = skip_code(self, CODE_FROZEN) ? damaged(self) : next_value(self, UNSHARED, depth);
    if (value.tag & TAG_COUNTED) {
        header_of(value.object)->frozen = true;
    }
    return value;
}

static Value next_bag(Unpacker *self, int64_t number, int depth) {
    Value bag = next_list(self, TYPE_VLIST, number, depth);
    if (!is_absent(bag)) {
        header_of(bag.list)->bag = true;
    }
    return bag;
}

// `number` is what references know the value by, or UNSHARED.
static Value next_slowly(Unpacker *self, int code, int64_t number, int depth) {
    if (depth > MAX_NESTING + 1) { // the deepest container may hold a scalar
        return damaged(self);
    }
    switch (code) {
    case CODE_NULL:
        return NULL_VALUE;
    case CODE_FALSE:
    case CODE_TRUE:
        return boolean_value(code == CODE_TRUE);
    case CODE_MARK:
        return MARK_VALUE;
    case CODE_STRING:
        return next_string(self);
    case CODE_BYTES:
        return next_byte_string(self);
    case CODE_LIST:
    case CODE_VLIST:
        return next_list(self, code == CODE_LIST ? TYPE_LIST : TYPE_VLIST, number, depth);
    case CODE_BAG:
        return next_bag(self, number, depth);
    case CODE_MAP:
    case CODE_SET:
        return next_map(self, code == CODE_MAP ? TYPE_MAP : TYPE_SET, number, depth);
    case CODE_GTS:
    case CODE_ENCODER:
        return next_series(self, code == CODE_GTS ? TYPE_GTS : TYPE_ENCODER, depth);
    case CODE_DECIMAL:
        return next_hosted(self, TYPE_BIGDECIMAL);
    case CODE_VECTOR:
        return next_hosted(self, TYPE_VECTOR);
    case CODE_MATRIX:
        return next_hosted(self, TYPE_MATRIX);
    case CODE_SHAPE:
        return next_shape(self);
    case CODE_BITSET:
        return next_bitset(self);
    case CODE_COUNTER:
        return bundle_of(self, TYPE_COUNTER, long_value(next_signed(&self->reader)));
    case CODE_MATCHER: // which is compiled when it is first used
        return bundle_of(self, TYPE_MATCHER, next_string(self));
    case CODE_MACRO:
        return next_macro(self, number, depth);
    case CODE_FUNCTION:
    case CODE_REPLACED_FUNCTION:
        return next_builtin(self, code == CODE_REPLACED_FUNCTION);
    case CODE_DEFINITION:
        return next_definition(self, number, depth);
    case CODE_FORMULA:
        return next_call(self, TYPE_FUNCTION, depth);
    case CODE_AGGREGATOR:
        return next_call(self, TYPE_AGGREGATOR, depth);
    case CODE_OPERATOR:
        return next_call(self, TYPE_OPERATOR, depth);
    case CODE_FILTER:
        return next_call(self, TYPE_FILTER, depth);
    case CODE_FILLER:
        return next_call(self, TYPE_FILLER, depth);
    case CODE_CONTEXT:
        return next_context(self, number, depth);
    case CODE_FROZEN:
        return number == UNSHARED ? next_frozen(self, depth) : damaged(self);
    case CODE_SHARED:
        return number == UNSHARED ? next_shared(self, depth) : damaged(self);
    case CODE_REFERENCE:
        return next_reference(self);
    case CODE_KEPT:
        return next_kept(self);
    default:
        return damaged(self);
    }
}

COLD static bool explain_failure(const Unpacker *self) {
    return self->reader.failed && (fail(self->vm, "a packed value is damaged") ||
                                   vm_classify(self->vm, "damaged", NULL_VALUE));
}

Value unpack(Unpacker *unpacker) {
    Value value = next_value(unpacker, UNSHARED, 0);
    if (UNLIKELY(is_absent(value))) {
        explain_failure(unpacker);
    }
    return value;
}

bool unpack_variable(Unpacker *unpacker, Value *value) {
    return next_variable(unpacker, value, 0) || explain_failure(unpacker);
}

Value unpack_all(Vm *vm, Text bytes) {
    OWNED_UNPACKER Unpacker unpacker = {.vm = vm, .reader = reader_over(bytes)};
    OWNED Value value = unpack(&unpacker);
    if (is_absent(value) || require(&unpacker, unpacker.reader.at == unpacker.reader.end)) {
        return take(&value);
    }
    explain_failure(&unpacker);
    return ABSENT;
}
