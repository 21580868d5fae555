// The Gregorian calendar, extended to all years. Days and seconds count from the start of 1970.
#pragma once

#include "value/support.h"

enum {
    SECONDS_PER_MINUTE = 60,
    SECONDS_PER_HOUR = 3600,
    SECONDS_PER_DAY = 86400,
    DAYS_PER_400_YEARS = 146097,
    DAYS_FROM_YEAR_0_TO_1970 = 719468, // from the 1st of March
    MAX_YEAR = 999999999,              // either way; further than any timestamp reaches
};

extern const char *const MONTH_NAMES[12];  // in English, from January
extern const char *const WEEKDAY_NAMES[7]; // from Monday

typedef struct Date {
    int64_t year, month, day;
} Date;

// What a wall clock and a calendar show.
typedef struct DateTime {
    Date date;
    int64_t hour, minute, second;
    int64_t fraction; // of a second, in ticks
    int64_t offset;   // seconds ahead of UTC
} DateTime;

// Both round towards minus infinity. `divisor` is positive.
INLINE int64_t floor_divide(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}
INLINE int64_t floor_remainder(int64_t number, int64_t divisor) {
    return number - floor_divide(number, divisor) * divisor;
}

INLINE bool is_leap_year(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

INLINE int64_t days_in_month(int64_t year, int64_t month) {
    return month == 2 ? 28 + is_leap_year(year) : 30 + ((month ^ month >> 3) & 1);
}

INLINE bool date_is_valid(Date date) {
    return date.year >= -MAX_YEAR && date.year <= MAX_YEAR && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 && (date.day <= 28 || date.day <= days_in_month(date.year, date.month));
}

INLINE bool date_time_is_valid(const DateTime *time) {
    return date_is_valid(time->date) && (uint64_t)time->hour < 24 && (uint64_t)time->minute < 60 &&
           (uint64_t)time->second < 60;
}

// Years are taken to start in March, which puts the leap day last.
INLINE int64_t days_of_date(Date date) {
    enum { CYCLES_AHEAD = MAX_YEAR / 400 + 2 }; // keeps the year positive, so division rounds down
    uint64_t year = (uint64_t)(date.year - (date.month <= 2) + 400 * (int64_t)CYCLES_AHEAD);
    uint64_t month = (uint64_t)(date.month + (date.month <= 2 ? 9 : -3));
    uint64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - DAYS_FROM_YEAR_0_TO_1970 -
           (int64_t)CYCLES_AHEAD * DAYS_PER_400_YEARS;
}

// Counting in quarter days spreads the leap days evenly, over centuries and then over years. The
// method is Neri and Schneider's, in "Euclidean affine functions and their application to calendar
// algorithms" (2022).
INLINE Date date_of_days(int64_t days) {
    enum { DAYS_PER_4_YEARS = 1461 };
    int64_t quarters = 4 * (days + DAYS_FROM_YEAR_0_TO_1970) + 3;
    int64_t century = floor_divide(quarters, DAYS_PER_400_YEARS);
    uint32_t in_century = (uint32_t)(quarters - century * DAYS_PER_400_YEARS) | 3;
    uint32_t since_march = in_century % DAYS_PER_4_YEARS / 4;
    uint32_t month = (5 * since_march + 2) / 153;
    return (Date){.year = 100 * century + in_century / DAYS_PER_4_YEARS + (month >= 10),
                  .month = month >= 10 ? month - 9 : month + 3,
                  .day = since_march - (153 * month + 2) / 5 + 1};
}

// The seconds that the wall clock shows, taking no account of the offset.
INLINE int64_t local_seconds(const DateTime *time) {
    return days_of_date(time->date) * SECONDS_PER_DAY + time->hour * SECONDS_PER_HOUR +
           time->minute * SECONDS_PER_MINUTE + time->second;
}

// False if the timestamp does not fit a LONG.
MUST_CHECK INLINE bool timestamp_of(int64_t seconds, int64_t fraction, int64_t ticks_per_second,
                                    int64_t *timestamp) {
    __int128_t ticks = (__int128_t)seconds * ticks_per_second + fraction;
    *timestamp = (int64_t)ticks;
    return *timestamp == ticks;
}

// From 1 for Monday to 7 for Sunday.
INLINE int64_t weekday_of_days(int64_t days) { return floor_remainder(days + 3, 7) + 1; }

// From 1.
INLINE int64_t day_of_year(Date date) {
    static const int16_t DAYS_BEFORE[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    return DAYS_BEFORE[date.month - 1] + (date.month > 2 && is_leap_year(date.year)) + date.day;
}

// As ISO 8601 numbers weeks: the first of a year is the one that holds its first Thursday.
INLINE int64_t week_of_year(Date date) {
    int64_t thursday = day_of_year(date) + 4 - weekday_of_days(days_of_date(date));
    if (UNLIKELY(thursday < 1)) {
        thursday += 365 + is_leap_year(date.year - 1);
    }
    return thursday > 365 + is_leap_year(date.year) && date.month == 12 ? 1 : (thursday + 6) / 7;
}

// A day that the new month lacks becomes its last. Both are false beyond MAX_YEAR.
MUST_CHECK bool date_add_months(Date *date, int64_t months);
MUST_CHECK bool date_add_days(Date *date, int64_t days);
