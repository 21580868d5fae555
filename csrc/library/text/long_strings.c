#include "library/text/long_strings.h"

// The items of a LIST: a string, its length, and a place in it between two characters.
enum { STRING, LENGTH, UNIT, OFFSET, BOOKMARK_SIZE };

static Value new_bookmark(Vm *vm, MAYBE_UNUSED Value key) {
    return list_of(vm->heap, (Value[BOOKMARK_SIZE]){NULL_VALUE, NULL_VALUE, NULL_VALUE, NULL_VALUE},
                   BOOKMARK_SIZE);
}

// NULL if memory runs out.
static Value *bookmark_in(Vm *vm, Value string) {
    Value bookmark = vm_remember(vm, NULL_VALUE, new_bookmark);
    Value *items = is_absent(bookmark) ? NULL : bookmark.list->items;
    if (!items || (items[STRING].bytes == string.bytes && items[STRING].tag == string.tag)) {
        return items;
    }
    // A string that has grown in place starts as it did.
    bool has_grown =
        items[STRING].bytes == string.bytes && size_of(items[STRING]) < size_of(string);
    size_t counted = has_grown ? size_of(items[STRING]) : 0;
    size_t more = utf16_length(string.bytes + counted, size_of(string) - counted);
    items[LENGTH] = long_value((has_grown ? items[LENGTH].integer : 0) + (int64_t)more);
    items[UNIT] = items[OFFSET] = long_value(0);
    container_renew(vm->heap, bookmark.list);
    assign(&items[STRING], share(string));
    return items;
}

size_t long_string_length(Vm *vm, Value string) {
    const Value *bookmark = bookmark_in(vm, string);
    return bookmark ? (size_t)bookmark[LENGTH].integer : string_length(string);
}

// To the last place that is not past `goal`, from the nearest of its own and the two ends.
static void move_bookmark(Value *bookmark, int64_t goal) {
    const char *bytes = bookmark[STRING].bytes;
    int64_t unit = bookmark[UNIT].integer, length = bookmark[LENGTH].integer;
    size_t offset = (size_t)bookmark[OFFSET].integer;
    if (goal < unit - goal || length - goal < goal - unit) {
        offset = goal < unit ? 0 : size_of(bookmark[STRING]);
        unit = goal < unit ? 0 : length;
    }
    while (unit < goal) {
        size_t size = utf8_size(bytes[offset]);
        offset += size;
        unit += 1 + (size == 4);
    }
    while (unit > goal) {
        while ((bytes[--offset] & 0xC0) == 0x80) {
        }
        unit -= 1 + (utf8_size(bytes[offset]) == 4);
    }
    bookmark[UNIT].integer = unit;
    bookmark[OFFSET].integer = (int64_t)offset;
}

Value long_string_slice(Vm *vm, Value string, size_t start, size_t end) {
    Value *bookmark = bookmark_in(vm, string);
    if (!bookmark) {
        return ABSENT;
    }
    size_t length = (size_t)bookmark[LENGTH].integer;
    if (length == size_of(string)) {
        string.tag |= TAG_ASCII;
        return string_slice(vm->heap, string, start, end - start);
    }
    move_bookmark(bookmark, (int64_t)start);
    size_t unit = (size_t)bookmark[UNIT].integer, offset = (size_t)bookmark[OFFSET].integer;
    Value rest = view_slice(string, offset, size_of(string) - offset);
    return unit == start && end == length
               ? string_slice(vm->heap, rest, 0, size_of(rest))
               : string_slice_units(vm->heap, rest, start - unit, end - unit);
}
