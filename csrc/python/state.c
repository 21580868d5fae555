// What saves and restores a task's variables, or a shard's groups, and ends those that expire.
#include "python/groups.h"

#include "python/shuffle.h"
#include "state/keeper.h"

typedef struct KeeperObject {
    PyObject_HEAD
    PyObject *task;
    Keeper keeper;
} KeeperObject;

static Keeper *keeper_of(PyObject *self) { return &((KeeperObject *)self)->keeper; }
static Session *session_of(PyObject *self) {
    return &((Stack *)((KeeperObject *)self)->task)->session;
}

// Each method does its work between these two, without the GIL.
static bool begin_work(PyObject *self) {
    if (!session_enter(session_of(self))) {
        return false;
    }
    session_begin_run(session_of(self), false);
    return true;
}

static bool end_work(PyObject *self, bool ok) {
    session_end_run(session_of(self));
    if (!ok && !PyErr_Occurred()) {
        raise_shuffle_failure(session_of(self)->vm);
    }
    session_leave(session_of(self));
    return ok;
}

static PyObject *none_after_work(PyObject *self, bool ok) {
    return end_work(self, ok) ? Py_NewRef(Py_None) : NULL;
}

// A copy of bytes, which has READ_SLACK.
static Value readable(PyObject *self, Text text) {
    return bytes_new(keeper_of(self)->memory.vm->heap, text.bytes, text.size);
}

static PyObject *keeper_new(PyTypeObject *type, PyObject *args, MAYBE_UNUSED PyObject *keywords) {
    PyObject *task;
    REFERENCE PyObject *self =
        PyArg_ParseTuple(args, "O!", &TaskType, &task) ? type->tp_alloc(type, 0) : NULL;
    if (!self) {
        return NULL;
    }
    ((KeeperObject *)self)->task = Py_NewRef(task);
    bool is_shard = shard_in(task);
    return begin_work(self) && end_work(self, memory_init(&keeper_of(self)->memory,
                                                          session_of(self)->vm, is_shard))
               ? Py_NewRef(self)
               : NULL;
}

static void keeper_free(PyObject *self) {
    keeper_finalize(keeper_of(self));
    Py_XDECREF(((KeeperObject *)self)->task);
    Py_TYPE(self)->tp_free(self);
}

// Without groups

static PyObject *save(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    OWNED_BUFFER Buffer out = {0};
    return begin_work(self) && end_work(self, memory_save(&keeper_of(self)->memory, &out))
               ? buffer_to_python(&out)
               : NULL;
}

// Pages, if the task has groups.
static PyObject *restore(PyObject *self, PyObject *data) {
    Keeper *keeper = keeper_of(self);
    Text text;
    if (!text_from_python(data, &text) || !begin_work(self)) {
        return NULL;
    }
    OWNED Value bytes = readable(self, text);
    return none_after_work(self, !is_absent(bytes) &&
                                     (keeper->lifetimes.shard
                                          ? keeper_restore(keeper, text_of(bytes))
                                          : memory_restore(&keeper->memory, text_of(bytes))));
}

// With groups

// The caller releases `folder`, which holds the budget's.
static bool parse_budget(PyObject *pair, Budget *budget, PyObject **folder) {
    Py_ssize_t memory;
    if (!PyArg_ParseTuple(pair, "nO&", &memory, PyUnicode_FSConverter, folder)) {
        return false;
    }
    *budget = (Budget){(size_t)memory, PyBytes_AS_STRING(*folder)};
    return true;
}

static PyObject *start_groups(PyObject *self, PyObject *args) {
    Keeper *keeper = keeper_of(self);
    long long idle, now;
    Py_ssize_t cell;
    PyObject *pair;
    REFERENCE PyObject *folder = NULL;
    Budget budget;
    if (!PyArg_ParseTuple(args, "LnLO!", &idle, &cell, &now, &PyTuple_Type, &pair) ||
        !parse_budget(pair, &budget, &folder)) {
        return NULL;
    }
    Shard *shard = shard_in(((KeeperObject *)self)->task);
    if (!shard || shard->table.stride == 0 || shard->table.capacity > 0 ||
        keeper->lifetimes.shard || (size_t)cell >= shard->bindings.width) {
        return PyErr_Format(PyExc_RuntimeError, "the groups start once, before any row");
    }
    if (!keeper_start(keeper, shard, budget)) {
        return PyErr_NoMemory();
    }
    lifetimes_init(&keeper->lifetimes, shard, idle, (size_t)cell, now);
    Py_RETURN_NONE;
}

static bool has_groups(PyObject *self) {
    return keeper_of(self)->lifetimes.shard ||
           PyErr_Format(PyExc_RuntimeError, "the task has no groups");
}

static PyObject *time_ahead(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    return has_groups(self) ? PyLong_FromLongLong(lifetimes_look_ahead(&keeper_of(self)->lifetimes))
                            : NULL;
}

static PyObject *finish(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    keeper_of(self)->is_final = true;
    Py_RETURN_NONE;
}

typedef enum Action { ACTION_RUN, ACTION_END, ACTION_RUN_BACKLOG, ACTION_GIVE } Action;

static PyObject *run_step(PyObject *self, Action action, uint64_t last) {
    Keeper *keeper = keeper_of(self);
    REFERENCE PyObject *batch = has_groups(self) ? batch_object_new(batch_new()) : NULL;
    if (!batch || !begin_work(self)) {
        return NULL;
    }
    Output output = {batch_of(batch), {0}};
    Outcome outcome = action == ACTION_RUN   ? keeper_run(keeper, &output)
                      : action == ACTION_END ? keeper_end(keeper, &output)
                      : action == ACTION_RUN_BACKLOG
                          ? keeper_run_backlog(keeper, &output)
                          : backlog_give(&keeper->backlog, &output, last);
    session_end_run(session_of(self));
    PyObject *result = shard_result(keeper->lifetimes.shard, batch, &output, outcome);
    session_leave(session_of(self));
    return result;
}

static PyObject *run_rows(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    return run_step(self, ACTION_RUN, 0);
}

static PyObject *end_groups(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    return run_step(self, ACTION_END, 0);
}

// The backlog

static bool has_backlog(PyObject *self) {
    return keeper_of(self)->backlog.shard ||
           PyErr_Format(PyExc_RuntimeError, "the task has no backlog");
}

static PyObject *open_backlog(PyObject *self, PyObject *pair) {
    REFERENCE PyObject *folder = NULL;
    Budget budget;
    return parse_budget(pair, &budget, &folder) && has_groups(self) && begin_work(self)
               ? none_after_work(self, keeper_open_backlog(keeper_of(self), budget))
               : NULL;
}

static PyObject *put_off(PyObject *self, PyObject *number) {
    unsigned origin;
    return PyArg_Parse(number, "I", &origin) && has_backlog(self) && begin_work(self)
               ? none_after_work(self, keeper_put_off(keeper_of(self), origin))
               : NULL;
}

static PyObject *run_backlog(PyObject *self, PyObject *number) {
    unsigned long long horizon;
    if (!PyArg_Parse(number, "K", &horizon) || !has_backlog(self)) {
        return NULL;
    }
    Shard *shard = keeper_of(self)->lifetimes.shard;
    shard->horizon = MIN(shard->horizon, horizon);
    return run_step(self, ACTION_RUN_BACKLOG, 0);
}

static PyObject *give(PyObject *self, PyObject *number) {
    unsigned long long last;
    return PyArg_Parse(number, "K", &last) && has_backlog(self) ? run_step(self, ACTION_GIVE, last)
                                                                : NULL;
}

static PyObject *close_backlog(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    keeper_close_backlog(keeper_of(self));
    Py_RETURN_NONE;
}

// Pages

// For a method that is given the number of pages.
static bool begin_on_pages(PyObject *self, PyObject *count, size_t *page_count) {
    *page_count = PyLong_AsSize_t(count);
    if (!PyErr_Occurred() && __builtin_popcountll(*page_count) != 1) {
        PyErr_SetString(PyExc_ValueError, "the pages must number a power of two");
    }
    return !PyErr_Occurred() && has_groups(self) && begin_work(self);
}

static PyObject *pages_wanted(PyObject *self, PyObject *count) {
    size_t page_count;
    if (!begin_on_pages(self, count, &page_count)) {
        return NULL;
    }
    SCRATCH char *flags = calloc(page_count, 1);
    bool ok = flags && pages_of_lane(keeper_of(self)->lifetimes.shard, flags, page_count);
    return end_work(self, ok) ? PyBytes_FromStringAndSize(flags, (Py_ssize_t)page_count) : NULL;
}

static PyObject *lanes_to_python(const Chunk *chunk) {
    REFERENCE PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < chunk->lane_count; i++) {
        OWNED_BUFFER Buffer page = {0};
        page_of_lane(chunk, i, &page);
        REFERENCE PyObject *lane = page.failed ? PyErr_NoMemory() : buffer_to_python(&page);
        if (!lane || PyList_Append(list, lane) < 0) {
            return NULL;
        }
    }
    return Py_XNewRef(list);
}

static PyObject *deal(PyObject *self, PyObject *args) {
    Text text;
    unsigned short count;
    if (!PyArg_ParseTuple(args, "O&H", text_from_python, &text, &count) || !begin_work(self)) {
        return NULL;
    }
    OWNED Value bytes = readable(self, text);
    Chunk lanes;
    bool ok = chunk_init(&lanes, MAX(count, 1), false) && !is_absent(bytes) &&
              page_deal(session_of(self)->vm, text_of(bytes), &lanes);
    PyObject *result = end_work(self, ok) ? lanes_to_python(&lanes) : NULL;
    chunk_finalize(&lanes);
    return result;
}

static PyObject *keep(PyObject *self, PyObject *data) {
    Text text;
    if (!text_from_python(data, &text) || !has_groups(self) || !begin_work(self)) {
        return NULL;
    }
    OWNED Value bytes = readable(self, text);
    Shelf *kept = &keeper_of(self)->kept;
    return none_after_work(self, !is_absent(bytes) &&
                                     shelf_add_page(kept, session_of(self)->vm, text_of(bytes)));
}

static PyObject *count_kept(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    return PyLong_FromSize_t(keeper_of(self)->kept.group_count);
}

static PyObject *take_page(PyObject *self, PyObject *count) {
    size_t page_count;
    if (!begin_on_pages(self, count, &page_count)) {
        return NULL;
    }
    SavedPage page = {0};
    bool ok = shelf_take_page(&keeper_of(self)->kept, session_of(self)->vm, page_count, &page);
    OWNED_BUFFER Buffer bytes = page.bytes;
    if (!end_work(self, ok) || page.count == 0) {
        return ok ? Py_NewRef(Py_None) : NULL;
    }
    return Py_BuildValue("InNLL", page.rank, (Py_ssize_t)page.number, buffer_to_python(&bytes),
                         (long long)page.count, (long long)page.earliest);
}

PyTypeObject KeeperType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Keeper",
    .tp_basicsize = sizeof(KeeperObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = keeper_new,
    .tp_dealloc = keeper_free,
    .tp_methods =
        (PyMethodDef[]){
            {"save", save, METH_NOARGS, NULL},
            {"restore", restore, METH_O, NULL},
            {"start_groups", start_groups, METH_VARARGS, NULL},
            {"time_ahead", time_ahead, METH_NOARGS, NULL},
            {"finish", finish, METH_NOARGS, NULL},
            {"run_rows", run_rows, METH_NOARGS, NULL},
            {"end_groups", end_groups, METH_NOARGS, NULL},
            {"open_backlog", open_backlog, METH_O, NULL},
            {"put_off", put_off, METH_O, NULL},
            {"run_backlog", run_backlog, METH_O, NULL},
            {"give", give, METH_O, NULL},
            {"close_backlog", close_backlog, METH_NOARGS, NULL},
            {"pages_wanted", pages_wanted, METH_O, NULL},
            {"deal", deal, METH_VARARGS, NULL},
            {"keep", keep, METH_O, NULL},
            {"count_kept", count_kept, METH_NOARGS, NULL},
            {"take_page", take_page, METH_O, NULL},
            {0},
        },
};
