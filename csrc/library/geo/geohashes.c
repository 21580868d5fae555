// A geohash is an HHCode with the longitude's bit first in each pair, written five bits to a
// letter.
#include "library/geo/geo.h"
#include "library/series/each.h"

enum { LETTER_BITS = 5, LONGEST_GEOHASH = 12 };

static const char LETTERS[] = "0123456789bcdefghjkmnpqrstuvwxyz";

static uint64_t swap_pairs(uint64_t bits) {
    return (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
}

static Value geohash_text(Heap *heap, uint64_t bits, size_t length) {
    char *text;
    Value string = string_reserve(heap, TYPE_STRING | TAG_ASCII, length, &text);
    for (size_t i = 0; text && i < length; i++) {
        text[i] = LETTERS[bits >> (64 - LETTER_BITS * (i + 1)) & 31];
    }
    return string;
}

// The south-west corner. Letters after the twelfth are finer than a cell, and are ignored.
static bool read_geohash(Vm *vm, Value text, uint64_t *hhcode) {
    uint64_t bits = 0;
    for (size_t i = 0; i < MIN(size_of(text), LONGEST_GEOHASH); i++) {
        int digit = digit_value(text.bytes[i]); // which counts a, i, l and o too
        int letter = digit - (digit > 10) - (digit > 18) - (digit > 21) - (digit > 24);
        if (digit >= 36 || digit_value(LETTERS[letter]) != digit) {
            return fail(vm, "needs a geohash, of digits and letters but a, i, l and o, not '%.*s'",
                        SHOWN(text));
        }
        bits |= (uint64_t)letter << (64 - LETTER_BITS * (i + 1));
    }
    *hhcode = swap_pairs(bits);
    return true;
}

static bool push_geohash(Vm *vm, int64_t hhcode) {
    return push(vm, geohash_text(vm->heap, swap_pairs((uint64_t)hhcode), LONGEST_GEOHASH));
}

FUNCTION(place_to_geohash, "->GEOHASH", "latitude:DOUBLE longitude:DOUBLE -> STRING",
         "The geohash of a place, in 12 letters.") {
    return push_geohash(vm, hhcode_of(args[0].real, args[1].real));
}

FUNCTION(hhcode_to_geohash, "->GEOHASH", "hhcode:LONG -> STRING", "The geohash of an HHCode.") {
    return push_geohash(vm, args[0].integer);
}

FUNCTION(shape_to_geohashes, "->GEOHASH", "shape:GEOSHAPE -> LIST",
         "The fewest geohashes that make up a shape.") {
    const Shape *shape = shape_of(args[0]);
    OWNED_BUFFER Buffer hashes = {0}; // laid out as cells are, with the length in the low bits
    for (size_t i = 0; i < shape->count; i++) {
        unsigned bits = 4 * cell_level(shape->cells[i]);
        unsigned length = (bits + LETTER_BITS - 1) / LETTER_BITS;
        uint64_t first = swap_pairs((uint64_t)cell_hhcode(shape->cells[i]));
        for (uint64_t rest = 0; rest >> (LETTER_BITS * length - bits) == 0; rest++) {
            cells_add(&hashes, first | rest << (64 - LETTER_BITS * length) | length);
        }
    }
    cells_simplify(&hashes, LETTER_BITS);
    OWNED Value list = hashes.failed ? ABSENT : list_new(vm->heap, cells_count(&hashes));
    for (size_t i = 0; !is_absent(list) && i < cells_count(&hashes); i++) {
        GeoCell hash = cells_of(&hashes)[i];
        if (!list_push(list.list, geohash_text(vm->heap, hash, cell_level(hash)))) {
            return false;
        }
    }
    return push(vm, take(&list));
}

FUNCTION(geohash_to_place, "GEOHASH->", "geohash:STRING -> latitude:DOUBLE longitude:DOUBLE",
         "The south-west corner of a geohash.") {
    uint64_t hhcode;
    return read_geohash(vm, args[0], &hhcode) &&
           push_coordinates(vm, hhcode_coordinates((int64_t)hhcode));
}

FUNCTION(geohash_to_hhcode, "GEOHASH->", "geohash:STRING as_text:BOOLEAN -> LONG|STRING",
         "The HHCode of a geohash's south-west corner.") {
    uint64_t hhcode;
    return read_geohash(vm, args[0], &hhcode) &&
           push(vm, args[1].integer ? hhcode_text(vm->heap, (int64_t)hhcode, HHCODE_DIGITS)
                                    : long_value((int64_t)hhcode));
}

FUNCTION(geohashes_to_shape, "GEOHASH->", "geohashes:LIST -> GEOSHAPE",
         "The shape that geohashes make up.") {
    const List *list = args[0].list;
    if (!require_items(vm, list, TYPE_BIT(TYPE_STRING))) {
        return false;
    }
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < list->size; i++) {
        uint64_t hhcode;
        if (!read_geohash(vm, list->items[i], &hhcode)) {
            return false;
        }
        unsigned bits = LETTER_BITS * (unsigned)MIN(size_of(list->items[i]), LONGEST_GEOHASH);
        for (unsigned digit = 0; bits > 0 && digit < CELL_CHILDREN; digit++) {
            GeoCell cell = cell_child(cell_at(hhcode, (bits - 1) / 4), digit);
            if ((cell & swap_pairs(top_bits(bits))) == hhcode) {
                cells_add(&cells, cell);
            }
        }
    }
    return push(vm, shape_new_simplified(vm->heap, &cells));
}
