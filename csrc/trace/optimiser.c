// Records a trace. trace_from walks the steps, and trace_step gives each its instructions, or none
// if it only moves levels. Where a step depends on a branch or a type, the instruction is a guard:
// it bets on what the step has met so far, and has an exit for when that proves wrong.
#include "trace/optimiser.h"
#include "vm/reuse.h"

enum {
    MOST_INSTRUCTIONS = 256,                   // before a step
    MOST_FOR_ONE_STEP = 4 * MOST_OPERANDS + 4, // a pop, a save and a move for each, and the end
    MOST_COPIES = 6,   // of the steps after a place where paths meet; further paths share one trace
    MOST_ATTEMPTS = 4, // at a step whose instruction keeps meeting something else
    MOST_TRACE_BYTES = 16 << 20,
};

static void *keep(Tracer *tracer, const void *memory, size_t size) {
    void *kept = traces_keep(tracer->vm->traces, memory, size);
    tracer->failed |= !kept;
    return kept;
}

static Exit *exit_to(Tracer *tracer, Step *step, unsigned attempts) {
    Exit exit = {
        .step = step,
        .stack = keep(tracer, tracer->stack, tracer->depth * sizeof(Operand)),
        .depth = (uint32_t)tracer->depth,
        .ops = tracer->ops,
        .calls = keep(tracer, tracer->calls, tracer->call_count * sizeof(Step *)),
        .latest_key = tracer->latest_key,
        .call_count = (uint8_t)tracer->call_count,
        .attempts = (uint8_t)attempts,
    };
    return keep(tracer, &exit, sizeof exit);
}

static Instruction *emit_unguarded(Tracer *tracer, Opcode opcode) {
    Instruction *instruction = &tracer->code[tracer->size++];
    *instruction = (Instruction){.opcode = (uint8_t)opcode};
    return instruction;
}

Instruction *emit(Tracer *tracer, Opcode opcode) {
    Instruction *instruction = emit_unguarded(tracer, opcode);
    instruction->exit = exit_to(tracer, tracer->step, tracer->attempts + 1U);
    return instruction;
}

static size_t times_used(const Tracer *tracer, const Value *slot) {
    size_t times = 0;
    for (size_t i = 0; i < tracer->depth; i++) {
        times += tracer->stack[i].slot == slot;
    }
    return times;
}

static Value *free_temporary(const Tracer *tracer) {
    Traces *traces = tracer->vm->traces;
    size_t number = 0;
    while (times_used(tracer, &traces->temporaries[number]) > 0) {
        number++;
    }
    traces->temporaries_used = MAX(traces->temporaries_used, number + 1);
    return &traces->temporaries[number];
}

static void push_slot(Tracer *tracer, const Value *slot, bool constant) {
    tracer->stack[tracer->depth++] = (Operand){slot, constant};
}

static const Value *keep_constant(Tracer *tracer, Value borrowed) {
    static const Variable stand_in = {.value.tag = TYPE_NULL};
    const Variable *kept = keep(tracer, &(Variable){.value = borrowed}, sizeof *kept);
    return kept ? &kept->value : &stand_in.value;
}

void push_constant(Tracer *tracer, Value borrowed) {
    push_slot(tracer, keep_constant(tracer, borrowed), true);
}

bool ensure_levels(Tracer *tracer, size_t count) {
    while (tracer->depth < count && count <= MOST_OPERANDS) {
        Value *slot = emit(tracer, OP_POP)->result = free_temporary(tracer);
        memmove(tracer->stack + 1, tracer->stack, tracer->depth++ * sizeof(Operand));
        tracer->stack[0] = (Operand){slot, false};
    }
    return tracer->depth >= count;
}

void read_operands(Tracer *tracer, Instruction *instruction, size_t count) {
    const Value *operands[TEMPORARY_COUNT];
    for (size_t i = 0; i < count; i++) {
        operands[i] = level(tracer, count - i)->slot;
    }
    instruction->count = (uint8_t)count;
    instruction->operands = keep(tracer, operands, count * sizeof *operands);
}

void add_operand(Tracer *tracer, Instruction *instruction, const Value *slot) {
    const Value *operands[MOST_OPERANDS];
    if (!tracer->failed) {
        memcpy(operands, instruction->operands, instruction->count * sizeof *operands);
        operands[instruction->count++] = slot;
        instruction->operands = keep(tracer, operands, instruction->count * sizeof *operands);
    }
}

void push_result(Tracer *tracer, Instruction *instruction, size_t consumed) {
    tracer->depth -= consumed;
    push_slot(tracer, instruction->result = free_temporary(tracer), false);
}

void push_container(Tracer *tracer, Instruction *instruction, size_t consumed) {
    Traces *traces = tracer->vm->traces;
    Value *own = &traces->temporaries[TEMPORARY_COUNT + traces->containers++ % CONTAINER_COUNT];
    push_result(tracer, instruction, consumed);
    if (times_used(tracer, own) == 0) {
        level(tracer, 1)->slot = instruction->result = own;
    }
}

void push_results(Tracer *tracer, Instruction *instruction, size_t consumed, size_t count) {
    Value *results[MOST_OPERANDS];
    tracer->depth -= consumed;
    for (size_t i = 0; i < count; i++) {
        push_slot(tracer, results[i] = free_temporary(tracer), false);
    }
    instruction->count = (uint8_t)count;
    instruction->results = keep(tracer, results, count * sizeof *results);
}

// Where an instruction notes that it writes `slot`, or NULL.
static Value **written_by(Instruction *instruction, const Value *slot) {
    for (size_t i = 0; instruction->results && i < instruction->count; i++) {
        if (instruction->results[i] == slot) {
            return &instruction->results[i];
        }
    }
    return instruction->result == slot ? &instruction->result : NULL;
}

static Value **written_by_latest(Tracer *tracer, const Value *slot) {
    return tracer->size > 0 ? written_by(&tracer->code[tracer->size - 1], slot) : NULL;
}

// Points every level that is in one slot at another.
static void redirect(Tracer *tracer, const Value *from, const Value *to) {
    for (size_t i = 0; i < tracer->depth; i++) {
        tracer->stack[i].slot = tracer->stack[i].slot == from ? to : tracer->stack[i].slot;
    }
}

static void emit_move(Tracer *tracer, Value *to, const Value *from) {
    Instruction *move = emit_unguarded(tracer, OP_MOVE);
    move->result = to;
    move->a = from;
}

// Moves the levels that are in a variable to a temporary, before the variable changes.
static void detach(Tracer *tracer, const Value *variable) {
    Value *saved = free_temporary(tracer);
    emit_move(tracer, saved, variable);
    redirect(tracer, variable, saved);
}

void detach_from_variables(Tracer *tracer) {
    for (size_t i = 0; i < tracer->depth; i++) {
        if (!tracer->stack[i].constant &&
            !is_temporary(tracer->vm->traces, tracer->stack[i].slot)) {
            detach(tracer, tracer->stack[i].slot);
        }
    }
}

// Tells a call that nothing reads the slot of its first argument afterwards.
static void note_last_use(Tracer *tracer, Instruction *instruction, LastUse use) {
    Call call = *instruction->call;
    Form form = *call.form;
    form.data = keep(tracer, &use, sizeof use);
    call.form = keep(tracer, &form, sizeof form);
    const Call *kept = keep(tracer, &call, sizeof call);
    instruction->call = tracer->failed ? instruction->call : kept;
}

static bool calls_reuser(const Instruction *instruction) {
    return is_call(instruction) && instruction->call &&
           has_effect(instruction->call->form, EFFECT_REUSES);
}

Instruction *sole_maker_of(Tracer *tracer, size_t number) {
    const Value *slot = level(tracer, number)->slot;
    bool is_sole = is_temporary(tracer->vm->traces, slot) && times_used(tracer, slot) == 1 &&
                   written_by_latest(tracer, slot);
    return is_sole ? &tracer->code[tracer->size - 1] : NULL;
}

void note_put(Tracer *tracer, const Instruction *put) {
    Instruction *before = tracer->size > 1 ? &tracer->code[tracer->size - 2] : NULL;
    if (before && calls_reuser(before) && before->call->form->data && before->result == put->c &&
        before->result != put->a && before->result != put->b) {
        note_last_use(tracer, before, (LastUse){put->a, put->b});
    }
}

void store_top(Tracer *tracer, Variable *variable) {
    Value *slot = &variable->value;
    const Value *top = level(tracer, 1)->slot;
    if (top != slot && times_used(tracer, slot) > 0) {
        detach(tracer, slot);
    }
    bool may_write_there =
        is_temporary(tracer->vm->traces, top) && !written_by_latest(tracer, slot);
    Value **written = may_write_there ? written_by_latest(tracer, top) : NULL;
    if (written) {
        *written = slot;
        redirect(tracer, top, slot);
        Instruction *latest = &tracer->code[tracer->size - 1];
        if (calls_reuser(latest) && latest->call->operands[0] == slot) {
            note_last_use(tracer, latest, (LastUse){0});
        }
    } else if (top != slot) {
        emit_move(tracer, slot, top);
    }
    tracer->depth--;
}

static bool only_builds(const Instruction *instruction) {
    return instruction->opcode == OP_MAKE_LIST ||
           (instruction->opcode == OP_MAKE_MAP && instruction->expected) ||
           (instruction->opcode == OP_CALL && instruction->call->form->arity == 0 &&
            instruction->call->form->reach == REACH_ARGUMENTS && instruction->result);
}

void drop_levels(Tracer *tracer, size_t count) {
    tracer->depth -= count;
    while (tracer->size > 0 && !tracer->failed && only_builds(&tracer->code[tracer->size - 1])) {
        const Instruction *latest = &tracer->code[tracer->size - 1];
        const Value *built = latest->result;
        if (!is_temporary(tracer->vm->traces, built) || times_used(tracer, built) > 0) {
            break;
        }
        tracer->size--;
    }
}

void drop_and_release(Tracer *tracer) {
    const Value *slot = tracer->stack[--tracer->depth].slot;
    if (is_temporary(tracer->vm->traces, slot) && times_used(tracer, slot) == 0) {
        emit_move(tracer, (Value *)slot, keep_constant(tracer, NULL_VALUE));
    }
}

static bool is_sure_to_be_defined(Tracer *tracer, Variable *variable) {
    for (size_t i = tracer->size; i-- > 0 && tracer->code[i].opcode != OP_RESTORE;) {
        Instruction *earlier = &tracer->code[i];
        if (written_by(earlier, &variable->value) ||
            (earlier->opcode == OP_DEFINED && earlier->a == &variable->value)) {
            return true;
        }
    }
    bool defined = !is_absent(variable->value) && !variable->unstable;
    variable->assumed |= defined;
    return defined;
}

bool names_defined_variable(Tracer *tracer, Value name) {
    Variable *variable = is_string(name) ? vm_variable(tracer->vm, name) : NULL;
    return variable && is_sure_to_be_defined(tracer, variable);
}

// Each trace_ function below returns the step to go on from, or NULL to leave its own to vm/run.c.

// Calls a function now if its arguments are constants and its one result needs no owner.
static bool fold(Tracer *tracer, const Call *call) {
    const Form *form = call->form;
    Value args[MAX_ARITY];
    for (size_t i = 0; i < form->declared_arity; i++) {
        args[i] = *call->operands[i];
        bool fixed = i >= form->arity || level(tracer, form->arity - i)->constant;
        if (!fixed || !has_type(args[i], call->types[i]) || (type_of(args[i]) > TYPE_STRING)) {
            return false;
        }
    }
    Vm *vm = tracer->vm;
    size_t depth = vm_depth(vm);
    bool folded =
        form->results == 1 && form->body(vm, args, form) && type_of(vm->top[-1]) < TYPE_STRING;
    if (folded) {
        tracer->depth -= form->arity;
        push_constant(tracer, vm->top[-1]);
    }
    vm_drop(vm, vm_depth(vm) - depth);
    failure_clear(&vm->failure);
    return folded;
}

// Whether a form that is tried earlier could take arguments of these types.
static bool is_shadowed(const Form *form, const TypeSet *types) {
    for (const Form *earlier = form->function->forms; earlier != form; earlier = earlier->next) {
        bool overlaps = true;
        for (size_t i = 1; i <= MIN(form->arity, earlier->arity); i++) {
            overlaps &= (types[form->arity - i] & earlier->types[earlier->arity - i]) != 0;
        }
        if (overlaps) {
            return true;
        }
    }
    return false;
}

static void emit_call(Tracer *tracer, const Call *call) {
    const Form *form = call->form;
    Instruction *instruction =
        emit(tracer, OP_CALL + (form->declared_arity <= 3 ? form->declared_arity : 0));
    instruction->call = keep(tracer, call, sizeof *call);
    if (calls_reuser(instruction) && is_temporary(tracer->vm->traces, call->operands[0]) &&
        times_used(tracer, call->operands[0]) == 1) {
        note_last_use(tracer, instruction, (LastUse){0});
    }
    if (form->results == 1) {
        push_result(tracer, instruction, form->arity);
    } else {
        push_results(tracer, instruction, form->arity, form->results);
    }
}

Step *trace_form(Tracer *tracer, Step *step) {
    const Form *form = step->form;
    if (form->results > MOST_OPERANDS) {
        return NULL;
    }
    Call call = {.form = form};
    bool narrowed = is_shadowed(form, form->types);
    ensure_levels(tracer, form->arity);
    for (size_t i = 0; i < form->declared_arity; i++) {
        bool given = i < form->arity;
        call.operands[i] =
            given ? level(tracer, form->arity - i)->slot : keep_constant(tracer, ABSENT);
        call.types[i] = !given     ? TYPE_BIT(TYPE_ABSENT)
                        : narrowed ? TYPE_BIT(step->types[i])
                                   : form->types[i];
    }
    if (is_shadowed(form, call.types)) {
        return NULL;
    }
    if (form->reach != REACH_ARGUMENTS || !fold(tracer, &call)) {
        emit_call(tracer, &call);
    }
    return step + 1;
}

// For a bracket whose mark is on the stack, as it is after a loop or a call of a macro.
static Step *trace_close(Tracer *tracer, Step *step) {
    push_result(tracer, emit(tracer, OP_CLOSE), tracer->depth);
    return step + 1;
}

static Step *trace_call(Tracer *tracer, Step *step) {
    if (!step->form) {
        return NULL;
    }
    Step *next = trace_by_rule(tracer);
    if (!next && has_effect(step->form, EFFECT_CLOSES)) {
        return trace_close(tracer, step);
    }
    return next || step->form->reach != REACH_ARGUMENTS ? next : trace_form(tracer, step);
}

static Step *trace_branch(Tracer *tracer, Step *step) {
    ensure_levels(tracer, 1);
    const Operand *top = level(tracer, 1);
    if (top->constant) {
        if (!is_boolean(*top->slot)) {
            return NULL;
        }
        tracer->depth--;
        return top->slot->integer ? step + 1 : step_target(step);
    }
    bool expected = step->bias <= 0;
    Instruction *test = sole_maker_of(tracer, 1);
    if (test && test->opcode >= OP_COMPARE && test->opcode < OP_EXPECT_COMPARE) {
        test->opcode += OP_EXPECT_COMPARE - OP_COMPARE;
        test->result = NULL;
        test->expected = expected;
    } else {
        test = emit(tracer, OP_EXPECT_NOT);
        test->a = top->slot;
        test->expected = !expected;
    }
    tracer->depth--;
    test->otherwise = exit_to(tracer, expected ? step_target(step) : step + 1, 0);
    return expected ? step + 1 : step_target(step);
}

static Step *trace_loop_enter(Tracer *tracer, Step *step) {
    ensure_levels(tracer, step->operands);
    Instruction *enter = emit(tracer, OP_LOOP_ENTER);
    read_operands(tracer, enter, step->operands);
    tracer->depth -= step->operands;
    return step + 1;
}

static Step *trace_loop_next(Tracer *tracer, Step *step) {
    Opcode opcode = step->loop_kind == LOOP_LONGS                     ? OP_NEXT_LONG
                    : step->loop_kind == LOOP_FIRST_ITEMS             ? OP_NEXT_FIRST_ITEM
                    : step->loop_kind == LOOP_LIST && step->size == 1 ? OP_NEXT_ITEM
                    : step->loop_kind == LOOP_MAP && step->size == 2 && !tracer->attempts
                        ? OP_NEXT_ENTRY
                        : OP_NEXT;
    Instruction *next = emit(tracer, opcode);
    next->otherwise = exit_to(tracer, step_target(step), 0);
    size_t depth = tracer->depth + step->size; // without a counter that the loop does not give
    if (opcode == OP_NEXT_LONG || opcode == OP_NEXT_ITEM) {
        push_result(tracer, next, 0);
    } else {
        push_results(tracer, next, 0, opcode == OP_NEXT ? step->size : 2);
    }
    tracer->depth = depth;
    return step + 1;
}

static Step *trace_loop_gather(Tracer *tracer, Step *step) {
    ensure_levels(tracer, 1);
    emit(tracer, OP_GATHER)->a = level(tracer, 1)->slot;
    tracer->depth--;
    return step + 1;
}

static Step *trace_loop_leave(Tracer *tracer, Step *step) {
    Instruction *leave = emit_unguarded(tracer, OP_LOOP_LEAVE);
    if (step->gather) {
        push_result(tracer, leave, 0);
    }
    return step + 1;
}

static Step *trace_feed(Tracer *tracer, Step *step) {
    tracer->attempts = MOST_ATTEMPTS; // running out of records is not worth a trace
    if (step->kind == STEP_FEED_ROW) {
        const RowFeed *rows = &tracer->vm->feed->rows;
        Instruction *row = emit(tracer, OP_ROW);
        if (rows->width <= MOST_OPERANDS) {
            row->count = (uint8_t)rows->width;
            row->results = keep(tracer, rows->slots, rows->width * sizeof *rows->slots);
        }
        return step + 1;
    }
    push_results(tracer, emit(tracer, OP_RECORD), 0, 2);
    push_constant(tracer, boolean_value(false));
    return step + 1;
}

static void end_with(Tracer *tracer, Opcode opcode, Step *step) {
    emit_unguarded(tracer, opcode)->exit = exit_to(tracer, step, 0);
}

static bool is_inside(const Tracer *tracer, const Step *call) {
    size_t times = 0;
    for (size_t i = 0; i < tracer->call_count; i++) {
        times += tracer->calls[i] == call;
    }
    return times > 0;
}

// Goes on into a macro, behind a check that `slot` holds what it does now.
static Step *trace_into(Tracer *tracer, Step *step, const Value *slot, Value macro) {
    if (!is_macro(macro) || !macro.bundle->cache || !traces_pin(tracer->vm, macro)) {
        return NULL;
    }
    Instruction *enter = emit(tracer, OP_ENTER);
    enter->a = slot;
    enter->b = keep_constant(tracer, macro);
    enter->c = keep_constant(tracer, *slot);
    tracer->depth -= step->kind == STEP_EVAL;
    Step *first = ((Program *)macro.bundle->cache)->steps;
    if (tracer->call_count == MOST_INLINED || is_inside(tracer, step)) {
        end_with(tracer, OP_JUMP, first);
    } else {
        tracer->calls[tracer->call_count++] = step;
    }
    return first;
}

static Step *trace_run_macro(Tracer *tracer, Step *step) {
    const Variable *variable = vm_macro_variable(tracer->vm, step->operand);
    if (!variable) {
        return NULL;
    }
    const Value *slot = &variable->value;
    Value macro = is_absent(*slot) ? vm_loaded_macro(tracer->vm, variable->name) : *slot;
    return trace_into(tracer, step, slot, macro);
}

// What a temporary will hold cannot be told.
static Step *trace_eval(Tracer *tracer, Step *step) {
    const Value *slot = tracer->depth > 0 ? level(tracer, 1)->slot : NULL;
    return slot && !is_temporary(tracer->vm->traces, slot) ? trace_into(tracer, step, slot, *slot)
                                                           : NULL;
}

static Step *trace_return(Tracer *tracer, Step *step) {
    if (tracer->call_count == 0) {
        end_with(tracer, OP_RETURN, step);
        return step;
    }
    emit_unguarded(tracer, OP_LEAVE);
    return tracer->calls[--tracer->call_count] + 1;
}

static Step *trace_step(Tracer *tracer, Step *step) {
    Step *past = skip_needless_literals(tracer, step);
    if (past) {
        return past;
    }
    switch (step->kind) {
    case STEP_PUSH:
        if ((past = trace_end_of_row(tracer, step))) {
            return past;
        }
        push_constant(tracer, step->operand);
        break;
    case STEP_CALL:
        return trace_call(tracer, step);
    case STEP_LOAD:
        if (!is_sure_to_be_defined(tracer, step->variable)) {
            emit(tracer, OP_DEFINED)->a = &step->variable->value;
        }
        push_slot(tracer, &step->variable->value, false);
        break;
    case STEP_STORE:
        ensure_levels(tracer, 1);
        store_top(tracer, step->variable);
        break;
    case STEP_RUN:
        return trace_run_macro(tracer, step);
    case STEP_EVAL:
        return trace_eval(tracer, step);
    case STEP_JUMP:
        return step_target(step);
    case STEP_IF:
    case STEP_TEST:
    case STEP_CASE:
        return trace_branch(tracer, step);
    case STEP_LOOP_ENTER:
        return trace_loop_enter(tracer, step);
    case STEP_LOOP_NEXT:
        return step->runs > 0 ? trace_loop_next(tracer, step) : NULL;
    case STEP_LOOP_GATHER:
        return trace_loop_gather(tracer, step);
    case STEP_LOOP_LEAVE:
        return trace_loop_leave(tracer, step);
    case STEP_FEED:
    case STEP_FEED_ROW:
        return trace_feed(tracer, step);
    case STEP_RETURN:
        return trace_return(tracer, step);
    }
    return step + 1;
}

static bool has_ended(const Tracer *tracer) {
    return tracer->size > 0 && tracer->code[tracer->size - 1].opcode >= OP_JUMP;
}

static bool must_end_at(const Tracer *tracer, Step *step) {
    if (step->is_loop_head || tracer->size >= MOST_INSTRUCTIONS ||
        tracer->depth >= MOST_VIRTUAL_LEVELS) {
        return true;
    }
    return step->is_target && (step->copies == MOST_COPIES || (step->copies++, false));
}

// `arriving` is false if control is known to need this very step, not just to pass through it.
static Instruction *trace_from(Tracer *tracer, Step *step, bool arriving) {
    for (bool first = true; !has_ended(tracer) && !tracer->failed; first = false) {
        if ((arriving || !first) && must_end_at(tracer, step)) {
            end_with(tracer, OP_JUMP, step);
            break;
        }
        tracer->step = step;
        size_t size = tracer->size;
        Step *next = trace_step(tracer, step);
        if (!next && first) {
            return NULL;
        }
        if (!next) {
            // Popping was for nothing. Only a step that has never run may yet turn out traceable.
            if (tracer->size > size && tracer->code[size].opcode == OP_POP && !tracer->failed) {
                const Exit *before = tracer->code[size].exit;
                tracer->depth = before->depth;
                memcpy(tracer->stack, before->stack, before->depth * sizeof(Operand));
                tracer->size = size;
            }
            emit_unguarded(tracer, OP_EXIT)->exit =
                exit_to(tracer, step, step->runs > 0 ? MOST_ATTEMPTS : 0);
            break;
        }
        step->runs = MIN(step->runs, 1); // or it would soon get a trace of its own
        tracer->ops += step->ops;
        tracer->attempts = 0;
        step = next;
    }
    for (size_t i = 0; i < tracer->size; i++) {
        tracer->code[i].rest = (uint32_t)(tracer->size - 1 - i);
        trace_observe(&tracer->code[i]);
    }
    tracer->vm->traces->instruction_count += tracer->size;
    return tracer->failed ? NULL : keep(tracer, tracer->code, tracer->size * sizeof(Instruction));
}

static Tracer *tracer_new(Vm *vm) {
    if (!traces_pin(vm, vm->frame[-1].macro)) {
        return NULL;
    }
    Tracer *tracer =
        malloc(sizeof *tracer + (MOST_INSTRUCTIONS + MOST_FOR_ONE_STEP) * sizeof(Instruction));
    if (tracer) {
        *tracer = (Tracer){.vm = vm};
    }
    return tracer;
}

void trace_compile(Vm *vm, Step *step) {
    if (vm->traces && vm->traces->size > MOST_TRACE_BYTES) {
        traces_discard(vm);
    }
    SCRATCH Tracer *tracer = step->trace ? NULL : tracer_new(vm);
    if (tracer) {
        step->trace = trace_from(tracer, step, false);
    }
}

void trace_extend(Vm *vm, Exit *exit) {
    bool worthwhile = exit->attempts < MOST_ATTEMPTS && vm->traces->size <= MOST_TRACE_BYTES;
    SCRATCH Tracer *tracer = worthwhile ? tracer_new(vm) : NULL;
    if (!tracer) {
        return;
    }
    tracer->depth = exit->depth;
    tracer->call_count = exit->call_count;
    tracer->latest_key = exit->latest_key;
    tracer->ops = exit->ops;
    tracer->attempts = exit->attempts;
    memcpy(tracer->stack, exit->stack, exit->depth * sizeof(Operand));
    memcpy(tracer->calls, exit->calls, exit->call_count * sizeof(Step *));
    exit->trace = trace_from(tracer, exit->step, exit->attempts == 0);
}
