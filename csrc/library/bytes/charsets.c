// Text in character sets. UTF-8, and those with a byte for each character, need no call of the host
// for each text, unless it holds something that the set does not.
#include "library/library.h"
#include "value/codec.h"
#include "value/text.h"

enum { HIGH_BYTES = 128, UNDEFINED = 0xFFFD };

// Whether the text is the same in this character set as in UTF-8.
static bool reads_as_utf8(Value charset, Value text) {
    Text name = text_of(charset);
    return text_is_in_any_case(name, "UTF-8") || text_is_in_any_case(name, "UTF8") ||
           ((text_is_in_any_case(name, "ISO-8859-1") || text_is_in_any_case(name, "US-ASCII")) &&
            bytes_are_ascii(text.bytes, size_of(text)));
}

// For a set that adds single bytes to ASCII, BYTES with the UTF-16 unit of each; else NULL.
static Value load_high_half(Vm *vm, Value charset) {
    return vm_call_host(vm, "charset_table", &charset, 1);
}

// These two give NULL for what the set lacks.

static Value encode_bytewise(Heap *heap, const uint16_t *high, Value text) {
    char *out;
    OWNED Value bytes = string_reserve(heap, TYPE_BYTES, string_length(text), &out);
    for (const char *at = text.bytes, *end = at + size_of(text); out && at < end;) {
        uint32_t character = utf8_next(&at), index = character - HIGH_BYTES;
        if (character >= HIGH_BYTES && (index >= HIGH_BYTES || high[index] != character)) {
            index = 0; // it is not where ISO 8859-1 has it
            while (index < HIGH_BYTES && high[index] != character) {
                index++;
            }
            if (index == HIGH_BYTES || character == UNDEFINED) {
                return NULL_VALUE;
            }
        }
        *out++ = (char)(index + HIGH_BYTES);
    }
    return take(&bytes);
}

static Value decode_bytewise(Heap *heap, const uint16_t *high, Value bytes) {
    OWNED_BUFFER Buffer text = {0};
    char *out = buffer_room(&text, 3 * size_of(bytes));
    for (size_t i = 0; out && i < size_of(bytes); i++) {
        unsigned char byte = (unsigned char)bytes.bytes[i];
        if (byte < HIGH_BYTES) {
            out[text.size++] = (char)byte;
        } else if (high[byte - HIGH_BYTES] != UNDEFINED) {
            text.size += utf8_encode(high[byte - HIGH_BYTES], out + text.size);
        } else {
            return NULL_VALUE;
        }
    }
    return buffer_string(heap, &text);
}

static Value transcode(Vm *vm, Value (*bytewise)(Heap *, const uint16_t *, Value),
                       const char *service, const Value *args) {
    Value high = vm_remember(vm, args[1], load_high_half);
    Value result = is_bytes(high) ? bytewise(vm->heap, high.object, args[0]) : high;
    return is_null(result) ? vm_call_host(vm, service, args, 2) : result;
}

FUNCTION(to_bytes, "->BYTES", "text:STRING charset:STRING -> BYTES",
         "Encodes text in a character set, with ? for what that lacks.") {
    return push(vm, reads_as_utf8(args[1], args[0])
                        ? utf8_bytes(vm->heap, args[0])
                        : transcode(vm, encode_bytewise, "encode_text", args));
}

FUNCTION(from_bytes, "BYTES->", "bytes:BYTES charset:STRING -> STRING",
         "Decodes text in a character set, with U+FFFD for what is malformed.") {
    size_t size = size_of(args[0]);
    if (!reads_as_utf8(args[1], args[0]) ||
        (vm->settings.strict && utf8_valid_prefix(args[0].bytes, size) < size)) {
        return push(vm, transcode(vm, decode_bytewise, "decode_text", args));
    }
    return push(vm, string_decode(vm->heap, args[0].bytes, size));
}
