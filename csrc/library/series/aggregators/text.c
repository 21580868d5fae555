// Aggregators that make or read text.
#include "value/text.h"

#include "library/series/aggregator.h"
#include "library/text/regex.h"
#include "value/codec.h"

enum { VERBATIM, PERCENT_ENCODED };

AGGREGATE(join) {
    OWNED_BUFFER Buffer joined = {0};
    char spare[SPARE_SIZE];
    for (size_t i = window->start; i < window->end; i++) {
        if (i > window->start) {
            buffer_add_string(&joined, self->parameters[0]);
        }
        Value text = value_as_text(window->series, i, spare);
        if (self->kind->variant == PERCENT_ENCODED) {
            buffer_add_percent_encoded(&joined, text.bytes, size_of(text));
        } else {
            buffer_add_string(&joined, text);
        }
    }
    result->tick = 0;
    result->value = buffer_string(vm->heap, &joined);
    place_at_newest(window, result);
    return !is_absent(result->value);
}

AGGREGATOR("bucketizer.join mapper.join reducer.join", "separator:STRING",
           "The values as text, with a separator between them.", join, ANY_ROLE)
AGGREGATOR("reducer.join.forbid-nulls reducer.join.nonnull", "separator:STRING",
           "Joins the values, at ticks that every series has.", join, ANY_ROLE,
           .gaps = GAPS_DROP_TICK)
AGGREGATOR("reducer.join.urlencoded", "separator:STRING",
           "Joins the values, percent-encoded, at ticks that every series has.", join, ANY_ROLE,
           .gaps = GAPS_DROP_TICK, .variant = PERCENT_ENCODED)

// A label of the series that a point came from, or NULL.
static const Value *label_at(const Window *window, size_t index, Value name) {
    const Series *series =
        window->group ? window->group->items[window->members[index]].series : window->series;
    return map_find(series->labels.map, name);
}

// Here 0.0 ties with -0.0, and NaN with nothing.
static bool is_tied(Value a, Value b) {
    return is_long(a) && is_long(b) ? a.integer == b.integer : as_double(a) == as_double(b);
}

// The variant is the order, against the others, of the value that is looked for.
AGGREGATE(label_extremes) {
    Value name = self->parameters[0], best = double_value(NAN);
    for (size_t i = window->start; i < window->end; i++) {
        Value value = series_number(window->series, i);
        if (!is_number(value)) {
            return refuse_type(vm, self, type_of(value));
        }
        if (!label_at(window, i, name)) {
            return fail(vm, "needs each series to have the label '%.*s'", SHOWN(name));
        }
        if (isnan(as_double(best)) || order_numbers(value, best) == (Order)self->kind->variant) {
            best = value;
        }
    }
    OWNED_BUFFER Buffer labels = {0};
    int64_t count = 0, most = self->parameters[1].integer;
    for (size_t i = window->start; i < window->end && (most <= 0 || count < most); i++) {
        if (is_tied(series_number(window->series, i), best)) {
            const Value *label = label_at(window, i, name);
            buffer_add_text(&labels, count++ > 0 ? "," : "");
            buffer_add_percent_encoded(&labels, label->bytes, size_of(*label));
        }
    }
    result->value = buffer_string(vm->heap, &labels);
    return !is_absent(result->value);
}

AGGREGATOR("reducer.argmax", "label:STRING most:LONG",
           "A label of the series with the greatest value, of `most` at most or all for 0.",
           label_extremes, ANY_ROLE, .variant = ORDER_GREATER)
AGGREGATOR("reducer.argmin", "label:STRING most:LONG",
           "A label of the series with the least value, of `most` at most or all for 0.",
           label_extremes, ANY_ROLE, .variant = ORDER_LESS)

static bool compile_pattern(Vm *vm, const Aggregator *self, Value *matcher) {
    *matcher = regex_compile(vm, self->parameters[0]);
    return true;
}

AGGREGATE(first_match) {
    if (window_type(window) != TYPE_STRING) {
        return refuse_type(vm, self, window_type(window));
    }
    for (size_t i = window->start; i < window->end; i++) {
        bool matches;
        if (!regex_matches(vm, aggregator_derived(self), value_as_text(window->series, i, NULL),
                           &matches)) {
            return false;
        }
        if (matches) {
            place_at(window, i, result);
            result->value = series_value(window->series, i);
            break;
        }
    }
    return !is_absent(result->value);
}

AGGREGATE(replace_matches) {
    if (!is_string(result->value)) {
        return refuse_type(vm, self, type_of(result->value));
    }
    assign(&result->value,
           regex_replace(vm, aggregator_derived(self), result->value, self->parameters[1], true));
    return !is_absent(result->value);
}

AGGREGATOR("mapper.regexp.match", "pattern:STRING", "The first value that matches as a whole.",
           first_match, MAPPER, .takes = EACH_POINT, .prepare = compile_pattern)
AGGREGATOR("mapper.regexp.replace", "pattern:STRING replacement:STRING",
           "Replaces every match in each value.", replace_matches, MAPPER, .takes = ONE_POINT,
           .prepare = compile_pattern)

// How a language writes numbers: the items of the LIST that the service `number_symbols` gives.
enum { DECIMAL_POINT, GROUP_SEPARATOR, MINUS, EXPONENT, NOT_A_NUMBER, INFINITE };

static Value load_symbols(Vm *vm, Value tag) { return vm_call_host(vm, "number_symbols", &tag, 1); }

static bool find_symbols(Vm *vm, const Aggregator *self, Value *symbols) {
    *symbols = share(vm_remember(vm, self->parameters[0], load_symbols));
    return true;
}

static bool skip_symbol(Text *text, Value symbol) {
    size_t size = size_of(symbol);
    bool found = size > 0 && text->size >= size && memcmp(text->bytes, symbol.bytes, size) == 0;
    *text = text_after(*text, found ? size : 0);
    return found;
}

// Returns how many it has copied.
static size_t copy_digits(Text *text, Buffer *plain) {
    size_t count = 0;
    while (count < text->size && text->bytes[count] >= '0' && text->bytes[count] <= '9') {
        count++;
    }
    buffer_add(plain, text->bytes, count);
    *text = text_after(*text, count);
    return count;
}

static void copy_sign(Text *text, const Value *symbols, Buffer *plain) {
    buffer_add_text(plain, skip_symbol(text, symbols[MINUS]) || text_skip(text, "-") ? "-" : "");
}

// Rewrites the number at the start of a text as parse_double reads it.
static void rewrite_number(Text text, const Value *symbols, Buffer *plain) {
    copy_sign(&text, symbols, plain);
    bool infinite = skip_symbol(&text, symbols[INFINITE]);
    if (infinite || (plain->size == 0 && skip_symbol(&text, symbols[NOT_A_NUMBER]))) {
        buffer_add_text(plain, infinite ? "Infinity" : "NaN");
        return;
    }
    do {
        copy_digits(&text, plain);
    } while (skip_symbol(&text, symbols[GROUP_SEPARATOR]));
    if (skip_symbol(&text, symbols[DECIMAL_POINT])) {
        buffer_add_byte(plain, '.');
        copy_digits(&text, plain);
    }
    size_t size = plain->size;
    if (skip_symbol(&text, symbols[EXPONENT])) {
        buffer_add_byte(plain, 'E');
        copy_sign(&text, symbols, plain);
        plain->size = copy_digits(&text, plain) > 0 ? plain->size : size;
    }
}

AGGREGATE(parse_local_number) {
    OWNED_BUFFER Buffer plain = {0};
    if (is_string(result->value)) {
        rewrite_number(text_of(result->value), aggregator_derived(self).list->items, &plain);
    } else if (vm->settings.strict) {
        return fail(vm, "would drop %s values, as %s reads only text: use mapper.todouble",
                    misfit(vm, result->value), self->name);
    }
    OWNED Value text = buffer_string(vm->heap, &plain);
    double number;
    bool parsed = !is_absent(text) && parse_double(text.bytes, size_of(text), &number);
    assign(&result->value, parsed ? double_value(number) : NULL_VALUE);
    return !is_absent(text);
}

AGGREGATOR_WITH_REACH(
    REACH_STATE, "mapper.parsedouble", "language:STRING",
    "The number that each text starts with, as a language like 'de-DE' writes it.",
    parse_local_number, MAPPER, .takes = ONE_POINT, .prepare = find_symbols)
