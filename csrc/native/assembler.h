// Writes machine code that reads and writes slots, and keeps track of what is known of them.
#pragma once

#include "native/facts.h"
#include "native/sljit.h"
#include "trace/trace.h"

typedef struct sljit_jump Jump;
typedef struct sljit_label Label;

// An operand of sljit: a register, a number or a place in memory.
typedef struct Place {
    sljit_s32 mode;
    sljit_sw value;
} Place;

#define SPREAD(place) (place).mode, (place).value
#define REGISTER(number) ((Place){number, 0})
#define NUMBER(number) ((Place){SLJIT_IMM, (sljit_sw)(number)})
#define AT(pointer, offset) ((Place){SLJIT_MEM1((pointer).mode), (sljit_sw)(offset)})
#define FIELD(pointer, Struct, field) AT(pointer, offsetof(Struct, field))

// These are for any use, and a write to a slot may change them.
#define R0 REGISTER(SLJIT_R0)
#define R1 REGISTER(SLJIT_R1)
#define R2 REGISTER(SLJIT_R2)
#define R3 REGISTER(SLJIT_R3)
#define F0 REGISTER(SLJIT_FR0)
#define F1 REGISTER(SLJIT_FR1)
// These outlast calls. Slots are reached from the nearest of the first three.
#define VM REGISTER(SLJIT_S0)
#define TRACES REGISTER(SLJIT_S1)
#define VARIABLES REGISTER(SLJIT_S2)
#define CURSOR REGISTER(SLJIT_S3)
#define ITEMS REGISTER(SLJIT_S4) // of the open list

enum { SCRATCH_WORDS = 4, SCRATCH_REALS = 2, SAVED_WORDS = 5 }; // the banks follow the scratch ones

// What native code keeps on the C stack.
typedef struct Locals {
    Instruction **stopped_at;
    size_t depth; // of the stack before a call, in bytes
    Value args[MAX_ARITY];
} Locals;

#define LOCAL(field) FIELD(REGISTER(SLJIT_SP), Locals, field)

INLINE Place argument(size_t index) { return LOCAL(args[index]); }

typedef enum DetourKind {
    DETOUR_MISS,
    DETOUR_OTHERWISE, // the instruction branches
    DETOUR_OUTCOME,   // its handler has given R0, which is not OUTCOME_DONE
    DETOUR_HANDLER,   // its template leaves a common case to its handler, and then goes on
    DETOUR_ALSO,      // another jump to the detour before it
    DETOUR_LONG,      // it takes either number in `slot`, and that is not a DOUBLE
    DETOUR_FAILED_CALL,
    DETOUR_RELEASE,    // it does a `store` over a counted value, and comes back
    DETOUR_START_OVER, // at the instruction, with nothing known
} DetourKind;

// Of a value, whose parts are numbers or in registers other than R2.
typedef struct Store {
    Place to, tag, payload;
    bool has_tag; // the place holds that one already
    bool is_real;
} Store;

// Code that is off the straight path, and is written once that has ended.
typedef struct Detour {
    DetourKind kind;
    Jump *jump;
    Instruction *in;
    const Value *slot;
    Store store;
    Label *back;
    struct Version *rejoined;
    Facts facts;
} Detour;

enum { MOST_HANDLER_JUMPS = 8 };

typedef struct Assembler {
    struct sljit_compiler *code; // which remembers an error, and then ignores what it is given
    Vm *vm;
    const Variable *variables; // any one, as the rest are seldom far
    Instruction *in;           // that is being compiled
    Facts facts;
    Detour *detours;
    size_t detour_count, detour_capacity;
    // Of the template that is being written: its jumps to the handler, and the facts at the first.
    Jump *to_handler[MOST_HANDLER_JUMPS];
    size_t to_handler_count;
    Facts handler_facts;
    Detour discarded; // written to once memory has run out
} Assembler;

INLINE void move(Assembler *as, Place to, Place from) {
    sljit_emit_op1(as->code, SLJIT_MOV, SPREAD(to), SPREAD(from));
}

// `operation` is SLJIT_MOV_U8, SLJIT_MOV_U32 or the like.
INLINE void move_as(Assembler *as, int operation, Place to, Place from) {
    sljit_emit_op1(as->code, operation, SPREAD(to), SPREAD(from));
}

INLINE void move_real(Assembler *as, Place to, Place from) {
    sljit_emit_fop1(as->code, SLJIT_MOV_F64, SPREAD(to), SPREAD(from));
}

INLINE void compute(Assembler *as, int operation, Place to, Place a, Place b) {
    sljit_emit_op2(as->code, operation, SPREAD(to), SPREAD(a), SPREAD(b));
}

INLINE Jump *jump_if(Assembler *as, Place a, int condition, Place b) {
    return sljit_emit_cmp(as->code, condition, SPREAD(a), SPREAD(b));
}

// `condition` is SLJIT_ZERO or SLJIT_NOT_ZERO.
INLINE Jump *jump_if_bits(Assembler *as, Place word, uint64_t mask, int condition) {
    sljit_emit_op2u(as->code, SLJIT_AND | SLJIT_SET_Z, SPREAD(word), SPREAD(NUMBER(mask)));
    return sljit_emit_jump(as->code, condition);
}

// On the bool that a function has returned, of which only the low byte counts.
INLINE Jump *jump_if_false(Assembler *as) { return jump_if_bits(as, R0, UINT8_MAX, SLJIT_ZERO); }

INLINE void land(Assembler *as, Jump *jump) { sljit_set_label(jump, sljit_emit_label(as->code)); }

// Of the Value at a place, which is also the place of its tag.
INLINE Place payload_of(Place value) {
    return (Place){value.mode, value.value + (sljit_sw)offsetof(Value, integer)};
}

// As size_of.
INLINE void load_size(Assembler *as, Place to, Place string) {
    move_as(as, SLJIT_MOV_U32, to, (Place){string.mode, string.value + (sljit_sw)sizeof(uint32_t)});
}

// The result is good until the next detour is added.
Detour *detour(Assembler *as, DetourKind kind, Jump *jump);

INLINE void miss_if(Assembler *as, Place a, int condition, Place b) {
    detour(as, DETOUR_MISS, jump_if(as, a, condition, b));
}

// The template must have changed nothing yet. Its guards are best written before the first of
// these.
void leave_to_handler(Assembler *as, Jump *jump);

// Calls a C function with arguments from R0 on. The banks and the open list are lost.
void call_function(Assembler *as, int signature, sljit_sw address);

// Fills the banks as `wanted` has them.
void load_banks(Assembler *as, const Facts *wanted);

// Types

INLINE bool is_uncounted(Type type) { return type <= TYPE_MARK; }

// Each of these may give UNKNOWN. The second is what the instruction has always met, if it has.
Type known_type(const Assembler *as, const Value *slot);
Type usual_type(const Assembler *as, Role role);
Type likely_type(const Assembler *as, const Value *slot, Role role);

// It may change R3.
Jump *jump_unless_type(Assembler *as, Place value, Type type);

// Misses unless the slot has the type, if that is not known already.
void guard(Assembler *as, const Value *slot, Type type);

// For what is to be an item of a list.
void miss_if_mark(Assembler *as, const Value *slot);

// The type of the value at a place, which is to be the result: UNKNOWN, or with a guard a type that
// is not counted, if the result has always had that.
Type bet_on_result(Assembler *as, Place value);

// Guards that the slot has the type, if that is likely, and says whether it is.
bool bet_on(Assembler *as, const Value *slot, Role role, Type type);

// Reading

Place place_of(const Assembler *as, const Value *slot);

// The payload, wherever it is nearest.
Place word_of(const Assembler *as, const Value *slot);

// A slot that is known to hold a number, as a DOUBLE, which may be put in `scratch`.
Place real_of(Assembler *as, const Value *slot, Place scratch);

// Adds to the references of the object that a register points to.
void count_references(Assembler *as, Place object, int change);

// If the header of an object has any of the flags that this one has. It changes R2.
Jump *jump_if_flagged(Assembler *as, Place object, Header flags);

// Sets the flags as `compute` does with SLJIT_SET_Z: to zero if the STRING at a place is the same
// as a constant, which is_short_key. It changes R1 to R3.
void compare_text(Assembler *as, Place string, Value constant);

// Making objects, in a heap that is pooled

// As object_new, into CURSOR, for a size class that is a number or is in R1. If no block is free,
// the handler takes over. It changes R2, which for a number is left pointing to the heap.
void new_object(Assembler *as, Type type, Place size_class);

// Writing. Each releases what the slot held, unless that is known not to be counted.

// This one releases nothing.
void write_store(Assembler *as, Store store);

// The register in which a slot's next payload is best made. It may be that of any operand.
Place word_register(Assembler *as, const Value *slot);
Place real_register(Assembler *as, const Value *slot);

void set_word(Assembler *as, Value *slot, Type type, Place word);
void set_real(Assembler *as, Value *slot, Place real);

// Takes a value that is no number, as a Store has it.
void set_parts(Assembler *as, Value *slot, Type type, Place tag, Place payload);

typedef enum Ownership { TAKEN, SHARED } Ownership;

// From the Value at a place, whose type may be UNKNOWN.
void set_value(Assembler *as, Value *slot, Place value, Type type, Ownership ownership);

// Shares a slot's value with a place that holds one, and is reached by CURSOR.
void assign_slot(Assembler *as, Place to, const Value *slot);

// Copies a slot to a place that holds nothing.
void copy_slot(Assembler *as, Place to, const Value *slot, Ownership ownership);
