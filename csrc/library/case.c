// Lower and upper case.
#include "library/case_table.h"
#include "library/strings.h"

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

// The bit to flip in each letter of a word, which is to be all ASCII as far as it matters.
INLINE uint64_t letter_flips(uint64_t word, char from) {
    const uint64_t ones = UINT64_MAX / 0xFF;
    uint64_t reaches_first = word + ones * (uint64_t)(0x80 - from);
    uint64_t passes_last = word + ones * (uint64_t)(0x80 - from - 26);
    return (reaches_first & ~passes_last & ones << 7) >> 2;
}

INLINE bool has_letters(Value text, char from) {
    uint64_t flips = 0;
    size_t at = 0;
    for (; !flips && at + 8 <= size_of(text); at += 8) {
        flips = letter_flips(load64(text.bytes + at), from);
    }
    return flips || low_bytes(letter_flips(load64(text.bytes + at), from), size_of(text) - at);
}

INLINE Value convert_ascii(Heap *heap, Value text, char from) {
    if (!has_letters(text, from)) {
        return share(text);
    }
    // The room is rounded up to whole words, and the size is then that of the text.
    char *out;
    Value converted = string_reserve(heap, TYPE_STRING, (size_of(text) + 7) & ~(size_t)7, &out);
    for (size_t at = 0; out && at < size_of(text); at += 8) {
        uint64_t word = load64(text.bytes + at);
        word ^= letter_flips(word, from);
        memcpy(out + at, &word, 8);
    }
    converted.tag = out ? TYPE_STRING | TAG_COUNTED | TAG_ASCII | size_of(text) << 32 : TYPE_ABSENT;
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

// Most characters stay as they are. Those found to are kept here by the low bits of their code,
// which saves two searches; threads may race to write an entry, as it is one word.
static bool stays(const Conversion *conversion, uint32_t character) {
    static _Atomic uint32_t staying[2][1024];
    _Atomic uint32_t *entry = &staying[conversion == &TO_LOWER][character % 1024];
    if (*entry != character && shifted(conversion, character) == character &&
        !expansion_of(conversion, character)) {
        *entry = character;
    }
    return *entry == character;
}

static Value convert_unicode(Heap *heap, Value text, const Conversion *conversion) {
    OWNED_BUFFER Buffer out = {0};
    const char *unchanged = text.bytes, *end = unchanged + size_of(text);
    for (const char *next = unchanged; next < end;) {
        const char *start = next;
        uint32_t character = utf8_next(&next);
        if (character < 0x80 ? !letter_flips(character, conversion->from)
                             : stays(conversion, character)) {
            continue;
        }
        buffer_add(&out, unchanged, (size_t)(start - unchanged));
        unchanged = next;
        if (character < 0x80) {
            buffer_add_byte(&out, (int)(character ^ letter_flips(character, conversion->from)));
        } else if (character == CAPITAL_SIGMA && conversion == &TO_LOWER &&
                   word_has_letter_before(text.bytes, start) && !word_has_letter_from(next, end)) {
            buffer_add_code_point(&out, FINAL_SIGMA);
        } else {
            add_converted(&out, conversion, character);
        }
    }
    if (unchanged == text.bytes) {
        return share(text);
    }
    buffer_add(&out, unchanged, (size_t)(end - unchanged));
    return buffer_string(heap, &out);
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
