// What saves and restores a task's variables, or a shard's groups, and ends those that expire.
#include "python/groups.h"

#include "python/shuffle.h"
#include "state/pages.h"

typedef struct Keeper {
    PyObject_HEAD
    PyObject *task;
    Memory memory;
    Lifetimes lifetimes; // its shard is NULL until the groups have started
} Keeper;

static Session *session_of(const Keeper *keeper) { return &((Stack *)keeper->task)->session; }

// Ends a method that has entered the session.
static PyObject *none_or_state_failure(const Keeper *keeper, bool ok) {
    PyObject *result = ok                 ? Py_NewRef(Py_None)
                       : PyErr_Occurred() ? NULL
                                          : raise_shuffle_failure(session_of(keeper)->vm);
    session_leave(session_of(keeper));
    return result;
}

static PyObject *keeper_new(PyTypeObject *type, PyObject *args, MAYBE_UNUSED PyObject *keywords) {
    PyObject *task;
    int saves;
    REFERENCE PyObject *self =
        PyArg_ParseTuple(args, "O!p", &TaskType, &task, &saves) ? type->tp_alloc(type, 0) : NULL;
    if (!self) {
        return NULL;
    }
    Keeper *keeper = (Keeper *)self;
    keeper->task = Py_NewRef(task);
    if (!session_enter(session_of(keeper))) {
        return NULL;
    }
    Shard *shard = shard_in(task);
    if (shard) {
        shard->layout.lends_nothing = saves;
    }
    bool ok = memory_init(&keeper->memory, session_of(keeper)->vm);
    REFERENCE PyObject *none = none_or_state_failure(keeper, ok);
    return none ? Py_NewRef(self) : NULL;
}

static void keeper_free(PyObject *self) {
    Keeper *keeper = (Keeper *)self;
    memory_finalize(&keeper->memory);
    lifetimes_finalize(&keeper->lifetimes);
    Py_XDECREF(keeper->task);
    Py_TYPE(self)->tp_free(self);
}

// Without groups

static PyObject *keeper_save(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    const Keeper *keeper = (Keeper *)self;
    OWNED_BUFFER Buffer out = {0};
    if (!session_enter(session_of(keeper))) {
        return NULL;
    }
    REFERENCE PyObject *none = none_or_state_failure(keeper, memory_save(&keeper->memory, &out));
    return none ? buffer_to_python(&out) : NULL;
}

// A page, if the task has groups.
static PyObject *keeper_restore(PyObject *self, PyObject *data) {
    Keeper *keeper = (Keeper *)self;
    if (!PyArg_Parse(data, "S", &data) || !session_enter(session_of(keeper))) {
        return NULL;
    }
    OWNED Value bytes = from_python(keeper->memory.vm->heap, data); // which adds the READ_SLACK
    return none_or_state_failure(
        keeper,
        !is_absent(bytes) && (keeper->lifetimes.shard
                                  ? page_load(&keeper->lifetimes, &keeper->memory, text_of(bytes))
                                  : memory_restore(&keeper->memory, text_of(bytes))));
}

// With groups

static PyObject *keeper_start_groups(PyObject *self, PyObject *args) {
    Keeper *keeper = (Keeper *)self;
    long long idle, now;
    Py_ssize_t cell;
    if (!PyArg_ParseTuple(args, "LnL", &idle, &cell, &now)) {
        return NULL;
    }
    Shard *shard = shard_in(keeper->task);
    if (!shard || shard->table.stride == 0 || shard->table.capacity > 0 ||
        keeper->lifetimes.shard || (size_t)cell >= shard->bindings.width) {
        return PyErr_Format(PyExc_RuntimeError, "the groups start once, before any row");
    }
    keeper->memory.layout = &shard->layout;
    lifetimes_init(&keeper->lifetimes, shard, idle, (size_t)cell, now);
    Py_RETURN_NONE;
}

static bool has_groups(const Keeper *keeper) {
    return keeper->lifetimes.shard || PyErr_Format(PyExc_RuntimeError, "the task has no groups");
}

// For a method that is given the number of pages.
static bool enter_for_pages(const Keeper *keeper, PyObject *count, size_t *page_count) {
    *page_count = PyLong_AsSize_t(count);
    if (!PyErr_Occurred() && __builtin_popcountll(*page_count) != 1) {
        PyErr_SetString(PyExc_ValueError, "the pages must number a power of two");
    }
    return !PyErr_Occurred() && has_groups(keeper) && session_enter(session_of(keeper));
}

static PyObject *keeper_pages_wanted(PyObject *self, PyObject *count) {
    const Keeper *keeper = (Keeper *)self;
    size_t page_count;
    if (!enter_for_pages(keeper, count, &page_count)) {
        return NULL;
    }
    SCRATCH char *flags = calloc(page_count, 1);
    REFERENCE PyObject *none = none_or_state_failure(
        keeper, flags && pages_of_lane(keeper->lifetimes.shard, flags, page_count));
    return none ? PyBytes_FromStringAndSize(flags, (Py_ssize_t)page_count) : NULL;
}

static bool add_page(PyObject *pages, size_t number, const SavedPage *page) {
    REFERENCE PyObject *item =
        Py_BuildValue("nNLL", (Py_ssize_t)number, buffer_to_python(&page->bytes),
                      (long long)page->count, (long long)page->earliest);
    return item && PyList_Append(pages, item) == 0;
}

static PyObject *keeper_save_pages(PyObject *self, PyObject *count) {
    const Keeper *keeper = (Keeper *)self;
    size_t page_count;
    REFERENCE PyObject *list = PyList_New(0);
    if (!list || !enter_for_pages(keeper, count, &page_count)) {
        return NULL;
    }
    SCRATCH SavedPage *pages = calloc(page_count, sizeof *pages);
    bool ok = pages && pages_save(&keeper->lifetimes, &keeper->memory, pages, page_count);
    for (size_t i = 0; pages && i < page_count; i++) {
        ok = ok && (pages[i].count == 0 || add_page(list, i, &pages[i]));
        buffer_free(&pages[i].bytes);
    }
    REFERENCE PyObject *none = none_or_state_failure(keeper, ok);
    return none ? Py_NewRef(list) : NULL;
}

static PyObject *keeper_count(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    const Keeper *keeper = (Keeper *)self;
    return has_groups(keeper) ? PyLong_FromSize_t(pages_count_groups(keeper->lifetimes.shard))
                              : NULL;
}

static PyObject *keeper_time_ahead(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    const Keeper *keeper = (Keeper *)self;
    return has_groups(keeper) ? PyLong_FromLongLong(lifetimes_look_ahead(&keeper->lifetimes))
                              : NULL;
}

static PyObject *run_step(Keeper *keeper, Outcome (*step)(Lifetimes *, Output *)) {
    REFERENCE PyObject *batch = has_groups(keeper) ? batch_object_new(batch_new()) : NULL;
    Session *session = session_of(keeper);
    if (!batch || !session_enter(session)) {
        return NULL;
    }
    Output output = {batch_of(batch), {0}};
    session_begin_run(session, false);
    Outcome outcome = step(&keeper->lifetimes, &output);
    session_end_run(session);
    PyObject *result = shard_result(keeper->lifetimes.shard, batch, &output, outcome);
    session_leave(session);
    return result;
}

static PyObject *keeper_run_rows(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    return run_step((Keeper *)self, lifetimes_run);
}

static PyObject *keeper_end_groups(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    return run_step((Keeper *)self, lifetimes_end_all);
}

PyTypeObject KeeperType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Keeper",
    .tp_basicsize = sizeof(Keeper),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = keeper_new,
    .tp_dealloc = keeper_free,
    .tp_methods =
        (PyMethodDef[]){
            {"save", keeper_save, METH_NOARGS, NULL},
            {"restore", keeper_restore, METH_O, NULL},
            {"start_groups", keeper_start_groups, METH_VARARGS, NULL},
            {"pages_wanted", keeper_pages_wanted, METH_O, NULL},
            {"save_pages", keeper_save_pages, METH_O, NULL},
            {"count_groups", keeper_count, METH_NOARGS, NULL},
            {"time_ahead", keeper_time_ahead, METH_NOARGS, NULL},
            {"run_rows", keeper_run_rows, METH_NOARGS, NULL},
            {"end_groups", keeper_end_groups, METH_NOARGS, NULL},
            {0},
        },
};
