// Compiles a macro to steps.
#include "trace/optimiser.h"

// Past these, a literal macro is pushed and called instead of being spliced in.
enum { MAX_SPLICE_DEPTH = 40, MAX_SPLICED_STEPS = 20000 };

const char TRANSPARENT_MACRO = 0, FEED_LOOP_MACRO = 0, ROW_LOOP_MACRO = 0;

typedef struct Compiler {
    Vm *vm;
    Program *program;
    size_t capacity;
    Scope *scope;
    Value macro;
    uint32_t statement;
    int depth;
    bool failed;
    Step discarded_step; // these two are written to once memory has run out
    Scope discarded_scope;
} Compiler;

// A function that follows literal macros, and perhaps a BOOLEAN or LONG after them.
typedef struct Construct {
    const Value *macros;
    uint32_t count;
    Value option;
} Construct;

typedef struct Lowering {
    const char *name;
    void (*lower)(Compiler *compiler, const Construct *construct, const struct Lowering *lowering);
    uint32_t macros;  // that it needs
    bool conditional; // one more before them is the condition
    Type option;
    uint8_t operands;
    bool counted; // unless the option says otherwise
    Gather gather;
} Lowering;

static uint32_t here(const Compiler *compiler) { return (uint32_t)compiler->program->size; }

static Step *step_numbered(Compiler *compiler, uint32_t index) {
    return compiler->failed ? &compiler->discarded_step : &compiler->program->steps[index];
}

// The step is good until the next is added.
static Step *add(Compiler *compiler, StepKind kind) {
    Program *program = compiler->program;
    if (!compiler->failed && program->size == compiler->capacity) {
        compiler->capacity = 2 * compiler->capacity + 8;
        Step *steps = reallocate(program->steps, compiler->capacity, sizeof(Step));
        compiler->failed = !steps;
        program->steps = steps ? steps : program->steps;
    }
    Step *step = step_numbered(compiler, here(compiler));
    *step = (Step){.kind = kind,
                   .ops = 1,
                   .index = here(compiler),
                   .scope = compiler->scope,
                   .macro = compiler->macro,
                   .statement = compiler->statement};
    program->size += !compiler->failed;
    return step;
}

// Aims an earlier step at the next one to be added.
static void land(Compiler *compiler, uint32_t jump) {
    step_numbered(compiler, jump)->target = here(compiler);
}

static Scope *open_scope(Compiler *compiler, ScopeKind kind) {
    Scope *scope = malloc(sizeof *scope);
    if (!scope) {
        compiler->failed = true;
        return &compiler->discarded_scope;
    }
    *scope = (Scope){
        .kind = kind, .outer = compiler->scope, .next_in_program = compiler->program->scopes};
    return compiler->scope = compiler->program->scopes = scope;
}

static void close_scope(Compiler *compiler, Scope *scope) {
    scope->end = here(compiler);
    compiler->scope = scope->outer;
}

static void lower_statements(Compiler *compiler, Value macro);

static Scope *splice(Compiler *compiler, Value macro) {
    Scope *scope = open_scope(compiler, SCOPE_MACRO);
    lower_statements(compiler, macro);
    close_scope(compiler, scope);
    return scope;
}

// Adds the first step of a construct, which can hand the construct back to its function.
static Step *add_opening(Compiler *compiler, StepKind kind, const Construct *construct) {
    Step *step = add(compiler, kind);
    step->literals = construct->count + !is_absent(construct->option);
    step->ops += step->literals;
    return step;
}

static void lower_eval(Compiler *compiler, const Construct *construct,
                       MAYBE_UNUSED const Lowering *lowering) {
    splice(compiler, construct->macros[0]);
}

static void lower_if(Compiler *compiler, const Construct *construct, const Lowering *lowering) {
    const Value *branches = construct->macros + construct->count - lowering->macros;
    if (branches > construct->macros) {
        splice(compiler, construct->macros[0]);
    }
    uint32_t test =
        add_opening(compiler, branches > construct->macros ? STEP_TEST : STEP_IF, construct)->index;
    splice(compiler, branches[0]);
    uint32_t skip = lowering->macros == 2 ? add(compiler, STEP_JUMP)->index : test;
    if (lowering->macros == 2) {
        land(compiler, test);
        splice(compiler, branches[1]);
    }
    land(compiler, skip);
    step_numbered(compiler, test)->after = here(compiler);
}

static void lower_cases(Compiler *compiler, const Value *macros, uint32_t count) {
    uint32_t latest_jump = 0; // each jump's target holds the jump before it, until the end is known
    for (; count > 1; count -= 2, macros += 2) {
        splice(compiler, macros[0]);
        uint32_t test = add(compiler, STEP_CASE)->index;
        splice(compiler, macros[1]);
        Step *jump = add(compiler, STEP_JUMP);
        jump->target = latest_jump;
        latest_jump = jump->index;
        land(compiler, test);
    }
    splice(compiler, macros[0]);
    while (latest_jump > 0 && !compiler->failed) {
        uint32_t earlier = step_numbered(compiler, latest_jump)->target;
        land(compiler, latest_jump);
        latest_jump = earlier;
    }
}

static void lower_switch(Compiler *compiler, const Construct *construct,
                         MAYBE_UNUSED const Lowering *lowering) {
    lower_cases(compiler, construct->macros, construct->count);
}

// `before` and `after` are the conditions of WHILE and UNTIL, or ABSENT.
static void lower_loop(Compiler *compiler, const Construct *construct, const Lowering *lowering,
                       Value before, Value body, Value after) {
    Step *enter = add_opening(compiler, STEP_LOOP_ENTER, construct);
    enter->operands = lowering->operands;
    enter->gather = lowering->gather;
    enter->counted = is_absent(construct->option) ? lowering->counted : construct->option.integer;
    uint32_t head = enter->index + 1, test = 0;
    Scope *loop = open_scope(compiler, SCOPE_LOOP);
    if (!is_absent(before)) {
        splice(compiler, before);
        test = add(compiler, STEP_TEST)->index;
    }
    uint32_t next = add(compiler, STEP_LOOP_NEXT)->index;
    Scope *turn = open_scope(compiler, lowering->gather ? SCOPE_PLAIN : SCOPE_LOOP_BODY);
    splice(compiler, body);
    close_scope(compiler, turn);
    turn->again = here(compiler);
    if (lowering->gather) {
        add(compiler, STEP_LOOP_GATHER);
    }
    if (!is_absent(after)) {
        splice(compiler, after);
    }
    add(compiler, is_absent(after) ? STEP_JUMP : STEP_TEST)->target = head;
    close_scope(compiler, loop);
    turn->end = here(compiler);
    land(compiler, next);
    land(compiler, is_absent(before) ? next : test);
    add(compiler, STEP_LOOP_LEAVE)->gather = lowering->gather;
    step_numbered(compiler, head - 1)->after = here(compiler);
}

static void lower_for(Compiler *compiler, const Construct *construct, const Lowering *lowering) {
    lower_loop(compiler, construct, lowering, ABSENT, construct->macros[0], ABSENT);
}

static void lower_while(Compiler *compiler, const Construct *construct, const Lowering *lowering) {
    lower_loop(compiler, construct, lowering, construct->macros[0], construct->macros[1], ABSENT);
}

static void lower_until(Compiler *compiler, const Construct *construct, const Lowering *lowering) {
    lower_loop(compiler, construct, lowering, ABSENT, construct->macros[0], construct->macros[1]);
}

static void lower_try(Compiler *compiler, const Construct *construct,
                      MAYBE_UNUSED const Lowering *lowering) {
    Scope *scope = open_scope(compiler, SCOPE_TRY);
    splice(compiler, construct->macros[0]);
    uint32_t skip = add(compiler, STEP_JUMP)->index;
    close_scope(compiler, scope);
    scope = open_scope(compiler, SCOPE_CATCH);
    scope->finally = construct->macros[2];
    splice(compiler, construct->macros[1]);
    close_scope(compiler, scope);
    land(compiler, skip);
    splice(compiler, construct->macros[2]);
}

static const Lowering lowerings[] = {
    {"EVAL", lower_eval, .macros = 1},
    {"IFT", lower_if, .macros = 1, .conditional = true},
    {"IFTE", lower_if, .macros = 2, .conditional = true},
    {"SWITCH", lower_switch, .option = TYPE_LONG},
    {"FOR", lower_for, .macros = 1, .option = TYPE_BOOLEAN, .operands = 2, .counted = true},
    {"FOREACH", lower_for, .macros = 1, .option = TYPE_BOOLEAN, .operands = 1},
    {"WHILE", lower_while, .macros = 2, .option = TYPE_BOOLEAN},
    {"UNTIL", lower_until, .macros = 2, .option = TYPE_BOOLEAN},
    {"LMAP", lower_for, .macros = 1, .option = TYPE_BOOLEAN, .operands = 1, .counted = true,
     .gather = GATHER_VALUES},
    {"LFILTER", lower_for, .macros = 1, .option = TYPE_BOOLEAN, .operands = 1, .counted = true,
     .gather = GATHER_KEPT},
    {"FILTERBY", lower_for, .macros = 1, .operands = 1, .gather = GATHER_KEPT},
    {"GROUPBY", lower_for, .macros = 1, .operands = 1, .gather = GATHER_GROUPS},
    {"TRY", lower_try, .macros = 3},
};

static Function *builtin(const char *name) { return function_find(name, strlen(name)); }

// The built-in functions that the compiler knows, as they were before any could be replaced.
static struct {
    const Function *load, *store, *run, *list_store, *open_list, *close_list, *null, *section;
    const Function *break_, *continue_, *return_, *stop, *eval;
} known;

void compiler_init(void) {
    for (size_t i = 0; i < COUNT_OF(lowerings); i++) {
        builtin(lowerings[i].name)->lowering = &lowerings[i];
    }
    known = (__typeof__(known)){
        builtin("LOAD"),  builtin("STORE"),    builtin("RUN"),    builtin("LSTORE"),
        builtin("["),     builtin("]"),        builtin("NULL"),   builtin("SECTION"),
        builtin("BREAK"), builtin("CONTINUE"), builtin("RETURN"), builtin("STOP"),
        builtin("EVAL"),
    };
    rules_init();
}

Value load_function(void) { return function_value(known.load); }
Value run_function(void) { return function_value(known.run); }

static bool is(Value statement, const Function *function) {
    return is_builtin(statement) && statement.function == function;
}

static bool may_splice(const Compiler *compiler, Value macro) {
    const List *statements = macro_statements(macro);
    bool ok = compiler->vm->settings.hot && compiler->depth < MAX_SPLICE_DEPTH &&
              here(compiler) < MAX_SPLICED_STEPS && !macro_is_secure(macro);
    for (size_t i = 0; ok && i < statements->size; i++) {
        ok = !is(statements->items[i], known.section); // which needs a frame to end with
    }
    return ok;
}

// How many of the `available` literal macros a function takes, or 0 if it must be called.
static uint32_t macros_taken(const Lowering *lowering, Value option, uint32_t available) {
    if (!lowering || (!is_absent(option) && type_of(option) != lowering->option)) {
        return 0;
    }
    if (lowering->option == TYPE_LONG) {
        bool fits = is_long(option) && option.integer >= 0 && option.integer <= (available - 1) / 2;
        return fits ? 2 * (uint32_t)option.integer + 1 : 0;
    }
    return available < lowering->macros ? 0
                                        : MIN(available, lowering->macros + lowering->conditional);
}

static void add_push(Compiler *compiler, Value operand) {
    add(compiler, STEP_PUSH)->operand = operand;
}

// Each of the lower_ functions below is given the statements that are left, and returns how many it
// has dealt with.

static size_t lower_macros(Compiler *compiler, const Value *rest, size_t left) {
    uint32_t count = 1;
    while (count < left && is_macro(rest[count])) {
        count++;
    }
    Value option =
        count < left && (is_boolean(rest[count]) || is_long(rest[count])) ? rest[count] : ABSENT;
    uint32_t function = count + !is_absent(option);
    const Lowering *lowering =
        function < left && is_builtin(rest[function]) ? rest[function].function->lowering : NULL;
    uint32_t taken = macros_taken(lowering, option, count);
    for (uint32_t i = count - taken; i < count; i++) {
        taken = may_splice(compiler, rest[i]) ? taken : 0;
    }
    for (uint32_t i = 0; i < count - taken; i++) {
        add_push(compiler, rest[i]);
    }
    if (taken == 0) {
        return count;
    }
    compiler->statement += function;
    lowering->lower(compiler, &(Construct){rest + count - taken, taken, option}, lowering);
    return function + 1;
}

// `[ 'a' 'b' ] STORE` has its list made once, since nothing else can see it.
static size_t lower_names(Compiler *compiler, const Value *rest, size_t left) {
    size_t end = 1;
    while (end < left && (is_string(rest[end]) || is(rest[end], known.null))) {
        end++;
    }
    if (end + 1 >= left || !is(rest[end], known.close_list) ||
        !(is(rest[end + 1], known.store) || is(rest[end + 1], known.list_store))) {
        return 0;
    }
    Heap *heap = compiler->vm->heap;
    Value names = list_of(heap, rest + 1, end - 1), *constants = &compiler->program->constants;
    if (is_absent(*constants)) {
        *constants = list_new(heap, 2);
    }
    if (is_absent(*constants) || !list_push(constants->list, share(names))) {
        compiler->failed = true;
    } else {
        for (size_t i = 0; i < names.list->size; i++) {
            names.list->items[i] =
                is_builtin(names.list->items[i]) ? NULL_VALUE : names.list->items[i];
        }
        header_of(names.list)->frozen = true;
        Step *push = add(compiler, STEP_PUSH);
        push->operand = names;
        push->names_stored = is(rest[end + 1], known.store) || compiler->vm->settings.strict;
    }
    release(names);
    return end + 1;
}

static void add_access(Compiler *compiler, Access access, Value name, uint8_t ops) {
    Step *step = add(compiler, access == ACCESS_LOAD  ? STEP_LOAD
                               : access == ACCESS_RUN ? STEP_RUN
                                                      : STEP_STORE);
    step->ops = ops;
    step->operand = name;
    step->variable = vm_variable(compiler->vm, name);
    compiler->failed |= !step->variable;
}

static size_t lower_register(Compiler *compiler, const Function *function) {
    Access access = function->register_access;
    if (access == ACCESS_NONE || access == ACCESS_STORE_IF_UNDEFINED) {
        return 0;
    }
    add_access(compiler, access, long_value(function->register_number), 1);
    return 1;
}

static size_t lower_name(Compiler *compiler, const Value *rest, size_t left) {
    const Function *function = left > 1 && is_builtin(rest[1]) ? rest[1].function : NULL;
    if (function != known.load && function != known.store && function != known.run) {
        return 0;
    }
    compiler->statement++;
    Access access = function == known.load  ? ACCESS_LOAD
                    : function == known.run ? ACCESS_RUN
                                            : ACCESS_STORE;
    add_access(compiler, access, rest[0], 2);
    return 2;
}

static size_t lower_statement(Compiler *compiler, const Value *rest, size_t left) {
    size_t done = is_macro(*rest)              ? lower_macros(compiler, rest, left)
                  : is_string(*rest)           ? lower_name(compiler, rest, left)
                  : is(*rest, known.open_list) ? lower_names(compiler, rest, left)
                  : is_builtin(*rest)          ? lower_register(compiler, rest->function)
                                               : 0;
    if (done > 0) {
        return done;
    }
    if (is_definition(*rest) && may_splice(compiler, rest->bundle->fields[DEFINITION_MACRO])) {
        Scope *scope = splice(compiler, rest->bundle->fields[DEFINITION_MACRO]);
        scope->caller = compiler->macro;
        scope->statement = compiler->statement;
    } else {
        StepKind kind = type_of(*rest) == TYPE_FUNCTION ? STEP_CALL : STEP_PUSH;
        add(compiler, is(*rest, known.eval) ? STEP_EVAL : kind)->operand = *rest;
    }
    return 1;
}

static void lower_statements(Compiler *compiler, Value macro) {
    Value outer = compiler->macro;
    uint32_t outer_statement = compiler->statement;
    const List *statements = macro_statements(macro);
    header_of(macro.object)->frozen |= macro.object != outer.object;
    compiler->macro = macro;
    compiler->depth++;
    for (size_t i = 0; i < statements->size && !compiler->failed;) {
        compiler->statement = (uint32_t)i;
        i += lower_statement(compiler, statements->items + i, statements->size - i);
    }
    compiler->depth--;
    compiler->macro = outer;
    compiler->statement = outer_statement;
}

static void lower_feed_loop(Compiler *compiler, StepKind kind, Value script) {
    uint32_t feed = add(compiler, kind)->index;
    Scope *record = open_scope(compiler, SCOPE_RECORD);
    splice(compiler, script);
    close_scope(compiler, record);
    add(compiler, STEP_JUMP)->target = feed;
    land(compiler, feed);
}

// Makes a jump of a BREAK, CONTINUE, RETURN or STOP that has only macros to leave.
static void resolve_way_out(Step *step) {
    bool returns = is(step->operand, known.return_), continues = is(step->operand, known.continue_);
    bool stops = is(step->operand, known.stop);
    if (step->kind != STEP_CALL ||
        !(returns || continues || stops || is(step->operand, known.break_))) {
        return;
    }
    const Scope *scope = step->scope;
    while (!returns && scope && scope->kind == SCOPE_MACRO) {
        scope = scope->outer;
    }
    if (scope && (returns || scope->kind == (stops ? SCOPE_RECORD : SCOPE_LOOP_BODY))) {
        step->kind = STEP_JUMP;
        step->target = continues ? scope->again : scope->end;
    }
}

static void link_steps(Program *program) {
    for (Step *step = program->steps; step < program->steps + program->size; step++) {
        resolve_way_out(step);
        if ((step->kind >= STEP_JUMP && step->kind <= STEP_CASE) || step->kind == STEP_LOOP_NEXT) {
            step_target(step)->is_target = true;
            step_target(step)->is_loop_head |= step->target <= step->index;
        }
    }
}

static void program_free(Cache *cache) {
    Program *program = (Program *)cache;
    for (Scope *scope = program->scopes, *next; scope; scope = next) {
        next = scope->next_in_program;
        free(scope);
    }
    release(program->constants);
    free(program->steps);
    free(program);
}

Program *program_compile(Vm *vm, Value macro) {
    Program *program = calloc(1, sizeof *program);
    if (!program) {
        return NULL;
    }
    Compiler compiler = {.vm = vm, .program = program, .macro = macro};
    if (macro.bundle->kind == &FEED_LOOP_MACRO) {
        lower_feed_loop(&compiler, STEP_FEED, macro_statements(macro)->items[0]);
    } else if (macro.bundle->kind == &ROW_LOOP_MACRO) {
        lower_feed_loop(&compiler, STEP_FEED_ROW, macro_statements(macro)->items[0]);
    } else if (macro.bundle->kind == &TRANSPARENT_MACRO) {
        lower_statements(&compiler, macro);
    } else {
        splice(&compiler, macro);
    }
    add(&compiler, STEP_RETURN);
    if (compiler.failed) {
        program_free(&program->cache);
        return NULL;
    }
    link_steps(program);
    program->cache.free = program_free;
    macro.bundle->cache = &program->cache;
    return program;
}
