// The loop that runs register code: see trace/trace.h.
#include "series/series.h"
#include "trace/optimiser.h"
#include "value/digits.h"
#include "value/split.h"
#include "vm/call.h"
#include "vm/feed.h"
#include "vm/frame.h"

#ifndef __clang__
// Or GCC merges the jumps that end the handlers, and the processor can no longer tell them apart.
#pragma GCC optimize("no-crossjumping", "no-gcse", "no-tree-tail-merge")
#endif

// Two loads of eight bytes, to match the stores of `assign`.
INLINE Value load(const Value *slot) { return (Value){.tag = slot->tag, .integer = slot->integer}; }

INLINE bool give(Value *slot, Value result) {
    if (UNLIKELY(is_absent(result))) {
        return false;
    }
    assign(slot, result);
    return true;
}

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

static bool unpack(const Instruction *in) {
    if (!is_list(*in->a) || in->a->list->size != in->count) {
        return false;
    }
    OWNED Value list = share(*in->a); // as its slot may be among the results
    for (size_t i = 0; i < in->count; i++) {
        assign(in->results[i], share(list.list->items[i]));
    }
    return true;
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

INLINE bool split(const Instruction *in) {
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

static bool split_to_list(Vm *vm, const Instruction *in) {
    enum { CAPACITY = 12 };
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

static bool enter_loop(Vm *vm, const Instruction *in) {
    Value operands[2];
    return gather(in, operands) && step_accepts_loop(in->exit->step, operands) &&
           step_enter_loop(vm, in->exit->step, operands);
}

static Turn turn_loop(Vm *vm, const Instruction *in) {
    Value values[MOST_LOOP_VALUES];
    Turn turn = vm->loop->width == in->count ? loop_turn_slowly(vm, vm->loop, values) : TURN_FAILED;
    for (size_t i = 0; turn == TURN_TAKEN && i < in->count; i++) {
        assign(in->results[i], values[i]);
    }
    return turn;
}

INLINE bool gather_arguments(const Call *call, Value *args, size_t count) {
    bool fit = true;
    for (size_t i = 0; i < count; i++) {
        args[i] = load(call->operands[i]);
        fit &= has_type(args[i], call->types[i]);
    }
    return fit;
}

INLINE void pop_results(Vm *vm, const Instruction *in) {
    if (LIKELY(in->result)) {
        assign(in->result, load(--vm->top));
        return;
    }
    for (size_t i = in->count; i-- > 0;) {
        assign(in->results[i], load(--vm->top));
    }
}

// As if the function had been called on the stack.
COLD static bool fail_call(Vm *vm, const Instruction *in, const Value *args, size_t depth) {
    const Form *form = in->call->form;
    vm_drop(vm, vm_depth(vm) - depth);
    function_blame(vm, form->function, args, form->arity);
    (void)spill(vm, in->exit, in->exit->depth - form->arity);
    return false;
}

INLINE const Value *find_key(const Vm *vm, const Instruction *in, size_t *latest_entry) {
    if (UNLIKELY(needs_prefetch(in->a->map, *in->b))) {
        prefetch_later_key(vm->feed, &vm->traces->prefetcher, in->a->map, load(in->b));
    }
    const Value *found = map_find_inline(in->a->map, load(in->b));
    *latest_entry = found ? map_index_of(in->a->map, found) : 0;
    return found;
}

INLINE const Value *find_field(Instruction *in, size_t *latest_entry) {
    const Value *found = map_find_again(in->a->map, load(in->b), in->entry);
    *latest_entry = in->entry = found ? (uint32_t)map_index_of(in->a->map, found) : 0;
    return found;
}

INLINE void give_found(Value *slot, const Value *found) {
    assign(slot, found ? share(load(found)) : NULL_VALUE);
}

INLINE bool put(Vm *vm, const Instruction *in, size_t latest_entry) {
    Value *slot = map_find_again(in->a->map, load(in->b), latest_entry);
    Value value = copy_if_view(vm->heap, share(load(in->c)));
    return slot ? give(slot, value)
                : map_append(in->a->map, copy_if_view(vm->heap, share(load(in->b))), value);
}

#define DISPATCH() goto * in->handler
#define NEXT() goto * (++in)->handler
#define REQUIRE(condition)                                                                         \
    if (UNLIKELY(!(condition))) {                                                                  \
        exit = in->exit;                                                                           \
        goto take_exit;                                                                            \
    }
#define BRANCH(stays)                                                                              \
    if (UNLIKELY(!(stays))) {                                                                      \
        exit = in->otherwise;                                                                      \
        goto take_exit;                                                                            \
    }                                                                                              \
    NEXT()
#define ARITHMETIC(name)                                                                           \
    name:                                                                                          \
    REQUIRE(give(in->result, number_arithmetic(name, load(in->a), load(in->b))));                  \
    NEXT()
#define PREDICATE(name, precondition, answer)                                                      \
    name:                                                                                          \
    REQUIRE(precondition);                                                                         \
    assign(in->result, boolean_value(answer));                                                     \
    NEXT();                                                                                        \
    EXPECT_##name : REQUIRE(precondition);                                                         \
    BRANCH((answer) == in->expected)
#define CALL_WITH(name, arity)                                                                     \
    name: {                                                                                        \
        Value args[MAX_ARITY];                                                                     \
        const Form *form = in->call->form;                                                         \
        ptrdiff_t depth = (char *)vm->top - (char *)vm->base;                                      \
        REQUIRE(gather_arguments(in->call, args, arity) &&                                         \
                !(form->changed_types && is_lent(args[0])));                                       \
        if (UNLIKELY(!form->body(vm, args, form))) {                                               \
            *step = in->exit->step;                                                                \
            return fail_call(vm, in, args, (size_t)depth / sizeof(Value));                         \
        }                                                                                          \
        pop_results(vm, in);                                                                       \
        NEXT();                                                                                    \
    }

// Only this function can take the addresses of its labels, so given `table` it just reports them.
__attribute__((noinline)) static bool dispatch(Vm *vm, Step **step, const void *const **table) {
#define X(name) &&name,
    static const void *const handlers[] = {OPCODES(X)};
#undef X
    if (table) {
        *table = handlers;
        return true;
    }
    const Instruction *in = (*step)->trace;
    size_t latest_entry = 0; // where a key was last found, in whatever map
    Exit *exit;
    DISPATCH();

MOVE:
    assign(in->result, share(load(in->a)));
    NEXT();
POP:
    REQUIRE(vm->top > vm->base);
    assign(in->result, load(--vm->top));
    NEXT();
BARE:
    REQUIRE(vm->top == vm->base);
    NEXT();
DEFINED:
    REQUIRE(!is_absent(*in->a));
    NEXT();

    ARITHMETIC(ADD);
    ARITHMETIC(SUBTRACT);
    ARITHMETIC(MULTIPLY);
    ARITHMETIC(DIVIDE);
    ARITHMETIC(REMAINDER);

LEAST:
    REQUIRE(give(in->result, number_least(load(in->a), load(in->b))));
    NEXT();
GREATEST:
    REQUIRE(give(in->result, number_greatest(load(in->a), load(in->b))));
    NEXT();

    PREDICATE(COMPARE, is_number(*in->a) && is_number(*in->b),
              relation_holds(in->count, order_numbers(load(in->a), load(in->b))));
    PREDICATE(IS_NULL, true, is_null(*in->a));
    PREDICATE(NOT, is_boolean(*in->a), !in->a->integer);
    PREDICATE(CONTAINS_KEY, is_map(*in->a), find_key(vm, in, &latest_entry) != NULL);
    PREDICATE(SAME_TEXT, is_string(*in->a) && is_string(*in->b),
              string_equal(load(in->a), load(in->b)) == (in->count == RELATION_EQ));

    CALL_WITH(CALL, in->call->form->declared_arity);
    CALL_WITH(CALL_1, 1);
    CALL_WITH(CALL_2, 2);
    CALL_WITH(CALL_3, 3);
SAVE:
    REQUIRE(vm_save(vm, in->context));
    assign(in->result, share(load(in->context)));
    NEXT();
RESTORE:
    REQUIRE(type_of(*in->a) == TYPE_CONTEXT && vm_restore_under_trace(vm, load(in->a)));
    NEXT();
MAKE_LIST:
    REQUIRE(give(in->result, make_list(vm, in)));
    NEXT();
MAKE_MAP:
    REQUIRE(give(in->result, in->expected ? make_record(vm, in) : make_any_map(vm, in)));
    NEXT();
UNPACK:
    REQUIRE(unpack(in));
    NEXT();
SPLIT:
    REQUIRE(split(in));
    NEXT();
SPLIT_TO_LIST:
    REQUIRE(is_string(*in->a) && split_to_list(vm, in));
    NEXT();
LIST_GET: {
    size_t index;
    REQUIRE(is_list(*in->a) && is_long(*in->b) &&
            resolve_index(in->b->integer, in->a->list->size, &index));
    assign(in->result, share(load(&in->a->list->items[index])));
    NEXT();
}
MAP_GET:
    REQUIRE(is_map(*in->a));
    give_found(in->result, find_key(vm, in, &latest_entry));
    NEXT();
MAP_GET_AGAIN:
    REQUIRE(is_map(*in->a));
    give_found(in->result, map_find_again(in->a->map, load(in->b), latest_entry));
    NEXT();
MAP_GET_FIELD:
    REQUIRE(is_map(*in->a));
    give_found(in->result, find_field((Instruction *)in, &latest_entry));
    NEXT();
MAP_PUT:
    REQUIRE(is_map(*in->a) && !header_of(in->a->map)->frozen && !header_of(in->a->map)->lent &&
            put(vm, in, latest_entry));
    NEXT();
TO_LONG: {
    int64_t number;
    REQUIRE(is_string(*in->a) && parse_plain_long(in->a->bytes, size_of(*in->a), &number));
    assign(in->result, long_value(number));
    NEXT();
}
TO_DOUBLE: {
    double number;
    REQUIRE(is_string(*in->a) && parse_plain_double(in->a->bytes, size_of(*in->a), &number));
    assign(in->result, double_value(number));
    NEXT();
}
ADD_VALUE:
    REQUIRE(is_series(*in->a) && is_long(*in->b) &&
            series_add_in_place(in->a->series,
                                (Point){in->b->integer, NO_LOCATION, NO_ELEVATION, load(in->c)}));
    NEXT();

LOOP_ENTER:
    REQUIRE(enter_loop(vm, in));
    NEXT();
NEXT_LONG: {
    Value counter;
    REQUIRE(vm->loop->kind == LOOP_LONGS);
    BRANCH(loop_next_long(vm->loop, &counter) && give(in->result, counter));
}
NEXT_ITEM: {
    Value item;
    REQUIRE(vm->loop->kind == LOOP_LIST && loop_is_intact(vm->loop));
    BRANCH(loop_next_item(vm->loop, &item) && give(in->result, item));
}
NEXT_FIRST_ITEM: {
    Value item;
    Loop *loop = vm->loop;
    bool more = loop->position < loop->size;
    if (LIKELY(more)) {
        REQUIRE(loop_next_first_item(loop, &item));
        assign(in->results[0], item);
        assign(in->results[1], long_value(loop->counter.integer++));
    }
    BRANCH(more);
}
NEXT: {
    Turn turn = turn_loop(vm, in);
    REQUIRE(turn != TURN_FAILED);
    BRANCH(turn == TURN_TAKEN);
}
GATHER:
    REQUIRE((vm->loop->gather == GATHER_VALUES || is_boolean(*in->a)) &&
            loop_gather_item(vm->loop, load(in->a)));
    NEXT();
LOOP_LEAVE:
    if (in->result) {
        assign(in->result, take(&vm->loop->gathered));
    }
    loop_leave(vm);
    NEXT();

RECORD: {
    if (UNLIKELY(vm->top != vm->base) && !feed_emit_stack(vm)) {
        *step = in->exit->step;
        return false;
    }
    REQUIRE(feed_has_next(vm->feed));
    const Record *record = vm->feed->next++;
    assign(in->results[0], share(load(&record->key)));
    assign(in->results[1], share(load(&record->value)));
    NEXT();
}
ROW:
    if (UNLIKELY(vm->top != vm->base) && !feed_emit_stack(vm)) {
        *step = in->exit->step;
        return false;
    }
    REQUIRE(feed_next_row(vm->feed));
    NEXT();
EMIT_ROW:
    REQUIRE(vm->top == vm->base && feed_emit_row(vm, in->operands));
    NEXT();
EMIT:
    REQUIRE(vm->top == vm->base && !vm->feed->row && in->a->tag != TYPE_MARK &&
            in->b->tag != TYPE_MARK && feed_emit(vm, load(in->a), load(in->b)));
    NEXT();

ENTER:
    REQUIRE(in->a->tag == in->c->tag && (is_absent(*in->a) || in->a->object == in->b->object) &&
            vm->frame < vm->frames_end);
    frame_push(vm, load(in->b), in->exit->step);
    NEXT();
LEAVE:
    frame_pop(vm);
    NEXT();

JUMP:
    *step = in->exit->step;
    if (UNLIKELY(!spill(vm, in->exit, in->exit->depth) ||
                 (vm->ops >= vm->next_poll && !vm_poll(vm)))) {
        return false;
    }
    goto follow_step;
RETURN:
    *step = in->exit->step;
    if (UNLIKELY(!spill(vm, in->exit, in->exit->depth))) {
        return false;
    }
    if (!(*step = frame_pop(vm))) {
        return true;
    }
    ++*step;
follow_step:
    if (LIKELY(in = (*step)->trace)) {
        DISPATCH();
    }
    return true;

EXIT:
    exit = in->exit;
take_exit:
    if (exit->trace) {
        in = exit->trace;
        DISPATCH();
    }
    if (++exit->hits == vm->settings.hot / 2 + 1) {
        trace_extend(vm, exit);
    }
    *step = exit->step;
    return spill(vm, exit, exit->depth);
}

bool trace_run(Vm *vm, Step **step) { return dispatch(vm, step, NULL); }

void trace_link(Instruction *code, size_t size) {
    const void *const *handlers;
    dispatch(NULL, NULL, &handlers);
    for (size_t i = 0; i < size; i++) {
        code[i].handler = handlers[code[i].opcode];
    }
}
