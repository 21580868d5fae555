#include "groups/router.h"

// Enough that handing over a chunk costs little, and little enough to stay in the cache.
enum { FULL_CHUNK_BYTES = 4 << 20 };

static const size_t NO_CELL = SIZE_MAX;

static size_t count_of(Value list) { return list.list->size; }

static bool prepare_for_columns(Router *router) {
    size_t keys = count_of(router->route.key_columns), count = keys > 1 ? 2 * keys - 1 : 0;
    bool ok = (router->numberings = allocate(count, sizeof *router->numberings));
    while (ok && router->numbering_count < count) {
        ok = numbering_init(&router->numberings[router->numbering_count++]);
    }
    return ok && column_block_init(&router->block, (size_t)router->route.width);
}

bool router_start(Router *router, Task *task, Vm *vm, Route route, Value *reason) {
    size_t stored = count_of(route.stored), keys = count_of(route.key_columns);
    *router = (Router){
        .task = task,
        .route = {route.width, share(route.key_columns), share(route.code), share(route.stored)},
        .cell_count = 1 + (route.width < 0 ? 1 : (size_t)route.width) + stored,
        .stored = allocate(stored, sizeof(Variable *)),
    };
    router->cells = calloc(router->cell_count + keys + stored, sizeof(Value));
    if (!router->cells || !router->stored || !task_start(task, vm, NULL_VALUE)) {
        return false;
    }
    router->key_values = router->cells + router->cell_count;
    router->unset = router->key_values + keys;
    for (size_t i = 0; i < stored; i++) {
        if (!(router->stored[i] = vm_variable(vm, route.stored.list->items[i]))) {
            return false;
        }
        router->unset[i] = share(router->stored[i]->value);
    }
    if (route.width >= 0 && is_null(route.code) && stored == 0 && !prepare_for_columns(router)) {
        return false;
    }
    *reason = NULL_VALUE;
    OWNED Value nothing = macro_of(vm->heap, NULL, 0);
    return is_null(route.code) ||
           (!is_absent(nothing) &&
            frame_layout_init(&router->layout, vm, (Value[]){route.code, nothing, nothing},
                              (Given){0}, reason));
}

void router_finalize(Router *router) {
    for (size_t i = 0; router->unset && i < count_of(router->route.stored); i++) {
        release(router->unset[i]);
    }
    release(router->route.key_columns);
    release(router->route.code);
    release(router->route.stored);
    frame_layout_finalize(&router->layout);
    free(router->stored);
    free(router->cells);
    buffer_free(&router->packed_key);
    column_block_finalize(&router->block);
    buffer_free(&router->numbers_by_index);
    for (size_t i = 0; i < router->numbering_count; i++) {
        numbering_finalize(&router->numberings[i]);
    }
    free(router->numberings);
}

// A record at a time

static bool is_row(const Router *router, Value value) {
    return is_list(value) && value.list->size == router->route.width;
}

static bool gather_cells(Router *router, const Record *record) {
    Value *cell = router->cells;
    *cell++ = record->key;
    if (router->route.width < 0) {
        *cell++ = record->value;
    } else if (is_row(router, record->value)) {
        memcpy(cell, record->value.list->items, count_of(record->value) * sizeof *cell);
        cell += router->route.width;
    } else {
        return fail(router->task->vm, "the record is not a row of the table");
    }
    for (size_t i = 0; i < count_of(router->route.stored); i++) {
        *cell++ = router->stored[i]->value;
    }
    return true;
}

static void gather_columns(const Router *router, const List *columns, Value *values) {
    for (size_t i = 0; i < columns->size; i++) {
        Value column = columns->items[i], row = router->cells[1];
        const Value *found = is_long(column) ? &router->cells[1 + column.integer]
                             : is_map(row)   ? map_find(row.map, column)
                                             : NULL;
        values[i] = found ? *found : NULL_VALUE;
    }
}

// Leaves the key on the stack, or nothing if STOP has dropped the record.
static bool run_code(Router *router, const Record *record) {
    Vm *vm = router->task->vm;
    for (size_t i = 0; !router->layout.is_whole && i < count_of(router->route.stored); i++) {
        assign(&router->stored[i]->value, share(router->unset[i]));
    }
    if (!(frame_start(&router->layout) && push(vm, share(record->key)) &&
          push(vm, share(record->value)) && push_boolean(vm, false))) {
        return false;
    }
    bool has_returned = vm_call(vm, router->route.code);
    if (!has_returned && !vm_catch_stop(vm)) {
        return false;
    }
    return vm_depth(vm) == 1 || (vm_depth(vm) == 0 && !has_returned) ||
           fail(vm, "group must leave one value, the key, but it left %zu", vm_depth(vm));
}

static bool number_values(Router *router, Chunk *chunk, const Value *values, size_t count,
                          uint32_t *number) {
    GroupKey key;
    return key_from_values(router->task->vm, &key, values, count, &router->packed_key) &&
           number_key(&chunk->numbering, &key, number);
}

// `key_cell` is the one that the key was made of, or else NO_CELL.
static bool add_row(Router *router, Chunk *chunk, const Value *key, size_t count, size_t key_cell) {
    bool ok = chunk_reserve(chunk, router->cell_count, 1) &&
              number_values(router, chunk, key, count, &chunk->key_numbers[chunk->count]);
    for (size_t i = 0; ok && i < router->cell_count; i++) {
        const Value *cell = &router->cells[i];
        ok = i == key_cell && is_kept_by_key(*cell) ? chunk_put_keys(chunk, i, 1)
             : i == 0 && is_long(*cell)             ? chunk_put_numbers(chunk, i, cell->integer, 1)
                                                    : chunk_put(chunk, router->task->vm, i, *cell);
    }
    chunk->count += ok;
    return ok;
}

static bool route_by_code(Router *router, Chunk *chunk, const Record *record) {
    Vm *vm = router->task->vm;
    bool ok = run_code(router, record) &&
              (vm_depth(vm) == 0 ||
               (gather_cells(router, record) && add_row(router, chunk, vm->base, 1, NO_CELL)));
    vm_drop(vm, vm_depth(vm));
    return ok;
}

static bool route_by_columns(Router *router, Chunk *chunk, const Record *record) {
    const List *columns = router->route.key_columns.list;
    if (!gather_cells(router, record)) {
        return false;
    }
    gather_columns(router, columns, router->key_values);
    bool is_one_cell = columns->size == 1 && is_long(columns->items[0]);
    return add_row(router, chunk, router->key_values, columns->size,
                   is_one_cell ? 1 + (size_t)columns->items[0].integer : NO_CELL);
}

static bool route_records(Router *router, Chunk *chunk) {
    Task *task = router->task;
    bool ok = true;
    while (ok && task_has_records_left(task)) {
        const Record *record = task->feed.next++;
        ok = is_null(router->route.code) ? route_by_columns(router, chunk, record)
                                         : route_by_code(router, chunk, record);
    }
    task->failed = ok ? NULL : task->feed.next - 1;
    return ok;
}

// A column at a time

static const SourceColumn *key_column(const Router *router, size_t index) {
    return &router->block.columns[router->route.key_columns.list->items[index].integer];
}

// For rows whose keys are the same where their indices are. Those are below `size`.
static bool number_by_indices(Router *router, Chunk *chunk, const uint32_t *indices, size_t size) {
    Buffer *known = &router->numbers_by_index;
    known->size = chunk->numbering.forgets ? 0 : known->size;
    size_t more = size * sizeof(uint32_t) - known->size,
           width = count_of(router->route.key_columns);
    char *room = buffer_room(known, more);
    if (!room) {
        return false;
    }
    memset(room, 0xFF, more);
    known->size += more;
    uint32_t *by_index = (uint32_t *)known->bytes, *numbers = chunk->key_numbers + chunk->count;
    for (size_t row = 0, count = router->block.count; row < count; row++) {
        uint32_t *number = &by_index[indices[row]];
        if (UNLIKELY(*number == UINT32_MAX)) {
            for (size_t i = 0; i < width; i++) {
                router->key_values[i] = source_cell(key_column(router, i), row);
            }
            if (!number_values(router, chunk, router->key_values, width, number)) {
                return false;
            }
        }
        numbers[row] = *number;
    }
    return true;
}

// The numbers of one of the key's columns, where they are not in the column itself.
static const uint32_t *index_column(Router *router, size_t index, uint32_t *numbers) {
    const SourceColumn *column = key_column(router, index);
    bool are_kept;
    return column->indices ? column->indices
           : number_cells(&router->numberings[2 * index], router->task->vm, column,
                          router->block.count, numbers, &are_kept)
               ? numbers
               : NULL;
}

// Making a key of several columns is slow, so it is done only for each new mixture of them. Those
// are found by numbering each column, and then the pairs of its numbers and those of all before it.
static bool number_by_mixtures(Router *router, Chunk *chunk) {
    uint32_t mixtures[MOST_BLOCK_ROWS], room[MOST_BLOCK_ROWS];
    size_t count = router->block.count, width = count_of(router->route.key_columns);
    const uint32_t *before = index_column(router, 0, mixtures);
    for (size_t i = 1; before && i < width; i++, before = mixtures) {
        const uint32_t *numbers = index_column(router, i, room);
        // A dictionary's indices are not the numbers that its column would get without them.
        uint64_t kinds =
            (key_column(router, 0)->indices ? 1 : 0) + (key_column(router, i)->indices ? 2 : 0);
        for (size_t first = 0; first < count; first += KEYS_AT_A_TIME) {
            GroupKey pairs[KEYS_AT_A_TIME];
            size_t some = MIN(count - first, KEYS_AT_A_TIME);
            for (size_t j = 0; numbers && j < some; j++) {
                pairs[j] = (GroupKey){{before[first + j], numbers[first + j], kinds}};
            }
            if (!numbers ||
                !number_keys(&router->numberings[2 * i - 1], pairs, some, mixtures + first)) {
                return false;
            }
        }
    }
    return before &&
           number_by_indices(router, chunk, mixtures, router->numberings[2 * width - 3].keys.count);
}

static bool keys_seldom_recur(const Chunk *chunk) {
    enum { SAMPLE = 1 << 12, MOST_IN_CACHE = 1 << 15 };
    size_t keys = chunk_key_count(chunk), again = chunk->count - MIN(keys, chunk->count);
    return (keys > SAMPLE && again < keys / 16) || (keys > MOST_IN_CACHE && again < keys);
}

// `*is_kept` says whether the key is one column, and gives back all its cells.
static bool number_block(Router *router, Chunk *chunk, bool *is_kept) {
    size_t width = count_of(router->route.key_columns), count = router->block.count;
    uint32_t *numbers = chunk->key_numbers + chunk->count;
    if (!(*is_kept = width == 1)) {
        memset(numbers, 0, count * sizeof *numbers);
        return width > 1 ? number_by_mixtures(router, chunk)
                         : number_by_indices(router, chunk, numbers, 1);
    }
    const SourceColumn *column = key_column(router, 0);
    if (column->indices) {
        return number_by_indices(router, chunk, column->indices, column->dictionary_size);
    }
    chunk->numbering.forgets |= keys_seldom_recur(chunk);
    return number_cells(&chunk->numbering, router->task->vm, column, count, numbers, is_kept);
}

// Once there is a second block, it makes room for a full chunk. Growing would touch memory that is
// never used, and untouched room costs nothing.
static bool reserve_for_block(const Router *router, Chunk *chunk) {
    size_t full = FULL_CHUNK_BYTES / sizeof(int64_t) / router->cell_count;
    size_t rest = chunk->count > 0 && chunk->count < full ? full - chunk->count : 0;
    return chunk_reserve(chunk, router->cell_count, MAX(rest, router->block.count));
}

static bool route_block(Router *router, Chunk *chunk) {
    const ColumnBlock *block = &router->block;
    bool is_kept;
    bool ok = reserve_for_block(router, chunk) && number_block(router, chunk, &is_kept) &&
              chunk_put_numbers(chunk, 0, block->first_key, block->count);
    for (size_t i = 0; ok && i < block->width; i++) {
        ok = is_kept && (int64_t)i == router->route.key_columns.list->items[0].integer
                 ? chunk_put_keys(chunk, 1 + i, block->count)
                 : chunk_put_column(chunk, router->task->vm, 1 + i, &block->columns[i],
                                    block->count);
    }
    chunk->count += ok ? block->count : 0;
    return ok;
}

// Either way

static Outcome route_some(Router *router, Source *source, Chunk *chunk) {
    Task *task = router->task;
    ColumnBlock *block = &router->block;
    if (block->columns && !task_has_records_left(task)) {
        bool ok = column_block_read(block, task->vm, source);
        if (!ok || block->count > 0) {
            ok = ok && route_block(router, chunk) && vm_pace(task->vm, block->count);
            column_block_clear(block);
            return ok ? OUTCOME_MORE : OUTCOME_SOURCE_FAILED;
        }
    }
    return !task_read(task, source) || !vm_pace(task->vm, task->count) ? OUTCOME_SOURCE_FAILED
           : task->count == 0                                          ? OUTCOME_EXHAUSTED
           : route_records(router, chunk)                              ? OUTCOME_MORE
                                                                       : OUTCOME_SCRIPT_FAILED;
}

Outcome router_run(Router *router, Source *source, Chunk *chunk) {
    Vm *vm = router->task->vm;
    router->task->failed = NULL;
    router->numbers_by_index.size = 0;
    for (size_t i = 0; i < router->numbering_count; i++) {
        numbering_clear(&router->numberings[i]);
    }
    if (!vm_poll(vm)) {
        return OUTCOME_SOURCE_FAILED;
    }
    int64_t started = vm->last_poll_time;
    Outcome outcome;
    do {
        outcome = route_some(router, source, chunk);
    } while (outcome == OUTCOME_MORE && !source->may_wait && chunk_size(chunk) < FULL_CHUNK_BYTES &&
             vm->last_poll_time - started < LONGEST_DELAY_NANOSECONDS);
    return chunk_seal(chunk) ? outcome : OUTCOME_SOURCE_FAILED;
}
