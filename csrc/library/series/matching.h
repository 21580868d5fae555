// Whether a series fits a selector, and a text one of its conditions.
#pragma once

#include "library/serial/selector.h"

// These two fail on a bad regular expression.
MUST_CHECK bool selector_matches(Vm *vm, const Selector *selector, const Series *series,
                                 bool *matches);
MUST_CHECK bool condition_holds(Vm *vm, Value condition, Value text, bool *holds);

// Clears `*hold` unless each condition holds for its key in `texts`, or else in `otherwise`, which
// may be NULL.
MUST_CHECK bool conditions_hold(Vm *vm, const Map *conditions, const Map *texts,
                                const Map *otherwise, bool *hold);
