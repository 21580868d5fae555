#include "groups/lane.h"

void lane_open(Lane *lane, const Chunk *chunk, size_t number, uint64_t base) {
    size_t first = number > 0 ? chunk->lane_ends[number - 1] : 0, last = chunk->lane_ends[number];
    *lane = (Lane){.chunk = chunk, .base = base, .ordered = lane->ordered, .marks = lane->marks};
    if (first < last) {
        const KeyRun *runs = (const KeyRun *)chunk->runs.bytes;
        lane->run = lane->runs = runs + first;
        lane->runs_end = runs + last;
        lane->rows = chunk->rows;
        lane->next = first > 0 ? runs[first - 1].end : 0;
        lane->end = runs[last - 1].end;
    }
}

void lane_finalize(const Lane *lane) {
    buffer_free(&lane->ordered);
    buffer_free(&lane->marks);
}

bool lane_put_in_order(Lane *lane) {
    if (!lane->run) {
        return true;
    }
    size_t count = lane->end - lane->next, words = count ? (lane->chunk->count + 63) / 64 : 0;
    uint32_t *rows = (uint32_t *)buffer_room(&lane->ordered, count * sizeof *rows);
    uint64_t *marks = (uint64_t *)buffer_room(&lane->marks, words * sizeof *marks);
    if (!rows || !marks) {
        return false;
    }
    memset(marks, 0, words * sizeof *marks);
    for (const uint32_t *row = lane->rows + lane->next, *end = row + count; row < end; row++) {
        marks[*row / 64] |= (uint64_t)1 << *row % 64;
    }
    lane->rows = rows;
    for (uint32_t word = 0; word < words; word++) {
        for (uint64_t bits = marks[word]; bits; bits &= bits - 1) {
            *rows++ = 64 * word + (uint32_t)__builtin_ctzll(bits);
        }
    }
    lane->run = NULL;
    lane->next = 0;
    lane->end = count;
    return true;
}
