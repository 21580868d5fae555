#include "job/adds.h"

#include "series/series.h"
#include "vm/macro.h"

static bool push_copy(Vm *vm, const Value *args, MAYBE_UNUSED const Form *form) {
    return push(vm, is_container(args[0]) || is_series(args[0]) ? value_copy(vm->heap, args[0])
                                                                : share(args[0]));
}

// No script can name it.
static Function copy;
static Form copy_form = {.signature = "value -> value",
                         .body = push_copy,
                         .function = &copy,
                         .arity = 1,
                         .declared_arity = 1,
                         .results = 1,
                         .types = {~(TypeSet)0}};
static Function copy = {.name = "adds", .forms = &copy_form};

// Adds the statements once for each name, which takes the place of any ABSENT among them.
static bool add_for_each(List *statements, Value names, const Value *pattern, size_t size) {
    bool ok = true;
    for (size_t i = 0; ok && i < names.list->size * size; i++) {
        Value statement = pattern[i % size];
        ok = list_push(statements,
                       share(is_absent(statement) ? names.list->items[i / size] : statement));
    }
    return ok;
}

Adds adds_of(Value fields) {
    enum { ADDED, CLEARED, COPIED, PICKS, SPREAD, IS_BY_POSITION };
    const Value *field = fields.list->items;
    size_t lone_cell =
        field[PICKS].list->size == 1 ? ~(size_t)field[PICKS].list->items[0].integer : 0;
    return (Adds){fields,
                  field[ADDED],
                  field[CLEARED],
                  field[COPIED],
                  {field[PICKS], field[SPREAD], field[ADDED].list->size, lone_cell},
                  field[IS_BY_POSITION].integer};
}

Value wire_adds(Heap *heap, Value each, const Adds *adds) {
    Value load = function_named("LOAD"), store = function_named("STORE");
    Value clearing[] = {function_named("NULL"), ABSENT, store};
    Value copying[] = {ABSENT, load, {.tag = TYPE_FUNCTION, .function = &copy}, ABSENT, store};
    OWNED Value statements = list_new(heap, 8);
    bool ok = !is_absent(statements) &&
              add_for_each(statements.list, adds->cleared, clearing, COUNT_OF(clearing)) &&
              add_for_each(statements.list, adds->copied, copying, COUNT_OF(copying)) &&
              list_push(statements.list, share(each)) &&
              list_push(statements.list, function_named("EVAL")) &&
              add_for_each(statements.list, adds->added, (Value[]){ABSENT, load}, 2) &&
              list_push(statements.list, END_OF_ROW);
    return ok ? macro_new(heap, statements) : ABSENT;
}

Value wire_rowless(Heap *heap, Value part) {
    return macro_of(heap, (Value[]){part, function_named("EVAL"), END_OF_PART}, 3);
}
