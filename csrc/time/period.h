// Lengths of time that depend on the calendar, such as a month, or a day on which clocks change.
#pragma once

#include "time/zone.h"

typedef enum CalendarUnit { YEARS, MONTHS, WEEKS, DAYS, CALENDAR_UNIT_COUNT } CalendarUnit;

typedef struct Period {
    int64_t counts[CALENDAR_UNIT_COUNT];
    int64_t ticks; // the hours, minutes and seconds
} Period;

// An ISO 8601 duration such as P1Y2M3W4DT5H6M7.5S, in which each number may have a sign.
MUST_CHECK bool period_parse(Value text, int64_t ticks_per_second, Period *period);

// False beyond MAX_YEAR.
MUST_CHECK bool date_add(Date *date, CalendarUnit unit, int64_t count);

// Adds a period `times` times, the largest unit first. False if the result does not fit a LONG.
MUST_CHECK bool period_add(const Period *period, int64_t times, const Zone *zone,
                           int64_t ticks_per_second, int64_t *timestamp);
