// The native readers, and the streams that they read.
#include "python/source.h"

#include "hadoop/lines.h"

PyObject *source_object_new(PyTypeObject *type, Source *source) {
    SourceObject *object = source ? PyObject_New(SourceObject, type) : NULL;
    if (!object) {
        if (source) {
            source->free(source);
        }
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    }
    object->source = source;
    object->claimed = false;
    return (PyObject *)object;
}

static void source_free(PyObject *self) {
    Source *source = ((SourceObject *)self)->source;
    source->free(source);
    PyObject_Free(self);
}

static PyObject *get_covered(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyLong_FromLongLong(((SourceObject *)self)->source->covered);
}

PyTypeObject SourceType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Source",
    .tp_basicsize = sizeof(SourceObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = source_free,
    .tp_getset = (PyGetSetDef[]){{.name = "covered", .get = get_covered}, {0}},
};

typedef struct PythonStream {
    Stream stream;
    PyObject *file;
} PythonStream;

static bool read_with_gil(PyObject *file, Vm *vm, char *bytes, size_t *size) {
    REFERENCE PyObject *view = PyMemoryView_FromMemory(bytes, (Py_ssize_t)*size, PyBUF_WRITE);
    REFERENCE PyObject *answer = view ? PyObject_CallMethod(file, "readinto", "O", view) : NULL;
    size_t count = answer ? PyLong_AsSize_t(answer) : 0;
    *size = MIN(count, *size);
    return !PyErr_Occurred() || fail_with_exception(vm);
}

static bool read_python(Stream *stream, Vm *vm, char *bytes, size_t *size) {
    PyGILState_STATE gil = PyGILState_Ensure();
    bool ok = read_with_gil(((PythonStream *)stream)->file, vm, bytes, size);
    PyGILState_Release(gil);
    return ok;
}

static void free_python(Stream *stream) {
    Py_DECREF(((PythonStream *)stream)->file);
    free(stream);
}

Stream *stream_from_python(PyObject *file) {
    if (PyLong_Check(file)) {
        int descriptor = PyObject_AsFileDescriptor(file);
        return descriptor < 0 ? NULL : descriptor_stream_new(descriptor);
    }
    PythonStream *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (PythonStream){{read_python, free_python}, Py_NewRef(file)};
    }
    return (Stream *)stream;
}

PyObject *open_lines(MAYBE_UNUSED PyObject *module, PyObject *args, PyObject *keywords) {
    static char *names[] = {"file",      "offset",         "start",  "end",
                            "delimiter", "skip_from_size", "strict", NULL};
    PyObject *file;
    long long offset, start, end, skip_from_size;
    const char *delimiter;
    Py_ssize_t delimiter_size;
    int strict;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OLLLy#Lp", names, &file, &offset, &start,
                                     &end, &delimiter, &delimiter_size, &skip_from_size, &strict)) {
        return NULL;
    }
    LineOptions options = {start,          end,   offset, delimiter, (size_t)delimiter_size,
                           skip_from_size, strict};
    return source_object_new(&SourceType, lines_new(stream_from_python(file), options));
}
