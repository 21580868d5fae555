// The name, labels and attributes of a series.
#include "library/series/each.h"

FUNCTION(series_name, "NAME", "series:SERIES -> STRING", "The name of a series.") {
    return push(vm, share(args[0].series->name));
}

FUNCTION(series_labels, "LABELS", "series:SERIES -> MAP", "A copy of the labels of a series.") {
    return push(vm, map_clone(args[0].series->labels));
}

FUNCTION(series_attributes, "ATTRIBUTES", "series:SERIES -> MAP",
         "A copy of the attributes of a series.") {
    return push(vm, map_clone(args[0].series->attributes));
}

// Takes `value` for a field of `series`, and returns the series.
static Value with_field(Value series, Value *field, Value value) {
    if (is_absent(value)) {
        return ABSENT;
    }
    assign(field, value);
    return share(series);
}

static Value rename_one(Vm *vm, Value series, const Value *args) {
    Value *name = &series.series->name, given = args[1];
    if (size_of(given) == 0 || given.bytes[0] != '+') {
        return with_field(series, name, copy_if_view(vm->heap, share(given)));
    }
    OWNED Value suffix = string_slice(vm->heap, given, 1, size_of(given) - 1);
    Value joined = is_absent(suffix) ? ABSENT : string_concat(vm->heap, *name, suffix);
    return with_field(series, name, copy_if_view(vm->heap, joined));
}

FOR_EACH_SERIES(rename_one, "RENAME",
                "series:SERIES|LIST name:STRING -> SERIES|LIST; changes series",
                "Names series, in place. A name that starts with + is added to the old one.")

static bool require_changes(Vm *vm, const Map *changes) {
    TypeSet types = TYPE_BIT(TYPE_STRING) | TYPE_BIT(TYPE_NULL);
    FOR_ENTRIES (entry, changes) {
        Value wrong = has_type(entry->key, types) ? entry->value : entry->key;
        if (!has_type(wrong, types)) {
            return fail(vm, "needs a map of strings, but it holds a %s", misfit(vm, wrong));
        }
    }
    return true;
}

// A NULL key discards the old entries, and a NULL or empty value removes its key.
static Value changed(Heap *heap, Value old, const Map *changes) {
    bool afresh = old.map->size == 0;
    FOR_ENTRIES (entry, changes) {
        afresh |= is_null(entry->key);
    }
    OWNED Value map = map_new(heap, changes->size + (afresh ? 0 : old.map->size));
    if (!afresh) {
        FOR_ENTRIES (entry, old.map) {
            if (is_absent(map) ||
                !map_append_inline(map.map, share(entry->key), share(entry->value))) {
                return ABSENT;
            }
        }
    }
    FOR_ENTRIES (entry, changes) {
        if (is_absent(map) || is_null(entry->key)) {
            continue;
        }
        if (is_null(entry->value) || size_of(entry->value) == 0) {
            release(map_remove(map.map, entry->key));
        } else if (!map_put(map.map, share(entry->key), share(entry->value))) {
            return ABSENT;
        }
    }
    return take(&map);
}

static Value relabel_one(Vm *vm, Value series, const Value *args) {
    Value *labels = &series.series->labels;
    return with_field(series, labels, changed(vm->heap, *labels, args[1].map));
}

FUNCTION(relabel, "RELABEL", "series:SERIES|LIST labels:MAP -> SERIES|LIST; changes series",
         "Sets labels, in place. An empty value removes one, and a NULL key all the old ones.") {
    return require_changes(vm, args[1].map) && push_for_each(vm, args, GTS_OR_ENCODER, relabel_one);
}

static Value set_attributes_of_one(Vm *vm, Value series, const Value *args) {
    Value *attributes = &series.series->attributes;
    return with_field(series, attributes, changed(vm->heap, *attributes, args[1].map));
}

FUNCTION(set_attributes, "SETATTRIBUTES",
         "series:SERIES|LIST attributes:MAP -> SERIES|LIST; changes series",
         "Sets attributes, in place, as RELABEL sets labels.") {
    return require_changes(vm, args[1].map) &&
           push_for_each(vm, args, GTS_OR_ENCODER, set_attributes_of_one);
}
