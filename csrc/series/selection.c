#include "series/selection.h"

#include "value/list.h"

Value series_slice(Series *source, size_t start, size_t count) {
    if (count > 0 && count == source->size) {
        return series_clone(source);
    }
    if (source->text && count > source->size / 4) { // enough of the text to be worth sharing
        SCRATCH uint32_t *indices = allocate(count, sizeof *indices);
        for (size_t i = 0; indices && i < count; i++) {
            indices[i] = (uint32_t)(start + i);
        }
        return indices ? series_select(source, indices, count) : ABSENT;
    }
    OWNED Value slice = series_like(source, header_of(source)->type);
    bool ok = !is_absent(slice) &&
              (count == 0 ||
               (series_reserve(slice.series, count, source->locations, source->elevations) &&
                series_add_range(slice.series, source, start, count)));
    return ok ? take(&slice) : ABSENT;
}

Value series_with_new_ticks(Series *source) {
    OWNED Value clone = series_clone(source);
    if (is_absent(clone)) {
        return ABSENT;
    }
    Series *series = clone.series;
    column_release(series->ticks);
    series->ticks = column_own(NULL, 0, series->size * sizeof(Cell));
    series->ascending = 0;
    return series->ticks ? take(&clone) : ABSENT;
}

Value scalar_text(Heap *heap, Value scalar) {
    if (is_string(scalar)) {
        return share(scalar);
    }
    OWNED_BUFFER Buffer text = {0};
    buffer_add_scalar(&text, scalar);
    return buffer_string(heap, &text);
}

Value series_labelled(Value series, Value name, Value scalar) {
    if (is_absent(series) || is_absent(name)) {
        return series;
    }
    OWNED Value held = series, labels = map_clone(series.series->labels);
    if (is_absent(labels) ||
        !map_put(labels.map, share(name), scalar_text(heap_of(series.series), scalar))) {
        return ABSENT;
    }
    assign(&series.series->labels, take(&labels));
    return take(&held);
}

Value series_collected(Map *collection, Value empty) {
    if (is_absent(empty)) {
        return ABSENT;
    }
    OWNED Value held = empty;
    Series *series = empty.series;
    OWNED Value key = list_of(heap_of(series), (Value[]){series->name, series->labels}, 2);
    const Value *known = is_absent(key) ? NULL : map_find(collection, key);
    series->buckets = (Buckets){0};
    return known ? *known : map_put(collection, take(&key), take(&held)) ? empty : ABSENT;
}

// Fills `order` as rank_keys does, for the values at `indices`.
static bool rank_values(const Series *series, const uint32_t *indices, uint32_t *order) {
    if (series->type == TYPE_STRING) {
        SCRATCH Value *strings = allocate(series->size, sizeof *strings);
        for (size_t i = 0; strings && i < series->size; i++) {
            strings[i] = series_peek(series, indices[i]);
        }
        return strings && rank_scalars(heap_of(series), strings, series->size, order);
    }
    SCRATCH int64_t *keys = allocate(series->size, sizeof *keys);
    for (size_t i = 0; keys && i < series->size; i++) {
        Cell cell = series->values[indices[i]];
        // Adding 0 makes -0.0 tie with 0.0.
        keys[i] = series->type == TYPE_DOUBLE ? double_sort_key(cell.real + 0.0) : cell.integer;
    }
    return keys && rank_keys(heap_of(series), keys, series->size, false, order);
}

bool series_sort_by_value(Series *series, bool descending) {
    size_t size = series->size;
    if (size < 2) {
        return true;
    }
    SCRATCH uint32_t *by_tick = allocate(3 * size, sizeof *by_tick);
    if (!by_tick) {
        return false;
    }
    uint32_t *by_value = by_tick + size, *order = by_value + size;
    if (!rank_keys(heap_of(series), series->ticks, size, false, by_tick) ||
        !rank_values(series, by_tick, by_value)) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        order[descending ? size - 1 - i : i] = by_tick[by_value[i]];
    }
    return series_rearrange(series, order, size);
}

size_t series_run_end(const Series *series, size_t start) {
    size_t end = start + 1;
    while (end < series->size && series_same_values(series, start, end)) {
        end++;
    }
    return end;
}
