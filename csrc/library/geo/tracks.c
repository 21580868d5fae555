// The locations of a series: their bounds, the cells that they touch, and whether a shape has them.
#include "library/geo/geo.h"
#include "library/series/each.h"

static Value bounds_of(Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    // Each coordinate's bits keep their order with the other's masked out.
    const uint64_t longitude_bits = 0x5555555555555555;
    uint64_t south = UINT64_MAX, west = UINT64_MAX, north = 0, east = 0;
    for (size_t i = 0; gts.series->locations && i < gts.series->size; i++) {
        uint64_t location = (uint64_t)gts.series->locations[i];
        if ((int64_t)location != NO_LOCATION) {
            south = MIN(south, location & ~longitude_bits);
            north = MAX(north, location & ~longitude_bits);
            west = MIN(west, location & longitude_bits);
            east = MAX(east, location & longitude_bits);
        }
    }
    Box box = south > north ? (Box){{-90, -180}, {90, 180}}
                            : (Box){hhcode_coordinates((int64_t)(south | west)),
                                    hhcode_coordinates((int64_t)(north | east))};
    Value edges[] = {double_value(box.south_west.latitude), double_value(box.south_west.longitude),
                     double_value(box.north_east.latitude), double_value(box.north_east.longitude)};
    return list_of(vm->heap, edges, COUNT_OF(edges));
}

FOR_EACH_GTS(bounds_of, "BBOX", "series:GTS|LIST -> LIST",
             "[ south west north east ] around the locations, or of the globe if there are none.")

// Whether any location is inside the shape, or any is outside it.
static bool has_location(const Series *series, const Shape *shape, bool inside) {
    for (size_t i = 0; series->locations && i < series->size; i++) {
        int64_t location = series->locations[i];
        if (location != NO_LOCATION && shape_has_location(shape, location) == inside) {
            return true;
        }
    }
    return false;
}

static Value enters(MAYBE_UNUSED Vm *vm, Value gts, const Value *args) {
    return boolean_value(has_location(gts.series, shape_of(args[1]), true));
}

static Value stays_within(MAYBE_UNUSED Vm *vm, Value gts, const Value *args) {
    return boolean_value(!has_location(gts.series, shape_of(args[1]), false) &&
                         has_location(gts.series, shape_of(args[1]), true));
}

FOR_EACH_GTS(enters, "GEO.INTERSECTS", "series:GTS|LIST shape:GEOSHAPE -> BOOLEAN|LIST",
             "Whether any location of a series is in a shape.")

FOR_EACH_GTS(stays_within, "GEO.WITHIN", "series:GTS|LIST shape:GEOSHAPE -> BOOLEAN|LIST",
             "Whether a series has locations, and all are in a shape.")

// One coordinate of a walk along a line, from cell to cell.
typedef struct Axis {
    int64_t position, step, steps_left;
    int64_t length, to_edge; // of the line, and from its start to the edge that it crosses next
} Axis;

static Axis axis_between(int64_t from, int64_t to, int64_t side) {
    return (Axis){.position = from,
                  .step = to < from ? -side : side,
                  .steps_left = llabs(to / side - from / side),
                  .length = llabs(to - from),
                  .to_edge = to < from ? from % side + 1 : side - from % side};
}

static void advance(Axis *axis) {
    axis->position += axis->step;
    axis->to_edge += llabs(axis->step);
    axis->steps_left--;
}

// The cells after the first, on a line that is straight in latitude and longitude.
static bool add_line(Vm *vm, Buffer *cells, int64_t from, int64_t to, unsigned level) {
    Axis north = axis_between(hhcode_latitude(from), hhcode_latitude(to), side_at(2 * level));
    Axis east = axis_between(hhcode_longitude(from), hhcode_longitude(to), side_at(2 * level));
    while (north.steps_left > 0 || east.steps_left > 0) {
        // Negative if the edge to the north or south comes first, and 0 at a corner.
        __int128_t lead = north.steps_left == 0  ? 1
                          : east.steps_left == 0 ? -1
                                                 : (__int128_t)north.to_edge * east.length -
                                                       (__int128_t)east.to_edge * north.length;
        if (lead <= 0) {
            advance(&north);
        }
        if (lead >= 0) {
            advance(&east);
        }
        GeoCell cell = cell_at((uint64_t)hhcode_wrap(north.position, east.position), level);
        if (!add_cell_within_limit(vm, cells, cell)) {
            return false;
        }
    }
    return true;
}

// After the series come the level, and whether to join the locations with lines.
static Value cover_of(Vm *vm, Value value, const Value *args) {
    unsigned level = (unsigned)args[1].integer;
    bool joined = args[2].integer;
    OWNED Value track = joined && is_encoder(value) ? series_clone(value.series) : share(value);
    if (is_absent(track) || (joined && !series_sort(track.series, false))) {
        return ABSENT;
    }
    OWNED_BUFFER Buffer cells = {0};
    int64_t previous = NO_LOCATION;
    for (size_t i = 0; i < track.series->size; i++) {
        int64_t location = series_location(track.series, i);
        if (location == NO_LOCATION) {
            continue;
        }
        GeoCell cell = cell_at((uint64_t)location, level);
        if (joined && previous != NO_LOCATION) {
            if (!add_line(vm, &cells, previous, location, level)) {
                return ABSENT;
            }
        } else if (previous == NO_LOCATION || cell != cell_at((uint64_t)previous, level)) {
            cells_add(&cells, cell);
        }
        previous = location;
    }
    return shape_new(vm->heap, &cells);
}

static bool push_covers(Vm *vm, const Value *args, bool joined) {
    unsigned level;
    if (!require_level(vm, args[1].integer, &level)) {
        return false;
    }
    Value arguments[] = {args[0], long_value(level), boolean_value(joined)};
    return push_for_each(vm, arguments, GTS_OR_ENCODER, cover_of);
}

FUNCTION(cover_points, "GEO.COVER", "series:SERIES|LIST resolution:LONG -> GEOSHAPE|LIST",
         "The shape of the cells that hold the locations of a series.") {
    return push_covers(vm, args, false);
}

STATEFUL_FUNCTION(cover_lines, "GEO.COVER.RL",
                  "series:SERIES|LIST resolution:LONG -> GEOSHAPE|LIST",
                  "The shape of the cells on the lines from each location to the next in time.") {
    return push_covers(vm, args, true);
}
