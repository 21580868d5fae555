// The usual cases of functions that the host declares, done without it.
#pragma once

#include "value/value.h"

// The one result that the host would give, or ABSENT to leave the call to the host, as for every
// error. `variant` tells apart the shortcuts that share a body.
typedef Value ShortcutBody(Heap *heap, const Value *args, int variant);

typedef struct Shortcut {
    const char *name; // by which the host asks for it
    ShortcutBody *body;
    int variant;
} Shortcut;

// Each ends at one that has no name.
extern const Shortcut DECIMAL_SHORTCUTS[], MATRIX_SHORTCUTS[];
