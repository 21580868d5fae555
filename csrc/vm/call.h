// Calling a built-in function with its arguments on the stack.
#pragma once

#include "vm/vm.h"

// The first form that the top of the stack fits, or NULL.
const Form *function_select(const Vm *vm, const Function *function);

// Moves the arguments off the stack and runs the body. With no form, it fails and says why.
MUST_CHECK bool function_call(Vm *vm, const Function *function, const Form *form);

// Gives the pending error the function's name and the types of its arguments, unless it has a name.
COLD void function_blame(Vm *vm, const Function *function, const Value *args, size_t count);
