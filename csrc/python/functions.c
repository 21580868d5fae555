// Functions written in Python, and the list of all functions.
#include "python/binding.h"

#include "library/library.h"
#include "library/numbers/shortcuts.h"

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
    return push_items(vm, results.list);
}

typedef struct PythonBody {
    PyObject *callable;
    int with_environment;
    const Shortcut *shortcut; // or NULL
} PythonBody;

FUNCTION_BODY(call_python) {
    const PythonBody *body = form->data;
    const Shortcut *shortcut = body->shortcut;
    Value result = shortcut ? shortcut->body(vm->heap, args, shortcut->variant) : ABSENT;
    if (!is_absent(result)) {
        return push(vm, result);
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer =
        call_with_values(vm, body->callable, body->with_environment, args, form->arity);
    bool ok = answer ? push_results(vm, answer, form->results) : fail_with_exception(vm);
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return ok;
}

static const Shortcut *shortcut_named(const char *name) {
    const Shortcut *const families[] = {DECIMAL_SHORTCUTS, MATRIX_SHORTCUTS};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const Shortcut *shortcut = families[i]; shortcut->name; shortcut++) {
            if (strcmp(shortcut->name, name) == 0) {
                return shortcut;
            }
        }
    }
    return NULL;
}

PyObject *declare_function(MAYBE_UNUSED PyObject *module, PyObject *args) {
    Form form = {.body = call_python};
    PythonBody body;
    const char *shortcut = NULL;
    int replace;
    if (!PyArg_ParseTuple(args, "sssOpp|z", &form.names, &form.signature, &form.help,
                          &body.callable, &body.with_environment, &replace, &shortcut)) {
        return NULL;
    }
    body.shortcut = shortcut ? shortcut_named(shortcut) : NULL;
    // A user's function may do anything.
    form.reach = replace ? REACH_STATE : shortcut ? REACH_ARGUMENTS : REACH_HOST;
    // For good: compiled code anywhere may refer to the form, its strings and its callable.
    PythonBody *kept = malloc(sizeof *kept);
    if (!kept) {
        return PyErr_NoMemory();
    }
    *kept = body;
    form.data = kept;
    Py_INCREF(args);
    if ((shortcut && !body.shortcut) || !function_declare(&form, replace)) {
        return PyErr_Format(PyExc_ValueError, "cannot declare %s as '%s'", form.names,
                            form.signature);
    }
    Py_RETURN_NONE;
}

static PyObject *names_of_types(TypeSet types) {
    REFERENCE PyObject *names = PyList_New(0);
    for (Type type = TYPE_NULL; names && type < TYPE_COUNT; type++) {
        REFERENCE PyObject *name = PyUnicode_FromString(type_name(type));
        if (!name || ((types & TYPE_BIT(type)) && PyList_Append(names, name) < 0)) {
            return NULL;
        }
    }
    return Py_XNewRef(names);
}

static PyObject *form_to_python(const Form *form) {
    REFERENCE PyObject *arguments = PyList_New(0);
    for (size_t i = 0; arguments && i < form->arity; i++) {
        REFERENCE PyObject *names = names_of_types(form->types[i]);
        if (!names || PyList_Append(arguments, names) < 0) {
            return NULL;
        }
    }
    return arguments ? Py_BuildValue("sOnsO", form->signature, arguments, form->results,
                                     form->effects ? form->effects : "",
                                     form->reach == REACH_STACK ? Py_True : Py_False)
                     : NULL;
}

PyObject *list_forms(MAYBE_UNUSED PyObject *module, PyObject *name) {
    REFERENCE PyObject *bytes = PyUnicode_AsEncodedString(name, "utf-8", "surrogatepass");
    REFERENCE PyObject *list = bytes ? PyList_New(0) : NULL;
    const Function *function =
        list ? function_find(PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes)) : NULL;
    for (const Form *form = function ? function->forms : NULL; form; form = form->next) {
        REFERENCE PyObject *row = form_to_python(form);
        if (!row || PyList_Append(list, row) < 0) {
            return NULL;
        }
    }
    return Py_XNewRef(list);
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
