// Buckets as long as a calendar says: days on which clocks change, months, years. A bucket's tick
// is the number of such periods since 1970, and attributes say how to get the time back.
#include "library/series/arguments.h"
#include "library/series/framework.h"
#include "library/time/dates.h"

enum { DURATION, OFFSET, ZONE, MARK_COUNT };
static const char *const MARKS[MARK_COUNT] = {".bucketduration", ".bucketoffset",
                                              ".buckettimezone"};

// The instants that are whole periods from an origin.
typedef struct Grid {
    Period period;
    const Zone *zone;
    int64_t origin, ticks_per_second;
} Grid;

// Beyond the range of timestamps it is the nearest one.
static int64_t grid_instant(const Grid *grid, __int128_t number) {
    int64_t instant = grid->origin;
    bool fits = number == (int64_t)number && period_add(&grid->period, (int64_t)number, grid->zone,
                                                        grid->ticks_per_second, &instant);
    return fits ? instant : number < 0 ? INT64_MIN : INT64_MAX;
}

// The number of the last instant before `tick`, which is above INT64_MIN. The search takes
// O(log n) steps to get n periods away from `guess`.
static int64_t last_before(const Grid *grid, int64_t tick, int64_t guess) {
    __int128_t low = guess, high = low + 1;
    for (__int128_t stride = 1; grid_instant(grid, low) >= tick; stride *= 2) {
        high = low;
        low -= stride;
    }
    for (__int128_t stride = 1; high != guess && grid_instant(grid, high) < tick; stride *= 2) {
        low = high;
        high += stride;
    }
    while (high - low > 1) {
        __int128_t middle = low + (high - low) / 2;
        *(grid_instant(grid, middle) < tick ? &low : &high) = middle;
    }
    return (int64_t)MAX(low, -INT64_MAX);
}

static bool read_grid(Vm *vm, Value duration, Grid *grid) {
    *grid = (Grid){.zone = &UTC_ZONE, .ticks_per_second = vm->settings.ticks_per_second};
    return parse_period(vm, duration, &grid->period) &&
           (grid_instant(grid, 1) > 0 || fail(vm, "needs a positive duration"));
}

typedef struct Calendar {
    Aggregator aggregator;
    Grid grid;          // from the end of the last bucket
    int64_t last_index; // the tick of that bucket
    int64_t count;      // 0 for as many as the points need
    Value marks[MARK_COUNT];
} Calendar;

// Sets `*count` to the number of buckets back to the oldest that has a point.
static bool fill_buckets(Vm *vm, const Calendar *calendar, const Series *newest_first,
                         Results *results, int64_t *count) {
    OWNED_WINDOW Window window = {
        .role = BUCKETIZER, .series = newest_first, .newest_first = true, .focus = NO_INDEX};
    const int64_t *ticks = newest_first->ticks;
    int64_t most = MIN(vm->limits.buckets, MAX_SERIES_SIZE);
    while (window.end < newest_first->size && ticks[window.end] > calendar->grid.origin) {
        window.end++;
    }
    for (*count = 1; window.end < newest_first->size;) {
        window.start = window.end++;
        *count = -last_before(&calendar->grid, MAX(ticks[window.start], -INT64_MAX), -*count - 1);
        if (calendar->count != 0 && *count > calendar->count) {
            break;
        }
        if (*count > most || *count < 1) {
            return fail(vm, "needs a count of buckets from 0 to %" PRId64, most);
        }
        int64_t before = grid_instant(&calendar->grid, -*count);
        while (window.end < newest_first->size && ticks[window.end] > before) {
            window.end++;
        }
        window.tick = calendar->last_index - (*count - 1);
        if (!aggregate_into(vm, &calendar->aggregator, &window, results)) {
            return false;
        }
    }
    return true;
}

// With NULL for `marks`, it removes them.
static bool set_marks(Series *series, const Value *marks) {
    OWNED Value attributes = map_clone(series->attributes);
    bool ok = !is_absent(attributes);
    for (size_t i = 0; ok && i < MARK_COUNT; i++) {
        OWNED Value key = string_from(heap_of(series), MARKS[i]);
        ok = !is_absent(key) && (!marks || map_put(attributes.map, share(key), share(marks[i])));
        if (ok && !marks) {
            release(map_remove(attributes.map, key));
        }
    }
    if (ok) {
        assign(&series->attributes, take(&attributes));
    }
    return ok;
}

// Returns how many of them a series has.
static size_t find_marks(const Series *series, Value *marks) {
    size_t count = 0;
    for (size_t i = 0; i < MARK_COUNT; i++) {
        const Value *mark = map_find_text(series->attributes.map, MARKS[i]);
        marks[i] = mark ? *mark : ABSENT;
        count += mark != NULL;
    }
    return count;
}

static Value bucketize_one(Vm *vm, const Calendar *calendar, Series *series) {
    Value marks[MARK_COUNT];
    if (find_marks(series, marks) > 0) {
        vm_record_error(vm, "finds a series that has calendar buckets: use UNBUCKETIZE.CALENDAR");
        return ABSENT;
    }
    OWNED Value source = sorted_clone(series);
    OWNED_RESULTS Results results = {.series = series_like(series, TYPE_GTS)};
    int64_t count;
    if (is_absent(source) || is_absent(results.series) || !series_sort(source.series, true) ||
        !fill_buckets(vm, calendar, source.series, &results, &count)) {
        return ABSENT;
    }
    Series *bucketized = results.series.series;
    bucketized->buckets =
        buckets_of(calendar->last_index, 1, calendar->count != 0 ? calendar->count : count);
    bool ok = series_sort(bucketized, false) && set_marks(bucketized, calendar->marks);
    return ok ? take(&results.series) : ABSENT;
}

// `settings` are the last bucket, the duration and the count. Hands over the offset as a STRING:
// how long before the end of its period in UTC the last bucket ends.
static Value plan_calendar(Vm *vm, const Value *settings, Value zone, Calendar *calendar) {
    int64_t last = settings[0].integer, most = MIN(vm->limits.buckets, MAX_SERIES_SIZE), end = 0;
    Grid *grid = &calendar->grid;
    calendar->count = settings[2].integer;
    if (last == 0 || last == INT64_MAX || calendar->count < 0 || calendar->count > most) {
        vm_record_error(vm,
                        "needs a time other than 0 for the last bucket, and a count of buckets "
                        "from 0 to %" PRId64,
                        most);
        return ABSENT;
    }
    if (!read_grid(vm, settings[1], grid)) {
        return ABSENT;
    }
    calendar->last_index = last_before(grid, last + 1, last / grid_instant(grid, 1));
    if (!add_period(vm, &grid->period, calendar->last_index + 1, &UTC_ZONE, &end) ||
        !(grid->zone = find_zone(vm, zone))) {
        return ABSENT;
    }
    grid->origin = last;
    OWNED_BUFFER Buffer offset = {0};
    buffer_add_long(&offset, end - 1 - last);
    return buffer_string(vm->heap, &offset);
}

STATEFUL_FUNCTION(bucketize_by_calendar, "BUCKETIZE.CALENDAR", "parameters:LIST -> LIST",
                  "As BUCKETIZE, given [ series... bucketizer last duration count zone ], with an "
                  "ISO 8601 duration. The zone may be left out.") {
    OWNED Value copy = list_of(vm->heap, args[0].list->items, args[0].list->size);
    if (is_absent(copy)) {
        return false;
    }
    const Value *items = copy.list->items;
    size_t size = copy.list->size, zoned = size > 0 && is_string(items[size - 1]);
    const Value *tail = size >= 5 ? &items[size - zoned - 4] : NULL;
    if (!tail || !is_long(tail[1]) || !is_string(tail[2]) || !is_long(tail[3])) {
        return fail(vm, "needs a list of series, a bucketizer, a LONG for the last bucket, a "
                        "STRING duration, a LONG count and perhaps a time zone");
    }
    Calendar calendar;
    OWNED Value zone = zoned ? share(tail[4]) : string_from(vm->heap, "UTC");
    OWNED Value offset = plan_calendar(vm, tail + 1, zone, &calendar);
    if (is_absent(offset) || !open_aggregator(vm, tail, BUCKETIZER, &calendar.aggregator)) {
        return false;
    }
    memcpy(calendar.marks, (Value[]){tail[2], offset, zone}, sizeof calendar.marks);
    OWNED Value all = gather_series(vm, items, (size_t)(tail - items));
    for (size_t i = 0; !is_absent(all) && i < all.list->size; i++) {
        if (!list_set(all.list, i, bucketize_one(vm, &calendar, all.list->items[i].series))) {
            return false;
        }
    }
    return push(vm, take(&all));
}

// Turns each tick into the time at which its bucket ends.
static bool restore_ticks(Vm *vm, const Value *marks, Series *series) {
    int64_t last_index = series->buckets.last, offset, end = 0;
    if (!series_is_bucketized(series) ||
        !parse_long(marks[OFFSET].bytes, size_of(marks[OFFSET]), 10, &offset)) {
        return fail(vm, "needs the buckets and attributes that BUCKETIZE.CALENDAR gave the series");
    }
    Grid grid;
    if (!read_grid(vm, marks[DURATION], &grid) || !(grid.zone = find_zone(vm, marks[ZONE])) ||
        !add_period(vm, &grid.period, last_index + 1, &UTC_ZONE, &end) ||
        !series_reserve(series, series->size, false, false)) {
        return false;
    }
    series->ascending = 0;
    for (size_t i = 0; i < series->size; i++) {
        int64_t periods = series->ticks[i] - last_index;
        series->ticks[i] = end - 1 - offset;
        if (!add_period(vm, &grid.period, periods, grid.zone, &series->ticks[i])) {
            return false;
        }
    }
    return true;
}

static Value unbucketize_one(Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    Value marks[MARK_COUNT];
    if (find_marks(series.series, marks) < MARK_COUNT) {
        vm_record_error(vm, "needs a series that BUCKETIZE.CALENDAR has made");
        return ABSENT;
    }
    OWNED Value restored = series_clone(series.series);
    if (is_absent(restored) ||
        (restored.series->size > 0 && !restore_ticks(vm, marks, restored.series))) {
        return ABSENT;
    }
    restored.series->buckets = (Buckets){0};
    return set_marks(restored.series, NULL) ? take(&restored) : ABSENT;
}

STATEFUL_FUNCTION(
    unbucketize_by_calendar, "UNBUCKETIZE.CALENDAR", "series:GTS|LIST -> GTS|LIST",
    "A copy of a result of BUCKETIZE.CALENDAR, with each point at its bucket's end.") {
    return push_for_each_flattened(vm, args, unbucketize_one);
}
