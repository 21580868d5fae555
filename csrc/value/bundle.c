#include "value/bundle.h"

Value bundle_new(Heap *heap, Type type, const void *kind, const Value *fields, size_t size) {
    Bundle *bundle = container_new(heap, type, sizeof(Bundle) + size * sizeof(Value));
    OWNED Value result = object_value(bundle);
    if (!bundle) {
        return ABSENT;
    }
    bundle->kind = kind;
    bundle->cache = NULL;
    for (bundle->size = 0; bundle->size < size; bundle->size++) {
        Value field = fields ? settle(heap, share(fields[bundle->size])) : NULL_VALUE;
        if (fields && is_absent(field) && !is_absent(fields[bundle->size])) {
            return ABSENT;
        }
        bundle->fields[bundle->size] = field;
    }
    return take(&result);
}
