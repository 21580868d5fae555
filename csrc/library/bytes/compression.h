// The zlib and gzip formats. Short data goes straight to zlib, as a call of the host would take
// longer than the work. The host has the rest: it knows faster ways, hears Ctrl-C and words errors.
#pragma once

#include "value/text.h"
#include "vm/vm.h"

typedef enum Framing { FRAMING_ZLIB, FRAMING_GZIP } Framing;

// What is short, before and after it is decompressed.
enum { SHORT_PACKED_SIZE = 8 << 10, SHORT_PLAIN_SIZE = 64 << 10 };

// These three borrow BYTES and give BYTES, or fail and return ABSENT.

Value compress_bytes(Vm *vm, Framing framing, Value bytes);

// The result may be somewhat longer.
Value gzip_bytes_quickly(Vm *vm, Value bytes);

// Fails rather than give more than 1 GiB.
Value decompress_bytes(Vm *vm, Framing framing, Value bytes);

typedef struct Zlib Zlib;

// As library_workspace.
MUST_CHECK bool zlib_of(Vm *vm, Zlib **zlib);

// The contents, until the next call. `bytes` is NULL unless the data is one short, sound stream.
Text zlib_inflate(Zlib *zlib, Framing framing, Text data);
