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

static const NativeClass foreign_class = {.finalize = finalize, .copy = copy};

Value foreign_new(Heap *heap, Type type, PyObject *object) {
    Foreign *foreign = object_new(heap, type, sizeof *foreign);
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
