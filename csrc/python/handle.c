// Values that have no Python counterpart. A handle's value never changes: it is copied in and out.
#include "python/binding.h"

#include "series/series.h"

PyObject *raise_copy_failure(const Heap *heap) {
    if (!heap->too_deep) {
        return PyErr_NoMemory();
    }
    PyObject *class = HOST("ConversionError");
    return class ? PyErr_Format(class, "this value is nested more than %d deep", MAX_NESTING)
                 : NULL;
}

// The heap of some handles, which lasts until the last of them goes. The GIL guards it.
typedef struct Shelf {
    size_t holders;
    Heap heap;
} Shelf;

static Shelf *shelf_new(bool pooled) {
    Shelf *shelf = malloc(sizeof *shelf);
    if (shelf) {
        shelf->holders = 1;
        heap_init(&shelf->heap, pooled);
    }
    return shelf;
}

static void shelf_release(Shelf *shelf) {
    if (shelf && --shelf->holders == 0) {
        heap_finalize(&shelf->heap);
        free(shelf);
    }
}

// Series come by the million, and take a third of the memory if they share. Any other value may
// hold a cycle, which only the end of its heap frees.
static Shelf *shelf_for(Value value) {
    enum { FULL = 8 * HEAP_PAGE_SIZE };
    static Shelf *shared;
    if (!is_series(value)) {
        return shelf_new(false);
    }
    if (!shared || shared->heap.footprint >= FULL) {
        shelf_release(shared);
        shared = shelf_new(true);
    }
    if (shared) {
        shared->holders++;
    }
    return shared;
}

PyObject *handle_new(PyTypeObject *type, Value value) {
    REFERENCE PyObject *self = type ? type->tp_alloc(type, 0) : NULL;
    Handle *handle = (Handle *)self;
    if (!handle) {
        return NULL;
    }
    if (!(handle->shelf = shelf_for(value))) {
        return PyErr_NoMemory();
    }
    handle->value = value_copy(&handle->shelf->heap, value);
    if (is_absent(handle->value)) {
        return raise_copy_failure(&handle->shelf->heap);
    }
    if (PyType_IS_GC(type) && type->tp_basicsize == sizeof(Handle) && !type->tp_dictoffset) {
        PyObject_GC_UnTrack(self); // it holds no object, so the collector need not visit it
    }
    return Py_NewRef(self);
}

static void handle_free(PyObject *self) {
    Handle *handle = (Handle *)self;
    release(handle->value);
    shelf_release(handle->shelf);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *handle_repr(PyObject *self) {
    return PyUnicode_FromFormat("<%s>", type_name(type_of(((Handle *)self)->value)));
}

PyTypeObject HandleType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if.Opaque",
    .tp_doc = "A macro, mapper or the like, which can only be given back to a script.",
    .tp_basicsize = sizeof(Handle),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_dealloc = handle_free,
    .tp_repr = handle_repr,
};
