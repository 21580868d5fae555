#include "library/serial/packing.h"

#include "library/series/strict.h"
#include "value/byte_reader.h"

// The first byte of a point.
enum {
    ENCRYPTED_BLOCK = 0x00, // the whole byte; a size and that many bytes follow
    HAS_PLACE = 0x80,       // a second byte follows

    TICK_BITS = 0x60,
    TICK_FROM_PREVIOUS = 0x00,
    TICK_IS_BASE = 0x20,
    TICK_FROM_BASE = 0x40,
    TICK_WHOLE = 0x60,

    KIND_BITS = 0x18,
    KIND_BOOLEAN = 0x00,
    KIND_LONG = 0x08,
    KIND_DOUBLE = 0x10,
    KIND_TEXT = 0x18,

    VALUE_BITS = 0x07,
    IS_TRUE = 0x04,
    IS_FALSE = 0x02,
    IS_DELETION = 0x07,
    IS_IEEE = 0x04, // else a scale and digits
    IS_BINARY = 0x02,
};

// How an integer is written: a LONG value in the first byte, or an elevation in the second.
enum { SAME = 0x01, DIFFERENCE = 0x02, VARINT = 0x04 };

// The rest of the second byte.
enum {
    HAS_LOCATION = 0x40,
    LOCATION_DIFFERENCE = 0x20,
    LOCATION_SAME = 0x10,
    HAS_ELEVATION = 0x08
};

enum { MOST_POINT_SIZE = 48, DECIMAL_BITS = 46 };

// What the next point is compared with.
typedef struct Previous {
    int64_t tick, location, elevation, integer;
    double real;
    Text text;
    Type text_type; // ABSENT before the first
    bool has_integer, has_ieee, has_decimal;
} Previous;

// Writing

typedef struct Packer {
    char *at;
    Previous previous;
} Packer;

// The least LONG stays negative, as in Java, and so is given the same form as in Warp 10.
INLINE int64_t magnitude(int64_t number) { return number < 0 ? -number : number; }

// Whether a varint would be shorter than eight bytes.
INLINE bool is_short(int64_t number) { return magnitude(number) < (int64_t)1 << 48; }

INLINE void put_word(Packer *packer, int64_t word) {
    memcpy(packer->at, &(uint64_t){__builtin_bswap64((uint64_t)word)}, 8);
    packer->at += 8;
}

INLINE void put_signed(Packer *packer, int64_t number) {
    packer->at = varint_write(packer->at, zigzag(number));
}

// Each of these writes a field and returns its flags.

INLINE int put_tick(Packer *packer, int64_t tick) {
    int64_t step = tick - packer->previous.tick;
    bool from_base = packer->previous.tick == 0 || magnitude(tick) < magnitude(step);
    packer->previous.tick = tick;
    if (tick == 0) {
        return TICK_IS_BASE;
    }
    if (!is_short(from_base ? tick : step)) {
        put_word(packer, tick);
        return TICK_WHOLE;
    }
    put_signed(packer, from_base ? tick : step);
    return from_base ? TICK_FROM_BASE : TICK_FROM_PREVIOUS;
}

INLINE int put_integer(Packer *packer, int64_t number, int64_t previous, bool relative) {
    if (relative && number == previous) {
        return SAME;
    }
    if (relative && is_short(number - previous)) {
        put_signed(packer, number - previous);
        return VARINT | DIFFERENCE;
    }
    if (is_short(number)) {
        put_signed(packer, number);
        return VARINT;
    }
    put_word(packer, number);
    return 0;
}

static int put_location(Packer *packer, int64_t location, int64_t previous) {
    if (location == previous) {
        return LOCATION_SAME;
    }
    if (previous != NO_LOCATION && is_short(location - previous)) {
        put_signed(packer, location - previous);
        return LOCATION_DIFFERENCE;
    }
    put_word(packer, location);
    return 0;
}

static int put_place(Packer *packer, int64_t location, int64_t elevation) {
    const Previous *previous = &packer->previous;
    int flags = 0;
    if (location != NO_LOCATION) {
        flags |= HAS_LOCATION | put_location(packer, location, previous->location);
    }
    if (elevation != NO_ELEVATION) {
        flags |= HAS_ELEVATION | put_integer(packer, elevation, previous->elevation,
                                             previous->elevation != NO_ELEVATION);
    }
    return flags;
}

INLINE int put_long(Packer *packer, int64_t number) {
    int64_t before = packer->previous.integer;
    bool relative = packer->previous.has_integer &&
                    (number == before || magnitude(number - before) < magnitude(number));
    packer->previous.integer = number;
    packer->previous.has_integer = true;
    return put_integer(packer, number, before, relative);
}

// False if the digits would not be shorter, or would lose the sign of a zero.
static bool put_decimal(Packer *packer, double number) {
    if (number == 0 && signbit(number)) {
        return false;
    }
    Decimal decimal = number == 0 ? (Decimal){0} : decimal_of(fabs(number));
    for (; decimal.digits > 0 && decimal.digits % 10 == 0; decimal.digits /= 10) {
        decimal.exponent++;
    }
    int scale = -decimal.exponent;
    if (scale < INT8_MIN || scale > INT8_MAX || (decimal.digits - (number < 0)) >> DECIMAL_BITS) {
        return false;
    }
    *packer->at++ = (char)scale;
    put_signed(packer, number < 0 ? -(int64_t)decimal.digits : (int64_t)decimal.digits);
    return true;
}

INLINE int put_double(Packer *packer, Cell cell, bool decimal) {
    Previous *previous = &packer->previous;
    decimal = decimal && isfinite(cell.real);
    if ((decimal ? previous->has_decimal : previous->has_ieee) &&
        order_doubles(previous->real, cell.real) == ORDER_EQUAL) {
        return SAME;
    }
    previous->real = cell.real;
    previous->has_decimal = decimal && put_decimal(packer, cell.real);
    previous->has_ieee = !previous->has_decimal;
    if (previous->has_decimal) {
        return 0;
    }
    put_word(packer, cell.integer);
    return IS_IEEE;
}

static int put_text(Packer *packer, Text text, Type type) {
    Previous *previous = &packer->previous;
    int flags = type == TYPE_BYTES ? IS_BINARY : 0;
    if (previous->text_type != TYPE_ABSENT && text_equal(previous->text, text) &&
        (previous->text_type == type || bytes_are_ascii(text.bytes, text.size))) {
        return flags | SAME;
    }
    previous->text = text;
    previous->text_type = type;
    packer->at = varint_write(packer->at, text.size);
    memcpy(packer->at, text.bytes, text.size);
    packer->at += text.size;
    return flags;
}

INLINE int put_value(Packer *packer, const Series *series, size_t index, bool decimals) {
    Cell cell = series->values[index];
    Type type = series_type_at(series, index);
    switch (type) {
    case TYPE_BOOLEAN:
        return KIND_BOOLEAN | (cell.integer ? IS_TRUE : IS_FALSE);
    case TYPE_LONG:
        return KIND_LONG | put_long(packer, cell.integer);
    case TYPE_DOUBLE:
        decimals |= series->types && series->types[index] & AS_DECIMAL;
        return KIND_DOUBLE | put_double(packer, cell, decimals);
    default:
        return KIND_TEXT | put_text(packer, series_text(series, index), type);
    }
}

void buffer_add_packed_points(Buffer *buffer, const Series *series, bool decimals) {
    Packer packer = {.previous = {.location = NO_LOCATION, .elevation = NO_ELEVATION}};
    for (size_t i = 0; i < series->size; i++) {
        size_t text_size =
            series_type_at(series, i) >= TYPE_STRING ? series_text(series, i).size : 0;
        char *start = buffer_room(buffer, MOST_POINT_SIZE + text_size);
        if (!start) {
            return;
        }
        int64_t location = series_location(series, i), elevation = series_elevation(series, i);
        bool placed = location != NO_LOCATION || elevation != NO_ELEVATION;
        packer.at = start + 1 + placed;
        int flags = put_tick(&packer, series->ticks[i]);
        if (placed) {
            flags |= HAS_PLACE;
            start[1] = (char)put_place(&packer, location, elevation);
        }
        packer.previous.location = location;
        packer.previous.elevation = elevation;
        start[0] = (char)(flags | put_value(&packer, series, i, decimals));
        buffer->size += (size_t)(packer.at - start);
    }
}

// Reading

typedef struct Unpacker {
    ByteReader reader;
    Previous previous;
    Cell text_cell; // where the series holds the previous text, as `text_cell_type`
    Type text_cell_type;
} Unpacker;

INLINE int64_t get_word(ByteReader *reader) {
    const char *bytes = next_bytes(reader, 8);
    return bytes ? (int64_t)__builtin_bswap64(load64(bytes)) : 0;
}

INLINE int64_t get_tick(ByteReader *reader, int flags, int64_t base, int64_t previous) {
    switch (flags & TICK_BITS) {
    case TICK_FROM_PREVIOUS:
        return previous + next_signed(reader);
    case TICK_IS_BASE:
        return base;
    case TICK_FROM_BASE:
        return base + next_signed(reader);
    default:
        return get_word(reader);
    }
}

INLINE int64_t get_integer(ByteReader *reader, int flags, int64_t previous) {
    if (flags & SAME) {
        return previous;
    }
    int64_t number = flags & VARINT ? next_signed(reader) : get_word(reader);
    return flags & DIFFERENCE ? previous + number : number;
}

INLINE int64_t get_location(ByteReader *reader, int flags, int64_t previous) {
    if (flags & LOCATION_SAME) {
        return previous;
    }
    return flags & LOCATION_DIFFERENCE ? previous + next_signed(reader) : get_word(reader);
}

static double get_decimal(ByteReader *reader) {
    int scale = next_byte(reader);
    scale -= scale > INT8_MAX ? 256 : 0;
    int64_t digits = next_signed(reader);
    return copysign(decimal_to_double((Decimal){(uint64_t)magnitude(digits), -scale}),
                    (double)digits);
}

// The previous text as a STRING or BYTES. Warp 10 takes bytes for the characters of ISO 8859-1.
static Value previous_text(Heap *heap, const Previous *previous, Type type) {
    Text text = previous->text;
    if (previous->text_type == TYPE_BYTES && type == TYPE_BYTES) {
        return bytes_new(heap, text.bytes, text.size);
    }
    if (previous->text_type == TYPE_STRING && type == TYPE_STRING) {
        return string_from_wtf8(heap, text.bytes, text.size);
    }
    OWNED_BUFFER Buffer converted = {0};
    for (size_t i = 0; i < text.size; i++) {
        int byte = (unsigned char)text.bytes[i];
        if (type == TYPE_STRING) {
            buffer_add_code_point(&converted, (uint32_t)byte);
        } else {
            bool pair = byte >= 0xC0 && ++i < text.size;
            buffer_add_byte(&converted, pair ? byte << 6 | (text.bytes[i] & 0x3F) : byte);
        }
    }
    return (type == TYPE_STRING ? buffer_string : buffer_bytes)(heap, &converted);
}

static bool unpack_text(Vm *vm, Unpacker *unpacker, Series *series, Point point, int flags) {
    Type type = flags & IS_BINARY ? TYPE_BYTES : TYPE_STRING;
    if (!(flags & SAME)) {
        unpacker->previous.text = next_text(&unpacker->reader);
        unpacker->previous.text_type = type;
    }
    // A repeated text is stored once, so that a short wrapper cannot ask for vast memory.
    bool repeated = flags & SAME && unpacker->text_cell_type == type;
    OWNED Value text =
        repeated ? string_new(vm->heap, "", 0) : previous_text(vm->heap, &unpacker->previous, type);
    point.value = text;
    if (is_absent(text) || !append_point(vm, series, point)) {
        return false;
    }
    Cell *cell = &series->values[series->size - 1];
    unpacker->text_cell = *cell = repeated ? unpacker->text_cell : *cell;
    unpacker->text_cell_type = type;
    if (series->types) {
        series->types[series->size - 1] = type;
    }
    return true;
}

INLINE bool unpack_double(Vm *vm, Unpacker *unpacker, Series *series, Point point, int flags) {
    Previous *previous = &unpacker->previous;
    if (!(flags & SAME)) {
        previous->has_decimal = !(flags & IS_IEEE);
        previous->real = flags & IS_IEEE ? double_from_bits((uint64_t)get_word(&unpacker->reader))
                                         : get_decimal(&unpacker->reader);
    }
    point.value = double_value(previous->real);
    if (!append_point(vm, series, point)) {
        return false;
    }
    if (previous->has_decimal) {
        series_mark_decimal(series, series->size - 1);
    }
    return true;
}

INLINE bool unpack_value(Vm *vm, Unpacker *unpacker, Series *series, Point point, int flags) {
    switch (flags & KIND_BITS) {
    case KIND_DOUBLE:
        return unpack_double(vm, unpacker, series, point, flags);
    case KIND_TEXT:
        return unpack_text(vm, unpacker, series, point, flags);
    case KIND_LONG:
        unpacker->previous.integer =
            get_integer(&unpacker->reader, flags, unpacker->previous.integer);
        point.value = long_value(unpacker->previous.integer);
        return append_point(vm, series, point);
    default:
        flags &= VALUE_BITS;
        point.value = boolean_value(flags == IS_TRUE);
        unpacker->reader.failed |= flags != IS_TRUE && flags != IS_FALSE && flags != IS_DELETION;
        return flags == IS_DELETION || append_point(vm, series, point);
    }
}

bool unpack_points(Vm *vm, Series *series, Text packed, int64_t base) {
    Unpacker unpacker = {
        .reader = reader_over(packed),
        .previous = {.text = {"", 0}, .location = NO_LOCATION, .elevation = NO_ELEVATION}};
    ByteReader *reader = &unpacker.reader;
    Previous *last = &unpacker.previous;
    while (reader->at < reader->end && !reader->failed) {
        int flags = next_byte(reader);
        if (flags == ENCRYPTED_BLOCK) {
            return fail(vm, "cannot read points that are encrypted");
        }
        int place = flags & HAS_PLACE ? next_byte(reader) : 0;
        last->tick = get_tick(reader, flags, base, last->tick);
        last->location =
            place & HAS_LOCATION ? get_location(reader, place, last->location) : NO_LOCATION;
        last->elevation =
            place & HAS_ELEVATION ? get_integer(reader, place, last->elevation) : NO_ELEVATION;
        Point point = {last->tick, last->location, last->elevation, ABSENT};
        if (!unpack_value(vm, &unpacker, series, point, flags)) {
            return false;
        }
    }
    return !reader->failed || fail(vm, "needs a wrapper, but the points of this one are damaged");
}
