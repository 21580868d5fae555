// Boundaries that cut a range or a distribution into parts, as QUANTIZE takes them.
#include "library/analytics/samples.h"

enum { MAX_PARTS = 65536 };

static bool require_parts(Vm *vm, Value parts) {
    return (parts.integer >= 1 && parts.integer <= MAX_PARTS) ||
           fail(vm, "needs 1 to %d parts", MAX_PARTS);
}

FUNCTION(linear_bounds, "LBOUNDS", "lower:NUMBER upper:NUMBER parts:LONG -> LIST",
         "The boundaries of equal parts of a range, with both its ends.") {
    if (!require_parts(vm, args[2])) {
        return false;
    }
    int64_t parts = args[2].integer;
    double lower = as_double(args[0]), upper = as_double(args[1]);
    double step = (upper - lower) / (double)parts;
    if (lower >= upper || step == 0) {
        return fail(vm, "needs a lower bound that is below the upper one");
    }
    OWNED Value bounds = list_new(vm->heap, (size_t)parts + 1);
    for (int64_t i = 0; !is_absent(bounds) && i <= parts; i++) {
        double bound = i == 0 ? lower : i == parts ? upper : lower + (double)i * step;
        if (!list_push(bounds.list, double_value(bound))) {
            return false;
        }
    }
    return push(vm, take(&bounds));
}

FUNCTION(normal_bounds, "NBOUNDS", "mean:NUMBER deviation:NUMBER parts:LONG -> LIST",
         "The boundaries between equally likely parts of a normal distribution.") {
    if (!require_parts(vm, args[2])) {
        return false;
    }
    int64_t parts = args[2].integer;
    double mean = as_double(args[0]), deviation = as_double(args[1]);
    if (deviation <= 0) {
        return fail(vm, "needs a standard deviation above 0");
    }
    OWNED Value bounds = list_new(vm->heap, (size_t)parts - 1);
    for (int64_t i = 1; !is_absent(bounds) && i < parts; i++) {
        double bound = mean + deviation * normal_quantile((double)i / (double)parts);
        if (!list_push(bounds.list, double_value(bound))) {
            return false;
        }
    }
    return push(vm, take(&bounds));
}
