// Records on their way from one thread to another, in a heap that travels with them.
#pragma once

#include "job/source.h"

typedef struct Batch {
    Source source; // gives each record once, for a script that reads the output of another
    size_t given;
    List *items; // alternating keys and values
    Heap heap;
} Batch;

// NULL if memory runs out. Free it as a Source.
Batch *batch_new(void);

INLINE size_t batch_size(const Batch *batch) { return batch->items->size / 2; }

INLINE Record batch_record(const Batch *batch, size_t index) {
    return (Record){batch->items->items[2 * index], batch->items->items[2 * index + 1]};
}

// Its values are then never released one by one, which would cost as much as making them did.
bool batch_is_in_its_pages(const Batch *batch);

void batch_clear(Batch *batch);

// Takes both, which are in the batch's heap.
MUST_CHECK bool batch_add(Batch *batch, Value key, Value value);
