// Batches of records: as Python iterates over them.
#include "python/source.h"

#include "series/series.h"

// The records of one batch, and then of those that a generator gives.
typedef struct Pairs {
    PyObject_HEAD
    PyObject *batch, *batches; // either may be NULL
    size_t next;
} Pairs;

static PyObject *pairs_new(PyObject *batch, PyObject *batches) {
    Pairs *pairs = (Pairs *)PyType_GenericAlloc(&PairsType, 0);
    if (pairs) {
        pairs->batch = Py_XNewRef(batch);
        pairs->batches = Py_XNewRef(batches);
    }
    return (PyObject *)pairs;
}

static PyObject *pairs_from_generator(MAYBE_UNUSED PyTypeObject *type, PyObject *args,
                                      MAYBE_UNUSED PyObject *keywords) {
    PyObject *batches;
    return PyArg_ParseTuple(args, "O!", &PyGen_Type, &batches) ? pairs_new(NULL, batches) : NULL;
}

static int pairs_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Pairs *)self)->batches);
    return 0;
}

static void pairs_free(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((Pairs *)self)->batch);
    Py_XDECREF(((Pairs *)self)->batches);
    PyObject_GC_Del(self);
}

static PyObject *pairs_close(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    Pairs *pairs = (Pairs *)self;
    Py_CLEAR(pairs->batch);
    return pairs->batches ? PyObject_CallMethod(pairs->batches, "close", NULL) : Py_NewRef(Py_None);
}

static bool is_used_up(const Pairs *pairs) {
    return !pairs->batch || pairs->next >= batch_size(batch_of(pairs->batch));
}

// Records that come one at a time would each cost a batch and a trip through the generators.
static bool refill(Pairs *pairs) {
    REFERENCE PyObject *batch = Py_XNewRef(pairs->batch);
    PyObject *task = batch && pairs->batches ? ((SourceObject *)batch)->refiller : NULL;
    if (task) {
        pairs->next = 0;
    }
    return !task || task_refill(task, batch_of(batch));
}

static bool find_record(Pairs *pairs) {
    if (is_used_up(pairs) && !refill(pairs)) {
        return false;
    }
    while (is_used_up(pairs)) {
        Py_CLEAR(pairs->batch);
        REFERENCE PyObject *batch = pairs->batches ? PyIter_Next(pairs->batches) : NULL;
        if (!batch || (!Py_IS_TYPE(batch, &BatchType) &&
                       !PyErr_Format(PyExc_TypeError, "not a batch: %R", batch))) {
            return false;
        }
        Py_XSETREF(pairs->batch, Py_NewRef(batch));
        pairs->next = 0;
    }
    return true;
}

static PyObject *pairs_next(PyObject *self) {
    Pairs *pairs = (Pairs *)self;
    if (!find_record(pairs)) {
        return NULL;
    }
    REFERENCE PyObject *batch = Py_NewRef(pairs->batch); // a conversion may let another thread in
    Record record = batch_record(batch_of(batch), pairs->next++);
    REFERENCE PyObject *key = to_python(record.key);
    REFERENCE PyObject *value = key ? to_python(record.value) : NULL;
    PyObject *pair = value ? PyTuple_New(2) : NULL;
    if (pair) {
        PyTuple_SET_ITEM(pair, 0, Py_NewRef(key));
        PyTuple_SET_ITEM(pair, 1, Py_NewRef(value));
        // It can be in no cycle, and a list of millions is costly to search.
        if (type_of(record.key) <= TYPE_BYTES &&
            (type_of(record.value) <= TYPE_BYTES || is_series(record.value))) {
            PyObject_GC_UnTrack(pair);
        }
    }
    return pair;
}

PyTypeObject PairsType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Pairs",
    .tp_basicsize = sizeof(Pairs),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = pairs_from_generator,
    .tp_traverse = pairs_traverse,
    .tp_dealloc = pairs_free,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = pairs_next,
    .tp_methods = (PyMethodDef[]){{"close", pairs_close, METH_NOARGS, NULL}, {0}},
};

static PyObject *batch_iterate(PyObject *self) { return pairs_new(self, NULL); }

static Py_ssize_t batch_length(PyObject *self) { return (Py_ssize_t)batch_size(batch_of(self)); }

static PyObject *get_bytes(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyLong_FromSize_t(heap_weight(&batch_of(self)->heap));
}

PyTypeObject BatchType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Batch",
    .tp_base = &SourceType,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_iter = batch_iterate,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = batch_length},
    .tp_getset = (PyGetSetDef[]){{.name = "bytes", .get = get_bytes}, {0}},
};
