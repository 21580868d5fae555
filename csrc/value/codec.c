#include "value/codec.h"

#include "value/number.h"

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

typedef struct Alphabet {
    const char *name, *digits;
    unsigned width; // bits in a digit
    bool padded;
} Alphabet;

static const Alphabet alphabets[] = {
    [ENCODING_BINARY] = {"binary", "01", 1, false},
    [ENCODING_HEX] = {"hexadecimal", DIGITS "abcdef", 4, false},
    [ENCODING_UPPER_HEX] = {"hexadecimal", DIGITS "ABCDEF", 4, false},
    [ENCODING_BASE64] = {"base64", UPPER LOWER DIGITS "+/", 6, true},
    [ENCODING_BASE64_URL] = {"base64url", UPPER LOWER DIGITS "-_", 6, true},
    [ENCODING_OPB64] = {"OPB64", "." DIGITS UPPER "_" LOWER, 6, false},
};

enum { NOT_A_DIGIT = 0x80 };
enum { GROUP_BYTES = 3, GROUP_BITS = 24 }; // which is a whole number of digits in every alphabet

static uint8_t digit_values[COUNT_OF(alphabets)][256];

__attribute__((constructor)) static void invert_alphabets(void) {
    memset(digit_values, NOT_A_DIGIT, sizeof digit_values);
    for (size_t i = 0; i < COUNT_OF(alphabets); i++) {
        for (uint8_t value = 0; alphabets[i].digits[value]; value++) {
            unsigned char digit = (unsigned char)alphabets[i].digits[value];
            digit_values[i][digit] = value;
            if (alphabets[i].width == 4 && value >= 10) {
                digit_values[i][digit ^ 0x20] = value;
            }
        }
    }
}

const char *encoding_name(Encoding encoding) { return alphabets[encoding].name; }

// Inlined with a constant width, so that the inner loop unrolls.
INLINE void encode_groups(char *out, const uint8_t *bytes, size_t count, const char *digits,
                          unsigned width) {
    for (; count > 0; count--, bytes += GROUP_BYTES) {
        unsigned group = (unsigned)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
        for (unsigned bits = width; bits <= GROUP_BITS; bits += width) {
            *out++ = digits[group >> (GROUP_BITS - bits) & ((1U << width) - 1)];
        }
    }
}

void buffer_add_encoded(Buffer *buffer, Encoding encoding, const void *bytes, size_t size) {
    const Alphabet *alphabet = &alphabets[encoding];
    size_t width = alphabet->width, groups = size / GROUP_BYTES, rest = size % GROUP_BYTES;
    size_t per_group = GROUP_BITS / width, count = (8 * size + width - 1) / width;
    char *out = buffer_room(buffer, (groups + 1) * per_group);
    if (!out || size == 0) {
        return;
    }
    if (width == 6) {
        encode_groups(out, bytes, groups, alphabet->digits, 6);
    } else if (width == 4) {
        encode_groups(out, bytes, groups, alphabet->digits, 4);
    } else {
        encode_groups(out, bytes, groups, alphabet->digits, 1);
    }
    uint8_t last[GROUP_BYTES] = {0};
    memcpy(last, (const char *)bytes + size - rest, rest);
    encode_groups(out + groups * per_group, last, 1, alphabet->digits, alphabet->width);
    while (alphabet->padded && count % per_group != 0) {
        out[count++] = '=';
    }
    buffer->size += count;
}

INLINE bool decode_groups(char *out, const char *text, size_t count, const uint8_t *values,
                          unsigned width) {
    unsigned seen = 0;
    for (; count > 0; count--) {
        unsigned group = 0;
        for (unsigned bits = 0; bits < GROUP_BITS; bits += width) {
            unsigned value = values[(unsigned char)*text++];
            seen |= value;
            group = group << width | value;
        }
        *out++ = (char)(group >> 16);
        *out++ = (char)(group >> 8);
        *out++ = (char)group;
    }
    return !(seen & NOT_A_DIGIT);
}

bool buffer_add_decoded(Buffer *buffer, Encoding encoding, const char *text, size_t size) {
    const Alphabet *alphabet = &alphabets[encoding];
    const uint8_t *values = digit_values[encoding];
    while (alphabet->padded && size > 0 && text[size - 1] == '=') {
        size--;
    }
    size_t width = alphabet->width, per_group = GROUP_BITS / width;
    size_t groups = size / per_group, rest = size % per_group;
    char *out = buffer_room(buffer, (groups + 1) * GROUP_BYTES);
    if (!out || size == 0) {
        return true;
    }
    bool valid = width == 6   ? decode_groups(out, text, groups, values, 6)
                 : width == 4 ? decode_groups(out, text, groups, values, 4)
                              : decode_groups(out, text, groups, values, 1);
    char last[GROUP_BITS];
    memset(last, alphabet->digits[0], sizeof last);
    memcpy(last, text + size - rest, rest);
    valid &= decode_groups(out + groups * GROUP_BYTES, last, 1, values, alphabet->width);
    buffer->size += size * width / 8;
    return valid && (size * width % 8 < width || encoding == ENCODING_OPB64);
}

static size_t size_before_surrogate(const char *text, size_t size) {
    const char *end = text + size;
    for (const char *lead = text; lead < end && (lead = memchr(lead, 0xED, (size_t)(end - lead)));
         lead++) {
        if ((unsigned char)lead[1] >= 0xA0) {
            return (size_t)(lead - text);
        }
    }
    return size;
}

void buffer_add_utf8(Buffer *buffer, const char *text, size_t size) {
    enum { SURROGATE_SIZE = 3 };
    for (size_t run; (run = size_before_surrogate(text, size)) < size;) {
        buffer_add(buffer, text, run);
        buffer_add_byte(buffer, '?');
        text += run + SURROGATE_SIZE;
        size -= run + SURROGATE_SIZE;
    }
    buffer_add(buffer, text, size);
}

Value as_utf8(Heap *heap, Value text) {
    size_t size = size_of(text);
    if (is_bytes(text) || is_ascii(text) || size_before_surrogate(text.bytes, size) == size) {
        return share(text);
    }
    OWNED_BUFFER Buffer replaced = {0};
    buffer_add_utf8(&replaced, text.bytes, size);
    return buffer_string(heap, &replaced);
}

Value utf8_bytes(Heap *heap, Value text) {
    OWNED Value utf8 = as_utf8(heap, text);
    return is_string(utf8) ? bytes_new(heap, utf8.bytes, size_of(utf8)) : take(&utf8);
}

void buffer_add_percent_encoded(Buffer *buffer, const char *text, size_t size) {
    static const bool IS_PLAIN[UINT8_MAX + 1] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['.'] = true,
        ['-'] = true,         ['*'] = true,         ['_'] = true};
    enum { MOST_AT_ONCE = 64 };
    const char *hex = alphabets[ENCODING_UPPER_HEX].digits;
    char *out;
    for (size_t i = 0; i < size && (out = buffer_room(buffer, 3 * (size_t)MOST_AT_ONCE));) {
        for (size_t end = MIN(size, i + MOST_AT_ONCE); i < end; i++) {
            unsigned char byte = (unsigned char)text[i];
            if (LIKELY(IS_PLAIN[byte])) {
                *out++ = (char)byte;
                continue;
            }
            if (byte == 0xED && (unsigned char)text[i + 1] >= 0xA0) { // a lone surrogate
                byte = '?';
                i += 2;
            }
            memcpy(out, (char[]){'%', hex[byte >> 4], hex[byte & 15]}, 3);
            out += 3;
        }
        buffer->size = (size_t)(out - buffer->bytes);
    }
}

INLINE uint64_t rotate_left(uint64_t word, int count) {
    return word << count | word >> (64 - count);
}

INLINE void sip_rounds(uint64_t state[4], int count) {
    for (; count > 0; count--) {
        state[0] += state[1];
        state[2] += state[3];
        state[1] = rotate_left(state[1], 13) ^ state[0];
        state[3] = rotate_left(state[3], 16) ^ state[2];
        state[0] = rotate_left(state[0], 32) + state[3];
        state[2] += state[1];
        state[1] = rotate_left(state[1], 17) ^ state[2];
        state[3] = rotate_left(state[3], 21) ^ state[0];
        state[2] = rotate_left(state[2], 32);
    }
}

INLINE void sip_absorb(uint64_t state[4], uint64_t word) {
    state[3] ^= word;
    sip_rounds(state, 2);
    state[0] ^= word;
}

uint64_t siphash(uint64_t key0, uint64_t key1, const void *bytes, size_t size) {
    uint64_t state[] = {key0 ^ 0x736F6D6570736575, key1 ^ 0x646F72616E646F6D,
                        key0 ^ 0x6C7967656E657261, key1 ^ 0x7465646279746573};
    const unsigned char *data = bytes;
    size_t at = 0;
    for (; size - at >= 8; at += 8) {
        sip_absorb(state, load64(data + at));
    }
    uint64_t last = size << 56;
    for (; at < size; at++) {
        last |= (uint64_t)data[at] << 8 * (at % 8);
    }
    sip_absorb(state, last);
    state[2] ^= 0xFF;
    sip_rounds(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}
