// GTS and ENCODER: a name, labels, attributes and columns of points. They differ in one thing: the
// first value fixes the type of a GTS, while an encoder keeps a type for each point.
//
// A copy of a series shares its columns, and a column is copied when one of the two writes to it.
// That is how a series leaves an interpreter at no cost for its points.
#pragma once

#include "geo/location.h"
#include "series/column.h"
#include "value/map.h"
#include "value/sort.h"
#include "value/text.h"

enum { MAX_SERIES_SIZE = INT32_MAX };

// Every value takes eight bytes, so that sorting and slicing need not know the type.
typedef union Cell {
    int64_t integer; // a LONG, a BOOLEAN as 0 or 1, or where a STRING or BYTES starts in `text`
    double real;
} Cell;

typedef struct Buckets {
    int64_t last, span, count; // all 0 unless the series is bucketized
} Buckets;

// Added to the type of an encoder's DOUBLE that a wrapper is to hold as decimal digits.
enum { AS_DECIMAL = 1 << 8 };

// Read the columns freely. To write to them, first call series_reserve, which unshares them.
typedef struct Series {
    Native native;
    size_t size;
    size_t room; // every column is unshared and holds this many points; 0 says nothing
    Type type;   // of a GTS's values; ABSENT until it has had one, and in an encoder
    union {
        struct {
            int64_t *ticks;
            Cell *values;
            int64_t *locations, *elevations; // NULL until a point has one
            int64_t *types;                  // of each point, in an encoder
        };
        int64_t *columns[5];
    };
    char *text; // strings, each after its size in four bytes
    size_t text_size;
    size_t ascending; // this many leading ticks are known to be in order: lower it to change one
    struct TickIndex *index; // or NULL: see tick_index.h
    bool reversed;           // the latest sort was newest first
    bool is_early;           // it had its first point as the input began: see growth.c
    Buckets buckets;
    Value name;               // a STRING that is not a view
    Value labels, attributes; // MAPs of STRINGs, shared between series: replace, never change them
} Series;

typedef struct Point {
    int64_t tick, location, elevation;
    Value value; // BOOLEAN, LONG, DOUBLE, STRING or BYTES
} Point;

// A point with no location or elevation.
// A macro, as GCC would copy what a function returned in loads too wide to be forwarded.
#define BARE_POINT(tick, value) ((Point){(tick), NO_LOCATION, NO_ELEVATION, (value)})

INLINE bool is_gts(Value value) { return type_of(value) == TYPE_GTS; }
INLINE bool is_encoder(Value value) { return type_of(value) == TYPE_ENCODER; }
INLINE bool is_series(Value value) { return is_gts(value) || is_encoder(value); }
INLINE bool series_is_bucketized(const Series *series) { return series->buckets.span != 0; }

// `type` is GTS or ENCODER.
Value series_new(Heap *heap, Type type);

// Borrows a name that is not a view, and labels.
Value series_named(Heap *heap, Type type, Value name, Value labels);

// No points, and the name, labels, attributes and buckets of `model`.
Value series_like(const Series *model, Type type);

// Gives a series the name, labels and attributes of another in the same heap.
void series_copy_metadata(Series *series, const Series *model);

// Shares the columns until either series changes.
Value series_clone(Series *series);

// A clone of a GTS with a new column of BOOLEANs, LONGs or DOUBLEs, for the caller to fill.
Value series_with_new_values(Series *gts, Type type);

// The points at `indices`, in that order, in a series otherwise like the source.
Value series_select(const Series *source, const uint32_t *indices, size_t count);

// Unshares every column and makes room for `capacity` points. The optional columns exist
// afterwards if they did before or are asked for.
MUST_CHECK bool series_reserve(Series *series, size_t capacity, bool located, bool elevated);

// Keeps the first points.
void series_truncate(Series *series, size_t size);

// Gives back the room that the columns have to spare.
void series_trim(Series *series);

INLINE Type series_type_at(const Series *series, size_t index) {
    return series->types ? (Type)(uint8_t)series->types[index] : series->type;
}

// The types that `count` points have between them.
TypeSet series_types(const Series *series, size_t start, size_t count);

// For a point that has just been added. It does nothing to a GTS, or to a value that is no DOUBLE.
INLINE void series_mark_decimal(Series *series, size_t index) {
    if (series->types && series->types[index] == TYPE_DOUBLE) {
        series->types[index] |= AS_DECIMAL;
    }
}

INLINE int64_t series_location(const Series *series, size_t index) {
    return series->locations ? series->locations[index] : NO_LOCATION;
}

INLINE int64_t series_elevation(const Series *series, size_t index) {
    return series->elevations ? series->elevations[index] : NO_ELEVATION;
}

// A STRING or BYTES value, valid until the series changes.
INLINE Text series_text(const Series *series, size_t index) {
    assert(series->text);
    const char *entry = series->text + series->values[index].integer;
    return (Text){entry + 4, (uint32_t)load64(entry)};
}

Value series_value(const Series *series, size_t index);

// The LIST [ tick latitude longitude elevation value ], with NaN for what is missing.
Value series_point_list(const Series *series, size_t index);

// Appends a number or boolean, of its own type to a GTS, if that takes no more than a few stores.
INLINE bool series_add_in_place(Series *series, Point point) {
    size_t index = series->size;
    if (UNLIKELY(index >= series->room || is_absent(point.value) ||
                 (point.location != NO_LOCATION && !series->locations) ||
                 (point.elevation != NO_ELEVATION && !series->elevations))) {
        return false;
    }
    if (UNLIKELY(point.value.tag != series->type)) {
        if (!series->types || !(is_number(point.value) || is_boolean(point.value))) {
            return false;
        }
        prefetch_to_write(series->types + index + 8);
        series->types[index] = (int64_t)point.value.tag;
    }
    // With a thousand series being filled at once, the processor's own prefetcher sees no pattern.
    prefetch_to_write(series->ticks + index + 8);
    prefetch_to_write(series->values + index + 8);
    series->size++;
    series->ticks[index] = point.tick;
    series->values[index].integer = point.value.integer;
    if (series->locations) {
        series->locations[index] = point.location;
    }
    if (series->elevations) {
        series->elevations[index] = point.elevation;
    }
    return true;
}

// Replaces the point at `index`, or appends if that is the size. Borrows the value, and converts it
// to the type of a GTS as Warp 10 does, with no complaint.
MUST_CHECK bool series_set(Series *series, size_t index, Point point);

MUST_CHECK INLINE bool series_add(Series *series, Point point) {
    return series_add_in_place(series, point) || series_set(series, series->size, point);
}

// Appends `count` points of another series, converted as by series_set.
MUST_CHECK bool series_add_range(Series *series, const Series *source, size_t start, size_t count);

// The same points and metadata in a GTS or an ENCODER, which is a clone if the type is the same.
Value series_convert(Series *source, Type type);

// An encoder as a GTS if one can hold its values, and else the encoder itself, shared.
Value series_narrowed(Series *encoder);

// Exchanges the points of two series of one kind, to change one in place by way of a new one.
void series_swap_points(Series *a, Series *b);

bool series_is_ascending(Series *series);
bool series_is_descending(const Series *series);

// In place, by tick. Points of one tick end in the order that Warp 10 leaves them in.
MUST_CHECK bool series_sort(Series *series, bool descending);

// Puts the points at `indices`, in that order, in place of the series' own.
MUST_CHECK bool series_rearrange(Series *series, const uint32_t *indices, size_t count);

// The first index of an ascending series whose tick is not before `tick`, or the size.
size_t series_lower_bound(const Series *series, int64_t tick);

// The index of a point at `tick` in an ascending series, or the size. Of several, it is the one
// that bisection meets first, as in Warp 10.
size_t series_bisect(const Series *series, int64_t tick);

// Sorts a GTS and gives the point at `tick` as a LIST, or four NaNs and NULL if there is none.
Value series_point_list_at_tick(Series *series, int64_t tick);

// The first index of a point at `tick`, or the size, whatever the order.
size_t series_find_tick(Series *series, int64_t tick);

// The least and greatest ticks, or the first and last buckets if it is bucketized. With neither,
// INT64_MAX and INT64_MIN.
int64_t series_first_tick(Series *series);
int64_t series_last_tick(Series *series);
