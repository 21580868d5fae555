// Reading points from the store, and writing them to it.
#include "library/interpreter/server.h"
#include "library/numbers/random.h"
#include "library/series/encoders.h"
#include "library/store/search.h"
#include "library/time/dates.h"
#include "time/clock.h"

// Which points of each series to fetch.
typedef struct Window {
    int64_t start, end;    // both included
    int64_t before, after; // points to add from beyond each edge
    // From the newest point: pass over `skip`, then thin the rest out, and stop at `count`.
    int64_t skip, time_step, step, count;
    double sample;
} Window;

// What to make of them.
typedef struct Shape {
    Type type;            // to convert the values to, or ABSENT
    Value type_attribute; // if not ABSENT, there is a series for each type, named in this attribute
    bool as_encoders, keeps_empty;
} Shape;

// A LONG, its digits, an ISO 8601 date, or 'now'. Leaves `*tick` as it is for ABSENT.
static bool read_instant(Vm *vm, Value value, int64_t *tick) {
    if (is_absent(value) || is_long(value)) {
        *tick = is_long(value) ? value.integer : *tick;
        return true;
    }
    if (!is_string(value)) {
        return fail(vm, "needs a start and an end that are LONGs or ISO 8601 dates");
    }
    if (string_is(value, "now")) {
        *tick = clock_now(vm->settings.ticks_per_second);
        return true;
    }
    return parse_long(value.bytes, size_of(value), 10, tick) || parse_timestamp(vm, value, tick);
}

// A LONG, its digits, or an ISO 8601 duration of fixed length.
static bool read_timespan(Vm *vm, Value value, int64_t *span) {
    Period period;
    *span = is_long(value) ? value.integer : 0;
    if (!is_long(value) && !is_string(value)) {
        return fail(vm, "needs a timespan that is a LONG or an ISO 8601 duration");
    }
    if (is_string(value) && !parse_long(value.bytes, size_of(value), 10, span)) {
        if (!parse_period(vm, value, &period)) {
            return false;
        }
        if (period.counts[YEARS] || period.counts[MONTHS]) {
            return fail(vm, "needs a timespan with no months or years, as their lengths vary");
        }
        *span = 0;
        if (!add_period(vm, &period, 1, &UTC_ZONE, span)) {
            return false;
        }
    }
    return *span >= 0 || fail(vm, "needs a timespan that is not negative");
}

// Sets the edge that was not given, `span` ticks from the other.
static bool extend(Vm *vm, Window *window, int64_t span, bool backwards) {
    if (span == 0 && (backwards ? window->end == INT64_MAX : window->start == INT64_MIN)) {
        return fail(vm, "needs a timespan above 0 to end at MAXLONG or start at MINLONG");
    }
    if (backwards && __builtin_sub_overflow(window->end, span - 1, &window->start)) {
        window->start = INT64_MIN;
    } else if (!backwards && __builtin_add_overflow(window->start, span - 1, &window->end)) {
        window->end = INT64_MAX;
    }
    return true;
}

static bool read_range(Vm *vm, const Map *parameters, Window *window) {
    Value start = parameter(parameters, "start"), end = parameter(parameters, "end");
    Value timespan = parameter(parameters, "timespan");
    bool counted = !is_absent(parameter(parameters, "count"));
    if (is_long(timespan) && timespan.integer < 0) {
        if (counted) {
            return fail(vm, "needs a 'count' or a negative 'timespan', not both");
        }
        window->count = -MAX(timespan.integer, -INT64_MAX);
        timespan = ABSENT;
        counted = true;
    }
    int given = !is_absent(start) + !is_absent(end) + !is_absent(timespan);
    if (given != 2 && !(given == 1 && counted && !is_absent(end))) {
        return fail(vm, "needs two of 'start', 'end' and 'timespan', or an 'end' and a 'count'");
    }
    int64_t first = INT64_MIN, last = INT64_MAX, span = 0;
    if (!read_instant(vm, start, &first) || !read_instant(vm, end, &last) ||
        (!is_absent(timespan) && !read_timespan(vm, timespan, &span))) {
        return false;
    }
    window->start = MIN(first, last);
    window->end = MAX(first, last);
    return is_absent(timespan) || extend(vm, window, span, is_absent(start));
}

static bool read_window(Vm *vm, const Map *parameters, Window *window) {
    Value sample = parameter(parameters, "sample");
    if (!is_absent(sample) && !(is_double(sample) && sample.real > 0 && sample.real <= 1)) {
        return fail(vm, "needs a DOUBLE above 0.0 and up to 1.0 under 'sample'");
    }
    *window = (Window){
        .time_step = 1, .step = 1, .count = -1, .sample = is_absent(sample) ? 1 : sample.real};
    const struct {
        const char *key;
        int64_t least, *place;
    } numbers[] = {
        {"boundary", INT64_MIN, &window->before},
        {"boundary", INT64_MIN, &window->after},
        {"boundary.pre", INT64_MIN, &window->before},
        {"boundary.post", INT64_MIN, &window->after},
        {"skip", 0, &window->skip},
        {"timestep", 1, &window->time_step},
        {"step", 1, &window->step},
        {"count", INT64_MIN, &window->count},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!long_parameter(vm, parameters, numbers[i].key, numbers[i].least, numbers[i].place)) {
            return false;
        }
    }
    window->count = window->count < 0 ? INT64_MAX : window->count;
    return read_range(vm, parameters, window);
}

static Type type_in_any_case(Value name) {
    for (Type type = TYPE_BOOLEAN; is_string(name) && type <= TYPE_STRING; type++) {
        if (type != TYPE_MARK && text_is_in_any_case(text_of(name), type_name(type))) {
            return type;
        }
    }
    return TYPE_ABSENT;
}

static bool read_shape(Vm *vm, const Map *parameters, Type forced, Shape *shape) {
    Value type = parameter(parameters, "type");
    *shape = (Shape){.type = is_absent(type) ? forced : type_in_any_case(type),
                     .type_attribute = parameter(parameters, "typeattr"),
                     .as_encoders = is_switched_on(parameters, "encoders"),
                     .keeps_empty = is_switched_on(parameters, "keepempty")};
    if (!is_absent(type) && (forced != TYPE_ABSENT || !is_absent(shape->type_attribute))) {
        return fail(vm, "cannot take a 'type' together with 'typeattr' or a type of its own");
    }
    if (!is_absent(type) && shape->type == TYPE_ABSENT) {
        return fail(vm, "needs LONG, DOUBLE, BOOLEAN or STRING under 'type'");
    }
    return is_absent(shape->type_attribute) || is_string(shape->type_attribute) ||
           fail(vm, "needs the name of an attribute under 'typeattr'");
}

// Writes the indices that the window keeps of those from `low` up to `high`, newest first.
static uint32_t *thin_out(const int64_t *ticks, size_t low, size_t high, const Window *window,
                          Random *random, uint32_t *out) {
    int64_t left = window->count, waiting = 0;
    const int64_t *spaced = NULL; // the latest tick to have passed the time step
    for (size_t i = high - MIN(high - low, (size_t)window->skip); i-- > low && left > 0;) {
        if (spaced && (uint64_t)(*spaced - ticks[i]) < (uint64_t)window->time_step) {
            continue;
        }
        spaced = &ticks[i];
        if (waiting-- > 0) {
            continue;
        }
        waiting = window->step - 1;
        if (!random || random_double(random) <= window->sample) {
            *out++ = (uint32_t)i;
            left--;
        }
    }
    return out;
}

// If a few points shared the text of the stored series, its next update would have to copy it all.
static Value with_own_text(Value points) {
    OWNED Value copy = series_like(points.series, type_of(points));
    bool ok =
        !is_absent(copy) && series_add_range(copy.series, points.series, 0, points.series->size);
    return ok ? take(&copy) : ABSENT;
}

static Value points_in(Vm *vm, const Series *series, const Window *window) {
    size_t size = series->size, low = series_lower_bound(series, window->start);
    size_t high = window->end == INT64_MAX ? size : series_lower_bound(series, window->end + 1);
    size_t before = MIN(low, (size_t)MAX(window->before, 0));
    size_t after = MIN(size - high, (size_t)MAX(window->after, 0));
    SCRATCH uint32_t *indices =
        allocate(after + MIN(high - low, (size_t)window->count) + before, sizeof *indices);
    Random *random = window->sample < 1 ? vm_random(vm, SEEDED_BY_SYSTEM) : NULL;
    if (!indices || (window->sample < 1 && !random)) {
        return ABSENT;
    }
    uint32_t *out = indices;
    while (after > 0) {
        *out++ = (uint32_t)(high + --after);
    }
    out = thin_out(series->ticks, low, high, window, random, out);
    for (size_t i = 1; i <= before; i++) {
        *out++ = (uint32_t)(low - i);
    }
    OWNED Value points = series_select(series, indices, (size_t)(out - indices));
    return is_absent(points) || !series->text || points.series->size > size / 2
               ? take(&points)
               : with_own_text(points);
}

static bool add_each_type(Vm *vm, List *results, const Series *points, Value attribute) {
    OWNED Value parts = split_by_type(vm, points);
    if (is_absent(parts)) {
        return false;
    }
    FOR_ENTRIES (part, parts.map) {
        Series *series = part->value.series;
        if (!put_type_label(&series->attributes, attribute, value_type_named(part->key)) ||
            !list_push(results, series_convert(series, TYPE_GTS))) {
            return false;
        }
    }
    return true;
}

// A server reads the points after the end from the nearest outwards, and the first that it reads
// sets the type.
static Type first_type_read(const Series *points, const Window *window) {
    size_t first = 0;
    while (first + 1 < points->size && points->ticks[first + 1] > window->end) {
        first++;
    }
    return first > 0 ? series_type_at(points, first) : TYPE_ABSENT;
}

static bool add_result(Vm *vm, List *results, Value points, const Window *window,
                       const Shape *shape) {
    Series *series = points.series;
    if (series->size == 0 && !shape->keeps_empty) {
        return true;
    }
    if (shape->as_encoders) {
        return list_push(results, series_convert(series, TYPE_ENCODER));
    }
    if (!is_absent(shape->type_attribute) && series->size > 0) {
        return add_each_type(vm, results, series, shape->type_attribute);
    }
    if (shape->type == TYPE_ABSENT && is_gts(points)) {
        return list_push(results, share(points));
    }
    bool as_a_server = shape->type == TYPE_ABSENT && !vm->settings.strict;
    Type type = as_a_server ? first_type_read(series, window) : shape->type;
    return list_push(results, gts_of_type(vm, series, series->size > 0 ? type : TYPE_ABSENT));
}

static const char LIMIT_STATE[] = "fetch limit";

static bool count_fetched(Vm *vm, size_t points) {
    int64_t total;
    if (!add_to_total(vm, "points fetched", points, &total)) {
        return false;
    }
    const Value *limit = vm_state(vm, LIMIT_STATE);
    return limit &&
           (!is_long(*limit) || total <= limit->integer ||
            fail(vm, "has read more than the LIMIT of %" PRId64 " points", limit->integer));
}

static Value parameters_of(Vm *vm, Value argument) {
    static const char *const by_span[] = {"token", "class", "labels", "end", "timespan"};
    static const char *const by_dates[] = {"token", "class", "labels", "start", "end"};
    if (is_map(argument)) {
        return share(argument);
    }
    const Value *items = argument.list->items;
    if (argument.list->size != COUNT_OF(by_span) || type_of(items[3]) != type_of(items[4]) ||
        !(is_long(items[3]) || is_string(items[3]))) {
        vm_record_error(vm, "needs [ token class labels end timespan ] with two LONGs, "
                            "[ token class labels start end ] with two dates, or a map");
        return ABSENT;
    }
    return name_parameters(vm->heap, argument.list, is_long(items[3]) ? by_span : by_dates);
}

// The series with their points. A server thins them out itself, which leaves only the window's
// edges.
static Value with_points(Vm *vm, Value found, Window *window) {
    bool is_server;
    if (is_absent(found) || !ask_if_server(vm, &is_server)) {
        return ABSENT;
    }
    if (!is_server) {
        return share(found);
    }
    const Value args[] = {found,
                          long_value(window->start),
                          long_value(window->end),
                          long_value(window->before),
                          long_value(window->after),
                          long_value(window->skip),
                          long_value(window->time_step),
                          long_value(window->step),
                          long_value(window->count),
                          double_value(window->sample)};
    window->skip = 0;
    window->time_step = window->step = 1;
    window->sample = 1;
    return vm_call_host(vm, "fetch_from_server", args, COUNT_OF(args));
}

FUNCTION_BODY(fetch) {
    OWNED Value parameters = parameters_of(vm, args[0]);
    Window window;
    Shape shape;
    if (is_absent(parameters) || !read_window(vm, parameters.map, &window) ||
        !read_shape(vm, parameters.map, *(const Type *)form->data, &shape)) {
        return false;
    }
    OWNED Value chosen = series_to_fetch(vm, parameters.map);
    OWNED Value found = with_points(vm, chosen, &window);
    OWNED Value results = is_absent(found) ? ABSENT : list_new(vm->heap, found.list->size);
    bool ok = !is_absent(results);
    for (size_t i = 0; ok && i < found.list->size; i++) {
        OWNED Value points = points_in(vm, found.list->items[i].series, &window);
        ok = !is_absent(points) && count_fetched(vm, points.series->size) &&
             add_result(vm, results.list, points, &window, &shape);
    }
    return ok && push(vm, take(&results));
}

#define FETCH_AS(type, name, help)                                                                 \
    static const Type FETCHED_##type = TYPE_##type;                                                \
    DECLARE_FORM(fetch, &FETCHED_##type, REACH_STATE, name, "parameters:LIST|MAP -> LIST", help)

FETCH_AS(ABSENT, "FETCH", "The stored points in [ token class labels end timespan ], newest first.")
FETCH_AS(LONG, "FETCHLONG", "As FETCH, with every value converted to a LONG.")
FETCH_AS(DOUBLE, "FETCHDOUBLE", "As FETCH, with every value converted to a DOUBLE.")
FETCH_AS(BOOLEAN, "FETCHBOOLEAN", "As FETCH, with every value converted to a BOOLEAN.")
FETCH_AS(STRING, "FETCHSTRING", "As FETCH, with every value converted to a STRING.")

STATEFUL_FUNCTION(limit, "LIMIT", "points:LONG ->",
                  "Sets how many points this interpreter may fetch in all. At first, any number.") {
    Value *limit = require_limit_allowed(vm, form, args[0]) ? vm_state(vm, LIMIT_STATE) : NULL;
    if (limit) {
        *limit = args[0];
    }
    return limit;
}

FUNCTION(authenticate, "AUTHENTICATE", "token:STRING ->",
         "Ignores a token, as there is no server.") {
    return true;
}

STATEFUL_FUNCTION(update, "UPDATE", "series:SERIES|LIST token:STRING ->",
                  "Writes points to the store, over any at the same ticks. The token is ignored.") {
    OWNED Value given = is_list(args[0]) ? share(args[0]) : list_of(vm->heap, args, 1);
    OWNED Value written = list_new(vm->heap, 0);
    bool ok =
        !is_absent(given) && !is_absent(written) && require_items(vm, given.list, GTS_OR_ENCODER);
    for (size_t i = 0; ok && i < given.list->size; i++) {
        Value series = given.list->items[i];
        if (series.series->size > 0) {
            ok = size_of(series.series->name) > 0
                     ? list_push(written.list, share(series))
                     : fail(vm, "needs series that have a name: see RENAME");
        }
    }
    OWNED Value nothing = ok ? vm_call_host(vm, "update_store", &written, 1) : ABSENT;
    return !is_absent(nothing);
}
