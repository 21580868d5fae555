// The loop that runs register code: see trace/trace.h.
#include "trace/dispatch.h"

#include "trace/handlers.h"
#include "trace/optimiser.h"

#ifndef __clang__
// Or GCC merges the jumps that end the handlers, and the processor can no longer tell them apart.
#pragma GCC optimize("no-crossjumping", "no-gcse", "no-tree-tail-merge")
#endif

#define X(name) do_##name,
Handler *const handlers[] = {HANDLED_OPCODES(X)};
#undef X

void trace_fail_call(Vm *vm, const Instruction *in, const Value *args, size_t depth) {
    const Form *form = in->call->form;
    vm_drop(vm, vm_depth(vm) - depth / sizeof(Value));
    function_blame(vm, form->function, args, form->arity);
    (void)spill(vm, in->exit, in->exit->depth - form->arity);
}

static void note_type(Instruction *in, Role role, const Value *slot) {
    TypeSet type = slot ? TYPE_BIT(type_of(*slot)) : 0;
    in->profile.is_news |= (type & ~in->profile.types[role]) != 0;
    in->profile.types[role] |= type;
}

// Runs an instruction, and notes what it meets for native code to bet on.
static Outcome observe(Vm *vm, Instruction *in) {
    in->profile.is_news |= !in->profile.has_run;
    in->profile.has_run = true;
    note_type(in, ROLE_A, in->a);
    note_type(in, ROLE_B, in->b);
    note_type(in, ROLE_C, in->c);
    Outcome outcome = handlers[in->opcode](vm, in);
    note_type(in, ROLE_RESULT, outcome == OUTCOME_DONE ? in->result : NULL);
    return outcome;
}

// Where every instruction starts out. It is observed there for its first few runs.
enum { UNLINKED = OP_EXIT + 1 };

#define DISPATCH() goto * in->label

// Only this function can take the addresses of its labels, so given `table` it just reports them.
__attribute__((noinline)) static bool dispatch(Vm *vm, Step **step, Instruction *in,
                                               Outcome outcome, const void *const **table) {
#define X(name) [OP_##name] = &&name,
    static const void *const labels[] = {[UNLINKED] = &&unlinked, OPCODES(X)};
#undef X
    if (table) {
        *table = labels;
        return true;
    }
    Exit *exit;
    if (in) {
        if (UNLIKELY(native_is_due(vm)) && !vm->traces->native.is_refused) {
            native_compile(vm);
        }
        goto after_native;
    }

follow_step:
    if (UNLIKELY(!(in = (*step)->trace))) {
        return true;
    }
    if (vm->traces->native.is_refused) {
        DISPATCH();
    }
    if (UNLIKELY(native_is_due(vm))) {
        native_compile(vm);
    }
    if (!(*step)->native) {
        goto heat_up;
    }
    outcome = vm->traces->native.run(vm, (*step)->native, &in);
    if (trace_has_ended(in, outcome, step)) {
        return true;
    }
after_native:
    if (outcome != OUTCOME_MISSED) {
        goto stopped;
    }
    in->profile.misses++;
    in->label = labels[UNLINKED];
heat_up:
    vm->traces->native.heat += in->rest;
    DISPATCH();

unlinked:
    if (in->opcode >= OP_JUMP) {
        in->label = labels[in->opcode];
        DISPATCH();
    }
    if (++in->profile.runs >= 4 * vm->settings.hot) {
        in->label = labels[in->opcode];
    }
    if ((outcome = observe(vm, in)) != OUTCOME_DONE) {
        goto stopped;
    }
    in++;
    DISPATCH();

#define X(name)                                                                                    \
    name:                                                                                          \
    if (UNLIKELY((outcome = do_##name(vm, in)) != OUTCOME_DONE)) {                                 \
        goto stopped;                                                                              \
    }                                                                                              \
    in++;                                                                                          \
    DISPATCH();
    HANDLED_OPCODES(X)
#undef X

JUMP:
    *step = in->exit->step;
    if (UNLIKELY(!spill(vm, in->exit, in->exit->depth) ||
                 (vm->ops >= vm->next_poll && !vm_poll(vm)))) {
        return false;
    }
    goto follow_step;
RETURN:
    *step = in->exit->step;
    if (UNLIKELY(!spill(vm, in->exit, in->exit->depth))) {
        return false;
    }
    if (!(*step = frame_pop(vm))) {
        return true;
    }
    ++*step;
    goto follow_step;
EXIT:
    outcome = OUTCOME_EXIT;

stopped:
    exit = outcome == OUTCOME_OTHERWISE ? in->otherwise : in->exit;
    *step = exit->step;
    if (UNLIKELY(outcome == OUTCOME_FAILED)) {
        return false;
    }
    if (exit->trace) {
        in = exit->trace;
        goto heat_up;
    }
    if (!exit_is_settled(vm, exit)) {
        exit->hits++;
        if (exit_is_settled(vm, exit)) {
            trace_extend(vm, exit);
        }
    }
    return spill(vm, exit, exit->depth);
}

bool trace_dispatch(Vm *vm, Step **step, Instruction *in, Outcome outcome) {
    return dispatch(vm, step, in, outcome, NULL);
}

void trace_observe(Instruction *in) {
    const void *const *labels;
    dispatch(NULL, NULL, NULL, OUTCOME_DONE, &labels);
    in->label = labels[UNLINKED];
    in->profile.runs = 0;
}
