// An interpreter's life, its stack and its limits.
#include "vm/vm.h"

#include "time/clock.h"
#include "trace/trace.h"
#include "vm/loop.h"

enum { SHORTEST_POLL_INTERVAL = 16, LONGEST_POLL_INTERVAL = 16384, POLL_NANOSECONDS = 1000000 };

static bool poll_owner(Heap *heap) {
    return vm_poll((Vm *)((char *)heap - offsetof(Vm, own_heap)));
}

Vm *vm_new(Settings settings) {
    Vm *vm = malloc(sizeof *vm);
    if (!vm) {
        return NULL;
    }
    *vm = (Vm){
        .heap = &vm->own_heap,
        .settings = settings,
        .next_poll = SHORTEST_POLL_INTERVAL,
        .poll_interval = SHORTEST_POLL_INTERVAL,
        .limits = {INT64_MAX, MAX_STACK_DEPTH, MAX_CALL_DEPTH, INT64_MAX, INT64_MAX, INT64_MAX,
                   INT64_MAX, INT64_MAX, DEFAULT_MAX_CELLS, INT64_MAX},
        .section = NULL_VALUE,
    };
    heap_init(vm->heap, true);
    vm->heap->poll = poll_owner;
    enum { FIRST_CAPACITY = 32 };
    vm->top = vm->base = vm->stack = allocate(FIRST_CAPACITY, sizeof(Value));
    if (!vm->stack) {
        free(vm);
        return NULL;
    }
    vm->stack_end = vm->stack + FIRST_CAPACITY;
    return vm;
}

void vm_free(Vm *vm) {
    traces_discard(vm);
    vm->base = vm->stack;
    vm_drop(vm, vm_depth(vm));
    vm_free_variables(vm);
    failure_clear(&vm->failure);
    failure_clear(&vm->caught);
    release(vm->definitions);
    release(vm->imports);
    release(vm->library);
    release(vm->loading);
    release(vm->state);
    release(vm->remembered);
    release(vm->claims);
    release(vm->matchers);
    release(vm->section);
    heap_finalize(vm->heap);
    free(vm->frames);
    free(vm->stack);
    free(vm);
}

bool vm_reserve(Vm *vm, size_t count) {
    size_t hidden = (size_t)(vm->base - vm->stack), used = hidden + vm_depth(vm);
    size_t most = (size_t)vm->limits.depth;
    if (count > most || used + count > most) {
        return fail(vm, "would take the stack past its limit of %zu levels", most);
    }
    if (count <= (size_t)(vm->stack_end - vm->top)) {
        return true;
    }
    size_t capacity = MIN(2 * used + count, most);
    Value *stack = reallocate(vm->stack, capacity, sizeof(Value));
    if (!stack) {
        return false;
    }
    vm->stack = stack;
    vm->base = stack + hidden;
    vm->top = stack + used;
    vm->stack_end = stack + capacity;
    return true;
}

bool vm_require(Vm *vm, int64_t count) {
    if (count < 0) {
        return fail(vm, "needs a number of levels that is not negative, not %" PRId64, count);
    }
    if ((size_t)count > vm_depth(vm)) {
        return fail(vm, "needs %" PRId64 " level%s, but the stack has %zu", count,
                    count == 1 ? "" : "s", vm_depth(vm));
    }
    return true;
}

void vm_drop(Vm *vm, size_t count) {
    while (count-- > 0) {
        release(*--vm->top);
    }
}

bool vm_count_to_mark(Vm *vm, size_t *count) {
    for (*count = 0; *count < vm_depth(vm); ++*count) {
        if (type_of(*(vm->top - 1 - *count)) == TYPE_MARK) {
            return true;
        }
    }
    return fail(vm, "finds no MARK or opening bracket on the stack");
}

bool vm_pop_condition(Vm *vm, bool *truth) {
    OWNED Value result = vm_depth(vm) > 0 ? pop(vm) : ABSENT;
    *truth = is_boolean(result) && result.integer;
    return is_boolean(result) ||
           fail(vm, "needs its condition to leave a BOOLEAN, not %s",
                is_absent(result) ? "an empty stack" : type_name(type_of(result)));
}

void vm_set_limit(Vm *vm, int64_t *limit, int64_t value) {
    Limits *limits = &vm->limits;
    *limit = MAX(value, 0);
    limits->depth = MIN(limits->depth, MAX_STACK_DEPTH);
    limits->recursion = MIN(limits->recursion, MAX_CALL_DEPTH);
    vm->stack_end = vm->stack + MIN(vm->stack_end - vm->stack, limits->depth);
    vm->frames_end = vm->frame; // so that the next call looks at the limit
    vm->next_poll = 0;
    if (limit == &limits->depth || limit == &limits->symbols) { // optimised code counts neither
        vm->settings.hot = 0;
        traces_discard(vm);
    }
}

static bool check_loop_durations(Vm *vm, int64_t now) {
    for (Loop *loop = vm->loop; loop; loop = loop->outer) {
        loop->first_seen = loop->first_seen ? loop->first_seen : now;
        if (!loop->gather && (now - loop->first_seen) / 1000000 > vm->limits.loop_milliseconds) {
            return fail(vm, "a loop ran for more than the %" PRId64 " ms that MAXLOOP allows",
                        vm->limits.loop_milliseconds);
        }
    }
    return true;
}

bool vm_poll(Vm *vm) {
    int64_t now = clock_steady();
    // An operation may take a nanosecond or a second, so the interval follows the pace.
    bool slow = now - vm->last_poll_time > POLL_NANOSECONDS;
    vm->poll_interval =
        slow ? SHORTEST_POLL_INTERVAL : MIN(2 * vm->poll_interval, LONGEST_POLL_INTERVAL);
    vm->last_poll_time = now;
    vm->next_poll = MIN(vm->ops + vm->poll_interval, vm->limits.ops);
    if (vm->heap->footprint > vm->heap->collect_above) {
        heap_collect(vm->heap);
        heap_schedule_collection(vm->heap);
    }
    if (vm->ops > vm->limits.ops) {
        return fail(vm, "the script ran more than the %" PRId64 " operations that MAXOPS allows",
                    vm->limits.ops);
    }
    if (now > vm->limits.deadline) {
        vm->next_poll = 0; // so that a TRY inside the box cannot carry on
        return fail(vm, "a macro ran for longer than TIMEBOX allows");
    }
    return vm->settings.host->poll(vm) &&
           (vm->limits.loop_milliseconds == INT64_MAX || check_loop_durations(vm, now));
}

void vm_poll_next(Vm *vm) {
    vm->poll_interval = SHORTEST_POLL_INTERVAL;
    vm->next_poll = 0;
}

bool vm_may_descend(Vm *vm, int depth) {
    if (depth >= MAX_NESTING) {
        return fail(vm, "finds a value that holds itself or is nested more than %d deep",
                    MAX_NESTING);
    }
    return vm_pace(vm, 1);
}

Value vm_call_host(Vm *vm, const char *service, const Value *args, size_t count) {
    Value result = ABSENT;
    return vm->settings.host->call(vm, service, args, count, &result) ? result : ABSENT;
}

// The place of a key in a MAP, which may be ABSENT so far. It starts as NULL.
static Value *place_in(Heap *heap, Value *map, Value key) {
    if (is_absent(*map) && is_absent(*map = map_new(heap, 0))) {
        return NULL;
    }
    Value *place = map_find(map->map, key);
    return place || !map_put(map->map, share(key), NULL_VALUE) ? place : map_find(map->map, key);
}

Value *vm_state(Vm *vm, const char *key) {
    OWNED Value name = string_from(vm->heap, key);
    return is_absent(name) ? NULL : place_in(vm->heap, &vm->state, name);
}

static Map *made_by(Vm *vm, Maker *make) {
    Value key = long_value((int64_t)(intptr_t)make);
    Value *place = is_map(vm->remembered) ? map_search(vm->remembered.map, key) : NULL;
    place = place ? place : place_in(vm->heap, &vm->remembered, key);
    return place && (is_map(*place) || !is_absent(*place = map_new(vm->heap, 0))) ? place->map
                                                                                  : NULL;
}

static Value recall(Vm *vm, Value key, Maker *make, size_t most) {
    Map *made = made_by(vm, make);
    const Value *known = made ? map_find_inline(made, key) : &ABSENT;
    if (LIKELY(known)) {
        return *known;
    }
    if (made->size == most) {
        map_clear(made);
    }
    Value value = make(vm, key);
    return map_put(made, share(key), value) ? value : ABSENT;
}

Value vm_remember(Vm *vm, Value key, Maker *make) { return recall(vm, key, make, SIZE_MAX); }

Value vm_cached(Vm *vm, Value key, Maker *make, size_t most) {
    enum { LONGEST_KEY = 4096 };
    return size_of(key) <= LONGEST_KEY ? share(recall(vm, key, make, most)) : make(vm, key);
}
