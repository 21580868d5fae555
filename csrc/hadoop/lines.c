// Reads a split a block at a time, finds the line breaks of a few kilobytes in one scan, and gives
// each line as a view of the block.
//
// Splits are cut at any byte. As in Hadoop, a line belongs to the split that holds the terminator
// before it, so a reader passes over its first partial line and reads past its end to finish the
// last one.
#include "hadoop/lines.h"

#include "value/scan.h"
#include "value/utf8.h"
#include "value/wide_vectors.h"

enum {
    BLOCK_SIZE = 128 << 10, // stays in the second-level cache between the kernel and the script
    WINDOW_SIZE = 4 << 10,  // bytes that are searched for line breaks in one go
    BOM_SIZE = 3,
    CHECKED_SIZE = 512,
    REPLACEMENT = 0xFFFD,
};

static const int64_t UNKNOWN_END = INT64_MAX / 2; // clear of overflow, as `base` can be negative

// Places in `block` are size_t; places in the file are int64_t.
typedef struct Lines {
    Source source;
    Split split;
    char *block;
    size_t capacity, filled;
    size_t line;     // where the next line starts, or what is left of it
    size_t searched; // terminators that start before this have been found
    int64_t base;    // the offset of `block`
    int64_t end;     // of the split; in a decoded stream, unknown until it has been passed
    int64_t key; // of the next record, which is that of the first line that was left out before it
    int64_t owner; // the byte that says which split has the next line; -1 for a file's first
    bool dropped;  // the start of the next line is gone, as it will be left out
    bool ascii;    // the whole block is
    bool is_utf8;  // it is known to be, up to its last byte of ASCII
    bool started, ended;
    size_t next_break, break_count;
    LineOptions options;
    uint32_t breaks[WINDOW_SIZE + 5];
    char delimiter[];
} Lines;

// Notes every CR and LF in the next window. Lines are rarely so short that the inner loop turns
// twice, so the search has no branch that depends on the text.
WIDE_VECTORS static void find_breaks(Lines *lines) {
    size_t count = 0, end = MIN(lines->searched + WINDOW_SIZE, lines->filled);
    for (size_t at = lines->searched; at < end; at += SCAN_WIDTH) {
        uint64_t found = scan_all_either(lines->block + at, '\n', '\r') & first_bits(end - at);
        do {
            for (int i = 0; i < 5; i++) {
                lines->breaks[count] = (uint32_t)at + (uint32_t)__builtin_ctzll(found | 1ULL << 63);
                count += found != 0;
                found &= found - 1;
            }
        } while (found);
    }
    lines->searched = end;
    lines->next_break = 0;
    lines->break_count = count;
}

// These two find the terminator of the next line, and return its size: 0 if the block has none.

INLINE size_t next_line_break(Lines *lines, size_t *at) {
    do {
        while (UNLIKELY(lines->next_break == lines->break_count)) {
            if (lines->searched == lines->filled) {
                return 0;
            }
            find_breaks(lines);
        }
        *at = lines->breaks[lines->next_break++];
    } while (UNLIKELY(*at < lines->line)); // the LF of a CRLF
    if (LIKELY(lines->block[*at] == '\n')) {
        return 1;
    }
    if (*at + 1 == lines->filled && !lines->ended) { // an LF may be still to come
        lines->searched = *at;
        return 0;
    }
    return 1 + (*at + 1 < lines->filled && lines->block[*at + 1] == '\n');
}

static size_t next_delimiter(Lines *lines, size_t *at) {
    size_t size = lines->options.delimiter_size, from = MAX(lines->searched, lines->line);
    const char *found =
        bytes_find(lines->block + from, lines->filled - from, lines->delimiter, size);
    if (!found) {
        lines->searched = MAX(from, lines->filled - MIN(lines->filled, size - 1));
        return 0;
    }
    *at = (size_t)(found - lines->block);
    return size;
}

static bool belongs_to_earlier_split(const Lines *lines) {
    return lines->split.start > 0 && lines->owner < lines->split.start;
}

// Moves the unfinished line to the front of the block, and makes the block larger if it fills it.
static bool make_room(Lines *lines, Vm *vm) {
    size_t line = lines->line, searched = MAX(lines->searched, line);
    if (searched > line && (belongs_to_earlier_split(lines) ||
                            (int64_t)(searched - line) >= lines->options.skip_from_size)) {
        lines->dropped = true;
        line = searched;
    }
    if (line > 0) {
        memmove(lines->block, lines->block + line, lines->filled - line);
    }
    lines->base += (int64_t)line;
    lines->filled -= line;
    lines->searched = searched - line;
    lines->line = 0;
    if (lines->filled > MAX_LINE_SIZE) {
        return fail(vm, "the line at offset %" PRId64 " is longer than the limit of %d MiB",
                    lines->base, MAX_LINE_SIZE >> 20);
    }
    if (lines->filled >= lines->capacity / 2 && lines->capacity < MAX_LINE_SIZE + BLOCK_SIZE) {
        size_t capacity =
            MAX(MIN(2 * lines->capacity, (size_t)MAX_LINE_SIZE + BLOCK_SIZE), BLOCK_SIZE);
        char *block = realloc(lines->block, capacity + READ_SLACK);
        if (!block) {
            return false;
        }
        lines->block = block;
        lines->capacity = capacity;
    }
    return true;
}

// A block that has grown for one long line is not checked again and again.
static bool is_block_utf8(const Lines *lines) {
    if (lines->options.is_single_byte || lines->filled > 2 * (size_t)BLOCK_SIZE) {
        return false;
    }
    size_t size = lines->filled;
    while (size > 0 && (lines->block[size - 1] & 0x80)) {
        size--;
    }
    return bytes_are_utf8(lines->block, size);
}

static bool read_more(Lines *lines, Vm *vm) {
    bool kept_ascii =
        lines->ascii || bytes_are_ascii(lines->block + lines->line, lines->filled - lines->line);
    if (!vm_copy_out_views(vm) || !vm_poll(vm) || !make_room(lines, vm)) {
        return false;
    }
    size_t wanted = lines->capacity - lines->filled, size = wanted;
    Stream *stream = lines->split.stream;
    if (!stream->read(stream, vm, lines->block + lines->filled, &size)) {
        return false;
    }
    if (lines->split.decoded && stream->origin >= lines->split.end) {
        lines->end = MIN(lines->end, lines->base + (int64_t)lines->filled);
    }
    lines->ascii = kept_ascii && bytes_are_ascii(lines->block + lines->filled, size);
    lines->filled += size;
    lines->is_utf8 = lines->ascii || is_block_utf8(lines);
    lines->ended = size == 0;
    lines->source.may_wait = size < wanted;
    lines->source.covered = split_covered(&lines->split, lines->base + (int64_t)lines->filled);
    return true;
}

static bool check_start(const Lines *lines, Vm *vm) {
    OWNED Value start = bytes_new(vm->heap, lines->block, MIN(lines->filled, CHECKED_SIZE));
    return !is_absent(start) && !is_absent(vm_call_host(vm, "check_text_start", &start, 1));
}

static bool start(Lines *lines, Vm *vm) {
    static const char BOM[] = "\xEF\xBB\xBF";
    do {
        if (!read_more(lines, vm)) {
            return false;
        }
    } while (!lines->ended && lines->filled < BOM_SIZE && lines->block[0] == BOM[0]);
    if (lines->base == 0 && lines->split.start == 0 && lines->filled >= BOM_SIZE &&
        memcmp(lines->block, BOM, BOM_SIZE) == 0) {
        lines->line = BOM_SIZE;
    }
    return lines->started = !lines->options.checks_start || check_start(lines, vm);
}

COLD static Value refuse_byte(const Lines *lines, Vm *vm, const char *byte) {
    vm_record_error(vm,
                    "the byte 0x%02X at offset %" PRId64 " is not %s: give the file's own as "
                    "encoding=, such as latin-1",
                    (unsigned char)*byte, lines->base + (byte - lines->block),
                    lines->options.is_single_byte ? "in this encoding"
                                                  : "UTF-8, the usual encoding");
    return ABSENT;
}

static Value decode_single_bytes(const Lines *lines, Vm *vm, const char *text, size_t size) {
    OWNED_BUFFER Buffer utf8 = {0};
    char *out = buffer_room(&utf8, 3 * size);
    for (size_t i = 0; out && i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte < 0x80) {
            out[utf8.size++] = (char)byte;
            continue;
        }
        uint16_t character = lines->options.high_characters[byte - 0x80];
        if (character == REPLACEMENT && lines->options.strict) {
            return refuse_byte(lines, vm, text + i);
        }
        utf8.size += utf8_encode(character, out + utf8.size);
    }
    return buffer_string(vm->heap, &utf8);
}

INLINE Value decode(const Lines *lines, Vm *vm, const char *text, size_t size) {
    if (lines->ascii) {
        return string_view(text, size, true);
    }
    if (lines->options.is_single_byte && !bytes_are_ascii(text, size)) {
        return decode_single_bytes(lines, vm, text, size);
    }
    Value view = utf8_view(text, size);
    if (LIKELY(!is_absent(view))) {
        return view;
    }
    return lines->options.strict ? refuse_byte(lines, vm, text + utf8_valid_prefix(text, size))
                                 : string_decode(vm->heap, text, size);
}

static bool make_key_and_value(const Lines *lines, Vm *vm, const char *text, size_t size,
                               Record *record) {
    const char *found = memchr(text, lines->options.separator, size);
    size_t key_size = found ? (size_t)(found - text) : size, rest = MIN(key_size + 1, size);
    OWNED Value key = decode(lines, vm, text, key_size);
    Value value = is_absent(key) ? ABSENT : decode(lines, vm, text + rest, size - rest);
    *record = (Record){is_absent(value) ? ABSENT : take(&key), value};
    return !is_absent(value);
}

// Of the next line. False if it cannot be decoded.
INLINE bool make_record(const Lines *lines, Vm *vm, size_t size, Record *record) {
    const char *text = lines->block + lines->line;
    if (UNLIKELY(lines->options.separator != NO_SEPARATOR)) {
        return make_key_and_value(lines, vm, text, size, record);
    }
    *record = (Record){long_value(lines->key), decode(lines, vm, text, size)};
    return !is_absent(record->value);
}

// The usual run of lines, with none of the cares of give_lines: UTF-8, all wanted, ended by LF or
// CRLF.
INLINE size_t give_plain_lines(Lines *lines, Record *records, size_t most, bool are_ascii) {
    const char *block = lines->block;
    const uint32_t *next = lines->breaks + lines->next_break,
                   *end = lines->breaks + lines->break_count;
    int64_t base = lines->base, last_start = lines->end - base;
    size_t line = lines->line, given = 0;
    for (; given < most && next < end && (int64_t)line <= last_start; next++) {
        size_t size = *next - line;
        if (UNLIKELY(block[*next] != '\n')) {
            if (next + 1 == end || next[1] != *next + 1 || block[next[1]] != '\n') {
                break;
            }
            next++;
        }
        const char *text = block + line;
        bool ascii = are_ascii || (size <= 2 * VECTOR_WIDTH ? is_short_ascii(text, size)
                                                            : bytes_are_ascii(text, size));
        records[given++] =
            (Record){long_value(base + (int64_t)line), string_view(text, size, ascii)};
        line = *next + 1;
    }
    lines->next_break = (size_t)(next - lines->breaks);
    lines->line = line;
    lines->key = base + (int64_t)line;
    lines->owner = lines->key - 1;
    return given;
}

static bool next_lines_are_plain(const Lines *lines) {
    return lines->is_utf8 && lines->options.skip_from_size == INT64_MAX &&
           lines->options.separator == NO_SEPARATOR && lines->next_break < lines->break_count &&
           lines->breaks[lines->next_break] >= lines->line;
}

// Gives the lines that are whole in the block. It stops before one that it cannot decode, and fails
// only if that is the first.
static bool give_lines(Lines *lines, Vm *vm, Record *records, size_t *count, size_t most) {
    LineOptions *options = &lines->options;
    size_t given = 0;
    while (given < most && lines->owner < lines->end) {
        size_t end = 0;
        size_t terminator =
            options->delimiter_size ? next_delimiter(lines, &end) : next_line_break(lines, &end);
        if (UNLIKELY(terminator == 0)) {
            if (!lines->ended || lines->line == lines->filled) {
                break;
            }
            end = lines->filled;
        }
        size_t size = end - lines->line;
        bool foreign = belongs_to_earlier_split(lines) || options->header_lines > 0;
        bool wanted =
            !foreign && !lines->dropped && (int64_t)(size + terminator) < options->skip_from_size;
        if (wanted && UNLIKELY(!make_record(lines, vm, size, &records[given]))) {
            lines->next_break = lines->break_count = 0;
            lines->searched = lines->line;
            *count = given;
            return given > 0;
        }
        given += wanted;
        if (UNLIKELY(options->header_lines > 0)) {
            options->header_lines--;
        }
        lines->line = end + terminator;
        lines->owner = lines->base + (int64_t)(options->delimiter_size ? end : lines->line - 1);
        lines->key = wanted || foreign ? lines->base + (int64_t)lines->line : lines->key;
        lines->dropped = false;
        if (wanted && next_lines_are_plain(lines)) {
            given += lines->ascii ? give_plain_lines(lines, records + given, most - given, true)
                                  : give_plain_lines(lines, records + given, most - given, false);
        }
    }
    *count = given;
    return true;
}

static bool read_lines(Source *source, Vm *vm, Record *records, size_t *count) {
    Lines *lines = (Lines *)source;
    size_t most = *count;
    bool ok = (lines->started || start(lines, vm)) && give_lines(lines, vm, records, count, most);
    while (ok && *count == 0 && !lines->ended && lines->owner < lines->end) {
        ok = read_more(lines, vm) && give_lines(lines, vm, records, count, most);
    }
    if (ok) {
        failure_clear(&vm->failure); // of a bad line that the next call will come to
    }
    return ok;
}

static void free_lines(Source *source) {
    Lines *lines = (Lines *)source;
    lines->split.stream->free(lines->split.stream);
    free(lines->block);
    free(lines);
}

Source *lines_new(Split split, LineOptions options) {
    Lines *lines = reader_new(split, sizeof *lines + options.delimiter_size);
    if (!lines) {
        return NULL;
    }
    memcpy(lines->delimiter, options.delimiter, options.delimiter_size);
    lines->source.read = read_lines;
    lines->source.free = free_lines;
    lines->split = split;
    lines->options = options;
    lines->base = lines->key = split.offset;
    lines->end = split.decoded ? UNKNOWN_END : split.end;
    lines->owner = -1;
    lines->ascii = true;
    return &lines->source;
}
