#include "shuffle/fields.h"

#include "shuffle/pack.h"
#include "table/output/table.h"
#include "value/codec.h"
#include "value/scan.h"

static const char STRING_MARK[] = "\\S", PACKED_MARK[] = "\\P", NULL_FIELD[] = "\\N";

// Zeros in front make it a code, such as 007, and letters but for an exponent make it a word.
static Value spelled_number(Text text) {
    Text digits = text;
    text_skip(&digits, "-");
    if (digits.size == 0 || digit_value(digits.bytes[0]) >= 10 ||
        digit_value(digits.bytes[digits.size - 1]) >= 10 ||
        (digits.size > 1 && digits.bytes[0] == '0' && digits.bytes[1] != '.')) {
        return ABSENT;
    }
    int64_t integer;
    double real;
    if (parse_long(text.bytes, text.size, 10, &integer)) {
        return long_value(integer);
    }
    return memchr(text.bytes, '.', text.size) && parse_double(text.bytes, text.size, &real)
               ? double_value(real)
               : ABSENT;
}

// The number or BOOLEAN that a field with no mark stands for, or ABSENT if it is a STRING.
INLINE Value spelled_scalar(Text text) {
    switch (text.size > 0 ? text.bytes[0] : 0) {
    case 't':
        return text_is(text, "true") ? boolean_value(true) : ABSENT;
    case 'f':
        return text_is(text, "false") ? boolean_value(false) : ABSENT;
    case 'N':
        return text_is(text, "NaN") ? double_value(NAN) : ABSENT;
    case 'I':
        return text_is(text, "Infinity") ? double_value(INFINITY) : ABSENT;
    case '-':
        return text_is(text, "-Infinity") ? double_value(-INFINITY) : spelled_number(text);
    default:
        return text.size > 0 && digit_value(text.bytes[0]) < 10 ? spelled_number(text) : ABSENT;
    }
}

// Writing

static bool add_packed(Vm *vm, Buffer *out, Value value, bool as_key) {
    OWNED_BUFFER Buffer packed = {0};
    OWNED_PACKER Packer packer = {.vm = vm, .out = &packed};
    if (!(as_key ? pack_typed_key(vm, &packed, value) : pack(&packer, value))) {
        return blame_for_refusal(vm, as_key ? "a key" : "a value");
    }
    if (packed.size > MAX_LINE_SIZE) {
        return fail(vm, "cannot put more than %d MiB in a line", MAX_LINE_SIZE >> 20);
    }
    buffer_add_text(out, PACKED_MARK);
    buffer_add_encoded(out, ENCODING_BASE64, packed.bytes, packed.size);
    return true;
}

INLINE bool add_typed_field(Vm *vm, Buffer *out, Value value, bool as_key) {
    if (is_string(value) && (is_ascii(value) || !string_has_surrogates(value))) {
        // A reader would drop a byte order mark from its first line.
        Text text = text_of(value);
        if (!is_absent(spelled_scalar(text)) || text_skip(&text, "\xEF\xBB\xBF")) {
            buffer_add_text(out, STRING_MARK);
        }
    } else if (!is_number(value) && !is_boolean(value) && !is_null(value)) {
        return add_packed(vm, out, value, as_key);
    }
    return buffer_add_tsv_field(vm, out, value);
}

// A short word or a digit, as most fields of a mapper are. NULL for anything else.
enum { LONGEST_WORD = 2 * VECTOR_WIDTH };
INLINE char *write_word(char *out, Value value, bool typed) {
    if (is_long(value) && (uint64_t)value.integer < 10) {
        *out = (char)('0' + value.integer);
        return out + 1;
    }
    size_t size = size_of(value);
    if (!is_ascii(value) || size > LONGEST_WORD) {
        return NULL;
    }
    uint64_t escaped = (uint64_t)1 << LONGEST_WORD;
    for (size_t at = 0; at < LONGEST_WORD && (at == 0 || at < size); at += VECTOR_WIDTH) {
        Lanes lanes = load_lanes(value.bytes + at);
        escaped |= lane_bits((lanes < ' ') | (lanes == '\\')) << at;
        memcpy(out + at, &lanes, sizeof lanes);
    }
    bool is_word = (size_t)__builtin_ctzll(escaped) >= size &&
                   (!typed || is_absent(spelled_scalar(text_of(value))));
    return is_word ? out + size : NULL;
}

INLINE bool is_sure_field(Value value) {
    return is_string(value) ? is_ascii(value) || !string_has_surrogates(value)
                            : type_of(value) < TYPE_MARK;
}

typedef struct Style {
    bool typed;
    bool only_sure; // give up, and record no failure, at a field that could be refused
} Style;

// Each field is followed by a tab.
INLINE bool add_fields(Vm *vm, Buffer *out, Value value, Style style, bool is_key) {
    bool spread =
        type_of(value) == TYPE_LIST && (!style.typed || (!is_key && value.list->size > 1));
    const Value *items = spread ? value.list->items : &value;
    for (size_t i = 0; i < (spread ? value.list->size : 1); i++) {
        char *room = buffer_room(out, LONGEST_WORD),
             *end = room ? write_word(room, items[i], style.typed) : NULL;
        if (LIKELY(end)) {
            out->size += (size_t)(end - room);
        } else if ((style.only_sure && !is_sure_field(items[i])) ||
                   !(style.typed ? add_typed_field(vm, out, items[i], is_key)
                                 : buffer_add_tsv_field(vm, out, items[i]))) {
            return false;
        }
        buffer_add_byte(out, '\t');
    }
    return true;
}

NOINLINE static bool add_line(Vm *vm, Buffer *out, Value key, Value value, Style style) {
    size_t start = out->size;
    if (!add_fields(vm, out, key, style, true) || !add_fields(vm, out, value, style, false)) {
        return false;
    }
    out->size -= out->size > start; // the last tab
    buffer_add_byte(out, '\n');
    return true;
}

// False, with nothing added, unless the line is two words and there is room for it.
INLINE bool add_two_words(Buffer *out, Value key, Value value, bool typed) {
    bool has_room = out->capacity - out->size > 2 * (size_t)(LONGEST_WORD + 1);
    char *tab = has_room ? write_word(out->bytes + out->size, key, typed) : NULL;
    char *end = tab ? write_word(tab + 1, value, typed) : NULL;
    if (end) {
        *tab = '\t';
        *end = '\n';
        out->size = (size_t)(end + 1 - out->bytes);
    }
    return end;
}

bool write_plain_line(Vm *vm, Buffer *lines, Value key, Value value) {
    return add_two_words(lines, key, value, false) ||
           add_line(vm, lines, key, value, (Style){.only_sure = true});
}

bool write_typed_line(Vm *vm, Buffer *lines, Value key, Value value) {
    return add_two_words(lines, key, value, true) ||
           add_line(vm, lines, key, value, (Style){.typed = true, .only_sure = true});
}

size_t written_size(const Batch *batch) {
    size_t size = 0;
    for (size_t i = 0; i < batch_size(batch); i++) {
        Record record = batch_record(batch, i);
        if (!is_same_mark(record.key, WRITTEN_LINES)) {
            return 0;
        }
        size += size_of(record.value);
    }
    return size;
}

bool batch_to_lines(Vm *vm, const Batch *batch, bool typed, Buffer *text, size_t *done) {
    for (*done = 0; *done < batch_size(batch); ++*done) {
        Record record = batch_record(batch, *done);
        if (is_same_mark(record.key, WRITTEN_LINES)) {
            buffer_add(text, record.value.bytes, size_of(record.value));
        } else if (!add_line(vm, text, record.key, record.value, (Style){.typed = typed})) {
            return false;
        }
    }
    return !text->failed;
}

// Reading

// A backslash that begins no escape stands for itself.
static Value unescaped(Heap *heap, Text text) {
    OWNED_BUFFER Buffer plain = {0};
    for (Text head; text_cut(&text, '\\', &head);) {
        buffer_add(&plain, head.bytes, head.size);
        int byte = text_skip(&text, "t")   ? '\t'
                   : text_skip(&text, "n") ? '\n'
                   : text_skip(&text, "r") ? '\r'
                                           : '\\';
        if (byte == '\\') {
            text_skip(&text, "\\");
        }
        buffer_add_byte(&plain, byte);
    }
    buffer_add(&plain, text.bytes, text.size);
    return buffer_string(heap, &plain);
}

static Value read_packed(Vm *vm, Text text) {
    OWNED_BUFFER Buffer packed = {0};
    bool decoded = buffer_add_decoded(&packed, ENCODING_BASE64, text.bytes, text.size);
    if (!buffer_room(&packed, READ_SLACK) || packed.failed) {
        return ABSENT;
    }
    return unpack_all(vm, (Text){packed.bytes, decoded ? packed.size : 0});
}

Value field_read(Vm *vm, Text field) {
    Value scalar = spelled_scalar(field);
    if (!is_absent(scalar)) {
        return scalar;
    }
    if (!memchr(field.bytes, '\\', field.size)) {
        return string_new(vm->heap, field.bytes, field.size);
    }
    if (text_is(field, NULL_FIELD)) {
        return NULL_VALUE;
    }
    if (text_skip(&field, PACKED_MARK)) {
        return read_packed(vm, field);
    }
    text_skip(&field, STRING_MARK);
    return unescaped(vm->heap, field);
}

Value fields_read(Vm *vm, Text fields) {
    Text field;
    if (!text_cut(&fields, '\t', &field)) {
        return field_read(vm, fields);
    }
    OWNED Value list = list_new(vm->heap, 2);
    do {
        if (is_absent(list) || !list_push(list.list, field_read(vm, field))) {
            return ABSENT;
        }
    } while (text_cut(&fields, '\t', &field));
    return list_push(list.list, field_read(vm, fields)) ? take(&list) : ABSENT;
}
