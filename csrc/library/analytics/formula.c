#include "library/analytics/formula.h"

#include "vm/macro.h"

Value table_new(Heap *heap, const Table *header, size_t size, size_t count, size_t item_size) {
    char *bytes = NULL;
    Value table = count <= MAX_STRING_SIZE / item_size
                      ? string_reserve(heap, TYPE_BYTES, size + count * item_size, &bytes)
                      : ABSENT;
    if (bytes) {
        memcpy(bytes, header, size);
    }
    return table;
}

static bool call_on_number(Vm *vm, Value state, Value argument) {
    if (!is_number(argument)) {
        return fail(vm, "needs a number, not a %s", type_name(type_of(argument)));
    }
    const Table *table = table_in(state);
    return push_double(vm, table->evaluate(table, &(double){as_double(argument)}));
}

static bool call_on_point(Vm *vm, Value state, Value argument) {
    const Table *table = table_in(state);
    SCRATCH double *point = allocate(table->dimensions, sizeof *point);
    return point && read_numbers(vm, argument, table->dimensions, point) &&
           push_double(vm, table->evaluate(table, point));
}

const Formula OF_NUMBER = {.call = call_on_number}, OF_POINT = {.call = call_on_point};

// A formula's macro pushes a bundle of its state, then calls this, which has no name in scripts.
FUNCTION_BODY(call_formula) {
    const Formula *formula = args[0].bundle->kind;
    Value state = args[0].bundle->fields[0];
    if (formula->call_alone) {
        return formula->call_alone(vm, state);
    }
    OWNED Value argument = pop(vm);
    return !is_absent(argument) && formula->call(vm, state, argument);
}

static const Function CALL;
static Form call_form = {.signature = "formula:AGGREGATOR ... -> ...",
                         .body = call_formula,
                         .reach = REACH_STATE,
                         .function = &CALL,
                         .arity = 1,
                         .declared_arity = 1,
                         .types = {TYPE_BIT(TYPE_AGGREGATOR)}};
static const Function CALL = {.name = "EVAL", .forms = &call_form};

bool push_formula(Vm *vm, const Value *args, const Form *form, const Formula *formula,
                  Value state) {
    Heap *heap = vm->heap;
    OWNED Value name = string_from(heap, form->function->name);
    OWNED Value given = is_absent(state) ? ABSENT : list_of(heap, args, form->arity);
    OWNED Value recipe = is_absent(given) ? ABSENT : value_copy(heap, given);
    OWNED Value core = is_absent(recipe) ? ABSENT : bundle_new(heap, TYPE_AGGREGATOR, formula, &state, 1);
    OWNED Value statements = is_absent(core) ? ABSENT : list_of(heap, (Value[]){core, function_value(&CALL)}, 2);
    OWNED Value macro = macro_new(heap, statements);
    Value fields[] = {name, macro, recipe, core};
    return !is_absent(name) && !is_absent(macro) &&
           push(vm, bundle_new(heap, TYPE_FUNCTION, NULL, fields, COUNT_OF(fields)));
}
