// LIST and VLIST. `items` may be read and reordered freely; new values go in through these calls.
#pragma once

#include "value/value.h"

enum { MAX_LIST_SIZE = 1 << 28 }; // 4 GiB, so that an absurd size fails before it fills the memory

typedef struct List {
    Ring ring;
    Value *items; // `in_place`, until the list outgrows the room that it was made with
    uint32_t size, capacity;
    union {
        Value in_place[0];
        uint32_t skipped; // places before `items` that list_remove has left
    };
} List;

INLINE bool list_is_in_place(const List *list) { return list->items == list->in_place; }

Value list_new_large(Heap *heap, Type type, size_t capacity);

enum { MOST_ITEMS_IN_PLACE = 24 };

INLINE size_t list_size_in_place(size_t capacity) {
    return MAX(offsetof(List, in_place) + capacity * sizeof(Value), sizeof(List));
}

INLINE Value list_new_typed(Heap *heap, Type type, size_t capacity) {
    if (capacity > MOST_ITEMS_IN_PLACE) {
        return list_new_large(heap, type, capacity);
    }
    List *list = container_new(heap, type, list_size_in_place(capacity));
    if (UNLIKELY(!list)) {
        return ABSENT;
    }
    list->items = list->in_place;
    list->size = 0;
    list->capacity = (uint32_t)capacity;
    return (Value){.tag = type | TAG_COUNTED, .list = list};
}

INLINE Value list_new(Heap *heap, size_t capacity) {
    return list_new_typed(heap, TYPE_LIST, capacity);
}

// A new list that shares `items`.
Value list_of_typed(Heap *heap, Type type, const Value *items, size_t size);
INLINE Value list_of(Heap *heap, const Value *items, size_t size) {
    return list_of_typed(heap, TYPE_LIST, items, size);
}

MUST_CHECK bool list_reserve(List *list, size_t capacity);

// Takes `item` and leaves a view as it is. Only for a list that the caller has just made: see
// heap_copy_out_views.
MUST_CHECK INLINE bool list_push_fresh(List *list, Value item) {
    if (UNLIKELY(is_absent(item))) {
        return false;
    }
    if (UNLIKELY(list->size == list->capacity) && !list_reserve(list, (size_t)list->size + 1)) {
        release(item);
        return false;
    }
    list->items[list->size++] = item;
    return true;
}

// Takes `item`.
MUST_CHECK INLINE bool list_push(List *list, Value item) {
    return list_push_fresh(list, item.tag & TAG_VIEW ? view_copy(heap_of(list), item) : item);
}

// Takes `item`. `index` is below the size.
MUST_CHECK bool list_set(List *list, size_t index, Value item);

INLINE void list_swap(List *list, size_t a, size_t b) {
    Value held = list->items[a];
    list->items[a] = list->items[b];
    list->items[b] = held;
}

// False if it holds only numbers, views and the like, which need no release.
INLINE bool list_holds_counted(const List *list) {
    for (const Value *item = list->items; item < list->items + list->size; item++) {
        if (item->tag & TAG_COUNTED) {
            return true;
        }
    }
    return false;
}

INLINE void list_clear(List *list) {
    const Value *item = list->items, *end = item + list->size;
    for (list->size = 0; item < end; item++) {
        release(*item);
    }
}

// Hands over the item at `index`, which is below the size. It is quick near either end.
Value list_remove(List *list, size_t index);

// Shares the items of `other`, which may be the list itself.
MUST_CHECK bool list_extend(List *list, const List *other);

// The place of a script's index, which counts from the end if negative. False if out of range.
INLINE bool resolve_index(int64_t index, size_t size, size_t *place) {
    *place = (size_t)index + (index < 0 ? size : 0);
    return *place < size;
}
