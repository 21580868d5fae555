// A GEOSHAPE is a set of cells that never changes. One of them may lie inside another.
#pragma once

#include "geo/cell.h"

typedef struct Shape {
    Native native;
    bool nested; // some cell lies inside another
    size_t count;
    GeoCell cells[]; // ascending
} Shape;

INLINE const Shape *shape_of(Value value) { return value.object; }

// Cells are gathered in a Buffer, in any order and with repeats.
INLINE void cells_add(Buffer *cells, GeoCell cell) { buffer_add(cells, &cell, sizeof cell); }
INLINE GeoCell *cells_of(const Buffer *cells) { return (GeoCell *)cells->bytes; }
INLINE size_t cells_count(const Buffer *cells) { return cells->size / sizeof(GeoCell); }

INLINE void cells_add_shape(Buffer *cells, const Shape *shape) {
    buffer_add(cells, shape->cells, shape->count * sizeof(GeoCell));
}

// Leaves the fewest cells that cover the same area, ascending. It serves for geohashes too, whose
// digits have five bits, not four.
void cells_simplify(Buffer *cells, unsigned digit_bits);

// Both reorder `cells`. The second simplifies them.
Value shape_new(Heap *heap, Buffer *cells);
Value shape_new_simplified(Heap *heap, Buffer *cells);

// The index of a cell of the shape that holds `cell`, or the count if there is none.
size_t shape_find(const Shape *shape, GeoCell cell);

INLINE bool shape_covers(const Shape *shape, GeoCell cell) {
    return shape_find(shape, cell) < shape->count;
}

INLINE bool shape_has_location(const Shape *shape, int64_t location) {
    return shape_covers(shape, cell_at((uint64_t)location, FINEST_LEVEL));
}

// The indices of the cells in the order that scripts see them, which is that of cell_to_long. The
// caller frees it. NULL if memory runs out.
size_t *shape_order(const Shape *shape);

bool shapes_overlap(const Shape *a, const Shape *b);

// Each of these returns a new shape.
Value shape_intersection(Heap *heap, const Shape *a, const Shape *b);
Value shape_difference(Heap *heap, const Shape *a, const Shape *b);

// The same area, with each cell divided until no cell of `other` is smaller and inside it.
Value shape_divided(Heap *heap, const Shape *shape, const Shape *other);

// A LIST of the shapes whose cells are joined by edges. The date line and the poles divide.
Value shape_parts(Heap *heap, const Shape *shape);
