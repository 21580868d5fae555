// What BUCKETIZE, MAP and REDUCE have in common: reading their arguments and keeping results.
#pragma once

#include "library/series/aggregator.h"
#include "series/buckets.h"

// A new LIST of the GTS among `items` and in the lists among them. Fails on anything else.
Value gather_series(Vm *vm, const Value *items, size_t count);

// A new LIST of the STRINGs in a LIST or SET, or NULL for NULL. Fails on anything else.
Value label_names(Vm *vm, Value names);

// Opens an AGGREGATOR that has the role, or a MACRO that stands for one. It borrows `*value`.
MUST_CHECK bool open_aggregator(Vm *vm, const Value *value, Role role, Aggregator *aggregator);

// Runs its parameter, a macro, on a GTS of the window's points.
extern const AggregatorKind BARE_MACRO;

// The series that an aggregator's results go to.
typedef struct Results {
    Value series;
    Value named; // a MAP of more series by name, once a macro has returned a map of points
    size_t windows, named_windows;
} Results;

INLINE void results_free(const Results *results) {
    release(results->series);
    release(results->named);
}
#define OWNED_RESULTS __attribute__((cleanup(results_free)))

// Takes the point's value.
MUST_CHECK bool results_add(Vm *vm, Results *results, const Window *window, Point point);

// The same, for the result of a window, which also counts towards the next poll.
MUST_CHECK INLINE bool results_keep(Vm *vm, Results *results, const Window *window,
                                    const Point *point) {
    enum { WINDOWS_BETWEEN_POLLS = 1024, LONG_WINDOW = 4096, LONG_WINDOWS_BETWEEN_POLLS = 16 };
    bool plain = point->value.tag >= TYPE_BOOLEAN && point->value.tag <= TYPE_DOUBLE;
    size_t between_polls =
        window_size(window) < LONG_WINDOW ? WINDOWS_BETWEEN_POLLS : LONG_WINDOWS_BETWEEN_POLLS;
    return ((plain && series_add_in_place(results->series.series, *point)) ||
            is_null(point->value) || results_add(vm, results, window, *point)) &&
           ((++results->windows & (between_polls - 1)) != 0 || vm_poll(vm));
}

// Aggregates a window and keeps the result.
MUST_CHECK INLINE bool aggregate_into(Vm *vm, const Aggregator *aggregator, Window *window,
                                      Results *results) {
    Point point;
    if (!aggregate(vm, aggregator, window, &point)) {
        release(point.value);
        return false;
    }
    point.tick = window->wants_tick ? point.tick : window->tick;
    return results_keep(vm, results, window, &point);
}

// Appends the named series to a list, in order of name.
MUST_CHECK bool results_list_named(const Results *results, List *list);
