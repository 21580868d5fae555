#include "table/arrow/series_struct.h"

#include "library/series/strict.h"

typedef enum Part { TICKS, VALUES, LATITUDES, LONGITUDES, ELEVATIONS, PART_COUNT } Part;

static const char *const part_names[] = {"ticks", "values", "latitudes", "longitudes",
                                         "elevations"};

static Value part_at(const Series *series, Part part, size_t index) {
    if (part == TICKS) {
        return long_value(series->ticks[index]);
    }
    if (part == VALUES) {
        return series_value(series, index);
    }
    if (part == ELEVATIONS) {
        int64_t elevation = series->elevations[index];
        return elevation == NO_ELEVATION ? NULL_VALUE : long_value(elevation);
    }
    if (series->locations[index] == NO_LOCATION) {
        return NULL_VALUE;
    }
    Coordinates place = location_coordinates(series->locations[index]);
    return double_value(part == LATITUDES ? place.latitude : place.longitude);
}

static Value part_list(const Series *series, Part part) {
    OWNED Value list = list_new(heap_of(series), series->size);
    for (size_t i = 0; !is_absent(list) && i < series->size; i++) {
        if (!list_push(list.list, part_at(series, part, i))) {
            return ABSENT;
        }
    }
    return take(&list);
}

Value series_to_struct(const Series *series) {
    Heap *heap = heap_of(series);
    OWNED Value fields = map_new(heap, 8);
    bool ok = !is_absent(fields) && map_put_text(fields.map, "name", share(series->name)) &&
              map_put_text(fields.map, "labels", share(series->labels)) &&
              map_put_text(fields.map, "attributes", share(series->attributes));
    const bool present[] = {true, true, series->locations, series->locations, series->elevations};
    for (Part part = 0; ok && part < PART_COUNT; part++) {
        ok = !present[part] || map_put_text(fields.map, part_names[part], part_list(series, part));
    }
    if (ok && series_is_bucketized(series)) {
        Buckets buckets = series->buckets;
        Value items[] = {long_value(buckets.last), long_value(buckets.span),
                         long_value(buckets.count)};
        ok = map_put_text(fields.map, "buckets", list_of(heap, items, COUNT_OF(items)));
    }
    return ok ? take(&fields) : ABSENT;
}

static Value member(const Map *fields, const char *name) {
    const Value *found = map_find_text(fields, name);
    return found ? *found : NULL_VALUE;
}

static bool is_list_of(Value list, size_t size, TypeSet types) {
    bool valid = is_list(list) && list.list->size == size;
    for (size_t i = 0; valid && i < size; i++) {
        valid = has_type(list.list->items[i], types);
    }
    return valid;
}

static bool is_labels(Value labels) {
    if (!is_map(labels)) {
        return false;
    }
    FOR_ENTRIES (entry, labels.map) {
        if (!is_string(entry->key) || !is_string(entry->value)) {
            return false;
        }
    }
    return true;
}

static bool set_metadata(Series *series, const Map *fields) {
    Value name = member(fields, "name"), labels = member(fields, "labels"),
          attributes = member(fields, "attributes"), buckets = member(fields, "buckets");
    if (!is_string(name) || !is_labels(labels) || !is_labels(attributes)) {
        return false;
    }
    if (is_gts(object_value(series)) && is_list_of(buckets, 3, TYPE_BIT(TYPE_LONG))) {
        const Value *items = buckets.list->items;
        if (items[1].integer <= 0 || items[2].integer <= 0 || items[2].integer > INT32_MAX) {
            return false;
        }
        series->buckets = (Buckets){items[0].integer, items[1].integer, items[2].integer};
    }
    Heap *heap = heap_of(series);
    assign(&series->name, value_copy(heap, name));
    assign(&series->labels, value_copy(heap, labels));
    assign(&series->attributes, value_copy(heap, attributes));
    return !is_absent(series->name) && !is_absent(series->labels) && !is_absent(series->attributes);
}

static bool find_parts(const Map *fields, Value *parts) {
    const TypeSet whole = TYPE_BIT(TYPE_LONG), real = TYPE_BIT(TYPE_DOUBLE),
                  none = TYPE_BIT(TYPE_NULL),
                  any = whole | real | TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_STRING) |
                        TYPE_BIT(TYPE_BYTES),
                  types[] = {whole, any, real | none, real | none, whole | none};
    for (Part part = 0; part < PART_COUNT; part++) {
        parts[part] = member(fields, part_names[part]);
        if (!is_list(parts[TICKS]) ||
            !((part > VALUES && is_null(parts[part])) ||
              is_list_of(parts[part], parts[TICKS].list->size, types[part]))) {
            return false;
        }
    }
    return true;
}

static bool append_row(Vm *vm, Series *series, const Value *parts, size_t index) {
    Value cells[PART_COUNT];
    for (Part part = 0; part < PART_COUNT; part++) {
        Value cell = is_null(parts[part]) ? NULL_VALUE : parts[part].list->items[index];
        cells[part] = is_null(cell) ? double_value(NAN) : cell;
    }
    Point point = {.tick = cells[TICKS].integer, .value = cells[VALUES]};
    return place_point(vm, &point, cells[LATITUDES], cells[LONGITUDES], cells[ELEVATIONS]) &&
           append_point(vm, series, point);
}

Value series_from_struct(Vm *vm, const Map *fields, Type type) {
    OWNED Value series = series_new(vm->heap, type);
    Value parts[PART_COUNT];
    if (is_absent(series) || !find_parts(fields, parts) || !set_metadata(series.series, fields)) {
        vm_record_error(vm, "is marked as a series, but its fields are not those of one");
        return ABSENT;
    }
    for (size_t i = 0; i < parts[TICKS].list->size; i++) {
        if (!append_row(vm, series.series, parts, i)) {
            return ABSENT;
        }
    }
    return take(&series);
}
