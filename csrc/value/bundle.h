// A fixed set of values under one opaque type: a macro, a mapper and its parameters, a counter.
// Being plain values, the fields are freed, collected and copied with no code of the type's own.
#pragma once

#include "value/value.h"

// Something derived from the fields, such as compiled code. Copies start without it.
typedef struct Cache {
    void (*free)(struct Cache *cache);
} Cache;

typedef struct Bundle {
    Ring ring;
    const void *kind; // static data that tells the bundles of one type apart
    Cache *cache;
    size_t size;
    Value fields[];
} Bundle;

// Borrows `fields`. If it is NULL they all start as NULL.
Value bundle_new(Heap *heap, Type type, const void *kind, const Value *fields, size_t size);
