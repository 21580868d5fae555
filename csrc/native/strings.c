// Templates for strings.
#include "native/templates.h"
#include "value/split.h"

// Only a STRING has the flag.
bool write_text_size(Assembler *as, const Instruction *in) {
    move(as, R0, place_of(as, in->a));
    leave_to_handler(as, jump_if_bits(as, R0, TAG_ASCII, SLJIT_ZERO));
    compute(as, SLJIT_LSHR, R0, R0, NUMBER(32));
    set_word(as, in->result, TYPE_LONG, R0);
    return true;
}

bool write_same_text(Assembler *as, const Instruction *in) {
    if (!is_constant(as->vm->traces, in->b) || !is_short_key(*in->b) ||
        !bet_on(as, in->a, ROLE_A, TYPE_STRING)) {
        return false;
    }
    compare_text(as, place_of(as, in->a), *in->b);
    return write_answer(as, in, in->count == RELATION_EQ ? SLJIT_ZERO : SLJIT_NOT_ZERO);
}

// Joining

// Puts their size in R0, if the operands are all ASCII.
static void measure_parts(Assembler *as, const Instruction *in) {
    move(as, R0, NUMBER(0));
    move(as, R1, NUMBER(TAG_ASCII));
    for (size_t i = 0; i < in->count; i++) {
        const Value *part = in->operands[i];
        if (is_constant(as->vm->traces, part) && is_ascii(*part)) {
            compute(as, SLJIT_ADD, R0, R0, NUMBER(size_of(*part)));
        } else {
            load_size(as, R2, place_of(as, part));
            compute(as, SLJIT_ADD, R0, R0, R2);
            compute(as, SLJIT_AND, R1, R1, place_of(as, part));
        }
    }
    leave_to_handler(as, jump_if(as, R1, SLJIT_EQUAL, NUMBER(0)));
}

// As copy_by_words, to R0, which moves past it.
static void copy_part(Assembler *as, const Value *part) {
    if (is_constant(as->vm->traces, part) && is_short_key(*part)) {
        for (size_t at = 0; at < size_of(*part); at += 8) {
            move(as, AT(R0, at), NUMBER(load64(part->bytes + at)));
        }
        compute(as, SLJIT_ADD, R0, R0, NUMBER(size_of(*part)));
        return;
    }
    move(as, R2, word_of(as, part));
    load_size(as, R3, place_of(as, part));
    move(as, R1, NUMBER(0));
    Label *again = sljit_emit_label(as->code);
    move(as, (Place){SLJIT_MEM2(SLJIT_R0, SLJIT_R1), 0},
         (Place){SLJIT_MEM2(SLJIT_R2, SLJIT_R1), 0});
    compute(as, SLJIT_ADD, R1, R1, NUMBER(8));
    sljit_set_label(jump_if(as, R1, SLJIT_LESS, R3), again);
    compute(as, SLJIT_ADD, R0, R0, R3);
}

bool write_concat(Assembler *as, const Instruction *in) {
    enum { MOST_SIZE = 256, OVERHEAD = sizeof(Header) + 8 }; // as in string_reserve_words
    if (as->vm->heap->pooled_limit < MOST_SIZE + OVERHEAD) {
        return false;
    }
    measure_parts(as, in);
    leave_to_handler(as, jump_if(as, R0, SLJIT_GREATER, NUMBER(MOST_SIZE)));
    compute(as, SLJIT_ADD, R1, R0, NUMBER(OVERHEAD + HEAP_GRAIN - 1));
    compute(as, SLJIT_LSHR, R1, R1, NUMBER(__builtin_ctz(HEAP_GRAIN)));
    new_object(as, TYPE_STRING, R1);
    move(as, R0, CURSOR);
    for (size_t i = 0; i < in->count; i++) {
        copy_part(as, in->operands[i]);
    }
    compute(as, SLJIT_SUB, R3, R0, CURSOR);
    compute(as, SLJIT_SHL, R3, R3, NUMBER(32));
    compute(as, SLJIT_OR, R3, R3, NUMBER(TYPE_STRING | TAG_COUNTED | TAG_ASCII));
    set_parts(as, in->result, TYPE_STRING, R3, CURSOR);
    return true;
}

// Splitting

static void require_bit_count(Assembler *as, Place bits, size_t count) {
    for (size_t i = 1; i <= count; i++) {
        compute(as, SLJIT_SUB, R1, bits, NUMBER(1));
        compute(as, SLJIT_AND | SLJIT_SET_Z, bits, bits, R1);
        detour(as, DETOUR_MISS, sljit_emit_jump(as->code, i < count ? SLJIT_ZERO : SLJIT_NOT_ZERO));
    }
}

// A part may replace the text in its slot, and a release loses the scratch registers. So CURSOR has
// the ends of the parts that are left, ITEMS the start of the next, and the C stack their flags.
bool write_split(Assembler *as, const Instruction *in) {
    Place text = place_of(as, in->a), flags = argument(0);
    leave_to_handler(as, jump_if_bits(as, text, TAG_VIEW, SLJIT_ZERO));
    load_size(as, R1, text);
    leave_to_handler(as, jump_if(as, R1, SLJIT_GREATER_EQUAL, NUMBER(SCAN_WIDTH)));
    move(as, R0, payload_of(text));
    move(as, R2, NUMBER(in->b->bytes[0]));
    call_function(as, SLJIT_ARGS3(W, P, W, 32), (sljit_sw)ends_of_parts);
    move(as, CURSOR, R0);
    require_bit_count(as, R0, in->count);
    move(as, ITEMS, payload_of(text));
    move_as(as, SLJIT_MOV_U32, R0, text);
    move(as, flags, R0);
    for (size_t i = 0; i < in->count; i++) {
        move_as(as, SLJIT_CTZ, R3, CURSOR);
        compute(as, SLJIT_SHL, R1, R3, NUMBER(32));
        compute(as, SLJIT_OR, R1, R1, flags);
        move(as, R0, ITEMS);
        if (i + 1 < in->count) {
            compute(as, SLJIT_ADD, R3, R3, NUMBER(1));
            compute(as, SLJIT_ADD, ITEMS, ITEMS, R3);
            compute(as, SLJIT_LSHR, CURSOR, CURSOR, R3);
        }
        set_parts(as, in->results[i], TYPE_STRING, R1, R0);
    }
    return true;
}
