// Aggregators that choose one of the points.
#include "library/series/aggregator.h"
#include "library/series/comparisons.h"

AGGREGATE(first) { return choose_point(window, window_oldest(window), result); }
AGGREGATE(last) { return choose_point(window, window_newest(window), result); }

AGGREGATOR("bucketizer.first mapper.first", "", "The oldest point.", first, ANY_ROLE,
           .gaps = GAPS_DROP_TICK)
AGGREGATOR("bucketizer.last mapper.last", "", "The newest point.", last, ANY_ROLE)

// The greatest key wins a contest, then the greatest tie-break, and then the first point. An entry
// is those three, in that order.
typedef struct Contest {
    const Series *series;
    int64_t flip; // all ones to find the least key, and else 0
} Contest;

INLINE Summary entry_of(int64_t key, int64_t tie_break, size_t index) {
    return (Summary){{key}, {tie_break}, {(int64_t)index}};
}

INLINE Summary better_entry(MAYBE_UNUSED const void *context, Summary a, Summary b) {
    bool wins = (b.first.integer > a.first.integer) |
                ((b.first.integer == a.first.integer) & (b.second.integer > a.second.integer));
    return entry_of(wins ? b.first.integer : a.first.integer,
                    wins ? b.second.integer : a.second.integer,
                    (size_t)(wins ? b.third.integer : a.third.integer));
}

INLINE size_t winner(Window *window, const void *contest, Lift *lift, Combine *combine) {
    return (size_t)window_fold(window, OF_VALUES, contest, lift, combine).third.integer;
}

INLINE Summary enter_long(const void *context, size_t index) {
    const Contest *contest = context;
    return entry_of(contest->series->values[index].integer ^ contest->flip,
                    ~contest->series->ticks[index], index);
}

INLINE Summary enter_double(const void *context, size_t index) {
    const Contest *contest = context;
    return entry_of(double_sort_key(contest->series->values[index].real) ^ contest->flip,
                    ~contest->series->ticks[index], index);
}

// The last of the wanted value wins, or else the first point.
static Summary enter_boolean(const void *context, size_t index) {
    const Contest *contest = context;
    Value value = series_number(contest->series, index);
    bool wanted = is_boolean(value) && value.integer == !contest->flip;
    return entry_of(wanted, wanted ? (int64_t)index : 0, index);
}

static Summary enter_text(const void *context, size_t index) {
    return entry_of(0, ~((const Contest *)context)->series->ticks[index], index);
}

static Summary better_text(const void *context, Summary a, Summary b) {
    const Contest *contest = context;
    char left[SPARE_SIZE], right[SPARE_SIZE];
    int order = string_compare(value_as_text(contest->series, (size_t)b.third.integer, right),
                               value_as_text(contest->series, (size_t)a.third.integer, left));
    return order == 0 ? better_entry(context, a, b) : (order > 0) == !contest->flip ? b : a;
}

enum { GREATEST = 0, LEAST = -1 };

// Values of any type, as the numbers that they are or spell. The rest lose.
static Summary enter_as_number(const void *context, size_t index) {
    const Contest *contest = context;
    Value number = spelled_number(series_peek(contest->series, index));
    int64_t key =
        is_number(number) ? double_sort_key(as_double(number)) ^ contest->flip : INT64_MIN;
    return entry_of(key, 0, index);
}

static size_t winner_as_number(Window *window, const Contest *contest) {
    return (size_t)window_fold(window, OF_CHECKS, contest, enter_as_number, better_entry)
        .third.integer;
}

static bool choose_text(Vm *vm, Window *window, const Contest *contest, Point *result) {
    size_t index = winner(window, contest, enter_text, better_text);
    if (vm->settings.strict) {
        Value rival = series_peek(window->series, winner_as_number(window, contest));
        if (!require_fair_verdict(vm, rival, series_peek(window->series, index),
                                  contest->flip ? RELATION_LT : RELATION_GT, false)) {
            return false;
        }
    }
    return choose_point(window, index, result) && turn_to_string(vm, &result->value);
}

// In a row of several types, a fraction may be cut from any value but the one that should win.
static bool unify_contestants(Vm *vm, const Aggregator *self, Window *window,
                              const Contest *contest) {
    const Series *row = window->series;
    size_t best = vm->settings.strict ? winner_as_number(window, contest) : 0;
    return (!is_numeric(series_type_at(row, best)) || require_uncut(vm, row, best)) &&
           unify_row(vm, self, row, MIXTURE_CUT);
}

AGGREGATE(extreme) {
    Contest contest = {window->series, self->kind->variant};
    if (window->series->types && !unify_contestants(vm, self, window, &contest)) {
        return false;
    }
    switch (window_type(window)) {
    case TYPE_DOUBLE:
        return choose_point(window, winner(window, &contest, enter_double, better_entry), result);
    case TYPE_LONG:
        return choose_point(window, winner(window, &contest, enter_long, better_entry), result);
    case TYPE_BOOLEAN:
        return choose_point(window, winner(window, &contest, enter_boolean, better_entry), result);
    default:
        return choose_text(vm, window, &contest, result);
    }
}

#define EXTREME(name, variant_, what)                                                              \
    AGGREGATOR("bucketizer." name " mapper." name " reducer." name, "",                            \
               "The oldest point with the " what " value.", extreme, ANY_ROLE,                     \
               .variant = (variant_))                                                              \
    AGGREGATOR("reducer." name ".forbid-nulls reducer." name ".nonnull", "",                       \
               "The " what " value, at ticks that every series has.", extreme, ANY_ROLE,           \
               .gaps = GAPS_DROP_TICK, .variant = (variant_))

EXTREME("max", GREATEST, "greatest")
EXTREME("min", LEAST, "least")

INLINE Summary enter_elevation(const void *context, size_t index) {
    const Contest *contest = context;
    int64_t elevation = series_elevation(contest->series, index);
    return elevation == NO_ELEVATION
               ? entry_of(INT64_MIN, INT64_MIN, NO_INDEX)
               : entry_of(elevation ^ contest->flip, contest->series->ticks[index] ^ contest->flip,
                          index);
}

AGGREGATE(extreme_elevation) {
    Contest contest = {window->series, self->kind->variant};
    size_t index = winner(window, &contest, enter_elevation, better_entry);
    return index == NO_INDEX || choose_point(window, index, result);
}

AGGREGATOR("mapper.highest", "", "The newest point with the greatest elevation.", extreme_elevation,
           ANY_ROLE, .variant = GREATEST)
AGGREGATOR("mapper.lowest", "", "The oldest point with the least elevation.", extreme_elevation,
           ANY_ROLE, .variant = LEAST)

typedef enum Subject { VALUE, TICK, HHCODE, LATITUDE, LONGITUDE, ELEVATION } Subject;
enum { RELATION_BITS = 4 }; // a variant is a Subject above a Relation

typedef struct Test {
    const Series *series;
    Subject subject;
    Relation relation;
    Value threshold;
} Test;

INLINE Order order_reals(double a, double b) {
    return order_longs(double_sort_key(a), double_sort_key(b));
}

static Order order_as_text(const Series *series, size_t index, Value threshold) {
    char spare[SPARE_SIZE];
    return order_longs(string_compare(value_as_text(series, index, spare), threshold), 0);
}

// The value is converted to the type of the threshold.
INLINE Order order_value(const Series *series, size_t index, Value threshold) {
    Value value = series_number(series, index);
    if (is_string(threshold)) {
        return order_as_text(series, index, threshold);
    }
    if (is_boolean(threshold) ? !is_boolean(value) : !is_number(value)) {
        return ORDER_NONE;
    }
    return is_double(threshold) ? order_reals(as_double(value), threshold.real)
           : is_double(value)   ? order_longs(as_long(value), threshold.integer)
                                : order_longs(value.integer, threshold.integer);
}

static Order order_subject(const Test *test, size_t index) {
    const Series *series = test->series;
    int64_t location = series_location(series, index);
    switch (test->subject) {
    case TICK:
        return order_longs(series->ticks[index], test->threshold.integer);
    case HHCODE:
        return order_longs(location, test->threshold.integer);
    case LATITUDE:
        return order_reals(hhcode_coordinates(location).latitude, as_double(test->threshold));
    case LONGITUDE:
        return order_reals(hhcode_coordinates(location).longitude, as_double(test->threshold));
    default:
        return order_longs(series_elevation(series, index), test->threshold.integer);
    }
}

INLINE bool passes(const Test *test, size_t index) {
    Order order = test->subject == VALUE ? order_value(test->series, index, test->threshold)
                                         : order_subject(test, index);
    return order != ORDER_NONE && relation_holds(test->relation, order);
}

INLINE Summary entry_if(bool passed, const Test *test, size_t index) {
    return entry_of(passed, ~test->series->ticks[index], passed ? index : NO_INDEX);
}

INLINE Summary enter_if_passing(const void *test, size_t index) {
    return entry_if(passes(test, index), test, index);
}

static bool passes_as_number(const Test *test, size_t index) {
    return holds_as_numbers(series_peek(test->series, index), test->threshold, test->relation,
                            passes(test, index));
}

static Summary enter_if_passing_as_number(const void *test, size_t index) {
    return entry_if(passes_as_number(test, index), test, index);
}

// Refuses a choice that a conversion has swayed, and values that cannot pass.
static bool require_fair_choice(Vm *vm, Window *window, const Test *test, size_t chosen) {
    Value threshold = test->threshold;
    for (size_t i = window->start; i < window_types_end(window); i++) {
        Type type = series_type_at(test->series, i);
        if (is_boolean(threshold) && !require_truth(vm, type)) {
            return false;
        }
        if (is_number(threshold) && !is_numeric(type)) {
            return refuse_as_number(vm, type);
        }
    }
    size_t fair =
        (size_t)window_fold(window, OF_CHECKS, test, enter_if_passing_as_number, better_entry)
            .third.integer;
    if (fair == chosen) {
        return true;
    }
    size_t misjudged = chosen != NO_INDEX && !passes_as_number(test, chosen) ? chosen : fair;
    return refuse_comparison(vm, series_peek(test->series, misjudged), threshold);
}

AGGREGATE(first_passing) {
    int variant = self->kind->variant;
    Test test = {window->series, (Subject)(variant >> RELATION_BITS),
                 (Relation)(variant & RELATION_ANY), self->parameters[0]};
    size_t index = window_size(window) > 1 ? winner(window, &test, enter_if_passing, better_entry)
                   : passes(&test, window->start) ? window->start
                                                  : NO_INDEX;
    if (vm->settings.strict && test.subject == VALUE &&
        may_misjudge(window->series->type, type_of(test.threshold), test.relation) &&
        !require_fair_choice(vm, window, &test, index)) {
        return false;
    }
    return index == NO_INDEX || choose_point(window, index, result);
}

#define COMPARISON(name, types, subject, relation, help)                                           \
    AGGREGATOR("mapper." name, "threshold:" types, "The oldest point whose " help " a threshold.", \
               first_passing, ANY_ROLE, .takes = EACH_POINT,                                       \
               .variant = (subject) << RELATION_BITS | (relation))

#define COMPARISONS(suffix, types, equal_types, subject, what)                                     \
    COMPARISON("eq" suffix, equal_types, subject, RELATION_EQ, what " equals")                     \
    COMPARISON("ne" suffix, equal_types, subject, RELATION_NE, what " differs from")               \
    COMPARISON("lt" suffix, types, subject, RELATION_LT, what " is below")                         \
    COMPARISON("le" suffix, types, subject, RELATION_LE, what " is at or below")                   \
    COMPARISON("gt" suffix, types, subject, RELATION_GT, what " is above")                         \
    COMPARISON("ge" suffix, types, subject, RELATION_GE, what " is at or above")

COMPARISONS("", "NUMBER|STRING", "SCALAR", VALUE, "value")
COMPARISONS(".tick", "LONG", "LONG", TICK, "tick")
COMPARISONS(".hhcode", "LONG", "LONG", HHCODE, "HHCode")
COMPARISONS(".lat", "NUMBER", "NUMBER", LATITUDE, "latitude")
COMPARISONS(".lon", "NUMBER", "NUMBER", LONGITUDE, "longitude")
COMPARISONS(".elev", "LONG", "LONG", ELEVATION, "elevation")
