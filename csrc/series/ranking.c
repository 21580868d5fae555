#include "series/ranking.h"

enum { LONGEST_RANGE_WITHOUT_TREE = 12, WORD_BITS = 64 };

typedef struct Candidate {
    int64_t key;
    uint32_t index;
    bool placed; // it is where a full sort would put it
} Candidate;

static bool list_candidates(Ranking *ranking, const Series *series, SortKey *key, size_t start,
                            size_t size) {
    if (size > ranking->capacity) {
        Candidate *candidates = reallocate(ranking->candidates, size, sizeof *candidates);
        if (!candidates) {
            return false;
        }
        ranking->candidates = candidates;
        ranking->capacity = size;
    }
    for (size_t i = 0; i < size; i++) {
        ranking->candidates[i] = (Candidate){key(series, start + i), (uint32_t)(start + i), false};
    }
    ranking->size = size;
    return true;
}

// Places one candidate between `low` and `high`, with the lesser ones before it, and says where.
// It is chosen by the seeded hash, so that no input is always slow.
static size_t place_one(Candidate *candidates, size_t low, size_t high) {
    size_t chosen = low + (((uint32_t)hash_mix(low, high) * (high - low)) >> 32), place = low;
    Candidate pivot = candidates[chosen];
    candidates[chosen] = candidates[high - 1];
    for (size_t i = low; i < high - 1; i++) {
        Candidate item = candidates[i];
        candidates[i] = candidates[place];
        candidates[place] = item;
        place += (item.key < pivot.key) | ((item.key == pivot.key) & (item.index < pivot.index));
    }
    candidates[high - 1] = candidates[place];
    candidates[place] = (Candidate){pivot.key, pivot.index, true};
    return place;
}

static size_t select_candidate(Candidate *candidates, size_t size, size_t rank) {
    size_t low = rank, high = rank + 1;
    while (!candidates[rank].placed && low > 0 && !candidates[low - 1].placed) {
        low--;
    }
    while (!candidates[rank].placed && high < size && !candidates[high].placed) {
        high++;
    }
    while (!candidates[rank].placed) {
        size_t place = place_one(candidates, low, high);
        low = place < rank ? place + 1 : low;
        high = place > rank ? place : high;
    }
    return candidates[rank].index;
}

static bool build_tree(Ranking *ranking, const Series *series, SortKey *key) {
    size_t size = series->size, words = 1;
    while (words * WORD_BITS < size) {
        words *= 2;
    }
    SCRATCH int64_t *keys = allocate(size, sizeof *keys);
    ranking->order = allocate(size, sizeof *ranking->order);
    ranking->ranks = allocate(size, sizeof *ranking->ranks);
    ranking->members = calloc(words, sizeof *ranking->members);
    ranking->counts = calloc(words, sizeof *ranking->counts);
    ranking->words = words;
    if (!keys || !ranking->order || !ranking->ranks || !ranking->members || !ranking->counts) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        keys[i] = key(series, i);
    }
    if (!rank_keys(heap_of(series), keys, size, false, ranking->order)) {
        return false;
    }
    for (size_t rank = 0; rank < size; rank++) {
        ranking->ranks[ranking->order[rank]] = (uint32_t)rank;
    }
    return true;
}

// Adds the points between two indices that the tree lacks, and removes those that it holds.
static void toggle_between(const Ranking *ranking, size_t a, size_t b) {
    for (size_t i = MIN(a, b); i < MAX(a, b); i++) {
        size_t word = ranking->ranks[i] / WORD_BITS;
        uint64_t bit = (uint64_t)1 << ranking->ranks[i] % WORD_BITS;
        uint32_t change = (ranking->members[word] ^= bit) & bit ? 1 : UINT32_MAX;
        for (size_t node = word + 1; node < ranking->words; node += node & -node) {
            ranking->counts[node] += change;
        }
    }
}

static size_t select_in_tree(const Ranking *ranking, size_t rank) {
    size_t word = 0;
    for (size_t step = ranking->words / 2; step > 0; step /= 2) {
        size_t count = ranking->counts[word + step], beyond = -(size_t)(count <= rank);
        word += step & beyond;
        rank -= count & beyond;
    }
    uint64_t bits = ranking->members[word];
    for (; rank > 0; rank--) {
        bits &= bits - 1;
    }
    return ranking->order[word * WORD_BITS + (size_t)__builtin_ctzll(bits)];
}

bool ranking_move(Ranking *ranking, const Series *series, SortKey *key, size_t start, size_t end,
                  bool slides) {
    ranking->uses_tree = slides && end - start > LONGEST_RANGE_WITHOUT_TREE;
    if (!ranking->uses_tree) {
        return list_candidates(ranking, series, key, start, end - start);
    }
    if (ranking->words == 0 && !build_tree(ranking, series, key)) {
        return false;
    }
    toggle_between(ranking, ranking->start, start);
    toggle_between(ranking, ranking->end, end);
    ranking->start = start;
    ranking->end = end;
    return true;
}

size_t ranking_at(Ranking *ranking, size_t rank) {
    return ranking->uses_tree ? select_in_tree(ranking, rank)
                              : select_candidate(ranking->candidates, ranking->size, rank);
}
