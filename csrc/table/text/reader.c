// A row is converted in two steps. The first needs no heap, so any thread can take it ahead of the
// script. What it leaves undone is for the second, which makes the record.
#include "table/text/reader.h"

#include "job/columns.h"
#include "table/row_lists.h"
#include "table/text/complaints.h"

enum {
    MOST_BATCH_VALUES = 1 << 16,
    MOST_VALUES_AHEAD = 1 << 19,
    FORM_SHIFT = 16,
};

typedef struct Reader {
    Parser parser;
    ReaderOptions options; // `first_row` is kept as the number of the parser's first row
    Buffer values;         // a value for each column, of each row that has no fault
    size_t next_row, next_value;
} Reader;

INLINE Value view_of(Value string) {
    return string_view(string.bytes, size_of(string), is_ascii(string));
}

// The first step

// The text of a cell that the first step could not convert.
INLINE Value undone_value(Text text, CellForm form) {
    return (Value){.tag = TYPE_BYTES | form << FORM_SHIFT | text.size << 32, .bytes = text.bytes};
}

INLINE bool is_defused_formula(Text text) {
    size_t count = 0;
    while (count < text.size && text.bytes[count] == '\'') {
        count++;
    }
    return count > 0 && count < text.size && text.bytes[count] &&
           strchr("=+-@\t\r", text.bytes[count]);
}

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

// `type` is the column's.
INLINE void convert_cell(const Reader *reader, Vm *vm, TextColumn *column, CellType type,
                         const Cell *cell, size_t row, Value *place) {
    const Layout *layout = reader->parser.layout;
    Text text = cell_text(&reader->parser, cell);
    Value value = UNLIKELY(cell->form == CELL_NULL || cell->form == CELL_ESCAPED) ? ABSENT
                  : type == COLUMN_STRING ? plain_string(layout, text)
                                          : convert_plain(layout, column, type, text);
    if (UNLIKELY(is_absent(value))) {
        value = convert_other_cell(layout, vm, column, text, cell->form,
                                   reader->options.first_row + (int64_t)row);
    }
    place->tag = value.tag;
    place->integer = value.integer;
}

INLINE Value fallback_of(const Layout *layout, TextColumn *column) {
    Value fallback = column->fallback;
    if (!is_string(fallback) || column->type != COLUMN_TIMESTAMP) {
        return is_string(fallback) ? view_of(fallback) : fallback;
    }
    Value instant = convert_plain(layout, column, COLUMN_TIMESTAMP, text_of(fallback));
    return is_absent(instant) ? undone_value(text_of(fallback), CELL_BARE) : instant;
}

// These convert the rows from `first` on, whose cells the parser has. The first two return the end
// of the values.

static Value *convert_by_rows(const Reader *reader, Vm *vm, size_t first, Value *values) {
    const Parser *parser = &reader->parser;
    TextColumn *columns = layout_columns(parser->layout);
    size_t width = layout_size(parser->layout);
    const Cell *cell = parser_cells(parser);
    for (size_t i = first; i < parser_row_count(parser); i++) {
        const Row *row = &parser_rows(parser)[i];
        if (UNLIKELY(row->fault)) {
            continue;
        }
        for (size_t j = 0; j < width; j++) {
            values[j] = fallback_of(parser->layout, &columns[j]);
        }
        for (const Cell *last = cell + row->cell_count; cell < last; cell++) {
            TextColumn *column = &columns[cell->column];
            convert_cell(reader, vm, column, column->type, cell, i, &values[cell->column]);
        }
        values += width;
    }
    return values;
}

// For rows that have a cell for each column, in order. Each type has a loop of its own.
static Value *convert_by_columns(const Reader *reader, Vm *vm, size_t first, Value *values) {
    const Parser *parser = &reader->parser;
    size_t width = layout_size(parser->layout), end = parser_row_count(parser);
    const Cell *cells = parser_cells(parser);
    for (size_t i = 0; i < width; i++) {
        TextColumn *column = &layout_columns(parser->layout)[i];
#define CONVERT_AS(type)                                                                           \
    for (size_t row = first, at = i; row < end; row++, at += width) {                              \
        convert_cell(reader, vm, column, type, &cells[at], row, &values[at]);                      \
    }                                                                                              \
    break
        switch (column->type) {
        case COLUMN_STRING:
            CONVERT_AS(COLUMN_STRING);
        case COLUMN_LONG:
            CONVERT_AS(COLUMN_LONG);
        case COLUMN_DOUBLE:
            CONVERT_AS(COLUMN_DOUBLE);
        case COLUMN_TIMESTAMP:
            CONVERT_AS(COLUMN_TIMESTAMP);
        default:
            CONVERT_AS(COLUMN_ANY); // or any other that has no usual spelling
        }
#undef CONVERT_AS
    }
    return values + (end - first) * width;
}

static bool convert_rows(Reader *reader, Vm *vm, size_t first) {
    Parser *parser = &reader->parser;
    size_t count = (parser_row_count(parser) - first) * layout_size(parser->layout);
    Value *values = (Value *)buffer_room(&reader->values, count * sizeof(Value));
    if (!values) {
        return false;
    }
    bool is_full =
        parser->layout->syntax.notation == NOTATION_CSV && parser_cell_count(parser) == count;
    values = (is_full ? convert_by_columns : convert_by_rows)(reader, vm, first, values);
    reader->values.size = (size_t)((char *)values - reader->values.bytes);
    parser->cells.size = 0;
    return true;
}

static size_t batch_rows(const Reader *reader) {
    return MOST_BATCH_VALUES / (layout_size(reader->parser.layout) + 1) + 1;
}

bool table_reader_read_ahead(Source *source, Vm *vm) {
    Reader *reader = (Reader *)source;
    Parser *parser = &reader->parser;
    size_t before = 0;
    bool ok = parser->rows.size > 0 || parser_read_ahead(parser, vm);
    do {
        before = parser_row_count(parser);
        ok = ok && parser_parse(parser, vm, batch_rows(reader)) && convert_rows(reader, vm, before);
    } while (ok && parser_row_count(parser) > before &&
             reader->values.size < MOST_VALUES_AHEAD * sizeof(Value));
    return ok;
}

// The second step. Whatever returns ABSENT has failed.

INLINE Value ticks_of(Vm *vm, Value instant) {
    int64_t per_second = vm->settings.ticks_per_second, ticks;
    int64_t scaled = nanoseconds_of(instant) * per_second;
    bool is_in_range =
        timestamp_of(instant.integer, scaled / NANOSECONDS_PER_SECOND, per_second, &ticks);
    if (UNLIKELY(!is_in_range || (scaled % NANOSECONDS_PER_SECOND && vm->settings.strict))) {
        complain_of_instant(vm, is_in_range);
        return ABSENT;
    }
    return long_value(ticks);
}

// The cell is that many rows after the next.
static Value finish_cell(const Reader *reader, Vm *vm, size_t later, size_t index, Value undone) {
    const Layout *layout = reader->parser.layout;
    const TextColumn *column = &layout_columns(layout)[index];
    CellForm form = (uint8_t)(undone.tag >> FORM_SHIFT);
    bool is_spare = column->type == COLUMN_SPARE;
    if (is_spare && layout->syntax.notation != NOTATION_CSV) {
        form = CELL_QUOTED; // as an escape could be bad
    }
    OWNED Value string =
        cell_string(&reader->parser, vm, text_of(undone), form, layout->strict && !is_spare);
    if (is_absent(string)) {
        return ABSENT;
    }
    if (column->type == COLUMN_ANY && form == CELL_JSON) {
        return vm_convert(vm, "JSON->", string);
    }
    if (column->type <= COLUMN_STRING) {
        bool is_defused = layout->defuses_formulas && is_defused_formula(text_of(string));
        return is_defused ? string_slice(vm->heap, string, 1, size_of(string) - 1) : take(&string);
    }
    Value value;
    int64_t row = reader->options.first_row + (int64_t)(reader->next_row + later);
    Misfit misfit = convert_unusual(layout, vm, column, text_of(string), row, &value);
    if (misfit) {
        complain_of_misfit(vm, column, text_of(string), misfit,
                           row == 0 && layout->syntax.notation == NOTATION_CSV);
        return ABSENT;
    }
    return is_instant(value) ? ticks_of(vm, value) : value;
}

INLINE Value finish_value(const Reader *reader, Vm *vm, size_t later, const Value *values,
                          size_t column) {
    Value value = {.tag = values[column].tag, .integer = values[column].integer};
    return is_instant(value)           ? ticks_of(vm, value)
           : UNLIKELY(is_bytes(value)) ? finish_cell(reader, vm, later, column, value)
                                       : value;
}

// These two return how many of the columns they have put in.

INLINE size_t fill_list(const Reader *reader, Vm *vm, const Value *values, size_t width,
                        List *list) {
    size_t count = 0;
    for (Value *items = list->items; count < width; count++) {
        Value value = finish_value(reader, vm, 0, values, count);
        if (UNLIKELY(is_absent(value))) {
            break;
        }
        items[count].tag = value.tag;
        items[count].integer = value.integer;
    }
    return list->size = (uint32_t)count;
}

INLINE size_t fill_map(const Reader *reader, Vm *vm, const Value *values, size_t width, Map *map) {
    const TextColumn *columns = layout_columns(reader->parser.layout);
    size_t count = 0;
    while (count < width && map_append_inline(map, view_of(columns[count].name),
                                              finish_value(reader, vm, 0, values, count))) {
        count++;
    }
    return count;
}

// A LIST if there is a place to keep one, and otherwise a MAP.
INLINE Value make_row(const Reader *reader, Vm *vm, const Row *row, size_t width, Value *kept) {
    if (UNLIKELY(row->fault)) {
        complain_of_row(&reader->parser, vm, row);
        return ABSENT;
    }
    const Value *values = (Value *)reader->values.bytes + reader->next_value;
    Value made = kept ? empty_list(vm, kept, width) : map_new_record(vm->heap, width);
    if (UNLIKELY(is_absent(made))) {
        return ABSENT;
    }
    size_t count = kept ? fill_list(reader, vm, values, width, made.list)
                        : fill_map(reader, vm, values, width, made.map);
    if (UNLIKELY(count < width)) {
        name_cell(vm, row, &layout_columns(reader->parser.layout)[count]);
        release(made);
        return ABSENT;
    }
    return made;
}

// Moves past the row whose error is pending, if the rows after it can be read.
COLD static bool reject_row(Reader *reader, const Vm *vm, const Row *row, Value key) {
    Text text = row_text(&reader->parser, row);
    Value view = utf8_view(text.bytes, text.size);
    if (vm->failure.signal == SIGNAL_ERROR && row->fault != FAULT_BROKEN) {
        reader->parser.input.source.rejected =
            (Record){key, is_absent(view) ? undone_value(text, 0) : view};
        reader->next_row++;
        reader->next_value += row->fault ? 0 : layout_size(reader->parser.layout);
    }
    return false;
}

static bool next_batch(Reader *reader, Vm *vm) {
    reader->options.first_row += (int64_t)reader->next_row;
    reader->parser.rows.size = reader->values.size = reader->next_row = reader->next_value = 0;
    for (size_t i = 0; i < layout_size(reader->parser.layout); i++) {
        layout_columns(reader->parser.layout)[i].has_undone = false;
    }
    return parser_next(&reader->parser, vm, batch_rows(reader)) && convert_rows(reader, vm, 0);
}

// It stops before a bad row, and fails only if that is the first.
INLINE bool give_rows(Reader *reader, Vm *vm, Record *records, size_t *count, Value *kept) {
    size_t width = layout_size(reader->parser.layout), wanted = *count, given = 0;
    const Row *rows = parser_rows(&reader->parser) + reader->next_row;
    int64_t first = reader->options.first_row + (int64_t)reader->next_row;
    for (; given < wanted; given++, reader->next_row++, reader->next_value += width) {
        Value value = make_row(reader, vm, &rows[given], width, kept ? kept + given : NULL);
        if (UNLIKELY(is_absent(value))) {
            if (given == 0) {
                return reject_row(reader, vm, rows, long_value(first));
            }
            failure_clear(&vm->failure); // the next call comes to this row again
            break;
        }
        records[given] = (Record){long_value(first + (int64_t)given), value};
    }
    *count = given;
    return true;
}

static bool read_rows(Source *source, Vm *vm, Record *records, size_t *count) {
    Reader *reader = (Reader *)source;
    if (reader->next_row == parser_row_count(&reader->parser) && !next_batch(reader, vm)) {
        return false;
    }
    *count = MIN(*count, parser_row_count(&reader->parser) - reader->next_row);
    if (*count == 0) {
        return vm_copy_out_views(vm); // as another reader may inherit the bytes
    }
    if (!reader->options.as_lists) {
        return give_rows(reader, vm, records, count, NULL);
    }
    Value *kept = kept_lists(vm, *count);
    return kept && give_rows(reader, vm, records, count, kept);
}

// Returns how many of its next `count` cells are good.
static size_t give_column(const Reader *reader, Vm *vm, size_t index, size_t count,
                          SourceColumn *given) {
    const TextColumn *column = &layout_columns(reader->parser.layout)[index];
    size_t width = layout_size(reader->parser.layout), done = 0;
    const Value *values = (Value *)reader->values.bytes + reader->next_value;
    bool is_finished = !column->has_undone && column->type != COLUMN_TIMESTAMP;
    given->values = is_finished ? values + index : given->room;
    given->stride = is_finished ? width : 1;
    if (is_finished) {
        return count;
    }
    for (Value *room = given->room; done < count; done++, values += width) {
        Value value = finish_value(reader, vm, done, values, index);
        if (UNLIKELY(is_absent(value))) {
            failure_clear(&vm->failure); // read_rows comes to it again
            break;
        }
        room[done].tag = value.tag;
        room[done].integer = value.integer;
    }
    given->owned = column->has_undone ? done : 0;
    return done;
}

static bool read_columns(Source *source, Vm *vm, ColumnBlock *block) {
    Reader *reader = (Reader *)source;
    const Parser *parser = &reader->parser;
    if (reader->next_row == parser_row_count(parser) && !next_batch(reader, vm)) {
        return false;
    }
    size_t most = MIN(block->most, parser_row_count(parser) - reader->next_row), count = 0;
    if (most == 0 || block->width != layout_size(parser->layout)) {
        return true;
    }
    for (const Row *rows = parser_rows(parser) + reader->next_row;
         count < most && !rows[count].fault;) {
        count++;
    }
    for (size_t i = 0; i < block->width; i++) {
        count = give_column(reader, vm, i, count, &block->columns[i]);
    }
    block->count = count;
    block->first_key = reader->options.first_row + (int64_t)reader->next_row;
    reader->next_row += count;
    reader->next_value += count * block->width;
    return true;
}

static void free_reader(Source *source) {
    Reader *reader = (Reader *)source;
    buffer_free(&reader->values);
    parser_free(&reader->parser);
}

Source *table_reader_new(Split split, Layout *layout, Extent extent, ReaderOptions options) {
    Reader *reader = parser_new(sizeof *reader, split, layout, extent);
    if (reader) {
        reader->parser.input.source.read = read_rows;
        reader->parser.input.source.read_columns = options.as_lists ? read_columns : NULL;
        reader->parser.input.source.free = free_reader;
        reader->options = options;
    }
    return (Source *)reader;
}

bool is_table_reader(const Source *source) { return source->read == read_rows; }

static void move_buffer(Buffer *to, Buffer *from) {
    *to = (Buffer){.bytes = from->bytes, .capacity = from->capacity};
    *from = (Buffer){0};
}

void table_reader_inherit(Source *source, Source *spent) {
    Reader *heir = (Reader *)source, *old = (Reader *)spent;
    ReadBuffer *input = &old->parser.input;
    if (!old->parser.is_done || old->parser.rows.size > 0) {
        return;
    }
    move_buffer(&heir->values, &old->values);
    move_buffer(&heir->parser.rows, &old->parser.rows);
    move_buffer(&heir->parser.cells, &old->parser.cells);
    heir->parser.input.bytes = input->bytes;
    heir->parser.input.capacity = input->capacity;
    input->bytes = NULL;
    input->used = input->filled = input->capacity = 0;
}
