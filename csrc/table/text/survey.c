#include "table/text/survey.h"

#include "table/text/cells.h"
#include "table/text/short_numbers.h"

enum {
    MOST_GUESSES = 64,
    LONGEST_TIME = 128, // with every character that JSON may escape
};

INLINE Kind kind_of_cell(const Layout *layout, Text text, CellForm form) {
    if (form == CELL_NULL) {
        return KIND_NULL;
    }
    if (form == CELL_JSON && (text.bytes[0] | 0x20) == '{') { // or a square bracket
        return KIND_NESTED;
    }
    Kind kind = kind_of(layout, text);
    if (form == CELL_QUOTED && layout->syntax.notation != NOTATION_CSV) { // a time, but no number
        return kind >= KIND_TIME || kind == KIND_MISSING ? kind : KIND_WORD;
    }
    return kind;
}

static bool matches(Value pattern, Text text) {
    WrittenTime written;
    return match_time_pattern(pattern, text_trimmed(text), NANOSECONDS_PER_SECOND, &written);
}

INLINE void count_text(Layout *layout, Tally *tally, const Cell *cell, Text text) {
    CellForm form = cell->form == CELL_ESCAPED ? CELL_QUOTED : cell->form;
    const uint32_t ambiguous = 1U << KIND_COMMA_OR_THOUSANDS | 1U << KIND_DAY_OR_MONTH;
    Kind kind = kind_of_cell(layout, text, form);
    tally->counts[kind]++;
    if (UNLIKELY(ambiguous >> kind & 1) && is_absent(tally->example)) {
        tally->example = string_decode(&layout->heap, text.bytes, text.size);
    }
    Value pattern = layout_columns(layout)[cell->column].pattern;
    if (UNLIKELY(is_bytes(pattern)) && kind != KIND_NULL) {
        tally->counts[KIND_PATTERNED] += matches(pattern, text);
    }
}

// Some writers of JSON escape the slashes of a date, or the plus of an offset.
static void count_escaped(Survey *survey, Vm *vm, Tally *tally, const Cell *cell) {
    Parser *parser = &survey->parser;
    Text text = cell_text(parser, cell);
    bool has_pattern = is_bytes(layout_columns(parser->layout)[cell->column].pattern);
    bool may_be_time = parser->layout->syntax.notation != NOTATION_CSV &&
                       text.size <= LONGEST_TIME && (has_pattern || !is_plain_word(text));
    OWNED Value string = may_be_time ? cell_string(parser, vm, text, cell->form, false) : ABSENT;
    if (is_absent(string)) {
        failure_clear(&vm->failure);
        tally->counts[KIND_WORD]++;
    } else {
        count_text(parser->layout, tally, cell, text_of(string));
    }
}

INLINE void count_cell(Survey *survey, Vm *vm, const Cell *cell) {
    Tally *tally = &survey_tallies(survey)[cell->column];
    if (UNLIKELY(cell->form == CELL_ESCAPED)) {
        count_escaped(survey, vm, tally, cell);
    } else {
        count_text(survey->parser.layout, tally, cell, cell_text(&survey->parser, cell));
    }
}

static bool count_cells(Survey *survey, Vm *vm) {
    Parser *parser = &survey->parser;
    while (survey_size(survey) < layout_size(parser->layout) && !survey->tallies.failed) {
        buffer_add(&survey->tallies, &(Tally){0}, sizeof(Tally));
    }
    if (survey->tallies.failed) {
        return false;
    }
    for (size_t i = 0, count = parser_cell_count(parser); i < count; i++) {
        count_cell(survey, vm, &parser_cells(parser)[i]);
    }
    return true;
}

// Whole numbers are what a survey mostly meets, as the first block settles other types.
static void count_column(Survey *survey, Vm *vm, const Grid *grid, size_t index) {
    const TextColumn *column = &layout_columns(survey->parser.layout)[index];
    GridColumn fields = grid_column(grid, (size_t)column->field);
    bool are_plain = grid->is_bare && !is_bytes(column->pattern);
    ShortTexts texts;
    int64_t integers[SHORT_TEXTS_AT_A_TIME], integer_count = 0;
    for (size_t from = 0; from < grid->count; from += texts.count) {
        bool are_short = gather_short_texts(&texts, fields, from, grid->count) && are_plain;
        if (are_short) {
            parse_short_integers(&texts, integers);
        }
        for (size_t i = 0, count = texts.count; i < count; i++) {
            if (are_short && integers[i] != NOT_SHORT_INTEGER) {
                integer_count++;
                continue;
            }
            Cell cell = grid_cell(&survey->parser, grid, grid_field(fields, from + i));
            cell.column = (uint32_t)index;
            count_cell(survey, vm, &cell);
        }
    }
    survey_tallies(survey)[index].counts[KIND_INTEGER] += integer_count;
}

static bool count_rows(Survey *survey) {
    const Parser *parser = &survey->parser;
    for (size_t i = 0, count = parser_row_count(parser); i < count; i++) {
        const Row *row = &parser_rows(parser)[i];
        int64_t offset = parser->input.split.offset + row->start;
        if (UNLIKELY(offset >= survey->next_part)) {
            Part part = {offset, survey->rows + (int64_t)i, row->line};
            buffer_add(&survey->parts, &part, sizeof part);
            survey->next_part = offset + MIN(survey->part_size, INT64_MAX - offset);
        }
        if (UNLIKELY(row->fault)) {
            Text text = row_text(parser, row);
            survey->bad_rows++;
            survey->suspects_backslashes |= bytes_find(text.bytes, text.size, "\\\"", 2) != NULL;
            survey->end = row->fault == FAULT_BROKEN ? INT64_MAX : survey->end;
        }
    }
    survey->rows += (int64_t)parser_row_count(parser);
    return !survey->parts.failed;
}

static bool next_batch(Parser *parser, Vm *vm) {
    parser->rows.size = parser->cells.size = 0;
    return parser_next(parser, vm, SIZE_MAX);
}

// Inside quotes, or a row's own arrays, what looks like a row is soon followed by a bad one.
static bool is_doubtful(const Parser *parser) {
    static const size_t rows_needed[] = {
        [NOTATION_CSV] = 1, [NOTATION_JSON_OBJECTS] = SIZE_MAX, [NOTATION_JSON_ARRAY] = SIZE_MAX};
    size_t count = MIN(parser_row_count(parser), rows_needed[parser->layout->syntax.notation]);
    for (size_t i = 0; i < count; i++) {
        if (parser_rows(parser)[i].fault) {
            return true;
        }
    }
    return false;
}

// Leaves the first batch in the parser.
static bool guess_start(Parser *parser, Vm *vm) {
    for (int guesses = 1; parser_guess_start(parser, vm) && next_batch(parser, vm); guesses++) {
        if (guesses == MOST_GUESSES || !is_doubtful(parser)) {
            return true;
        }
        parser->input.used = parser_rows(parser)->start;
        parser->is_done = false;
    }
    return false;
}

// It reads on for as long as that gets to the end of what has been read.
static bool skip_rows(Survey *survey, Vm *vm) {
    Parser *parser = &survey->parser;
    for (size_t count; (count = skip_plain_rows(parser, survey->next_part)) > 0;) {
        survey->rows += (int64_t)count;
        bool is_spent = read_buffer_unread(&parser->input).size < WINDOW_SIZE &&
                        !parser->is_drained &&
                        read_buffer_offset(&parser->input) + WINDOW_SIZE < parser->end;
        if (is_spent && !parser_read_more(parser, vm)) {
            return false;
        }
    }
    return true;
}

// Counts the usual rows a column at a time, for as long as none of them could start a part.
static bool count_grids(Survey *survey, Vm *vm) {
    Parser *parser = &survey->parser;
    Grid grid = {.count = !has_null_values(parser->layout)};
    while (grid.count > 0 && parser_find_row(parser, false) &&
           read_buffer_offset(&parser->input) < survey->next_part - WINDOW_SIZE) {
        if (!grid_cut(parser, SIZE_MAX, &grid)) {
            return false;
        }
        for (size_t i = 0; grid.count > 0 && i < layout_size(parser->layout); i++) {
            if (layout_columns(parser->layout)[i].field != NO_FIELD) {
                count_column(survey, vm, &grid, i);
            }
        }
        survey->rows += (int64_t)grid.count;
    }
    return true;
}

// Where no cell is wanted, a fault may go unseen if it moves no row.
static bool next_rows(Survey *survey, Vm *vm) {
    Parser *parser = &survey->parser;
    bool is_csv = parser->layout->syntax.notation == NOTATION_CSV && !parser->is_done;
    return (!is_csv || (layout_size(parser->layout) == 0 ? skip_rows : count_grids)(survey, vm)) &&
           next_batch(parser, vm);
}

bool survey_run(Survey *survey, Vm *vm, bool guesses) {
    Parser *parser = &survey->parser;
    bool ok = guesses ? guess_start(parser, vm) : next_batch(parser, vm);
    while (ok && parser->rows.size > 0) {
        ok = count_cells(survey, vm) && count_rows(survey) && next_rows(survey, vm);
    }
    survey->end = MAX(survey->end, read_buffer_offset(&parser->input));
    return ok;
}

void survey_free(Survey *survey) {
    for (size_t i = 0; i < survey_size(survey); i++) {
        release(survey_tallies(survey)[i].example);
    }
    buffer_free(&survey->tallies);
    buffer_free(&survey->parts);
    parser_free(&survey->parser);
}
