// The first of the two steps from text to a record. It needs no heap, so any thread can take it
// ahead of the script. It gives scalars, views and instants, and leaves any other cell undone.
#pragma once

#include "table/text/cells.h"
#include "table/text/grid.h"

enum { FORM_SHIFT = 16 };

// The text of a cell that is undone. Its column then `has_undone`.
INLINE Value undone_value(Text text, CellForm form) {
    return (Value){.tag = TYPE_BYTES | form << FORM_SHIFT | text.size << 32, .bytes = text.bytes};
}

INLINE CellForm undone_form(Value undone) { return (uint8_t)(undone.tag >> FORM_SHIFT); }

INLINE Value view_of(Value string) {
    return string_view(string.bytes, size_of(string), is_ascii(string));
}

INLINE bool is_defused_formula(Text text) {
    size_t count = 0;
    while (count < text.size && text.bytes[count] == '\'') {
        count++;
    }
    return count > 0 && count < text.size && text.bytes[count] &&
           strchr("=+-@\t\r", text.bytes[count]);
}

// Both set a value for each column of each row, but for the rows that have a fault. The first of
// the rows has the number `first`.
void convert_grid(const Parser *parser, Vm *vm, const Grid *grid, int64_t first, Value *values);
void convert_rows(const Parser *parser, Vm *vm, int64_t first, Value *values);
