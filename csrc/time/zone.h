// Time zones: how far a place's clocks are ahead of UTC, in seconds, at any time.
#pragma once

#include "time/calendar.h"
#include "value/string.h"

// When clocks change each year: on the nth such weekday of a month, the fifth being the last.
typedef struct YearlyChange {
    int64_t month, nth, weekday;
    int64_t time; // seconds after midnight, by the clock that is about to change
} YearlyChange;

typedef struct Transition {
    int64_t start, offset;
} Transition;

// The years from 1970 to 2105, in epochs of about half a year.
enum { EPOCH_BITS = 24, EPOCH_COUNT = 256, INDEXED_YEARS = 136 };

typedef struct Zone {
    // From the last transition on. The two offsets are equal where there is no summer time.
    int64_t standard_offset, summer_offset;
    YearlyChange to_summer, to_standard;
    uint32_t in_force[EPOCH_COUNT]; // the transition before each epoch
    size_t count;
    Transition transitions[]; // the first starts at INT64_MIN
} Zone;

extern const Zone UTC_ZONE;

// A Zone lives in a BYTES value. Both return ABSENT if memory runs out, and the second returns NULL
// for a file that is not TZif (RFC 8536) of version 2 or later.
Value zone_of_offset(Heap *heap, int64_t offset);
Value zone_of_file(Heap *heap, Value file);

INLINE const Zone *zone_in(Value bytes) { return bytes.object; }

int64_t zone_offset(const Zone *zone, int64_t seconds);

// The seconds in UTC at which the zone's clocks show `local`. A time that they show twice is the
// earlier one. A time that they skip is read by the old offset, so it falls after the change.
int64_t zone_resolve(const Zone *zone, int64_t local);

// How many times the zone's clocks show `local`: once, never or twice.
int zone_occurrences(const Zone *zone, int64_t local);

INLINE DateTime zone_date_time(const Zone *zone, int64_t timestamp, int64_t ticks_per_second) {
    int64_t seconds = floor_divide(timestamp, ticks_per_second);
    int64_t offset = zone_offset(zone, seconds);
    int64_t of_day = floor_remainder(seconds + offset, SECONDS_PER_DAY);
    return (DateTime){.date = date_of_days(floor_divide(seconds + offset, SECONDS_PER_DAY)),
                      .hour = of_day / SECONDS_PER_HOUR,
                      .minute = of_day / SECONDS_PER_MINUTE % 60,
                      .second = of_day % 60,
                      .fraction = timestamp - seconds * ticks_per_second,
                      .offset = offset};
}
