// The base of ws.GTS and ws.Encoder, and the read-only buffers that numpy views.
#include "python/binding.h"

#include "series/canonical.h"

typedef struct Column {
    PyObject_HEAD
    void *cells;
    size_t size;
} Column;

static void column_free(PyObject *self) {
    column_release(((Column *)self)->cells);
    PyObject_Free(self);
}

static int column_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    static Cell nothing;
    const Column *column = (Column *)self;
    return PyBuffer_FillInfo(view, self, column->cells ? column->cells : &nothing,
                             (Py_ssize_t)(column->size * sizeof(Cell)), true, flags);
}

PyTypeObject ColumnType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Column",
    .tp_basicsize = sizeof(Column),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = column_free,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = column_get_buffer},
};

static const Series *series_of(PyObject *self) { return ((Handle *)self)->value.series; }

static PyObject *column_new(void *cells, size_t size) {
    Column *column = PyObject_New(Column, &ColumnType);
    if (column) {
        column->cells = column_share(cells);
        column->size = size;
    }
    return (PyObject *)column;
}

static PyObject *get_ticks(PyObject *self, MAYBE_UNUSED void *unused) {
    return column_new(series_of(self)->ticks, series_of(self)->size);
}
static PyObject *get_values(PyObject *self, MAYBE_UNUSED void *unused) {
    return column_new(series_of(self)->values, series_of(self)->size);
}

// A row of latitudes, one of longitudes and one of elevations, as doubles.
static PyObject *get_places(PyObject *self, MAYBE_UNUSED void *unused) {
    const Series *series = series_of(self);
    size_t size = series->size;
    double *rows = column_own(NULL, 0, 3 * size * sizeof *rows);
    for (size_t i = 0; rows && i < size; i++) {
        Coordinates place = location_coordinates(series_location(series, i));
        rows[i] = place.latitude;
        rows[size + i] = place.longitude;
        rows[2 * size + i] = as_double(elevation_value(series_elevation(series, i)));
    }
    PyObject *column = rows ? column_new(rows, 3 * size) : PyErr_NoMemory();
    column_release(rows);
    return column;
}

static PyObject *get_name(PyObject *self, MAYBE_UNUSED void *unused) {
    return to_python(series_of(self)->name);
}
static PyObject *get_labels(PyObject *self, MAYBE_UNUSED void *unused) {
    return to_python(series_of(self)->labels);
}
static PyObject *get_attributes(PyObject *self, MAYBE_UNUSED void *unused) {
    return to_python(series_of(self)->attributes);
}

static PyObject *get_type(PyObject *self, MAYBE_UNUSED void *unused) {
    Type type = series_of(self)->type;
    return Py_BuildValue("z", type == TYPE_ABSENT ? NULL : type_name(type));
}

static PyObject *get_buckets(PyObject *self, MAYBE_UNUSED void *unused) {
    Buckets buckets = series_of(self)->buckets;
    if (!series_is_bucketized(series_of(self))) {
        Py_RETURN_NONE;
    }
    return Py_BuildValue("LLL", (long long)buckets.last, (long long)buckets.span,
                         (long long)buckets.count);
}

static PyObject *point_to_python(const Series *series, size_t index) {
    Coordinates place = location_coordinates(series_location(series, index));
    int64_t elevation = series_elevation(series, index);
    OWNED Value value = series_value(series, index);
    bool located = !isnan(place.latitude);
    Value fields[] = {long_value(series->ticks[index]),
                      located ? double_value(place.latitude) : NULL_VALUE,
                      located ? double_value(place.longitude) : NULL_VALUE,
                      elevation == NO_ELEVATION ? NULL_VALUE : long_value(elevation), value};
    REFERENCE PyObject *list =
        is_absent(value) ? PyErr_NoMemory() : to_python_list(fields, COUNT_OF(fields));
    return list ? PyList_AsTuple(list) : NULL;
}

static PyObject *points(PyObject *self, MAYBE_UNUSED PyObject *unused) {
    const Series *series = series_of(self);
    REFERENCE PyObject *list = PyList_New((Py_ssize_t)series->size);
    for (size_t i = 0; list && i < series->size; i++) {
        PyObject *point = point_to_python(series, i);
        if (!point) {
            return NULL;
        }
        PyList_SET_ITEM(list, (Py_ssize_t)i, point);
    }
    return Py_XNewRef(list);
}

static Py_ssize_t length(PyObject *self) { return (Py_ssize_t)series_of(self)->size; }

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, &SeriesType)) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    return PyBool_FromLong(series_equal(series_of(self), series_of(other)) == (operation == Py_EQ));
}

static Py_hash_t hash(PyObject *self) {
    const Series *series = series_of(self);
    return (Py_hash_t)((value_hash(series->name) ^ value_hash(series->labels)) >> 1);
}

PyTypeObject SeriesType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Series",
    .tp_base = &HandleType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_richcompare = compare,
    .tp_hash = hash,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = length},
    .tp_methods =
        (PyMethodDef[]){
            {"points", points, METH_NOARGS,
             "Each point as (tick, latitude, longitude, elevation, value), with None for what it "
             "lacks."},
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {.name = "name", .get = get_name},
            {.name = "labels", .get = get_labels},
            {.name = "attributes", .get = get_attributes},
            {.name = "buckets",
             .get = get_buckets,
             .doc = "(last, span, count), or None unless it is bucketized."},
            {.name = "_type", .get = get_type},
            {.name = "_tick_cells", .get = get_ticks},
            {.name = "_place_cells", .get = get_places},
            {.name = "_value_cells", .get = get_values},
            {0},
        },
};
