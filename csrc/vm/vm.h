// An interpreter: a stack, variables and a heap, used by one thread at a time. This header is all
// that a library function needs of it.
#pragma once

#include "value/buffer.h"
#include "value/bundle.h"
#include "value/lending.h"
#include "value/list.h"
#include "value/map.h"
#include "value/number.h"
#include "vm/function.h"

#include <inttypes.h>

enum {
    REGISTER_COUNT = 256,
    MAX_STACK_DEPTH = 1 << 28,
    MAX_CALL_DEPTH = 100000,
    DEFAULT_MAX_CELLS = 1 << 20,
    MAX_REENTRY_DEPTH = 1000, // macros run by functions, which takes room on the C stack
};

// Why a call returned false. With SIGNAL_NONE, memory ran out.
typedef enum Signal {
    SIGNAL_NONE,
    SIGNAL_INTERRUPT, // by the host; like running out of memory, it is not caught by TRY
    SIGNAL_ERROR,
    SIGNAL_UNKNOWN_FUNCTION,
    SIGNAL_BREAK,
    SIGNAL_CONTINUE,
    SIGNAL_RETURN,
    SIGNAL_STOP,
} Signal;

// A RETURN that has no macro left to leave does as STOP does.
INLINE bool signal_stops(Signal signal) { return signal == SIGNAL_STOP || signal == SIGNAL_RETURN; }

typedef struct Failure {
    Signal signal;
    int64_t levels; // macros that a RETURN has still to leave
    Value message;
    const char *code;      // for the host to tell errors apart by, or NULL: see errors/__init__.py
    Value subject;         // what the error is about, if its code has that
    Value function, found; // the name of the function that failed, and the types it was given
    Value top;             // a LIST of the top levels as it began, the arguments among them
    Value places;          // a LIST of [ origin text offset ], innermost first
    Value cause;           // the host's own exception, if it had one
} Failure;

// All that the core asks of the program around it.
typedef struct Host {
    // Calls a service by name: see warpscript_if/_host/.
    bool (*call)(Vm *vm, const char *service, const Value *args, size_t count, Value *result);
    // Called often while a script runs. False, with SIGNAL_INTERRUPT, stops it.
    bool (*poll)(Vm *vm);
} Host;

typedef struct Settings {
    const Host *host;
    void *host_state;
    int64_t ticks_per_second;
    bool strict;  // refuse the conversions that lose data without a word in Warp 10
    uint32_t hot; // code is optimised when it has run this often; 0 for never
    // If set, and `hot` is 0, it hears of each statement once that has run, or has failed. `source`
    // is as in a macro: NULL for the engine's own steps. False stops the script.
    bool (*observe)(Vm *vm, Value source, size_t offset, bool ok);
    bool absent_labels; // an empty condition on a label asks for series that lack it
    bool as_server;     // keep to a stock server's rules: see library/interpreter/server.h
} Settings;

// What MAXOPS and its kin have set. Change them through vm_set_limit.
typedef struct Limits {
    int64_t ops, depth, recursion, symbols, loop_milliseconds, buckets, series, json_size;
    int64_t cells;    // of a shape
    int64_t deadline; // TIMEBOX's, on the steady clock
} Limits;

// What JSONSTRICT and JSONPRETTY have set.
typedef struct JsonStyle {
    bool quotes_nan, pretty;
} JsonStyle;

typedef struct Variable {
    Value value; // ABSENT while it is not defined
    Value name;
    bool assumed;  // optimised code takes it for granted that the variable is defined
    bool unstable; // that has once proved wrong
} Variable;

typedef struct Frame {
    Value macro;
    struct Step *call; // the step to return to, or NULL to return to C
    Value section;     // to put back on return, if the macro has changed it
} Frame;

struct Vm {
    Value *top, *base; // one past the top level, and the deepest level that is not hidden
    Value *stack, *stack_end;
    Heap *heap;
    int64_t ops, next_poll, poll_interval, last_poll_time;
    Frame *frame, *frames, *frames_end; // `frame` is one past the innermost
    struct Loop *loop;                  // the innermost
    struct Feed *feed;                  // while a job's record loop runs
    size_t held; // pairs that a trace has left with the feed: see feed_unhold
    struct Traces *traces;
    Settings settings;
    Limits limits;
    Failure failure;
    Failure caught;           // by the latest TRY
    Value variable_addresses; // a MAP by name, in order of first mention
    Variable *registers;      // made on first use
    size_t registers_used;    // the rest have never been mentioned
    Value definitions;        // a MAP of what DEF has made, shared with contexts, or ABSENT
    Value imports;            // a MAP from IMPORT's aliases to their prefixes, or ABSENT
    Value library;            // a MAP of the library macros that have been loaded, or ABSENT
    Vm *parent;               // for which this interpreter is loading a macro
    Value loading;            // the name of that macro, if it is of a library
    Value state;              // see vm_state
    Value remembered;         // see vm_remember
    Value matchers;           // a MAP by pattern, or ABSENT: see library/text/regex.h
    Value claims;             // of the group that is running: see value/lending.h
    Value section;
    size_t reentries, evaluations;
    bool refuses_definitions; // after `false REDEFS`
    bool info_mode;           // after INFOMODE
    bool reads_secure_macros; // for EVAL within a secure macro
    bool macro_left_open;     // by a syntax error in code that was evaluated
    JsonStyle json_style;
    Type misfit;      // what `misfit` has noted for the next error
    const Form *leaf; // the REACH_ARGUMENTS form that is running, for assertions
    Heap own_heap;
};

// NULL if memory runs out.
Vm *vm_new(Settings settings);
void vm_free(Vm *vm);

// The stack

INLINE size_t vm_depth(const Vm *vm) { return (size_t)(vm->top - vm->base); }

// Makes room for `count` more levels. It may move the stack.
MUST_CHECK bool vm_reserve(Vm *vm, size_t count);

// Takes `value`.
MUST_CHECK INLINE bool push(Vm *vm, Value value) {
    if (UNLIKELY(is_absent(value))) {
        return false;
    }
    if (UNLIKELY(vm->top >= vm->stack_end) && !vm_reserve(vm, 1)) {
        release(value);
        return false;
    }
    vm->top->tag = value.tag;
    vm->top++->integer = value.integer;
    return true;
}

MUST_CHECK INLINE bool push_boolean(Vm *vm, bool truth) { return push(vm, boolean_value(truth)); }
MUST_CHECK INLINE bool push_long(Vm *vm, int64_t number) { return push(vm, long_value(number)); }
MUST_CHECK INLINE bool push_double(Vm *vm, double number) { return push(vm, double_value(number)); }

// Fails unless the stack has `count` levels.
MUST_CHECK bool vm_require(Vm *vm, int64_t count);

// Hands over the top level, or fails and returns ABSENT if there is none.
INLINE Value pop(Vm *vm) {
    assert(!vm->leaf && "its signature needs `...`");
    return LIKELY(vm->top > vm->base) || vm_require(vm, 1) ? take(--vm->top) : ABSENT;
}

// `count` is at most the depth.
void vm_drop(Vm *vm, size_t count);

// The number of levels above the topmost MARK. Fails if there is none.
MUST_CHECK bool vm_count_to_mark(Vm *vm, size_t *count);

// Failing

// Records an error and returns false. The message will follow the function's name, as in
// "SPLIT needs a separator of one character".
PRINTF_LIKE(2) COLD void vm_record_error(Vm *vm, const char *format, ...);
#define fail(...) (vm_record_error(__VA_ARGS__), false)

// Fails if a STRING holds half of a surrogate pair, for which UTF-8 has no form.
MUST_CHECK INLINE bool require_utf8(Vm *vm, Value string) {
    return is_ascii(string) || !string_has_surrogates(string) ||
           fail(vm, "cannot take half of a surrogate pair, which UTF-8 has no form for");
}

// Gives the error that has just been recorded a code. Borrows `subject`, and returns false.
bool vm_classify(Vm *vm, const char *code, Value subject);

// The name of a value's type, for the message of an error that this type is the cause of.
const char *misfit(Vm *vm, Value value);

// Starts BREAK, CONTINUE, STOP or the like on its way out, and returns false.
bool vm_raise(Vm *vm, Signal signal);

void failure_clear(Failure *failure);

// Clears the pending failure if it is only a STOP, and says whether it was.
MUST_CHECK INLINE bool vm_catch_stop(Vm *vm) {
    bool stopped = signal_stops(vm->failure.signal);
    if (stopped) {
        failure_clear(&vm->failure);
    }
    return stopped;
}

// Moves the pending failure to `vm->caught`. False if it is not one that TRY catches.
MUST_CHECK bool vm_catch(Vm *vm);

// Runs a macro while a failure is pending, which goes on unless the macro fails too.
void vm_call_during_failure(Vm *vm, Value macro);

// Adds to the pending error's places, if the source is known.
void vm_note_place(Vm *vm, Value source, size_t offset);

// Adds words such as "LONG 1, LIST of 3" to a message.
void describe_levels(Buffer *text, const Value *levels, size_t count);

// Before a function changes a value, which may be a param that other groups share.
MUST_CHECK INLINE bool vm_claim(Vm *vm, Value value) {
    return LIKELY(!is_lent(value)) || claim(&vm->claims, value);
}

// Running code

// Reads and runs a STRING of code. `origin` names it in errors: a STRING, or NULL.
MUST_CHECK bool vm_eval(Vm *vm, Value code, Value origin);

// Reads a STRING of code as the body of a macro.
Value vm_read_macro(Vm *vm, Value code, Value origin);

MUST_CHECK bool vm_call(Vm *vm, Value macro);

// Calls a FUNCTION on the stack.
MUST_CHECK bool vm_apply(Vm *vm, Value function);

// What a built-in function of one argument makes of a value. ABSENT if it fails.
Value vm_convert(Vm *vm, const char *function, Value value);

// Whether a value will do for a NUMBER. A call converts such arguments by itself, so this and
// vm_number are for the items of a list, or what a macro leaves.
INLINE bool counts_as_number(Value value) {
    return is_number(value) || is_big_decimal(value) || type_of(value) == TYPE_COUNTER;
}

// The LONG or DOUBLE that such a value stands for, or ABSENT on failure. A BIGDECIMAL gives a
// DOUBLE, unless only a LONG can hold its whole part exactly. Any other value is returned as it is.
Value vm_number(Vm *vm, Value value);

// The FUNCTION that a name means now. Fails and returns ABSENT if there is none.
Value vm_find_function(Vm *vm, Value name);

// The MACRO that `@name` means now. Fails and returns ABSENT if there is none.
Value vm_find_macro(Vm *vm, Value name);

// As vm_find_macro, but with NULL where there is none.
Value vm_look_up_macro(Vm *vm, Value name);

// The variable that `@name` tries before the libraries, once IMPORT has had its say, or NULL.
Variable *vm_macro_variable(Vm *vm, Value name);

// The macro in the libraries' file for a name, or NULL if there is none. It is loaded only once.
Value vm_library_macro(Vm *vm, Value name);

// Loads it within the limits even as a server, so that they apply to the tests in its file.
MUST_CHECK bool vm_test_library_macro(Vm *vm, Value name);

// Has each library macro loaded again when it is next called. No code may be running.
void vm_forget_library(Vm *vm);

// Borrows a library macro, or gives ABSENT if it has not been loaded.
Value vm_loaded_macro(const Vm *vm, Value name);

// Pops the BOOLEAN that a condition left.
MUST_CHECK bool vm_pop_condition(Vm *vm, bool *truth);

// Lets the host interrupt, and enforces the limits. A function that may run for long on a small
// input calls it now and then.
MUST_CHECK bool vm_poll(Vm *vm);

// Brings the next poll nearer by the number of items that a function is about to go through.
MUST_CHECK INLINE bool vm_pace(Vm *vm, size_t items) {
    return (vm->next_poll -= (int64_t)items) > vm->ops || vm_poll(vm);
}

// For a call that has not been made before, and may be far slower than what came before it.
void vm_poll_next(Vm *vm);

// For a walk through a value, which may hold itself or the same part many times over: it fails at
// MAX_NESTING, and polls now and then.
MUST_CHECK bool vm_may_descend(Vm *vm, int depth);

void vm_set_limit(Vm *vm, int64_t *limit, int64_t value);

// Takes the name of the section, which lasts until the macro that is running returns.
void vm_set_section(Vm *vm, Value name);

// Borrows the arguments. Fails and returns ABSENT if the service does.
Value vm_call_host(Vm *vm, const char *service, const Value *args, size_t count);

// A place for a library's own state, such as a seeded generator, which starts as NULL. The pointer
// is good until the next call. NULL if memory runs out.
Value *vm_state(Vm *vm, const char *key);

// What `make` returned for a key the first time, which the interpreter keeps and still owns. ABSENT
// if `make` fails. Each `make` has its own keys.
typedef Value Maker(Vm *vm, Value key);
Value vm_remember(Vm *vm, Value key, Maker *make);

// The same for STRINGs of which there may be no end. It hands the value over, passes over a long
// key, and starts afresh when it has `most`.
Value vm_cached(Vm *vm, Value key, Maker *make, size_t most);

// Variables

// The variable that a STRING names, defined or not, or the register that a LONG numbers. Its
// address never changes. Fails and returns NULL for anything else.
Variable *vm_variable(Vm *vm, Value name);

// The variable at `*position` or after, which moves past it, or NULL. Registers are not included.
Variable *vm_next_variable(const Vm *vm, size_t *position);

// Takes `value`.
MUST_CHECK bool vm_store(Vm *vm, Variable *variable, Value value);

// Pushes the value, or fails with the nearest names if there is none.
MUST_CHECK bool vm_load(Vm *vm, const Variable *variable);

void vm_forget(Vm *vm, Variable *variable);
void vm_forget_variables(Vm *vm);
void vm_forget_registers(Vm *vm);

// A LIST of the names of the variables that are defined.
Value vm_defined_names(Vm *vm);

// The fields of a CONTEXT go on with a value for each of the first names, then the registers'.
enum ContextField { CONTEXT_DEFINITIONS, CONTEXT_NAMES, CONTEXT_NAME_COUNT, CONTEXT_VALUES };

// Makes `*context` a CONTEXT that shares what the variables and registers hold, and what DEF has
// made. It starts ABSENT, or as an earlier one, which is quick to update if nothing else holds it.
MUST_CHECK bool vm_save(Vm *vm, Value *context);
MUST_CHECK bool vm_restore(Vm *vm, Value context);

// False, perhaps halfway, if only vm_restore can do it.
MUST_CHECK bool vm_restore_under_trace(Vm *vm, Value context);

// Copies every view that the interpreter still holds, before the input block goes.
MUST_CHECK bool vm_copy_out_views(Vm *vm);

void vm_free_variables(Vm *vm);
