// Records on their way to the threads that have their groups. They lie in columns, in input order,
// as few bytes as can be: fetching them from another core's cache is most of what a row costs.
//
// Once it is full, a chunk is sealed. That lists its rows key by key, in a lane for each shard.
#pragma once

#include "groups/numbering.h"

// A stored cell is a scalar, or else a view of a STRING, or of any other value packed as BYTES.
// These tags are not those of values.
enum {
    CELL_IS_KEY = TYPE_ABSENT | 1 << 16,    // the row's key, which is not packed
    CELLS_COUNT_UP = TYPE_ABSENT | 2 << 16, // LONGs, from the first payload
    CELLS_DIFFER = TYPE_ABSENT | 3 << 16,
};

#define KEY_CELL ((Value){.tag = CELL_IS_KEY})

typedef struct ChunkColumn {
    uint64_t tag;      // of every cell
    bool has_unusual;  // cells, which are packed or ABSENT
    int64_t *payloads; // a view has its offset in the chunk's bytes
    int64_t *room;     // where those are, unless the source has lent its own
    uint64_t *tags;    // if the cells differ
} ChunkColumn;

// The rows of one key, which start where those of the run before end.
typedef struct KeyRun {
    uint32_t key, end;
} KeyRun;

typedef struct Chunk {
    size_t count, capacity, width;
    ChunkColumn *columns;
    Buffer bytes;
    // If it forgets, a key may have several numbers. The rows of each come after those of the last.
    Numbering numbering;
    uint32_t *key_numbers; // of each row

    size_t lane_count;
    bool is_portable; // a key has the same lane in every process, at the cost of a slower hash
    // Once it is sealed.
    uint32_t *rows;
    Buffer runs;         // a lane's are in first-seen order
    uint32_t *lane_ends; // in the runs
    Buffer scratch;
} Chunk;

MUST_CHECK bool chunk_init(Chunk *chunk, size_t lane_count, bool is_portable);
void chunk_finalize(Chunk *chunk);

// It keeps its memory, which would cost more to touch afresh than to fill.
void chunk_clear(Chunk *chunk);

size_t chunk_size(const Chunk *chunk);

// Filling. A row's key number and each of its cells are set, and then `count` is raised.

// Makes room for more rows. They all have the same width, until the chunk is cleared.
MUST_CHECK bool chunk_reserve(Chunk *chunk, size_t width, size_t more);

// These set a cell of the next row: to one as it is stored, and to any value.
MUST_CHECK bool chunk_put_stored(Chunk *chunk, size_t column, Value stored);
MUST_CHECK bool chunk_put(Chunk *chunk, Vm *vm, size_t column, Value value);

// These set a column of the next rows: to a source's cells, to their keys, and to their numbers.
// The first may borrow the source's payloads, until the chunk is cleared.
MUST_CHECK bool chunk_put_column(Chunk *chunk, Vm *vm, size_t column, const SourceColumn *cells,
                                 size_t count);
MUST_CHECK bool chunk_put_keys(Chunk *chunk, size_t column, size_t count);
MUST_CHECK bool chunk_put_numbers(Chunk *chunk, size_t column, int64_t first, size_t count);

// The same, to the cells that some rows of another chunk have in that column.
MUST_CHECK bool chunk_put_rows(Chunk *chunk, size_t column, const Chunk *from, const uint32_t *rows,
                               size_t count);

MUST_CHECK bool chunk_seal(Chunk *chunk);

// Reading

INLINE size_t chunk_key_count(const Chunk *chunk) { return chunk->numbering.keys.count; }

INLINE const GroupKey *chunk_key(const Chunk *chunk, size_t number) {
    return numbered_key(&chunk->numbering, number);
}

INLINE const GroupKey *row_key(const Chunk *chunk, size_t row) {
    return chunk_key(chunk, chunk->key_numbers[row]);
}

INLINE Value stored_cell(const Chunk *chunk, size_t column, size_t row) {
    const ChunkColumn *cells = &chunk->columns[column];
    if (cells->tag == CELLS_COUNT_UP) {
        return long_value(cells->payloads[0] + (int64_t)row);
    }
    uint64_t tag = cells->tag == CELLS_DIFFER ? cells->tags[row] : cells->tag;
    int64_t base = tag & TAG_VIEW ? (int64_t)(uintptr_t)chunk->bytes.bytes : 0;
    return tag == CELL_IS_KEY ? KEY_CELL
                              : (Value){.tag = tag, .integer = base + cells->payloads[row]};
}

// The value of a cell, unless it is packed.
INLINE Value plain_cell(const Chunk *chunk, size_t column, size_t row) {
    Value cell = stored_cell(chunk, column, row);
    return cell.tag == CELL_IS_KEY ? plain_key_value(row_key(chunk, row)) : cell;
}

INLINE bool cell_is_unusual(Value cell) { return is_absent(cell) || type_of(cell) > TYPE_STRING; }

// Hands over the value of any cell, which may be a view. One that was ABSENT stays so.
MUST_CHECK bool chunk_cell(const Chunk *chunk, Vm *vm, size_t column, size_t row, Value *value);

// Brings a column into this core's cache, for many of its cells to be read out of order.
void chunk_fetch_column(const Chunk *chunk, size_t column);

// As plain_cell for each of the rows, into every `stride`th value.
void chunk_gather(const Chunk *chunk, size_t column, const uint32_t *rows, size_t count,
                  Value *values, size_t stride);
