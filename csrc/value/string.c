#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for memmem
#include "value/string.h"

#include "value/buffer.h"
#include "value/list.h"
#include "value/scan.h"

static const uint64_t HIGH_BITS = 0x8080808080808080;

INLINE uint32_t load32(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

enum { SHORT_SIZE = 16 };

// Short text is read, and copied unless `out` is NULL, in pieces that overlap. That takes no call
// and no loop. It gives the pieces ORed together.
INLINE uint64_t pass_over_short(char *out, const char *text, size_t size) {
    if (size >= 8) {
        uint64_t first = load64(text), last = load64(text + size - 8);
        if (out) {
            memcpy(out + size - 8, &last, 8);
            memcpy(out, &first, 8);
        }
        return first | last;
    }
    uint64_t word = 0;
    if (size >= 4) {
        word = load32(text) | (uint64_t)load32(text + size - 4) << 8 * (size - 4);
    } else if (size > 0) {
        const unsigned char *bytes = (const unsigned char *)text;
        word = bytes[0] | bytes[size / 2] << 8 * (size / 2) | bytes[size - 1] << 8 * (size - 1);
    }
    if (out && size > 0) {
        memcpy(out, &word, 8); // as the room for any string is a whole number of words
    }
    return word;
}

bool bytes_are_ascii(const char *bytes, size_t size) {
    if (size <= SHORT_SIZE) {
        return !(pass_over_short(NULL, bytes, size) & HIGH_BITS);
    }
    const char *last = bytes + size - VECTOR_WIDTH;
    Lanes seen = load_lanes(last);
    for (; last - bytes >= SCAN_WIDTH; bytes += SCAN_WIDTH) {
        seen |= (load_lanes(bytes) | load_lanes(bytes + 16)) |
                (load_lanes(bytes + 32) | load_lanes(bytes + 48));
    }
    for (; bytes < last; bytes += VECTOR_WIDTH) {
        seen |= load_lanes(bytes);
    }
    return !lane_bits(seen < 0);
}

INLINE Value copy_tagged(Heap *heap, uint64_t tag, const void *bytes, size_t size) {
    char *out;
    Value copy = string_reserve(heap, tag, size, &out);
    if (out && size <= SHORT_SIZE) {
        pass_over_short(out, bytes, size);
    } else if (out) {
        memcpy(out, bytes, size);
    }
    return copy;
}

Value view_copy(Heap *heap, Value view) {
    return copy_tagged(heap, view.tag & (0xFF | TAG_ASCII), view.bytes, size_of(view));
}

Value string_pin_slowly(Heap *heap, Value string) {
    enum { MOST_PINNED_BYTES = 1 << 20 };
    if (heap->pinned_bytes + size_of(string) > MOST_PINNED_BYTES ||
        !list_push(heap->pinned, share(string))) {
        return string;
    }
    heap->pinned_bytes += size_of(string) + sizeof(Value);
    return string_view(string.bytes, size_of(string), is_ascii(string));
}

Value string_new(Heap *heap, const char *text, size_t size) {
    bool ascii = size <= SHORT_SIZE ? !(pass_over_short(NULL, text, size) & HIGH_BITS)
                                    : bytes_are_ascii(text, size);
    return copy_tagged(heap, TYPE_STRING | (ascii ? TAG_ASCII : 0), text, size);
}

Value string_from(Heap *heap, const char *terminated) {
    return string_new(heap, terminated, strlen(terminated));
}

Value bytes_new(Heap *heap, const void *bytes, size_t size) {
    return copy_tagged(heap, TYPE_BYTES, bytes, size);
}

bool string_is(Value value, const char *terminated) {
    return is_string(value) && size_of(value) == strlen(terminated) &&
           memcmp(value.bytes, terminated, size_of(value)) == 0;
}

// UTF-8 as an automaton, since branches on the size of each character are mispredicted in most
// languages' text. A state is a shift: a byte's row holds, at that shift, the state that follows.
enum {
    BROKEN = 0,
    WHOLE = 6,
    LACKS_1 = 12,
    LACKS_2 = 18,
    LACKS_3 = 24,
    AFTER_E0 = 30,
    AFTER_ED = 36,
    AFTER_F0 = 42,
    AFTER_F4 = 48,
};
#define LEADS(from, to) ((uint64_t)(to) << (from))
#define CONTINUES (LEADS(LACKS_1, WHOLE) | LEADS(LACKS_2, LACKS_1) | LEADS(LACKS_3, LACKS_2))
static const uint64_t UTF8_ROWS[256] = {
    [0x00 ... 0x7F] = LEADS(WHOLE, WHOLE),
    [0x80 ... 0x8F] = CONTINUES | LEADS(AFTER_ED, LACKS_1) | LEADS(AFTER_F4, LACKS_2),
    [0x90 ... 0x9F] = CONTINUES | LEADS(AFTER_ED, LACKS_1) | LEADS(AFTER_F0, LACKS_2),
    [0xA0 ... 0xBF] = CONTINUES | LEADS(AFTER_E0, LACKS_1) | LEADS(AFTER_F0, LACKS_2),
    [0xC2 ... 0xDF] = LEADS(WHOLE, LACKS_1),
    [0xE0] = LEADS(WHOLE, AFTER_E0),
    [0xE1 ... 0xEC] = LEADS(WHOLE, LACKS_2),
    [0xED] = LEADS(WHOLE, AFTER_ED),
    [0xEE ... 0xEF] = LEADS(WHOLE, LACKS_2),
    [0xF0] = LEADS(WHOLE, AFTER_F0),
    [0xF1 ... 0xF3] = LEADS(WHOLE, LACKS_3),
    [0xF4] = LEADS(WHOLE, AFTER_F4),
};

// The state is the low six bits. Masking only as it is read lets the shift instruction do it.
INLINE uint64_t utf8_step(uint64_t state, char byte) {
    return UTF8_ROWS[(unsigned char)byte] >> (state & 63);
}

size_t utf8_valid_prefix(const char *bytes, size_t size) {
    size_t at = 0;
    uint64_t state = WHOLE;
    for (; at + 8 <= size; at += 8) {
        uint64_t after = state;
        if (load64(bytes + at) & HIGH_BITS || state != WHOLE) {
            for (size_t i = 0; i < 8; i++) {
                after = utf8_step(after, bytes[at + i]);
            }
        }
        if ((after & 63) == BROKEN) {
            break;
        }
        state = after & 63;
    }
    // What is left is short or holds the fault: go through it from the start of a character.
    while (state != WHOLE && (bytes[--at] & 0xC0) == 0x80) {
    }
    size_t valid = at;
    for (state = WHOLE; at < size && state != BROKEN; at++) {
        state = utf8_step(state, bytes[at]) & 63;
        valid = state == WHOLE ? at + 1 : valid;
    }
    return valid;
}

// How many bytes one U+FFFD stands for. An encoded surrogate is one bad sequence, as in Java.
static size_t bad_sequence_size(const char *bytes, size_t size) {
    uint64_t state = bytes[0] == (char)0xED ? LACKS_2 : utf8_step(WHOLE, bytes[0]);
    size_t found = 1;
    for (; found < size && (bytes[found] & 0xC0) == 0x80; found++) {
        state = utf8_step(state, bytes[found]);
        if ((state & 63) == BROKEN) {
            break;
        }
    }
    return found;
}

Value string_decode(Heap *heap, const char *bytes, size_t size) {
    size_t good = utf8_valid_prefix(bytes, size);
    if (good == size) {
        return string_new(heap, bytes, size);
    }
    OWNED_BUFFER Buffer text = {0};
    while (good < size) {
        size_t bad = bad_sequence_size(bytes + good, size - good);
        buffer_add(&text, bytes, good);
        buffer_add_code_point(&text, 0xFFFD);
        bytes += good + bad;
        size -= good + bad;
        good = utf8_valid_prefix(bytes, size);
    }
    buffer_add(&text, bytes, size);
    return buffer_string(heap, &text);
}

size_t utf8_encode(uint32_t code_point, char *out) {
    if (code_point < 0x80) {
        *out = (char)code_point;
        return 1;
    }
    size_t size = code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code_point >>= 6) {
        out[i] = (char)(0x80 | (code_point & 0x3F));
    }
    out[0] = (char)(0xF00U >> size | code_point);
    return size;
}

// A bit at the start of each character of a word or so of text, and one at its end. 0 if the text
// is longer, or has a character of two units.
INLINE uint64_t unit_starts(const char *text, size_t size) {
    if (size > 2 * (size_t)VECTOR_WIDTH) {
        return 0;
    }
    const char *rest = text + VECTOR_WIDTH;
    uint64_t end = (uint64_t)1 << size;
    uint64_t inner = scan_masked(text, ~0x3F, ~0x7F) | scan_masked(rest, ~0x3F, ~0x7F)
                                                           << VECTOR_WIDTH;
    uint64_t pairs = scan_masked(text, ~0x0F, ~0x0F) | scan_masked(rest, ~0x0F, ~0x0F)
                                                           << VECTOR_WIDTH;
    return pairs & (end - 1) ? 0 : (~inner & (end - 1)) | end;
}

INLINE uint64_t without_lowest(uint64_t bits, size_t count) {
    while (count-- > 0) {
        bits &= bits - 1;
    }
    return bits;
}

size_t utf16_length(const char *text, size_t size) {
    uint64_t starts = unit_starts(text, size);
    if (starts) {
        return (size_t)__builtin_popcountll(starts) - 1;
    }
    size_t units = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word =
            size - at >= 8 ? load64(text + at) : low_bytes(load64(text + at), size - at);
        // A continuation byte is no unit, and the first of four bytes is two. Multiplying adds them
        // up.
        uint64_t continuations = word & ~(word << 1) & HIGH_BITS;
        uint64_t pairs = word & word << 1 & word << 2 & word << 3 & HIGH_BITS;
        units += ((pairs >> 7) * (HIGH_BITS >> 7) >> 56) -
                 ((continuations >> 7) * (HIGH_BITS >> 7) >> 56);
    }
    return units;
}

bool string_has_pairs(Value string) {
    unsigned char highest = 0;
    for (size_t i = 0; !is_ascii(string) && i < size_of(string); i++) {
        highest = MAX(highest, (unsigned char)string.bytes[i]);
    }
    return highest >= 0xF0;
}

bool string_has_surrogates(Value string) {
    const unsigned char *bytes = (const unsigned char *)string.bytes;
    unsigned char found = 0;
    for (size_t i = 1; !is_ascii(string) && i < size_of(string); i++) {
        found |= (bytes[i - 1] == 0xED) & (bytes[i] >= 0xA0);
    }
    return found;
}

const char *bytes_find(const char *bytes, size_t size, const char *part, size_t part_size) {
    return memmem(bytes, size, part, part_size);
}

// Walks a string by UTF-16 unit.
typedef struct Units {
    const char *next, *end;
    uint32_t pending; // the second half of a pair, or 0
} Units;

// -1 at the end.
static int32_t next_unit(Units *units) {
    uint32_t unit = units->pending;
    units->pending = 0;
    if (unit) {
        return (int32_t)unit;
    }
    if (units->next == units->end) {
        return -1;
    }
    unit = utf8_next(&units->next);
    if (unit >= 0x10000) {
        units->pending = 0xDC00 | (unit & 0x3FF);
        unit = 0xD7C0 + (unit >> 10);
    }
    return (int32_t)unit;
}

static Units units_from(Value string, size_t offset) {
    return (Units){.next = string.bytes + offset, .end = string.bytes + size_of(string)};
}

Value string_units(Heap *heap, Value string) {
    char *out;
    size_t length = string_length(string);
    Value encoded = string_reserve(heap, TYPE_BYTES, length * sizeof(uint16_t), &out);
    Units units = units_from(string, 0);
    for (size_t i = 0; out && i < length; i++) {
        uint16_t unit = (uint16_t)next_unit(&units);
        memcpy(out + i * sizeof unit, &unit, sizeof unit);
    }
    return encoded;
}

// Moves `*offset` past `count` units. False if they end in the middle of a pair.
static bool skip_units(Value string, size_t *offset, size_t count) {
    ptrdiff_t left = (ptrdiff_t)count;
    while (left > 0) {
        size_t size = utf8_size(string.bytes[*offset]);
        *offset += size;
        left -= 1 + (size == 4);
    }
    return left == 0;
}

Value string_slice_units(Heap *heap, Value string, size_t start, size_t end) {
    if (is_ascii(string)) {
        return string_slice(heap, string, start, end - start);
    }
    uint64_t starts = unit_starts(string.bytes, size_of(string));
    if (starts) {
        starts = without_lowest(starts, start);
        size_t from = (size_t)__builtin_ctzll(starts);
        size_t to = (size_t)__builtin_ctzll(without_lowest(starts, end - start));
        return string_slice(heap, string, from, to - from);
    }
    size_t first = 0;
    bool starts_whole = skip_units(string, &first, start);
    size_t last = first;
    if (starts_whole && skip_units(string, &last, end - start)) {
        return string_slice(heap, string, first, last - first);
    }
    OWNED_BUFFER Buffer part = {0};
    Units units = units_from(string, 0);
    for (size_t i = 0; i < end; i++) {
        uint32_t unit = (uint32_t)next_unit(&units);
        if (i >= start) {
            buffer_add_code_point(&part, unit);
        }
    }
    return buffer_string(heap, &part);
}

// The last word of a joined block: the size of the one value that may grow into the room before it.
static size_t *filled_size(const char *bytes) {
    Page *page = (Page *)header_of(bytes) - 1;
    return (size_t *)((char *)(page + 1) + page->size) - 1;
}

static Value join_long(Heap *heap, uint64_t tag, Value a, Value b, bool may_share) {
    size_t size = size_of(a) + size_of(b);
    bool is_growing = may_share && (a.tag & TAG_COUNTED) && header_of(a.bytes)->joined &&
                      heap_of(a.bytes) == heap && *filled_size(a.bytes) == size_of(a);
    char *bytes;
    if (is_growing && size <= (size_t)((char *)filled_size(a.bytes) - a.bytes)) {
        bytes = share(a).object;
    } else {
        size_t words = (size + (is_growing ? size / 2 : 0)) / sizeof(size_t) + 2;
        if (!(bytes = object_new(heap, (uint8_t)tag, words * sizeof(size_t)))) {
            return ABSENT;
        }
        header_of(bytes)->joined = true;
        memcpy(bytes, a.bytes, size_of(a));
        if (is_growing) {
            *filled_size(a.bytes) = SIZE_MAX; // a prefix that is used again is not growing
        }
    }
    memcpy(bytes + size_of(a), b.bytes, size_of(b));
    *filled_size(bytes) = size;
    return (Value){.tag = tag | TAG_COUNTED | size << 32, .bytes = bytes};
}

enum { LONG_SIZE = HEAP_SIZE_CLASSES * HEAP_GRAIN }; // which no page pools

Value sequence_join(Heap *heap, Value a, Value b, bool may_share) {
    uint64_t tag = type_of(a) | (a.tag & b.tag & TAG_ASCII);
    size_t size = size_of(a) + size_of(b);
    if (size >= LONG_SIZE && size <= MAX_STRING_SIZE) {
        return join_long(heap, tag, a, b, may_share);
    }
    char *out;
    Value joined = string_reserve(heap, tag, size, &out);
    if (out) {
        memcpy(out, a.bytes, size_of(a));
        memcpy(out + size_of(a), b.bytes, size_of(b));
    }
    return joined;
}

// 1 if the bytes start with a high surrogate, 2 for a low one, or else 0.
static int surrogate_at(const char *bytes, size_t size) {
    bool found = size >= 3 && (unsigned char)bytes[0] == 0xED && (bytes[1] & 0xE0) == 0xA0 &&
                 (bytes[2] & 0xC0) == 0x80;
    return !found ? 0 : bytes[1] & 0x10 ? 2 : 1;
}

Value string_concat(Heap *heap, Value a, Value b) {
    if (LIKELY(surrogate_at(b.bytes, size_of(b)) != 2)) {
        return sequence_join(heap, a, b, true);
    }
    OWNED_BUFFER Buffer joined = {0};
    buffer_add_string(&joined, a);
    buffer_add_string(&joined, b);
    return buffer_string(heap, &joined);
}

static Value concat_in_turn(Heap *heap, const Value *const *parts, size_t count) {
    Value joined = string_concat(heap, *parts[0], *parts[1]);
    for (size_t i = 2; i < count && !is_absent(joined); i++) {
        assign(&joined, string_concat(heap, joined, *parts[i]));
    }
    return joined;
}

Value string_concat_all(Heap *heap, const Value *const *parts, size_t count) {
    uint64_t tags = TAG_ASCII;
    size_t size = 0;
    bool may_pair = false;
    for (size_t i = 0; i < count; i++) {
        tags &= parts[i]->tag;
        size += size_of(*parts[i]);
        may_pair |= !is_ascii(*parts[i]) && surrogate_at(parts[i]->bytes, size_of(*parts[i]));
    }
    if (UNLIKELY(may_pair || size >= LONG_SIZE)) {
        return concat_in_turn(heap, parts, count);
    }
    char *out;
    Value joined = string_reserve_words(heap, TYPE_STRING | tags, size, &out);
    for (size_t i = 0; out && i < count; i++) {
        out = copy_by_words(out, parts[i]->bytes, size_of(*parts[i]));
    }
    return joined;
}

int bytes_compare(Value a, Value b) {
    if (size_of(a) > 0 && size_of(b) > 0 && a.bytes[0] != b.bytes[0]) {
        return (unsigned char)a.bytes[0] - (unsigned char)b.bytes[0];
    }
    int order = memcmp(a.bytes, b.bytes, MIN(size_of(a), size_of(b)));
    return order ? order : (size_of(a) > size_of(b)) - (size_of(a) < size_of(b));
}

int string_compare(Value a, Value b) {
    if (is_ascii(a) || is_ascii(b)) {
        return bytes_compare(a, b);
    }
    Units left = units_from(a, 0), right = units_from(b, 0);
    int32_t unit, other;
    do {
        unit = next_unit(&left);
        other = next_unit(&right);
    } while (unit == other && unit >= 0);
    return unit - other;
}

Value string_from_wtf8(Heap *heap, const char *bytes, size_t size) {
    for (size_t at = 0; (at += utf8_valid_prefix(bytes + at, size - at)) < size; at += 3) {
        int half = surrogate_at(bytes + at, size - at);
        if (half == 0 || (half == 1 && surrogate_at(bytes + at + 3, size - at - 3) == 2)) {
            return string_decode(heap, bytes, size);
        }
    }
    return string_new(heap, bytes, size);
}
