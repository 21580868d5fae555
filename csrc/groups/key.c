#include "groups/key.h"

#include "shuffle/pack.h"

bool key_from_values(Vm *vm, GroupKey *key, const Value *values, size_t count, Buffer *scratch) {
    if (count == 1 && is_string(*values)) {
        key_from_text(key, text_of(*values), 0);
        return true;
    }
    if (count == 0 || (count == 1 && type_of(*values) < TYPE_MARK)) {
        key_from_scalar(key, count == 0 ? NULL_VALUE : *values);
        return true;
    }
    OWNED Value whole = count == 1 ? share(*values) : list_of(vm->heap, values, count);
    scratch->size = 0;
    if (is_absent(whole) || !pack_key(vm, scratch, whole, NULL)) {
        return blame_for_refusal(vm, "the key of a group");
    }
    key_from_text(key, (Text){scratch->bytes, scratch->size}, KEY_IS_PACKED);
    return true;
}

Value key_value(Vm *vm, const GroupKey *key) {
    return key_is_packed(key) ? unpack_all(vm, key_text(key)) : plain_key_value(key);
}
