// Functions written in Python, and the list of all functions.
#include "python/binding.h"

static bool push_results(Vm *vm, PyObject *answer, size_t count) {
    OWNED Value results = count > 0 ? from_python(vm->heap, answer) : NULL_VALUE;
    if (is_absent(results)) {
        return fail_with_exception(vm);
    }
    if (count <= 1) {
        return count == 0 || push(vm, take(&results));
    }
    if (!is_list(results) || results.list->size != count) {
        return fail(vm, "must return %zu values", count);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = push(vm, share(results.list->items[i]));
    }
    return ok;
}

FUNCTION_BODY(call_python) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *callable = PyTuple_GET_ITEM(form->data, 3);
    bool with_environment = PyTuple_GET_ITEM(form->data, 4) == Py_True;
    PyObject *answer = call_with_values(vm, callable, with_environment, args, form->arity);
    bool ok = answer ? push_results(vm, answer, form->results) : fail_with_exception(vm);
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return ok;
}

PyObject *declare_function(MAYBE_UNUSED PyObject *module, PyObject *args) {
    Form form = {.body = call_python, .data = args, .reach = REACH_STATE};
    PyObject *callable, *with_environment;
    int replace;
    if (!PyArg_ParseTuple(args, "sssOO!p", &form.names, &form.signature, &form.help, &callable,
                          &PyBool_Type, &with_environment, &replace)) {
        return NULL;
    }
    Py_INCREF(args); // for good: compiled code anywhere may refer to the form, its strings and its
                     // callable
    if (!function_declare(&form, replace)) {
        return PyErr_Format(PyExc_ValueError, "cannot declare %s as '%s'", form.names,
                            form.signature);
    }
    Py_RETURN_NONE;
}

PyObject *list_functions(MAYBE_UNUSED PyObject *module, MAYBE_UNUSED PyObject *unused) {
    REFERENCE PyObject *list = PyList_New(0);
    for (const Function *function = NULL; list && (function = function_next(function));) {
        for (const Form *form = function->forms; form; form = form->next) {
            REFERENCE PyObject *row =
                Py_BuildValue("sss", function->name, form->signature, form->help);
            if (!row || (form->arity == form->declared_arity && PyList_Append(list, row) < 0)) {
                return NULL;
            }
        }
    }
    return Py_XNewRef(list);
}
