#include "library/store/stored.h"

#include "series/canonical.h"

enum { LEAST_WORTH_TIDYING = 256 };

bool stored_init(Stored *stored, Heap *heap, const Series *model) {
    *stored = (Stored){.series = series_new(heap, TYPE_GTS)};
    if (!is_absent(stored->series)) {
        series_copy_metadata(stored->series.series, model);
    }
    return !is_absent(stored->series);
}

// Takes `series`.
static bool replace_series(Stored *stored, Value series) {
    if (!is_absent(series)) {
        assign(&stored->series, series);
    }
    return !is_absent(series);
}

static size_t place_among_ordered(const Stored *stored, int64_t tick) {
    return series_lower_bound(
        &(Series){.ticks = stored->series.series->ticks, .size = stored->ordered}, tick);
}

// Sorts the points from the earliest that is out of order.
static bool put_in_order(Stored *stored) {
    Series *series = stored->series.series;
    if (stored->ordered == series->size) {
        return true;
    }
    int64_t earliest = INT64_MAX;
    for (size_t i = stored->ordered; i < series->size; i++) {
        earliest = MIN(earliest, series->ticks[i]);
    }
    size_t start = place_among_ordered(stored, earliest);
    OWNED Value tail = series_like(series, type_of(stored->series));
    if (is_absent(tail) || !series_add_range(tail.series, series, start, series->size - start) ||
        !series_keep_latest(tail.series)) {
        return false;
    }
    stored->replaced += series->size - start;
    series_truncate(series, start);
    bool ok = series_add_range(series, tail.series, 0, tail.series->size);
    stored->ordered = series->size;
    return ok;
}

// A new series without the points from `low` up to `high`, or anything left of those replaced.
static bool rebuild(Stored *stored, size_t low, size_t high) {
    const Series *series = stored->series.series;
    OWNED Value kept = series_like(series, TYPE_ENCODER);
    if (is_absent(kept) || !series_add_range(kept.series, series, 0, low) ||
        !series_add_range(kept.series, series, high, series->size - high) ||
        !replace_series(stored, series_narrowed(kept.series))) {
        return false;
    }
    stored->ordered = stored->series.series->size;
    stored->replaced = 0;
    return true;
}

static bool make_fit(Stored *stored, const Series *piece) {
    Series *series = stored->series.series;
    TypeSet types = series_types(piece, 0, piece->size) | series_types(series, 0, series->size > 0);
    bool fits = __builtin_popcount(types) <= 1 && types != TYPE_BIT(TYPE_BYTES);
    return fits || is_encoder(stored->series) ||
           replace_series(stored, series_convert(series, TYPE_ENCODER));
}

static bool put_point(Stored *stored, const Series *piece, size_t from) {
    Series *series = stored->series.series;
    int64_t tick = piece->ticks[from];
    size_t index = place_among_ordered(stored, tick);
    bool replaces = index < stored->ordered && series->ticks[index] == tick;
    bool is_latest = index == series->size;
    index = replaces ? index : series->size;
    OWNED Value value = series_value(piece, from);
    Point point = {tick, series_location(piece, from), series_elevation(piece, from), value};
    if (!series_set(series, index, point)) {
        return false;
    }
    if (series->types && piece->types) {
        series->types[index] = piece->types[from];
    }
    stored->ordered += is_latest;
    stored->replaced += replaces;
    return true;
}

// Whether each point is later than all before it.
static bool follows(const Stored *stored, const Series *piece) {
    const Series *series = stored->series.series;
    bool is_later = stored->ordered == series->size &&
                    (series->size == 0 || piece->ticks[0] > series->ticks[series->size - 1]);
    for (size_t i = 1; is_later && i < piece->size; i++) {
        is_later = piece->ticks[i] > piece->ticks[i - 1];
    }
    return is_later;
}

static bool put_points(Stored *stored, const Series *piece) {
    Series *series = stored->series.series;
    if (follows(stored, piece)) {
        bool ok = series_add_range(series, piece, 0, piece->size);
        stored->ordered = series->size;
        return ok;
    }
    for (size_t i = 0; i < piece->size; i++) {
        if (!put_point(stored, piece, i)) {
            return false;
        }
    }
    return true;
}

bool stored_update(Stored *stored, const Series *piece) {
    if (piece->attributes.map->size > 0) {
        assign(&stored->series.series->attributes, share(piece->attributes));
    }
    if (piece->size > 0 && !(make_fit(stored, piece) && put_points(stored, piece))) {
        return false;
    }
    const Series *series = stored->series.series;
    size_t waste = series->size - stored->ordered + (series->text ? stored->replaced : 0);
    return waste <= MAX(stored->ordered, LEAST_WORTH_TIDYING) ||
           (put_in_order(stored) && (!series->text || rebuild(stored, 0, 0)));
}

bool stored_delete(Stored *stored, int64_t start, int64_t end) {
    if (!put_in_order(stored)) {
        return false;
    }
    size_t low = place_among_ordered(stored, start);
    size_t high = end == INT64_MAX ? stored->ordered : place_among_ordered(stored, end + 1);
    return low >= high || rebuild(stored, low, high);
}

Value stored_read(Stored *stored) {
    if (!put_in_order(stored)) {
        return ABSENT;
    }
    if (is_encoder(stored->series) && stored->replaced > 0) { // its values may now have one type
        if (!replace_series(stored, series_narrowed(stored->series.series))) {
            return ABSENT;
        }
        stored->replaced = stored->series.series->text ? stored->replaced : 0;
    }
    return series_clone(stored->series.series);
}
