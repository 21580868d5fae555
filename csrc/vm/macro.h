// A MACRO is a Bundle. Its statements are values: a FUNCTION is called and anything else is pushed,
// so `$x` is 'x' and LOAD. The compiled program is its cache. Only ASREGS and DEREF give it other
// statements, and not while it runs, nor once it is frozen by being spliced into another's program.
#pragma once

#include "value/bundle.h"
#include "value/list.h"
#include "vm/function.h"

enum MacroField {
    MACRO_STATEMENTS,
    MACRO_SOURCE,  // the LIST [ origin text ], then its name in a library; NULL if it had no text
    MACRO_OFFSETS, // BYTES: where each statement starts in the text, in four bytes
    MACRO_SECURE,  // a BOOLEAN, which is false when NULL
    MACRO_FIELD_COUNT
};

// The kinds of macro that the engine makes for itself, and that no script sees.
extern const char TRANSPARENT_MACRO;               // RETURN does not count it as a level
extern const char FEED_LOOP_MACRO, ROW_LOOP_MACRO; // see vm/feed.h

// What DEF makes is a FUNCTION that is a Bundle. One that another function makes, as NPDF does, has
// that function's name, and one more field: itself as an AGGREGATOR.
enum DefinitionField {
    DEFINITION_NAME,
    DEFINITION_MACRO,
    DEFINITION_FIELD_COUNT,
    DEFINITION_AGGREGATOR = DEFINITION_FIELD_COUNT
};

// Borrows a LIST that nothing will change.
INLINE Value macro_new(Heap *heap, Value statements) {
    Value fields[MACRO_FIELD_COUNT] = {statements, NULL_VALUE, NULL_VALUE, NULL_VALUE};
    return is_absent(statements) ? ABSENT
                                 : bundle_new(heap, TYPE_MACRO, NULL, fields, MACRO_FIELD_COUNT);
}

// Shares `statements`.
INLINE Value macro_of(Heap *heap, const Value *statements, size_t size) {
    OWNED Value list = list_of(heap, statements, size);
    return macro_new(heap, list);
}

// Where a statement starts in the text. The macro has offsets.
INLINE uint32_t macro_offset(Value macro, size_t statement) {
    return (uint32_t)load64(macro.bundle->fields[MACRO_OFFSETS].bytes +
                            sizeof(uint32_t) * statement);
}

INLINE const List *macro_statements(Value macro) {
    return macro.bundle->fields[MACRO_STATEMENTS].list;
}

INLINE bool macro_is_secure(Value macro) { return macro.bundle->fields[MACRO_SECURE].integer; }

INLINE bool is_builtin(Value value) { return value.tag == TYPE_FUNCTION; }
INLINE bool is_definition(Value value) { return value.tag == (TYPE_FUNCTION | TAG_COUNTED); }

INLINE bool is_formula(Value value) {
    return is_definition(value) && value.bundle->size > DEFINITION_AGGREGATOR;
}

INLINE bool is_builtin_named(Value value, const char *name) {
    return is_builtin(value) && strcmp(value.function->name, name) == 0;
}
