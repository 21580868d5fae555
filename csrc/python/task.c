// A stack that also runs a script over records.
#include "python/source.h"

#include "compiler/program.h"
#include "compiler/tokens.h"
#include "job/task.h"

typedef struct TaskObject {
    Stack stack;
    PyObject *source;  // the one being read, of which the task may hold views
    PyObject *pending; // an exception to raise once the records before it have gone out
    Value conf;        // what $.conf was when the script was read, as `!$.conf` may have bound it
    Task task;
} TaskObject;

static void task_free(PyObject *self) {
    TaskObject *object = (TaskObject *)self;
    task_finalize(&object->task);
    release(object->conf);
    session_close(&object->stack.session);
    Py_XDECREF(object->source);
    Py_XDECREF(object->pending);
    Py_TYPE(self)->tp_free(self);
}

static TaskObject *task_of(const Vm *vm) {
    return (TaskObject *)((char *)vm->settings.host_state - offsetof(TaskObject, stack.session));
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
    if (convention < CONVENTION_PAIRS || convention > CONVENTION_CALLS) {
        return PyErr_Format(PyExc_ValueError, "not a convention: %R", args);
    }
    task_of(vm)->task.convention = (Convention)convention;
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
    if (!is_absent(task->script) || vm_depth(vm) != 1 || !is_macro(vm->top[-1])) {
        return PyErr_Format(PyExc_RuntimeError,
                            "a task starts once, from a stack that holds one macro");
    }
    return none_or_failure(vm, task_start(task, vm, pop(vm)));
}

EXCLUSIVE_METHOD(task_is_stateless) {
    OWNED Value macro = vm_depth(vm) > 0 ? pop(vm) : ABSENT;
    return PyBool_FromLong(is_macro(macro) && macro_is_stateless(vm, macro));
}

// Returns the (kind, value, offset) of each token of some code, which it does not run.
EXCLUSIVE_METHOD(task_tokens) {
    static const char *const kinds[] = {[TOKEN_LITERAL] = "literal",   [TOKEN_OPEN_MACRO] = "<%",
                                        [TOKEN_CLOSE_MACRO] = "%>",    [TOKEN_LOAD] = "$",
                                        [TOKEN_LOAD_EARLY] = "!$",     [TOKEN_RUN] = "@",
                                        [TOKEN_FUNCTION] = "function", [TOKEN_FAILED] = "error"};
    OWNED Value source = source_from_python(vm, args);
    REFERENCE PyObject *list = is_absent(source) ? NULL : PyList_New(0);
    if (!list) {
        return NULL;
    }
    Value text = source.list->items[1];
    Tokens tokens = {vm, text.bytes, text.bytes + size_of(text), text.bytes, text.bytes};
    for (TokenKind kind = TOKEN_END; kind != TOKEN_FAILED;) {
        OWNED Value value = ABSENT;
        kind = tokens_next(&tokens, &value);
        Py_ssize_t offset = tokens.start - tokens.text;
        if (kind == TOKEN_END) {
            break;
        }
        if (kind == TOKEN_FAILED) {
            vm_note_place(vm, source, (size_t)offset);
            if (vm->failure.signal < SIGNAL_ERROR) { // which is no fault of the code's
                return raise_failure(vm);
            }
        }
        PyObject *detail = kind == TOKEN_FAILED ? exception_of_failure(vm) : to_python(value);
        REFERENCE PyObject *token = Py_BuildValue("sNn", kinds[kind], detail, offset);
        if (!token || PyList_Append(list, token) < 0) {
            return NULL;
        }
    }
    return Py_NewRef(list);
}

// Raises the pending exception, or one for a task that has not started.
static bool is_ready(TaskObject *object) {
    PyObject *pending = object->pending;
    object->pending = NULL;
    if (pending) {
        raise_exception(pending);
    } else if (is_absent(object->task.loop)) {
        PyErr_SetString(PyExc_RuntimeError, "the task has not started");
    }
    return !PyErr_Occurred();
}

static bool claim(TaskObject *object, PyObject *source) {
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

static PyObject *exception_of_outcome(const Task *task, Outcome outcome) {
    REFERENCE PyObject *exception = exception_of_failure(task->vm);
    PyObject *explain = exception ? PACKAGE_ATTRIBUTE("errors", "from_task") : NULL;
    REFERENCE PyObject *record =
        !explain       ? NULL
        : task->failed ? to_python_list((Value[]){task->failed->key, task->failed->value}, 2)
                       : Py_NewRef(Py_None);
    return record ? PyObject_CallFunction(explain, "OiO", exception,
                                          outcome == OUTCOME_SOURCE_FAILED, record)
                  : NULL;
}

// Returns (batch, whether to call again with the same source).
EXCLUSIVE_METHOD(task_run_method) {
    TaskObject *object = task_of(vm);
    REFERENCE PyObject *output =
        is_ready(object) && claim(object, args) ? batch_object_new(batch_new()) : NULL;
    if (!output) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    Outcome outcome = task_run(&object->task, ((SourceObject *)args)->source, batch_of(output));
    PyEval_RestoreThread(thread);
    if (outcome == OUTCOME_EXHAUSTED) {
        Py_CLEAR(object->source);
    } else if (outcome != OUTCOME_MORE &&
               !(object->pending = exception_of_outcome(&object->task, outcome))) {
        return NULL;
    }
    return Py_BuildValue("OO", output, outcome == OUTCOME_EXHAUSTED ? Py_False : Py_True);
}

EXCLUSIVE_METHOD(task_finish_method) {
    TaskObject *object = task_of(vm);
    REFERENCE PyObject *output = is_ready(object) ? batch_object_new(batch_new()) : NULL;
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
            {"tokens", task_tokens, METH_VARARGS, NULL},
            {"follow", task_follow, METH_O, NULL},
            {"emit", task_emit_method, METH_NOARGS, NULL},
            {"start", task_start_method, METH_NOARGS, NULL},
            {"is_stateless", task_is_stateless, METH_NOARGS, NULL},
            {"run", task_run_method, METH_O, NULL},
            {"finish", task_finish_method, METH_NOARGS, NULL},
            {"cancel", task_cancel, METH_NOARGS, NULL},
            {0},
        },
};
