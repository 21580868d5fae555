#include "series/partition.h"

// A new MAP of the labels that `names` chooses.
static Value labels_named(const Series *series, Value names) {
    if (is_null(names)) {
        return map_clone(series->labels);
    }
    OWNED Value labels = map_new(heap_of(series), 0);
    for (size_t i = 0; !is_absent(labels) && i < names.list->size; i++) {
        Value name = names.list->items[i];
        const Value *label = map_find(series->labels.map, name);
        if (label && !map_put(labels.map, share(name), share(*label))) {
            return ABSENT;
        }
    }
    return take(&labels);
}

static bool add_to_group(Map *groups, Value series, Value names) {
    OWNED Value key = labels_named(series.series, names);
    if (is_absent(key)) {
        return false;
    }
    const Value *group = map_find(groups, key);
    return group ? list_push(group->list, share(series))
                 : map_put(groups, take(&key), list_of(heap_of(groups), &series, 1));
}

Value partition_by_labels(Heap *heap, const List *series, Value names) {
    OWNED Value groups = map_new(heap, 0);
    for (size_t i = 0; !is_absent(groups) && i < series->size; i++) {
        if (!add_to_group(groups.map, series->items[i], names)) {
            return ABSENT;
        }
    }
    return take(&groups);
}

static const Map *metadata_of(Value series, bool attributes) {
    return attributes ? series.series->attributes.map : series.series->labels.map;
}

static bool all_have(const List *series, bool attributes, const Entry *entry) {
    for (size_t i = 1; i < series->size; i++) {
        const Value *value = map_find(metadata_of(series->items[i], attributes), entry->key);
        if (!value || !values_equal(*value, entry->value)) {
            return false;
        }
    }
    return true;
}

static Value common_metadata(const List *series, bool attributes) {
    OWNED Value common = map_new(heap_of(series), 0);
    FOR_ENTRIES (entry, metadata_of(series->items[0], attributes)) {
        if (is_absent(common) || (all_have(series, attributes, entry) &&
                                  !map_put(common.map, share(entry->key), share(entry->value)))) {
            return ABSENT;
        }
    }
    return take(&common);
}

Value common_labels(const List *series) { return common_metadata(series, false); }
Value common_attributes(const List *series) { return common_metadata(series, true); }
