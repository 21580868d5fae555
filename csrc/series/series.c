#include "series/series.h"

#include "series/growth.h"
#include "series/tick_index.h"
#include "value/huge_pages.h"
#include "value/list.h"

static void finalize(Native *native) {
    Series *series = (Series *)native;
    for (size_t i = 0; i < COUNT_OF(series->columns); i++) {
        column_release(series->columns[i]);
    }
    column_release(series->text);
    series_forget_ticks(series);
    release(series->name);
    release(series->labels);
    release(series->attributes);
}

static Value copy(Heap *heap, Value value);

static const NativeClass series_class = {.finalize = finalize, .copy = copy};

// Takes the three values.
static Value assemble(Heap *heap, Type type, Value name, Value labels, Value attributes) {
    bool complete = !is_absent(name) && !is_absent(labels) && !is_absent(attributes);
    Series *series = complete ? native_new(heap, type, sizeof(Series)) : NULL;
    if (!series) {
        release(name);
        release(labels);
        release(attributes);
        return ABSENT;
    }
    clear_quickly(series, offsetof(Series, name));
    series->native.class = &series_class;
    series->name = name;
    series->labels = labels;
    series->attributes = attributes;
    return object_value(series);
}

Value series_new(Heap *heap, Type type) {
    return assemble(heap, type, string_new(heap, "", 0), map_shared_empty(heap),
                    map_shared_empty(heap));
}

Value series_named(Heap *heap, Type type, Value name, Value labels) {
    return assemble(heap, type, share(name), share(labels), map_shared_empty(heap));
}

Value series_like(const Series *model, Type type) {
    Value like = assemble(heap_of(model), type, share(model->name), share(model->labels),
                          share(model->attributes));
    if (is_gts(like)) {
        like.series->buckets = model->buckets;
    }
    return like;
}

void series_copy_metadata(Series *series, const Series *model) {
    assign(&series->name, share(model->name));
    assign(&series->labels, share(model->labels));
    assign(&series->attributes, share(model->attributes));
}

// Gives `empty` the points of `source`, and returns it.
static Value share_points(Value empty, Series *source) {
    if (is_absent(empty)) {
        return ABSENT;
    }
    if (source->room > 0) { // else leave the source untouched, as another thread may be copying it
        source->room = 0;
    }
    Series *series = empty.series;
    for (size_t i = 0; i < COUNT_OF(series->columns); i++) {
        series->columns[i] = column_share(source->columns[i]);
    }
    series->text = column_share(source->text);
    series->text_size = source->text_size;
    series->size = source->size;
    series->type = source->type;
    series->ascending = source->ascending;
    series->reversed = source->reversed;
    series->buckets = source->buckets;
    return empty;
}

Value series_clone(Series *series) {
    return share_points(series_like(series, header_of(series)->type), series);
}

Value series_with_new_values(Series *gts, Type type) {
    OWNED Value clone = series_clone(gts);
    if (is_absent(clone)) {
        return ABSENT;
    }
    Series *series = clone.series;
    column_release(series->values);
    column_release(series->text);
    series->values = column_own(NULL, 0, series->size * sizeof(Cell));
    series->text = NULL;
    series->text_size = 0;
    series->type = type;
    return series->values ? take(&clone) : ABSENT;
}

static Value copy_map(Heap *heap, Value map) {
    return map.map->size == 0 ? map_shared_empty(heap) : value_copy(heap, map);
}

void series_trim(Series *series) {
    if (series->room > series->size) {
        for (size_t i = 0; i < COUNT_OF(series->columns); i++) {
            series->columns[i] = column_trim(series->columns[i], series->size * sizeof(Cell));
        }
        series->room = series->size;
    }
}

static Value copy(Heap *heap, Value value) {
    Series *source = value.series;
    series_trim(source); // a series that leaves its interpreter has usually stopped growing
    heap->copied_outside += 2 * source->size * sizeof(Cell) + source->text_size;
    return share_points(assemble(heap, type_of(value), view_copy(heap, source->name),
                                 copy_map(heap, source->labels),
                                 copy_map(heap, source->attributes)),
                        source);
}

static bool reserve_column(Series *series, int64_t **column, size_t capacity, int64_t missing) {
    int64_t *owned = column_own(*column, series->size * sizeof(Cell), capacity * sizeof(Cell));
    for (size_t i = 0; owned && !*column && i < series->size; i++) {
        owned[i] = missing;
    }
    *column = owned ? owned : *column;
    return owned;
}

static bool own_columns(Series *series, size_t capacity, bool located, bool elevated) {
    capacity = MAX(capacity, MAX(series->size, series->room));
    located |= series->locations != NULL;
    elevated |= series->elevations != NULL;
    bool typed = header_of(series)->type == TYPE_ENCODER;
    if (capacity > MAX_SERIES_SIZE || !reserve_column(series, &series->ticks, capacity, 0) ||
        !reserve_column(series, &series->columns[1], capacity, 0) ||
        (located && !reserve_column(series, &series->locations, capacity, NO_LOCATION)) ||
        (elevated && !reserve_column(series, &series->elevations, capacity, NO_ELEVATION)) ||
        (typed && !reserve_column(series, &series->types, capacity, 0))) {
        return false;
    }
    series->room = capacity;
    return true;
}

bool series_reserve(Series *series, size_t capacity, bool located, bool elevated) {
    series_forget_ticks(series);
    return own_columns(series, capacity, located, elevated);
}

void series_truncate(Series *series, size_t size) {
    series_forget_ticks(series);
    series->size = size;
    series->ascending = MIN(series->ascending, size);
}

// As series_reserve, but with room to spare when it has to grow, and quick when it does not.
static bool make_room(Series *series, size_t size, bool located, bool elevated) {
    if (size <= series->room && (!located || series->locations) &&
        (!elevated || series->elevations)) {
        return true;
    }
    // A series forgets its room when it is cloned, though its columns keep it.
    size_t had = series->ticks ? column_header(series->ticks)->capacity / sizeof(Cell) : 0;
    if (series->room == 0 && size <= had && column_is_unshared(series->ticks)) {
        return own_columns(series, had, located, elevated);
    }
    bool grows = size > MAX(series->room, series->size);
    return own_columns(series, grows ? series_grown_capacity(series, size) : size, located,
                       elevated);
}

Value series_value(const Series *series, size_t index) {
    Type type = series_type_at(series, index);
    if (type != TYPE_STRING && type != TYPE_BYTES) {
        return (Value){.tag = type, .integer = series->values[index].integer};
    }
    Text text = series_text(series, index);
    return type == TYPE_STRING ? string_new(heap_of(series), text.bytes, text.size)
                               : bytes_new(heap_of(series), text.bytes, text.size);
}

Value series_point_list(const Series *series, size_t index) {
    Coordinates place = location_coordinates(series_location(series, index));
    OWNED Value value = series_value(series, index);
    Value items[] = {long_value(series->ticks[index]), double_value(place.latitude),
                     double_value(place.longitude),
                     elevation_value(series_elevation(series, index)), value};
    return list_of(heap_of(series), items, COUNT_OF(items));
}

Value series_point_list_at_tick(Series *series, int64_t tick) {
    if (!series_sort(series, false)) {
        return ABSENT;
    }
    size_t index = series_bisect(series, tick);
    Value nan = double_value(NAN), blank[] = {nan, nan, nan, nan, NULL_VALUE};
    return index < series->size ? series_point_list(series, index)
                                : list_of(heap_of(series), blank, COUNT_OF(blank));
}

static bool store_text(Series *series, const char *bytes, size_t size, Cell *cell) {
    size_t end = series->text_size + 4 + size;
    size_t capacity = series->text ? column_header(series->text)->capacity : 0;
    char *text = column_own(series->text, series->text_size,
                            end + READ_SLACK <= capacity ? capacity : 2 * end + READ_SLACK);
    if (!text) {
        return false;
    }
    memcpy(text + series->text_size, &(uint32_t){(uint32_t)size}, 4);
    if (size > 0) {
        memcpy(text + series->text_size + 4, bytes, size);
    }
    cell->integer = (int64_t)series->text_size;
    series->text = text;
    series->text_size = end;
    return true;
}

static bool store_as_string(Series *series, Value value, Cell *cell) {
    OWNED_BUFFER Buffer text = {0};
    if (is_bytes(value)) { // as ISO 8859-1
        for (size_t i = 0; i < size_of(value); i++) {
            buffer_add_code_point(&text, (unsigned char)value.bytes[i]);
        }
    } else if (is_boolean(value)) {
        buffer_add_byte(&text, value.integer ? 'T' : 'F');
    } else {
        buffer_add_scalar(&text, value);
    }
    return !text.failed && store_text(series, text.bytes, text.size, cell);
}

// The number that a GTS of `type` reads in a value.
static Value number_in(Value value, Type type) {
    if (!is_string(value) && !is_bytes(value)) {
        return boolean_as_long(value);
    }
    int64_t integer;
    double real;
    if (type == TYPE_LONG && parse_long(value.bytes, size_of(value), 10, &integer)) {
        return long_value(integer);
    }
    return parse_double(value.bytes, size_of(value), &real) ? double_value(real) : long_value(0);
}

static bool make_cell(Series *series, Type type, Value value, Cell *cell) {
    bool textual = is_string(value) || is_bytes(value);
    if (type == type_of(value) && textual) {
        return store_text(series, value.bytes, size_of(value), cell);
    }
    if (type == type_of(value)) {
        cell->integer = value.integer;
        return true;
    }
    if (type == TYPE_STRING) {
        return store_as_string(series, value, cell);
    }
    if (type == TYPE_DOUBLE) {
        cell->real = as_double(number_in(value, type));
    } else if (type == TYPE_LONG) {
        cell->integer = as_long(number_in(value, type));
    } else {
        cell->integer = textual ? size_of(value) > 0 : as_double(number_in(value, type)) != 0;
    }
    return true;
}

bool series_set(Series *series, size_t index, Point point) {
    size_t size = MAX(series->size, index + 1);
    if (is_absent(point.value) ||
        !make_room(series, size, point.location != NO_LOCATION, point.elevation != NO_ELEVATION)) {
        return false;
    }
    if (!series->types && series->type == TYPE_ABSENT) {
        series->type = is_bytes(point.value) ? TYPE_STRING : type_of(point.value);
    }
    Type type = series->types ? type_of(point.value) : series->type;
    if (!make_cell(series, type, point.value, &series->values[index])) {
        return false;
    }
    if (index < series->size && series->ticks[index] != point.tick) {
        series->ascending = MIN(series->ascending, index);
        series_forget_ticks(series);
    }
    series->ticks[index] = point.tick;
    const int64_t optional[] = {point.location, point.elevation, type};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (series->columns[2 + i]) {
            series->columns[2 + i][index] = optional[i];
        }
    }
    series->size = size;
    return true;
}

static bool add_one_by_one(Series *series, const Series *source, size_t start, size_t count) {
    bool ok = true;
    for (size_t i = start; ok && i < start + count; i++) {
        OWNED Value value = series_value(source, i);
        ok = series_add(series, (Point){source->ticks[i], series_location(source, i),
                                        series_elevation(source, i), value});
        if (ok && series->types && source->types) {
            series->types[series->size - 1] = source->types[i];
        }
    }
    return ok;
}

TypeSet series_types(const Series *series, size_t start, size_t count) {
    TypeSet types = 0;
    size_t end = start + (series->types ? count : MIN(count, 1));
    for (size_t i = start; i < end; i++) {
        types |= TYPE_BIT(series_type_at(series, i));
    }
    return types;
}

// The type of all the points in a range that is not empty, or ABSENT if they have several.
static Type type_throughout(const Series *series, size_t start, size_t count) {
    Type first = series_type_at(series, start);
    return series_types(series, start, count) == TYPE_BIT(first) ? first : TYPE_ABSENT;
}

bool series_add_range(Series *series, const Series *source, size_t start, size_t count) {
    if (count == 0) {
        return true;
    }
    if (!make_room(series, series->size + count, source->locations, source->elevations)) {
        return false;
    }
    Type type = series->types ? TYPE_ABSENT : type_throughout(source, start, count);
    bool same_type = type != TYPE_ABSENT && (series->type == type || series->type == TYPE_ABSENT);
    if (source->text || !(series->types || same_type)) {
        return add_one_by_one(series, source, start, count);
    }
    const int64_t missing[] = {0, 0, NO_LOCATION, NO_ELEVATION, source->type};
    for (size_t c = 0; c < COUNT_OF(series->columns); c++) {
        int64_t *column = series->columns[c];
        if (column && source->columns[c]) {
            memcpy(column + series->size, source->columns[c] + start, count * sizeof(Cell));
        } else if (column) {
            for (size_t i = series->size; i < series->size + count; i++) {
                column[i] = missing[c];
            }
        }
    }
    if (series->ascending == series->size && start + count <= source->ascending &&
        (series->size == 0 || series->ticks[series->size - 1] <= series->ticks[series->size])) {
        series->ascending += count; // so that a SORT after a MERGE need not look
    }
    series->type = type;
    series->size += count;
    return true;
}

Value series_select(const Series *source, const uint32_t *indices, size_t count) {
    OWNED Value result = series_like(source, header_of(source)->type);
    if (is_absent(result) || count == 0) {
        return take(&result);
    }
    Series *series = result.series;
    if (!series_reserve(series, count, source->locations, source->elevations)) {
        return ABSENT;
    }
    for (size_t c = 0; c < COUNT_OF(series->columns); c++) {
        for (size_t i = 0; source->columns[c] && i < count; i++) {
            series->columns[c][i] = source->columns[c][indices[i]];
        }
    }
    series->text = column_share(source->text);
    series->text_size = source->text_size;
    series->type = source->type;
    series->size = count;
    return take(&result);
}

// It needs only a column of types.
static Value encoder_sharing_points(Series *gts) {
    OWNED Value result = share_points(series_like(gts, TYPE_ENCODER), gts);
    Series *encoder = result.series;
    if (is_absent(result) || !(encoder->types = column_own(NULL, 0, gts->size * sizeof(Cell)))) {
        return ABSENT;
    }
    for (size_t i = 0; i < gts->size; i++) {
        encoder->types[i] = gts->type;
    }
    encoder->type = TYPE_ABSENT;
    encoder->reversed = false;
    encoder->buckets = (Buckets){0};
    return take(&result);
}

Value series_convert(Series *source, Type type) {
    if (header_of(source)->type == type) {
        return series_clone(source);
    }
    if (type == TYPE_ENCODER && source->size > 0) {
        return encoder_sharing_points(source);
    }
    OWNED Value result = series_like(source, type);
    bool ok = !is_absent(result) && series_add_range(result.series, source, 0, source->size);
    return ok ? take(&result) : ABSENT;
}

// A column at a time, by way of one spare, so that there is never a second copy of the series.
bool series_rearrange(Series *series, const uint32_t *indices, size_t count) {
    enum { FEW = 64 };
    int64_t few[FEW];
    SCRATCH int64_t *many = count > FEW ? allocate_to_fill(count, sizeof *many) : NULL;
    int64_t *spare = count > FEW ? many : few;
    if (!spare || !series_reserve(series, count, false, false)) {
        return false;
    }
    for (size_t c = 0; c < COUNT_OF(series->columns); c++) {
        int64_t *column = series->columns[c];
        if (column) {
            for (size_t i = 0; i < count; i++) {
                spare[i] = column[indices[i]];
            }
            memcpy(column, spare, count * sizeof *spare);
        }
    }
    series->size = count;
    series->ascending = 0;
    series->reversed = false;
    return true;
}

Value series_narrowed(Series *encoder) {
    TypeSet types = series_types(encoder, 0, encoder->size);
    bool fits = __builtin_popcount(types) <= 1 && types != TYPE_BIT(TYPE_BYTES);
    return fits ? series_convert(encoder, TYPE_GTS) : share(object_value(encoder));
}

void series_swap_points(Series *a, Series *b) {
    enum { START = offsetof(Series, size), SIZE = offsetof(Series, buckets) - START };
    char held[SIZE];
    memcpy(held, (char *)a + START, SIZE);
    memcpy((char *)a + START, (char *)b + START, SIZE);
    memcpy((char *)b + START, held, SIZE);
}
