#include "table/text/notations.h"

void *parser_new(size_t size, Split split, Layout *layout, Extent extent) {
    Parser *parser = reader_new(split, size);
    if (parser && layout) {
        *parser = (Parser){.input = {.split = split}, layout, extent.end, extent.line};
        return parser;
    }
    if (parser) {
        split.stream->free(split.stream);
        free(parser);
    }
    if (layout) {
        layout_free(layout);
    }
    return NULL;
}

void parser_free(Parser *parser) {
    layout_free(parser->layout);
    buffer_free(&parser->rows);
    buffer_free(&parser->cells);
    buffer_free(&parser->fields);
    free(parser->index);
    read_buffer_free(&parser->input.source);
}

bool spells_null(const Layout *layout, Text text) {
    const List *spellings = layout->null_values.list;
    text = text_trimmed(text);
    for (size_t i = 0; i < spellings->size; i++) {
        if (text_equal(text, text_of(spellings->items[i]))) {
            return true;
        }
    }
    return false;
}

static void mark_null_values(Parser *parser, size_t from) {
    for (size_t i = from; i < parser_cell_count(parser); i++) {
        Cell *cell = &parser_cells(parser)[i];
        cell->form = spells_null(parser->layout, cell_text(parser, cell)) ? CELL_NULL : cell->form;
    }
}

bool parser_parse(Parser *parser, Vm *vm, size_t most) {
    Layout *layout = parser->layout;
    size_t earlier_cells = parser_cell_count(parser);
    if (parser->is_done || !parser->input.bytes) {
        return true;
    }
    if (!layout_prepare(layout, vm) ||
        !(layout->syntax.notation == NOTATION_CSV ? csv_parse(parser, most)
                                                  : json_parse(parser, vm, most))) {
        return false;
    }
    if (has_null_values(layout)) {
        mark_null_values(parser, earlier_cells);
    }
    return !parser->rows.failed && !parser->cells.failed;
}

static bool fill(Parser *parser, Vm *vm, size_t size) {
    parser->index_end = 0;
    bool ok = parser->is_drained || read_buffer_fill(&parser->input, vm, size);
    parser->is_drained |= read_buffer_unread(&parser->input).size < size;
    return ok;
}

// An unfinished row is parsed afresh each time, so a long one is given more than the next read.
bool parser_read_more(Parser *parser, Vm *vm) {
    enum { LONG_ROW_SIZE = 1 << 20 };
    size_t held = read_buffer_unread(&parser->input).size;
    if (held > MAX_LINE_SIZE) {
        return fail(vm, "the record at offset %" PRId64 " is longer than the limit of %d MiB",
                    read_buffer_offset(&parser->input), MAX_LINE_SIZE >> 20);
    }
    return fill(parser, vm, MIN(held < LONG_ROW_SIZE ? held : 2 * held, (size_t)MAX_LINE_SIZE) + 1);
}

bool parser_next(Parser *parser, Vm *vm, size_t most) {
    bool ok = parser_parse(parser, vm, most);
    while (ok && parser->rows.size == 0 && !parser->is_done) {
        ok = parser_read_more(parser, vm) && parser_parse(parser, vm, most);
    }
    return ok;
}

bool parser_read_ahead(Parser *parser, Vm *vm) {
    int64_t size = parser->end - read_buffer_offset(&parser->input);
    return size <= 0 || size > MAX_LINE_SIZE || fill(parser, vm, (size_t)size);
}

bool parser_guess_start(Parser *parser, Vm *vm) {
    ReadBuffer *input = &parser->input;
    Notation notation = parser->layout->syntax.notation;
    bool is_on_lines = notation == NOTATION_CSV || notation == NOTATION_JSON_LINES;
    parser->index_end = 0;
    for (bool is_first = true; read_buffer_offset(input) < parser->end; is_first = false) {
        if (input->used == input->filled && !fill(parser, vm, 1)) {
            return false;
        }
        if (input->used == input->filled) {
            break;
        }
        char byte = input->bytes[input->used];
        if (is_on_lines ? is_line_break(byte) : byte == '{' && !is_first) {
            break;
        }
        input->used++;
    }
    return true;
}

static Value decoded(Vm *vm, Text text, bool strict) {
    size_t valid = utf8_valid_prefix(text.bytes, text.size);
    if (strict && valid < text.size) {
        vm_record_error(vm,
                        "holds the byte 0x%02X, which is not UTF-8: give the file's encoding=, "
                        "such as \"cp1252\"",
                        (unsigned char)text.bytes[valid]);
        return ABSENT;
    }
    return valid < text.size ? string_decode(vm->heap, text.bytes, text.size)
                             : utf8_view(text.bytes, text.size);
}

Value cell_string(const Parser *parser, Vm *vm, Text text, CellForm form, bool strict) {
    const Syntax *syntax = &parser->layout->syntax;
    if (form != CELL_ESCAPED) {
        return decoded(vm, text, strict);
    }
    if (syntax->notation != NOTATION_CSV) {
        OWNED Value quoted = decoded(vm, (Text){text.bytes - 1, text.size + 2}, strict);
        return is_absent(quoted) ? ABSENT : vm_convert(vm, "JSON->", quoted);
    }
    OWNED_BUFFER Buffer plain = {0};
    csv_unescape(syntax, text, &plain);
    return plain.failed
               ? ABSENT
               : copy_if_view(vm->heap, decoded(vm, (Text){plain.bytes, plain.size}, strict));
}
