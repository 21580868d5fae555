#include "geo/location.h"

static const double DEGREES_PER_LATITUDE_UNIT = 180 / 0x1p32;
static const double DEGREES_PER_LONGITUDE_UNIT = 360 / 0x1p32;

static uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF;
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F;
    bits = (bits | bits << 2) & 0x3333333333333333;
    return (bits | bits << 1) & 0x5555555555555555;
}

static uint32_t gather_bits(uint64_t bits) {
    bits &= 0x5555555555555555;
    bits = (bits | bits >> 1) & 0x3333333333333333;
    bits = (bits | bits >> 2) & 0x0F0F0F0F0F0F0F0F;
    bits = (bits | bits >> 4) & 0x00FF00FF00FF00FF;
    bits = (bits | bits >> 8) & 0x0000FFFF0000FFFF;
    return (uint32_t)(bits | bits >> 16);
}

int64_t hhcode_interleave(uint32_t latitude, uint32_t longitude) {
    return (int64_t)(spread_bits(latitude) << 1 | spread_bits(longitude));
}

uint32_t hhcode_latitude(int64_t hhcode) { return gather_bits((uint64_t)hhcode >> 1); }
uint32_t hhcode_longitude(int64_t hhcode) { return gather_bits((uint64_t)hhcode); }

int64_t hhcode_wrap(int64_t north, int64_t east) {
    bool past_a_pole = north >> 32 & 1; // and so coming down the other side of the globe
    return past_a_pole ? hhcode_interleave(~(uint32_t)north, (uint32_t)east ^ 1U << 31)
                       : hhcode_interleave((uint32_t)north, (uint32_t)east);
}

int64_t hhcode_of(double latitude, double longitude) {
    return hhcode_wrap(double_to_long(floor((latitude + 90) / DEGREES_PER_LATITUDE_UNIT)),
                       double_to_long(floor((longitude + 180) / DEGREES_PER_LONGITUDE_UNIT)));
}

int64_t location_of(double latitude, double longitude) {
    return isnan(latitude) || isnan(longitude) ? NO_LOCATION : hhcode_of(latitude, longitude);
}

Coordinates hhcode_coordinates(int64_t hhcode) {
    return (Coordinates){hhcode_latitude(hhcode) * DEGREES_PER_LATITUDE_UNIT - 90,
                         hhcode_longitude(hhcode) * DEGREES_PER_LONGITUDE_UNIT - 180};
}

Coordinates location_coordinates(int64_t location) {
    return location == NO_LOCATION ? (Coordinates){NAN, NAN} : hhcode_coordinates(location);
}

double great_circle_distance(int64_t from, int64_t to) {
    Coordinates a = hhcode_coordinates(from), b = hhcode_coordinates(to);
    double north = sin((b.latitude - a.latitude) * RADIANS / 2);
    double east = sin((b.longitude - a.longitude) * RADIANS / 2);
    double haversine =
        north * north + cos(a.latitude * RADIANS) * cos(b.latitude * RADIANS) * east * east;
    return 2 * asin(sqrt(fmin(haversine, 1))) / RADIANS * METRES_PER_DEGREE;
}

double rhumb_distance(int64_t from, int64_t to) {
    int64_t start = hhcode_latitude(from), end = hhcode_latitude(to);
    int64_t middle = (start + end) / 2;
    double north = (double)(end - start);
    int64_t across = llabs((int64_t)hhcode_longitude(to) - hhcode_longitude(from));
    across = MIN(across, UINT32_MAX - across); // the shorter way round
    double east =
        2 * (double)across * cos(((double)middle * DEGREES_PER_LATITUDE_UNIT - 90) * RADIANS);
    return sqrt(north * north + east * east) * DEGREES_PER_LATITUDE_UNIT * METRES_PER_DEGREE;
}
