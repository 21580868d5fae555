// A cell is the rectangle of all the HHCodes that start with the same 1 to 15 hexadecimal digits.
// The number of digits is its level, and scripts call twice that its resolution.
//
// A GeoCell holds the digits at the top and the level in the low four bits. In numeric order, a
// cell is therefore followed at once by all the cells inside it.
#pragma once

#include "geo/location.h"

typedef uint64_t GeoCell;

enum { FINEST_LEVEL = 15, CELL_CHILDREN = 16 };

// `count` is at most 63.
INLINE uint64_t top_bits(unsigned count) { return ~(UINT64_MAX >> count); }

INLINE GeoCell cell_at(uint64_t hhcode, unsigned level) {
    return (hhcode & top_bits(4 * level)) | level;
}

INLINE unsigned cell_level(GeoCell cell) { return cell & 15; }
INLINE GeoCell cell_parent(GeoCell cell) { return cell_at(cell, cell_level(cell) - 1); }

INLINE GeoCell cell_child(GeoCell cell, uint64_t digit) {
    return cell + (digit << (60 - 4 * cell_level(cell))) + 1;
}

// A cell holds itself.
INLINE bool cell_holds(GeoCell cell, GeoCell other) {
    return cell <= other && cell_at(other, cell_level(cell)) == cell;
}

// The south-west corner.
INLINE int64_t cell_hhcode(GeoCell cell) { return (int64_t)(cell & ~(uint64_t)15); }

// Scripts and wrappers see a LONG with the level in the top four bits.
INLINE int64_t cell_to_long(GeoCell cell) { return (int64_t)(cell << 60 | cell >> 4); }
INLINE GeoCell cell_of_long(int64_t number) {
    return cell_at((uint64_t)number << 4, (uint64_t)number >> 60);
}

// The side of a rectangle at a resolution of 0 to 32, in the units of an HHCode's two halves.
INLINE int64_t side_at(unsigned resolution) { return (int64_t)1 << (32 - resolution); }

INLINE int64_t hhcode_move(int64_t hhcode, int64_t north, int64_t east) {
    return hhcode_wrap(hhcode_latitude(hhcode) + north, hhcode_longitude(hhcode) + east);
}

// The bits that vary inside a rectangle at a resolution of 0 to 32.
INLINE int64_t bits_below(unsigned resolution) {
    return resolution >= 32 ? 0 : (int64_t)(UINT64_MAX >> 2 * resolution);
}

INLINE int64_t hhcode_centre(int64_t hhcode, unsigned resolution) {
    return (hhcode & ~bits_below(resolution)) |
           (bits_below(resolution) ^ (int64_t)((uint64_t)bits_below(resolution) >> 2));
}

// The first and last points of a rectangle.
typedef struct Box {
    Coordinates south_west, north_east;
} Box;

INLINE Box hhcode_box(int64_t hhcode, unsigned resolution) {
    return (Box){hhcode_coordinates(hhcode & ~bits_below(resolution)),
                 hhcode_coordinates(hhcode | bits_below(resolution))};
}
