// Making series and putting points in them.
#include "library/series/each.h"

FUNCTION(new_gts, "NEWGTS", "-> GTS", "A new series with no name and no points.") {
    return push(vm, series_new(vm->heap, TYPE_GTS));
}

static Value rename_one(Vm *vm, Value series, const Value *args) {
    Value name = settle(vm->heap, share(args[1]));
    if (is_absent(name)) {
        return ABSENT;
    }
    assign(&series.series->name, name);
    return share(series);
}

FUNCTION(rename_series, "RENAME", "series:SERIES|LIST name:STRING -> SERIES|LIST",
         "Names series, in place.") {
    return push_for_each(vm, args, GTS_OR_ENCODER, rename_one);
}

static bool require_same_type(Vm *vm, const Series *series, Value value) {
    Type type = series->type, given = is_bytes(value) ? TYPE_STRING : type_of(value);
    if (!vm->settings.strict || type == TYPE_ABSENT || type == given ||
        (type == TYPE_DOUBLE && given == TYPE_LONG)) {
        return true;
    }
    return fail(vm,
                "would convert a %s to %s, the type of the series' first value: give every value "
                "one type, as with TODOUBLE",
                type_name(given), type_name(type));
}

FUNCTION(add_value, "ADDVALUE",
         "series:SERIES tick:NUMBER latitude:NUMBER longitude:NUMBER elevation:NUMBER "
         "value:SCALAR|BYTES -> SERIES",
         "Appends a point, in place. NaN stands for no location or no elevation.") {
    Point point = {as_long(args[1]), location_of(as_double(args[2]), as_double(args[3])),
                   elevation_of(args[4]), args[5]};
    return require_same_type(vm, args[0].series, args[5]) && series_add(args[0].series, point) &&
           push(vm, share(args[0]));
}

static Value sort_one(MAYBE_UNUSED Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    return series_sort(series.series, false) ? share(series) : ABSENT;
}

FUNCTION(sort, "SORT", "series:GTS|LIST -> GTS|LIST",
         "Sorts points by tick, oldest first, in place.") {
    return push_for_each(vm, args, ONLY_GTS, sort_one);
}

FUNCTION(merge, "MERGE", "series:LIST -> SERIES",
         "One series with the points of all, and the name and labels of the first.") {
    const List *list = args[0].list;
    size_t size = 0;
    for (size_t i = 0; i < list->size; i++) {
        if (!is_gts(list->items[i])) {
            return fail(vm, "needs a list of series");
        }
        size += list->items[i].series->size;
    }
    OWNED Value merged = list->size > 0 ? series_like(list->items[0].series, TYPE_GTS)
                                        : series_new(vm->heap, TYPE_GTS);
    bool ok = !is_absent(merged) && series_reserve(merged.series, size, false, false);
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = series_add_range(merged.series, list->items[i].series, 0, list->items[i].series->size);
    }
    return ok && push(vm, take(&merged));
}
