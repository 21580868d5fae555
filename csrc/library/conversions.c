// From one scalar type to another.
#include "library/library.h"
#include "value/digits.h"

// As Java's Long.decode: 0x, 0X and # start hexadecimal digits, and 0 starts octal ones.
static bool decode_long(Vm *vm, Value string, int64_t *number) {
    const char *text = string.bytes, *end = text + size_of(string);
    while (text < end && (unsigned char)*text <= ' ') {
        text++;
    }
    while (text < end && (unsigned char)end[-1] <= ' ') {
        end--;
    }
    OWNED_BUFFER Buffer digits = {0};
    buffer_add_byte(&digits, text < end && (*text == '-' || *text == '+') ? *text++ : '+');
    int radix = end - text < 2 || (*text != '0' && *text != '#') ? 10
                : *text == '#' || (text[1] | 0x20) == 'x'        ? 16
                                                                 : 8;
    text += radix == 10 ? 0 : radix == 16 && *text == '0' ? 2 : 1;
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

FUNCTION(text_to_double, "TODOUBLE", "text:STRING -> DOUBLE", "Reads a number.") {
    double number;
    if (!parse_plain_double(args[0].bytes, size_of(args[0]), &number) &&
        !parse_double(args[0].bytes, size_of(args[0]), &number)) {
        return fail(vm, "cannot read '%.*s' as a number", SHOWN(args[0]));
    }
    return push_double(vm, number);
}

FUNCTION(to_string, "TOSTRING", "value:SCALAR -> STRING", "Writes a number or boolean as text.") {
    OWNED_BUFFER Buffer text = {0};
    buffer_add_scalar(&text, args[0]);
    return push(vm, buffer_string(vm->heap, &text));
}
