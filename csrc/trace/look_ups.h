// The three ways in which an instruction finds a key's value in a map. Each gives NULL if there is
// none.
#pragma once

#include "trace/trace.h"

INLINE Value *find_key(Vm *vm, MAYBE_UNUSED Instruction *in, const Map *map, Value key) {
    if (UNLIKELY(needs_prefetch(map, key))) {
        prefetch_later_key(vm->feed, &vm->traces->prefetcher, map, key);
    }
    Value *found = map_find_inline(map, key);
    vm->traces->latest_entry = found ? map_index_of(map, found) : 0;
    return found;
}

INLINE Value *find_again(Vm *vm, MAYBE_UNUSED Instruction *in, const Map *map, Value key) {
    return map_find_again(map, key, vm->traces->latest_entry);
}

INLINE Value *find_field(Vm *vm, Instruction *in, const Map *map, Value key) {
    Value *found = map_find_again(map, key, in->entry);
    vm->traces->latest_entry = in->entry = found ? (uint32_t)map_index_of(map, found) : 0;
    return found;
}

INLINE const Value *or_null(const Value *found) {
    static const Value null = {.tag = TYPE_NULL};
    return found ? found : &null;
}
