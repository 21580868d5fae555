#include "value/number.h"

#include <inttypes.h>
#include <stdio.h>

bool parse_long(const char *text, size_t size, int radix, int64_t *number) {
    bool negative = size > 0 && text[0] == '-';
    size_t start = size > 0 && (negative || text[0] == '+');
    uint64_t magnitude = 0;
    for (size_t i = start; i < size; i++) {
        int letter = text[i] | 0x20;
        int digit = text[i] >= '0' && text[i] <= '9' ? text[i] - '0'
                    : letter >= 'a' && letter <= 'z' ? letter - 'a' + 10
                                                     : radix;
        if (digit >= radix || __builtin_mul_overflow(magnitude, radix, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude)) {
            return false;
        }
    }
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return start < size && magnitude <= (uint64_t)INT64_MAX + negative;
}

bool parse_double(const char *text, size_t size, double *number) {
    OWNED_BUFFER Buffer copy = {0};
    buffer_add(&copy, text, size);
    buffer_add_byte(&copy, 0);
    char *end = NULL;
    *number = copy.failed ? 0 : strtod(copy.bytes, &end);
    return size > 0 && end == copy.bytes + size;
}

void buffer_add_long(Buffer *buffer, int64_t number) { buffer_printf(buffer, "%" PRId64, number); }

void buffer_add_double(Buffer *buffer, double number) {
    buffer_printf(buffer, number == floor(number) ? "%.1f" : "%.15g", number);
}

void buffer_add_scalar(Buffer *buffer, Value scalar) {
    if (is_string(scalar)) {
        buffer_add_string(buffer, scalar);
    } else if (is_long(scalar)) {
        buffer_add_long(buffer, scalar.integer);
    } else if (is_double(scalar)) {
        buffer_add_double(buffer, scalar.real);
    } else {
        buffer_add_text(buffer, scalar.integer ? "true" : "false");
    }
}
