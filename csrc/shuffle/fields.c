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

// A short word or a digit, as most fields of a mapper are, with its tab. False for anything else.
INLINE bool add_plain_field(Buffer *out, Value value, bool typed) {
    enum { MOST_SIZE = 2 * VECTOR_WIDTH };
    char *room = buffer_room(out, MOST_SIZE + 1);
    size_t size = 1;
    if (room && is_long(value) && (uint64_t)value.integer < 10) {
        *room = (char)('0' + value.integer);
    } else if (room && is_string(value) && is_ascii(value) &&
               (size = size_of(value)) <= MOST_SIZE) {
        uint64_t escaped = 0;
        for (size_t at = 0; at < MOST_SIZE; at += VECTOR_WIDTH) {
            const char *bytes = value.bytes + at;
            escaped |= (scan_controls(bytes) | scan_vector(bytes, '\\')) << at;
        }
        if (escaped % ((uint64_t)1 << size) != 0 ||
            (typed && !is_absent(spelled_scalar(text_of(value))))) {
            return false;
        }
        memcpy(room, value.bytes, MOST_SIZE);
    } else {
        return false;
    }
    room[size] = '\t';
    out->size += size + 1;
    return true;
}

// Each field is followed by a tab.
INLINE bool add_fields(Vm *vm, Buffer *out, Value value, bool typed, bool is_key) {
    bool spread = type_of(value) == TYPE_LIST && (!typed || (!is_key && value.list->size > 1));
    const Value *items = spread ? value.list->items : &value;
    for (size_t i = 0; i < (spread ? value.list->size : 1); i++) {
        if (LIKELY(add_plain_field(out, items[i], typed))) {
            continue;
        }
        if (!(typed ? add_typed_field(vm, out, items[i], is_key)
                    : buffer_add_tsv_field(vm, out, items[i]))) {
            return false;
        }
        buffer_add_byte(out, '\t');
    }
    return true;
}

bool batch_to_lines(Vm *vm, const Batch *batch, bool typed, Buffer *text, size_t *done) {
    enum { USUAL_LINE_SIZE = 24 };
    size_t count = batch_size(batch);
    buffer_room(text, count * USUAL_LINE_SIZE);
    for (size_t i = 0; i < count; i++) {
        Record record = batch_record(batch, i);
        size_t start = text->size;
        if (!add_fields(vm, text, record.key, typed, true) ||
            !add_fields(vm, text, record.value, typed, false)) {
            *done = i;
            return false;
        }
        text->size -= text->size > start; // the last tab
        buffer_add_byte(text, '\n');
    }
    *done = count;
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
