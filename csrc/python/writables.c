// Writables and the records of SequenceFiles, to and from bytes.
#include "python/source.h"

#include "hadoop/record_codecs.h"

// Without a name, the value chooses.
static bool choose_class(const Writables *writables, Text name, Value value, WritableClass *class) {
    return name.size > 0 ? writable_class(writables, name, class)
                         : writable_class_of(writables, value, class);
}

EXCLUSIVE_METHOD(encode) {
    Writables writables = {.vm = vm, .named = true};
    PyObject *object;
    Text name;
    if (!PyArg_ParseTuple(args, "OO&O&", &object, text_from_python, &name, text_from_python,
                          &writables.declarations)) {
        return NULL;
    }
    OWNED Value value = from_python(vm->heap, object);
    OWNED_BUFFER Buffer out = {0};
    WritableClass class;
    bool ok = !is_absent(value) && choose_class(&writables, name, value, &class) &&
              writable_encode(&writables, &class, value, &out);
    return ok ? buffer_to_python(&out) : none_or_failure(vm, false);
}

EXCLUSIVE_METHOD(decode) {
    Writables writables = {.vm = vm};
    PyObject *data;
    Text name;
    if (!PyArg_ParseTuple(args, "SO&O&", &data, text_from_python, &name, text_from_python,
                          &writables.declarations)) {
        return NULL;
    }
    OWNED Value bytes = from_python(vm->heap, data); // for the slack after them
    WritableClass class;
    OWNED Value value = !is_absent(bytes) && writable_class(&writables, name, &class)
                            ? writable_decode(&writables, &class, text_of(bytes))
                            : ABSENT;
    return is_absent(value) ? none_or_failure(vm, false) : to_python(value);
}

// Returns how many records went in, which is not all of them if there is a failure.
static size_t pack_batch(SequencePacker *packer, const Batch *batch) {
    PyThreadState *thread = PyEval_SaveThread();
    size_t count = 0;
    while (count < batch_size(batch) && sequence_pack(packer, batch_record(batch, count))) {
        count++;
    }
    PyEval_RestoreThread(thread);
    return count;
}

EXCLUSIVE_METHOD(pack) {
    SequencePacker packer = {.writables.vm = vm};
    PyObject *object;
    Text key_name, value_name;
    int in_blocks;
    if (!PyArg_ParseTuple(args, "O!O&O&O&p", &BatchType, &object, text_from_python, &key_name,
                          text_from_python, &value_name, text_from_python,
                          &packer.writables.declarations, &in_blocks)) {
        return NULL;
    }
    const Batch *batch = batch_of(object);
    Record first =
        batch_size(batch) > 0 ? batch_record(batch, 0) : (Record){NULL_VALUE, NULL_VALUE};
    if (!choose_class(&packer.writables, key_name, first.key, &packer.key_class) ||
        !choose_class(&packer.writables, value_name, first.value, &packer.value_class)) {
        return raise_failure(vm);
    }
    packer.in_blocks = in_blocks;
    size_t count = pack_batch(&packer, batch);
    REFERENCE PyObject *error =
        count < batch_size(batch) ? exception_of_failure(vm) : Py_NewRef(Py_None);
    const Buffer *parts = packer.parts;
    Text keys = packer.key_class.name, values = packer.value_class.name;
    PyObject *result =
        Py_BuildValue("(s#s#)(NNNN)nO", keys.bytes, keys.size, values.bytes, values.size,
                      buffer_to_python(&parts[0]), buffer_to_python(&parts[1]),
                      buffer_to_python(&parts[2]), buffer_to_python(&parts[3]), count, error);
    for (size_t i = 0; i < BLOCK_PARTS; i++) {
        buffer_free(&parts[i]);
    }
    return result;
}

EXCLUSIVE_METHOD(decompress) {
    RecordRun run;
    Text name;
    long long split_left;
    if (!PyArg_ParseTuple(args, "O&O&O&L", text_from_python, &run.data, text_from_python, &name,
                          text_from_python, &run.sync, &split_left)) {
        return NULL;
    }
    bool ok = record_codec_named(vm, name, &run.codec, &run.workspace);
    if (!ok || !run.codec) {
        return none_or_failure(vm, ok);
    }
    run.split_left = split_left;
    OWNED_BUFFER Buffer records = {0};
    PyThreadState *thread = PyEval_SaveThread();
    size_t used = decompress_records(run, &records);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("Nn", buffer_to_python(&records), used);
}

PyTypeObject WritablesType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "warpscript_if._core.Writables",
    .tp_base = &StackType,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_methods =
        (PyMethodDef[]){
            {"encode", encode, METH_VARARGS, NULL},
            {"decode", decode, METH_VARARGS, NULL},
            {"decompress", decompress, METH_VARARGS, NULL},
            {"pack", pack, METH_VARARGS, NULL},
            {0},
        },
};
