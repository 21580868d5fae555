// Numbers keys from 0, in the order that they are first seen.
#pragma once

#include "groups/table.h"
#include "job/columns.h"

typedef struct Numbering {
    GroupTable keys; // whose groups have no frames
    bool has_packed;
    // Once this is set, each key gets a new number. Where few come again, that is far cheaper.
    bool forgets;
} Numbering;

enum { KEYS_AT_A_TIME = 64 };

MUST_CHECK bool numbering_init(Numbering *numbering);
INLINE void numbering_finalize(Numbering *numbering) { group_table_finalize(&numbering->keys); }
void numbering_clear(Numbering *numbering);

INLINE const GroupKey *numbered_key(const Numbering *numbering, size_t number) {
    return &((const Group *)numbering->keys.groups)[number].key;
}

MUST_CHECK bool number_key(Numbering *numbering, const GroupKey *key, uint32_t *number);

// Up to KEYS_AT_A_TIME, none of them long or packed.
MUST_CHECK bool number_keys(Numbering *numbering, const GroupKey *keys, size_t count,
                            uint32_t *numbers);

// Whether a key gives back just that value. Equal decimals, or NaNs, may be told apart.
INLINE bool is_kept_by_key(Value value) {
    return is_string(value) || (type_of(value) <= TYPE_LONG && !is_absent(value));
}

// For a column that has no indices. It clears `*are_kept` unless is_kept_by_key holds for all.
MUST_CHECK bool number_cells(Numbering *numbering, Vm *vm, const SourceColumn *column, size_t count,
                             uint32_t *numbers, bool *are_kept);
