// Sorting a series by tick.
#include "series/buckets.h"

#include "series/tick_index.h"
#include "value/huge_pages.h"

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

// Equal ticks at the start count as ascending, unless a sort put them there.
bool series_is_descending(const Series *series) {
    if (series->size < 2 || (!series->reversed && series->ticks[0] <= series->ticks[1])) {
        return false;
    }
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

typedef enum Outcome { OUTCOME_SORTED, OUTCOME_TOO_DEEP, OUTCOME_STOPPED } Outcome;

// Hoare's quicksort about the middle item, but only of the ranges that will hold tied points: there
// are `tied_before` such points before each place. It gives up past `depth` levels.
static Outcome quicksort(Heap *heap, Ranked *items, const uint32_t *tied_before, ptrdiff_t low,
                         ptrdiff_t high, int depth) {
    if (low >= high || tied_before[low] == tied_before[high + 1]) {
        return OUTCOME_SORTED;
    }
    if (depth == 0) {
        return OUTCOME_TOO_DEEP;
    }
    if (!heap_may_go_on(heap, (size_t)(high - low))) {
        return OUTCOME_STOPPED;
    }
    int64_t pivot = items[(low + high) / 2].key;
    ptrdiff_t left = low, right = high;
    while (left <= right) {
        if (items[left].key < pivot) {
            left++;
        } else if (items[right].key > pivot) {
            right--;
        } else {
            Ranked held = items[left];
            items[left++] = items[right];
            items[right--] = held;
        }
    }
    Outcome first = quicksort(heap, items, tied_before, low, right, depth - 1);
    return first == OUTCOME_SORTED ? quicksort(heap, items, tied_before, left, high, depth - 1)
                                   : first;
}

// Warp 10 sorts by quicksort, and scripts see how that leaves the points of one tick: DEDUP keeps
// the last of them. On an input where quicksort would be quadratic, `order` stays as it is.
static bool break_ties(Heap *heap, const int64_t *ticks, size_t size, bool descending,
                       uint32_t *order) {
    enum { MOST_LEVELS = 128 };
    size_t distinct = 1;
    while (distinct < size && ticks[order[distinct - 1]] != ticks[order[distinct]]) {
        distinct++;
    }
    if (distinct >= size) {
        return true;
    }
    SCRATCH Ranked *items = allocate_to_fill(size, sizeof *items);
    SCRATCH uint32_t *tied_before = allocate_to_fill(size + 1, sizeof *tied_before);
    if (!items || !tied_before) {
        return false;
    }
    tied_before[0] = 0;
    bool ties_previous = false;
    for (size_t i = 0; i < size; i++) {
        bool ties_next = i + 1 < size && ticks[order[i]] == ticks[order[i + 1]];
        tied_before[i + 1] = tied_before[i] + (ties_previous | ties_next);
        ties_previous = ties_next;
        items[i] = ranked(ticks, i, descending);
    }
    Outcome outcome = quicksort(heap, items, tied_before, 0, (ptrdiff_t)size - 1, MOST_LEVELS);
    for (size_t i = 0; outcome == OUTCOME_SORTED && i < size; i++) {
        order[i] = tied_before[i] < tied_before[i + 1] ? items[i].index : order[i];
    }
    return outcome != OUTCOME_STOPPED;
}

// How many leading ticks are in order, with no two the same.
static size_t count_distinct(Series *series) {
    TickIndex *index = tick_index_of(series);
    size_t count = index ? MAX(index->distinct, 1) : 0;
    while (index && count < series->size && series->ticks[count - 1] < series->ticks[count]) {
        count++;
    }
    return count;
}

// Whether the last points, from `first`, are few, and their ticks those of no other point.
static bool are_few_and_new(const Series *series, size_t first) {
    enum { FEW = 8 };
    const Series before = {.ticks = series->ticks, .size = first};
    bool are_new = first > 0 && series->size - first <= FEW;
    for (size_t i = first; are_new && i < series->size; i++) {
        are_new = series_bisect(&before, series->ticks[i]) == first;
        for (size_t j = first; j < i; j++) {
            are_new &= series->ticks[j] != series->ticks[i];
        }
    }
    return are_new;
}

// For a script that sorts after each point that it adds.
static bool insert_last_points(Series *series, size_t first) {
    if (!series_reserve(series, series->size, false, false)) {
        return false;
    }
    for (size_t from = first; from < series->size; from++) {
        const Series before = {.ticks = series->ticks, .size = from};
        size_t to = series_lower_bound(&before, series->ticks[from]);
        for (size_t c = 0; c < COUNT_OF(series->columns); c++) {
            int64_t *column = series->columns[c];
            if (column) {
                int64_t cell = column[from];
                memmove(column + to + 1, column + to, (from - to) * sizeof cell);
                column[to] = cell;
            }
        }
    }
    if (tick_index_of(series)) {
        series->index->distinct = series->size;
    }
    return true;
}

static bool put_in_order(Series *series, bool descending) {
    bool newest_first = series_is_descending(series);
    if (newest_first || series_is_ascending(series)) {
        return newest_first == descending || series->size < 2 || reverse(series);
    }
    size_t distinct = descending ? 0 : count_distinct(series);
    if (are_few_and_new(series, distinct)) {
        return insert_last_points(series, distinct);
    }
    SCRATCH uint32_t *order = allocate_to_fill(series->size, sizeof *order);
    return order && rank_keys(heap_of(series), series->ticks, series->size, descending, order) &&
           break_ties(heap_of(series), series->ticks, series->size, descending, order) &&
           series_rearrange(series, order, series->size);
}

bool series_sort(Series *series, bool descending) {
    if (!put_in_order(series, descending)) {
        return false;
    }
    series->reversed = descending;
    series->ascending = descending ? 0 : series->size;
    return true;
}

size_t series_lower_bound(const Series *series, int64_t tick) {
    size_t low = 0, high = series->size;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (series->ticks[middle] < tick) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t series_bisect(const Series *series, int64_t tick) {
    for (size_t low = 0, high = series->size; low < high;) {
        size_t middle = (low + high - 1) / 2;
        if (series->ticks[middle] == tick) {
            return middle;
        }
        if (series->ticks[middle] < tick) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return series->size;
}

size_t series_find_tick(Series *series, int64_t tick) {
    if (!series_is_ascending(series)) {
        return series_search_tick(series, tick);
    }
    size_t index = series_lower_bound(series, tick);
    return index < series->size && series->ticks[index] == tick ? index : series->size;
}

int64_t series_first_tick(Series *series) {
    if (series_is_bucketized(series)) {
        return bucket_tick(series->buckets, 0);
    }
    return series->size > 0 && series_is_ascending(series)
               ? series->ticks[0]
               : series_measure_ticks(series, &(TickIndex){0})->least;
}

int64_t series_last_tick(Series *series) {
    if (series_is_bucketized(series)) {
        return series->buckets.last;
    }
    return series->size > 0 && series_is_ascending(series)
               ? series->ticks[series->size - 1]
               : series_measure_ticks(series, &(TickIndex){0})->greatest;
}
