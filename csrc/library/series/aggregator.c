#include "library/series/aggregator.h"

bool make_aggregator(Vm *vm, const Value *args, const Form *form) {
    Value fields[MAX_ARITY + 1];
    for (size_t i = 0; i <= form->arity; i++) {
        fields[i] = i < form->arity ? args[i] : NULL_VALUE;
    }
    OWNED Value made = bundle_new(vm->heap, TYPE_AGGREGATOR, form, fields, form->arity + 1);
    if (is_absent(made)) {
        return false;
    }
    Aggregator self = aggregator_of(made);
    Value *derived = &made.bundle->fields[form->arity];
    return (!self.kind->prepare || self.kind->prepare(vm, &self, derived)) &&
           !is_absent(*derived) && push(vm, take(&made));
}

bool refuse_type(Vm *vm, const Aggregator *self, Type type) {
    return fail(vm, "cannot apply %s to a %s", self->name, type_name(type));
}

bool unify_row(Vm *vm, const Aggregator *self, const Series *row, Mixture mixture) {
    Type type = series_type_at(row, 0);
    if (!is_numeric(type)) {
        return true;
    }
    for (size_t i = 1; i < row->size; i++) {
        Type other = series_type_at(row, i);
        if (!is_numeric(other)) {
            return refuse_type(vm, self, other);
        }
        type = other == TYPE_DOUBLE && mixture == MIXTURE_AS_DOUBLES ? other : type;
    }
    for (size_t i = 0; i < row->size; i++) {
        Value number = series_number(row, i);
        row->values[i] = type == TYPE_LONG ? (Cell){.integer = as_long(number)}
                                           : (Cell){.real = as_double(number)};
        row->types[i] = type;
    }
    return true;
}

Value value_as_text(const Series *series, size_t index, char *spare) {
    if (series_type_at(series, index) == TYPE_STRING) {
        return series_peek(series, index);
    }
    Buffer text = {.bytes = spare, .capacity = SPARE_SIZE};
    buffer_add_scalar(&text, series_number(series, index));
    return string_view(spare, text.size, true);
}

bool turn_to_string(Vm *vm, Value *scalar) {
    assign(scalar, scalar_text(vm->heap, *scalar));
    return !is_absent(*scalar);
}
