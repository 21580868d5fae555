// Single places: HHCodes, their rectangles and neighbours, and distances.
#include "library/geo/geo.h"

enum { FINEST_RESOLUTION = 32 };

// An HHCode, and the resolution that its length implies.
typedef struct Prefix {
    int64_t hhcode;
    unsigned resolution;
} Prefix;

static bool read_prefix(Vm *vm, Value value, Prefix *prefix) {
    if (is_long(value)) {
        *prefix = (Prefix){value.integer, FINEST_RESOLUTION};
        return true;
    }
    unsigned width = is_bytes(value) ? 8 : 4;
    if (size_of(value) * width > 64) {
        return fail(vm, "needs an HHCode of at most 16 digits or 8 bytes");
    }
    uint64_t hhcode = 0;
    for (size_t i = 0; i < size_of(value); i++) {
        int digit = is_bytes(value) ? (uint8_t)value.bytes[i] : digit_value(value.bytes[i]);
        if (digit >> width) {
            return fail(vm, "needs hexadecimal digits, not '%.*s'", SHOWN(value));
        }
        hhcode |= (uint64_t)digit << (64 - width * (i + 1));
    }
    *prefix = (Prefix){(int64_t)hhcode, (unsigned)size_of(value) * width / 2};
    return true;
}

// The arguments are an HHCode and perhaps a resolution.
static bool read_rectangle(Vm *vm, const Value *args, Prefix *prefix) {
    if (!read_prefix(vm, args[0], prefix)) {
        return false;
    }
    int64_t resolution = is_absent(args[1]) ? prefix->resolution : as_long(args[1]);
    prefix->resolution = (unsigned)resolution;
    return (resolution >= 0 && resolution <= FINEST_RESOLUTION) ||
           fail(vm, "needs a resolution from 0 to 32, not %" PRId64, resolution);
}

bool require_cell(Vm *vm, Value value, GeoCell *cell) {
    if (is_long(value)) {
        *cell = cell_of_long(value.integer);
        return cell_level(*cell) > 0 ||
               fail(vm, "finds that %" PRId64 " is no cell", value.integer);
    }
    Prefix prefix;
    if (!read_prefix(vm, value, &prefix)) {
        return false;
    }
    if (prefix.resolution == 0 || prefix.resolution == FINEST_RESOLUTION) {
        return fail(vm, "needs 1 to 15 hexadecimal digits for a cell");
    }
    *cell = cell_at((uint64_t)prefix.hhcode, prefix.resolution / 2);
    return true;
}

Value hhcode_text(Heap *heap, int64_t hhcode, size_t digits) {
    char *text;
    Value string = string_reserve(heap, TYPE_STRING | TAG_ASCII, digits, &text);
    for (size_t i = 0; text && i < digits; i++) {
        text[i] = hhcode_digit(hhcode, i);
    }
    return string;
}

// Coordinates to HHCodes and back

typedef struct HhcodeForm {
    bool as_text;
    bool as_in_series; // where NaN twice stands for no location
} HhcodeForm;

FUNCTION_BODY(to_hhcode) {
    const HhcodeForm *wanted = form->data;
    double latitude = as_double(args[0]), longitude = as_double(args[1]);
    if (wanted->as_in_series && isnan(latitude) != isnan(longitude)) {
        return fail(vm, "needs both coordinates to be NaN, or neither");
    }
    int64_t hhcode =
        wanted->as_in_series ? location_of(latitude, longitude) : hhcode_of(latitude, longitude);
    return push(vm, wanted->as_text ? hhcode_text(vm->heap, hhcode, HHCODE_DIGITS)
                                    : long_value(hhcode));
}

FUNCTION_BODY(from_hhcode) {
    const HhcodeForm *given = form->data;
    Prefix prefix;
    return read_prefix(vm, args[0], &prefix) &&
           push_coordinates(vm, given->as_in_series ? location_coordinates(prefix.hhcode)
                                                    : hhcode_coordinates(prefix.hhcode));
}

static const HhcodeForm plain_long = {false, false}, plain_text = {true, false},
                        series_long = {false, true}, series_text = {true, true};

FAMILY_MEMBER(to_hhcode, &plain_text, "->HHCODE", "latitude:NUMBER longitude:NUMBER -> STRING",
              "The HHCode of a place, in hexadecimal.")
FAMILY_MEMBER(to_hhcode, &plain_long, "->HHCODELONG", "latitude:NUMBER longitude:NUMBER -> LONG",
              "The HHCode of a place.")
FAMILY_MEMBER(to_hhcode, &series_text, "->GTSHHCODE", "latitude:NUMBER longitude:NUMBER -> STRING",
              "As ->HHCODE, but NaN NaN gives the code that a series uses for no location.")
FAMILY_MEMBER(to_hhcode, &series_long, "->GTSHHCODELONG",
              "latitude:NUMBER longitude:NUMBER -> LONG",
              "As ->HHCODELONG, but NaN NaN gives the code that a series uses for no location.")
FAMILY_MEMBER(from_hhcode, &plain_long, "HHCODE->",
              "hhcode:LONG|STRING|BYTES -> latitude:DOUBLE longitude:DOUBLE",
              "The place that an HHCode stands for.")
FAMILY_MEMBER(from_hhcode, &series_long, "GTSHHCODE->",
              "hhcode:LONG|STRING|BYTES -> latitude:DOUBLE longitude:DOUBLE",
              "As HHCODE->, but the code that a series uses for no location gives NaN NaN.")

// Rectangles

FUNCTION_BODY(bounds) {
    Prefix prefix;
    if (!read_rectangle(vm, args, &prefix)) {
        return false;
    }
    Box box = hhcode_box(prefix.hhcode, prefix.resolution);
    return push_coordinates(vm, box.south_west) && push_coordinates(vm, box.north_east);
}

FUNCTION_BODY(centre) {
    Prefix prefix;
    return read_rectangle(vm, args, &prefix) &&
           push_coordinates(vm,
                            hhcode_coordinates(hhcode_centre(prefix.hhcode, prefix.resolution)));
}

typedef struct Direction {
    int north, east;
} Direction;

FUNCTION_BODY(neighbour) {
    const Direction *direction = form->data;
    Prefix prefix;
    if (!read_rectangle(vm, args, &prefix)) {
        return false;
    }
    int64_t side = side_at(prefix.resolution);
    int64_t moved = hhcode_move(prefix.hhcode, direction->north * side, direction->east * side);
    uint64_t big_endian = __builtin_bswap64((uint64_t)moved);
    return push(vm, is_long(args[0])     ? long_value(moved)
                    : is_string(args[0]) ? hhcode_text(vm->heap, moved, prefix.resolution / 2)
                                         : bytes_new(vm->heap, &big_endian, sizeof big_endian));
}

// Digits imply a resolution, but a LONG needs one.
#define ON_RECTANGLE(body, data, name, results, help)                                              \
    FAMILY_MEMBER(body, data, name, "hhcode:STRING|BYTES resolution:NUMBER? -> " results, help)    \
    FAMILY_MEMBER(body, data, name, "hhcode:LONG resolution:NUMBER -> " results, help)

#define NEIGHBOUR(name, direction, north, east)                                                    \
    static const Direction PASTE(direction_, __LINE__) = {north, east};                            \
    ON_RECTANGLE(neighbour, &PASTE(direction_, __LINE__), name, "LONG|STRING|BYTES",               \
                 "The HHCode that lies one rectangle to the " direction ".")

ON_RECTANGLE(bounds, NULL, "HHCODE.BBOX", "south:DOUBLE west:DOUBLE north:DOUBLE east:DOUBLE",
             "The edges of the rectangle around an HHCode.")
ON_RECTANGLE(centre, NULL, "HHCODE.CENTER", "latitude:DOUBLE longitude:DOUBLE",
             "The centre of the rectangle around an HHCode.")
NEIGHBOUR("HHCODE.NORTH", "north", 1, 0)
NEIGHBOUR("HHCODE.NORTH.EAST", "north-east", 1, 1)
NEIGHBOUR("HHCODE.EAST", "east", 0, 1)
NEIGHBOUR("HHCODE.SOUTH.EAST", "south-east", -1, 1)
NEIGHBOUR("HHCODE.SOUTH", "south", -1, 0)
NEIGHBOUR("HHCODE.SOUTH.WEST", "south-west", -1, -1)
NEIGHBOUR("HHCODE.WEST", "west", 0, -1)
NEIGHBOUR("HHCODE.NORTH.WEST", "north-west", 1, -1)

FUNCTION(to_cell, "->GEOCELL", "prefix:STRING|BYTES -> LONG",
         "The cell of the HHCodes that start with a prefix.") {
    GeoCell cell;
    return require_cell(vm, args[0], &cell) && push_long(vm, cell_to_long(cell));
}

FUNCTION(from_cell, "GEOCELL->", "cell:LONG -> STRING", "The prefix of the HHCodes in a cell.") {
    GeoCell cell = cell_of_long(args[0].integer);
    return push(vm, hhcode_text(vm->heap, cell_hhcode(cell), cell_level(cell)));
}

FUNCTION(haversine, "HAVERSINE",
         "latitude1:NUMBER longitude1:NUMBER latitude2:NUMBER longitude2:NUMBER -> DOUBLE",
         "The metres between two places, over a sphere of the Earth's mean radius.") {
    static const double EARTH_RADIUS = 6371000;
    double from = as_double(args[0]) * RADIANS, to = as_double(args[2]) * RADIANS;
    double north = sin((to - from) / 2);
    double east = sin((as_double(args[3]) * RADIANS - as_double(args[1]) * RADIANS) / 2);
    double squared = north * north + cos(from) * cos(to) * (east * east);
    // Rounding may take opposite places past 1.
    return push_double(vm, 2 * EARTH_RADIUS * asin(sqrt(double_min(squared, 1))));
}
