// Sources of records as Python objects.
#pragma once

#include "python/binding.h"

#include "hadoop/split.h"
#include "job/batch.h"
#include "value/text.h"

typedef struct SourceObject {
    PyObject_HEAD
    Source *source;
    bool claimed;       // by a task, whose thread reads it without the GIL
    PyObject *refiller; // of a batch: the task that can put its next records there, or NULL
    PyObject *lenders;  // of a batch: the others whose heaps hold its records, or NULL
    PyObject *origin;   // of the rows of an Arrow batch: what Python made them from, or NULL
} SourceObject;

extern PyTypeObject SourceType, BatchType, PairsType, TaskType, WritablesType, IteratorSourceType;

// Takes `source`. If that is NULL, it raises MemoryError unless an exception is set.
PyObject *source_object_new(PyTypeObject *type, Source *source);

INLINE PyObject *batch_object_new(Batch *batch) {
    return source_object_new(&BatchType, batch ? &batch->source : NULL);
}
INLINE Batch *batch_of(PyObject *object) { return (Batch *)((SourceObject *)object)->source; }

// Replaces the records of a batch with those that its task emits next. If there are none, the
// task's `run` tells why.
MUST_CHECK bool task_refill(PyObject *task, Batch *batch);

// For "O&": borrows the UTF-8 of a str, or the contents of bytes, as a Text.
int text_from_python(PyObject *object, void *text);

// From a formats.streams.Stream. It has no stream if that fails.
Split split_from_python(PyObject *object);

PyObject *wait_until_readable(PyObject *module, PyObject *file);
PyObject *open_lines(PyObject *module, PyObject *args, PyObject *keywords);
PyObject *open_fixed_records(PyObject *module, PyObject *args);
PyObject *open_sorted_groups(PyObject *module, PyObject *stream);
PyObject *open_sequence_records(PyObject *module, PyObject *args);
PyObject *find_bzip2_marker(PyObject *module, PyObject *args);
PyObject *open_series(PyObject *module, PyObject *args);
PyObject *open_iterator(PyObject *module, PyObject *iterator);
PyObject *pull_batch(PyObject *module, PyObject *args);

// text_tables.c

PyObject *sample_csv(PyObject *module, PyObject *args);
PyObject *survey_text_table(PyObject *module, PyObject *args);
PyObject *find_repeated_hours_of_column(PyObject *module, PyObject *args);
PyObject *open_text_table(PyObject *module, PyObject *args);
PyObject *try_text_table(PyObject *module, PyObject *args);
PyObject *read_table_ahead(PyObject *module, PyObject *args);
