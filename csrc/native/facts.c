#include "native/facts.h"

static size_t index_of(const Facts *facts, const Value *slot) {
    size_t i = 0;
    while (i < facts->count && facts->slots[i] != slot) {
        i++;
    }
    return i;
}

Type facts_type(const Facts *facts, const Value *slot) {
    size_t i = index_of(facts, slot);
    return i < facts->count ? facts->types[i] : UNKNOWN;
}

static void remove_fact(Facts *facts, size_t i) {
    size_t later = --facts->count - i;
    memmove(facts->slots + i, facts->slots + i + 1, later * sizeof *facts->slots);
    memmove(facts->types + i, facts->types + i + 1, later * sizeof *facts->types);
}

void facts_learn(Facts *facts, const Value *slot, Type type) {
    size_t i = index_of(facts, slot);
    if (i < facts->count) {
        remove_fact(facts, i);
    }
    if (type == UNKNOWN) {
        return;
    }
    if (facts->count == MOST_FACTS) {
        remove_fact(facts, 0);
    }
    facts->slots[facts->count] = slot;
    facts->types[facts->count++] = (uint8_t)type;
}

void facts_close_list(Facts *facts, const Value *slot) {
    if (facts->list.slot == slot) {
        facts->list.slot = NULL;
    }
}

void facts_forget(Facts *facts, const Value *slot) {
    facts_learn(facts, slot, UNKNOWN);
    facts_close_list(facts, slot);
    bank_drop(&facts->words, slot);
    bank_drop(&facts->reals, slot);
}

size_t facts_shared(const Facts *facts, const Facts *other) {
    size_t shared = 0;
    for (size_t i = 0; i < facts->count; i++) {
        shared += facts_type(other, facts->slots[i]) == facts->types[i];
    }
    return shared;
}

bool facts_conflict(const Facts *facts, const Facts *other) {
    for (size_t i = 0; i < facts->count; i++) {
        Type type = facts_type(other, facts->slots[i]);
        if (type != UNKNOWN && type != facts->types[i]) {
            return true;
        }
    }
    return false;
}

int bank_find(const Bank *bank, const Value *slot) {
    for (int i = 0; i < (int)COUNT_OF(bank->slots); i++) {
        if (bank->slots[i] == slot) {
            return i;
        }
    }
    return -1;
}

int bank_claim(Bank *bank, int size, const Value *slot) {
    int own = bank_find(bank, slot), vacant = bank_find(bank, NULL);
    int chosen = own >= 0 ? own : vacant >= 0 && vacant < size ? vacant : bank->evictions++ % size;
    bank->slots[chosen] = slot;
    return chosen;
}

void bank_drop(Bank *bank, const Value *slot) {
    int own = bank_find(bank, slot);
    if (own >= 0) {
        bank->slots[own] = NULL;
    }
}
