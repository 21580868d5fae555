// What tells one group from another, in three words that are hashed and compared without a branch
// on the type. Values are one key if they would be one key of a MAP.
#pragma once

#include "value/text.h"
#include "vm/vm.h"

// Short bytes lie in the words, with zeros after them. The last byte is their size and a form.
typedef union GroupKey {
    uint64_t words[3];
    struct {
        const char *bytes; // of a long key
        uint64_t hash;
    };
} GroupKey;

enum {
    SHORT_KEY_SIZE = sizeof(GroupKey) - 1,
    KEY_FORM_SHIFT = 56,
    KEY_SIZE_BITS = 0x1F,
    KEY_IS_PACKED = 0x20, // and not the text of a STRING
    KEY_IS_SCALAR = 0x40, // the first two words are a value's tag and payload
    KEY_IS_LONG = 0x80,   // its size is in the rest of the last word
};

INLINE unsigned key_form(const GroupKey *key) { return key->words[2] >> KEY_FORM_SHIFT; }
INLINE bool key_is_long(const GroupKey *key) { return key_form(key) & KEY_IS_LONG; }

// Of a key that is no scalar.
INLINE Text key_text(const GroupKey *key) {
    return key_is_long(key) ? (Text){key->bytes, (uint32_t)key->words[2]}
                            : (Text){(const char *)key->words, key_form(key) & KEY_SIZE_BITS};
}

INLINE uint64_t long_key_hash(Text text) {
    return string_hash(string_view(text.bytes, text.size, false));
}

// `text` has READ_SLACK after it, and a long key borrows it.
INLINE void key_from_text(GroupKey *key, Text text, uint64_t form) {
    static const uint64_t masks[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (UNLIKELY(text.size > SHORT_KEY_SIZE)) {
        key->bytes = text.bytes;
        key->hash = long_key_hash(text);
        key->words[2] = text.size | (form | KEY_IS_LONG) << KEY_FORM_SHIFT;
        return;
    }
    const char *mask = (const char *)masks + sizeof *key - text.size;
    key->words[0] = load64(text.bytes) & load64(mask);
    key->words[1] = load64(text.bytes + 8) & load64(mask + 8);
    key->words[2] = (load64(text.bytes + 16) & load64(mask + 16)) | (form | text.size)
                                                                        << KEY_FORM_SHIFT;
}

// For NULL, a BOOLEAN or a number.
INLINE void key_from_scalar(GroupKey *key, Value value) {
    value = is_null(value) ? NULL_VALUE : is_nan(value) ? double_value(NAN) : value;
    key->words[0] = value.tag;
    key->words[1] = (uint64_t)value.integer;
    key->words[2] = (uint64_t)KEY_IS_SCALAR << KEY_FORM_SHIFT;
}

// The key of one value, or of several columns. A long one borrows from the value or from `scratch`.
MUST_CHECK bool key_from_values(Vm *vm, GroupKey *key, const Value *values, size_t count,
                                Buffer *scratch);

INLINE bool key_is_packed(const GroupKey *key) { return key_form(key) & KEY_IS_PACKED; }

// Of a key that is not packed. A STRING is a view of the key.
INLINE Value plain_key_value(const GroupKey *key) {
    if (key_form(key) == KEY_IS_SCALAR) {
        return (Value){.tag = key->words[0], .integer = (int64_t)key->words[1]};
    }
    Text text = key_text(key);
    uint64_t high_bits = (key->words[0] | key->words[1] | key->words[2]) & 0x8080808080808080;
    return string_view(text.bytes, text.size,
                       key_is_long(key) ? bytes_are_ascii(text.bytes, text.size) : !high_bits);
}

// As it was made: one value, or a LIST of several.
Value key_value(Vm *vm, const GroupKey *key);

INLINE uint64_t short_key_hash(const GroupKey *key) {
    return hash_mix(hash_mix(key->words[0], key->words[1]), key->words[2]);
}

INLINE uint64_t key_hash_of(const GroupKey *key) {
    return UNLIKELY(key_is_long(key)) ? hash_mix(key->hash, key->words[2]) : short_key_hash(key);
}

// The second may be long.
INLINE bool short_keys_equal(const GroupKey *a, const GroupKey *b) {
    return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) |
             (a->words[2] ^ b->words[2]));
}

// They have as many bytes, and at least eight.
INLINE bool long_texts_equal(Text a, const char *b) {
    uint64_t differences = load64(a.bytes + a.size - 8) ^ load64(b + a.size - 8);
    for (size_t at = 0; at + 8 < a.size; at += 8) {
        differences |= load64(a.bytes + at) ^ load64(b + at);
    }
    return !differences;
}

INLINE bool keys_equal(const GroupKey *a, const GroupKey *b) {
    return UNLIKELY(key_is_long(a)) ? a->words[1] == b->words[1] && a->words[2] == b->words[2] &&
                                          long_texts_equal(key_text(a), b->bytes)
                                    : short_keys_equal(a, b);
}
