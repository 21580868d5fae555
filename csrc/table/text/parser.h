// Cuts the text of a table into rows and cells, a batch at a time, and converts nothing. The survey
// and the reader both stand on it, so they agree on where each row is.
#pragma once

#include "hadoop/read_buffer.h"
#include "table/text/layout.h"

typedef enum CellForm {
    CELL_NULL,
    CELL_BARE,    // a field of CSV that has no quotes
    CELL_QUOTED,  // what is between the quotes
    CELL_ESCAPED, // the same, when it holds escapes
    CELL_JSON,    // any value of JSON but a string
} CellForm;

// Here `start` is a place in the input's bytes.
typedef struct Cell {
    uint32_t start, size;
    uint32_t column;
    CellForm form;
} Cell;

typedef enum Fault {
    FAULT_NONE,
    FAULT_WIDTH, // the detail is the number of its fields
    FAULT_QUOTE,
    FAULT_NO_OBJECT,
    FAULT_JSON,         // the detail is how far in it is
    FAULT_OTHER_KEY,    // the same
    FAULT_REPEATED_KEY, // the same
    FAULT_CUT_SHORT,
    FAULT_BROKEN, // as FAULT_JSON, but there is no telling where the next row starts
} Fault;

typedef struct Row {
    int64_t line;
    uint32_t start, size;
    Fault fault;
    union {
        uint32_t cell_count;
        uint32_t detail; // a row that has a fault has no cells
    };
} Row;

typedef struct Parser {
    ReadBuffer input;
    Layout *layout;
    int64_t end;     // a row that starts here or later is another parser's
    int64_t line;    // of the next unread byte
    bool is_drained; // the stream has ended
    bool is_done;
    Buffer rows, cells;  // the caller empties these
    uint64_t objects;    // of JSON, that it has begun to parse
    Buffer fields;       // scratch, for CSV
    struct Index *index; // of CSV, or NULL
    size_t index_end;    // it serves while fewer of the input's bytes than this are used
} Parser;

typedef struct Extent {
    int64_t line; // the number of the first
    int64_t end;
} Extent;

// Zeroed memory that starts with a Parser. It takes the stream and the layout, and is NULL if
// either is, or if memory runs out.
void *parser_new(size_t size, Split split, Layout *layout, Extent extent);

// Frees the whole of that memory.
void parser_free(Parser *parser);

// Appends up to `most` of the rows that are whole in what has been read.
MUST_CHECK bool parser_parse(Parser *parser, Vm *vm, size_t most);

// The same, but it reads on until there is a row or it is done. That ends all views of the bytes,
// so there must be no rows left from before.
MUST_CHECK bool parser_next(Parser *parser, Vm *vm, size_t most);

// Reads on, past a row that is not whole in what has been read. It too ends all views.
MUST_CHECK bool parser_read_more(Parser *parser, Vm *vm);

// Reads all that is left before the end.
MUST_CHECK bool parser_read_ahead(Parser *parser, Vm *vm);

// Moves past at least one byte, to where a row could start for all that the bytes there show.
MUST_CHECK bool parser_guess_start(Parser *parser, Vm *vm);

// The STRING that a cell spells, which may be a view. Bad UTF-8 is an error if `strict`.
Value cell_string(const Parser *parser, Vm *vm, Text text, CellForm form, bool strict);

// Whether it is one of the layout's spellings of NULL.
bool spells_null(const Layout *layout, Text text);

INLINE bool has_null_values(const Layout *layout) {
    return is_list(layout->null_values) && layout->null_values.list->size > 0;
}

INLINE Row *parser_rows(const Parser *parser) { return (Row *)parser->rows.bytes; }
INLINE size_t parser_row_count(const Parser *parser) { return parser->rows.size / sizeof(Row); }
INLINE Cell *parser_cells(const Parser *parser) { return (Cell *)parser->cells.bytes; }
INLINE size_t parser_cell_count(const Parser *parser) { return parser->cells.size / sizeof(Cell); }

INLINE Text cell_text(const Parser *parser, const Cell *cell) {
    return (Text){parser->input.bytes + cell->start, cell->size};
}

INLINE Text row_text(const Parser *parser, const Row *row) {
    return (Text){parser->input.bytes + row->start, row->size};
}
