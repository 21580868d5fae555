// Timestamps as lists of calendar elements, and arithmetic on both.
#include "library/time/dates.h"

enum Element { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, FRACTION, ELEMENT_COUNT };

bool fail_beyond_timestamps(Vm *vm) {
    return fail(vm, "reaches a date too far from 1970 for a LONG in these time units");
}

bool require_one_instant(Vm *vm, const Zone *zone, const DateTime *time) {
    int count = vm->settings.strict ? zone_occurrences(zone, local_seconds(time)) : 1;
    return count == 1 ||
           fail(vm,
                "is given %" PRId64 "-%02" PRId64 "-%02" PRId64 " %02" PRId64 ":%02" PRId64
                ", which %s: give an offset such as '+01:00' in place of the zone, or "
                "strict=False to %s",
                time->date.year, time->date.month, time->date.day, time->hour, time->minute,
                count ? "comes twice as the zone's clocks go back"
                      : "never comes, as the zone's clocks skip it",
                count ? "take the earlier" : "read it by the offset before the change");
}

static bool push_elements(Vm *vm, int64_t timestamp, const Zone *zone) {
    DateTime time = zone_date_time(zone, timestamp, vm->settings.ticks_per_second);
    Value elements[] = {long_value(time.date.year),
                        long_value(time.date.month),
                        long_value(time.date.day),
                        long_value(time.hour),
                        long_value(time.minute),
                        long_value(time.second),
                        long_value(time.fraction),
                        long_value(day_of_year(time.date)),
                        long_value(weekday_of_days(days_of_date(time.date))),
                        long_value(week_of_year(time.date))};
    return push(vm, list_of(vm->heap, elements, COUNT_OF(elements)));
}

// Reads the first `count` elements. Any others are those of the start of 1970.
static bool read_elements(Vm *vm, const List *list, size_t count, DateTime *time) {
    int64_t elements[ELEMENT_COUNT] = {1970, 1, 1};
    for (size_t i = 0; i < MIN(count, list->size); i++) {
        if (LIKELY(is_long(list->items[i]))) {
            elements[i] = list->items[i].integer;
        } else if (!counts_as_number(list->items[i])) {
            return fail(vm, "needs a list of numbers, but finds a %s", misfit(vm, list->items[i]));
        } else if (!number_as_long(vm, list->items[i], &elements[i])) {
            return false;
        }
    }
    if (vm->settings.strict && elements[FRACTION] / vm->settings.ticks_per_second != 0) {
        return fail(vm,
                    "would drop the whole seconds in a fraction of %" PRId64
                    " time units: add it to the result instead",
                    elements[FRACTION]);
    }
    *time = (DateTime){.date = {elements[YEAR], elements[MONTH], elements[DAY]},
                       .hour = elements[HOUR],
                       .minute = elements[MINUTE],
                       .second = elements[SECOND],
                       .fraction = elements[FRACTION] % vm->settings.ticks_per_second};
    return date_time_is_valid(time) ||
           fail(vm,
                "finds no %" PRId64 "-%02" PRId64 "-%02" PRId64 " %02" PRId64 ":%02" PRId64
                ":%02" PRId64 " in the calendar",
                elements[YEAR], elements[MONTH], elements[DAY], elements[HOUR], elements[MINUTE],
                elements[SECOND]);
}

static bool timestamp_of_elements(Vm *vm, const List *list, const Zone *zone, int64_t *timestamp) {
    DateTime time;
    if (!read_elements(vm, list, ELEMENT_COUNT, &time)) {
        return false;
    }
    int64_t local = local_seconds(&time), seconds = zone_resolve(zone, local);
    if (seconds + zone_offset(zone, seconds) != local) {
        return fail(vm, "is given a time that never comes, as the zone skips it when its clocks go "
                        "forward: give an offset such as '+01:00' in place of the zone");
    }
    return (list->size <= HOUR || require_one_instant(vm, zone, &time)) &&
           make_timestamp(vm, seconds, time.fraction, timestamp);
}

FUNCTION(to_elements, "->TSELEMENTS TSELEMENTS", "timestamp:LONG zone:STRING? -> LIST",
         "[ year month day hour minute second fraction day-of-year weekday week ], in UTC or a "
         "zone.") {
    const Zone *zone = find_zone(vm, args[1]);
    return zone && push_elements(vm, args[0].integer, zone);
}

FUNCTION(from_elements, "TSELEMENTS->", "elements:LIST zone:STRING? -> LONG",
         "The timestamp of [ year month day hour minute second fraction ], or of the first few.") {
    const Zone *zone = find_zone(vm, args[1]);
    int64_t timestamp;
    return zone && timestamp_of_elements(vm, args[0].list, zone, &timestamp) &&
           push_long(vm, timestamp);
}

static bool push_sum(Vm *vm, int64_t timestamp, Value zone_name, const Period *period,
                     int64_t times) {
    const Zone *zone = find_zone(vm, zone_name);
    return zone && add_period(vm, period, times, zone, &timestamp) && push_long(vm, timestamp);
}

FUNCTION_BODY(add_to_timestamp) {
    Period period = {0};
    period.counts[*(const CalendarUnit *)form->data] = 1;
    Value zone = is_string(args[1]) ? args[1] : ABSENT;
    return push_sum(vm, args[0].integer, zone, &period, args[form->arity - 1].integer);
}

FUNCTION_BODY(add_to_elements) {
    CalendarUnit unit = *(const CalendarUnit *)form->data;
    const List *list = args[0].list;
    size_t needed = unit == YEARS ? 1 : unit == MONTHS ? 2 : 3;
    if (list->size < needed) {
        return fail(vm, "needs at least %zu of [ year month day ]", needed);
    }
    DateTime time;
    if (!read_elements(vm, list, DAY + 1, &time)) {
        return false;
    }
    if (!date_add(&time.date, unit, args[1].integer)) {
        return fail(vm, "reaches a year beyond %d", MAX_YEAR);
    }
    Value sum = list_of(vm->heap, list->items, list->size);
    const int64_t elements[] = {time.date.year, time.date.month, time.date.day};
    for (size_t i = 0; !is_absent(sum) && i < MIN(COUNT_OF(elements), list->size); i++) {
        assign(&sum.list->items[i], long_value(elements[i]));
    }
    return push(vm, sum);
}

#define ADDER(name, plural, unit)                                                                  \
    static const CalendarUnit plural##_unit = unit;                                                \
    FAMILY_MEMBER(add_to_timestamp, &plural##_unit, name,                                          \
                  "timestamp:LONG " #plural ":LONG -> LONG", "Adds " #plural ", in UTC.")          \
    FAMILY_MEMBER(add_to_timestamp, &plural##_unit, name,                                          \
                  "timestamp:LONG zone:STRING " #plural ":LONG -> LONG",                           \
                  "Adds " #plural ", keeping the time of day in a zone.")                          \
    FAMILY_MEMBER(add_to_elements, &plural##_unit, name, "elements:LIST " #plural ":LONG -> LIST", \
                  "Adds " #plural " to the date that starts a list.")

ADDER("ADDDAYS", days, DAYS)
ADDER("ADDMONTHS", months, MONTHS)
ADDER("ADDYEARS", years, YEARS)

static int64_t times_or_once(Value times) { return is_absent(times) ? 1 : times.integer; }

FUNCTION(add_duration, "ADDDURATION", "timestamp:LONG duration:STRING times:LONG? -> LONG",
         "Adds an ISO 8601 duration such as P1M2DT3H, in UTC.") {
    Period period;
    return parse_period(vm, args[1], &period) &&
           push_sum(vm, args[0].integer, ABSENT, &period, times_or_once(args[2]));
}

FUNCTION(add_duration_in_zone, "ADDDURATION",
         "timestamp:LONG zone:STRING duration:STRING times:LONG? -> LONG",
         "Adds an ISO 8601 duration by the calendar and clocks of a zone.") {
    Period period;
    return parse_period(vm, args[2], &period) &&
           push_sum(vm, args[0].integer, args[1], &period, times_or_once(args[3]));
}

FUNCTION(add_duration_to_elements, "ADDDURATION",
         "elements:LIST duration:STRING times:LONG? -> LIST",
         "Adds an ISO 8601 duration to a list of calendar elements.") {
    Period period;
    int64_t timestamp;
    return parse_period(vm, args[1], &period) &&
           timestamp_of_elements(vm, args[0].list, &UTC_ZONE, &timestamp) &&
           add_period(vm, &period, times_or_once(args[2]), &UTC_ZONE, &timestamp) &&
           push_elements(vm, timestamp, &UTC_ZONE);
}
