// A row is converted in two steps. What the first leaves undone is for the second, which is here,
// and makes the record.
#include "table/text/reader.h"

#include "job/columns.h"
#include "table/row_lists.h"
#include "table/text/complaints.h"
#include "table/text/conversion.h"

enum {
    MOST_BATCH_VALUES = 1 << 16,
    MOST_VALUES_AHEAD = 1 << 19,
};

// Rows on lines that follow one another, or one row that may have a fault.
typedef struct Span {
    Row rows;   // as if they were one
    size_t end; // the number in the batch of the row after them
} Span;

typedef struct Reader {
    Parser parser;
    ReaderOptions options; // `first_row` is kept as the number of the batch's first row
    size_t count, next;    // of the batch's rows
    Buffer values;         // a value for each column of each
    Buffer spans;
    size_t next_span; // at or before that of the next row
} Reader;

// The first step

static size_t batch_rows(const Reader *reader) {
    return MOST_BATCH_VALUES / (layout_size(reader->parser.layout) + 1) + 1;
}

static void add_span(Reader *reader, Row rows, size_t count) {
    Span span = {rows, reader->count += count};
    buffer_add(&reader->spans, &span, sizeof span);
}

static bool has_quotes(const Parser *parser, const Grid *grid) {
    Text text = grid->count > 0 && !grid->is_bare ? grid_rows(grid, 0, grid->count)
                : parser_row_count(parser) > 0    ? row_text(parser, parser_rows(parser))
                                                  : (Text){"", 0};
    return memchr(text.bytes, '"', text.size);
}

// Adds some rows to the batch, if any is whole in what has been read.
static bool add_rows(Reader *reader, Vm *vm) {
    Parser *parser = &reader->parser;
    Grid grid;
    parser->rows.size = parser->cells.size = 0;
    if (!layout_prepare(parser->layout, vm) || !grid_cut(parser, batch_rows(reader), &grid)) {
        return false;
    }
    bool is_csv =
        parser->layout->syntax.notation == NOTATION_CSV; // whose next row may be in a grid
    if (grid.count == 0 && !parser_parse(parser, vm, is_csv ? 1 : batch_rows(reader))) {
        return false;
    }
    if (reader->options.is_trial && has_quotes(parser, &grid)) {
        return fail(vm, "has a quote");
    }
    size_t count = grid.count + parser_row_count(parser);
    Value *values = append(&reader->values, count * layout_size(parser->layout) * sizeof(Value));
    if (!values) {
        return false;
    }
    int64_t first = reader->options.first_row + (int64_t)reader->count;
    if (grid.count > 0) {
        convert_grid(parser, vm, &grid, first, values);
        Text text = grid_rows(&grid, 0, grid.count);
        add_span(reader,
                 (Row){.line = grid.line,
                       .start = (uint32_t)(text.bytes - parser->input.bytes),
                       .size = (uint32_t)text.size},
                 grid.count);
    } else {
        convert_rows(parser, vm, first, values);
    }
    for (size_t i = 0; i < parser_row_count(parser); i++) {
        add_span(reader, parser_rows(parser)[i], 1);
    }
    return !reader->spans.failed;
}

// Until it has `enough`, or needs more of the input.
static bool fill_batch(Reader *reader, Vm *vm, size_t enough) {
    bool ok = true;
    for (size_t before = SIZE_MAX; ok && reader->count != before && reader->count < enough;) {
        before = reader->count;
        ok = add_rows(reader, vm);
    }
    return ok;
}

bool table_reader_read_ahead(Source *source, Vm *vm) {
    Reader *reader = (Reader *)source;
    Parser *parser = &reader->parser;
    return (reader->count > 0 || parser_read_ahead(parser, vm)) &&
           fill_batch(reader, vm, MOST_VALUES_AHEAD / (layout_size(parser->layout) + 1) + 1);
}

// It is empty only at the end.
static bool next_batch(Reader *reader, Vm *vm) {
    enum { ENOUGH_ROWS = 16 };
    Parser *parser = &reader->parser;
    reader->options.first_row += (int64_t)reader->count;
    reader->count = reader->next = reader->values.size = reader->spans.size = reader->next_span = 0;
    for (size_t i = 0; i < layout_size(parser->layout); i++) {
        layout_columns(parser->layout)[i].has_undone = false;
    }
    bool ok = (!reader->options.guesses || parser_guess_start(parser, vm)) &&
              fill_batch(reader, vm, ENOUGH_ROWS);
    reader->options.guesses = false;
    while (ok && reader->count == 0 && !parser->is_done) {
        ok = parser_read_more(parser, vm) && fill_batch(reader, vm, ENOUGH_ROWS);
    }
    return ok;
}

static const Span *next_span(Reader *reader) {
    const Span *spans = (const Span *)reader->spans.bytes;
    while (spans[reader->next_span].end <= reader->next) {
        reader->next_span++;
    }
    return &spans[reader->next_span];
}

// How many of the next rows have no fault, up to `most`.
static size_t count_sound_rows(Reader *reader, size_t most) {
    size_t limit = MIN(reader->next + most, reader->count), end = reader->next;
    for (const Span *span = end < limit ? next_span(reader) : NULL;
         end < limit && !span->rows.fault; span++) {
        end = span->end;
    }
    return MIN(end, limit) - reader->next;
}

COLD static Row next_row(Reader *reader) {
    const Span *span = next_span(reader);
    size_t first = reader->next_span > 0 ? span[-1].end : 0;
    Row row = span->rows;
    if (span->end - first > 1) {
        const char *bytes = reader->parser.input.bytes, *at = bytes + row.start,
                   *end = at + row.size;
        for (size_t i = first; i < reader->next; i++) {
            at = find_line_break(at, end) + 1;
            at += *at == '\n';
        }
        row.line += (int64_t)(reader->next - first);
        row.start = (uint32_t)(at - bytes);
        row.size = (uint32_t)(find_line_break(at, end) - at);
    }
    return row;
}

static const Value *next_values(const Reader *reader) {
    return (const Value *)reader->values.bytes + reader->next * layout_size(reader->parser.layout);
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
    CellForm form = undone_form(undone);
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
    int64_t row = reader->options.first_row + (int64_t)(reader->next + later);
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
INLINE Value make_row(Reader *reader, Vm *vm, const Value *values, size_t width, Value *kept) {
    Value made = kept ? empty_list(vm, kept, width) : map_new_record(vm->heap, width);
    if (UNLIKELY(is_absent(made))) {
        return ABSENT;
    }
    size_t count = kept ? fill_list(reader, vm, values, width, made.list)
                        : fill_map(reader, vm, values, width, made.map);
    if (UNLIKELY(count < width)) {
        Row row = next_row(reader);
        name_cell(vm, &row, &layout_columns(reader->parser.layout)[count]);
        release(made);
        return ABSENT;
    }
    return made;
}

// Moves past the row whose error is pending, if the rows after it can be read.
COLD static bool reject_row(Reader *reader, const Vm *vm) {
    Row row = next_row(reader);
    Text text = row_text(&reader->parser, &row);
    Value view = utf8_view(text.bytes, text.size);
    if (vm->failure.signal == SIGNAL_ERROR && row.fault != FAULT_BROKEN) {
        reader->parser.input.source.rejected =
            (Record){long_value(reader->options.first_row + (int64_t)reader->next++),
                     is_absent(view) ? undone_value(text, 0) : view};
    }
    return false;
}

// It stops before a bad row, and fails only if that is the first.
INLINE bool give_rows(Reader *reader, Vm *vm, Record *records, size_t *count, Value *kept) {
    size_t width = layout_size(reader->parser.layout), wanted = *count, given = 0;
    const Value *values = next_values(reader);
    int64_t first = reader->options.first_row + (int64_t)reader->next;
    for (; given < wanted; given++, reader->next++, values += width) {
        Value value = make_row(reader, vm, values, width, kept ? kept + given : NULL);
        if (UNLIKELY(is_absent(value))) {
            if (given == 0) {
                return reject_row(reader, vm);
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
    if (reader->next == reader->count && !next_batch(reader, vm)) {
        return false;
    }
    *count = count_sound_rows(reader, *count);
    if (reader->count == 0) {
        return vm_copy_out_views(vm); // as another reader may inherit the bytes
    }
    if (*count == 0) {
        complain_of_row(&reader->parser, vm, &next_span(reader)->rows);
        return reject_row(reader, vm);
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
    const Value *values = next_values(reader);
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
    if (reader->next == reader->count && !next_batch(reader, vm)) {
        return false;
    }
    size_t count = count_sound_rows(reader, block->most);
    if (count == 0 || block->width != layout_size(reader->parser.layout)) {
        return true;
    }
    for (size_t i = 0; i < block->width; i++) {
        count = give_column(reader, vm, i, count, &block->columns[i]);
    }
    block->count = count;
    block->first_key = reader->options.first_row + (int64_t)reader->next;
    reader->next += count;
    return true;
}

static void free_reader(Source *source) {
    Reader *reader = (Reader *)source;
    buffer_free(&reader->values);
    buffer_free(&reader->spans);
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
    if (!old->parser.is_done || old->count > 0) {
        return;
    }
    move_buffer(&heir->values, &old->values);
    move_buffer(&heir->spans, &old->spans);
    move_buffer(&heir->parser.rows, &old->parser.rows);
    move_buffer(&heir->parser.cells, &old->parser.cells);
    heir->parser.input.bytes = input->bytes;
    heir->parser.input.capacity = input->capacity;
    input->bytes = NULL;
    input->used = input->filled = input->capacity = 0;
}
