// The functions that the optimiser does without calling. An instruction must use the same primitive
// as the function's body, and leave whatever is unusual to the body.
#include "trace/optimiser.h"

#include "vm/feed.h"
#include "vm/formula.h"

static Type seen(const Tracer *tracer, size_t number) {
    const Step *step = tracer->step;
    return number <= step->form->arity ? (Type)step->types[step->form->arity - number]
                                       : TYPE_ABSENT;
}

static bool seen_number(const Tracer *tracer, size_t number) {
    return seen(tracer, number) == TYPE_LONG || seen(tracer, number) == TYPE_DOUBLE;
}

// ABSENT unless the level is virtual and constant.
static Value constant(Tracer *tracer, size_t number) {
    return number <= tracer->depth && level(tracer, number)->constant ? *level(tracer, number)->slot
                                                                      : ABSENT;
}

// Emits an instruction on the top one or two levels.
static Instruction *emit_on(Tracer *tracer, Opcode opcode, size_t count) {
    ensure_levels(tracer, count);
    Instruction *instruction = emit(tracer, opcode);
    instruction->a = level(tracer, count)->slot;
    instruction->b = level(tracer, 1)->slot;
    return instruction;
}

static Step *replace_with(Tracer *tracer, Opcode opcode, size_t count) {
    push_result(tracer, emit_on(tracer, opcode, count), count);
    return tracer->step + 1;
}

// The stack

typedef enum Shuffle {
    SHUFFLE_DROP,
    SHUFFLE_PICK,
    SHUFFLE_COPY,
    SHUFFLE_ROLL,
    SHUFFLE_ROLL_DOWN
} Shuffle;
#define FIXED(shuffle, count) ((shuffle) | (count) << 8)

// `detail` is a Shuffle with its count, or alone if the count is on the stack.
static Step *shuffle(Tracer *tracer, int detail) {
    size_t count = (size_t)detail >> 8, counted = count == 0;
    if (counted) {
        Value given = constant(tracer, 1);
        count = is_long(given) && given.integer > 0 ? (size_t)given.integer : MOST_OPERANDS;
    }
    if (count >= MOST_OPERANDS || !ensure_levels(tracer, count + counted)) {
        return NULL;
    }
    tracer->depth -= counted;
    Operand *first = level(tracer, count), deepest = *first, top = *level(tracer, 1);
    switch ((Shuffle)(detail & 0xFF)) {
    case SHUFFLE_DROP:
        drop_levels(tracer, count);
        break;
    case SHUFFLE_PICK:
        tracer->stack[tracer->depth++] = deepest;
        break;
    case SHUFFLE_COPY:
        memcpy(first + count, first, count * sizeof(Operand));
        tracer->depth += count;
        break;
    case SHUFFLE_ROLL:
        memmove(first, first + 1, (count - 1) * sizeof(Operand));
        first[count - 1] = deepest;
        break;
    case SHUFFLE_ROLL_DOWN:
        memmove(first + 1, first, (count - 1) * sizeof(Operand));
        *first = top;
        break;
    }
    return tracer->step + 1;
}

// These two bet that every level is virtual.

static Step *clear(Tracer *tracer, MAYBE_UNUSED int detail) {
    emit(tracer, OP_BARE);
    tracer->depth = 0;
    return tracer->step + 1;
}

static Step *depth(Tracer *tracer, MAYBE_UNUSED int detail) {
    emit(tracer, OP_BARE);
    push_constant(tracer, long_value((int64_t)tracer->depth));
    return tracer->step + 1;
}

// Numbers and truth

static Step *arithmetic(Tracer *tracer, int opcode) {
    bool foldable = !is_absent(constant(tracer, 1)) && !is_absent(constant(tracer, 2));
    return seen_number(tracer, 1) && seen_number(tracer, 2) && !foldable
               ? replace_with(tracer, opcode, 2)
               : NULL;
}

// `$a ',' + $b +` makes one string, and none on the way. Nothing has happened since the first `+`,
// so its exit serves for them all.
static Step *add(Tracer *tracer, int opcode) {
    if (seen(tracer, 1) != TYPE_STRING || seen(tracer, 2) != TYPE_STRING) {
        return arithmetic(tracer, opcode);
    }
    ensure_levels(tracer, 2);
    Instruction *concat = sole_maker_of(tracer, 2);
    if (concat && concat->opcode == OP_CONCAT && concat->count < MOST_OPERANDS) {
        add_operand(tracer, concat, level(tracer, 1)->slot);
        tracer->depth--;
    } else {
        concat = emit(tracer, OP_CONCAT);
        read_operands(tracer, concat, 2);
        push_result(tracer, concat, 2);
    }
    return tracer->step + 1;
}

static Step *compare(Tracer *tracer, int relation) {
    if (relation == RELATION_EQ && is_null(constant(tracer, 1)) && seen(tracer, 2) != TYPE_ABSENT) {
        Instruction *instruction = emit_on(tracer, OP_IS_NULL, 2);
        push_result(tracer, instruction, 2);
        return tracer->step + 1;
    }
    bool equates_text = (relation == RELATION_EQ || relation == RELATION_NE) &&
                        seen(tracer, 1) == TYPE_STRING && seen(tracer, 2) == TYPE_STRING;
    Step *next =
        equates_text ? replace_with(tracer, OP_SAME_TEXT, 2) : arithmetic(tracer, OP_COMPARE);
    if (next) {
        tracer->code[tracer->size - 1].count = (uint8_t)relation;
    }
    return next;
}

static Step *test_any(Tracer *tracer, int opcode) { return replace_with(tracer, opcode, 1); }

static Step *not_rule(Tracer *tracer, int opcode) {
    bool applies = seen(tracer, 1) == TYPE_BOOLEAN && is_absent(constant(tracer, 1));
    return applies ? replace_with(tracer, opcode, 1) : NULL;
}

static Step *connect(Tracer *tracer, int opcode) {
    bool applies = seen(tracer, 1) == TYPE_BOOLEAN && seen(tracer, 2) == TYPE_BOOLEAN;
    return applies ? replace_with(tracer, opcode, 2) : NULL;
}

static Step *convert(Tracer *tracer, int type) {
    if (seen_number(tracer, 1) && is_absent(constant(tracer, 1))) {
        return replace_with(tracer, type == TYPE_LONG ? OP_AS_LONG : OP_AS_DOUBLE, 1);
    }
    return seen(tracer, 1) == TYPE_STRING
               ? replace_with(tracer, type == TYPE_LONG ? OP_TO_LONG : OP_TO_DOUBLE, 1)
               : NULL;
}

static Step *apply(Tracer *tracer, int opcode) {
    if (seen(tracer, 1) != TYPE_DOUBLE || !is_absent(constant(tracer, 1))) {
        return NULL;
    }
    Instruction *instruction = emit_on(tracer, opcode, 1);
    instruction->apply = ((const Formula *)tracer->step->form->data)->real_unary;
    push_result(tracer, instruction, 1);
    return tracer->step + 1;
}

// Variables

// The number of names in a constant list that the compiler made, if no name is there twice.
static size_t count_names(Value names) {
    if (!is_list(names) || !header_of(names.list)->frozen || names.list->size >= MOST_OPERANDS) {
        return 0;
    }
    const Value *items = names.list->items;
    for (size_t i = 0; i < names.list->size; i++) {
        for (size_t j = 0; j < i; j++) {
            if (is_string(items[i]) && values_equal(items[i], items[j])) {
                return 0;
            }
        }
        if (!is_string(items[i]) && !is_null(items[i])) {
            return 0;
        }
    }
    return names.list->size;
}

// From the top down, so that each value may go straight from its instruction to its variable.
static void store_all(Tracer *tracer, const List *names) {
    for (size_t i = names->size; i-- > 0;) {
        Variable *variable =
            is_null(names->items[i]) ? NULL : vm_variable(tracer->vm, names->items[i]);
        tracer->failed |= !variable && !is_null(names->items[i]);
        if (variable) {
            store_top(tracer, variable);
        } else {
            tracer->depth--;
        }
    }
}

// For a function that stores its arguments under names that are known only as it runs.
static Step *call_storing(Tracer *tracer, MAYBE_UNUSED int detail) {
    ensure_levels(tracer, tracer->step->form->arity);
    detach_from_variables(tracer);
    return trace_form(tracer, tracer->step);
}

static Step *store(Tracer *tracer, int detail) {
    Value names = constant(tracer, 1);
    size_t count = count_names(names);
    if (count == 0 || !ensure_levels(tracer, count + 1)) {
        return seen(tracer, 1) == TYPE_STRING ? call_storing(tracer, detail) : NULL;
    }
    tracer->depth--;
    store_all(tracer, names.list);
    return tracer->step + 1;
}

static Step *store_from_list(Tracer *tracer, int detail) {
    Value names = constant(tracer, 1);
    size_t count = count_names(names);
    if (count == 0) {
        return call_storing(tracer, detail);
    }
    push_results(tracer, emit_on(tracer, OP_UNPACK, 2), 2, count);
    store_all(tracer, names.list);
    return tracer->step + 1;
}

static Step *store_if_undefined(Tracer *tracer, MAYBE_UNUSED int detail) {
    if (!names_defined_variable(tracer, constant(tracer, 1))) {
        return NULL;
    }
    ensure_levels(tracer, 2);
    drop_levels(tracer, 2);
    return tracer->step + 1;
}

// For a function that runs no macro and changes no variable. Stores are never put off, so it finds
// the variables as they should be.
static Step *call_as_it_is(Tracer *tracer, MAYBE_UNUSED int detail) {
    return trace_form(tracer, tracer->step);
}

static Step *defined(Tracer *tracer, int detail) {
    if (!names_defined_variable(tracer, constant(tracer, 1))) {
        return call_as_it_is(tracer, detail);
    }
    tracer->depth--;
    push_constant(tracer, boolean_value(true));
    return tracer->step + 1;
}

static Step *drop_documentation(Tracer *tracer, int detail) {
    return tracer->vm->info_mode ? NULL : call_as_it_is(tracer, detail);
}

static Step *save(Tracer *tracer, int opcode) {
    Traces *traces = tracer->vm->traces;
    Instruction *instruction = emit(tracer, opcode);
    instruction->context = &traces->contexts[traces->saves++ % CONTEXT_COUNT];
    push_result(tracer, instruction, 0);
    return tracer->step + 1;
}

static Step *restore(Tracer *tracer, int opcode) {
    ensure_levels(tracer, 1);
    detach_from_variables(tracer);
    emit_on(tracer, opcode, 1);
    drop_and_release(tracer); // or the next SAVE could not use the context again
    return tracer->step + 1;
}

// Lists and maps

static Step *step_after(Step *step) {
    for (step++; step->kind == STEP_JUMP && !step->is_loop_head;) {
        step = step_target(step);
    }
    return step;
}

static Step *record_end_after(Step *step) {
    step = step_after(step);
    return step->kind == STEP_FEED || step->kind == STEP_FEED_ROW ? step : NULL;
}

Step *trace_end_of_row(Tracer *tracer, Step *step) {
    const Feed *feed = tracer->vm->feed;
    size_t count = tracer->depth;
    bool is_whole = is_same_mark(step->operand, END_OF_ROW) && feed && feed->row &&
                    feed->row->added_count == count && count <= MOST_OPERANDS;
    Step *record_end = is_whole && !tracer->attempts ? record_end_after(step) : NULL;
    if (record_end) {
        read_operands(tracer, emit(tracer, OP_EMIT_ROW), count);
        tracer->depth = 0;
    }
    return record_end;
}

// Whether the top `count` levels are sure to make a map, which a repeated key would prevent.
static bool has_distinct_keys(Tracer *tracer, size_t count) {
    for (size_t i = 2; i < count; i += 2) {
        for (size_t j = i + 2; j <= count; j += 2) {
            Value a = constant(tracer, i), b = constant(tracer, j);
            if (is_absent(a) || is_absent(b) || values_equal(a, b)) {
                return false;
            }
        }
    }
    return true;
}

// Builds from `count` items that lie `above` levels down, and consumes one level besides them.
static Step *build(Tracer *tracer, Opcode opcode, size_t count, size_t above) {
    bool is_lone_pair =
        opcode == OP_MAKE_LIST && count == 2 && tracer->depth == 3 && !tracer->attempts;
    Step *record_end = is_lone_pair ? record_end_after(tracer->step) : NULL;
    bool is_held = is_lone_pair && tracer->vm->feed && step_after(tracer->step)->is_loop_head;
    Instruction *instruction = emit(tracer, record_end ? OP_EMIT : is_held ? OP_HOLD : opcode);
    tracer->depth -= above;
    if (record_end || is_held) {
        instruction->a = level(tracer, 2)->slot;
        instruction->b = level(tracer, 1)->slot;
        tracer->depth = 0;
        return record_end ? record_end : tracer->step + 1;
    }
    instruction->expected = opcode == OP_MAKE_MAP && has_distinct_keys(tracer, count);
    read_operands(tracer, instruction, count);
    push_container(tracer, instruction, count + 1 - above);
    return tracer->step + 1;
}

static Step *add_listed_point(Tracer *tracer, size_t count);

// An item that turns out to be a MARK itself sends the instruction to its exit.
static Step *close_bracket(Tracer *tracer, int opcode) {
    size_t count = 0;
    while (count < tracer->depth && type_of(constant(tracer, count + 1)) != TYPE_MARK) {
        count++;
    }
    if (count == tracer->depth || (opcode == OP_MAKE_MAP && count % 2 != 0)) {
        return NULL;
    }
    Step *next =
        opcode == OP_MAKE_LIST && !tracer->attempts ? add_listed_point(tracer, count) : NULL;
    return next ? next : build(tracer, opcode, count, 0);
}

static Step *to_list(Tracer *tracer, int opcode) {
    Value count = constant(tracer, 1);
    bool known = is_long(count) && count.integer >= 0 && count.integer < MOST_OPERANDS;
    return known && ensure_levels(tracer, (size_t)count.integer + 1)
               ? build(tracer, opcode, (size_t)count.integer, 1)
               : NULL;
}

static Step *list_to(Tracer *tracer, MAYBE_UNUSED int detail) {
    size_t count = tracer->step->size;
    if (count >= MOST_OPERANDS) {
        return NULL;
    }
    push_results(tracer, emit_on(tracer, OP_UNPACK, 1), 1, count);
    push_constant(tracer, long_value((int64_t)count));
    return tracer->step + 1;
}

// Where the list is taken apart at once, it is never built.
static Step *split(Tracer *tracer, MAYBE_UNUSED int detail) {
    Step *next = tracer->step + 1;
    Value separator = constant(tracer, 1), names = next->kind == STEP_PUSH ? next->operand : ABSENT;
    const Rule *taker = rule_of(is_absent(names) ? next : next + 1);
    size_t count = !taker                                        ? 0
                   : taker->trace == store_from_list             ? count_names(names)
                   : taker->trace == list_to && is_absent(names) ? next->size
                                                                 : 0;
    if (!is_string(separator) || size_of(separator) != 1 || !tracer->vm->heap->pinned) {
        return NULL; // only a job has views
    }
    if (count == 0 || count >= MOST_OPERANDS) {
        push_container(tracer, emit_on(tracer, OP_SPLIT_TO_LIST, 2), 2);
        return next;
    }
    push_results(tracer, emit_on(tracer, OP_SPLIT, 2), 2, count);
    if (is_absent(names)) {
        push_constant(tracer, long_value((int64_t)count));
        return next + 1;
    }
    store_all(tracer, names.list);
    return next + 2;
}

// Whether the key on top is in the same slot as the one before it was.
static bool note_key(Tracer *tracer) {
    const Value *earlier = tracer->latest_key;
    ensure_levels(tracer, 2);
    tracer->latest_key = level(tracer, 1)->slot;
    return tracer->latest_key == earlier;
}

static Step *get(Tracer *tracer, MAYBE_UNUSED int detail) {
    if (seen(tracer, 2) == TYPE_MAP) {
        bool again = note_key(tracer), field = is_string(constant(tracer, 1));
        return replace_with(tracer,
                            field   ? OP_MAP_GET_FIELD
                            : again ? OP_MAP_GET_AGAIN
                                    : OP_MAP_GET,
                            2);
    }
    return seen(tracer, 2) == TYPE_LIST && seen(tracer, 1) == TYPE_LONG
               ? replace_with(tracer, OP_LIST_GET, 2)
               : NULL;
}

static Step *contains_key(Tracer *tracer, int opcode) {
    note_key(tracer);
    push_result(tracer, emit_on(tracer, opcode, 2), 1);
    return tracer->step + 1;
}

static Step *size(Tracer *tracer, int opcode) {
    return seen(tracer, 1) == TYPE_LIST     ? replace_with(tracer, opcode, 1)
           : seen(tracer, 1) == TYPE_STRING ? replace_with(tracer, OP_TEXT_SIZE, 1)
                                            : NULL;
}

static Step *append(Tracer *tracer, int opcode) {
    if (seen(tracer, 2) != TYPE_LIST) {
        return NULL;
    }
    emit_on(tracer, opcode, 2);
    tracer->depth--;
    return tracer->step + 1;
}

// PUT in a map, and SET in a list.
static Step *put(Tracer *tracer, int opcode) {
    bool applies = opcode == OP_MAP_PUT
                       ? seen(tracer, 3) == TYPE_MAP
                       : seen(tracer, 3) == TYPE_LIST && seen(tracer, 1) == TYPE_LONG;
    if (!applies) {
        return NULL;
    }
    Instruction *instruction = emit_on(tracer, opcode, 3);
    instruction->c = level(tracer, 2)->slot;
    if (opcode == OP_MAP_PUT) {
        instruction->opcode = is_string(constant(tracer, 1)) ? OP_MAP_PUT_FIELD : OP_MAP_PUT;
        note_put(tracer, instruction);
    }
    tracer->depth -= 2;
    return tracer->step + 1;
}

// Series

// Whether the three levels under the top say that a point has no location or elevation.
static bool is_nowhere(Tracer *tracer) {
    return is_nan(constant(tracer, 4)) && is_nan(constant(tracer, 3)) &&
           is_nan(constant(tracer, 2));
}

// The value is on top, and the series and the tick at these levels.
static void add_point(Tracer *tracer, size_t series, size_t tick) {
    Instruction *instruction = emit_on(tracer, OP_ADD_VALUE, series);
    instruction->b = level(tracer, tick)->slot;
    instruction->c = level(tracer, 1)->slot;
    tracer->depth -= series - 1;
}

static Step *add_value(Tracer *tracer, MAYBE_UNUSED int detail) {
    if (seen(tracer, 5) != TYPE_LONG || seen(tracer, 1) > TYPE_DOUBLE || !is_nowhere(tracer)) {
        return NULL;
    }
    add_point(tracer, 6, 5);
    return tracer->step + 1;
}

// At a `]` with `count` items, whose list is never built if ADDVALUE takes it.
static Step *add_listed_point(Tracer *tracer, size_t count) {
    const Rule *taker = rule_of(tracer->step + 1);
    if (!taker || taker->trace != add_value ||
        !(count == 2 || (count == 5 && is_nowhere(tracer)))) {
        return NULL;
    }
    add_point(tracer, count + 2, count);
    return tracer->step + 2;
}

static const Rule rules[] = {
    {"DROP", shuffle, FIXED(SHUFFLE_DROP, 1)},
    {"DUP", shuffle, FIXED(SHUFFLE_PICK, 1)},
    {"SWAP", shuffle, FIXED(SHUFFLE_ROLL, 2)},
    {"ROT", shuffle, FIXED(SHUFFLE_ROLL, 3)},
    {"DROPN", shuffle, SHUFFLE_DROP},
    {"PICK", shuffle, SHUFFLE_PICK},
    {"DUPN", shuffle, SHUFFLE_COPY},
    {"ROLL", shuffle, SHUFFLE_ROLL},
    {"ROLLD", shuffle, SHUFFLE_ROLL_DOWN},
    {"CLEAR", clear, 0},
    {"DEPTH", depth, 0},
    {"+", add, OP_ADD},
    {"-", arithmetic, OP_SUBTRACT},
    {"*", arithmetic, OP_MULTIPLY},
    {"/", arithmetic, OP_DIVIDE},
    {"%", arithmetic, OP_REMAINDER},
    {"MIN", arithmetic, OP_LEAST},
    {"MAX", arithmetic, OP_GREATEST},
    {"ABS", apply, OP_APPLY},
    {"FLOOR", apply, OP_APPLY},
    {"CEIL", apply, OP_APPLY},
    {"SQRT", apply, OP_APPLY},
    {"EXP", apply, OP_APPLY},
    {"LOG", apply, OP_APPLY},
    {"SIN", apply, OP_APPLY},
    {"COS", apply, OP_APPLY},
    {"==", compare, RELATION_EQ},
    {"!=", compare, RELATION_NE},
    {"<", compare, RELATION_LT},
    {"<=", compare, RELATION_LE},
    {">", compare, RELATION_GT},
    {">=", compare, RELATION_GE},
    {"ISNULL", test_any, OP_IS_NULL},
    {"ISNaN", test_any, OP_IS_NAN},
    {"AND", connect, OP_AND},
    {"&&", connect, OP_AND},
    {"OR", connect, OP_OR},
    {"||", connect, OP_OR},
    {"NOT", not_rule, OP_NOT},
    {"!", not_rule, OP_NOT},
    {"TOLONG", convert, TYPE_LONG},
    {"TODOUBLE", convert, TYPE_DOUBLE},
    {"STORE", store, 0},
    {"LSTORE", store_from_list, 0},
    {"CSTORE", store_if_undefined, 0},
    {"MSTORE", call_storing, 0},
    {"INFO", drop_documentation, 0},
    {"DEFINED", defined, 0},
    {"LOAD", call_as_it_is, 0},
    {"SAVE", save, OP_SAVE},
    {"NOW", call_as_it_is, 0},
    {"RAND", call_as_it_is, 0},
    {"RESTORE", restore, OP_RESTORE},
    {"]", close_bracket, OP_MAKE_LIST},
    {"}", close_bracket, OP_MAKE_MAP},
    {"->LIST", to_list, OP_MAKE_LIST},
    {"LIST->", list_to, 0},
    {"SPLIT", split, 0},
    {"GET", get, 0},
    {"CONTAINSKEY", contains_key, OP_CONTAINS_KEY},
    {"PUT", put, OP_MAP_PUT},
    {"SET", put, OP_LIST_SET},
    {"+!", append, OP_LIST_ADD},
    {"SIZE", size, OP_LIST_SIZE},
    {"ADDVALUE", add_value, 0},
};

void rules_init(void) {
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        function_find(rules[i].name, strlen(rules[i].name))->rule = &rules[i];
    }
}

// A rule bets on what the step has met. Where it has lost, the function is called, except that a
// list which could not be done without is built.
Step *trace_by_rule(Tracer *tracer) {
    const Rule *rule = tracer->step->operand.function->rule;
    bool builds = rule && (rule->trace == close_bracket || rule->trace == to_list);
    return rule && tracer->attempts <= builds ? rule->trace(tracer, rule->detail) : NULL;
}
