#include "python/pig.h"

#include "library/pig.h"

static Value import(Heap *heap, PyObject *object, int depth);

static Value import_items(Heap *heap, PyObject *sequence, Type type, int depth) {
    OWNED Value list = list_new_typed(heap, type, (size_t)PySequence_Fast_GET_SIZE(sequence));
    for (Py_ssize_t i = 0; !is_absent(list) && i < PySequence_Fast_GET_SIZE(sequence); i++) {
        REFERENCE PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i));
        if (!list_push(list.list, import(heap, item, depth))) {
            return ABSENT;
        }
    }
    return take(&list);
}

static Value import_map(Heap *heap, PyObject *dict, int depth) {
    OWNED Value map = map_new(heap, (size_t)PyDict_GET_SIZE(dict));
    PyObject *key, *borrowed;
    for (Py_ssize_t at = 0; !is_absent(map) && PyDict_Next(dict, &at, &key, &borrowed);) {
        REFERENCE PyObject *value = Py_NewRef(borrowed);
        Value name = from_python(heap, key);
        if (is_absent(name) || !map_put(map.map, name, import(heap, value, depth))) {
            return ABSENT;
        }
    }
    return take(&map);
}

// Whether Pig has a type for the object and WarpScript has none. -1 on failure.
static int is_only_pigs(PyObject *object) {
    if (PyLong_Check(object)) {
        int overflow;
        PyLong_AsLongLongAndOverflow(object, &overflow);
        return overflow != 0;
    }
    if (PyUnicode_Check(object) || PyFloat_Check(object)) {
        return false;
    }
    PyObject *datetime = PACKAGE_ATTRIBUTE("pig._requests", "datetime");
    return datetime ? PyObject_TypeCheck(object, (PyTypeObject *)datetime) : -1;
}

static Value import(Heap *heap, PyObject *object, int depth) {
    if (depth < MAX_NESTING && (PyTuple_Check(object) || PyList_Check(object))) {
        return import_items(heap, object, PyList_Check(object) ? TYPE_VLIST : TYPE_LIST, depth + 1);
    }
    if (depth < MAX_NESTING && PyDict_Check(object)) {
        return import_map(heap, object, depth + 1);
    }
    int kept = is_only_pigs(object);
    return kept < 0 ? ABSENT
           : kept   ? foreign_new(heap, TYPE_FOREIGN, object)
                    : from_python(heap, object);
}

Value from_pig_field(Heap *heap, PyObject *field) {
    Value value = import(heap, field, 0);
    if (is_absent(value) && !PyErr_Occurred()) {
        PyErr_NoMemory();
    }
    return value;
}

// For what to_pig has made, which is a tree of bounded depth.
static PyObject *export(Value value);

static PyObject *export_items(Value list) {
    Py_ssize_t size = list.list->size;
    REFERENCE PyObject *items = is_bag(list) ? PyList_New(size) : PyTuple_New(size);
    for (Py_ssize_t i = 0; items && i < size; i++) {
        if (!(PySequence_Fast_ITEMS(items)[i] = export(list.list->items[i]))) {
            return NULL;
        }
    }
    return Py_XNewRef(items);
}

static PyObject *export_map(const Map *map) {
    REFERENCE PyObject *dict = PyDict_New();
    FOR_ENTRIES (entry, map) {
        REFERENCE PyObject *key = dict ? to_python(entry->key) : NULL;
        REFERENCE PyObject *value = key ? export(entry->value) : NULL;
        if (!value || PyDict_SetItem(dict, key, value) < 0) {
            return NULL;
        }
    }
    return Py_XNewRef(dict);
}

static PyObject *export(Value value) {
    return is_list(value)  ? export_items(value)
           : is_map(value) ? export_map(value.map)
                           : to_python(value);
}

PyObject *to_pig_tuple(Vm *vm) {
    Py_ssize_t size = (Py_ssize_t)vm_depth(vm);
    REFERENCE PyObject *tuple = PyTuple_New(size);
    for (Py_ssize_t i = 0; tuple && i < size; i++) {
        OWNED Value field = to_pig(vm, vm->top[-1 - i]);
        if (is_absent(field) || !(PySequence_Fast_ITEMS(tuple)[i] = export(field))) {
            return NULL;
        }
    }
    return Py_XNewRef(tuple);
}
