// When clocks go back, they show an hour twice. The order of a table's rows can tell which is
// meant.
#pragma once

#include "table/text/parser.h"

// Reads a whole table, whose layout has a zone and one column, of times. It appends a Stretch for
// the rows of each pass that it can tell. `open_row` is the first of the last rows, if those are in
// such an hour, and otherwise -1.
MUST_CHECK bool find_repeated_hours(Parser *parser, Vm *vm, Buffer *stretches, int64_t *open_row);
