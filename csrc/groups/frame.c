#include "groups/frame.h"

// The values of a whole frame.
enum { WHOLE_CONTEXT, WHOLE_IMPORTS, WHOLE_STATE, WHOLE_SECTION, WHOLE_MODES, WHOLE_WIDTH };

typedef struct Modes {
    Limits limits;
    int64_t ops;
    JsonStyle json_style;
    bool refuses_definitions, info_mode;
} Modes;

void variable_set(Vm *vm, Variable *variable, Value value) {
    if (is_absent(value)) {
        vm_forget(vm, variable);
    } else {
        assign(&variable->value, value);
    }
}

// $.conf is left alone, as the host changes it.
static bool is_param(const Variable *variable) {
    return type_of(variable->value) > TYPE_STRING && !string_is(variable->name, ".conf");
}

// Whole frames

static bool save_whole(Vm *vm, Value *frame) {
    Modes modes;
    memset(&modes, 0, sizeof modes);
    modes.limits = vm->limits;
    modes.ops = vm->ops;
    modes.json_style = vm->json_style;
    modes.refuses_definitions = vm->refuses_definitions;
    modes.info_mode = vm->info_mode;
    frame[WHOLE_IMPORTS] = take(&vm->imports);
    frame[WHOLE_STATE] = take(&vm->state);
    frame[WHOLE_SECTION] = copy_if_view(vm->heap, share(vm->section));
    frame[WHOLE_MODES] = bytes_new(vm->heap, &modes, sizeof modes);
    return vm_save(vm, &frame[WHOLE_CONTEXT]) && !is_absent(frame[WHOLE_MODES]);
}

static bool restore_whole(Vm *vm, const Value *frame) {
    Modes modes;
    memcpy(&modes, frame[WHOLE_MODES].bytes, sizeof modes);
    vm->next_poll += modes.ops - vm->ops;
    vm->ops = modes.ops;
    vm->json_style = modes.json_style;
    vm->refuses_definitions = modes.refuses_definitions;
    vm->info_mode = modes.info_mode;
    if (memcmp(&vm->limits, &modes.limits, sizeof modes.limits) != 0) {
        vm->limits = modes.limits;
        vm_set_limit(vm, &vm->limits.ops, modes.limits.ops);
    }
    failure_clear(&vm->caught);
    assign(&vm->imports, share(frame[WHOLE_IMPORTS]));
    assign(&vm->state, share(frame[WHOLE_STATE]));
    assign(&vm->section, share(frame[WHOLE_SECTION]));
    return vm_restore(vm, frame[WHOLE_CONTEXT]);
}

static bool lay_out_whole(FrameLayout *layout) {
    Vm *vm = layout->vm;
    layout->is_whole = true;
    layout->may_claim = layout->lent.list->size > 0;
    layout->width = WHOLE_WIDTH;
    size_t position = 0;
    for (const Variable *variable; (variable = vm_next_variable(vm, &position));) {
        if (is_param(variable) && !is_lent(variable->value) &&
            !list_push(layout->copied.list, share(variable->name))) {
            return false;
        }
    }
    List *start = layout->start.list;
    if (!list_reserve(start, WHOLE_WIDTH)) {
        return false;
    }
    memset(start->items, 0, (start->size = WHOLE_WIDTH) * sizeof(Value));
    return save_whole(vm, start->items);
}

// Frames of variables

static bool lay_out_variables(FrameLayout *layout) {
    const VariableUse *use = &layout->use;
    VariableSet read = use->read[PART_BEGIN] | use->read[PART_EACH] | use->read[PART_END];
    VariableSet copied = use->changed;
    for (size_t i = 0; i < use->count; i++) {
        copied &= ~((VariableSet)is_lent(use->variables[i]->value) << i);
    }
    layout->may_claim = copied != use->changed;
    VariableSet carried =
        (read & (use->written | copied) & ~use->given) | (use->read[PART_END] & use->given);
    for (size_t i = 0; i < use->count; i++) {
        Variable *variable = use->variables[i];
        // Only `begin` runs while what it is sure to store is undefined.
        variable->unstable |=
            is_absent(variable->value) && (use->read[PART_BEGIN] & ~use->given) >> i & 1;
        if (!(carried >> i & 1)) {
            continue;
        }
        List *start = layout->start.list;
        if (!list_reserve(start, layout->width + 1) ||
            (copied >> i & 1 && !list_push(layout->copied.list, share(variable->name)))) {
            return false;
        }
        start->items[start->size++] = share(variable->value);
        layout->carried[layout->width++] = variable;
    }
    frame_drop(layout);
    return true;
}

static Value lend_params(Vm *vm) {
    OWNED Value lent = list_new(vm->heap, 0);
    size_t position = 0;
    for (const Variable *variable;
         !is_absent(lent) && (variable = vm_next_variable(vm, &position));) {
        if (is_param(variable) && is_lendable(variable->value) &&
            !lend(variable->value, lent.list)) {
            return ABSENT;
        }
    }
    return take(&lent);
}

bool frame_layout_init(FrameLayout *layout, Vm *vm, const Value *parts, Given given,
                       Value *reason) {
    layout->vm = vm;
    layout->start = list_new(vm->heap, 0);
    layout->copied = list_new(vm->heap, 0);
    layout->lent = lend_params(vm);
    if (is_absent(layout->lent) || is_absent(layout->start) || is_absent(layout->copied)) {
        return false;
    }
    if (parts && survey_variables(vm, parts, given.variables, given.count, &layout->use)) {
        *reason = NULL_VALUE;
        return lay_out_variables(layout);
    }
    if (parts && vm->failure.signal != SIGNAL_ERROR) {
        return false;
    }
    *reason = parts ? share(vm->failure.message)
                    : string_from(vm->heap, "its code may mean something else in each group");
    failure_clear(&vm->failure);
    return !is_absent(*reason) && lay_out_whole(layout);
}

void frame_layout_finalize(FrameLayout *layout) {
    release(take(&layout->start));
    release(take(&layout->copied));
    release(take(&layout->lent));
    release(take(&layout->numbers));
}

static bool is_among(const VariableUse *use, VariableSet set, const Variable *variable) {
    for (size_t i = 0; i < use->count; i++) {
        if (use->variables[i] == variable) {
            return set >> i & 1;
        }
    }
    return false;
}

bool part_may_read(const FrameLayout *layout, Part part, const Variable *variable) {
    return layout->is_whole || is_among(&layout->use, layout->use.read[part], variable);
}

bool script_may_store(const FrameLayout *layout, const Variable *variable) {
    return layout->is_whole || is_among(&layout->use, layout->use.written, variable);
}

static size_t place_of(const FrameLayout *layout, const Variable *variable) {
    size_t place = 0;
    while (place < layout->width && layout->carried[place] != variable) {
        place++;
    }
    return place;
}

bool frame_carries(const FrameLayout *layout, const Variable *variable) {
    return layout->is_whole || place_of(layout, variable) < layout->width;
}

bool frame_leave_out(FrameLayout *layout, const Variable *variable) {
    if (script_may_store(layout, variable) || !frame_carries(layout, variable)) {
        return false;
    }
    size_t place = place_of(layout, variable);
    release(list_remove(layout->start.list, place));
    memmove(&layout->carried[place], &layout->carried[place + 1],
            (--layout->width - place) * sizeof(Variable *));
    return true;
}

static bool copy_params(const FrameLayout *layout) {
    Vm *vm = layout->vm;
    const List *names = layout->copied.list;
    for (size_t i = 0; i < names->size; i++) {
        Variable *variable = vm_variable(vm, names->items[i]);
        if (!vm_store(vm, variable, value_copy(vm->heap, variable->value))) {
            return false;
        }
    }
    return true;
}

static void drop_claims(Vm *vm) {
    claims_suspend(vm->claims);
    release(take(&vm->claims));
}

bool frame_start(FrameLayout *layout) {
    drop_claims(layout->vm);
    const Value *start = layout->start.list->items;
    for (size_t i = 0; !layout->is_whole && i < layout->width; i++) {
        assign(&layout->carried[i]->value, share(start[i]));
    }
    return (!layout->is_whole || restore_whole(layout->vm, start)) && copy_params(layout);
}

bool frame_check(const FrameLayout *layout) {
    for (size_t i = 0; !layout->is_whole && i < layout->width; i++) {
        if (is_absent(layout->carried[i]->value)) {
            vm_forget(layout->vm, layout->carried[i]);
        }
    }
    return !layout->has_failed;
}

bool frame_load(FrameLayout *layout, Value *frame) {
    if (layout->may_claim) {
        if (!claims_resume(frame[layout->width])) {
            return false;
        }
        layout->vm->claims = take(&frame[layout->width]);
    }
    bool ok = !layout->is_whole || restore_whole(layout->vm, frame);
    for (size_t i = 0; i < layout->width; i++) {
        if (layout->is_whole) {
            release(take(&frame[i]));
        } else {
            variable_set(layout->vm, layout->carried[i], take(&frame[i]));
        }
    }
    return ok;
}

bool frame_save(FrameLayout *layout, Value *frame) {
    if (layout->may_claim) {
        claims_suspend(frame[layout->width] = take(&layout->vm->claims));
    }
    if (layout->is_whole) {
        return save_whole(layout->vm, frame);
    }
    for (size_t i = 0; i < layout->width; i++) {
        frame[i] = take(&layout->carried[i]->value);
    }
    return copy_out_views(layout->vm->heap, frame, layout->width);
}

void frame_drop(FrameLayout *layout) {
    drop_claims(layout->vm);
    for (size_t i = 0; !layout->is_whole && i < layout->width; i++) {
        release(take(&layout->carried[i]->value));
    }
}
