// The variables through which a script sees a row, and its group's key.
#pragma once

#include "groups/chunk.h"
#include "groups/frame.h"

enum { GATHERED_ROWS = 256 }; // they stay in the first-level cache

typedef struct RowNames {
    Value cells;       // a LIST: the variable for each cell of a row, or NULL
    Value key;         // the variable for the key, or NULL
    Value key_columns; // a LIST of the cells that the key was made of
    size_t mapped;     // this many cells, after the first, go to `$value` as a MAP
} RowNames;

typedef struct KeyBinding {
    Variable *variable;
    size_t place; // in the key
} KeyBinding;

typedef struct Bindings {
    Vm *vm;
    size_t width, mapped, key_width;
    Variable **cells, *key, *row_map; // any may be NULL

    // Of the variables that `each` or `end` may read, those that hold the key, which the script
    // never stores, are set once for a run of its rows. The other cells are gathered, for the loop
    // to set.
    Value *key_slots[2];
    size_t key_slot_count, key_cell; // the latter is 0 unless one of those is a cell's
    size_t count, *columns;
    Value **slots, *gathered;
    bool is_key_needed, is_map_needed;

    KeyBinding *of_key; // the columns that only `end` reads, which need not be carried
    size_t of_key_count;
} Bindings;

// Finds the variables. The bindings start as all zeros.
MUST_CHECK bool bindings_init(Bindings *bindings, Vm *vm, RowNames names);
void bindings_finalize(const Bindings *bindings);

INLINE Given bindings_given(const Bindings *bindings) {
    return (Given){bindings->cells, bindings->width + 2};
}

// Chooses those that are needed, and takes what the key can give out of the frame.
void bindings_choose(Bindings *bindings, FrameLayout *layout, RowNames names);

// Whether bind_run, and the gathered cells, are all that each row of a chunk needs.
bool bindings_are_plain(const Bindings *bindings, const Chunk *chunk);

INLINE void bind_run(const Bindings *bindings, const GroupKey *key) {
    for (size_t i = 0; i < bindings->key_slot_count; i++) {
        assign(bindings->key_slots[i], plain_key_value(key));
    }
}

// Fills `gathered`, for up to GATHERED_ROWS.
void bindings_gather(const Bindings *bindings, const Chunk *chunk, const uint32_t *rows,
                     size_t count);

// These set all the variables for a row, and those for `end`.
MUST_CHECK bool bind_row(const Bindings *bindings, const Chunk *chunk, size_t row);
MUST_CHECK bool bind_key(const Bindings *bindings, const GroupKey *key);

// Sets those that are not gathered, even under a trace. False too if one would be made undefined.
MUST_CHECK bool bind_extras(const Bindings *bindings, const Chunk *chunk, size_t row);
