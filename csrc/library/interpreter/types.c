// The types of values, in WarpScript's words and in Pig's.
#include "library/library.h"

typedef struct TypeName {
    char text[16]; // which is copied by words
    size_t size;
} TypeName;

static const TypeName *script_type_name(Value value) {
#define X(name) {#name, sizeof #name - 1},
    static const TypeName names[] = {VALUE_TYPES(X) X(GTSENCODER)};
#undef X
    return &names[type_of(value) == TYPE_ENCODER ? TYPE_COUNT : type_of(value)];
}

FUNCTION(type_of_value, "TYPEOF", "value -> STRING", "The name of a value's type.") {
    const TypeName *name = script_type_name(args[0]);
    return push(vm, string_copy_by_words(vm->heap, string_view(name->text, name->size, true)));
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
                                              : script_type_name(value)->text);
    }
}

FUNCTION(describe, "TDESCRIBE", "value -> STRING",
         "A value's type, with those of a list's first item or a map's last entry.") {
    enum { DEEPEST = 16 };
    OWNED_BUFFER Buffer text = {0};
    describe_type(&text, args[0], DEEPEST);
    return push(vm, buffer_string(vm->heap, &text));
}

static const char *pig_word(Value value) {
    static const char *const words[TYPE_COUNT] = {
        [TYPE_BOOLEAN] = "boolean",       [TYPE_LONG] = "long",        [TYPE_DOUBLE] = "double",
        [TYPE_BIGDECIMAL] = "bigdecimal", [TYPE_STRING] = "chararray", [TYPE_SET] = "bag{}",
        [TYPE_VLIST] = "bag{}",
    };
    return words[type_of(value)] ? words[type_of(value)] : "bytearray";
}

static bool add_pig_type(Vm *vm, Buffer *text, Value value, int depth);

static bool add_pig_tuple(Vm *vm, Buffer *text, const List *fields, int depth) {
    bool ok = true;
    buffer_add_text(text, "tuple(");
    for (size_t i = 0; ok && i < fields->size; i++) {
        buffer_printf(text, "%sf%zu: ", i > 0 ? ", " : "", i + 1);
        ok = add_pig_type(vm, text, fields->items[i], depth);
    }
    buffer_add_byte(text, ')');
    return ok;
}

// The type of the values is given if all that are not NULL have the same.
static bool add_pig_map(Vm *vm, Buffer *text, const Map *map, int depth) {
    buffer_add_text(text, "map[");
    size_t start = text->size, end = start;
    FOR_ENTRIES (entry, map) {
        if (is_null(entry->value)) {
            continue;
        }
        if (!add_pig_type(vm, text, entry->value, depth)) {
            return false;
        }
        size_t size = text->size - end;
        if (end > start &&
            (size != end - start || memcmp(text->bytes + start, text->bytes + end, size) != 0)) {
            text->size = start;
            break;
        }
        text->size = end = start + size;
    }
    buffer_add_byte(text, ']');
    return true;
}

static bool add_pig_type(Vm *vm, Buffer *text, Value value, int depth) {
    if (type_of(value) != TYPE_LIST && !is_map(value)) {
        buffer_add_text(text, pig_word(value));
        return !text->failed;
    }
    return vm_may_descend(vm, depth) &&
           (is_map(value) ? add_pig_map(vm, text, value.map, depth + 1)
                          : add_pig_tuple(vm, text, value.list, depth + 1));
}

FUNCTION(pig_schema, "PIGSCHEMA", "... -> ... STRING",
         "The Pig schema of the stack as a tuple, the top first.") {
    OWNED_BUFFER Buffer text = {0};
    buffer_add_byte(&text, '(');
    for (size_t level = 1; level <= vm_depth(vm); level++) {
        if (level == 1) {
            buffer_add_text(&text, "top: ");
        } else {
            buffer_printf(&text, ", l%zu: ", level);
        }
        if (!add_pig_type(vm, &text, *(vm->top - level), 0)) {
            return false;
        }
    }
    buffer_add_byte(&text, ')');
    return push(vm, buffer_string(vm->heap, &text));
}
