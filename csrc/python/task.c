#include "python/task.h"

#include "compiler/program.h"
#include "job/parts.h"
#include "shuffle/fields.h"

static void task_free(PyObject *self) {
    TaskObject *object = (TaskObject *)self;
    task_finalize(&object->task);
    release(object->conf);
    session_close(&object->stack.session);
    Py_XDECREF(object->source);
    Py_XDECREF(object->pending);
    Py_TYPE(self)->tp_free(self);
}

EXCLUSIVE_METHOD(task_configure) {
    Value *conf = &task_of(vm)->conf;
    OWNED Value changes = from_python(vm->heap, args);
    if (!is_map(changes)) {
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_TypeError, "not a dict: %R", args);
    }
    bool ok = !is_absent(*conf) || !is_absent(*conf = map_new(vm->heap, changes.map->size));
    FOR_ENTRIES (entry, changes.map) {
        ok = ok && map_put(conf->map, share(entry->key), share(entry->value));
    }
    OWNED Value name = ok ? string_from(vm->heap, ".conf") : ABSENT;
    Variable *variable = is_absent(name) ? NULL : vm_variable(vm, name);
    return none_or_failure(vm, variable && vm_store(vm, variable, share(*conf)));
}

EXCLUSIVE_METHOD(task_follow) {
    long convention = PyLong_AsLong(args);
    if (convention < CONVENTION_PAIRS || convention > CONVENTION_UNCHANGED) {
        return PyErr_Format(PyExc_ValueError, "not a convention: %R", args);
    }
    task_of(vm)->task.convention = (Convention)convention;
    Py_RETURN_NONE;
}

EXCLUSIVE_METHOD(task_write_lines) {
    task_of(vm)->task.feed.write_line = Py_IsTrue(args) ? write_typed_line : write_plain_line;
    Py_RETURN_NONE;
}

EXCLUSIVE_METHOD(task_emit_method) {
    REFERENCE PyObject *output = batch_object_new(batch_new());
    if (!output) {
        return NULL;
    }
    bool ok = task_emit(&task_of(vm)->task, vm, batch_of(output));
    return ok ? Py_NewRef(output) : raise_failure(vm);
}

EXCLUSIVE_METHOD(task_start_method) {
    Task *task = &task_of(vm)->task;
    bool has_script = vm_depth(vm) == 1 && is_macro(vm->top[-1]);
    if (!is_absent(task->script) || has_script == (task->convention == CONVENTION_UNCHANGED)) {
        return PyErr_Format(PyExc_RuntimeError,
                            "a task starts once, from a stack that holds its script");
    }
    return none_or_failure(vm, task_start(task, vm, has_script ? pop(vm) : NULL_VALUE));
}

EXCLUSIVE_METHOD(task_wire_each) {
    PyObject *names;
    int has_row_map, needs_key;
    if (!PyArg_ParseTuple(args, "Opp", &names, &has_row_map, &needs_key)) {
        return NULL;
    }
    OWNED Value columns = from_python(vm->heap, names);
    OWNED Value end = is_absent(columns) ? ABSENT : pop(vm);
    OWNED Value each = is_absent(end) ? ABSENT : pop(vm);
    if (task_of(vm)->task.feed.row && !is_absent(each)) {
        assign(&each, wire_adds(vm->heap, each, &task_of(vm)->task.adds));
        assign(&end, wire_rowless(vm->heap, end));
    }
    RecordVariables variables = {task_of(vm)->task.convention == CONVENTION_PAIRS, columns,
                                 has_row_map};
    TableRows *table = &task_of(vm)->task.table;
    bool takes_rows = is_list(columns) && variables.has_key && !has_row_map &&
                      !vm->settings.observe && !table->block.columns;
    return none_or_failure(
        vm, !is_absent(each) && !is_absent(end) &&
                (!takes_rows || table_rows_start(table, vm, each, columns, needs_key)) &&
                push(vm, wire_each(vm->heap, each, end, variables)));
}

EXCLUSIVE_METHOD(task_add_columns) {
    Task *task = &task_of(vm)->task;
    Value fields = is_absent(task->adds.fields) ? from_python(vm->heap, args) : ABSENT;
    if (is_absent(fields)) {
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_RuntimeError, "it is told only once");
    }
    task->adds = adds_of(fields);
    task->feed.row = &task->adds.row;
    Py_RETURN_NONE;
}

EXCLUSIVE_METHOD(task_wire_reduce) {
    OWNED Value reduce = pop(vm);
    return none_or_failure(vm, !is_absent(reduce) && push(vm, wire_reduce(vm->heap, reduce)));
}

EXCLUSIVE_METHOD(task_require_stateless) {
    OWNED Value macro = pop(vm);
    if (!is_macro(macro)) {
        return PyErr_Format(PyExc_RuntimeError, "the top of the stack is no macro");
    }
    return none_or_failure(vm, require_stateless(vm, macro));
}

bool task_is_ready(TaskObject *object) {
    PyObject *pending = object->pending;
    object->pending = NULL;
    if (pending) {
        raise_exception(pending);
    } else if (is_absent(object->task.loop)) {
        PyErr_SetString(PyExc_RuntimeError, "the task has not started");
    }
    return !PyErr_Occurred();
}

bool task_claim(TaskObject *object, PyObject *source) {
    if (source == object->source) {
        return true;
    }
    if (object->source || !PyObject_TypeCheck(source, &SourceType) ||
        ((SourceObject *)source)->claimed) {
        PyErr_SetString(PyExc_RuntimeError,
                        "a task reads one Source at a time, and a Source is read once");
        return false;
    }
    ((SourceObject *)source)->claimed = true;
    object->source = Py_NewRef(source);
    return true;
}

PyObject *exception_of_outcome(Vm *vm, Outcome outcome, const Record *failed) {
    REFERENCE PyObject *exception = exception_of_failure(vm);
    PyObject *explain = exception ? HOST("from_task") : NULL;
    REFERENCE PyObject *record = !explain ? NULL
                                 : failed ? to_python_list((Value[]){failed->key, failed->value}, 2)
                                          : Py_NewRef(Py_None);
    return record ? PyObject_CallFunction(explain, "OiO", exception,
                                          outcome == OUTCOME_SOURCE_FAILED, record)
                  : NULL;
}

// Runs the source that the task has claimed. False if even its failure cannot be kept for later.
static bool run_source(TaskObject *object, Batch *output, Outcome *outcome) {
    Session *session = &object->stack.session;
    session_begin_run(session, Py_IS_TYPE(object->source, &IteratorSourceType));
    *outcome = task_run(&object->task, ((SourceObject *)object->source)->source, output);
    session_end_run(session);
    return *outcome == OUTCOME_MORE || *outcome == OUTCOME_EXHAUSTED ||
           (object->pending = exception_of_outcome(session->vm, *outcome, object->task.failed));
}

// Returns (batch, whether to call again with the same source).
EXCLUSIVE_METHOD(task_run_method) {
    TaskObject *object = task_of(vm);
    REFERENCE PyObject *output =
        task_is_ready(object) && task_claim(object, args) ? batch_object_new(batch_new()) : NULL;
    Outcome outcome;
    if (!output || !run_source(object, batch_of(output), &outcome)) {
        return NULL;
    }
    if (outcome == OUTCOME_EXHAUSTED) {
        Py_CLEAR(object->source);
    } else if (Py_IS_TYPE(args, &IteratorSourceType)) {
        ((SourceObject *)output)->refiller = Py_NewRef(object);
    }
    return Py_BuildValue("OO", output, outcome == OUTCOME_EXHAUSTED ? Py_False : Py_True);
}

bool task_refill(PyObject *task, Batch *batch) {
    TaskObject *object = (TaskObject *)task;
    batch_clear(batch);
    if (object->pending || !object->source) {
        return true;
    }
    if (!session_enter(&object->stack.session)) {
        return false;
    }
    Outcome outcome;
    bool ok = run_source(object, batch, &outcome);
    session_leave(&object->stack.session);
    return ok;
}

EXCLUSIVE_METHOD(task_finish_method) {
    TaskObject *object = task_of(vm);
    REFERENCE PyObject *output = task_is_ready(object) ? batch_object_new(batch_new()) : NULL;
    if (!output) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = task_finish(&object->task, batch_of(output));
    PyEval_RestoreThread(thread);
    return ok ? Py_NewRef(output) : raise_failure(vm);
}

static PyObject *task_cancel(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    ((Stack *)self)->session.cancelled = true;
    Py_RETURN_NONE;
}

PyTypeObject TaskType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Task",
    .tp_base = &StackType,
    .tp_basicsize = sizeof(TaskObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = task_free,
    .tp_methods =
        (PyMethodDef[]){
            {"configure", task_configure, METH_O, NULL},
            {"follow", task_follow, METH_O, NULL},
            {"write_lines", task_write_lines, METH_O, NULL},
            {"emit", task_emit_method, METH_NOARGS, NULL},
            {"start", task_start_method, METH_NOARGS, NULL},
            {"wire_each", task_wire_each, METH_VARARGS, NULL},
            {"add_columns", task_add_columns, METH_O, NULL},
            {"wire_reduce", task_wire_reduce, METH_NOARGS, NULL},
            {"require_stateless", task_require_stateless, METH_NOARGS, NULL},
            {"run", task_run_method, METH_O, NULL},
            {"finish", task_finish_method, METH_NOARGS, NULL},
            {"cancel", task_cancel, METH_NOARGS, NULL},
            {0},
        },
};
