// Selectors, which choose series by their metadata:
// `name{label=value,label~regex}{attribute=value}`. A condition is a STRING: `~` and a regular
// expression for the whole text, or else the exact text, which may follow `=`. In a selector, names
// and values are percent-encoded.
#pragma once

#include "series/series.h"
#include "vm/vm.h"

// Borrowed, but for those that selector_parse fills.
typedef struct Selector {
    Value name;       // a condition
    Value labels;     // a MAP of conditions
    Value attributes; // the same, or ABSENT: then an attribute may stand in for a missing label
} Selector;

INLINE void selector_release(const Selector *selector) {
    release(selector->name);
    release(selector->labels);
    release(selector->attributes);
}
#define OWNED_SELECTOR __attribute__((cleanup(selector_release)))

// Fills a selector that starts as {0}.
MUST_CHECK bool selector_parse(Vm *vm, Value text, Selector *selector);

// The selector that chooses this series, as TOSELECTOR gives it.
Value selector_of(Heap *heap, const Series *series);

// The pieces, which the input format shares.

// A STRING. Fails and returns ABSENT on a bad escape.
Value parse_escaped(Vm *vm, Text text);

// A MAP from `a=b,c=d`. With `conditions`, `c~d` is allowed and the values keep their operators.
Value parse_labels(Vm *vm, Text text, bool conditions);

// `{a=b,c=d}`, sorted by key.
void buffer_add_labels(Buffer *buffer, const Map *labels);
