// Bytes as text, and text as bytes.
#include "library/library.h"
#include "value/codec.h"
#include "value/scan.h"
#include "value/text.h"

static const Encoding BINARY = ENCODING_BINARY, HEX = ENCODING_HEX, BASE64 = ENCODING_BASE64,
                      BASE64_URL = ENCODING_BASE64_URL, OPB64 = ENCODING_OPB64;

static bool push_encoded(Vm *vm, Encoding encoding, const char *bytes, size_t size) {
    LOCAL_BUFFER(text);
    buffer_add_encoded(&text, encoding, bytes, size);
    return push(vm, buffer_ascii(vm->heap, &text));
}

FUNCTION_BODY(encode) {
    OWNED Value data = as_utf8(vm->heap, args[0]);
    return !is_absent(data) &&
           push_encoded(vm, *(const Encoding *)form->data, data.bytes, size_of(data));
}

#define ENCODER(names, encoding, help)                                                             \
    FAMILY_MEMBER(encode, &(encoding), names, "data:STRING|BYTES -> STRING", help)

ENCODER("->BIN TOBIN", BINARY,
        "Eight binary digits for each byte, of UTF-8 if it is given a string.")
ENCODER("->HEX TOHEX", HEX,
        "Two hexadecimal digits for each byte, of UTF-8 if it is given a string.")
ENCODER("->B64", BASE64, "Encodes in base64.")
ENCODER("->B64URL", BASE64_URL, "Encodes in base64, with - and _ in place of + and /.")
ENCODER("->OPB64", OPB64, "Encodes in a base64 that sorts in the same order as the bytes.")

// What a decoder lets pass.
typedef struct Dialect {
    Encoding encoding;
    size_t digits_per_byte; // if not 0, the first byte may lack its leading zeros
    bool skips_spaces;
    Encoding output; // for a function that encodes the bytes again
} Dialect;

static bool read_text(Vm *vm, const Dialect *dialect, Value string, Buffer *bytes) {
    const char *text = string.bytes;
    size_t size = size_of(string);
    LOCAL_BUFFER(tidy);
    size_t missing = dialect->digits_per_byte ? -size % dialect->digits_per_byte : 0;
    if (missing > 0) {
        buffer_add(&tidy, "0000000", missing);
        buffer_add(&tidy, text, size);
        text = tidy.bytes;
        size = tidy.size;
    } else if (dialect->skips_spaces && buffer_room(&tidy, size)) {
        size_t kept = 0;
        for (size_t i = 0; i < size; i++) {
            tidy.bytes[kept] = text[i];
            kept += text[i] != ' ' && text[i] != '\n' && text[i] != '\r';
        }
        text = tidy.bytes;
        size = kept;
    }
    if (!tidy.failed && !buffer_add_decoded(bytes, dialect->encoding, text, size)) {
        return fail(vm, "cannot read '%.*s' as %s", SHOWN(string),
                    encoding_name(dialect->encoding));
    }
    return !tidy.failed && !bytes->failed;
}

FUNCTION_BODY(decode) {
    LOCAL_BUFFER(bytes);
    return read_text(vm, form->data, args[0], &bytes) && push(vm, buffer_bytes(vm->heap, &bytes));
}

FUNCTION_BODY(transcode) {
    const Dialect *dialect = form->data;
    LOCAL_BUFFER(bytes);
    return read_text(vm, dialect, args[0], &bytes) &&
           push_encoded(vm, dialect->output, bytes.bytes, bytes.size);
}

#define DECODER(body, names, result, help, ...)                                                    \
    static const Dialect PASTE(dialect_, __LINE__) = {.encoding = __VA_ARGS__};                    \
    FAMILY_MEMBER(body, &PASTE(dialect_, __LINE__), names, "text:STRING -> " #result, help)

DECODER(decode, "BIN->", BYTES, "Reads binary digits.", ENCODING_BINARY, .digits_per_byte = 8)
DECODER(decode, "HEX->", BYTES, "Reads hexadecimal digits.", ENCODING_HEX, .digits_per_byte = 2)
DECODER(decode, "B64->", BYTES, "Reads base64, skipping spaces and line ends.", ENCODING_BASE64,
        .skips_spaces = true)
DECODER(decode, "B64URL->", BYTES, "Reads what ->B64URL writes.", ENCODING_BASE64_URL)
DECODER(decode, "OPB64->", BYTES, "Reads what ->OPB64 writes.", ENCODING_OPB64)
DECODER(transcode, "BINTOHEX", STRING, "Turns binary digits into hexadecimal, in capitals.",
        ENCODING_BINARY, .digits_per_byte = 8, .output = ENCODING_UPPER_HEX)
DECODER(transcode, "HEXTOB64", STRING, "Turns hexadecimal into base64.", ENCODING_HEX,
        .output = ENCODING_BASE64)
DECODER(transcode, "B64TOHEX", STRING, "Turns base64 into hexadecimal.", ENCODING_BASE64,
        .output = ENCODING_HEX)
DECODER(transcode, "OPB64TOHEX", STRING, "Turns what ->OPB64 writes into hexadecimal.",
        ENCODING_OPB64, .output = ENCODING_HEX)

FUNCTION(hex_to_binary, "HEXTOBIN", "text:STRING -> STRING",
         "Four binary digits for each hexadecimal one.") {
    static const Dialect dialect = {.encoding = ENCODING_HEX, .digits_per_byte = 2};
    LOCAL_BUFFER(bytes);
    if (!read_text(vm, &dialect, args[0], &bytes)) {
        return false;
    }
    LOCAL_BUFFER(bits);
    buffer_add_encoded(&bits, ENCODING_BINARY, bytes.bytes, bytes.size);
    size_t size = 4 * size_of(args[0]);
    return !bits.failed && push(vm, string_new(vm->heap, bits.bytes + bits.size - size, size));
}

FUNCTION(url_encode, "URLENCODE", "text:STRING -> STRING",
         "Writes all but letters, digits and . - * _ as %XX, for each byte of UTF-8.") {
    LOCAL_BUFFER(text);
    buffer_add_percent_encoded(&text, args[0].bytes, size_of(args[0]));
    return push(vm, buffer_string(vm->heap, &text));
}

FUNCTION(url_decode, "URLDECODE", "text:STRING -> STRING",
         "Reads each %XX as a byte of UTF-8, and + as a space.") {
    size_t size = size_of(args[0]);
    if (size < SCAN_WIDTH && is_ascii(args[0]) &&
        !(scan_all_either(args[0].bytes, '%', '+') & first_bits(size))) {
        return push(vm, share(args[0]));
    }
    LOCAL_BUFFER(bytes);
    for (const char *text = args[0].bytes, *end = text + size; text < end;) {
        const char *plus = memchr(text, '+', (size_t)(end - text));
        if (!buffer_add_percent_decoded(&bytes, text, (size_t)((plus ? plus : end) - text))) {
            return fail(vm, "needs two hexadecimal digits after each %% of '%.*s'", SHOWN(args[0]));
        }
        buffer_add_text(&bytes, plus ? " " : "");
        text = plus ? plus + 1 : end;
    }
    return !bytes.failed && push(vm, string_decode(vm->heap, bytes.bytes, bytes.size));
}

static bool push_hash(Vm *vm, Value data, uint64_t key0, uint64_t key1) {
    OWNED Value utf8 = as_utf8(vm->heap, data);
    return !is_absent(utf8) &&
           push_long(vm, (int64_t)siphash(key0, key1, utf8.bytes, size_of(utf8)));
}

FUNCTION(hash, "HASH", "data:STRING|BYTES -> LONG", "SipHash-2-4, with Warp 10's fixed key.") {
    return push_hash(vm, args[0], 0xF214F9635AF54BBE, 0x8DD1E8D856D26E46);
}

FUNCTION(hash_with_key, "HASH", "data:STRING|BYTES key0:LONG key1:LONG -> LONG",
         "SipHash-2-4, with the two halves of a key.") {
    return push_hash(vm, args[0], (uint64_t)args[1].integer, (uint64_t)args[2].integer);
}
