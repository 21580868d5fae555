// A shape keeps its cells sorted, which puts each cell just before those inside it. So to find what
// covers a point is a binary search, and to simplify a shape is one pass.
#include "geo/shape.h"

#include "value/compare.h"
#include "value/list.h"
#include "value/sort.h"

// Making shapes

// Drops repeats too. As with any Buffer, running out of memory is remembered.
static void cells_sort(Buffer *buffer) {
    GeoCell *cells = cells_of(buffer);
    size_t count = cells_count(buffer), kept = 0;
    SCRATCH int64_t *keys = allocate(count, sizeof *keys);
    SCRATCH uint32_t *order = allocate(count, sizeof *order);
    buffer->failed |= !keys || !order || count > MAX_LIST_SIZE;
    for (size_t i = 0; !buffer->failed && i < count; i++) {
        keys[i] = (int64_t)cells[i] ^ INT64_MIN;
    }
    buffer->failed = buffer->failed || !rank_keys(NULL, keys, count, false, order);
    for (size_t i = 0; !buffer->failed && i < count; i++) {
        cells[kept] = (GeoCell)(keys[order[i]] ^ INT64_MIN);
        kept += kept == 0 || cells[kept] != cells[kept - 1];
    }
    buffer->size = kept * sizeof(GeoCell);
}

void cells_simplify(Buffer *buffer, unsigned digit_bits) {
    cells_sort(buffer);
    GeoCell *cells = cells_of(buffer);
    size_t kept = 0, siblings = (size_t)1 << digit_bits;
    for (size_t i = 0; i < cells_count(buffer); i++) {
        GeoCell last = kept > 0 ? cells[kept - 1] : 0;
        if (kept > 0 && !((cells[i] ^ last) & top_bits(digit_bits * cell_level(last)))) {
            continue;
        }
        cells[kept++] = cells[i];
        // Siblings that are all present end the list, and make way for their parent.
        for (unsigned level = cell_level(cells[i]); level > 1 && kept >= siblings; level--) {
            GeoCell first = (cells[kept - 1] & top_bits(digit_bits * (level - 1))) | level;
            GeoCell step = (GeoCell)1 << (64 - digit_bits * level);
            size_t found = 0;
            while (found < siblings && cells[kept - siblings + found] == first + found * step) {
                found++;
            }
            if (found < siblings) {
                break;
            }
            kept -= siblings - 1;
            cells[kept - 1] = first - 1;
        }
    }
    buffer->size = kept * sizeof(GeoCell);
}

static Value shape_of_sorted(Heap *heap, const GeoCell *cells, size_t count);

static void finalize(MAYBE_UNUSED Native *native) {}

static Value copy(Heap *heap, Value value) {
    return shape_of_sorted(heap, shape_of(value)->cells, shape_of(value)->count);
}

static bool equal(Value a, Value b) {
    size_t count = shape_of(a)->count;
    return count == shape_of(b)->count &&
           memcmp(shape_of(a)->cells, shape_of(b)->cells, count * sizeof(GeoCell)) == 0;
}

static uint64_t hash(Value value) {
    uint64_t mixed = 0;
    for (size_t i = 0; i < shape_of(value)->count; i++) {
        mixed = hash_mix(mixed, shape_of(value)->cells[i]);
    }
    return mixed;
}

static const NativeClass shape_class = {finalize, copy, equal, hash};

static Value shape_of_sorted(Heap *heap, const GeoCell *cells, size_t count) {
    Shape *shape = native_new(heap, TYPE_GEOSHAPE, sizeof(Shape) + count * sizeof(GeoCell));
    if (!shape) {
        return ABSENT;
    }
    *shape = (Shape){{&shape_class}, .count = count};
    for (size_t i = 0; i < count; i++) {
        shape->cells[i] = cells[i];
        shape->nested |= i > 0 && cell_holds(cells[i - 1], cells[i]);
    }
    return object_value(shape);
}

Value shape_new(Heap *heap, Buffer *cells) {
    cells_sort(cells);
    return cells->failed ? ABSENT : shape_of_sorted(heap, cells_of(cells), cells_count(cells));
}

Value shape_new_simplified(Heap *heap, Buffer *cells) {
    cells_simplify(cells, 4);
    return cells->failed ? ABSENT : shape_of_sorted(heap, cells_of(cells), cells_count(cells));
}

// Searching

// The number of the shape's cells that are not above `cell`.
static size_t count_up_to(const Shape *shape, GeoCell cell) {
    if (shape->count == 0) {
        return 0;
    }
    const GeoCell *found = shape->cells;
    for (size_t count = shape->count; count > 1; count -= count / 2) {
        found += found[count / 2] <= cell ? count / 2 : 0;
    }
    return (size_t)(found - shape->cells) + (*found <= cell);
}

// Only a nested cell can come between a cell and the one that holds it.
size_t shape_find(const Shape *shape, GeoCell cell) {
    for (; cell_level(cell) > 0; cell = cell_parent(cell)) {
        size_t before = count_up_to(shape, cell);
        if (before > 0 && cell_holds(shape->cells[before - 1], cell)) {
            return before - 1;
        }
        if (!shape->nested) {
            break;
        }
    }
    return shape->count;
}

static bool has_smaller_cell_in(const Shape *shape, GeoCell cell) {
    size_t next = count_up_to(shape, cell);
    return next < shape->count && cell_holds(cell, shape->cells[next]);
}

size_t *shape_order(const Shape *shape) {
    enum { LEVELS = 16, SIGN = 8 }; // the LONGs of the finer half of the levels are negative
    size_t starts[LEVELS + 1] = {0}, *order = allocate(shape->count, sizeof *order);
    for (size_t i = 0; i < shape->count; i++) {
        starts[(cell_level(shape->cells[i]) ^ SIGN) + 1]++;
    }
    for (size_t i = 1; i < LEVELS; i++) {
        starts[i] += starts[i - 1];
    }
    for (size_t i = 0; order && i < shape->count; i++) {
        order[starts[cell_level(shape->cells[i]) ^ SIGN]++] = i;
    }
    return order;
}

// Combining

bool shapes_overlap(const Shape *a, const Shape *b) {
    if (a->count > b->count) {
        return shapes_overlap(b, a);
    }
    for (size_t i = 0; i < a->count; i++) {
        if (shape_covers(b, a->cells[i]) || has_smaller_cell_in(b, a->cells[i])) {
            return true;
        }
    }
    return false;
}

static void add_where_covered(Buffer *cells, const Shape *shape, const Shape *other, bool covered) {
    for (size_t i = 0; i < shape->count; i++) {
        if (shape_covers(other, shape->cells[i]) == covered) {
            cells_add(cells, shape->cells[i]);
        }
    }
}

Value shape_intersection(Heap *heap, const Shape *a, const Shape *b) {
    OWNED_BUFFER Buffer cells = {0};
    add_where_covered(&cells, a, b, true);
    add_where_covered(&cells, b, a, true);
    return shape_new(heap, &cells);
}

static void add_divided(Buffer *cells, GeoCell cell, const Shape *other) {
    if (!has_smaller_cell_in(other, cell)) {
        cells_add(cells, cell);
        return;
    }
    for (unsigned digit = 0; digit < CELL_CHILDREN; digit++) {
        add_divided(cells, cell_child(cell, digit), other);
    }
}

Value shape_divided(Heap *heap, const Shape *shape, const Shape *other) {
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < shape->count; i++) {
        add_divided(&cells, shape->cells[i], other);
    }
    return shape_new(heap, &cells);
}

Value shape_difference(Heap *heap, const Shape *a, const Shape *b) {
    OWNED Value divided = shape_divided(heap, a, b);
    if (is_absent(divided)) {
        return ABSENT;
    }
    OWNED_BUFFER Buffer cells = {0};
    add_where_covered(&cells, shape_of(divided), b, false);
    return shape_new_simplified(heap, &cells);
}

// Connected parts, by union-find

static size_t root_of(size_t *links, size_t index) {
    while (links[index] != index) {
        index = links[index] = links[links[index]];
    }
    return index;
}

// A neighbour that is smaller than the cell makes the join when its own turn comes.
static void join_neighbours(const Shape *shape, size_t index, size_t *links) {
    GeoCell cell = shape->cells[index];
    int64_t corner = cell_hhcode(cell), side = side_at(2 * cell_level(cell));
    const int64_t moves[][2] = {{side, 0}, {-side, 0}, {0, side}, {0, -side}};
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        int64_t north = hhcode_latitude(corner) + moves[i][0];
        int64_t east = hhcode_longitude(corner) + moves[i][1];
        GeoCell neighbour = cell_at((uint64_t)hhcode_wrap(north, east), cell_level(cell));
        size_t found = (north | east) >> 32 ? shape->count : shape_find(shape, neighbour);
        if (found < shape->count) {
            links[root_of(links, found)] = root_of(links, index);
        }
    }
    size_t outer = shape->nested ? shape_find(shape, cell_parent(cell)) : shape->count;
    if (outer < shape->count) {
        links[root_of(links, outer)] = root_of(links, index);
    }
}

Value shape_parts(Heap *heap, const Shape *shape) {
    SCRATCH size_t *order = shape_order(shape);
    SCRATCH size_t *links = allocate(shape->count, sizeof *links);
    SCRATCH Buffer *parts = calloc(shape->count + 1, sizeof *parts); // by root
    OWNED Value list = list_new(heap, 0);
    if (!order || !links || !parts || is_absent(list)) {
        return ABSENT;
    }
    for (size_t i = 0; i < shape->count; i++) {
        links[i] = i;
    }
    for (size_t i = 0; i < shape->count; i++) {
        join_neighbours(shape, i, links);
    }
    for (size_t i = 0; i < shape->count; i++) {
        cells_add(&parts[root_of(links, i)], shape->cells[i]);
    }
    bool ok = true;
    for (size_t i = 0; i < shape->count; i++) {
        Buffer *part = &parts[root_of(links, order[i])];
        if (part->size > 0 || part->failed) {
            ok = ok && list_push(list.list, shape_new(heap, part));
            buffer_free(part);
            *part = (Buffer){0};
        }
    }
    return ok ? take(&list) : ABSENT;
}
