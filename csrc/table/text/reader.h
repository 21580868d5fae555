// The rows of CSV or JSON as records, whose keys are their numbers.
#pragma once

#include "table/text/parser.h"

typedef struct ReaderOptions {
    int64_t first_row;
    bool as_lists; // a row is a LIST in the order of the columns, not a MAP by their names
    bool is_trial; // it fails at a quote, after which a line may not be a row
    bool guesses;  // as for survey_run
} ReaderOptions;

// Takes the stream and the layout, as parser_new does.
Source *table_reader_new(Split split, Layout *layout, Extent extent, ReaderOptions options);

bool is_table_reader(const Source *source);

// Reads and converts the rows before they are asked for. It may run on another thread, with
// another interpreter, than the one that will ask.
MUST_CHECK bool table_reader_read_ahead(Source *source, Vm *vm);

// Gives a new reader the memory of one that has given all its rows, as fresh memory costs more to
// touch than to fill. Otherwise it does nothing.
void table_reader_inherit(Source *source, Source *spent);
