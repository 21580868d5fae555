#include "series/window.h"

INLINE Summary lift_location(const void *locations, size_t index) {
    int64_t location = ((const int64_t *)locations)[index];
    return location == NO_LOCATION
               ? (Summary){0}
               : (Summary){{hhcode_latitude(location)}, {hhcode_longitude(location)}, {1}};
}

INLINE Summary lift_elevation(const void *elevations, size_t index) {
    int64_t elevation = ((const int64_t *)elevations)[index];
    return elevation == NO_ELEVATION ? (Summary){0} : (Summary){{elevation}, {0}, {1}};
}

Summary window_sum_locations(Window *window) {
    const int64_t *locations = window->series->locations;
    return locations ? window_fold(window, OF_LOCATIONS, locations, lift_location, add_integers)
                     : (Summary){0};
}

Summary window_sum_elevations(Window *window) {
    const int64_t *elevations = window->series->elevations;
    return elevations ? window_fold(window, OF_ELEVATIONS, elevations, lift_elevation, add_integers)
                      : (Summary){0};
}

void place_at_centre(Window *window, Point *point) {
    Summary sums = window_sum_locations(window);
    if (sums.third.integer > 0) {
        point->location = hhcode_interleave((uint32_t)(sums.first.integer / sums.third.integer),
                                            (uint32_t)(sums.second.integer / sums.third.integer));
    }
    sums = window_sum_elevations(window);
    if (sums.third.integer > 0) {
        point->elevation = sums.first.integer / sums.third.integer;
    }
}
