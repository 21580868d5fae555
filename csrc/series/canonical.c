#include "series/canonical.h"

#include "value/sort.h"

static int compare_longs(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_values(const Series *series, size_t a, size_t b) {
    static const int ranks[TYPE_COUNT] = {[TYPE_LONG] = 1,
                                          [TYPE_DOUBLE] = 2,
                                          [TYPE_BOOLEAN] = 3,
                                          [TYPE_STRING] = 4,
                                          [TYPE_BYTES] = 5};
    Type type = series_type_at(series, a);
    Cell left = series->values[a], right = series->values[b];
    if (type != series_type_at(series, b)) {
        return ranks[type] - ranks[series_type_at(series, b)];
    }
    if (type == TYPE_DOUBLE) {
        return compare_longs(double_sort_key(left.real), double_sort_key(right.real));
    }
    if (type == TYPE_LONG || type == TYPE_BOOLEAN) {
        return compare_longs(left.integer, right.integer);
    }
    Text first = series_text(series, a), second = series_text(series, b);
    return (type == TYPE_STRING ? string_compare : bytes_compare)(
        string_view(first.bytes, first.size, false), string_view(second.bytes, second.size, false));
}

// A point with no location comes first, as does one with no elevation.
static int compare_points(void *context, uint32_t a, uint32_t b) {
    const Series *series = context;
    int64_t here = series_location(series, a), there = series_location(series, b);
    int order = compare_longs(series->ticks[a], series->ticks[b]);
    order = order ? order : compare_values(series, a, b);
    order = order ? order : (here != NO_LOCATION) - (there != NO_LOCATION);
    order = order ? order : compare_longs(here, there);
    return order ? order : compare_longs(series_elevation(series, a), series_elevation(series, b));
}

static int compare_points_backwards(void *context, uint32_t a, uint32_t b) {
    return compare_points(context, b, a);
}

bool series_sort_fully(Series *series, bool descending) {
    SCRATCH uint32_t *order = allocate(series->size, sizeof *order);
    Comparison *compare = descending ? compare_points_backwards : compare_points;
    bool ok = order && rank_by_comparison(compare, series, series->size, order) &&
              series_rearrange(series, order, series->size);
    series->reversed = descending;
    return ok;
}

static int compare_keys(const void *a, const void *b) {
    return string_compare(((const Entry *)a)->key, ((const Entry *)b)->key);
}

Entry *sorted_labels(const Map *labels) {
    Entry *entries = allocate(labels->size, sizeof *entries);
    if (entries) {
        size_t count = 0;
        FOR_ENTRIES (entry, labels) {
            entries[count++] = *entry;
        }
        qsort(entries, count, sizeof *entries, compare_keys);
    }
    return entries;
}

static bool sort_labels(Value *labels) {
    const Map *map = labels->map;
    SCRATCH Entry *entries = sorted_labels(map);
    Value sorted = entries ? map_of(heap_of(map), (Value *)entries, 2 * (size_t)map->size) : ABSENT;
    if (!is_absent(sorted)) {
        assign(labels, sorted);
    }
    return !is_absent(sorted);
}

bool series_sort_metadata(Series *series) {
    return sort_labels(&series->labels) && sort_labels(&series->attributes);
}
