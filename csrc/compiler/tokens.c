#include "compiler/tokens.h"
#include "value/text.h"

static bool is_blank(char byte) { return (unsigned char)byte <= ' '; }
static bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }
static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static bool starts_with(const char *text, const char *end, const char *prefix) {
    return (size_t)(end - text) >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static const char *end_of_line(const char *at, const char *end) {
    while (at < end && !is_line_break(*at)) {
        at++;
    }
    return at;
}

static const char *next_line(const char *line_end, const char *end) {
    return line_end + (starts_with(line_end, end, "\r\n") ? 2 : line_end < end);
}

static const char *skip_blanks_in_line(const char *at, const char *end) {
    while (at < end && is_blank(*at) && !is_line_break(*at)) {
        at++;
    }
    return at;
}

static bool ends_line(const char *at, const char *end) { return at == end || is_line_break(*at); }

// Whether the line that starts at `line` holds `word` and nothing else.
static bool line_is(const char *line, const char *end, const char *word) {
    line = skip_blanks_in_line(line, end);
    return starts_with(line, end, word) &&
           ends_line(skip_blanks_in_line(line + strlen(word), end), end);
}

static TokenKind refuse(Tokens *tokens, const char *why) {
    vm_record_error(tokens->vm, "%s", why);
    return TOKEN_FAILED;
}

static bool skip_block_comment(Tokens *tokens) {
    for (const char *at = tokens->next + 2; at < tokens->end; at++) {
        if (starts_with(at, tokens->end, "*/") &&
            (ends_line(at + 2, tokens->end) || at[2] == ' ')) {
            tokens->next = at + 2;
            return true;
        }
    }
    return fail(tokens->vm,
                "this comment never ends: it needs */ before a space or the end of a line");
}

static bool skip_to_token(Tokens *tokens) {
    while ((tokens->start = tokens->next) < tokens->end) {
        if (is_blank(*tokens->next)) {
            tokens->next++;
        } else if (*tokens->next == '#' || starts_with(tokens->next, tokens->end, "//")) {
            tokens->next = end_of_line(tokens->next, tokens->end);
        } else if (!starts_with(tokens->next, tokens->end, "/*")) {
            break;
        } else if (!skip_block_comment(tokens)) {
            return false;
        }
    }
    return true;
}

static TokenKind give(TokenKind kind, Value given, Value *value) {
    *value = given;
    return is_absent(given) ? TOKEN_FAILED : kind;
}

// A string ends at the first quote that a space or the end of the line follows.
static TokenKind read_string(Tokens *tokens, Value *value) {
    const char *first = tokens->start + 1, *at = first, *end = tokens->end;
    while (!ends_line(at, end) &&
           !(*at == *tokens->start &&
             (ends_line(skip_blanks_in_line(at + 1, end), end) || at[1] == ' '))) {
        at++;
    }
    if (ends_line(at, end)) {
        return refuse(
            tokens,
            "this string never ends: it needs its quote before a space or the end of the line");
    }
    tokens->next = at + 1;
    Heap *heap = tokens->vm->heap;
    size_t size = (size_t)(at - first);
    if (!memchr(first, '%', size)) {
        return give(TOKEN_LITERAL, string_new(heap, first, size), value);
    }
    OWNED_BUFFER Buffer bytes = {0};
    if (!buffer_add_percent_decoded(&bytes, first, size)) {
        return refuse(
            tokens,
            "a % in a string needs two hexadecimal digits after it: write %25 for a percent sign");
    }
    return give(TOKEN_LITERAL, bytes.failed ? ABSENT : string_decode(heap, bytes.bytes, bytes.size),
                value);
}

static TokenKind read_long_string(Tokens *tokens, Value *value) {
    const char *line = tokens->start, *end = tokens->end;
    while (line > tokens->text && !is_line_break(line[-1])) {
        line--;
    }
    if (!line_is(line, end, "<'")) {
        return refuse(tokens, "<' must be alone on its line");
    }
    OWNED_BUFFER Buffer text = {0};
    for (line = next_line(end_of_line(line, end), end); !line_is(line, end, "'>");) {
        if (line == end) {
            return refuse(tokens, "this string never ends: it needs '> alone on a line");
        }
        const char *line_end = end_of_line(line, end);
        buffer_add_text(&text, text.size > 0 ? "\n" : "");
        buffer_add(&text, line, (size_t)(line_end - line));
        line = next_line(line_end, end);
    }
    tokens->next = end_of_line(line, end);
    return give(TOKEN_LITERAL, buffer_string(tokens->vm->heap, &text), value);
}

// Digits past 64 bits are shifted out.
static TokenKind read_bits(Tokens *tokens, const char *digits, int radix, Value *value) {
    int64_t number = 0, digit;
    for (; digits < tokens->next; digits++) {
        if (!parse_long(digits, 1, radix, &digit)) {
            return refuse(tokens, radix == 2 ? "this is not a binary number"
                                             : "this is not a hexadecimal number");
        }
        number = number * radix + digit;
    }
    return give(TOKEN_LITERAL, long_value(number), value);
}

static bool is_made_of(const char *text, size_t size, const char *allowed) {
    while (size > 0 && strchr(allowed, text[size - 1])) {
        size--;
    }
    return size == 0;
}

// TOKEN_FUNCTION if the word is not a number or a boolean.
static TokenKind read_scalar(Tokens *tokens, const char *word, size_t size, Value *value) {
    bool has_sign = *word == '-' || *word == '+';
    const char *digits = word + has_sign;
    size_t count = size - has_sign;
    bool numeric = count > 0 && is_digit(*digits);
    int64_t integer;
    double real;
    if (size > 2 && word[0] == '0' && (word[1] == 'x' || word[1] == 'b')) {
        return read_bits(tokens, word + 2, word[1] == 'x' ? 16 : 2, value);
    }
    if (numeric && is_made_of(digits, count, "0123456789")) {
        return parse_long(word, size, 10, &integer)
                   ? give(TOKEN_LITERAL, long_value(integer), value)
                   : refuse(tokens, "this number does not fit in a LONG");
    }
    if (((numeric && is_made_of(digits, count, "0123456789.eE+-")) ||
         text_is((Text){digits, count}, "NaN") || text_is((Text){digits, count}, "Infinity")) &&
        parse_double(word, size, &real)) {
        return give(TOKEN_LITERAL, double_value(real), value);
    }
    bool yes = text_is_in_any_case((Text){word, size}, "t") ||
               text_is_in_any_case((Text){word, size}, "true");
    if (yes || text_is_in_any_case((Text){word, size}, "f") ||
        text_is_in_any_case((Text){word, size}, "false")) {
        return give(TOKEN_LITERAL, boolean_value(yes), value);
    }
    return TOKEN_FUNCTION;
}

static TokenKind read_word(Tokens *tokens, Value *value) {
    const char *word = tokens->start;
    while (tokens->next < tokens->end && !is_blank(*tokens->next)) {
        tokens->next++;
    }
    size_t size = (size_t)(tokens->next - word);
    if (text_is((Text){word, size}, "<%") || text_is((Text){word, size}, "%>")) {
        return *word == '<' ? TOKEN_OPEN_MACRO : TOKEN_CLOSE_MACRO;
    }
    if (text_is((Text){word, size}, "<'")) {
        return read_long_string(tokens, value);
    }
    if (starts_with(word, tokens->next, "*/")) {
        return refuse(tokens, "*/ has no comment to end");
    }
    TokenKind kind = *word == '$'   ? TOKEN_LOAD
                     : *word == '@' ? TOKEN_RUN
                     : starts_with(word, tokens->next, "!$")
                         ? TOKEN_LOAD_EARLY
                         : read_scalar(tokens, word, size, value);
    if (kind < TOKEN_LOAD) {
        return kind;
    }
    size_t prefix = kind == TOKEN_FUNCTION ? 0 : kind == TOKEN_LOAD_EARLY ? 2 : 1;
    return give(kind, string_new(tokens->vm->heap, word + prefix, size - prefix), value);
}

TokenKind tokens_next(Tokens *tokens, Value *value) {
    *value = ABSENT;
    if (!skip_to_token(tokens)) {
        return TOKEN_FAILED;
    }
    if (tokens->next == tokens->end) {
        return TOKEN_END;
    }
    bool quoted = *tokens->next == '\'' || *tokens->next == '"';
    return quoted ? read_string(tokens, value) : read_word(tokens, value);
}
