#include "native/assembler.h"

Detour *detour(Assembler *as, DetourKind kind, Jump *jump) {
    if (as->detour_count == as->detour_capacity) {
        size_t capacity = 2 * as->detour_capacity + 64;
        Detour *detours = reallocate(as->detours, capacity, sizeof *detours);
        if (!detours) {
            sljit_set_compiler_memory_error(as->code);
            return &as->discarded;
        }
        as->detours = detours;
        as->detour_capacity = capacity;
    }
    Detour *added = &as->detours[as->detour_count++];
    *added = (Detour){.kind = kind, .jump = jump, .in = as->in, .facts = as->facts};
    return added;
}

void leave_to_handler(Assembler *as, Jump *jump) {
    assert(as->to_handler_count < MOST_HANDLER_JUMPS);
    if (as->to_handler_count == 0) {
        as->handler_facts = as->facts;
    }
    as->to_handler[as->to_handler_count++] = jump;
}

static Place word_numbered(int number) { return REGISTER(SLJIT_R(SCRATCH_WORDS + number)); }
static Place real_numbered(int number) { return REGISTER(SLJIT_FR(SCRATCH_REALS + number)); }

void call_function(Assembler *as, int signature, sljit_sw address) {
    sljit_emit_icall(as->code, SLJIT_CALL, signature, SLJIT_IMM, address);
    as->facts.words = as->facts.reals = (Bank){0};
    as->facts.list.slot = NULL;
}

void load_banks(Assembler *as, const Facts *wanted) {
    for (int i = 0; i < REAL_REGISTERS; i++) {
        const Value *word = wanted->words.slots[i], *real = wanted->reals.slots[i];
        if (word && word != as->facts.words.slots[i]) {
            move(as, word_numbered(i), payload_of(place_of(as, word)));
        }
        if (real && real != as->facts.reals.slots[i]) {
            move_real(as, real_numbered(i), payload_of(place_of(as, real)));
        }
    }
}

// Types

Type known_type(const Assembler *as, const Value *slot) {
    return is_constant(as->vm->traces, slot) ? type_of(*slot) : facts_type(&as->facts, slot);
}

Type usual_type(const Assembler *as, Role role) {
    TypeSet met = as->in->profile.types[role];
    return __builtin_popcount(met) == 1 ? (Type)__builtin_ctz(met) : UNKNOWN;
}

Type likely_type(const Assembler *as, const Value *slot, Role role) {
    Type known = known_type(as, slot);
    return known == UNKNOWN ? usual_type(as, role) : known;
}

Jump *jump_unless_type(Assembler *as, Place value, Type type) {
    if (is_uncounted(type)) {
        return jump_if(as, value, SLJIT_NOT_EQUAL, NUMBER(type));
    }
    move_as(as, SLJIT_MOV_U8, R3, value);
    return jump_if(as, R3, SLJIT_NOT_EQUAL, NUMBER(type));
}

void guard(Assembler *as, const Value *slot, Type type) {
    if (known_type(as, slot) != type) {
        detour(as, DETOUR_MISS, jump_unless_type(as, place_of(as, slot), type));
        facts_learn(&as->facts, slot, type);
    }
}

void miss_if_mark(Assembler *as, const Value *slot) {
    Type type = known_type(as, slot);
    if (type == UNKNOWN || type == TYPE_MARK) {
        miss_if(as, place_of(as, slot), SLJIT_EQUAL, NUMBER(TYPE_MARK));
    }
}

Type bet_on_result(Assembler *as, Place value) {
    Type type = usual_type(as, ROLE_RESULT);
    if (!is_uncounted(type)) {
        return UNKNOWN;
    }
    detour(as, DETOUR_MISS, jump_unless_type(as, value, type));
    return type;
}

bool bet_on(Assembler *as, const Value *slot, Role role, Type type) {
    bool likely = likely_type(as, slot, role) == type;
    if (likely) {
        guard(as, slot, type);
    }
    return likely;
}

// Reading

Place place_of(const Assembler *as, const Value *slot) {
    intptr_t address = (intptr_t)slot;
    const Place ways[] = {AT(VM, address - (intptr_t)as->vm),
                          AT(TRACES, address - (intptr_t)as->vm->traces),
                          AT(VARIABLES, address - (intptr_t)as->variables)};
    Place nearest = ways[0];
    for (size_t i = 1; i < COUNT_OF(ways); i++) {
        nearest = labs(ways[i].value) < labs(nearest.value) ? ways[i] : nearest;
    }
    return nearest;
}

Place word_of(const Assembler *as, const Value *slot) {
    int number = bank_find(&as->facts.words, slot);
    return is_constant(as->vm->traces, slot) ? NUMBER(slot->integer)
           : number >= 0                     ? word_numbered(number)
                                             : payload_of(place_of(as, slot));
}

Place real_of(Assembler *as, const Value *slot, Place scratch) {
    if (known_type(as, slot) == TYPE_DOUBLE) {
        int number = bank_find(&as->facts.reals, slot);
        return number >= 0 ? real_numbered(number) : payload_of(place_of(as, slot));
    }
    if (is_constant(as->vm->traces, slot)) {
        sljit_emit_fset64(as->code, scratch.mode, as_double(*slot));
    } else {
        sljit_emit_fop1(as->code, SLJIT_CONV_F64_FROM_SW, SPREAD(scratch),
                        SPREAD(word_of(as, slot)));
    }
    return scratch;
}

void count_references(Assembler *as, Place object, int change) {
    Place references = AT(object, offsetof(Header, references) - sizeof(Header));
    compute(as, SLJIT_ADD32 | SLJIT_SET_Z, references, references, NUMBER(change));
}

Jump *jump_if_flagged(Assembler *as, Place object, Header flags) {
    move(as, R2, object);
    // Not the whole header, as a load that spans the count just written would stall.
    move_as(as, SLJIT_MOV_U32, R2, AT(R2, -sizeof(uint32_t)));
    return jump_if_bits(as, R2, load64(&flags) >> 32, SLJIT_NOT_ZERO);
}

// No branch is needed, as READ_SLACK lets it read past a string that is too short.
void compare_text(Assembler *as, Place string, Value constant) {
    size_t size = size_of(constant);
    move(as, R2, payload_of(string));
    load_size(as, R1, string);
    compute(as, SLJIT_XOR | SLJIT_SET_Z, R1, R1, NUMBER(size));
    for (size_t at = 0; at < size; at += 8) {
        size_t unwanted = 8 - MIN(size - at, 8);
        move(as, R3, NUMBER(load64(constant.bytes + at) << 8 * unwanted >> 8 * unwanted));
        compute(as, SLJIT_XOR, R3, R3, AT(R2, at));
        compute(as, SLJIT_SHL, R3, R3, NUMBER(8 * unwanted));
        compute(as, SLJIT_OR | SLJIT_SET_Z, R1, R1, R3);
    }
}

// Writing

Place word_register(Assembler *as, const Value *slot) {
    bank_drop(&as->facts.reals, slot);
    return word_numbered(bank_claim(&as->facts.words, WORD_REGISTERS, slot));
}

Place real_register(Assembler *as, const Value *slot) {
    bank_drop(&as->facts.words, slot);
    return real_numbered(bank_claim(&as->facts.reals, REAL_REGISTERS, slot));
}

void write_store(Assembler *as, Store store) {
    if (!store.has_tag) {
        move(as, store.to, store.tag);
    }
    (store.is_real ? move_real : move)(as, payload_of(store.to), store.payload);
}

static void store_and_release(Assembler *as, Store store) {
    Jump *counted = jump_if_bits(as, store.to, TAG_COUNTED, SLJIT_NOT_ZERO);
    write_store(as, store);
    Detour *release = detour(as, DETOUR_RELEASE, counted);
    release->store = store;
    release->back = sljit_emit_label(as->code);
}

static void overwrite(Assembler *as, Value *slot, Type type, Place tag, Place payload) {
    Type old = known_type(as, slot);
    Store store = {place_of(as, slot), tag, payload, old == type && is_uncounted(type),
                   type == TYPE_DOUBLE};
    facts_learn(&as->facts, slot, type);
    facts_close_list(&as->facts, slot);
    (is_uncounted(old) ? write_store : store_and_release)(as, store);
}

void set_parts(Assembler *as, Value *slot, Type type, Place tag, Place payload) {
    bank_drop(&as->facts.words, slot);
    bank_drop(&as->facts.reals, slot);
    overwrite(as, slot, type, tag, payload);
}

void set_word(Assembler *as, Value *slot, Type type, Place word) {
    Place kept = word_register(as, slot);
    if (word.mode != kept.mode) {
        move(as, kept, word);
    }
    overwrite(as, slot, type, NUMBER(type), kept);
}

void set_real(Assembler *as, Value *slot, Place real) {
    Place kept = real_register(as, slot);
    if (real.mode != kept.mode) {
        move_real(as, kept, real);
    }
    overwrite(as, slot, TYPE_DOUBLE, NUMBER(TYPE_DOUBLE), kept);
}

// Into R3 and R0.
static void load_value(Assembler *as, Place value, Ownership ownership) {
    move(as, R3, value);
    move(as, R0, payload_of(value));
    if (ownership == SHARED) {
        Jump *uncounted = jump_if_bits(as, R3, TAG_COUNTED, SLJIT_ZERO);
        count_references(as, R0, 1);
        land(as, uncounted);
    }
}

void set_value(Assembler *as, Value *slot, Place value, Type type, Ownership ownership) {
    if (type == TYPE_DOUBLE) {
        set_real(as, slot, payload_of(value));
    } else if (is_uncounted(type)) {
        set_word(as, slot, type, payload_of(value));
    } else {
        load_value(as, value, ownership);
        set_parts(as, slot, type, R3, R0);
    }
}

void copy_slot(Assembler *as, Place to, const Value *slot, Ownership ownership) {
    Type type = known_type(as, slot);
    if (is_uncounted(type)) {
        move(as, to, NUMBER(type));
        move(as, payload_of(to), word_of(as, slot));
    } else {
        load_value(as, place_of(as, slot), ownership);
        move(as, to, R3);
        move(as, payload_of(to), R0);
    }
}

void assign_slot(Assembler *as, Place to, const Value *slot) {
    Type type = known_type(as, slot);
    if (is_uncounted(type)) {
        move(as, R0, word_of(as, slot));
    } else {
        load_value(as, place_of(as, slot), SHARED);
    }
    store_and_release(
        as, (Store){.to = to, .tag = is_uncounted(type) ? NUMBER(type) : R3, .payload = R0});
}

// Making objects

void new_object(Assembler *as, Type type, Place size_class) {
    const Header header = {
        .references = 1, .type = (uint8_t)type, .size_class = (uint8_t)size_class.value};
    Place first = FIELD(R2, Heap, free_blocks[size_class.value]);
    move(as, R2, FIELD(VM, Vm, heap));
    if (size_class.mode != SLJIT_IMM) {
        compute(as, SLJIT_ADD, R2, R2, NUMBER(offsetof(Heap, free_blocks)));
        first = (Place){SLJIT_MEM2(SLJIT_R2, SLJIT_R1), __builtin_ctz(sizeof(FreeBlock *))};
    }
    move(as, CURSOR, first);
    leave_to_handler(as, jump_if(as, CURSOR, SLJIT_EQUAL, NUMBER(NULL)));
    move(as, first, FIELD(CURSOR, FreeBlock, next));
    move(as, AT(CURSOR, 0), NUMBER(load64(&header)));
    if (size_class.mode != SLJIT_IMM) {
        move_as(as, SLJIT_MOV_U8, FIELD(CURSOR, Header, size_class), size_class);
    }
    compute(as, SLJIT_ADD, CURSOR, CURSOR, NUMBER(sizeof header));
}
