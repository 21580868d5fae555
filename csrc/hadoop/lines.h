// Hadoop's TextInputFormat: the key is a line's byte offset, and the value its text. With a
// separator, it is KeyValueTextInputFormat.
#pragma once

#include "hadoop/split.h"

enum { NO_SEPARATOR = -1 };

typedef struct LineOptions {
    const char *delimiter; // copied; if it is empty, LF, CR and CRLF end lines
    size_t delimiter_size;
    int64_t skip_from_size; // lines this long, with their terminator, are left out
    int64_t header_lines;   // left out too, unread
    int separator;          // the byte that ends the key
    bool strict;            // bad text is an error, not U+FFFD
    bool checks_start;      // has the host say whether the file's first bytes look like text
    bool is_single_byte;    // the encoding is not UTF-8, but ASCII and then `high_characters`
    uint16_t high_characters[128]; // U+FFFD for a byte that has none
} LineOptions;

// A line belongs to the split that holds the last byte of the line break before it, or the first
// byte of the delimiter before it. The stream stands at the split's start, or before it but not
// inside a delimiter. Takes the stream. NULL if there is none or memory runs out.
Source *lines_new(Split split, LineOptions options);
