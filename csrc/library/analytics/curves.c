#include "library/analytics/curves.h"

#include <math.h>

static double width(const Knot *knot) { return knot[1].x - knot[0].x; }
static double chord(const Knot *knot) { return (knot[1].y - knot[0].y) / width(knot); }

void fit_lines(Knot *knots, size_t count) {
    for (size_t i = 0; i < count; i++) {
        knots[i].b = i + 1 < count ? chord(&knots[i]) : 0;
        knots[i].c = knots[i].d = 0;
    }
}

// Thomas's algorithm finds each c. On the way down, c and d hold the reduced system.
void fit_natural_spline(Knot *knots, size_t count) {
    fit_lines(knots, count);
    if (count < 3) {
        return;
    }
    for (Knot *knot = knots + 1; knot < knots + count - 1; knot++) {
        double before = width(knot - 1), after = width(knot);
        double pivot = 2 * (before + after) - before * knot[-1].d;
        knot->d = after / pivot;
        knot->c = (3 * (knot->b - knot[-1].b) - before * knot[-1].c) / pivot;
    }
    for (size_t i = count - 1; i-- > 0;) {
        Knot *knot = &knots[i];
        knot->c -= knot->d * knot[1].c;
        knot->b -= width(knot) * (knot[1].c + 2 * knot->c) / 3;
        knot->d = (knot[1].c - knot->c) / (3 * width(knot));
    }
}

// At `x`, of the parabola through three knots.
static double parabola_slope(const Knot *first, double x) {
    double bend = (chord(first + 1) - chord(first)) / (first[2].x - first[0].x);
    return chord(first) + bend * ((x - first[0].x) + (x - first[1].x));
}

// The chord on each side counts for as much as the other side bends.
static double akima_slope(const Knot *knot) {
    double before = chord(knot - 1), after = chord(knot);
    double bend_before = fabs(before - chord(knot - 2)), bend_after = fabs(chord(knot + 1) - after);
    return bend_before + bend_after == 0
               ? parabola_slope(knot - 1, knot->x)
               : (bend_after * before + bend_before * after) / (bend_before + bend_after);
}

void fit_akima_spline(Knot *knots, size_t count) {
    fit_lines(knots, count);
    if (count < 5) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        knots[i].b = i < 2           ? parabola_slope(knots, knots[i].x)
                     : i + 2 < count ? akima_slope(&knots[i])
                                     : parabola_slope(&knots[count - 3], knots[i].x);
    }
    for (Knot *knot = knots; knot < knots + count - 1; knot++) {
        double slope = chord(knot);
        knot->c = (3 * slope - 2 * knot->b - knot[1].b) / width(knot);
        knot->d = (knot->b + knot[1].b - 2 * slope) / (width(knot) * width(knot));
    }
}
