// Finds the key of each record, and adds it to a chunk as a row.
#pragma once

#include "groups/chunk.h"
#include "groups/frame.h"
#include "job/task.h"

// A row's cells are the record's key, then its value or each item of that, then the `stored`
// variables. Its key comes from `code`, or else from the columns.
typedef struct Route {
    int64_t width;     // of a value that is a LIST of cells, and -1 for any other
    Value key_columns; // a LIST of their places in such a value, or of their names in a MAP
    Value code;        // a macro that is called as a script is and leaves the key, or NULL
    Value stored;      // a LIST of names
} Route;

typedef struct Router {
    Task *task; // which reads the records
    Route route;
    FrameLayout layout; // with which the code forgets each record
    Variable **stored;
    Value *cells, *key_values, *unset; // the last has what `stored` hold before any record
    size_t cell_count;
    Buffer packed_key;

    // For a table whose key is among its columns.
    ColumnBlock block;
    Buffer
        numbers_by_index;  // the chunk's, for each entry of a dictionary or each mixture of columns
    Numbering *numberings; // by turns of a column and of the mixtures that end with the next one
    size_t numbering_count;
} Router;

// Borrows the route. `*reason` is as for frame_layout_init. The router starts as all zeros.
MUST_CHECK bool router_start(Router *router, Task *task, Vm *vm, Route route, Value *reason);
void router_finalize(Router *router);

// Adds rows to a chunk, and seals it. As for task_run, the chunk being the output.
Outcome router_run(Router *router, Source *source, Chunk *chunk);
