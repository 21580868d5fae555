// Putting points in order, and joining series.
#include "library/series/building.h"

static Value sort_one(MAYBE_UNUSED Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    return series_sort(series.series, false) ? share(series) : ABSENT;
}

FOR_EACH_GTS(sort_one, "SORT", "series:GTS|LIST -> GTS|LIST; changes series",
             "Sorts points by tick, oldest first, in place.")

static Value reverse_sort_one(MAYBE_UNUSED Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    return series_sort(series.series, true) ? share(series) : ABSENT;
}

FOR_EACH_GTS(reverse_sort_one, "RSORT", "series:GTS|LIST -> GTS|LIST; changes series",
             "Sorts points by tick, newest first, in place.")

static Value deduplicate_one(Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    const Series *series = gts.series;
    size_t size = series->size, count = 0;
    SCRATCH uint32_t *order = allocate(size, sizeof *order);
    SCRATCH bool *kept = allocate(size, sizeof *kept);
    if (!order || !kept || !rank_keys(vm->heap, series->ticks, size, false, order)) {
        return ABSENT;
    }
    for (size_t i = 0; i < size; i++) {
        kept[order[i]] = i + 1 == size || series->ticks[order[i]] != series->ticks[order[i + 1]];
    }
    for (size_t i = 0; i < size; i++) {
        order[count] = (uint32_t)i;
        count += kept[i];
    }
    return count == size ? series_clone(gts.series) : series_select(series, order, count);
}

FUNCTION(deduplicate, "DEDUP", "series:GTS|LIST -> GTS|LIST",
         "A copy that keeps only the last of the points that share a tick.") {
    return push_for_each_nested(vm, args, ONLY_GTS, deduplicate_one);
}

// The series of a list and of the lists in it. Like Warp 10, it passes over other items.
static Value gather_pieces(Vm *vm, const List *list) {
    OWNED Value pieces = list_new(vm->heap, list->size);
    bool ok = !is_absent(pieces);
    for (size_t i = 0; ok && i < list->size; i++) {
        Value item = list->items[i];
        if (is_series(item)) {
            ok = list_push(pieces.list, share(item));
        } else if (is_list(item)) {
            ok =
                require_items(vm, item.list, GTS_OR_ENCODER) && list_extend(pieces.list, item.list);
        } else if (vm->settings.strict) {
            ok = fail(vm, "would drop item %zu, a %s: give it only series, as with UNWRAP", i,
                      misfit(vm, item));
        }
    }
    return ok ? take(&pieces) : ABSENT;
}

// Whether the others add little to the first piece, and need no column that it lacks.
static bool only_extend_first(const List *pieces, Type type, size_t size) {
    enum { FEWEST_POINTS = 256 };
    const Series *first = pieces->items[0].series;
    bool fit = type_of(pieces->items[0]) == type && first->size >= FEWEST_POINTS &&
               size - first->size <= first->size / 8;
    for (size_t i = 1; fit && i < pieces->size; i++) {
        const Series *piece = pieces->items[i].series;
        fit = piece != first && (first->locations || !piece->locations) &&
              (first->elevations || !piece->elevations);
    }
    return fit;
}

// Puts the others in the room after the first's points, and shares its columns. A script that
// merges into a growing series then copies none of it, as it drops the old one.
static Value extend_first(Vm *vm, const List *pieces) {
    Series *first = pieces->items[0].series;
    size_t size = first->size;
    bool ok = true;
    for (size_t i = 1; ok && i < pieces->size; i++) {
        ok = append_series(vm, first, pieces->items[i].series);
    }
    Value merged = ok ? series_clone(first) : ABSENT;
    series_truncate(first, size);
    if (!is_absent(merged)) {
        merged.series->buckets = (Buckets){0};
        merged.series->reversed = false;
    }
    return merged;
}

// The points of all the pieces, under the name, labels and attributes of the first.
static Value concatenate(Vm *vm, const List *pieces, Type type) {
    if (pieces->size == 0) {
        return series_new(vm->heap, type);
    }
    size_t size = 0;
    for (size_t i = 0; i < pieces->size; i++) {
        size += pieces->items[i].series->size;
    }
    if (only_extend_first(pieces, type, size)) {
        return extend_first(vm, pieces);
    }
    OWNED Value merged = series_like(pieces->items[0].series, type);
    if (is_absent(merged) || !series_reserve(merged.series, size, false, false)) {
        return ABSENT;
    }
    merged.series->buckets = (Buckets){0};
    for (size_t i = 0; i < pieces->size; i++) {
        if (!append_series(vm, merged.series, pieces->items[i].series)) {
            return ABSENT;
        }
    }
    return take(&merged);
}

FUNCTION(merge, "MERGE", "series:LIST -> SERIES",
         "One series with the points of all, and the name and labels of the first.") {
    OWNED Value pieces = gather_pieces(vm, args[0].list);
    if (is_absent(pieces)) {
        return false;
    }
    Type type = pieces.list->size > 0 ? type_of(pieces.list->items[0]) : TYPE_GTS;
    for (size_t i = 1; i < pieces.list->size; i++) {
        if (type_of(pieces.list->items[i]) != type) {
            return fail(vm, "cannot join a GTS and an ENCODER: convert them with ASENCODERS");
        }
    }
    return push(vm, concatenate(vm, pieces.list, type));
}

static bool require_order(Vm *vm, const Series *series, bool descending) {
    for (size_t i = 1; i < series->size; i++) {
        int64_t before = series->ticks[i - 1], tick = series->ticks[i];
        if (descending ? before < tick : before > tick) {
            return fail(vm, "needs series that are sorted %s first, but '%.*s' is not",
                        descending ? "newest" : "oldest", SHOWN(series->name));
        }
    }
    return true;
}

FUNCTION(merge_sorted, "MERGE", "series:LIST newest_first:BOOLEAN -> ENCODER",
         "One sorted encoder with the points of series that are all sorted the same way.") {
    OWNED Value pieces = gather_pieces(vm, args[0].list);
    bool descending = args[1].integer;
    Value model = ABSENT; // the first encoder, if there is one, gives the metadata
    for (size_t i = 0; !is_absent(pieces) && i < pieces.list->size; i++) {
        Value piece = pieces.list->items[i];
        model = is_absent(model) || (is_gts(model) && is_encoder(piece)) ? piece : model;
        if (!require_order(vm, piece.series, descending)) {
            return false;
        }
    }
    OWNED Value merged = is_absent(pieces) ? ABSENT : concatenate(vm, pieces.list, TYPE_ENCODER);
    if (is_absent(merged)) {
        return false;
    }
    Series *series = merged.series;
    if (!is_absent(model)) {
        series_copy_metadata(series, model.series);
    }
    SCRATCH uint32_t *order = allocate(series->size, sizeof *order);
    return order && rank_keys(vm->heap, series->ticks, series->size, descending, order) &&
           series_rearrange(series, order, series->size) && push(vm, take(&merged));
}
