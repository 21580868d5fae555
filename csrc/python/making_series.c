// Series that Python makes without a script: from arrays, from other series, and from a file's
// text.
#include "python/binding.h"

#include "library/serial/input_format.h"
#include "series/canonical.h"

enum { TICKS, VALUES, LATITUDES, LONGITUDES, ELEVATIONS, COLUMN_COUNT };

// A view's `obj` is NULL if that column is not an array.
typedef struct Arrays {
    Py_buffer views[COLUMN_COUNT];
    size_t size;
} Arrays;

static void arrays_release(Arrays *arrays) {
    for (size_t c = 0; c < COLUMN_COUNT; c++) {
        PyBuffer_Release(&arrays->views[c]);
    }
}

static Type type_of_values(const Py_buffer *view) {
    return !view->obj             ? TYPE_STRING
           : view->itemsize == 1  ? TYPE_BOOLEAN
           : *view->format == 'd' ? TYPE_DOUBLE
                                  : TYPE_LONG;
}

static bool arrays_open(Arrays *arrays, PyObject *const *columns) {
    Py_ssize_t size = PyObject_Length(columns[VALUES]);
    for (size_t c = 0; size >= 0 && c < COLUMN_COUNT; c++) {
        Py_buffer *view = &arrays->views[c];
        if (c == VALUES ? PyList_Check(columns[c]) : c != TICKS && columns[c] == Py_None) {
            continue;
        }
        if (PyObject_GetBuffer(columns[c], view, PyBUF_ND | PyBUF_FORMAT) < 0) {
            return false;
        }
        if (view->len != size * (c == VALUES && view->itemsize == 1 ? 1 : 8)) {
            PyErr_SetString(PyExc_ValueError, "the columns must have one length");
            return false;
        }
    }
    arrays->size = (size_t)size;
    return size >= 0;
}

static Value value_at(Heap *heap, const Py_buffer *view, PyObject *list, size_t index) {
    Type type = type_of_values(view);
    if (type == TYPE_STRING) {
        return from_python(heap, PyList_GET_ITEM(list, (Py_ssize_t)index));
    }
    return type == TYPE_BOOLEAN ? boolean_value(((const char *)view->buf)[index])
                                : (Value){.tag = type, .integer = ((int64_t *)view->buf)[index]};
}

static bool add_points(Series *series, const Arrays *arrays, PyObject *values) {
    const Py_buffer *views = arrays->views;
    const int64_t *ticks = views[TICKS].buf, *elevations = views[ELEVATIONS].buf;
    const double *latitudes = views[LATITUDES].buf, *longitudes = views[LONGITUDES].buf;
    bool ok = series_reserve(series, arrays->size, false, false), located = latitudes && longitudes;
    for (size_t i = 0; ok && i < arrays->size; i++) {
        OWNED Value value = value_at(heap_of(series), &views[VALUES], values, i);
        ok = series_add(series,
                        (Point){ticks[i],
                                located ? location_of(latitudes[i], longitudes[i]) : NO_LOCATION,
                                elevations ? elevations[i] : NO_ELEVATION, value});
    }
    return ok;
}

static Value gts_of(Heap *heap, PyObject *const metadata[3], PyObject *const *columns) {
    __attribute__((cleanup(arrays_release))) Arrays arrays = {0};
    OWNED Value gts = arrays_open(&arrays, columns) ? series_new(heap, TYPE_GTS) : ABSENT;
    if (is_absent(gts)) {
        return ABSENT;
    }
    Value *const fields[] = {&gts.series->name, &gts.series->labels, &gts.series->attributes};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        assign(fields[i], from_python(heap, metadata[i]));
        if (is_absent(*fields[i])) {
            return ABSENT;
        }
    }
    return add_points(gts.series, &arrays, columns[VALUES]) ? take(&gts) : ABSENT;
}

// Takes a series and ends its heap. With no `class`, it has the one that suits its type.
static PyObject *hand_over(Heap *heap, Value series, PyTypeObject *class) {
    PyObject *object = is_absent(series) ? NULL
                       : class           ? handle_new(class, series)
                                         : to_python(series);
    release(series);
    heap_finalize(heap);
    return object || PyErr_Occurred() ? object : PyErr_NoMemory();
}

// warpscript_if/_columns.py has checked the types of what the arguments hold.
PyObject *gts_from_columns(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyTypeObject *class;
    PyObject *metadata[3], *columns[COLUMN_COUNT];
    if (!PyArg_ParseTuple(args, "O!(UO!O!)OOOOO", &PyType_Type, &class, &metadata[0], &PyDict_Type,
                          &metadata[1], &PyDict_Type, &metadata[2], &columns[TICKS],
                          &columns[VALUES], &columns[LATITUDES], &columns[LONGITUDES],
                          &columns[ELEVATIONS])) {
        return NULL;
    }
    if (!PyType_IsSubtype(class, &SeriesType)) {
        return PyErr_Format(PyExc_TypeError, "%s is not a class of series", class->tp_name);
    }
    Heap heap;
    heap_init(&heap, false);
    return hand_over(&heap, gts_of(&heap, metadata, columns), class);
}

static Value combined(Heap *heap, PyObject *pieces) {
    OWNED Value all = series_new(heap, TYPE_ENCODER);
    for (Py_ssize_t i = 0; !is_absent(all) && i < PyList_GET_SIZE(pieces); i++) {
        if (!PyObject_TypeCheck(PyList_GET_ITEM(pieces, i), &SeriesType)) {
            PyErr_SetString(PyExc_TypeError, "only series can be combined");
            return ABSENT;
        }
        OWNED Value piece = from_python(heap, PyList_GET_ITEM(pieces, i));
        if (is_absent(piece) ||
            !series_add_range(all.series, piece.series, 0, piece.series->size)) {
            return ABSENT;
        }
        if (i == 0) {
            series_copy_metadata(all.series, piece.series);
        } else if (piece.series->attributes.map->size > 0) {
            assign(&all.series->attributes, share(piece.series->attributes));
        }
    }
    if (is_absent(all) || !series_keep_latest(all.series)) {
        return ABSENT;
    }
    return series_narrowed(all.series);
}

// Pieces of one series as a store holds it: in order of tick, with the latest point for each, the
// first labels and the latest attributes. It is an encoder only if a GTS could not hold it.
PyObject *combine_series(MAYBE_UNUSED PyObject *module, PyObject *pieces) {
    if (!PyList_Check(pieces)) {
        return PyErr_Format(PyExc_TypeError, "the pieces must be in a list");
    }
    Heap heap;
    heap_init(&heap, false);
    return hand_over(&heap, combined(&heap, pieces), NULL);
}

PyObject *without_attributes(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *object;
    if (!PyArg_ParseTuple(args, "O!", &SeriesType, &object)) {
        return NULL;
    }
    Heap heap;
    heap_init(&heap, false);
    Value series = from_python(&heap, object);
    if (!is_absent(series)) {
        assign(&series.series->attributes, map_shared_empty(&heap));
    }
    if (!is_absent(series) && is_absent(series.series->attributes)) {
        release(take(&series));
    }
    return hand_over(&heap, series, NULL);
}

static PyObject *encoders_in(Vm *vm, PyObject *string, bool is_raw) {
    OWNED Value text = from_python(vm->heap, string);
    if (is_absent(text)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    OWNED Value encoders = parse_encoders(vm, text_of(text), is_raw);
    PyEval_RestoreThread(thread);
    return is_absent(encoders) ? raise_failure(vm) : to_python(encoders);
}

PyObject *read_input_format(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *environment, *text;
    int is_raw = false;
    Session session = {0};
    bool ready = PyArg_ParseTuple(args, "OU|p", &environment, &text, &is_raw) &&
                 session_open(&session, environment);
    PyObject *encoders = ready ? encoders_in(session.vm, text, is_raw) : NULL;
    session_close(&session);
    return encoders;
}
