// Follows every path through the traces, and writes its code.
//
// Where paths meet, there may be a version of the code for each of a few sets of known types: the
// basic block versioning of Chevalier-Boisvert and Feeley. So a loop's first turn checks its types,
// and leads to a version that knows them, and loops to itself with no checks at all.
#include "native/native.h"
#include "native/templates.h"

enum {
    MOST_VERSIONS = 3,   // that know anything, at one instruction
    MOST_GROWTH = 12,    // how often each instruction is compiled, on average
    OPS_PER_MISS = 4096, // below which calling the handler is cheaper than missing
};

typedef struct Version {
    struct Version *next, *next_of_all;
    Instruction *in;
    Label *label;
    Facts facts;
} Version;

typedef struct Paths {
    Assembler as;
    Version *versions;
    Label *stop;    // returns the outcome in R0, of the instruction in R1
    int64_t budget; // of instructions, past which no more versions are made
} Paths;

static Template *const templates[OP_JUMP] = {
    [OP_MOVE] = write_move,
    [OP_POP] = write_pop,
    [OP_BARE] = write_bare,
    [OP_DEFINED] = write_defined,
    [OP_ADD... OP_REMAINDER] = write_arithmetic,
    [OP_LEAST... OP_GREATEST] = write_extreme,
    [OP_AS_LONG... OP_AS_DOUBLE] = write_conversion,
    [OP_APPLY] = write_apply,
    [OP_TO_LONG... OP_TO_DOUBLE] = write_parse,
    [OP_COMPARE] = write_comparison,
    [OP_EXPECT_COMPARE] = write_comparison,
    [OP_IS_NULL] = write_is_null,
    [OP_EXPECT_IS_NULL] = write_is_null,
    [OP_IS_NAN] = write_is_nan,
    [OP_EXPECT_IS_NAN] = write_is_nan,
    [OP_NOT... OP_OR] = write_logic,
    [OP_EXPECT_NOT... OP_EXPECT_OR] = write_logic,
    [OP_CALL... OP_CALL_3] = write_call,
    [OP_TEXT_SIZE] = write_text_size,
    [OP_SAME_TEXT] = write_same_text,
    [OP_EXPECT_SAME_TEXT] = write_same_text,
    [OP_CONCAT] = write_concat,
    [OP_SPLIT] = write_split,
    [OP_MAKE_LIST] = write_make_list,
    [OP_LIST_ADD] = write_list_add,
    [OP_UNPACK] = write_unpack,
    [OP_LIST_GET] = write_list_get,
    [OP_LIST_SET] = write_list_set,
    [OP_LIST_SIZE] = write_list_size,
    [OP_CONTAINS_KEY] = write_contains_key,
    [OP_EXPECT_CONTAINS_KEY] = write_contains_key,
    [OP_MAP_GET... OP_MAP_GET_AGAIN] = write_map_get,
    [OP_MAP_GET_FIELD] = write_get_field,
    [OP_MAP_PUT_FIELD] = write_put_field,
    [OP_NEXT_LONG] = write_next_long,
    [OP_NEXT_ITEM] = write_next_item,
    [OP_NEXT_FIRST_ITEM] = write_next_first_item,
    [OP_GATHER] = write_gather,
    [OP_RECORD] = write_record,
    [OP_ROW] = write_row,
    [OP_HOLD] = write_hold,
    [OP_ENTER] = write_enter,
    [OP_LEAVE] = write_leave,
};

static Jump *jump(Assembler *as) { return sljit_emit_jump(as->code, SLJIT_JUMP); }

// `outcome` is R0 or a number.
static void stop(Paths *paths, Place outcome) {
    move(&paths->as, R0, outcome);
    move(&paths->as, R1, NUMBER(paths->as.in));
    sljit_set_label(jump(&paths->as), paths->stop);
}

// Versions

static Version *generic_version(const Instruction *in) {
    Version *version = in->versions;
    while (version && version->facts.count > 0) {
        version = version->next;
    }
    return version;
}

// The version that the code may go on in, or NULL if it deserves one of its own.
static Version *choose_version(Paths *paths, const Instruction *in) {
    Facts *facts = &paths->as.facts;
    Version *best = NULL;
    size_t count = 0, most_shared = 0;
    for (Version *version = in->versions; version; version = version->next) {
        size_t shared = facts_shared(facts, &version->facts);
        count += version->facts.count > 0;
        if (shared > most_shared && !facts_conflict(facts, &version->facts)) {
            best = version;
            most_shared = shared;
        }
    }
    if (most_shared < facts->count && count < MOST_VERSIONS && paths->budget > 0) {
        return NULL;
    }
    if (!best) {
        *facts = (Facts){0};
    }
    return best ? best : generic_version(in);
}

// What the version knows and this path does not is checked on the way, with a detour of this kind.
static void join(Assembler *as, const Version *version, DetourKind kind) {
    as->in = version->in;
    for (size_t i = 0; i < version->facts.count; i++) {
        const Value *slot = version->facts.slots[i];
        if (known_type(as, slot) == UNKNOWN) {
            detour(as, kind, jump_unless_type(as, place_of(as, slot), version->facts.types[i]));
        }
    }
    load_banks(as, &version->facts);
    sljit_set_label(jump(as), version->label);
}

// Marks the code that comes next, or gives NULL if memory runs out.
static Version *start_version(Paths *paths, Instruction *in) {
    Assembler *as = &paths->as;
    Version *version = malloc(sizeof *version);
    if (!version) {
        sljit_set_compiler_memory_error(as->code);
        return NULL;
    }
    as->facts.list.slot = NULL;
    *version = (Version){NULL, paths->versions, in, sljit_emit_label(as->code), as->facts};
    return paths->versions = version;
}

// Each function from here on that returns an instruction has left that to be compiled next.

static Instruction *go_to(Paths *paths, Instruction *in) {
    Assembler *as = &paths->as;
    Version *version = choose_version(paths, in);
    if (version) {
        join(as, version, DETOUR_START_OVER);
        return NULL;
    }
    if (!(version = start_version(paths, in))) {
        return NULL;
    }
    version->next = in->versions;
    in->versions = version;
    return in;
}

static Instruction *take_exit(Paths *paths, const Exit *exit, Outcome outcome) {
    if (!exit->trace) {
        stop(paths, NUMBER(outcome));
    }
    return exit->trace;
}

// Instructions

static Type type_made_by(Opcode opcode) {
    switch (opcode) {
    case OP_AS_LONG:
    case OP_TO_LONG:
    case OP_LIST_SIZE:
    case OP_TEXT_SIZE:
    case OP_NEXT_LONG:
        return TYPE_LONG;
    case OP_AS_DOUBLE:
    case OP_APPLY:
    case OP_TO_DOUBLE:
        return TYPE_DOUBLE;
    case OP_CONCAT:
        return TYPE_STRING;
    case OP_MAKE_LIST:
    case OP_SPLIT_TO_LIST:
        return TYPE_LIST;
    default:
        return opcode >= OP_COMPARE && opcode < OP_EXPECT_COMPARE ? TYPE_BOOLEAN : UNKNOWN;
    }
}

static void call_handler(Assembler *as, const Instruction *in) {
    move(as, R0, VM);
    move(as, R1, NUMBER(in));
    call_function(as, SLJIT_ARGS2(32, P, P), (sljit_sw)handlers[in->opcode]);
    if (in->opcode == OP_RESTORE || in->opcode == OP_ROW ||
        (is_call(in) && in->call->form->reach != REACH_ARGUMENTS)) {
        as->facts = (Facts){0};
    }
    for (size_t i = 0; in->results && i < in->count; i++) {
        facts_forget(&as->facts, in->results[i]);
    }
    facts_forget(&as->facts, in->result);
    detour(as, DETOUR_OUTCOME, jump_if(as, R0, SLJIT_NOT_EQUAL | SLJIT_32, NUMBER(OUTCOME_DONE)));
    facts_learn(&as->facts, in->result, in->result ? type_made_by(in->opcode) : UNKNOWN);
}

// After a template that has left cases to its handler.
static void add_handler_detour(Paths *paths, Instruction *next) {
    Assembler *as = &paths->as;
    Detour *added = detour(as, DETOUR_HANDLER, as->to_handler[0]);
    added->facts = as->handler_facts;
    added->rejoined = start_version(paths, next);
    for (size_t i = 1; i < as->to_handler_count; i++) {
        detour(as, DETOUR_ALSO, as->to_handler[i]);
    }
    as->to_handler_count = 0;
}

// Misses that a new type explains will end once the code is made for it.
static void review(const Vm *vm, Profile *profile) {
    int64_t ops = vm->ops - vm->traces->native.ops;
    profile->is_erratic |=
        !profile->is_news && (int64_t)profile->misses * OPS_PER_MISS > MAX(ops, 0);
    profile->is_news = false;
    profile->misses = 0;
}

static Instruction *compile_instruction(Paths *paths, Instruction *in) {
    Assembler *as = &paths->as;
    as->in = in;
    paths->budget--;
    review(as->vm, &in->profile);
    trace_observe(in);
    if (in->opcode == OP_EXIT && !in->exit->trace && exit_is_settled(as->vm, in->exit)) {
        write_exit(as, in);
        stop(paths, NUMBER(OUTCOME_LEFT));
        return NULL;
    }
    if (in->opcode == OP_EXIT) {
        return take_exit(paths, in->exit, OUTCOME_EXIT);
    }
    if (in->opcode == OP_RETURN) {
        write_return(as, in);
        stop(paths, NUMBER(OUTCOME_RETURNED));
        return NULL;
    }
    if (in->opcode == OP_JUMP ? !in->exit->step->trace : !in->profile.has_run) {
        stop(paths, NUMBER(OUTCOME_MISSED));
        return NULL;
    }
    if (in->opcode == OP_JUMP) {
        write_jump(as, in);
        return go_to(paths, in->exit->step->trace);
    }
    Template *write = in->profile.is_erratic ? NULL : templates[in->opcode];
    if (!write || !write(as, in)) {
        call_handler(as, in);
    } else if (as->to_handler_count > 0) {
        add_handler_detour(paths, in + 1);
    }
    return in + 1;
}

// Detours

static Instruction *follow_outcome(Paths *paths, const Instruction *in) {
    Assembler *as = &paths->as;
    if (other_way(in)) {
        Jump *branches = jump_if(as, R0, SLJIT_EQUAL | SLJIT_32, NUMBER(OUTCOME_OTHERWISE));
        detour(as, DETOUR_OTHERWISE, branches);
    }
    Instruction *side = in->exit ? in->exit->trace : NULL;
    Jump *exits = side ? jump_if(as, R0, SLJIT_EQUAL | SLJIT_32, NUMBER(OUTCOME_EXIT)) : NULL;
    stop(paths, R0);
    land(as, exits);
    return side;
}

static void fail_call(Paths *paths, const Instruction *in) {
    Assembler *as = &paths->as;
    move(as, R0, VM);
    move(as, R1, NUMBER(in));
    sljit_get_local_base(as->code, SPREAD(R2), offsetof(Locals, args));
    move(as, R3, LOCAL(depth));
    call_function(as, SLJIT_ARGS4V(P, P, P, W), (sljit_sw)trace_fail_call);
    stop(paths, NUMBER(OUTCOME_FAILED));
}

static void release_and_return(Assembler *as, const Detour *release) {
    move(as, R2, payload_of(release->store.to));
    write_store(as, release->store);
    count_references(as, R2, -1);
    sljit_set_label(sljit_emit_jump(as->code, SLJIT_NOT_ZERO), release->back);
    move(as, R0, R2);
    call_function(as, SLJIT_ARGS1V(P), (sljit_sw)object_destroy);
    load_banks(as, &release->facts);
    sljit_set_label(jump(as), release->back);
}

static Instruction *start_detour(Paths *paths, const Detour *taken) {
    Assembler *as = &paths->as;
    Instruction *in = as->in = taken->in;
    as->facts = taken->facts;
    land(as, taken->jump);
    switch (taken->kind) {
    case DETOUR_MISS:
        break;
    case DETOUR_OTHERWISE:
        return take_exit(paths, in->otherwise, OUTCOME_OTHERWISE);
    case DETOUR_OUTCOME:
        return follow_outcome(paths, in);
    case DETOUR_HANDLER:
        call_handler(as, in);
        // More rows may well bring other types, but for the rest a new one is rare.
        join(as, taken->rejoined, in->opcode == OP_ROW ? DETOUR_START_OVER : DETOUR_MISS);
        return NULL;
    case DETOUR_ALSO:
        return NULL;
    case DETOUR_LONG:
        if (paths->budget <= 0) {
            break;
        }
        guard(as, taken->slot, TYPE_LONG);
        return go_to(paths, compile_instruction(paths, in));
    case DETOUR_FAILED_CALL:
        fail_call(paths, in);
        return NULL;
    case DETOUR_RELEASE:
        release_and_return(as, taken);
        return NULL;
    case DETOUR_START_OVER:
        as->facts = (Facts){0};
        return go_to(paths, in);
    }
    stop(paths, NUMBER(OUTCOME_MISSED));
    return NULL;
}

static void compile_from(Paths *paths, Instruction *head) {
    Assembler *as = &paths->as;
    as->facts = (Facts){0};
    Instruction *in = generic_version(head) ? NULL : go_to(paths, head);
    while (!sljit_get_compiler_error(as->code) && (in || as->detour_count > 0)) {
        if (in) {
            Instruction *next = compile_instruction(paths, in);
            bool must_join = next == in + 1 && next->versions && paths->budget <= 0;
            in = must_join ? go_to(paths, next) : next;
        } else {
            Detour taken = as->detours[--as->detour_count];
            in = start_detour(paths, &taken);
        }
    }
}

// The whole

static void write_way_in_and_out(Paths *paths) {
    Assembler *as = &paths->as;
    int scratches =
        (SCRATCH_WORDS + WORD_REGISTERS) | SLJIT_ENTER_FLOAT(SCRATCH_REALS + REAL_REGISTERS);
    sljit_emit_enter(as->code, 0, SLJIT_ARGS3(32, P, P_R, P_R), scratches, SAVED_WORDS,
                     sizeof(Locals));
    move(as, LOCAL(stopped_at), R2);
    move(as, TRACES, NUMBER(as->vm->traces));
    move(as, VARIABLES, NUMBER(as->variables));
    sljit_emit_ijump(as->code, SLJIT_JUMP, SPREAD(R1));
    paths->stop = sljit_emit_label(as->code);
    move(as, R2, LOCAL(stopped_at));
    move(as, AT(R2, 0), R1);
    sljit_emit_return(as->code, SLJIT_MOV32, SPREAD(R0));
}

static bool compile_all(Paths *paths, Traces *traces) {
    write_way_in_and_out(paths);
    size_t place = 0;
    for (Step *step = NULL; (step = traces_next_head(traces, &place, step));) {
        compile_from(paths, step->trace);
    }
    void *code = sljit_generate_code(paths->as.code, 0, NULL);
    if (!code) {
        return false;
    }
    native_free(&traces->native);
    traces->native.run = code;
    place = 0;
    for (Step *step = NULL; (step = traces_next_head(traces, &place, step));) {
        step->native = sljit_get_label_addr(generic_version(step->trace)->label);
    }
    return true;
}

void native_compile(Vm *vm) {
    Traces *traces = vm->traces;
    Paths paths = {
        .as = {.code = sljit_create_compiler(NULL),
               .vm = vm,
               .variables = vm_next_variable(vm, &(size_t){0})},
        .budget = MOST_GROWTH * (int64_t)traces->instruction_count,
    };
    traces->native.is_refused = !paths.as.code || !compile_all(&paths, traces);
    traces->native.heat = 0;
    traces->native.ops = vm->ops;
    for (Version *version = paths.versions, *next; version; version = next) {
        next = version->next_of_all;
        version->in->versions = NULL;
        free(version);
    }
    free(paths.as.detours);
    if (paths.as.code) {
        sljit_free_compiler(paths.as.code);
    }
}

void native_free(NativeCode *code) {
    if (code->run) {
        sljit_free_code(code->run, NULL);
    }
}
