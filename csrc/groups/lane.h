// One shard's rows of a chunk, in the order that it takes them: key by key at first, and in input
// order once it has asked for that.
#pragma once

#include "groups/chunk.h"

// Of a row that has been put off.
typedef struct Provenance {
    uint64_t position;
    uint32_t origin;   // for the host to tell its file by
    uint32_t is_frame; // it is no record, and its first cell has a group's frame, packed
} Provenance;

typedef struct Lane {
    const Chunk *chunk;
    uint64_t base;                 // the position of the chunk
    const Provenance *provenances; // in place of that, for each row of the chunk, or NULL
    const KeyRun *runs, *runs_end;

    const uint32_t *rows;
    size_t next, end;  // places in those
    const KeyRun *run; // at or before that of `next`; NULL once they are in input order
    Buffer ordered, marks;
} Lane;

// The lane starts as all zeros, and may be opened again.
void lane_open(Lane *lane, const Chunk *chunk, size_t number, uint64_t base);
void lane_finalize(const Lane *lane);

// For the rows from `next` on, which then get other places.
MUST_CHECK bool lane_put_in_order(Lane *lane);

INLINE uint64_t lane_position(const Lane *lane, size_t place) {
    uint32_t row = lane->rows[place];
    return UNLIKELY(lane->provenances) ? lane->provenances[row].position : lane->base + row;
}

// The key of the next row, and where the rows that follow it with that key end, or else `limit`.
INLINE KeyRun lane_next_run(Lane *lane, size_t limit) {
    if (lane->run) {
        while (lane->run->end <= lane->next) {
            lane->run++;
        }
        return (KeyRun){lane->run->key, (uint32_t)MIN(lane->run->end, limit)};
    }
    const uint32_t *keys = lane->chunk->key_numbers;
    KeyRun run = {keys[lane->rows[lane->next]], (uint32_t)lane->next + 1};
    while (run.end < limit && keys[lane->rows[run.end]] == run.key) {
        run.end++;
    }
    return run;
}

// The first row of one of its runs.
INLINE uint32_t first_row_of(const Lane *lane, const KeyRun *run) {
    return lane->chunk->rows[run == (const KeyRun *)lane->chunk->runs.bytes ? 0 : run[-1].end];
}
