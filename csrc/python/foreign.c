// Python objects as values: big decimals, matrices, shapes, exceptions. The core copies and frees
// values without the GIL, so these take it.
#include "python/binding.h"

typedef struct Foreign {
    Native native;
    PyObject *object;
} Foreign;

static void finalize(Native *native) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(((Foreign *)native)->object);
    PyGILState_Release(gil);
}

static Value copy(Heap *heap, Value value) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Value result = foreign_new(heap, type_of(value), foreign_object(value));
    PyGILState_Release(gil);
    return result;
}

// Something hashable that stands for the value. NULL if memory runs out, which makes the value
// equal only to itself, as there is no way to report it.
static PyObject *equality_key(Value value) {
    PyObject *key_of = HOST("equality_key");
    PyObject *key = key_of ? PyObject_CallOneArg(key_of, foreign_object(value)) : NULL;
    if (!key) {
        PyErr_Clear();
    }
    return key;
}

static bool equal(Value a, Value b) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *first = equality_key(a), *second = foreign_object(b) ? equality_key(b) : NULL;
    bool same = first && second && PyObject_RichCompareBool(first, second, Py_EQ) == 1;
    Py_XDECREF(first);
    Py_XDECREF(second);
    PyGILState_Release(gil);
    return same;
}

static uint64_t hash(Value value) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *key = equality_key(value);
    uint64_t code = key ? (uint64_t)PyObject_Hash(key) : 0;
    Py_XDECREF(key);
    PyGILState_Release(gil);
    return hash_mix(code, 0);
}

static const NativeClass foreign_class = {
    .finalize = finalize, .copy = copy, .equal = equal, .hash = hash};

Value foreign_new(Heap *heap, Type type, PyObject *object) {
    Foreign *foreign = native_new(heap, type, sizeof *foreign);
    if (foreign) {
        *foreign = (Foreign){{&foreign_class}, Py_NewRef(object)};
    }
    return object_value(foreign);
}

PyObject *foreign_object(Value value) {
    return is_native(value) && value.native->class == &foreign_class
               ? ((Foreign *)value.native)->object
               : NULL;
}
