// How a WarpScript function is declared, found and called. docs/architecture.md has an example.
//
// A signature lists the arguments, deepest first, then the results:
//
//     "text:STRING separator:STRING limit:LONG? -> LIST"
//
// `A|B` is either type, and no type is any. NUMBER is LONG|DOUBLE, SERIES is GTS|ENCODER, SCALAR is
// BOOLEAN|NUMBER|STRING, and LIST includes VLIST. The last arguments may be optional (`?`); the
// body sees ABSENT for one left out. `...` stands for any number of other levels that the body pops
// or pushes itself.
//
// After a `;` come the function's effects, with commas between. The checker, the proof that a job
// keeps no state and the choice of a table's columns know of them from here alone:
//
//     "map:MAP value key -> MAP; changes map"
//
//     changes ARGUMENT   the first, in place. Sorting a series that it only reads does not count
//     reuses ARGUMENT    the first, as its result, where no script can tell: see vm/reuse.h
//     stores ARGUMENT    in the variables of those names; `defaults` if they have no value yet
//     loads ARGUMENT     those variables; `tests` if it only asks whether they have a value
//     defines ARGUMENT   a function of that name
//     evaluates          code that is not in the script's text: it runs it, makes it or renames it
//     diverges           it never returns, but fails or ends the script
//     leaves WHAT        it never returns, but leaves a `loop`, a `macro` or several `macros`
//     catches            the errors of a macro that it runs
//     closes             it takes the levels above the topmost MARK, and the MARK
//     shares             what it does shows in other interpreters, so a job runs them in turn
//
// With `variables` for its argument, an effect may be on any variable.
//
// Before the body runs, its arguments have been checked and moved from the stack to `args`, which
// it borrows. It pushes its results and returns true, or returns false: after `fail`, or with no
// more ado if memory ran out. Declare a name again for another form; the narrowest that fits wins.
#pragma once

#include "value/value.h"

enum { MAX_ARITY = 12 };

typedef struct Vm Vm;
typedef struct Form Form;
typedef bool Body(Vm *vm, const Value *args, const Form *form);

// What a body may do besides reading and changing its arguments. The optimiser relies on it.
typedef enum Reach {
    REACH_ARGUMENTS, // nothing, and equal arguments give equal results
    REACH_STACK,     // use the rest of the stack, and run macros
    REACH_HOST,      // as REACH_ARGUMENTS, but the body is the host's, which runs one at a time
    REACH_STATE,     // use variables, the interpreter's state, the clock, chance or the outside
} Reach;

#define EFFECTS(X)                                                                                 \
    X(CHANGES, "changes")                                                                          \
    X(REUSES, "reuses")                                                                            \
    X(STORES, "stores")                                                                            \
    X(DEFAULTS, "defaults")                                                                        \
    X(LOADS, "loads")                                                                              \
    X(TESTS, "tests")                                                                              \
    X(DEFINES, "defines")                                                                          \
    X(EVALUATES, "evaluates")                                                                      \
    X(DIVERGES, "diverges")                                                                        \
    X(LEAVES, "leaves")                                                                            \
    X(CATCHES, "catches")                                                                          \
    X(CLOSES, "closes")                                                                            \
    X(SHARES, "shares")

typedef enum Effect {
#define X(name, word) EFFECT_##name,
    EFFECTS(X)
#undef X
} Effect;

struct Form {
    const char *names; // synonyms, with spaces between
    const char *signature;
    const char *help;
    Body *body;
    const void *data; // for forms that share a body
    Reach reach;
    // The rest is set by function_declare, which makes a form for each count of optional arguments.
    const struct Function *function;
    _Atomic(Form *) next;
    size_t arity, declared_arity, results;
    TypeSet types[MAX_ARITY];
    const char *effects; // the text after the `;`, which is cut from `signature`, or NULL
    uint32_t effect_bits;
    TypeSet changed_types; // of the argument that it changes
};

INLINE bool has_effect(const Form *form, Effect effect) {
    return (form->effect_bits >> effect) & 1;
}

// What a function does with a variable or register.
typedef enum Access {
    ACCESS_NONE,
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_STORE_IF_UNDEFINED,
    ACCESS_RUN,
} Access;

typedef struct Function {
    const char *name;
    _Atomic(Form *) forms;
    struct Function *next_in_bucket;
    const struct Lowering *lowering; // how the compiler turns it into jumps, if it does
    const struct Rule *rule;         // how the optimiser does without a call, if it does
    Access register_access;          // of PUSHR0, POPR1 and their kin
    uint8_t register_number;
} Function;

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

// Adds a form that uses an existing body, which finds `data_` in `form->data`.
#define DECLARE_FORM(body_, data_, reach_, names_, signature_, help_)                              \
    __attribute__((constructor)) static void PASTE(declare_, __COUNTER__)(void) {                  \
        function_declare_builtin(names_, signature_, help_, body_, data_, reach_);                 \
    }

#define FUNCTION_BODY(id)                                                                          \
    static bool id(MAYBE_UNUSED Vm *vm, MAYBE_UNUSED const Value *args,                            \
                   MAYBE_UNUSED const Form *form)

#define DECLARE_WITH_BODY(id, ...)                                                                 \
    static Body id;                                                                                \
    DECLARE_FORM(id, NULL, __VA_ARGS__)                                                            \
    FUNCTION_BODY(id)

// (C name, WarpScript names, signature, one line of help) { body }. A signature with `...` raises
// FUNCTION to REACH_STACK by itself.
#define FUNCTION(id, ...) DECLARE_WITH_BODY(id, REACH_ARGUMENTS, __VA_ARGS__)
#define MACRO_RUNNING_FUNCTION(id, ...) DECLARE_WITH_BODY(id, REACH_STACK, __VA_ARGS__)
#define STATEFUL_FUNCTION(id, ...) DECLARE_WITH_BODY(id, REACH_STATE, __VA_ARGS__)

// (body, data, WarpScript names, signature, one line of help), for a family with one body.
#define FAMILY_MEMBER(body, data, ...) DECLARE_FORM(body, data, REACH_ARGUMENTS, __VA_ARGS__)

// Declarations come from one thread at a time, but look-ups may go on meanwhile. The strings must
// last as long as the process. With `replace`, code that is read from now on sees only this form.
// False if the signature is malformed or memory runs out.
bool function_declare(const Form *declaration, bool replace);

// Aborts on a malformed signature.
void function_declare_builtin(const char *names, const char *signature, const char *help,
                              Body *body, const void *data, Reach reach);

// NULL if there is none.
Function *function_find(const char *name, size_t size);

// The function after `previous`, or the first after NULL, in no useful order.
const Function *function_next(const Function *previous);

INLINE Value function_value(const Function *function) {
    return (Value){.tag = TYPE_FUNCTION, .function = function};
}

// A built-in FUNCTION that is known to exist, even if the host has since given its name to another.
Value function_named(const char *name);
