// Templates for calls of functions and macros, and for the ends of traces.
#include "native/templates.h"

// Functions

static void require_types(Assembler *as, const Value *slot, TypeSet types) {
    const TypeSet all = TYPE_BIT(TYPE_COUNT) - 1 - TYPE_BIT(TYPE_ABSENT);
    Type known = known_type(as, slot);
    if (known == UNKNOWN ? (types & all) != all : !(types & TYPE_BIT(known))) {
        move_as(as, SLJIT_MOV_U8, R0, place_of(as, slot));
        compute(as, SLJIT_LSHR, R0, NUMBER(types), R0);
        detour(as, DETOUR_MISS, jump_if_bits(as, R0, 1, SLJIT_ZERO));
    }
}

bool write_call(Assembler *as, const Instruction *in) {
    const Form *form = in->call->form;
    if (form->reach != REACH_ARGUMENTS) {
        return false;
    }
    for (size_t i = 0; i < form->declared_arity; i++) {
        require_types(as, in->call->operands[i], in->call->types[i]);
        copy_slot(as, argument(i), in->call->operands[i], TAKEN);
    }
    if (form->changed_types) {
        Jump *uncounted = jump_if_bits(as, argument(0), TAG_COUNTED, SLJIT_ZERO);
        detour(as, DETOUR_MISS,
               jump_if_flagged(as, payload_of(argument(0)), (Header){.lent = true}));
        land(as, uncounted);
    }
    compute(as, SLJIT_SUB, LOCAL(depth), FIELD(VM, Vm, top), FIELD(VM, Vm, base));
    move(as, R0, VM);
    sljit_get_local_base(as->code, SPREAD(R1), offsetof(Locals, args));
    move(as, R2, NUMBER(form));
    call_function(as, SLJIT_ARGS3(W, P, P, P), (sljit_sw)form->body);
    detour(as, DETOUR_FAILED_CALL, jump_if_false(as));
    for (size_t i = form->results; i-- > 0;) {
        compute(as, SLJIT_SUB, R0, FIELD(VM, Vm, top), NUMBER(sizeof(Value)));
        move(as, FIELD(VM, Vm, top), R0);
        set_value(as, in->result ? in->result : in->results[i], AT(R0, 0), UNKNOWN, TAKEN);
    }
    return true;
}

// Macros

bool write_enter(Assembler *as, const Instruction *in) {
    miss_if(as, place_of(as, in->a), SLJIT_NOT_EQUAL, NUMBER(in->c->tag));
    move(as, R1, word_of(as, in->b));
    if (!is_absent(*in->c)) {
        miss_if(as, R1, SLJIT_NOT_EQUAL, word_of(as, in->a));
    }
    move(as, R0, FIELD(VM, Vm, frame));
    miss_if(as, R0, SLJIT_GREATER_EQUAL, FIELD(VM, Vm, frames_end));
    compute(as, SLJIT_ADD, FIELD(VM, Vm, frame), R0, NUMBER(sizeof(Frame)));
    count_references(as, R1, 1);
    move(as, FIELD(R0, Frame, macro.tag), NUMBER(in->b->tag));
    move(as, FIELD(R0, Frame, macro.object), R1);
    move(as, FIELD(R0, Frame, call), NUMBER(in->exit->step));
    move(as, FIELD(R0, Frame, section.tag), NUMBER(TYPE_ABSENT));
    return true;
}

// Puts the innermost frame in R2, if it has no section to put back.
static void load_frame(Assembler *as) {
    compute(as, SLJIT_SUB, R2, FIELD(VM, Vm, frame), NUMBER(sizeof(Frame)));
    miss_if(as, FIELD(R2, Frame, section.tag), SLJIT_NOT_EQUAL, NUMBER(TYPE_ABSENT));
}

// The traces hold the macro too, so this is never its last reference.
static void pop_frame(Assembler *as) {
    move(as, FIELD(VM, Vm, frame), R2);
    move(as, R0, FIELD(R2, Frame, macro.object));
    count_references(as, R0, -1);
}

bool write_leave(Assembler *as, MAYBE_UNUSED const Instruction *in) {
    load_frame(as);
    pop_frame(as);
    return true;
}

// The ends of traces

// Puts in CURSOR what the top of the stack will be.
static void require_room(Assembler *as, const Exit *exit) {
    if (exit->depth > 0) {
        compute(as, SLJIT_ADD, CURSOR, FIELD(VM, Vm, top), NUMBER(exit->depth * sizeof(Value)));
        miss_if(as, CURSOR, SLJIT_GREATER, FIELD(VM, Vm, stack_end));
    }
}

static void spill(Assembler *as, const Exit *exit) {
    for (size_t i = 0; i < exit->depth; i++) {
        copy_slot(as, AT(CURSOR, (i - exit->depth) * sizeof(Value)), exit->stack[i].slot, SHARED);
    }
    if (exit->depth > 0) {
        move(as, FIELD(VM, Vm, top), CURSOR);
    }
}

// The dispatch loop does the polling.
void write_jump(Assembler *as, const Instruction *in) {
    require_room(as, in->exit);
    compute(as, SLJIT_ADD, R0, FIELD(VM, Vm, ops), NUMBER(in->exit->ops));
    miss_if(as, R0, SLJIT_SIG_GREATER_EQUAL, FIELD(VM, Vm, next_poll));
    move(as, FIELD(VM, Vm, ops), R0);
    spill(as, in->exit);
}

static void leave_traces(Assembler *as, const Exit *exit) {
    compute(as, SLJIT_ADD, FIELD(VM, Vm, ops), FIELD(VM, Vm, ops), NUMBER(exit->ops));
    spill(as, exit);
}

void write_exit(Assembler *as, const Instruction *in) {
    require_room(as, in->exit);
    leave_traces(as, in->exit);
}

void write_return(Assembler *as, const Instruction *in) {
    require_room(as, in->exit);
    load_frame(as);
    move(as, R1, FIELD(R2, Frame, call));
    Jump *to_c = jump_if(as, R1, SLJIT_EQUAL, NUMBER(NULL));
    move(as, R1, AT(R1, sizeof(Step) + offsetof(Step, native)));
    miss_if(as, R1, SLJIT_EQUAL, NUMBER(NULL));
    pop_frame(as);
    leave_traces(as, in->exit);
    sljit_emit_ijump(as->code, SLJIT_JUMP, SPREAD(R1));
    land(as, to_c);
    pop_frame(as);
    leave_traces(as, in->exit);
}
