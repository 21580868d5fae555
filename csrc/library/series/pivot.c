// PIVOT turns the values of some series into labels for the points of others.
#include "library/series/arguments.h"
#include "library/series/encoders.h"

typedef struct Pivot {
    const List *labelling;
    bool strict;
    size_t *cursors; // into each labelling series
    Map *results;    // see series_collected
} Pivot;

static bool is_at(const Pivot *pivot, size_t which, int64_t tick) {
    const Series *series = pivot->labelling->items[which].series;
    return pivot->cursors[which] < series->size && series->ticks[pivot->cursors[which]] == tick;
}

// Moves the cursors to a tick, and describes the values there in `key`. Returns how many there are.
static size_t seek(const Pivot *pivot, int64_t tick, Buffer *key) {
    size_t found = 0;
    key->size = 0;
    for (size_t i = 0; i < pivot->labelling->size; i++) {
        const Series *series = pivot->labelling->items[i].series;
        size_t *cursor = &pivot->cursors[i];
        for (bool near = true; *cursor < series->size && series->ticks[*cursor] < tick;
             near = false) {
            *cursor = near ? *cursor + 1 : series_lower_bound(series, tick);
        }
        bool present = is_at(pivot, i, tick);
        buffer_add_byte(key, present);
        if (present && series->type == TYPE_STRING) {
            Text text = series_text(series, *cursor);
            buffer_add(key, &text.size, sizeof text.size);
            buffer_add(key, text.bytes, text.size);
        } else if (present) {
            buffer_add(key, &series->values[*cursor], sizeof(Cell));
        }
        found += present;
    }
    return found;
}

static Value result_for(const Pivot *pivot, const Series *source, int64_t tick) {
    OWNED Value model = series_like(source, TYPE_GTS);
    for (size_t i = 0; i < pivot->labelling->size; i++) {
        const Series *series = pivot->labelling->items[i].series;
        if (is_at(pivot, i, tick)) {
            model = series_labelled(model, series->name, series_peek(series, pivot->cursors[i]));
        }
    }
    return series_collected(pivot->results, take(&model));
}

static bool distribute(Vm *vm, const Pivot *pivot, const Series *source) {
    OWNED Value results_by_key = map_new(vm->heap, 0);
    OWNED_BUFFER Buffer key = {0};
    memset(pivot->cursors, 0, pivot->labelling->size * sizeof *pivot->cursors);
    for (size_t i = 0; i < source->size; i++) {
        int64_t tick = source->ticks[i];
        if (seek(pivot, tick, &key) < pivot->labelling->size && pivot->strict) {
            continue;
        }
        if (is_absent(results_by_key) || !buffer_room(&key, READ_SLACK) || key.failed) {
            return false;
        }
        // The key is not really text, but it is only ever hashed and compared.
        Value view = string_view(key.bytes, key.size, false);
        const Value *known = map_find_inline(results_by_key.map, view);
        Value result = known ? *known : result_for(pivot, source, tick);
        if ((!known && !map_put(results_by_key.map, view, share(result))) ||
            !append_point(vm, result.series, series_peek_point(source, i, tick))) {
            return false;
        }
    }
    return true;
}

// A new list in which each series is a GTS that is sorted and not empty.
static Value prepared(Vm *vm, const List *list) {
    if (list->size == 0) {
        vm_record_error(vm, "needs at least one series in each list");
        return ABSENT;
    }
    OWNED Value all =
        require_items(vm, list, GTS_OR_ENCODER) ? list_new(vm->heap, list->size) : ABSENT;
    for (size_t i = 0; !is_absent(all) && i < list->size; i++) {
        Value item = list->items[i];
        if (item.series->size == 0) {
            vm_record_error(vm, "needs series that have points, but item %zu has none", i);
            return ABSENT;
        }
        Value gts = is_gts(item) ? share(item) : gts_of_type(vm, item.series, TYPE_ABSENT);
        if (!list_push(all.list, gts) || !series_sort(gts.series, false)) {
            return ABSENT;
        }
    }
    return take(&all);
}

static bool require_new_labels(Vm *vm, const List *sources, const List *labelling) {
    OWNED Value names = set_new(vm->heap, labelling->size);
    for (size_t i = 0; i < labelling->size; i++) {
        Value name = labelling->items[i].series->name;
        if (is_absent(names) || !set_add(names.map, share(name))) {
            return false;
        }
        if (names.map->size <= i) {
            return fail(vm, "needs pivots with distinct names, but finds '%.*s' twice",
                        SHOWN(name));
        }
    }
    for (size_t i = 0; i < sources->size; i++) {
        FOR_ENTRIES (label, sources->items[i].series->labels.map) {
            if (map_find(names.map, label->key)) {
                return fail(vm, "would replace the label '%.*s'", SHOWN(label->key));
            }
        }
    }
    return true;
}

FUNCTION_BODY(pivot) {
    OWNED Value sources = prepared(vm, args[0].list);
    OWNED Value labelling = is_absent(sources) ? ABSENT : prepared(vm, args[1].list);
    if (is_absent(labelling) || !require_new_labels(vm, sources.list, labelling.list)) {
        return false;
    }
    SCRATCH size_t *cursors = allocate(labelling.list->size, sizeof *cursors);
    OWNED Value results = map_new(vm->heap, 0);
    bool ok = cursors && !is_absent(results);
    for (size_t i = 0; ok && i < sources.list->size; i++) {
        Pivot pivot = {labelling.list, *(const bool *)form->data, cursors, results.map};
        ok = distribute(vm, &pivot, sources.list->items[i].series);
    }
    // Sources with the same name and labels have added to the same results.
    for (size_t i = 0; ok && i < results.map->size; i++) {
        ok = series_sort(results.map->entries[i].value.series, false);
    }
    return ok && push(vm, map_values(results.map));
}

static const bool LENIENT = false, STRICT = true;
FAMILY_MEMBER(pivot, &LENIENT, "PIVOT", "series:LIST pivots:LIST -> LIST",
              "Regroups points, labelling each with the values that the pivots have at its tick.")
FAMILY_MEMBER(pivot, &STRICT, "PIVOTSTRICT", "series:LIST pivots:LIST -> LIST",
              "As PIVOT, but only for the ticks that every pivot has.")
