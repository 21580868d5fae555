// Hadoop's TextInputFormat: the key is a line's byte offset, and the value its text.
#pragma once

#include "job/source.h"

enum { MAX_LINE_SIZE = 256 << 20 };

typedef struct LineOptions {
    // The split. A line belongs to the one that holds the last byte of the line break before it, or
    // the first byte of the delimiter before it.
    int64_t start, end;
    int64_t offset; // where the stream stands: at `start`, or before it but not inside a delimiter
    const char *delimiter; // copied; if it is empty, LF, CR and CRLF end lines
    size_t delimiter_size;
    int64_t skip_from_size; // lines this long, with their terminator, are left out
    bool strict;            // bad UTF-8 is an error, not U+FFFD
} LineOptions;

// Takes `stream`. NULL if it is NULL or memory runs out.
Source *lines_new(Stream *stream, LineOptions options);
