// Making series and putting points in them.
#include "library/series/building.h"

#include "library/serial/wrapper.h"

FUNCTION(new_gts, "NEWGTS", "-> GTS", "A new series with no name and no points.") {
    return push(vm, series_new(vm->heap, TYPE_GTS));
}

FUNCTION(new_encoder, "NEWENCODER", "-> ENCODER",
         "A new encoder: a series whose values need not have one type.") {
    return push(vm, series_new(vm->heap, TYPE_ENCODER));
}

FUNCTION(clone_series, "CLONE", "series:SERIES -> SERIES SERIES",
         "Leaves a series under a copy of it.") {
    return push(vm, share(args[0])) && push(vm, series_clone(args[0].series));
}

static Value empty_like(MAYBE_UNUSED Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    return series_like(series.series, type_of(series));
}

FOR_EACH_SERIES(empty_like, "CLONEEMPTY", "series:SERIES|LIST -> SERIES|LIST",
                "A series with the same name, labels, attributes and buckets, and no points.")

static Value trim_one(MAYBE_UNUSED Vm *vm, Value series, const Value *args) {
    if ((double)series.series->room > as_double(args[1]) * (double)series.series->size) {
        series_trim(series.series);
    }
    return share(series);
}

FOR_EACH_SERIES(
    trim_one, "OPTIMIZE", "series:SERIES|LIST ratio:NUMBER -> SERIES|LIST",
    "Frees the spare room of series that have room for more than `ratio` times their size.")

// Points

bool store_point(Vm *vm, Series *series, size_t index, Point point) {
    Type type = type_of(point.value);
    if (type == TYPE_NULL) {
        return !vm->settings.strict ||
               fail(vm, "would drop a point whose value is NULL: leave it out, as with ISNULL");
    }
    OWNED Value wrapper = ABSENT;
    if (is_series(point.value)) {
        wrapper = wrapper_new(vm, point.value.series, WRAP_GZIP | WRAP_NO_COUNT);
        point.value = wrapper;
        type = TYPE_BYTES;
    } else if (type == TYPE_MARK || type > TYPE_BYTES) {
        return fail(vm, "cannot put a %s in a series", type_name(type));
    }
    return require_storable(vm, series, type) && series_set(series, index, point);
}

// In strict mode, it refuses a tick that is no time, and a latitude that would go over the pole.
static bool require_plausible(Vm *vm, Value tick, Value latitude) {
    return require_fits_long(vm, tick) &&
           (!vm->settings.strict || !(fabs(as_double(latitude)) > 90) ||
            fail(vm,
                 "would move the latitude %g back within 90 degrees: it comes before the longitude",
                 as_double(latitude)));
}

bool point_from_list(Vm *vm, const List *list, Point *point) {
    const Value *items = list->items;
    size_t size = list->size;
    bool valid = size >= 1 && size <= 5;
    for (size_t i = 0; valid && i + 1 < size; i++) {
        valid = is_number(items[i]);
    }
    if (!valid) {
        return fail(vm, "needs a point: a list of up to four numbers (tick, latitude, longitude, "
                        "elevation) and a value");
    }
    *point = (Point){
        .tick = size > 1 ? as_long(items[0]) : 0,
        .location = size > 3 ? location_of(as_double(items[1]), as_double(items[2])) : NO_LOCATION,
        .elevation = size == 3 || size == 5 ? elevation_of(items[size - 2]) : NO_ELEVATION,
        .value = items[size - 1]};
    return size == 1 || require_plausible(vm, items[0], size > 3 ? items[1] : long_value(0));
}

static Point point_from_arguments(const Value *args) {
    return (Point){as_long(args[1]), location_of(as_double(args[2]), as_double(args[3])),
                   elevation_of(args[4]), args[5]};
}

// Replaces the first point of a GTS that has the same tick, or else appends.
static bool set_point(Vm *vm, Series *series, Point point) {
    size_t index = series->types ? series->size : series_find_tick(series, point.tick);
    return store_point(vm, series, index, point);
}

#define POINT_ARGUMENTS                                                                            \
    "series:SERIES tick:NUMBER latitude:NUMBER longitude:NUMBER elevation:NUMBER "                 \
    "value:SCALAR|BYTES|SERIES -> SERIES"

FUNCTION(add_value, "ADDVALUE", POINT_ARGUMENTS,
         "Appends a point, in place. NaN stands for no location or no elevation.") {
    return require_plausible(vm, args[1], args[2]) &&
           add_point(vm, args[0].series, point_from_arguments(args)) && push(vm, share(args[0]));
}

FUNCTION(
    add_listed_value, "ADDVALUE", "series:SERIES point:LIST -> SERIES",
    "Appends a point given as [ tick latitude longitude elevation value ] or a shorter form.") {
    Point point;
    return point_from_list(vm, args[1].list, &point) && add_point(vm, args[0].series, point) &&
           push(vm, share(args[0]));
}

FUNCTION(set_value, "SETVALUE", POINT_ARGUMENTS,
         "Replaces the point of a GTS at a tick, or appends one, in place.") {
    return require_plausible(vm, args[1], args[2]) &&
           set_point(vm, args[0].series, point_from_arguments(args)) && push(vm, share(args[0]));
}

FUNCTION(set_listed_value, "SETVALUE", "series:SERIES point:LIST -> SERIES",
         "Replaces or appends a point given as a list.") {
    Point point;
    return point_from_list(vm, args[1].list, &point) && set_point(vm, args[0].series, point) &&
           push(vm, share(args[0]));
}

// Columns

enum { TICKS, LATITUDES, LONGITUDES, ELEVATIONS, VALUES, COLUMN_COUNT };

// The number of points in MAKEGTS's lists.
static bool measure_columns(Vm *vm, const Value *columns, size_t *size) {
    static const char *const names[] = {"ticks", "latitudes", "longitudes", "elevations", "values"};
    *size = 0;
    for (size_t c = 0; c < COLUMN_COUNT; c++) {
        *size = MAX(*size, columns[c].list->size);
    }
    for (size_t c = 0; c < VALUES; c++) {
        for (size_t i = 0; i < columns[c].list->size; i++) {
            Value item = columns[c].list->items[i];
            if (!is_number(item)) {
                return fail(vm, "needs %s that are numbers, but item %zu is a %s", names[c], i,
                            type_name(type_of(item)));
            }
        }
    }
    uint32_t ticks = columns[TICKS].list->size, values = columns[VALUES].list->size;
    if (vm->settings.strict && ticks > 1 && values > 1 && ticks != values) {
        return fail(vm,
                    "has %u ticks for %u values, and would make up the rest: give as many of each",
                    ticks, values);
    }
    return *size == 0 || columns[VALUES].list->size > 0 || fail(vm, "needs at least one value");
}

static Value item_or(Value list, size_t index, Value otherwise) {
    return index < list.list->size ? list.list->items[index] : otherwise;
}

FUNCTION(make_gts, "MAKEGTS",
         "ticks:LIST latitudes:LIST longitudes:LIST elevations:LIST values:LIST -> GTS",
         "A series from columns. Past their ends, ticks count on and the last value repeats.") {
    size_t size;
    OWNED Value gts = series_new(vm->heap, TYPE_GTS);
    bool ok = measure_columns(vm, args, &size) && !is_absent(gts) &&
              series_reserve(gts.series, size, false, false);
    const List *values = args[VALUES].list;
    Value missing = double_value(NAN);
    Point point = {.tick = -1};
    for (size_t i = 0; ok && i < size; i++) {
        point = (Point){as_long(item_or(args[TICKS], i, long_value(point.tick + 1))),
                        location_of(as_double(item_or(args[LATITUDES], i, missing)),
                                    as_double(item_or(args[LONGITUDES], i, missing))),
                        elevation_of(item_or(args[ELEVATIONS], i, missing)),
                        values->items[MIN(i, values->size - 1)]};
        ok = add_point(vm, gts.series, point);
    }
    return ok && push(vm, take(&gts));
}
