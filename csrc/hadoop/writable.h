// Hadoop's Writables: the classes, and their bytes to and from values.
#pragma once

#include "value/byte_reader.h"
#include "vm/vm.h"

#define HADOOP_IO "org.apache.hadoop.io."

// Each class, the number that stands for it in a MapWritable if one does, and the types it holds.
#define WRITABLE_CLASSES(X)                                                                        \
    X(NULL, "NullWritable", -119, TYPE_BIT(TYPE_NULL))                                             \
    X(BOOLEAN, "BooleanWritable", -126, TYPE_BIT(TYPE_BOOLEAN))                                    \
    X(BYTE, "ByteWritable", 0, TYPE_BIT(TYPE_LONG))                                                \
    X(SHORT, "ShortWritable", 0, TYPE_BIT(TYPE_LONG))                                              \
    X(INT, "IntWritable", -123, TYPE_BIT(TYPE_LONG))                                               \
    X(LONG, "LongWritable", -122, TYPE_BIT(TYPE_LONG))                                             \
    X(VINT, "VIntWritable", -114, TYPE_BIT(TYPE_LONG))                                             \
    X(VLONG, "VLongWritable", -113, TYPE_BIT(TYPE_LONG))                                           \
    X(FLOAT, "FloatWritable", -124, TYPE_BIT(TYPE_DOUBLE))                                         \
    X(DOUBLE, "DoubleWritable", 0, TYPE_BIT(TYPE_DOUBLE))                                          \
    X(TEXT, "Text", -116, TYPE_BIT(TYPE_STRING))                                                   \
    X(BYTES, "BytesWritable", -125,                                                                \
      TYPE_BIT(TYPE_BYTES) | TYPE_BIT(TYPE_GTS) | TYPE_BIT(TYPE_ENCODER))                          \
    X(ARRAY, "ArrayWritable", -127, TYPE_BIT(TYPE_LIST) | TYPE_BIT(TYPE_VLIST))                    \
    X(PRIMITIVES, "ArrayPrimitiveWritable", 0, TYPE_BIT(TYPE_LIST) | TYPE_BIT(TYPE_VLIST))         \
    X(MAP, "MapWritable", -121, TYPE_BIT(TYPE_MAP))                                                \
    X(SORTED_MAP, "SortedMapWritable", -117, TYPE_BIT(TYPE_MAP))                                   \
    X(OBJECT, "ObjectWritable", -118, ~(TypeSet)0)

typedef enum WritableKind {
#define X(kind, name, number, types) WRITABLE_##kind,
    WRITABLE_CLASSES(X)
#undef X
        WRITABLE_GENERIC, // always declared
    WRITABLE_CHAR,        // Java's, which has no class of its own
} WritableKind;

typedef struct WritableClass {
    WritableKind kind;
    int map_number;
    TypeSet types;
    Text name;
    Text members; // the class of an array's items, or a generic's classes with commas between
} WritableClass;

extern const WritableClass BUILT_IN_WRITABLES[WRITABLE_GENERIC];

// Java's primitive types, as ObjectWritable and ArrayPrimitiveWritable name them.
typedef struct Primitive {
    const char *name;
    WritableKind kind;
} Primitive;

enum { PRIMITIVE_COUNT = 8 };
extern const Primitive PRIMITIVES[PRIMITIVE_COUNT];

typedef struct Writables {
    Vm *vm;
    Text declarations; // lines of name=array:class or name=generic:class,class
    bool strict;       // a Text that is not UTF-8 is an error, not U+FFFD
    bool named;        // to encode, a VLIST is a value after the name of its class
} Writables;

// Fails if the class is neither declared nor built in. `*class` borrows from the declarations.
MUST_CHECK bool writable_class(const Writables *writables, Text name, WritableClass *class);

// The class that a value is written as when none is asked for. Fails if there is none.
MUST_CHECK bool writable_class_of(const Writables *writables, Value value, WritableClass *class);

// Fails and returns ABSENT unless the bytes are exactly one instance. Strings may be views of them.
Value writable_decode(const Writables *writables, const WritableClass *class, Text bytes);

// Java's toString of a value that was decoded. Fails and returns ABSENT for a container's class.
Value writable_to_string(Vm *vm, const WritableClass *class, Value value);

// Fails if the value does not fit the class. A series goes into a BytesWritable as its wrapper.
MUST_CHECK bool writable_encode(const Writables *writables, const WritableClass *class, Value value,
                                Buffer *out);

// A signed number of 1 to 8 bytes, the highest first. The bytes have READ_SLACK after them.
INLINE int64_t next_big_endian(ByteReader *reader, size_t size) {
    const char *bytes = next_bytes(reader, size);
    return bytes ? (int64_t)__builtin_bswap64(load64(bytes)) >> (64 - 8 * size) : 0;
}

// Hadoop's numbers of varying size: one byte if that is -112 or more, and else it tells the sign
// and how many bytes follow.
enum { LEAST_SHORT_VLONG = -112, NEGATIVE_VLONGS = -120 };

INLINE int64_t next_vlong(ByteReader *reader) {
    int64_t first = next_big_endian(reader, 1);
    if (LIKELY(first >= LEAST_SHORT_VLONG)) {
        return first;
    }
    bool negative = first < NEGATIVE_VLONGS;
    size_t size = (size_t)((negative ? NEGATIVE_VLONGS : LEAST_SHORT_VLONG) - first);
    uint64_t number = (uint64_t)next_big_endian(reader, size) & UINT64_MAX >> (64 - 8 * size);
    return (int64_t)(negative ? ~number : number);
}

INLINE void buffer_add_vlong(Buffer *buffer, int64_t number) {
    if (number >= LEAST_SHORT_VLONG && number <= INT8_MAX) {
        buffer_add_byte(buffer, (int)number);
        return;
    }
    uint64_t magnitude = (uint64_t)(number < 0 ? ~number : number);
    int size = 8 - __builtin_clzll(magnitude) / 8;
    buffer_add_byte(buffer, (number < 0 ? NEGATIVE_VLONGS : LEAST_SHORT_VLONG) - size);
    buffer_add_big_endian(buffer, magnitude, (size_t)size);
}

// Of a kind from BYTE to LONG.
INLINE size_t whole_number_size(WritableKind kind) { return (size_t)1 << (kind - WRITABLE_BYTE); }

typedef union Single {
    float real;
    uint32_t bits;
} Single;
