#include "series/fold.h"

bool summaries_grow(Summaries *summaries, size_t size) {
    size_t capacity = MAX(size, 2 * summaries->capacity);
    Summary *items = reallocate(summaries->items, capacity, sizeof *items);
    if (items) {
        summaries->items = items;
        summaries->capacity = capacity;
    }
    return items;
}
