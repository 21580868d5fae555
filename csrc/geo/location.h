// A point's place is an HHCode: latitude and longitude, each scaled to 32 bits, interleaved.
#pragma once

#include "value/number.h"

static const int64_t NO_LOCATION = 0x0145014501450145;
static const int64_t NO_ELEVATION = INT64_MIN;

// In a degree, on a globe where a minute of arc is a nautical mile.
static const double RADIANS = M_PI / 180, METRES_PER_DEGREE = 60 * 1852;

typedef struct Coordinates {
    double latitude, longitude;
} Coordinates;

// NO_LOCATION if either is NaN. Angles out of range go on round the globe.
int64_t location_of(double latitude, double longitude);

// NaN twice for NO_LOCATION.
Coordinates location_coordinates(int64_t location);

// As location_of, but NaN is the south pole or the date line.
int64_t hhcode_of(double latitude, double longitude);

// From the two halves, which may have left the range of 32 bits.
int64_t hhcode_wrap(int64_t north, int64_t east);

// In metres. The rhumb line is taken on a flat map, at the scale of its middle latitude.
double great_circle_distance(int64_t from, int64_t to);
double rhumb_distance(int64_t from, int64_t to);

int64_t hhcode_interleave(uint32_t latitude, uint32_t longitude);
uint32_t hhcode_latitude(int64_t hhcode);
uint32_t hhcode_longitude(int64_t hhcode);
Coordinates hhcode_coordinates(int64_t hhcode);

// Scripts write a missing elevation as NaN.
INLINE int64_t elevation_of(Value number) {
    return is_double(number) && isnan(number.real) ? NO_ELEVATION : as_long(number);
}

INLINE Value elevation_value(int64_t elevation) {
    return elevation == NO_ELEVATION ? double_value(NAN) : long_value(elevation);
}
