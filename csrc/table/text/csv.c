// CSV. parse_row says what the text means, a field at a time. Most rows never come to it, as they
// are in a grid.
#include "table/text/grid.h"

// The size of the escape at `at`, which is inside quotes, or 0 if there is none.
INLINE size_t escape_size(const Syntax *syntax, const char *at, const char *end) {
    bool escapes = *at == '"'
                       ? at[1] == '"'
                       : *at == '\\' && syntax->has_backslashes && (at[1] == '"' || at[1] == '\\');
    return escapes && at + 1 < end ? 2 : 0;
}

void csv_unescape(const Syntax *syntax, Text text, Buffer *plain) {
    char *out = buffer_room(plain, text.size);
    for (const char *at = text.bytes, *end = at + text.size; out && at < end; at++) {
        at += escape_size(syntax, at, end) > 0;
        *out++ = *at;
        plain->size++;
    }
}

// Returns the place after the field, or NULL if it opens a quote that is not closed before `end`.
static const char *parse_field(const Parser *parser, const char *start, const char *end,
                               Cell *cell) {
    const Syntax *syntax = &parser->layout->syntax;
    const char *at = syntax->is_padded ? skip_padding(start, end, syntax->separator) : start;
    if (at == end || *at != '"') {
        at = find_any(at, end, syntax->separator, '\n', '\r');
        *cell = bare_cell(parser, start, at);
        return at;
    }
    CellForm form = CELL_QUOTED;
    for (start = ++at; (at = find_any(at, end, '"', '"', '\\')) < end; at++) {
        if (escape_size(syntax, at, end) > 0) {
            form = CELL_ESCAPED;
            at++;
        } else if (*at == '"') {
            *cell = cell_between(parser, start, at, form);
            return skip_padding(at + 1, end, syntax->separator);
        }
    }
    return NULL;
}

// Returns the number of cells.
static size_t pick_cells(Parser *parser) {
    const Layout *layout = parser->layout;
    const Cell *fields = (Cell *)parser->fields.bytes;
    size_t before = parser_cell_count(parser);
    if (layout->syntax.width == 0) {
        buffer_add(&parser->cells, fields, parser->fields.size);
    }
    for (size_t i = 0; i < layout_size(layout); i++) {
        int64_t field = layout_columns(layout)[i].field;
        if (field != NO_FIELD) {
            add_cell(&parser->cells, fields[field], i);
        }
    }
    return parser_cell_count(parser) - before;
}

// A stray quote would take good rows with it, so the bad row is only the line that it is on.
static bool reject_first_line(Parser *parser, Text text) {
    size_t size = (size_t)(find_line_break(text.bytes, text.bytes + text.size) - text.bytes);
    bool is_whole = size < text.size || parser->is_drained;
    if (is_whole) {
        parser_add_row(parser, size, FAULT_QUOTE, 0);
    }
    return is_whole;
}

// False if it needs more of the text. Empty fields past the width do not count.
static bool parse_row(Parser *parser) {
    const Syntax *syntax = &parser->layout->syntax;
    Text text = read_buffer_unread(&parser->input);
    const char *at = text.bytes, *end = at + text.size;
    size_t width = syntax->width ? syntax->width : SIZE_MAX, count = 0, extent = 0;
    int64_t breaks = 0;
    parser->fields.size = 0;
    for (bool more = true; more; at += more) {
        Cell cell;
        if (!(at = parse_field(parser, at, end, &cell))) {
            return (parser->is_drained || text.size > MAX_LINE_SIZE) &&
                   reject_first_line(parser, text);
        }
        if (at == end && !parser->is_drained) {
            return false;
        }
        if (cell.form >= CELL_QUOTED) {
            Text inside = cell_text(parser, &cell);
            breaks += count_line_breaks(inside.bytes, inside.bytes + inside.size);
        }
        if (++count <= width) {
            add_cell(&parser->fields, cell, 0);
        }
        extent = count <= width || text_trimmed(cell_text(parser, &cell)).size ? count : extent;
        more = at < end && *at == syntax->separator;
        if ((!more && at < end && !is_line_break(*at)) || (extent > width && breaks > 0)) {
            return reject_first_line(parser, text);
        }
    }
    size_t size = (size_t)(at - text.bytes);
    if (is_blank(text.bytes, at, syntax->separator) || parser->fields.failed) {
        parser->input.used += size;
    } else if (is_row_of_nulls(text.bytes, at, syntax->separator)) {
        parser_add_row(parser, size, FAULT_NONE, 0);
    } else if (syntax->width > 0 && extent != width) {
        parser_add_row(parser, size, FAULT_WIDTH, extent);
    } else {
        parser_add_row(parser, size, FAULT_NONE, pick_cells(parser));
    }
    parser->line += breaks;
    return true;
}

static bool add_grid(Parser *parser, const Grid *grid) {
    const TextColumn *columns = layout_columns(parser->layout);
    size_t count = grid->count, width = 0;
    for (size_t i = 0; i < layout_size(parser->layout); i++) {
        width += columns[i].field != NO_FIELD;
    }
    Row *rows = append(&parser->rows, count * sizeof *rows);
    Cell *cells = append(&parser->cells, count * width * sizeof *cells);
    if (!rows || !cells) {
        return false;
    }
    for (size_t row = 0; row < count; row++) {
        Text text = grid_rows(grid, row, 1);
        rows[row] = (Row){grid->line + (int64_t)row, (uint32_t)(text.bytes - parser->input.bytes),
                          (uint32_t)text.size, FAULT_NONE, .cell_count = (uint32_t)width};
    }
    for (size_t i = 0; i < layout_size(parser->layout); i++) {
        if (columns[i].field == NO_FIELD) {
            continue;
        }
        GridColumn fields = grid_column(grid, (size_t)columns[i].field);
        for (size_t row = 0; row < count; row++) {
            Cell cell = grid_cell(parser, grid, grid_field(fields, row));
            cells[row * width] = (Cell){cell.start, cell.size, (uint32_t)i, cell.form};
        }
        cells++;
    }
    return true;
}

bool csv_parse(Parser *parser, size_t most) {
    enum { ENOUGH_ROWS = 16 };
    size_t before = parser_row_count(parser), count = 0;
    for (Grid grid; count < MIN(most, ENOUGH_ROWS) && parser_find_row(parser, false);
         count = parser_row_count(parser) - before) {
        if (!grid_cut(parser, most - count, &grid) ||
            (grid.count > 0 && !add_grid(parser, &grid))) {
            return false;
        }
        if (grid.count == 0 && !parse_row(parser)) {
            break;
        }
    }
    return !parser->fields.failed;
}
