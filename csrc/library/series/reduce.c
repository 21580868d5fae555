// PARTITION groups series by their labels, and REDUCE makes one series of each group.
#include "library/series/arguments.h"
#include "library/series/framework.h"
#include "series/partition.h"
#include "series/rows.h"

// Takes a LIST of series, which may be ABSENT.
static Value partition(Vm *vm, Value series, Value labels) {
    OWNED Value all = series;
    OWNED Value names = is_absent(all) ? ABSENT : label_names(vm, labels);
    return is_absent(names) ? ABSENT : partition_by_labels(vm->heap, all.list, names);
}

FUNCTION(partition_strictly, "STRICTPARTITION", "series:LIST labels:LIST|NULL -> MAP",
         "Groups series by some labels, or all if NULL. A group's key has only those labels.") {
    return push(vm, partition(vm, flattened_series(vm, args[0].list), args[1]));
}

FUNCTION(partition_loosely, "PARTITION", "series:LIST labels:LIST|NULL -> MAP",
         "Groups series by some labels, or all if NULL. A group's key has all that it shares.") {
    OWNED Value groups = partition(vm, flattened_series(vm, args[0].list), args[1]);
    OWNED Value keyed = is_absent(groups) ? ABSENT : map_new(vm->heap, groups.map->size);
    if (is_absent(keyed)) {
        return false;
    }
    FOR_ENTRIES (group, groups.map) {
        if (!map_put(keyed.map, common_labels(group->value.list), share(group->value))) {
            return false;
        }
    }
    return push(vm, take(&keyed));
}

static Buckets common_buckets(const List *group) {
    Buckets buckets = group->items[0].series->buckets;
    for (size_t i = 1; i < group->size; i++) {
        buckets = buckets_covering(buckets, group->items[i].series->buckets);
    }
    return buckets;
}

// A GTS with no points, and whatever else a group agrees on.
static Value common_series(Heap *heap, const List *group) {
    OWNED Value common = series_new(heap, TYPE_GTS);
    OWNED Value labels = common_labels(group);
    OWNED Value attributes = common_attributes(group);
    if (is_absent(common) || is_absent(labels) || is_absent(attributes)) {
        return ABSENT;
    }
    Value name = group->items[0].series->name;
    size_t same = 1;
    while (same < group->size && string_equal(group->items[same].series->name, name)) {
        same++;
    }
    if (same == group->size) {
        assign(&common.series->name, share(name));
    }
    assign(&common.series->labels, take(&labels));
    assign(&common.series->attributes, take(&attributes));
    common.series->buckets = common_buckets(group);
    return take(&common);
}

// A series to hold one row at a time: a GTS if the group has one type, and else an encoder.
static Value row_for(Heap *heap, const List *group) {
    Type type = TYPE_ABSENT;
    bool mixed = false, located = false, elevated = false;
    for (size_t i = 0; i < group->size; i++) {
        const Series *series = group->items[i].series;
        if (series->size > 0) {
            mixed |= type != TYPE_ABSENT && type != series->type;
            type = series->type;
            located |= series->locations != NULL;
            elevated |= series->elevations != NULL;
        }
    }
    OWNED Value row = series_new(heap, mixed ? TYPE_ENCODER : TYPE_GTS);
    if (is_absent(row) || !series_reserve(row.series, group->size, located, elevated)) {
        return ABSENT;
    }
    row.series->type = mixed ? TYPE_ABSENT : type;
    return take(&row);
}

static bool fill_row(Series *row, const Rows *rows) {
    if (row->types || row->type == TYPE_STRING) {
        row->size = row->text_size = 0;
        for (size_t i = 0; i < rows->size; i++) {
            RowCursor at = rows->cursors[rows->members[i]];
            if (!series_add(row, series_peek_point(at.series, at.index, rows->tick))) {
                return false;
            }
        }
        return true;
    }
    size_t size = row->size = rows->size;
    for (size_t i = 0; i < size; i++) {
        RowCursor at = rows->cursors[rows->members[i]];
        row->ticks[i] = rows->tick;
        row->values[i] = at.series->values[at.index];
        if (row->locations) {
            row->locations[i] = series_location(at.series, at.index);
        }
        if (row->elevations) {
            row->elevations[i] = series_elevation(at.series, at.index);
        }
    }
    return true;
}

typedef struct Reduction {
    Aggregator aggregator;
    bool wants_tick;
} Reduction;

static bool reduce_rows(Vm *vm, const Reduction *reduction, const List *group, Results *results) {
    OWNED Value row = row_for(vm->heap, group);
    OWNED_ROWS Rows rows = {0};
    if (is_absent(row) || !rows_start(&rows, group)) {
        return false;
    }
    OWNED_WINDOW Window window = {.role = REDUCER,
                                  .series = row.series,
                                  .wants_tick = reduction->wants_tick,
                                  .group = group,
                                  .group_labels = results->series.series->labels};
    while (rows_next(&rows)) {
        window.tick = rows.tick;
        window.end = rows.size;
        window.members = rows.members;
        window.missing = group->size - rows.size;
        window.focus = rows.members[0] == 0 ? 0 : NO_INDEX;
        if (!fill_row(row.series, &rows) ||
            !aggregate_into(vm, &reduction->aggregator, &window, results)) {
            return false;
        }
    }
    return true;
}

// Puts the series made of a group in `reduced`, under the group's labels.
static bool reduce_group(Vm *vm, const Reduction *reduction, List *group, Map *reduced) {
    for (size_t i = 0; i < group->size; i++) {
        if (!list_set(group, i, sorted_clone(group->items[i].series))) {
            return false;
        }
    }
    OWNED_RESULTS Results results = {.series = common_series(vm->heap, group)};
    OWNED Value made = list_new(vm->heap, 1);
    return !is_absent(results.series) && !is_absent(made) &&
           reduce_rows(vm, reduction, group, &results) &&
           (results.windows == results.named_windows ||
            list_push(made.list, share(results.series))) &&
           results_list_named(&results, made.list) &&
           map_put(reduced, map_clone(results.series.series->labels), take(&made));
}

// Reads what follows the lists of series, and says how many of those there are.
static bool read_reduction(Vm *vm, const List *list, Reduction *reduction, size_t *count) {
    bool flagged = list->size > 0 && is_boolean(list->items[list->size - 1]);
    bool valid = list->size >= 3;
    *count = list->size - 2 - flagged;
    for (size_t i = 0; valid && i < *count; i++) {
        valid = is_list(list->items[i]);
    }
    if (!valid) {
        return fail(vm, "needs a list of lists of series, label names and a reducer");
    }
    reduction->wants_tick = flagged && list->items[list->size - 1].integer;
    return open_aggregator(vm, &list->items[*count + 1], REDUCER, &reduction->aggregator);
}

static Value reduce_groups(Vm *vm, const List *list) {
    Reduction reduction;
    size_t count;
    if (!read_reduction(vm, list, &reduction, &count)) {
        return ABSENT;
    }
    MAYBE_UNUSED OWNED Value reducer = share(list->items[count + 1]); // a macro may empty the list
    OWNED Value groups = partition(vm, gather_series(vm, list->items, count), list->items[count]);
    OWNED Value reduced = is_absent(groups) ? ABSENT : map_new(vm->heap, groups.map->size);
    for (size_t i = 0; !is_absent(reduced) && i < groups.map->size; i++) {
        if (!reduce_group(vm, &reduction, groups.map->entries[i].value.list, reduced.map)) {
            return ABSENT;
        }
    }
    return take(&reduced);
}

MACRO_RUNNING_FUNCTION(reduce_by_group, "PREDUCE", "parameters:LIST -> MAP",
                       "As REDUCE, but gives a map from each group's labels to its results.") {
    return push(vm, reduce_groups(vm, args[0].list));
}

MACRO_RUNNING_FUNCTION(reduce, "REDUCE", "parameters:LIST -> LIST",
                       "Makes one series of each group that shares some labels, tick by tick, "
                       "given [ lists... labels reducer override ].") {
    OWNED Value reduced = reduce_groups(vm, args[0].list);
    OWNED Value all = is_absent(reduced) ? ABSENT : list_new(vm->heap, reduced.map->size);
    if (is_absent(all)) {
        return false;
    }
    FOR_ENTRIES (group, reduced.map) {
        if (!list_extend(all.list, group->value.list)) {
            return false;
        }
    }
    return push(vm, take(&all));
}
