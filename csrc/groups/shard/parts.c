#include "groups/shard/parts.h"

#include "groups/shard/output.h"

static Value wire(const Shard *shard, Part part, Value macro) {
    const GroupScript *script = &shard->script;
    Heap *heap = shard->vm->heap;
    if (script->adds && part == PART_EACH && !is_absent(macro)) {
        return wire_adds(heap, macro, script->adds);
    }
    if (!script->is_classic || is_absent(macro)) {
        return share(macro);
    }
    const Value *names = script->names.cells.list->items;
    Value load = load_function(), eval = function_named("EVAL");
    return part == PART_END ? macro_of(heap, (Value[]){boolean_value(true), macro, eval}, 3)
                            : macro_of(heap,
                                       (Value[]){names[0], load, names[1], load,
                                                 boolean_value(false), macro, eval},
                                       7);
}

bool wire_shared_macros(Shard *shard) {
    Heap *heap = shard->vm->heap;
    shard->each = wire(shard, PART_EACH, shard->script.parts[PART_EACH]);
    shard->end = wire(shard, PART_END, shard->script.parts[PART_END]);
    return !is_absent(shard->each) && !is_absent(shard->end) &&
           !is_absent(shard->loop = row_loop_new(heap, shard->each));
}

bool shard_park(Shard *shard) {
    Group *group = shard->current;
    shard->current = NULL;
    if (group && shard->has_own_macros) {
        group->frame[frame_size(&shard->layout)] = take(&shard->each);
        group->frame[frame_size(&shard->layout) + 1] = take(&shard->end);
    }
    return !group || frame_save(&shard->layout, group->frame);
}

bool shard_enter(Shard *shard, Group *group) {
    if (group == shard->current) {
        return frame_check(&shard->layout);
    }
    if (!shard_park(shard)) {
        return false;
    }
    if (!group->has_begun) {
        return frame_start(&shard->layout);
    }
    shard->current = group;
    if (shard->has_own_macros) {
        assign(&shard->each, take(&group->frame[frame_size(&shard->layout)]));
        assign(&shard->end, take(&group->frame[frame_size(&shard->layout) + 1]));
    }
    return frame_load(&shard->layout, group->frame);
}

bool call_part(const Shard *shard, Value part) {
    Vm *vm = shard->vm;
    bool ok =
        is_macro(part) ? vm_call(vm, part) : vm_eval(vm, part.list->items[1], part.list->items[0]);
    bool is_rowless = shard->feed.row && shard->culprit.part != PART_EACH;
    return (ok || vm_catch_stop(vm)) && (!is_rowless || push(vm, END_OF_PART)) &&
           feed_emit_stack(vm);
}

static Value own_macro(const Shard *shard, Part part) {
    Vm *vm = shard->vm;
    Value given = shard->script.parts[part];
    OWNED Value macro = is_macro(given)
                            ? value_copy(vm->heap, given)
                            : vm_read_macro(vm, given.list->items[1], given.list->items[0]);
    return wire(shard, part, macro);
}

static bool take_own_macros(Shard *shard) {
    assign(&shard->each, own_macro(shard, PART_EACH));
    if (is_absent(shard->each)) {
        return false;
    }
    // A script that is called for both shares what its code holds.
    const List *wired = macro_statements(shard->each);
    assign(&shard->end, shard->script.is_classic
                            ? wire(shard, PART_END, wired->items[wired->size - 2])
                            : own_macro(shard, PART_END));
    return !is_absent(shard->end);
}

bool shard_adopt(Shard *shard, Group *group) {
    if (shard->has_own_macros && !take_own_macros(shard)) {
        return false;
    }
    group->has_begun = true;
    shard->current = group;
    return frame_check(&shard->layout);
}

bool begin_group(Shard *shard, Group *group) {
    shard->culprit.part = PART_BEGIN;
    if (!call_part(shard, shard->script.parts[PART_BEGIN]) || !shard_adopt(shard, group)) {
        frame_drop(&shard->layout);
        return false;
    }
    return true;
}

bool end_group(Shard *shard, Group *group) {
    if (!group->has_begun) {
        return true;
    }
    shard->position = ENDS | group->first;
    shard->culprit = (Culprit){PART_END, NO_ROW, group};
    bool ok = shard_enter(shard, group) &&
              (shard->position >= shard->horizon ||
               (bind_key(&shard->bindings, &group->key) && call_part(shard, shard->end)));
    frame_drop(&shard->layout);
    shard->current = NULL;
    group->has_begun = false;
    return ok && note_output(shard);
}
