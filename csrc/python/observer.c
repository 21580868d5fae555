// Tells an Observer of environment.py about the statements that run: all of them for a trace, and
// for a profile the one that is running as each interval ends.
#include "python/binding.h"

#include "time/clock.h"

static PyObject *variables_to_python(const Vm *vm) {
    REFERENCE PyObject *variables = PyDict_New();
    size_t position = 0;
    for (const Variable *variable; variables && (variable = vm_next_variable(vm, &position));) {
        if (is_absent(variable->value)) {
            continue;
        }
        REFERENCE PyObject *name = to_python(variable->name);
        REFERENCE PyObject *value = name ? to_python(variable->value) : NULL;
        if (!value || PyDict_SetItem(variables, name, value) < 0) {
            return NULL;
        }
    }
    return Py_XNewRef(variables);
}

static bool report(const Vm *vm, const Observer *observer, Value source, size_t offset, bool ok) {
    REFERENCE PyObject *keep =
        PyObject_CallFunction(observer->callable, "NnNL", to_python(source), (Py_ssize_t)offset,
                              PyBool_FromLong(ok), (long long)observer->unreported);
    if (!keep || keep == Py_None) {
        return keep;
    }
    REFERENCE PyObject *levels = to_python_list(vm->base, vm_depth(vm));
    REFERENCE PyObject *variables = levels ? variables_to_python(vm) : NULL;
    REFERENCE PyObject *result =
        variables ? PyObject_CallFunctionObjArgs(keep, levels, variables, NULL) : NULL;
    return result;
}

static bool observe(Vm *vm, Value source, size_t offset, bool ok) {
    Observer *observer = &((Session *)vm->settings.host_state)->observer;
    if (*observer->is_paused) {
        return true;
    }
    int64_t now = clock_steady();
    observer->unreported += MAX(now - observer->last_reading - observer->cost_of_reading, 0);
    observer->last_reading = now;
    bool is_fatal = !ok && vm->failure.signal < SIGNAL_ERROR;
    if (is_fatal || observer->unreported < observer->interval) {
        return true;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    bool reported = report(vm, observer, source, offset, ok) || fail_with_exception(vm);
    PyGILState_Release(gil);
    observer->unreported = 0;
    observer->last_reading = clock_steady();
    return reported;
}

// It is more than most statements take, so it would swamp their times.
static int64_t cost_of_reading_the_clock(void) {
    enum { TRIALS = 100 };
    int64_t least = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t start = clock_steady(), cost = clock_steady() - start;
        least = MIN(least, cost);
    }
    return least;
}

bool observer_attach(Observer *observer, PyObject *callable, Settings *settings) {
    if (callable == Py_None) {
        return true;
    }
    REFERENCE PyObject *interval = PyObject_GetAttrString(callable, "interval");
    if (!interval || !PyArg_Parse(interval, "L", &observer->interval)) {
        return false;
    }
    REFERENCE PyObject *is_paused = PyObject_GetAttrString(callable, "is_paused");
    PyObject *bytes;
    if (!is_paused || !PyArg_Parse(is_paused, "Y", &bytes)) {
        return false;
    }
    observer->is_paused = PyByteArray_AS_STRING(bytes);
    observer->callable = Py_NewRef(callable);
    observer->cost_of_reading = cost_of_reading_the_clock();
    observer->last_reading = clock_steady();
    settings->hot = 0;
    settings->observe = observe;
    return true;
}
