// STRING and BYTES. Strings never change, and hold WTF-8: UTF-8 in which a lone surrogate is
// allowed, because scripts index by UTF-16 unit and can cut a pair in two.
#pragma once

#include "value/value.h"

enum { MAX_STRING_SIZE = INT32_MAX };

// For messages: printf("'%.*s'", SHOWN(name)). A long string is cut.
#define SHOWN(string) (int)MIN(size_of(string), 200), (string).bytes

INLINE bool is_ascii(Value string) { return string.tag & TAG_ASCII; }

bool bytes_are_ascii(const char *bytes, size_t size);

// As is_ascii, but it looks at the bytes where the tag does not say.
INLINE bool string_is_ascii(Value string) {
    return is_ascii(string) || bytes_are_ascii(string.bytes, size_of(string));
}

// A STRING or BYTES for the caller to fill through `*bytes`. `tag` is the type, with TAG_ASCII if
// that is what the caller will write.
INLINE Value string_reserve(Heap *heap, uint64_t tag, size_t size, char **bytes) {
    *bytes = size <= MAX_STRING_SIZE ? object_new(heap, (uint8_t)tag, size) : NULL;
    return *bytes ? (Value){.tag = tag | TAG_COUNTED | size << 32, .bytes = *bytes} : ABSENT;
}

// As view_copy, for a string that has READ_SLACK after it. A short one takes no call of memcpy: the
// room for any string is a whole number of words.
INLINE Value string_copy_by_words(Heap *heap, Value string) {
    enum { MOST_WORDS = 3 };
    size_t size = size_of(string);
    if (size - 1 >= 8 * MOST_WORDS) {
        return view_copy(heap, string);
    }
    char *out;
    Value copy = string_reserve(heap, string.tag & (0xFF | TAG_ASCII), size, &out);
    for (size_t i = 0; out && i < MOST_WORDS; i++) {
        size_t at = 8 * MIN(i, (size - 1) / 8);
        memcpy(out + at, string.bytes + at, 8);
    }
    return copy;
}

// Copies text that has READ_SLACK after it, and gives its end. Up to a word after that is spoilt.
INLINE char *copy_by_words(char *out, const char *text, size_t size) {
    enum { MOST_BY_WORDS = 32 };
    if (size > MOST_BY_WORDS) {
        return (char *)memcpy(out, text, size) + size;
    }
    size_t at = 0;
    do {
        uint64_t word = load64(text + at);
        __asm__("" : "+r"(word)); // or the loop becomes a call of memcpy
        memcpy(out + at, &word, sizeof word);
    } while ((at += 8) < size);
    return out + size;
}

// As string_reserve, for copy_by_words to fill.
INLINE Value string_reserve_words(Heap *heap, uint64_t tag, size_t size, char **bytes) {
    Value string = string_reserve(heap, tag, size + 8, bytes);
    string.tag -= *bytes ? (uint64_t)8 << 32 : 0;
    return string;
}

// `text` is valid WTF-8. For bytes from outside, use string_decode.
Value string_new(Heap *heap, const char *text, size_t size);
Value string_from(Heap *heap, const char *terminated);
Value bytes_new(Heap *heap, const void *bytes, size_t size);

// Replaces what is not UTF-8 with U+FFFD, as Java does.
Value string_decode(Heap *heap, const char *bytes, size_t size);

// As string_decode, but lone surrogates are kept if all the rest is valid.
Value string_from_wtf8(Heap *heap, const char *bytes, size_t size);

// The size of the longest prefix that is valid UTF-8.
size_t utf8_valid_prefix(const char *bytes, size_t size);

// A string that borrows from an input block.
INLINE Value string_view(const char *text, size_t size, bool ascii) {
    return (Value){.tag = TYPE_STRING | TAG_VIEW | (ascii ? TAG_ASCII : 0) | size << 32,
                   .bytes = text};
}

INLINE Value view_slice(Value view, size_t start, size_t size) {
    return (Value){.tag = (uint32_t)view.tag | size << 32, .bytes = view.bytes + start};
}

// The same string, still borrowed, as a view if the heap can keep it alive until the input block
// changes. It is then as cheap to cut up as a line of input.
Value string_pin_slowly(Heap *heap, Value string);
INLINE Value string_pin(Heap *heap, Value string) {
    return string.tag & TAG_VIEW || !heap->pinned ? string : string_pin_slowly(heap, string);
}

// Part of a string, by byte offsets that lie between characters. Part of a view is a view.
INLINE Value string_slice(Heap *heap, Value string, size_t start, size_t size) {
    Value part = view_slice(string, start, size);
    return string.tag & TAG_VIEW ? part : view_copy(heap, part);
}

// Part of a string, by UTF-16 units, with start <= end <= string_length(string).
Value string_slice_units(Heap *heap, Value string, size_t start, size_t end);

// Two STRINGs or two BYTES, one after the other. With `may_share`, the result may be the same
// object as `a` with a greater size, so that building a long one bit by bit takes linear time.
Value sequence_join(Heap *heap, Value a, Value b, bool may_share);

// Rejoins a surrogate pair that the two strings hold between them.
Value string_concat(Heap *heap, Value a, Value b);

// The same for the STRINGs in two or more places.
Value string_concat_all(Heap *heap, const Value *const *parts, size_t count);

// The number of UTF-16 units in `size` bytes of WTF-8, which have READ_SLACK after them.
size_t utf16_length(const char *text, size_t size);

INLINE size_t string_length(Value string) {
    return is_ascii(string) ? size_of(string) : utf16_length(string.bytes, size_of(string));
}

// The length of a STRING, or the size of BYTES.
INLINE size_t sequence_length(Value value) {
    return is_bytes(value) ? size_of(value) : string_length(value);
}

// Whether any character takes two UTF-16 units, and whether any is a lone half of such a pair.
bool string_has_pairs(Value string);
bool string_has_surrogates(Value string);

// BYTES that hold the UTF-16 units of a string, in the machine's order.
Value string_units(Heap *heap, Value string);

// Where `part` first occurs in `bytes`, or NULL. It takes linear time.
const char *bytes_find(const char *bytes, size_t size, const char *part, size_t part_size);

// The size of the character that starts with this byte.
INLINE size_t utf8_size(char lead) {
    unsigned char byte = (unsigned char)lead;
    return 1U + (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
}

// Reads the code point or lone surrogate at `*text` and moves past it.
INLINE uint32_t utf8_next(const char **text) {
    uint32_t code_point = (unsigned char)*(*text)++;
    if (code_point < 0x80) {
        return code_point;
    }
    int more = code_point < 0xE0 ? 1 : code_point < 0xF0 ? 2 : 3;
    code_point &= 0x3FU >> more;
    while (more--) {
        code_point = code_point << 6 | (*(*text)++ & 0x3F);
    }
    return code_point;
}

// Writes one to four bytes and returns how many.
size_t utf8_encode(uint32_t code_point, char *out);

// Negative, zero or positive, in Java's order: by UTF-16 unit.
int string_compare(Value a, Value b);
int bytes_compare(Value a, Value b);

bool string_is(Value value, const char *terminated);

// The first `size` bytes, 0 to 7, of a word.
INLINE uint64_t low_bytes(uint64_t word, size_t size) {
    return word & (((uint64_t)1 << 8 * size) - 1);
}

enum { MOST_IN_THREE_WORDS = 24 };

// For bytes that have READ_SLACK after them. Keys are short, so this beats calling memcmp.
INLINE bool bytes_equal(const char *a, const char *b, size_t size) {
    if (size < 8) {
        return low_bytes(load64(a) ^ load64(b), size) == 0;
    }
    if (size > MOST_IN_THREE_WORDS) {
        return memcmp(a, b, size) == 0;
    }
    size_t middle = size / 2 - 4;
    return !((load64(a) ^ load64(b)) | (load64(a + middle) ^ load64(b + middle)) |
             (load64(a + size - 8) ^ load64(b + size - 8)));
}

// Whether two STRINGs, or two BYTES, are the same.
INLINE bool string_equal(Value a, Value b) {
    return size_of(a) == size_of(b) && bytes_equal(a.bytes, b.bytes, size_of(b));
}
