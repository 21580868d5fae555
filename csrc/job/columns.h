// Rows of a table a column at a time, which spares making a LIST of each.
#pragma once

#include "job/source.h"

enum { MOST_BLOCK_ROWS = 1 << 10 };

typedef struct SourceColumn {
    // The source sets either these, for scalars of one type that last as long as it does,
    uint64_t tag;
    const char *payloads;
    // or these, which it lends until it is next read.
    const Value *values;
    size_t stride;
    const uint32_t
        *indices; // or NULL. With them, `values` is a dictionary of strings, for all its rows
    size_t dictionary_size;

    Value *room;  // for `most` values, where the source has no place for them
    size_t owned; // how many of those the block must release
} SourceColumn;

typedef struct ColumnBlock {
    size_t width, most;
    size_t count;
    int64_t first_key; // the others count up from it
    SourceColumn *columns;
    Value *rooms;
} ColumnBlock;

// The block starts as all zeros.
MUST_CHECK bool column_block_init(ColumnBlock *block, size_t width);
void column_block_finalize(ColumnBlock *block);

// If that gives no rows, the next record, or else the end, is for the source's `read`.
MUST_CHECK bool column_block_read(ColumnBlock *block, Vm *vm, Source *source);

// Releases what the source has given.
void column_block_clear(ColumnBlock *block);

INLINE Value source_cell(const SourceColumn *column, size_t row) {
    if (column->payloads) {
        return (Value){.tag = column->tag, .integer = (int64_t)load64(column->payloads + 8 * row)};
    }
    const Value *cell =
        &column->values[column->indices ? column->indices[row] : row * column->stride];
    return (Value){.tag = cell->tag, .integer = cell->integer};
}
