// A wrapper is a series as bytes, in the form that Warp 10 reads and writes: a structure in
// Thrift's compact protocol that holds the metadata and the packed points, which may be gzipped.
#pragma once

#include "series/series.h"
#include "vm/vm.h"

typedef enum WrapOption {
    WRAP_GZIP = 1 << 0,        // if that is shorter
    WRAP_GZIP_AGAIN = 1 << 1,  // for as long as each pass gains anything
    WRAP_DECIMALS = 1 << 2,    // write short DOUBLEs as their digits
    WRAP_AS_TEXT = 1 << 3,     // a STRING in order-preserving base 64, not BYTES
    WRAP_NO_METADATA = 1 << 4, // these two are for the multivalues in other series
    WRAP_NO_COUNT = 1 << 5,
} WrapOption;

// `options` is a set of WrapOptions: WRAP's are WRAP_GZIP | WRAP_AS_TEXT.
Value wrapper_new(Vm *vm, const Series *series, unsigned options);

// The GTS or ENCODER, by `type`, in a STRING or BYTES. Fails and returns ABSENT if it is not a
// wrapper. An encoder has no buckets.
Value wrapper_open(Vm *vm, Value wrapper, Type type);

// A GTS with no points, and the number of points that the wrapper claims.
Value wrapper_peek(Vm *vm, Value wrapper, int64_t *count);

// The BYTES of a wrapper that may be text. Fails and returns ABSENT if it is not base 64.
Value wrapper_bytes(Vm *vm, Value wrapper);

// Whether the points in a wrapper of BYTES are compressed.
bool wrapper_is_gzipped(Value bytes);

// An ENCODER for an ENCODER (itself), a GTS or a wrapper.
Value as_encoder(Vm *vm, Value value);
