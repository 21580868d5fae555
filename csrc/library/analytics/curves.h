// Piecewise cubic curves through points, for the interpolators and the fillers.
#pragma once

#include "value/support.h"

// A point, and the curve from there to the next: y + b t + c t^2 + d t^3 at x + t.
typedef struct Knot {
    double x, y, b, c, d;
} Knot;

// Sets the coefficients from the points, whose x strictly ascends. With too few points for its
// kind of curve, it joins them with straight lines.
typedef void CurveFitter(Knot *knots, size_t count);

CurveFitter fit_lines, fit_natural_spline, fit_akima_spline;

INLINE double knot_height(const Knot *knot, double x) {
    double t = x - knot->x;
    return knot->y + t * (knot->b + t * (knot->c + t * knot->d));
}
