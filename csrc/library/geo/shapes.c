// Shapes from and to their cells, and operations on shapes.
#include "library/geo/geo.h"
#include "library/serial/wrapper.h"
#include "library/series/each.h"

bool require_level(Vm *vm, int64_t resolution, unsigned *level) {
    *level = (unsigned)resolution / 2;
    return (resolution >= 2 && resolution <= 30 && resolution % 2 == 0) ||
           fail(vm, "needs an even resolution from 2 to 30, not %" PRId64, resolution);
}

bool add_cell_within_limit(Vm *vm, Buffer *cells, GeoCell cell) {
    cells_add(cells, cell);
    if ((int64_t)cells_count(cells) > vm->limits.cells) {
        return fail(vm, "needs over %" PRId64 " cells: lower the resolution, or raise MAXGEOCELLS",
                    vm->limits.cells);
    }
    return !cells->failed && vm_pace(vm, 1);
}

// Cells

FUNCTION(to_shape, "->GEOSHAPE", "cells:LIST -> GEOSHAPE",
         "The shape of some cells, each a LONG or an HHCode prefix.") {
    const List *list = args[0].list;
    if (!require_items(vm, list,
                       TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_STRING) | TYPE_BIT(TYPE_BYTES))) {
        return false;
    }
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < list->size; i++) {
        GeoCell cell;
        if (!require_cell(vm, list->items[i], &cell)) {
            return false;
        }
        cells_add(&cells, cell);
    }
    return push(vm, shape_new(vm->heap, &cells));
}

FUNCTION(from_shape, "GEOSHAPE->", "shape:GEOSHAPE as_text:BOOLEAN? -> LIST",
         "The cells of a shape, as LONGs or HHCode prefixes.") {
    const Shape *shape = shape_of(args[0]);
    SCRATCH size_t *order = shape_order(shape);
    OWNED Value list = order ? list_new(vm->heap, shape->count) : ABSENT;
    for (size_t i = 0; !is_absent(list) && i < shape->count; i++) {
        GeoCell cell = shape->cells[order[i]];
        if (!list_push(list.list, flag_or(args[1], false)
                                      ? hhcode_text(vm->heap, cell_hhcode(cell), cell_level(cell))
                                      : long_value(cell_to_long(cell)))) {
            return false;
        }
    }
    return push(vm, take(&list));
}

FUNCTION(pack, "GEOPACK", "shape:GEOSHAPE -> STRING",
         "A shape as text: the wrapper of a series whose ticks are the cells.") {
    const Shape *shape = shape_of(args[0]);
    SCRATCH size_t *order = shape_order(shape);
    OWNED Value series = order ? series_new(vm->heap, TYPE_GTS) : ABSENT;
    for (size_t i = 0; !is_absent(series) && i < shape->count; i++) {
        int64_t tick = cell_to_long(shape->cells[order[i]]);
        if (!series_add(series.series, BARE_POINT(tick, boolean_value(true)))) {
            return false;
        }
    }
    return !is_absent(series) && push(vm, wrapper_new(vm, series.series, WRAP_GZIP | WRAP_AS_TEXT));
}

FUNCTION(unpack, "GEOUNPACK", "packed:STRING|BYTES -> GEOSHAPE", "The shape that GEOPACK wrote.") {
    OWNED Value encoder = wrapper_open(vm, args[0], TYPE_ENCODER);
    if (is_absent(encoder)) {
        return false;
    }
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < encoder.series->size; i++) {
        GeoCell cell = cell_of_long(encoder.series->ticks[i]);
        if (cell_level(cell) > 0) {
            cells_add(&cells, cell);
        }
    }
    return push(vm, shape_new(vm->heap, &cells));
}

// One alternative for the cells of a level that share a parent, as in c0[14f].*
static void add_alternatives(Buffer *pattern, const Shape *shape, unsigned level) {
    bool open = false;
    GeoCell parent = 0;
    for (size_t i = 0; i < shape->count; i++) {
        GeoCell cell = shape->cells[i];
        if (cell_level(cell) != level) {
            continue;
        }
        if (!open || cell_parent(cell) != parent) {
            buffer_add_text(pattern, open ? "].*|" : pattern->size > 0 ? "|" : "");
            for (unsigned place = 0; place + 1 < level; place++) {
                buffer_add_byte(pattern, hhcode_digit(cell_hhcode(cell), place));
            }
            buffer_add_byte(pattern, '[');
        }
        buffer_add_byte(pattern, hhcode_digit(cell_hhcode(cell), level - 1));
        open = true;
        parent = cell_parent(cell);
    }
    buffer_add_text(pattern, open ? "].*" : "");
}

FUNCTION(to_pattern, "GEO.REGEXP", "shape:GEOSHAPE -> STRING",
         "A regular expression for the HHCodes inside a shape.") {
    OWNED_BUFFER Buffer pattern = {0};
    for (unsigned level = 1; level <= FINEST_LEVEL; level++) {
        add_alternatives(&pattern, shape_of(args[0]), level);
    }
    buffer_add_text(&pattern, pattern.size == 0 ? "(?!)" : "");
    return push(vm, buffer_string(vm->heap, &pattern));
}

// Sets

typedef Value Combination(Heap *heap, const Value *shapes, size_t count);

static Value union_of(Heap *heap, const Value *shapes, size_t count) {
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < count; i++) {
        cells_add_shape(&cells, shape_of(shapes[i]));
    }
    return count == 1 ? share(shapes[0]) : shape_new_simplified(heap, &cells);
}

static Value intersection_of(Heap *heap, const Value *shapes, size_t count) {
    Value common = union_of(heap, shapes, MIN(count, 1));
    for (size_t i = 1; !is_absent(common) && i < count; i++) {
        assign(&common, shape_intersection(heap, shape_of(common), shape_of(shapes[i])));
    }
    return common;
}

FUNCTION_BODY(combine) {
    Combination *const *combination = form->data;
    if (!is_list(args[0])) {
        return push(vm, (*combination)(vm->heap, args, 2));
    }
    return require_items(vm, args[0].list, TYPE_BIT(TYPE_GEOSHAPE)) &&
           push(vm, (*combination)(vm->heap, args[0].list->items, args[0].list->size));
}

static Combination *const unite = union_of, *const intersect = intersection_of;

FAMILY_MEMBER(combine, &unite, "GEO.UNION", "a:GEOSHAPE b:GEOSHAPE -> GEOSHAPE",
              "The area that is in either shape.")
FAMILY_MEMBER(combine, &unite, "GEO.UNION", "shapes:LIST -> GEOSHAPE",
              "The area that is in any of the shapes.")
FAMILY_MEMBER(combine, &intersect, "GEO.INTERSECTION", "a:GEOSHAPE b:GEOSHAPE -> GEOSHAPE",
              "The area that is in both shapes.")
FAMILY_MEMBER(combine, &intersect, "GEO.INTERSECTION", "shapes:LIST -> GEOSHAPE",
              "The area that is in all of the shapes.")

FUNCTION(difference, "GEO.DIFFERENCE", "a:GEOSHAPE b:GEOSHAPE -> GEOSHAPE",
         "The area that is in the first shape but not the second.") {
    return push(vm, shape_difference(vm->heap, shape_of(args[0]), shape_of(args[1])));
}

FUNCTION(overlap, "GEO.INTERSECTS", "a:GEOSHAPE b:GEOSHAPE -> BOOLEAN",
         "Whether two shapes have any area in common.") {
    return push_boolean(vm, shapes_overlap(shape_of(args[0]), shape_of(args[1])));
}

FUNCTION(normalize, "GEO.NORMALIZE", "a:GEOSHAPE b:GEOSHAPE -> GEOSHAPE GEOSHAPE",
         "Divides the cells of two shapes so that they are the same where the shapes overlap.") {
    return push(vm, shape_divided(vm->heap, shape_of(args[0]), shape_of(args[1]))) &&
           push(vm, shape_divided(vm->heap, shape_of(args[1]), shape_of(args[0])));
}

FUNCTION(optimize, "GEO.OPTIMIZE", "shape:GEOSHAPE resolution:LONG -> GEOSHAPE",
         "Merges cells where it can, then enlarges those finer than a resolution that is not 0.") {
    unsigned level = FINEST_LEVEL;
    if (args[1].integer != 0 && !require_level(vm, args[1].integer, &level)) {
        return false;
    }
    OWNED_BUFFER Buffer buffer = {0};
    cells_add_shape(&buffer, shape_of(args[0]));
    cells_simplify(&buffer, 4);
    GeoCell *cells = cells_of(&buffer);
    for (size_t i = 0; i < cells_count(&buffer); i++) {
        cells[i] = cell_at(cells[i], MIN(cell_level(cells[i]), level));
    }
    return push(vm, shape_new(vm->heap, &buffer));
}

FUNCTION(split, "GEOSPLIT", "shape:GEOSHAPE -> LIST", "The connected parts of a shape.") {
    return push(vm, shape_parts(vm->heap, shape_of(args[0])));
}

// Moving

// All in the units of an HHCode, and multiples of the side of a cell at `level`.
typedef struct Shift {
    int64_t north, east, meridian;
    bool has_meridian;
    unsigned level;
} Shift;

static bool add_shifted(Vm *vm, Buffer *cells, GeoCell cell, const Shift *shift) {
    unsigned level = cell_level(cell);
    bool stays_whole =
        !shift->has_meridian && (shift->north | shift->east) % side_at(2 * level) == 0;
    if (level < shift->level && !stays_whole) {
        bool ok = true;
        for (unsigned digit = 0; ok && digit < CELL_CHILDREN; digit++) {
            ok = add_shifted(vm, cells, cell_child(cell, digit), shift);
        }
        return ok;
    }
    int64_t corner = cell_hhcode(cell), quarter_turn = side_at(2);
    bool on_far_side =
        shift->has_meridian && llabs(hhcode_longitude(corner) - shift->meridian) > quarter_turn;
    int64_t moved = hhcode_move(corner, on_far_side ? -shift->north : shift->north, shift->east);
    return add_cell_within_limit(vm, cells, cell_at((uint64_t)moved, level));
}

// Rounded to whole cells. `range` is 180 degrees for a latitude and 360 for a longitude.
static int64_t units_of(double degrees, double range, unsigned level) {
    double side = range / (double)((int64_t)1 << 2 * level);
    return round_to_long(degrees / side) * side_at(2 * level);
}

FUNCTION_BODY(shift_shape) {
    const Shape *shape = shape_of(args[0]);
    const Value *move = args + form->arity - 3;
    double north = as_double(move[0]), east = as_double(move[1]);
    if (fabs(north) > 180 || fabs(east) > 360) {
        return fail(vm, "moves by at most 180 degrees of latitude and 360 of longitude");
    }
    unsigned finest = 0;
    for (size_t i = 0; i < shape->count; i++) {
        finest = MAX(finest, cell_level(shape->cells[i]));
    }
    unsigned level = finest;
    if (move[2].integer != 0 && !require_level(vm, move[2].integer, &level)) {
        return false;
    }
    if (level > finest) {
        return fail(vm, "needs a resolution no finer than the shape's, which is %u", 2 * finest);
    }
    double meridian = move > args + 1 ? fmod(fmod(as_double(args[1]) + 180, 360) + 360, 360) : NAN;
    Shift shift = {units_of(north, 180, level), units_of(east, 360, level),
                   units_of(meridian, 360, level), !isnan(meridian), level};
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < shape->count; i++) {
        if (!add_shifted(vm, &cells, shape->cells[i], &shift)) {
            return false;
        }
    }
    return push(vm, shape_new_simplified(vm->heap, &cells));
}

DECLARE_FORM(shift_shape, NULL, REACH_STATE, "GEOSHIFT",
             "shape:GEOSHAPE north:NUMBER east:NUMBER resolution:LONG -> GEOSHAPE",
             "Moves a shape by degrees, rounded to cells of a resolution: 0 is the shape's finest.")
DECLARE_FORM(shift_shape, NULL, REACH_STATE, "GEOSHIFT",
             "shape:GEOSHAPE meridian:NUMBER north:NUMBER east:NUMBER resolution:LONG -> GEOSHAPE",
             "The same, but cells over 90 degrees from a meridian go south for north.")
