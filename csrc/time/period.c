#include "time/period.h"

#include "time/cursor.h"

// Reads a whole number if the unit's letter follows it, and otherwise nothing.
static int64_t read_count(Cursor *cursor, char letter) {
    Cursor ahead = *cursor;
    int64_t sign = read_sign(&ahead) < 0 ? -1 : 1, count;
    if (!read_digits(&ahead, 1, 18, &count) || !skip_letter(&ahead, letter)) {
        return 0;
    }
    *cursor = ahead;
    return sign * count;
}

static bool read_seconds(Cursor *cursor, int64_t ticks_per_second, __int128_t *ticks) {
    int64_t sign = read_sign(cursor) < 0 ? -1 : 1, seconds, fraction = 0;
    bool has_digits = read_digits(cursor, 1, 18, &seconds);
    if (skip_byte(cursor, '.') || skip_byte(cursor, ',')) {
        has_digits |= at_digit(cursor);
        fraction = read_fraction(cursor, SIZE_MAX, ticks_per_second);
    }
    *ticks += sign * ((__int128_t)seconds * ticks_per_second + fraction);
    return has_digits && skip_letter(cursor, 'S');
}

bool period_parse(Value text, int64_t ticks_per_second, Period *period) {
    Cursor cursor = cursor_new(text.bytes, size_of(text));
    if (!skip_letter(&cursor, 'P')) {
        return false;
    }
    for (CalendarUnit unit = 0; unit < CALENDAR_UNIT_COUNT; unit++) {
        period->counts[unit] = read_count(&cursor, "YMWD"[unit]);
    }
    skip_letter(&cursor, 'T');
    __int128_t minutes = (__int128_t)read_count(&cursor, 'H') * 60;
    minutes += read_count(&cursor, 'M');
    __int128_t ticks = minutes * SECONDS_PER_MINUTE * ticks_per_second;
    if (!at_end(&cursor) && !read_seconds(&cursor, ticks_per_second, &ticks)) {
        return false;
    }
    period->ticks = (int64_t)ticks;
    return at_end(&cursor) && period->ticks == ticks;
}

bool date_add(Date *date, CalendarUnit unit, int64_t count) {
    static const int64_t multiples[] = {[YEARS] = 12, [MONTHS] = 1, [WEEKS] = 7, [DAYS] = 1};
    return !__builtin_mul_overflow(count, multiples[unit], &count) &&
           (unit <= MONTHS ? date_add_months : date_add_days)(date, count);
}

bool period_add(const Period *period, int64_t times, const Zone *zone, int64_t ticks_per_second,
                int64_t *timestamp) {
    for (CalendarUnit unit = 0; unit < CALENDAR_UNIT_COUNT; unit++) {
        int64_t count;
        if (__builtin_mul_overflow(period->counts[unit], times, &count)) {
            return false;
        }
        if (count == 0) {
            continue;
        }
        DateTime time = zone_date_time(zone, *timestamp, ticks_per_second);
        if (!date_add(&time.date, unit, count) ||
            !timestamp_of(zone_resolve(zone, local_seconds(&time)), time.fraction, ticks_per_second,
                          timestamp)) {
            return false;
        }
    }
    __int128_t sum = (__int128_t)period->ticks * times + *timestamp;
    *timestamp = (int64_t)sum;
    return *timestamp == sum;
}
