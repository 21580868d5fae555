// The native readers, and the streams that they read.
#include "python/source.h"

#include "hadoop/bzip2.h"
#include "hadoop/fixed.h"
#include "hadoop/lines.h"
#include "hadoop/sequence.h"
#include "job/text_input.h"
#include "shuffle/fields.h"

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
    object->refiller = object->lenders = object->origin = NULL;
    return (PyObject *)object;
}

static void source_free(PyObject *self) {
    Source *source = ((SourceObject *)self)->source;
    source->free(source);
    Py_XDECREF(((SourceObject *)self)->refiller);
    Py_XDECREF(((SourceObject *)self)->lenders);
    Py_XDECREF(((SourceObject *)self)->origin);
    PyObject_Free(self);
}

static PyObject *get_origin(PyObject *self, MAYBE_UNUSED void *unused) {
    PyObject *origin = ((SourceObject *)self)->origin;
    return Py_NewRef(origin ? origin : Py_None);
}

static PyObject *get_covered(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyLong_FromLongLong(((SourceObject *)self)->source->covered);
}

static PyObject *place(PyObject *self, PyObject *args) {
    Source *source = ((SourceObject *)self)->source;
    long long before, total;
    if (!PyArg_ParseTuple(args, "LL", &before, &total)) {
        return NULL;
    }
    source->before = before;
    source->total = total;
    Py_RETURN_NONE;
}

PyTypeObject SourceType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Source",
    .tp_basicsize = sizeof(SourceObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = source_free,
    .tp_methods = (PyMethodDef[]){{"place", place, METH_VARARGS, NULL}, {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "covered", .get = get_covered},
                                 {.name = "origin", .get = get_origin},
                                 {0}},
};

int text_from_python(PyObject *object, void *text) {
    const char *bytes;
    Py_ssize_t size;
    int ok = PyArg_Parse(object, "s#", &bytes, &size);
    *(Text *)text = ok ? (Text){bytes, (size_t)size} : (Text){0};
    return ok;
}

// Takes the GIL once for each chunk, however many reads that serves.
typedef struct ChunkStream {
    Stream stream;
    PyObject *iterator, *chunk;
    Text unread;
    bool ended;
} ChunkStream;

static bool take_chunk_with_gil(ChunkStream *self, Vm *vm) {
    long long origin;
    Py_XSETREF(self->chunk, PyIter_Next(self->iterator));
    self->ended = !self->chunk;
    if (self->chunk &&
        PyArg_Parse(self->chunk, "(LO&)", &origin, text_from_python, &self->unread)) {
        self->stream.origin = origin;
    }
    return !PyErr_Occurred() || fail_with_exception(vm);
}

static bool read_chunks(Stream *stream, Vm *vm, char *bytes, size_t *size) {
    ChunkStream *self = (ChunkStream *)stream;
    while (self->unread.size == 0 && !self->ended) {
        PyGILState_STATE gil = PyGILState_Ensure();
        bool ok = take_chunk_with_gil(self, vm);
        PyGILState_Release(gil);
        if (!ok || !vm_poll(vm)) {
            return false;
        }
    }
    *size = MIN(*size, self->unread.size);
    if (*size > 0) {
        memcpy(bytes, self->unread.bytes, *size);
        self->unread = text_after(self->unread, *size);
    }
    return true;
}

static void free_chunks(Stream *stream) {
    Py_DECREF(((ChunkStream *)stream)->iterator);
    Py_XDECREF(((ChunkStream *)stream)->chunk);
    free(stream);
}

static Stream *chunk_stream_new(PyObject *iterator) {
    if (!PyIter_Check(iterator)) {
        PyErr_SetString(PyExc_TypeError, "not an iterator of chunks");
        return NULL;
    }
    ChunkStream *self = malloc(sizeof *self);
    if (self) {
        *self = (ChunkStream){{read_chunks, free_chunks, 0}, .iterator = Py_NewRef(iterator)};
    }
    return (Stream *)self;
}

static Stream *stream_from_python(PyObject *content) {
    if (PyLong_Check(content)) {
        int descriptor = PyObject_AsFileDescriptor(content);
        return descriptor < 0 ? NULL : descriptor_stream_new(descriptor);
    }
    if (!PyTuple_Check(content)) {
        return chunk_stream_new(content);
    }
    int descriptor;
    long long size, changed;
    PyObject *rest;
    if (!PyArg_ParseTuple(content, "iLLO", &descriptor, &size, &changed, &rest)) {
        return NULL;
    }
    return unchanged_file_stream_new(descriptor, (FileStamp){size, changed},
                                     chunk_stream_new(rest));
}

PyObject *wait_until_readable(MAYBE_UNUSED PyObject *module, PyObject *file) {
    int descriptor = PyObject_AsFileDescriptor(file);
    if (descriptor < 0) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    bool ready = descriptor_wait(descriptor);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(ready);
}

Split split_from_python(PyObject *object) {
    PyObject *bytes;
    long long start, end, offset;
    int decoded;
    if (!PyArg_ParseTuple(object, "OLLLp", &bytes, &start, &end, &offset, &decoded)) {
        return (Split){0};
    }
    return (Split){stream_from_python(bytes), start, end, offset, decoded};
}

PyObject *open_lines(MAYBE_UNUSED PyObject *module, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream",       "delimiter",       "skip_from_size",
                            "header_lines", "separator",       "strict",
                            "checks_start", "high_characters", NULL};
    PyObject *stream;
    Text delimiter = {"", 0}, characters = {"", 0};
    long long skip_from_size = INT64_MAX, header_lines = 0;
    int separator = NO_SEPARATOR, strict = false, checks_start = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$O&LLippO&", names, &stream,
                                     text_from_python, &delimiter, &skip_from_size, &header_lines,
                                     &separator, &strict, &checks_start, text_from_python,
                                     &characters)) {
        return NULL;
    }
    LineOptions options = {
        delimiter.bytes, delimiter.size, skip_from_size, header_lines,
        separator,       strict,         checks_start,   .is_single_byte = characters.size > 0};
    memcpy(options.high_characters, characters.bytes,
           MIN(characters.size, sizeof options.high_characters));
    return source_object_new(&SourceType, lines_new(split_from_python(stream), options));
}

PyObject *open_sorted_groups(MAYBE_UNUSED PyObject *module, PyObject *stream) {
    LineOptions options = {"", 0, INT64_MAX, 0, NO_SEPARATOR, .strict = true};
    return source_object_new(&SourceType,
                             sorted_groups_new(lines_new(split_from_python(stream), options)));
}

PyObject *open_fixed_records(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *stream;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "On", &stream, &size)) {
        return NULL;
    }
    if (size < 1 || size > MAX_RECORD_SIZE) {
        return PyErr_Format(PyExc_ValueError, "no record has %zd bytes", size);
    }
    return source_object_new(&SourceType,
                             fixed_records_new(split_from_python(stream), (size_t)size));
}

PyObject *open_sequence_records(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *stream;
    SequenceOptions options = {0};
    Text sync;
    int in_blocks, form, strict;
    if (!PyArg_ParseTuple(args, "OO&O&O&O&pip", &stream, text_from_python, &options.key_class,
                          text_from_python, &options.value_class, text_from_python,
                          &options.declarations, text_from_python, &sync, &in_blocks, &form,
                          &strict)) {
        return NULL;
    }
    memcpy(options.sync, sync.bytes, MIN(sync.size, SYNC_SIZE));
    options.in_blocks = in_blocks;
    options.form = (SequenceForm)form;
    options.strict = strict;
    return source_object_new(&SourceType, sequence_records_new(split_from_python(stream), options));
}

PyObject *find_bzip2_marker(MAYBE_UNUSED PyObject *module, PyObject *args) {
    Text data;
    Py_ssize_t from;
    if (!PyArg_ParseTuple(args, "O&n", text_from_python, &data, &from)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    int64_t bit = bzip2_find_marker((const unsigned char *)data.bytes, data.size, (size_t)from);
    PyEval_RestoreThread(thread);
    return PyLong_FromLongLong(bit);
}

PyObject *open_series(MAYBE_UNUSED PyObject *module, PyObject *args) {
    SourceObject *lines;
    if (!PyArg_ParseTuple(args, "O!", &SourceType, &lines)) {
        return NULL;
    }
    if (!Py_IS_TYPE(lines, &SourceType) || lines->claimed) {
        return PyErr_Format(PyExc_TypeError, "not lines that are still unread");
    }
    Batch *nothing = batch_new(); // which the object is left with
    if (!nothing) {
        return PyErr_NoMemory();
    }
    Source *taken = lines->source;
    lines->source = &nothing->source;
    return source_object_new(&SourceType, series_source_new(taken));
}
