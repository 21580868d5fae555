// Aggregators made of macros, and of other aggregators.
#include "library/series/building.h"
#include "library/series/framework.h"
#include "vm/macro.h"

// Reads the five levels tick, latitude, longitude, elevation and value.
static bool point_from_levels(Vm *vm, const Value *levels, Point *point) {
    Value elevation = levels[3];
    if (!is_long(levels[0]) || !is_double(levels[1]) || !is_double(levels[2]) ||
        !(is_long(elevation) || is_nan(elevation))) {
        return fail(vm, "needs its macro to leave a list, or else a LONG tick, a DOUBLE latitude "
                        "and longitude, a LONG or NaN elevation and a value");
    }
    *point = BARE_POINT(levels[0].integer, levels[4]);
    return is_null(point->value) || place_point(vm, point, levels[1], levels[2], elevation);
}

// Takes the argument, runs the macro on it, and pops a point or a MAP of points by name.
static bool run_macro(Vm *vm, Value macro, Value argument, const Window *window, Point *result) {
    size_t depth = vm_depth(vm);
    bool is_bucket = window->role == BUCKETIZER && is_series(argument);
    if (!push(vm, argument) || !vm_call(vm, macro) || !vm_require(vm, 1)) {
        return false;
    }
    Value top = vm->top[-1];
    // A bare macro of BUCKETIZE may leave only NULL, for an empty bucket.
    if (is_map(top) || (is_bucket && is_null(top) && vm_depth(vm) == depth + 1)) {
        result->value = pop(vm);
        return true;
    }
    Point point;
    if (!(is_list(top) ? point_from_list(vm, top.list, window->wants_tick, &point)
                       : vm_require(vm, 5) && point_from_levels(vm, vm->top - 5, &point))) {
        return false;
    }
    if (is_map(point.value)) {
        return fail(vm, "cannot put a MAP in a series");
    }
    *result = point;
    share(point.value);
    vm_drop(vm, is_list(top) ? 1 : 5);
    return true;
}

AGGREGATE(run_on_series) {
    OWNED Value points = series_like(window->series, TYPE_GTS);
    if (is_absent(points) ||
        !series_add_range(points.series, window->series, window->start, window_size(window))) {
        return false;
    }
    points.series->buckets = (Buckets){0};
    return run_macro(vm, self->parameters[0], take(&points), window, result);
}

const AggregatorKind BARE_MACRO = {
    .aggregate = run_on_series, .roles = BUCKETIZER | MAPPER, .takes = ANY_POINTS};

// The lists that follow the tick in what a macro is given.
enum { NAMES, LABELS, TICKS, LATITUDES, LONGITUDES, ELEVATIONS, VALUES, LIST_COUNT };

// `index` is NO_INDEX for a series that has no point at a reducer's tick.
static bool list_point(const Value *lists, const Series *series, size_t index) {
    bool found = index != NO_INDEX;
    Coordinates place = location_coordinates(found ? series_location(series, index) : NO_LOCATION);
    int64_t elevation = found ? series_elevation(series, index) : NO_ELEVATION;
    return list_push(lists[TICKS].list, long_value(found ? series->ticks[index] : INT64_MIN)) &&
           list_push(lists[LATITUDES].list, double_value(place.latitude)) &&
           list_push(lists[LONGITUDES].list, double_value(place.longitude)) &&
           list_push(lists[ELEVATIONS].list, elevation_value(elevation)) &&
           list_push(lists[VALUES].list, found ? series_value(series, index) : NULL_VALUE);
}

static bool list_metadata(const Value *lists, const Series *series, size_t times) {
    OWNED Value labels = map_clone(series->labels);
    bool ok = true;
    for (size_t i = 0; ok && i < times; i++) {
        ok = list_push(lists[NAMES].list, share(series->name)) &&
             list_push(lists[LABELS].list, share(labels));
    }
    return ok;
}

static bool list_window(const Value *lists, const Window *window) {
    bool ok =
        list_metadata(lists, window->series, window->role == MAPPER ? window_size(window) : 1);
    for (size_t i = window->start; ok && i < window->end; i++) {
        ok = list_point(lists, window->series, i);
    }
    return ok;
}

static bool list_row(const Value *lists, const Window *window) {
    bool ok = true;
    for (size_t member = 0, i = 0; ok && member < window->group->size; member++) {
        bool found = i < window->end && window->members[i] == member;
        ok = list_metadata(lists, window->group->items[member].series, 1) &&
             list_point(lists, window->series, found ? i++ : NO_INDEX);
    }
    return ok && list_push(lists[LABELS].list, map_clone(window->group_labels));
}

AGGREGATE(run_on_lists) {
    OWNED Value argument = list_new(vm->heap, 1 + LIST_COUNT);
    bool ok = !is_absent(argument) && list_push(argument.list, long_value(window->tick));
    for (size_t i = 0; ok && i < LIST_COUNT; i++) {
        ok = list_push(argument.list, list_new(vm->heap, window_size(window) + window->missing));
    }
    return ok && (window->group ? list_row : list_window)(argument.list->items + 1, window) &&
           run_macro(vm, self->parameters[0], take(&argument), window, result);
}

AGGREGATOR("MACROBUCKETIZER MACROMAPPER MACROREDUCER", "macro:MACRO",
           "An aggregator whose macro turns [ tick names labels ticks latitudes longitudes "
           "elevations values ] into a point, or into a map of points by name.",
           run_on_lists, ANY_ROLE, .takes = ANY_POINTS)

// A positive bound counts points, a negative one is a duration, and 0 is none.
static Order compare_with_bound(const Window *window, Value bound) {
    int64_t limit = MAX(as_long(bound), -INT64_MAX), size = (int64_t)window_size(window);
    if (limit >= 0) {
        return limit == 0 ? ORDER_EQUAL : order_longs(size, limit);
    }
    const int64_t *ticks = window->series->ticks;
    return order_longs(size == 0 ? 0 : ticks[window->end - 1] - ticks[window->start] + 1, -limit);
}

static bool admits(const Aggregator *guard, const Window *window) {
    if (guard->kind->roles == REDUCER) {
        return window->missing == 0;
    }
    return compare_with_bound(window, guard->parameters[1]) != ORDER_LESS &&
           compare_with_bound(window, guard->parameters[2]) != ORDER_GREATER;
}

// Guards may be nested to any depth, so they are opened in a loop.
AGGREGATE(guarded) {
    Aggregator inner = *self;
    for (; inner.kind->aggregate == guarded; inner = aggregator_of(inner.parameters[0])) {
        if (!admits(&inner, window)) {
            return true;
        }
    }
    return aggregate(vm, &inner, window, result);
}

static bool check_bounds(Vm *vm, Value least, Value most) {
    int64_t low = as_long(least), high = as_long(most);
    bool crossed = low > 0 ? high >= 0 && low > high : low < 0 && high <= 0 && low < high;
    return !crossed || fail(vm, "needs a minimum that is no more than the maximum");
}

static bool prepare_guard(Vm *vm, const Aggregator *self, MAYBE_UNUSED Value *derived) {
    Aggregator inner;
    return open_aggregator(vm, self->parameters, self->kind->roles, &inner) &&
           (self->kind->roles == REDUCER ||
            check_bounds(vm, self->parameters[1], self->parameters[2]));
}

AGGREGATOR("STRICTREDUCER", "reducer:AGGREGATOR",
           "A reducer that gives no point at a tick that some series lack.", guarded, REDUCER,
           .prepare = prepare_guard)
AGGREGATOR("STRICTMAPPER", "mapper:AGGREGATOR least:NUMBER most:NUMBER",
           "A mapper that gives no point for a window with too few or too many points. A "
           "negative bound is a duration.",
           guarded, MAPPER, .takes = ANY_POINTS, .prepare = prepare_guard)

// Writes code that compares the GTS on top with a bound, and keeps the GTS.
static void write_test(Buffer *code, Value bound, const char *comparison) {
    int64_t limit = MAX(as_long(bound), -INT64_MAX);
    const char *measure =
        limit > 0 ? "DUP SIZE"
                  : "DUP SIZE 0 == <% 0 %> <% DUP DUP LASTTICK SWAP FIRSTTICK - 1 + %> IFTE";
    if (limit == 0) {
        buffer_add_text(code, "false ");
    } else {
        buffer_printf(code, "%s %" PRId64 " %s ", measure, MAX(limit, -limit), comparison);
    }
}

// The guard is ordinary code, so SNAPSHOT and MACRO-> can show it.
STATEFUL_FUNCTION(guard_macro, "STRICTMAPPER", "macro:MACRO least:NUMBER most:NUMBER -> MACRO",
                  "The same for a macro that is given each window as a GTS.") {
    OWNED_BUFFER Buffer text = {0};
    write_test(&text, args[1], "<");
    buffer_add_text(&text, "<% true %> <% ");
    write_test(&text, args[2], ">");
    buffer_add_text(&text, "%> IFTE <% DROP [ NULL ] %> NULL IFTE"); // the macro replaces this NULL
    OWNED Value code = buffer_string(vm->heap, &text);
    if (is_absent(code) || !check_bounds(vm, args[1], args[2])) {
        return false;
    }
    OWNED Value model = vm_read_macro(vm, code, NULL_VALUE);
    if (is_absent(model)) {
        return false;
    }
    const List *written = macro_statements(model);
    OWNED Value statements = list_of(vm->heap, written->items, written->size);
    return !is_absent(statements) && list_set(statements.list, written->size - 2, share(args[0])) &&
           push(vm, macro_new(vm->heap, statements));
}
