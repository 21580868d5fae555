// Cutting and joining strings.
#include "library/library.h"
#include "value/scan.h"

FUNCTION(split, "SPLIT", "text:STRING separator:STRING limit:LONG? -> LIST",
         "Cuts a string at each occurrence of one character, into at most `limit` parts.") {
    Value text = args[0], separator = args[1];
    int64_t limit = is_absent(args[2]) ? INT64_MAX : args[2].integer;
    if (string_length(separator) != 1) {
        return fail(vm, "needs a separator of one character, not '%.*s'", SHOWN(separator));
    }
    if (limit <= 0) {
        return fail(vm, "needs a limit above 0");
    }
    OWNED Value parts = list_new(vm->heap, 12);
    if (is_absent(parts)) {
        return false;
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
