// MAP: one point for each window that slides along a series.
#include "library/series/framework.h"

typedef struct Mapping {
    Aggregator aggregator;
    int64_t before, after; // how far a window reaches: in points, or in time if negative
    uint64_t limit, step;  // how many windows at most, and how many ticks apart
    bool backwards, wants_tick;
    bool once_per_tick;
    const List *ticks; // to put windows at, if not the series' own
} Mapping;

// The first and last ticks that a window may hold.
typedef struct Reaches {
    int64_t from, to;
} Reaches;

INLINE int64_t clamp_tick(__int128_t tick) { return (int64_t)MAX(MIN(tick, INT64_MAX), INT64_MIN); }

// Moves an index to the first point after `tick`, or at it unless `past`. Windows move little.
INLINE size_t seek(const Series *series, size_t index, int64_t tick, bool past) {
    const int64_t *ticks = series->ticks;
    while (index < series->size && (past ? ticks[index] <= tick : ticks[index] < tick)) {
        index++;
    }
    while (index > 0 && (past ? ticks[index - 1] > tick : ticks[index - 1] >= tick)) {
        index--;
    }
    return index;
}

// How far a window reaches from its tick in time, or in buckets if it is given in points.
INLINE __int128_t time_reached(const Series *series, int64_t reach) {
    if (reach <= 0) {
        return -(__int128_t)reach;
    }
    return reach > series->buckets.count ? UINT64_MAX : (__int128_t)reach * series->buckets.span;
}

// Points before the tick are counted from index `next`, and points after it from `previous`.
INLINE Reaches reaches_at(const Mapping *mapping, const Series *series, int64_t tick, int64_t next,
                          int64_t previous) {
    int64_t before = mapping->before, after = mapping->after, last = (int64_t)series->size - 1;
    Reaches reaches;
    if (before <= 0 || series_is_bucketized(series)) {
        reaches.from = clamp_tick(tick - time_reached(series, before));
    } else {
        reaches.from = before > next ? INT64_MIN : series->ticks[next - before];
    }
    if (after <= 0 || series_is_bucketized(series)) {
        reaches.to = clamp_tick(tick + time_reached(series, after));
    } else {
        reaches.to = after > last - previous ? INT64_MAX : series->ticks[previous + after];
    }
    return reaches;
}

INLINE void slide(Window *window, Reaches reaches) {
    window->start = seek(window->series, window->start, reaches.from, false);
    window->end = seek(window->series, window->end, reaches.to, true);
}

INLINE bool is_alone_at_tick(const Series *series, size_t index) {
    const int64_t *tick = series->ticks + index;
    return (index == 0 || tick[-1] != *tick) && (index + 1 == series->size || tick[1] != *tick);
}

// The number of windows among `count` ticks.
static size_t window_count(const Mapping *mapping, size_t count) {
    return count == 0 ? 0 : MIN((count - 1) / mapping->step + 1, mapping->limit);
}

// The usual case: a short window, counted in points, at each of a series' distinct ticks.
static bool is_plain(const Mapping *mapping, const Series *series) {
    enum { MOST_REACHED = 1024 };
    uint64_t most = mapping->aggregator.kind->takes >= ONE_POINT ? 0 : MOST_REACHED;
    if ((uint64_t)mapping->before > most || (uint64_t)mapping->after > most ||
        mapping->limit < series->size || mapping->step > 1 || mapping->backwards ||
        mapping->wants_tick || !series_has_numbers(series) || series->locations ||
        series->elevations) {
        return false;
    }
    bool repeats = false;
    for (size_t i = 1; i < series->size; i++) {
        repeats |= series->ticks[i - 1] == series->ticks[i];
    }
    return !repeats;
}

// No rule of `aggregate` can apply there, and no window has to be searched for.
__attribute__((noinline)) static bool map_plainly(Vm *vm, const Mapping *mapping, Window *window,
                                                  Results *results) {
    const Series *series = window->series;
    const Aggregator *aggregator = &mapping->aggregator;
    const size_t before = (size_t)mapping->before, after = (size_t)mapping->after;
    const bool starts_as_point = aggregator->kind->takes >= ONE_POINT;
    for (size_t at = 0, size = series->size; at < size; at++) {
        int64_t tick = window->tick = series->ticks[at];
        window->focus = at;
        window->start = at - MIN(at, before);
        window->end = MIN(at + after + 1, size);
        Point point = BARE_POINT(tick, NULL_VALUE);
        if (starts_as_point) {
            point.value = (Value){.tag = series->type, .integer = series->values[at].integer};
        }
        if (UNLIKELY(!aggregator->kind->aggregate(vm, aggregator, window, &point))) {
            release(point.value);
            return false;
        }
        point.tick = tick;
        if (!results_keep(vm, results, window, &point)) {
            return false;
        }
    }
    return true;
}

static bool map_points(Vm *vm, const Mapping *mapping, Window *window, Results *results) {
    const Series *series = window->series;
    size_t count = window_count(mapping, series->size);
    if (!series_reserve(results->series.series, count, false, false)) {
        return false;
    }
    window->is_instant = mapping->before == 0 && mapping->after == 0 && !mapping->once_per_tick;
    if (is_plain(mapping, series)) {
        return map_plainly(vm, mapping, window, results);
    }
    for (size_t i = 0; i < count; i++) {
        size_t at = mapping->backwards ? series->size - 1 - i * mapping->step : i * mapping->step;
        if (mapping->once_per_tick && at > 0 && series->ticks[at - 1] == series->ticks[at]) {
            continue;
        }
        window->focus = at;
        window->tick = series->ticks[at];
        if (window->is_instant && is_alone_at_tick(series, at)) {
            window->start = at;
            window->end = at + 1;
        } else {
            slide(window, reaches_at(mapping, series, window->tick, (int64_t)at, (int64_t)at));
        }
        if (!aggregate_into(vm, &mapping->aggregator, window, results)) {
            return false;
        }
    }
    return true;
}

// Puts the window at a tick where there may be no point. `*cursor` follows it.
static Reaches slide_to_tick(const Mapping *mapping, Window *window, int64_t tick, size_t *cursor) {
    const Series *series = window->series;
    *cursor = seek(series, *cursor, tick, mapping->backwards);
    int64_t near = (int64_t)*cursor - mapping->backwards;
    bool found = near >= 0 && (size_t)near < series->size && series->ticks[near] == tick;
    Reaches reaches =
        found ? reaches_at(mapping, series, tick, near, near)
              : reaches_at(mapping, series, tick, (int64_t)*cursor, (int64_t)*cursor - 1);
    window->tick = tick;
    window->focus = found ? (size_t)near : NO_INDEX;
    slide(window, reaches);
    return reaches;
}

static bool map_ticks(Vm *vm, const Mapping *mapping, Window *window, Results *results) {
    size_t count = window_count(mapping, mapping->ticks->size), cursor = 0;
    for (size_t i = 0; i < count; i++) {
        slide_to_tick(mapping, window, mapping->ticks->items[i * mapping->step].integer, &cursor);
        if (!aggregate_into(vm, &mapping->aggregator, window, results)) {
            return false;
        }
    }
    return true;
}

// How many windows after an empty one are sure to be empty too.
static size_t empty_windows(const Mapping *mapping, const Window *window, Reaches reaches) {
    const Series *series = window->series;
    if (window->start == (mapping->backwards ? 0 : series->size)) {
        return MAX_SERIES_SIZE;
    }
    uint64_t gap = mapping->backwards
                       ? (uint64_t)reaches.from - (uint64_t)series->ticks[window->start - 1]
                       : (uint64_t)series->ticks[window->start] - (uint64_t)reaches.to;
    return MIN((gap - 1) / (uint64_t)series->buckets.span / mapping->step, MAX_SERIES_SIZE);
}

static bool map_buckets(Vm *vm, const Mapping *mapping, Window *window, Results *results) {
    Buckets buckets = window->series->buckets;
    size_t count = window_count(mapping, (size_t)MAX(buckets.count, 0)), cursor = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t passed = (int64_t)(i * mapping->step);
        int64_t tick =
            bucket_tick(buckets, mapping->backwards ? buckets.count - 1 - passed : passed);
        Reaches reaches = slide_to_tick(mapping, window, tick, &cursor);
        if (window->start >= window->end && mapping->aggregator.kind->takes != ANY_POINTS) {
            i += empty_windows(mapping, window, reaches);
        } else if (!aggregate_into(vm, &mapping->aggregator, window, results)) {
            return false;
        }
    }
    return true;
}

// Appends the result for one series: a series, or a list if a macro named several.
static bool map_one(Vm *vm, const Mapping *mapping, Series *series, List *mapped) {
    OWNED Value source = sorted_clone(series);
    OWNED_RESULTS Results results = {.series = series_like(series, TYPE_GTS)};
    if (is_absent(source) || is_absent(results.series)) {
        return false;
    }
    OWNED_WINDOW Window window = {
        .role = MAPPER, .series = source.series, .wants_tick = mapping->wants_tick};
    if (mapping->ticks) {
        results.series.series->buckets = (Buckets){0};
    }
    if (!(mapping->ticks                 ? map_ticks(vm, mapping, &window, &results)
          : series_is_bucketized(series) ? map_buckets(vm, mapping, &window, &results)
                                         : map_points(vm, mapping, &window, &results))) {
        return false;
    }
    if (results.named_windows == 0) {
        series_trim(results.series.series);
        return list_push(mapped, take(&results.series));
    }
    OWNED Value named = list_new(vm->heap, 0);
    return !is_absent(named) && results_list_named(&results, named.list) &&
           (named.list->size < 2 ? list_extend(mapped, named.list)
                                 : list_push(mapped, take(&named)));
}

static bool follow_ticks(Vm *vm, const List *ticks, Mapping *mapping) {
    bool rises = false;
    for (size_t i = 0; i < ticks->size; i++) {
        if (!is_long(ticks->items[i])) {
            return fail(vm, "needs ticks that are LONGs");
        }
        rises |= i > 0 && ticks->items[i].integer > ticks->items[i - 1].integer;
        mapping->backwards |= i > 0 && ticks->items[i].integer < ticks->items[i - 1].integer;
    }
    mapping->ticks = ticks;
    return !(rises && mapping->backwards) || fail(vm, "needs ticks that are in order");
}

enum Setting { THE_MAPPER, PRE, POST, OCCURRENCES, STEP, OVERRIDE, SETTING_COUNT };

static const struct {
    const char *name;
    Type type;
} SETTINGS[SETTING_COUNT] = {{"mapper", TYPE_ABSENT}, {"pre", TYPE_LONG},
                             {"post", TYPE_LONG},     {"occurrences", TYPE_LONG},
                             {"step", TYPE_LONG},     {"override", TYPE_BOOLEAN}};

// A setting that was left out is ABSENT, which reads as 0.
static bool map_all(Vm *vm, const Value *series, size_t count, const Value *settings) {
    Value occurrences = settings[OCCURRENCES];
    for (size_t i = PRE; i < SETTING_COUNT; i++) {
        if (!is_absent(settings[i]) && type_of(settings[i]) != SETTINGS[i].type &&
            !(i == OCCURRENCES && is_list(occurrences))) {
            return fail(vm, "needs a %s for '%s', not a %s", type_name(SETTINGS[i].type),
                        SETTINGS[i].name, misfit(vm, settings[i]));
        }
    }
    int64_t limit = is_long(occurrences) ? occurrences.integer : 0;
    Mapping mapping = {.before = settings[PRE].integer,
                       .after = settings[POST].integer,
                       .limit = limit == 0 ? UINT64_MAX : long_magnitude(limit),
                       .step = (uint64_t)MAX(settings[STEP].integer, 1),
                       .backwards = limit < 0,
                       .wants_tick = settings[OVERRIDE].integer};
    // A macro may change the lists that these came in.
    OWNED Value mapper = share(settings[THE_MAPPER]);
    OWNED Value ticks = is_list(occurrences)
                            ? list_of(vm->heap, occurrences.list->items, occurrences.list->size)
                            : NULL_VALUE;
    OWNED Value all = gather_series(vm, series, count);
    OWNED Value mapped = list_new(vm->heap, 0);
    bool ok = !is_absent(ticks) && !is_absent(all) && !is_absent(mapped) &&
              (is_null(ticks) || follow_ticks(vm, ticks.list, &mapping)) &&
              open_aggregator(vm, &mapper, MAPPER, &mapping.aggregator);
    for (size_t i = 0; ok && i < all.list->size; i++) {
        ok = map_one(vm, &mapping, all.list->items[i].series, mapped.list);
    }
    return ok && push(vm, take(&mapped));
}

MACRO_RUNNING_FUNCTION(map_listed, "MAP", "parameters:LIST -> LIST",
                       "Applies a mapper to a window at each tick, given [ series... mapper pre "
                       "post occurrences step override ]. A negative pre or post is a duration.") {
    const List *list = args[0].list;
    size_t count = 0;
    while (count < list->size && (is_gts(list->items[count]) || is_list(list->items[count]))) {
        count++;
    }
    if (count == 0 || count == list->size) {
        return fail(vm, "needs a list that starts with series and then has a mapper");
    }
    Value settings[SETTING_COUNT] = {0};
    memcpy(settings, list->items + count, MIN(list->size - count, SETTING_COUNT) * sizeof(Value));
    if (is_long(settings[STEP]) && settings[STEP].integer <= 0) {
        return fail(vm, "needs a positive step");
    }
    return map_all(vm, list->items, count, settings);
}

MACRO_RUNNING_FUNCTION(
    map_named, "MAP", "series:GTS|LIST parameters:MAP -> LIST",
    "The same, with the keys mapper, pre, post, occurrences, step and override.") {
    if (map_find_text(args[1].map, "occurences") || map_find_text(args[1].map, "ticks")) {
        return fail(vm, "needs the key 'occurrences' in place of 'occurences' or 'ticks'");
    }
    Value settings[SETTING_COUNT];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const Value *setting = map_find_text(args[1].map, SETTINGS[i].name);
        settings[i] = setting ? *setting : ABSENT;
    }
    if (is_absent(settings[THE_MAPPER])) {
        return fail(vm, "needs the key 'mapper'");
    }
    return is_list(args[0]) ? map_all(vm, args[0].list->items, args[0].list->size, settings)
                            : map_all(vm, args, 1, settings);
}

static Value deduplicate_one(Vm *vm, Value gts, const Value *args) {
    Mapping mapping = {.limit = UINT64_MAX, .step = 1, .once_per_tick = true};
    OWNED Value mapped = list_new(vm->heap, 1);
    bool ok = !is_absent(mapped) && open_aggregator(vm, &args[1], MAPPER, &mapping.aggregator) &&
              map_one(vm, &mapping, gts.series, mapped.list);
    return !ok ? ABSENT : share(mapped.list->size == 1 ? mapped.list->items[0] : mapped);
}

MACRO_RUNNING_FUNCTION(
    deduplicate_by, "DEDUP", "series:GTS|LIST mapper:AGGREGATOR|MACRO -> GTS|LIST",
    "A copy with one point for each tick, which a mapper makes from all those there.") {
    return push_for_each_nested(vm, args, ONLY_GTS, deduplicate_one);
}

FUNCTION(widest_in_points, "max.tick.sliding.window", "-> LONG",
         "A pre or post for MAP that takes in every point.") {
    return push_long(vm, INT64_MAX / 2);
}

FUNCTION(widest_in_time, "max.time.sliding.window", "-> LONG",
         "A pre or post for MAP that takes in all of time.") {
    return push_long(vm, INT64_MIN / 2);
}
