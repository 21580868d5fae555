#include "library/bytes/compression.h"

#include "library/bytes/linking.h"
#include "library/library.h"
#include "value/codec.h"

// zlib's z_stream, which is the same in every version 1.
typedef struct ZlibStream {
    struct {
        const char *next;
        unsigned left;
        unsigned long total;
    } input, output;
    void *message, *state, *allocator[3];
    int data_type;
    unsigned long checksum, reserved;
} ZlibStream;

enum { ZLIB_OK = 0, STREAM_END = 1, FINISH = 4 };
enum { DEFAULT_LEVEL = -1, DEFLATED = 8, DEFAULT_MEMORY_LEVEL = 8, DEFAULT_STRATEGY = 0 };
static const int WINDOW_BITS[] = {[FRAMING_ZLIB] = 15, [FRAMING_GZIP] = 15 + 16};
static const char VERSION[] = "1"; // only the first digit is compared

static struct {
    int (*open_deflater)(ZlibStream *, int level, int method, int window_bits, int memory_level,
                         int strategy, const char *version, int stream_size);
    int (*deflate)(ZlibStream *, int flush);
    int (*reset_deflater)(ZlibStream *);
    int (*close_deflater)(ZlibStream *);
    int (*open_inflater)(ZlibStream *, int window_bits, const char *version, int stream_size);
    int (*inflate)(ZlibStream *, int flush);
    int (*reset_inflater)(ZlibStream *);
    int (*close_inflater)(ZlibStream *);
} z;

struct Zlib {
    Native native;
    ZlibStream deflaters[2], inflaters[2]; // by Framing, each opened when first needed
    char *output;
};

static void free_zlib(Native *native) {
    Zlib *zlib = (Zlib *)native;
    for (size_t i = 0; i < COUNT_OF(WINDOW_BITS); i++) { // closing one that is not open is harmless
        z.close_deflater(&zlib->deflaters[i]);
        z.close_inflater(&zlib->inflaters[i]);
    }
    free(zlib->output);
}

static Library library = {
    .name = "zlib",
    .symbols =
        (const char *const[]){"deflateInit2_", "deflate", "deflateReset", "deflateEnd",
                              "inflateInit2_", "inflate", "inflateReset", "inflateEnd", NULL},
    .functions = &z,
    .workspace_class = {.finalize = free_zlib},
    .workspace_size = sizeof(Zlib),
};

bool zlib_of(Vm *vm, Zlib **zlib) {
    void *workspace;
    bool ok = library_workspace(vm, &library, &workspace);
    *zlib = workspace;
    return ok;
}

static Text run_whole(Zlib *zlib, int (*run)(ZlibStream *, int), ZlibStream *stream, Text data) {
    zlib->output = zlib->output ? zlib->output : malloc(SHORT_PLAIN_SIZE);
    stream->input.next = data.bytes;
    stream->input.left = (unsigned)data.size;
    stream->output.next = zlib->output;
    stream->output.left = SHORT_PLAIN_SIZE;
    bool whole = zlib->output && run(stream, FINISH) == STREAM_END && stream->input.left == 0;
    return whole ? (Text){zlib->output, stream->output.total} : (Text){0};
}

Text zlib_inflate(Zlib *zlib, Framing framing, Text data) {
    ZlibStream *stream = &zlib->inflaters[framing];
    int status = stream->state
                     ? z.reset_inflater(stream)
                     : z.open_inflater(stream, WINDOW_BITS[framing], VERSION, sizeof *stream);
    return status == ZLIB_OK && data.size <= SHORT_PACKED_SIZE
               ? run_whole(zlib, z.inflate, stream, data)
               : (Text){0};
}

static Text zlib_deflate(Zlib *zlib, Framing framing, Text data) {
    enum { SYSTEM_FIELD = 9, UNKNOWN_SYSTEM = -1 }; // zlib names the platform, and Java does not
    ZlibStream *stream = &zlib->deflaters[framing];
    int status = stream->state ? z.reset_deflater(stream)
                               : z.open_deflater(stream, DEFAULT_LEVEL, DEFLATED,
                                                 WINDOW_BITS[framing], DEFAULT_MEMORY_LEVEL,
                                                 DEFAULT_STRATEGY, VERSION, sizeof *stream);
    Text packed = status == ZLIB_OK ? run_whole(zlib, z.deflate, stream, data) : (Text){0};
    if (packed.bytes && framing == FRAMING_GZIP) {
        zlib->output[SYSTEM_FIELD] = UNKNOWN_SYSTEM;
    }
    return packed;
}

static Value transform(Vm *vm, Text (*directly)(Zlib *, Framing, Text), const char *service,
                       Framing framing, Value bytes) {
    Zlib *zlib = NULL;
    if (is_absent(bytes) || (size_of(bytes) <= SHORT_PACKED_SIZE && !zlib_of(vm, &zlib))) {
        return ABSENT;
    }
    Text result = zlib ? directly(zlib, framing, text_of(bytes)) : (Text){0};
    return result.bytes ? bytes_new(vm->heap, result.bytes, result.size)
                        : vm_call_host(vm, service, &bytes, 1);
}

Value compress_bytes(Vm *vm, Framing framing, Value bytes) {
    return transform(vm, zlib_deflate, framing == FRAMING_GZIP ? "gzip" : "deflate", framing,
                     bytes);
}

Value gzip_bytes_quickly(Vm *vm, Value bytes) {
    enum { LEAST_FOR_A_QUICKER_WAY = 1 << 10 };
    return size_of(bytes) < LEAST_FOR_A_QUICKER_WAY ? compress_bytes(vm, FRAMING_GZIP, bytes)
                                                    : vm_call_host(vm, "gzip_quickly", &bytes, 1);
}

Value decompress_bytes(Vm *vm, Framing framing, Value bytes) {
    return transform(vm, zlib_inflate, framing == FRAMING_GZIP ? "gunzip" : "inflate", framing,
                     bytes);
}

FUNCTION_BODY(compress) {
    OWNED Value bytes = utf8_bytes(vm->heap, args[0]);
    return push(vm, compress_bytes(vm, *(const Framing *)form->data, bytes));
}

FUNCTION_BODY(decompress) {
    return push(vm, decompress_bytes(vm, *(const Framing *)form->data, args[0]));
}

static const Framing GZIP = FRAMING_GZIP, ZLIB = FRAMING_ZLIB;

FAMILY_MEMBER(compress, &GZIP, "GZIP", "data:STRING|BYTES -> BYTES",
              "Compresses in the gzip format.")
FAMILY_MEMBER(decompress, &GZIP, "UNGZIP", "data:BYTES -> BYTES",
              "Decompresses the gzip format, to at most 1 GiB.")
FAMILY_MEMBER(compress, &ZLIB, "DEFLATE", "data:STRING|BYTES -> BYTES",
              "Compresses in the zlib format.")
FAMILY_MEMBER(decompress, &ZLIB, "INFLATE", "data:BYTES -> BYTES",
              "Decompresses the zlib format, to at most 1 GiB.")
