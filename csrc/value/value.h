// The 16-byte tagged value, and who owns it.
//
// One rule: a function borrows the values that it is given and hands over the value that it
// returns. The exceptions say "takes": list_push, map_put, push and their kin own their argument
// from then on, even when they fail.
//
// A constructor that runs out of memory returns ABSENT, and whatever takes a value refuses ABSENT,
// so `list_push(list, string_new(...))` needs one check, not two.
#pragma once

#include "value/heap.h"

#define VALUE_TYPES(X)                                                                             \
    X(ABSENT) /* no value at all: an unset variable, an omitted argument, a failed allocation */   \
    X(NULL)                                                                                        \
    X(BOOLEAN)                                                                                     \
    X(LONG)                                                                                        \
    X(DOUBLE)                                                                                      \
    X(MARK)                                                                                        \
    X(STRING)                                                                                      \
    X(BYTES)                                                                                       \
    X(GTS) /* Natives start here */                                                                \
    X(ENCODER)                                                                                     \
    X(BIGDECIMAL)                                                                                  \
    X(MATRIX)                                                                                      \
    X(VECTOR)                                                                                      \
    X(GEOSHAPE)                                                                                    \
    X(FOREIGN)                                                                                     \
    X(MAP) /* containers start here */                                                             \
    X(SET)                                                                                         \
    X(LIST)                                                                                        \
    X(VLIST)                                                                                       \
    X(MACRO) /* Bundles start here */                                                              \
    X(FUNCTION)                                                                                    \
    X(CONTEXT)                                                                                     \
    X(COUNTER)                                                                                     \
    X(MATCHER)                                                                                     \
    X(BITSET)                                                                                      \
    X(AGGREGATOR)                                                                                  \
    X(OPERATOR)                                                                                    \
    X(FILTER)                                                                                      \
    X(FILLER)

typedef enum Type {
#define X(name) TYPE_##name,
    VALUE_TYPES(X)
#undef X
        TYPE_COUNT
} Type;

typedef uint32_t TypeSet;
#define TYPE_BIT(type) ((TypeSet)1 << (type))

// A tag holds the type in its low byte, then these flags, and a string's size in its high half.
enum {
    TAG_COUNTED = 1 << 8, // the payload follows a Header
    TAG_ASCII = 1 << 9,   // known to be all ASCII; a string without the flag may still be
    TAG_VIEW = 1 << 10,   // a string that borrows its bytes from the current input block
};

enum { MAX_NESTING = 1000 }; // for whatever walks a value by recursion

typedef struct Value {
    uint64_t tag;
    union {
        int64_t integer; // LONG, and BOOLEAN as 0 or 1
        double real;
        const char *bytes; // STRING and BYTES, not terminated
        void *object;
        struct List *list;               // LIST and VLIST
        struct Map *map;                 // MAP and SET
        struct Bundle *bundle;           // MACRO to FILLER
        struct Native *native;           // GTS to FOREIGN
        struct Series *series;           // GTS and ENCODER
        const struct Function *function; // a FUNCTION that is not counted; DEF makes Bundles
    };
} Value;

// An object whose contents this layer does not know. It must not be part of a cycle.
typedef struct Native {
    const struct NativeClass *class;
} Native;

typedef struct NativeClass {
    void (*finalize)(Native *native);
    Value (*copy)(Heap *heap, Value value);
    bool (*equal)(Value a, Value b); // with `hash`, NULL if a value equals only itself
    uint64_t (*hash)(Value value);
} NativeClass;

// As object_new.
INLINE void *native_new(Heap *heap, Type type, size_t size) {
    heap->may_hold_more = true;
    return object_new(heap, type, size);
}

#define ABSENT ((Value){.tag = TYPE_ABSENT})
#define NULL_VALUE ((Value){.tag = TYPE_NULL})
#define MARK_VALUE ((Value){.tag = TYPE_MARK})

INLINE Value boolean_value(bool truth) { return (Value){.tag = TYPE_BOOLEAN, .integer = truth}; }
INLINE Value long_value(int64_t number) { return (Value){.tag = TYPE_LONG, .integer = number}; }
INLINE Value double_value(double number) { return (Value){.tag = TYPE_DOUBLE, .real = number}; }

// Wraps what object_new returned, without counting it again.
INLINE Value object_value(void *object) {
    return object ? (Value){.tag = header_of(object)->type | TAG_COUNTED, .object = object}
                  : ABSENT;
}

INLINE Type type_of(Value value) { return (Type)(uint8_t)value.tag; }
INLINE bool has_type(Value value, TypeSet types) { return (types >> type_of(value)) & 1; }
INLINE bool is_absent(Value value) { return value.tag == TYPE_ABSENT; }
INLINE bool is_null(Value value) { return value.tag == TYPE_NULL; }
INLINE bool is_boolean(Value value) { return value.tag == TYPE_BOOLEAN; }
INLINE bool is_long(Value value) { return value.tag == TYPE_LONG; }
INLINE bool is_double(Value value) { return value.tag == TYPE_DOUBLE; }
INLINE bool is_number(Value value) { return is_long(value) || is_double(value); }
INLINE bool is_big_decimal(Value value) { return type_of(value) == TYPE_BIGDECIMAL; }
INLINE bool is_string(Value value) { return type_of(value) == TYPE_STRING; }
INLINE bool is_bytes(Value value) { return type_of(value) == TYPE_BYTES; }
INLINE bool is_map(Value value) { return type_of(value) == TYPE_MAP; }
INLINE bool is_macro(Value value) { return type_of(value) == TYPE_MACRO; }
INLINE bool is_list(Value value) {
    return type_of(value) == TYPE_LIST || type_of(value) == TYPE_VLIST;
}
INLINE bool is_native(Value value) {
    return type_of(value) >= TYPE_GTS && type_of(value) < TYPE_MAP;
}
INLINE bool is_container(Value value) {
    return type_of(value) >= TYPE_MAP && (value.tag & TAG_COUNTED);
}

// The size in bytes of a STRING or BYTES.
INLINE size_t size_of(Value value) { return value.tag >> 32; }

const char *type_name(Type type);
void object_destroy(void *object);
Value view_copy(Heap *heap, Value view);

INLINE void release(Value value) {
    if ((value.tag & TAG_COUNTED) && --header_of(value.object)->references == 0) {
        object_destroy(value.object);
    }
}

// Another reference to a value. A view stays a view, so the result may go only where views are
// looked for when the input block changes: see heap_copy_out_views.
INLINE Value share(Value value) {
    if (value.tag & TAG_COUNTED) {
        header_of(value.object)->references++;
    }
    return value;
}

// Starts to load an object, and what was allocated just after it.
INLINE void prefetch_object(Value value) {
    enum { LINES = 3, LINE_SIZE = 64 };
    for (size_t i = 0; (value.tag & TAG_COUNTED) && i < LINES; i++) {
        __builtin_prefetch((char *)header_of(value.object) + i * LINE_SIZE);
    }
}

// For a walk that is at `index`: loads the object a few places on. The objects of a long list are
// seldom in the cache, least of all after a sort.
INLINE void prefetch_ahead(const Value *values, size_t index, size_t count) {
    enum { PLACES = 8 };
    if (index + PLACES < count) {
        prefetch_object(values[index + PLACES]);
    }
}

// Takes a value and returns one that may be kept anywhere.
INLINE Value copy_if_view(Heap *heap, Value value) {
    return UNLIKELY(value.tag & TAG_VIEW) ? view_copy(heap, value) : value;
}

// Takes `value` and puts it in a place that already holds one.
INLINE void assign(Value *place, Value value) {
    Value old = {.tag = place->tag, .integer = place->integer};
    // Two stores, never one of 16 bytes, which could not be forwarded from the halves just written.
    place->tag = value.tag;
    place->integer = value.integer;
    release(old);
}

// Hands over what a place holds.
INLINE Value take(Value *place) {
    Value value = {.tag = place->tag, .integer = place->integer};
    place->tag = TYPE_ABSENT;
    return value;
}

// `OWNED Value list = ...` is released on every way out of its scope, unless taken first.
INLINE void release_place(const Value *place) { release(*place); }
#define OWNED __attribute__((cleanup(release_place)))

// A deep copy into another heap, which keeps aliasing and cycles and leaves the source as it was.
// ABSENT if memory runs out or, with `heap->too_deep` set, past MAX_NESTING.
Value value_copy(Heap *heap, Value value);

// Copies the views out of every container made since the last call. Only those can hold any, as
// list_push and map_put copy the views that they take. The interpreter sees to its own.
MUST_CHECK bool heap_copy_out_views(Heap *heap);

// Copies views in place. One that cannot be copied becomes NULL, and the result false.
MUST_CHECK bool copy_out_views(Heap *heap, Value *values, size_t count);

// Frees the containers that only other garbage refers to.
void heap_collect(Heap *heap);
