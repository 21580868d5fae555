// Where the fields of some thousands of bytes of CSV end. They are found 64 bytes at a time, as in
// Langdale and Lemire's "Parsing Gigabytes of JSON per Second".
#pragma once

#include "table/text/notations.h"

enum { WINDOW_SIZE = 8 << 10 }; // its text, index and values stay in the first-level cache

// Offsets in a window, which starts where a row does.
typedef struct Index {
    size_t start; // of the window, in the input's bytes
    bool has_quotes, has_escapes;
    size_t next, end;                             // of the stops; the last is a line break
    size_t rows_left;                             // line breaks among those
    uint16_t stops[1 + WINDOW_SIZE + SCAN_WIDTH]; // from 1: the bytes that end fields
} Index;

// Of the whole rows at the start of a window, up to any that is not plainly on one line.
void index_window(Index *index, const Syntax *syntax, Text window);
