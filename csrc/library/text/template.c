// TEMPLATE: Mustache in Warp 10's dialect, whose rule for the line ends beside sections no library
// has.
#include "library/text/strings.h"
#include "value/children.h"
#include "value/text.h"

enum { PLAIN_TEXT = 't', ESCAPED = 'e' };

typedef struct Node {
    char sign;  // of a tag, or one of the above
    Text text;  // a tag's name
    size_t end; // the node after it, and after what it holds if it is a section
} Node;

// Reading

typedef struct Parser {
    Vm *vm;
    Text whole, rest, opener, closer;
    Buffer *nodes;
} Parser;

static size_t count_nodes(const Buffer *nodes) { return nodes->size / sizeof(Node); }

static void add_node(Parser *parser, char sign, Text text) {
    buffer_add(parser->nodes, &(Node){sign, text, count_nodes(parser->nodes) + 1}, sizeof(Node));
}

static bool starts_with(Text text, Text prefix) {
    return text.size >= prefix.size && text.bytes[0] == prefix.bytes[0] &&
           memcmp(text.bytes, prefix.bytes, prefix.size) == 0;
}

static bool ends_with(Text text, char last) {
    return text.size > 0 && text.bytes[text.size - 1] == last;
}

// Up to the next tag, or through the next line end.
static Text read_text(Parser *parser) {
    Text text = {parser->rest.bytes, 0};
    while (parser->rest.size > 0 && !ends_with(text, '\n') &&
           !starts_with(parser->rest, parser->opener)) {
        parser->rest = text_after(parser->rest, 1);
        text.size++;
    }
    return text;
}

static bool change_delimiters(Parser *parser, Text both) {
    both.size -= ends_with(both, '=');
    Text closer = text_trimmed(both), opener = text_next(&closer, ' ');
    closer = text_trimmed(closer);
    parser->opener = opener;
    parser->closer = closer;
    return (closer.size > 0 && !memchr(closer.bytes, ' ', closer.size)) ||
           fail(parser->vm, "needs two delimiters, not '%.*s'", SHOWN_TEXT(both));
}

// The size of a tag's contents, or 0. Those that start with a brace end with one too.
static size_t measure_tag(Text rest, Text closer, bool braced) {
    for (size_t size = 0; size + braced < rest.size; size++) {
        if ((!braced || rest.bytes[size] == '}') &&
            starts_with(text_after(rest, size + braced), closer)) {
            return size;
        }
    }
    return 0;
}

static bool read_tag(Parser *parser, char *sign, Text *name) {
    Text rest = text_after(parser->rest, parser->opener.size);
    bool braced = starts_with(rest, (Text){"{", 1});
    Text tag = {rest.bytes, measure_tag(rest, parser->closer, braced)};
    if (tag.size == 0) {
        return fail(parser->vm, "finds an empty or unclosed tag at offset %zu",
                    utf16_length(parser->whole.bytes, parser->whole.size - parser->rest.size));
    }
    parser->rest = text_after(rest, tag.size + braced + parser->closer.size);
    bool has_sign = *tag.bytes && strchr("#^/&{!=<>$%", *tag.bytes);
    *sign = (char)(has_sign ? *tag.bytes : ESCAPED);
    *name = text_trimmed(text_after(tag, has_sign));
    if (*sign == '<' || *sign == '>') {
        return fail(parser->vm, "cannot include the template '%.*s'", SHOWN_TEXT(*name));
    }
    return *sign != '=' || change_delimiters(parser, *name);
}

// What is known of the line that is being read.
typedef struct Line {
    bool blank;     // but for its tags
    bool untouched; // no tag has come before the text in hand, but those that open sections
    bool vanishes;  // if it is blank: it follows the start of a section, or the end of a long one
} Line;

static bool read_section(Parser *parser, const Text *name, bool untouched, int depth);

// Adds a tag with the text before it, and reads on through the section that it may open.
static bool add_tag(Parser *parser, Line *line, Text before, Node tag, int depth) {
    size_t first = count_nodes(parser->nodes);
    add_node(parser, PLAIN_TEXT, before);
    add_node(parser, tag.sign, tag.text);
    if (tag.sign == '#' || tag.sign == '^' || tag.sign == '$') {
        Text contents = parser->rest;
        if (!read_section(parser, &tag.text, line->untouched && line->blank, depth + 1) ||
            parser->nodes->failed) {
            return false;
        }
        line->vanishes = memchr(contents.bytes, '\n', contents.size - parser->rest.size);
        Node *nodes = (Node *)parser->nodes->bytes;
        nodes[first].text.size = line->blank && line->vanishes ? 0 : before.size;
        nodes[first + 1].end = count_nodes(parser->nodes);
    }
    line->untouched = false;
    return true;
}

static void end_line(Parser *parser, Line *line, Text text) {
    while (line->blank && line->vanishes && (ends_with(text, '\n') || ends_with(text, '\r'))) {
        text.size--;
    }
    add_node(parser, PLAIN_TEXT, text);
    *line = (Line){.blank = true, .untouched = true};
}

static bool fail_unbalanced(const Parser *parser, Text name) {
    return fail(parser->vm, "finds the section '%.*s' unbalanced", SHOWN_TEXT(name));
}

// Through the tag that closes the section, or to the end if `name` is NULL.
static bool read_section(Parser *parser, const Text *name, bool untouched, int depth) {
    Line line = {.blank = true, .untouched = untouched, .vanishes = name};
    for (bool ok = true; ok && vm_may_descend(parser->vm, depth);) {
        Text text = read_text(parser);
        line.blank &= text_trimmed(text).size == 0;
        if (ends_with(text, '\n')) {
            end_line(parser, &line, text);
            continue;
        }
        if (parser->rest.size == 0) {
            add_node(parser, PLAIN_TEXT, text);
            return !name || fail_unbalanced(parser, *name);
        }
        Node tag = {0};
        ok = read_tag(parser, &tag.sign, &tag.text);
        if (ok && tag.sign == '/') {
            text.size = line.blank && line.untouched ? 0 : text.size;
            add_node(parser, PLAIN_TEXT, text);
            return (name && text_equal(*name, tag.text)) ||
                   fail_unbalanced(parser, name ? *name : tag.text);
        }
        ok = ok && add_tag(parser, &line, text, tag, depth);
    }
    return false;
}

// A LIST of the text, and of BYTES that hold the nodes which point into it.
static Value read_template(Vm *vm, Value source) {
    OWNED Value text = copy_if_view(vm->heap, share(source));
    OWNED_BUFFER Buffer nodes = {0};
    Parser parser = {vm, text_of(text), text_of(text), {"{{", 2}, {"}}", 2}, &nodes};
    bool ok = !is_absent(text) && read_section(&parser, NULL, true, 0);
    OWNED Value bytes = ok ? buffer_bytes(vm->heap, &nodes) : ABSENT;
    return list_of(vm->heap, (Value[]){text, bytes}, 2);
}

// Filling in

typedef struct Scope {
    Value value;
    const struct Scope *outer;
} Scope;

// Borrows the value of a name, in which dots may lead into inner maps, or gives ABSENT.
static Value find_in(Value scope, Text name) {
    while (is_map(scope)) {
        const Value *found = map_find(scope.map, string_view(name.bytes, name.size, false));
        Text first;
        if (found || !text_cut(&name, '.', &first)) {
            return found ? *found : ABSENT;
        }
        found = map_find(scope.map, string_view(first.bytes, first.size, false));
        scope = found ? *found : ABSENT;
    }
    return ABSENT;
}

static Value find(const Scope *scope, Text name) {
    Value found = text_is(name, ".") ? scope->value : ABSENT;
    for (; scope && is_absent(found); scope = scope->outer) {
        found = find_in(scope->value, name);
    }
    return found;
}

static void add_escaped(Buffer *out, Text text) {
    static const char *const names[UINT8_MAX + 1] = {
        ['&'] = "&amp;",  ['<'] = "&lt;",  ['>'] = "&gt;", ['"'] = "&quot;",
        ['\''] = "&#39;", ['='] = "&#61;", ['`'] = "&#96;"};
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (LIKELY(!names[byte] && byte > '\r')) {
            continue;
        }
        buffer_add(out, text.bytes + plain, i - plain);
        plain = i + 1;
        if (names[byte]) {
            buffer_add_text(out, names[byte]);
        } else {
            buffer_printf(out, "&#%d;", byte);
        }
    }
    buffer_add(out, text.bytes + plain, text.size - plain);
}

static bool add_value(Vm *vm, Buffer *out, Value value, bool escaped) {
    if (!escaped || is_number(value)) {
        return add_as_text(vm, out, value);
    }
    OWNED Value text = text_argument(vm, value);
    if (!is_absent(text)) {
        add_escaped(out, text_of(text));
    }
    return !is_absent(text);
}

// How many times a section is filled in for a value.
static size_t count_turns(Value value) {
    return is_list(value)      ? value.list->size
           : is_boolean(value) ? (size_t)value.integer
           : is_string(value)  ? size_of(value) > 0
                               : !is_absent(value);
}

static bool fill_in(Vm *vm, Buffer *out, const Node *nodes, size_t start, size_t end,
                    const Scope *scope) {
    bool ok = vm_pace(vm, 1 + end - start);
    for (size_t i = start; ok && i < end; i = nodes[i].end) {
        char sign = nodes[i].sign;
        Text text = nodes[i].text;
        Value value = sign == PLAIN_TEXT ? ABSENT : find(scope, text);
        if (sign == PLAIN_TEXT) {
            buffer_add_string(out, string_view(text.bytes, text.size, false));
        } else if (sign == ESCAPED || sign == '&' || sign == '{') {
            ok = is_absent(value) || add_value(vm, out, value, sign == ESCAPED);
        } else if (sign == '$' || (sign == '^' && count_turns(value) == 0)) {
            ok = fill_in(vm, out, nodes, i + 1, nodes[i].end, scope);
        }
        for (size_t turn = 0; ok && sign == '#' && turn < count_turns(value); turn++) {
            Scope inner = {is_list(value) ? value.list->items[turn] : value, scope};
            ok = fill_in(vm, out, nodes, i + 1, nodes[i].end, &inner);
        }
    }
    return ok && !out->failed;
}

static bool require_plain(Vm *vm, Value value, int depth) {
    if (!is_list(value) && !is_map(value)) {
        return is_absent(value) || is_string(value) || is_number(value) || is_boolean(value) ||
               type_of(value) == TYPE_BIGDECIMAL ||
               fail(vm, "needs only strings, numbers, booleans, lists and maps");
    }
    Children children = children_of(value.object);
    bool ok = vm_may_descend(vm, depth);
    for (size_t i = 0; ok && i < children.count; i++) {
        ok = is_string(children.values[i]) || require_plain(vm, children.values[i], depth + 1);
    }
    return ok;
}

FUNCTION(fill_template, "TEMPLATE", "template:STRING values:MAP -> STRING",
         "Fills in a Mustache template, which cannot include another.") {
    enum { MOST_CACHED = 256 };
    OWNED Value template =
        require_plain(vm, args[1], 0) ? vm_cached(vm, args[0], read_template, MOST_CACHED) : ABSENT;
    if (is_absent(template)) {
        return false;
    }
    Value nodes = template.list->items[1];
    LOCAL_BUFFER(out);
    return fill_in(vm, &out, nodes.object, 0, size_of(nodes) / sizeof(Node),
                   &(Scope){args[1], NULL}) &&
           push(vm, buffer_string(vm->heap, &out));
}
