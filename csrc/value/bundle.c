#include "value/bundle.h"

Value bundle_new(Heap *heap, Type type, const void *kind, const Value *fields, size_t size) {
    Bundle *bundle = container_new(heap, type, sizeof(Bundle) + size * sizeof(Value));
    OWNED Value result = object_value(bundle);
    if (!bundle) {
        return ABSENT;
    }
    heap->may_hold_more = true;
    bundle->kind = kind;
    bundle->cache = NULL;
    bundle->size = size;
    for (size_t i = 0; i < size; i++) {
        bundle->fields[i] = fields ? share(fields[i]) : NULL_VALUE;
    }
    return !fields || copy_out_views(heap, bundle->fields, size) ? take(&result) : ABSENT;
}
