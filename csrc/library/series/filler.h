// A FILLER is a Bundle whose kind is a FillerKind and whose fields are the arguments that made it.
// To add one:
//
//     static const FillerKind SPLINE = {.name = "filler.spline", .fill = fill_by_spline};
//     FAMILY_MEMBER(make_filler, &SPLINE, "filler.spline", "-> FILLER", "Fills along a spline.")
#pragma once

#include "library/series/arguments.h"

// The points that one series lacks.
typedef struct Gaps {
    Series *source; // ascending, and no script can change it
    const int64_t *ticks;
    const uint32_t *nexts; // for each tick, the first index of the source that is not before it
    size_t count;
    Series *filled; // starts with the points of the source
    Value invalid;  // for a gap that the filler has no value for, or NULL to leave it
    Series *other;  // where the ticks come from, if two series are filling each other
    size_t repeat;  // which of its points at the first tick, for a macro called gap by gap
} Gaps;

typedef struct FillerKind {
    const char *name;
    // Calls fill_gap for each gap in turn.
    bool (*fill)(Vm *vm, const Value *arguments, const Gaps *gaps);
} FillerKind;

// Borrows the value, which is NULL if the filler has none.
MUST_CHECK bool fill_gap(Vm *vm, const Gaps *gaps, Point point);

// Fails unless the source is empty, or has numbers and no two points at one tick.
MUST_CHECK bool require_curve(Vm *vm, const Series *source);

// Pushes a FILLER of the kind in `form->data`.
Body make_filler;

// The ticks of the empty buckets of an ascending series.
MUST_CHECK bool find_empty_buckets(const Series *series, Ticks *ticks);

// Reads the first four items of a list, as [ latitude longitude elevation value ]. The point
// borrows the value.
MUST_CHECK bool read_filling(Vm *vm, const List *list, size_t size, Point *point);

// The height at `tick` of the line through two points.
INLINE double on_line(const int64_t *ticks, size_t a, size_t b, double at_a, double at_b,
                      int64_t tick) {
    return at_a + (at_b - at_a) / (double)(ticks[b] - ticks[a]) * (double)(tick - ticks[a]);
}

// These two need both points to have what they ask for.
INLINE double elevation_on_line(const Series *series, size_t a, size_t b, int64_t tick) {
    return on_line(series->ticks, a, b, (double)series->elevations[a],
                   (double)series->elevations[b], tick);
}

INLINE int64_t location_on_line(const Series *series, size_t a, size_t b, int64_t tick) {
    Coordinates from = location_coordinates(series->locations[a]);
    Coordinates to = location_coordinates(series->locations[b]);
    return location_of(on_line(series->ticks, a, b, from.latitude, to.latitude, tick),
                       on_line(series->ticks, a, b, from.longitude, to.longitude, tick));
}
