#include "table/text/conversion.h"

#include "table/text/short_numbers.h"
#include "value/utf8.h"

// A cell at a time

INLINE Value plain_string(const Layout *layout, Text text) {
    if (UNLIKELY(text.bytes[0] == '\'') && layout->defuses_formulas) {
        text = text_after(text, is_defused_formula(text));
    }
    if (LIKELY(text.size <= 2 * VECTOR_WIDTH)) {
        if (LIKELY(is_short_ascii(text.bytes, text.size))) {
            return string_view(text.bytes, text.size, true);
        }
        if (text.size <= VECTOR_WIDTH && is_short_utf8(text.bytes, text.size)) {
            return string_view(text.bytes, text.size, false);
        }
    }
    return utf8_view(text.bytes, text.size);
}

static Value plain_literal(Text text) {
    int64_t integer;
    double real;
    if (parse_plain_long(text.bytes, text.size, &integer)) {
        return long_value(integer);
    }
    Kind kind = kind_of_plain_number(text);
    if ((kind == KIND_POINT || kind == KIND_POINT_OR_THOUSANDS) &&
        parse_plain_double(text.bytes, text.size, &real)) {
        return double_value(real);
    }
    return text_is(text, "true")    ? boolean_value(true)
           : text_is(text, "false") ? boolean_value(false)
                                    : ABSENT;
}

static Value convert_other_cell(const Layout *layout, Vm *vm, TextColumn *column, Text text,
                                CellForm form, int64_t row) {
    Value value = ABSENT;
    if (form == CELL_NULL) {
        return NULL_VALUE;
    }
    if (form != CELL_ESCAPED && column->type <= COLUMN_ANY) {
        value = form == CELL_QUOTED ? ABSENT : plain_literal(text);
        bool is_text = form == CELL_QUOTED || (column->type == COLUMN_SPARE && is_absent(value));
        value = is_text ? plain_string(layout, text) : value;
    } else if (form != CELL_ESCAPED && column->type != COLUMN_STRING &&
               convert_unusual(layout, vm, column, text, row, &value) != MISFIT_NONE) {
        value = ABSENT;
    }
    column->has_undone |= is_absent(value);
    return is_absent(value) ? undone_value(text, form) : value;
}

INLINE void put(Value *place, Value value) {
    place->tag = value.tag;
    place->integer = value.integer;
}

// `type` is the column's.
INLINE Value convert_cell(const Layout *layout, Vm *vm, TextColumn *column, CellType type,
                          Text text, CellForm form, int64_t row) {
    Value value = UNLIKELY(form == CELL_NULL || form == CELL_ESCAPED) ? ABSENT
                  : type == COLUMN_STRING                             ? plain_string(layout, text)
                                          : convert_plain(layout, column, type, text);
    return LIKELY(!is_absent(value)) ? value
                                     : convert_other_cell(layout, vm, column, text, form, row);
}

INLINE Value fallback_of(const Layout *layout, TextColumn *column) {
    Value fallback = column->fallback;
    if (!is_string(fallback) || column->type != COLUMN_TIMESTAMP) {
        return is_string(fallback) ? view_of(fallback) : fallback;
    }
    Value instant = convert_plain(layout, column, COLUMN_TIMESTAMP, text_of(fallback));
    return is_absent(instant) ? undone_value(text_of(fallback), CELL_BARE) : instant;
}

void convert_rows(const Parser *parser, Vm *vm, int64_t first, Value *values) {
    const Layout *layout = parser->layout;
    TextColumn *columns = layout_columns(layout);
    size_t width = layout_size(layout);
    const Cell *cell = parser_cells(parser);
    for (size_t i = 0; i < parser_row_count(parser); i++, values += width) {
        const Row *row = &parser_rows(parser)[i];
        if (UNLIKELY(row->fault)) {
            continue;
        }
        for (size_t j = 0; j < width; j++) {
            values[j] = fallback_of(layout, &columns[j]);
        }
        for (const Cell *last = cell + row->cell_count; cell < last; cell++) {
            TextColumn *column = &columns[cell->column];
            put(&values[cell->column],
                convert_cell(layout, vm, column, column->type, cell_text(parser, cell), cell->form,
                             first + (int64_t)i));
        }
    }
}

// A column of a grid at a time

typedef struct Conversion {
    const Parser *parser;
    Vm *vm;
    const Grid *grid;
    int64_t first;
    TextColumn *column;
    GridColumn fields;
    Value *values; // the column's, in every `width`th place
    size_t width;
} Conversion;

// Each type has a loop of its own.
INLINE void convert_cells(Conversion self, size_t from, size_t to, CellType type, bool is_bare) {
    const Layout *layout = self.parser->layout;
    bool has_nulls = !is_bare && has_null_values(layout);
    for (size_t row = from; row < to; row++) {
        Text text = grid_field(self.fields, row);
        CellForm form = text.size > 0 ? CELL_BARE : CELL_NULL;
        if (!is_bare) {
            Cell cell = grid_cell(self.parser, self.grid, text);
            text = cell_text(self.parser, &cell);
            form = has_nulls && spells_null(layout, text) ? CELL_NULL : cell.form;
        }
        put(&self.values[row * self.width], convert_cell(layout, self.vm, self.column, type, text,
                                                         form, self.first + (int64_t)row));
    }
}

static void convert_any_cell(const Conversion *self, size_t row) {
    convert_cells(*self, row, row + 1, self->column->type, false);
}

// Once one string is not ASCII, others will follow, and it is quicker to check the whole grid.
static void convert_bare_strings(const Conversion *conversion) {
    const Conversion self = *conversion;
    size_t row = 0, count = self.grid->count;
    for (; row < count; row++) {
        Text text = grid_field(self.fields, row);
        if (UNLIKELY(text.size - 1 >= 2 * VECTOR_WIDTH || text.bytes[0] == '\'')) {
            convert_any_cell(conversion, row);
        } else if (LIKELY(is_short_ascii(text.bytes, text.size))) {
            put(&self.values[row * self.width], string_view(text.bytes, text.size, true));
        } else {
            break;
        }
    }
    if (row == count) {
        return;
    }
    Text rest = grid_rows(self.grid, row, count - row);
    if (!bytes_are_utf8(rest.bytes, rest.size)) {
        convert_cells(self, row, count, COLUMN_STRING, true);
        return;
    }
    for (; row < count; row++) {
        Text text = grid_field(self.fields, row);
        put(&self.values[row * self.width], string_view(text.bytes, text.size, false));
        if (UNLIKELY(text.size == 0 || text.bytes[0] == '\'')) {
            convert_any_cell(conversion, row);
        }
    }
}

// `type` is the column's: LONG or DOUBLE.
INLINE void convert_bare_numbers(const Conversion *conversion, CellType type) {
    const Conversion self = *conversion;
    ShortTexts texts;
    int64_t integers[SHORT_TEXTS_AT_A_TIME];
    double reals[SHORT_TEXTS_AT_A_TIME];
    for (size_t from = 0; from < self.grid->count; from += texts.count) {
        if (!gather_short_texts(&texts, self.fields, from, self.grid->count)) {
            convert_cells(self, from, from + texts.count, type, true);
            continue;
        }
        type == COLUMN_LONG
            ? parse_short_integers(&texts, integers)
            : parse_short_decimals(&texts, self.column->decimal == ',' ? ',' : '.', reals);
        for (size_t i = 0, count = texts.count; i < count; i++) {
            put(&self.values[(from + i) * self.width],
                type == COLUMN_LONG ? long_value(integers[i]) : double_value(reals[i]));
            if (UNLIKELY(type == COLUMN_LONG ? integers[i] == NOT_SHORT_INTEGER
                                             : isnan(reals[i]))) {
                convert_any_cell(conversion, from + i);
            }
        }
    }
}

INLINE void convert_as(const Conversion *self, CellType type, bool is_bare) {
    if (is_bare) {
        convert_cells(*self, 0, self->grid->count, type, true);
    } else {
        convert_cells(*self, 0, self->grid->count, type, false);
    }
}

static void convert_column(const Conversion *self) {
    bool is_bare = self->grid->is_bare && !has_null_values(self->parser->layout);
    switch (self->column->type) {
    case COLUMN_STRING:
        is_bare ? convert_bare_strings(self) : convert_as(self, COLUMN_STRING, false);
        break;
    case COLUMN_DOUBLE:
        is_bare ? convert_bare_numbers(self, COLUMN_DOUBLE)
                : convert_as(self, COLUMN_DOUBLE, false);
        break;
    case COLUMN_LONG:
        is_bare ? convert_bare_numbers(self, COLUMN_LONG) : convert_as(self, COLUMN_LONG, false);
        break;
    case COLUMN_TIMESTAMP:
        convert_as(self, COLUMN_TIMESTAMP, is_bare);
        break;
    default:
        convert_as(self, COLUMN_ANY, false); // or any other that has no usual spelling
    }
}

void convert_grid(const Parser *parser, Vm *vm, const Grid *grid, int64_t first, Value *values) {
    size_t width = layout_size(parser->layout);
    for (size_t i = 0; i < width; i++) {
        TextColumn *column = &layout_columns(parser->layout)[i];
        if (column->field != NO_FIELD) {
            convert_column(&(Conversion){parser, vm, grid, first, column,
                                         grid_column(grid, (size_t)column->field), values + i,
                                         width});
            continue;
        }
        Value fallback = fallback_of(parser->layout, column);
        for (size_t row = 0; row < grid->count; row++) {
            values[row * width + i] = fallback;
        }
    }
}
