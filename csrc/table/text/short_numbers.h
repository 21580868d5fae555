// Numbers of up to eight characters, in a column of a grid whose fields are bare. They are read
// with no branch or table, so that many go at once, and a sign that comes and goes costs nothing.
#pragma once

#include "table/text/grid.h"

enum { SHORT_TEXTS_AT_A_TIME = 128 };

typedef struct ShortTexts {
    size_t count;
    uint64_t words[SHORT_TEXTS_AT_A_TIME],
        sizes[SHORT_TEXTS_AT_A_TIME]; // a word starts with a text
} ShortTexts;

static const int64_t NOT_SHORT_INTEGER = INT64_MIN;

// Takes as many of the rows from `first` to `end` as it has room for. False if the first of them is
// not short, as the others then seldom are.
INLINE bool gather_short_texts(ShortTexts *texts, GridColumn column, size_t first, size_t end) {
    size_t count = texts->count = MIN(end - first, SHORT_TEXTS_AT_A_TIME);
    if (grid_field(column, first).size > sizeof *texts->words) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        Text text = grid_field(column, first + i);
        texts->words[i] = load64(text.bytes);
        texts->sizes[i] = text.size;
    }
    return true;
}

// As parse_plain_long and parse_plain_decimal. Any other text gives NOT_SHORT_INTEGER, and NaN.
void parse_short_integers(const ShortTexts *restrict texts, int64_t *restrict numbers);
void parse_short_decimals(const ShortTexts *restrict texts, char mark, double *restrict numbers);
