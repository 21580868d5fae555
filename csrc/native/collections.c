// Templates for lists and maps.
#include "native/templates.h"
#include "trace/look_ups.h"

static const Header UNCHANGEABLE = {.frozen = true, .lent = true};

// Lists

static Place size_of_list(Assembler *as, const Value *slot) {
    move(as, R2, word_of(as, slot));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, List, size));
    return R1;
}

// As container_new and list_new.
static void make_list(Assembler *as, const Instruction *in) {
    size_t size = sizeof(Header) + list_size_in_place(in->count);
    new_object(as, TYPE_LIST, NUMBER(heap_size_class(as->vm->heap, size)));
    compute(as, SLJIT_ADD, R2, R2, NUMBER(offsetof(Heap, young)));
    move(as, R1, FIELD(R2, Ring, previous));
    move(as, FIELD(CURSOR, Ring, next), R2);
    move(as, FIELD(CURSOR, Ring, previous), R1);
    move(as, FIELD(R1, Ring, next), CURSOR);
    move(as, FIELD(R2, Ring, previous), CURSOR);
    compute(as, SLJIT_ADD, FIELD(CURSOR, List, items), CURSOR, NUMBER(offsetof(List, in_place)));
    move_as(as, SLJIT_MOV_U32, FIELD(CURSOR, List, size), NUMBER(in->count));
    move_as(as, SLJIT_MOV_U32, FIELD(CURSOR, List, capacity), NUMBER(in->count));
    for (size_t i = 0; i < in->count; i++) {
        copy_slot(as, FIELD(CURSOR, List, in_place[i]), in->operands[i], SHARED);
    }
    set_parts(as, in->result, TYPE_LIST, NUMBER(TYPE_LIST | TAG_COUNTED), CURSOR);
}

// As may_refill.
static void refill_list(Assembler *as, const Instruction *in) {
    const Header unfit = {.frozen = true, .lent = true, .old = true};
    leave_to_handler(as, jump_if(as, place_of(as, in->result), SLJIT_NOT_EQUAL,
                                 NUMBER(TYPE_LIST | TAG_COUNTED)));
    move(as, CURSOR, word_of(as, in->result));
    move_as(as, SLJIT_MOV_U32, R1, AT(CURSOR, offsetof(Header, references) - sizeof(Header)));
    leave_to_handler(as, jump_if(as, R1, SLJIT_NOT_EQUAL, NUMBER(1)));
    leave_to_handler(as, jump_if_flagged(as, CURSOR, unfit));
    leave_to_handler(as,
                     jump_if(as, size_of_list(as, in->result), SLJIT_NOT_EQUAL, NUMBER(in->count)));
    move(as, CURSOR, FIELD(CURSOR, List, items));
    facts_learn(&as->facts, in->result, TYPE_LIST);
    as->facts.list.slot = NULL;
    for (size_t i = 0; i < in->count; i++) {
        assign_slot(as, AT(CURSOR, i * sizeof(Value)), in->operands[i]);
    }
}

bool write_make_list(Assembler *as, const Instruction *in) {
    bool refills = __builtin_popcount(in->refills) > 4;
    if (in->count > MOST_ITEMS_IN_PLACE || (!refills && as->vm->heap->pooled_limit == 0)) {
        return false;
    }
    for (size_t i = 0; i < in->count; i++) {
        miss_if_mark(as, in->operands[i]);
    }
    (refills ? refill_list : make_list)(as, in);
    return true;
}

bool write_list_size(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_LIST)) {
        return false;
    }
    set_word(as, in->result, TYPE_LONG, size_of_list(as, in->a));
    return true;
}

static bool open_list(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_LIST) || !bet_on(as, in->b, ROLE_B, TYPE_LONG)) {
        return false;
    }
    if (as->facts.list.slot != in->a) {
        move(as, R2, word_of(as, in->a));
        move(as, ITEMS, FIELD(R2, List, items));
        as->facts.list = (OpenList){.slot = in->a, .type = UNKNOWN};
    }
    return true;
}

static bool is_fixed(Place index) { return index.mode == SLJIT_IMM && index.value >= 0; }

// The greatest constant index that the trace goes on to use in this list, while it only does sums.
static int64_t last_fixed_index(const Assembler *as, const Instruction *in) {
    const Value *list = in->a;
    int64_t last = 0;
    for (;; in++) {
        bool has_index = in->opcode == OP_LIST_GET || in->opcode == OP_LIST_SET;
        if (has_index && in->a == list && is_constant(as->vm->traces, in->b) && is_long(*in->b)) {
            last = MAX(last, in->b->integer);
        }
        if (in->result == list ||
            !(has_index || (in->opcode >= OP_ADD && in->opcode <= OP_AS_DOUBLE))) {
            break;
        }
    }
    return last;
}

// Of the open list. Only a constant may count from the end.
static Place find_item(Assembler *as, Place index) {
    OpenList *list = &as->facts.list;
    if (is_fixed(index)) {
        if (index.value >= list->size) {
            int64_t last = last_fixed_index(as, as->in);
            miss_if(as, size_of_list(as, list->slot), SLJIT_LESS_EQUAL, NUMBER(last));
            list->size = last + 1;
        }
        return AT(ITEMS, index.value * sizeof(Value));
    }
    Place size = size_of_list(as, list->slot);
    compute(as, SLJIT_ADD, R0, index, index.mode == SLJIT_IMM ? size : NUMBER(0));
    miss_if(as, size, SLJIT_LESS_EQUAL, R0);
    compute(as, SLJIT_SHL, R0, R0, NUMBER(__builtin_ctz(sizeof(Value))));
    compute(as, SLJIT_ADD, R0, R0, ITEMS);
    return AT(R0, 0);
}

bool write_list_get(Assembler *as, const Instruction *in) {
    if (!open_list(as, in)) {
        return false;
    }
    Place index = word_of(as, in->b), item = find_item(as, index);
    Type type = bet_on_result(as, item);
    if (is_fixed(index)) {
        as->facts.list.index = index.value;
        as->facts.list.type = type;
    }
    set_value(as, in->result, item, type, SHARED);
    return true;
}

// If the list's own slot is among the results, it is written last.
bool write_unpack(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_LIST)) {
        return false;
    }
    miss_if(as, size_of_list(as, in->a), SLJIT_NOT_EQUAL, NUMBER(in->count));
    move(as, CURSOR, FIELD(R2, List, items));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < in->count; i++) {
            if ((in->results[i] == in->a) == pass) {
                set_value(as, in->results[i], AT(CURSOR, i * sizeof(Value)), UNKNOWN, SHARED);
            }
        }
    }
    return true;
}

static void require_mutable(Assembler *as, OpenList *list) {
    if (!list->may_change) {
        detour(as, DETOUR_MISS, jump_if_flagged(as, word_of(as, list->slot), UNCHANGEABLE));
        list->may_change = true;
    }
}

// For a number or the like, in the place of another of its type.
bool write_list_set(Assembler *as, const Instruction *in) {
    OpenList *list = &as->facts.list;
    Type type = likely_type(as, in->c, ROLE_C);
    if (!is_uncounted(type) || !open_list(as, in)) {
        return false;
    }
    guard(as, in->c, type);
    require_mutable(as, list);
    Place index = word_of(as, in->b), item = find_item(as, index);
    if (!is_fixed(index) || index.value != list->index || type != list->type) {
        detour(as, DETOUR_MISS, jump_unless_type(as, item, type));
    }
    if (type == TYPE_DOUBLE) {
        move_real(as, payload_of(item), real_of(as, in->c, F0));
    } else {
        move(as, payload_of(item), word_of(as, in->c));
    }
    return true;
}

void add_item(Assembler *as, Place list, const Value *slot) {
    move(as, R2, list);
    move_as(as, SLJIT_MOV_U32, R0, FIELD(R2, List, size));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, List, capacity));
    leave_to_handler(as, jump_if(as, R0, SLJIT_EQUAL, R1));
    compute(as, SLJIT_ADD, R1, R0, NUMBER(1));
    move_as(as, SLJIT_MOV_U32, FIELD(R2, List, size), R1);
    compute(as, SLJIT_MUL, R0, R0, NUMBER(sizeof(Value)));
    compute(as, SLJIT_ADD, CURSOR, R0, FIELD(R2, List, items));
    copy_slot(as, AT(CURSOR, 0), slot, SHARED);
}

// A view has to be copied before it is kept.
static void require_keepable(Assembler *as, const Value *slot) {
    if (!is_uncounted(known_type(as, slot))) {
        leave_to_handler(as, jump_if_bits(as, place_of(as, slot), TAG_VIEW, SLJIT_NOT_ZERO));
    }
}

bool write_list_add(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_LIST)) {
        return false;
    }
    require_keepable(as, in->b);
    leave_to_handler(as, jump_if_flagged(as, word_of(as, in->a), UNCHANGEABLE));
    add_item(as, word_of(as, in->a), in->b);
    return true;
}

// Maps

// Each look-up gives &NOT_FOUND if the key is not there. The usual cases have functions of their
// own, which make no call but as their last act, and so keep everything in registers.

typedef const Value *LookUp(Vm *vm, const Map *map, const Value *key);

INLINE Value load_key(const Value *place) {
    return (Value){.tag = place->tag, .bytes = place->bytes};
}

NOINLINE static const Value *find_any(Vm *vm, const Map *map, const Value *key) {
    return or_null(find_key(vm, NULL, map, load_key(key)));
}

NOINLINE static const Value *find_unindexed(Vm *vm, const Map *map, const Value *key) {
    return is_short_key(*key) && !map->slots
               ? or_null(note_entry(vm, map, map_search(map, load_key(key))))
               : find_any(vm, map, key);
}

INLINE const Value *find_in_first_slot(Vm *vm, const Map *map, const Value *place) {
    Value key = load_key(place);
    uint32_t hash = (uint32_t)string_hash(key);
    Slot slot = map->slots[hash & slot_mask(map)];
    if (!slot || !slot_fits(map, slot, hash)) {
        return slot ? find_any(vm, map, place) : &NOT_FOUND;
    }
    Entry *entry = slot_entry(map, slot);
    return LIKELY(string_key_matches(entry->key, key)) ? note_entry(vm, map, &entry->value)
                                                       : find_any(vm, map, place);
}

static const Value *find_string(Vm *vm, const Map *map, const Value *key) {
    if (!map->slots) {
        return find_unindexed(vm, map, key);
    }
    if (UNLIKELY(size_of(*key) > MOST_IN_THREE_WORDS || needs_prefetch(map, *key))) {
        return find_any(vm, map, key);
    }
    return find_in_first_slot(vm, map, key);
}

static const Value *find_string_again(Vm *vm, const Map *map, const Value *place) {
    const Value *found = map_try_entry(map, load_key(place), vm->traces->latest_entry);
    return LIKELY(found) ? found : find_string(vm, map, place);
}

// Puts the place in R0.
static bool look_up(Assembler *as, const Instruction *in, LookUp *find) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_MAP) || !bet_on(as, in->b, ROLE_B, TYPE_STRING)) {
        return false;
    }
    move(as, R0, VM);
    move(as, R1, word_of(as, in->a));
    move(as, R2, NUMBER(in->b));
    call_function(as, SLJIT_ARGS3(P, P, P, P), (sljit_sw)find);
    return true;
}

static void set_found(Assembler *as, const Instruction *in, Place found) {
    set_value(as, in->result, found, bet_on_result(as, found), SHARED);
}

bool write_map_get(Assembler *as, const Instruction *in) {
    if (!look_up(as, in, in->opcode == OP_MAP_GET ? find_string : find_string_again)) {
        return false;
    }
    set_found(as, in, AT(R0, 0));
    return true;
}

bool write_contains_key(Assembler *as, const Instruction *in) {
    if (!look_up(as, in, find_string)) {
        return false;
    }
    sljit_emit_op2u(as->code, SLJIT_SUB | SLJIT_SET_Z, SPREAD(R0), SPREAD(NUMBER(&NOT_FOUND)));
    return write_answer(as, in, SLJIT_NOT_EQUAL);
}

// Puts in CURSOR the entry where the key was last time, if it is there again.
static bool find_field_again(Assembler *as, const Instruction *in) {
    if (!is_short_key(*in->b) || !bet_on(as, in->a, ROLE_A, TYPE_MAP)) {
        return false;
    }
    move(as, R0, NUMBER(in));
    move_as(as, SLJIT_MOV_U32, CURSOR, FIELD(R0, Instruction, entry));
    move(as, R2, word_of(as, in->a));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, Map, used));
    leave_to_handler(as, jump_if(as, CURSOR, SLJIT_GREATER_EQUAL, R1));
    compute(as, SLJIT_SHL, CURSOR, CURSOR, NUMBER(__builtin_ctz(sizeof(Entry))));
    compute(as, SLJIT_ADD, CURSOR, CURSOR, FIELD(R2, Map, entries));
    leave_to_handler(as, jump_unless_type(as, FIELD(CURSOR, Entry, key), TYPE_STRING));
    compare_text(as, FIELD(CURSOR, Entry, key), *in->b);
    leave_to_handler(as, sljit_emit_jump(as->code, SLJIT_NOT_ZERO));
    return true;
}

bool write_get_field(Assembler *as, const Instruction *in) {
    if (!find_field_again(as, in)) {
        return false;
    }
    set_found(as, in, FIELD(CURSOR, Entry, value));
    return true;
}

bool write_put_field(Assembler *as, const Instruction *in) {
    if (!find_field_again(as, in)) {
        return false;
    }
    require_keepable(as, in->c);
    leave_to_handler(as, jump_if_flagged(as, word_of(as, in->a), UNCHANGEABLE));
    assign_slot(as, FIELD(CURSOR, Entry, value), in->c);
    return true;
}
