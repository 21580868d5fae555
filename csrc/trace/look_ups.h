// The three ways in which an instruction finds a key's value in a map. Each gives NULL if there is
// none.
#pragma once

#include "trace/trace.h"

INLINE Value *note_entry(Vm *vm, const Map *map, Value *found) {
    vm->traces->latest_entry = found ? map_index_of(map, found) : 0;
    return found;
}

INLINE Value *find_key(Vm *vm, MAYBE_UNUSED Instruction *in, const Map *map, Value key) {
    if (UNLIKELY(needs_prefetch(map, key))) {
        prefetch_later_key(vm->feed, &vm->traces->prefetcher, map, key);
    }
    return note_entry(vm, map, map_find(map, key));
}

INLINE Value *find_again(Vm *vm, MAYBE_UNUSED Instruction *in, const Map *map, Value key) {
    return map_find_again(map, key, vm->traces->latest_entry);
}

INLINE Value *find_field(MAYBE_UNUSED Vm *vm, Instruction *in, const Map *map, Value key) {
    Value *found = map_try_entry(map, key, in->entry);
    if (UNLIKELY(!found) && (found = map_find(map, key))) {
        in->entry = (uint32_t)map_index_of(map, found);
    }
    return found;
}

static const Value NOT_FOUND = {.tag = TYPE_NULL};

INLINE const Value *or_null(const Value *found) { return found ? found : &NOT_FOUND; }
