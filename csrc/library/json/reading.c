// JSON->, in one pass. Like Warp 10 it also takes NaN and the infinities, reads a missing item as
// null, and ignores what follows the first value.
#include "library/json/guesses.h"
#include "library/json/scanning.h"
#include "library/library.h"
#include "library/numbers/decimals.h"
#include "value/digits.h"

enum { FIRST_MAP_CAPACITY = 8, FIRST_LIST_CAPACITY = 4 };

// The place in the text is passed beside this, which keeps it in a register. Each `read_` returns
// the place after what it read, or NULL.
typedef struct Reader {
    Vm *vm;
    Heap *heap;
    const Value *text;
    const char *end;
    size_t depth;
    Guess *guesses;
} Reader;

static COLD const char *expect(const Reader *reader, const char *at, const char *wanted) {
    enum { MOST_SHOWN = 24 };
    size_t position = utf16_length(reader->text->bytes, (size_t)(at - reader->text->bytes)) + 1;
    if (at == reader->end) {
        vm_record_error(reader->vm, "needs %s at character %zu, where the text ends", wanted,
                        position);
    } else {
        vm_record_error(reader->vm, "needs %s at character %zu, but finds '%.*s'", wanted, position,
                        (int)MIN(reader->end - at, MOST_SHOWN), at);
    }
    return NULL;
}

INLINE char peek(const Reader *reader, const char *at) {
    return LIKELY(at < reader->end) ? *at : '\0';
}

INLINE const char *skip_space(const Reader *reader, const char *at) {
    while (UNLIKELY(json_is_space(peek(reader, at)))) {
        at++;
    }
    return at;
}

// Strings

// `at` is just past the backslash.
static const char *read_escape(const Reader *reader, const char *at, Buffer *text) {
    static const char meanings[128] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    unsigned char letter = (unsigned char)peek(reader, at);
    if (letter < sizeof meanings && meanings[letter]) {
        buffer_add_byte(text, meanings[letter]);
        return at + 1;
    }
    if (letter != 'u') {
        return expect(reader, at, "an escape that JSON has");
    }
    uint32_t unit = 0;
    for (int i = 1; i <= 4; i++) {
        int digit = digit_value(peek(reader, at + i));
        if (digit >= 16) {
            return expect(reader, at + 1, "four hexadecimal digits");
        }
        unit = unit * 16 + (uint32_t)digit;
    }
    buffer_add_code_point(text, unit);
    return at + 5;
}

static const char *read_escaped_string(const Reader *reader, const char *at, Value *string) {
    LOCAL_BUFFER(text);
    while (at) {
        const char *stop = json_skip_plain_text(at, reader->end);
        buffer_add_string(&text, string_view(at, (size_t)(stop - at), is_ascii(*reader->text)));
        if (peek(reader, stop) == '"') {
            *string = buffer_string(reader->heap, &text);
            return is_absent(*string) ? NULL : stop + 1;
        }
        at = peek(reader, stop) == '\\' ? read_escape(reader, stop + 1, &text)
                                        : expect(reader, stop, "a closing quote");
    }
    return NULL;
}

// `at` is just past the opening quote.
INLINE const char *read_string(const Reader *reader, const char *at, Value *string) {
    const char *stop = json_skip_plain_text(at, reader->end);
    if (UNLIKELY(peek(reader, stop) != '"')) {
        Value unescaped = ABSENT;
        stop = read_escaped_string(reader, at, &unescaped);
        *string = unescaped;
        return stop;
    }
    *string = string_slice(reader->heap, *reader->text, (size_t)(at - reader->text->bytes),
                           (size_t)(stop - at));
    return is_absent(*string) ? NULL : stop + 1;
}

// Numbers and words

static const char *read_word(const Reader *reader, const char *at, Value *value) {
#define WORD(text, type, field, payload)                                                           \
    {                                                                                              \
        text, sizeof(text) - 1, { .tag = type, .field = (payload) }                                \
    }
    static const struct {
        const char *text;
        size_t size;
        Value value;
    } words[] = {
        WORD("true", TYPE_BOOLEAN, integer, 1),
        WORD("false", TYPE_BOOLEAN, integer, 0),
        WORD("null", TYPE_NULL, integer, 0),
        WORD("NaN", TYPE_DOUBLE, real, NAN),
        WORD("Infinity", TYPE_DOUBLE, real, INFINITY),
        WORD("+Infinity", TYPE_DOUBLE, real, INFINITY),
        WORD("-Infinity", TYPE_DOUBLE, real, -INFINITY),
        WORD("+INF", TYPE_DOUBLE, real, INFINITY),
        WORD("-INF", TYPE_DOUBLE, real, -INFINITY),
    };
#undef WORD
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t size = words[i].size;
        if (size <= (size_t)(reader->end - at) && *at == words[i].text[0] &&
            memcmp(at, words[i].text, size) == 0 && digit_value(peek(reader, at + size)) >= 36) {
            *value = words[i].value;
            return at + size;
        }
    }
    return expect(reader, at, "a JSON value");
}

INLINE const char *skip_digits(const Reader *reader, const char *at) {
    size_t count;
    do {
        count = word_digit_count(load64(at));
        at += count;
    } while (UNLIKELY(count == 8) && at < reader->end);
    return MIN(at, reader->end);
}

// Moves past the optional fraction and exponent.
INLINE const char *skip_real_part(const Reader *reader, const char *at) {
    if (peek(reader, at) == '.') {
        const char *digits = at + 1;
        if (UNLIKELY((at = skip_digits(reader, digits)) == digits)) {
            return expect(reader, at, "a digit");
        }
    }
    if (UNLIKELY((peek(reader, at) | 0x20) == 'e')) {
        const char *digits = at + 1 + (peek(reader, at + 1) == '-' || peek(reader, at + 1) == '+');
        if ((at = skip_digits(reader, digits)) == digits) {
            return expect(reader, at, "a digit");
        }
    }
    return at;
}

// A whole number that no LONG can hold becomes a BIGDECIMAL.
static Value convert_unusual_number(Vm *vm, const char *text, size_t size, bool whole) {
    int64_t integer;
    double real;
    if (!whole) {
        return parse_double(text, size, &real) ? double_value(real) : ABSENT;
    }
    if (parse_long(text, size, 10, &integer)) {
        return long_value(integer);
    }
    return big_decimal_from_text(vm, (Text){text, size});
}

static const char *read_any_number(const Reader *reader, const char *start, Value *number) {
    const char *digits = start + (*start == '-'), *whole_end = skip_digits(reader, digits);
    if (UNLIKELY(whole_end == digits)) {
        Value word = ABSENT;
        const char *end = read_word(reader, start, &word);
        *number = word;
        return end;
    }
    if (UNLIKELY(*digits == '0' && whole_end > digits + 1)) {
        return expect(reader, start, "a number with no leading zero");
    }
    const char *end = skip_real_part(reader, whole_end);
    if (UNLIKELY(!end)) {
        return NULL;
    }
    size_t size = (size_t)(end - start);
    int64_t integer;
    double real;
    if (end == whole_end && parse_plain_long(start, size, &integer)) {
        *number = long_value(integer);
    } else if (end != whole_end && parse_plain_double(start, size, &real)) {
        *number = double_value(real);
    } else {
        *number = convert_unusual_number(reader->vm, start, size, end == whole_end);
    }
    return is_absent(*number) ? NULL : end;
}

// Most numbers have under eight digits on each side of any point, and are converted as they are
// measured. As in parse_plain_decimal, one division then rounds correctly.
INLINE const char *read_number(const Reader *reader, const char *start, Value *number) {
    static const int64_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    const char *at = start + (*start == '-');
    int64_t sign = at == start ? 1 : -1;
    size_t count = word_digit_count(load64(at)), decimals = 0;
    bool is_short = count - 1 < 7 && !((*at == '0') & (count > 1));
    const char *end = at + count;
    if (*end == '.') {
        decimals = word_digit_count(load64(end + 1));
        is_short &= decimals - 1 < 7;
        end += 1 + decimals;
    }
    if (UNLIKELY(!is_short || end >= reader->end || (*end | 0x20) == 'e')) {
        Value unusual = ABSENT;
        end = read_any_number(reader, start, &unusual);
        *number = unusual;
        return end;
    }
    uint64_t whole, fraction;
    word_digits(load64(at), count, &whole);
    if (decimals == 0) {
        *number = long_value(sign * (int64_t)whole);
        return end;
    }
    word_digits(load64(end - decimals), decimals, &fraction);
    int64_t digits = (int64_t)whole * powers[decimals] + (int64_t)fraction;
    *number = double_value((double)digits / (double)(sign * powers[decimals]));
    return end;
}

// Containers

static const char *read_container(Reader *reader, const char *at, size_t guess, Value *container);

// `*value` stays ABSENT on failure. `guess` is the number of the one for the first key in it.
INLINE const char *read_value(Reader *reader, const char *at, size_t guess, Value *value) {
    char first = peek(reader, at);
    if (first == '"') {
        return read_string(reader, at + 1, value);
    }
    if (first == '{' || first == '[') {
        Value container = ABSENT;
        at = read_container(reader, at, guess, &container);
        *value = container;
        return at;
    }
    return UNLIKELY(first == '\0') ? expect(reader, at, "a JSON value")
                                   : read_number(reader, at, value);
}

// A value inside a container, which is NULL if it is left out before a comma or `closer`.
INLINE const char *read_item(Reader *reader, const char *at, char closer, size_t guess,
                             Value *item) {
    at = skip_space(reader, at);
    if (UNLIKELY(peek(reader, at) == ',' || peek(reader, at) == closer)) {
        *item = NULL_VALUE;
        return at;
    }
    at = read_value(reader, at, guess, item);
    return at ? skip_space(reader, at) : NULL;
}

INLINE const char *read_items(Reader *reader, const char *at, size_t guess, List *list) {
    for (;; at++) {
        Value item = ABSENT;
        at = read_item(reader, at, ']', guess, &item);
        if (!list_push_fresh(list, item)) {
            return NULL;
        }
        if (peek(reader, at) != ',') {
            return peek(reader, at) == ']' ? at + 1 : expect(reader, at, "a comma or ]");
        }
    }
}

INLINE const char *read_key(const Reader *reader, const char *at, Value *key) {
    at = skip_space(reader, at);
    if (UNLIKELY(peek(reader, at) != '"')) {
        return expect(reader, at, "a key in double quotes");
    }
    if (UNLIKELY(!(at = read_string(reader, at + 1, key)))) {
        return NULL;
    }
    at = skip_space(reader, at);
    return LIKELY(peek(reader, at) == ':') ? at + 1 : expect(reader, at, "a colon");
}

// As read_key, and it makes the guess right.
static const char *learn_key(const Reader *reader, const char *at, Guess *guess, size_t first,
                             Value *key) {
    const char *value = read_key(reader, at, key);
    if (value) {
        value = skip_space(reader, value);
        guess_learn(guess, first, (Text){at, (size_t)(value - at)}, *key);
    }
    return value;
}

// A key whose bit no earlier key had is new, and needs no search.
INLINE const char *read_members(Reader *reader, const char *at, size_t first, Map *map) {
    size_t next = first;
    for (uint64_t seen = 0;; at++) {
        Value key, value = ABSENT;
        if (UNLIKELY(map->size == map->capacity && map->is_in_place) && !map_widen_record(map)) {
            return NULL;
        }
        Guess *guess = &reader->guesses[next];
        if (LIKELY(guess_holds(guess, at, reader->end))) {
            key = string_slice(reader->heap, *reader->text,
                               (size_t)(at - reader->text->bytes) + guess->key_start,
                               guess->key_size);
            at = UNLIKELY(is_absent(key)) ? NULL : at + guess->size;
        } else {
            Value learnt = ABSENT;
            at = learn_key(reader, at, guess, first, &learnt);
            key = learnt;
        }
        uint64_t bit = guess->key_bit;
        next = guess->next;
        if (UNLIKELY(!at || !(at = read_item(reader, at, ',', next ^ 1, &value)))) {
            release(key);
            return NULL;
        }
        if (!(UNLIKELY(seen & bit) ? put_read_entry(reader->vm, map, key, value)
                                   : map_append_inline(map, key, value))) {
            return NULL;
        }
        seen |= bit;
        if (peek(reader, at) != ',') {
            return peek(reader, at) == '}' ? at + 1 : expect(reader, at, "a comma or }");
        }
    }
}

static const char *read_container(Reader *reader, const char *at, size_t guess, Value *container) {
    if (UNLIKELY(reader->depth++ == MAX_NESTING)) {
        vm_record_error(reader->vm, "finds more than %d levels of nesting", MAX_NESTING);
        return NULL;
    }
    bool is_object = *at == '{';
    at = skip_space(reader, at + 1);
    bool empty = peek(reader, at) == (is_object ? '}' : ']');
    OWNED Value made = is_object ? map_new_record(reader->heap, empty ? 0 : FIRST_MAP_CAPACITY)
                                 : list_new(reader->heap, empty ? 0 : FIRST_LIST_CAPACITY);
    if (UNLIKELY(is_absent(made))) {
        return NULL;
    }
    at = empty       ? at + 1
         : is_object ? read_members(reader, at, guess, made.map)
                     : read_items(reader, at, guess, made.list);
    *container = at ? take(&made) : ABSENT;
    reader->depth--;
    return at;
}

static Value start_guessing(Vm *vm, MAYBE_UNUSED Value key) { return guesses_new(vm->heap); }

FUNCTION(from_json, "JSON->", "json:STRING -> value",
         "Reads JSON: objects become maps, and arrays lists.") {
    Value text = string_pin(vm->heap, args[0]);
    Value guesses = vm_remember(vm, long_value(0), start_guessing);
    if (is_absent(guesses)) {
        return false;
    }
    Reader reader = {vm, vm->heap, &text, text.bytes + size_of(text), 0, guesses.object};
    Value value = ABSENT;
    const char *end = read_value(&reader, skip_space(&reader, text.bytes), 0, &value);
    if ((is_number(value) || is_big_decimal(value)) && end < reader.end && !json_is_space(*end)) {
        release(value);
        return expect(&reader, end, "the end of the number");
    }
    return push(vm, value);
}
