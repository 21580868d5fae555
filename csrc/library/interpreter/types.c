// The types of values, in WarpScript's words and in Pig's.
#include "library/library.h"

static const char *script_type_name(Value value) {
    return type_of(value) == TYPE_ENCODER ? "GTSENCODER" : type_name(type_of(value));
}

FUNCTION(type_of_value, "TYPEOF", "value -> STRING", "The name of a value's type.") {
    return push(vm, string_from(vm->heap, script_type_name(args[0])));
}

static const Entry *last_entry(const Map *map) {
    const Entry *entry = map_end(map) - 1;
    while (is_absent(entry->key)) {
        entry--;
    }
    return entry;
}

// `depth` is how much further to go. Keys are given less, as they make the walk branch.
static void describe_type(Buffer *text, Value value, int depth) {
    enum { DEEPEST_IN_KEY = 8 };
    if (depth < 0) {
        buffer_add_text(text, "... (recursion limit reached)");
    } else if (is_list(value) && value.list->size > 0) {
        buffer_add_text(text, "LIST [ ");
        describe_type(text, value.list->items[0], depth - 1);
        buffer_add_text(text, " ]");
    } else if (is_map(value) && value.map->size > 0) {
        const Entry *entry = last_entry(value.map);
        buffer_add_text(text, "MAP { ");
        describe_type(text, entry->key, MIN(depth - 1, DEEPEST_IN_KEY));
        buffer_add_text(text, " : ");
        describe_type(text, entry->value, depth - 1);
        buffer_add_text(text, " } ");
    } else {
        buffer_add_text(text, is_list(value)  ? "LIST []"
                              : is_map(value) ? "MAP {}"
                                              : script_type_name(value));
    }
}

FUNCTION(describe, "TDESCRIBE", "value -> STRING",
         "A value's type, with those of a list's first item or a map's last entry.") {
    enum { DEEPEST = 16 };
    OWNED_BUFFER Buffer text = {0};
    describe_type(&text, args[0], DEEPEST);
    return push(vm, buffer_string(vm->heap, &text));
}
