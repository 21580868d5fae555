// Snappy is read by Google's "Snappy compressed format description", and LZ4 by Yann Collet's "LZ4
// Block Format Description", as the host's library for them has no interface in C.
#include "hadoop/record_codecs.h"

#include "library/bytes/compression.h"
#include "library/bytes/linking.h"

enum { MOST_OUTPUT = 1 << 20 };

// Room for one value.
typedef struct Output {
    char *start, *at, *end;
} Output;

struct RecordCodec {
    const char *name;
    bool (*decompress)(void *workspace, Text data, Output *out);
    bool (*prepare)(Vm *vm, void **workspace); // as library_workspace, or NULL if none is needed
};

static bool add_literal(Output *out, ByteReader *in, size_t size) {
    const char *bytes = next_bytes(in, size);
    if (in->failed || size > (size_t)(out->end - out->at)) {
        return false;
    }
    memcpy(out->at, bytes, size);
    out->at += size;
    return true;
}

// What is repeated may run on into the repetition.
static bool add_repeat(Output *out, size_t distance, size_t size) {
    if (distance - 1 >= (size_t)(out->at - out->start) || size > (size_t)(out->end - out->at)) {
        return false;
    }
    for (const char *from = out->at - distance; size > 0;) {
        size_t piece = MIN(size, (size_t)(out->at - from));
        memcpy(out->at, from, piece);
        out->at += piece;
        size -= piece;
    }
    return true;
}

static size_t next_number(ByteReader *in, size_t size, bool highest_first) {
    size_t number = 0;
    for (size_t i = 0; i < size; i++) {
        number |= (size_t)next_byte(in) << 8 * (highest_first ? size - 1 - i : i);
    }
    return number;
}

static size_t next_size(ByteReader *in) { return next_number(in, SIZE_BYTES, true); }

static bool add_snappy_element(Output *out, ByteReader *in) {
    enum { LITERAL, NEAR_COPY, COPY, FAR_COPY, FIRST_LONG_LITERAL = 60 };
    size_t tag = (size_t)next_byte(in), kind = tag % 4, field = tag / 4;
    if (kind == LITERAL) {
        bool is_long = field >= FIRST_LONG_LITERAL;
        return add_literal(
            out, in,
            1 + (is_long ? next_number(in, field - FIRST_LONG_LITERAL + 1, false) : field));
    }
    if (kind == NEAR_COPY) {
        return add_repeat(out, field / 8 * 256 + (size_t)next_byte(in), 4 + field % 8);
    }
    return add_repeat(out, next_number(in, kind == FAR_COPY ? 4 : 2, false), 1 + field);
}

// Hadoop puts a block's size and that of its first piece before it. Short ones have one piece.
static bool enter_only_piece(ByteReader *in, Output *out) {
    size_t size = next_size(in), piece_size = next_size(in);
    bool fits = size <= (size_t)(out->end - out->start);
    out->end = out->start + (fits ? size : 0);
    return fits && !in->failed && piece_size == (size_t)(in->end - in->at);
}

static bool unpack_snappy(MAYBE_UNUSED void *workspace, Text data, Output *out) {
    ByteReader in = reader_over(data);
    bool ok = enter_only_piece(&in, out) && next_unsigned(&in) == (size_t)(out->end - out->start);
    while (ok && !in.failed && in.at < in.end) {
        ok = add_snappy_element(out, &in);
    }
    return ok && !in.failed && out->at == out->end;
}

static size_t lz4_length(ByteReader *in, size_t nibble) {
    size_t length = nibble;
    for (size_t more = nibble == 15 ? 255 : 0; more == 255; length += more) {
        more = (size_t)next_byte(in);
    }
    return length;
}

static bool unpack_lz4(MAYBE_UNUSED void *workspace, Text data, Output *out) {
    enum { SHORTEST_MATCH = 4 };
    ByteReader in = reader_over(data);
    for (bool ok = enter_only_piece(&in, out); ok;) {
        size_t token = (size_t)next_byte(&in);
        ok = add_literal(out, &in, lz4_length(&in, token / 16));
        if (ok && in.at == in.end) {
            return out->at == out->end;
        }
        size_t distance = next_number(&in, 2, false);
        ok = ok && add_repeat(out, distance, SHORTEST_MATCH + lz4_length(&in, token % 16));
    }
    return false;
}

static bool add_inflated(Output *out, Text plain) {
    return plain.bytes && add_literal(out, (ByteReader[]){reader_over(plain)}, plain.size);
}

static bool unpack_deflate(void *zlib, Text data, Output *out) {
    return add_inflated(out, zlib_inflate(zlib, FRAMING_ZLIB, data));
}

static bool unpack_gzip(void *zlib, Text data, Output *out) {
    return add_inflated(out, zlib_inflate(zlib, FRAMING_GZIP, data));
}

static bool prepare_zlib(Vm *vm, void **workspace) {
    Zlib *zlib;
    bool ok = zlib_of(vm, &zlib);
    *workspace = zlib;
    return ok;
}

static struct {
    void *(*new_context)(void);
    size_t (*free_context)(void *context);
    size_t (*decompress)(void *context, void *out, size_t room, const void *data, size_t size);
    unsigned (*is_error)(size_t result);
} zstd;

typedef struct Zstandard {
    Native native;
    void *context;
} Zstandard;

static void free_zstandard(Native *native) { zstd.free_context(((Zstandard *)native)->context); }

static bool prepare_zstandard(Vm *vm, void **workspace) {
    static const char *const symbols[] = {"ZSTD_createDCtx", "ZSTD_freeDCtx", "ZSTD_decompressDCtx",
                                          "ZSTD_isError", NULL};
    static Library library = {.name = "Zstandard",
                              .symbols = symbols,
                              .functions = &zstd,
                              .workspace_class = {.finalize = free_zstandard},
                              .workspace_size = sizeof(Zstandard)};
    return library_workspace(vm, &library, workspace);
}

static bool unpack_zstandard(void *workspace, Text data, Output *out) {
    Zstandard *self = workspace;
    if (!self->context && !(self->context = zstd.new_context())) {
        return false;
    }
    size_t room = (size_t)(out->end - out->at);
    size_t size = zstd.decompress(self->context, out->at, room, data.bytes, data.size);
    out->at += zstd.is_error(size) ? 0 : size;
    return !zstd.is_error(size);
}

bool record_codec_named(Vm *vm, Text name, const RecordCodec **codec, void **workspace) {
    static const RecordCodec codecs[] = {
        {"deflate", unpack_deflate, prepare_zlib},
        {"gzip", unpack_gzip, prepare_zlib},
        {"lz4", unpack_lz4, NULL},
        {"snappy", unpack_snappy, NULL},
        {"zstd", unpack_zstandard, prepare_zstandard},
    };
    *codec = NULL;
    *workspace = NULL;
    for (const RecordCodec *each = codecs; each < codecs + COUNT_OF(codecs); each++) {
        if (text_is(name, each->name)) {
            if (each->prepare && !each->prepare(vm, workspace)) {
                return false;
            }
            *codec = *workspace || !each->prepare ? each : NULL;
        }
    }
    return true;
}

static bool add_record(const RecordRun *run, ByteReader *in, size_t size, Buffer *out) {
    size_t key_size = next_size(in), head_size = 2 * SIZE_BYTES + key_size;
    const char *body = next_bytes(in, size);
    bool is_short = !in->failed && key_size <= size && size <= SHORT_PACKED_SIZE;
    char *room = is_short ? buffer_room(out, head_size + SHORT_PLAIN_SIZE) : NULL;
    if (!room) {
        return false;
    }
    Output value = {room + head_size, room + head_size, room + head_size + SHORT_PLAIN_SIZE};
    if (!run->codec->decompress(run->workspace, (Text){body + key_size, size - key_size}, &value)) {
        return false;
    }
    size_t value_size = (size_t)(value.at - value.start);
    buffer_add_big_endian(out, key_size + value_size, SIZE_BYTES);
    buffer_add(out, body - SIZE_BYTES, SIZE_BYTES + key_size);
    out->size += value_size;
    return true;
}

static bool pass_sync(const RecordRun *run, ByteReader *in) {
    const char *marker = next_bytes(in, SYNC_SIZE);
    return marker && text_equal((Text){marker, SYNC_SIZE}, run->sync);
}

size_t decompress_records(RecordRun run, Buffer *out) {
    ByteReader in = reader_over(run.data);
    for (;;) {
        ptrdiff_t used = in.at - run.data.bytes;
        size_t size = next_size(&in);
        if (out->size >= MOST_OUTPUT ||
            !(size == (uint32_t)SYNC_ESCAPE ? used < run.split_left && pass_sync(&run, &in)
                                            : add_record(&run, &in, size, out))) {
            return (size_t)used;
        }
    }
}
