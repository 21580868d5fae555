// Batches to and from tables: Arrow by its PyCapsule protocol, text, and columns for numpy.
#include "python/table.h"

#include "python/source.h"
#include "shuffle/fields.h"
#include "table/arrow/source.h"
#include "table/output/table.h"

// A Table, with all that it borrows.
typedef struct Conversion {
    Table table;
    Session session;
    Value layout;
} Conversion;

static void conversion_close(Conversion *conversion) {
    free(conversion->table.cells);
    release(conversion->layout);
    session_close(&conversion->session);
}
#define OWNED_CONVERSION __attribute__((cleanup(conversion_close)))

static bool is_names(Value names) {
    for (size_t i = 0; is_list(names) && i < names.list->size; i++) {
        if (!is_string(names.list->items[i])) {
            return false;
        }
    }
    return is_list(names);
}

// Negative if it is not a layout.
static int64_t cell_count(Value layout) {
    return is_names(layout)                        ? layout.list->size
           : is_long(layout) || is_boolean(layout) ? layout.integer
                                                   : -1;
}

static bool adopt_layout(Table *table, Value layout) {
    if (!is_list(layout) || layout.list->size != 3) {
        return false;
    }
    const Value *parts = layout.list->items;
    table->names = parts[0].list;
    table->key_layout = parts[1];
    table->value_layout = parts[2];
    return is_names(parts[0]) && cell_count(parts[1]) >= 0 && cell_count(parts[2]) >= 0 &&
           cell_count(parts[1]) + cell_count(parts[2]) == cell_count(parts[0]);
}

// For "O&": opens a conversion from (environment, layout, batch).
static int conversion_open(PyObject *arguments, void *place) {
    Conversion *conversion = place;
    Table *table = &conversion->table;
    PyObject *environment, *layout, *batch;
    if (!PyArg_Parse(arguments, "(OOO!)", &environment, &layout, &BatchType, &batch) ||
        !session_open(&conversion->session, environment) ||
        is_absent(conversion->layout = from_python(conversion->session.vm->heap, layout))) {
        return false;
    }
    if (!adopt_layout(table, conversion->layout)) {
        return PyErr_Format(PyExc_ValueError, "not a layout: %R", layout) != NULL;
    }
    table->vm = conversion->session.vm;
    table->batch = batch_of(batch);
    table->row = batch_size(table->batch);
    table->column = table->names->size;
    table->cells = allocate(table->names->size, sizeof(Value));
    return table->cells || PyErr_NoMemory();
}

// Raises the pending failure, with its column and its record, and returns NULL.
static PyObject *raise_misfit(const Table *table) {
    Value place[] = {NULL_VALUE, ABSENT, ABSENT};
    bool has_record = table->row < batch_size(table->batch);
    if (has_record) {
        Record record = batch_record(table->batch, table->row);
        place[0] =
            table->column < table->names->size ? table->names->items[table->column] : place[0];
        place[1] = record.key;
        place[2] = record.value;
    }
    REFERENCE PyObject *cause = exception_of_failure(table->vm);
    REFERENCE PyObject *details = cause ? to_python_list(place, has_record ? 3 : 1) : NULL;
    PyObject *explain = details ? HOST("from_conversion") : NULL;
    return explain ? raise_exception(PyObject_CallFunctionObjArgs(explain, cause, details, NULL))
                   : NULL;
}

PyObject *type_names(MAYBE_UNUSED PyObject *module, MAYBE_UNUSED PyObject *unused) {
#define X(name) #name " "
    REFERENCE PyObject *names = PyUnicode_FromString(VALUE_TYPES(X));
#undef X
    return names ? PyUnicode_Split(names, NULL, -1) : NULL;
}

PyObject *survey_table(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    if (!PyArg_ParseTuple(args, "O&", conversion_open, &conversion)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    OWNED Value notes = table_survey(&conversion.table);
    PyEval_RestoreThread(thread);
    return is_absent(notes) ? raise_misfit(&conversion.table) : to_python(notes);
}

// For "O&": the structure in a capsule, which must not have been moved out of it.

static int schema_in(PyObject *capsule, void *place) {
    ArrowSchema *schema = *(ArrowSchema **)place = PyCapsule_GetPointer(capsule, "arrow_schema");
    return schema && (schema->release || PyErr_Format(PyExc_ValueError, "%R is spent", capsule));
}

static int array_in(PyObject *capsule, void *place) {
    ArrowArray *array = *(ArrowArray **)place = PyCapsule_GetPointer(capsule, "arrow_array");
    return array && (array->release || PyErr_Format(PyExc_ValueError, "%R is spent", capsule));
}

static void free_array_capsule(PyObject *capsule) {
    ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release) {
        array->release(array);
    }
    free(array);
}

PyObject *table_as_arrow(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    ArrowSchema *schema;
    if (!PyArg_ParseTuple(args, "O&O&", conversion_open, &conversion, schema_in, &schema)) {
        return NULL;
    }
    ArrowArray *array = calloc(1, sizeof *array);
    REFERENCE PyObject *capsule =
        array ? PyCapsule_New(array, "arrow_array", free_array_capsule) : PyErr_NoMemory();
    if (!capsule) {
        free(array);
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = table_to_arrow(&conversion.table, schema, array);
    PyEval_RestoreThread(thread);
    return ok ? Py_NewRef(capsule) : raise_misfit(&conversion.table);
}

PyObject *table_as_text(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    int dialect, escape_formulas;
    char separator;
    if (!PyArg_ParseTuple(args, "O&icp", conversion_open, &conversion, &dialect, &separator,
                          &escape_formulas)) {
        return NULL;
    }
    OWNED_BUFFER Buffer text = {0};
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = table_to_text(&conversion.table,
                            (TextStyle){(Dialect)dialect, separator, escape_formulas}, &text);
    PyEval_RestoreThread(thread);
    return ok ? buffer_to_python(&text) : raise_misfit(&conversion.table);
}

PyObject *table_as_update(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    Py_ssize_t record, item, point, room;
    if (!PyArg_ParseTuple(args, "O&(nnn)n", conversion_open, &conversion, &record, &item, &point,
                          &room)) {
        return NULL;
    }
    Update update = {.record = (size_t)record, .item = (size_t)item, .point = (size_t)point};
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = table_to_update(&conversion.table, (size_t)room, &update);
    PyEval_RestoreThread(thread);
    OWNED_BUFFER Buffer lines = update.lines;
    OWNED_BUFFER Buffer metadata = update.metadata;
    OWNED_BUFFER Buffer identities = update.identities;
    if (!ok) {
        return raise_misfit(&conversion.table);
    }
    return Py_BuildValue(
        "(nnn)NNNLLL", (Py_ssize_t)update.record, (Py_ssize_t)update.item, (Py_ssize_t)update.point,
        buffer_to_python(&lines), buffer_to_python(&metadata), buffer_to_python(&identities),
        (long long)update.points, (long long)update.oldest, (long long)update.newest);
}

PyObject *spell_table_times(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    Table *table = &conversion.table;
    PyObject *given;
    if (!PyArg_ParseTuple(args, "O&O", conversion_open, &conversion, &given)) {
        return NULL;
    }
    OWNED Value spelling = from_python(table->vm->heap, given);
    if (is_absent(spelling)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = spell_times(table->vm, (Batch *)table->batch, spelling);
    PyEval_RestoreThread(thread);
    return ok ? Py_NewRef(Py_None) : raise_misfit(table);
}

PyObject *batch_as_lines(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    Table *table = &conversion.table;
    int typed;
    if (!PyArg_ParseTuple(args, "O&p", conversion_open, &conversion, &typed)) {
        return NULL;
    }
    // Lines that have been written already go straight to their place in the result.
    size_t size = written_size(table->batch);
    REFERENCE PyObject *whole = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!whole) {
        return NULL;
    }
    OWNED_BUFFER Buffer text = {PyBytes_AS_STRING(whole), .capacity = size + 1,
                                .is_on_stack = true};
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = batch_to_lines(table->vm, table->batch, typed, &text, &table->row);
    PyEval_RestoreThread(thread);
    return !ok ? raise_misfit(table) : size > 0 ? Py_NewRef(whole) : buffer_to_python(&text);
}

// As the eight bytes of a number of the type that `kind` is numpy's letter for.
static bool store_number(Vm *vm, char *place, int kind, Value cell) {
    if (kind == 'f' && (is_null(cell) || (is_long(cell) && has_exact_double(cell.integer)))) {
        cell = double_value(is_null(cell) ? NAN : as_double(cell));
    }
    memcpy(place, &cell.integer, sizeof cell.integer);
    return (kind == 'f' ? is_double(cell) : is_long(cell) || is_boolean(cell)) ||
           fail(vm, "cannot hold that %s exactly as a number", type_name(type_of(cell)));
}

PyObject *table_column(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    Table *table = &conversion.table;
    Py_ssize_t column;
    int kind;
    if (!PyArg_ParseTuple(args, "O&nC", conversion_open, &conversion, &column, &kind)) {
        return NULL;
    }
    if ((size_t)column >= table->names->size) {
        return PyErr_Format(PyExc_IndexError, "there is no column %zd", column);
    }
    size_t count = batch_size(table->batch);
    SCRATCH Value *cells = allocate(count, sizeof(Value));
    if (!cells) {
        return PyErr_NoMemory();
    }
    for (table->row = 0; table->row < count; table->row++) {
        if (!table_load(table)) {
            return raise_misfit(table);
        }
        table->column = (size_t)column;
        if (kind == 'O') {
            cells[table->row] = table->cells[column];
        } else if (!store_number(table->vm, (char *)cells + 8 * table->row, kind,
                                 table->cells[column])) {
            return raise_misfit(table);
        }
    }
    return kind == 'O' ? to_python_list(cells, count)
                       : PyBytes_FromStringAndSize((char *)cells, 8 * (Py_ssize_t)count);
}

// (first, last, None), or if some are missing between those, the bytes of them all.
PyObject *row_numbers(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *object;
    if (!PyArg_ParseTuple(args, "O!", &BatchType, &object)) {
        return NULL;
    }
    const Batch *batch = batch_of(object);
    size_t count = batch_size(batch);
    long long first = count ? batch_record(batch, 0).key.integer : 0,
              last = count ? batch_record(batch, count - 1).key.integer : -1;
    if (last - first + 1 == (long long)count) {
        return Py_BuildValue("LLO", first, last, Py_None);
    }
    PyObject *numbers = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(int64_t)));
    for (size_t i = 0; numbers && i < count; i++) {
        int64_t number = batch_record(batch, i).key.integer;
        memcpy(PyBytes_AS_STRING(numbers) + i * sizeof number, &number, sizeof number);
    }
    return Py_BuildValue("LLN", first, last, numbers);
}

// `columns` is a LIST of places in the row.
static bool add_cells(Batch *batch, const Table *table, const List *columns) {
    OWNED Value row = list_new(&batch->heap, columns->size);
    for (size_t i = 0; !is_absent(row) && i < columns->size; i++) {
        Value cell = table->cells[columns->items[i].integer];
        if (!list_push(row.list, value_copy(&batch->heap, cell))) {
            return false;
        }
    }
    return !is_absent(row) && batch_add(batch, NULL_VALUE, take(&row));
}

PyObject *table_cells(MAYBE_UNUSED PyObject *module, PyObject *args) {
    OWNED_CONVERSION Conversion conversion = {0};
    Table *table = &conversion.table;
    PyObject *given;
    if (!PyArg_ParseTuple(args, "O&O!", conversion_open, &conversion, &PyList_Type, &given)) {
        return NULL;
    }
    OWNED Value columns = from_python(table->vm->heap, given);
    REFERENCE PyObject *object = is_absent(columns) ? NULL : batch_object_new(batch_new());
    for (size_t i = 0; object && i < columns.list->size; i++) {
        Value place = columns.list->items[i];
        if (!is_long(place) || (uint64_t)place.integer >= table->names->size) {
            return PyErr_Format(PyExc_IndexError, "not columns of this table: %R", given);
        }
    }
    for (table->row = 0; object && table->row < batch_size(table->batch); table->row++) {
        if (!table_load(table)) {
            return raise_misfit(table);
        }
        if (!add_cells(batch_of(object), table, columns.list)) {
            return PyErr_NoMemory();
        }
    }
    return Py_XNewRef(object);
}

PyObject *open_arrow(MAYBE_UNUSED PyObject *module, PyObject *args) {
    ArrowSchema *schema;
    ArrowArray *array;
    long long first_row, size;
    int as_lists, has_keys;
    PyObject *origin;
    if (!PyArg_ParseTuple(args, "(O&O&)LLppO", schema_in, &schema, array_in, &array, &first_row,
                          &size, &as_lists, &has_keys, &origin)) {
        return NULL;
    }
    if (strcmp(schema->format, "+s") != 0 || schema->n_children != array->n_children ||
        schema->n_children < has_keys) {
        return PyErr_Format(PyExc_TypeError, "not a record batch");
    }
    RowOptions options = {first_row, size, as_lists, has_keys};
    PyObject *source = source_object_new(&SourceType, arrow_source_new(schema, array, options));
    if (source) {
        ((SourceObject *)source)->origin = Py_NewRef(origin);
    }
    return source;
}
