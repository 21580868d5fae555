// Register code, as a tracing compiler makes it.
//
// A trace is one straight path through a program's steps: the path that they have lately taken.
// Within it the top of the stack is virtual. Each of its levels is an operand: a slot at a fixed
// address, which is a temporary, a variable or a constant.
//
// An instruction does only the usual case. Otherwise it changes nothing and takes its exit, which
// puts the virtual levels on the real stack and names the step for vm/run.c to go on from. An exit
// that is often taken grows a side trace of its own.
//
// Every slot owns its value until it is overwritten, so no exit has anything to release. A trace
// never runs a macro or a function that could, so one set of temporaries serves them all.
//
// Traces that stay busy are compiled to machine code: see native/native.h.
#pragma once

#include "compiler/program.h"
#include "trace/prefetch.h"

// `a`, `b` and `c` are read, `result` is written, and `count` goes with `operands` or `results`.
#define HANDLED_OPCODES(X)                                                                         \
    X(MOVE)                                                                                        \
    X(POP)                                                                                         \
    X(BARE)    /* the stack has no level below the virtual ones */                                 \
    X(DEFINED) /* a is not ABSENT */                                                               \
    X(ADD)     /* these five are in the order of Arithmetic */                                     \
    X(SUBTRACT)                                                                                    \
    X(MULTIPLY)                                                                                    \
    X(DIVIDE)                                                                                      \
    X(REMAINDER)                                                                                   \
    X(LEAST)                                                                                       \
    X(GREATEST)                                                                                    \
    X(AS_LONG)                                                                                     \
    X(AS_DOUBLE)                                                                                   \
    X(APPLY)   /* a function of a DOUBLE */                                                        \
    X(COMPARE) /* numbers, by the Relation in `count` */                                           \
    X(IS_NULL)                                                                                     \
    X(IS_NAN)                                                                                      \
    X(NOT)                                                                                         \
    X(AND)                                                                                         \
    X(OR)                                                                                          \
    X(CONTAINS_KEY)                                                                                \
    X(SAME_TEXT)      /* two strings, by the Relation EQ or NE in `count` */                       \
    X(EXPECT_COMPARE) /* the tests above, going to `otherwise` unless the answer is `expected` */  \
    X(EXPECT_IS_NULL)                                                                              \
    X(EXPECT_IS_NAN)                                                                               \
    X(EXPECT_NOT)                                                                                  \
    X(EXPECT_AND)                                                                                  \
    X(EXPECT_OR)                                                                                   \
    X(EXPECT_CONTAINS_KEY)                                                                         \
    X(EXPECT_SAME_TEXT)                                                                            \
    X(CALL)                                                                                        \
    X(CALL_1) /* with that many arguments, counting those left out */                              \
    X(CALL_2)                                                                                      \
    X(CALL_3)                                                                                      \
    X(SAVE)                                                                                        \
    X(RESTORE)                                                                                     \
    X(MAKE_LIST)                                                                                   \
    X(MAKE_MAP)                                                                                    \
    X(CLOSE)     /* calls `]` or its kin on the stack, after putting the exit's values there */    \
    X(CONCAT)    /* strings */                                                                     \
    X(TEXT_SIZE) /* of a string that is ASCII */                                                   \
    X(UNPACK)    /* a list of exactly `count` items */                                             \
    X(SPLIT)     /* a view, at the byte in b, into exactly `count` parts */                        \
    X(SPLIT_TO_LIST)                                                                               \
    X(LIST_GET)                                                                                    \
    X(LIST_SET) /* list a, index b, item c */                                                      \
    X(LIST_ADD)                                                                                    \
    X(LIST_SIZE)                                                                                   \
    X(MAP_GET)                                                                                     \
    X(MAP_GET_AGAIN) /* the key is likely to be the one last found */                              \
    X(MAP_GET_FIELD) /* the key is likely to be in the entry where it was last time */             \
    X(MAP_PUT)       /* map a, key b, value c */                                                   \
    X(MAP_PUT_FIELD)                                                                               \
    X(TO_LONG)                                                                                     \
    X(TO_DOUBLE)                                                                                   \
    X(ADD_VALUE) /* series a, tick b, value c, with no location or elevation */                    \
    X(LOOP_ENTER)                                                                                  \
    X(NEXT_LONG) /* these five go to `otherwise` when the loop is over */                          \
    X(NEXT_ITEM)                                                                                   \
    X(NEXT_FIRST_ITEM) /* and its index */                                                         \
    X(NEXT_ENTRY)                                                                                  \
    X(NEXT)                                                                                        \
    X(GATHER)                                                                                      \
    X(LOOP_LEAVE)                                                                                  \
    X(RECORD)                                                                                      \
    X(ROW) /* may set any variable; `results` are those of the cells, unless they are many */      \
    X(EMIT_ROW)                                                                                    \
    X(HOLD) /* the pair of a and b: see feed_unhold */                                             \
    X(EMIT)                                                                                        \
    X(ENTER) /* the macro b, if a still holds it */                                                \
    X(LEAVE)

// The last three end a trace, and first put the exit's values on the stack.
#define OPCODES(X) HANDLED_OPCODES(X) X(JUMP) X(RETURN) X(EXIT)

typedef enum Opcode {
#define X(name) OP_##name,
    OPCODES(X)
#undef X
} Opcode;

enum {
    MOST_VIRTUAL_LEVELS = 96, // levels, before a step
    MOST_OPERANDS = 32,       // that one step may pop or push
    TEMPORARY_COUNT = MOST_VIRTUAL_LEVELS + 2 * MOST_OPERANDS + 1,
    CONTAINER_COUNT = 32,
    CONTEXT_COUNT = 16,
    MOST_INLINED = 6, // calls that a trace may be inside
};

typedef struct Operand {
    const Value *slot;
    bool constant;
} Operand;

typedef struct Exit {
    struct Instruction *trace;
    Step *step;
    const Operand *stack; // deepest first
    uint32_t depth;
    uint32_t ops; // since the stack was last whole
    // For growing a trace from here.
    Step *const *calls;
    const Value *latest_key;
    uint8_t call_count;
    uint8_t attempts; // at `step`, by the traces that led here
    uint32_t hits;
} Exit;

typedef struct Call {
    const Form *form;
    TypeSet types[MAX_ARITY]; // narrower than the form's where another form would take over
    const Value *operands[MAX_ARITY];
} Call;

typedef enum Role { ROLE_A, ROLE_B, ROLE_C, ROLE_RESULT, ROLE_COUNT } Role;

// What an instruction has met outside native code.
typedef struct Profile {
    TypeSet types[ROLE_COUNT];
    bool has_run;
    bool is_erratic; // native code has missed too often, and now calls the handler
    // Since native code was last made.
    bool is_news;
    uint32_t runs, misses;
} Profile;

typedef struct Instruction {
    const void *label; // in the dispatch loop: see trace_observe
    uint8_t opcode;
    uint8_t count;
    bool expected;   // the outcome of a test; for OP_MAKE_MAP, that no key can be repeated
    uint8_t refills; // of OP_MAKE_LIST, a bit for each of its latest runs
    uint32_t entry;  // where an instruction on a field last found it
    uint32_t rest;   // instructions that are left before the one that ends the trace
    Value *result;
    const Value *a, *b, *c;
    union {
        Value *context;
        const Value *const *operands;
        const Call *call;
        Exit *otherwise;
        double (*apply)(double);
    };
    Value **results;
    Exit *exit;
    Profile profile;
    struct Version *versions; // of the machine code from here on, while that is being made
} Instruction;

// The first two are false and true.
typedef enum Outcome {
    OUTCOME_EXIT,
    OUTCOME_DONE,
    OUTCOME_OTHERWISE,
    OUTCOME_FAILED,
    OUTCOME_MISSED, // a bet of native code was wrong, so the instruction has still to be done
    // Native code has done an instruction that ends a trace.
    OUTCOME_LEFT,     // for the step of its exit
    OUTCOME_RETURNED, // to C
} Outcome;

typedef Outcome Handler(Vm *vm, Instruction *in);
extern Handler *const handlers[]; // by Opcode

// The exit for the other way at a branch, or NULL.
INLINE Exit *other_way(const Instruction *in) {
    bool branches = (in->opcode >= OP_EXPECT_COMPARE && in->opcode <= OP_EXPECT_SAME_TEXT) ||
                    (in->opcode >= OP_NEXT_LONG && in->opcode <= OP_NEXT);
    return branches ? in->otherwise : NULL;
}

// Whether an exit has had its one chance to grow a trace.
INLINE bool exit_is_settled(const Vm *vm, const Exit *exit) {
    return exit->hits > vm->settings.hot / 2;
}

INLINE bool is_call(const Instruction *in) {
    return in->opcode >= OP_CALL && in->opcode <= OP_CALL_3;
}

typedef struct NativeCode {
    // Runs from a step's `native` until an instruction has an outcome that it has no code for.
    Outcome (*run)(Vm *vm, uintptr_t entry, Instruction **stopped_at);
    uint64_t heat; // about how many instructions have run outside it since it was made
    int64_t ops;   // the interpreter's, when it was made
    bool is_refused;
} NativeCode;

// All of an interpreter's traces, which are discarded together.
typedef struct Traces {
    Value pinned; // a LIST of the macros that they point into
    struct Chunk *chunks;
    size_t size, instruction_count;
    size_t temporaries_used;
    // The last few are for lists and maps alone, which are thus still there to be filled again.
    Value temporaries[TEMPORARY_COUNT + CONTAINER_COUNT];
    Value contexts[CONTEXT_COUNT]; // the latest of each OP_SAVE, to be used again
    size_t containers, saves;      // instructions that have been given one
    size_t latest_entry;           // where a key was last found, in whatever map
    Prefetcher prefetcher;
    NativeCode native;
} Traces;

INLINE bool is_temporary(const Traces *traces, const Value *slot) {
    return (uintptr_t)slot - (uintptr_t)traces->temporaries < sizeof traces->temporaries;
}

// Any other slot is the value of a Variable, which for a constant has no name.
INLINE bool is_constant(const Traces *traces, const Value *slot) {
    return !is_temporary(traces, slot) && is_absent(((const Variable *)slot)->name);
}

// The step after `step` that a trace starts at, or the first after NULL. `*place` starts at 0.
Step *traces_next_head(const Traces *traces, size_t *place, Step *step);

// Leaves things as if a call had failed on the stack, which was `depth` bytes deep before it.
COLD void trace_fail_call(Vm *vm, const Instruction *in, const Value *args, size_t depth);

// Makes an instruction ready to run, and has it note what it meets in its next few runs.
void trace_observe(Instruction *in);

// Adds every trace to `text`, an instruction on a line.
void traces_list(const Vm *vm, Buffer *text);

// Lets go of what finished traces still hold. None may be running.
void traces_release_values(Vm *vm);
void traces_discard(Vm *vm);

// A copy that lasts as long as the traces, or NULL.
void *traces_keep(Traces *traces, const void *memory, size_t size);

// Makes `vm->traces` if need be, and keeps a compiled macro alive as long as they are.
MUST_CHECK bool traces_pin(Vm *vm, Value macro);
