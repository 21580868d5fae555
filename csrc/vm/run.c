// Runs steps on the stack. This is the meaning of a program: optimised code does only the usual
// case of the usual steps, and comes back here for everything else.
#include "trace/dispatch.h"
#include "trace/optimiser.h"
#include "vm/call.h"
#include "vm/feed.h"
#include "vm/frame.h"

static bool grow_frames(Vm *vm) {
    size_t used = vm->frames ? (size_t)(vm->frame - vm->frames) : 0,
           most = (size_t)vm->limits.recursion;
    size_t scripts = vm->settings.as_server ? vm->evaluations : 0; // each is a level to a server
    if (used + scripts >= most) {
        return fail(vm, "would call macros more than %zu deep", most);
    }
    size_t capacity = MIN(2 * used + 8, most - scripts);
    Frame *frames = reallocate(vm->frames, capacity, sizeof(Frame));
    if (!frames) {
        return false;
    }
    vm->frames = frames;
    vm->frame = frames + used;
    vm->frames_end = frames + capacity;
    return true;
}

// The macro's first step, or NULL.
INLINE Step *enter(Vm *vm, Value macro, Step *call) {
    const Program *program = program_of(vm, macro);
    if (!program || (UNLIKELY(vm->frame >= vm->frames_end) && !grow_frames(vm))) {
        return NULL;
    }
    frame_push(vm, macro, call);
    return program->steps;
}

void vm_set_section(Vm *vm, Value name) {
    Frame *past = vm->frame;
    while (past != vm->frames && past[-1].macro.bundle->kind == &TRANSPARENT_MACRO) {
        past--;
    }
    if (past != vm->frames && is_absent(past[-1].section)) {
        past[-1].section = take(&vm->section);
    }
    assign(&vm->section, name);
}

static bool call(Vm *vm, Step *step) {
    if (is_definition(step->operand)) {
        return vm_apply(vm, step->operand);
    }
    const Form *form = function_select(vm, step->operand.function);
    if (!step->form) {
        vm_poll_next(vm);
    }
    if (form) {
        step->form = form;
        for (size_t i = 0; i < form->arity; i++) {
            step->types[i] = (uint8_t)type_of(*(vm->top - form->arity + i));
        }
        step->size = form->arity > 0 && is_list(vm->top[-1]) ? vm->top[-1].list->size : 0;
    }
    return function_call(vm, step->operand.function, form);
}

// Hands a construct to its function, as if it had not been compiled.
static bool call_construct(Vm *vm, const Step *step) {
    const Value *function = macro_statements(step->macro)->items + step->statement;
    for (const Value *literal = function - step->literals; literal < function; literal++) {
        if (!push(vm, share(*literal))) {
            return false;
        }
    }
    return vm_apply(vm, *function);
}

// The functions from here to `perform` return the next step, or NULL if they fail.

static Step *branch(Vm *vm, Step *step) {
    bool truth;
    if (step->kind == STEP_IF && (vm_depth(vm) == 0 || !is_boolean(vm->top[-1]))) {
        return call_construct(vm, step) ? step_at(step, step->after) : NULL;
    }
    if (step->kind == STEP_CASE) {
        OWNED Value result = pop(vm);
        if (is_absent(result)) {
            return NULL;
        }
        truth = is_boolean(result) && result.integer;
    } else if (!vm_pop_condition(vm, &truth)) {
        return NULL;
    }
    step->bias += truth ? -1 : 1;
    return truth ? step + 1 : step_target(step);
}

static Step *enter_loop(Vm *vm, Step *step) {
    size_t count = step->operands;
    if (vm_depth(vm) < count || !step_accepts_loop(step, vm->top - count)) {
        return call_construct(vm, step) ? step_at(step, step->after) : NULL;
    }
    bool ok = step_enter_loop(vm, step, vm->top - count);
    vm_drop(vm, count);
    return ok ? step + 1 : NULL;
}

static bool leave_loop(Vm *vm, const Step *step) {
    Value gathered = take(&vm->loop->gathered);
    loop_leave(vm);
    return !step->gather || push(vm, gathered);
}

static Step *turn_loop(Vm *vm, Step *step) {
    step->loop_kind = vm->loop->kind;
    step->size = vm->loop->width;
    Turn turn = loop_push_turn(vm);
    return turn == TURN_TAKEN ? step + 1 : turn == TURN_NONE_LEFT ? step_target(step) : NULL;
}

static Step *feed(Vm *vm, Step *step) {
    if (!feed_emit_stack(vm)) {
        return NULL;
    }
    if (step->kind == STEP_FEED_ROW) {
        return feed_next_row(vm->feed) ? step + 1 : step_target(step);
    }
    if (!feed_has_next(vm->feed)) {
        return step_target(step);
    }
    const Record *record = vm->feed->next++;
    bool ok =
        push(vm, share(record->key)) && push(vm, share(record->value)) && push_boolean(vm, false);
    return ok ? step + 1 : NULL;
}

static Step *run_macro(Vm *vm, Step *step) {
    OWNED Value macro = vm_find_macro(vm, step->operand);
    return is_absent(macro) ? NULL : enter(vm, macro, step);
}

static Step *evaluate(Vm *vm, Step *step) {
    if (vm_depth(vm) == 0 || !is_macro(vm->top[-1])) {
        return call(vm, step) ? step + 1 : NULL;
    }
    OWNED Value macro = pop(vm);
    return enter(vm, macro, step);
}

INLINE Step *perform(Vm *vm, Step *step) {
    bool ok = true;
    switch (step->kind) {
    case STEP_PUSH:
        ok = push(vm, share(step->operand));
        break;
    case STEP_CALL:
        ok = call(vm, step);
        break;
    case STEP_LOAD:
        ok = vm_load(vm, step->variable);
        break;
    case STEP_STORE:
        ok = vm_store(vm, step->variable, pop(vm));
        break;
    case STEP_RUN:
        return run_macro(vm, step);
    case STEP_EVAL:
        return evaluate(vm, step);
    case STEP_JUMP:
        return step_target(step);
    case STEP_IF:
    case STEP_TEST:
    case STEP_CASE:
        return branch(vm, step);
    case STEP_LOOP_ENTER:
        return enter_loop(vm, step);
    case STEP_LOOP_NEXT:
        return turn_loop(vm, step);
    case STEP_LOOP_GATHER:
        ok = loop_gather(vm);
        break;
    case STEP_LOOP_LEAVE:
        ok = leave_loop(vm, step);
        break;
    case STEP_FEED:
    case STEP_FEED_ROW:
        return feed(vm, step);
    case STEP_RETURN: // ends a frame, which is for `run` to do
        break;
    }
    return ok ? step + 1 : NULL;
}

static void note_place(Vm *vm, Value macro, uint32_t statement) {
    const Value *fields = macro.bundle->fields;
    const List *statements = macro_statements(macro);
    if (statement >= statements->size) {
        return;
    }
    if (is_builtin(statements->items[statement])) {
        function_blame(vm, statements->items[statement].function, NULL, 0);
    }
    if (is_bytes(fields[MACRO_OFFSETS])) {
        vm_note_place(vm, fields[MACRO_SOURCE], macro_offset(macro, statement));
    }
}

// Leaves one scope. True if the pending failure ends there, with the step to go on from.
static bool leave_scope(Vm *vm, const Scope *scope, uint32_t *resume) {
    Signal signal = vm->failure.signal;
    *resume =
        scope->kind == SCOPE_LOOP_BODY && signal == SIGNAL_CONTINUE ? scope->again : scope->end;
    switch (scope->kind) {
    case SCOPE_MACRO:
        return signal == SIGNAL_RETURN && --vm->failure.levels <= 0;
    case SCOPE_LOOP:
        loop_leave(vm);
        return false;
    case SCOPE_LOOP_BODY:
        return signal == SIGNAL_BREAK || signal == SIGNAL_CONTINUE;
    case SCOPE_PLAIN:
        return false;
    case SCOPE_TRY:
        return vm_catch(vm);
    case SCOPE_CATCH:
        vm_call_during_failure(vm, scope->finally);
        return false;
    case SCOPE_RECORD:
        return signal_stops(signal);
    }
    return false;
}

// The step at which the pending failure ends, or NULL if it goes on to the C caller.
COLD static Step *unwind(Vm *vm, Step *step) {
    for (; step; step = frame_pop(vm)) {
        note_place(vm, step->macro, step->statement);
        for (const Scope *scope = step->scope; scope; scope = scope->outer) {
            uint32_t resume;
            if (leave_scope(vm, scope, &resume)) {
                failure_clear(&vm->failure);
                return step_at(step, resume);
            }
            if (is_macro(scope->caller)) {
                note_place(vm, scope->caller, scope->statement);
            }
        }
    }
    return NULL;
}

COLD static bool observe(Vm *vm, const Step *step, bool ok) {
    const Value *fields = step->macro.bundle->fields;
    size_t offset =
        is_bytes(fields[MACRO_OFFSETS]) ? macro_offset(step->macro, step->statement) : 0;
    return vm->settings.observe(vm, fields[MACRO_SOURCE], offset, ok);
}

// As `unwind`, for a step that has not been performed.
COLD static Step *stop_before(Vm *vm, Step *step) {
    if (step->kind == STEP_LOOP_LEAVE) { // it lies outside the loop's scope
        loop_leave(vm);
    }
    return unwind(vm, step);
}

// Performs a step, and gives the one to go on from, or NULL as `unwind` does.
INLINE Step *advance(Vm *vm, Step *step) {
    Step *next = perform(vm, step);
    if (UNLIKELY(vm->settings.observe) && !observe(vm, step, next) && next) {
        return stop_before(vm, next);
    }
    return next ? next : unwind(vm, step);
}

static bool run(Vm *vm, Step *step) {
    while (step) {
        bool ok = !step->trace || trace_run(vm, &step);
        if (UNLIKELY(vm->held > 0)) {
            ok &= feed_unhold(vm);
        }
        if (!step) {
            return ok;
        }
        if (ok && ++step->runs == vm->settings.hot && step->runs > 0) {
            trace_compile(vm, step);
        }
        vm->ops += step->ops;
        ok = ok && (vm->ops < vm->next_poll || vm_poll(vm));
        if (ok && step->kind == STEP_RETURN) {
            if (!(step = frame_pop(vm))) {
                return true;
            }
            step++;
        } else {
            step = ok ? advance(vm, step) : stop_before(vm, step);
        }
    }
    return false;
}

bool vm_call(Vm *vm, Value macro) {
    assert(!vm->leaf && "it must be a MACRO_RUNNING_FUNCTION");
    if (UNLIKELY(vm->reentries >= MAX_REENTRY_DEPTH)) {
        return fail(vm, "would run macros through functions more than %d deep", MAX_REENTRY_DEPTH);
    }
    vm->ops += !vm->settings.as_server;             // which counts a call once, as STEP_RETURN does
    if (vm->ops >= vm->next_poll && !vm_poll(vm)) { // a trace with no loop in it never polls
        return false;
    }
    vm->reentries++;
    bool ok = run(vm, enter(vm, macro, NULL));
    vm->reentries--;
    return ok;
}
