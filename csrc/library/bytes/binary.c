// Numbers as bytes: fixed widths, varints, bit fields and Z-order.
#include "library/library.h"
#include "library/numbers/decimals.h"
#include "value/codec.h"

// The LONGs of a list, or a LONG by itself.
typedef struct Longs {
    const Value *items;
    size_t count;
} Longs;

static bool require_longs(Vm *vm, const Value *given, Longs *longs) {
    *longs = is_list(*given) ? (Longs){given->list->items, given->list->size} : (Longs){given, 1};
    for (size_t i = 0; i < longs->count; i++) {
        if (!is_long(longs->items[i])) {
            return fail(vm, "needs a list of LONGs, but item %zu is a %s", i,
                        misfit(vm, longs->items[i]));
        }
    }
    return true;
}

FUNCTION(to_long_bytes, "->LONGBYTES", "numbers:LONG|LIST size:LONG -> BYTES",
         "The lowest 1 to 8 bytes of each number, the highest of them first.") {
    Longs longs;
    if (args[1].integer < 1 || args[1].integer > 8) {
        return fail(vm, "needs a size of 1 to 8 bytes");
    }
    if (!require_longs(vm, &args[0], &longs)) {
        return false;
    }
    OWNED_BUFFER Buffer bytes = {0};
    for (size_t i = 0; i < longs.count; i++) {
        buffer_add_big_endian(&bytes, (uint64_t)longs.items[i].integer, (size_t)args[1].integer);
    }
    return push(vm, buffer_bytes(vm->heap, &bytes));
}

FUNCTION(to_varints, "->VARINT", "numbers:LONG|LIST -> BYTES",
         "Writes each number as unsigned, seven bits to a byte, the lowest first.") {
    Longs longs;
    if (!require_longs(vm, &args[0], &longs)) {
        return false;
    }
    OWNED_BUFFER Buffer bytes = {0};
    for (size_t i = 0; i < longs.count; i++) {
        buffer_add_varint(&bytes, (uint64_t)longs.items[i].integer);
    }
    return push(vm, buffer_bytes(vm->heap, &bytes));
}

FUNCTION_BODY(from_varints) {
    bool counted = form->arity == 2;
    const char *bytes = args[0].bytes, *end = bytes + size_of(args[0]);
    OWNED Value list = list_new(vm->heap, 0);
    while (!is_absent(list) && bytes < end && (!counted || list.list->size < args[1].integer)) {
        uint64_t number;
        if (!varint_read(&bytes, end, &number)) {
            return fail(vm, "finds a varint that is cut short or has over 64 bits");
        }
        if (!list_push(list.list, long_value((int64_t)number))) {
            return false;
        }
    }
    return push(vm, take(&list)) && (!counted || push_long(vm, bytes - args[0].bytes));
}
FAMILY_MEMBER(from_varints, NULL, "VARINT->", "bytes:BYTES -> LIST", "Reads what ->VARINT writes.")
FAMILY_MEMBER(from_varints, NULL, "VARINT->", "bytes:BYTES count:LONG -> LIST used:LONG",
              "Reads up to a count of varints, and says how many bytes they took.")

// Streams of bits, which fill each byte from its highest bit

typedef struct BitWriter {
    Buffer bytes;
    uint64_t pending; // in its low `count` bits, which are fewer than 64
    unsigned count;
} BitWriter;

INLINE void bit_writer_free(const BitWriter *writer) { buffer_free(&writer->bytes); }
#define OWNED_WRITER __attribute__((cleanup(bit_writer_free)))

// The low 1 to 64 bits of a word, the highest first.
INLINE void write_bits(BitWriter *writer, uint64_t word, unsigned count) {
    __uint128_t bits = (__uint128_t)writer->pending << count | (word & UINT64_MAX >> (64 - count));
    writer->pending = (uint64_t)bits;
    writer->count += count;
    if (writer->count >= 64) {
        writer->count -= 64;
        buffer_add_big_endian(&writer->bytes, (uint64_t)(bits >> writer->count), 8);
    }
}

static Value written_bytes(Heap *heap, BitWriter *writer) {
    if (writer->count > 0) {
        buffer_add_big_endian(&writer->bytes, writer->pending << -writer->count % 8,
                              (writer->count + 7) / 8);
    }
    return buffer_bytes(heap, &writer->bytes);
}

// 1 to 64 bits, from a position in bits. Past the end they are 0.
INLINE uint64_t read_bits(Value bytes, size_t position, unsigned count) {
    __uint128_t bits = 0;
    size_t end = (position + count + 7) / 8;
    for (size_t i = position / 8; i < end; i++) {
        bits = bits << 8 | (i < size_of(bytes) ? (unsigned char)bytes.bytes[i] : 0);
    }
    return (uint64_t)(bits >> (8 * end - position - count)) & UINT64_MAX >> (64 - count);
}

// PACK and UNPACK

typedef struct Field {
    char type;  // L signed, U unsigned, D double, B boolean, s zeros, S ones
    char order; // '<' for the lowest bit first, '>' for the highest, or 0 for B, s and S
    size_t width;
} Field;

static bool is_padding(Field field) { return field.type == 's' || field.type == 'S'; }

// Reads the field at `*offset` and moves past it.
static bool read_field(Vm *vm, Value format, size_t *offset, Field *field) {
    const char *text = format.bytes + *offset, *end = format.bytes + size_of(format);
    *field = (Field){0};
    if (end - text >= 2 && (*text == '<' || *text == '>')) {
        field->order = *text++;
    }
    field->type = *text++;
    bool is_integer = field->type == 'L' || field->type == 'U';
    while ((is_integer || is_padding(*field)) && text < end && digit_value(*text) < 10) {
        size_t width = field->width * 10 + (size_t)digit_value(*text++);
        field->width = MIN(width, (size_t)INT32_MAX + 1);
    }
    if (field->width == 0 && !is_padding(*field)) {
        field->width = field->type == 'B' ? 1 : 64;
    }
    bool valid = field->order
                     ? (is_integer || field->type == 'D') && field->width <= 64
                     : (is_padding(*field) || field->type == 'B') && field->width - 1 < INT32_MAX;
    if (!valid) {
        return fail(
            vm, "cannot read the format '%.*s' at %zu: a field is like <L12, >U8, >D, B, s3 or S3",
            SHOWN(format), *offset);
    }
    *offset = (size_t)(text - format.bytes);
    return true;
}

// Puts the field's bits in the order of the stream, or back.
static uint64_t in_order(Field field, uint64_t word) {
    return field.order == '<' ? reverse_bits(word) >> (64 - field.width) : word;
}

static bool pack_field(Vm *vm, BitWriter *writer, Field field, Value value) {
    bool keeps_low_bits = is_big_decimal(value) && field.type != 'D';
    value = keeps_low_bits ? big_decimal_as_long(vm, value) : vm_number(vm, boolean_as_long(value));
    if (is_absent(value)) {
        return false;
    }
    uint64_t word = field.type == 'D'   ? double_bits(as_double(value))
                    : field.type == 'B' ? as_long(value) != 0
                                        : (uint64_t)as_long(value);
    write_bits(writer, in_order(field, word), (unsigned)field.width);
    return true;
}

static void pack_padding(BitWriter *writer, Field field) {
    for (size_t done = 0; done < field.width && !writer->bytes.failed; done += 64) {
        write_bits(writer, field.type == 'S' ? UINT64_MAX : 0,
                   (unsigned)MIN(field.width - done, 64));
    }
}

FUNCTION(pack, "PACK", "values:LIST format:STRING -> BYTES",
         "Writes numbers and booleans as the bit fields of a format such as '>U4<L12>DBs7'.") {
    const List *values = args[0].list;
    for (size_t i = 0; i < values->size; i++) {
        if (!counts_as_number(values->items[i]) && !is_boolean(values->items[i])) {
            return fail(vm, "needs a list of numbers and booleans, but item %zu is a %s", i,
                        misfit(vm, values->items[i]));
        }
    }
    OWNED_WRITER BitWriter writer = {0};
    for (size_t offset = 0, used = 0; offset < size_of(args[1]);) {
        Field field;
        if (!read_field(vm, args[1], &offset, &field)) {
            return false;
        }
        if (is_padding(field)) {
            pack_padding(&writer, field);
        } else if (used == values->size) {
            return fail(vm, "needs a value for each field, but has only %zu", used);
        } else if (!pack_field(vm, &writer, field, values->items[used++])) {
            return false;
        }
    }
    return push(vm, written_bytes(vm->heap, &writer));
}

static Value unpack_field(Value bytes, size_t position, Field field) {
    uint64_t word = in_order(field, read_bits(bytes, position, (unsigned)field.width));
    size_t unused = field.type == 'L' ? 64 - field.width : 0;
    return field.type == 'D'   ? double_value(double_from_bits(word))
           : field.type == 'B' ? boolean_value(word)
                               : long_value((int64_t)(word << unused) >> unused);
}

FUNCTION(unpack, "UNPACK", "bytes:BYTES format:STRING -> LIST",
         "Reads the bit fields that PACK writes. Bits past the end are 0.") {
    OWNED Value values = list_new(vm->heap, size_of(args[1]) / 2);
    for (size_t offset = 0, position = 0; !is_absent(values) && offset < size_of(args[1]);) {
        Field field;
        if (!read_field(vm, args[1], &offset, &field) ||
            (!is_padding(field) &&
             !list_push(values.list, unpack_field(args[0], position, field)))) {
            return false;
        }
        position += field.width;
    }
    return push(vm, take(&values));
}

// Z-order

static bool require_z_width(Vm *vm, Value width) {
    return (width.integer >= 0 && width.integer <= 63) || fail(vm, "needs a width of 0 to 63 bits");
}

FUNCTION(to_z_order, "->Z", "numbers:LIST width:LONG -> BYTES",
         "Interleaves the lowest bits of numbers that are not negative, the highest bits first.") {
    Longs longs;
    if (!require_z_width(vm, args[1]) || !require_longs(vm, &args[0], &longs)) {
        return false;
    }
    for (size_t i = 0; i < longs.count; i++) {
        if (longs.items[i].integer < 0) {
            return fail(vm, "needs numbers that are not negative");
        }
    }
    OWNED_WRITER BitWriter writer = {0};
    for (int64_t bit = args[1].integer - 1; bit >= 0; bit--) {
        for (size_t start = 0; start < longs.count; start += 64) {
            size_t count = MIN(longs.count - start, 64);
            uint64_t word = 0;
            for (size_t i = start; i < start + count; i++) {
                word = word << 1 | (uint64_t)(longs.items[i].integer >> bit & 1);
            }
            write_bits(&writer, word, (unsigned)count);
        }
    }
    return push(vm, written_bytes(vm->heap, &writer));
}

FUNCTION(from_z_order, "Z->", "bytes:BYTES count:LONG width:LONG -> LIST",
         "Separates the numbers that ->Z interleaved.") {
    if (!require_z_width(vm, args[2])) {
        return false;
    }
    size_t count = (size_t)args[1].integer, width = (size_t)args[2].integer;
    if (count > MAX_LIST_SIZE || count * width > 8 * size_of(args[0])) {
        return fail(vm, "cannot read %" PRId64 " numbers of %zu bits from %zu bytes",
                    args[1].integer, width, size_of(args[0]));
    }
    OWNED Value numbers = list_new(vm->heap, count);
    for (size_t i = 0; !is_absent(numbers) && i < count; i++) {
        int64_t number = 0;
        for (size_t position = i; position < count * width; position += count) {
            number = number << 1 | (args[0].bytes[position / 8] >> (7 - position % 8) & 1);
        }
        if (!list_push(numbers.list, long_value(number))) {
            return false;
        }
    }
    return push(vm, take(&numbers));
}
