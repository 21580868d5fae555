// Reaching into a list, a string, bytes or a GTS by index, and finding the indices of a value.
#include "geo/shape.h"
#include "library/library.h"
#include "library/text/finding.h"
#include "library/text/long_strings.h"
#include "series/selection.h"
#include "vm/macro.h"

FUNCTION(count_points, "SIZE", "series:SERIES -> LONG", "Counts the points.") {
    return push_long(vm, (int64_t)args[0].series->size);
}

FUNCTION(count_cells, "SIZE", "shape:GEOSHAPE -> LONG", "Counts the cells.") {
    return push_long(vm, (int64_t)shape_of(args[0])->count);
}

FUNCTION(count_statements, "SIZE", "macro:MACRO -> LONG", "Counts the statements.") {
    return push_long(vm, macro_statements(args[0])->size);
}

// GET

static Value element_at(Vm *vm, Value sequence, size_t index) {
    if (is_list(sequence)) {
        return share(sequence.list->items[index]);
    }
    return is_bytes(sequence) ? long_value((unsigned char)sequence.bytes[index])
                              : vm_slice_units(vm, sequence, index, index + 1);
}

// Fails and returns ABSENT if there is nothing to get.
static Value look_up(Vm *vm, Value subject, Value key) {
    if (is_map(subject)) {
        const Value *value = map_find(subject.map, key);
        return value ? share(*value) : NULL_VALUE;
    }
    if (!is_long(key) || !(is_list(subject) || is_string(subject) || is_bytes(subject))) {
        vm_record_error(vm, "cannot look up a %s in a %s", misfit(vm, key), misfit(vm, subject));
        return ABSENT;
    }
    size_t index, size = is_list(subject) ? subject.list->size : vm_sequence_length(vm, subject);
    return require_index(vm, key.integer, size, &index) ? element_at(vm, subject, index) : ABSENT;
}

FUNCTION(get_element, "GET", "sequence:LIST|STRING|BYTES index:LONG -> item",
         "An item, a character or a byte, counting from 0, or from the end if negative.") {
    return push(vm, look_up(vm, args[0], args[1]));
}

FUNCTION(get_nested, "GET", "list:LIST path:LIST -> item",
         "Follows indices and keys down through nested lists and maps.") {
    OWNED Value found = share(args[0]);
    for (size_t i = 0; !is_absent(found) && i < args[1].list->size; i++) {
        assign(&found, look_up(vm, found, args[1].list->items[i]));
    }
    return push(vm, take(&found));
}

// SET

static bool set_at(Vm *vm, Value list, int64_t given, Value item) {
    size_t index;
    return require_mutable(vm, list) && require_index(vm, given, list.list->size, &index) &&
           list_set(list.list, index, share(item));
}

static bool set_from_start(Vm *vm, Value list, int64_t index, Value item) {
    return index >= 0 ? set_at(vm, list, index, item)
                      : fail(vm, "needs an index that is not negative, not %" PRId64, index);
}

FUNCTION(set_item, "SET", "list:LIST item index:LONG -> LIST; changes list",
         "Replaces an item in place, counting from 0, or from the end if negative.") {
    return set_at(vm, args[0], args[2].integer, args[1]) && push(vm, share(args[0]));
}

FUNCTION(put_item, "PUT", "list:LIST item index:LONG -> LIST; changes list",
         "Replaces an item in place, counting from 0.") {
    return set_from_start(vm, args[0], args[2].integer, args[1]) && push(vm, share(args[0]));
}

FUNCTION(set_nested, "SET", "list:LIST item path:LIST -> LIST; changes list",
         "Follows indices down through nested lists, and replaces the item there.") {
    const List *path = args[2].list;
    if (path->size == 0) {
        return fail(vm, "needs at least one index");
    }
    OWNED Value inner = share(args[0]);
    bool ok = require_all(vm, path, TYPE_LONG, "indices");
    for (size_t i = 0; ok && i + 1 < path->size; i++) {
        assign(&inner, look_up(vm, inner, path->items[i]));
        ok =
            !is_absent(inner) &&
            (is_list(inner) || fail(vm, "needs lists along its path, not a %s", misfit(vm, inner)));
    }
    return ok && vm_claim(vm, inner) &&
           set_from_start(vm, inner, path->items[path->size - 1].integer, args[1]) &&
           push(vm, share(args[0]));
}

FUNCTION(set_byte, "SET", "bytes:BYTES byte:LONG index:LONG -> BYTES; changes bytes",
         "Replaces a byte in place, counting from 0, or from the end if negative.") {
    if (args[1].integer < INT8_MIN || args[1].integer > UINT8_MAX) {
        return fail(vm, "needs a byte from -128 to 255, not %" PRId64, args[1].integer);
    }
    OWNED Value bytes = copy_if_view(vm->heap, share(args[0]));
    size_t index;
    if (is_absent(bytes) || !require_index(vm, args[2].integer, size_of(bytes), &index)) {
        return false;
    }
    ((char *)bytes.object)[index] = (char)args[1].integer;
    return push(vm, take(&bytes));
}

// REMOVE and APPEND

FUNCTION(remove_character, "REMOVE", "text:STRING index:LONG -> STRING character",
         "A string without one character, then that character, or NULL if there is none.") {
    size_t index, length = string_length(args[0]);
    if (!resolve_index(args[1].integer, length, &index)) {
        return push(vm, share(args[0])) && push(vm, NULL_VALUE);
    }
    OWNED Value before = string_slice_units(vm->heap, args[0], 0, index);
    OWNED Value after = string_slice_units(vm->heap, args[0], index + 1, length);
    return !is_absent(before) && !is_absent(after) &&
           push(vm, string_concat(vm->heap, before, after)) &&
           push(vm, element_at(vm, args[0], index));
}

FUNCTION(remove_byte, "REMOVE", "bytes:BYTES index:LONG -> BYTES byte",
         "A copy without one byte, then that byte, or NULL if there is none.") {
    size_t index, size = size_of(args[0]);
    if (!resolve_index(args[1].integer, size, &index)) {
        return push(vm, bytes_new(vm->heap, args[0].bytes, size)) && push(vm, NULL_VALUE);
    }
    Value rest = bytes_new(vm->heap, args[0].bytes, size - 1);
    if (!is_absent(rest)) {
        memcpy((char *)rest.object + index, args[0].bytes + index + 1, size - index - 1);
    }
    return push(vm, rest) && push(vm, element_at(vm, args[0], index));
}

FUNCTION(remove_point, "REMOVE", "gts:GTS index:LONG -> GTS LIST",
         "A copy without one point, then that point as ATINDEX gives it.") {
    Series *gts = args[0].series;
    size_t index;
    if (!resolve_index(args[1].integer, gts->size, &index)) {
        Value nan = double_value(NAN), no_point[] = {nan, nan, nan, nan, NULL_VALUE};
        return push(vm, series_clone(gts)) &&
               push(vm, list_of(vm->heap, no_point, COUNT_OF(no_point)));
    }
    OWNED Value rest = series_like(gts, TYPE_GTS);
    return !is_absent(rest) && series_add_range(rest.series, gts, 0, index) &&
           series_add_range(rest.series, gts, index + 1, gts->size - index - 1) &&
           push(vm, take(&rest)) && push(vm, series_point_list(gts, index));
}

FUNCTION(append_points, "APPEND", "gts:GTS more:GTS -> GTS; changes gts",
         "Adds the points of a GTS of the same type, in place.") {
    Series *gts = args[0].series;
    OWNED Value more = series_clone(args[1].series); // it may be `gts` itself
    if (gts->type != TYPE_ABSENT && gts->type != args[1].series->type) {
        return fail(vm, "needs a second GTS of %s values, like the first", type_name(gts->type));
    }
    return !is_absent(more) && series_add_range(gts, more.series, 0, more.series->size) &&
           push(vm, share(args[0]));
}

// INDEXOF

// The indices found so far.
typedef struct Finds {
    Value list;
    int64_t most; // 0 or less for no limit
    bool failed;
} Finds;

static Finds finds_new(Vm *vm, Value most) {
    Value list = list_new(vm->heap, 2);
    return (Finds){.list = list, .most = most.integer, .failed = is_absent(list)};
}

static bool wants_more(const Finds *finds) {
    return !finds->failed && (finds->most <= 0 || finds->list.list->size < finds->most);
}

// Takes `index`.
static void add_find(Finds *finds, Value index) {
    finds->failed = !list_push_fresh(finds->list.list, index);
}

// Hands over the LIST, or ABSENT.
static Value finds_end(const Finds *finds) {
    OWNED Value list = finds->list;
    return finds->failed ? ABSENT : take(&list);
}

FUNCTION(find_items, "INDEXOF", "list:LIST item most:LONG -> LIST",
         "The first `most` indices of an item, or all of them if `most` is 0.") {
    const List *list = args[0].list;
    Finds finds = finds_new(vm, args[2]);
    for (int64_t i = 0; i < list->size && wants_more(&finds); i++) {
        if (key_matches(list->items[i], args[1])) {
            add_find(&finds, long_value(i));
        }
    }
    return push(vm, finds_end(&finds));
}

FUNCTION(find_keys, "INDEXOF", "map:MAP value most:LONG -> LIST",
         "The first `most` keys that have a value, or all of them if `most` is 0.") {
    Finds finds = finds_new(vm, args[2]);
    FOR_ENTRIES (entry, args[0].map) {
        if (wants_more(&finds) && key_matches(entry->value, args[1])) {
            add_find(&finds, share(entry->key));
        }
    }
    return push(vm, finds_end(&finds));
}

FUNCTION(find_points, "INDEXOF", "gts:GTS value most:LONG -> LIST",
         "The first `most` indices of points that have a value, or all of them if `most` is 0.") {
    const Series *gts = args[0].series;
    Value value = args[1];
    if (is_number(value) && series_has_numbers(gts)) {
        value =
            gts->type == TYPE_LONG ? long_value(as_long(value)) : double_value(as_double(value));
    }
    Finds finds = finds_new(vm, args[2]);
    for (size_t i = 0; i < gts->size && wants_more(&finds); i++) {
        if (key_matches(series_peek(gts, i), value)) {
            add_find(&finds, long_value((int64_t)i));
        }
    }
    return push(vm, finds_end(&finds));
}

// An index counts `width` bytes.
static Value find_offsets(Vm *vm, Text whole, Text part, size_t width, Value most) {
    Finds finds = finds_new(vm, most);
    for (size_t offset = 0; offset <= whole.size && wants_more(&finds); offset++) {
        const char *found = text_find(text_after(whole, offset), part);
        if (!found) {
            break;
        }
        offset = (size_t)(found - whole.bytes);
        if (offset % width == 0) {
            add_find(&finds, long_value((int64_t)(offset / width)));
        }
    }
    return finds_end(&finds);
}

static Value find_in_string(Vm *vm, Value text, Value part, Value most) {
    if (string_is_ascii(text)) {
        return find_offsets(vm, text_of(text), text_of(part), 1, most);
    }
    OWNED Value units = string_units(vm->heap, text);
    OWNED Value wanted = string_units(vm->heap, part);
    return is_absent(units) || is_absent(wanted)
               ? ABSENT
               : find_offsets(vm, text_of(units), text_of(wanted), sizeof(uint16_t), most);
}

FUNCTION(find_substrings, "INDEXOF", "text:STRING part:STRING most:LONG -> LIST",
         "The first `most` indices where a part starts, or all of them if `most` is 0.") {
    return push(vm, find_in_string(vm, args[0], args[1], args[2]));
}

FUNCTION(contains_substring, "CONTAINS", "text:STRING part:STRING -> BOOLEAN",
         "Whether a string has a part.") {
    Text text = text_of(args[0]), part = text_of(args[1]);
    if (is_ascii(args[1]) || !string_has_surrogates(args[1])) {
        return push_boolean(vm, text_find(text, part) != NULL);
    }
    OWNED Value indices = find_in_string(vm, args[0], args[1], long_value(1));
    return !is_absent(indices) && push_boolean(vm, indices.list->size > 0);
}

FUNCTION(find_bytes, "INDEXOF", "bytes:BYTES part:LONG|BYTES most:LONG -> LIST",
         "The first `most` indices of one or more bytes, or all of them if `most` is 0.") {
    Value part = args[1];
    if (is_long(part) && (part.integer < 0 || part.integer > UINT8_MAX)) {
        return fail(vm, "needs a byte from 0 to 255, not %" PRId64, part.integer);
    }
    char byte = (char)part.integer;
    Text wanted = is_long(part) ? (Text){&byte, 1} : text_of(part);
    return push(vm, find_offsets(vm, text_of(args[0]), wanted, 1, args[2]));
}
