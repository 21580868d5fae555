#include "library/analytics/loess.h"

#include "series/buckets.h"

enum { MAX_EMPTY_BUCKETS = 500000 };

// Below this share of what it started from, a sum of squares is only rounding error.
static const double NEGLIGIBLE = 1e-13;

// An outlier keeps a trace of weight, so that a run of them can still be fitted.
static const double LEAST_ROBUSTNESS = 1e-6;

// The points that count towards the estimate at `target`.
typedef struct Neighbourhood {
    Scatter points;
    double target, radius;
} Neighbourhood;

static Neighbourhood neighbourhood(Scatter all, Loess loess, double target, size_t *first) {
    size_t size = MIN(loess.neighbours, all.size), start = *first;
    size_t last_start = loess.creeps ? MIN(start + 1, all.size - size) : all.size - size;
    while (start < last_start && all.x[start + size] - target < target - all.x[start]) {
        start++;
    }
    *first = start;
    double radius = MAX(target - all.x[start], all.x[start + size - 1] - target);
    Scatter near = {all.x + start, all.y + start, all.robustness ? all.robustness + start : NULL,
                    size};
    return (Neighbourhood){near, target, radius * ((double)loess.neighbours / (double)size)};
}

INLINE double weight_at(const Neighbourhood *near, size_t index, double scale) {
    double offset = fabs(near->points.x[index] - near->target), u = offset * scale;
    double cube = offset < near->radius || offset == 0 ? 1 - u * u * u : 0;
    return cube * cube * cube * (near->points.robustness ? near->points.robustness[index] : 1);
}

static double scale_of(const Neighbourhood *near) {
    return near->radius > 0 ? 1 / near->radius : 0;
}

static double fit_line(const Neighbourhood *near, double least_deviation) {
    double total = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0, scale = scale_of(near);
    for (size_t i = 0; i < near->points.size; i++) {
        double weight = weight_at(near, i, scale), x = near->points.x[i] - near->target;
        total += weight;
        sum_x += weight * x;
        sum_y += weight * near->points.y[i];
        sum_xx += weight * x * x;
        sum_xy += weight * x * near->points.y[i];
    }
    double mean_x = sum_x / total, spread = sum_xx - mean_x * sum_x;
    double least = MAX(NEGLIGIBLE * sum_xx, least_deviation * least_deviation * total);
    double slope = spread > least ? (sum_xy - mean_x * sum_y) / spread : 0;
    return sum_y / total - slope * mean_x;
}

typedef struct Term {
    double weight, u, previous, current;
} Term;

// Forsythe's method: it projects on polynomials that are orthogonal over the points, so there is no
// system to solve, and it stops at the degree that the points can determine.
static double fit_polynomial(const Neighbourhood *near, size_t degree, Term *terms) {
    size_t size = near->points.size;
    double scale = scale_of(near), estimate = 0, last_norm = 0;
    for (size_t i = 0; i < size; i++) {
        terms[i] =
            (Term){weight_at(near, i, scale), (near->points.x[i] - near->target) * scale, 0, 1};
    }
    terms[size] = (Term){.current = 1}; // the target
    for (size_t d = 0; d <= degree; d++) {
        double norm = 0, moment = 0, projection = 0;
        for (size_t i = 0; i < size; i++) {
            double weighted = terms[i].weight * terms[i].current;
            norm += weighted * terms[i].current;
            moment += weighted * terms[i].current * terms[i].u;
            projection += weighted * near->points.y[i];
        }
        if (d > 0 && !(norm > NEGLIGIBLE * last_norm)) {
            break;
        }
        estimate += projection / norm * terms[size].current;
        double shift = moment / norm, decay = d > 0 ? norm / last_norm : 0;
        for (Term *term = terms; d < degree && term <= terms + size; term++) {
            double next = (term->u - shift) * term->current - decay * term->previous;
            term->previous = term->current;
            term->current = next;
        }
        last_norm = norm;
    }
    return estimate;
}

bool loess_smooth(Vm *vm, Loess loess, Scatter points, const double *targets, size_t count,
                  double *estimates) {
    size_t size = MIN(loess.neighbours, points.size), first = 0;
    SCRATCH Term *terms = allocate(loess.degree == 1 ? 0 : size + 1, sizeof *terms);
    bool ok = terms != NULL;
    for (size_t at = 0, last = 0; ok && at < count; last = at++) {
        while (at > 0 && at + 1 < count && targets[at + 1] - targets[last] <= loess.stride) {
            at++;
        }
        Neighbourhood near = neighbourhood(points, loess, targets[at], &first);
        estimates[at] = loess.degree == 1 ? fit_line(&near, loess.least_deviation)
                                          : fit_polynomial(&near, loess.degree, terms);
        for (size_t i = last + 1; i < at; i++) {
            double part = (targets[i] - targets[last]) / (targets[at] - targets[last]);
            estimates[i] = part * estimates[at] + (1 - part) * estimates[last];
        }
        ok = vm_pace(vm, size);
    }
    return ok;
}

bool weigh_residuals(double *residuals, size_t count) {
    SCRATCH double *sizes = allocate(count, sizeof *sizes);
    if (!sizes) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        sizes[i] = fabs(residuals[i]);
    }
    double limit = 6 * median_in_place(sizes, count);
    for (size_t i = 0; i < count; i++) {
        double weight = limit == 0 ? 1 : bisquare(residuals[i] / limit);
        residuals[i] = weight == 0 ? LEAST_ROBUSTNESS : weight;
    }
    return true;
}

bool require_few_gaps(Vm *vm, const Series *series) {
    return series->buckets.count - (int64_t)series->size <= MAX_EMPTY_BUCKETS ||
           fail(vm, "needs a series with at most %d empty buckets", MAX_EMPTY_BUCKETS);
}

Value with_blank_buckets(Series *model) {
    if (!series_is_bucketized(model)) {
        return with_blank_values(model);
    }
    Buckets buckets = model->buckets;
    OWNED Value blank = series_like(model, TYPE_GTS);
    bool ok =
        !is_absent(blank) && series_reserve(blank.series, (size_t)buckets.count, false, false);
    size_t at = 0;
    for (int64_t i = 0; ok && i < buckets.count; i++) {
        Point point = BARE_POINT(bucket_tick(buckets, i), double_value(0));
        for (; at < model->size && model->ticks[at] <= point.tick; at++) {
            if (model->ticks[at] == point.tick) {
                point.location = series_location(model, at);
                point.elevation = series_elevation(model, at);
            }
        }
        ok = series_add(blank.series, point);
    }
    return ok ? take(&blank) : ABSENT;
}
