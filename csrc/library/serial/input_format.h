// Warp 10's text for series, a point on each line: `tick/latitude:longitude/elevation name{labels}
// value`. A line that starts with `=` has no name, and goes on with the series before it.
#pragma once

#include "series/series.h"
#include "vm/vm.h"

// A LIST with a GTS for each run of lines that have one name and one set of labels. Fails and
// returns ABSENT on a bad line.
Value parse_series(Vm *vm, Text text);

// The same with an ENCODER for each spelling of a name and labels, wherever its lines are.
Value parse_encoders(Vm *vm, Text text);

// A BOOLEAN, LONG, DOUBLE, STRING or BYTES; a multivalue is the BYTES of a wrapper.
Value parse_point_value(Vm *vm, Text text);

// Every point, on a line of its own.
void buffer_add_series(Buffer *buffer, const Series *series, const char *line_end);
