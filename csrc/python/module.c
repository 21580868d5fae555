// The extension module, warpscript_if._core. Its interface is in _core.pyi.
#include "python/pig.h"
#include "python/task.h"

#include "compiler/program.h"
#include "python/shuffle.h"
#include "python/table.h"

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "warpscript_if._core",
    .m_size = -1,
    .m_methods =
        (PyMethodDef[]){
            {"declare", declare_function, METH_VARARGS, NULL},
            {"open_lines", METHOD(open_lines), METH_VARARGS | METH_KEYWORDS, NULL},
            {"open_fixed_records", open_fixed_records, METH_VARARGS, NULL},
            {"open_sorted_groups", open_sorted_groups, METH_O, NULL},
            {"open_sequence_records", open_sequence_records, METH_VARARGS, NULL},
            {"wait_until_readable", wait_until_readable, METH_O, NULL},
            {"find_bzip2_marker", find_bzip2_marker, METH_VARARGS, NULL},
            {"open_iterator", open_iterator, METH_O, NULL},
            {"pull_batch", pull_batch, METH_VARARGS, NULL},
            {"open_arrow", open_arrow, METH_VARARGS, NULL},
            {"open_series", open_series, METH_VARARGS, NULL},
            {"sample_csv", sample_csv, METH_VARARGS, NULL},
            {"survey_text_table", survey_text_table, METH_VARARGS, NULL},
            {"find_repeated_hours", find_repeated_hours_of_column, METH_VARARGS, NULL},
            {"open_text_table", open_text_table, METH_VARARGS, NULL},
            {"try_text_table", try_text_table, METH_VARARGS, NULL},
            {"read_table_ahead", read_table_ahead, METH_VARARGS, NULL},
            {"pack_levels", pack_levels, METH_VARARGS, NULL},
            {"unpack_levels", unpack_levels, METH_VARARGS, NULL},
            {"type_names", type_names, METH_NOARGS, NULL},
            {"survey_table", survey_table, METH_VARARGS, NULL},
            {"table_as_arrow", table_as_arrow, METH_VARARGS, NULL},
            {"table_as_text", table_as_text, METH_VARARGS, NULL},
            {"table_as_update", table_as_update, METH_VARARGS, NULL},
            {"batch_as_lines", batch_as_lines, METH_VARARGS, NULL},
            {"spell_times", spell_table_times, METH_VARARGS, NULL},
            {"row_numbers", row_numbers, METH_VARARGS, NULL},
            {"table_cells", table_cells, METH_VARARGS, NULL},
            {"table_column", table_column, METH_VARARGS, NULL},
            {"merge_outputs", merge_outputs, METH_VARARGS, NULL},
            {"forms", list_forms, METH_O, NULL},
            {"functions", list_functions, METH_NOARGS, NULL},
            {"gts_from_columns", gts_from_columns, METH_VARARGS, NULL},
            {"combine_series", combine_series, METH_O, NULL},
            {"without_attributes", without_attributes, METH_VARARGS, NULL},
            {"read_input_format", read_input_format, METH_VARARGS, NULL},
            {0},
        },
};

PyMODINIT_FUNC PyInit__core(void) {
    PyTypeObject *const types[] = {
        &HandleType,     &SeriesType,    &ColumnType,  &StackType,          &SourceType,
        &BatchType,      &PairsType,     &ShuffleType, &TaskType,           &ExecutorType,
        &DispatcherType, &WritablesType, &StoredType,  &IteratorSourceType, &ChunkType,
        &RouterType,     &ShardType,     &SorterType,  &KeeperType,
    };
    REFERENCE PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < COUNT_OF(types); i++) {
        if (PyModule_AddType(module, types[i]) < 0) {
            return NULL;
        }
    }
    compiler_init();
    return Py_XNewRef(module);
}
