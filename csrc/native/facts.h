// What is known of slots at a point in native code.
#pragma once

#include "value/value.h"

#define UNKNOWN TYPE_COUNT

enum { MOST_FACTS = 24, WORD_REGISTERS = 4, REAL_REGISTERS = 10 };

// The slots whose payloads some registers have copies of.
typedef struct Bank {
    const Value *slots[REAL_REGISTERS];
    uint8_t evictions;
} Bank;

// The list whose items a register points to. Only a call can change any of this.
typedef struct OpenList {
    const Value *slot; // or NULL
    int64_t size;      // at least
    bool may_change;
    int64_t index; // of an item whose type is known, if `type` is
    Type type;
} OpenList;

typedef struct Facts {
    size_t count;
    const Value *slots[MOST_FACTS]; // oldest first
    uint8_t types[MOST_FACTS];
    Bank words, reals;
    OpenList list;
} Facts;

Type facts_type(const Facts *facts, const Value *slot);

// `type` may be UNKNOWN.
void facts_learn(Facts *facts, const Value *slot, Type type);

// These are for a slot that has been written. The second does all.
void facts_close_list(Facts *facts, const Value *slot);
void facts_forget(Facts *facts, const Value *slot);

// How many of the types in `facts` are also in `other`, and whether they differ on any slot.
size_t facts_shared(const Facts *facts, const Facts *other);
bool facts_conflict(const Facts *facts, const Facts *other);

// The register that has the slot, or -1.
int bank_find(const Bank *bank, const Value *slot);

// Gives the slot one of the first `size` registers, which is the one that it has if it has one.
int bank_claim(Bank *bank, int size, const Value *slot);

void bank_drop(Bank *bank, const Value *slot);
