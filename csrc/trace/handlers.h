// What each instruction does. dispatch.c inlines these, and native code calls them.
#pragma once

#include "series/series.h"
#include "trace/look_ups.h"
#include "value/digits.h"
#include "value/split.h"
#include "vm/call.h"
#include "vm/feed.h"
#include "vm/frame.h"
#include "vm/reuse.h"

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
HANDLER(BARE) { return stack_is_bare(vm); }
HANDLER(DEFINED) { return !is_absent(*in->a); }
HANDLER(SAVE) { return vm_save(vm, in->context) && set_result(in, share(load(in->context))); }

HANDLER(POP) {
    if (UNLIKELY(vm->held > 0) && vm->top == vm->base && !feed_unhold(vm)) {
        return OUTCOME_FAILED;
    }
    return vm->top > vm->base && set_result(in, load(--vm->top));
}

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

HANDLER(APPLY) { return is_double(*in->a) && set_result(in, double_value(in->apply(in->a->real))); }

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

// Whether `result` holds a container that nothing else does, as when the one that was made for the
// last record has not left it. Filling that again saves freeing it and making another.
INLINE bool may_refill(const Instruction *in, Type type) {
    return in->result->tag == (type | TAG_COUNTED) &&
           header_of(in->result->object)->references == 1 && may_change(*in->result);
}

// False if an operand is a MARK, or the container itself.
INLINE bool operands_may_refill(const Instruction *in) {
    bool fit = true;
    for (size_t i = 0; i < in->count; i++) {
        fit &= in->operands[i]->tag != TYPE_MARK && in->operands[i] != in->result;
    }
    return fit;
}

static Value make_list(Vm *vm, const Instruction *in) {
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

HANDLER(MAKE_LIST) {
    List *list = in->result->list;
    bool refills = may_refill(in, TYPE_LIST) && list->size == in->count && operands_may_refill(in);
    in->refills = in->refills << 1 | refills;
    if (!refills) {
        return give(in->result, make_list(vm, in));
    }
    container_renew(vm->heap, list);
    for (size_t i = 0; i < in->count; i++) {
        assign(&list->items[i], share(load(in->operands[i])));
    }
    return OUTCOME_DONE;
}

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

HANDLER(LIST_ADD) {
    return is_list(*in->a) && may_change(*in->a) && list_push(in->a->list, share(load(in->b)));
}

HANDLER(LIST_SIZE) { return is_list(*in->a) && set_result(in, long_value(in->a->list->size)); }

// Strings

HANDLER(TEXT_SIZE) {
    return is_ascii(*in->a) && set_result(in, long_value((int64_t)size_of(*in->a)));
}

HANDLER(CONCAT) {
    bool fit = true;
    for (size_t i = 0; i < in->count; i++) {
        fit &= is_string(*in->operands[i]);
    }
    return fit && give(in->result, string_concat_all(vm->heap, in->operands, in->count));
}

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
    size_t count = in->count;
    if (UNLIKELY(!(text.tag & TAG_VIEW) || size_of(text) >= SCAN_WIDTH)) {
        return (text.tag & TAG_VIEW) && split_long(in, text);
    }
    uint64_t ends = ends_of_parts(text.bytes, size_of(text), in->b->bytes[0]), rest = ends;
    for (size_t i = 1; i < count; i++) {
        rest &= rest - 1;
    }
    if (UNLIKELY(rest != (uint64_t)1 << size_of(text))) {
        return false;
    }
    for (size_t i = 0, start = 0; i < count; i++, ends &= ends - 1) {
        size_t end = (unsigned)__builtin_ctzll(ends);
        assign(in->results[i], view_slice(text, start, end - start));
        start = end + 1;
    }
    return true;
}

NOINLINE static Outcome split_to_any_list(Vm *vm, const Instruction *in) {
    enum { CAPACITY = 12 };
    if (UNLIKELY(!is_string(*in->a))) {
        return false;
    }
    Value text = string_pin(vm->heap, load(in->a)), old = load(in->result);
    if (UNLIKELY(!(text.tag & TAG_VIEW))) {
        return false;
    }
    if (!may_refill(in, TYPE_LIST)) {
        OWNED Value parts = list_new(vm->heap, CAPACITY);
        return !is_absent(parts) && split_view(parts.list, text, in->b->bytes[0]) &&
               give(in->result, take(&parts));
    }
    list_clear(old.list);
    container_renew(vm->heap, old.list);
    return split_view(old.list, text, in->b->bytes[0]);
}

HANDLER(SPLIT_TO_LIST) {
    List *parts = in->result->list;
    bool is_usual = (in->a->tag & TAG_VIEW) && may_refill(in, TYPE_LIST) &&
                    !header_of(parts)->old && !list_holds_counted(parts);
    if (LIKELY(is_usual && split_over(parts, load(in->a), in->b->bytes[0]))) {
        return OUTCOME_DONE;
    }
    return split_to_any_list(vm, in);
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

// With no table and no entry removed, each entry can be overwritten.
HANDLER(MAKE_MAP) {
    Map *map = in->result->map;
    if (!in->expected) {
        return give(in->result, make_any_map(vm, in));
    }
    if (!may_refill(in, TYPE_MAP) || map->slots || map->size != map->used ||
        2 * map->size != in->count || !operands_may_refill(in)) {
        return give(in->result, make_record(vm, in));
    }
    container_renew(vm->heap, map);
    for (size_t i = 0; i < map->size; i++) {
        if (map->entries[i].key.object != in->operands[2 * i]->object ||
            map->entries[i].key.tag != in->operands[2 * i]->tag) {
            assign(&map->entries[i].key, share(load(in->operands[2 * i])));
        }
        assign(&map->entries[i].value, share(load(in->operands[2 * i + 1])));
    }
    return OUTCOME_DONE;
}

#define MAP_LOOK_UP(name, find)                                                                    \
    HANDLER(name) {                                                                                \
        return is_map(*in->a) &&                                                                   \
               set_result(in, share(load(or_null(find(vm, in, in->a->map, load(in->b))))));        \
    }

MAP_LOOK_UP(MAP_GET, find_key)
MAP_LOOK_UP(MAP_GET_AGAIN, find_again)
MAP_LOOK_UP(MAP_GET_FIELD, find_field)

// `slot` is the place of the key's value, or NULL.
INLINE bool put_at(Vm *vm, const Instruction *in, Value *slot) {
    Value value = copy_if_view(vm->heap, share(load(in->c)));
    return slot ? give(slot, value)
                : map_append_inline(in->a->map, copy_if_view(vm->heap, share(load(in->b))), value);
}

#define MAP_CHANGE(name, find)                                                                     \
    HANDLER(name) {                                                                                \
        return LIKELY(is_map(*in->a) && may_change(*in->a)) &&                                     \
               put_at(vm, in, find(vm, in, in->a->map, load(in->b)));                              \
    }

MAP_CHANGE(MAP_PUT, find_again)
MAP_CHANGE(MAP_PUT_FIELD, find_field)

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
TEST(CONTAINS_KEY, is_map(*in->a), find_key(vm, in, in->a->map, load(in->b)) != NULL)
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

HANDLER(CLOSE) {
    const Form *form = in->exit->step->form;
    if (!spill(vm, in->exit, in->exit->depth) || !function_call(vm, form->function, form)) {
        return OUTCOME_FAILED;
    }
    vm->ops -= in->exit->ops; // which a later exit counts
    pop_results(vm, in);
    return OUTCOME_DONE;
}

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

NOINLINE static Outcome enter_any_loop(Vm *vm, const Instruction *in) {
    Value operands[2];
    return gather(in, operands) && step_accepts_loop(in->exit->step, operands) &&
           step_enter_loop(vm, in->exit->step, operands);
}

HANDLER(LOOP_ENTER) {
    const Step *step = in->exit->step;
    if (in->count != 1 || !is_list(*in->operands[0])) {
        return enter_any_loop(vm, in);
    }
    return step->gather
               ? loop_enter_gathering(vm, load(in->operands[0]), step->gather, step->counted)
               : loop_enter_list(vm, load(in->operands[0]), step->counted);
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

HANDLER(NEXT_ENTRY) {
    Loop *loop = vm->loop;
    if (UNLIKELY(loop->kind != LOOP_MAP || loop->width != 2 || loop->gather == GATHER_KEPT)) {
        return OUTCOME_EXIT;
    }
    if ((size_t)loop->counter.integer == loop->size) {
        return OUTCOME_OTHERWISE;
    }
    const Entry *entry = loop_next_entry(loop);
    if (UNLIKELY(!entry)) {
        return OUTCOME_EXIT;
    }
    loop->counter.integer++;
    assign(in->results[0], share(load(&entry->key)));
    assign(in->results[1], share(load(&entry->value)));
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
    if (vm->loop->gather == GATHER_GROUPS) {
        return loop_add_to_group(vm->loop, load(in->a));
    }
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

INLINE bool emit_what_is_left(Vm *vm) { return LIKELY(stack_is_bare(vm)) || feed_emit_stack(vm); }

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

INLINE bool may_be_pair(const Vm *vm, const Instruction *in) {
    return !vm->feed->row && in->a->tag != TYPE_MARK && in->b->tag != TYPE_MARK;
}

HANDLER(EMIT) {
    return stack_is_bare(vm) && may_be_pair(vm, in) && feed_emit(vm, load(in->a), load(in->b));
}

HANDLER(HOLD) {
    if (vm->top != vm->base || vm->held == MOST_HELD || !vm->feed || !may_be_pair(vm, in)) {
        return OUTCOME_EXIT;
    }
    Value *pair = vm->feed->held[vm->held++];
    pair[0] = share(load(in->a));
    pair[1] = share(load(in->b));
    return OUTCOME_DONE;
}
