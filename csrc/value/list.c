#include "value/list.h"

Value list_new_large(Heap *heap, Type type, size_t capacity) {
    OWNED Value list = list_new_typed(heap, type, 0);
    return !is_absent(list) && list_reserve(list.list, capacity) ? take(&list) : ABSENT;
}

Value list_of_typed(Heap *heap, Type type, const Value *items, size_t size) {
    OWNED Value list = list_new_typed(heap, type, size);
    if (UNLIKELY(is_absent(list))) {
        return ABSENT;
    }
    Value *copies = list.list->items;
    bool complete = true;
    for (size_t i = 0; i < size; i++) { // by halves, as they may have just been written
        copies[i].tag = items[i].tag;
        copies[i].integer = share(items[i]).integer;
        complete &= !is_absent(items[i]);
    }
    list.list->size = (uint32_t)size;
    return complete ? take(&list) : ABSENT;
}

bool list_reserve(List *list, size_t capacity) {
    if (capacity <= list->capacity) {
        return true;
    }
    if (capacity > MAX_LIST_SIZE) {
        return false;
    }
    bool in_place = list_is_in_place(list);
    if (!in_place && list->skipped > 0) {
        list->items = memmove(list->items - list->skipped, list->items, list->size * sizeof(Value));
        list->capacity += list->skipped;
        list->skipped = 0;
        if (capacity + capacity / 2 <= list->capacity) {
            return true;
        }
    }
    capacity = MAX(capacity, MIN(2 * (size_t)list->capacity + 2, MAX_LIST_SIZE));
    size_t old_size = in_place ? 0 : list->capacity * sizeof(Value);
    Value *items = heap_reallocate(heap_of(list), list->items, old_size, capacity * sizeof(Value));
    if (!items) {
        return false;
    }
    if (in_place) {
        memcpy(items, list->items, list->size * sizeof(Value));
    }
    list->items = items;
    list->capacity = (uint32_t)capacity;
    list->skipped = 0;
    return true;
}

bool list_set(List *list, size_t index, Value item) {
    item = copy_if_view(heap_of(list), item);
    if (is_absent(item)) {
        return false;
    }
    assign(&list->items[index], item);
    return true;
}

Value list_remove(List *list, size_t index) {
    Value item = list->items[index];
    list->size--;
    if (index < list->size / 2 && !list_is_in_place(list)) {
        list->items = memmove(list->items + 1, list->items, index * sizeof(Value));
        list->capacity--;
        list->skipped++;
    } else {
        memmove(list->items + index, list->items + index + 1, (list->size - index) * sizeof(Value));
    }
    return item;
}

bool list_extend(List *list, const List *other) {
    size_t count = other->size;
    bool ok = list_reserve(list, list->size + count);
    for (size_t i = 0; ok && i < count; i++) {
        ok = list_push(list, share(other->items[i]));
    }
    return ok;
}
