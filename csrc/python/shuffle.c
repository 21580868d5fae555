// The shuffle between a job's script and its reduce.
#include "python/shuffle.h"

#include "shuffle/shuffle.h"

// Its interpreter is for errors, Ctrl-C and the host's services.
typedef struct ShuffleObject {
    Stack stack;
    Shuffle *shuffle;
    Buffer pieces;     // of a bucket that is being gathered, or a parcel that is being packed
    size_t partitions; // to regroup, once it has ended
} ShuffleObject;

static ShuffleObject *object_of(const Vm *vm) {
    return (ShuffleObject *)((char *)vm->settings.host_state - offsetof(Stack, session));
}

static PyObject *shuffle_create(PyTypeObject *type, PyObject *args,
                                MAYBE_UNUSED PyObject *keywords) {
    REFERENCE PyObject *folder = NULL;
    PyObject *environment;
    Py_ssize_t memory;
    int scatters = false;
    if (!PyArg_ParseTuple(args, "O(nO&)|p", &environment, &memory, PyUnicode_FSConverter, &folder,
                          &scatters)) {
        return NULL;
    }
    REFERENCE PyObject *self = type->tp_alloc(type, 0);
    ShuffleObject *object = (ShuffleObject *)self;
    if (!object || !session_open(&object->stack.session, environment)) {
        return NULL;
    }
    object->shuffle = shuffle_new((Budget){(size_t)memory, PyBytes_AS_STRING(folder)}, scatters);
    return object->shuffle ? Py_NewRef(self) : PyErr_NoMemory();
}

// In place of a Stack's, which would open the interpreter again.
static int shuffle_init(MAYBE_UNUSED PyObject *self, MAYBE_UNUSED PyObject *args,
                        MAYBE_UNUSED PyObject *keywords) {
    return 0;
}

static void shuffle_dealloc(PyObject *self) {
    ShuffleObject *object = (ShuffleObject *)self;
    shuffle_release(object->shuffle);
    buffer_free(&object->pieces);
    session_close(&object->stack.session);
    Py_TYPE(self)->tp_free(self);
}

// Leaves the GIL.
static Shuffle *begin(Vm *vm) {
    session_begin_run(vm->settings.host_state, false);
    return object_of(vm)->shuffle;
}

// Takes the GIL again, and raises any failure.
static bool end(Vm *vm, bool ok) {
    session_end_run(vm->settings.host_state);
    if (!ok) {
        raise_shuffle_failure(vm);
    }
    return ok;
}

EXCLUSIVE_METHOD(add_batch) {
    PyObject *batch;
    return PyArg_ParseTuple(args, "O!", &BatchType, &batch) &&
                   end(vm, shuffle_add(vm, begin(vm), batch_of(batch)))
               ? Py_NewRef(Py_None)
               : NULL;
}

EXCLUSIVE_METHOD(pack_batch) {
    Buffer *parcel = &object_of(vm)->pieces;
    PyObject *batch;
    bool is_packed;
    if (!PyArg_Parse(args, "O!", &BatchType, &batch) ||
        !end(vm, shuffle_parcel(vm, begin(vm), batch_of(batch), parcel, &is_packed))) {
        return NULL;
    }
    return is_packed ? PyLong_FromSize_t(parcel->size) : Py_NewRef(Py_None);
}

EXCLUSIVE_METHOD(take_parcel) {
    Buffer *parcel = &object_of(vm)->pieces;
    PyObject *bytes = buffer_to_python(parcel);
    parcel->size = 0;
    return bytes;
}

EXCLUSIVE_METHOD(scatter) {
    size_t count = PyLong_AsSize_t(args);
    if (PyErr_Occurred() || count == 0) {
        return PyErr_Format(PyExc_ValueError, "not a count of buckets: %R", args);
    }
    SCRATCH Buffer *buckets = calloc(count, sizeof *buckets);
    if (!buckets) {
        return PyErr_NoMemory();
    }
    PyObject *filled =
        end(vm, shuffle_scatter(vm, begin(vm), buckets, count)) ? PyList_New(0) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (filled && buckets[i].size > 0) {
            REFERENCE PyObject *pair =
                Py_BuildValue("nN", (Py_ssize_t)i, buffer_to_python(&buckets[i]));
            if (!pair || PyList_Append(filled, pair) < 0) {
                Py_CLEAR(filled);
            }
        }
        buffer_free(&buckets[i]);
    }
    return filled;
}

EXCLUSIVE_METHOD(gather) {
    Buffer *pieces = &object_of(vm)->pieces;
    Py_buffer piece;
    int is_last;
    if (!PyArg_ParseTuple(args, "y*p", &piece, &is_last)) {
        return NULL;
    }
    buffer_add(pieces, piece.buf, (size_t)piece.len);
    PyBuffer_Release(&piece);
    if (pieces->failed || !is_last) {
        return pieces->failed ? PyErr_NoMemory() : Py_NewRef(Py_None);
    }
    Text bucket = {pieces->bytes, pieces->size};
    pieces->size = 0;
    return end(vm, shuffle_gather(vm, begin(vm), bucket)) ? Py_NewRef(Py_None) : NULL;
}

EXCLUSIVE_METHOD(branch_from) {
    Shuffle *shuffle = object_of(vm)->shuffle;
    ShuffleObject *trunk;
    Py_ssize_t threads;
    if (!PyArg_ParseTuple(args, "O!n", &ShuffleType, &trunk, &threads)) {
        return NULL;
    }
    if (shuffle->records > 0 || shuffle->trunk || trunk->shuffle == shuffle || threads < 1) {
        return PyErr_Format(PyExc_ValueError, "only a new shuffle can be a branch");
    }
    return shuffle_branch(shuffle, trunk->shuffle, (size_t)threads) ? Py_NewRef(Py_None)
                                                                    : PyErr_NoMemory();
}

EXCLUSIVE_METHOD(adopt) {
    const Shuffle *shuffle = object_of(vm)->shuffle;
    ShuffleObject *branch;
    if (!PyArg_Parse(args, "O!", &ShuffleType, &branch)) {
        return NULL;
    }
    if (branch->shuffle->trunk != shuffle || !branch->partitions || !shuffle->grouper.partitions) {
        return PyErr_Format(PyExc_ValueError, "not an ended branch of a shuffle that has spilled");
    }
    return end(vm, shuffle_adopt(vm, begin(vm), branch->shuffle)) ? Py_NewRef(Py_None) : NULL;
}

EXCLUSIVE_METHOD(end_input) {
    size_t *partitions = &object_of(vm)->partitions;
    return end(vm, shuffle_end(vm, begin(vm), partitions)) ? PyLong_FromSize_t(*partitions) : NULL;
}

// It runs on the interpreter that it is given, so that threads can share the partitions.
static PyObject *regroup(PyObject *self, PyObject *args) {
    const ShuffleObject *object = (ShuffleObject *)self;
    Stack *stack;
    Py_ssize_t partition, threads;
    if (!PyArg_ParseTuple(args, "O!nn", &StackType, &stack, &partition, &threads)) {
        return NULL;
    }
    if ((size_t)partition >= object->partitions || threads < 1) {
        return PyErr_Format(PyExc_ValueError, "no such partition, or no thread");
    }
    if (!session_enter(&stack->session)) {
        return NULL;
    }
    Vm *vm = stack->session.vm;
    session_begin_run(&stack->session, false);
    bool ok = end(vm, shuffle_regroup(vm, object->shuffle, (size_t)partition, (size_t)threads));
    session_leave(&stack->session);
    return ok ? Py_NewRef(Py_None) : NULL;
}

EXCLUSIVE_METHOD(take_groups) {
    Source *source;
    if (!end(vm, shuffle_take(vm, begin(vm), &source))) {
        return NULL;
    }
    return source ? source_object_new(&SourceType, source) : Py_NewRef(Py_None);
}

static PyObject *close_spill(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    PyThreadState *thread = PyEval_SaveThread();
    spill_close(&((ShuffleObject *)self)->shuffle->site.spill);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *get_bytes(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyLong_FromSize_t(shuffle_weight(((ShuffleObject *)self)->shuffle));
}

static PyObject *get_has_spilled(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyBool_FromLong(((ShuffleObject *)self)->shuffle->grouper.partitions != NULL);
}

static PyObject *get_holds_code(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyBool_FromLong(((ShuffleObject *)self)->shuffle->holds_code);
}

PyTypeObject ShuffleType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Shuffle",
    .tp_base = &StackType,
    .tp_basicsize = sizeof(ShuffleObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = shuffle_create,
    .tp_init = shuffle_init,
    .tp_dealloc = shuffle_dealloc,
    .tp_methods =
        (PyMethodDef[]){
            {"add", add_batch, METH_VARARGS, NULL},
            {"pack", pack_batch, METH_O, NULL},
            {"take_parcel", take_parcel, METH_NOARGS, NULL},
            {"scatter", scatter, METH_O, NULL},
            {"gather", gather, METH_VARARGS, NULL},
            {"branch_from", branch_from, METH_VARARGS, NULL},
            {"adopt", adopt, METH_O, NULL},
            {"end", end_input, METH_NOARGS, NULL},
            {"regroup", regroup, METH_VARARGS, NULL},
            {"take", take_groups, METH_NOARGS, NULL},
            {"close", close_spill, METH_NOARGS, NULL},
            {0},
        },
    .tp_getset = (PyGetSetDef[]){{.name = "bytes", .get = get_bytes},
                                 {.name = "has_spilled", .get = get_has_spilled},
                                 {.name = "holds_code", .get = get_holds_code},
                                 {0}},
};
