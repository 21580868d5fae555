// How the text of a table is written, and which of its columns are wanted.
#pragma once

#include "table/text/times.h"

typedef enum Notation {
    NOTATION_CSV,
    NOTATION_JSON_LINES,
    NOTATION_JSON_OBJECTS, // one after another, each on any number of lines
    NOTATION_JSON_ARRAY,   // from just after its bracket
} Notation;

typedef struct Syntax {
    Notation notation;
    // These are for CSV.
    char separator;
    bool is_padded;       // spaces around a field are no part of it
    bool has_backslashes; // a quote is escaped as \", not as ""
    size_t width;         // the fields of a row; with 0, any number will do and all are wanted
} Syntax;

typedef enum CellType {
    COLUMN_SPARE, // only for showing: a number or a boolean if it plainly is one, or else its text
    COLUMN_ANY,   // a value of JSON as it is
    COLUMN_STRING,
    COLUMN_LONG,
    COLUMN_DOUBLE,
    COLUMN_BOOLEAN,
    COLUMN_TIMESTAMP,
} CellType;

typedef enum DateOrder { DATE_ORDER_UNKNOWN, DAY_FIRST, MONTH_FIRST } DateOrder;

enum { NO_FIELD = -1 };

typedef struct TextColumn {
    Value name;
    int64_t field; // its place in a row of CSV, or NO_FIELD
    CellType type;
    bool is_type_given; // by the user, so that a value may change to fit it
    char decimal;       // a point or a comma, or 0 if each number has to show which
    DateOrder order;
    Value pattern;   // for PARSETIME, or NULL; layout_prepare compiles it
    Value stretches; // BYTES: see repeated_hours.h
    Value fallback;  // for the rows that lack the column: a scalar, or the text of a time
    bool has_undone; // in the batch that is being read: see conversion.h
    LatestDate latest_date;
    uint64_t latest_object; // of those that have it as a key
} TextColumn;

// What becomes of a key of JSON that is no column.
typedef enum OtherKeys { OTHER_KEYS_IGNORED, OTHER_KEYS_ADDED, OTHER_KEYS_REFUSED } OtherKeys;

// Its values are in its own heap, so that it can go from thread to thread.
typedef struct Layout {
    Syntax syntax;
    OtherKeys other_keys;
    bool strict;           // text that is not UTF-8 is a bad record, as is a key that is repeated
    bool defuses_formulas; // takes the apostrophe off '=1+1
    Value null_values;     // a LIST of STRINGs
    Value thousands;       // a STRING, or NULL for any of the usual marks
    Value zone;            // its name, or NULL for UTC; layout_prepare loads it
    Value pattern;         // for the keys that are added, as a column has it
    Value indices;         // a MAP from the name of each column to its index
    Buffer columns;
    bool is_prepared;
    Heap heap;
} Layout;

// NULL if memory runs out.
Layout *layout_new(void);
void layout_free(Layout *layout);

// Takes the column's values. The columns may move.
MUST_CHECK bool layout_add(Layout *layout, TextColumn column);

// Does what needs an interpreter, the first time that it is called.
MUST_CHECK bool layout_prepare(Layout *layout, Vm *vm);

INLINE TextColumn *layout_columns(const Layout *layout) {
    return (TextColumn *)layout->columns.bytes;
}

INLINE size_t layout_size(const Layout *layout) {
    return layout->columns.size / sizeof(TextColumn);
}
