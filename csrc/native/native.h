// Machine code for traces that stay busy, made with sljit.
//
// Until then, instructions note the types that they meet. Native code bets on those: it checks a
// slot's type once, knows it from there on, and keeps numbers in registers. Each result is also
// written to its slot, so when a bet is wrong, the dispatch loop can simply do that instruction and
// go on. We call that a miss. Only the usual case of the commonest instructions is written here,
// as templates; for the rest the code calls their handlers.
//
// An interpreter's traces are compiled together, and again whenever enough has run outside that
// code to pay for it. Where the system refuses executable memory, the dispatch loop does it all.
#pragma once

#include "trace/trace.h"

// With the usual `hot`, an instruction runs 1,024 times, which takes as long as compiling it. With
// the least, which tests use, it hardly waits.
INLINE bool native_is_due(const Vm *vm) {
    uint64_t hot = vm->settings.hot;
    return 4 * vm->traces->native.heat > hot * hot * hot * vm->traces->instruction_count;
}

// Gives every step that has a trace its `native`, if it can. No native code may be running.
void native_compile(Vm *vm);

void native_free(NativeCode *code);
