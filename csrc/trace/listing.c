// Traces as text, for those who work on the optimiser: docs/architecture.md has an example.
#include "trace/trace.h"

typedef struct Listing {
    const Traces *traces;
    Buffer *text;
} Listing;

static void list_slot(const Listing *listing, const Value *slot) {
    Buffer *text = listing->text;
    if (is_temporary(listing->traces, slot)) {
        ptrdiff_t number = slot - listing->traces->temporaries;
        buffer_printf(text, " %c%td", number < TEMPORARY_COUNT ? 't' : 'c',
                      number % TEMPORARY_COUNT);
    } else if (!is_constant(listing->traces, slot)) {
        buffer_add_text(text, " $");
        buffer_add_scalar(text, ((const Variable *)slot)->name);
    } else if (is_string(*slot)) {
        buffer_printf(text, " '%.*s'", SHOWN(*slot));
    } else if (is_number(*slot) || is_boolean(*slot)) {
        buffer_add_byte(text, ' ');
        buffer_add_scalar(text, *slot);
    } else if (!is_absent(*slot)) {
        buffer_printf(text, " %s", type_name(type_of(*slot)));
    }
}

static void list_slots(const Listing *listing, const Value *const *slots, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (slots[i] && (i == 0 || slots[i] != slots[i - 1] || count > 2)) {
            list_slot(listing, slots[i]);
        }
    }
}

static void list_instruction(const Listing *listing, const Instruction *in, int depth) {
    static const char *const names[] = {
#define X(name) #name,
        OPCODES(X)
#undef X
    };
    buffer_printf(listing->text, "%*s%s", 2 * depth, "", names[in->opcode]);
    if (in->opcode == OP_APPLY) {
        buffer_printf(listing->text, " %s", in->exit->step->form->function->name);
    }
    list_slots(listing, (const Value *[]){in->a, in->b}, 2);
    if (is_call(in)) {
        buffer_printf(listing->text, " %s", in->call->form->function->name);
        list_slots(listing, in->call->operands, in->call->form->arity);
    } else if (in->opcode == OP_MAKE_LIST || in->opcode == OP_EMIT_ROW ||
               in->opcode == OP_MAKE_MAP || in->opcode == OP_CONCAT ||
               in->opcode == OP_LOOP_ENTER) {
        list_slots(listing, in->operands, in->count);
    } else if (in->c && in->opcode != OP_ENTER) {
        list_slot(listing, in->c);
    }
    if (in->result || (in->results && in->count > 0)) {
        buffer_add_text(listing->text, " ->");
        list_slots(listing, (const Value *const *)(in->results ? in->results : &in->result),
                   in->results ? in->count : 1);
    }
    buffer_add_byte(listing->text, '\n');
}

// A trace that has grown from an exit stands below that exit's instruction, further in.
static void list_trace(const Listing *listing, const Instruction *in, int depth) {
    for (bool more = true; more; more = in++->opcode < OP_JUMP) {
        list_instruction(listing, in, depth);
        const Exit *exits[] = {other_way(in), in->opcode == OP_JUMP ? NULL : in->exit};
        for (size_t i = 0; i < COUNT_OF(exits); i++) {
            if (exits[i] && exits[i]->trace) {
                list_trace(listing, exits[i]->trace, depth + 1);
            }
        }
    }
}

void traces_list(const Vm *vm, Buffer *text) {
    Listing listing = {.traces = vm->traces, .text = text};
    size_t place = 0, count = 0;
    for (Step *step = NULL; vm->traces && (step = traces_next_head(vm->traces, &place, step));) {
        buffer_printf(text, "trace %zu, from step %u%s\n", ++count, step->index,
                      step->native ? ", in native code" : "");
        list_trace(&listing, step->trace, 1);
    }
}
