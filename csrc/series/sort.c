// Sorting a series by tick. Most arrive in order, or as a few ordered runs, so it is a merge sort.
#include "series/series.h"

typedef struct Ranked {
    int64_t tick;
    uint32_t index;
} Ranked;

// Where the ordered run that starts at `start` ends.
static size_t run_end(const int64_t *ticks, size_t start, size_t size) {
    size_t end = start + 1;
    while (end < size && ticks[end - 1] <= ticks[end]) {
        end++;
    }
    return end;
}

bool series_is_ascending(Series *series) {
    if (series->ascending < series->size) {
        series->ascending = run_end(series->ticks, MAX(series->ascending, 1) - 1, series->size);
    }
    return series->ascending >= series->size;
}

static bool is_descending(const Series *series) {
    size_t end = 1;
    while (end < series->size && series->ticks[end - 1] >= series->ticks[end]) {
        end++;
    }
    return end >= series->size;
}

static bool reverse(Series *series) {
    if (!series_reserve(series, series->size, false, false)) {
        return false;
    }
    for (size_t c = 0; c < COUNT_OF(series->columns); c++) {
        int64_t *column = series->columns[c];
        for (size_t i = 0, j = series->size - 1; column && i < j; i++, j--) {
            int64_t held = column[i];
            column[i] = column[j];
            column[j] = held;
        }
    }
    series->ascending = 0;
    return true;
}

static void merge(const Ranked *from, size_t start, size_t middle, size_t end, Ranked *to) {
    size_t left = start, right = middle;
    for (to += start; left < middle && right < end; to++) {
        bool from_right = from[right].tick < from[left].tick;
        *to = from[from_right ? right : left];
        right += from_right;
        left += !from_right;
    }
    memcpy(to, from + left, (middle - left) * sizeof *to);
    memcpy(to + (middle - left), from + right, (end - right) * sizeof *to);
}

// Fills `order` with the indices of the ticks, ascending. It holds the runs' edges meanwhile.
static bool rank(const int64_t *ticks, size_t size, uint32_t *order) {
    SCRATCH Ranked *both = allocate(2 * size, sizeof *both);
    if (!both) {
        return false;
    }
    Ranked *from = both, *to = both + size;
    size_t runs = 0;
    for (size_t i = 0; i < size; i++) {
        from[i] = (Ranked){ticks[i], (uint32_t)i};
        if (i + 1 == size || ticks[i] > ticks[i + 1]) {
            order[runs++] = (uint32_t)i + 1;
        }
    }
    for (; runs > 1; runs = (runs + 1) / 2) {
        for (size_t run = 0, start = 0; run < runs; run += 2) {
            uint32_t end = order[MIN(run + 1, runs - 1)];
            merge(from, start, order[run], end, to);
            start = order[run / 2] = end;
        }
        Ranked *merged = to;
        to = from;
        from = merged;
    }
    for (size_t i = 0; i < size; i++) {
        order[i] = from[i].index;
    }
    return true;
}

static bool sort_ascending(Series *series) {
    SCRATCH uint32_t *order = allocate(series->size, sizeof *order);
    if (!order || !rank(series->ticks, series->size, order)) {
        return false;
    }
    OWNED Value sorted = series_select(series, order, series->size);
    if (is_absent(sorted)) {
        return false;
    }
    series_swap_points(series, sorted.series);
    series->ascending = series->size;
    return true;
}

bool series_sort(Series *series, bool descending) {
    if (descending ? is_descending(series) : series_is_ascending(series)) {
        return true;
    }
    if (descending ? series_is_ascending(series) : is_descending(series)) {
        return reverse(series);
    }
    return sort_ascending(series) && (!descending || reverse(series));
}
