#include "groups/numbering.h"

#include "value/scan.h"

bool numbering_init(Numbering *numbering) {
    *numbering = (Numbering){0};
    group_table_init(&numbering->keys, 0);
    return group_table_reserve(&numbering->keys, 1);
}

void numbering_clear(Numbering *numbering) {
    group_table_clear(&numbering->keys);
    numbering->has_packed = numbering->forgets = false;
}

bool number_key(Numbering *numbering, const GroupKey *key, uint32_t *number) {
    GroupTable *table = &numbering->keys;
    numbering->has_packed |= key_is_packed(key);
    if (numbering->forgets) {
        *number = (uint32_t)table->count;
        return group_table_append(table, key, 1);
    }
    if (UNLIKELY(table->count == table->capacity) && !group_table_reserve(table, 1)) {
        return false;
    }
    uint32_t hash = (uint32_t)key_hash_of(key), *slot = group_table_slot(table, key, hash);
    if (!*slot && !group_table_add(table, slot, key, hash, 0)) {
        return false;
    }
    *number = (*slot & table->mask) - 1;
    return true;
}

// Most keys are in the first slot that they try. That is looked at with no branch, so that the work
// on many keys overlaps. Returns a bit for each of the others.
INLINE uint64_t try_first_slots(const Numbering *numbering, const GroupKey *keys, size_t count,
                                uint32_t *numbers, bool are_short) {
    const uint32_t *slots = numbering->keys.slots, mask = numbering->keys.mask;
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = slots[(are_short ? short_key_hash : key_hash_of)(&keys[i]) & mask] & mask;
        numbers[i] = slot - (slot > 0);
    }
    uint64_t missed = 0;
    for (size_t i = count; i-- > 0;) {
        const GroupKey *found = numbered_key(numbering, numbers[i]);
        missed = missed << 1 |
                 !(are_short ? short_keys_equal(&keys[i], found) : keys_equal(&keys[i], found));
    }
    return missed;
}

INLINE bool number_some(Numbering *numbering, const GroupKey *keys, size_t count, uint32_t *numbers,
                        bool are_short) {
    size_t known = numbering->keys.count;
    if (numbering->forgets) {
        for (size_t i = 0; i < count; i++) {
            numbers[i] = (uint32_t)(known + i);
        }
        return group_table_append(&numbering->keys, keys, count);
    }
    uint64_t missed =
        known > 0 ? try_first_slots(numbering, keys, count, numbers, are_short) : first_bits(count);
    for (; missed; missed &= missed - 1) {
        int i = __builtin_ctzll(missed);
        if (!number_key(numbering, &keys[i], &numbers[i])) {
            return false;
        }
    }
    return true;
}

bool number_keys(Numbering *numbering, const GroupKey *keys, size_t count, uint32_t *numbers) {
    return number_some(numbering, keys, count, numbers, true);
}

// Makes the keys of cells for as long as is_kept_by_key holds, and returns how many.
static size_t make_keys(const SourceColumn *column, size_t first, size_t count, GroupKey *keys,
                        bool *are_short) {
    if (column->payloads) {
        for (size_t i = 0; column->tag == TYPE_LONG && i < count; i++) {
            key_from_scalar(&keys[i], long_value(source_cell(column, first + i).integer));
        }
        return column->tag == TYPE_LONG ? count : 0;
    }
    size_t made = 0, stride = column->stride;
    for (const Value *cell = column->values + first * stride; made < count; cell += stride) {
        if (LIKELY(is_string(*cell) && size_of(*cell) <= SHORT_KEY_SIZE)) {
            key_from_text(&keys[made++], text_of(*cell), 0);
        } else if (is_string(*cell)) {
            key_from_text(&keys[made++], text_of(*cell), 0);
            *are_short = false;
        } else if (is_kept_by_key(*cell)) {
            key_from_scalar(&keys[made++], *cell);
        } else {
            break;
        }
    }
    return made;
}

bool number_cells(Numbering *numbering, Vm *vm, const SourceColumn *column, size_t count,
                  uint32_t *numbers, bool *are_kept) {
    OWNED_BUFFER Buffer packed = {0};
    bool ok = true;
    for (size_t row = 0, made; ok && row < count; row += MAX(made, 1)) {
        GroupKey keys[KEYS_AT_A_TIME];
        bool are_short = true;
        made = make_keys(column, row, MIN(count - row, KEYS_AT_A_TIME), keys, &are_short);
        if (made == 0) {
            Value cell = source_cell(column, row);
            *are_kept = false;
            ok = key_from_values(vm, keys, &cell, 1, &packed) &&
                 number_key(numbering, keys, &numbers[row]);
        } else {
            ok = are_short ? number_keys(numbering, keys, made, &numbers[row])
                           : number_some(numbering, keys, made, &numbers[row], false);
        }
    }
    return ok;
}
