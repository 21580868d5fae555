// Builds Arrow arrays of a given type. A value goes in exactly, or not at all.
#include "table/output/table.h"

#include "library/serial/wrapper.h"
#include "table/arrow/series_struct.h"
#include "value/decimal.h"

enum { VALIDITY, ITEMS, DATA, BUFFER_COUNT }; // the items are numbers, bits or offsets

// The private data of an array.
typedef struct Builder {
    Buffer buffers[BUFFER_COUNT]; // the validity is left empty until there is a null
    const void *addresses[BUFFER_COUNT];
    Type usual_type; // of the numbers or strings that go in as they are, until there is a null
    ArrowArray *children[]; // followed by the arrays themselves
} Builder;

INLINE Buffer *buffer_of(const ArrowArray *array, size_t which) {
    return &((Builder *)array->private_data)->buffers[which];
}

static void release_array(ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
    }
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        buffer_free(buffer_of(array, i));
    }
    free(array->private_data);
    array->release = NULL;
}

// The low `width` bytes of a number.
INLINE void add_number(const ArrowArray *array, int64_t number, size_t width) {
    Buffer *items = buffer_of(array, ITEMS);
    char *room = buffer_room(items, sizeof number);
    if (room) {
        memcpy(room, &number, sizeof number);
        items->size += width;
    }
}

INLINE void set_bit(Buffer *bits, int64_t index, bool bit) {
    if (index % 8 == 0) {
        buffer_add_byte(bits, 0);
    }
    if (!bits->failed) {
        ((uint8_t *)bits->bytes)[index / 8] |= (uint8_t)(bit << index % 8);
    }
}

static bool has_offsets(const Field *field) {
    return field->storage == STORAGE_BYTES || field->storage == STORAGE_LIST ||
           field->storage == STORAGE_MAP;
}

static bool array_open(Vm *vm, const Field *field, ArrowArray *array) {
    if (field->dictionary || field->storage == STORAGE_VIEWED_BYTES ||
        field->storage == STORAGE_FIXED_BYTES || field->storage == STORAGE_FIXED_LIST ||
        (field->storage == STORAGE_FLOAT && field->width == 2)) {
        return fail(vm, "the field '%.*s' cannot be built as %s: ask for a plain type, and cast it",
                    SHOWN(field->name), field->dictionary ? "a dictionary" : field->wanted);
    }
    size_t count = field->child_count;
    Builder *builder =
        calloc(1, sizeof(Builder) + count * (sizeof(ArrowArray *) + sizeof(ArrowArray)));
    if (!builder) {
        return false;
    }
    *array = (ArrowArray){.n_buffers = field->storage == STORAGE_NULL     ? 0
                                       : field->storage == STORAGE_STRUCT ? 1
                                       : field->storage == STORAGE_BYTES  ? 3
                                                                          : 2,
                          .buffers = builder->addresses,
                          .children = builder->children,
                          .release = release_array,
                          .private_data = builder};
    bool is_text = field->storage == STORAGE_BYTES && field->type == TYPE_STRING;
    builder->usual_type = is_text || field_is_plain(field) ? field->type : TYPE_ABSENT;
    add_number(array, 0, has_offsets(field) ? field->width : 0);
    bool ok = buffer_room(&builder->buffers[DATA], 1);
    for (size_t i = 0; ok && i < count; i++) {
        array->children[array->n_children++] = (ArrowArray *)(builder->children + count) + i;
        ok = array_open(vm, &field->children[i], array->children[i]);
    }
    return ok;
}

// False if memory ran out at any time.
static bool array_close(ArrowArray *array) {
    bool ok = true;
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        Buffer *buffer = buffer_of(array, i);
        char *trimmed = buffer->bytes ? reallocate(buffer->bytes, buffer->size, 1) : NULL;
        array->buffers[i] = buffer->bytes = trimmed ? trimmed : buffer->bytes;
        ok &= !buffer->failed;
    }
    for (int64_t i = 0; i < array->n_children; i++) {
        ok &= array_close(array->children[i]);
    }
    return ok;
}

static COLD bool refuse(Vm *vm, const Field *field, Value value) {
    return fail(vm, "cannot take a %s where it holds %s", type_name(type_of(value)), field->wanted);
}

static COLD bool refuse_number(Vm *vm, const Field *field, Value number) {
    OWNED_BUFFER Buffer text = {0};
    buffer_add_scalar(&text, number);
    return !text.failed &&
           fail(vm, "cannot hold %.*s exactly as %s", (int)text.size, text.bytes, field->wanted);
}

// Ends an item of a field that has offsets.
INLINE bool add_offset(Vm *vm, const Field *field, const ArrowArray *array) {
    int64_t end = field->storage == STORAGE_BYTES ? (int64_t)buffer_of(array, DATA)->size
                                                  : array->children[0]->length;
    add_number(array, end, field->width);
    return field->width == 8 || end <= INT32_MAX ||
           fail(vm, "has too much for 32-bit offsets: ask for a large type");
}

static void add_null(const Field *field, ArrowArray *array) {
    Buffer *validity = buffer_of(array, VALIDITY), *items = buffer_of(array, ITEMS);
    for (int64_t i = 0; array->null_count == 0 && i < array->length; i++) {
        set_bit(validity, i, true);
    }
    set_bit(validity, array->length, false);
    if (field->storage == STORAGE_BOOLEAN) {
        set_bit(items, array->length, false);
    } else if (has_offsets(field) && !items->failed) {
        int64_t end = 0;
        memcpy(&end, items->bytes + items->size - field->width, field->width);
        add_number(array, end, field->width);
    } else {
        buffer_add(items, (char[16]){0}, field->width);
    }
    for (size_t i = 0; field->storage == STORAGE_STRUCT && i < field->child_count; i++) {
        add_null(&field->children[i], array->children[i]);
    }
    ((Builder *)array->private_data)->usual_type = TYPE_ABSENT;
    array->null_count++;
    array->length++;
}

static bool to_field_units(const Field *field, Value value, int64_t *number) {
    *number = as_long(value);
    if (is_double(value) && order_mixed_numbers(value, long_value(*number)) != ORDER_EQUAL) {
        return false;
    }
    if (*number % field->ticks_per_unit != 0 ||
        __builtin_mul_overflow(*number / field->ticks_per_unit, field->units_per_tick, number)) {
        return false;
    }
    size_t spare = 64 - 8 * field->width;
    uint64_t shifted = (uint64_t)*number << spare;
    return field->storage == STORAGE_SIGNED ? (int64_t)shifted >> spare == *number
                                            : *number >= 0 && shifted >> spare == (uint64_t)*number;
}

INLINE bool add_integer(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    int64_t number = value.integer;
    bool as_it_is = is_long(value) && field->storage == STORAGE_SIGNED && field->width == 8 &&
                    field->ticks_per_unit == field->units_per_tick;
    if (!as_it_is && !to_field_units(field, value, &number)) {
        return refuse_number(vm, field, value);
    }
    add_number(array, number, field->width);
    return true;
}

INLINE bool add_float(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    double number = as_double(value);
    if (is_long(value) && !has_exact_double(value.integer)) {
        return refuse_number(vm, field, value);
    }
    if (field->width == 8) {
        add_number(array, (int64_t)double_bits(number), 8);
        return true;
    }
    float narrow = (float)number;
    buffer_add(buffer_of(array, ITEMS), &narrow, sizeof narrow);
    return narrow == number || isnan(number) || refuse_number(vm, field, value);
}

// The number that `text` spells, times ten to the field's scale. False if that is not whole, or has
// too many digits.
static bool read_unscaled(const Field *field, Text text, __int128_t *unscaled) {
    bool negative = text_skip(&text, "-");
    Text digits = text_next(&text, 'E'), fraction = digits, whole = text_next(&fraction, '.');
    int64_t exponent = 0, size = 0;
    if (text.size > 0 && !parse_long(text.bytes, text.size, 10, &exponent)) {
        return false;
    }
    int64_t places = (int64_t)whole.size + exponent + field->scale; // digits that are still wanted
    *unscaled = 0;
    for (size_t i = 0; i < digits.size || (places > 0 && size > 0); i++) {
        if (i == whole.size && i < digits.size) {
            continue;
        }
        int digit = i < digits.size ? digit_value(digits.bytes[i]) : 0;
        if (places-- > 0) {
            size += size > 0 || digit > 0;
            if (digit > 9 || size > field->precision) {
                return false;
            }
            *unscaled = *unscaled * 10 + (negative ? -digit : digit);
        } else if (digit > 0) {
            return false;
        }
    }
    return true;
}

static bool add_decimal(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    const ShortDecimal *number = short_decimal_in(value);
    if (number && number->scale == field->scale &&
        MAX(number->unscaled, -number->unscaled) <
            exact_power_of_ten(MIN(field->precision, MOST_SHORT_DIGITS))) {
        buffer_add(buffer_of(array, ITEMS), &number->unscaled, field->width);
        return true;
    }
    OWNED Value text = vm_convert(vm, "TOSTRING", value);
    __int128_t unscaled;
    if (is_absent(text)) {
        return false;
    }
    if (!read_unscaled(field, text_of(text), &unscaled)) {
        return refuse_number(vm, field, text);
    }
    buffer_add(buffer_of(array, ITEMS), &unscaled, field->width);
    return true;
}

static bool add_whole_decimal(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    enum { UINT64_DIGITS = 20 };
    OWNED Value text = vm_convert(vm, "TOSTRING", value);
    __int128_t whole;
    if (is_absent(text)) {
        return false;
    }
    if (!read_unscaled(&(Field){.precision = UINT64_DIGITS}, text_of(text), &whole)) {
        return refuse_number(vm, field, text);
    }
    if (whole == (int64_t)whole) {
        return add_integer(vm, field, array, long_value((int64_t)whole));
    }
    add_number(array, (int64_t)whole, field->width);
    return (field->storage == STORAGE_UNSIGNED && field->width == 8 && whole == (uint64_t)whole) ||
           refuse_number(vm, field, text);
}

// The STRING or BYTES that stands for a value of another type. Fails and returns ABSENT if none
// does.
static Value stand_in(Vm *vm, const Field *field, Value value) {
    bool is_finite =
        is_long(value) || is_big_decimal(value) || (is_double(value) && isfinite(value.real));
    if (is_finite && field->type == TYPE_BIGDECIMAL) {
        return vm_convert(vm, "TOSTRING", value);
    }
    if (is_series(value) && (field->type == TYPE_BYTES || field->type == type_of(value))) {
        return wrapper_new(vm, value.series, WRAP_GZIP);
    }
    refuse(vm, field, value);
    return ABSENT;
}

INLINE bool add_bytes(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    bool as_it_is = type_of(value) == field->type && (is_string(value) || is_bytes(value));
    OWNED Value made = as_it_is ? NULL_VALUE : stand_in(vm, field, value);
    Value bytes = as_it_is ? value : made;
    if (is_absent(bytes) || (is_string(bytes) && !require_utf8(vm, bytes))) {
        return false;
    }
    Buffer *data = buffer_of(array, DATA);
    char *room = buffer_room(data, size_of(bytes));
    if (room) {
        data->size += size_of(bytes);
        copy_by_words(room, bytes.bytes, size_of(bytes));
    }
    return add_offset(vm, field, array);
}

static bool add_any_value(Vm *vm, const Field *field, ArrowArray *array, Value value);

// The usual ones need no call.
INLINE bool add_value(Vm *vm, const Field *field, ArrowArray *array, Value value) {
    const Builder *builder = array->private_data;
    if (UNLIKELY(type_of(value) != builder->usual_type)) {
        return add_any_value(vm, field, array, value);
    }
    array->length++;
    if (is_string(value)) {
        return add_bytes(vm, field, array, value);
    }
    add_number(array, value.integer, sizeof value.integer);
    return true;
}

INLINE bool add_list(Vm *vm, const Field *field, const ArrowArray *array, const List *list) {
    bool ok = true;
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = add_value(vm, field->children, array->children[0], list->items[i]);
    }
    return ok && add_offset(vm, field, array);
}

static bool add_map(Vm *vm, const Field *field, const ArrowArray *array, const Map *map) {
    const Field *fields = field->children->children;
    ArrowArray *entries = array->children[0];
    FOR_ENTRIES (entry, map) {
        if (!add_value(vm, &fields[0], entries->children[0], entry->key) ||
            !add_value(vm, &fields[1], entries->children[1], entry->value)) {
            return false;
        }
        entries->length++;
    }
    return add_offset(vm, field, array);
}

static bool add_by_position(Vm *vm, const Field *field, const ArrowArray *array, const List *list) {
    bool ok = list->size == field->child_count ||
              fail(vm, "cannot take a LIST of %" PRIu32 " items where it holds %zu", list->size,
                   field->child_count);
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = add_value(vm, &field->children[i], array->children[i], list->items[i]);
    }
    return ok;
}

static COLD bool refuse_unknown_key(Vm *vm, const Field *field, const Map *map) {
    FOR_ENTRIES (entry, map) {
        bool known = false;
        for (size_t i = 0; i < field->child_count; i++) {
            known |= key_matches(entry->key, field->children[i].name);
        }
        if (!known && is_string(entry->key)) {
            return fail(vm, "has no field for '%.*s'", SHOWN(entry->key));
        }
    }
    return fail(vm, "needs a MAP whose keys are the names of its fields");
}

static bool add_by_name(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    OWNED Value members = is_map(value) ? share(value) : series_to_struct(value.series);
    size_t found = 0;
    for (size_t i = 0; !is_absent(members) && i < field->child_count; i++) {
        const Field *child = &field->children[i];
        const Value *member = map_find_again(members.map, child->name, found);
        if (!member && !child->optional && is_map(value)) {
            return fail(vm, "needs a MAP that has '%.*s'", SHOWN(child->name));
        }
        if (member && child->optional && is_null(*member)) {
            return fail(vm, "cannot tell a NULL as '%.*s' from none at all", SHOWN(child->name));
        }
        if (!add_value(vm, child, array->children[i], member ? *member : NULL_VALUE)) {
            return false;
        }
        found += member != NULL;
    }
    return !is_absent(members) &&
           (found == members.map->size || refuse_unknown_key(vm, field, members.map));
}

static bool add_rarer(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    Type type = type_of(value);
    if (!vm_may_descend(vm, 0)) {
        return false;
    }
    if (field->storage == STORAGE_DECIMAL && (is_number(value) || type == TYPE_BIGDECIMAL)) {
        return add_decimal(vm, field, array, value);
    }
    if (field->storage == STORAGE_LIST && is_list(value)) {
        return add_list(vm, field, array, value.list);
    }
    if (field->storage == STORAGE_LIST && type == TYPE_SET) {
        OWNED Value members = map_keys(value.map);
        return !is_absent(members) && add_list(vm, field, array, members.list);
    }
    if (field->storage == STORAGE_MAP && is_map(value)) {
        return add_map(vm, field, array, value.map);
    }
    if (field->storage == STORAGE_STRUCT) {
        if (is_list(value) && (field->type == TYPE_LIST || field->type == TYPE_MAP)) {
            return add_by_position(vm, field, array, value.list);
        }
        if (type == field->type || (is_series(value) && field->type == TYPE_MAP)) {
            return add_by_name(vm, field, array, value);
        }
    }
    return refuse(vm, field, value);
}

INLINE bool add_present(Vm *vm, const Field *field, const ArrowArray *array, Value value) {
    switch (field->storage) {
    case STORAGE_BOOLEAN:
        set_bit(buffer_of(array, ITEMS), array->length, value.integer);
        return is_boolean(value) || refuse(vm, field, value);
    case STORAGE_SIGNED:
    case STORAGE_UNSIGNED:
        return is_number(value)        ? add_integer(vm, field, array, value)
               : is_big_decimal(value) ? add_whole_decimal(vm, field, array, value)
                                       : refuse(vm, field, value);
    case STORAGE_FLOAT:
        return is_number(value) ? add_float(vm, field, array, value) : refuse(vm, field, value);
    case STORAGE_BYTES:
        return add_bytes(vm, field, array, value);
    default:
        return add_rarer(vm, field, array, value);
    }
}

static bool add_any_value(Vm *vm, const Field *field, ArrowArray *array, Value value) {
    if (is_null(value)) {
        add_null(field, array);
        return field->nullable || fail(vm, "cannot take a NULL as '%.*s'", SHOWN(field->name));
    }
    if (!add_present(vm, field, array, value)) {
        return false;
    }
    if (array->null_count > 0) {
        set_bit(buffer_of(array, VALIDITY), array->length, true);
    }
    array->length++;
    return true;
}

// Where the cells of one column go. With no field, they are left out.
typedef struct Target {
    const Field *field;
    ArrowArray *array;
} Target;

INLINE bool add_cell(Table *table, Value cell, void *targets) {
    Target target = ((const Target *)targets)[table->column];
    return !target.field || add_value(table->vm, target.field, target.array, cell);
}

// Copies the bits of a table's only column, if they are all that it needs.
static bool add_lone_numbers(const Table *table, const Field *field, ArrowArray *array) {
    const Value *cells = table_lone_cells(table);
    size_t count = batch_size(table->batch);
    bool fits = cells && field_is_plain(field) && field->type == type_of(cells[0]);
    Buffer *items = buffer_of(array, ITEMS);
    char *room = fits && are_alike_numbers(cells, count) ? buffer_room(items, 8 * count) : NULL;
    if (!room) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        memcpy(room + 8 * i, &cells[2 * i].integer, 8);
    }
    items->size += 8 * count;
    array->length = (int64_t)count;
    return true;
}

bool table_to_arrow(Table *table, const ArrowSchema *schema, ArrowArray *array) {
    OWNED_FIELD Field row = {0};
    SCRATCH Target *targets = allocate(table->names->size, sizeof(Target));
    if (!targets || !field_open(table->vm, &row, schema) || !array_open(table->vm, &row, array)) {
        return false;
    }
    size_t found = 0;
    for (size_t i = 0; i < table->names->size; i++) {
        targets[i] = (Target){0};
        if (found < row.child_count &&
            string_equal(row.children[found].name, table->names->items[i])) {
            const Field *field = &row.children[found];
            targets[i] = (Target){field, array->children[found]};
            buffer_room(buffer_of(targets[i].array, ITEMS),
                        (batch_size(table->batch) + 1) * field->width);
            found++;
        }
    }
    if (row.storage != STORAGE_STRUCT || found < row.child_count) {
        return fail(table->vm, "the fields of the schema must be columns, in their order");
    }
    array->length = (int64_t)batch_size(table->batch);
    bool is_filled = table->names->size == 0 ||
                     (found == 1 && add_lone_numbers(table, row.children, array->children[0]));
    return (is_filled || table_visit(table, add_cell, targets)) && array_close(array);
}
