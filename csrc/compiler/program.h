// A macro, compiled to steps: its statements with variables resolved, and the literal macros of
// IFT, FOR, TRY and their kin spliced in between jumps. vm/run.c gives steps their meaning and
// notes what each one meets; the optimiser turns the busy ones into register code.
#pragma once

#include "vm/loop.h"
#include "vm/macro.h"

typedef enum StepKind {
    STEP_PUSH,  // `operand`
    STEP_CALL,  // the FUNCTION in `operand`
    STEP_LOAD,  // `variable`
    STEP_STORE, // `variable`
    STEP_RUN,   // the macro that `operand` names
    STEP_EVAL,  // pops a macro and runs it, or else is a STEP_CALL
    STEP_JUMP,
    // The next three pop a condition and go to `target` unless it is true. They differ if it is not
    // a BOOLEAN.
    STEP_IF,   // leave the whole construct to its function, since a macro would do
    STEP_TEST, // fail
    STEP_CASE, // take it for false
    STEP_LOOP_ENTER,
    STEP_LOOP_NEXT, // pushes the next turn's values, or goes to `target`
    STEP_LOOP_GATHER,
    STEP_LOOP_LEAVE, // pushes what the loop has gathered, if anything
    STEP_FEED,       // emits the stack and pushes the next record, or goes to `target`
    STEP_FEED_ROW,   // the same, but it pushes nothing, as the cells of a row go to variables
    STEP_RETURN,
} StepKind;

// A region of steps that has a say in how BREAK, an error or the like leaves it.
typedef enum ScopeKind {
    SCOPE_MACRO,     // RETURN goes to `end`
    SCOPE_LOOP,      // any way out ends the loop
    SCOPE_LOOP_BODY, // BREAK goes to `end` and CONTINUE to `again`
    SCOPE_PLAIN,     // the body of a loop that BREAK and CONTINUE pass through, as LMAP's
    SCOPE_TRY,       // whatever TRY catches goes to `end`
    SCOPE_CATCH,     // any way out first runs `finally`
    SCOPE_RECORD,    // STOP goes to `end`
} ScopeKind;

typedef struct Scope {
    ScopeKind kind;
    struct Scope *outer, *next_in_program;
    uint32_t end, again; // indices of steps
    Value finally;
    Value caller; // for a function that DEF made: the macro that names it, at `statement`
    uint32_t statement;
} Scope;

typedef struct Step {
    StepKind kind;
    uint8_t ops;       // what OPS counts for it
    bool is_target;    // control may also come from elsewhere than the step before
    bool is_loop_head; // and from a later step
    bool counted;      // a loop that gives its counter
    bool names_stored; // it pushes names, all of which the next step stores, or else fails
    uint8_t operands;  // levels that a loop takes from the stack
    uint8_t gather;    // a Gather, where a loop is entered and left
    uint32_t index, target;
    uint32_t after; // of STEP_IF and STEP_LOOP_ENTER: the step after the whole construct
    Value operand;  // borrowed from the macro
    Variable *variable;
    const Scope *scope;
    // Where it came from. A construct stands for its function and the `literals` before that.
    Value macro;
    uint32_t statement, literals;
    // What it has met.
    uint32_t runs;
    int32_t bias; // towards `target`
    const Form *form;
    uint8_t types[MAX_ARITY];
    uint32_t size; // of the list on top of the stack, or the width of a loop's turn
    LoopKind loop_kind;
    // The optimiser's.
    struct Instruction *trace; // starts here, with every value on the stack
    uintptr_t native;          // the address of the same as machine code, or 0
    uint8_t copies;            // traces that run through it
} Step;

typedef struct Program {
    Cache cache;
    Step *steps;
    size_t size;
    Scope *scopes;
    Value constants; // a LIST of the operands that the compiler made
    bool pinned;     // by the traces, which point into it
} Program;

INLINE Step *step_at(Step *step, uint32_t index) { return step - step->index + index; }
INLINE Step *step_target(Step *step) { return step_at(step, step->target); }

// These two are for a STEP_LOOP_ENTER.
INLINE bool step_accepts_loop(const Step *step, const Value *operands) {
    return step->gather ? is_list(*operands) : loop_accepts(operands, step->operands);
}

MUST_CHECK INLINE bool step_enter_loop(Vm *vm, const Step *step, const Value *operands) {
    return step->gather ? loop_enter_gathering(vm, *operands, step->gather, step->counted)
                        : loop_enter(vm, operands, step->operands, step->counted);
}

// NULL if memory runs out.
Program *program_compile(Vm *vm, Value macro);

INLINE Program *program_of(Vm *vm, Value macro) {
    return LIKELY(macro.bundle->cache) ? (Program *)macro.bundle->cache
                                       : program_compile(vm, macro);
}

// What `$name` and `@name` call, whatever those names have come to mean.
Value load_function(void);
Value run_function(void);

// Fails, with the reason, unless one run of a macro is sure to have no effect on the next, nor on
// anything else, given the variables as they are now and arguments that hold no code.
MUST_CHECK bool require_stateless(Vm *vm, Value macro);

enum { MOST_VARIABLES = 64, SURVEYED_MACROS = 3 };

typedef uint64_t VariableSet; // of places in a VariableUse

typedef struct VariableUse {
    Variable *variables[MOST_VARIABLES];
    size_t count;
    VariableSet read[SURVEYED_MACROS]; // by each macro, as they were before it ran
    VariableSet given, written;
    VariableSet changed; // those that now hold something that may be changed in place
} VariableUse;

// For macros that run in any order. Fails, with the reason, unless variables are all that one run
// can leave for another. The caller stores the `given` ones, some of which may be NULL.
MUST_CHECK bool survey_variables(Vm *vm, const Value macros[SURVEYED_MACROS],
                                 Variable *const *given, size_t given_count, VariableUse *use);

// Tells the functions that the compiler and optimiser know. Call it once, before any script runs.
void compiler_init(void);
