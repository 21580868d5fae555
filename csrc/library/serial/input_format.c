#include "library/serial/input_format.h"

#include "library/serial/packing.h"
#include "library/serial/selector.h"
#include "library/serial/wrapper.h"
#include "library/series/strict.h"
#include "series/quaternion.h"
#include "time/clock.h"
#include "value/codec.h"
#include "value/digits.h"
#include "value/scan.h"

#include <strings.h>

// As text_cut, but with no call: fields are short, and the text has READ_SLACK after it.
INLINE bool cut(Text *text, char separator, Text *head) {
    for (size_t at = 0; at < text->size; at += VECTOR_WIDTH) {
        uint64_t found = scan_vector(text->bytes + at, separator);
        if (found && (at += (size_t)__builtin_ctzll(found)) < text->size) {
            *head = (Text){text->bytes, at};
            *text = text_after(*text, at + 1);
            return true;
        }
    }
    return false;
}

// Gives what precedes the first CR or LF, or else all, and moves past that.
INLINE Text next_line(Text *text) {
    size_t at = 0;
    uint64_t found = 0;
    while (at < text->size && !(found = scan_all_either(text->bytes + at, '\n', '\r'))) {
        at += SCAN_WIDTH;
    }
    Text line = {text->bytes,
                 found ? MIN(at + (size_t)__builtin_ctzll(found), text->size) : text->size};
    *text = text_after(*text, MIN(line.size + 1, text->size));
    return line;
}

// The `read_` functions return false, with no message, on text that is not what they read.

static bool read_long(Text text, int64_t *number) {
    return parse_plain_long(text.bytes, text.size, number) ||
           parse_long(text.bytes, text.size, 10, number);
}

// Numbers with colons between them.
static bool read_doubles(Text text, double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Text field = text;
        if ((i + 1 < count && !cut(&text, ':', &field)) ||
            !(parse_plain_double(field.bytes, field.size, &numbers[i]) ||
              parse_double(field.bytes, field.size, &numbers[i]))) {
            return false;
        }
    }
    return true;
}

static bool read_coordinates(Text text, int64_t *location, Coordinates *given) {
    double degrees[2];
    if (!read_doubles(text, degrees, 2)) {
        return false;
    }
    *given = (Coordinates){degrees[0], degrees[1]};
    *location = location_of(degrees[0], degrees[1]);
    return true;
}

// Nothing, latitude:longitude, or an HHCode. Only the second sets `*given`.
static bool read_location(Text text, int64_t *location, Coordinates *given) {
    return text.size == 0 || read_coordinates(text, location, given) || read_long(text, location);
}

static bool read_elevation(Text text, int64_t *elevation) {
    return text.size == 0 || read_long(text, elevation);
}

static bool read_quaternion(Text text, int64_t *packed) {
    double parts[4];
    bool valid = read_doubles(text, parts, 4);
    for (size_t i = 0; valid && i < 4; i++) {
        valid = isfinite(parts[i]);
    }
    *packed = valid ? quaternion_pack(parts) : 0;
    return valid;
}

static bool is_word(Text text, const char *word) {
    return (text.size == 1 || text.size == strlen(word)) &&
           strncasecmp(text.bytes, word, text.size) == 0;
}

INLINE bool has_only(Text text, const char *others) {
    for (size_t i = 0; i < text.size; i++) {
        if (digit_value(text.bytes[i]) > 9 && (!text.bytes[i] || !strchr(others, text.bytes[i]))) {
            return false;
        }
    }
    return true;
}

static bool read_scalar(Text text, Value *value) {
    *value = long_value(0);
    if (word_find(load64(text.bytes), '.') < MIN(text.size, 8) &&
        parse_plain_double(text.bytes, text.size, &value->real)) {
        value->tag = TYPE_DOUBLE;
        return true;
    }
    if (parse_plain_long(text.bytes, text.size, &value->integer)) {
        return true;
    }
    if (has_only(text, "+-")) {
        return read_long(text, &value->integer);
    }
    if (is_word(text, "true") || is_word(text, "false")) {
        *value = boolean_value(is_word(text, "true"));
        return true;
    }
    if (text_skip(&text, "HH:")) {
        return read_coordinates(text, &value->integer, &(Coordinates){0});
    }
    if (text_skip(&text, "Q:")) {
        return read_quaternion(text, &value->integer);
    }
    *value = double_value(0);
    return parse_double(text.bytes, text.size, &value->real);
}

// Values

static Value parse_value(Vm *vm, Text text, int depth);

INLINE bool append_parsed(Vm *vm, Series *series, Point point, Text text, int depth) {
    enum { MOST_DECIMAL_SIZE = 15 };
    // Only a number starts with a digit.
    OWNED Value value = ABSENT;
    if (text.size == 0 || digit_value(text.bytes[0]) > 9 || !read_scalar(text, &value)) {
        value = parse_value(vm, text, depth);
    }
    point.value.tag = value.tag;
    point.value.integer = value.integer;
    if (is_absent(value) || !append_point(vm, series, point)) {
        return false;
    }
    if (series->types && text.size <= MOST_DECIMAL_SIZE && has_only(text, "+-.")) {
        series_mark_decimal(series, series->size - 1);
    }
    return true;
}

// The size of a bracketed list at the start of `text`, or of all if that is not closed.
static size_t bracketed_size(Text text) {
    size_t size = 0;
    for (int64_t open = 0; size < text.size && (size == 0 || open > 0); size++) {
        open += (text.bytes[size] == '[') - (text.bytes[size] == ']');
    }
    return size;
}

// Takes one of `value`, `tick/value`, `tick/location/value` or `tick/location/elevation/value`.
static bool parse_element(Vm *vm, Series *encoder, Text *rest, int depth) {
    Text after = *rest, token = text_next(&after, ' '), value = token, field;
    Point point = {0, NO_LOCATION, NO_ELEVATION, ABSENT};
    Coordinates degrees = {0};
    for (size_t i = 0;
         i < 3 && value.size > 0 && value.bytes[0] != '[' && text_cut(&value, '/', &field); i++) {
        if (!(i == 0   ? read_long(field, &point.tick)
              : i == 1 ? read_location(field, &point.location, &degrees)
                       : read_elevation(field, &point.elevation))) {
            return fail(vm, "needs tick/location/elevation/value or a shorter form, not '%.*s'",
                        SHOWN_TEXT(token));
        }
    }
    if (value.size > 0 && value.bytes[0] == '[') {
        Text nested = text_after(*rest, token.size - value.size);
        value.size = bracketed_size(nested);
        after = text_after(nested, value.size);
    }
    *rest = after;
    return require_location(vm, degrees) && append_parsed(vm, encoder, point, value, depth + 1);
}

// `text` follows the opening bracket.
static Value parse_multivalue(Vm *vm, Text text, int depth) {
    unsigned options = WRAP_NO_COUNT | (text_skip(&text, "!") ? 0 : WRAP_GZIP);
    if (depth > MAX_NESTING || text.size == 0 || text.bytes[--text.size] != ']') {
        vm_record_error(vm, "needs multivalues that end in ] and nest at most %d deep",
                        MAX_NESTING);
        return ABSENT;
    }
    OWNED Value encoder = series_new(vm->heap, TYPE_ENCODER);
    bool ok = !is_absent(encoder);
    while (ok && text.size > 0) {
        ok = text_skip(&text, " ") || parse_element(vm, encoder.series, &text, depth);
    }
    return ok ? wrapper_new(vm, encoder.series, options) : ABSENT;
}

static Value parse_encoded(Vm *vm, Encoding encoding, Text text) {
    OWNED_BUFFER Buffer bytes = {0};
    if (!buffer_add_decoded(&bytes, encoding, text.bytes, text.size)) {
        vm_record_error(vm, "needs %s, not '%.*s'", encoding_name(encoding), SHOWN_TEXT(text));
        return ABSENT;
    }
    return buffer_bytes(vm->heap, &bytes);
}

// Either alphabet will do.
static Value parse_base64(Vm *vm, Text text) {
    bool for_url = memchr(text.bytes, '-', text.size) || memchr(text.bytes, '_', text.size);
    return parse_encoded(vm, for_url ? ENCODING_BASE64_URL : ENCODING_BASE64, text);
}

static Value parse_value(Vm *vm, Text text, int depth) {
    bool quoted = text.size >= 2 && (text.bytes[0] == '\'' || text.bytes[0] == '"');
    if (quoted && text.bytes[text.size - 1] == text.bytes[0]) {
        return parse_escaped(vm, (Text){text.bytes + 1, text.size - 2});
    }
    if (text_skip(&text, "[")) {
        return parse_multivalue(vm, text, depth);
    }
    if (text_skip(&text, "b64:")) {
        return parse_base64(vm, text);
    }
    if (text_skip(&text, "hex:")) {
        return parse_encoded(vm, ENCODING_HEX, text);
    }
    Value value;
    if (!read_scalar(text, &value)) {
        vm_record_error(vm, "needs a number, T, F or a quoted string as a value, not '%.*s'",
                        SHOWN_TEXT(text));
        return ABSENT;
    }
    return value;
}

Value parse_point_value(Vm *vm, Text text) { return parse_value(vm, text, 0); }

// Lines

typedef struct Parser {
    Vm *vm;
    List *all;
    // If lines are gathered in encoders: those, by spelling and by [ name labels ]. Or else NULL.
    Map *by_heading;
    Series *series;   // that of the latest line, or NULL
    Text heading;     // its name and labels, as that spelt them
    Text tsv_heading; // the latest comment that could be one, until a row takes it
    bool is_raw;
} Parser;

// Nothing is now, and T starts a time from now.
static bool read_tick(const Vm *vm, Text text, int64_t *tick) {
    if (text.size > 0 && text.bytes[0] != 'T') {
        return read_long(text, tick);
    }
    int64_t offset = 0;
    bool valid = !text_skip(&text, "T") || read_long(text, &offset);
    *tick = clock_now(vm->settings.ticks_per_second) + offset;
    return valid;
}

static bool is_named(const Series *series, Value name, Value labels) {
    return string_equal(name, series->name) && values_equal(labels, series->labels);
}

static bool start_series(Parser *parser, Value name, Value labels) {
    Type type = parser->by_heading ? TYPE_ENCODER : TYPE_GTS;
    Value series = series_named(parser->vm->heap, type, name, labels);
    parser->series = series.series;
    return list_push(parser->all, series);
}

// Every spelling of a name and labels leads to one encoder, so its points stay in the lines' order.
static bool gather_series(Parser *parser, Value name, Value labels) {
    OWNED Value identity = list_of(parser->vm->heap, (Value[]){name, labels}, 2);
    const Value *known = is_absent(identity) ? NULL : map_find(parser->by_heading, identity);
    if (known) {
        parser->series = known->series;
        return true;
    }
    return start_series(parser, name, labels) &&
           map_put(parser->by_heading, take(&identity), share(object_value(parser->series)));
}

// A LIST of a name and labels, from text that has `separator` between them.
static Value read_identity(Vm *vm, Text heading, char separator) {
    OWNED Value name = parse_escaped(vm, text_next(&heading, separator));
    OWNED Value labels = is_absent(name) ? ABSENT : parse_labels(vm, heading, false);
    return list_of(vm->heap, (Value[]){name, labels}, 2);
}

static Value read_braced_identity(Vm *vm, Value heading) {
    return read_identity(vm, text_of(heading), '{');
}

// `heading` is the name and the labels, with `separator` between them.
static bool choose_series(Parser *parser, Text heading, char separator) {
    enum { MOST_CACHED = 1 << 14 };
    if (parser->series && text_equal(heading, parser->heading)) {
        return true;
    }
    parser->heading = heading;
    Value key = string_view(heading.bytes, heading.size, false);
    const Value *known = parser->by_heading ? map_find(parser->by_heading, key) : NULL;
    if (known) {
        parser->series = known->series;
        return true;
    }
    // A job calls PARSE on each line, and the same series come round again.
    OWNED Value identity = parser->by_heading
                               ? read_identity(parser->vm, heading, separator)
                               : vm_cached(parser->vm, key, read_braced_identity, MOST_CACHED);
    if (is_absent(identity)) {
        return false;
    }
    Value name = identity.list->items[0], labels = identity.list->items[1];
    if (!parser->by_heading) {
        return (parser->series && is_named(parser->series, name, labels)) ||
               start_series(parser, name, labels);
    }
    return gather_series(parser, name, labels) &&
           map_put(parser->by_heading, key, share(object_value(parser->series)));
}

static bool set_attributes(Parser *parser, Text text) {
    Value map = parse_labels(parser->vm, text, false);
    if (!is_absent(map)) {
        assign(&parser->series->attributes, map);
    }
    return !is_absent(map);
}

// Takes `name{labels}` and any `{attributes}` from a line that has them.
static bool parse_heading(Parser *parser, Text *line) {
    Text rest = *line, name, labels, attributes;
    if (!cut(&rest, '{', &name)) {
        return true;
    }
    bool closed = cut(&rest, '}', &labels), attributed = closed && text_skip(&rest, "{");
    if (!closed || (attributed && !cut(&rest, '}', &attributes))) {
        return fail(parser->vm, "needs a } after the labels or attributes in '%.*s'",
                    SHOWN_TEXT(*line));
    }
    *line = text_trimmed(rest);
    return choose_series(parser, (Text){name.bytes, name.size + 1 + labels.size}, '{') &&
           (!attributed || set_attributes(parser, attributes));
}

static bool is_opb64(Text text) {
    for (size_t i = 0; i < text.size; i++) {
        if (digit_value(text.bytes[i]) >= 36 && text.bytes[i] != '.' && text.bytes[i] != '_') {
            return false;
        }
    }
    return text.size > 0;
}

// A few of the shortest runs of points would pass for a number, as `8.` does.
static bool is_raw_points(const Parser *parser, Text text) {
    Value scalar;
    return parser->by_heading && is_opb64(text) && (parser->is_raw || !read_scalar(text, &scalar));
}

// A server that does not know the count gives 0.
static bool append_raw_points(Parser *parser, Text text, int64_t base, int64_t count) {
    size_t before = parser->series->size;
    OWNED Value packed = parse_encoded(parser->vm, ENCODING_OPB64, text);
    if (is_absent(packed)) {
        return false;
    }
    bool is_sound = unpack_points(parser->vm, parser->series, text_of(packed), base);
    if (!is_sound && parser->vm->failure.signal != SIGNAL_ERROR) {
        return false;
    }
    return (is_sound && (count == 0 || parser->series->size - before == (size_t)count)) ||
           fail(parser->vm, "needs a value, or %" PRId64 " points in the raw format, not '%.*s'",
                count, SHOWN_TEXT(text));
}

static bool parse_line(Parser *parser, Text line) {
    Vm *vm = parser->vm;
    Text rest = line, tick, location, elevation;
    Point point = {0, NO_LOCATION, NO_ELEVATION, ABSENT};
    Coordinates degrees = {0};
    bool continues = text_skip(&rest, "=");
    if (!cut(&rest, '/', &tick) || !cut(&rest, '/', &location) || !cut(&rest, ' ', &elevation) ||
        !read_tick(vm, tick, &point.tick) || !read_location(location, &point.location, &degrees) ||
        !read_elevation(elevation, &point.elevation)) {
        return fail(vm, "needs tick/latitude:longitude/elevation name{labels} value, not '%.*s'",
                    SHOWN_TEXT(line));
    }
    rest = text_trimmed(rest);
    if (!require_location(vm, degrees) || (!continues && !parse_heading(parser, &rest))) {
        return false;
    }
    if (!parser->series) {
        return fail(vm, "needs a name and {labels} on the first line, '%.*s'", SHOWN_TEXT(line));
    }
    if (elevation.size > 0 && location.size == 0 && !continues && is_raw_points(parser, rest)) {
        return append_raw_points(parser, rest, point.tick, point.elevation);
    }
    return append_parsed(vm, parser->series, point, rest, 0);
}

// The other lines of a dump

static bool has_any(Text text, const char *bytes) {
    while (*bytes && !memchr(text.bytes, *bytes, text.size)) {
        bytes++;
    }
    return *bytes;
}

static bool is_metadata(Text text) {
    return text.size > 2 && text.bytes[0] != '{' && text.bytes[text.size - 1] == '}' &&
           has_any(text, "{") && !has_any(text, " \t/\"");
}

LineKind kind_of_line(Text line) {
    enum { TSV_TABS = 4, FULLTSV_TABS = 7, LEAST_WRAPPER_SIZE = 7 };
    if (line.size == 0 || line.bytes[0] == '#') {
        return text_skip(&line, "# ") && is_metadata(line) ? LINE_TSV_HEADING : LINE_COMMENT;
    }
    if (has_any(line, " ")) { // which all the others escape
        return LINE_POINT;
    }
    size_t tabs = 0;
    for (size_t i = 0; i < line.size; i++) {
        tabs += line.bytes[i] == '\t';
    }
    if (tabs == TSV_TABS || tabs == FULLTSV_TABS) {
        return tabs == TSV_TABS ? LINE_TSV : LINE_FULLTSV;
    }
    // A wrapper starts with its metadata, its buckets or its points.
    if (line.size >= LEAST_WRAPPER_SIZE && has_any((Text){line.bytes, 1}, "68T") &&
        is_opb64(line)) {
        return LINE_WRAPPER;
    }
    return is_metadata(line) ? LINE_METADATA : LINE_POINT;
}

// The last five fields of a row.
static bool parse_tsv_point(Parser *parser, Text fields) {
    Text rest = fields, tick = text_next(&rest, '\t'), latitude = text_next(&rest, '\t');
    Text longitude = text_next(&rest, '\t'), elevation = text_next(&rest, '\t');
    Point point = {0, NO_LOCATION, NO_ELEVATION, ABSENT};
    double degrees[2] = {NAN, NAN};
    bool located = latitude.size + longitude.size > 0;
    if (!read_long(tick, &point.tick) || !read_elevation(elevation, &point.elevation) ||
        (located &&
         !(read_doubles(latitude, &degrees[0], 1) && read_doubles(longitude, &degrees[1], 1)))) {
        return fail(
            parser->vm,
            "needs a tick, latitude, longitude, elevation and value between tabs, not '%.*s'",
            SHOWN_TEXT(fields));
    }
    point.location = location_of(degrees[0], degrees[1]);
    return require_location(parser->vm, (Coordinates){degrees[0], degrees[1]}) &&
           append_parsed(parser->vm, parser->series, point, rest, 0);
}

static bool parse_tsv(Parser *parser, Text line) {
    if (!parse_heading(parser, &parser->tsv_heading)) {
        return false;
    }
    return parser->series
               ? parse_tsv_point(parser, line)
               : fail(parser->vm, "needs '# name{labels}' above the row '%.*s'", SHOWN_TEXT(line));
}

static bool parse_fulltsv(Parser *parser, Text line) {
    Text name = text_next(&line, '\t'), labels = text_next(&line, '\t');
    Text attributes = text_next(&line, '\t');
    return choose_series(parser, (Text){name.bytes, name.size + 1 + labels.size}, '\t') &&
           (attributes.size == 0 || set_attributes(parser, attributes)) &&
           parse_tsv_point(parser, line);
}

static bool parse_wrapper(Parser *parser, Text line) {
    OWNED Value bytes = parse_encoded(parser->vm, ENCODING_OPB64, line);
    OWNED Value opened = is_absent(bytes) ? ABSENT : wrapper_open(parser->vm, bytes, TYPE_ENCODER);
    parser->heading.size = 0;
    if (is_absent(opened) || !gather_series(parser, opened.series->name, opened.series->labels)) {
        return false;
    }
    if (opened.series->attributes.map->size > 0) {
        assign(&parser->series->attributes, share(opened.series->attributes));
    }
    return series_add_range(parser->series, opened.series, 0, opened.series->size);
}

// Replaces an encoder in the pack format: its name has a suffix, and its values are wrappers.
static bool unpack(Vm *vm, Value *encoder) {
    static const char suffix[] = ":packed";
    const Series *packed = encoder->series;
    size_t size = size_of(packed->name) - MIN(size_of(packed->name), strlen(suffix));
    Text ending = text_after(text_of(packed->name), size);
    bool is_packed = text_skip(&ending, suffix) && packed->size > 0;
    for (size_t i = 0; is_packed && i < packed->size; i++) {
        is_packed = series_type_at(packed, i) == TYPE_STRING &&
                    series_elevation(packed, i) != NO_ELEVATION &&
                    kind_of_line(series_text(packed, i)) == LINE_WRAPPER;
    }
    if (!is_packed) {
        return true;
    }
    OWNED Value plain = series_like(packed, TYPE_ENCODER);
    if (is_absent(plain)) {
        return false;
    }
    assign(&plain.series->name, string_new(vm->heap, packed->name.bytes, size));
    bool ok = !is_absent(plain.series->name);
    for (size_t i = 0; ok && i < packed->size; i++) {
        OWNED Value wrapper = series_value(packed, i);
        OWNED Value chunk = is_absent(wrapper) ? ABSENT : wrapper_open(vm, wrapper, TYPE_ENCODER);
        ok = !is_absent(chunk) &&
             series_add_range(plain.series, chunk.series, 0, chunk.series->size);
    }
    assign(encoder, take(&plain));
    return ok;
}

// A server that fails in the middle of a reply says so in a comment, with a form-encoded message.
static bool refuse_server_error(Vm *vm, Text comment) {
    Text message = comment;
    if (!text_skip(&message, "# ERROR: ")) {
        return true;
    }
    OWNED_BUFFER Buffer decoded = {0};
    if (buffer_add_percent_decoded(&decoded, message.bytes, message.size) && decoded.size > 0) {
        for (size_t i = 0; i < decoded.size; i++) {
            decoded.bytes[i] = decoded.bytes[i] == '+' ? ' ' : decoded.bytes[i];
        }
        message = text_next(&(Text){decoded.bytes, decoded.size}, '\n');
    }
    return fail(vm, "needs a whole dump, but the server broke off with '# ERROR: %.*s'",
                SHOWN_TEXT(message));
}

static bool take_line(Parser *parser, Text line) {
    if (!parser->by_heading) {
        return line.size == 0 || line.bytes[0] == '#' || parse_line(parser, line);
    }
    switch (kind_of_line(line)) {
    case LINE_COMMENT:
        return refuse_server_error(parser->vm, line);
    case LINE_TSV_HEADING:
        parser->tsv_heading = text_after(line, strlen("# "));
        return true;
    case LINE_TSV:
        return parse_tsv(parser, line);
    case LINE_FULLTSV:
        return parse_fulltsv(parser, line);
    case LINE_METADATA:
        return parse_heading(parser, &line) &&
               (line.size == 0 || fail(parser->vm,
                                       "needs nothing after name{labels}{attributes}, "
                                       "not '%.*s'",
                                       SHOWN_TEXT(line)));
    case LINE_WRAPPER:
        return parse_wrapper(parser, line);
    default:
        return parse_line(parser, line);
    }
}

static Value parse_lines(Vm *vm, Text text, Map *by_heading, bool is_raw) {
    OWNED Value all = list_new(vm->heap, 1);
    Parser parser = {.vm = vm,
                     .all = all.list,
                     .by_heading = by_heading,
                     .tsv_heading = {text.bytes, 0},
                     .is_raw = is_raw};
    while (!is_absent(all) && text.size > 0) {
        if (!take_line(&parser, text_trimmed(next_line(&text)))) {
            return ABSENT;
        }
    }
    return take(&all);
}

Value parse_series(Vm *vm, Text text) { return parse_lines(vm, text, NULL, false); }

Value parse_encoders(Vm *vm, Text text, bool is_raw) {
    OWNED Value by_heading = map_new(vm->heap, 0);
    OWNED Value all =
        is_absent(by_heading) ? ABSENT : parse_lines(vm, text, by_heading.map, is_raw);
    for (size_t i = 0; !is_absent(all) && !is_raw && i < all.list->size; i++) {
        if (!unpack(vm, &all.list->items[i])) {
            return ABSENT;
        }
    }
    return take(&all);
}

// Writing

static void add_point_value(Buffer *buffer, const Series *series, size_t index) {
    Type type = series_type_at(series, index);
    Cell cell = series->values[index];
    if (type == TYPE_BOOLEAN) {
        buffer_add_byte(buffer, cell.integer ? 'T' : 'F');
    } else if (type == TYPE_STRING) {
        Text text = series_text(series, index);
        buffer_add_byte(buffer, '\'');
        buffer_add_percent_encoded(buffer, text.bytes, text.size);
        buffer_add_byte(buffer, '\'');
    } else if (type == TYPE_BYTES) {
        Text text = series_text(series, index);
        buffer_add_text(buffer, "b64:");
        buffer_add_encoded(buffer, ENCODING_BASE64_URL, text.bytes, text.size);
        while (!buffer->failed && buffer->bytes[buffer->size - 1] == '=') {
            buffer->size--;
        }
    } else {
        buffer_add_scalar(buffer, (Value){.tag = type, .integer = cell.integer});
    }
}

static void add_time_and_place(Buffer *buffer, const Series *series, size_t index) {
    buffer_add_long(buffer, series->ticks[index]);
    buffer_add_byte(buffer, '/');
    if (series_location(series, index) != NO_LOCATION) {
        Coordinates place = location_coordinates(series->locations[index]);
        buffer_add_double(buffer, place.latitude);
        buffer_add_byte(buffer, ':');
        buffer_add_double(buffer, place.longitude);
    }
    buffer_add_byte(buffer, '/');
    if (series_elevation(series, index) != NO_ELEVATION) {
        buffer_add_long(buffer, series->elevations[index]);
    }
}

void buffer_add_heading(Buffer *buffer, const Series *series, SeriesStyle style) {
    buffer_add_percent_encoded(buffer, series->name.bytes, size_of(series->name));
    buffer_add_labels(buffer, series->labels.map);
    if (style == STYLE_TOSTRING || (style == STYLE_FILE && series->attributes.map->size > 0)) {
        buffer_add_labels(buffer, series->attributes.map);
    }
}

void buffer_add_points(Buffer *buffer, const Series *series, size_t start, size_t end,
                       SeriesStyle style) {
    for (size_t i = start; i < end && !buffer->failed; i++) {
        if (i > start) {
            buffer_add_byte(buffer, '=');
        }
        add_time_and_place(buffer, series, i);
        buffer_add_byte(buffer, ' ');
        if (i == start) {
            buffer_add_heading(buffer, series, style);
            buffer_add_byte(buffer, ' ');
        }
        add_point_value(buffer, series, i);
        // A server reads a short number as a decimal, which has no negative zero.
        if (style == STYLE_UPDATE && series->values[i].integer == INT64_MIN &&
            series_type_at(series, i) == TYPE_DOUBLE) {
            buffer_add_text(buffer, "E0");
        }
        buffer_add_text(buffer, style == STYLE_TOSTRING ? "\r\n" : "\n");
    }
}

void buffer_add_series(Buffer *buffer, const Series *series, SeriesStyle style) {
    buffer_add_points(buffer, series, 0, series->size, style);
}
