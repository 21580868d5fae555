// Running a macro on each item of a list or entry of a map, to make a new one.
#include "library/library.h"
#include "vm/loop.h"

// Fails and returns ABSENT if the macro does.
static Value map_each(Vm *vm, Value collection, Value macro, Gather gather, bool indexed) {
    if (!loop_enter_gathering(vm, collection, gather, indexed)) {
        return ABSENT;
    }
    Turn turn;
    do {
        turn = loop_push_turn(vm);
    } while (turn == TURN_TAKEN && vm_call(vm, macro) && loop_gather(vm));
    Value gathered = turn == TURN_NONE_LEFT ? take(&vm->loop->gathered) : ABSENT;
    loop_leave(vm);
    return gathered;
}

// A function that takes no `indexed` gives no index.
FUNCTION_BODY(map_collection) {
    bool indexed = form->declared_arity > 2 && flag_or(args[2], true);
    return push(vm, map_each(vm, args[0], args[1], *(const Gather *)form->data, indexed));
}

#define MAPPING(name, gather, signature, help)                                                     \
    static const Gather name##_GATHERS = gather;                                                   \
    DECLARE_FORM(map_collection, &name##_GATHERS, REACH_STACK, #name, signature, help)

MAPPING(LMAP, GATHER_VALUES, "list:LIST macro:MACRO indexed:BOOLEAN? -> LIST",
        "What a macro leaves for each item and, unless `indexed` is false, its index.")
MAPPING(LFLATMAP, GATHER_PARTS, "list:LIST macro:MACRO indexed:BOOLEAN? -> LIST",
        "As LMAP, but a list that the macro leaves gives each of its items.")
MAPPING(LFILTER, GATHER_KEPT, "list:LIST macro:MACRO indexed:BOOLEAN? -> LIST",
        "The items for which a macro, called as by LMAP, leaves true.")
MAPPING(FILTERBY, GATHER_KEPT, "list:LIST macro:MACRO -> LIST",
        "The items for which a macro leaves true.")
MAPPING(MMAP, GATHER_ENTRIES, "map:MAP macro:MACRO indexed:BOOLEAN? -> MAP",
        "The key and value that a macro leaves for each key, value and, unless `indexed` is false, "
        "index.")
MAPPING(MFILTER, GATHER_KEPT, "map:MAP macro:MACRO indexed:BOOLEAN? -> MAP",
        "The entries for which a macro, called as by MMAP, leaves true.")
MAPPING(GROUPBY, GATHER_GROUPS, "list:LIST macro:MACRO -> LIST",
        "A [ key items ] pair for each key that a macro leaves for the items.")
