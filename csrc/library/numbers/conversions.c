// From one scalar type to another.
#include "library/library.h"
#include "value/digits.h"
#include "value/text.h"

// As Java's Long.decode: 0x, 0X and # start hexadecimal digits, and 0 starts octal ones.
static bool decode_long(Vm *vm, Value string, int64_t *number) {
    const char *text = string.bytes;
    size_t size = size_of(string);
    trim_blanks(&text, &size);
    const char *end = text + size;
    LOCAL_BUFFER(digits);
    buffer_add_byte(&digits, text < end && (*text == '-' || *text == '+') ? *text++ : '+');
    int radix = 10;
    if (end - text >= 2 && (*text == '0' || *text == '#')) {
        bool has_x = *text == '0' && (text[1] | 0x20) == 'x';
        radix = has_x || *text == '#' ? 16 : 8;
        text += 1 + has_x;
    }
    buffer_add(&digits, text, (size_t)(end - text));
    if (digits.failed) {
        return false;
    }
    int64_t decimal;
    bool valid = parse_long(digits.bytes, digits.size, radix, number);
    if (radix == 8 && parse_long(digits.bytes, digits.size, 10, &decimal) &&
        (!valid || (vm->settings.strict && decimal != *number))) {
        return fail(vm,
                    "would read '%.*s' as octal, because it starts with 0: use TODOUBLE TOLONG, or "
                    "strip the zeros",
                    SHOWN(string));
    }
    return valid || fail(vm, "cannot read '%.*s' as a whole number", SHOWN(string));
}

FUNCTION(text_to_long, "TOLONG", "text:STRING -> LONG",
         "Reads a whole number: decimal, hexadecimal after 0x, or octal after 0.") {
    int64_t number;
    return (parse_plain_long(args[0].bytes, size_of(args[0]), &number) ||
            decode_long(vm, args[0], &number)) &&
           push_long(vm, number);
}

FUNCTION(number_to_long, "TOLONG", "value:NUMBER|BOOLEAN -> LONG",
         "Rounds towards 0, to the nearest LONG. NaN and false are 0, and true is 1.") {
    return require_fits_long(vm, args[0]) && push_long(vm, as_long(boolean_as_long(args[0])));
}

Numeral numeral_of(Value number) {
    Numeral numeral;
    Buffer text = {.bytes = numeral.text, .capacity = sizeof numeral.text};
    buffer_add_scalar(&text, number);
    numeral.text[text.size] = '\0';
    return numeral;
}

bool refuse_fraction(Vm *vm, Value number, const char *what) {
    return require_fits_long(vm, number) &&
           fail(vm, "would cut %s%s%s to %" PRId64 ": make it whole first, as with TOLONG or ROUND",
                what, *what ? " " : "", numeral_of(number).text, as_long(number));
}

bool number_as_long(Vm *vm, Value value, int64_t *whole) {
    Value number = vm_number(vm, value);
    *whole = as_long(number);
    return !is_absent(number) && require_whole(vm, number, "");
}

FUNCTION(bytes_to_long, "TOLONG", "bytes:BYTES -> LONG",
         "Reads up to eight bytes as a signed number, the highest first.") {
    size_t size = size_of(args[0]);
    if (size > 8) {
        return fail(vm, "needs at most 8 bytes, not %zu", size);
    }
    int64_t word = (int64_t)__builtin_bswap64(load64(args[0].bytes));
    return push_long(vm, size > 0 ? word >> (64 - 8 * size) : 0);
}

FUNCTION(number_to_double, "TODOUBLE", "value:NUMBER|BOOLEAN -> DOUBLE",
         "The nearest DOUBLE. False is 0.0, and true is 1.0.") {
    return push_double(vm, as_double(boolean_as_long(args[0])));
}

// Java lets a number end in d or f, where data means days or degrees.
static bool has_type_suffix(Value numeral) {
    const char *text = numeral.bytes;
    size_t size = size_of(numeral);
    trim_blanks(&text, &size);
    return (text[size - 1] | 0x20) == 'd' || (text[size - 1] | 0x20) == 'f';
}

FUNCTION(text_to_double, "TODOUBLE", "text:STRING -> DOUBLE", "Reads a number.") {
    double number;
    if (!parse_plain_double(args[0].bytes, size_of(args[0]), &number) &&
        !parse_double(args[0].bytes, size_of(args[0]), &number)) {
        return fail(vm, "cannot read '%.*s' as a number", SHOWN(args[0]));
    }
    if (vm->settings.strict && has_type_suffix(args[0])) {
        return fail(vm, "would ignore the letter that ends '%.*s': cut it off, as with SUBSTRING",
                    SHOWN(args[0]));
    }
    return push_double(vm, number);
}

FUNCTION(number_to_boolean, "TOBOOLEAN", "value:NUMBER|BOOLEAN -> BOOLEAN",
         "Whether a number's whole part is other than 0.") {
    bool truth = as_long(boolean_as_long(args[0])) != 0;
    if (vm->settings.strict && !truth && is_double(args[0]) && args[0].real != 0) {
        return fail(vm, "would read %g as false: compare instead, as in 0 !=", args[0].real);
    }
    return push_boolean(vm, truth);
}

static bool spells_falsehood(Value string) {
    static const char *const words[] = {"false", "f", "no", "n", "off", "0", "0.0"};
    Text text = text_trimmed(text_of(string));
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_is_in_any_case(text, words[i])) {
            return true;
        }
    }
    return false;
}

bool require_no_falsehood(Vm *vm, Value string) {
    return !vm->settings.strict || !spells_falsehood(string) ||
           fail(vm,
                "would read '%.*s' as true, like any string that is not empty: compare instead, as "
                "in 'true' ==, or pass strict=False",
                SHOWN(string));
}

FUNCTION(text_to_boolean, "TOBOOLEAN", "text:STRING -> BOOLEAN",
         "Whether a string has any characters, so that even 'false' is true.") {
    return require_no_falsehood(vm, args[0]) && push_boolean(vm, size_of(args[0]) > 0);
}

FUNCTION(to_string, "TOSTRING", "value:SCALAR -> STRING", "Writes a number or boolean as text.") {
    if (is_string(args[0])) {
        return push(vm, share(args[0]));
    }
    LOCAL_BUFFER(text);
    buffer_add_scalar(&text, args[0]);
    return push(vm, buffer_ascii(vm->heap, &text));
}

static const int BINARY = 1, HEXADECIMAL = 4; // bits in a digit

FUNCTION_BODY(write_word) {
    int width = *(const int *)form->data;
    char digits[64], *end = digits;
    for (int shift = 64 - width; shift >= 0; shift -= width) {
        *end++ = "0123456789abcdef"[args[0].integer >> shift & ((1 << width) - 1)];
    }
    return push(vm, string_new(vm->heap, digits, (size_t)(end - digits)));
}
FAMILY_MEMBER(write_word, &BINARY, "TOBIN ->BIN", "number:LONG -> STRING",
              "The 64 binary digits of a LONG.")
FAMILY_MEMBER(write_word, &HEXADECIMAL, "TOHEX ->HEX", "number:LONG -> STRING",
              "The 16 hexadecimal digits of a LONG.")

// Unlike parse_long, it lets the digits fill the sign bit.
FUNCTION_BODY(read_word) {
    int width = *(const int *)form->data;
    const char *text = args[0].bytes;
    size_t size = size_of(args[0]), start = size > 0 && (text[0] == '-' || text[0] == '+');
    bool valid = start < size && size <= (size_t)(64 / width);
    uint64_t word = 0;
    for (size_t i = start; valid && i < size; i++) {
        valid = digit_value(text[i]) < 1 << width;
        word = word << width | (uint64_t)digit_value(text[i]);
    }
    if (!valid) {
        return fail(vm, "needs 1 to %d digits in base %d, not '%.*s'", 64 / width, 1 << width,
                    SHOWN(args[0]));
    }
    return push_long(vm, (int64_t)(text[0] == '-' ? -word : word));
}
FAMILY_MEMBER(read_word, &BINARY, "FROMBIN", "digits:STRING -> LONG",
              "Reads up to 64 binary digits.")
FAMILY_MEMBER(read_word, &HEXADECIMAL, "FROMHEX", "digits:STRING -> LONG",
              "Reads up to 16 hexadecimal digits.")
