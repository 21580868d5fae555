// What every reader of files is given: a split, and a stream that stands at it.
#pragma once

#include "job/source.h"

typedef struct Split {
    Stream *stream;
    int64_t start, end; // in the file
    int64_t offset;     // of the stream's first byte, as keys count
    bool decoded;       // the stream's bytes are not the file's own: see Stream.origin
} Split;

// How much of the split has been read when the stream has come to `offset`.
INLINE int64_t split_covered(const Split *split, int64_t offset) {
    return MAX(MIN(split->decoded ? split->stream->origin : offset, split->end) - split->start, 0);
}

// Zeroed memory for a reader. NULL, with the stream freed, if there is no stream or no memory.
INLINE void *reader_new(Split split, size_t size) {
    void *reader = split.stream ? calloc(1, size) : NULL;
    if (!reader && split.stream) {
        split.stream->free(split.stream);
    }
    return reader;
}

// A view of bytes from a file, or ABSENT if they are not UTF-8.
INLINE Value utf8_view(const char *text, size_t size) {
    bool ascii = bytes_are_ascii(text, size);
    return ascii || utf8_valid_prefix(text, size) == size ? string_view(text, size, ascii) : ABSENT;
}
