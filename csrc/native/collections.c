// Templates for strings, lists and maps.
#include "native/templates.h"
#include "trace/look_ups.h"

// Only a STRING has the flag.
bool write_text_size(Assembler *as, const Instruction *in) {
    move(as, R0, place_of(as, in->a));
    detour(as, DETOUR_HANDLER, jump_if_bits(as, R0, TAG_ASCII, SLJIT_ZERO));
    compute(as, SLJIT_LSHR, R0, R0, NUMBER(32));
    set_word(as, in->result, TYPE_LONG, R0);
    return true;
}

// Lists

static Place size_of_list(Assembler *as, const Value *slot) {
    move(as, R2, word_of(as, slot));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, List, size));
    return R1;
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

// Of the open list. Only a constant may count from the end.
static Place find_item(Assembler *as, Place index) {
    OpenList *list = &as->facts.list;
    if (is_fixed(index)) {
        if (index.value >= list->size) {
            miss_if(as, size_of_list(as, list->slot), SLJIT_LESS_EQUAL, index);
            list->size = index.value + 1;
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
    static const Header fixed = {.frozen = true, .lent = true};
    if (!list->may_change) {
        move(as, R2, word_of(as, list->slot));
        // Not the whole header, as a load that spans the count just written would stall.
        move_as(as, SLJIT_MOV_U32, R2, AT(R2, -sizeof(uint32_t)));
        detour(as, DETOUR_MISS, jump_if_bits(as, R2, load64(&fixed) >> 32, SLJIT_NOT_ZERO));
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

// Maps

// A look-up of a string, with its arguments in registers.
#define FOR_NATIVE_CODE(find)                                                                      \
    static const Value *find##_of_string(Vm *vm, Instruction *in, const Map *map,                  \
                                         const Value *key) {                                       \
        if (!is_string(*key)) {                                                                    \
            __builtin_unreachable();                                                               \
        }                                                                                          \
        return or_null(find(vm, in, map, (Value){.tag = key->tag, .bytes = key->bytes}));          \
    }

FOR_NATIVE_CODE(find_key)
FOR_NATIVE_CODE(find_again)
FOR_NATIVE_CODE(find_field)

bool write_map_get(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_MAP) || !bet_on(as, in->b, ROLE_B, TYPE_STRING)) {
        return false;
    }
    move(as, R0, VM);
    move(as, R1, NUMBER(in));
    move(as, R2, word_of(as, in->a));
    move(as, R3, NUMBER(in->b));
    call_function(as, SLJIT_ARGS4(P, P, P, P, P),
                  in->opcode == OP_MAP_GET         ? (sljit_sw)find_key_of_string
                  : in->opcode == OP_MAP_GET_AGAIN ? (sljit_sw)find_again_of_string
                                                   : (sljit_sw)find_field_of_string);
    set_value(as, in->result, AT(R0, 0), bet_on_result(as, AT(R0, 0)), SHARED);
    return true;
}
