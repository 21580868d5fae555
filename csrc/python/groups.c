// The two tasks of a job with groups, and the chunks that go from one to the other.
#include "python/groups.h"

#include "groups/backlog.h"
#include "groups/merge.h"
#include "groups/packed_rows.h"
#include "groups/router.h"
#include "python/shuffle.h"

// Chunks

typedef struct ChunkObject {
    PyObject_HEAD
    Chunk chunk;
    PyObject *source; // which may have lent it columns, or NULL
} ChunkObject;

static Chunk *chunk_of(PyObject *object) { return &((ChunkObject *)object)->chunk; }

static PyObject *chunk_new(PyTypeObject *type, PyObject *args, MAYBE_UNUSED PyObject *keywords) {
    unsigned short lanes;
    int is_portable;
    REFERENCE PyObject *self =
        PyArg_ParseTuple(args, "Hp", &lanes, &is_portable) ? type->tp_alloc(type, 0) : NULL;
    return !self                                                    ? NULL
           : chunk_init(chunk_of(self), MAX(lanes, 1), is_portable) ? Py_NewRef(self)
                                                                    : PyErr_NoMemory();
}

static void chunk_free(PyObject *self) {
    chunk_finalize(chunk_of(self));
    Py_XDECREF(((ChunkObject *)self)->source);
    Py_TYPE(self)->tp_free(self);
}

static Py_ssize_t chunk_length(PyObject *self) { return (Py_ssize_t)chunk_of(self)->count; }

static PyObject *get_chunk_bytes(PyObject *self, MAYBE_UNUSED void *unused) {
    return PyLong_FromSize_t(chunk_size(chunk_of(self)));
}

static PyObject *chunk_clear_method(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    chunk_clear(chunk_of(self));
    Py_CLEAR(((ChunkObject *)self)->source);
    Py_RETURN_NONE;
}

static PyObject *chunk_number_from(PyObject *self, PyObject *number) {
    Chunk *chunk = chunk_of(self);
    long long first;
    if (!PyArg_Parse(number, "L", &first)) {
        return NULL;
    }
    if (chunk->count == 0 || chunk->columns->tag != CELLS_COUNT_UP) {
        return PyErr_Format(PyExc_ValueError, "the chunk's keys do not count up");
    }
    chunk->columns->payloads[0] = first;
    Py_RETURN_NONE;
}

// False, with an exception, if there is no such lane.
static bool has_lane(PyObject *chunk, Py_ssize_t index) {
    return (size_t)index < chunk_of(chunk)->lane_count ||
           PyErr_Format(PyExc_IndexError, "the chunk has no lane %zd", index);
}

static PyObject *chunk_lane(PyObject *self, PyObject *number) {
    Py_ssize_t index;
    OWNED_BUFFER Buffer rows = {0};
    return !PyArg_Parse(number, "n", &index) || !has_lane(self, index) ? NULL
           : pack_lane(&rows, chunk_of(self), (size_t)index)           ? buffer_to_python(&rows)
                                                                       : PyErr_NoMemory();
}

static PyObject *chunk_fill(PyObject *self, PyObject *bytes) {
    Text rows;
    chunk_clear(chunk_of(self));
    return !text_from_python(bytes, &rows)     ? NULL
           : chunk_adopt(chunk_of(self), rows) ? Py_NewRef(Py_None)
                                               : PyErr_NoMemory();
}

PyTypeObject ChunkType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.RowChunk",
    .tp_basicsize = sizeof(ChunkObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = chunk_new,
    .tp_dealloc = chunk_free,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = chunk_length},
    .tp_getset = (PyGetSetDef[]){{.name = "bytes", .get = get_chunk_bytes}, {0}},
    .tp_methods =
        (PyMethodDef[]){
            {"clear", chunk_clear_method, METH_NOARGS, NULL},
            {"number_from", chunk_number_from, METH_O, NULL},
            {"lane", chunk_lane, METH_O, NULL},
            {"fill", chunk_fill, METH_O, NULL},
            {0},
        },
};

// The fields of a NamedTuple, as a LIST, for a task that has not started.
static Value fields_for_start(Vm *vm, PyObject *tuple, size_t count) {
    OWNED Value fields = from_python(vm->heap, tuple);
    if (is_list(fields) && fields.list->size == count && !vm->heap->pinned) {
        return take(&fields);
    }
    if (!PyErr_Occurred()) {
        PyErr_Format(PyExc_RuntimeError, "a task starts once, from %zu fields", count);
    }
    return ABSENT;
}

static PyObject *reason_or_failure(Vm *vm, bool ok, Value reason) {
    return ok ? to_python(reason) : none_or_failure(vm, false);
}

// Routers

typedef struct RouterObject {
    TaskObject object;
    Router router;
} RouterObject;

static void router_free(PyObject *self) {
    router_finalize(&((RouterObject *)self)->router);
    TaskType.tp_dealloc(self);
}

EXCLUSIVE_METHOD(router_start_method) {
    enum { WIDTH, KEY_COLUMNS, STORED, FIELD_COUNT };
    RouterObject *self = (RouterObject *)task_of(vm);
    OWNED Value given = fields_for_start(vm, args, FIELD_COUNT);
    if (is_absent(given)) {
        return NULL;
    }
    const Value *fields = given.list->items;
    OWNED Value code = vm_depth(vm) > 0 ? pop(vm) : NULL_VALUE;
    OWNED Value reason = ABSENT;
    Route route = {fields[WIDTH].integer, fields[KEY_COLUMNS], code, fields[STORED]};
    bool ok = router_start(&self->router, &self->object.task, vm, route, &reason);
    return reason_or_failure(vm, ok, reason);
}

EXCLUSIVE_METHOD(router_route) {
    RouterObject *self = (RouterObject *)task_of(vm);
    TaskObject *object = &self->object;
    PyObject *source, *chunk;
    if (!PyArg_ParseTuple(args, "OO!", &source, &ChunkType, &chunk) || !task_is_ready(object) ||
        !task_claim(object, source)) {
        return NULL;
    }
    if (((SourceObject *)source)->origin) {
        Py_XSETREF(((ChunkObject *)chunk)->source, Py_NewRef(source));
    }
    session_begin_run(&object->stack.session, Py_IS_TYPE(source, &IteratorSourceType));
    Outcome outcome = router_run(&self->router, ((SourceObject *)source)->source, chunk_of(chunk));
    session_end_run(&object->stack.session);
    if (outcome == OUTCOME_EXHAUSTED) {
        Py_CLEAR(object->source);
    } else if (outcome != OUTCOME_MORE &&
               !(object->pending = exception_of_outcome(vm, outcome, object->task.failed))) {
        return NULL;
    }
    return PyBool_FromLong(outcome != OUTCOME_EXHAUSTED);
}

PyTypeObject RouterType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Router",
    .tp_base = &TaskType,
    .tp_basicsize = sizeof(RouterObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = router_free,
    .tp_methods =
        (PyMethodDef[]){
            {"start_routing", router_start_method, METH_O, NULL},
            {"route", router_route, METH_VARARGS, NULL},
            {0},
        },
};

// Shards

typedef struct ShardObject {
    TaskObject object;
    PyObject *chunk; // whose lane it has taken
    Shard shard;
    Backlog backlog;
} ShardObject;

static void shard_free(PyObject *self) {
    backlog_finalize(&((ShardObject *)self)->backlog);
    shard_finalize(&((ShardObject *)self)->shard);
    Py_XDECREF(((ShardObject *)self)->chunk);
    TaskType.tp_dealloc(self);
}

// NULL, with an exception, unless it has started.
static ShardObject *started_shard(const Vm *vm) {
    ShardObject *self = (ShardObject *)task_of(vm);
    if (self->shard.table.stride == 0) {
        PyErr_SetString(PyExc_RuntimeError, "the task has not started");
        return NULL;
    }
    return self;
}

EXCLUSIVE_METHOD(shard_start_method) {
    enum { IS_COPIED, IS_CLASSIC, CELL_NAMES, KEY_NAME, KEY_COLUMNS, MAPPED, FIELD_COUNT };
    OWNED Value given = fields_for_start(vm, args, FIELD_COUNT);
    if (is_absent(given) || !vm_require(vm, PART_COUNT)) {
        return none_or_failure(vm, false);
    }
    const Value *fields = given.list->items;
    OWNED Value end = pop(vm);
    OWNED Value begin = pop(vm);
    OWNED Value each = pop(vm);
    OWNED Value reason = ABSENT;
    GroupScript script = {
        {begin, each, fields[IS_CLASSIC].integer ? each : end},
        fields[IS_COPIED].integer,
        fields[IS_CLASSIC].integer,
        {fields[CELL_NAMES], fields[KEY_NAME], fields[KEY_COLUMNS], (size_t)fields[MAPPED].integer},
        task_of(vm)->task.feed.row ? &task_of(vm)->task.adds : NULL};
    bool ok = shard_start(&((ShardObject *)task_of(vm))->shard, vm, script, &reason);
    return reason_or_failure(vm, ok, reason);
}

EXCLUSIVE_METHOD(shard_carried) {
    const ShardObject *self = started_shard(vm);
    const FrameLayout *layout = self ? &self->shard.layout : NULL;
    Value names[MOST_VARIABLES];
    size_t count = 0;
    for (; layout && !layout->is_whole && count < layout->width; count++) {
        names[count] = layout->carried[count]->name;
    }
    return layout ? to_python_list(names, count) : NULL;
}

EXCLUSIVE_METHOD(shard_take) {
    ShardObject *self = started_shard(vm);
    PyObject *chunk;
    Py_ssize_t lane, base;
    if (!self || !PyArg_ParseTuple(args, "O!nn", &ChunkType, &chunk, &lane, &base) ||
        !has_lane(chunk, lane)) {
        return NULL;
    }
    Py_XSETREF(self->chunk, Py_NewRef(chunk));
    return none_or_failure(
        vm, shard_take_lane(&self->shard, chunk_of(chunk), (size_t)lane, (uint64_t)base));
}

EXCLUSIVE_METHOD(shard_note_progress) {
    return PyArg_Parse(args, "d", &vm->heap->progress) ? Py_NewRef(Py_None) : NULL;
}

// A LIST of the cells of the row that failed, or NULL if there was none.
static Value failed_cells(const Shard *shard) {
    size_t count = shard->bindings.width;
    int64_t row = shard->culprit.row;
    OWNED Value cells = row != NO_ROW ? list_new(shard->vm->heap, count) : NULL_VALUE;
    for (size_t i = 0; is_list(cells) && i < count; i++) {
        Value cell;
        if (!chunk_cell(shard->lane.chunk, shard->vm, i, (size_t)row, &cell) ||
            !list_push(cells.list, is_absent(cell) ? NULL_VALUE : cell)) {
            return ABSENT;
        }
    }
    return take(&cells);
}

// (exception, part, key, cells, origin). What is no fault of a group's is raised instead.
static PyObject *describe_failure(const Shard *shard, Outcome outcome) {
    Vm *vm = shard->vm;
    Culprit culprit = shard->culprit;
    const Provenance *provenances = culprit.row != NO_ROW ? shard->lane.provenances : NULL;
    if (vm->failure.signal < SIGNAL_ERROR || outcome == OUTCOME_SOURCE_FAILED || !culprit.group) {
        return raise_shuffle_failure(vm);
    }
    REFERENCE PyObject *exception = exception_of_failure(vm);
    OWNED Value key = exception ? key_value(vm, &culprit.group->key) : ABSENT;
    OWNED Value cells = is_absent(key) ? ABSENT : failed_cells(shard);
    return is_absent(cells)
               ? none_or_failure(vm, false)
               : Py_BuildValue("OiNNI", exception, (int)culprit.part, to_python(key),
                               to_python(cells), provenances ? provenances[culprit.row].origin : 0);
}

typedef enum Action { ACTION_RUN, ACTION_END, ACTION_RUN_BACKLOG, ACTION_GIVE } Action;

Shard *shard_in(PyObject *task) {
    return PyObject_TypeCheck(task, &ShardType) ? &((ShardObject *)task)->shard : NULL;
}

PyObject *shard_result(const Shard *shard, PyObject *batch, const Output *output, Outcome outcome) {
    OWNED_BUFFER Buffer positions = output->positions;
    REFERENCE PyObject *failure =
        outcome > OUTCOME_EXHAUSTED ? describe_failure(shard, outcome) : Py_NewRef(Py_None);
    return failure ? Py_BuildValue("ONKOO", batch, buffer_to_python(&positions),
                                   (unsigned long long)shard->position,
                                   outcome == OUTCOME_EXHAUSTED ? Py_False : Py_True, failure)
                   : NULL;
}

static PyObject *run_shard(ShardObject *self, Action action, uint64_t last) {
    REFERENCE PyObject *batch = self ? batch_object_new(batch_new()) : NULL;
    if (!batch) {
        return NULL;
    }
    Shard *shard = &self->shard;
    Output output = {batch_of(batch), {0}};
    session_begin_run(&self->object.stack.session, false);
    Outcome outcome = action == ACTION_RUN           ? shard_run(shard, &output)
                      : action == ACTION_END         ? shard_end_groups(shard, &output)
                      : action == ACTION_RUN_BACKLOG ? backlog_run(&self->backlog, &output)
                                                     : backlog_give(&self->backlog, &output, last);
    session_end_run(&self->object.stack.session);
    return shard_result(shard, batch, &output, outcome);
}

EXCLUSIVE_METHOD(shard_run_method) { return run_shard(started_shard(vm), ACTION_RUN, 0); }
EXCLUSIVE_METHOD(shard_end_method) { return run_shard(started_shard(vm), ACTION_END, 0); }

EXCLUSIVE_METHOD(shard_expect_sorted) {
    ShardObject *self = started_shard(vm);
    Py_ssize_t most;
    int is_numbered;
    if (!self || !PyArg_ParseTuple(args, "np", &most, &is_numbered)) {
        return NULL;
    }
    self->shard.is_numbered = is_numbered;
    self->shard.is_sorted = true;
    self->shard.most_bytes = (size_t)most;
    Py_RETURN_NONE;
}

EXCLUSIVE_METHOD(shard_exceeds_method) {
    ShardObject *self = started_shard(vm);
    Py_ssize_t bytes;
    return self && PyArg_Parse(args, "n", &bytes)
               ? PyBool_FromLong(shard_exceeds(&self->shard, (size_t)bytes))
               : NULL;
}

// The backlog

// NULL, with an exception, unless it has one.
static ShardObject *shard_with_backlog(const Vm *vm) {
    ShardObject *self = (ShardObject *)task_of(vm);
    if (!self->backlog.shard) {
        PyErr_SetString(PyExc_RuntimeError, "the task has no backlog");
        return NULL;
    }
    return self;
}

// Ends a run without the GIL.
static PyObject *none_or_backlog_failure(ShardObject *self, bool ok) {
    session_end_run(&self->object.stack.session);
    return ok ? Py_NewRef(Py_None) : raise_shuffle_failure(self->shard.vm);
}

EXCLUSIVE_METHOD(shard_open_backlog) {
    ShardObject *self = started_shard(vm);
    REFERENCE PyObject *folder = NULL;
    PyObject *columns;
    int is_by_group;
    Py_ssize_t memory;
    if (!self || !PyArg_ParseTuple(args, "O!p(nO&)", &PyList_Type, &columns, &is_by_group, &memory,
                                   PyUnicode_FSConverter, &folder)) {
        return NULL;
    }
    OWNED Value order = from_python(vm->heap, columns);
    if (is_absent(order)) {
        return NULL;
    }
    backlog_finalize(&self->backlog);
    Budget budget = {(size_t)memory, PyBytes_AS_STRING(folder)};
    session_begin_run(&self->object.stack.session, false);
    return none_or_backlog_failure(
        self, backlog_start(&self->backlog, &self->shard, order, is_by_group, budget));
}

EXCLUSIVE_METHOD(shard_put_off) {
    ShardObject *self = shard_with_backlog(vm);
    unsigned origin;
    if (!self || !PyArg_Parse(args, "I", &origin)) {
        return NULL;
    }
    session_begin_run(&self->object.stack.session, false);
    return none_or_backlog_failure(self, backlog_add(&self->backlog, origin));
}

EXCLUSIVE_METHOD(shard_run_backlog) {
    ShardObject *self = shard_with_backlog(vm);
    unsigned long long horizon;
    if (!self || !PyArg_Parse(args, "K", &horizon)) {
        return NULL;
    }
    self->shard.horizon = MIN(self->shard.horizon, horizon);
    return run_shard(self, ACTION_RUN_BACKLOG, 0);
}

EXCLUSIVE_METHOD(shard_give) {
    unsigned long long last;
    return PyArg_Parse(args, "K", &last) ? run_shard(shard_with_backlog(vm), ACTION_GIVE, last)
                                         : NULL;
}

EXCLUSIVE_METHOD(shard_close_backlog) {
    ShardObject *self = (ShardObject *)task_of(vm);
    shard_drop_lane(&self->shard);
    backlog_finalize(&self->backlog);
    Py_RETURN_NONE;
}

PyTypeObject ShardType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Shard",
    .tp_base = &TaskType,
    .tp_basicsize = sizeof(ShardObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = shard_free,
    .tp_methods =
        (PyMethodDef[]){
            {"start_groups", shard_start_method, METH_O, NULL},
            {"carried", shard_carried, METH_NOARGS, NULL},
            {"take", shard_take, METH_VARARGS, NULL},
            {"note_progress", shard_note_progress, METH_O, NULL},
            {"run_rows", shard_run_method, METH_NOARGS, NULL},
            {"end_groups", shard_end_method, METH_NOARGS, NULL},
            {"expect_sorted", shard_expect_sorted, METH_VARARGS, NULL},
            {"exceeds", shard_exceeds_method, METH_O, NULL},
            {"open_backlog", shard_open_backlog, METH_VARARGS, NULL},
            {"put_off", shard_put_off, METH_O, NULL},
            {"run_backlog", shard_run_backlog, METH_O, NULL},
            {"give", shard_give, METH_O, NULL},
            {"close_backlog", shard_close_backlog, METH_NOARGS, NULL},
            {0},
        },
};

// Merging

static bool emitted_from_python(PyObject *pair, Emitted *emitted) {
    PyObject *batch;
    Text positions;
    if (!PyArg_ParseTuple(pair, "O!O&", &BatchType, &batch, text_from_python, &positions)) {
        return false;
    }
    *emitted = (Emitted){batch_of(batch), (const uint64_t *)positions.bytes};
    return positions.size == batch_size(emitted->batch) * sizeof(uint64_t) ||
           PyErr_Format(PyExc_ValueError, "each record needs a position");
}

PyObject *merge_outputs(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *pairs;
    unsigned long long last;
    if (!PyArg_ParseTuple(args, "O!K", &PyTuple_Type, &pairs, &last)) {
        return NULL;
    }
    size_t count = (size_t)PyTuple_GET_SIZE(pairs);
    SCRATCH Emitted *parts = allocate(count, sizeof *parts);
    REFERENCE PyObject *merged = batch_object_new(parts ? batch_new() : NULL);
    for (size_t i = 0; merged && i < count; i++) {
        if (!emitted_from_python(PyTuple_GET_ITEM(pairs, i), &parts[i])) {
            return NULL;
        }
    }
    if (!merged || count == 0) {
        return Py_XNewRef(merged);
    }
    ((SourceObject *)merged)->lenders = Py_NewRef(pairs);
    return merge_emitted(batch_of(merged), parts, count, last) ? Py_NewRef(merged)
                                                               : PyErr_NoMemory();
}
