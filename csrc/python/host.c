// Python as the core's host: its services, its signals, and failures crossing either way.
#include "python/binding.h"

#include "library/interpreter/server.h"
#include "trace/trace.h"

enum { SIGNAL_CHECK_NANOSECONDS = 20000000 }; // taking the GIL may mean waiting 5 ms for it

PyObject *host_find(const char *name) {
    static PyObject *table;
    REFERENCE PyObject *module = table ? NULL : PyImport_ImportModule("warpscript_if._host");
    table = module ? PyObject_GetAttrString(module, "TABLE") : table;
    return table ? PyMapping_GetItemString(table, name) : NULL;
}

PyObject *take_exception(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) {
        PyException_SetTraceback(exception, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

static bool interrupt(Vm *vm) {
    REFERENCE PyObject *exception = take_exception();
    vm_raise(vm, SIGNAL_INTERRUPT);
    vm->failure.cause = foreign_new(vm->heap, TYPE_FOREIGN, exception);
    return false;
}

bool fail_with_exception(Vm *vm) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return interrupt(vm);
    }
    REFERENCE PyObject *exception = take_exception();
    PyObject *describe = HOST("describe");
    REFERENCE PyObject *text = describe ? PyObject_CallOneArg(describe, exception) : NULL;
    Value message = text ? from_python(vm->heap, text) : ABSENT;
    if (is_absent(message)) {
        return interrupt(vm);
    }
    vm_raise(vm, SIGNAL_ERROR);
    vm->failure.message = message;
    vm->failure.cause = foreign_new(vm->heap, TYPE_FOREIGN, exception);
    return false;
}

PyObject *exception_of_failure(Vm *vm) {
    static const char *const kinds[] = {"memory", "interrupt", "error",  "unknown function",
                                        "BREAK",  "CONTINUE",  "RETURN", "STOP"};
    const Failure *failure = &vm->failure;
    OWNED_BUFFER Buffer text = {0};
    if (is_list(failure->top)) {
        describe_levels(&text, failure->top.list->items, failure->top.list->size);
    }
    OWNED Value top = text.failed ? ABSENT : string_decode(vm->heap, text.bytes, text.size);
    Value fields[] = {failure->message, failure->function, failure->found,  top,
                      failure->places,  failure->cause,    failure->subject};
    const char *kind = kinds[failure->signal], *code = failure->code;
    REFERENCE PyObject *details = to_python_list(fields, COUNT_OF(fields));
    failure_clear(&vm->failure);
    PyObject *build = details ? HOST("from_failure") : NULL;
    return build ? PyObject_CallFunction(build, "szO", kind, code, details) : NULL;
}

PyObject *raise_exception(PyObject *exception) {
    if (exception) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_DECREF(exception);
    }
    return NULL;
}

PyObject *raise_failure(Vm *vm) { return raise_exception(exception_of_failure(vm)); }

PyObject *call_with_values(const Vm *vm, PyObject *callable, bool with_environment,
                           const Value *args, size_t count) {
    const Session *session = vm->settings.host_state;
    REFERENCE PyObject *list = callable ? to_python_list(args, count) : NULL;
    if (!list || (with_environment && PyList_Insert(list, 0, session->environment) < 0)) {
        return NULL;
    }
    return PyObject_Vectorcall(callable, PySequence_Fast_ITEMS(list), (size_t)PyList_GET_SIZE(list),
                               NULL);
}

static bool call_service_with_gil(Vm *vm, const char *service, const Value *args, size_t count,
                                  Value *result) {
    REFERENCE PyObject *callable = host_find(service);
    REFERENCE PyObject *answer = call_with_values(vm, callable, true, args, count);
    *result = answer ? from_python(vm->heap, answer) : ABSENT;
    return !is_absent(*result) || fail_with_exception(vm);
}

static bool call_service(Vm *vm, const char *service, const Value *args, size_t count,
                         Value *result) {
    PyGILState_STATE gil = PyGILState_Ensure();
    bool ok = call_service_with_gil(vm, service, args, count, result);
    PyGILState_Release(gil);
    return ok;
}

static bool check_signals(Session *session) {
    if (PyErr_CheckSignals() < 0) {
        return false;
    }
    PyObject *ask = HOST("is_main_thread");
    REFERENCE PyObject *is_main = ask ? PyObject_CallNoArgs(ask) : NULL;
    session->non_main_thread = is_main == Py_False ? PyThread_get_thread_ident() : 0;
    return is_main;
}

static void release_gil_if_long(Session *session, int64_t now) {
    enum { LONG_NANOSECONDS = 200000 };
    if (session->first_poll_time == 0) {
        session->first_poll_time = now;
    } else if (now - session->first_poll_time > LONG_NANOSECONDS) {
        session->keeps_gil = false;
        session->released = PyEval_SaveThread();
    }
}

static bool poll_python(Vm *vm) {
    Session *session = vm->settings.host_state;
    if (session->cancelled) {
        return vm_raise(vm, SIGNAL_INTERRUPT);
    }
    if (session->keeps_gil) {
        release_gil_if_long(session, vm->last_poll_time);
    }
    if (session->last_signal_check == 0) {
        session->last_signal_check = vm->last_poll_time;
    }
    if (session->non_main_thread == PyThread_get_thread_ident() ||
        vm->last_poll_time - session->last_signal_check < SIGNAL_CHECK_NANOSECONDS) {
        return true;
    }
    session->last_signal_check = vm->last_poll_time;
    PyGILState_STATE gil = PyGILState_Ensure();
    bool ok = check_signals(session) || interrupt(vm);
    PyGILState_Release(gil);
    return ok;
}

static const Host python_host = {.call = call_service, .poll = poll_python};

bool session_open(Session *session, PyObject *environment) {
    REFERENCE PyObject *values = PyObject_GetAttrString(environment, "settings");
    long long ticks_per_second;
    int strict, absent_labels, as_server;
    unsigned hot;
    PyObject *observer;
    if (!values || !PyArg_ParseTuple(values, "LpIOpp", &ticks_per_second, &strict, &hot, &observer,
                                     &absent_labels, &as_server)) {
        return false;
    }
    Settings settings = {&python_host, session, ticks_per_second, strict,
                         hot,          NULL,    absent_labels,    false};
    if (!observer_attach(&session->observer, observer, &settings)) {
        return false;
    }
    session->environment = Py_NewRef(environment);
    session->vm = vm_new(settings);
    if (!session->vm) {
        return PyErr_NoMemory();
    }
    return !as_server || vm_act_as_server(session->vm) || raise_failure(session->vm);
}

void session_close(Session *session) {
    Vm *vm = session->vm;
    session->vm = NULL;
    if (vm) {
        vm_free(vm);
    }
    Py_CLEAR(session->observer.callable);
    Py_CLEAR(session->environment);
}

bool session_enter(Session *session) {
    if (session->busy || !session->vm) {
        PyErr_SetString(PyExc_RuntimeError,
                        session->vm ? "this interpreter is already running: use one for each thread"
                                    : "this interpreter is not open");
        return false;
    }
    session->busy = true;
    return true;
}

void session_leave(Session *session) {
    traces_release_values(session->vm);
    session->busy = false;
}

// ISA-L's CRC-32 leaves the upper halves of the vector registers in use. Until they are cleared,
// each SSE instruction on that thread waits on them, and CSV takes 1.7 times as long to parse.
static void clear_wide_registers(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) {
        __asm__ volatile("vzeroupper");
    }
#endif
}

void session_begin_run(Session *session, bool keeps_gil) {
    clear_wide_registers();
    session->keeps_gil = keeps_gil;
    session->first_poll_time = 0;
    if (!keeps_gil) {
        session->released = PyEval_SaveThread();
    }
}

void session_end_run(Session *session) {
    if (!session->keeps_gil) {
        PyEval_RestoreThread(session->released);
    }
    session->keeps_gil = false;
}

bool session_call(Session *session, Value macro) {
    session_begin_run(session, true);
    bool ok = vm_call(session->vm, macro);
    session_end_run(session);
    return ok || vm_catch_stop(session->vm);
}
