// The memory of traces.
#include "trace/trace.h"

#include "native/native.h"

enum { CHUNK_SIZE = 16 << 10 };

typedef struct Chunk {
    struct Chunk *next;
    size_t unused;
    char bytes[]; // handed out from the end
} Chunk;

void *traces_keep(Traces *traces, const void *memory, size_t size) {
    size_t rounded = (size + 7) & ~(size_t)7;
    if (!traces->chunks || traces->chunks->unused < rounded) {
        size_t capacity = MAX(rounded, CHUNK_SIZE);
        Chunk *chunk = malloc(sizeof *chunk + capacity);
        if (!chunk) {
            return NULL;
        }
        *chunk = (Chunk){.next = traces->chunks, .unused = capacity};
        traces->chunks = chunk;
        traces->size += capacity;
    }
    traces->chunks->unused -= rounded;
    char *kept = traces->chunks->bytes + traces->chunks->unused;
    return size > 0 ? memcpy(kept, memory, size) : kept;
}

bool traces_pin(Vm *vm, Value macro) {
    if (!vm->traces && !(vm->traces = calloc(1, sizeof(Traces)))) {
        return false;
    }
    Value *pinned = &vm->traces->pinned;
    Program *program = (Program *)macro.bundle->cache;
    if (!program->pinned && (!is_absent(*pinned) || !is_absent(*pinned = list_new(vm->heap, 4)))) {
        program->pinned = list_push(pinned->list, share(macro));
        vm->traces->size += program->size * sizeof(Step);
    }
    return program->pinned;
}

Step *traces_next_head(const Traces *traces, size_t *place, Step *step) {
    for (; is_list(traces->pinned) && *place < traces->pinned.list->size; ++*place, step = NULL) {
        const Program *program = (Program *)traces->pinned.list->items[*place].bundle->cache;
        for (step = step ? step + 1 : program->steps; step < program->steps + program->size;
             step++) {
            if (step->trace) {
                return step;
            }
        }
    }
    return NULL;
}

static void release_all(Value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        release(take(&values[i]));
    }
}

void traces_release_values(Vm *vm) {
    Traces *traces = vm->traces;
    if (traces) {
        release_all(traces->temporaries, traces->temporaries_used);
        release_all(traces->temporaries + TEMPORARY_COUNT,
                    MIN(traces->containers, CONTAINER_COUNT));
        release_all(traces->contexts, MIN(traces->saves, CONTEXT_COUNT));
    }
}

static void forget_traces(Program *program) {
    program->pinned = false;
    for (Step *step = program->steps; step < program->steps + program->size; step++) {
        step->trace = NULL;
        step->native = 0;
        step->runs = 0;
        step->copies = 0;
    }
}

void traces_discard(Vm *vm) {
    Traces *traces = vm->traces;
    if (!traces) {
        return;
    }
    traces_release_values(vm);
    for (size_t i = 0; !is_absent(traces->pinned) && i < traces->pinned.list->size; i++) {
        forget_traces((Program *)traces->pinned.list->items[i].bundle->cache);
    }
    release(traces->pinned);
    native_free(&traces->native);
    for (Chunk *chunk = traces->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    free(traces);
    vm->traces = NULL;
}
