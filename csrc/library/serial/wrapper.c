#include "library/serial/wrapper.h"

#include "library/bytes/compression.h"
#include "library/bytes/deflate_bound.h"
#include "library/serial/packing.h"
#include "value/byte_reader.h"

// The types of Thrift's compact protocol.
typedef enum Wire {
    WIRE_STOP,
    WIRE_TRUE,
    WIRE_FALSE,
    WIRE_BYTE,
    WIRE_I16,
    WIRE_I32,
    WIRE_I64,
    WIRE_DOUBLE,
    WIRE_BINARY,
    WIRE_LIST,
    WIRE_SET,
    WIRE_MAP,
    WIRE_STRUCT,
} Wire;

// A field is known by its number and its type together.
#define FIELD(number, wire) ((number) << 4 | (wire))

enum WrapperField {
    METADATA = FIELD(1, WIRE_STRUCT),
    LAST_BUCKET = FIELD(2, WIRE_I64),
    BUCKET_SPAN = FIELD(3, WIRE_I64),
    BUCKET_COUNT = FIELD(4, WIRE_I64),
    BASE = FIELD(6, WIRE_I64),
    POINTS = FIELD(7, WIRE_BINARY),
    COUNT = FIELD(8, WIRE_I64),
    GZIPPED = FIELD(9, WIRE_TRUE),
    PASSES = FIELD(10, WIRE_I32),
};

enum MetadataField {
    NAME = FIELD(1, WIRE_BINARY),
    LABELS = FIELD(2, WIRE_MAP),
    CLASS_ID = FIELD(3, WIRE_I64),
    LABELS_ID = FIELD(4, WIRE_I64),
    ATTRIBUTES = FIELD(5, WIRE_MAP),
};

enum {
    MAP_OF_STRINGS = WIRE_BINARY << 4 | WIRE_BINARY,
    GZIP_FRAME_SIZE = 18,
    GZIP_SYSTEM_FIELD = 9,
    MOST_PASSES = 16,     // each gains so much that no real wrapper has more than a few
    RATIO_FOR_AGAIN = 100 // without WRAP_GZIP_AGAIN, what a pass must gain to earn another
};

// Writing

typedef struct Structure {
    Buffer *out;
    int number; // of the latest field
} Structure;

static void put_field(Structure *structure, int field) {
    buffer_add_byte(structure->out, field - FIELD(structure->number, 0));
    structure->number = field >> 4;
}

static void put_number(Structure *structure, int field, int64_t number) {
    put_field(structure, field);
    buffer_add_varint(structure->out, zigzag(number));
}

static void put_binary(Buffer *out, const char *bytes, size_t size) {
    buffer_add_varint(out, size);
    buffer_add(out, bytes, size);
}

static void put_map(Structure *structure, int field, const Map *map) {
    put_field(structure, field);
    buffer_add_varint(structure->out, map->size);
    if (map->size > 0) {
        buffer_add_byte(structure->out, MAP_OF_STRINGS);
    }
    FOR_ENTRIES (entry, map) {
        put_binary(structure->out, entry->key.bytes, size_of(entry->key));
        put_binary(structure->out, entry->value.bytes, size_of(entry->value));
    }
}

static void put_metadata(Structure *wrapper, const Series *series) {
    if (size_of(series->name) + series->labels.map->size + series->attributes.map->size == 0) {
        return;
    }
    put_field(wrapper, METADATA);
    Structure metadata = {wrapper->out, 0};
    put_field(&metadata, NAME);
    put_binary(metadata.out, series->name.bytes, size_of(series->name));
    put_map(&metadata, LABELS, series->labels.map);
    put_number(&metadata, CLASS_ID, 0);
    put_number(&metadata, LABELS_ID, 0);
    put_map(&metadata, ATTRIBUTES, series->attributes.map);
    buffer_add_byte(metadata.out, WIRE_STOP);
}

static bool may_shrink(Value points) {
    enum { LEAST_GZIP_SIZE = GZIP_FRAME_SIZE + 2 };
    return size_of(points) > LEAST_GZIP_SIZE &&
           size_of(points) > GZIP_FRAME_SIZE + least_deflated_size(text_of(points));
}

// Gzips `*points` in place for as long as it pays.
static bool compress(Vm *vm, Value *points, unsigned options, int *passes) {
    bool thorough = options & WRAP_GZIP_AGAIN;
    size_t ratio = thorough ? 1 : RATIO_FOR_AGAIN;
    for (bool again = options & WRAP_GZIP; again && may_shrink(*points);) {
        OWNED Value gzipped =
            thorough ? compress_bytes(vm, FRAMING_GZIP, *points) : gzip_bytes_quickly(vm, *points);
        if (is_absent(gzipped) || size_of(gzipped) >= size_of(*points)) {
            return !is_absent(gzipped);
        }
        ((char *)gzipped.bytes)[GZIP_SYSTEM_FIELD] = 0; // as in Warp 10's wrappers
        again = ++*passes < MOST_PASSES && size_of(*points) > ratio * size_of(gzipped);
        assign(points, take(&gzipped));
    }
    return true;
}

static void put_wrapper(Buffer *out, const Series *series, Value points, int passes,
                        unsigned options) {
    Structure wrapper = {out, 0};
    if (!(options & WRAP_NO_METADATA)) {
        put_metadata(&wrapper, series);
    }
    if (series_is_bucketized(series)) {
        put_number(&wrapper, LAST_BUCKET, series->buckets.last);
        put_number(&wrapper, BUCKET_SPAN, series->buckets.span);
        put_number(&wrapper, BUCKET_COUNT, series->buckets.count);
    }
    put_field(&wrapper, POINTS);
    put_binary(out, points.bytes, size_of(points));
    if (!(options & WRAP_NO_COUNT)) {
        put_number(&wrapper, COUNT, (int64_t)series->size);
    }
    if (passes > 0) {
        put_field(&wrapper, GZIPPED);
    }
    if (passes > 1) {
        put_number(&wrapper, PASSES, passes);
    }
    buffer_add_byte(out, WIRE_STOP);
}

Value wrapper_new(Vm *vm, const Series *series, unsigned options) {
    LOCAL_BUFFER(buffer);
    buffer_add_packed_points(&buffer, series, options & WRAP_DECIMALS);
    OWNED Value points = buffer_bytes(vm->heap, &buffer);
    int passes = 0;
    if (is_absent(points) || !compress(vm, &points, options, &passes)) {
        return ABSENT;
    }
    buffer.size = 0;
    put_wrapper(&buffer, series, points, passes, options);
    if (!(options & WRAP_AS_TEXT) || buffer.failed) {
        return buffer_bytes(vm->heap, &buffer);
    }
    LOCAL_BUFFER(text);
    buffer_add_encoded(&text, ENCODING_OPB64, buffer.bytes, buffer.size);
    return buffer_string(vm->heap, &text);
}

// Reading

// All but the metadata.
typedef struct Contents {
    Text points;
    Buckets buckets;
    int64_t base, count, passes;
    bool gzipped;
} Contents;

// The field after `previous`, or 0 at the end of the structure.
static int64_t next_field(ByteReader *reader, int64_t previous) {
    int byte = next_byte(reader);
    if (byte == WIRE_STOP || reader->failed) {
        return 0;
    }
    int64_t number = byte >> 4 ? (previous >> 4) + (byte >> 4) : next_signed(reader);
    return FIELD(number & INT16_MAX, byte & 0xF);
}

static void skip(ByteReader *reader, Wire wire, int depth);

// In a collection, unlike a field, a boolean takes a byte.
static void skip_items(ByteReader *reader, uint64_t count, int even, int odd, int depth) {
    for (uint64_t i = 0; i < count && !reader->failed; i++) {
        Wire wire = (Wire)(i % 2 ? odd : even);
        skip(reader, wire == WIRE_TRUE || wire == WIRE_FALSE ? WIRE_BYTE : wire, depth + 1);
    }
}

// Passes over a field that is of no use here, or that a later Warp 10 has added.
static void skip(ByteReader *reader, Wire wire, int depth) {
    if (depth > MAX_NESTING || wire == WIRE_STOP || wire > WIRE_STRUCT) {
        reader->failed = true;
    } else if (wire == WIRE_BYTE || wire == WIRE_DOUBLE) {
        next_bytes(reader, wire == WIRE_BYTE ? 1 : 8);
    } else if (wire >= WIRE_I16 && wire <= WIRE_I64) {
        next_unsigned(reader);
    } else if (wire == WIRE_BINARY) {
        next_text(reader);
    } else if (wire == WIRE_LIST || wire == WIRE_SET) {
        int head = next_byte(reader);
        uint64_t count = head >> 4 == 0xF ? next_unsigned(reader) : (uint64_t)head >> 4;
        skip_items(reader, count, head & 0xF, head & 0xF, depth);
    } else if (wire == WIRE_MAP) {
        uint64_t count = next_unsigned(reader);
        int types = count > 0 ? next_byte(reader) : 0;
        skip_items(reader, 2 * count, types >> 4, types & 0xF, depth);
    } else if (wire == WIRE_STRUCT) {
        for (int64_t field = 0; (field = next_field(reader, field));) {
            skip(reader, field & 0xF, depth + 1);
        }
    }
}

static Value get_string(Heap *heap, ByteReader *reader) {
    Text text = next_text(reader);
    return string_from_wtf8(heap, text.bytes, text.size);
}

static Value get_map(Heap *heap, ByteReader *reader) {
    uint64_t size = next_unsigned(reader);
    if (size == 0) {
        return map_shared_empty(heap);
    }
    reader->failed |= next_byte(reader) != MAP_OF_STRINGS;
    OWNED Value map = map_new(heap, 0);
    for (uint64_t i = 0; !is_absent(map) && i < size && !reader->failed; i++) {
        Value key = get_string(heap, reader);
        if (!map_put(map.map, key, get_string(heap, reader))) {
            return ABSENT;
        }
    }
    return take(&map);
}

// False if memory runs out.
static bool get_metadata(ByteReader *reader, Series *series) {
    for (int64_t field = 0; (field = next_field(reader, field));) {
        if (field != NAME && field != LABELS && field != ATTRIBUTES) {
            skip(reader, field & 0xF, 0);
            continue;
        }
        Value value = (field == NAME ? get_string : get_map)(heap_of(series), reader);
        if (is_absent(value)) {
            return false;
        }
        Value *map = field == LABELS ? &series->labels : &series->attributes;
        assign(field == NAME ? &series->name : map, value);
    }
    return true;
}

// Where the number in a field belongs, or NULL.
static int64_t *place_of_number(Contents *contents, int64_t field) {
    switch (field) {
    case LAST_BUCKET:
        return &contents->buckets.last;
    case BUCKET_SPAN:
        return &contents->buckets.span;
    case BUCKET_COUNT:
        return &contents->buckets.count;
    case BASE:
        return &contents->base;
    case COUNT:
        return &contents->count;
    case PASSES:
        return &contents->passes;
    default:
        return NULL;
    }
}

static bool get_wrapper(Vm *vm, Value bytes, Series *series, Contents *contents) {
    ByteReader reader = reader_over(text_of(bytes));
    *contents = (Contents){.points = {"", 0}, .passes = 1};
    for (int64_t field = 0; (field = next_field(&reader, field));) {
        int64_t *number = place_of_number(contents, field);
        if (number) {
            *number = next_signed(&reader);
        } else if (field == POINTS) {
            contents->points = next_text(&reader);
        } else if (field == GZIPPED) {
            contents->gzipped = true;
        } else if (field != METADATA) {
            skip(&reader, field & 0xF, 0);
        } else if (!get_metadata(&reader, series)) {
            return false;
        }
    }
    Buckets buckets = contents->buckets;
    if (reader.failed || contents->passes > MOST_PASSES || buckets.span < 0 || buckets.count < 0 ||
        buckets.count > MAX_SERIES_SIZE) {
        return fail(vm, "needs a wrapper, as WRAP makes, but this is cut short or is not one");
    }
    if (buckets.span > 0 && buckets.count > 0 && header_of(series)->type == TYPE_GTS) {
        series->buckets = buckets;
    }
    return true;
}

static bool get_points(Vm *vm, Series *series, const Contents *contents) {
    Text points = contents->points;
    OWNED Value plain =
        contents->gzipped ? bytes_new(vm->heap, points.bytes, points.size) : NULL_VALUE;
    for (int64_t pass = 0; is_bytes(plain) && pass < contents->passes; pass++) {
        assign(&plain, decompress_bytes(vm, FRAMING_GZIP, plain));
    }
    points = is_bytes(plain) ? text_of(plain) : points;
    // The count is only a claim, but no point takes less than a byte.
    return !is_absent(plain) &&
           series_reserve(series, MIN((size_t)contents->count, points.size), false, false) &&
           unpack_points(vm, series, points, contents->base);
}

bool wrapper_is_gzipped(Value bytes) {
    ByteReader reader = reader_over(text_of(bytes));
    int64_t field = 0;
    while ((field = next_field(&reader, field)) && field != GZIPPED) {
        skip(&reader, field & 0xF, 0);
    }
    return field == GZIPPED;
}

Value wrapper_bytes(Vm *vm, Value wrapper) {
    if (is_bytes(wrapper)) {
        return share(wrapper);
    }
    LOCAL_BUFFER(bytes);
    if (!buffer_add_decoded(&bytes, ENCODING_OPB64, wrapper.bytes, size_of(wrapper))) {
        vm_record_error(vm, "needs a wrapper, as WRAP makes, not '%.*s'", SHOWN(wrapper));
        return ABSENT;
    }
    return buffer_bytes(vm->heap, &bytes);
}

// Leaves out the points if it is asked for their count.
static Value read_wrapper(Vm *vm, Value wrapper, Type type, int64_t *count) {
    OWNED Value bytes = wrapper_bytes(vm, wrapper);
    OWNED Value series = is_absent(bytes) ? ABSENT : series_new(vm->heap, type);
    Contents contents;
    if (is_absent(series) || !get_wrapper(vm, bytes, series.series, &contents)) {
        return ABSENT;
    }
    if (count) {
        *count = contents.count;
    }
    return count || get_points(vm, series.series, &contents) ? take(&series) : ABSENT;
}

Value wrapper_open(Vm *vm, Value wrapper, Type type) {
    return read_wrapper(vm, wrapper, type, NULL);
}

Value wrapper_peek(Vm *vm, Value wrapper, int64_t *count) {
    return read_wrapper(vm, wrapper, TYPE_GTS, count);
}

Value as_encoder(Vm *vm, Value value) {
    if (!is_series(value)) {
        return wrapper_open(vm, value, TYPE_ENCODER);
    }
    return is_gts(value) ? series_convert(value.series, TYPE_ENCODER) : share(value);
}
