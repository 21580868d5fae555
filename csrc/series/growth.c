#include "series/growth.h"

enum { FIRST_ROOM = 4, LEAST_STEP = 128 };

// One that has been there since the input began will probably go on filling at the same rate. It
// heads for that size in steps that are small enough for a wrong guess to cost little.
static size_t foreseen_step(double size, double progress) {
    enum { MOST_FACTOR = 3, DEVIATIONS = 3 };
    double goal = size / progress + DEVIATIONS * sqrt(size * (1 - progress)) / progress;
    while (goal > MOST_FACTOR * size) {
        goal /= MOST_FACTOR - 0.5; // so that the next step is within the limit, give or take
    }
    return (size_t)MAX(goal - size, size / 8);
}

// About a quarter. Series differ, or those that are filled together would all be emptiest at once.
static size_t thrifty_step(const Series *series) {
    size_t sixty_fourths = 11 + (uintptr_t)series % HEAP_PAGE_SIZE / sizeof *series % 8;
    return MAX(series->size * sixty_fourths / 64, LEAST_STEP);
}

static size_t step_of(const Series *series, const Heap *heap) {
    enum { MOST_POINTS_DOUBLED = 4 << 20 }; // in one interpreter
    size_t size = series->size;
    if (size < LEAST_STEP) {
        return size == 0 ? FIRST_ROOM : size <= FIRST_ROOM ? 3 * size : size;
    }
    if (series->is_early && heap->progress > 0) {
        return foreseen_step((double)size, heap->progress);
    }
    return heap->points_grown < MOST_POINTS_DOUBLED ? size : thrifty_step(series);
}

size_t series_grown_capacity(Series *series, size_t size) {
    Heap *heap = heap_of(series);
    if (series->size == 0) {
        series->is_early = heap->progress < 1.0 / 32;
    }
    size_t capacity = MAX(size, MIN(series->size + step_of(series, heap), MAX_SERIES_SIZE));
    heap->points_grown += capacity - series->size;
    return capacity;
}
