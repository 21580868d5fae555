// Cutting and joining strings.
#include "library/text/strings.h"

#include "library/interpreter/snapshot.h"
#include "library/text/long_strings.h"
#include "value/split.h"

Value other_as_text(Vm *vm, Value value) {
    if (is_null(value)) {
        vm_record_error(vm, "needs a value that can be written as text, not NULL");
        return ABSENT;
    }
    return readable_text(vm, value);
}

bool add_as_text(Vm *vm, Buffer *out, Value value) {
    if (is_null(value)) {
        buffer_add_text(out, "null");
    } else if (is_string(value) || is_number(value) || is_boolean(value)) {
        buffer_add_scalar(out, value);
    } else {
        OWNED Value text = text_argument(vm, value);
        return !is_absent(text) && add_as_text(vm, out, text);
    }
    return !out->failed;
}

// The size of ASCII strings when joined, or 0 if anything else is among them.
static size_t plainly_joined_size(const List *items, Value separator) {
    uint64_t tags = separator.tag;
    size_t size = 0;
    for (size_t i = 0; i < items->size; i++) {
        tags &= items->items[i].tag;
        size += size_of(items->items[i]) + (i > 0 ? size_of(separator) : 0);
    }
    return tags & TAG_ASCII ? size : 0;
}

static Value join_plainly(Heap *heap, const List *items, Value separator, size_t size) {
    char *out;
    Value joined = string_reserve_words(heap, TYPE_STRING | TAG_ASCII, size, &out);
    for (size_t i = 0; out && i < items->size; i++) {
        out = copy_by_words(out, separator.bytes, i > 0 ? size_of(separator) : 0);
        out = copy_by_words(out, items->items[i].bytes, size_of(items->items[i]));
    }
    return joined;
}

static bool push_joined(Vm *vm, const List *items, Value separator) {
    size_t size = plainly_joined_size(items, separator);
    if (size > 0) {
        return push(vm, join_plainly(vm->heap, items, separator, size));
    }
    LOCAL_BUFFER(joined);
    for (size_t i = 0; i < items->size; i++) {
        if (i > 0) {
            buffer_add_string(&joined, separator);
        }
        if (!add_as_text(vm, &joined, items->items[i])) {
            return false;
        }
    }
    return push(vm, buffer_string(vm->heap, &joined));
}

FUNCTION(join_list, "JOIN", "items:LIST separator:STRING -> STRING",
         "Writes the items of a list as text, with a separator between them.") {
    return push_joined(vm, args[0].list, args[1]);
}

FUNCTION(join_levels, "JOIN", "... separator:STRING count:LONG -> STRING",
         "Writes a number of levels as text, with a separator between them.") {
    if (!vm_require(vm, args[1].integer)) {
        return false;
    }
    size_t count = (size_t)args[1].integer;
    OWNED Value items = list_of(vm->heap, vm->top - count, count);
    vm_drop(vm, count);
    for (size_t i = 0; !is_absent(items) && i < count; i++) {
        if (is_null(items.list->items[i])) {
            return fail(vm, "cannot join a level that is NULL");
        }
    }
    return !is_absent(items) && push_joined(vm, items.list, args[0]);
}

FUNCTION(split, "SPLIT", "text:STRING separator:STRING limit:LONG? -> LIST",
         "Cuts a string at each occurrence of one character, into at most `limit` parts.") {
    Value text = string_pin(vm->heap, args[0]), separator = args[1];
    int64_t limit = is_absent(args[2]) ? INT64_MAX : args[2].integer;
    if (string_length(separator) != 1) {
        return fail(vm, "needs a separator of one character, not '%.*s'", SHOWN(separator));
    }
    if (limit <= 0) {
        return fail(vm, "needs a limit above 0");
    }
    OWNED Value parts = list_new(vm->heap, size_of(text) < SCAN_WIDTH ? 12 : 24);
    if (is_absent(parts)) {
        return false;
    }
    if ((text.tag & TAG_VIEW) && size_of(separator) == 1 && limit == INT64_MAX) {
        return split_view(parts.list, text, separator.bytes[0]) && push(vm, take(&parts));
    }
    Scanner scanner = scanner_new(text.bytes, size_of(text), separator.bytes[0]);
    size_t start = 0, width = size_of(separator);
    for (size_t end;
         parts.list->size < limit - 1 && (end = scanner_next(&scanner)) < size_of(text);) {
        if (width > 1 && memcmp(text.bytes + end, separator.bytes, width) != 0) {
            continue;
        }
        if (!list_push_fresh(parts.list, string_slice(vm->heap, text, start, end - start))) {
            return false;
        }
        start = end + width;
    }
    return list_push_fresh(parts.list,
                           string_slice(vm->heap, text, start, size_of(text) - start)) &&
           push(vm, take(&parts));
}

FUNCTION(count_characters, "SIZE", "sequence:STRING|BYTES -> LONG",
         "Counts the bytes, or the UTF-16 units of a string.") {
    return push_long(vm, (int64_t)vm_sequence_length(vm, args[0]));
}

FUNCTION(substring, "SUBSTRING", "sequence:STRING|BYTES start:LONG length:LONG? -> part",
         "The part from an index, which counts from the end if negative, of at most a length.") {
    Value whole = args[0];
    int64_t most = is_absent(args[2]) ? INT64_MAX : args[2].integer;
    size_t start, length = vm_sequence_length(vm, whole);
    if (!require_index(vm, args[1].integer, length, &start)) {
        return false;
    }
    if (most < 0) {
        return fail(vm, "needs a length that is not negative, not %" PRId64, most);
    }
    length = MIN(length - start, (size_t)most);
    return push(vm, is_bytes(whole) ? bytes_new(vm->heap, whole.bytes + start, length)
                                    : vm_slice_units(vm, whole, start, start + length));
}

FUNCTION(trim, "TRIM", "text:STRING -> STRING",
         "Removes spaces and ASCII control characters from both ends.") {
    Value text = args[0];
    const char *start = text.bytes;
    size_t size = size_of(text);
    trim_blanks(&start, &size);
    return push(vm, size == size_of(text)
                        ? share(text)
                        : string_slice(vm->heap, text, (size_t)(start - text.bytes), size));
}

// Takes a STRING or BYTES that is not a view.
static Value reverse_bytes(Value sequence) {
    char *bytes = sequence.object;
    for (size_t i = 0, end = size_of(sequence); i + 1 < end; i++, end--) {
        char held = bytes[i];
        bytes[i] = bytes[end - 1];
        bytes[end - 1] = held;
    }
    return sequence;
}

FUNCTION(reverse_in_place, "REVERSE", "bytes:BYTES -> BYTES; changes bytes",
         "Reverses bytes, in place.") {
    return push(vm, reverse_bytes(copy_if_view(vm->heap, share(args[0]))));
}

FUNCTION(reversed_bytes, "CLONEREVERSE", "bytes:BYTES -> BYTES", "A reversed copy of bytes.") {
    return push(vm, reverse_bytes(view_copy(vm->heap, args[0])));
}

FUNCTION(reversed_string, "REVERSE CLONEREVERSE", "text:STRING -> STRING",
         "The UTF-16 units of a string, last first.") {
    if (is_ascii(args[0])) {
        return push(vm, reverse_bytes(view_copy(vm->heap, args[0])));
    }
    OWNED Value units = string_units(vm->heap, args[0]);
    OWNED_BUFFER Buffer reversed = {.failed = is_absent(units)};
    for (size_t i = size_of(units) / sizeof(uint16_t); i-- > 0;) {
        buffer_add_code_point(&reversed, ((const uint16_t *)units.object)[i]);
    }
    return push(vm, buffer_string(vm->heap, &reversed));
}
