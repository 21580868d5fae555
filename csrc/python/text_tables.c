// CSV and JSON: the sample that a dialect is worked out from, the survey, and the reader.
#include "python/source.h"

#include "table/text/cells.h"
#include "table/text/reader.h"
#include "table/text/repeated_hours.h"
#include "table/text/survey.h"

static bool adopt(Layout *layout, Value *place, PyObject *object) {
    return !is_absent(*place = object == Py_None ? NULL_VALUE : from_python(&layout->heap, object));
}

static bool add_column(Layout *layout, PyObject *object) {
    PyObject *name, *pattern, *stretches, *fallback;
    long long field;
    int type, is_type_given, decimal, order;
    if (!PyArg_ParseTuple(object, "ULipCiOSO", &name, &field, &type, &is_type_given, &decimal,
                          &order, &pattern, &stretches, &fallback)) {
        return false;
    }
    if (field < NO_FIELD || field >= (long long)layout->syntax.width ||
        (pattern != Py_None && !PyUnicode_Check(pattern))) {
        return PyErr_Format(PyExc_ValueError, "not a column: %R", object) != NULL;
    }
    if (!layout_add(layout, (TextColumn){.name = from_python(&layout->heap, name),
                                         field,
                                         (CellType)type,
                                         is_type_given,
                                         (char)decimal,
                                         (DateOrder)order})) {
        return false;
    }
    TextColumn *column = &layout_columns(layout)[layout_size(layout) - 1];
    return adopt(layout, &column->pattern, pattern) &&
           (PyBytes_GET_SIZE(stretches) == 0 || adopt(layout, &column->stretches, stretches)) &&
           adopt(layout, &column->fallback, fallback);
}

static bool fill_layout(Layout *layout, PyObject *object) {
    PyObject *syntax, *columns, *null_values, *thousands, *zone, *pattern;
    int notation, separator, is_padded, has_backslashes, other_keys, strict, defuses_formulas;
    Py_ssize_t width;
    if (!PyArg_ParseTuple(object, "OO!ippO!OOO", &syntax, &PyTuple_Type, &columns, &other_keys,
                          &strict, &defuses_formulas, &PyTuple_Type, &null_values, &thousands,
                          &zone, &pattern) ||
        !PyArg_ParseTuple(syntax, "iCppn", &notation, &separator, &is_padded, &has_backslashes,
                          &width)) {
        return false;
    }
    layout->syntax =
        (Syntax){(Notation)notation, (char)separator, is_padded, has_backslashes, (size_t)width};
    layout->other_keys = (OtherKeys)other_keys;
    layout->strict = strict;
    layout->defuses_formulas = defuses_formulas;
    bool ok =
        (PyTuple_GET_SIZE(null_values) == 0 || adopt(layout, &layout->null_values, null_values)) &&
        adopt(layout, &layout->thousands, thousands) && adopt(layout, &layout->zone, zone) &&
        adopt(layout, &layout->pattern, pattern);
    for (Py_ssize_t i = 0; ok && i < PyTuple_GET_SIZE(columns); i++) {
        ok = add_column(layout, PyTuple_GET_ITEM(columns, i));
    }
    return ok;
}

typedef struct Input {
    Split split;
    Layout *layout;
    Extent extent;
} Input;

// From a formats.tabular.layouts.Passage. If that fails, it lacks a stream or a layout.
static Input input_from_python(PyObject *object) {
    PyObject *stream, *layout;
    long long line, end;
    if (!PyArg_ParseTuple(object, "OOLL", &stream, &layout, &line, &end)) {
        return (Input){0};
    }
    Input input = {.layout = layout_new(), .extent = {line, end}};
    if (input.layout && fill_layout(input.layout, layout)) {
        input.split = split_from_python(stream);
    }
    return input;
}

// Zeroed memory that starts with a Parser, or NULL with an exception.
static void *parser_from_python(PyObject *object, size_t size) {
    Input input = input_from_python(object);
    void *parser = parser_new(size, input.split, input.layout, input.extent);
    return parser || PyErr_Occurred() ? parser : PyErr_NoMemory();
}

#define OWNED_SESSION __attribute__((cleanup(session_close)))

// The sample

// (start, end, the text of each field, their kinds). A bad row has no fields.
static PyObject *sampled_row(const Parser *parser, Vm *vm, const Row *row, const Cell *cells) {
    size_t count = row->fault ? 0 : row->cell_count;
    REFERENCE PyObject *texts = PyList_New((Py_ssize_t)count);
    REFERENCE PyObject *kinds = texts ? PyBytes_FromStringAndSize(NULL, (Py_ssize_t)count) : NULL;
    for (size_t i = 0; kinds && i < count; i++) {
        OWNED Value string =
            cell_string(parser, vm, cell_text(parser, &cells[i]), cells[i].form, false);
        PyObject *text = is_absent(string) ? PyErr_NoMemory() : to_python(string);
        if (!text) {
            return NULL;
        }
        PyList_SET_ITEM(texts, (Py_ssize_t)i, text);
        PyBytes_AS_STRING(kinds)[i] =
            (char)(size_of(string) ? kind_of(parser->layout, text_of(string)) : KIND_NULL);
    }
    long long start = parser->input.split.offset + row->start;
    return kinds ? Py_BuildValue("LLOO", start, start + row->size, texts, kinds) : NULL;
}

static PyObject *sampled_rows(Parser *parser, Vm *vm, size_t most) {
    REFERENCE PyObject *rows = PyList_New(0);
    for (; rows && most > 0 && !parser->is_done; most--) {
        parser->rows.size = parser->cells.size = 0;
        if (!parser_next(parser, vm, 1)) {
            return raise_failure(vm);
        }
        if (parser->rows.size > 0) {
            REFERENCE PyObject *row =
                sampled_row(parser, vm, parser_rows(parser), parser_cells(parser));
            if (!row || PyList_Append(rows, row) < 0) {
                return NULL;
            }
        }
    }
    return Py_XNewRef(rows);
}

PyObject *sample_csv(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *environment, *passage;
    Py_ssize_t most;
    OWNED_SESSION Session session = {0};
    Parser *parser = PyArg_ParseTuple(args, "OOn", &environment, &passage, &most) &&
                             session_open(&session, environment)
                         ? parser_from_python(passage, sizeof *parser)
                         : NULL;
    if (!parser) {
        return NULL;
    }
    PyObject *rows = sampled_rows(parser, session.vm, (size_t)most);
    parser_free(parser);
    return rows;
}

// The survey

// Raises a reader's failure as an InputError, and returns NULL.
static PyObject *raise_bad_input(Vm *vm) {
    REFERENCE PyObject *error = exception_of_failure(vm);
    PyObject *explain = error ? HOST("from_task") : NULL;
    return explain ? raise_exception(PyObject_CallFunction(explain, "OiO", error, true, Py_None))
                   : NULL;
}

// Each name with the bytes of its counts, and its example or None.
static PyObject *tallies_to_python(const Survey *survey) {
    REFERENCE PyObject *tallies = PyList_New((Py_ssize_t)survey_size(survey));
    for (size_t i = 0; tallies && i < survey_size(survey); i++) {
        const Tally *tally = &survey_tallies(survey)[i];
        PyObject *item =
            Py_BuildValue("Ny#N", to_python(layout_columns(survey->parser.layout)[i].name),
                          tally->counts, (Py_ssize_t)sizeof tally->counts,
                          to_python(is_absent(tally->example) ? NULL_VALUE : tally->example));
        if (!item) {
            return NULL;
        }
        PyList_SET_ITEM(tallies, (Py_ssize_t)i, item);
    }
    return Py_XNewRef(tallies);
}

PyObject *survey_text_table(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *environment, *passage;
    long long part_size;
    int guesses;
    OWNED_SESSION Session session = {0};
    Survey *survey = PyArg_ParseTuple(args, "OOLp", &environment, &passage, &part_size, &guesses) &&
                             session_open(&session, environment)
                         ? parser_from_python(passage, sizeof *survey)
                         : NULL;
    if (!survey) {
        return NULL;
    }
    survey->part_size = part_size;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = survey_run(survey, session.vm, guesses);
    PyEval_RestoreThread(thread);
    PyObject *findings =
        ok ? Py_BuildValue("N(LLL)LNN", buffer_to_python(&survey->parts), (long long)survey->end,
                           (long long)survey->rows, (long long)survey->parser.line,
                           (long long)survey->bad_rows,
                           PyBool_FromLong(survey->suspects_backslashes), tallies_to_python(survey))
           : raise_bad_input(session.vm);
    survey_free(survey);
    return findings;
}

PyObject *find_repeated_hours_of_column(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *environment, *passage;
    OWNED_SESSION Session session = {0};
    Parser *parser =
        PyArg_ParseTuple(args, "OO", &environment, &passage) && session_open(&session, environment)
            ? parser_from_python(passage, sizeof *parser)
            : NULL;
    if (!parser) {
        return NULL;
    }
    OWNED_BUFFER Buffer stretches = {0};
    int64_t open_row;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = find_repeated_hours(parser, session.vm, &stretches, &open_row);
    PyEval_RestoreThread(thread);
    parser_free(parser);
    return ok ? Py_BuildValue("NL", buffer_to_python(&stretches), (long long)open_row)
              : raise_bad_input(session.vm);
}

// The reader

static PyObject *open_reader(PyObject *passage, ReaderOptions options) {
    Input input = input_from_python(passage);
    return source_object_new(&SourceType,
                             table_reader_new(input.split, input.layout, input.extent, options));
}

PyObject *open_text_table(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *passage;
    long long first_row;
    int as_lists;
    return PyArg_ParseTuple(args, "OLp", &passage, &first_row, &as_lists)
               ? open_reader(passage, (ReaderOptions){.first_row = first_row, .as_lists = as_lists})
               : NULL;
}

PyObject *try_text_table(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *passage;
    int guesses;
    return PyArg_ParseTuple(args, "Op", &passage, &guesses)
               ? open_reader(
                     passage,
                     (ReaderOptions){.as_lists = true, .is_trial = true, .guesses = guesses})
               : NULL;
}

static Source *reader_of(PyObject *object) {
    bool is_source = Py_IS_TYPE(object, &SourceType);
    return is_source && is_table_reader(((SourceObject *)object)->source)
               ? ((SourceObject *)object)->source
               : NULL;
}

PyObject *read_table_ahead(MAYBE_UNUSED PyObject *module, PyObject *args) {
    PyObject *environment, *object, *spent;
    OWNED_SESSION Session session = {0};
    if (!PyArg_ParseTuple(args, "OOO", &environment, &object, &spent) ||
        !session_open(&session, environment)) {
        return NULL;
    }
    Source *reader = reader_of(object);
    if (!reader || ((SourceObject *)object)->claimed) {
        return PyErr_Format(PyExc_TypeError, "not a table that is still unread");
    }
    if (reader_of(spent)) {
        table_reader_inherit(reader, reader_of(spent));
    }
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = table_reader_read_ahead(reader, session.vm);
    PyEval_RestoreThread(thread);
    return ok ? Py_NewRef(Py_None) : raise_bad_input(session.vm);
}
