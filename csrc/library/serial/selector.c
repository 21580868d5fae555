#include "library/serial/selector.h"

#include "series/canonical.h"
#include "value/codec.h"
#include "value/scan.h"
#include "value/scratch.h"

static Value unescape_after(Vm *vm, const char *prefix, Text text) {
    if (!*prefix && !memchr(text.bytes, '%', text.size)) {
        return string_new(vm->heap, text.bytes, text.size);
    }
    LOCAL_BUFFER(bytes);
    buffer_add_text(&bytes, prefix);
    if (!buffer_add_percent_decoded(&bytes, text.bytes, text.size)) {
        vm_record_error(vm, "needs two hexadecimal digits after each %% in '%.*s'",
                        SHOWN_TEXT(text));
        return ABSENT;
    }
    return bytes.failed ? ABSENT : string_decode(vm->heap, bytes.bytes, bytes.size);
}

Value parse_escaped(Vm *vm, Text text) { return unescape_after(vm, "", text); }

static bool add_label(Vm *vm, Map *labels, Text text, bool conditions) {
    Text key;
    bool exact = text_cut(&text, '=', &key);
    if (!exact && !(conditions && text_cut(&text, '~', &key))) {
        return fail(vm, "needs labels of the form name=value%s, not '%.*s'",
                    conditions ? " or name~regex" : "", SHOWN_TEXT(text));
    }
    Value name = parse_escaped(vm, key);
    const char *sign = !conditions ? "" : exact ? "=" : "~";
    return !is_absent(name) && map_put(labels, name, unescape_after(vm, sign, text));
}

Value parse_labels(Vm *vm, Text text, bool conditions) {
    OWNED Value labels = map_new(vm->heap, text.size > 0 ? 4 : 0);
    while (!is_absent(labels) && text.size > 0) {
        Text label = text_trimmed(text_next(&text, ','));
        if (label.size > 0 && !add_label(vm, labels.map, label, conditions)) {
            return ABSENT;
        }
    }
    return take(&labels);
}

bool selector_parse(Vm *vm, Value text, Selector *selector) {
    Text rest = text_of(text), name;
    if (!text_cut(&rest, '{', &name) || name.size == 0 || rest.size == 0 ||
        rest.bytes[--rest.size] != '}') {
        return fail(vm, "needs a selector such as 'name{label=value}', not '%.*s'", SHOWN(text));
    }
    // Any other braces belong to a regular expression.
    Text attributes = rest, labels = rest;
    bool has_attributes = text_cut(&attributes, '}', &labels) && text_skip(&attributes, "{");
    return !is_absent(selector->name = parse_escaped(vm, name)) &&
           !is_absent(selector->labels = parse_labels(vm, has_attributes ? labels : rest, true)) &&
           (!has_attributes ||
            !is_absent(selector->attributes = parse_labels(vm, attributes, true)));
}

// Most names are short and need no escape, which one vector tells.
INLINE void add_escaped(Buffer *buffer, Value text) {
    Lanes lanes = load_lanes(text.bytes);
    uint64_t plain =
        lane_bits(lanes_between(lanes | 0x20, 'a', 'z') | lanes_between(lanes, '0', '9') |
                  lanes_between(lanes, '-', '.') | (lanes == '_'));
    char *room = first_bits(size_of(text)) & ~plain ? NULL : buffer_room(buffer, VECTOR_WIDTH);
    if (room) {
        memcpy(room, &lanes, sizeof lanes);
        buffer->size += size_of(text);
    } else {
        buffer_add_percent_encoded(buffer, text.bytes, size_of(text));
    }
}

// `empty` is what stands between a key and an empty value.
static void add_labels(Buffer *buffer, const Map *labels, const char *empty) {
    SCRATCH_ARRAY(Entry, entries, labels->size);
    if (!entries) {
        buffer->failed = true;
        return;
    }
    sort_labels_into(labels, entries);
    buffer_add_byte(buffer, '{');
    for (size_t i = 0; i < labels->size; i++) {
        if (i > 0) {
            buffer_add_byte(buffer, ',');
        }
        add_escaped(buffer, entries[i].key);
        if (size_of(entries[i].value) > 0) {
            buffer_add_byte(buffer, '=');
        } else {
            buffer_add_text(buffer, empty);
        }
        add_escaped(buffer, entries[i].value);
    }
    buffer_add_byte(buffer, '}');
}

void buffer_add_labels(Buffer *buffer, const Map *labels) { add_labels(buffer, labels, "="); }

Value selector_of(Heap *heap, const Series *series) {
    LOCAL_BUFFER(text);
    Text name = text_of(series->name);
    if (name.size > 0 && (name.bytes[0] == '=' || name.bytes[0] == '~')) {
        buffer_add_byte(&text, '='); // or it would be taken for an operator
    }
    add_escaped(&text, series->name);
    add_labels(&text, series->labels.map, "~$");
    return buffer_string(heap, &text);
}
