// The way into traces.
#pragma once

#include "native/native.h"

// Whether native code has finished with traces, and if so, which step comes next.
INLINE bool trace_has_ended(const Instruction *in, Outcome outcome, Step **step) {
    if (outcome >= OUTCOME_LEFT) {
        *step = outcome == OUTCOME_LEFT ? in->exit->step : NULL;
    }
    return outcome >= OUTCOME_LEFT;
}

// As trace_run, or if `in` is not NULL, from the outcome that native code has had there.
bool trace_dispatch(Vm *vm, Step **step, Instruction *in, Outcome outcome);

// Runs from `(*step)->trace` and leaves in `*step` the next step to perform, or NULL if the macro
// has returned to C. If it returns false, that step has failed.
//
// A short macro that a function runs for each item goes in and out of native code here, as the
// dispatch loop would take longer than the macro.
INLINE bool trace_run(Vm *vm, Step **step) {
    const NativeCode *code = &vm->traces->native;
    Instruction *in = NULL;
    Outcome outcome = (*step)->native ? code->run(vm, (*step)->native, &in) : OUTCOME_MISSED;
    return trace_has_ended(in, outcome, step) || trace_dispatch(vm, step, in, outcome);
}
