// The rows of a table on their way from a source's columns to a Job's variables, with no LIST or
// record between. Its script does just what it would do for such records.
#pragma once

#include "job/columns.h"

typedef struct TableRows {
    Feed feed;
    Value loop; // ABSENT unless the job can take rows
    ColumnBlock block;
    size_t *columns; // of the block, for each of the feed's slots; the block's width for the key
    Value **slots, *cells;
} TableRows;

// `names` is a LIST of the variable for each column, or NULL. It starts as all zeros.
MUST_CHECK bool table_rows_start(TableRows *rows, Vm *vm, Value each, Value names, bool needs_key);
void table_rows_finalize(TableRows *rows);

INLINE bool table_rows_are_left(const TableRows *rows) {
    return rows->feed.rows.next < rows->block.count;
}

// Unless some are left. It gets none if the next is for the source's `read`.
MUST_CHECK bool table_rows_read(TableRows *rows, Vm *vm, Source *source);

// Runs the script, with `rows->feed` as the interpreter's, until none are left or its output is
// full.
MUST_CHECK bool table_rows_run(TableRows *rows, Vm *vm);

// Hands over the latest row as a record, whose value is ABSENT if memory runs out.
Record table_rows_latest(const TableRows *rows, Heap *heap);
