// A row of a chunk in one piece of memory, for a file or another process of this build.
#pragma once

#include "groups/lane.h"

typedef struct PackedRow {
    uint32_t size; // with what follows the cells, to a whole number of words
    uint32_t width;
    Provenance provenance;
    GroupKey key;  // a long one has an offset from the row in place of an address
    Value cells[]; // as they are stored, with such offsets too
} PackedRow;

// These append one, and are false if memory runs out. The second has one cell.
MUST_CHECK bool pack_row(Buffer *out, const Chunk *chunk, size_t row, Provenance provenance);
MUST_CHECK bool pack_lone_cell(Buffer *out, const GroupKey *key, Value stored,
                               Provenance provenance);

// The row has READ_SLACK after it. Any cells that it lacks, of that many, are NULL.
MUST_CHECK bool chunk_add_packed(Chunk *chunk, const PackedRow *row, size_t width);

// A lane's rows, in input order.
MUST_CHECK bool pack_lane(Buffer *out, const Chunk *chunk, size_t lane);

// Fills an empty chunk with those, and seals it.
MUST_CHECK bool chunk_adopt(Chunk *chunk, Text rows);
