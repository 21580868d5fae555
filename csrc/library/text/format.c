#include "library/text/format.h"

// Languages

// How some languages write numbers, by the Unicode CLDR.
typedef struct Numerals {
    uint32_t zero, point, group;
    const char *languages;
} Numerals;

static const Numerals NUMERALS[] = {
    {'0', '.', ',',
     "en ak am bm bo ce cy ee fil ga gd gu gv ha haw he hi ig ii iw ja ji ki kn ko kw lg mg mi ml "
     "mn ms mt nd oc om or pa qu si sn so sw ta te th ti to ug ur yi yo zh zu"},
    {'0', ',', '.',
     "az bs ca da de el es eu fo fy gl hr ia id in is it jv kl km ku lb ln lo lu mk nl pt rn ro rw "
     "sc sg sl sr su tr vi wo"},
    {'0', ',', 0xA0,
     "af be bg br cs cv eo et ff fi hu hy ka kk ky lt lv nb nn no os pl ru se sk sq sv tg tk tt uk "
     "uz"},
    {'0', ',', 0x202F, "fr"},
    {'0', '.', 0x2019, "rm"},
    {'0', '.', 0xA0, "xh"},
    {0x660, 0x66B, 0x66C, "ar sd"},
    {0x6F0, 0x66B, 0x66C, "fa ks ps"},
    {0x966, '.', ',', "mr ne sa"},
    {0x9E6, '.', ',', "as bn"},
    {0xF20, '.', ',', "dz"},
    {0x1040, '.', ',', "my"},
};

// NULL if the language is unknown.
static const Numerals *find_numerals(Value language) {
    for (const Numerals *numerals = NUMERALS; numerals < NUMERALS + COUNT_OF(NUMERALS);
         numerals++) {
        for (const char *code = numerals->languages; *code; code += strspn(code, " ")) {
            size_t size = strcspn(code, " ");
            if (size == size_of(language) && memcmp(code, language.bytes, size) == 0) {
                return numerals;
            }
            code += size;
        }
    }
    return NULL;
}

static Value localize(Heap *heap, const Buffer *ascii, const Numerals *numerals) {
    OWNED_BUFFER Buffer local = {.failed = ascii->failed};
    for (size_t i = 0; i < ascii->size; i++) {
        uint32_t character = (unsigned char)ascii->bytes[i], digit = character - '0';
        buffer_add_code_point(&local, digit < 10         ? numerals->zero + digit
                                      : character == '.' ? numerals->point
                                      : character == ',' ? numerals->group
                                                         : character);
    }
    return buffer_string(heap, &local);
}

typedef struct Formatter {
    Vm *vm;
    const char *next, *end; // in the format
    const List *arguments;
    int64_t sequential, latest; // indices of arguments, from 1
    const Numerals *numerals;
    bool english;
    Buffer *field; // scratch
} Formatter;

// Conversions. Each returns a STRING, or ABSENT.

static Value convert_text(const Formatter *formatter, MAYBE_UNUSED const Specifier *specifier,
                          Value value) {
    return text_argument(formatter->vm, value);
}

static Value convert_truth(const Formatter *formatter, MAYBE_UNUSED const Specifier *specifier,
                           Value value) {
    return string_from(formatter->vm->heap, !is_boolean(value) || value.integer ? "true" : "false");
}

// Java's hashCode.
static Value convert_hash(const Formatter *formatter, MAYBE_UNUSED const Specifier *specifier,
                          Value value) {
    uint32_t hash = (uint32_t)(value.integer ^ value.integer >> 32);
    if (is_boolean(value)) {
        hash = value.integer ? 1231 : 1237;
    } else if (is_string(value)) {
        OWNED Value units = string_units(formatter->vm->heap, value);
        formatter->field->failed |= is_absent(units);
        hash = 0;
        for (size_t i = 0; i < size_of(units) / sizeof(uint16_t); i++) {
            hash = 31 * hash + ((const uint16_t *)units.object)[i];
        }
    }
    buffer_printf(formatter->field, "%" PRIx32, hash);
    return buffer_string(formatter->vm->heap, formatter->field);
}

static Value field_text(const Formatter *formatter, bool local) {
    return local && formatter->numerals != NUMERALS
               ? localize(formatter->vm->heap, formatter->field, formatter->numerals)
               : buffer_string(formatter->vm->heap, formatter->field);
}

// For %d. JSON-> gives such a number where Warp 10 has a BigInteger.
static Value convert_whole_decimal(const Formatter *formatter, Specifier specifier, Value value) {
    OWNED Value numeral = vm_convert(formatter->vm, "BD->", value);
    if (is_absent(numeral)) {
        return ABSENT;
    }
    if (memchr(numeral.bytes, '.', size_of(numeral))) {
        vm_record_error(formatter->vm, "needs a whole number for %%d, not %.*s", SHOWN(numeral));
        return ABSENT;
    }
    specifier.conversion = 'f';
    specifier.precision = 0;
    format_decimal(formatter->field, &specifier, numeral);
    return field_text(formatter, true);
}

static Value convert_integer(const Formatter *formatter, const Specifier *specifier, Value value) {
    if (is_big_decimal(value)) {
        return convert_whole_decimal(formatter, *specifier, value);
    }
    format_integer(formatter->field, specifier, value.integer);
    return field_text(formatter, specifier->conversion == 'd');
}

static Value convert_real(const Formatter *formatter, const Specifier *specifier, Value value) {
    if (specifier->conversion == 'a' && isfinite(value.real)) {
        format_hexadecimal_double(formatter->field, specifier, value.real);
        return field_text(formatter, false);
    }
    OWNED Value numeral = text_argument(formatter->vm, value);
    if (is_absent(numeral)) {
        return ABSENT;
    }
    format_decimal(formatter->field, specifier, numeral);
    return field_text(formatter, true);
}

static Value convert_date(const Formatter *formatter, const Specifier *specifier, Value value) {
    char field = specifier->date_field;
    if (field == 'P' || !format_date(formatter->field, field, value.integer)) {
        vm_record_error(formatter->vm, "knows no such field of a date as this %%t asks for");
        return ABSENT;
    }
    if (!formatter->english && strchr("aAbBhcpr", field)) {
        vm_record_error(formatter->vm, "knows the words of a date only in English");
        return ABSENT;
    }
    return field_text(formatter, true);
}

enum {
    SIGNS = FLAG_PLUS | FLAG_SPACE | FLAG_PARENTHESES,
    NUMERIC = SIGNS | FLAG_ZEROS,
    LONGS = TYPE_BIT(TYPE_LONG),
    DOUBLES = TYPE_BIT(TYPE_DOUBLE),
    REALS = DOUBLES | TYPE_BIT(TYPE_BIGDECIMAL),
    SCALARS = LONGS | DOUBLES | TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_STRING),
    ANY = (1 << TYPE_COUNT) - 1,
};

typedef struct Conversion {
    const char *letters; // with the capital, if that is allowed
    unsigned flags;      // besides - and <
    enum { IMPRECISE, CUTS, ROUNDS } precision;
    TypeSet types; // besides NULL
    Value (*convert)(const Formatter *formatter, const Specifier *specifier, Value value);
} Conversion;

static const Conversion CONVERSIONS[] = {
    {"sS", 0, CUTS, ANY, convert_text},
    {"d", NUMERIC | FLAG_GROUPED, IMPRECISE, LONGS | TYPE_BIT(TYPE_BIGDECIMAL), convert_integer},
    {"f", NUMERIC | FLAG_GROUPED | FLAG_ALTERNATE, ROUNDS, REALS, convert_real},
    {"eE", NUMERIC | FLAG_ALTERNATE, ROUNDS, REALS, convert_real},
    {"gG", NUMERIC | FLAG_GROUPED, ROUNDS, REALS, convert_real},
    {"aA", (NUMERIC & ~FLAG_PARENTHESES) | FLAG_ALTERNATE, ROUNDS, DOUBLES, convert_real},
    {"oxX", FLAG_ZEROS | FLAG_ALTERNATE, IMPRECISE, LONGS, convert_integer},
    {"tT", 0, IMPRECISE, LONGS, convert_date},
    {"bB", 0, CUTS, ANY, convert_truth},
    {"hH", 0, CUTS, SCALARS, convert_hash},
    {"cC%n", 0, IMPRECISE, 0, NULL}, // no type is a character to Java
};

// Specifiers

static char peek(const Formatter *formatter) {
    return formatter->next < formatter->end ? *formatter->next : '\0';
}

static char read_byte(Formatter *formatter) {
    return formatter->next < formatter->end ? *formatter->next++ : '\0';
}

// NOT_GIVEN if there are no digits. It saturates above INT32_MAX.
static int64_t read_count(Formatter *formatter) {
    int64_t count = NOT_GIVEN;
    while (digit_value(peek(formatter)) < 10) {
        count = 10 * MIN(MAX(count, 0), INT32_MAX) + digit_value(read_byte(formatter));
    }
    return count;
}

// False if a flag is there twice.
static bool read_flags(Formatter *formatter, unsigned *flags) {
    static const char SYMBOLS[] = FORMAT_FLAGS;
    while (peek(formatter) && strchr(SYMBOLS, peek(formatter))) {
        unsigned flag = 1U << (strchr(SYMBOLS, read_byte(formatter)) - SYMBOLS);
        if (*flags & flag) {
            return false;
        }
        *flags |= flag;
    }
    return true;
}

static bool has_both(unsigned flags, unsigned a, unsigned b) { return (flags & a) && (flags & b); }

static bool suits(const Specifier *specifier, const Conversion *conversion) {
    unsigned flags = specifier->flags;
    return !(flags & ~(conversion->flags | FLAG_LEFT | FLAG_PREVIOUS)) &&
           !has_both(flags, FLAG_PLUS, FLAG_SPACE) && !has_both(flags, FLAG_LEFT, FLAG_ZEROS) &&
           (specifier->width == NOT_GIVEN ? !(flags & (FLAG_LEFT | FLAG_ZEROS))
                                          : specifier->conversion != 'n') &&
           (specifier->precision == NOT_GIVEN || conversion->precision != IMPRECISE) &&
           specifier->index != 0 && MAX(specifier->width, specifier->precision) <= INT32_MAX;
}

// After a %. NULL if it is malformed.
static const Conversion *read_specifier(Formatter *formatter, Specifier *specifier) {
    const char *start = formatter->next;
    *specifier = (Specifier){.index = read_count(formatter), .precision = NOT_GIVEN};
    if (specifier->index == NOT_GIVEN || read_byte(formatter) != '$') {
        specifier->index = NOT_GIVEN;
        formatter->next = start;
    }
    bool valid = read_flags(formatter, &specifier->flags);
    specifier->width = read_count(formatter);
    if (peek(formatter) == '.') {
        formatter->next++;
        specifier->precision = read_count(formatter);
        valid &= specifier->precision != NOT_GIVEN;
    }
    char letter = read_byte(formatter);
    specifier->conversion = (char)(letter | 0x20);
    specifier->upper = letter != specifier->conversion;
    specifier->date_field = specifier->conversion == 't' ? read_byte(formatter) : '\0';
    for (size_t i = 0; valid && letter && i < COUNT_OF(CONVERSIONS); i++) {
        if (strchr(CONVERSIONS[i].letters, letter)) {
            return suits(specifier, &CONVERSIONS[i]) ? &CONVERSIONS[i] : NULL;
        }
    }
    return NULL;
}

// Borrowed, or ABSENT if there is none.
static Value next_argument(Formatter *formatter, const Specifier *specifier) {
    if (!(specifier->flags & FLAG_PREVIOUS)) {
        formatter->latest = specifier->index > 0 ? specifier->index : ++formatter->sequential;
    }
    bool exists = formatter->latest > 0 && formatter->latest <= formatter->arguments->size;
    return exists ? formatter->arguments->items[formatter->latest - 1] : ABSENT;
}

// Fails and returns ABSENT if the argument does not suit. `written` is the specifier, for messages.
static Value convert_argument(Formatter *formatter, const Specifier *specifier,
                              const Conversion *conversion, Value written) {
    Vm *vm = formatter->vm;
    Value value = next_argument(formatter, specifier);
    if (!is_null(value) && (is_absent(value) || !has_type(value, conversion->types))) {
        vm_record_error(vm, "has no value of the right type for %.*s: it finds %s", SHOWN(written),
                        is_absent(value) ? "none" : misfit(vm, value));
        return ABSENT;
    }
    formatter->field->size = 0;
    OWNED Value text = is_null(value)
                           ? string_from(vm->heap, specifier->conversion == 'b' ? "false" : "null")
                           : conversion->convert(formatter, specifier, value);
    bool cuts = (is_null(value) || conversion->precision == CUTS) && specifier->precision >= 0;
    if (!is_absent(text) && cuts && (size_t)specifier->precision < string_length(text)) {
        assign(&text, string_slice_units(vm->heap, text, 0, (size_t)specifier->precision));
    }
    return !is_absent(text) && specifier->upper ? string_to_upper(vm->heap, text) : take(&text);
}

// At a %.
static bool add_field(Formatter *formatter, Buffer *out) {
    const char *start = formatter->next++;
    Specifier specifier;
    const Conversion *conversion = read_specifier(formatter, &specifier);
    size_t size = utf8_valid_prefix(start, (size_t)(formatter->next - start));
    Value written = string_view(start, size, false);
    if (!conversion) {
        return fail(formatter->vm, "cannot make sense of %.*s in its format", SHOWN(written));
    }
    OWNED Value text = specifier.conversion == '%' ? string_view("%", 1, true)
                       : specifier.conversion == 'n'
                           ? string_view("\n", 1, true)
                           : convert_argument(formatter, &specifier, conversion, written);
    if (is_absent(text)) {
        return false;
    }
    int64_t padding = specifier.width - (int64_t)string_length(text);
    add_repeated(out, ' ', specifier.flags & FLAG_LEFT ? 0 : padding);
    buffer_add_string(out, text);
    add_repeated(out, ' ', specifier.flags & FLAG_LEFT ? padding : 0);
    return true;
}

static bool choose_language(Formatter *formatter, Value given) {
    OWNED Value language = string_to_lower(formatter->vm->heap, given);
    if (is_absent(language)) {
        return false;
    }
    formatter->numerals = find_numerals(language);
    formatter->english = string_is(language, "en");
    return formatter->numerals ||
           fail(formatter->vm, "needs the code of a language, such as 'fr', not '%.*s'",
                SHOWN(given));
}

FUNCTION(format, "STRINGFORMAT", "format:STRING values:LIST language:STRING? -> STRING",
         "Writes values into a format in the manner of Java's String.format.") {
    LOCAL_BUFFER(field);
    Formatter formatter = {.vm = vm,
                           .next = args[0].bytes,
                           .end = args[0].bytes + size_of(args[0]),
                           .arguments = args[1].list,
                           .numerals = NUMERALS,
                           .english = true,
                           .field = &field};
    bool ok = is_absent(args[2]) || size_of(args[2]) == 0 || choose_language(&formatter, args[2]);
    LOCAL_BUFFER(out);
    while (ok && !out.failed && formatter.next < formatter.end) {
        size_t left = (size_t)(formatter.end - formatter.next);
        const char *percent = memchr(formatter.next, '%', left);
        size_t plain = percent ? (size_t)(percent - formatter.next) : left;
        buffer_add_string(&out, string_view(formatter.next, plain, false));
        formatter.next += plain;
        ok = !percent || add_field(&formatter, &out);
    }
    return ok && push(vm, buffer_string(vm->heap, &out));
}
