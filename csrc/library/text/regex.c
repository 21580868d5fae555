// A Java pattern is rewritten in PCRE2's syntax (regex_syntax.c), interpreted at first, and
// compiled to machine code once it has searched enough text to repay that.
//
// A search runs with a low limit on its steps. One that passes the limit runs again "watched": with
// a callback that lets Ctrl-C and TIMEBOX in, which would be too slow for every search.
#include "library/text/regex.h"

#include "library/text/finding.h"
#include "library/text/regex_syntax.h"
#include "library/text/strings.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MOST_CACHED_PATTERNS = 1024,
    // Compiling to machine code costs about as much as interpreting this many bytes of text.
    BYTES_BEFORE_JIT = 1024,
    BYTES_FOR_A_CALL = 32,
    // PCRE2 counts steps afresh at each starting place, and not those of a simple repeat, so only
    // a watched pattern is sure to be interrupted. It is slower, and used past either of these.
    MOST_UNWATCHED_STEPS = 2000,
    MOST_UNWATCHED_BYTES = 16 << 10,
    WORK_BETWEEN_POLLS = 1 << 20,
    MOST_MATCH_STEPS = 100000000, // a second or so
    MOST_MATCH_MEMORY = 256 << 20,
};

// A pattern is compiled for each way that it is used. Without UTF-8 to decode, it runs faster.
enum Variant { VARIANT_ASCII = 1, VARIANT_WHOLE = 2, VARIANT_WATCHED = 4, VARIANT_COUNT = 8 };

typedef struct Program {
    pcre2_code *code;
    size_t interpreted; // bytes, so far
    bool native;
} Program;

// The cache of a MATCHER.
typedef struct Regex {
    Cache cache;
    Program programs[VARIANT_COUNT];
    uint32_t groups; // with the whole match as group 0
    pcre2_match_data *match;
    size_t *edges; // of each group in the latest match: where it starts, then ends
    pcre2_match_context *context;
    pcre2_jit_stack *stack; // once the default has proved too small
    size_t position, work;  // of a watched search: where it last was, and its steps since a poll
    char literal[LONGEST_SHORT_PART]; // all that the pattern matches, if it is plain text
    size_t literal_size;              // or else 0
    // A pattern that is one class of characters, or a run of them, is searched for by a table.
    enum { NO_CLASS, ONE_OF_CLASS, RUN_OF_CLASS } shape;
    bool has_members, members[UINT8_MAX + 1];
} Regex;

// Compiling

static void regex_free(Cache *cache) {
    Regex *regex = (Regex *)cache;
    for (size_t i = 0; i < VARIANT_COUNT; i++) {
        pcre2_code_free(regex->programs[i].code);
    }
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->context);
    pcre2_jit_stack_free(regex->stack);
    free(regex);
}

// Returns NULL with PCRE2's error code in `*error`, which is 0 if memory ran out.
static pcre2_code *compile_translation(const Buffer *text, unsigned variant, int *error) {
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (!context) {
        return NULL;
    }
    pcre2_set_bsr(context, PCRE2_BSR_UNICODE);
    pcre2_set_max_varlookbehind(context, UINT16_MAX);
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    uint32_t options = PCRE2_ALT_EXTENDED_CLASS | (variant & VARIANT_ASCII ? 0 : PCRE2_UTF) |
                       (variant & VARIANT_WHOLE ? PCRE2_ANCHORED : 0) |
                       (variant & VARIANT_WATCHED ? PCRE2_AUTO_CALLOUT : 0);
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text->bytes, text->size, options, error, &offset, context);
    pcre2_compile_context_free(context);
    return code;
}

static pcre2_code *compile(Vm *vm, Value pattern, unsigned variant) {
    enum { MAX_PATTERN_SIZE = 1 << 20 };
    if (size_of(pattern) > MAX_PATTERN_SIZE) {
        vm_record_error(vm, "needs a regular expression of at most %d bytes", MAX_PATTERN_SIZE);
        return NULL;
    }
    LOCAL_BUFFER(text);
    buffer_add_text(&text, "(?:");
    const char *problem = regex_translate(&text, pattern);
    buffer_add_text(&text, variant & VARIANT_WHOLE ? ")\\z" : ")");
    pcre2_code *code = NULL;
    PCRE2_UCHAR message[128];
    if (!problem && !text.failed) {
        if (variant & VARIANT_ASCII) {
            regex_narrow(&text);
        }
        int error = 0;
        code = compile_translation(&text, variant, &error);
        if (!code && error && error != PCRE2_ERROR_HEAP_FAILED &&
            pcre2_get_error_message(error, message, sizeof message) > 0) {
            problem = (const char *)message;
        }
    }
    if (problem && !(variant & VARIANT_WATCHED)) {
        vm_record_error(vm, "cannot read the pattern '%.*s': %s", SHOWN(pattern), problem);
    }
    return code;
}

// Many patterns are plain text, as WarpScript has no other way to replace that.
static size_t read_literal(Value pattern, char *literal) {
    size_t size = 0;
    for (const char *at = pattern.bytes, *end = at + size_of(pattern); at < end; at++) {
        bool is_quoted = *at == '\\' && at + 1 < end && digit_value(at[1]) >= 36;
        at += is_quoted;
        if (size == LONGEST_SHORT_PART || (unsigned char)*at >= 0x80 ||
            (!is_quoted && strchr("\\^$.|?*+()[]{}", *at))) {
            return 0;
        }
        literal[size++] = *at;
    }
    return size;
}

// The size of an escape that treats all characters past ASCII alike, or 0.
static size_t plain_escape_size(Text text) {
    bool is_plain = text.size >= 2 && text.bytes[0] == '\\' && (signed char)text.bytes[1] > 0 &&
                    (digit_value(text.bytes[1]) >= 36 || strchr("dDsSwWtnr", text.bytes[1]));
    return is_plain ? 2 : 0;
}

// The same for such an escape or a class in brackets.
static size_t plain_class_size(Text text) {
    if (text.size == 0 || text.bytes[0] != '[') {
        return plain_escape_size(text);
    }
    size_t first = 1 + (text.size > 1 && text.bytes[1] == '^');
    for (size_t at = first, size; at < text.size; at += size) {
        char byte = text.bytes[at];
        if (byte == ']') {
            return at > first ? at + 1 : 0;
        }
        size = byte == '\\' ? plain_escape_size(text_after(text, at))
                            : (unsigned char)byte < 0x80 && byte != '[' && byte != '&';
        if (size == 0) {
            break;
        }
    }
    return 0;
}

static void read_shape(Regex *regex, Text pattern) {
    size_t size = plain_class_size(pattern);
    bool is_run = size + 1 == pattern.size && pattern.bytes[size] == '+';
    regex->shape = size == 0              ? NO_CLASS
                   : is_run               ? RUN_OF_CLASS
                   : size == pattern.size ? ONE_OF_CLASS
                                          : NO_CLASS;
}

static Regex *regex_new(Vm *vm, Value pattern) {
    enum { FIRST = VARIANT_ASCII | VARIANT_WHOLE };
    Regex *regex = calloc(1, sizeof *regex);
    if (!regex) {
        return NULL;
    }
    regex->cache.free = regex_free;
    pcre2_code *code = regex->programs[FIRST].code = compile(vm, pattern, FIRST);
    regex->match = code ? pcre2_match_data_create_from_pattern(code, NULL) : NULL;
    regex->context = pcre2_match_context_create(NULL);
    if (!regex->match || !regex->context) {
        regex_free(&regex->cache);
        return NULL;
    }
    regex->groups = pcre2_get_ovector_count(regex->match);
    regex->edges = pcre2_get_ovector_pointer(regex->match);
    regex->literal_size = read_literal(pattern, regex->literal);
    read_shape(regex, text_of(pattern));
    pcre2_set_match_limit(regex->context, MOST_UNWATCHED_STEPS);
    pcre2_set_heap_limit(regex->context, MOST_MATCH_MEMORY >> 10);
    return regex;
}

// NULL on failure. A MATCHER that was copied from another interpreter is compiled again.
static Regex *regex_of(Vm *vm, Value matcher) {
    Bundle *bundle = matcher.bundle;
    if (!bundle->cache) {
        bundle->cache = (Cache *)regex_new(vm, bundle->fields[MATCHER_PATTERN]);
    }
    return (Regex *)bundle->cache;
}

COLD static Value compile_and_cache(Vm *vm, Value pattern) {
    if (is_absent(vm->matchers) || vm->matchers.map->size == MOST_CACHED_PATTERNS) {
        assign(&vm->matchers, map_new(vm->heap, 0));
    }
    OWNED Value matcher = bundle_new(vm->heap, TYPE_MATCHER, NULL, &pattern, MATCHER_FIELD_COUNT);
    bool ok = !is_absent(vm->matchers) && !is_absent(matcher) && regex_of(vm, matcher) &&
              map_put(vm->matchers.map, share(pattern), share(matcher));
    return ok ? take(&matcher) : ABSENT;
}

Value regex_compile(Vm *vm, Value pattern) {
    if (type_of(pattern) == TYPE_MATCHER) {
        return share(pattern);
    }
    const Value *known =
        is_absent(vm->matchers) ? NULL : map_find_inline(vm->matchers.map, pattern);
    return known ? share(*known) : compile_and_cache(vm, pattern);
}

// Matching

typedef struct Search {
    Vm *vm;
    Value pattern, text;
    Regex *regex;
    const Program *program;
} Search;

INLINE bool search_start(Search *search, Vm *vm, Value matcher, Value text, unsigned variant) {
    Regex *regex = regex_of(vm, matcher);
    if (!regex) {
        return false;
    }
    variant |= string_is_ascii(text) ? VARIANT_ASCII : 0;
    Program *program = &regex->programs[variant];
    *search = (Search){vm, matcher.bundle->fields[MATCHER_PATTERN], text, regex, program};
    if (LIKELY(program->interpreted >= BYTES_BEFORE_JIT)) {
        return true;
    }
    if (!program->code && !(program->code = compile(vm, search->pattern, variant))) {
        return false;
    }
    program->interpreted += size_of(text) + BYTES_FOR_A_CALL;
    program->native = program->interpreted >= BYTES_BEFORE_JIT &&
                      pcre2_jit_compile(program->code, PCRE2_JIT_COMPLETE) == 0;
    return true;
}

INLINE int run(const Search *search, const Program *program, size_t start) {
    const Regex *regex = search->regex;
    return (program->native ? pcre2_jit_match : pcre2_match)(
        program->code, (PCRE2_SPTR)search->text.bytes, size_of(search->text), start,
        PCRE2_NO_UTF_CHECK, regex->match, regex->context);
}

// PCRE2 calls this before each item of a watched pattern.
static int watch(pcre2_callout_block *block, void *data) {
    const Search *search = data;
    Regex *regex = search->regex;
    size_t position = block->current_position;
    regex->work += 1 + MAX(position, regex->position) - MIN(position, regex->position);
    regex->position = position;
    if (regex->work < WORK_BETWEEN_POLLS) {
        return 0;
    }
    regex->work = 0;
    return vm_poll(search->vm) ? 0 : PCRE2_ERROR_CALLOUT;
}

// Or the plain one, if the pattern is too long for PCRE2 once it has a call at each item.
static const Program *watched_program(const Search *search) {
    Program *programs = search->regex->programs;
    unsigned variant = (unsigned)(search->program - programs) | VARIANT_WATCHED;
    Program *watched = &programs[variant];
    if (watched->interpreted++ == 0 &&
        (watched->code = compile(search->vm, search->pattern, variant))) {
        watched->native = pcre2_jit_compile(watched->code, PCRE2_JIT_COMPLETE) == 0;
    }
    return watched->code ? watched : search->program;
}

COLD static bool search_watched(Search search, size_t start, bool *found) {
    Regex *regex = search.regex;
    const Program *program = watched_program(&search);
    pcre2_set_callout(regex->context, watch, &search);
    pcre2_set_match_limit(regex->context, MOST_MATCH_STEPS);
    int outcome = run(&search, program, start);
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT && !regex->stack &&
        (regex->stack = pcre2_jit_stack_create(1, MOST_MATCH_MEMORY, NULL))) {
        pcre2_jit_stack_assign(regex->context, NULL, regex->stack);
        outcome = run(&search, program, start);
    }
    pcre2_set_match_limit(regex->context, MOST_UNWATCHED_STEPS);
    *found = outcome > 0;
    return outcome >= PCRE2_ERROR_NOMATCH ||
           (outcome != PCRE2_ERROR_CALLOUT && outcome != PCRE2_ERROR_NOMEMORY &&
            fail(search.vm, "gave up matching '%.*s', which backtracks too much on this text",
                 SHOWN(search.pattern)));
}

INLINE bool find_literal(const Regex *regex, Value text, size_t start) {
    const char *found =
        text_find(text_after(text_of(text), start), (Text){regex->literal, regex->literal_size});
    if (found) {
        regex->edges[0] = (size_t)(found - text.bytes);
        regex->edges[1] = regex->edges[0] + regex->literal_size;
    }
    return found;
}

INLINE bool match_from(const Search *search, size_t start, bool *found) {
    int outcome = size_of(search->text) <= MOST_UNWATCHED_BYTES
                      ? run(search, search->program, start)
                      : PCRE2_ERROR_MATCHLIMIT;
    *found = outcome > 0;
    return outcome >= PCRE2_ERROR_NOMATCH || search_watched(*search, start, found);
}

// PCRE2 says what is in the class, once the pattern is busy. A byte past ASCII is read as a Latin-1
// letter, which stands for all the characters that have such bytes.
COLD static void learn_members(Regex *regex) {
    const pcre2_code *code = regex->programs[VARIANT_ASCII | VARIANT_WHOLE].code;
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        int outcome = pcre2_match(code, &(PCRE2_UCHAR){byte < 0x80 ? byte : 0xE9}, 1, 0, 0,
                                  regex->match, NULL);
        regex->members[byte] = outcome > 0;
        regex->shape = outcome < PCRE2_ERROR_NOMATCH ? NO_CLASS : regex->shape;
    }
    regex->has_members = regex->shape != NO_CLASS;
}

INLINE bool find_members(const Regex *regex, Value text, size_t start) {
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    size_t size = size_of(text);
    while (start < size && !regex->members[bytes[start]]) {
        start++;
    }
    if (start == size) {
        return false;
    }
    size_t end = start + utf8_size(text.bytes[start]);
    while (regex->shape == RUN_OF_CLASS && end < size && regex->members[bytes[end]]) {
        end++;
    }
    regex->edges[0] = start;
    regex->edges[1] = end;
    return true;
}

INLINE bool search_from(const Search *search, size_t start, bool *found) {
    Regex *regex = search->regex;
    if (regex->literal_size > 0) {
        *found = find_literal(regex, search->text, start);
        return true;
    }
    if (UNLIKELY(regex->shape != NO_CLASS && !regex->has_members && search->program->native)) {
        learn_members(regex);
    }
    if (!regex->has_members) {
        return match_from(search, start, found);
    }
    *found = find_members(regex, search->text, start);
    return true;
}

bool regex_matches(Vm *vm, Value matcher, Value text, bool *matches) {
    Search search;
    return search_start(&search, vm, matcher, text, VARIANT_WHOLE) &&
           match_from(&search, 0, matches);
}

FUNCTION(make_matcher, "MATCHER", "pattern:STRING -> MATCHER", "Compiles a regular expression.") {
    return push(vm, regex_compile(vm, args[0]));
}

FUNCTION(match, "MATCH", "text:STRING pattern:STRING|MATCHER -> LIST",
         "The whole text and each group if it all matches a regular expression, or no items.") {
    OWNED Value matcher = regex_compile(vm, args[1]);
    bool matches;
    if (is_absent(matcher) || !regex_matches(vm, matcher, args[0], &matches)) {
        return false;
    }
    const Regex *regex = regex_of(vm, matcher);
    size_t count = matches ? regex->groups : 0;
    OWNED Value groups = list_new(vm->heap, count);
    bool ok = !is_absent(groups) && (!matches || list_push_fresh(groups.list, share(args[0])));
    for (size_t i = 1; ok && i < count; i++) {
        size_t start = regex->edges[2 * i], size = regex->edges[2 * i + 1] - start;
        ok = list_push_fresh(groups.list, start == PCRE2_UNSET
                                              ? NULL_VALUE
                                              : string_slice(vm->heap, args[0], start, size));
    }
    return ok && push(vm, take(&groups));
}

// Replacing

INLINE void add_part(Buffer *out, const char *start, size_t size) {
    buffer_add_string(out, string_view(start, size, false));
}

// Negative if there is none.
static int64_t group_named(const Search *search, Text name) {
    char terminated[LONGEST_REGEX_NAME + 1] = "";
    memcpy(terminated, name.bytes, MIN(name.size, LONGEST_REGEX_NAME));
    return pcre2_substring_number_from_name(search->program->code, (PCRE2_SPTR)terminated);
}

// The group that the text after a $ refers to, or a negative number. It takes as many digits as
// still name a group.
static int64_t read_reference(const Search *search, const char **next, const char *end) {
    const char *closer =
        *next < end && **next == '{' ? memchr(*next, '}', (size_t)(end - *next)) : NULL;
    if (closer) {
        Text name = {*next + 1, (size_t)(closer - *next - 1)};
        *next = closer + 1;
        return group_named(search, name);
    }
    int64_t group = -1;
    for (; *next < end && digit_value(**next) < 10; ++*next) {
        int64_t longer = 10 * MAX(group, 0) + digit_value(**next);
        if (longer >= search->regex->groups) {
            break;
        }
        group = longer;
    }
    return group;
}

static bool add_replacement(const Search *search, Buffer *out, Value replacement) {
    const char *plain = replacement.bytes, *end = plain + size_of(replacement);
    for (const char *next = plain; next < end;) {
        char symbol = *next++;
        if (symbol != '\\' && symbol != '$') {
            continue;
        }
        add_part(out, plain, (size_t)(next - 1 - plain));
        if (symbol == '\\' && next < end) {
            plain = next++;
            continue;
        }
        int64_t group = read_reference(search, &next, end);
        if (group < 0) {
            return fail(search->vm,
                        "needs a group after each $, and a character after each \\, in '%.*s'",
                        SHOWN(replacement));
        }
        const size_t *edges = search->regex->edges + 2 * group;
        if (edges[0] != PCRE2_UNSET) {
            add_part(out, search->text.bytes + edges[0], edges[1] - edges[0]);
        }
        plain = next;
    }
    add_part(out, plain, (size_t)(end - plain));
    return true;
}

// After an empty match, the search goes on from the next character.
INLINE bool search_again(const Search *search, bool *found) {
    const size_t *edges = search->regex->edges;
    const char *next = search->text.bytes + edges[1];
    if (edges[0] == edges[1]) {
        if (edges[1] == size_of(search->text)) {
            *found = false;
            return true;
        }
        utf8_next(&next);
    }
    return search_from(search, (size_t)(next - search->text.bytes), found);
}

bool regex_visit(Vm *vm, Value matcher, Value text, MatchVisitor *visit, void *context) {
    Search search;
    bool found = false;
    bool ok = search_start(&search, vm, matcher, text, 0) && search_from(&search, 0, &found);
    while (ok && found) {
        ok = visit(&search, context) && search_again(&search, &found);
    }
    return ok;
}

Value regex_group(const Search *match, Text name) {
    int64_t group = group_named(match, name);
    const size_t *edges = match->regex->edges + 2 * MAX(group, 0);
    return group < 0 || edges[0] == PCRE2_UNSET
               ? NULL_VALUE
               : string_view(match->text.bytes + edges[0], edges[1] - edges[0], false);
}

Value regex_replace(Vm *vm, Value matcher, Value text, Value replacement, bool all) {
    Search search;
    bool found;
    if (!search_start(&search, vm, matcher, text, 0) || !search_from(&search, 0, &found)) {
        return ABSENT;
    }
    if (!found) {
        return share(text);
    }
    LOCAL_BUFFER(out);
    size_t copied = 0;
    while (found && !out.failed) {
        add_part(&out, text.bytes + copied, search.regex->edges[0] - copied);
        copied = search.regex->edges[1];
        found = false;
        if (!add_replacement(&search, &out, replacement) ||
            (all && !search_again(&search, &found))) {
            return ABSENT;
        }
    }
    add_part(&out, text.bytes + copied, size_of(text) - copied);
    return buffer_string(vm->heap, &out);
}

static const bool FIRST_MATCH = false, EVERY_MATCH = true;

INLINE bool push_replaced(Vm *vm, Value text, Value pattern, Value replacement, const Form *form) {
    OWNED Value matcher = regex_compile(vm, pattern);
    return !is_absent(matcher) &&
           push(vm, regex_replace(vm, matcher, text, replacement, *(const bool *)form->data));
}

FUNCTION_BODY(replace) {
    if (LIKELY(is_string(args[0]) && is_string(args[1]) && is_string(args[2]))) {
        return push_replaced(vm, args[0], args[1], args[2], form);
    }
    OWNED Value text = text_argument(vm, args[0]);
    if (is_absent(text)) {
        return false;
    }
    OWNED Value pattern =
        type_of(args[1]) == TYPE_MATCHER ? share(args[1]) : text_argument(vm, args[1]);
    OWNED Value replacement = is_absent(pattern) ? ABSENT : text_argument(vm, args[2]);
    return !is_absent(replacement) && push_replaced(vm, text, pattern, replacement, form);
}
FAMILY_MEMBER(replace, &FIRST_MATCH, "REPLACE", "text pattern replacement -> STRING",
              "Replaces the first match of a regular expression. $1 and ${name} stand for groups.")
FAMILY_MEMBER(replace, &EVERY_MATCH, "REPLACEALL", "text pattern replacement -> STRING",
              "Replaces every match of a regular expression. $1 and ${name} stand for groups.")
