// The optimiser writes traces: see trace.h. It follows the path that a program's steps have lately
// taken, and runs them on a virtual stack, whose levels are slots and not values. So DUP, SWAP,
// DROP and `$x` only rearrange that stack, and cost no instruction.
#pragma once

#include "trace/trace.h"

// Each gives the step or exit a trace, if there is a useful one and memory for it.
void trace_compile(Vm *vm, Step *step);
void trace_extend(Vm *vm, Exit *exit);

// The rest is for the optimiser's own files.

typedef struct Tracer {
    Vm *vm;
    Step *step; // being traced
    Operand stack[TEMPORARY_COUNT];
    size_t depth;
    Step *calls[MOST_INLINED];
    size_t call_count;
    const Value *latest_key; // that was looked for in a map
    uint32_t ops;
    uint8_t attempts; // at `step`, by earlier traces
    bool failed;      // for want of memory
    size_t size;
    Instruction code[];
} Tracer;

// Traces a call without making it. It returns the step to go on from, or NULL, having changed
// nothing but the virtual stack, to leave the call as it is.
typedef struct Rule {
    const char *name;
    Step *(*trace)(Tracer *tracer, int detail);
    int detail;
} Rule;

void rules_init(void);

// Of a call that has run, and that a trace may take together with the step before it.
INLINE const Rule *rule_of(const Step *step) {
    return step->kind == STEP_CALL && step->form && !step->is_loop_head
               ? step->operand.function->rule
               : NULL;
}

// As a Rule, for the call that is being traced, whether it has one or not.
Step *trace_by_rule(Tracer *tracer);

// If the steps from this one make a value of literals alone, for a CSTORE or INFO that has no use
// for it, the step after that. Otherwise NULL.
Step *skip_needless_literals(Tracer *tracer, Step *step);

// If the step ends a row of a job that adds columns, emits that and gives the loop's first step.
Step *trace_end_of_row(Tracer *tracer, Step *step);

// Pops real levels until the virtual stack has `count`. False if that is too many.
bool ensure_levels(Tracer *tracer, size_t count);

// Level 1 is the top.
INLINE Operand *level(Tracer *tracer, size_t number) {
    return &tracer->stack[tracer->depth - number];
}

void push_constant(Tracer *tracer, Value borrowed);

// Adds an instruction whose exit leads back to the start of the current step.
Instruction *emit(Tracer *tracer, Opcode opcode);

// Points the instruction at the top `count` levels.
void read_operands(Tracer *tracer, Instruction *instruction, size_t count);

// Gives it one more, up to MOST_OPERANDS.
void add_operand(Tracer *tracer, Instruction *instruction, const Value *slot);

// The latest instruction, if it wrote a level in a temporary that no other level needs, or NULL.
Instruction *sole_maker_of(Tracer *tracer, size_t number);

// Replace the top `consumed` levels with what the instruction gives.
void push_result(Tracer *tracer, Instruction *instruction, size_t consumed);
void push_container(Tracer *tracer, Instruction *instruction, size_t consumed);
void push_results(Tracer *tracer, Instruction *instruction, size_t consumed, size_t count);

// Calls the form that a step last met, on the top levels. Returns as a Rule does.
Step *trace_form(Tracer *tracer, Step *step);

// For an instruction that may change any variable.
void detach_from_variables(Tracer *tracer);

// Moves the top level into a variable.
void store_top(Tracer *tracer, Variable *variable);

// For the OP_MAP_PUT that has just been emitted: see vm/reuse.h.
void note_put(Tracer *tracer, const Instruction *put);

// Drops levels, and with them the latest instructions if they only built what is dropped.
void drop_levels(Tracer *tracer, size_t count);

// Drops the top level, and empties its slot if that is a temporary which no other level needs.
void drop_and_release(Tracer *tracer);

// Whether the trace has seen to it that the variable is defined, or may take that for granted.
bool names_defined_variable(Tracer *tracer, Value name);
