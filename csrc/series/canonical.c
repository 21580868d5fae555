#include "series/canonical.h"

#include "value/sort.h"

static const int TYPE_RANKS[TYPE_COUNT] = {
    [TYPE_LONG] = 1, [TYPE_DOUBLE] = 2, [TYPE_BOOLEAN] = 3, [TYPE_STRING] = 4, [TYPE_BYTES] = 5};

static int compare_values(const Series *series, size_t a, size_t b) {
    Type type = series_type_at(series, a);
    Cell left = series->values[a], right = series->values[b];
    if (type != series_type_at(series, b)) {
        return TYPE_RANKS[type] - TYPE_RANKS[series_type_at(series, b)];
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

typedef struct Backwards {
    Series *series;
    int64_t newest[TYPE_COUNT]; // tick of each type
} Backwards;

static int compare_backwards(void *context, uint32_t a, uint32_t b) {
    const Backwards *backwards = context;
    Type left = series_type_at(backwards->series, a), right = series_type_at(backwards->series, b);
    int order = compare_longs(backwards->newest[left], backwards->newest[right]);
    order = order ? order : TYPE_RANKS[left] - TYPE_RANKS[right];
    return order ? order : compare_points(backwards->series, b, a);
}

static bool rank_backwards(Series *series, uint32_t *order) {
    Backwards backwards = {.series = series};
    for (size_t type = 0; type < TYPE_COUNT; type++) {
        backwards.newest[type] = INT64_MIN;
    }
    for (size_t i = 0; i < series->size; i++) {
        int64_t *newest = &backwards.newest[series_type_at(series, i)];
        *newest = MAX(*newest, series->ticks[i]);
    }
    return rank_by_comparison(heap_of(series), compare_backwards, &backwards, series->size, order);
}

bool series_sort_fully(Series *series, bool descending) {
    SCRATCH uint32_t *order = allocate(series->size, sizeof *order);
    bool ok = order &&
              (descending ? rank_backwards(series, order)
                          : rank_by_comparison(heap_of(series), compare_points, series,
                                               series->size, order)) &&
              series_rearrange(series, order, series->size);
    series->reversed = descending;
    return ok;
}

bool series_keep_latest(Series *series) {
    size_t size = series->size, count = 0;
    SCRATCH uint32_t *order = allocate(size, sizeof *order);
    if (!order || !rank_keys(heap_of(series), series->ticks, size, false, order)) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        if (i + 1 == size || series->ticks[order[i]] != series->ticks[order[i + 1]]) {
            order[count++] = order[i];
        }
    }
    return series_rearrange(series, order, count);
}

static bool points_equal(const Series *a, const Series *b, size_t index) {
    Type type = series_type_at(a, index);
    if (type != series_type_at(b, index) || a->ticks[index] != b->ticks[index] ||
        series_location(a, index) != series_location(b, index) ||
        series_elevation(a, index) != series_elevation(b, index)) {
        return false;
    }
    return type >= TYPE_STRING ? text_equal(series_text(a, index), series_text(b, index))
                               : values_equal(series_value(a, index), series_value(b, index));
}

bool series_equal(const Series *a, const Series *b) {
    bool equal = header_of(a)->type == header_of(b)->type && a->size == b->size &&
                 memcmp(&a->buckets, &b->buckets, sizeof a->buckets) == 0 &&
                 string_equal(a->name, b->name) && values_equal(a->labels, b->labels) &&
                 values_equal(a->attributes, b->attributes);
    for (size_t i = 0; equal && i < a->size; i++) {
        equal = points_equal(a, b, i);
    }
    return equal;
}

static int compare_keys(const void *a, const void *b) {
    return string_compare(((const Entry *)a)->key, ((const Entry *)b)->key);
}

// Most keys differ in a first letter that is ASCII.
INLINE bool goes_before(Value a, Value b) {
    bool is_plain = size_of(a) > 0 && size_of(b) > 0 && *a.bytes != *b.bytes &&
                    (unsigned char)(*a.bytes | *b.bytes) < 0x80;
    return is_plain ? *a.bytes < *b.bytes : string_compare(a, b) < 0;
}

void sort_labels_into(const Map *labels, Entry *entries) {
    enum { MOST_INSERTED = 16 };
    bool is_few = labels->size <= MOST_INSERTED;
    size_t count = 0;
    FOR_ENTRIES (entry, labels) {
        size_t place = count++;
        for (; is_few && place > 0 && goes_before(entry->key, entries[place - 1].key); place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = *entry;
    }
    if (!is_few) {
        qsort(entries, count, sizeof *entries, compare_keys);
    }
}

Entry *sorted_labels(const Map *labels) {
    Entry *entries = allocate(labels->size, sizeof *entries);
    if (entries) {
        sort_labels_into(labels, entries);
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
