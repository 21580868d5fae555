// Warp 10 cuts and converts the parts of a point without a word. In strict mode, these make that an
// error.
#pragma once

#include "library/library.h"
#include "series/series.h"

// Whether `scaled` is `tick` times a factor, with nothing lost. A factor such as 0.001 counts as
// the fraction that it is nearest to.
bool is_scaled_exactly(int64_t tick, double factor, int64_t scaled);

// For a result that is worked out as a DOUBLE, and becomes `kept` as the series is one of LONGs. A
// difference that is only rounding error passes.
MUST_CHECK bool require_kept_whole(Vm *vm, double result, int64_t kept);

// For half a location, or angles that would go over the pole or nowhere.
COLD bool refuse_location(Vm *vm, double latitude, double longitude);

MUST_CHECK INLINE bool require_location(Vm *vm, Coordinates degrees) {
    double north = degrees.latitude, east = degrees.longitude;
    bool ordinary = (isnan(north) && isnan(east)) || (fabs(north) <= 90 && isfinite(east));
    return LIKELY(ordinary) || !vm->settings.strict || refuse_location(vm, north, east);
}

// Gives a point a location and an elevation, from numbers that are NaN for none.
MUST_CHECK INLINE bool place_point(Vm *vm, Point *point, Value latitude, Value longitude,
                                   Value elevation) {
    double north = as_double(latitude), east = as_double(longitude);
    point->location = location_of(north, east);
    point->elevation = elevation_of(elevation);
    return require_location(vm, (Coordinates){north, east}) &&
           (is_nan(elevation) || require_whole(vm, elevation, "the elevation"));
}

// Fails, saying that a STRING or a BOOLEAN would be passed over where numbers are wanted.
COLD bool refuse_as_number(Vm *vm, Type type);

// For a value that counts as false unless it is a BOOLEAN.
MUST_CHECK bool require_truth(Vm *vm, Type type);

// For a function that passes over a GTS of text or BOOLEANs, or leaves it as it is.
MUST_CHECK bool require_numbers_if_strict(Vm *vm, const Series *series);

MUST_CHECK bool require_storable(Vm *vm, const Series *series, Type type);

// As series_add.
MUST_CHECK INLINE bool append_point(Vm *vm, Series *series, Point point) {
    return series_add_in_place(series, point) ||
           (require_storable(vm, series, type_of(point.value)) &&
            series_set(series, series->size, point));
}

// As series_add_range, for all of `source`.
MUST_CHECK bool append_series(Vm *vm, Series *series, const Series *source);
