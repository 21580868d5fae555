// Records as the lines of a streaming job, whose fields have tabs between them.
//
// Typed fields are for a script to read back, and are the same as plain ones wherever that loses
// nothing. \S goes before a STRING that would pass for a number or a BOOLEAN, and \P before the
// base 64 of any value that is packed: see pack.h.
#pragma once

#include "job/batch.h"
#include "value/text.h"

// Appends a line for each record. A plain line spreads a LIST, as key or value, over several
// fields. A typed line spreads only a value, and only one of two items or more. After a failure,
// `*done` is the index of the record at fault.
MUST_CHECK bool batch_to_lines(Vm *vm, const Batch *batch, bool typed, Buffer *text, size_t *done);

// The same for a record as it is emitted.
LineWriter write_plain_line, write_typed_line;

// The size of a batch's lines if they were all written so, or else 0.
size_t written_size(const Batch *batch);

// These two read typed text, which is valid UTF-8, and return no view. They fail and return ABSENT
// if a packed value is damaged.

Value field_read(Vm *vm, Text field);

// The value in what follows a key's tab: a LIST, if that is several fields.
Value fields_read(Vm *vm, Text fields);

// Gives each run of lines that have the same first field as one record: that key, and the LIST of
// the lines' values. Takes `lines`. NULL if that is NULL or memory runs out.
Source *sorted_groups_new(Source *lines);
