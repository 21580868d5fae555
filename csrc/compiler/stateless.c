// Proves that a macro carries nothing from one run to the next: it calls no function that reaches
// the interpreter's state, and each variable that it reads it has either just stored, or never
// changes at all.
#include "compiler/program.h"
#include "value/children.h"

enum { MOST_VARIABLES = 64, MOST_MACROS = 256, DEEPEST_TABLE = 3 };

typedef uint64_t VariableSet;

typedef struct Analysis {
    Vm *vm;
    const Variable *variables[MOST_VARIABLES];
    size_t variable_count, macro_count;
    VariableSet constants, written; // read as they were before the first run; stored anywhere
    bool reads_table;               // a constant is a collection
    bool may_change_collection;
} Analysis;

// 0 if there are too many to follow.
static VariableSet bit_of(Analysis *analysis, const Variable *variable) {
    size_t number = 0;
    while (number < analysis->variable_count && analysis->variables[number] != variable) {
        number++;
    }
    if (!variable || number == MOST_VARIABLES) {
        return 0;
    }
    analysis->variables[number] = variable;
    analysis->variable_count = MAX(analysis->variable_count, number + 1);
    return (VariableSet)1 << number;
}

// Arithmetic on decimals and matrices is in Python, so it is declared as reaching the outside.
static Reach reach_of(const Form *form) {
    const TypeSet foreign =
        TYPE_BIT(TYPE_BIGDECIMAL) | TYPE_BIT(TYPE_MATRIX) | TYPE_BIT(TYPE_VECTOR);
    for (size_t i = 0; i < form->arity; i++) {
        if ((form->types[i] & ~foreign) == 0) {
            return REACH_ARGUMENTS;
        }
    }
    return form->reach;
}

static bool reaches_state(const Function *function) {
    const Form *form = function->forms;
    while (form && reach_of(form) != REACH_STATE) {
        form = form->next;
    }
    return form != NULL;
}

// Whether a call is sure to change no collection, but through macros, which are checked too.
static bool only_reads(const Step *call) {
    static const char *const readers[] = {
        "GET", "CONTAINS", "CONTAINSKEY", "SIZE", "ISNULL", "TYPEOF", "DROP",    "DUP",  "SWAP",
        "ROT", "PICK",     "ROLL",        "]",    "}",      "->LIST", "LIST->",  "JOIN", "+",
        "-",   "*",        "/",           "==",   "!=",     "<",      "<=",      ">",    ">=",
        "&&",  "||",       "AND",         "OR",   "SPLIT",  "TOLONG", "TODOUBLE"};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (is_builtin_named(call->operand, readers[i])) {
            return true;
        }
    }
    bool takes_scalars = true;
    for (const Form *form = call->operand.function->forms; form; form = form->next) {
        takes_scalars &= reach_of(form) == REACH_ARGUMENTS;
        for (size_t i = 0; i < form->arity; i++) {
            takes_scalars &= form->types[i] < TYPE_BIT(TYPE_MAP);
        }
    }
    return takes_scalars;
}

// A scalar, or collections of them.
static bool is_plain(Value value, int depth) {
    if (type_of(value) <= TYPE_STRING) {
        return true;
    }
    bool plain = is_container(value) && type_of(value) < TYPE_MACRO && depth > 0;
    Children children = plain ? children_of(value.object) : (Children){0};
    for (size_t i = 0; plain && i < children.count; i++) {
        plain = is_plain(children.values[i], depth - 1);
    }
    return plain;
}

// Whether the step pushes the names for a STORE or LSTORE that is sure to store them all.
static bool pushes_names(const Analysis *analysis, const Step *step) {
    return step->kind == STEP_PUSH && is_list(step->operand) &&
           header_of(step->operand.list)->frozen &&
           (is_builtin_named(step[1].operand, "STORE") ||
            (is_builtin_named(step[1].operand, "LSTORE") && analysis->vm->settings.strict));
}

static bool check_macro(Analysis *analysis, Value macro, VariableSet stored);

static bool check_constant(Analysis *analysis, const Variable *variable, VariableSet stored) {
    VariableSet bit = bit_of(analysis, variable);
    if (!bit || is_absent(variable->value)) {
        return false;
    }
    bool is_new = !(analysis->constants & bit);
    analysis->constants |= bit;
    if (is_macro(variable->value)) {
        return check_macro(analysis, variable->value, stored);
    }
    analysis->reads_table |= is_container(variable->value);
    return !is_new || is_plain(variable->value, DEEPEST_TABLE);
}

static void note_store(Analysis *analysis, const Variable *variable, VariableSet *stored) {
    *stored |= bit_of(analysis, variable);
    analysis->written |= bit_of(analysis, variable);
}

static bool check_step(Analysis *analysis, const Step *step, VariableSet *stored) {
    if (step->index > 0 && pushes_names(analysis, step - 1)) {
        const List *names = step[-1].operand.list;
        for (size_t i = 0; i < names->size; i++) {
            if (!is_null(names->items[i])) {
                note_store(analysis, vm_variable(analysis->vm, names->items[i]), stored);
            }
        }
        return !step->is_target;
    }
    switch (step->kind) {
    case STEP_PUSH:
        return is_macro(step->operand)
                   ? check_macro(analysis, step->operand, *stored)
                   : type_of(step->operand) <= TYPE_STRING || pushes_names(analysis, step);
    case STEP_CALL:
    case STEP_EVAL:
        analysis->may_change_collection |= is_builtin(step->operand) && !only_reads(step);
        return is_builtin(step->operand) && !reaches_state(step->operand.function);
    case STEP_LOAD:
    case STEP_RUN:
        return (*stored & bit_of(analysis, step->variable)) != 0 ||
               check_constant(analysis, step->variable, *stored);
    case STEP_STORE:
        note_store(analysis, step->variable, stored);
        return true;
    default:
        return true;
    }
}

// One pass will do: a jump backwards can only bring more stored variables than were there before.
static bool check_macro(Analysis *analysis, Value macro, VariableSet stored) {
    const Program *program =
        ++analysis->macro_count <= MOST_MACROS ? program_of(analysis->vm, macro) : NULL;
    SCRATCH VariableSet *before = program ? allocate(program->size + 1, sizeof *before) : NULL;
    if (!before) {
        return false;
    }
    memset(before, 0xFF, (program->size + 1) * sizeof *before);
    before[0] = stored;
    for (const Step *step = program->steps; step < program->steps + program->size; step++) {
        stored = before[step->index];
        for (const Scope *scope = step->scope; scope; scope = scope->outer) {
            before[scope->end] &=
                scope->kind == SCOPE_TRY || scope->kind == SCOPE_CATCH ? stored : ~(VariableSet)0;
        }
        if (!check_step(analysis, step, &stored)) {
            return false;
        }
        before[step->index + 1] &= step->kind == STEP_JUMP ? ~(VariableSet)0 : stored;
        before[step->target] &= stored; // 0, where there is no target, has been dealt with
    }
    return true;
}

bool macro_is_stateless(Vm *vm, Value macro) {
    Analysis analysis = {.vm = vm};
    return check_macro(&analysis, macro, 0) && !(analysis.constants & analysis.written) &&
           !(analysis.reads_table && analysis.may_change_collection);
}
