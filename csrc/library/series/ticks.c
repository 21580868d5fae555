// Moving the points of a series in time, and choosing them by their ticks.
#include "library/series/arguments.h"
#include "library/series/strict.h"
#include "library/time/dates.h"
#include "series/buckets.h"

static Value shift_one(MAYBE_UNUSED Vm *vm, Value gts, const Value *args) {
    const Series *source = gts.series;
    int64_t offset = args[1].integer;
    Value shifted = series_with_new_ticks(gts.series);
    if (!is_absent(shifted)) {
        int64_t *ticks = shifted.series->ticks;
        for (size_t i = 0, size = source->size; i < size; i++) {
            ticks[i] = source->ticks[i] + offset;
        }
        Buckets old = source->buckets;
        shifted.series->buckets = buckets_of(old.last + offset, old.span, old.count);
    }
    return shifted;
}

FOR_EACH_GTS(shift_one, "TIMESHIFT", "series:GTS|LIST offset:LONG -> GTS|LIST",
             "A series with an offset added to its ticks and buckets.")

static Value scale_one(Vm *vm, Value gts, const Value *args) {
    if (series_is_bucketized(gts.series)) {
        vm_record_error(vm, "needs a series that is not bucketized");
        return ABSENT;
    }
    double factor = as_double(args[1]);
    OWNED Value scaled = series_with_new_ticks(gts.series);
    for (size_t i = 0; !is_absent(scaled) && i < gts.series->size; i++) {
        int64_t tick = gts.series->ticks[i], moved = double_to_long((double)tick * factor);
        if (vm->settings.strict && !is_scaled_exactly(tick, factor, moved)) {
            vm_record_error(vm,
                            "would round the tick %" PRId64 " times %s to %" PRId64 ": bring the "
                            "ticks to a grid first, with BUCKETIZE, or work them out from TICKLIST",
                            tick, numeral_of(args[1]).text, moved);
            return ABSENT;
        }
        scaled.series->ticks[i] = moved;
    }
    return take(&scaled);
}

FOR_EACH_GTS(scale_one, "TIMESCALE", "series:GTS|LIST factor:NUMBER -> GTS|LIST",
             "A series with its ticks multiplied by a factor.")

static Value index_one(Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    OWNED Value indexed = series_with_new_ticks(series.series);
    OWNED Value blank = series_new(vm->heap, TYPE_ENCODER);
    if (is_absent(indexed) || is_absent(blank)) {
        return ABSENT;
    }
    for (size_t i = 0; i < series.series->size; i++) {
        indexed.series->ticks[i] = (int64_t)i;
    }
    indexed.series->buckets = (Buckets){0};
    if (is_encoder(series)) {
        series_copy_metadata(indexed.series, blank.series);
    }
    return take(&indexed);
}

FOR_EACH_SERIES(
    index_one, "TICKINDEX", "series:SERIES|LIST -> SERIES|LIST",
    "A series whose ticks are 0, 1, 2... An encoder loses its name, labels and attributes.")

// Clipping

typedef struct Interval {
    int64_t first, last;
} Interval;

static bool lies_within(const Series *series, size_t index, void *context) {
    const Interval *interval = context;
    return series->ticks[index] >= interval->first && series->ticks[index] <= interval->last;
}

// As in Warp 10, a GTS in either order is left ascending, and what is clipped from it has no
// buckets.
static Value clipped(Value value, Interval interval) {
    Series *series = value.series;
    if (is_encoder(value) || series->size == 0 ||
        !(series_is_ascending(series) || series_is_descending(series))) {
        return series_where(series, lies_within, &interval);
    }
    size_t start = 0, end = 0;
    if (interval.first <= interval.last) {
        if (!series_sort(series, false)) {
            return ABSENT;
        }
        start = series_lower_bound(series, interval.first);
        end = interval.last == INT64_MAX ? series->size
                                         : series_lower_bound(series, interval.last + 1);
    }
    Value clip = series_slice(series, start, end - start);
    if (!is_absent(clip)) {
        clip.series->buckets = (Buckets){0};
    }
    return clip;
}

static Value clip_between(MAYBE_UNUSED Vm *vm, Value series, const Value *args) {
    return clipped(series, (Interval){args[1].integer, args[2].integer});
}

FUNCTION(time_clip, "TIMECLIP",
         "series:SERIES|LIST end:LONG|STRING duration_or_start:LONG|STRING -> SERIES|LIST",
         "The points up to a tick or ISO 8601 date, for a duration or since another date.") {
    int64_t last = args[1].integer, first = 0;
    if ((is_string(args[1]) && !parse_timestamp(vm, args[1], &last)) ||
        (is_string(args[2]) && !parse_timestamp(vm, args[2], &first))) {
        return false;
    }
    if (is_long(args[2])) {
        first = last - args[2].integer + 1;
    }
    Value resolved[] = {args[0], long_value(first), long_value(last)};
    return push_for_each(vm, resolved, GTS_OR_ENCODER, clip_between);
}

static bool is_pair_of_numbers(Value value) {
    return is_list(value) && value.list->size == 2 && counts_as_number(value.list->items[0]) &&
           counts_as_number(value.list->items[1]);
}

// In strict mode, it refuses an end whose fraction, once cut, lets in a point that lies outside.
static bool require_fair_end(Vm *vm, Series *series, Value end, Order outside) {
    return !vm->settings.strict || is_whole(end) ||
           (!is_nan(end) && (order_numbers(long_value(as_long(end)), end) != outside ||
                             series_find_tick(series, as_long(end)) == series->size)) ||
           refuse_fraction(vm, end, "the tick");
}

static Value clip_to_pair(Vm *vm, Value series, Value pair) {
    OWNED Value ends = with_plain_numbers(vm, pair);
    if (is_absent(ends)) {
        return ABSENT;
    }
    const Value *items = ends.list->items;
    bool swapped = as_long(items[0]) > as_long(items[1]);
    Value first = items[swapped], last = items[!swapped];
    return require_fair_end(vm, series.series, first, ORDER_LESS) &&
                   require_fair_end(vm, series.series, last, ORDER_GREATER)
               ? clipped(series, (Interval){as_long(first), as_long(last)})
               : ABSENT;
}

static Value clip_to_each(Vm *vm, Value series, const Value *args) {
    const List *intervals = args[1].list;
    OWNED Value clips = list_new(vm->heap, intervals->size);
    for (size_t i = 0; !is_absent(clips) && i < intervals->size; i++) {
        if (!list_push(clips.list, clip_to_pair(vm, series, intervals->items[i]))) {
            return ABSENT;
        }
    }
    return take(&clips);
}

FUNCTION(clip, "CLIP", "series:SERIES|LIST intervals:LIST -> LIST",
         "For each [ first last ] pair of ticks, a series of the points between them.") {
    for (size_t i = 0; i < args[1].list->size; i++) {
        if (!is_pair_of_numbers(args[1].list->items[i])) {
            return fail(vm, "needs intervals that are lists of two ticks, but item %zu is not", i);
        }
    }
    return push_for_each(vm, args, GTS_OR_ENCODER, clip_to_each);
}

static Value shrink_one(MAYBE_UNUSED Vm *vm, Value gts, const Value *args) {
    int64_t wanted = args[1].integer;
    size_t size = long_magnitude(wanted);
    if (size < gts.series->size) {
        if (!series_sort(gts.series, wanted < 0)) {
            return ABSENT;
        }
        series_truncate(gts.series, size);
    }
    return share(gts);
}

FUNCTION(shrink, "SHRINK", "series:GTS|LIST size:LONG -> GTS|LIST; changes series",
         "Keeps the oldest points, or the newest if the size is negative, in place.") {
    return push_for_each_nested(vm, args, ONLY_GTS, shrink_one);
}

// Sets of ticks

static bool is_not_among(const Series *series, size_t index, void *context) {
    const Ticks *ticks = context;
    const int64_t *found = ticks->items, tick = series->ticks[index];
    for (size_t count = ticks->count; count > 1; count -= count / 2) {
        found += found[count / 2] <= tick ? count / 2 : 0;
    }
    return ticks->count == 0 || *found != tick;
}

FUNCTION(remove_tick, "REMOVETICK", "gts:GTS ticks:LONG|LIST|SET -> GTS",
         "A series without the points at some ticks.") {
    OWNED_TICKS Ticks ticks = {0};
    return read_ticks(vm, args[1], &ticks) && ticks_sort(&ticks) &&
           push(vm, series_where(args[0].series, is_not_among, &ticks));
}

// For an ascending series. It uses up the ticks that it passes.
static bool is_next_among(const Series *series, size_t index, void *context) {
    Ticks *rest = context;
    for (; rest->count > 0 && *rest->items < series->ticks[index]; rest->count--) {
        rest->items++;
    }
    return rest->count > 0 && *rest->items == series->ticks[index];
}

// Sorts each series of a list that is not empty.
static bool find_common_ticks(const List *list, Ticks *common) {
    for (size_t i = 0; i < list->size; i++) {
        if (!series_sort(list->items[i].series, false)) {
            return false;
        }
    }
    const Series *first = list->items[0].series;
    common->items = allocate(first->size, sizeof *common->items);
    for (size_t i = 0; common->items && i < first->size; i++) {
        if (i == 0 || first->ticks[i] != first->ticks[i - 1]) {
            common->items[common->count++] = first->ticks[i];
        }
    }
    for (size_t i = 1; i < list->size; i++) {
        ticks_keep(common, list->items[i].series, true);
    }
    return common->items;
}

FUNCTION(common_ticks, "COMMONTICKS", "series:LIST -> LIST",
         "Each series with only the points whose ticks all of them have.") {
    const List *list = args[0].list;
    if (list->size == 0) {
        return fail(vm, "needs at least one series");
    }
    OWNED_TICKS Ticks common = {0};
    OWNED Value results = list_new(vm->heap, list->size);
    bool ok = !is_absent(results) && require_items(vm, list, ONLY_GTS) &&
              (list->size == 1 || find_common_ticks(list, &common));
    for (size_t i = 0; ok && i < list->size; i++) {
        Series *series = list->items[i].series;
        Ticks rest = common;
        ok = list_push(results.list, list->size == 1 ? series_clone(series)
                                                     : series_where(series, is_next_among, &rest));
    }
    return ok && push(vm, take(&results));
}
