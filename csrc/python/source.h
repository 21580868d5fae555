// Sources of records as Python objects.
#pragma once

#include "python/binding.h"

#include "job/batch.h"

typedef struct SourceObject {
    PyObject_HEAD
    Source *source;
    bool claimed; // by a task, whose thread reads it without the GIL
} SourceObject;

extern PyTypeObject SourceType, BatchType, BatchIteratorType, GroupsType, TaskType;

// Takes `source`. If that is NULL, it raises MemoryError unless an exception is set.
PyObject *source_object_new(PyTypeObject *type, Source *source);

INLINE PyObject *batch_object_new(Batch *batch) {
    return source_object_new(&BatchType, batch ? &batch->source : NULL);
}
INLINE Batch *batch_of(PyObject *object) { return (Batch *)((SourceObject *)object)->source; }

// A stream over a file descriptor, or over an object with `readinto`. NULL if memory runs out.
Stream *stream_from_python(PyObject *file);

PyObject *open_lines(PyObject *module, PyObject *args, PyObject *keywords);
PyObject *pull_batch(PyObject *module, PyObject *args);
