// What the two ways of cutting CSV share: a field at a time, and by an index.
#pragma once

#include "table/text/notations.h"

INLINE bool is_padding(char byte, char separator) {
    return (byte == ' ' || byte == '\t') && byte != separator;
}

INLINE const char *skip_padding(const char *at, const char *end, char separator) {
    while (at < end && is_padding(*at, separator)) {
        at++;
    }
    return at;
}

INLINE Cell bare_cell(const Parser *parser, const char *start, const char *end) {
    const Syntax *syntax = &parser->layout->syntax;
    if (UNLIKELY(syntax->is_padded)) {
        start = skip_padding(start, end, syntax->separator);
        while (end > start && is_padding(end[-1], syntax->separator)) {
            end--;
        }
    }
    return cell_between(parser, start, end, start == end ? CELL_NULL : CELL_BARE);
}

// Spreadsheets pad a table with rows of nothing but separators.
INLINE bool is_blank(const char *at, const char *end, char separator) {
    while (at < end && (*at == separator || (unsigned char)*at <= ' ')) {
        at++;
    }
    return at == end;
}

// So a row of NULLs is written with "" for the first.
INLINE bool is_row_of_nulls(const char *at, const char *end, char separator) {
    return end - at >= 2 && at[0] == '"' && at[1] == '"' && is_blank(at + 2, end, separator);
}
