// Sorting and shuffling in place. Items that tie keep their order.
#include "library/numbers/random.h"
#include "value/scratch.h"
#include "value/sort.h"

// What is being sorted, out of the reach of a macro.
typedef struct Sorting {
    Vm *vm;
    Value macro;
    const List *items, *values; // of a map, its keys and values; `values` is NULL for a list
    bool failed;
} Sorting;

// Fills `order` with the indices of the items, smallest first.
typedef bool Ordering(Sorting *sorting, uint32_t *order);

INLINE bool push_item(const Sorting *sorting, size_t index) {
    return push(sorting->vm, share(sorting->items->items[index])) &&
           (!sorting->values || push(sorting->vm, share(sorting->values->items[index])));
}

INLINE bool require_one_type(Vm *vm, const List *keys, size_t index, TypeSet types) {
    Type first = type_of(keys->items[0]), type = type_of(keys->items[index]);
    if (!has_type(keys->items[index], types)) {
        return fail(vm, "cannot sort by a %s", type_name(type));
    }
    return type == first ||
           fail(vm, "needs one type to sort by, not %s and %s", type_name(first), type_name(type));
}

enum {
    KEY_TYPES = TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_DOUBLE) | TYPE_BIT(TYPE_STRING),
    ORDERED_TYPES = KEY_TYPES | TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_BIGDECIMAL),
};

static int compare_decimals(void *context, uint32_t a, uint32_t b) {
    Sorting *sorting = context;
    bool less = false;
    sorting->failed = sorting->failed || !push_item(sorting, a) || !push_item(sorting, b) ||
                      !vm_apply(sorting->vm, function_named("<")) ||
                      !vm_pop_condition(sorting->vm, &less);
    return -less;
}

static bool order_by(Comparison *compare, Sorting *sorting, uint32_t *order) {
    return rank_by_comparison(sorting->vm->heap, compare, sorting, sorting->items->size, order) &&
           !sorting->failed;
}

static bool order_naturally(Sorting *sorting, uint32_t *order) {
    const List *items = sorting->items;
    for (size_t i = 0; items->size > 1 && i < items->size; i++) {
        if (!require_one_type(sorting->vm, items, i, ORDERED_TYPES)) {
            return false;
        }
    }
    if (items->size > 0 && type_of(items->items[0]) == TYPE_BIGDECIMAL) {
        return order_by(compare_decimals, &(Sorting){.vm = sorting->vm, .items = items}, order);
    }
    return rank_scalars(sorting->vm->heap, items->items, items->size, order);
}

static bool order_by_macro_keys(Sorting *sorting, uint32_t *order) {
    Vm *vm = sorting->vm;
    OWNED Value keys = list_new(vm->heap, sorting->items->size);
    bool ok = !is_absent(keys);
    for (size_t i = 0; ok && i < sorting->items->size; i++) {
        prefetch_ahead(sorting->items->items, i, sorting->items->size);
        ok = push_item(sorting, i) && vm_call(vm, sorting->macro) &&
             list_push_fresh(keys.list, pop(vm)) && require_one_type(vm, keys.list, i, KEY_TYPES);
    }
    return ok && rank_scalars(sorting->vm->heap, keys.list->items, keys.list->size, order);
}

static int compare_by_macro(void *context, uint32_t a, uint32_t b) {
    Sorting *sorting = context;
    Vm *vm = sorting->vm;
    bool called = !sorting->failed && push_item(sorting, a) && push_item(sorting, b) &&
                  vm_call(vm, sorting->macro);
    OWNED Value answer = called ? pop(vm) : ABSENT;
    if (!is_absent(answer) && !is_long(answer)) {
        vm_record_error(vm, "needs its macro to leave a LONG, not a %s", misfit(vm, answer));
    }
    sorting->failed = !is_long(answer);
    return sorting->failed ? 0 : compare_longs(answer.integer, 0);
}

static bool order_by_macro_answers(Sorting *sorting, uint32_t *order) {
    return order_by(compare_by_macro, sorting, order);
}

// Takes the items out of `items`. They came from the list, so it may hold any views among them.
static bool refill_list(List *list, List *items, const uint32_t *order) {
    if (!list_reserve(list, items->size)) {
        return false;
    }
    list_clear(list);
    for (size_t i = 0; i < items->size; i++) {
        list->items[i].tag = items->items[order[i]].tag; // by halves, as they were written
        list->items[i].integer = items->items[order[i]].integer;
    }
    list->size = items->size;
    items->size = 0;
    return true;
}

static bool refill_map(Map *map, const List *keys, const List *values, const uint32_t *order) {
    map_clear(map);
    bool ok = true;
    for (size_t i = 0; ok && i < keys->size; i++) {
        ok = map_put(map, share(keys->items[order[i]]), share(values->items[order[i]]));
    }
    return ok;
}

static bool push_sorted(Vm *vm, Value collection, Ordering *find_order, Value macro) {
    bool listed = is_list(collection);
    OWNED Value items = listed ? list_of(vm->heap, collection.list->items, collection.list->size)
                               : map_keys(collection.map);
    OWNED Value values = listed ? NULL_VALUE : map_values(collection.map);
    if (is_absent(items) || is_absent(values) || !require_mutable(vm, collection)) {
        return false;
    }
    Sorting sorting = {vm, macro, items.list, listed ? NULL : values.list, false};
    SCRATCH_ARRAY(uint32_t, order, items.list->size);
    return order && find_order(&sorting, order) &&
           (listed ? refill_list(collection.list, items.list, order)
                   : refill_map(collection.map, items.list, values.list, order)) &&
           push(vm, share(collection));
}

// No macro runs, so the items need not be set aside.
FUNCTION(sort_list, "LSORT", "list:LIST -> LIST; changes list",
         "Sorts items of one type, in place.") {
    List *list = args[0].list;
    SCRATCH_ARRAY(uint32_t, order, list->size);
    SCRATCH_ARRAY(Value, sorted, list->size);
    if (!order || !sorted || !require_mutable(vm, args[0]) ||
        !order_naturally(&(Sorting){.vm = vm, .items = list}, order)) {
        return false;
    }
    for (size_t i = 0; i < list->size; i++) {
        sorted[i] = list->items[order[i]];
    }
    memcpy(list->items, sorted, list->size * sizeof *sorted);
    return push(vm, share(args[0]));
}

FUNCTION(sort_map, "MSORT", "map:MAP -> MAP; changes map", "Sorts a map by its keys, in place.") {
    return push_sorted(vm, args[0], order_naturally, ABSENT);
}

MACRO_RUNNING_FUNCTION(sort_by, "SORTBY",
                       "collection:LIST|MAP macro:MACRO -> collection; changes collection",
                       "Sorts in place by what a macro leaves for each item, or key and value.") {
    return push_sorted(vm, args[0], order_by_macro_keys, args[1]);
}

MACRO_RUNNING_FUNCTION(sort_with, "SORTWITH",
                       "collection:LIST|MAP macro:MACRO -> collection; changes collection",
                       "Sorts in place by a macro that leaves a negative LONG if the first of two "
                       "items, or entries, goes first.") {
    return push_sorted(vm, args[0], order_by_macro_answers, args[1]);
}

STATEFUL_FUNCTION(shuffle, "SHUFFLE", "list:LIST -> LIST; changes list",
                  "Puts the items in a random order, in place.") {
    List *list = args[0].list;
    Random *random = vm_random(vm, SEEDED_BY_SYSTEM);
    if (!random || (list->size > 1 && !require_mutable(vm, args[0]))) {
        return false;
    }
    for (uint32_t left = list->size; left > 1; left--) {
        list_swap(list, left - 1, random_below(random, left));
    }
    return push(vm, share(args[0]));
}
