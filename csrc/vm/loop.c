#include "vm/loop.h"

#include "series/series.h"

static LoopKind kind_over(Value subject) {
    switch (type_of(subject)) {
    case TYPE_LIST:
    case TYPE_VLIST:
        return LOOP_LIST;
    case TYPE_MAP:
        return LOOP_MAP;
    case TYPE_SET:
        return LOOP_SET;
    case TYPE_STRING:
        return LOOP_STRING;
    default:
        return is_series(subject) ? LOOP_SERIES : LOOP_ENDLESS;
    }
}

bool loop_accepts(const Value *operands, size_t count) {
    return count == 2 ? is_number(operands[0]) && is_number(operands[1])
                      : count == 0 || kind_over(operands[0]) != LOOP_ENDLESS;
}

static void start_range(Loop *loop, Value from, Value to) {
    bool whole = is_long(from) && is_long(to);
    loop->kind = whole ? LOOP_LONGS : LOOP_DOUBLES;
    loop->counter = whole ? from : double_value(as_double(from));
    loop->last = whole ? to : double_value(as_double(to));
    loop->finished = whole && from.integer > to.integer;
}

static void start_collection(Loop *loop, Value subject) {
    loop->kind = kind_over(subject);
    loop->subject = share(subject);
    loop->width += 1 + (loop->kind == LOOP_MAP);
    if (loop->kind == LOOP_MAP || loop->kind == LOOP_SET) {
        loop->size = subject.map->size;
    }
}

bool loop_enter(Vm *vm, const Value *operands, size_t count, bool counted) {
    if (count == 1 && is_list(operands[0])) {
        return loop_enter_list(vm, operands[0], counted);
    }
    Loop *loop = loop_push(vm, counted);
    if (!loop) {
        return false;
    }
    if (count == 2) {
        start_range(loop, operands[0], operands[1]);
    } else if (count == 1) {
        start_collection(loop, operands[0]);
    }
    return true;
}

bool loop_enter_gathering(Vm *vm, Value list_or_map, Gather gather, bool counted) {
    bool makes_map = is_map(list_or_map);
    size_t size = is_map(list_or_map) ? list_or_map.map->size : list_or_map.list->size;
    enum { MOST_SEARCHED_GROUPS = 12 };
    size_t most = gather == GATHER_GROUPS ? MOST_SEARCHED_GROUPS : MOST_UNINDEXED;
    size_t capacity = gather == GATHER_VALUES && !makes_map ? size : MIN(size, most);
    OWNED Value gathered = makes_map ? map_new(vm->heap, capacity) : list_new(vm->heap, capacity);
    if (is_absent(gathered) || !(makes_map ? loop_enter(vm, &list_or_map, 1, counted)
                                           : loop_enter_list(vm, list_or_map, counted))) {
        return false;
    }
    vm->loop->kind = is_map(list_or_map) ? LOOP_MAP : LOOP_FIRST_ITEMS;
    vm->loop->gather = gather;
    vm->loop->gathered = take(&gathered);
    if (gather == GATHER_GROUPS &&
        is_absent(vm->loop->value = map_new_record(vm->heap, capacity))) {
        loop_leave(vm);
        return false;
    }
    return true;
}

static Turn fail_changed(Vm *vm, const Loop *loop) {
    vm_record_error(vm, "found its %s grown or shrunk by the loop: go over a CLONE of it",
                    type_name(type_of(loop->subject)));
    return TURN_FAILED;
}

static Turn next_item(Vm *vm, Loop *loop, Value *item) {
    if (!loop_is_intact(loop)) {
        return fail_changed(vm, loop);
    }
    return loop_next_item(loop, item) ? TURN_TAKEN : TURN_NONE_LEFT;
}

static Turn next_entry(Vm *vm, Loop *loop, Value *values) {
    if ((size_t)loop->counter.integer == loop->size) {
        return TURN_NONE_LEFT;
    }
    const Entry *entry = loop_next_entry(loop);
    if (!entry) {
        return fail_changed(vm, loop);
    }
    values[0] = share(entry->key);
    if (loop->kind == LOOP_MAP) {
        values[1] = share(entry->value);
    }
    if (loop->gather == GATHER_KEPT) {
        assign(&loop->item, share(entry->key));
        assign(&loop->value, share(entry->value));
    }
    return TURN_TAKEN;
}

// One UTF-16 unit at a time. `size` is 1 between the two units of a character.
static Value next_unit(Vm *vm, Loop *loop) {
    const char *start = loop->subject.bytes + loop->position, *end = start;
    bool pair = utf8_next(&end) > 0xFFFF;
    Value character = string_view(start, (size_t)(end - start), end == start + 1);
    Value unit = string_slice_units(vm->heap, character, loop->size, loop->size + 1);
    loop->size = pair && loop->size == 0;
    loop->position += loop->size ? 0 : size_of(character);
    return copy_if_view(vm->heap, unit);
}

static Turn next_made(Vm *vm, Loop *loop, Value *value) {
    bool text = loop->kind == LOOP_STRING;
    if (loop->position >= (text ? size_of(loop->subject) : loop->subject.series->size)) {
        return TURN_NONE_LEFT;
    }
    *value = text ? next_unit(vm, loop) : series_point_list(loop->subject.series, loop->position++);
    return is_absent(*value) ? TURN_FAILED : TURN_TAKEN;
}

Turn loop_turn_slowly(Vm *vm, Loop *loop, Value *values) {
    Turn turn = TURN_TAKEN;
    switch (loop->kind) {
    case LOOP_LONGS:
        return loop_next_long(loop, values) ? TURN_TAKEN : TURN_NONE_LEFT;
    case LOOP_DOUBLES:
        values[0] = loop->counter;
        loop->counter.real += 1;
        return values[0].real > loop->last.real ? TURN_NONE_LEFT : TURN_TAKEN;
    case LOOP_LIST:
        turn = next_item(vm, loop, values);
        break;
    case LOOP_FIRST_ITEMS:
        turn = loop->position == loop->size         ? TURN_NONE_LEFT
               : loop_next_first_item(loop, values) ? TURN_TAKEN
                                                    : fail_changed(vm, loop);
        break;
    case LOOP_MAP:
    case LOOP_SET:
        turn = next_entry(vm, loop, values);
        break;
    case LOOP_STRING:
    case LOOP_SERIES:
        turn = next_made(vm, loop, values);
        break;
    case LOOP_ENDLESS:
        break;
    }
    if (turn == TURN_TAKEN) {
        values[loop->width - loop->counted] = long_value(loop->counter.integer++);
    }
    return turn;
}

Turn loop_push_turn(Vm *vm) {
    Value values[MOST_LOOP_VALUES];
    Loop *loop = vm->loop;
    if (loop->kind == LOOP_FIRST_ITEMS && loop->position < loop->size &&
        loop_next_first_item(loop, values)) {
        int64_t index = loop->counter.integer++;
        return push(vm, values[0]) && (!loop->counted || push_long(vm, index)) ? TURN_TAKEN
                                                                               : TURN_FAILED;
    }
    Turn turn = loop_turn_slowly(vm, loop, values);
    bool ok = true;
    for (size_t i = 0; turn == TURN_TAKEN && i < loop->width; i++) {
        ok &= push(vm, values[i]);
    }
    return ok ? turn : TURN_FAILED;
}

static bool keep_if_true(Vm *vm, Loop *loop) {
    bool kept;
    if (!vm_pop_condition(vm, &kept)) {
        return false;
    }
    return is_list(loop->gathered)
               ? loop_gather_item(loop, boolean_value(kept))
               : !kept || map_put(loop->gathered.map, take(&loop->item), take(&loop->value));
}

bool loop_add_to_group(Loop *loop, Value key) {
    const Value *group = map_find_inline(loop->value.map, key);
    if (group) {
        return list_push_fresh(group->list, share(loop->item));
    }
    Heap *heap = heap_of(loop->value.map);
    OWNED Value items = list_new(heap, 4);
    OWNED Value pair = list_new(heap, 2);
    return !is_absent(items) && !is_absent(pair) &&
           list_reserve(loop->gathered.list, loop->gathered.list->size + 1) &&
           map_append_inline(loop->value.map, share(key), share(items)) &&
           list_push_fresh(items.list, share(loop->item)) &&
           list_push_fresh(pair.list, share(key)) && list_push_fresh(pair.list, take(&items)) &&
           list_push_fresh(loop->gathered.list, take(&pair));
}

bool loop_gather(Vm *vm) {
    Loop *loop = vm->loop;
    if (loop->gather == GATHER_KEPT) {
        return keep_if_true(vm, loop);
    }
    OWNED Value left = loop->gather != GATHER_ENTRIES || vm_require(vm, 2) ? pop(vm) : ABSENT;
    if (is_absent(left)) {
        return false;
    }
    if (loop->gather == GATHER_ENTRIES) {
        return map_put(loop->gathered.map, pop(vm), take(&left));
    }
    if (loop->gather == GATHER_GROUPS) {
        return loop_add_to_group(loop, left);
    }
    return loop->gather == GATHER_PARTS && is_list(left)
               ? list_extend(loop->gathered.list, left.list)
               : loop_gather_item(loop, left);
}
