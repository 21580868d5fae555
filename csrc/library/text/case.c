// Lower and upper case.
#include "library/text/case_table.h"
#include "library/text/strings.h"
#include "value/scan.h"

enum { CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

typedef struct Conversion {
    char from; // the first of the ASCII letters that change
    const CaseRun *runs;
    size_t run_count;
    const Expansion *expansions;
    size_t expansion_count;
} Conversion;

static const Conversion TO_LOWER = {'A', LOWER_RUNS, COUNT_OF(LOWER_RUNS), LOWER_EXPANSIONS,
                                    COUNT_OF(LOWER_EXPANSIONS)};
static const Conversion TO_UPPER = {'a', UPPER_RUNS, COUNT_OF(UPPER_RUNS), UPPER_EXPANSIONS,
                                    COUNT_OF(UPPER_EXPANSIONS)};

// ASCII, eight letters at a time

// The bit to flip in each ASCII letter of a word.
INLINE uint64_t letter_flips(uint64_t word, char from) {
    const uint64_t ones = UINT64_MAX / 0xFF;
    uint64_t reaches_first = (word & ones * 0x7F) + ones * (uint64_t)(0x80 - from);
    uint64_t passes_last = reaches_first - ones * 26;
    return (reaches_first & ~passes_last & ~word & ones << 7) >> 2;
}

INLINE bool has_letters(Value text, char from) {
    uint64_t flips = 0;
    size_t at = 0;
    for (; !flips && at + 8 <= size_of(text); at += 8) {
        flips = letter_flips(load64(text.bytes + at), from);
    }
    return flips || low_bytes(letter_flips(load64(text.bytes + at), from), size_of(text) - at);
}

// A string to fill, with room for `spare` more bytes, rounded up to whole words.
INLINE Value reserve_words(Heap *heap, uint64_t tag, size_t size, size_t spare, char **out) {
    Value string = string_reserve(heap, tag, (size + spare + 7) & ~(size_t)7, out);
    string.tag = *out ? tag | TAG_COUNTED | size << 32 : TYPE_ABSENT;
    return string;
}

INLINE void flip_letters(char *out, const char *text, size_t size, char from) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = load64(text + at);
        word ^= letter_flips(word, from);
        memcpy(out + at, &word, 8);
    }
}

INLINE Value convert_ascii(Heap *heap, Value text, char from) {
    if (!has_letters(text, from)) {
        return share(text);
    }
    char *out;
    Value converted = reserve_words(heap, TYPE_STRING | TAG_ASCII, size_of(text), 0, &out);
    if (out) {
        flip_letters(out, text.bytes, size_of(text), from);
    }
    return converted;
}

// The rest of Unicode

static int compare_to_run(const void *character, const void *item) {
    const CaseRun *run = item;
    return (*(const uint32_t *)character > run->last) - (*(const uint32_t *)character < run->first);
}

static int compare_to_expansion(const void *character, const void *item) {
    return (int)*(const uint32_t *)character - ((const Expansion *)item)->character;
}

static uint32_t shifted(const Conversion *conversion, uint32_t character) {
    const CaseRun *run =
        bsearch(&character, conversion->runs, conversion->run_count, sizeof *run, compare_to_run);
    bool changes = run && (character - run->first) % run->stride == 0;
    return character + (changes ? (uint32_t)run->shift : 0);
}

static const Expansion *expansion_of(const Conversion *conversion, uint32_t character) {
    return bsearch(&character, conversion->expansions, conversion->expansion_count,
                   sizeof(Expansion), compare_to_expansion);
}

static bool is_cased(uint32_t character) {
    return shifted(&TO_LOWER, character) != character || expansion_of(&TO_LOWER, character) ||
           shifted(&TO_UPPER, character) != character || expansion_of(&TO_UPPER, character);
}

// Digits, accents and inner punctuation, which do not end a word.
static bool is_within_word(uint32_t character) {
    return (character >= 0x300 && character <= 0x36F) ||
           (character > 0 && character < 0x80 && strchr("0123456789'\".-_", (int)character));
}

static bool word_has_letter_before(const char *start, const char *at) {
    uint32_t character = '0';
    while (at > start && is_within_word(character)) {
        do {
            at--;
        } while ((*at & 0xC0) == 0x80);
        character = utf8_next(&(const char *){at});
    }
    return is_cased(character);
}

static bool word_has_letter_from(const char *at, const char *end) {
    uint32_t character = '0';
    while (at < end && is_within_word(character)) {
        character = utf8_next(&at);
    }
    return is_cased(character);
}

static void add_converted(Buffer *out, const Conversion *conversion, uint32_t character) {
    uint32_t converted = shifted(conversion, character);
    const Expansion *expansion =
        converted == character ? expansion_of(conversion, character) : NULL;
    if (!expansion) {
        buffer_add_code_point(out, converted);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(expansion->replacement) && expansion->replacement[i]; i++) {
        buffer_add_code_point(out, expansion->replacement[i]);
    }
}

// For a character whose other case has another size, or depends on its neighbours.
static const uint32_t IRREGULAR = UINT32_MAX;

static uint32_t find_flips(const Conversion *conversion, const char *at) {
    uint32_t character = utf8_next(&at), converted = shifted(conversion, character);
    uint32_t before = 0, after = 0;
    bool regular =
        utf8_encode(character, (char *)&before) == utf8_encode(converted, (char *)&after) &&
        !expansion_of(conversion, character) &&
        !(character == CAPITAL_SIGMA && conversion == &TO_LOWER);
    return regular ? before ^ after : IRREGULAR;
}

// The bits to flip in the bytes of a character past ASCII. Answers are kept beside those bytes,
// which saves two searches; threads may race to write an entry, as it is one word.
INLINE uint32_t character_flips(const Conversion *conversion, const char *at) {
    enum { SLOT_BITS = 12 };
    static _Atomic uint64_t known[2][1 << SLOT_BITS];
    uint32_t bytes = (uint32_t)low_bytes(load64(at), utf8_size(*at));
    _Atomic uint64_t *slot =
        &known[conversion == &TO_LOWER][bytes * 0x9E3779B1 >> (32 - SLOT_BITS)];
    uint64_t entry = *slot;
    if (UNLIKELY((uint32_t)entry != bytes)) {
        *slot = entry = (uint64_t)find_flips(conversion, at) << 32 | bytes;
    }
    return (uint32_t)(entry >> 32);
}

static Value convert_irregular(Heap *heap, Value text, const Conversion *conversion) {
    LOCAL_BUFFER(out);
    for (const char *next = text.bytes, *end = next + size_of(text); next < end;) {
        const char *start = next;
        uint32_t character = utf8_next(&next);
        uint64_t flips = character < 0x80 ? letter_flips(character, conversion->from)
                                          : character_flips(conversion, start);
        if (flips != IRREGULAR) {
            buffer_add(&out, &(uint64_t){load64(start) ^ flips}, (size_t)(next - start));
        } else if (character == CAPITAL_SIGMA && word_has_letter_before(text.bytes, start) &&
                   !word_has_letter_from(next, end)) {
            buffer_add_code_point(&out, FINAL_SIGMA);
        } else {
            add_converted(&out, conversion, character);
        }
    }
    return buffer_string(heap, &out);
}

// Nearly always, each character keeps its size and is changed where it lies.
static Value convert_unicode(Heap *heap, Value text, const Conversion *conversion) {
    size_t size = size_of(text);
    char *out;
    Value converted = reserve_words(heap, TYPE_STRING, size, sizeof(uint32_t), &out);
    if (!out) {
        return converted;
    }
    memcpy(out, text.bytes, size);
    for (size_t chunk = 0; chunk < size; chunk += SCAN_WIDTH) {
        uint64_t leads = scan_all_masked(text.bytes + chunk, ~0x3F, ~0x3F);
        for (leads &= first_bits(size - chunk); leads; leads &= leads - 1) {
            size_t at = chunk + (size_t)__builtin_ctzll(leads);
            uint32_t flips = character_flips(conversion, text.bytes + at);
            if (UNLIKELY(flips == IRREGULAR)) {
                release(converted);
                return convert_irregular(heap, text, conversion);
            }
            memcpy(out + at, &(uint32_t){(uint32_t)load64(text.bytes + at) ^ flips}, sizeof flips);
        }
    }
    flip_letters(out, out, size, conversion->from);
    return converted;
}

INLINE Value convert(Heap *heap, Value text, const Conversion *conversion) {
    return string_is_ascii(text) ? convert_ascii(heap, text, conversion->from)
                                 : convert_unicode(heap, text, conversion);
}

Value string_to_lower(Heap *heap, Value text) { return convert(heap, text, &TO_LOWER); }
Value string_to_upper(Heap *heap, Value text) { return convert(heap, text, &TO_UPPER); }

FUNCTION(to_lower, "TOLOWER", "text:STRING -> STRING", "Puts a string in lower case.") {
    return push(vm, string_to_lower(vm->heap, args[0]));
}

FUNCTION(to_upper, "TOUPPER", "text:STRING -> STRING", "Puts a string in upper case.") {
    return push(vm, string_to_upper(vm->heap, args[0]));
}
