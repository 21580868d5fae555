// Machine code for the usual case of an instruction, `as->in`. It must do as the handler does, or
// miss before it has changed anything.
#pragma once

#include "native/assembler.h"

// False, with nothing written but guards, if the handler is to be called.
typedef bool Template(Assembler *as, const Instruction *in);

// numbers.c
Template write_arithmetic, write_extreme, write_conversion, write_apply, write_parse,
    write_comparison, write_logic, write_is_null, write_is_nan;

// slots.c
Template write_move, write_pop, write_bare, write_defined, write_next_long, write_next_item,
    write_next_first_item, write_gather, write_record, write_row, write_hold;

// Ends a test whose answer is in the flags.
bool write_answer(Assembler *as, const Instruction *in, int condition);

// strings.c
Template write_text_size, write_same_text, write_concat, write_split;

// collections.c
Template write_make_list, write_list_size, write_list_get, write_list_set, write_list_add,
    write_unpack, write_map_get, write_contains_key, write_get_field, write_put_field;

// As list_push_fresh, for a list that has room.
void add_item(Assembler *as, Place list, const Value *slot);

// calls.c
Template write_call, write_enter, write_leave;

// These end a trace. The code is then to go on with the trace of the exit's step after the first,
// and to stop after the others. A return to a step that has native code does not get that far.
void write_jump(Assembler *as, const Instruction *in);
void write_exit(Assembler *as, const Instruction *in);
void write_return(Assembler *as, const Instruction *in);
