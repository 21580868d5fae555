// What the formats of tables and series need from C to read text.
#pragma once

#include "job/source.h"
#include "value/text.h"

// Where the last whole record ends in CSV that starts at a record, or 0. A quote opens a field only
// at its start, as for pyarrow.
size_t csv_records_end(Text text, char separator);

// Reads lines of Warp 10's input format. Each run of lines with one name and one set of labels is a
// record: their selector, and a GTS, or an encoder if no GTS could hold them. Takes `lines`, which
// it frees even if it returns NULL for want of memory.
Source *series_source_new(Source *lines);
