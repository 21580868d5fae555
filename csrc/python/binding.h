// What the files of the Python binding share. Everything here needs the GIL, and reports failure
// with a Python exception.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "vm/vm.h"

// `REFERENCE PyObject *name = ...` is released on every way out of its scope.
INLINE void python_release(PyObject *const *place) { Py_XDECREF(*place); }
#define REFERENCE __attribute__((cleanup(python_release)))

// What has that name in the table of warpscript_if/_host/, borrowed, and looked up only once.
#define HOST(name)                                                                                 \
    __extension__({                                                                                \
        static PyObject *cached;                                                                   \
        cached ? cached : (cached = host_find(name));                                              \
    })
PyObject *host_find(const char *name);

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

// to_python.c and from_python.c

PyObject *to_python(Value value);
PyObject *to_python_list(const Value *values, size_t count);
Value from_python(Heap *heap, PyObject *object);

INLINE PyObject *buffer_to_python(const Buffer *buffer) {
    return PyBytes_FromStringAndSize(buffer->bytes, (Py_ssize_t)buffer->size);
}

// For conversions with rules of their own. `depth` is how much further they may go.
typedef Value FromPython(Heap *heap, PyObject *object, int depth);
Value list_from_python(Heap *heap, PyObject *sequence, Type type, FromPython *convert_part,
                       int depth);
Value map_from_python(Heap *heap, PyObject *dict, FromPython *convert_part, int depth);

// handle.c: a value that Python holds as it is, in a heap that no interpreter uses.

typedef struct Handle {
    PyObject_HEAD
    Value value;
    struct Shelf *shelf;
} Handle;

extern PyTypeObject HandleType, SeriesType, ColumnType;

// Holds a copy. `type` is HandleType or a subclass.
PyObject *handle_new(PyTypeObject *type, Value value);

// Sets the exception for a value_copy that failed, and returns NULL.
PyObject *raise_copy_failure(const Heap *heap);

// foreign.c: a Python object that a script holds as it is.

Value foreign_new(Heap *heap, Type type, PyObject *object);
PyObject *foreign_object(Value value); // borrowed; NULL, with no exception, for any other value

// observer.c: tells ws.trace or ws.profile of the statements that run.

typedef struct Observer {
    PyObject *callable;    // or NULL
    int64_t interval;      // the least time between two calls
    const char *is_paused; // the callable's own byte
    int64_t unreported, last_reading, cost_of_reading;
} Observer;

// Has an interpreter observed if `callable` is not None.
MUST_CHECK bool observer_attach(Observer *observer, PyObject *callable, Settings *settings);

// host.c

// The Python side of one interpreter.
typedef struct Session {
    Vm *vm;
    PyObject *environment;
    _Atomic bool cancelled;
    bool busy;
    unsigned long non_main_thread; // known not to be the main one, which alone gets signals
    int64_t last_signal_check;
    Observer observer;
    // During a run: whether it still has the GIL, when it was first polled, and what
    // releasing the GIL returned.
    bool keeps_gil;
    int64_t first_poll_time;
    PyThreadState *released;
} Session;

MUST_CHECK bool session_open(Session *session, PyObject *environment);
void session_close(Session *session);

// Claims the interpreter for this thread. It fails, rather than wait, if it is in use.
MUST_CHECK bool session_enter(Session *session);
void session_leave(Session *session);

// Around a run of the interpreter, which is without the GIL. With `keeps_gil` that is given up only
// once the run proves to be long, as getting it back can cost more than a short one does.
void session_begin_run(Session *session, bool keeps_gil);
void session_end_run(Session *session);

// Runs a macro that is likely to be short, to its end or to STOP. False with its failure.
MUST_CHECK bool session_call(Session *session, Value macro);

// Hands over the current exception, which is then no longer set.
PyObject *take_exception(void);

// Takes an exception and raises it, unless it is NULL. Returns NULL.
PyObject *raise_exception(PyObject *exception);

// The exception for the interpreter's pending failure, which it clears; NULL if that fails too.
PyObject *exception_of_failure(Vm *vm);

// Raises that exception, and returns NULL.
PyObject *raise_failure(Vm *vm);

// Makes the current Python exception the interpreter's pending failure, and returns false.
bool fail_with_exception(Vm *vm);

// Calls Python with the interpreter's environment, if wanted, and then `args`.
PyObject *call_with_values(const Vm *vm, PyObject *callable, bool with_environment,
                           const Value *args, size_t count);

// stack.c

typedef struct Stack {
    PyObject_HEAD
    Session session;
} Stack;

// A method's body, which has the interpreter to itself.
#define EXCLUSIVE_METHOD(name)                                                                     \
    static PyObject *name##_body(Vm *vm, PyObject *args);                                          \
    static PyObject *name(PyObject *self, PyObject *args) {                                        \
        return with_interpreter(&((Stack *)self)->session, name##_body, args);                     \
    }                                                                                              \
    static PyObject *name##_body(Vm *vm, MAYBE_UNUSED PyObject *args)

PyObject *with_interpreter(Session *session, PyObject *(*body)(Vm *, PyObject *), PyObject *args);

// None, or NULL with Python's exception if it has one, and else with the interpreter's failure.
PyObject *none_or_failure(Vm *vm, bool ok);

// The LIST [ origin text ], from the arguments (code, origin).
Value source_from_python(Vm *vm, PyObject *args);

// The other files.

extern PyTypeObject StackType, StoredType;
PyObject *declare_function(PyObject *module, PyObject *args);
PyObject *list_tokens(Vm *vm, PyObject *args);
PyObject *list_forms(PyObject *module, PyObject *name);
PyObject *list_functions(PyObject *module, PyObject *unused);
PyObject *gts_from_columns(PyObject *module, PyObject *args);
PyObject *combine_series(PyObject *module, PyObject *pieces);
PyObject *without_attributes(PyObject *module, PyObject *args);
PyObject *read_input_format(PyObject *module, PyObject *args);
