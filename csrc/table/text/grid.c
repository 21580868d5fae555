#include "table/text/grid.h"

#include "value/wide_vectors.h"

// Cutting

static void make_index(Parser *parser, Index *index) {
    index->start = parser->input.used;
    index_window(index, &parser->layout->syntax, read_buffer_unread(&parser->input));
    parser->index_end = index->rows_left > 0 ? index->start + index->stops[index->end - 1] : 0;
}

// Past the rows that were taken some other way.
static void catch_up(const Parser *parser, Index *index) {
    const char *window = parser->input.bytes + index->start;
    while (index->start + index->stops[index->next] < parser->input.used) {
        index->rows_left -= is_line_break(window[index->stops[index->next++]]);
    }
}

INLINE bool is_plain_start(char byte, char separator) {
    return ((unsigned char)byte > '"') & (byte != separator);
}

static bool is_unusual_row(Text row, char separator) {
    const char *end = row.bytes + row.size;
    return is_line_break(*row.bytes) || is_blank(row.bytes, end, separator) ||
           is_row_of_nulls(row.bytes, end, separator);
}

// The rows that end as the first does, and have only separators after their fields. Their other
// stops are taken for separators.
INLINE size_t count_alike(const Grid *grid, const Syntax *syntax, size_t most, size_t spare) {
    const char *window = grid->window, separator = syntax->separator;
    const uint16_t *stops = grid->stops;
    size_t stride = grid->stride, gap = grid->gap, count = 0;
    uint64_t ending = low_bytes(load64(window + stops[stride]), gap),
             mask = low_bytes(UINT64_MAX, gap);
    for (; count < most; count++, stops += stride) {
        size_t start = (uint16_t)(stops[0] + gap), end = stops[stride];
        if (UNLIKELY((load64(window + end) & mask) != ending ||
                     end - stops[stride - spare] != spare) ||
            (UNLIKELY(!is_plain_start(window[start], separator)) &&
             is_unusual_row((Text){window + start, end - start}, separator))) {
            break;
        }
    }
    return count;
}

// The rows before the first that has a line break in place of a separator.
static size_t count_unbroken(const Grid *grid) {
    for (size_t row = 0; row < grid->count; row++) {
        for (size_t i = 1; i < grid->stride; i++) {
            if (is_line_break(grid->window[grid->stops[row * grid->stride + i]])) {
                return row;
            }
        }
    }
    return grid->count;
}

static void measure_grid(const Parser *parser, Index *index, size_t most, Grid *grid) {
    const Syntax *syntax = &parser->layout->syntax;
    const char *window = parser->input.bytes + index->start;
    uint16_t *stops = index->stops + index->next - 1;
    size_t stride = 1;
    while (!is_line_break(window[stops[stride]])) {
        stride++;
    }
    size_t gap = 1 + (window[stops[stride]] == '\r' && window[stops[stride] + 1] == '\n');
    stops[0] = (uint16_t)(parser->input.used - index->start - gap);
    *grid = (Grid){0,
                   parser->line,
                   window,
                   stops,
                   stride,
                   gap,
                   !index->has_quotes && !syntax->is_padded,
                   index->has_escapes};
    if (stride < syntax->width) {
        return;
    }
    most = MIN(most, (index->end - index->next) / stride);
    grid->count = stride == syntax->width ? count_alike(grid, syntax, most, 0)
                                          : count_alike(grid, syntax, most, stride - syntax->width);
    if (grid->count != index->rows_left) {
        grid->count = count_unbroken(grid);
    }
    int64_t limit = parser->end - parser->input.split.offset;
    while (grid->count > 1 &&
           grid_rows(grid, grid->count - 1, 1).bytes - parser->input.bytes >= limit) {
        grid->count--;
    }
}

bool grid_cut(Parser *parser, size_t most, Grid *grid) {
    const Syntax *syntax = &parser->layout->syntax;
    grid->count = 0;
    if (syntax->notation != NOTATION_CSV || syntax->width == 0 || parser->is_done ||
        !parser->input.bytes || !parser_find_row(parser, false)) {
        return true;
    }
    Index *index = parser->index ? parser->index : (parser->index = calloc(1, sizeof *index));
    if (!index) {
        return false;
    }
    if (parser->input.used < parser->index_end) {
        catch_up(parser, index);
    } else {
        make_index(parser, index);
    }
    if (index->rows_left > 0) {
        measure_grid(parser, index, most, grid);
    }
    if (grid->count > 0) {
        index->next += grid->count * grid->stride;
        index->rows_left -= grid->count;
        parser->input.used = index->start + index->stops[index->next - 1];
        parser->line += (int64_t)grid->count - 1;
    }
    return true;
}

// Counting

// The rows that start in the `size` bytes after the first, or -1 unless they are all plain.
WIDE_VECTORS static int count_starts(const char *bytes, size_t size, char separator) {
    enum { STRIPE = 64 }; // of counts that each fit a byte
    uint8_t counts[STRIPE] = {0}, doubts[STRIPE] = {0};
    for (const char *at = bytes; at < bytes + size; at += STRIPE) {
        for (size_t i = 0; i < STRIPE; i++) {
            char byte = at[i], next = at[i + 1];
            counts[i] += byte == '\n';
            doubts[i] |= (byte == '"') | ((byte == '\r') & (next != '\n')) |
                         ((byte == '\n') & !is_plain_start(next, separator));
        }
    }
    int count = 0, doubt = 0;
    for (size_t i = 0; i < STRIPE; i++) {
        count += counts[i];
        doubt |= doubts[i];
    }
    return doubt ? -1 : count;
}

size_t skip_plain_rows(Parser *parser, int64_t limit) {
    enum { STEP = 2 << 10 };
    ReadBuffer *input = &parser->input;
    char separator = parser->layout->syntax.separator;
    if (parser->layout->syntax.notation != NOTATION_CSV || parser->is_done ||
        !parser_find_row(parser, false) || !is_plain_start(input->bytes[input->used], separator)) {
        return 0;
    }
    int64_t end = MIN(MIN(limit, parser->end) - input->split.offset, (int64_t)input->filled);
    size_t at = input->used, count = 0;
    for (int more;
         (int64_t)at + STEP < end && (more = count_starts(input->bytes + at, STEP, separator)) >= 0;
         at += STEP) {
        count += (size_t)more;
    }
    if (count > 0) {
        while (input->bytes[at - 1] != '\n') {
            at--;
        }
        input->used = at;
        parser->line += (int64_t)count;
    }
    return count;
}
