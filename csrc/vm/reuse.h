// A function that gives a changed copy of its first argument may change the argument instead, when
// nothing will look at that again. So `$list $item + 'list' STORE` takes no longer as the list
// grows.
//
// Such a function declares the effect `reuses`, and has no `data`. Where the optimiser sees that a
// call is the last use of the argument's slot, it calls a copy of the form that has a LastUse
// there.
#pragma once

#include "value/map.h"
#include "vm/function.h"

typedef struct LastUse {
    const Value *map, *key; // the slots of the PUT that comes next and takes the result, or NULL
} LastUse;

INLINE bool may_change(Value value) {
    return !header_of(value.object)->frozen && !header_of(value.object)->lent;
}

// Whether the PUT is sure to drop a reference to the value.
INLINE bool is_about_to_be_replaced(const LastUse *use, Value value) {
    const Value *held = use->map && is_map(*use->map) && may_change(*use->map)
                            ? map_find(use->map->map, *use->key)
                            : NULL;
    return held && held->tag == value.tag && held->object == value.object;
}

// For a function of two arguments, which a trace lends without counting them.
INLINE bool may_reuse(const Form *form, const Value *args) {
    if (!form->data || !(args[0].tag & TAG_COUNTED) || !may_change(args[0]) ||
        args[0].object == args[1].object) {
        return false;
    }
    uint32_t references = header_of(args[0].object)->references;
    return references == 1 || (references == 2 && is_about_to_be_replaced(form->data, args[0]));
}
