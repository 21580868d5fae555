#include "table/arrow/source.h"

#include "job/columns.h"
#include "library/library.h"
#include "library/numbers/decimals.h"
#include "library/serial/wrapper.h"
#include "table/arrow/series_struct.h"
#include "table/row_lists.h"
#include "value/scan.h"

// The values of a column's dictionary, where each is used often enough to be read only once.
typedef struct Dictionary {
    bool is_read;
    Buffer entries; // strings; none if it is not worth it
    Buffer text;    // of which they are views
} Dictionary;

typedef struct ArrowSource {
    Source source;
    ArrowSchema schema;
    ArrowArray array;
    RowOptions options;
    Field row; // opened by the first read, which tells the time units
    int64_t given;
    Dictionary *dictionaries; // one for each column, once they are read as columns
} ArrowSource;

// Here `at` is a place in an array's buffers: an index plus the array's offset. Whatever returns
// ABSENT has failed, with a message that reads on from the name of the column.

INLINE bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at >> 3] >> (at & 7) & 1;
}

INLINE int64_t signed_at(const void *numbers, size_t width, int64_t at) {
    const char *bytes = (const char *)numbers + (size_t)at * width;
    int64_t number = 0;
    if (LIKELY(width == 8)) {
        return (int64_t)load64(bytes);
    }
    if (width == 4) {
        int32_t half;
        memcpy(&half, bytes, sizeof half);
        return half;
    }
    memcpy((char *)&number + 8 - width, bytes, width);
    return number >> (64 - 8 * width);
}

static Value read_unsigned(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    uint64_t number = (uint64_t)signed_at(array->buffers[1], field->width, at);
    number = field->width < 8 ? low_bytes(number, field->width) : number;
    if (number > INT64_MAX) {
        vm_record_error(vm, "holds %" PRIu64 ", which is too large for a LONG", number);
        return ABSENT;
    }
    return long_value((int64_t)number);
}

static Value to_ticks(Vm *vm, const Field *field, int64_t time) {
    int64_t ticks, rest = time % field->units_per_tick;
    if (__builtin_mul_overflow(time / field->units_per_tick - (rest < 0), field->ticks_per_unit,
                               &ticks)) {
        vm_record_error(vm, "holds a time that is out of the range of ticks");
        return ABSENT;
    }
    if (rest != 0 && vm->settings.strict) {
        vm_record_error(vm, "holds a time between two ticks: give finer timeunits, or "
                            "strict=False to round it down");
        return ABSENT;
    }
    return long_value(ticks);
}

static double narrow_float(size_t width, uint32_t bits) {
    if (width == 4) {
        float number;
        memcpy(&number, &bits, sizeof number);
        return number;
    }
    int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    double magnitude = exponent == 0     ? ldexp(fraction, -24)
                       : exponent < 0x1F ? ldexp(fraction + 0x400, exponent - 25)
                       : fraction        ? NAN
                                         : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

static Value read_decimal(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    const void *numbers = array->buffers[1];
    __uint128_t bits = field->width < 16 ? (__uint128_t)signed_at(numbers, field->width, at)
                                         : (__uint128_t)signed_at(numbers, 8, 2 * at + 1) << 64 |
                                               (uint64_t)signed_at(numbers, 8, 2 * at);
    ShortDecimal number = {(Unscaled)bits, field->scale};
    if (LIKELY(is_short(number))) {
        return big_decimal_new(vm, number);
    }
    bool negative = bits >> 127;
    __uint128_t magnitude = negative ? -bits : bits;
    const uint64_t half = 10000000000000000000U;
    OWNED_BUFFER Buffer digits = {0};
    buffer_printf(&digits, "%s%" PRIu64 "%019" PRIu64 "E%d", negative ? "-" : "",
                  (uint64_t)(magnitude / half), (uint64_t)(magnitude % half), -field->scale);
    return digits.failed ? ABSENT : big_decimal_from_text(vm, (Text){digits.bytes, digits.size});
}

// `room` is how many bytes may be read after them. Without enough, a string cannot be a view.
INLINE Value text_value(Vm *vm, const char *bytes, size_t size, int64_t room) {
    bool slack = room >= READ_SLACK;
    bool ascii = slack && size <= 2 * VECTOR_WIDTH ? is_short_ascii(bytes, size)
                                                   : bytes_are_ascii(bytes, size);
    if (UNLIKELY(!ascii) && utf8_valid_prefix(bytes, size) < size) {
        if (!vm->settings.strict) {
            return string_decode(vm->heap, bytes, size);
        }
        vm_record_error(vm, "holds a string that is not UTF-8");
        return ABSENT;
    }
    return slack && size <= MAX_STRING_SIZE ? string_view(bytes, size, ascii)
                                            : string_new(vm->heap, bytes, size);
}

static Value json_value(Vm *vm, const char *bytes, size_t size) {
    OWNED Value text = string_decode(vm->heap, bytes, size);
    return is_absent(text) ? ABSENT : vm_convert(vm, "JSON->", text);
}

INLINE Value bytes_value(Vm *vm, const Field *field, const char *bytes, size_t size, int64_t room) {
    if (LIKELY(field->type == TYPE_STRING)) {
        return UNLIKELY(field->is_json) ? json_value(vm, bytes, size)
                                        : text_value(vm, bytes, size, room);
    }
    if (field->type == TYPE_BYTES) {
        return bytes_new(vm->heap, bytes, size);
    }
    if (field->type == TYPE_BIGDECIMAL) {
        return big_decimal_from_text(vm, (Text){bytes, size});
    }
    OWNED Value wrapper = bytes_new(vm->heap, bytes, size);
    return is_absent(wrapper) ? ABSENT : wrapper_open(vm, wrapper, field->type);
}

INLINE Value read_bytes(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    const void *offsets = array->buffers[1];
    int64_t start = signed_at(offsets, field->width, at),
            end = signed_at(offsets, field->width, at + 1),
            limit = signed_at(offsets, field->width, array->offset + array->length);
    const char *bytes = array->buffers[2];
    return bytes_value(vm, field, bytes ? bytes + start : "", (size_t)(end - start), limit - end);
}

// A view is a size, then up to 12 bytes, or else a prefix, a buffer's number and an offset in it.
static Value read_view(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    const char *view = (const char *)array->buffers[1] + 16 * at;
    int64_t size = signed_at(view, 4, 0);
    if (size <= 12) {
        return bytes_value(vm, field, view + 4, (size_t)size,
                           16 * (array->offset + array->length - at - 1));
    }
    int64_t buffer = signed_at(view, 4, 2), start = signed_at(view, 4, 3),
            limit = signed_at(array->buffers[array->n_buffers - 1], 8, buffer);
    return bytes_value(vm, field, (const char *)array->buffers[2 + buffer] + start, (size_t)size,
                       limit - start - size);
}

static Value read_value(Vm *vm, const Field *field, const ArrowArray *array, int64_t index);

static Value read_list(Vm *vm, const Field *field, const ArrowArray *array, int64_t start,
                       int64_t end) {
    bool is_set = field->type == TYPE_SET;
    OWNED Value list =
        list_new_typed(vm->heap, is_set ? TYPE_LIST : field->type, (size_t)(end - start));
    for (int64_t i = start; !is_absent(list) && i < end; i++) {
        if (!list_push_fresh(list.list, read_value(vm, field->children, array->children[0], i))) {
            return ABSENT;
        }
    }
    return is_set && !is_absent(list) ? set_of(vm->heap, list.list->items, list.list->size)
                                      : take(&list);
}

static Value read_map(Vm *vm, const Field *field, const ArrowArray *array, int64_t start,
                      int64_t end) {
    const Field *fields = field->children->children;
    const ArrowArray *entries = array->children[0];
    OWNED Value map = map_new(vm->heap, (size_t)(end - start));
    for (int64_t i = entries->offset + start; !is_absent(map) && i < entries->offset + end; i++) {
        Value key = read_value(vm, &fields[0], entries->children[0], i);
        if (is_absent(key) ||
            !put_read_entry(vm, map.map, key,
                            read_value(vm, &fields[1], entries->children[1], i))) {
            return ABSENT;
        }
    }
    return take(&map);
}

static Value read_struct(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    bool as_list = field->type == TYPE_LIST;
    OWNED Value members =
        as_list ? list_new(vm->heap, field->child_count) : map_new(vm->heap, field->child_count);
    for (size_t i = 0; !is_absent(members) && i < field->child_count; i++) {
        const Field *child = &field->children[i];
        Value member = read_value(vm, child, array->children[i], at);
        if (!(as_list ? list_push_fresh(members.list, member)
                      : (child->optional && is_null(member)) ||
                            map_put_fresh(members.map, child->name, member))) {
            return ABSENT;
        }
    }
    bool is_plain = as_list || field->type == TYPE_MAP || is_absent(members);
    return is_plain ? take(&members) : series_from_struct(vm, members.map, field->type);
}

static Value read_rarer(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    int64_t width = (int64_t)field->width;
    switch (field->storage) {
    case STORAGE_UNSIGNED:
        return read_unsigned(vm, field, array, at);
    case STORAGE_DECIMAL:
        return read_decimal(vm, field, array, at);
    case STORAGE_VIEWED_BYTES:
        return read_view(vm, field, array, at);
    case STORAGE_FIXED_BYTES:
        return bytes_value(vm, field, width ? (const char *)array->buffers[1] + at * width : "",
                           field->width, 0);
    case STORAGE_FIXED_LIST:
        return read_list(vm, field, array, at * width, (at + 1) * width);
    case STORAGE_STRUCT:
        return read_struct(vm, field, array, at);
    default:
        return (field->storage == STORAGE_MAP ? read_map : read_list)(
            vm, field, array, signed_at(array->buffers[1], field->width, at),
            signed_at(array->buffers[1], field->width, at + 1));
    }
}

static Value look_up(Vm *vm, const Field *field, const ArrowArray *array, int64_t at) {
    uint64_t index = (uint64_t)signed_at(array->buffers[1], field->width, at);
    index = field->width < 8 ? low_bytes(index, field->width) : index;
    if (index >= (uint64_t)array->dictionary->length) {
        vm_record_error(vm, "holds an index that is outside its dictionary");
        return ABSENT;
    }
    return read_value(vm, field->dictionary, array->dictionary, (int64_t)index);
}

INLINE Value read_inline(Vm *vm, const Field *field, const ArrowArray *array, int64_t index) {
    int64_t at = array->offset + index, bits;
    if (field->storage == STORAGE_NULL ||
        (array->null_count != 0 && array->buffers[0] && !bit_at(array->buffers[0], at))) {
        return NULL_VALUE;
    }
    if (field->dictionary) {
        return look_up(vm, field, array, at);
    }
    switch (field->storage) {
    case STORAGE_BOOLEAN:
        return boolean_value(bit_at(array->buffers[1], at));
    case STORAGE_SIGNED:
        bits = signed_at(array->buffers[1], field->width, at);
        return field->ticks_per_unit == field->units_per_tick ? long_value(bits)
                                                              : to_ticks(vm, field, bits);
    case STORAGE_FLOAT:
        bits = signed_at(array->buffers[1], field->width, at);
        return double_value(field->width == 8 ? double_from_bits((uint64_t)bits)
                                              : narrow_float(field->width, (uint32_t)bits));
    case STORAGE_BYTES:
        return read_bytes(vm, field, array, at);
    default:
        return read_rarer(vm, field, array, at);
    }
}

static Value read_value(Vm *vm, const Field *field, const ArrowArray *array, int64_t index) {
    return read_inline(vm, field, array, index);
}

static COLD void name_cell(Vm *vm, const Field *column, int64_t row) {
    if (vm->failure.signal == SIGNAL_ERROR) {
        OWNED Value cause = share(vm->failure.message);
        vm_record_error(vm, "the column '%.*s' of row %" PRId64 " %.*s", SHOWN(column->name), row,
                        SHOWN(cause));
    }
}

// The names of the columns differ, so they need no search.
INLINE Value read_row(const ArrowSource *rows, Vm *vm, bool as_list) {
    size_t count = rows->row.child_count;
    OWNED Value row = as_list ? list_new(vm->heap, count) : map_new_record(vm->heap, count);
    for (size_t i = rows->options.has_keys; !is_absent(row) && i < count; i++) {
        const Field *column = &rows->row.children[i];
        Value cell =
            read_inline(vm, column, rows->array.children[i], rows->array.offset + rows->given);
        if (!(as_list ? list_push_fresh(row.list, cell)
                      : map_append_inline(row.map, column->name, cell))) {
            name_cell(vm, column, rows->options.first_row + rows->given);
            return ABSENT;
        }
    }
    return take(&row);
}

static Value read_key(const ArrowSource *rows, Vm *vm) {
    int64_t number = rows->options.first_row + rows->given;
    if (LIKELY(!rows->options.has_keys)) {
        return long_value(number);
    }
    const Field *column = rows->row.children;
    Value key = read_value(vm, column, rows->array.children[0], rows->array.offset + rows->given);
    if (is_absent(key)) {
        name_cell(vm, column, number);
    }
    return key;
}

// A column at a time

// Those of the next rows, if they are the bits of LONGs or of DOUBLEs.
static const char *plain_payloads(const ArrowSource *rows, size_t column) {
    const ArrowArray *array = rows->array.children[column];
    return field_is_plain(&rows->row.children[column]) && array->null_count == 0
               ? (const char *)array->buffers[1] +
                     8 * (array->offset + rows->array.offset + rows->given)
               : NULL;
}

// Appends a cell to each row. False if one cannot be read.
static bool fill_column(const ArrowSource *rows, Vm *vm, size_t column, const Record *records,
                        size_t count) {
    const Field *field = &rows->row.children[column];
    const ArrowArray *array = rows->array.children[column];
    int64_t first = rows->array.offset + rows->given;
    const char *bits = plain_payloads(rows, column);
    if (bits) {
        uint64_t tag = field->type;
        for (size_t i = 0; i < count; i++) {
            List *row = records[i].value.list;
            row->items[column] = (Value){.tag = tag, .integer = (int64_t)load64(bits + 8 * i)};
            row->size++;
        }
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (!list_push_fresh(records[i].value.list,
                             read_inline(vm, field, array, first + (int64_t)i))) {
            return false;
        }
    }
    return true;
}

// For rows that are LISTs, keyed by their numbers. False, having given none, if any is at fault.
static bool fill_rows(const ArrowSource *rows, Vm *vm, Record *records, size_t count) {
    size_t width = rows->row.child_count, made = 0;
    int64_t first = rows->options.first_row + rows->given;
    Value *kept = kept_lists(vm, count);
    for (; kept && made < count; made++) {
        Value row = empty_list(vm, &kept[made], width);
        if (UNLIKELY(is_absent(row))) {
            break;
        }
        records[made] = (Record){long_value(first + (int64_t)made), row};
    }
    bool ok = made == count;
    for (size_t column = 0; ok && column < width; column++) {
        ok = fill_column(rows, vm, column, records, count);
    }
    while (!ok && made > 0) {
        release(records[--made].value);
    }
    return ok;
}

static bool open_fields(ArrowSource *rows, Vm *vm) {
    if (is_absent(rows->row.name) && !field_open(vm, &rows->row, &rows->schema)) {
        rows->given = rows->array.length;
        return false;
    }
    return true;
}

static bool read_rows(Source *source, Vm *vm, Record *records, size_t *count) {
    ArrowSource *rows = (ArrowSource *)source;
    if (!open_fields(rows, vm)) {
        return false;
    }
    size_t wanted = MIN(*count, (size_t)(rows->array.length - rows->given)), given = 0;
    if (rows->options.as_lists && !rows->options.has_keys) {
        given = fill_rows(rows, vm, records, wanted) ? wanted : 0;
        rows->given += (int64_t)given;
        failure_clear(&vm->failure); // which is met again below, in its place
    }
    for (; given < wanted; given++, rows->given++) {
        Value row = rows->options.as_lists ? read_row(rows, vm, true) : read_row(rows, vm, false);
        Value key = is_absent(row) ? ABSENT : read_key(rows, vm);
        if (UNLIKELY(is_absent(key))) {
            release(row);
            if (given == 0) {
                return false;
            }
            failure_clear(&vm->failure); // the next call comes to this row again
            break;
        }
        records[given] = (Record){key, row};
    }
    *count = given;
    source->covered = given == 0 ? rows->options.size : 0;
    return true;
}

// As columns

// The entries stay empty unless all are good strings.
static void read_dictionary(Vm *vm, const Field *field, const ArrowArray *array,
                            Dictionary *dictionary) {
    Buffer *entries = &dictionary->entries, *text = &dictionary->text;
    for (int64_t i = 0; i < array->length; i++) {
        OWNED Value entry = read_value(vm, field, array, i);
        if (!is_string(entry)) {
            failure_clear(&vm->failure); // which is met again if a row has that entry
            entries->size = 0;
            return;
        }
        Value view = string_view(NULL, size_of(entry), is_ascii(entry));
        buffer_add(entries, &view, sizeof view);
        buffer_add(text, entry.bytes, size_of(entry));
    }
    entries->size = entries->failed || text->failed ? 0 : entries->size;
    const char *bytes = text->bytes;
    for (size_t i = 0; i < entries->size / sizeof(Value); i++) {
        Value *view = (Value *)entries->bytes + i;
        view->bytes = bytes;
        bytes += size_of(*view);
    }
}

static bool give_indices(const ArrowSource *rows, Vm *vm, size_t column, size_t count,
                         SourceColumn *given) {
    enum { LEAST_USES = 2 };
    const Field *field = &rows->row.children[column];
    const ArrowArray *array = rows->array.children[column];
    if (!field->dictionary || field->width != sizeof(uint32_t) || array->null_count != 0 ||
        array->dictionary->length * LEAST_USES > rows->array.length) {
        return false;
    }
    Dictionary *dictionary = &rows->dictionaries[column];
    if (!dictionary->is_read) {
        dictionary->is_read = true;
        read_dictionary(vm, field->dictionary, array->dictionary, dictionary);
    }
    const uint32_t *indices =
        (const uint32_t *)array->buffers[1] + array->offset + rows->array.offset + rows->given;
    uint32_t size = (uint32_t)(dictionary->entries.size / sizeof(Value));
    uint32_t outside = (uintptr_t)indices % sizeof *indices != 0;
    for (size_t i = 0, checked = outside ? 0 : count; i < checked; i++) {
        outside |= indices[i] >= size;
    }
    if (!outside) {
        given->values = (const Value *)dictionary->entries.bytes;
        given->indices = indices;
        given->dictionary_size = size;
    }
    return !outside;
}

// Returns how many of its next `count` cells are good.
static size_t give_column(const ArrowSource *rows, Vm *vm, size_t column, size_t count,
                          SourceColumn *given) {
    const Field *field = &rows->row.children[column];
    given->tag = field->type;
    if ((given->payloads = plain_payloads(rows, column)) ||
        give_indices(rows, vm, column, count, given)) {
        return count;
    }
    const ArrowArray *array = rows->array.children[column];
    int64_t first = rows->array.offset + rows->given;
    uint64_t tags = 0;
    size_t done = 0;
    for (Value *room = given->room; done < count; done++) {
        Value cell = read_inline(vm, field, array, first + (int64_t)done);
        if (UNLIKELY(is_absent(cell))) {
            failure_clear(&vm->failure); // read_rows comes to it again
            break;
        }
        tags |= room[done].tag = cell.tag;
        room[done].integer = cell.integer;
    }
    given->values = given->room;
    given->stride = 1;
    given->owned = tags & TAG_COUNTED ? done : 0;
    return done;
}

static bool read_columns(Source *source, Vm *vm, ColumnBlock *block) {
    ArrowSource *rows = (ArrowSource *)source;
    if (!open_fields(rows, vm)) {
        return false;
    }
    size_t count = MIN(block->most, (size_t)(rows->array.length - rows->given));
    if (count == 0 || block->width != rows->row.child_count) {
        return true;
    }
    if (!rows->dictionaries &&
        !(rows->dictionaries = calloc(block->width + 1, sizeof(Dictionary)))) {
        return false;
    }
    for (size_t i = 0; i < block->width; i++) {
        count = give_column(rows, vm, i, count, &block->columns[i]);
    }
    block->count = count;
    block->first_key = rows->options.first_row + rows->given;
    rows->given += (int64_t)count;
    return true;
}

static void free_rows(Source *source) {
    ArrowSource *rows = (ArrowSource *)source;
    for (size_t i = 0; rows->dictionaries && i < rows->row.child_count; i++) {
        buffer_free(&rows->dictionaries[i].entries);
        buffer_free(&rows->dictionaries[i].text);
    }
    free(rows->dictionaries);
    field_free(&rows->row);
    rows->schema.release(&rows->schema);
    rows->array.release(&rows->array);
    free(rows);
}

Source *arrow_source_new(ArrowSchema *schema, ArrowArray *array, RowOptions options) {
    ArrowSource *rows = malloc(sizeof *rows);
    if (rows) {
        *rows = (ArrowSource){.source = {.read = read_rows, .free = free_rows},
                              .schema = *schema,
                              .array = *array,
                              .options = options};
        rows->source.read_columns = options.as_lists && !options.has_keys ? read_columns : NULL;
        schema->release = NULL;
        array->release = NULL;
    }
    return (Source *)rows;
}
