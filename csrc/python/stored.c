// One series of a ws.Store, which has a lock.
#include "python/binding.h"

#include "library/store/stored.h"

typedef struct StoredObject {
    PyObject_HEAD
    Stored stored;
    Heap heap; // not pooled, and cut short after what that needs
} StoredObject;

static PyObject *none_or_no_memory(bool ok) {
    return ok ? Py_NewRef(Py_None) : PyErr_Occurred() ? NULL : PyErr_NoMemory();
}

static PyObject *stored_new(PyTypeObject *type, PyObject *args, MAYBE_UNUSED PyObject *keywords) {
    PyObject *model;
    REFERENCE PyObject *object =
        PyArg_ParseTuple(args, "O!", &SeriesType, &model) ? type->tp_alloc(type, 0) : NULL;
    if (!object) {
        return NULL;
    }
    StoredObject *self = (StoredObject *)object;
    heap_init(&self->heap, false);
    OWNED Value series = from_python(&self->heap, model);
    bool ok = !is_absent(series) && stored_init(&self->stored, &self->heap, series.series);
    return ok ? Py_NewRef(object) : none_or_no_memory(false);
}

static void stored_free(PyObject *self) {
    release(((StoredObject *)self)->stored.series);
    heap_finalize(&((StoredObject *)self)->heap);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *update(StoredObject *self, PyObject *args) {
    PyObject *object;
    OWNED Value piece = PyArg_ParseTuple(args, "O!", &SeriesType, &object)
                            ? from_python(&self->heap, object)
                            : ABSENT;
    return none_or_no_memory(!is_absent(piece) && stored_update(&self->stored, piece.series));
}

static PyObject *set_attributes(StoredObject *self, PyObject *args) {
    PyObject *object;
    Value attributes = PyArg_ParseTuple(args, "O!", &PyDict_Type, &object)
                           ? from_python(&self->heap, object)
                           : ABSENT;
    if (!is_absent(attributes)) {
        assign(&self->stored.series.series->attributes, attributes);
    }
    return none_or_no_memory(!is_absent(attributes));
}

static PyObject *get_attributes(PyObject *self, MAYBE_UNUSED void *unused) {
    return to_python(((StoredObject *)self)->stored.series.series->attributes);
}

static PyObject *delete_points(StoredObject *self, PyObject *args) {
    long long start, end;
    return none_or_no_memory(PyArg_ParseTuple(args, "LL", &start, &end) &&
                             stored_delete(&self->stored, start, end));
}

static PyObject *read_series(StoredObject *self, MAYBE_UNUSED PyObject *unused) {
    OWNED Value series = stored_read(&self->stored);
    return is_absent(series) ? PyErr_NoMemory() : to_python(series);
}

PyTypeObject StoredType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Stored",
    .tp_basicsize = offsetof(StoredObject, heap) + UNPOOLED_HEAP_SIZE,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = stored_new,
    .tp_dealloc = stored_free,
    .tp_getset = (PyGetSetDef[]){{.name = "attributes", .get = get_attributes}, {0}},
    .tp_methods =
        (PyMethodDef[]){
            {"update", METHOD(update), METH_VARARGS, NULL},
            {"set_attributes", METHOD(set_attributes), METH_VARARGS, NULL},
            {"delete_points", METHOD(delete_points), METH_VARARGS, NULL},
            {"read", METHOD(read_series), METH_NOARGS, NULL},
            {0},
        },
};
