#include "state/memory.h"

#include "shuffle/pack.h"
#include "value/children.h"
#include "value/lending.h"

// What stands in place of a name, for all but variables and registers. Saved state holds these
// numbers, so none may ever change its meaning.
enum {
    SAVED_FORGOTTEN = -1,
    SAVED_DEFINITIONS = -2,
    SAVED_IMPORTS = -3,
    SAVED_SETTING = -4, // a LIST of a key of vm_state and its value
    SAVED_SWITCHES = -5,
    SAVED_LIMITS = -6,
};
enum { SWITCH_COUNT = 4, LIMIT_COUNT = 9 };

#define SWITCHES_OF(vm)                                                                            \
    {&(vm)->json_style.quotes_nan, &(vm)->json_style.pretty, &(vm)->refuses_definitions,           \
     &(vm)->info_mode}
#define LIMITS_OF(limits)                                                                          \
    {&(limits).ops,                                                                                \
     &(limits).depth,                                                                              \
     &(limits).recursion,                                                                          \
     &(limits).symbols,                                                                            \
     &(limits).loop_milliseconds,                                                                  \
     &(limits).buckets,                                                                            \
     &(limits).series,                                                                             \
     &(limits).json_size,                                                                          \
     &(limits).cells}

static bool is_whole(const Memory *memory) { return !memory->layout || memory->layout->is_whole; }

// The host sets it for each run.
static bool is_conf(const Variable *variable) {
    return is_string(variable->name) && string_is(variable->name, ".conf");
}

// A container's bytes also show whether anything else has come to share a part of it. NULL for
// one that cannot be packed, which therefore is never saved.
static Value sign_of(Vm *vm, Value value) {
    if (type_of(value) <= TYPE_STRING) {
        return share(value);
    }
    OWNED_BUFFER Buffer bytes = {0};
    OWNED_PACKER Packer packer = {.vm = vm, .out = &bytes};
    if (pack(&packer, value)) {
        return buffer_bytes(vm->heap, &bytes);
    }
    if (!is_packing_refused(vm)) {
        return ABSENT;
    }
    failure_clear(&vm->failure);
    return NULL_VALUE;
}

static bool note_owner(Map *owners, Value value, Value name) {
    if (!is_container(value) || map_find(owners, long_value(value.integer))) {
        return true;
    }
    Children children = children_of(value.object);
    bool ok = map_put(owners, long_value(value.integer), share(name));
    for (size_t i = 0; ok && i < children.count; i++) {
        ok = note_owner(owners, children.values[i], name);
    }
    return ok;
}

static bool note_param(const Memory *memory, const Variable *variable, bool has_groups) {
    Value name = variable->name, value = variable->value;
    bool will_be_lent = has_groups && is_container(value) && is_lendable(value);
    return (!will_be_lent || note_owner(memory->owners.map, value, name)) &&
           map_put(memory->params.map, share(name),
                   will_be_lent ? share(value) : sign_of(memory->vm, value));
}

bool memory_init(Memory *memory, Vm *vm, bool has_groups) {
    *memory = (Memory){.vm = vm, .params = map_new(vm->heap, 0), .owners = map_new(vm->heap, 0)};
    bool ok = !is_absent(memory->params) && !is_absent(memory->owners);
    size_t position = 0;
    for (const Variable *variable; ok && (variable = vm_next_variable(vm, &position));) {
        ok = is_absent(variable->value) || is_conf(variable) ||
             note_param(memory, variable, has_groups);
    }
    return ok;
}

void memory_finalize(Memory *memory) {
    release(take(&memory->params));
    release(take(&memory->owners));
}

bool memory_use_frames(Memory *memory, FrameLayout *layout) {
    memory->layout = layout;
    for (size_t i = 0; !layout->is_whole && i < layout->use.count; i++) {
        Variable *variable = layout->use.variables[i];
        if (layout->use.changed >> i & 1 && is_lent(variable->value)) {
            if (!list_push(layout->start.list, take(&variable->value))) {
                return false;
            }
            layout->carried[layout->width++] = variable;
        }
    }
    return true;
}

// Saving

static bool is_same_sign(Value a, Value b) {
    if (type_of(a) != type_of(b)) {
        return false;
    }
    return is_string(a) || is_bytes(a) ? text_equal(text_of(a), text_of(b))
                                       : is_null(a) || a.integer == b.integer;
}

static bool pack_variable(Packer *packer, const Variable *variable) {
    Value name = variable->name;
    if (LIKELY(pack(packer, name) && pack(packer, variable->value))) {
        return true;
    }
    OWNED_BUFFER Buffer subject = {0};
    if (is_string(name)) {
        buffer_printf(&subject, "the variable $%.*s", SHOWN(name));
    } else {
        buffer_printf(&subject, "the register %" PRId64, name.integer);
    }
    buffer_add_byte(&subject, 0);
    return !subject.failed && blame_for_refusal(packer->vm, subject.bytes);
}

// One that still holds a lent param is left for save_lent.
static bool save_variable(const Memory *memory, Packer *packer, const Variable *variable) {
    const Value *first = map_find(memory->params.map, variable->name);
    if (is_conf(variable) || is_absent(variable->value)) {
        return !first ||
               (pack(packer, long_value(SAVED_FORGOTTEN)) && pack(packer, variable->name));
    }
    if (!first) {
        return pack_variable(packer, variable);
    }
    OWNED Value sign =
        is_container(*first) ? share(variable->value) : sign_of(memory->vm, variable->value);
    return !is_absent(sign) && (is_same_sign(*first, sign) || pack_variable(packer, variable));
}

static bool note_touched(const Memory *memory, Map *names, int64_t address) {
    const Value *name = map_find(memory->owners.map, long_value(address));
    return !name || set_add(names, share(*name));
}

// The lent params that the group has changed, or that share a part with what has been packed.
static bool save_lent(const Memory *memory, Packer *packer) {
    Vm *vm = memory->vm;
    if (memory->owners.map->size == 0) {
        return true;
    }
    OWNED Value names = set_new(vm->heap, 0);
    bool ok = !is_absent(names);
    for (size_t i = 0; ok && !is_absent(vm->claims) && i < vm->claims.list->size; i += 2) {
        ok = note_touched(memory, names.map, vm->claims.list->items[i].integer);
    }
    for (size_t seen = 0, saved = 0; ok; saved++) {
        for (; ok && is_map(packer->seen) && seen < packer->seen.map->size; seen++) {
            ok = note_touched(memory, names.map, packer->seen.map->entries[seen].key.integer);
        }
        if (!ok || saved == names.map->size) {
            break;
        }
        Value name = names.map->entries[saved].key;
        const Variable *variable = vm_variable(vm, name);
        ok = variable && (!frame_carries(memory->layout, variable) ||
                          !is_same_sign(*map_find(memory->params.map, name), variable->value) ||
                          pack_variable(packer, variable));
    }
    return ok;
}

static bool save_map(Packer *packer, int what, Value map) {
    return !is_map(map) || (pack(packer, long_value(what)) && pack(packer, map));
}

static bool save_list(Packer *packer, int what, const Value *items, size_t count) {
    OWNED Value list = list_of(packer->vm->heap, items, count);
    return !is_absent(list) && pack(packer, long_value(what)) && pack(packer, list);
}

static bool save_settings(Packer *packer) {
    Vm *vm = packer->vm;
    bool ok = true;
    if (is_map(vm->state)) {
        FOR_ENTRIES (entry, vm->state.map) {
            // A reader keeps its lists there, only to use them again.
            ok = ok && (string_is(entry->key, "rows of a table") ||
                        save_list(packer, SAVED_SETTING, (Value[]){entry->key, entry->value}, 2));
        }
    }
    const bool *switches[SWITCH_COUNT] = SWITCHES_OF(vm);
    const int64_t *limits[LIMIT_COUNT] = LIMITS_OF(vm->limits);
    Value items[LIMIT_COUNT];
    for (size_t i = 0; i < SWITCH_COUNT; i++) {
        items[i] = boolean_value(*switches[i]);
    }
    ok = ok && save_list(packer, SAVED_SWITCHES, items, SWITCH_COUNT);
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        items[i] = long_value(*limits[i]);
    }
    return ok && save_list(packer, SAVED_LIMITS, items, LIMIT_COUNT);
}

bool memory_save(const Memory *memory, Buffer *out) {
    Vm *vm = memory->vm;
    OWNED_PACKER Packer packer = {.vm = vm, .out = out};
    bool ok = true;
    if (!is_whole(memory)) {
        for (size_t i = 0; ok && i < memory->layout->width; i++) {
            ok = save_variable(memory, &packer, memory->layout->carried[i]);
        }
        return ok && save_lent(memory, &packer);
    }
    size_t position = 0;
    for (const Variable *variable; ok && (variable = vm_next_variable(vm, &position));) {
        ok = save_variable(memory, &packer, variable);
    }
    for (size_t i = 0; ok && i < vm->registers_used; i++) {
        ok = is_null(vm->registers[i].value) || save_variable(memory, &packer, &vm->registers[i]);
    }
    return ok &&
           ((save_map(&packer, SAVED_DEFINITIONS, vm->definitions) &&
             save_map(&packer, SAVED_IMPORTS, vm->imports) && save_settings(&packer)) ||
            blame_for_refusal(vm, "a definition or a setting")) &&
           save_lent(memory, &packer);
}

// Restoring

static bool refuse(Vm *vm) {
    return fail(vm, "the saved variables are damaged") || vm_classify(vm, "damaged", NULL_VALUE);
}

// A variable that this script does not carry must stay out of the interpreter, as every group
// would see it.
static bool restore_variable(const Memory *memory, Value name, Value value) {
    Variable *variable = vm_variable(memory->vm, name);
    if (variable && (is_whole(memory) || frame_carries(memory->layout, variable))) {
        variable_set(memory->vm, variable, share(value));
    }
    return variable != NULL;
}

static bool has_items(Value list, size_t count) {
    return is_list(list) && list.list->size == count;
}

static bool restore_setting(Vm *vm, int64_t what, Value value) {
    if ((what == SAVED_DEFINITIONS || what == SAVED_IMPORTS) && is_map(value)) {
        assign(what == SAVED_IMPORTS ? &vm->imports : &vm->definitions, share(value));
    } else if (what == SAVED_SETTING && has_items(value, 2)) {
        return (is_map(vm->state) || !is_absent(vm->state = map_new(vm->heap, 1))) &&
               map_put(vm->state.map, share(value.list->items[0]), share(value.list->items[1]));
    } else if (what == SAVED_SWITCHES && has_items(value, SWITCH_COUNT)) {
        bool *switches[SWITCH_COUNT] = SWITCHES_OF(vm);
        for (size_t i = 0; i < SWITCH_COUNT; i++) {
            *switches[i] = value.list->items[i].integer != 0;
        }
    } else if (what == SAVED_LIMITS && has_items(value, LIMIT_COUNT)) {
        int64_t *limits[LIMIT_COUNT] = LIMITS_OF(vm->limits);
        for (size_t i = 0; i < LIMIT_COUNT; i++) {
            if (*limits[i] != value.list->items[i].integer) {
                vm_set_limit(vm, limits[i], value.list->items[i].integer);
            }
        }
    } else {
        return refuse(vm);
    }
    return true;
}

bool memory_restore(const Memory *memory, Text bytes) {
    Vm *vm = memory->vm;
    OWNED_UNPACKER Unpacker unpacker = {.vm = vm, .reader = reader_over(bytes)};
    bool ok = true;
    while (ok && unpacker.reader.at < unpacker.reader.end) {
        OWNED Value name = unpack(&unpacker);
        OWNED Value value = is_absent(name) ? ABSENT : unpack(&unpacker);
        if (is_absent(value)) {
            ok = false;
        } else if (!is_long(name) || name.integer >= 0) {
            ok = restore_variable(memory, name, value);
        } else if (name.integer == SAVED_FORGOTTEN) {
            ok = restore_variable(memory, value, ABSENT);
        } else if (is_whole(memory)) {
            ok = restore_setting(vm, name.integer, value);
        }
    }
    return ok;
}
