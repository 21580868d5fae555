// The `data` of the forms in library/numbers/math.c, which traces call without the form's body.
#pragma once

#include "vm/function.h"

// A function of one number or two. LONGs go to a `whole` variant and DOUBLEs to a `real` one, and
// where there is only one variant the numbers are converted to suit it.
typedef struct Formula {
    double (*real_unary)(double a);
    double (*real_binary)(double a, double b);
    bool (*whole_unary)(int64_t a, int64_t *result); // false if there is no such LONG
    bool (*whole_binary)(int64_t a, int64_t b, int64_t *result);
    bool gives_long; // even from DOUBLEs
    // In strict mode, it fails where the result of two LONGs is not what it should be.
    bool (*verify)(Vm *vm, int64_t a, int64_t b, int64_t result);
    bool rounds_down; // so that the fraction of a positive `a` makes no difference
} Formula;
