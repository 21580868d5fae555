// Room for an algorithm's own use, on the C stack if it is small.
#pragma once

#include "value/support.h"

enum { MOST_SCRATCH_BYTES_IN_PLACE = 512 };

// Declares `type *name`, with room for `count` items until its scope ends, or NULL.
#define SCRATCH_ARRAY(type, name, count)                                                           \
    type name##_in_place[MOST_SCRATCH_BYTES_IN_PLACE / sizeof(type)];                              \
    const bool name##_fits = (count) <= COUNT_OF(name##_in_place);                                 \
    SCRATCH void *name##_allocated = name##_fits ? NULL : allocate((count), sizeof(type));         \
    type *const name = name##_fits ? name##_in_place : name##_allocated
