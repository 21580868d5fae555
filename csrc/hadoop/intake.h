// The buffer of a reader whose records say how long they are.
#pragma once

#include "hadoop/split.h"
#include "value/text.h"

// For a record, and for a block of records once it is decompressed.
enum { MAX_RECORD_SIZE = 1 << 30 };

// The first member of its reader. It starts as zeros, but for `source` and `split`.
typedef struct Intake {
    Source source;
    Split split; // whose `offset` is kept as that of `bytes`
    char *bytes;
    size_t used, filled, capacity;
} Intake;

INLINE Text intake_unread(const Intake *intake) {
    return (Text){intake->bytes + intake->used, intake->filled - intake->used};
}

INLINE int64_t intake_offset(const Intake *intake) {
    return intake->split.offset + (int64_t)intake->used;
}

// Reads until `size` bytes are unread or the stream ends, which may end all views of the buffer.
// Memory grows with the bytes that come, never with what a file claims.
MUST_CHECK bool intake_fill(Intake *intake, Vm *vm, size_t size);

// Frees the whole reader.
void intake_free(Source *source);
