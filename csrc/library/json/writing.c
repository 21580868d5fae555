#include "library/json/writing.h"

#include "library/interpreter/snapshot.h"
#include "series/series.h"
#include "value/codec.h"
#include "value/scan.h"
#include "value/text.h"

#include <math.h>

enum { BYTES_BETWEEN_POLLS = 1 << 20 };

typedef struct Writer {
    Vm *vm;
    Buffer *out;
    size_t start, depth;
    size_t next_check;   // the size of `out` at which to poll, or to find the limit passed
    size_t open_objects; // arrays do not indent
    JsonStyle style;
    bool whole; // what JSON has no form for is an error
} Writer;

// Punctuation. `count` is of the items or members that have been written.

static void start_line(Writer *writer) {
    buffer_printf(writer->out, "\n%*s", 2 * (int)writer->open_objects, "");
}

INLINE void start_item(Writer *writer, size_t count) {
    if (count > 0) {
        buffer_add_byte(writer->out, ',');
    }
    if (writer->style.pretty) {
        buffer_add_byte(writer->out, ' ');
    }
}

INLINE void close_array(Writer *writer) {
    start_item(writer, 0);
    buffer_add_byte(writer->out, ']');
}

static void open_object(Writer *writer) {
    buffer_add_byte(writer->out, '{');
    writer->open_objects++;
}

static void close_object(Writer *writer, size_t count) {
    writer->open_objects--;
    if (writer->style.pretty && count > 0) {
        start_line(writer);
    } else {
        start_item(writer, 0);
    }
    buffer_add_byte(writer->out, '}');
}

static void add_escape(Buffer *out, uint32_t unit) {
    static const char letters[128] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                      ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    static const char hex[] = "0123456789ABCDEF";
    if (unit < sizeof letters && letters[unit]) {
        buffer_add(out, (char[]){'\\', letters[unit]}, 2);
    } else {
        char escape[] = {
            '\\', 'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15], hex[unit & 15]};
        buffer_add(out, escape, sizeof escape);
    }
}

// BYTES are written as if they were Latin-1.
static void add_quoted_slowly(Buffer *out, Type type, const char *text, size_t size) {
    buffer_add_byte(out, '"');
    for (const char *end = text + size; text < end;) {
        const char *plain = text;
        while (text < end && (signed char)*text >= ' ' && *text != '"' && *text != '\\') {
            text++;
        }
        buffer_add(out, plain, (size_t)(text - plain));
        if (text < end) {
            uint32_t character = type == TYPE_BYTES ? (uint8_t)*text++ : utf8_next(&text);
            if (character > 0xFFFF) {
                add_escape(out, 0xD800 + ((character - 0x10000) >> 10));
                character = 0xDC00 + (character & 0x3FF);
            }
            add_escape(out, character);
        }
    }
    buffer_add_byte(out, '"');
}

// The text has READ_SLACK after it. Most has nothing to escape, and is tested as it is copied.
INLINE void add_quoted(Buffer *out, Type type, const char *text, size_t size) {
    char *room = buffer_room(out, size + 2 + VECTOR_WIDTH);
    if (UNLIKELY(!room)) {
        return;
    }
    for (size_t at = 0; at < size; at += VECTOR_WIDTH) {
        Lanes lanes = load_lanes(text + at);
        memcpy(room + 1 + at, &lanes, sizeof lanes);
        uint64_t unusual = lane_bits((lanes < ' ') | (lanes == '"') | (lanes == '\\'));
        if (UNLIKELY(unusual & first_bits(size - at))) {
            add_quoted_slowly(out, type, text, size);
            return;
        }
    }
    room[0] = room[size + 1] = '"';
    out->size += size + 2;
}

INLINE void start_member(Writer *writer, size_t count, Text name) {
    if (count > 0) {
        buffer_add_byte(writer->out, ',');
    }
    if (writer->style.pretty) {
        start_line(writer);
    }
    add_quoted(writer->out, TYPE_STRING, name.bytes, name.size);
    if (writer->style.pretty) {
        buffer_add_text(writer->out, " : ");
    } else {
        buffer_add_byte(writer->out, ':');
    }
}

INLINE void add_scalar(Writer *writer, Value value) {
    bool quoted = writer->style.quotes_nan && is_double(value) && !isfinite(value.real);
    if (quoted) {
        buffer_add_byte(writer->out, '"');
    }
    buffer_add_scalar(writer->out, value);
    if (quoted) {
        buffer_add_byte(writer->out, '"');
    }
}

static int64_t size_limit(const Vm *vm) { return MIN(vm->limits.json_size, MAX_STRING_SIZE); }

static void schedule_check(Writer *writer) {
    size_t past_limit = writer->start + (size_t)MAX(size_limit(writer->vm) + 1, 0);
    writer->next_check = MIN(writer->out->size + BYTES_BETWEEN_POLLS, past_limit);
}

// A list that holds another many times over can be far larger as text than it is in memory.
COLD static bool check_size(Writer *writer) {
    size_t size = writer->out->size - writer->start;
    int64_t limit = size_limit(writer->vm);
    if ((int64_t)size > limit) {
        return fail(writer->vm, "would write more than the limit of %" PRId64 " characters", limit);
    }
    schedule_check(writer);
    return vm_poll(writer->vm);
}

INLINE bool check_progress(Writer *writer) {
    return (LIKELY(writer->out->size < writer->next_check) || check_size(writer)) &&
           !writer->out->failed;
}

static bool write_by_type(Writer *writer, Value value);

INLINE bool write_value(Writer *writer, Value value) {
    if (UNLIKELY(writer->depth > MAX_NESTING)) {
        return fail(writer->vm, "finds a value that holds itself or is nested over %d deep",
                    MAX_NESTING);
    }
    bool ok = true;
    if (is_string(value)) {
        add_quoted(writer->out, TYPE_STRING, value.bytes, size_of(value));
    } else if (is_number(value) || is_boolean(value)) {
        add_scalar(writer, value);
    } else {
        writer->depth++;
        ok = write_by_type(writer, value);
        writer->depth--;
    }
    return ok && check_progress(writer);
}

// Takes a value that stands for one of a type that JSON lacks.
static bool write_stand_in(Writer *writer, Value value) {
    OWNED Value owned = value;
    return !is_absent(owned) && write_value(writer, owned);
}

// The STRING that stands for a key of another type.
static Value key_as_text(Vm *vm, Value key) {
    if (!is_bytes(key)) {
        return readable_text(vm, key);
    }
    LOCAL_BUFFER(text);
    buffer_add_encoded(&text, ENCODING_BASE64, key.bytes, size_of(key));
    return buffer_string(vm->heap, &text);
}

// A reader keeps only one of the members that share a name. `*renamed` is the SET of the names that
// the map's earlier keys were given, or ABSENT.
static bool require_new_name(Vm *vm, const Map *map, Value name, Value *renamed) {
    if (is_absent(*renamed) && is_absent(*renamed = set_new(vm->heap, 0))) {
        return false;
    }
    if (map_find(map, name) || map_find(renamed->map, name)) {
        return fail(vm,
                    "would write two keys of a map as '%.*s', since JSON has only text for keys: "
                    "give the keys one type, as with TOSTRING",
                    SHOWN(name));
    }
    return set_add(renamed->map, share(name));
}

static bool write_map(Writer *writer, const Map *map) {
    Vm *vm = writer->vm;
    open_object(writer);
    size_t count = 0;
    OWNED Value renamed = ABSENT;
    FOR_ENTRIES (entry, map) {
        OWNED Value name = is_string(entry->key) ? share(entry->key) : key_as_text(vm, entry->key);
        if (is_absent(name) || (!is_string(entry->key) && vm->settings.strict &&
                                !require_new_name(vm, map, name, &renamed))) {
            return false;
        }
        start_member(writer, count++, text_of(name));
        if (!write_value(writer, entry->value)) {
            return false;
        }
    }
    close_object(writer, count);
    return true;
}

static bool write_set(Writer *writer, const Map *set) {
    buffer_add_byte(writer->out, '[');
    size_t count = 0;
    FOR_ENTRIES (entry, set) {
        start_item(writer, count++);
        if (!write_value(writer, entry->key)) {
            return false;
        }
    }
    close_array(writer);
    return true;
}

static bool write_list(Writer *writer, const List *list) {
    buffer_add_byte(writer->out, '[');
    for (size_t i = 0; i < list->size; i++) {
        start_item(writer, i);
        if (!write_value(writer, list->items[i])) {
            return false;
        }
    }
    close_array(writer);
    return true;
}

// [ tick latitude longitude elevation value ], without what the point lacks.
static void add_point(Writer *writer, const Series *series, size_t index) {
    Buffer *out = writer->out;
    buffer_add_byte(out, '[');
    start_item(writer, 0);
    buffer_add_long(out, series->ticks[index]);
    start_item(writer, 1);
    if (series_location(series, index) != NO_LOCATION) {
        Coordinates place = location_coordinates(series->locations[index]);
        buffer_add_double(out, place.latitude);
        start_item(writer, 1);
        buffer_add_double(out, place.longitude);
        start_item(writer, 1);
    }
    if (series_elevation(series, index) != NO_ELEVATION) {
        buffer_add_long(out, series->elevations[index]);
        start_item(writer, 1);
    }
    Type type = series_type_at(series, index);
    if (type == TYPE_STRING || type == TYPE_BYTES) {
        Text text = series_text(series, index);
        add_quoted(out, type, text.bytes, text.size);
    } else {
        add_scalar(writer, series_value(series, index));
    }
    close_array(writer);
}

static bool write_series(Writer *writer, const Series *series) {
    const struct {
        char name[VECTOR_WIDTH]; // which is read whole
        Value value;
    } fields[] = {
        {"c", series->name},   {"l", series->labels}, {"a", series->attributes},
        {"la", long_value(0)}, // only a server knows the last activity
        {"v", ABSENT},
    };
    open_object(writer);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        start_member(writer, i, (Text){fields[i].name, strlen(fields[i].name)});
        if (!is_absent(fields[i].value) && !write_value(writer, fields[i].value)) {
            return false;
        }
    }
    buffer_add_byte(writer->out, '[');
    for (size_t i = 0; i < series->size; i++) {
        start_item(writer, i);
        add_point(writer, series, i);
        if (!check_progress(writer)) {
            return false;
        }
    }
    close_array(writer);
    close_object(writer, COUNT_OF(fields));
    return true;
}

static bool write_decimal(Writer *writer, Value value) {
    OWNED Value text = vm_convert(writer->vm, "TOSTRING", value);
    if (is_string(text)) {
        buffer_add_string(writer->out, text);
    }
    return is_string(text);
}

static bool write_by_type(Writer *writer, Value value) {
    switch (type_of(value)) {
    case TYPE_BYTES:
        add_quoted(writer->out, TYPE_BYTES, value.bytes, size_of(value));
        return true;
    case TYPE_LIST:
    case TYPE_VLIST:
        return write_list(writer, value.list);
    case TYPE_MAP:
        return write_map(writer, value.map);
    case TYPE_SET:
        return write_set(writer, value.map);
    case TYPE_GTS:
    case TYPE_ENCODER:
        return write_series(writer, value.series);
    case TYPE_BIGDECIMAL:
        return write_decimal(writer, value);
    case TYPE_COUNTER:
        return write_stand_in(writer, vm_convert(writer->vm, "COUNTERVALUE", value));
    case TYPE_VECTOR:
        return write_stand_in(writer, vm_convert(writer->vm, "VEC->", value));
    case TYPE_MATRIX:
        return write_stand_in(writer, vm_convert(writer->vm, "MAT->", value));
    case TYPE_MACRO:
    case TYPE_FUNCTION:
    case TYPE_AGGREGATOR:
    case TYPE_OPERATOR:
    case TYPE_FILTER:
    case TYPE_FILLER:
        return write_stand_in(writer, readable_text(writer->vm, value));
    default:
        buffer_add_text(writer->out, "null");
        return is_null(value) || !writer->whole ||
               fail(writer->vm, "cannot take a %s, which JSON has no form for",
                    misfit(writer->vm, value));
    }
}

static bool add_json(Vm *vm, Buffer *buffer, Value value, JsonStyle style, bool whole) {
    Writer writer = {vm, buffer, .start = buffer->size, .style = style, .whole = whole};
    schedule_check(&writer);
    return write_value(&writer, value);
}

bool buffer_add_json(Vm *vm, Buffer *buffer, Value value) {
    return add_json(vm, buffer, value, vm->json_style, vm->settings.strict);
}

bool buffer_add_whole_json(Vm *vm, Buffer *buffer, Value value) {
    return add_json(vm, buffer, value, (JsonStyle){0}, true);
}

MACRO_RUNNING_FUNCTION(to_json, "->JSON", "value -> STRING",
                       "Writes a value as JSON. What JSON has no form for becomes null.") {
    LOCAL_BUFFER(text);
    return buffer_add_json(vm, &text, args[0]) && push(vm, buffer_string(vm->heap, &text));
}

static const bool ON = true, OFF = false;

FUNCTION_BODY(set_quoting) {
    vm->json_style.quotes_nan = *(const bool *)form->data;
    return true;
}
DECLARE_FORM(set_quoting, &ON, REACH_STATE, "JSONSTRICT", "->",
             "Has ->JSON and a reply put NaN and the infinities in quotes, as JSON needs.")
DECLARE_FORM(set_quoting, &OFF, REACH_STATE, "JSONLOOSE", "->", "Undoes JSONSTRICT.")

FUNCTION_BODY(set_layout) {
    vm->json_style.pretty = *(const bool *)form->data;
    return true;
}
DECLARE_FORM(set_layout, &ON, REACH_STATE, "JSONPRETTY", "->",
             "Has ->JSON and a reply give each member of an object a line.")
DECLARE_FORM(set_layout, &OFF, REACH_STATE, "JSONCOMPACT", "->", "Undoes JSONPRETTY.")
