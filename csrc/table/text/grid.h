// The usual rows of CSV: each on a line of its own, with all its fields, and as the one before in
// how it ends. They are cut some thousands of bytes at a time, and need no Row or Cell.
#pragma once

#include "table/text/csv_fields.h"
#include "table/text/index.h"

typedef struct Grid {
    size_t count;
    int64_t line; // of the first row
    const char *window;
    // Offsets in the window, of the bytes that end fields: `stride` for each row, after one more.
    const uint16_t *stops;
    size_t stride;
    size_t gap;   // from the end of a row to the start of the next
    bool is_bare; // no field has quotes or padding
    bool has_escapes;
} Grid;

// Moves past up to `most` such rows, if the next is one and is whole in what has been read. The
// grid is good until the parser is next used. False if memory runs out.
MUST_CHECK bool grid_cut(Parser *parser, size_t most, Grid *grid);

// Moves past rows that are plainly one to a line, for a caller that wants only their number, which
// it returns. They start before `limit` in the file. A row's width is not looked at.
size_t skip_plain_rows(Parser *parser, int64_t limit);

// The bytes of one field of each row, with any quotes and padding.
typedef struct GridColumn {
    const char *window;
    const uint16_t *stops;
    size_t stride, gap;
} GridColumn;

INLINE GridColumn grid_column(const Grid *grid, size_t field) {
    return (GridColumn){grid->window, grid->stops + field, grid->stride,
                        field == 0 ? grid->gap : 1};
}

INLINE Text grid_field(GridColumn column, size_t row) {
    const uint16_t *stops = column.stops + row * column.stride;
    size_t start = (uint16_t)(stops[0] + column.gap);
    return (Text){column.window + start, stops[1] - start};
}

INLINE Cell grid_cell(const Parser *parser, const Grid *grid, Text field) {
    const char *start = field.bytes, *end = start + field.size;
    if (*start != '"') {
        return bare_cell(parser, start, end);
    }
    bool is_escaped = grid->has_escapes && memchr(start + 1, '"', field.size - 2);
    return cell_between(parser, start + 1, end - 1, is_escaped ? CELL_ESCAPED : CELL_QUOTED);
}

// That many rows from `first` on, without the last line break.
INLINE Text grid_rows(const Grid *grid, size_t first, size_t count) {
    const char *start = grid_field(grid_column(grid, 0), first).bytes;
    return (Text){start,
                  (size_t)(grid->window + grid->stops[(first + count) * grid->stride] - start)};
}
