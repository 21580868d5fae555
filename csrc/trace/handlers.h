// What each instruction does. dispatch.c inlines these, and native code calls them.
#pragma once

#include "series/series.h"
#include "trace/trace.h"
#include "value/digits.h"
#include "value/split.h"
#include "vm/feed.h"
#include "vm/frame.h"

#define HANDLER(name) INLINE Outcome do_##name(MAYBE_UNUSED Vm *vm, MAYBE_UNUSED Instruction *in)

// Two loads of eight bytes, to match the stores of `assign`.
INLINE Value load(const Value *slot) { return (Value){.tag = slot->tag, .integer = slot->integer}; }

INLINE bool give(Value *slot, Value result) {
    if (UNLIKELY(is_absent(result))) {
        return false;
    }
    assign(slot, result);
    return true;
}

INLINE Outcome set_result(const Instruction *in, Value result) {
    assign(in->result, result);
    return OUTCOME_DONE;
}

INLINE Outcome branch(bool stays) { return LIKELY(stays) ? OUTCOME_DONE : OUTCOME_OTHERWISE; }

// Puts the deepest `depth` virtual levels on the stack.
INLINE bool spill(Vm *vm, const Exit *exit, size_t depth) {
    vm->ops += exit->ops;
    if (depth == 0) {
        return true;
    }
    if (UNLIKELY((size_t)(vm->stack_end - vm->top) < depth) && !vm_reserve(vm, depth)) {
        return false;
    }
    for (size_t i = 0; i < depth; i++) {
        Value value = share(load(exit->stack[i].slot));
        vm->top->tag = value.tag;
        vm->top++->integer = value.integer;
    }
    return true;
}

// False if one is a MARK.
INLINE bool gather(const Instruction *in, Value *values) {
    bool plain = true;
    for (size_t i = 0; i < in->count; i++) {
        values[i].tag = in->operands[i]->tag;
        values[i].integer = in->operands[i]->integer;
        plain &= values[i].tag != TYPE_MARK;
    }
    return plain;
}

// Slots and the stack

HANDLER(MOVE) { return set_result(in, share(load(in->a))); }
HANDLER(POP) { return vm->top > vm->base && set_result(in, load(--vm->top)); }
HANDLER(BARE) { return vm->top == vm->base; }
HANDLER(DEFINED) { return !is_absent(*in->a); }
HANDLER(SAVE) { return vm_save(vm, in->context) && set_result(in, share(load(in->context))); }

HANDLER(RESTORE) {
    return type_of(*in->a) == TYPE_CONTEXT && vm_restore_under_trace(vm, load(in->a));
}

// Numbers

#define ARITHMETIC(name)                                                                           \
    HANDLER(name) { return give(in->result, number_arithmetic(name, load(in->a), load(in->b))); }

ARITHMETIC(ADD)
ARITHMETIC(SUBTRACT)
ARITHMETIC(MULTIPLY)
ARITHMETIC(DIVIDE)
ARITHMETIC(REMAINDER)

HANDLER(LEAST) { return give(in->result, number_least(load(in->a), load(in->b))); }
HANDLER(GREATEST) { return give(in->result, number_greatest(load(in->a), load(in->b))); }

HANDLER(AS_LONG) {
    return is_number(*in->a) && fabs(as_double(*in->a)) < 0x1p63 &&
           set_result(in, long_value(as_long(*in->a)));
}

HANDLER(AS_DOUBLE) { return is_number(*in->a) && set_result(in, double_value(as_double(*in->a))); }

HANDLER(TO_LONG) {
    int64_t number;
    return is_string(*in->a) && parse_plain_long(in->a->bytes, size_of(*in->a), &number) &&
           set_result(in, long_value(number));
}

HANDLER(TO_DOUBLE) {
    double number;
    return is_string(*in->a) && parse_plain_double(in->a->bytes, size_of(*in->a), &number) &&
           set_result(in, double_value(number));
}

// Lists

INLINE bool may_change(Value container) {
    return !header_of(container.object)->frozen && !header_of(container.object)->lent;
}

INLINE Value make_list(Vm *vm, const Instruction *in) {
    OWNED Value list = list_new(vm->heap, in->count);
    if (UNLIKELY(is_absent(list) || !gather(in, list.list->items))) {
        return ABSENT;
    }
    for (size_t i = 0; i < in->count; i++) {
        share(load(&list.list->items[i]));
    }
    list.list->size = in->count;
    return take(&list);
}

HANDLER(MAKE_LIST) { return give(in->result, make_list(vm, in)); }

HANDLER(UNPACK) {
    if (!is_list(*in->a) || in->a->list->size != in->count) {
        return false;
    }
    OWNED Value list = share(*in->a); // as its slot may be among the results
    for (size_t i = 0; i < in->count; i++) {
        assign(in->results[i], share(list.list->items[i]));
    }
    return true;
}

// NULL unless a is a list and b an index in it.
INLINE Value *find_item(const Instruction *in) {
    size_t index;
    bool found = is_list(*in->a) && is_long(*in->b) &&
                 resolve_index(in->b->integer, in->a->list->size, &index);
    return LIKELY(found) ? &in->a->list->items[index] : NULL;
}

HANDLER(LIST_GET) {
    const Value *item = find_item(in);
    return item && set_result(in, share(load(item)));
}

HANDLER(LIST_SET) {
    Value *item = find_item(in);
    return item && may_change(*in->a) && give(item, copy_if_view(vm->heap, share(load(in->c))));
}

HANDLER(LIST_SIZE) { return is_list(*in->a) && set_result(in, long_value(in->a->list->size)); }

// Splitting

static bool split_long(const Instruction *in, Value text) {
    size_t size = size_of(text), count = in->count, ends[MOST_OPERANDS];
    Scanner scanner = scanner_new(text.bytes, size, in->b->bytes[0]);
    for (size_t i = 0; i < count; i++) {
        ends[i] = scanner_next(&scanner);
        if ((ends[i] == size) != (i == count - 1)) {
            return false;
        }
    }
    for (size_t i = 0, start = 0; i < count; start = ends[i++] + 1) {
        assign(in->results[i], view_slice(text, start, ends[i] - start));
    }
    return true;
}

HANDLER(SPLIT) {
    Value text = load(in->a);
    if (UNLIKELY(!(text.tag & TAG_VIEW) || size_of(text) >= SCAN_WIDTH)) {
        return (text.tag & TAG_VIEW) && split_long(in, text);
    }
    // One word holds the end of every part.
    uint64_t last = (uint64_t)1 << size_of(text);
    uint64_t ends = (scan_all(text.bytes, in->b->bytes[0]) & (last - 1)) | last, rest = ends;
    for (size_t i = 1; i < in->count; i++) {
        rest &= rest - 1;
    }
    if (UNLIKELY(rest != last)) {
        return false;
    }
    Value **result = in->results;
    for (size_t start = 0; ends; ends &= ends - 1) {
        size_t end = (unsigned)__builtin_ctzll(ends);
        assign(*result++, view_slice(text, start, end - start));
        start = end + 1;
    }
    return true;
}

HANDLER(SPLIT_TO_LIST) {
    enum { CAPACITY = 12 };
    if (UNLIKELY(!is_string(*in->a))) {
        return false;
    }
    Value text = string_pin(vm->heap, load(in->a)), old = load(in->result);
    if (UNLIKELY(!(text.tag & TAG_VIEW))) {
        return false;
    }
    if (type_of(old) != TYPE_LIST || header_of(old.list)->references > 1 ||
        header_of(old.list)->frozen) {
        OWNED Value parts = list_new(vm->heap, CAPACITY);
        return !is_absent(parts) && split_view(parts.list, text, in->b->bytes[0]) &&
               give(in->result, take(&parts));
    }
    while (old.list->size > 0) {
        release(old.list->items[--old.list->size]);
    }
    container_renew(vm->heap, old.list);
    return split_view(old.list, text, in->b->bytes[0]);
}

// Maps and series

static Value make_any_map(Vm *vm, const Instruction *in) {
    Value items[MOST_VIRTUAL_LEVELS + MOST_OPERANDS];
    OWNED Value map = gather(in, items) ? map_of(vm->heap, items, in->count) : ABSENT;
    return is_absent(map) || map.map->size < in->count / 2U ? ABSENT : take(&map);
}

static Value make_record(Vm *vm, const Instruction *in) {
    OWNED Value map = map_new_record(vm->heap, in->count / 2U);
    for (size_t i = 0; !is_absent(map) && i < in->count; i += 2) {
        Value key = load(in->operands[i]), value = load(in->operands[i + 1]);
        if (UNLIKELY(value.tag == TYPE_MARK ||
                     !map_append_inline(map.map, share(key), share(value)))) {
            return ABSENT;
        }
    }
    return take(&map);
}

HANDLER(MAKE_MAP) {
    return give(in->result, in->expected ? make_record(vm, in) : make_any_map(vm, in));
}

INLINE const Value *find_key(const Vm *vm, const Instruction *in) {
    if (UNLIKELY(needs_prefetch(in->a->map, *in->b))) {
        prefetch_later_key(vm->feed, &vm->traces->prefetcher, in->a->map, load(in->b));
    }
    const Value *found = map_find_inline(in->a->map, load(in->b));
    vm->traces->latest_entry = found ? map_index_of(in->a->map, found) : 0;
    return found;
}

INLINE Value *find_again(const Vm *vm, const Instruction *in) {
    return map_find_again(in->a->map, load(in->b), vm->traces->latest_entry);
}

INLINE const Value *find_field(const Vm *vm, Instruction *in) {
    const Value *found = map_find_again(in->a->map, load(in->b), in->entry);
    vm->traces->latest_entry = in->entry = found ? (uint32_t)map_index_of(in->a->map, found) : 0;
    return found;
}

INLINE Outcome set_found(const Instruction *in, const Value *found) {
    return set_result(in, found ? share(load(found)) : NULL_VALUE);
}

HANDLER(MAP_GET) { return is_map(*in->a) && set_found(in, find_key(vm, in)); }
HANDLER(MAP_GET_AGAIN) { return is_map(*in->a) && set_found(in, find_again(vm, in)); }
HANDLER(MAP_GET_FIELD) { return is_map(*in->a) && set_found(in, find_field(vm, in)); }

HANDLER(MAP_PUT) {
    if (UNLIKELY(!is_map(*in->a) || !may_change(*in->a))) {
        return false;
    }
    Value *slot = find_again(vm, in);
    Value value = copy_if_view(vm->heap, share(load(in->c)));
    return slot ? give(slot, value)
                : map_append(in->a->map, copy_if_view(vm->heap, share(load(in->b))), value);
}

HANDLER(ADD_VALUE) {
    return is_series(*in->a) && is_long(*in->b) &&
           series_add_in_place(in->a->series,
                               (Point){in->b->integer, NO_LOCATION, NO_ELEVATION, load(in->c)});
}

// Tests

#define TEST(name, precondition, answer)                                                           \
    HANDLER(name) { return LIKELY(precondition) && set_result(in, boolean_value(answer)); }        \
    HANDLER(EXPECT_##name) {                                                                       \
        return LIKELY(precondition) ? branch((answer) == in->expected) : OUTCOME_EXIT;             \
    }

TEST(COMPARE, is_number(*in->a) && is_number(*in->b),
     relation_holds(in->count, order_numbers(load(in->a), load(in->b))))
TEST(IS_NULL, true, is_null(*in->a))
TEST(IS_NAN, true, is_nan(*in->a))
TEST(NOT, is_boolean(*in->a), !in->a->integer)
TEST(AND, is_boolean(*in->a) && is_boolean(*in->b), in->a->integer & in->b->integer)
TEST(OR, is_boolean(*in->a) && is_boolean(*in->b), in->a->integer | in->b->integer)
TEST(CONTAINS_KEY, is_map(*in->a), find_key(vm, in) != NULL)
TEST(SAME_TEXT, is_string(*in->a) && is_string(*in->b),
     string_equal(load(in->a), load(in->b)) == (in->count == RELATION_EQ))

// Calls

INLINE void pop_results(Vm *vm, const Instruction *in) {
    if (LIKELY(in->result)) {
        assign(in->result, load(--vm->top));
        return;
    }
    for (size_t i = in->count; i-- > 0;) {
        assign(in->results[i], load(--vm->top));
    }
}

INLINE Outcome call_with(Vm *vm, const Instruction *in, size_t arity) {
    const Form *form = in->call->form;
    Value args[MAX_ARITY];
    bool fit = true;
    for (size_t i = 0; i < arity; i++) {
        args[i] = load(in->call->operands[i]);
        fit &= has_type(args[i], in->call->types[i]);
    }
    if (UNLIKELY(!fit || (arity > 0 && form->changed_types && is_lent(args[0])))) {
        return OUTCOME_EXIT;
    }
    ptrdiff_t depth = (char *)vm->top - (char *)vm->base;
    if (UNLIKELY(!form->body(vm, args, form))) {
        trace_fail_call(vm, in, args, (size_t)depth);
        return OUTCOME_FAILED;
    }
    pop_results(vm, in);
    return OUTCOME_DONE;
}

HANDLER(CALL) { return call_with(vm, in, in->call->form->declared_arity); }
HANDLER(CALL_1) { return call_with(vm, in, 1); }
HANDLER(CALL_2) { return call_with(vm, in, 2); }
HANDLER(CALL_3) { return call_with(vm, in, 3); }

HANDLER(ENTER) {
    bool same = in->a->tag == in->c->tag && (is_absent(*in->a) || in->a->object == in->b->object);
    if (UNLIKELY(!same || vm->frame >= vm->frames_end)) {
        return OUTCOME_EXIT;
    }
    frame_push(vm, load(in->b), in->exit->step);
    return OUTCOME_DONE;
}

HANDLER(LEAVE) {
    frame_pop(vm);
    return OUTCOME_DONE;
}

// Loops

HANDLER(LOOP_ENTER) {
    Value operands[2];
    return gather(in, operands) && step_accepts_loop(in->exit->step, operands) &&
           step_enter_loop(vm, in->exit->step, operands);
}

HANDLER(NEXT_LONG) {
    Value counter;
    if (UNLIKELY(vm->loop->kind != LOOP_LONGS)) {
        return OUTCOME_EXIT;
    }
    return branch(loop_next_long(vm->loop, &counter) && give(in->result, counter));
}

HANDLER(NEXT_ITEM) {
    Value item;
    if (UNLIKELY(vm->loop->kind != LOOP_LIST || !loop_is_intact(vm->loop))) {
        return OUTCOME_EXIT;
    }
    return branch(loop_next_item(vm->loop, &item) && give(in->result, item));
}

HANDLER(NEXT_FIRST_ITEM) {
    Value item;
    Loop *loop = vm->loop;
    if (UNLIKELY(loop->position >= loop->size)) {
        return OUTCOME_OTHERWISE;
    }
    if (UNLIKELY(!loop_next_first_item(loop, &item))) {
        return OUTCOME_EXIT;
    }
    assign(in->results[0], item);
    assign(in->results[1], long_value(loop->counter.integer++));
    return OUTCOME_DONE;
}

HANDLER(NEXT) {
    Value values[MOST_LOOP_VALUES];
    Turn turn = vm->loop->width == in->count ? loop_turn_slowly(vm, vm->loop, values) : TURN_FAILED;
    for (size_t i = 0; turn == TURN_TAKEN && i < in->count; i++) {
        assign(in->results[i], values[i]);
    }
    return turn == TURN_FAILED ? OUTCOME_EXIT : branch(turn == TURN_TAKEN);
}

HANDLER(GATHER) {
    return (vm->loop->gather == GATHER_VALUES || is_boolean(*in->a)) &&
           loop_gather_item(vm->loop, load(in->a));
}

HANDLER(LOOP_LEAVE) {
    if (in->result) {
        assign(in->result, take(&vm->loop->gathered));
    }
    loop_leave(vm);
    return OUTCOME_DONE;
}

// Records

INLINE bool emit_what_is_left(Vm *vm) { return LIKELY(vm->top == vm->base) || feed_emit_stack(vm); }

HANDLER(RECORD) {
    if (!emit_what_is_left(vm)) {
        return OUTCOME_FAILED;
    }
    if (UNLIKELY(!feed_has_next(vm->feed))) {
        return OUTCOME_EXIT;
    }
    const Record *record = vm->feed->next++;
    assign(in->results[0], share(load(&record->key)));
    assign(in->results[1], share(load(&record->value)));
    return OUTCOME_DONE;
}

HANDLER(ROW) {
    assert(!in->results || in->count == vm->feed->rows.width);
    return emit_what_is_left(vm) ? (Outcome)feed_next_row(vm->feed) : OUTCOME_FAILED;
}

HANDLER(EMIT_ROW) { return vm->top == vm->base && feed_emit_row(vm, in->operands); }

HANDLER(EMIT) {
    return vm->top == vm->base && !vm->feed->row && in->a->tag != TYPE_MARK &&
           in->b->tag != TYPE_MARK && feed_emit(vm, load(in->a), load(in->b));
}
