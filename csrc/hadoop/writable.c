// The classes of Writables, and their text.
#include "hadoop/writable.h"

#define LITERAL(text) {text, sizeof(text) - 1}

// A plain ArrayWritable does not say what it holds, and is taken to be what Warp 10 writes.
const WritableClass BUILT_IN_WRITABLES[] = {
#define X(kind, name, number, types)                                                               \
    {WRITABLE_##kind, number, types, LITERAL(HADOOP_IO name), LITERAL(HADOOP_IO "ObjectWritable")},
    WRITABLE_CLASSES(X)
#undef X
};

const Primitive PRIMITIVES[] = {
    {"boolean", WRITABLE_BOOLEAN}, {"byte", WRITABLE_BYTE}, {"short", WRITABLE_SHORT},
    {"int", WRITABLE_INT},         {"long", WRITABLE_LONG}, {"float", WRITABLE_FLOAT},
    {"double", WRITABLE_DOUBLE},   {"char", WRITABLE_CHAR},
};

static bool find_declared(Text declarations, Text name, WritableClass *class) {
    while (declarations.size > 0) {
        Text line = text_next(&declarations, '\n'), declared = text_next(&line, '=');
        if (text_equal(declared, name)) {
            bool is_array = text_is(text_next(&line, ':'), "array");
            *class = (WritableClass){
                .kind = is_array ? WRITABLE_ARRAY : WRITABLE_GENERIC,
                .types = BUILT_IN_WRITABLES[is_array ? WRITABLE_ARRAY : WRITABLE_OBJECT].types,
                .name = declared,
                .members = line};
            return true;
        }
    }
    return false;
}

bool writable_class(const Writables *writables, Text name, WritableClass *class) {
    if (find_declared(writables->declarations, name, class)) {
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(BUILT_IN_WRITABLES); i++) {
        if (text_equal(BUILT_IN_WRITABLES[i].name, name)) {
            *class = BUILT_IN_WRITABLES[i];
            return true;
        }
    }
    return fail(writables->vm,
                "the Writable class %.*s is unknown: if it is an ArrayWritable or a "
                "GenericWritable, set warpscript.writable.%.*s to array:<class> or "
                "generic:<class>,<class>",
                SHOWN_TEXT(name), SHOWN_TEXT(name));
}

bool writable_class_of(const Writables *writables, Value value, WritableClass *class) {
    static const WritableKind USUAL[] = {WRITABLE_LONG,    WRITABLE_TEXT,  WRITABLE_DOUBLE,
                                         WRITABLE_BOOLEAN, WRITABLE_BYTES, WRITABLE_NULL,
                                         WRITABLE_ARRAY,   WRITABLE_MAP};
    if (writables->named && type_of(value) == TYPE_VLIST) {
        return writable_class(writables, text_of(value.list->items[0]), class);
    }
    for (size_t i = 0; i < COUNT_OF(USUAL); i++) {
        if (has_type(value, BUILT_IN_WRITABLES[USUAL[i]].types)) {
            *class = BUILT_IN_WRITABLES[USUAL[i]];
            return true;
        }
    }
    return fail(writables->vm, "no Writable holds a %s", type_name(type_of(value)));
}

// The double whose digits are the fewest, but at least two, that tell a float from its neighbours.
static double with_digits_of_float(double single) {
    if (single == 0 || !isfinite(single)) {
        return single;
    }
    Decimal exact = decimal_of(fabs(single)), unit = {1, exact.exponent};
    for (; exact.digits / unit.digits >= 100; unit.exponent++) {
        unit.digits *= 10;
    }
    for (; unit.digits > 1; unit.digits /= 10, unit.exponent--) {
        uint64_t digits = exact.digits / unit.digits, twice_rest = exact.digits % unit.digits * 2;
        digits += twice_rest + (digits & 1) > unit.digits;
        double rounded = copysign(decimal_to_double((Decimal){digits, unit.exponent}), single);
        if ((float)rounded == (float)single) {
            return rounded;
        }
    }
    return single;
}

Value writable_to_string(Vm *vm, const WritableClass *class, Value value) {
    if (class->kind > WRITABLE_BYTES) {
        vm_record_error(vm, "%.*s has no text form: read it with SequenceFileInputFormat",
                        SHOWN_TEXT(class->name));
        return ABSENT;
    }
    OWNED_BUFFER Buffer text = {0};
    switch (class->kind) {
    case WRITABLE_TEXT:
        return share(value);
    case WRITABLE_NULL:
        return string_from(vm->heap, "(null)");
    case WRITABLE_FLOAT:
        buffer_add_double(&text, with_digits_of_float(value.real));
        break;
    case WRITABLE_BYTES:
        for (size_t i = 0; i < size_of(value); i++) {
            buffer_add(&text, " ", i > 0);
            buffer_add_encoded(&text, ENCODING_HEX, value.bytes + i, 1);
        }
        break;
    default:
        buffer_add_scalar(&text, value);
    }
    return buffer_string(vm->heap, &text);
}
