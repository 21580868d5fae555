// The values that a container holds, whatever its type.
#pragma once

#include "value/bundle.h"
#include "value/list.h"
#include "value/map.h"

typedef struct Children {
    Value *values; // a map's keys and values alternate, and removed ones are ABSENT
    size_t count;
} Children;

INLINE Children children_of(void *container) {
    switch (header_of(container)->type) {
    case TYPE_MAP:
    case TYPE_SET:
        return (Children){(Value *)((Map *)container)->entries,
                          2 * (size_t)((Map *)container)->used};
    case TYPE_LIST:
    case TYPE_VLIST:
        return (Children){((List *)container)->items, ((List *)container)->size};
    default:
        return (Children){((Bundle *)container)->fields, ((Bundle *)container)->size};
    }
}
