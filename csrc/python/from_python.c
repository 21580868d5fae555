#include "python/binding.h"

#include "value/decimal.h"
#include "value/matrix.h"

static Value convert(Heap *heap, PyObject *object, int depth);

static Value refuse(const char *message) {
    PyObject *class = HOST("ConversionError");
    if (class) {
        PyErr_SetString(class, message);
    }
    return ABSENT;
}

static Value long_from_python(PyObject *number) {
    int overflow;
    int64_t integer = PyLong_AsLongLongAndOverflow(number, &overflow);
    return overflow ? refuse("a LONG has 64 bits, and this int needs more") : long_value(integer);
}

static Value string_from_python(Heap *heap, PyObject *text) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(text);
    if (PyUnicode_IS_ASCII(text) && length <= MAX_STRING_SIZE) {
        return view_copy(heap, string_view(PyUnicode_DATA(text), (size_t)length, true));
    }
    // Not PyUnicode_AsUTF8, which refuses a lone surrogate and leaves a copy attached to the
    // string.
    OWNED_BUFFER Buffer bytes = {0};
    for (Py_ssize_t i = 0; i < length; i++) {
        buffer_add_code_point(&bytes, PyUnicode_READ_CHAR(text, i));
    }
    return buffer_string(heap, &bytes);
}

Value list_from_python(Heap *heap, PyObject *sequence, Type type, FromPython *convert_part,
                       int depth) {
    OWNED Value list = list_new_typed(heap, type, (size_t)PySequence_Fast_GET_SIZE(sequence));
    for (Py_ssize_t i = 0; !is_absent(list) && i < PySequence_Fast_GET_SIZE(sequence); i++) {
        REFERENCE PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i));
        if (!list_push(list.list, convert_part(heap, item, depth))) {
            return ABSENT;
        }
    }
    return take(&list);
}

Value map_from_python(Heap *heap, PyObject *dict, FromPython *convert_part, int depth) {
    OWNED Value map = map_new(heap, (size_t)PyDict_GET_SIZE(dict));
    PyObject *borrowed_key, *borrowed_value;
    for (Py_ssize_t at = 0;
         !is_absent(map) && PyDict_Next(dict, &at, &borrowed_key, &borrowed_value);) {
        REFERENCE PyObject *key = Py_NewRef(borrowed_key);
        REFERENCE PyObject *value = Py_NewRef(borrowed_value);
        Value converted = convert_part(heap, key, depth);
        if (is_absent(converted) ||
            !map_put(map.map, converted, convert_part(heap, value, depth))) {
            return ABSENT;
        }
    }
    return take(&map);
}

// Python's Decimal, once the host has vetted one, and so declared their functions.
static PyTypeObject *decimal_class;

// NULL if it is not a short decimal.
static Value short_decimal_from_python(Heap *heap, PyObject *decimal) {
    REFERENCE PyObject *digits = PyObject_Str(decimal);
    Py_ssize_t size;
    const char *bytes = digits ? PyUnicode_AsUTF8AndSize(digits, &size) : NULL;
    ShortDecimal number;
    return !bytes ? ABSENT
           : parse_short_decimal((Text){bytes, (size_t)size}, &number)
               ? short_decimal_new(heap, number)
               : NULL_VALUE;
}

// An array of doubles, row by row.
static Value matrix_from_python(Heap *heap, Type type, PyObject *array) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_ND) < 0) {
        return ABSENT;
    }
    size_t rows = (size_t)view.shape[0], columns = view.ndim > 1 ? (size_t)view.shape[1] : 1;
    Value matrix = is_small_side(rows) && is_small_side(columns)
                       ? small_matrix_new(heap, type, rows, columns, view.buf)
                       : foreign_new(heap, type, array);
    PyBuffer_Release(&view);
    return matrix;
}

// Python sorts out the rarer types, and answers with a type's name, or None, and what to convert.
static Value other_from_python(Heap *heap, PyObject *object, int depth) {
    PyObject *classify = HOST("classify"), *content;
    REFERENCE PyObject *answer = classify ? PyObject_CallOneArg(classify, object) : NULL;
    const char *name;
    if (!answer || !PyArg_ParseTuple(answer, "zO", &name, &content)) {
        return ABSENT;
    }
    Type type = TYPE_ABSENT;
    while (name && type + 1 < TYPE_COUNT && strcmp(type_name(type), name) != 0) {
        type++;
    }
    if (type == TYPE_ABSENT || type == TYPE_VLIST) {
        return type == TYPE_VLIST ? list_from_python(heap, content, type, convert, depth)
                                  : convert(heap, content, depth);
    }
    if (type == TYPE_MATRIX || type == TYPE_VECTOR) {
        return matrix_from_python(heap, type, content);
    }
    if (type == TYPE_BIGDECIMAL) {
        decimal_class = Py_TYPE(content);
        Value decimal = short_decimal_from_python(heap, content);
        return is_null(decimal) ? foreign_new(heap, type, content) : decimal;
    }
    if (type != TYPE_MAP && type != TYPE_SET) {
        return foreign_new(heap, type, content);
    }
    OWNED Value items = list_from_python(heap, content, TYPE_LIST, convert, depth);
    if (is_absent(items)) {
        return ABSENT;
    }
    return type == TYPE_MAP ? map_of(heap, items.list->items, items.list->size)
                            : set_of(heap, items.list->items, items.list->size);
}

static Value convert(Heap *heap, PyObject *object, int depth) {
    if (PyUnicode_Check(object)) {
        return string_from_python(heap, object);
    }
    if (PyLong_Check(object)) {
        return PyBool_Check(object) ? boolean_value(object == Py_True) : long_from_python(object);
    }
    if (object == Py_None) {
        return NULL_VALUE;
    }
    if (PyFloat_Check(object)) {
        return double_value(PyFloat_AS_DOUBLE(object));
    }
    if (PyBytes_Check(object)) {
        return bytes_new(heap, PyBytes_AS_STRING(object), (size_t)PyBytes_GET_SIZE(object));
    }
    if (depth == 0) {
        return refuse("this value holds itself, or is nested more than 1000 deep");
    }
    if (depth < MAX_NESTING - 3 && PyErr_CheckSignals() < 0) { // shared parts can make it endless
        return ABSENT;
    }
    if (PyList_CheckExact(object) || PyTuple_Check(object)) {
        return list_from_python(heap, object, TYPE_LIST, convert, depth - 1);
    }
    if (PyDict_CheckExact(object)) {
        return map_from_python(heap, object, convert, depth - 1);
    }
    if (PyObject_TypeCheck(object, &HandleType)) {
        return value_copy(heap, ((Handle *)object)->value);
    }
    Value decimal =
        Py_IS_TYPE(object, decimal_class) ? short_decimal_from_python(heap, object) : NULL_VALUE;
    return is_null(decimal) ? other_from_python(heap, object, depth - 1) : decimal;
}

Value from_python(Heap *heap, PyObject *object) {
    Value value = convert(heap, object, MAX_NESTING);
    if (is_absent(value) && !PyErr_Occurred()) {
        PyErr_NoMemory();
    }
    return value;
}
