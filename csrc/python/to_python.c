#include "python/binding.h"

#include "series/series.h"
#include "value/decimal.h"
#include "value/matrix.h"

typedef struct Converter {
    PyObject *converted; // by address, the containers that are held more than once; made on demand
    int depth;
} Converter;

static PyObject *convert(Converter *converter, Value value);

static PyObject *string_to_python(Value string) {
    Py_ssize_t size = (Py_ssize_t)size_of(string);
    if (!is_ascii(string)) {
        return PyUnicode_DecodeUTF8(string.bytes, size, "surrogatepass");
    }
    PyObject *text = PyUnicode_New(size, 127);
    if (text) {
        memcpy(PyUnicode_1BYTE_DATA(text), string.bytes, (size_t)size);
    }
    return text;
}

static PyObject *instance_of(PyObject *class, PyObject *argument) {
    return class ? PyObject_CallFunctionObjArgs(class, argument, NULL) : NULL;
}

// Takes `object` and returns it, noted so that the container's other holders get the same one.
static PyObject *remember(Converter *converter, Value container, PyObject *object) {
    if (!object || header_of(container.object)->references == 1) {
        return object;
    }
    REFERENCE PyObject *address = PyLong_FromVoidPtr(container.object);
    if (!address || (!converter->converted && !(converter->converted = PyDict_New())) ||
        PyDict_SetItem(converter->converted, address, object) < 0) {
        Py_CLEAR(object);
    }
    return object;
}

static PyObject *list_to_python(Converter *converter, Value list) {
    bool plain = type_of(list) == TYPE_LIST;
    REFERENCE PyObject *items =
        remember(converter, list, plain ? PyList_New(0) : instance_of(HOST("VList"), NULL));
    for (size_t i = 0; items && i < list.list->size; i++) {
        REFERENCE PyObject *item = convert(converter, list.list->items[i]);
        if (!item || PyList_Append(items, item) < 0) {
            return NULL;
        }
    }
    return Py_XNewRef(items);
}

// Whether a dict or set would hold every key, apart from the others. -1 on failure.
static int python_can_hold(const Map *map) {
    TypeSet types = 0;
    FOR_ENTRIES (entry, map) {
        types |= TYPE_BIT(type_of(entry->key));
    }
    if (types &
        (TYPE_BIT(TYPE_LIST) | TYPE_BIT(TYPE_VLIST) | TYPE_BIT(TYPE_MAP) | TYPE_BIT(TYPE_SET))) {
        return false;
    }
    TypeSet distinct =
        TYPE_BIT(TYPE_NULL) | TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_STRING) | TYPE_BIT(TYPE_BYTES);
    if ((types & ~distinct) == 0) {
        return true;
    }
    REFERENCE PyObject *keys = PySet_New(NULL);
    FOR_ENTRIES (entry, map) {
        REFERENCE PyObject *key = keys ? to_python(entry->key) : NULL;
        if (!key || PySet_Add(keys, key) < 0) {
            return key && PyErr_ExceptionMatches(PyExc_TypeError) ? (PyErr_Clear(), false) : -1;
        }
    }
    return PySet_GET_SIZE(keys) == map->size;
}

static bool add_entry(Converter *converter, PyObject *target, const Entry *entry, bool with_value) {
    REFERENCE PyObject *key = convert(converter, entry->key);
    if (!key || !with_value) {
        return key &&
               (PyList_Check(target) ? PyList_Append(target, key) : PySet_Add(target, key)) == 0;
    }
    REFERENCE PyObject *value = convert(converter, entry->value);
    if (!value || PyDict_Check(target)) {
        return value && PyDict_SetItem(target, key, value) == 0;
    }
    REFERENCE PyObject *pair = PyTuple_Pack(2, key, value);
    return pair && PyList_Append(target, pair) == 0;
}

static PyObject *map_to_python(Converter *converter, Value map) {
    int native = python_can_hold(map.map);
    REFERENCE PyObject *target = native < 0    ? NULL
                                 : !native     ? PyList_New(0)
                                 : is_map(map) ? PyDict_New()
                                               : PySet_New(NULL);
    if (!target) {
        return NULL;
    }
    REFERENCE PyObject *result = remember(
        converter, map,
        native ? Py_NewRef(target)
               : instance_of(is_map(map) ? HOST("ReadOnlyMap") : HOST("ReadOnlySet"), target));
    FOR_ENTRIES (entry, map.map) {
        if (!result || !add_entry(converter, target, entry, is_map(map))) {
            return NULL;
        }
    }
    return Py_XNewRef(result);
}

static PyObject *collection_to_python(Converter *converter, Value value) {
    if (converter->converted) {
        REFERENCE PyObject *address = PyLong_FromVoidPtr(value.object);
        PyObject *earlier = address ? PyDict_GetItem(converter->converted, address) : NULL;
        if (!address || earlier) {
            return Py_XNewRef(earlier);
        }
    }
    if (converter->depth == MAX_NESTING) {
        return raise_copy_failure(&(Heap){.too_deep = true});
    }
    converter->depth++;
    PyObject *object =
        is_list(value) ? list_to_python(converter, value) : map_to_python(converter, value);
    converter->depth--;
    return object;
}

static PyObject *decimal_to_python(ShortDecimal number) {
    DecimalText digits = short_decimal_text(number);
    REFERENCE PyObject *text = string_to_python(string_view(digits.bytes, digits.size, true));
    return text ? instance_of(HOST("Decimal"), text) : NULL;
}

static PyObject *matrix_to_python(Value value) {
    const SmallMatrix *matrix = value.object;
    PyObject *make = HOST("array_of");
    return make ? PyObject_CallFunction(make, "y#nn", matrix->cells,
                                        cell_count(matrix) * sizeof(double), matrix->rows,
                                        type_of(value) == TYPE_VECTOR ? 0 : matrix->columns)
                : NULL;
}

static PyObject *convert(Converter *converter, Value value) {
    switch (type_of(value)) {
    case TYPE_ABSENT:
    case TYPE_NULL:
        Py_RETURN_NONE;
    case TYPE_BOOLEAN:
        return PyBool_FromLong(value.integer);
    case TYPE_LONG:
        return PyLong_FromLongLong(value.integer);
    case TYPE_DOUBLE:
        return PyFloat_FromDouble(value.real);
    case TYPE_STRING:
        return string_to_python(value);
    case TYPE_BYTES:
        return PyBytes_FromStringAndSize(value.bytes, (Py_ssize_t)size_of(value));
    case TYPE_LIST:
    case TYPE_VLIST:
    case TYPE_MAP:
    case TYPE_SET:
        return collection_to_python(converter, value);
    case TYPE_GTS:
        return handle_new((PyTypeObject *)HOST("GTS"), value);
    case TYPE_ENCODER:
        return handle_new((PyTypeObject *)HOST("Encoder"), value);
    default:
        if (small_matrix_in(value)) {
            return matrix_to_python(value);
        }
        if (short_decimal_in(value)) {
            return decimal_to_python(*short_decimal_in(value));
        }
        return foreign_object(value) ? Py_NewRef(foreign_object(value))
                                     : handle_new(&HandleType, value);
    }
}

PyObject *to_python(Value value) {
    if (is_string(value)) {
        return string_to_python(value);
    }
    Converter converter = {0};
    PyObject *object = convert(&converter, value);
    Py_XDECREF(converter.converted);
    return object;
}

PyObject *to_python_list(const Value *values, size_t count) {
    Converter converter = {0};
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = convert(&converter, values[i]);
        if (item) {
            PyList_SET_ITEM(list, (Py_ssize_t)i, item);
        } else {
            Py_CLEAR(list);
        }
    }
    Py_XDECREF(converter.converted);
    return list;
}
