// The grid of ticks that a bucketized series lies on.
#pragma once

#include "series/series.h"

// Warp 10 counts a series whose last bucket is 0 as not bucketized.
INLINE Buckets buckets_of(int64_t last, int64_t span, int64_t count) {
    return last != 0 && span != 0 && count != 0 ? (Buckets){last, span, count} : (Buckets){0};
}

// The tick of a bucket, counting from the oldest.
INLINE int64_t bucket_tick(Buckets buckets, int64_t index) {
    return buckets.last - (buckets.count - 1 - index) * buckets.span;
}

// Whether a tick is a whole number of spans from the buckets, among them or not.
INLINE bool is_on_grid(Buckets buckets, int64_t tick) {
    return long_arithmetic(REMAINDER, buckets.last - tick, buckets.span) == 0;
}

INLINE bool is_bucket(Buckets buckets, int64_t tick) {
    return tick >= bucket_tick(buckets, 0) && tick <= buckets.last && is_on_grid(buckets, tick);
}

// The buckets that cover both, or none unless both lie on one grid.
INLINE Buckets buckets_covering(Buckets a, Buckets b) {
    if (a.span == 0 || a.span != b.span || !is_on_grid(a, b.last)) {
        return (Buckets){0};
    }
    int64_t first = MIN(bucket_tick(a, 0), bucket_tick(b, 0)), last = MAX(a.last, b.last);
    int64_t count = long_arithmetic(DIVIDE, last - first, a.span) + 1;
    return count > 0 && count <= MAX_SERIES_SIZE ? buckets_of(last, a.span, count) : (Buckets){0};
}
