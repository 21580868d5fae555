// Moving and counting levels.
#include "library/library.h"

FUNCTION(drop, "DROP", "a ->", "Removes the top level.") { return true; }

FUNCTION(duplicate, "DUP", "a -> a a", "Repeats the top level, without copying what it holds.") {
    return push(vm, share(args[0])) && push(vm, share(args[0]));
}

FUNCTION(swap, "SWAP", "a b -> b a", "Exchanges the top two levels.") {
    return push(vm, share(args[1])) && push(vm, share(args[0]));
}

FUNCTION(rotate, "ROT", "a b c -> b c a", "Moves the third level to the top.") {
    return push(vm, share(args[1])) && push(vm, share(args[2])) && push(vm, share(args[0]));
}

FUNCTION(drop_many, "DROPN", "... count:NUMBER ->", "Removes a number of levels.") {
    if (!vm_require(vm, as_long(args[0]))) {
        return false;
    }
    vm_drop(vm, (size_t)as_long(args[0]));
    return true;
}

FUNCTION(duplicate_many, "DUPN", "... count:NUMBER -> ...",
         "Repeats a number of levels, in order.") {
    int64_t count = as_long(args[0]);
    bool ok = vm_require(vm, count);
    for (int64_t i = 0; ok && i < count; i++) {
        ok = push(vm, share(vm->top[-count]));
    }
    return ok;
}

static bool require_level(Vm *vm, int64_t level) {
    return level > 0 ? vm_require(vm, level)
                     : fail(vm, "counts levels from 1, not %" PRId64, level);
}

FUNCTION(pick, "PICK", "... level:NUMBER -> ...", "Repeats a level on top; 1 is the top.") {
    int64_t level = as_long(args[0]);
    return require_level(vm, level) && push(vm, share(vm->top[-level]));
}

static const bool UPWARDS = true, DOWNWARDS = false;

FUNCTION_BODY(roll) {
    int64_t level = as_long(args[0]);
    if (!vm_require(vm, level)) {
        return false;
    }
    if (level > 1) {
        bool upwards = *(const bool *)form->data;
        Value *deepest = vm->top - level, moved = upwards ? *deepest : vm->top[-1];
        memmove(deepest + !upwards, deepest + upwards, (size_t)(level - 1) * sizeof(Value));
        deepest[upwards ? level - 1 : 0] = moved;
    }
    return true;
}
FAMILY_MEMBER(roll, &UPWARDS, "ROLL", "... level:NUMBER -> ...", "Moves a level to the top.")
FAMILY_MEMBER(roll, &DOWNWARDS, "ROLLD", "... level:NUMBER -> ...",
              "Moves the top down to a level.")

FUNCTION(clear, "CLEAR", "... ->", "Empties the stack.") {
    vm_drop(vm, vm_depth(vm));
    return true;
}

FUNCTION(depth, "DEPTH", "... -> ... LONG", "Counts the levels.") {
    return push_long(vm, (int64_t)vm_depth(vm));
}

FUNCTION(mark, "MARK [ { ( [[", "-> MARK",
         "Marks the level where a collection or a count starts.") {
    return push(vm, MARK_VALUE);
}

FUNCTION(null, "NULL", "-> NULL", "The value that stands for nothing.") {
    return push(vm, NULL_VALUE);
}
