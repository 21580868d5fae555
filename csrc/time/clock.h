// The time of day.
#pragma once

#include "value/support.h"

#include <time.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

// Nanoseconds since some fixed moment. It never goes back.
INLINE int64_t clock_steady(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

// Ticks since the start of 1970.
INLINE int64_t clock_now(int64_t ticks_per_second) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * ticks_per_second +
           now.tv_nsec / (NANOSECONDS_PER_SECOND / ticks_per_second);
}
